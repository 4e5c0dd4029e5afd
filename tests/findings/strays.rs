//! A stray takes every one of its conditions.

use std::sync::Arc;

use placewatch::estate::{Estate, Extent, Machine};
use placewatch::findings::{Kind, Rule};
use placewatch::intent::{Claims, Import};

use crate::world::*;

const STRAY: &str = "stray release";

fn orphan() -> Machine {
    metal("orphan", "east/prod").juju(9)
}

/// `stray release`, or why it is only an advisory, or nothing.
fn verdict(estate: &Estate, imports: &[Arc<Import>]) -> String {
    match review(estate, imports).on("orphan").find(|finding| finding.rule == Rule::NotInExport) {
        Some(found) if found.kind == Kind::Stray => format!("stray {}", found.remedy.word()),
        Some(found) => found.evidence.split_once(", but ").unwrap().1.into(),
        None => String::new(),
    }
}

fn verdict_on(machine: Machine) -> String {
    verdict(&shop(vec![machine]), &[complete(JUJU_JSON)])
}

#[test]
fn a_marked_old_machine_that_a_complete_export_lacks_is_a_stray() {
    assert_eq!(verdict_on(orphan()), STRAY);
    let claims = Claims::of(&[complete(JUJU_JSON)], &shop(vec![orphan()]));
    let claim = claims.get("orphan").unwrap();
    assert!(!claim.is_tracked() && claim.command().is_none());
    assert!(claims.juju_machine(None, "9").is_empty());
    assert_eq!(verdict_on(orphan().marked("juju-is-controller", "true")), "stray none");
}

#[test]
fn the_export_must_be_complete() {
    let estate = shop(vec![orphan()]);
    assert_eq!(verdict(&estate, &[import(JUJU_JSON)]), "was not declared complete");
    assert!(Claims::of(&[import(JUJU_JSON)], &estate).get("orphan").unwrap().is_tracked());
    assert!(skipped(&review(&estate, &[import(JUJU_JSON)]), Rule::NotInExport).is_some());
    let cut = JUJU_YAML.split_once("  \"2\":").unwrap().0;
    assert_eq!(verdict(&estate, &[complete(cut)]), "looks filtered or cut short");
    let lacks_a_units_machine = JUJU_JSON.replace(r#""machine": "2""#, r#""machine": "8""#);
    assert_eq!(verdict(&estate, &[complete(&lacks_a_units_machine)]), "looks filtered or cut short");
}

#[test]
fn the_machine_must_be_older_than_the_export_by_its_own_stamp() {
    let held = |since| orphan().with(|machine| machine.held_since = since);
    assert_eq!(verdict_on(held(None)), "may be older: the machine's age is unknown");
    for text in [JUJU_JSON, JUJU_YAML, &JUJU_JSON.replace("11:30:00Z", "11:30:00")] {
        assert_eq!(verdict(&shop(vec![held(Some(ago(29)))]), &[complete(text)]), "may be older than the machine");
        assert_eq!(verdict(&shop(vec![held(Some(ago(31)))]), &[complete(text)]), STRAY);
    }
    let last_night = complete(&JUJU_JSON.replace("11:30:00Z", "23:00:00Z"));
    assert_eq!(verdict(&shop(vec![held(Some(ago(600)))]), &[last_night]), "may be older than the machine");

    let mut behind = shop(vec![held(Some(ago(31)))]);
    behind.clock_skew_seconds = -300;
    assert_eq!(verdict(&behind, &[complete(JUJU_JSON)]), "may be older than the machine");
}

#[test]
fn the_model_must_be_the_same_by_uuid() {
    assert_eq!(verdict_on(orphan().marked("juju-model-uuid", "a-namesake")), "");
    let unmarked = maas(vec![metal("aaa111", "east/prod"), orphan()]);
    assert_eq!(verdict(&unmarked, &[complete(JUJU_JSON)]), "may be of another model with that name");
    let divided = metal("bbb222", "east/prod").juju(1).marked("juju-model-uuid", "a-namesake");
    let divided = maas(vec![metal("aaa111", "east/prod").juju(0), divided, orphan()]);
    assert_eq!(verdict(&divided, &[complete(JUJU_JSON)]), "may be of another model with that name");
}

#[test]
fn a_machine_that_changed_hands_teaches_no_uuid_and_is_not_judged_by_the_old_request() {
    let mall = |id, number| metal(id, "west/prod").juju(0).marked("juju-machine-id", &format!("mall-machine-{number}"));
    let estate = maas(vec![mall("aaa111", 4), mall("abc123", 5), mall("orphan", 6)]);
    let imports = [complete(JUJU_JSON), complete(TF_STATE)];
    let review = review(&estate, &imports);
    assert!(review.findings.iter().all(|finding| finding.kind == Kind::Advisory));
    assert_eq!(verdicts(&review, Rule::ChangedHands), ["aaa111 advisory none", "abc123 advisory none"]);
    assert_eq!(
        Claims::of(&imports, &estate).get("abc123").unwrap().command().unwrap(),
        "juju remove-machine -m mall 5"
    );
}

#[test]
fn a_machine_listed_without_its_id_is_tracked_but_one_listed_with_another_id_is_not() {
    assert_eq!(verdict_on(orphan().juju(3)), "");
    assert_eq!(verdict_on(orphan().juju(4)), "");
    assert_eq!(verdict_on(orphan().juju(2)), STRAY);
}

#[test]
fn what_any_other_import_tracks_is_no_stray() {
    let estate = shop(vec![orphan()]);
    let newer = JUJU_JSON.replace(r#""5": {"instance-id": "manual:192.0.2.7"}"#, r#""9": {"instance-id": "orphan"}"#);
    let by_number = TF_STATE.replace(r#""machine_id": "2""#, r#""machine_id": "9""#);
    for other in [newer, by_number, TF_STATE.replace("vm0001", "orphan"), TF_STATE.replace("abc123", "orphan")] {
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON), import(&other)]), "");
    }
}

