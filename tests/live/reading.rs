//! What placewatch reads is what the lab holds.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::lab::{Lab, text};
use crate::shell::{column, items};

fn ids_of(report: &Value, wanted: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    items(&report["findings"]).iter().filter(|finding| wanted(finding)).map(|finding| text(&finding["id"])).collect()
}

#[test]
#[ignore = "needs the lab"]
fn exactly_the_planted_servers_are_misplaced() {
    let lab = Lab::take();
    let cases = lab.cases();
    let misplaced = cases.iter().filter(|case| case["misplaced"] == true);
    let planted: BTreeSet<_> = misplaced.flat_map(|case| column(&case["servers"], "id")).map(String::from).collect();
    assert!(planted.len() >= 9);

    lab.shell.write("estate.json", lab.run("snapshot").exits(0).out);
    for way in ["", "--os-cloud lab-appcred", "--snapshot estate.json"] {
        let report = lab.run(&format!("check --json {way}")).exits(1).json();
        assert_eq!(report["complete"], true, "{way}: {}", report["notices"]);
        assert_eq!(ids_of(&report, |finding| finding["kind"] != "advisory"), planted, "{way}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn what_is_not_certain_is_an_advisory() {
    let lab = Lab::take();
    // Without the scheduler's settings, a foreign project on a tenant's host proves nothing.
    let report = lab.shell.run("check --json").exits(1).json();
    let advised = |rule: &str| ids_of(&report, |finding| finding["kind"] == "advisory" && finding["rule"] == rule);
    for (kind, rule) in [
        ("wrong-tenant", "tenant-host"),
        ("soft-anti-affinity-shared", "soft-policy"),
        ("no-valid-host", "failed"),
        ("on-down-host", "host-out"),
        ("on-disabled-host", "host-out"),
    ] {
        assert!(advised(rule).contains(&lab.planted(kind)), "{kind}");
    }
    let leaks = lab.cases().iter().filter_map(|case| case.get("consumer")).map(text).collect();
    assert_eq!(advised("leaked-allocation"), leaks);
}

#[test]
#[ignore = "needs the lab"]
fn capacity_equals_placements() {
    let lab = Lab::take();
    let add = |sums: &mut BTreeMap<_, (u64, u64)>, host: &Value, class: &str, capacity: u64, used: &Value| {
        let sum = sums.entry((text(host), class.to_owned())).or_default();
        *sum = (sum.0 + capacity, sum.1 + used.as_u64().unwrap());
    };
    let mut expected = BTreeMap::new();
    for provider in items(&lab.get("placement", "/resource_providers")["resource_providers"]) {
        let path = format!("/resource_providers/{}", text(&provider["uuid"]));
        let read = |part: &str| lab.get("placement", &format!("{path}/{part}"))[part].take();
        let usages = read("usages");
        for (class, inventory) in read("inventories").as_object().unwrap() {
            let figure = |key: &str| inventory[key].as_f64().unwrap();
            let capacity = (figure("total") - figure("reserved")) * figure("allocation_ratio");
            add(&mut expected, &provider["root_provider_uuid"], class, capacity as u64, &usages[class]);
        }
    }
    assert!(expected.keys().any(|(_, class)| class == "VGPU"));

    let mut shown = BTreeMap::new();
    for host in items(&lab.run("snapshot").exits(0).json()["estates"][0]["hosts"]) {
        for inventory in items(&host["stocks"]) {
            add(
                &mut shown,
                &host["id"],
                &text(&inventory["class"]),
                inventory["capacity"].as_u64().unwrap(),
                &inventory["used"],
            );
        }
    }
    assert_eq!(shown, expected);
}

#[test]
#[ignore = "needs the lab"]
fn a_member_is_told_what_is_hidden_and_raises_no_false_alarm() {
    let lab = Lab::take();
    let is_misplaced = |finding: &Value| finding["kind"] == "misplaced";
    let all = ids_of(&lab.run("check --json").json(), is_misplaced);
    let report = lab.run("check --json --os-cloud lab-member").warns("hosts are hidden").json();
    assert_eq!(report["complete"], false);
    let seen = ids_of(&report, is_misplaced);
    assert!(!seen.is_empty() && seen.is_subset(&all), "{seen:?}");
    lab.run("place --os-cloud lab-member flavor=m1.small").exits(2).prints("UNKNOWN");
    lab.run("doctor --os-cloud lab-member").exits(0).prints("▲ role");
    lab.run("doctor").exits(0).prints("✔ Placement");
}

#[test]
#[ignore = "needs the lab"]
fn watch_sees_a_server_come_and_go() {
    let lab = Lab::take();
    let mut watch = lab.shell.start("watch --json --interval 500ms");
    let first: Value = serde_json::from_str(&watch.until(&["\"change\""])).unwrap();
    assert_eq!(first["change"], json!("synced"));
    let id = lab.boot_small("watched", 1).remove(0);
    watch.until(&["\"appeared\"", &id]);
    lab.delete_booted();
    watch.until(&["\"gone\"", &id]);
}
