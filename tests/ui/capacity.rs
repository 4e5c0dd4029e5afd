//! The Capacity view.

use insta::assert_snapshot;
use itertools::Itertools;
use placewatch::request::CapacityQuery;
use placewatch::sim::openstack::{Flavor, Server};

use crate::screen::{Screen, figures, small_maas, small_openstack};

/// The words of the row under the cursor.
fn row(screen: &mut Screen) -> String {
    screen.cursor_line().split_whitespace().skip(1).join(" ")
}

#[tokio::test]
async fn it_counts_the_room_of_each_zone_and_follows_the_estate() {
    let sim = small_openstack().await;
    let mut screen = Screen::on(sim.source("cloud")).await;
    assert!(screen.keys("7").lacks("small").is_working());
    screen.settled().await;
    assert_eq!(row(screen.keys("j")), "large 2c 8G 2 0 ram 2 ram");
    sim.edit(|world| world.boot(Server::new("new").on("cmp-2").flavor(Flavor::new("large", 2, 8, 10))));
    screen.polls_until(Screen::is_working).await.polls_until(|screen| row(screen) == "large 2c 8G 1 0 ram 1 ram").await;
}

#[tokio::test]
async fn nothing_is_counted_while_the_view_is_closed_and_old_figures_are_dimmed() {
    let sim = small_openstack().await;
    let mut screen = Screen::on(sim.source("cloud")).await;
    let current = screen.keys("7").settled().await.style_of("large");
    screen.keys("1");
    sim.edit(|world| world.boot(Server::new("newcomer").on("cmp-2").flavor(Flavor::new("large", 2, 8, 10))));
    screen.polls_for(" 8/16G").await.drain().await;
    assert!(screen.keys("7j").is_working());
    assert_eq!(row(&mut screen), "large 2c 8G 2 0 ram 2 ram");
    assert_ne!(screen.keys("k").style_of("large"), current);
    assert_eq!(row(screen.settled().await.keys("j")), "large 2c 8G 1 0 ram 1 ram");
}

#[tokio::test]
async fn the_filter_chooses_rows_a_project_zones_and_outages() {
    let sim = small_openstack().await;
    sim.edit(|world| world.project("web").max_servers = Some(3));
    let mut screen = Screen::on(sim.source("cloud")).await;
    assert_eq!(row(screen.keys("7/small project=web\n").settled().await), "small 1c 2G 10 1 2 ram 8 ram");
    assert_snapshot!("quota", screen.counts_are(&[1, 2]).keys("\n").text());
    screen.keys("\x1b\x1b");
    assert_eq!(row(screen.keys("/small zone=az2\n").settled().await), "small 1c 2G 8 8 ram");
    assert_eq!(row(screen.keys("\x1b/small without=cmp-2\n").settled().await), "small 1c 2G 2 2 ram 0 out");
    screen.keys("P").shows("> flavor=small without=cmp-2").keys("\x1b7\x1b");
    assert_snapshot!("no-such-project", screen.keys("/project=wbe\n").settled().await.panels());
    screen.keys("\x1b/zome=az1\n").says(CapacityQuery::parse("zome=az1").unwrap_err()).lacks("◐");
}

#[tokio::test]
async fn it_names_the_servers_that_a_failure_would_leave_with_nowhere_to_go() {
    let mut screen = Screen::on(small_openstack().await.source("cloud")).await;
    screen.keys("7").settled().await.keys("v/db-1\n").counts_are(&[2, 2]);
    assert_eq!(figures(&screen.line_with("✖ cmp-1")), [1, 2]);
    assert_snapshot!("stuck", screen.keys("\n").shows("db-1").lacks("web-1").dialog().unwrap());
}

#[tokio::test]
async fn on_maas_it_names_what_would_be_lost() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen.keys("7").settled().await.keys("v/lxd-1\n\n").shows("node-10").shows("node-2").shows("wolf").lacks("spare");
}

#[tokio::test]
async fn screens_of_the_demo() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("maas", screen.keys("7").settled().await.text());
    screen.keys("\t").lacks("2c 4G");
    assert_snapshot!("openstack", screen.settled().await.text());
    assert_snapshot!("size", screen.keys("/m1.xlarge\n\n").text());
    assert_snapshot!("failures", screen.keys("\x1b\x1bv").text());
    assert_snapshot!("paused", screen.keys("z").text());
}