#[test]
fn a_cluster_stray_is_in_the_same_project_and_is_no_bastion() {
    let on = |machine| verdict(&nova(vec![server("uuid-a", "node1"), machine]), &[complete(CAPO)]);
    let orphan = || server("orphan", "node1");
    assert_eq!(on(orphan().capo("controlplane")), STRAY);
    assert_eq!(on(orphan().capo("bastion")), "");
    assert_eq!(on(orphan().capo("worker").named("green-c")), "");
    assert_eq!(on(orphan().capo("worker").with(|machine| machine.owner = Some("bank-id".into()))), "");
}

#[test]
fn an_export_is_judged_only_against_its_own_cloud() {
    let other_cloud = maas(vec![orphan(), metal("lone", "east/prod")]);
    assert_eq!(review(&other_cloud, &[complete(JUJU_JSON), complete(CAPO)]).findings, []);
}

#[test]
fn only_a_complete_estate_shows_what_is_gone() {
    let whole = maas(vec![metal("aaa111", "east/prod").juju(0), orphan()]);
    let imports = [complete(JUJU_JSON)];
    let gone = verdicts(&review(&whole, &imports), Rule::TrackedGone);
    assert_eq!(gone, ["bbb222 advisory orchestrator", "ccc333 advisory orchestrator"]);

    let (mut part, mut hidden) = (whole.clone(), whole.clone());
    part.extent = Extent::Part;
    hidden.gaps.push(placewatch::estate::Missing::Rights.gap("other users' machines are hidden"));
    for estate in [part, hidden] {
        let review = review(&estate, &imports);
        assert_eq!(verdicts(&review, Rule::TrackedGone), [""; 0]);
        assert!(skipped(&review, Rule::TrackedGone).is_some());
        assert_eq!(verdict(&estate, &imports), STRAY);
    }
}
