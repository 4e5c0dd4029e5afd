//! The rules for Nova.

use placewatch::estate::{Estate, Move, Phase, Policy, SPECS_FILTER, Scheduler, TENANT_FILTER};
use placewatch::findings::{Rule, Unchecked};
use serde_json::json;

use crate::world::*;

const APART: Policy = Policy::AntiAffinity { per_host: 1 };

fn under(estate: &Estate, scheduler: Option<Scheduler>, rule: Rule) -> Vec<String> {
    let mut estate = estate.clone();
    nova_of(&mut estate).scheduler = scheduler;
    verdicts(&review(&estate, &[]), rule)
}

fn filter(name: &str) -> Option<Scheduler> {
    Some(Scheduler { enabled_filters: texts(&[name]), ..Default::default() })
}

#[test]
fn a_pin_to_the_default_zone_is_no_pin() {
    let estate = nova(vec![server("a", "node3").pinned("nova"), server("b", "node3").pinned("az2")]);
    assert_eq!(review(&estate, &[]).findings, []);
    assert_eq!(review(&as_member(&estate), &[]).findings, []);
}

#[test]
fn the_member_that_moved_is_named() {
    let mut estate = with_group(nova(vec![server("a", "node3"), server("b", "node3")]), APART, &["a", "b"]);
    nova_of(&mut estate).moves.insert("b".into(), Move { from: "node1".into(), to: "node3".into() });
    assert_eq!(facts(&review(&estate, &[]), "a", Rule::GroupPolicy)["moved"], json!([{"name": "b", "from": "node1"}]));
    assert_eq!(verdicts(&review(&estate, &[]), Rule::CrossedZones), [""; 0]);
    nova_of(&mut estate).microversion = 87;
    assert_eq!(verdicts(&review(&estate, &[]), Rule::CrossedZones), ["b advisory none"]);
}

#[test]
fn a_server_on_the_move_is_not_judged() {
    let pinned = || server("b", "node3").pinned("az1");
    for moving in [
        pinned().in_state("VERIFY_RESIZE", Phase::Running, 0),
        pinned().with_server(|server| server.task = Some("migrating".into())),
    ] {
        assert_eq!(review(&with_group(nova(vec![server("a", "node3"), moving]), APART, &["a", "b"]), &[]).findings, []);
    }
}

#[test]
fn a_member_is_checked_by_host_key_and_reported_zone() {
    let estate = nova(vec![server("a", "node3").pinned("az1"), server("b", "node3"), server("c", "node1")]);
    let review = review(&as_member(&with_group(estate, APART, &["a", "b"])), &[]);
    assert_eq!(verdicts(&review, Rule::PinnedZone), ["a misplaced migrate"]);
    assert_eq!(verdicts(&review, Rule::GroupPolicy), ["a misplaced migrate", "b misplaced migrate"]);
    assert_eq!(skipped(&review, Rule::FlavorTraits), Some(Unchecked::HostsHidden));
}

#[test]
fn an_unprefixed_spec_counts_only_when_the_filter_is_known_to_run() {
    let estate = nova(vec![
        server("bare", "node1").spec("ssd", "true"),
        server("fits", "node2").spec("aggregate_instance_extra_specs:ssd", "true"),
        server("scoped", "node1").spec("aggregate_instance_extra_specs:ssd", "true"),
    ]);
    assert_eq!(under(&estate, None, Rule::AggregateSpecs), ["scoped misplaced migrate"]);
    assert_eq!(under(&estate, Some(Scheduler::default()), Rule::AggregateSpecs), ["scoped misplaced migrate"]);
    let both = ["bare misplaced migrate", "scoped misplaced migrate"];
    assert_eq!(under(&estate, filter(SPECS_FILTER), Rule::AggregateSpecs), both);
}

#[test]
fn the_filter_keeps_others_out_and_the_prefilter_keeps_the_tenant_in() {
    let bank = |id, host| server(id, host).with(|machine| machine.owner = Some("bank-id".into()));
    let estate = nova(vec![server("guest", "node4"), bank("home", "node4"), bank("away", "node1")]);
    assert_eq!(under(&estate, None, Rule::TenantHost), ["guest advisory none"]);
    assert_eq!(under(&estate, Some(Scheduler::default()), Rule::TenantHost), [""; 0]);
    assert_eq!(under(&estate, filter(TENANT_FILTER), Rule::TenantHost), ["guest misplaced migrate"]);
    let prefilter = Scheduler { limit_tenants_to_placement_aggregate: true, ..Default::default() };
    assert_eq!(under(&estate, Some(prefilter), Rule::TenantHost), ["away misplaced migrate"]);
}

#[test]
fn an_isolated_aggregate_is_an_advisory() {
    let estate = nova(vec![server("plain", "node2"), server("asks", "node2").spec("trait:CUSTOM_SSD", "required")]);
    let isolating = Scheduler { enable_isolated_aggregate_filtering: true, ..Default::default() };
    assert_eq!(under(&estate, Some(isolating), Rule::IsolatedHost), ["plain advisory migrate"]);
    assert_eq!(under(&estate, None, Rule::IsolatedHost), [""; 0]);
}

#[test]
fn other_projects_are_not_asked_for_an_owner() {
    let foreign = server("foreign", "node1").with(|machine| machine.owner = Some("bank-id".into()));
    let estate = nova(vec![server("uuid-a", "node1"), server("ours", "node1"), foreign.named("ours")]);
    let review = review(&estate, &[import(CAPO)]);
    assert_eq!(verdicts(&review, Rule::NoKnownOwner), ["ours advisory none"]);
    assert_eq!(verdicts(&review, Rule::DuplicateName), [""; 0]);
}

#[test]
fn peers_that_are_pinned_to_their_one_zone_asked_for_it() {
    let unit = |id, host| server(id, host).juju(0).marked("juju-units-deployed", "db/0");
    let free = [unit("a", "node1"), unit("b", "node2")];
    assert_eq!(verdicts(&review(&nova(free.to_vec()), &[]), Rule::OneZone).len(), 2);
    assert_eq!(review(&nova(free.map(|server| server.pinned("az1")).into()), &[]).findings, []);
}
