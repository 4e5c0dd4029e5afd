//! What large, old or much altered clouds do, by their source code, and a small new one does not.

use placewatch::estate::Lack;
use placewatch::sim::{Effect, Fault};
use serde_json::{Value, json};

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

#[tokio::test]
async fn a_list_of_projects_that_keystone_cuts_off_is_followed_or_told_of() {
    let sim = serve(small_world()).await;
    let cut_off = |next: Value| {
        let cut = move |body: &mut Value| {
            body["projects"].as_array_mut().unwrap().truncate(1);
            (body["truncated"], body["links"]) = (json!(true), json!({ "next": next }));
        };
        sim.inject(Fault::new(Effect::rewrite(cut)).on("v3/projects").times(1));
    };
    cut_off(Value::Null);
    assert_says(loaded(&sim).await.estate().unwrap().gap(Lack::Projects).unwrap(), "cut off at 1");
    cut_off(json!("https://keystone.invalid/v3/projects?marker=first&limit=1"));
    let estate = loaded(&sim).await.estate().unwrap();
    assert!(estate.is_complete() && estate.nova().unwrap().projects.len() == 3);
}
