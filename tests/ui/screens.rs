//! Whole screens of the demo. After a change, look at the new ones and accept them with `INSTA_UPDATE=always`.

use insta::assert_snapshot;
use itertools::Itertools;

use crate::screen::Screen;

#[tokio::test]
async fn at_80_by_24() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("grid", screen.text());
    assert_snapshot!("cell", screen.keys("n").text());
    assert_snapshot!("openstack-grid", screen.keys("\x1b\t").text());
    assert_snapshot!("findings", screen.keys("\t2").text());
    assert_snapshot!("machines", screen.keys("3").text());
    assert_snapshot!("owners", screen.keys("5").text());
    assert_snapshot!("sources", screen.keys("6").text());
    assert_snapshot!("help", screen.keys("?").text());
    assert_snapshot!("query", screen.keys("\x1bpzone=east pool=dev cores=8 mem=16G").text());
    screen.keys("\x1b2x").planned().await;
    assert_snapshot!("release", screen.text());
}

#[tokio::test]
async fn on_openstack_the_write_is_called_delete() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!(screen.keys("2/api-2\n").bottom_line(), @"f fix  m migrate  x delete  enter open  / filter  a select all          ? help");
    assert_snapshot!(screen.keys(" \x1bg ").bottom_line(), @"◆ 2 selected  f fix  x release or delete  r relabel  u unselect all     ? help");
    screen.keys("u/api-2\nx").planned().await;
    assert_snapshot!("delete", screen.text());
}

#[tokio::test]
async fn a_finding_that_no_write_fixes_has_advice_too() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!(screen.keys("2/finding=no-known-owner\n").bottom_line(), @"f fix  x release  space select  enter open  / filter  a select all      ? help");
    assert_snapshot!("advice", screen.keys("f").text());
}

#[tokio::test]
async fn the_plans_of_moves() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("host-loss", screen.keys("8D").planned().await.text());
    assert_snapshot!("drain", screen.keys("\x1b\t/cmp-a1\nD").planned().await.text());
    assert_snapshot!("enable", screen.keys("\x1b\x1b/cmp-c3\n\nE").planned().await.text());
    assert_snapshot!("drain-zone", screen.keys("\x1b1gD").planned().await.text());
    assert_snapshot!("migrate", screen.keys("\x1b2/api-2\nf").planned().await.text());
}

#[tokio::test]
async fn at_120_by_40() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("grid-120", screen.resize(120, 40).text());
    assert_snapshot!("openstack-query-120", screen.keys("pflavor=g1.large zone=az3").text());
}

#[tokio::test]
async fn at_200_by_60_findings_and_detail_stand_beside_the_grid() {
    let (mut screen, _demo) = Screen::demo().await;
    let beside =
        |screen: &mut Screen| screen.text().lines().map(|line| line.chars().skip(139).collect::<String>()).join("\n");
    let summary = beside(screen.resize(200, 60).shows("24/64 (32×2)"));
    assert!(["witty-wolf", "api-2", "cmp-b3"].iter().all(|name| summary.contains(name)), "{summary}");
    let machine = beside(screen.keys("n"));
    assert!(
        machine.contains("─ witty-wolf ─") && machine.contains("cores=6") && !machine.contains("api-2"),
        "{machine}"
    );
}
