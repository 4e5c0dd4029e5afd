//! After any series of changes and failed polls, the mirror equals a fresh read.

use fastrand::Rng;
use placewatch::estate::{DISK, VCPU};
use placewatch::sim::openstack::Flavor;
use placewatch::sim::{Effect, Fault};

use crate::*;

fn change(world: &mut OpenStackState, rng: &mut Rng) -> Option<()> {
    let living: Vec<_> =
        world.servers.iter().filter(|server| !server.is_deleted()).map(|server| server.id.clone()).collect();
    let (host, name) = (rng.choice(world.hosts.keys())?.clone(), format!("new-{}", rng.u32(..)));
    let (zone, server) = (rng.choice(["az1", "az2", "az3", ""])?, rng.choice(living).unwrap_or_default());
    match rng.u8(..21) {
        0..3 => drop(world.boot(Server::new(&name).on(&host).of(rng.choice(["web", "ci", &name])?).pinned("az1"))),
        3 => drop(world.boot(Server::new(&name))),
        4 | 5 => world.delete(&server)?,
        6 => world.migrate(&server, &host)?,
        7 => world.set_status(&server, rng.choice(["SHUTOFF", "ERROR", "ACTIVE"])?)?,
        8 => world.server_mut(&server)?.tags.push(name),
        9 => world.server_mut(&server)?.pinned_zone = None,
        10 => world.move_host(&host, zone),
        11 => world.disable(&host, rng.bool().then_some("repair"))?,
        12 => world.hosts.get_mut(&host)?.down = rng.bool(),
        13 => world.hosts.get_mut(&host)?.cell_down = rng.bool(),
        // So small a disk soon fills, which takes the host out of Placement's summary.
        14 => world.add_host(Host::new(&name).with(DISK, 20, 1.0), zone, &["small"]),
        15 => drop(world.leak(&host, &Flavor::new("lost", 1, 1, 20))),
        16 => drop(world.add_group(&name, "affinity", &[&server])),
        17 => drop(world.add_flavor(Flavor::new(&name, 1, 1, 1))),
        18 => world.project("web").max_cores = Some(rng.u64(..50)),
        19 => {
            let provider = &mut world.hosts.get_mut(&host)?.root;
            provider.inventories.get_mut(VCPU)?.max_unit = rng.u64(1..32);
            provider.generation += 1;
        }
        _ => world.expire_tokens(),
    }
    Some(())
}

fn fault(rng: &mut Rng) -> Fault {
    let effects = [Effect::Reset, Effect::CutOff, Effect::status(500), Effect::ProxyPage(200), Effect::Throttle(1)];
    let paths = ["", "servers", "changes-since", "marker", "/placement", "usages", "os-", "groups", "migrations"];
    Fault::new(rng.choice(effects).unwrap()).on(rng.choice(paths).unwrap()).after(rng.usize(..3)).times(rng.usize(1..4))
}

#[tokio::test]
async fn the_mirror_equals_a_fresh_read() {
    for seed in 0..24 {
        let (mut rng, mut world) = (Rng::with_seed(seed), small_world());
        world.page_limit = rng.choice([3, 1000]).unwrap();
        let sim = serve(world).await;
        let source = sim.source_as("cloud", if seed % 4 == 3 { "member" } else { "admin" }, "web");
        let client = loaded_for(&source, Need::Everything).await;
        for _ in 0..12 {
            for _ in 0..rng.u8(..5) {
                sim.edit(|world| change(world, &mut rng));
            }
            if rng.bool() {
                sim.inject(fault(&mut rng));
            }
            let (_polled, _swept) = tokio::join!(client.poll(), client.sweep(INTERVAL * rng.u32(..60)));
        }
        sim.heal();
        sim.edit(|world| world.hosts.values_mut().for_each(|host| host.cell_down = false));
        let mut synced = Estate::clone(&*after(QUARTER_HOUR, &client).await);
        let fresh = loaded_for(&source, Need::Everything).await.estate().unwrap();
        synced.clock_skew_seconds = fresh.clock_skew_seconds;
        assert_eq!(synced.gaps, fresh.gaps, "seed {seed}");
        assert_eq!(synced.machines, fresh.machines, "seed {seed}");
        assert_eq!(synced.hosts, fresh.hosts, "seed {seed}");
        assert_eq!(synced, *fresh, "seed {seed}");
    }
}
