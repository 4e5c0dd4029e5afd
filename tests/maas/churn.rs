//! After any series of changes and failures, the mirror equals a fresh full read.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use placewatch::cloud::Need;
use placewatch::estate::Estate;
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::{Fault, FaultKind, MaasState, Sim, SimulatedCloud};

use crate::support::maas_client;
use crate::{INTERVAL, loaded_for, pass};

/// What the simulator's own churn leaves out.
fn rare_change(state: &mut MaasState, rng: &mut Rng) {
    let name = format!("new-{}", rng.u32(..));
    let host = rng.choice(&state.hosts).map(|host| host.name.clone());
    match (rng.u8(..6), host) {
        (0, Some(host)) => state.remove_host(&host),
        (1, Some(host)) => {
            state.host_mut(&host).unwrap().name.clone_from(&name);
            state
                .machines
                .iter_mut()
                .filter(|vm| vm.host.as_ref() == Some(&host))
                .for_each(|vm| vm.host = Some(name.clone()));
        }
        (2, Some(host)) => drop(state.add(Machine::vm(&name, &host).composed())),
        (3, _) => {
            let Some(zone) = rng.choice(&mut state.zones).filter(|zone| zone.name != "default") else { return };
            let old = std::mem::replace(&mut zone.name, name.clone());
            let labels =
                state.machines.iter_mut().map(|it| &mut it.zone).chain(state.hosts.iter_mut().map(|it| &mut it.zone));
            labels.filter(|zone| **zone == old).for_each(|zone| zone.clone_from(&name));
        }
        (4, _) => drop(state.add(Machine::metal(&name).at(&name, "dev").tagged(&[&name]))),
        _ => drop(state.add_host_on_metal(VmHost::new(&name).at("east", &name))),
    }
}

/// A mirror that has watched knows more of the past than a fresh read, or less when events were suppressed.
fn timeless(estate: Arc<Estate>) -> Estate {
    let mut estate = Estate::clone(&estate);
    for machine in estate.machines.iter_mut().map(Arc::make_mut) {
        (machine.since, machine.held_since) = (None, None);
    }
    estate
}

async fn converges(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let sim = Sim::maas(MaasState::generated(rng.usize(1..45), seed)).await.unwrap();
    let source = sim.source_as("dc1", if seed.is_multiple_of(4) { "juju" } else { "admin" });
    let (client, mut is_loaded, mut gaps) = (maas_client(&source), false, Vec::new());
    for _ in 0..60 {
        match rng.u8(..10) {
            0 | 1 => sim.edit(SimulatedCloud::churn),
            2 => sim.edit(|state| state.silently(SimulatedCloud::churn)),
            3 => sim.edit(|state| rare_change(state, &mut rng)),
            4 => sim.edit(|state| state.silently(|state| rare_change(state, &mut rng))),
            5 => match gaps.pop() {
                Some(gap) => sim.edit(|state| state.with_event_ids(gap, SimulatedCloud::churn)),
                None => gaps.push(sim.edit(MaasState::reserve_event_ids)),
            },
            6 => {
                let editor = sim.clone();
                let midway = FaultKind::before(move || editor.edit(|state| state.silently(SimulatedCloud::churn)));
                let fault_kinds = [
                    FaultKind::Reset,
                    FaultKind::status(500),
                    FaultKind::ProxyPage(200),
                    FaultKind::Throttle(1),
                    midway,
                ];
                sim.inject(Fault::new(rng.choice(fault_kinds).unwrap()).after(rng.usize(..12)).times(rng.usize(1..4)));
            }
            _ if is_loaded => drop(tokio::join!(client.poll(), client.sweep(INTERVAL * rng.u32(..8)))),
            _ => is_loaded = client.load(&Need::Everything, &|| ()).await.is_ok(),
        }
    }
    sim.heal();
    if !is_loaded {
        client.load(&Need::Everything, &|| ()).await.unwrap();
    }
    // The longest period is the catalog's five minutes, and a round under way was planned on what is now old.
    for _ in 0..8 {
        client.sweep(Duration::from_secs(40)).await.unwrap();
        pass(&*client, 5).await;
    }
    let fresh = loaded_for(&source, Need::Everything).await;
    assert_eq!(timeless(client.estate().unwrap()), timeless(fresh.estate().unwrap()), "seed {seed}");
    assert_eq!(client.progress(), None, "seed {seed}");
}

#[tokio::test]
async fn the_mirror_equals_a_fresh_read() {
    let seeds = std::env::var("SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        converges(seed).await;
    }
}

#[tokio::test]
async fn polls_alone_follow_a_rollout_even_when_some_fail() {
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let sim = Sim::maas(MaasState::generated(30, seed)).await.unwrap();
        let client = crate::loaded(&sim).await;
        for step in 0..60 {
            sim.edit(|state| {
                let machine = rng.choice(&state.machines[2..]).unwrap().clone();
                let new = Machine::vm(&format!("new-{step}"), &state.hosts[step % 2].name).composed();
                match (rng.u8(..4), machine.owner) {
                    (0, _) => drop(state.add(new.allocated("capi"))),
                    (1, _) => drop(state.silently(|state| state.add(new))),
                    (_, Some(_)) => drop(state.release(&machine.id)),
                    (_, None) => drop(state.allocate(&machine.id, "juju")),
                }
            });
            if rng.u8(..3) == 0 {
                sim.inject(Fault::new(FaultKind::status(503)).after(rng.usize(..6)).times(1));
                let _ = client.poll().await;
            }
        }
        sim.heal();
        client.poll().await.unwrap();
        let fresh = crate::loaded(&sim).await;
        assert_eq!(timeless(client.estate().unwrap()), timeless(fresh.estate().unwrap()), "seed {seed}");
    }
}
