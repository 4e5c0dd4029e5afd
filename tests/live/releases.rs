//! Releases on a real Nova.

use itertools::Itertools;
use serde_json::Value;

use crate::lab::Lab;
use crate::shell::{column, eventually};

#[test]
#[ignore = "needs the lab"]
fn a_release_really_deletes_and_only_when_confirmed() {
    let lab = Lab::take();
    let id = lab.boot_small("doomed", 1).remove(0);
    for (flags, status) in [("--dry-run", 0), ("", 1), ("--yes", 1), ("--yes --anyway --read-only", 1)] {
        lab.run(&format!("release {id} {flags}")).exits(status);
        let server = lab.server(&id).unwrap();
        assert!(server["status"] == "ACTIVE" && server["OS-EXT-STS:task_state"].is_null(), "{flags}");
    }
    lab.run("release doomed --yes --anyway").exits(0);
    assert_eq!(lab.server(&id), None);
    eventually("its resources are free", || !lab.holds_resources(&id));
}

#[test]
#[ignore = "needs the lab"]
fn the_locked_server_survives_and_so_does_one_that_wants_a_migration() {
    let lab = Lab::take();
    let (locked, misplaced) = (lab.planted("locked"), lab.planted("wrong-zone"));
    lab.run(&format!("release {locked} --yes --anyway")).exits(1).prints("locked");
    lab.run(&format!("release {misplaced} --yes")).exits(1);
    for id in [locked, misplaced] {
        let server = lab.server(&id).unwrap();
        assert!(server["status"] == "ACTIVE" && server["OS-EXT-STS:task_state"].is_null());
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_batch_deletes_its_servers_sets_the_locked_one_apart_and_is_audited() {
    let lab = Lab::take();
    let (mut batch, locked) = (lab.boot_small("batch-run", 6), lab.planted("locked"));
    let bystander = batch.remove(0);
    let report = lab.run(&format!("release --json --yes --anyway {locked} {}", batch.join(" "))).exits(1).json();
    let outcomes = column(&report["results"], "id").into_iter().zip(column(&report["results"], "outcome"));
    let expected = batch.iter().map(|id| (id.as_str(), "done")).chain([(locked.as_str(), "refused")]);
    assert_eq!(outcomes.sorted().collect_vec(), expected.sorted().collect_vec());
    assert!(lab.server(&locked).is_some() && lab.server(&bystander).is_some());

    let audit = lab.shell.read(".local/state/placewatch/audit.jsonl");
    assert!(audit.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    for id in &batch {
        assert_eq!(lab.server(id), None);
        assert_eq!(audit.lines().filter(|line| line.contains(id)).count(), 2, "a line before and a line after");
    }
}
