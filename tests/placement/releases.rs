//! Where Nova's scheduler differs by release, by driver or at a large size.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::expect;
use crate::estates::{add_flavor, cloud, enable, inventory};
use crate::world::nova_of;

fn compute(estate: &mut Estate, at: usize) -> &mut ComputeHost {
    let HostDetail::Nova(compute) = &mut estate.hosts[at].detail else { panic!("not a compute host") };
    compute
}

#[test]
fn the_old_zone_filter_holds_a_server_to_the_default_zone() {
    let mut estate = cloud(vec![]);
    estate.zones.push("nova".into());
    estate.hosts[3].zone = "nova".into();
    compute(&mut estate, 3).aggregates.clear();
    let hosts = |estate: &Estate| expect(estate, "flavor=m1 zone=nova", Fits, &[]).hosts;
    assert_eq!(hosts(&estate).len(), 4);
    nova_of(&mut estate).microversion = 87;
    assert_eq!(hosts(&estate), ["node4"]);
    nova_of(&mut estate).microversion = 93;
    enable(&mut estate, &[ZONE_FILTER]);
    assert_eq!(hosts(&estate), ["node4"]);
}

#[test]
fn a_newer_hypervisor_counts_only_from_2023() {
    let mut estate = cloud(vec![]);
    compute(&mut estate, 1).hypervisor_version = 8_000_000;
    assert_eq!(expect(&estate, "flavor=m1", Fits, &[]).hosts[0], "node2");
    nova_of(&mut estate).microversion = 93;
    assert_eq!(expect(&estate, "flavor=m1", Fits, &[]).hosts[0], "node1");
}

#[test]
fn pinning_without_pcpu_is_not_ruled_out() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "pinned", 2, &[("hw:cpu_policy", "dedicated")]);
    expect(&estate, "flavor=pinned", Unknown, &[json!({"kind": "pinning-without-pcpu"})]);
    estate.hosts[2].inventories.push(inventory(PCPU, 8));
    assert_eq!(expect(&estate, "flavor=pinned", Unknown, &[json!({"kind": "numa"})]).hosts, ["node3"]);
}

#[test]
fn an_ironic_nodes_capabilities_are_unknown_and_a_command_names_the_node() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "uefi", 2, &[("capabilities:boot_mode", "uefi")]);
    expect(&estate, "flavor=uefi", Unknown, &[json!({"kind": "extra-spec", "key": "capabilities:boot_mode"})]);
    let node = compute(&mut estate, 1);
    (node.service, node.node) = ("ironic".into(), "node2".into());
    let answer = expect(&estate, "flavor=m1 pool=ssd", Misplaced, &[]);
    assert!(answer.commands[0].contains("--host ironic --hypervisor-hostname node2"));
}

#[test]
fn more_hosts_than_placement_returns_are_told_of() {
    let mut estate = cloud(vec![]);
    let copy = |number| Host { name: format!("copy{number}").into(), ..estate.hosts[0].clone() };
    estate.hosts = (0..1001).map(copy).collect();
    expect(&estate, "flavor=m1", Fits, &[json!({"kind": "placement-results-limit"})]);
}
