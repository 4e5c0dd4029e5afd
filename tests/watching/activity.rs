use placewatch::estate::{Change, ChangeKind};
use placewatch::live::HISTORY_LIMIT;

use super::*;

#[tokio::test]
async fn idle_polls_log_nothing() {
    let (live, _tasks) = watch([maas().await.source("dc1")], None);
    synced(&live).await;
    ten_polls(&live, 0).await;
    assert_eq!(live.overview().activity.len(), 1);
}

#[tokio::test]
async fn a_change_and_its_finding_are_logged_in_order() {
    let sim = maas().await;
    let (live, _tasks) = watch([sim.source("dc1")], None);
    synced(&live).await;
    sim.edit(|cloud| cloud.add(Machine::vm("hardy-rat", "lxd-1").composed().deployed("capi")));
    let overview = until(&live, |overview| status(overview, "hardy-rat").is_some()).await;
    let about_it = overview.activity.iter().filter(|entry| entry.change.name.as_deref() == Some("hardy-rat"));
    let kinds: Vec<_> = about_it.map(|entry| entry.change.change).collect();
    assert_eq!(kinds[..2], [ChangeKind::Appeared, ChangeKind::FindingOpened]);
}

#[test]
fn history_is_bounded_and_a_listener_misses_nothing() {
    let (live, count) = (Live::connect(Vec::new(), None), HISTORY_LIMIT + 10);
    let listener = live.listen();
    for number in 0..count {
        live.note(&"dc1".into(), Change::of_source(ChangeKind::Warning, number.to_string()));
    }
    let activity = live.overview().activity;
    assert_eq!((activity.len(), activity[0].change.detail.as_str()), (HISTORY_LIMIT, "10"));
    assert_eq!(listener.len(), count);
}
