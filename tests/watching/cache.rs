use placewatch::cloud::Refresh;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use placewatch::cloud::Need;
use placewatch::history::ChangeKind;
use placewatch::live::{DataOrigin, Freshness};
use placewatch::sim::{Fault, FaultKind, Gate, OpenStackState, SECRET};
use tempfile::TempDir;

use super::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect()
}

async fn eventually(test: impl Fn() -> bool) {
    soon(async {
        while !test() {
            tokio::time::sleep(INTERVAL).await;
        }
    })
    .await;
}

/// Watches the source until it has a file of its own.
pub async fn fill(folder: &Path, source: Source) {
    let before = files(folder).len();
    let _watching = watch([source], Some(folder));
    eventually(|| files(folder).len() > before).await;
}

#[tokio::test]
async fn the_cache_shows_as_old_until_the_whole_cloud_is_read() {
    let (sim, folder, gate) = (maas().await, TempDir::new().unwrap(), Gate::default());
    fill(folder.path(), sim.source("dc1")).await;
    sim.edit(|cloud| cloud.allocate("idle", "juju")).unwrap();
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));

    let (live, _tasks) = watch([sim.source("dc1")], Some(folder.path()));
    soon(gate.reached()).await;
    let overview = until(&live, |overview| overview.sources[0].origin == DataOrigin::Cache).await;
    assert_eq!(status(&overview, "idle").unwrap(), "Ready");
    assert_eq!(overview.freshness(&overview.sources[0], Timestamp::now()), Freshness::Old);
    assert!(!overview.sources[0].is_complete() && overview.activity.is_empty());

    gate.open();
    let overview = until(&live, |overview| overview.sources[0].is_complete()).await;
    assert_eq!(status(&overview, "idle").unwrap(), "Allocated");
    assert_eq!(overview.sources[0].origin, DataOrigin::Cloud);
    assert_eq!(overview.activity[0].change.kind(), ChangeKind::Synced);
}

#[tokio::test]
async fn the_last_data_is_saved_at_the_end_unless_it_came_from_the_cache() {
    let (sim, folder, gate) = (maas().await, TempDir::new().unwrap(), Gate::default());
    let (live, tasks) = watch([sim.source("dc1")], Some(folder.path()));
    eventually(|| !files(folder.path()).is_empty()).await;
    sim.edit(|cloud| cloud.allocate("idle", "juju")).unwrap();
    until(&live, |overview| status(overview, "idle").unwrap() == "Allocated").await;
    drop(tasks);
    live.save_caches().await;
    let saved = fs::read(&files(folder.path())[0]).unwrap();

    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));
    let (live, _tasks) = watch([sim.source("dc1")], Some(folder.path()));
    let overview = until(&live, |overview| overview.sources[0].origin == DataOrigin::Cache).await;
    assert_eq!(status(&overview, "idle").unwrap(), "Allocated");
    soon(gate.reached()).await;
    live.save_caches().await;
    assert_eq!(fs::read(&files(folder.path())[0]).unwrap(), saved);
}

#[tokio::test]
async fn reading_one_machine_does_not_confirm_the_cache() {
    let (sim, folder) = (maas().await, TempDir::new().unwrap());
    fill(folder.path(), sim.source("dc1")).await;
    // Only the first read asks for the events of all machines.
    sim.inject(Fault::new(FaultKind::Delay(Duration::ZERO)).on("events/ &id="));
    sim.inject(Fault::new(FaultKind::status(500)).on("events/"));
    let (live, _tasks) = watch([sim.source("dc1")], Some(folder.path()));
    let overview = until(&live, |overview| {
        overview.sources[0].origin == DataOrigin::Cache && overview.sources[0].failure().is_some()
    })
    .await;

    let id = overview.analysis(0).unwrap().estate.find("witty-wolf")[0].id.clone();
    live.client(0).unwrap().read_for_guards(&[id], Refresh::WithAllHosts).await.unwrap();
    live.publish(0).await;
    assert_eq!(live.overview().sources[0].origin, DataOrigin::Cache);
    assert_eq!(status(&live.overview(), "idle").unwrap(), "Ready");
}

#[tokio::test]
async fn the_cache_is_private_and_holds_no_secret() {
    let (sim, home) = (maas().await, TempDir::new().unwrap());
    let folder = home.path().join("placewatch");
    fill(&folder, sim.source("dc1")).await;
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&files(&folder)[0])), (0o700, 0o600));
    let text = fs::read_to_string(&files(&folder)[0]).unwrap();
    assert!(text.contains("witty-wolf") && !text.contains(SECRET));
}

#[tokio::test]
async fn each_user_and_project_has_a_cache_of_its_own() {
    let (maas, folder) = (maas().await, TempDir::new().unwrap());
    let nova = Sim::openstack(OpenStackState::generated(3, 10, 1)).await.unwrap();
    let accounts = [
        maas.source("cloud"),
        maas.source_as("cloud", "juju"),
        nova.source("cloud"),
        nova.source_as("cloud", "member", "web"),
        nova.source_as("cloud", "member", "data"),
        nova.source_as("cloud", "reader", "data"),
    ];
    for source in accounts {
        fill(folder.path(), source).await;
    }
    assert_eq!(files(folder.path()).len(), 6);
}

#[tokio::test]
async fn a_command_never_reads_the_cache() {
    let (sim, folder) = (maas().await, TempDir::new().unwrap());
    fill(folder.path(), sim.source("dc1")).await;
    sim.inject(Fault::new(FaultKind::status(503)));
    let live = Live::connect(vec![Ok(sim.source("dc1"))], Some(folder.path()));
    live.read(&Need::Everything).await;
    assert!(live.overview().analysis(0).is_none() && live.overview().sources[0].failure().is_some());
}

#[tokio::test]
async fn a_damaged_cache_is_replaced_and_an_abandoned_one_removed() {
    let (sim, folder) = (maas().await, TempDir::new().unwrap());
    fill(folder.path(), sim.source("dc1")).await;
    let (own, abandoned) = (files(folder.path()).remove(0), folder.path().join("0123456789abcdef.json"));
    fs::write(&own, r#"{"placewatch_snapshot":1,"taken":"#).unwrap();
    File::create(&abandoned).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    let _watching = watch([sim.source("dc1")], Some(folder.path()));
    eventually(|| !abandoned.exists()).await;
    assert!(fs::read_to_string(own).unwrap().contains("witty-wolf"));
}
