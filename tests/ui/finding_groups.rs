//! The `no-known-owner` advisories of one owner share a line.

use insta::assert_snapshot;
use placewatch::sim::Demo;
use placewatch::sim::maas::Machine;

use crate::screen::{Screen, figures};

/// The demo, where anna has 12 more machines and bob has 3. No export lists them.
async fn with_unmanaged_machines() -> (Screen, Demo) {
    let (mut screen, demo) = Screen::demo().await;
    for (owner, count) in [("anna", 12), ("bob", 3)] {
        for number in 1..=count {
            let machine = Machine::metal(&format!("{owner}-{number}")).at("west", "dev").deployed(owner);
            demo.maas.edit(|world| world.add(machine));
        }
    }
    screen.keys("2").polls_until(|screen| screen.counts() == [29]).await;
    (screen, demo)
}

#[tokio::test]
async fn enter_opens_an_owners_line_and_esc_closes_it() {
    let (mut screen, _demo) = with_unmanaged_machines().await;
    let closed = screen.keys("Gk").text();
    assert_snapshot!("closed", closed);
    assert_snapshot!("open", screen.keys("\njjjj").text());
    assert!(screen.cursor_line().contains("anna-4"));
    assert_eq!(screen.keys("\x1b").text(), closed);
    screen.keys("1").resize(200, 90);
    assert!(screen.line_with(" anna ").contains("▲ 12 ") && screen.line_with(" bob ").contains("▲ 3 "));
}

#[tokio::test]
async fn a_filter_counts_and_lists_only_the_machines_that_match() {
    let (mut screen, _demo) = with_unmanaged_machines().await;
    screen.keys("/name=anna-1*\n").counts_are(&[4, 29]).shows("+ 4 ").lacks("bob");
    screen.keys("\n").counts_are(&[4, 29]).shows("anna-12").lacks("anna-2");
    assert!(screen.keys("\x1b\x1b/bob-2\n").cursor_line().contains("bob-2"));
}

#[tokio::test]
async fn selecting_a_line_selects_its_machines_that_match_the_filter() {
    let (mut screen, _demo) = with_unmanaged_machines().await;
    assert!(screen.keys("G ").shows("◆ 3 ").cursor_line().contains('◆'));
    screen.keys(" ").lacks("◆");
    screen.keys("/name=anna-1*\nax").planned().await;
    let dialog = screen.lacks("anna-2").dialog().unwrap();
    assert!(figures(dialog.lines().next().unwrap()) == [4] && dialog.contains("anna-12"), "{dialog}");
}

#[tokio::test]
async fn n_stops_once_for_each_owner() {
    let (mut screen, _demo) = with_unmanaged_machines().await;
    // The demo has 12 findings, on 10 machines and a host. In the Findings view, anna's line is open.
    for (keys, stops) in [("Gk\ng", 16), ("3", 8), ("1n", 15)] {
        let first = screen.keys(keys).cursor_line();
        let visits: Vec<_> = (0..stops).map(|_| screen.keys("n").cursor_line()).collect();
        let count = |owner| visits.iter().filter(|line| line.contains(owner)).count();
        assert_eq!((count("anna"), count("bob"), visits.last()), (1, 1, Some(&first)), "{visits:#?}");
    }
}

#[tokio::test]
async fn an_open_line_keeps_the_cursor_on_its_machine_when_others_go() {
    let (mut screen, demo) = with_unmanaged_machines().await;
    assert!(screen.keys("Gk\njjj").cursor_line().contains("anna-3"));
    demo.maas.edit(|world| world.release("anna-1"));
    assert!(screen.polls_for("▾ 11 ").await.cursor_line().contains("anna-3"));
}

#[tokio::test]
async fn a_folded_host_does_not_list_them() {
    let (mut screen, _demo) = with_unmanaged_machines().await;
    screen.keys("1jh").shows("west / dev").shows("hardy-rat").lacks("anna-");
    screen.resize(80, 60).keys("\n").shows("anna-12");
}
