//! After any series of changes and failed polls, the mirror equals a fresh read.

use fastrand::Rng;
use placewatch::estate::{DISK, VCPU};
use placewatch::sim::openstack::Flavor;
use placewatch::sim::{Fault, FaultKind};

use crate::*;

fn change(state: &mut OpenStackState, rng: &mut Rng) -> Option<()> {
    let living: Vec<_> =
        state.servers.iter().filter(|server| !server.is_deleted()).map(|server| server.id.clone()).collect();
    let (host, name) = (rng.choice(state.hosts.keys())?.clone(), format!("new-{}", rng.u32(..)));
    let (zone, server) = (rng.choice(["az1", "az2", "az3", ""])?, rng.choice(living).unwrap_or_default());
    match rng.u8(..21) {
        0..3 => drop(state.boot(Server::new(&name).on(&host).of(rng.choice(["web", "ci", &name])?).pinned("az1"))),
        3 => drop(state.boot(Server::new(&name))),
        4 | 5 => state.delete(&server)?,
        6 => state.migrate(&server, &host)?,
        7 => state.set_status(&server, rng.choice(["SHUTOFF", "ERROR", "ACTIVE"])?)?,
        8 => state.server_mut(&server)?.tags.push(name),
        9 => state.server_mut(&server)?.pinned_zone = None,
        10 => state.move_host(&host, zone),
        11 => state.disable(&host, rng.bool().then_some("repair"))?,
        12 => state.hosts.get_mut(&host)?.down = rng.bool(),
        13 => state.hosts.get_mut(&host)?.cell_down = rng.bool(),
        // So small a disk soon fills, which takes the host out of Placement's summary.
        14 => state.add_host(Host::new(&name).with(DISK, 20, 1.0), zone, &["small"]),
        15 => drop(state.leak(&host, &Flavor::new("lost", 1, 1, 20))),
        16 => drop(state.add_group(&name, "affinity", &[&server])),
        17 => drop(state.add_flavor(Flavor::new(&name, 1, 1, 1))),
        18 => state.project("web").max_cores = Some(rng.u64(..50)),
        19 => {
            let provider = &mut state.hosts.get_mut(&host)?.root;
            provider.inventories.get_mut(VCPU)?.max_unit = rng.u64(1..32);
            provider.generation += 1;
        }
        _ => state.expire_tokens(),
    }
    Some(())
}

fn fault(rng: &mut Rng) -> Fault {
    let fault_kinds = [
        FaultKind::Reset,
        FaultKind::CutOff,
        FaultKind::status(500),
        FaultKind::ProxyPage(200),
        FaultKind::Throttle(1),
    ];
    let paths = ["", "servers", "changes-since", "marker", "/placement", "usages", "os-", "groups", "migrations"];
    Fault::new(rng.choice(fault_kinds).unwrap())
        .on(rng.choice(paths).unwrap())
        .after(rng.usize(..3))
        .times(rng.usize(1..4))
}

#[tokio::test]
async fn the_mirror_equals_a_fresh_read() {
    for seed in 0..24 {
        let (mut rng, mut state) = (Rng::with_seed(seed), small_cloud());
        state.page_limit = rng.choice([3, 1000]).unwrap();
        let sim = serve(state).await;
        let source = sim.source_as("cloud", if seed % 4 == 3 { "member" } else { "admin" }, "web");
        let client = loaded_for(&source, Need::Everything).await;
        for _ in 0..12 {
            for _ in 0..rng.u8(..5) {
                sim.edit(|state| change(state, &mut rng));
            }
            if rng.bool() {
                sim.inject(fault(&mut rng));
            }
            let (_polled, _swept) = tokio::join!(client.poll(), client.sweep(INTERVAL * rng.u32(..60)));
        }
        sim.heal();
        sim.edit(|state| state.hosts.values_mut().for_each(|host| host.cell_down = false));
        let mut synced = Estate::clone(&*after(QUARTER_HOUR, &client).await);
        let fresh = loaded_for(&source, Need::Everything).await.estate().unwrap();
        synced.clock_skew_seconds = fresh.clock_skew_seconds;
        assert_eq!(synced.gaps, fresh.gaps, "seed {seed}");
        assert_eq!(synced.machines, fresh.machines, "seed {seed}");
        assert_eq!(synced.hosts, fresh.hosts, "seed {seed}");
        assert_eq!(synced, *fresh, "seed {seed}");
    }
}
