//! Keeping sources fresh: the cache, back-off, polls and sweeps, and the activity log.

#![allow(clippy::unwrap_used)]

mod activity;
mod cache;
mod history;
mod polling;
mod restart;
mod snapshots;
mod websocket;

use std::path::Path;
use std::time::Duration;

use placewatch::config::Source;
use placewatch::live::{Live, Overview, Tasks};
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::{MaasState, Sim};

const INTERVAL: Duration = Duration::from_millis(20);

/// A mislabelled VM, and metal that is Ready.
async fn maas() -> Sim<MaasState> {
    let mut cloud = MaasState::default();
    cloud.add_host_on_metal(VmHost::new("lxd-1").at("east", "prod"));
    cloud.add(Machine::vm("witty-wolf", "lxd-1").composed().deployed("capi"));
    cloud.add(Machine::metal("idle").at("east", "dev"));
    Sim::maas(cloud).await.unwrap()
}

fn watch(sources: impl IntoIterator<Item = Source>, cache: Option<&Path>) -> (Live, Tasks) {
    let live = Live::connect(sources.into_iter().map(Ok).collect(), cache);
    let tasks = live.watch(INTERVAL, Vec::new());
    (live, tasks)
}

/// The limit only keeps a failure from hanging.
async fn soon<T>(wanted: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), wanted).await.expect("it never happened")
}

async fn until(live: &Live, test: impl FnMut(&Overview) -> bool) -> Overview {
    soon(live.subscribe().wait_for(test)).await.unwrap().clone()
}

async fn synced(live: &Live) -> Overview {
    until(live, |overview| overview.sources.iter().all(|source| source.is_synced() && source.failure().is_none())).await
}

/// Lets a healthy source be polled ten times: a measure of time that holds on a slow machine too.
async fn ten_polls(live: &Live, source: usize) {
    for _ in 0..10 {
        let last = live.overview().sources[source].read_at;
        until(live, |overview| overview.sources[source].read_at != last).await;
    }
}

/// In the first source.
fn status(overview: &Overview, name: &str) -> Option<String> {
    Some(overview.analysis(0)?.estate.find(name).first()?.status.to_string())
}
