//! What large, old or much altered clouds do, by their source code, and a small new one does not.

use placewatch::sim::{Effect, Fault};
use serde_json::Value;

use crate::*;

#[tokio::test]
async fn a_page_that_lost_a_record_and_so_its_link_is_not_the_last() {
    let mut world = OpenStackWorld::generated(70, 150, 1);
    world.page_limit = 60;
    let sim = serve(world).await;
    let whole = loaded(&sim).await.estate().unwrap();
    for (path, list) in [("servers/detail", "servers"), ("os-hypervisors", "hypervisors")] {
        let shorten = move |body: &mut Value| {
            if body[list].as_array().unwrap().len() == 60 {
                body[list].as_array_mut().unwrap().pop();
                body.as_object_mut().unwrap().remove(&format!("{list}_links"));
            }
        };
        sim.inject(Fault::new(Effect::rewrite(shorten)).on(path));
    }
    let estate = loaded(&sim).await.estate().unwrap();
    assert_eq!((estate.hosts.len(), names(&estate)), (70, names(&whole)));
}
