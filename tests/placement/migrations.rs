//! Plans of migrations: those that fix findings, and those that empty hosts.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use placewatch::estate::{Estate, HostState, Machine, Move, PciAlias, Policy};
use placewatch::intent::Claims;
use placewatch::placement::planner::moves::*;
use placewatch::placement::{Context, Refusal};

use crate::estates::{add_aggregate, add_image, cloud, compute, enable, image, settings};
use crate::world::{Edit, ago, as_member, import, nova_of, server, texts, with_group};

const APART: Policy = Policy::AntiAffinity { per_host: 1 };

pub fn sized(id: &str, host: &str, vcpus: u64) -> Machine {
    server(id, host).with(|it| it.cores = vcpus).with_server(|it| Arc::make_mut(&mut it.shape).vcpus = vcpus)
}

fn with_spec(key: &'static str, value: &'static str) -> Machine {
    sized("a", "node1", 2).with_server(|it| _ = Arc::make_mut(&mut it.shape).specs.insert(key.into(), value.into()))
}

fn in_status(status: &str) -> Machine {
    sized("a", "node1", 2).with(|it| it.status = status.into())
}

fn grouped(policy: Policy, hosts: &[&str]) -> Estate {
    let ids = &["a", "b", "c", "d"][..hosts.len()];
    with_group(cloud(ids.iter().zip(hosts).map(|(id, host)| sized(id, host, 2)).collect()), policy, ids)
}

/// Leaves node2, node3 and node4 with this many free cores.
fn with_free(mut estate: Estate, free: [u64; 3]) -> Estate {
    for (host, free) in estate.hosts[1..].iter_mut().zip(free) {
        host.inventories[0].used = host.inventories[0].capacity - free;
    }
    estate
}

/// For each server: the host that it should move to, the servers that should move instead, or `nowhere`.
fn advised(estate: &Estate) -> Vec<String> {
    let need = |it: &Machine| match estate.host_of(it).is_some_and(|host| host.state != HostState::Up) {
        true => Need::Leave,
        false => Need::Group,
    };
    let needs: HashMap<_, _> = estate.machines.iter().map(|it| (&it.id, need(it))).collect();
    let fixes = plan_fixes(&needs, estate, Context { claims: &Claims::default(), has_finding: &|_| false });
    let advice = |it: &Arc<Machine>| match (fixes.moves.get(&it.id), fixes.instead.get(&it.id)) {
        (Some(planned), _) => format!("{}: {}", it.name, planned.to),
        (_, Some(others)) => format!("{}: move {}", it.name, others.join(", ")),
        _ => format!("{}: nowhere", fixes.blocked[&it.id].id),
    };
    estate.machines.iter().map(advice).collect()
}

/// Empties the hosts at these positions.
pub fn drain_with(estate: &Estate, out: &[usize], may_restart: bool, policy: &str) -> MovePlan {
    let claims = Claims::of(&Vec::from_iter((!policy.is_empty()).then(|| import(policy))), estate);
    let servers = out.iter().flat_map(|&at| estate.guests(at)).map(|&at| ServerToMove::from(&*estate.machines[at]));
    let request = MoveRequest { servers: servers.collect(), out: out.into(), may_restart, failed: Vec::new() };
    plan_moves(&request, estate, Context { claims: &claims, has_finding: &|_| false })
}

fn drain(estate: &Estate) -> MovePlan {
    drain_with(estate, &[0], false, "")
}

fn routes(plan: &MovePlan) -> Vec<String> {
    plan.moves.iter().map(|it| format!("{} {} {}", it.id, it.to, it.how)).sorted().collect()
}

fn closest(plan: &MovePlan) -> (&str, &Barrier) {
    let Obstacle::NoHost { closest: Some((host, barrier)), .. } = &plan.blocked[0].obstacle else { panic!("{plan:?}") };
    (host, barrier)
}

#[test]
fn servers_on_one_host_are_sent_to_different_hosts_and_one_stays() {
    for policy in [APART, Policy::SoftAntiAffinity] {
        assert_eq!(advised(&grouped(policy, &["node4"; 3])), ["a: move b, c", "b: node3", "c: node1"]);
    }
    let two_hosts = advised(&grouped(APART, &["node3", "node3", "node4", "node4"]));
    assert_eq!(two_hosts, ["a: move b", "b: node1", "c: move d", "d: node2"]);
    let pairs = advised(&grouped(Policy::AntiAffinity { per_host: 2 }, &["node4"; 3]));
    assert_eq!(pairs, ["a: move c", "b: move c", "c: node3"]);
}

