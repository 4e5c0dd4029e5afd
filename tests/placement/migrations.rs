//! The advised migrations, taken together, mend what they are for.

use std::sync::Arc;

use itertools::Itertools;
use placewatch::actions::Advice;
use placewatch::estate::{Estate, Extent, HostState, Machine, Move, Policy, VCPU};
use placewatch::findings::Remedy;
use placewatch::intent::Claims;
use placewatch::live::Analysis;
use placewatch::placement::{Context, Migration, migration};

use crate::estates::{cloud, dc};
use crate::world::{Edit, JUJU_JSON, ago, as_member, import, nova_of, now, server, vm, with_group};

const APART: Policy = Policy::AntiAffinity { per_host: 1 };

fn sized(id: &str, host: &str, vcpus: u64) -> Machine {
    server(id, host).with_server(|server| Arc::make_mut(&mut server.shape).vcpus = vcpus)
}

fn grouped(policy: Policy, hosts: &[&str]) -> Estate {
    let ids = &["a", "b", "c", "d"][..hosts.len()];
    with_group(cloud(ids.iter().zip(hosts).map(|(id, host)| sized(id, host, 2)).collect()), policy, ids)
}

/// For each server, the host that its command names, or else the advice.
fn advised(estate: &Estate) -> Vec<String> {
    let analysis = Analysis::of(Arc::new(estate.clone()), &[], None, now());
    let told = analysis.review.findings.iter().filter(|finding| finding.remedy == Remedy::Migrate).map(|finding| {
        let Advice { text, command, .. } = Advice::on(finding, &analysis);
        format!("{}: {}", finding.name, command.as_ref().and_then(|line| line.rsplit(' ').nth(1)).unwrap_or(&text))
    });
    told.sorted().dedup().collect()
}

#[test]
fn a_crowd_is_sent_to_different_hosts_and_one_stays() {
    for policy in [APART, Policy::SoftAntiAffinity] {
        assert_eq!(advised(&grouped(policy, &["node4"; 3])), ["a: Migrating b, c mends this.", "b: node1", "c: node2"]);
    }
    let two_crowds = advised(&grouped(APART, &["node3", "node3", "node4", "node4"]));
    assert_eq!(two_crowds, ["a: Migrating b mends this.", "b: node1", "c: Migrating d mends this.", "d: node2"]);
    let pairs = advised(&grouped(Policy::AntiAffinity { per_host: 2 }, &["node4"; 3]));
    assert_eq!(pairs, ["a: Migrating c mends this.", "b: Migrating c mends this.", "c: node1"]);
}

#[test]
fn the_one_that_moved_goes_and_else_the_newest() {
    let mut estate = grouped(APART, &["node4"; 2]);
    let mut newer = estate.clone();
    Arc::make_mut(&mut newer.machines[0]).held_since = Some(ago(60));
    nova_of(&mut estate).moves.insert("a".into(), Move { from: "node1".into(), to: "node4".into() });
    for estate in [estate, newer] {
        assert_eq!(advised(&estate), ["a: node1", "b: Migrating a mends this."]);
    }
}

#[test]
fn members_that_must_leave_their_hosts_do_not_meet() {
    let mut estate = grouped(APART, &["node3", "node4"]);
    estate.hosts[2..].iter_mut().for_each(|host| host.state = HostState::Disabled(Default::default()));
    assert_eq!(advised(&estate), ["a: node1", "b: node2"]);
}

#[test]
fn a_split_group_gathers_on_one_host_that_has_room_for_all() {
    let mut estate = grouped(Policy::Affinity, &["node1", "node2"]);
    assert_eq!(advised(&estate), ["a: Migrating b mends this.", "b: node1"]);
    estate.hosts[0].inventories[0].used = 15;
    assert_eq!(advised(&estate), ["a: node2", "b: Migrating a mends this."]);
    assert_eq!(advised(&grouped(Policy::SoftAffinity, &["node1", "node2", "node2"]))[0], "a: node2");

    let unlike = vec![sized("a", "node4", 1), sized("b", "node3", 3), sized("c", "node3", 2)];
    let mut estate = with_group(cloud(unlike), Policy::Affinity, &["a", "b", "c"]);
    estate.hosts[2].inventories[0].used = 8;
    assert_eq!(advised(&estate)[0], "a: Migration would mend it, but no known host can take it now.");
}

#[test]
fn a_member_is_told_to_ask_an_admin() {
    let told = advised(&as_member(&grouped(APART, &["node4"; 2])));
    assert_eq!(
        told,
        ["a: Migrating b mends this.", "b: Ask an admin to migrate it: this account cannot see the hosts."]
    );
}

#[test]
fn a_migration_keeps_to_the_pin_the_group_and_the_room() {
    let known = Context { claims: &Claims::default(), has_finding: &|id| id == "a" };
    let target = |estate: &Estate| match migration(&estate.machines[0], estate, &known) {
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
fn a_removal_whose_replacement_would_stray_too_says_so() {
    let caution = |extent| {
        let mut estate = dc(&[("west-prod", 8), ("east-prod", 8)], vec![vm("aaa111", "east/prod", "west-prod")]);
        estate.extent = extent;
        for host in &mut estate.hosts {
            if let placewatch::estate::HostDetail::Maas(record) = &mut host.detail {
                record.architectures = vec!["amd64/generic".into()];
            }
        }
        let analysis = Analysis::of(Arc::new(estate), &[import(JUJU_JSON)], None, now());
        let finding = analysis.review.on("aaa111").find(|finding| finding.remedy == Remedy::Orchestrator).unwrap();
        Advice::on(finding, &analysis).caution
    };
    assert!(caution(Extent::Whole).unwrap().starts_with("A replacement would be misplaced too: MAAS would compose"));
    assert_eq!(caution(Extent::Part), None);
}
