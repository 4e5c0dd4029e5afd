use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use placewatch::cloud::Need;
use placewatch::estate::{Gap, GapCause};
use placewatch::live::{Freshness, Snapshot};
use placewatch::sim::{Fault, FaultKind, OpenStackState};

use super::*;

#[tokio::test]
async fn a_snapshot_reads_back_equal_and_with_one_copy_of_each_flavor() {
    let maas = Sim::maas(MaasState::generated(50, 1)).await.unwrap();
    let nova = Sim::openstack(OpenStackState::generated(5, 50, 1)).await.unwrap();
    let live = Live::connect(vec![Ok(maas.source("dc1")), Ok(nova.source("cloud"))], None);
    live.read(&Need::Everything).await;
    let (saved, file) =
        (Snapshot::of_overview(&live.overview(), Timestamp::now()), tempfile::NamedTempFile::new().unwrap());
    saved.save(file.path()).unwrap();

    let read = Snapshot::read(file.path()).unwrap();
    assert_eq!(read.estates, saved.estates);
    let shapes = || read.estates[1].machines.iter().map(|machine| &machine.server().unwrap().shape);
    assert_eq!(shapes().map(Arc::as_ptr).collect::<HashSet<_>>().len(), shapes().collect::<HashSet<_>>().len());
}

fn assert_not_trusted(overview: &Overview, expected: Freshness) {
    let source = &overview.sources[0];
    assert_eq!((overview.freshness(source, Timestamp::now()), source.is_complete()), (expected, false));
    let reopened = Live::open(Snapshot::of_overview(overview, Timestamp::now())).overview();
    assert!(reopened.sources[0].is_synced() && !reopened.sources[0].is_complete());
}

#[tokio::test]
async fn a_source_that_is_behind_is_neither_live_nor_saved_as_complete() {
    let sim = maas().await;
    let ids: Vec<_> = sim.edit(|cloud| (0..100).map(|n| cloud.add(Machine::metal(&format!("node-{n}")))).collect());
    let live = Live::connect(vec![Ok(sim.source("dc1"))], None);
    live.read(&Need::Everything).await;
    assert!(live.overview().sources[0].is_complete());
    sim.edit(|cloud| ids.iter().for_each(|id| cloud.allocate(id, "juju").unwrap()));
    live.client(0).unwrap().poll().await.unwrap();
    live.publish(0).await;
    assert_not_trusted(&live.overview(), Freshness::Behind);
}

#[tokio::test]
async fn a_source_whose_sweep_fails_is_neither_live_nor_saved_as_complete() {
    let sim = maas().await;
    let live = polling::owing_a_sweep(&sim, []).await;
    sim.inject(Fault::new(FaultKind::status(500)).on(polling::PROBE));
    let _tasks = live.watch(INTERVAL, Vec::new());
    assert_not_trusted(&until(&live, |overview| overview.sources[0].failure().is_some()).await, Freshness::Failing);
}

#[tokio::test]
async fn a_secret_that_an_earlier_release_saved_is_hidden_when_the_snapshot_is_read() {
    let sim = maas().await;
    sim.edit(|cloud| cloud.add(Machine::metal("app").deployed("ops").mark("url", "PLACEHOLDER")));
    let live = Live::connect(vec![Ok(sim.source("dc1"))], None);
    live.read(&Need::Everything).await;
    let saved = serde_json::to_string(&Snapshot::of_overview(&live.overview(), Timestamp::now())).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, saved.replace("PLACEHOLDER", "postgres://app:LEAK@db/app")).unwrap();
    let again = serde_json::to_string(&Snapshot::read(file.path()).unwrap()).unwrap();
    assert!(again.contains("@db/app") && !again.contains("LEAK"));
}

#[tokio::test]
async fn a_gap_keeps_its_cause_in_a_snapshot_and_an_old_one_has_none() {
    let live = Live::connect(vec![Ok(maas().await.source_as("dc1", "capi"))], None);
    live.read(&Need::Everything).await;
    let mut saved = serde_json::json!(Snapshot::of_overview(&live.overview(), Timestamp::now()));
    let gap_in = |saved: &serde_json::Value| {
        serde_json::from_str::<Snapshot>(&saved.to_string()).unwrap().estates[0].gaps[0].clone()
    };
    let gap = gap_in(&saved);
    assert_eq!(gap.cause, Some(GapCause::NotMaasAdmin { user: "capi".into() }));
    saved["estates"][0]["gaps"][0].as_object_mut().unwrap().remove("cause");
    assert_eq!(gap_in(&saved), Gap { cause: None, ..gap });
}
