//! Generated worlds, and the kinds of MAAS that no recording shows.

use std::collections::HashSet;

use placewatch::sim::{MaasState, OpenStackState, Sim, World};
use reqwest::Method;

use crate::{ask, json};

#[test]
fn a_seed_fixes_a_maas_and_churn_keeps_its_size() {
    let [mut world, same, other] = [7, 7, 8].map(|seed| MaasState::generated(300, seed));
    assert!(world.machines == same.machines && world.machines != other.machines);
    (0..2000).for_each(|_| world.churn());
    assert_ne!(world.machines, same.machines);
    let names: HashSet<_> = world.machines.iter().flat_map(|machine| [&machine.id, &machine.name]).collect();
    assert_eq!((world.machines.len(), names.len()), (300, 600));
}

#[test]
fn allocations_follow_the_servers_through_churn() {
    let mut world = OpenStackState::generated(10, 200, 7);
    (0..1000).for_each(|_| world.churn());
    let live = || world.servers.iter().filter(|server| !server.is_deleted());
    let placed: HashSet<_> = live().filter_map(|server| Some((server.host.as_ref()?, &server.id))).collect();
    let held = world.hosts.values().flat_map(|host| host.root.allocations.keys().map(move |id| (&host.name, id)));
    assert_eq!((live().count(), placed), (200, held.collect()));
}

#[tokio::test]
async fn full_size_machines_weigh_what_real_ones_do() {
    let mut world = MaasState::generated(100, 1);
    world.full_size = true;
    let sim = Sim::maas(world).await.unwrap();
    let bytes = ask(&sim, Method::GET, "machines/").send().await.unwrap().bytes().await.unwrap().len();
    assert!((24_000..28_000).contains(&(bytes / 100)), "{} bytes each", bytes / 100);
}

#[tokio::test]
async fn a_maas_without_vm_hosts_answers_410() {
    let mut world = MaasState::generated(5, 1);
    world.has_vm_hosts = false;
    let sim = Sim::maas(world).await.unwrap();
    for (path, status) in [("pods/", 410), ("virtual-machines/", 410), ("machines/?pod=lxd-001", 400)] {
        assert_eq!(ask(&sim, Method::GET, path).send().await.unwrap().status(), status);
    }
    assert!(json(ask(&sim, Method::GET, "machines/")).await[0].get("pod").is_none());
}

#[tokio::test]
async fn a_late_event_appears_below_newer_ones_and_a_silent_edit_leaves_none() {
    let sim = Sim::maas(MaasState::generated(5, 1)).await.unwrap();
    let newest = async || json(ask(&sim, Method::GET, "events/?op=query&level=DEBUG&limit=2")).await["events"].take();
    let gap = sim.edit(MaasState::leave_gap);
    sim.edit(|world| world.lock("lxd-001", true));
    let before = newest().await;
    sim.edit(|world| world.silently(|world| world.lock("lxd-001", true)));
    assert_eq!(newest().await, before);
    sim.edit(|world| world.late(gap, |world| world.lock("lxd-001", false)));
    let after = newest().await;
    assert_eq!((&after[0], after[1]["type"].as_str()), (&before[0], Some("User unlocking node")));
}
