//! What other versions and larger installations do, by their source code.

use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan};
use placewatch::sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::*;

#[tokio::test]
async fn events_in_an_old_regions_own_time_zone_are_dated_rightly() {
    const FORMAT: &str = "%a, %d %b. %Y %H:%M:%S";
    for minutes in [-8 * 60, 0, 5 * 60 + 45] {
        let sim = small().await;
        sim.edit(|world| {
            world.version = "3.5.8".into();
            world.allocate("idle01", "juju")
        });
        let localise = move |body: &mut Value| {
            for event in body["events"].as_array_mut().unwrap() {
                let time = DateTime::strptime(FORMAT, event["created"].as_str().unwrap()).unwrap() + minutes.minutes();
                event["created"] = json!(time.strftime(FORMAT).to_string());
            }
        };
        sim.inject(Fault::new(Effect::rewrite(localise)).on("events"));
        for need in [Need::Everything, Need::Machines(vec!["busy".into()])] {
            let estate = loaded_for(&sim.source("dc1"), need).await.estate().unwrap();
            let held = Timestamp::now().duration_since(estate.find("busy")[0].held_since.unwrap()).as_mins();
            assert!((55..65).contains(&held), "{held} minutes at an offset of {minutes}");
        }
    }
}
