//! Count the room, then really fill it.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::lab::{Lab, text};
use crate::shell::items;

/// Nova boots about one server a second here, so only the smaller counts are filled.
const MOST_SERVERS: u64 = 14;
const FLAVORS_FILLED: usize = 5;
/// Fewer than the lab's `max_io_ops_per_host`.
const BUILDS_BETWEEN_REPORTS: u64 = 2;

#[test]
#[ignore = "needs the lab"]
fn nova_boots_as_many_as_capacity_counts_and_no_more() {
    let lab = Lab::take();
    let (login, flavors) = (lab.login("web", "alice"), lab.get("compute", "/flavors?is_public=None"));
    let report = lab.run("capacity --json project=web image=blank").exits(0).json();
    let sizes = items(&report["sources"][0]["sizes"]).iter().filter(|size| size["doubt"].is_null());
    let mut zones_filled: Vec<&Value> = Vec::new();
    for size in sizes.rev() {
        // The quota must allow one more, so that it is the room that runs out.
        let most = size["quota"]["allowed"]
            .as_u64()
            .map_or(MOST_SERVERS, |allowed| allowed.saturating_sub(1).min(MOST_SERVERS));
        let zones = items(&size["zones"]).iter().filter(|zone| (1..=most).contains(&zone["more"].as_u64().unwrap()));
        // The default zone has no aggregate, so Nova would put further servers in other zones.
        let zones = zones.filter(|zone| zone["zone"] != "nova");
        let least_used = zones.min_by_key(|zone| zones_filled.iter().filter(|name| ***name == zone["zone"]).count());
        let Some(zone) = least_used.filter(|_| zones_filled.len() < FLAVORS_FILLED) else { continue };

        let flavor = items(&flavors["flavors"]).iter().find(|flavor| flavor["name"] == size["flavor"]).unwrap();
        let request =
            json!({"server": {"name": "filler", "flavorRef": flavor["id"], "availability_zone": zone["zone"]}});
        let boot = |booted: u64| {
            // A finished build counts against `max_io_ops_per_host` until its host next reports.
            if booted > 0 && booted.is_multiple_of(BUILDS_BETWEEN_REPORTS) {
                lab.report_resources();
            }
            lab.boot(&login, request.clone()).unwrap().remove(0)
        };
        let servers = (0..=zone["more"].as_u64().unwrap()).map(boot).collect_vec();
        let (last, fitting) = servers.split_last().unwrap();
        println!("{} in {}: {} fit, then {}", size["flavor"], zone["zone"], zone["more"], zone["limit"]);
        let outcomes = servers.iter().map(|server| [&server["OS-EXT-SRV-ATTR:host"], &server["fault"]["message"]]);
        assert!(fitting.iter().all(|server| server["status"] == "ACTIVE"), "fewer fit: {:?}", outcomes.collect_vec());
        assert!(last["status"] == "ERROR" && text(&last["fault"]["message"]).contains("No valid host"), "more fit");
        lab.delete_booted();
        zones_filled.push(&zone["zone"]);
    }
    assert!(zones_filled.len() == FLAVORS_FILLED && !zones_filled.iter().all_equal(), "{zones_filled:?}");
}
