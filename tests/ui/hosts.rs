//! The Hosts view, and hosts that go down.

use insta::assert_snapshot;
use placewatch::ui::TerminalRequest;

use crate::grid::five_pools;
use crate::screen::{Screen, small_openstack};

fn listed(screen: &mut Screen) -> Vec<String> {
    let name = |line: &str| line.split_whitespace().take(3).find(|word| word.starts_with("cmp-")).map(String::from);
    screen.text().lines().skip(4).take_while(|line| !line.starts_with(" ─")).filter_map(name).collect()
}

#[tokio::test]
async fn hosts_are_sorted_and_filtered() {
    let mut screen = Screen::on(five_pools().await.source("cloud")).await;
    assert_eq!(listed(screen.keys("8"))[..4], ["cmp-a2", "cmp-b1", "cmp-b2", "cmp-a1"]);
    assert_eq!(listed(screen.keys("sS"))[..2], ["cmp-n1", "cmp-c3"]);
    assert_eq!(listed(screen.keys("sssss"))[..3], ["cmp-c1", "cmp-c2", "cmp-a1"]);
    for (filter, names) in [
        ("state=disabled", &["cmp-b1", "cmp-b2"][..]),
        ("chg-1234 pool=gpu", &["cmp-b2"]),
        ("pool=tenant-research", &["cmp-a3"]),
        ("zone=rack-a ^state=up", &["cmp-a2"]),
        ("hypervisor=8.2* zone=nova", &["cmp-n1"]),
        ("hypervisor=7*", &[]),
    ] {
        assert_eq!(listed(screen.keys("/").control('u').keys(filter).keys("\n")), names, "{filter}");
    }
}

#[tokio::test]
async fn keys_lead_from_a_zone_to_a_host_and_to_its_machines() {
    let mut screen = Screen::on(five_pools().await.source("cloud")).await;
    assert_eq!(listed(screen.keys("v")), ["cmp-a2", "cmp-a1", "cmp-a3"]);
    screen.keys("G\n").shows("fast-ssd").shows("COMPUTE_NODE").keys("v");
    assert!(screen.shows("/host=cmp-a3").cursor_line().contains("web-1"));
    screen.keys("2/cmp-a2\n\n").shows("QEMU 8.2.2");
    assert!(screen.keys("\x1b1n").cursor_line().contains("cmp-a2"));
}

#[tokio::test]
async fn a_host_that_goes_down_rings_the_bell_and_shows_everywhere() {
    let sim = small_openstack().await;
    let mut screen = Screen::with(sim.source("cloud"), |preferences| preferences.bell = true).await;
    assert!(screen.keys("8j").cursor_line().contains("cmp-2"));
    sim.edit(|world| world.hosts.get_mut("cmp-2").unwrap().down = true);
    screen.polls_until(|screen| screen.requests.contains(&TerminalRequest::Bell)).await;
    assert_eq!(listed(&mut screen), ["cmp-2", "cmp-1"]);
    assert!(screen.cursor_line().contains("cmp-2"));
    screen.keys("4").shows("cmp-2").keys("2").shows("cmp-2");
    assert_snapshot!("down", screen.keys("1").pass(10).text());
}

#[tokio::test]
async fn screens_of_the_demo() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("maas", screen.keys("8").text());
    assert_snapshot!("openstack", screen.keys("\t").text());
    assert_snapshot!("openstack-130", screen.resize(130, 24).text());
}

#[tokio::test]
async fn a_drain_goes_on_while_its_dialog_is_hidden_and_quitting_shows_it_again() {
    let (mut screen, demo) = Screen::demo().await;
    screen.keys("\t8/cmp-a1\nD").planned().await.pass(1);
    for key in "cmp-a1\n".chars() {
        screen.pass(1).keys(&key.to_string());
    }
    assert!(screen.pass(1).pass(1).dialog().is_some());
    assert_eq!(screen.keys("\n").dialog(), None);
    screen.keys("1").polls_until(|_| demo.openstack.edit(|it| it.hosts["cmp-a1"].disabled_reason.is_some())).await;
    // The host is not counted among its 10 servers.
    assert!(screen.bottom_line().contains("/10 "));
    assert!(screen.keys("q").dialog().unwrap().contains("etl-7"));
    assert_eq!(screen.requests, []);
}
