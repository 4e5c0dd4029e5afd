//! Estates recorded from real servers.

use std::collections::BTreeSet;

use placewatch::estate::Estate;
use placewatch::findings::{Kind, Review, Rule};

use crate::support;
use crate::world::*;

fn misplaced(review: &Review) -> BTreeSet<String> {
    review.findings.iter().filter(|found| found.kind == Kind::Misplaced).map(|found| found.id.to_string()).collect()
}

fn by_rule(review: &Review, rule: Rule) -> BTreeSet<String> {
    review.findings.iter().filter(|found| found.rule == rule).map(|found| found.id.to_string()).collect()
}

#[test]
fn the_recorded_maas_has_only_labels_to_mend() {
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
