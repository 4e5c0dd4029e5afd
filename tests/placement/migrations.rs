//! The advised migrations, taken together, fix what they are for.

use std::sync::Arc;

use itertools::Itertools;

use placewatch::estate::{Estate, HostState, Machine, Move, Policy, VCPU};

use placewatch::intent::Claims;

use placewatch::placement::{Context, Migration, migration};

use crate::estates::{cloud, compute, dc};
use crate::world::{Edit, ago, as_member, import, nova_of, server, vm, with_group};

const APART: Policy = Policy::AntiAffinity { per_host: 1 };

fn sized(id: &str, host: &str, vcpus: u64) -> Machine {
    server(id, host).with_server(|server| Arc::make_mut(&mut server.shape).vcpus = vcpus)
}

fn grouped(policy: Policy, hosts: &[&str]) -> Estate {
    let ids = &["a", "b", "c", "d"][..hosts.len()];
    with_group(cloud(ids.iter().zip(hosts).map(|(id, host)| sized(id, host, 2)).collect()), policy, ids)
}

/// For each server: the host that it should move to, the servers that should move instead, or `nowhere`.
fn advised(estate: &Estate) -> Vec<String> {
    let is_on_disabled_host =
        |id: &str| estate.host_of(estate.machine(id).unwrap()).is_some_and(|host| host.state != HostState::Up);
    let context = Context { claims: &Claims::default(), has_finding: &is_on_disabled_host };
    let advice = |server: &Arc<Machine>| match migration(server, estate, &context) {
        Migration::To(host) => format!("{}: {}", server.name, host.name),
        Migration::Instead(others) => {
            format!("{}: move {}", server.name, others.iter().map(|other| &other.name).join(", "))
        }
        Migration::Nowhere => format!("{}: nowhere", server.name),
    };
    estate.machines.iter().map(advice).collect()
}

#[test]
fn servers_on_one_host_are_sent_to_different_hosts_and_one_stays() {
    for policy in [APART, Policy::SoftAntiAffinity] {
        assert_eq!(advised(&grouped(policy, &["node4"; 3])), ["a: move b, c", "b: node1", "c: node2"]);
    }
    let two_hosts = advised(&grouped(APART, &["node3", "node3", "node4", "node4"]));
    assert_eq!(two_hosts, ["a: move b", "b: node1", "c: move d", "d: node2"]);
    let pairs = advised(&grouped(Policy::AntiAffinity { per_host: 2 }, &["node4"; 3]));
    assert_eq!(pairs, ["a: move c", "b: move c", "c: node1"]);
}

#[test]
fn the_one_that_moved_goes_and_else_the_newest() {
    let mut estate = grouped(APART, &["node4"; 2]);
    let mut newer = estate.clone();
    Arc::make_mut(&mut newer.machines[0]).held_since = Some(ago(60));
    nova_of(&mut estate).moves.insert("a".into(), Move { from: "node1".into(), to: "node4".into() });
    for estate in [estate, newer] {
        assert_eq!(advised(&estate), ["a: node1", "b: move a"]);
    }
}

#[test]
fn members_that_must_leave_their_hosts_do_not_meet() {
    let mut estate = grouped(APART, &["node3", "node4"]);
    estate.hosts[2..].iter_mut().for_each(|host| host.state = HostState::Disabled(Default::default()));
    assert_eq!(advised(&estate), ["a: node1", "b: node2"]);
}

#[test]
fn a_split_group_moves_on_one_host_that_has_room_for_all() {
    let mut estate = grouped(Policy::Affinity, &["node1", "node2"]);
    assert_eq!(advised(&estate), ["a: move b", "b: node1"]);
    estate.hosts[0].inventories[0].used = 15;
    assert_eq!(advised(&estate), ["a: node2", "b: move a"]);
    assert_eq!(advised(&grouped(Policy::SoftAffinity, &["node1", "node2", "node2"]))[0], "a: node2");

    let unlike = vec![sized("a", "node4", 1), sized("b", "node3", 3), sized("c", "node3", 2)];
    let mut estate = with_group(cloud(unlike), Policy::Affinity, &["a", "b", "c"]);
    estate.hosts[2].inventories[0].used = 8;
    assert_eq!(advised(&estate)[0], "a: nowhere");
}

#[test]
fn an_account_that_sees_no_hosts_gets_no_destination() {
    let told = advised(&as_member(&grouped(APART, &["node4"; 2])));
    assert_eq!(told, ["a: move b", "b: nowhere"]);
}

#[test]
fn a_migration_keeps_to_the_pin_the_group_and_the_room() {
    let context = Context { claims: &Claims::default(), has_finding: &|id| id == "a" };
    let target = |estate: &Estate| match migration(&estate.machines[0], estate, &context) {
        Migration::To(host) => Some(host.name.to_string()),
        _ => None,
    };
    assert_eq!(target(&cloud(vec![sized("a", "node1", 2)])).unwrap(), "node2");
    let mut estate = cloud(vec![sized("a", "node1", 2).pinned("az2"), sized("b", "node3", 2)]);
    assert_eq!(target(&estate.clone()).unwrap(), "node3");
    estate = with_group(estate, APART, &["a", "b"]);
    assert_eq!(target(&estate).unwrap(), "node4");
    estate.hosts[3]
        .inventories
        .iter_mut()
        .filter(|inventory| inventory.class == VCPU)
        .for_each(|inventory| inventory.used = 3);
    assert_eq!(target(&estate), None);
    assert_eq!(target(&dc(&[("east-prod", 8)], vec![vm("a", "east/prod", "east-prod")])), None);
}

#[test]
fn a_migration_keeps_to_the_policy_rules_and_to_the_architecture() {
    let target = |estate: &Estate, rules: &[&str]| {
        let policy = rules.iter().map(|rule| format!("[[rule]]\nmatch = {{ name = \"a\" }}\n{rule}\n")).join("");
        let claims = Claims::of(&[import(&policy)], estate);
        match migration(&estate.machines[0], estate, &Context { claims: &claims, has_finding: &|_| true }) {
            Migration::To(host) => host.name.to_string(),
            _ => "nowhere".into(),
        }
    };
    let (mut estate, az2) = (cloud(vec![sized("a", "node1", 2)]), r#"zones = ["az2"]"#);
    assert_eq!(target(&estate, &[az2]), "node3");
    assert_eq!(target(&estate, &[az2, r#"pools = ["ssd", "bank"]"#]), "node4");
    assert_eq!(target(&estate, &[az2, r#"zones = ["az1"]"#]), "nowhere");
    assert_eq!(target(&cloud(vec![sized("a", "node1", 2).pinned("az1")]), &[az2]), "nowhere");
    for (at, architecture) in [(0, "aarch64"), (2, "x86_64"), (3, "aarch64")] {
        compute(&mut estate, at).architecture = Some(architecture.into());
    }
    assert_eq!(target(&estate, &[az2]), "node4");
}
