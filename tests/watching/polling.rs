use jiff::Timestamp;
use placewatch::cloud::Need;
use placewatch::history::ChangeKind;
use placewatch::live::Freshness;
use placewatch::sim::{Fault, FaultKind, Gate, OpenStackState};

use super::*;

/// Only a sweep asks for machines by both their ids and their labels.
pub const PROBE: &str = "not_in_ &id=";

/// Leaves a sweep unfinished, so that the next one sends probes.
pub async fn owing_a_sweep(sim: &Sim<MaasState>, others: impl IntoIterator<Item = Source>) -> Live {
    let live = Live::connect([sim.source("dc1")].into_iter().chain(others).map(Ok).collect(), None);
    live.read(&Need::Everything).await;
    sim.inject(Fault::new(FaultKind::status(500)).on(PROBE));
    live.client(0).unwrap().sweep(Duration::from_secs(50)).await.unwrap_err();
    sim.heal();
    live
}

async fn failing(live: &Live) -> Overview {
    until(live, |overview| overview.sources[0].failure().is_some()).await
}

#[tokio::test]
async fn an_outage_keeps_the_last_data_and_is_logged_once() {
    let sim = maas().await;
    let (live, _tasks) = watch([sim.source("dc1")], None);
    synced(&live).await;
    sim.inject(Fault::new(FaultKind::ProxyPage(502)).on("events/"));
    let first = failing(&live).await.sources[0].failure().unwrap().retry_at;
    let overview = until(&live, |overview| overview.sources[0].failure().unwrap().retry_at != first).await;
    assert_eq!(overview.freshness(&overview.sources[0], Timestamp::now()), Freshness::Failing);
    assert_eq!(status(&overview, "idle").unwrap(), "Ready");
    assert!(!overview.sources[0].is_complete());

    sim.heal();
    let kinds: Vec<_> = synced(&live).await.activity.iter().map(|entry| entry.change.kind()).collect();
    assert_eq!(kinds, [ChangeKind::Synced, ChangeKind::SourceDown, ChangeKind::SourceUp]);
}

#[tokio::test]
async fn retry_after_silences_polls_and_sweeps_until_the_user_asks() {
    for throttled in ["events/ after=", PROBE] {
        let (sim, other) = (maas().await, maas().await);
        let live = owing_a_sweep(&sim, [other.source("dc2")]).await;
        sim.inject(Fault::new(FaultKind::Throttle(600)).on(throttled));
        let _tasks = live.watch(INTERVAL, Vec::new());
        let retry_at = failing(&live).await.sources[0].failure().unwrap().retry_at.unwrap();
        assert!(retry_at.duration_since(Timestamp::now()).as_secs() > 500);

        // What the other lane had begun is let through.
        ten_polls(&live, 1).await;
        sim.forget();
        ten_polls(&live, 1).await;
        assert_eq!(sim.tally().requests, 0, "after a 429 for {throttled}");

        sim.heal();
        live.wake();
        synced(&live).await;
    }
}

#[tokio::test]
async fn a_sweep_that_hangs_does_not_delay_events() {
    let (sim, gate) = (maas().await, Gate::default());
    let live = owing_a_sweep(&sim, []).await;
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on(PROBE));
    let _tasks = live.watch(INTERVAL, Vec::new());
    soon(gate.reached()).await;
    sim.edit(|cloud| cloud.allocate("idle", "juju")).unwrap();
    until(&live, |overview| status(overview, "idle").is_some_and(|status| status == "Allocated")).await;
}

#[tokio::test]
async fn a_refused_password_is_not_tried_again_unasked() {
    let (nova, other) = (Sim::openstack(OpenStackState::generated(3, 10, 1)).await.unwrap(), maas().await);
    nova.inject(Fault::new(FaultKind::status(401)).on("POST auth/tokens"));
    let (live, _tasks) = watch([nova.source("cloud"), other.source("dc1")], None);
    assert_eq!(failing(&live).await.sources[0].failure().unwrap().retry_at, None);
    ten_polls(&live, 1).await;
    assert_eq!(nova.requests().iter().filter(|request| request.method == "POST").count(), 1);

    nova.heal();
    live.wake();
    synced(&live).await;
}
