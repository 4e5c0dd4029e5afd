//! Generated states, and the kinds of MAAS that no recording shows.

use std::collections::HashSet;

use placewatch::sim::{MaasState, OpenStackState, Sim, SimulatedCloud};
use reqwest::Method;

use crate::{ask, json};

#[test]
fn a_seed_fixes_a_maas_and_churn_keeps_its_size() {
    let [mut state, same, other] = [7, 7, 8].map(|seed| MaasState::generated(300, seed));
    assert!(state.machines == same.machines && state.machines != other.machines);
    (0..2000).for_each(|_| state.churn());
    assert_ne!(state.machines, same.machines);
    let names: HashSet<_> = state.machines.iter().flat_map(|machine| [&machine.id, &machine.name]).collect();
    assert_eq!((state.machines.len(), names.len()), (300, 600));
}

#[test]
fn allocations_follow_the_servers_through_churn() {
    let mut state = OpenStackState::generated(10, 200, 7);
    (0..1000).for_each(|_| state.churn());
    let live = || state.servers.iter().filter(|server| !server.is_deleted());
    let placed: HashSet<_> = live().filter_map(|server| Some((server.host.as_ref()?, &server.id))).collect();
    let held = state.hosts.values().flat_map(|host| host.root.allocations.keys().map(move |id| (&host.name, id)));
    assert_eq!((live().count(), placed), (200, held.collect()));
}

#[tokio::test]
async fn full_size_machines_weigh_what_real_ones_do() {
    let mut state = MaasState::generated(100, 1);
    state.full_size = true;
    let sim = Sim::maas(state).await.unwrap();
    let bytes = ask(&sim, Method::GET, "machines/").send().await.unwrap().bytes().await.unwrap().len();
    assert!((24_000..28_000).contains(&(bytes / 100)), "{} bytes each", bytes / 100);
}

#[tokio::test]
async fn a_maas_without_vm_hosts_answers_410() {
    let mut state = MaasState::generated(5, 1);
    state.has_vm_hosts = false;
    let sim = Sim::maas(state).await.unwrap();
    for (path, status) in [("pods/", 410), ("virtual-machines/", 410), ("machines/?pod=lxd-001", 400)] {
        assert_eq!(ask(&sim, Method::GET, path).send().await.unwrap().status(), status);
    }
    assert!(json(ask(&sim, Method::GET, "machines/")).await[0].get("pod").is_none());
}

#[tokio::test]
async fn a_late_event_appears_below_newer_ones_and_a_silent_edit_leaves_none() {
    let sim = Sim::maas(MaasState::generated(5, 1)).await.unwrap();
    let newest = async || json(ask(&sim, Method::GET, "events/?op=query&level=DEBUG&limit=2")).await["events"].take();
    let gap = sim.edit(MaasState::reserve_event_ids);
    sim.edit(|state| state.lock("lxd-001", true));
    let before = newest().await;
    sim.edit(|state| state.silently(|state| state.lock("lxd-001", true)));
    assert_eq!(newest().await, before);
    sim.edit(|state| state.with_event_ids(gap, |state| state.lock("lxd-001", false)));
    let after = newest().await;
    assert_eq!((&after[0], after[1]["type"].as_str()), (&before[0], Some("User unlocking node")));
}
