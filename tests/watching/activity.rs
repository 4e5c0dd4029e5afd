use placewatch::history::{Change, ChangeDetail, ChangeKind};
use placewatch::live::{HISTORY_LIMIT, MOST_QUEUED};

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
    let kinds: Vec<_> = about_it.map(|entry| entry.change.kind()).collect();
    assert_eq!(kinds[..2], [ChangeKind::Appeared, ChangeKind::FindingOpened]);
}

#[tokio::test]
async fn the_activity_is_bounded_and_a_slow_listener_is_told_what_it_missed() {
    let (live, count) = (Live::connect(Vec::new(), None), MOST_QUEUED + 10);
    let numbered = |machines| ChangeDetail::Synced { machines, hosts: 0, findings: 0 };
    let mut listener = live.listen(|change| change.kind() == ChangeKind::Synced);
    for number in 0..count {
        live.note(&"dc1".into(), Change::of_source(ChangeDetail::SourceUp));
        live.note(&"dc1".into(), Change::of_source(numbered(number)));
    }
    let activity = live.overview().activity;
    assert_eq!((activity.len(), &activity[1].change.detail), (HISTORY_LIMIT, &numbered(count - HISTORY_LIMIT / 2)));
    assert_eq!(listener.next().await.unwrap().change.detail, ChangeDetail::Lost { count: 10 });
    for number in 10..count {
        assert_eq!(listener.next().await.unwrap().change.detail, numbered(number));
    }
    assert_eq!(listener.waiting(), 0);
}
