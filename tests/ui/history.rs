//! What the dashboard shows of the kept history.

use std::path::Path;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use placewatch::estate::MEMORY;
use placewatch::history::{Level, Usage};
use placewatch::live::Live;
use placewatch::sim::openstack::Server;
use placewatch::sim::{OpenStackState, Sim};
use rusqlite::{Connection, params};

use crate::screen::{Screen, small_openstack};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// It has read the cloud and the history file. The second value keeps the history while it lives.
async fn keeping(sim: &Sim<OpenStackState>, path: &Path) -> (Screen, impl Sized + use<>) {
    let live = Live::connect(vec![Ok(sim.source("cloud"))], None);
    let task = live.keep_history(path.into());
    let mut screen = Screen::start(live, |preferences| preferences.bell = true);
    screen.polls_until(|screen| !screen.live.overview().sources[0].trends.is_empty()).await;
    (screen, task)
}

#[tokio::test]
async fn what_happened_while_nothing_watched_is_shown_between_two_times_and_rings_no_bell() {
    let (sim, folder) = (small_openstack().await, tempfile::tempdir().unwrap());
    let (path, then) = (folder.path().join("history"), Timestamp::now() - 3 * DAY);
    drop(keeping(&sim, &path).await);
    Connection::open(&path).unwrap().execute("UPDATE sources SET seen_at = ?", [then.as_microsecond()]).unwrap();
    sim.edit(|world| {
        world.boot(Server::new("newcomer").on("cmp-1").flavor(world.flavor("small").unwrap()));
        world.hosts.get_mut("cmp-2").unwrap().down = true;
    });
    let (mut screen, _task) = keeping(&sim, &path).await;
    screen.keys("4/newcomer\n").polls_until(|screen| screen.text().contains('▸')).await;
    let [day, time] =
        ["%b %-d", "%H:%M"].map(|format| TimeZone::system().to_datetime(then).strftime(format).to_string());
    assert!(screen.cursor_line().contains(&format!("{day}–")));
    screen.says(format!("{day} {time}"));
    assert_eq!(screen.requests, []);
}

#[tokio::test]
async fn a_zone_that_fills_steadily_has_a_line_and_a_date() {
    let (sim, folder) = (small_openstack().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("history");
    keeping(&sim, &path).await.0.drain().await;
    // az1 has 12G of 16G in use now, and has taken 1G a day.
    for days in 1..10 {
        let (time, level) =
            (Timestamp::now() - days * DAY, Level { used: (12 - days as u64) << 10, capacity: 16 << 10 });
        let zones = serde_json::to_string(&Usage::from([("az1".into(), [(MEMORY.into(), level)].into())])).unwrap();
        let values = params![time.as_second() / 3600, time.as_microsecond(), zones];
        Connection::open(&path).unwrap().execute("INSERT INTO usage SELECT id, ?, ?, ? FROM sources", values).unwrap();
    }
    let (mut screen, _task) = keeping(&sim, &path).await;
    let trend = screen.live.overview().sources[0].trends[0].resources[0].clone();
    screen.polls_for(&trend.sparkline(8)).await.says(trend.runs_out().unwrap());
    for view in ["4", "6"] {
        screen.resize(120, 30).keys(view).shows(&trend.sparkline(14)).says(trend.outlook());
    }
}
