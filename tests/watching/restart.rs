//! A MAAS catches up from the cache.

use jiff::Timestamp;
use placewatch::cloud::Need;
use placewatch::live::{Freshness, Snapshot};
use placewatch::placement::Verdict;
use placewatch::request::Request;
use placewatch::sim::{Fault, FaultKind, Gate, SimulatedCloud};
use tempfile::TempDir;

use super::cache::fill;
use super::*;

/// The same as a first read with no cache gives, once the cached machines have been read again.
async fn assert_catches_up(live: &Live, sim: &Sim<MaasState>) {
    let overview = until(live, |overview| overview.sources[0].is_complete()).await;
    let fresh = Live::connect(vec![Ok(sim.source("dc1"))], None);
    fresh.read(&Need::Everything).await;
    let machines = |overview: &Overview| {
        let all = overview.analysis(0).unwrap().estate.machines.iter();
        // A restart may know of older events than a first read does.
        all.map(|it| placewatch::estate::Machine { since: None, held_since: None, ..(**it).clone() })
            .collect::<Vec<_>>()
    };
    assert_eq!(machines(&overview), machines(&fresh.overview()));
}

#[tokio::test]
async fn a_restart_is_live_after_a_quarter_of_the_work_and_says_what_it_has_not_checked() {
    let (sim, folder) = (Sim::maas(MaasState::generated(600, 1)).await.unwrap(), TempDir::new().unwrap());
    fill(folder.path(), sim.source("dc1")).await;
    let (cold, gate) = (sim.tally().server_time, Gate::default());
    let taken = sim.edit(|cloud| {
        let ready = cloud.machines.iter().filter(|it| it.owner.is_none() && it.status.name() == "Ready");
        let ready: Vec<_> = ready.filter(|it| it.host.is_none()).map(|it| it.id.clone()).collect();
        cloud.allocate(&ready[0], "juju");
        cloud.machine_mut(&ready[0]).unwrap().name = "taken".into();
        cloud.relabel(&ready[1], "azone", "dev");
        cloud.remove(&ready[2]);
        cloud.silently(|cloud| cloud.add(Machine::metal("quiet")));
        ready[0].clone()
    });
    // The searches and the machine with an event are let through, and the reads of the other machines are held.
    sim.inject(Fault::new(FaultKind::Delay(Duration::ZERO)).on("machines/? not_"));
    sim.inject(Fault::new(FaultKind::Delay(Duration::ZERO)).on(&format!("machines/? id={taken}")));
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));
    sim.forget();
    let live = Live::connect(vec![Ok(sim.source("dc1"))], Some(folder.path()));
    let _tasks = live.watch(Duration::from_secs(3600), Vec::new());

    let overview = synced(&live).await;
    assert!(sim.tally().server_time * 4 < cold, "{:?} against {cold:?}", sim.tally().server_time);
    let (source, analysis) = (&overview.sources[0], overview.analysis(0).unwrap());
    assert_eq!((overview.freshness(source, Timestamp::now()), source.is_complete()), (Freshness::Live, false));
    assert_eq!(status(&overview, "taken").unwrap(), "Allocated");
    assert_eq!(status(&overview, "quiet").unwrap(), "Ready");
    assert_eq!(analysis.estate.machines.iter().filter(|it| it.zone.as_deref() == Some("azone")).count(), 1);
    assert_eq!(analysis.answer(&Request::parse("cores=2").unwrap()).verdict, Verdict::Unknown);
    let reopened = Live::open(Snapshot::of_overview(&overview, Timestamp::now())).overview();
    assert!(!reopened.sources[0].is_complete());

    gate.open();
    assert_catches_up(&live, &sim).await;
    assert_eq!((overview.activity.len(), live.overview().activity.len()), (0, 1));
    assert_eq!(live.overview().analysis(0).unwrap().answer(&Request::parse("cores=2").unwrap()).verdict, Verdict::Fits);
}

#[tokio::test]
async fn a_restart_ends_as_a_first_read_does_whatever_has_changed() {
    for seed in 1..=4 {
        let (sim, folder) = (Sim::maas(MaasState::generated(60, seed)).await.unwrap(), TempDir::new().unwrap());
        fill(folder.path(), sim.source("dc1")).await;
        sim.edit(|cloud| {
            (0..60).for_each(|_| cloud.churn());
            cloud.rename_zone("east", "north");
            cloud.remove_host("lxd-002");
        });
        let source = if seed % 2 == 0 { sim.source("dc1") } else { sim.source_with_password("dc1", "admin") };
        let (live, _tasks) = watch([source], Some(folder.path()));
        assert_catches_up(&live, &sim).await;
    }
}

#[tokio::test]
async fn after_too_many_events_everything_is_read_first() {
    let (sim, folder) = (maas().await, TempDir::new().unwrap());
    fill(folder.path(), sim.source("dc1")).await;
    sim.edit(|cloud| (0..5000).for_each(|_| cloud.lock("witty-wolf", true).unwrap()));
    let (live, _tasks) = watch([sim.source("dc1")], Some(folder.path()));
    assert!(synced(&live).await.analysis(0).unwrap().estate.is_complete());
}
