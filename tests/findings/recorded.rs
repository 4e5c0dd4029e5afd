//! Estates recorded from real servers.

use std::collections::BTreeSet;

use placewatch::estate::Estate;
use placewatch::findings::{Facts, Kind, Review, Rule};
use serde_json::Value;

use crate::support;
use crate::world::*;

fn cases(profile: &str) -> Vec<Value> {
    support::rows(&format!("openstack/{profile}/cases.json"))[0].as_array().unwrap().clone()
}

fn planted(profile: &str, wanted: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    let cases = cases(profile);
    let servers = cases.iter().filter(|case| wanted(case)).flat_map(|case| case["servers"].as_array().unwrap());
    servers.map(|server| server["id"].as_str().unwrap().to_owned()).collect()
}

fn misplaced(review: &Review) -> BTreeSet<String> {
    review.findings.iter().filter(|found| found.kind == Kind::Misplaced).map(|found| found.id.to_string()).collect()
}

fn by_rule(review: &Review, rule: Rule) -> BTreeSet<String> {
    review.findings.iter().filter(|found| found.rule == rule).map(|found| found.id.to_string()).collect()
}

#[test]
fn exactly_the_planted_servers_are_misplaced() {
    let review = review(&support::recorded_nova("filters"), &[]);
    assert_eq!(misplaced(&review), planted("filters", |case| case["misplaced"] == true));
    for (rule, kinds) in [
        (Rule::PinnedZone, &["wrong-zone"][..]),
        (Rule::TenantHost, &["wrong-tenant"]),
        (Rule::FlavorTraits, &["forbidden-trait", "missing-trait"]),
        (Rule::AggregateSpecs, &["wrong-aggregate"]),
        (Rule::GroupPolicy, &["anti-affinity-broken", "affinity-broken"]),
        (Rule::HostOut, &["on-disabled-host", "on-down-host"]),
        (Rule::Failed, &["no-valid-host"]),
    ] {
        let expected = planted("filters", |case| kinds.iter().any(|kind| case["kind"] == *kind));
        assert_eq!(by_rule(&review, rule), expected, "{rule}");
    }
    let shared = by_rule(&review, Rule::SoftPolicy);
    assert!(shared.len() == 2 && shared.is_subset(&planted("filters", |case| case["misplaced"] == "soft")));
    let moved = review.findings.iter().filter(|found| found.rule == Rule::GroupPolicy);
    assert!(
        moved.into_iter().all(|found| matches!(&*found.facts, Facts::ServerGroup { moved, .. } if !moved.is_empty()))
    );
}

#[test]
fn without_the_tenant_filter_an_intruder_is_not_misplaced() {
    let others = |profile| planted(profile, |case| case["misplaced"] == true && case["kind"] != "wrong-tenant");
    let mut unknown = Estate::clone(&support::recorded_nova("filters"));
    nova_of(&mut unknown).scheduler = None;
    assert_eq!(misplaced(&review(&unknown, &[])), others("filters"));

    // These servers were booted before the prefilter was on, so some of the tenant's are outside its hosts.
    let estate = support::recorded_nova("prefilters");
    let review = review(&estate, &[]);
    let kept_in = by_rule(&review, Rule::TenantHost);
    assert_eq!(misplaced(&review), &others("prefilters") | &kept_in);
    let tenants: Vec<_> = estate.nova().unwrap().aggregates.iter().flat_map(|aggregate| aggregate.tenants()).collect();
    assert!(kept_in.iter().all(|id| tenants.contains(&estate.machine(id).unwrap().owner.as_deref().unwrap())));
    assert!(kept_in.is_disjoint(&planted("prefilters", |case| case["kind"] == "wrong-tenant")));
}

#[test]
fn a_status_of_the_recorded_model_finds_a_wrong_zone_and_proves_no_stray() {
    let status = r#"{"model": {"name": "openstack"}, "machines": {
        "27": {"instance-id": "4nxneg", "constraints": "zones=west"},
        "69": {"instance-id": "6a74y7", "constraints": "zones=east"}}}"#;
    let review = review(&support::recorded_maas(), &[import(status)]);
    assert_eq!(verdicts(&review, Rule::WrongPlace), ["6a74y7 misplaced orchestrator"]);
    assert_eq!(verdicts(&review, Rule::ZoneLabel).iter().filter(|v| *v == "4nxneg mislabelled relabel").count(), 1);
    let unlisted = by_rule(&review, Rule::NotInExport);
    assert!(unlisted.contains("6dpqdf") && !unlisted.contains("4nxneg"));
    assert!(review.findings.iter().all(|found| found.kind != Kind::Stray));
}

#[test]
fn the_recorded_maas_has_only_labels_to_fix() {
    let estate = support::recorded_maas();
    let review = review(&estate, &[]);
    let names = |rule, kind| {
        let found = review.findings.iter().filter(|found| (found.rule, found.kind) == (rule, kind));
        found.map(|found| found.name.as_str()).collect::<Vec<_>>().join(" ")
    };
    let composed =
        "apt-stag great-wasp intent-stag live-tick mature-gibbon nearby-possum pumped-lamb rich-bream set-corgi";
    let by_hand = "vm-lxd-arm-1-3 vm-lxd-east-1-2 vm-lxd-west-2-3 vm-virsh-west-3-2";
    assert_eq!(names(Rule::ZoneLabel, Kind::Misplaced), format!("{composed} {by_hand}"));
    assert_eq!(misplaced(&review), &by_rule(&review, Rule::ZoneLabel) - &by_name(&estate, "vm-virsh-legacy-3"));
    assert_eq!(names(Rule::ZoneLabel, Kind::Advisory), "vm-virsh-legacy-3");
    assert_eq!(names(Rule::PoolLabel, Kind::Advisory), "vm-lxd-arm-1-3");
    assert_eq!(names(Rule::HostRecord, Kind::Advisory), "hv-lxd-west-1 hv-lxd-west-2");
}

fn by_name(estate: &Estate, name: &str) -> BTreeSet<String> {
    estate.find(name).iter().map(|machine| machine.id.to_string()).collect()
}
