//! The activity across a restart, and the forecast of a zone's use.

use jiff::{SignedDuration, Timestamp};
use placewatch::history::{ChangeKind, Forecast, Level, Usage, trends};
use placewatch::text::rings_bell;

use super::*;

#[tokio::test]
async fn the_activity_survives_a_restart_and_gains_what_happened_in_between() {
    let (sim, folder) = (maas().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("history.sqlite");
    let kept = || {
        let file = rusqlite::Connection::open(&path).unwrap();
        file.query_row("SELECT count(*) FROM changes", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    {
        let (live, _tasks) = watch([sim.source("dc1")], None);
        let _history = live.keep_history(path.clone());
        until(&live, |overview| !overview.sources[0].trends.is_empty()).await;
        sim.edit(|cloud| cloud.allocate("idle", "ops"));
        until(&live, |_| kept() > 0).await;
    }
    sim.edit(|cloud| cloud.add(Machine::vm("hardy-rat", "lxd-1").composed().deployed("capi")));

    // What was kept shows before the cloud is read.
    let live = Live::connect(vec![Ok(sim.source("dc1"))], None);
    let (_history, mut listener) = (live.keep_history(path.clone()), live.listen(|_| true));
    let overview = until(&live, |overview| !overview.activity.is_empty()).await;
    assert_eq!((overview.activity[0].change.kind(), overview.activity[0].after), (ChangeKind::Status, None));

    let _tasks = live.watch(INTERVAL, Vec::new());
    let overview = until(&live, |overview| !overview.sources[0].trends.is_empty()).await;
    let between = overview.activity.iter().filter(|it| it.change.name.as_deref() == Some("hardy-rat"));
    let between: Vec<_> = between.map(|it| (it.change.kind(), it.after.is_some(), rings_bell(it))).collect();
    assert_eq!(between, [(ChangeKind::Appeared, true, false), (ChangeKind::FindingOpened, true, false)]);
    assert_eq!(overview.activity.iter().filter(|it| it.change.kind() == ChangeKind::Status).count(), 1);
    assert_eq!((listener.next().await.unwrap().change.kind(), listener.waiting()), (ChangeKind::Synced, 0));
}

fn hour(number: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + SignedDuration::from_hours(number)
}

/// Of a zone with 1,000 cores, sampled each hour.
fn forecast(hours: i64, used: impl Fn(i64) -> i64) -> Forecast {
    let level = |at| Level { used: used(at) as u64, capacity: 1000 };
    let sample = |at| (hour(at), Usage::from([("az1".into(), [("VCPU".into(), level(at))].into())]));
    trends(&(0..=hours).map(sample).collect::<Vec<_>>())[0].resources[0].forecast
}

#[test]
fn only_steady_growth_over_two_days_gives_a_date() {
    let Forecast::RunsOut { per_day, at } = forecast(100, |at| 400 + 2 * at) else { panic!() };
    assert_eq!((per_day.round(), at), (48.0, hour(300)));
    assert!(matches!(forecast(100, |at| at / 10), Forecast::Growing { .. }));
    assert_eq!(forecast(47, |at| 400 + 2 * at), Forecast::TooLittleHistory);
    assert_eq!(forecast(3, |_| 1000), Forecast::Full);
    assert_eq!(forecast(100, |_| 400), Forecast::NotGrowing);
    assert_eq!(forecast(100, |at| 400 - at), Forecast::NotGrowing);
    assert_eq!(forecast(100, |at| if at < 55 { 400 } else { 900 }), Forecast::Uneven, "one rollout");
    assert_eq!(forecast(71, |at| 400 + at % 24 * 20), Forecast::Uneven, "the same rise each day");
    assert_eq!(forecast(30 * 24, |at| at.min(300)), Forecast::NotGrowing, "growth that ended weeks ago");
}
