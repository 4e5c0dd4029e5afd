//! What an export lists and the cloud lacks.

use std::sync::Arc;

use placewatch::estate::{Estate, Extent, Missing};
use placewatch::findings::{Review, Rule};
use placewatch::intent::Import;
use placewatch::live::{Analysis, OtherClouds};
use serde_json::{Value, json};

use crate::world::*;

fn gone(review: &Review) -> Vec<&str> {
    review.findings.iter().filter(|it| it.rule == Rule::TrackedGone).map(|it| it.id.as_str()).collect()
}

/// A server named `here` in RegionOne, and this other one.
fn state(provider: &str, attributes: Value) -> [Arc<Import>; 1] {
    let block = |name: &str, provider: &str, attributes: Value| json!({"type": "openstack_compute_instance_v2", "name": name, "provider": provider, "instances": [{"attributes": attributes}]});
    let resources =
        [block("a", "main", json!({"id": "here", "region": "RegionOne"})), block("b", provider, attributes)];
    [import(&json!({"version": 4, "resources": resources}).to_string())]
}

fn cloud() -> Estate {
    nova(vec![server("here", "node1")])
}

#[test]
fn only_a_complete_estate_shows_what_is_gone() {
    let (whole, imports) = (maas(vec![metal("aaa111", "east/prod").juju(0)]), [complete(JUJU_JSON)]);
    assert_eq!(gone(&review(&whole, &imports)), ["bbb222", "ccc333"]);
    let (mut part, mut hidden) = (whole.clone(), whole);
    part.extent = Extent::Part;
    hidden.gaps.push(Missing::Rights.gap("other users' machines are hidden"));
    for estate in [part, hidden] {
        let review = review(&estate, &imports);
        assert!(gone(&review).is_empty() && skipped(&review, Rule::TrackedGone).is_some());
    }
}

#[test]
fn a_resource_of_another_provider_region_or_zone_is_not_gone() {
    for (provider, region, zone, expected) in [
        ("main", "RegionOne", "az1", 1),
        ("main.other", "RegionOne", "az1", 0),
        ("main", "RegionTwo", "az1", 0),
        ("main", "RegionOne", "far-away", 0),
    ] {
        let imports = state(provider, json!({"id": "x", "region": region, "availability_zone": zone}));
        assert_eq!(gone(&review(&cloud(), &imports)).len(), expected, "{provider} {region} {zone}");
    }
}

#[test]
fn a_cluster_of_another_cloud_is_not_gone() {
    let mut elsewhere = cluster_machine("far", "far", ago(5));
    elsewhere["spec"]["clusterName"] = json!("blue");
    let items = [cluster_machine("a", "here", ago(5)), cluster_machine("b", "lost", ago(5)), elsewhere];
    assert_eq!(gone(&review(&cloud(), &[import(&json!({"kind": "List", "items": items}).to_string())])), ["lost"]);
}

#[test]
fn a_server_that_another_source_has_or_may_have_is_not_gone() {
    let imports = state("main", json!({"id": "x", "region": "RegionOne"}));
    let with = |id| Some(Arc::new(nova(vec![server(id, "node1")])));
    for (other, expected) in [(with("y"), 1), (with("x"), 0), (None, 0)] {
        let analysis = Analysis::of(Arc::new(cloud()), &imports, &OtherClouds(vec![other]), None, now());
        assert_eq!(gone(&analysis.review).len(), expected);
    }
}
