//! After any series of changes and failures, the mirror equals a fresh full read.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use placewatch::cloud::Need;
use placewatch::estate::Estate;
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::{Effect, Fault, MaasState, Sim, World};

use crate::support::maas_client;
use crate::{INTERVAL, loaded_for, pass};

/// What the simulator's own churn leaves out.
fn rare_change(world: &mut MaasState, rng: &mut Rng) {
    let name = format!("new-{}", rng.u32(..));
    let host = rng.choice(&world.hosts).map(|host| host.name.clone());
    match (rng.u8(..6), host) {
        (0, Some(host)) => world.remove_host(&host),
        (1, Some(host)) => {
            world.host_mut(&host).unwrap().name.clone_from(&name);
            world
                .machines
                .iter_mut()
                .filter(|vm| vm.host.as_ref() == Some(&host))
                .for_each(|vm| vm.host = Some(name.clone()));
        }
        (2, Some(host)) => drop(world.add(Machine::vm(&name, &host).composed())),
        (3, _) => {
            let Some(zone) = rng.choice(&mut world.zones).filter(|zone| zone.name != "default") else { return };
            let old = std::mem::replace(&mut zone.name, name.clone());
            let labels =
                world.machines.iter_mut().map(|it| &mut it.zone).chain(world.hosts.iter_mut().map(|it| &mut it.zone));
            labels.filter(|zone| **zone == old).for_each(|zone| zone.clone_from(&name));
        }
        (4, _) => drop(world.add(Machine::metal(&name).at(&name, "dev").tagged(&[&name]))),
        _ => drop(world.add_host_on_metal(VmHost::new(&name).at("east", &name))),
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
            0 | 1 => sim.edit(World::churn),
            2 => sim.edit(|world| world.silently(World::churn)),
            3 => sim.edit(|world| rare_change(world, &mut rng)),
            4 => sim.edit(|world| world.silently(|world| rare_change(world, &mut rng))),
            5 => match gaps.pop() {
                Some(gap) => sim.edit(|world| world.late(gap, World::churn)),
                None => gaps.push(sim.edit(MaasState::leave_gap)),
            },
            6 => {
                let editor = sim.clone();
                let midway = Effect::before(move || editor.edit(|world| world.silently(World::churn)));
                let effects = [Effect::Reset, Effect::status(500), Effect::ProxyPage(200), Effect::Throttle(1), midway];
                sim.inject(Fault::new(rng.choice(effects).unwrap()).after(rng.usize(..12)).times(rng.usize(1..4)));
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
            sim.edit(|world| {
                let machine = rng.choice(&world.machines[2..]).unwrap().clone();
                let new = Machine::vm(&format!("new-{step}"), &world.hosts[step % 2].name).composed();
                match (rng.u8(..4), machine.owner) {
                    (0, _) => drop(world.add(new.allocated("capi"))),
                    (1, _) => drop(world.silently(|world| world.add(new))),
                    (_, Some(_)) => drop(world.release(&machine.id)),
                    (_, None) => drop(world.allocate(&machine.id, "juju")),
                }
            });
            if rng.u8(..3) == 0 {
                sim.inject(Fault::new(Effect::status(503)).after(rng.usize(..6)).times(1));
                let _ = client.poll().await;
            }
        }
        sim.heal();
        client.poll().await.unwrap();
        let fresh = crate::loaded(&sim).await;
        assert_eq!(timeless(client.estate().unwrap()), timeless(fresh.estate().unwrap()), "seed {seed}");
    }
}
