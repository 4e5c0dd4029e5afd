//! Findings while a server moves, and after a zone is renamed.

use placewatch::estate::{Estate, Machine, Phase, Policy};
use placewatch::findings::{History, Review, Rule};
use placewatch::intent::Claims;

use crate::world::*;

/// The verdicts of one rule after each estate in turn.
fn followed(estates: Vec<Estate>, rule: Rule) -> Vec<Vec<String>> {
    let (mut history, mut before) = (History::default(), None::<(Estate, Claims, Review)>);
    let step = |estate: Estate| {
        if let Some((old, claims, review)) = &before {
            history.observe((old, claims, &review.findings), &estate, now());
        }
        let claims = Claims::of(&[], &estate);
        let review = Review::of(&estate, &claims, &history, now());
        verdicts(&before.insert((estate, claims, review)).2, rule)
    };
    estates.into_iter().map(step).collect()
}

fn with_status(machine: Machine, status: &str) -> Machine {
    machine.in_state(status, Phase::Running, 0)
}

#[test]
fn a_finding_stays_open_until_its_server_has_settled() {
    let at = |host, status| nova(vec![with_status(server("a", host).pinned("az1"), status)]);
    let (open, waiting) = (vec!["a misplaced migrate"], vec!["a misplaced none"]);
    let confirmed =
        vec![at("node3", "ACTIVE"), at("node3", "RESIZE"), at("node1", "VERIFY_RESIZE"), at("node1", "ACTIVE")];
    assert_eq!(followed(confirmed, Rule::PinnedZone), [open.clone(), waiting.clone(), waiting.clone(), vec![]]);
    let failed = vec![at("node3", "ACTIVE"), at("node3", "MIGRATING"), at("node3", "ACTIVE")];
    assert_eq!(followed(failed, Rule::PinnedZone), [open.clone(), waiting.clone(), open.clone()]);
    let deleted = vec![at("node3", "ACTIVE"), at("node3", "MIGRATING"), nova(vec![])];
    assert_eq!(followed(deleted, Rule::PinnedZone), [open, waiting, vec![]]);
}

#[test]
fn so_does_the_finding_of_the_member_that_stays() {
    for (policy, rule) in
        [(Policy::AntiAffinity { per_host: 1 }, Rule::GroupPolicy), (Policy::SoftAntiAffinity, Rule::SoftPolicy)]
    {
        let at = |host, status| {
            with_group(nova(vec![server("a", "node1"), with_status(server("b", host), status)]), policy, &["a", "b"])
        };
        let steps =
            vec![at("node1", "ACTIVE"), at("node1", "MIGRATING"), at("node2", "MIGRATING"), at("node2", "ACTIVE")];
        assert_eq!(followed(steps, rule).iter().map(Vec::len).collect::<Vec<_>>(), [2, 2, 2, 0]);
    }
}

#[test]
fn a_renamed_zone_is_no_drift() {
    let drifts = |zones: &[&str], zone: &str| {
        let mut estate = maas(vec![metal("aaa111", &format!("{zone}/prod")).juju(0)]);
        estate.zones = texts(zones);
        let status = serde_json::json!({
            "model": {"name": "shop", "type": "iaas"},
            "machines": {"0": {"instance-id": "aaa111", "hardware": "availability-zone=east"}},
            "applications": {},
        });
        verdicts(&review(&estate, &[import(&status.to_string())]), Rule::ZoneDrift).len()
    };
    assert_eq!(
        [drifts(&["east", "west"], "west"), drifts(&["west"], "west"), drifts(&["default"], "default")],
        [1, 0, 1]
    );
}