#[test]
fn the_one_that_moved_goes_and_else_the_newest() {
    let mut estate = grouped(APART, &["node4"; 2]);
    let mut newer = estate.clone();
    Arc::make_mut(&mut newer.machines[0]).held_since = Some(ago(60));
    nova_of(&mut estate).moves.insert("a".into(), Move { from: "node1".into(), to: "node4".into() });
    for estate in [estate, newer] {
        assert_eq!(advised(&estate), ["a: node3", "b: move a"]);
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
fn a_drain_goes_back_on_its_choices_to_move_every_server() {
    let servers = [("a", 3), ("b", 3), ("c", 2), ("d", 2), ("e", 2)].map(|(id, cores)| sized(id, "node1", cores));
    let plan = drain(&with_free(cloud(servers.into()), [6, 6, 0]));
    let host = |id: &str| &plan.moves.iter().find(|it| it.id == id).unwrap().to;
    assert!(plan.blocked.is_empty() && host("a") == host("b") && host("a") != host("c"));
}

#[test]
fn a_move_keeps_to_the_pin_the_policy_and_the_architecture() {
    let rule = |rule: &str| format!("[[rule]]\nmatch = {{ name = \"a\" }}\n{rule}\n");
    let target = |estate: &Estate, policy: &str| routes(&drain_with(estate, &[0], false, policy)).join("");
    let (mut estate, az2) = (cloud(vec![sized("a", "node1", 2)]), rule(r#"zones = ["az2"]"#));
    assert_eq!(target(&estate, ""), "a node2 live");
    assert_eq!(target(&estate, &az2), "a node3 live");
    assert_eq!(target(&estate, &(az2.clone() + &rule(r#"pools = ["ssd", "bank"]"#))), "a node4 live");
    assert_eq!(target(&cloud(vec![sized("a", "node1", 2).pinned("az1")]), &az2), "");
    for (at, architecture) in [(0, "aarch64"), (2, "x86_64"), (3, "aarch64")] {
        compute(&mut estate, at).architecture = Some(architecture.into());
    }
    assert_eq!(target(&estate, &az2), "a node4 live");
}

#[test]
fn a_drain_keeps_a_policys_spread() {
    let policy = "[[rule]]\nname = \"web\"\nmatch = { name = \"*\" }\nspread = \"zones\"\n";
    let estate = with_free(cloud(vec![sized("a", "node1", 2), sized("b", "node3", 2)]), [0, 4, 4]);
    let plan = drain_with(&estate, &[0], false, policy);
    assert_eq!(closest(&plan).1, &Barrier::HasEvenShare { rule: "web".into(), most: 1 });
    assert_eq!(routes(&drain_with(&estate, &[0, 1], false, policy)), ["a node3 live"]);
}

#[test]
fn a_live_move_needs_a_hypervisor_that_is_no_older() {
    let mut estate = cloud(vec![sized("a", "node1", 2)]);
    compute(&mut estate, 0).hypervisor_version = 9_000_000;
    let plan = drain(&estate);
    assert!(matches!(closest(&plan).1, Barrier::OlderHypervisor { needed: 9_000_000, .. }));
    assert_eq!(plan.blocked[0].would_help[0], Help::Cold { host: "node2".into() });
    let cold = drain_with(&estate, &[0], true, "");
    assert!(routes(&cold) == ["a node2 cold"] && cold.moves[0].restarts);

    compute(&mut estate, 3).hypervisor_version = 9_000_000;
    assert_eq!(routes(&drain_with(&estate, &[0], true, "")), ["a node4 live"]);
    settings(&mut estate).skip_hypervisor_version_check_on_lm = true;
    assert_eq!(routes(&drain(&estate)), ["a node2 live"]);
}

#[test]
fn no_move_changes_the_hypervisor_the_cell_or_the_segment() {
    let barrier = |edit: fn(&mut Estate)| {
        let mut estate = cloud(vec![in_status("SHUTOFF")]);
        edit(&mut estate);
        closest(&drain(&estate)).1.clone()
    };
    let other_type = barrier(|it| compute(it, 0).hypervisor_type = "hyperv".into());
    assert!(matches!(other_type, Barrier::Scheduler { refusal: Refusal::OtherHypervisor { .. } }));
    assert_eq!(barrier(|it| (0..4).for_each(|at| compute(it, at).cell = Some(at.min(1)))), Barrier::OtherCell);
    let segment = barrier(|it| add_aggregate(it, "Neutron segment id 1", &[], &[0]));
    assert_eq!(segment, Barrier::OutsideSegment { segment: "Neutron segment id 1".into() });
}

#[test]
fn the_state_and_the_hardware_decide_the_method() {
    let outcome = |machine: Machine, may_restart| {
        let mut estate = cloud(vec![machine]);
        let alias = |name: &str, can: &str| PciAlias {
            name: name.into(),
            live_migratable: Some(can.into()),
            ..Default::default()
        };
        settings(&mut estate).pci_aliases = vec![alias("vf", "yes"), alias("t4", "no")];
        let plan = drain_with(&estate, &[0], may_restart, "");
        plan.moves.first().map(|it| (it.how, it.restarts)).ok_or_else(|| plan.blocked[0].obstacle.clone())
    };
    let (live, restart) = (Ok((Method::Live, false)), Ok((Method::Cold, true)));
    assert_eq!(outcome(in_status("ACTIVE"), true), live);
    assert_eq!(outcome(in_status("PAUSED"), true), live);
    assert_eq!(outcome(in_status("SHUTOFF"), false), Ok((Method::Cold, false)));
    assert_eq!(outcome(in_status("SUSPENDED"), true), Err(Obstacle::Status { status: "SUSPENDED".into() }));
    assert_eq!(outcome(with_spec("pci_passthrough:alias", "vf:2"), false), live);
    for (key, value, hardware) in [
        ("pci_passthrough:alias", "vf:1, t4:1", Hardware::PciDevice("t4".into())),
        ("hw:mem_encryption", "true", Hardware::EncryptedMemory),
        ("hw:tpm_version", "2.0", Hardware::VirtualTpm),
    ] {
        assert_eq!(outcome(with_spec(key, value), false), Err(Obstacle::Hardware { hardware, how: Method::Live }));
        assert_eq!(outcome(with_spec(key, value), true), restart);
    }
    assert!(outcome(with_spec("accel:device_profile", "fpga"), true).is_err());
    assert!(outcome(with_spec("hw:pmem", "4G").with(|it| it.status = "SHUTOFF".into()), true).is_err());
}

#[test]
fn nova_moves_no_member_of_an_affinity_group_away_from_the_others() {
    for hosts in [&["node1"][..], &["node1", "node1"]] {
        let plan = drain(&grouped(Policy::Affinity, hosts));
        assert!(plan.moves.is_empty() && matches!(plan.blocked[0].obstacle, Obstacle::Affinity { .. }));
    }
    assert_eq!(routes(&drain(&grouped(Policy::Affinity, &["node1", "node4"]))), ["a node4 live"]);
}

#[test]
fn a_soft_policy_is_broken_only_when_no_host_keeps_it() {
    let together = drain(&with_free(grouped(Policy::SoftAffinity, &["node1"; 2]), [2, 4, 4]));
    assert!(together.moves.iter().all(|it| it.to == "node3" && it.cautions.is_empty()));
    let apart = |free| drain(&with_free(grouped(Policy::SoftAntiAffinity, &["node1", "node2"]), free));
    assert_eq!(routes(&apart([8, 0, 2])), ["a node4 live"]);
    assert!(matches!(apart([8, 0, 0]).moves[0].cautions[..], [Caution::BreaksSoftPolicy { .. }]));
}

#[test]
fn a_blocked_server_is_told_each_thing_that_would_free_it() {
    let mut estate = with_free(cloud(vec![sized("a", "node1", 4).pinned("az1"), sized("b", "node2", 2)]), [2, 4, 0]);
    let plan = drain(&estate);
    assert!(matches!(
        closest(&plan),
        ("node2", Barrier::Scheduler { refusal: Refusal::NotEnoughFree { free: 2, .. } })
    ));
    let first = Help::MoveFirst { id: "b".into(), name: "b".into(), from: "node2".into(), to: "node3".into() };
    let others = [Help::OtherZone { zone: "az2".into() }, Help::OneMoreHost { like: "node1".into() }];
    assert_eq!(plan.blocked[0].would_help, [&[first][..], &others].concat());

    (estate.hosts[1].state, estate.hosts[1].inventories[0].used) = (HostState::Disabled(None), 2);
    assert_eq!(drain(&estate).blocked[0].would_help[0], Help::Enable { host: "node2".into() });
}

#[test]
fn a_move_that_needs_the_room_of_another_comes_after_it() {
    let estate =
        with_free(cloud(vec![sized("a", "node1", 4).pinned("az1"), sized("b", "node2", 4).pinned("az2")]), [0, 4, 0]);
    let request =
        MoveRequest { servers: estate.machines.iter().map(|it| (&**it).into()).collect(), ..Default::default() };
    let plan = plan_moves(&request, &estate, Context { claims: &Claims::default(), has_finding: &|_| false });
    let steps =
        plan.moves.iter().map(|it| (it.id.as_str(), it.to.as_str(), it.needs_earlier_moves, it.waits_for.join("")));
    assert_eq!(steps.collect_vec(), [("b", "node3", false, String::new()), ("a", "node2", true, "b".into())]);
}

#[test]
fn a_server_with_huge_pages_goes_only_to_a_host_that_is_known_to_have_them() {
    let huge = || with_spec("hw:mem_page_size", "1GB");
    assert_eq!(closest(&drain(&cloud(vec![huge()]))).1, &Barrier::NoKnownHugePages { size: "1GB".into() });
    let elsewhere = sized("b", "node4", 1).with_server(|it| it.shape = huge().server().unwrap().shape.clone());
    assert_eq!(routes(&drain(&cloud(vec![huge(), elsewhere]))), ["a node4 live"]);
}

/// On node1, servers of one flavor from two projects and four images. node2 is kept for one image, and node4 for `bank`.
pub fn with_hosts_kept_apart() -> Estate {
    let of = |id: &str, project: &str, image: &str| {
        let server = sized(id, "node1", 2).with(|it| it.owner = Some(project.into()));
        server.with_server(|it| it.image = Some(format!("{image}-id").into()))
    };
    let mut estate = cloud(vec![
        of("a", "web-id", "plain"),
        of("b", "bank-id", "plain"),
        of("c", "web-id", "isolated"),
        of("d", "web-id", "copy"),
        of("e", "web-id", "arm"),
    ]);
    ["plain", "isolated", "copy"].into_iter().for_each(|name| add_image(&mut estate, image(name, &[])));
    add_image(&mut estate, image("arm", &[("hw_architecture", "aarch64")]));
    (0..4).for_each(|at| compute(&mut estate, at).architecture = Some("x86_64".into()));
    enable(&mut estate, &["AggregateMultiTenancyIsolation", "IsolatedHostsFilter"]);
    let settings = settings(&mut estate);
    (settings.isolated_hosts, settings.isolated_images) = (texts(&["node2"]), texts(&["isolated-id"]));
    estate
}

#[test]
fn servers_of_one_flavor_each_go_where_their_project_and_their_image_may() {
    let mut estate = with_hosts_kept_apart();
    assert_eq!(routes(&drain(&estate)), ["a node3 live", "b node3 live", "c node2 live", "d node3 live"]);
    estate.hosts[2].state = HostState::Disabled(None);
    let plan = drain(&estate);
    assert_eq!(routes(&plan), ["b node4 live", "c node2 live"]);
    assert_eq!(plan.blocked[0].would_help[0], Help::Enable { host: "node3".into() });
}

#[test]
fn each_server_stays_in_the_pools_of_its_own_host_while_they_have_room() {
    let mut estate = cloud(vec![sized("a", "node1", 3), sized("b", "node2", 3), sized("c", "node1", 3)]);
    for (host, pool) in estate.hosts.iter_mut().zip(["red", "blue", "blue", "red"]) {
        (host.zone, host.pools) = ("az1".into(), texts(&[pool]));
    }
    assert_eq!(routes(&drain_with(&estate, &[0, 1], false, "")), ["a node4 live", "b node3 live", "c node3 live"]);
}

#[test]
fn a_server_with_no_project_opens_no_host_to_the_others() {
    let mut estate = cloud(vec![sized("a", "node1", 1).with(|it| it.owner = None), sized("b", "node1", 1)]);
    enable(&mut estate, &["AggregateMultiTenancyIsolation"]);
    assert_eq!(routes(&drain(&with_free(estate, [0, 0, 4]))), ["a node4 live"]);
}

#[test]
fn a_server_is_never_told_to_enable_its_own_host() {
    let mut estate = with_free(cloud(vec![sized("a", "node1", 2), sized("b", "node2", 2)]), [8, 0, 0]);
    estate.hosts[..2].iter_mut().for_each(|host| host.state = HostState::Disabled(None));
    let request =
        MoveRequest { servers: estate.machines.iter().map(|it| (&**it).into()).collect(), ..Default::default() };
    let plan = plan_moves(&request, &estate, Context { claims: &Claims::default(), has_finding: &|_| false });
    let helps = plan.blocked.iter().map(|it| it.would_help[0].clone()).collect_vec();
    assert_eq!(helps, ["node2", "node1"].map(|host| Help::Enable { host: host.into() }));
}
