//! What the screen says as the clouds change, fail and come back.

use insta::assert_snapshot;
use placewatch::live::Live;
use placewatch::sim::maas::{Machine, Status};
use placewatch::sim::{Fault, FaultKind, Gate, MaasState, OpenStackState, Sim, SimulatedCloud};
use placewatch::ui::TerminalRequest;

use crate::screen::{Screen, small_maas};

#[tokio::test]
async fn changes_are_listed_and_their_cell_is_highlighted_for_a_while() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    sim.edit(|world| world.allocate("spare", "juju"));
    let marks = |screen: &mut Screen| screen.text().lines().skip(1).filter(|line| line.contains('●')).count();
    screen.polls_until(|screen| marks(screen) == 1).await;
    assert_eq!(marks(screen.pass(10)), 0);
    sim.edit(|world| world.set_status("spare", Status::FAILED_DEPLOYMENT));
    screen
        .keys("4")
        .polls_for("Allocated → Failed deployment")
        .await
        .shows("Ready → Allocated")
        .shows("1 Failed deployment");
}

#[tokio::test]
async fn a_machine_that_stays_in_a_passing_state_is_stuck() {
    let sim = small_maas().await;
    sim.edit(|world| world.ago(50, |world| world.allocate("spare", "juju")));
    let mut screen = Screen::on(sim.source("dc1")).await;
    let line = screen.keys("4").cursor_line();
    assert!(["50m", "▲", "spare"].iter().all(|part| line.contains(part)), "{line}");
}

#[tokio::test]
async fn a_paused_screen_holds_still_while_polling_and_the_bell_go_on() {
    let sim = small_maas().await;
    let mut screen = Screen::with(sim.source("dc1"), |preferences| preferences.bell = true).await;
    screen.keys("z");
    sim.edit(|world| world.add(Machine::vm("ibex", "lxd-1").composed().deployed("capi")));
    screen.polls_until(|screen| screen.requests.contains(&TerminalRequest::Bell)).await.lacks("ibex");
    screen.keys("z").shows("ibex").shows("✖ 2 ");
}

#[tokio::test]
async fn a_long_pause_shows_the_age_of_the_data_and_blames_no_poll() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen.keys("z").pass(3600).shows("○ 60m").lacks("! dc1").keys("6").lacks("! dc1");
    screen.keys("z").shows("! dc1");
}

#[tokio::test]
async fn a_dead_source_keeps_its_last_analysis_with_its_age_and_recovers() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    sim.inject(Fault::new(FaultKind::ProxyPage(502)));
    screen.polls_for("502").await.pass(300).shows("! 5m").shows("wolf").lacks("●");
    sim.heal();
    screen.polls_for("●").await.lacks("502");
}

#[tokio::test]
async fn only_whole_and_fresh_data_reads_as_all_is_well() {
    let (sim, gate) = (Sim::maas(MaasState::default()).await.unwrap(), Gate::default());
    sim.edit(|world| world.add(Machine::metal("spare")));
    sim.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("/machines/"));
    let mut screen = Screen::start(Live::connect(vec![Ok(sim.source("dc1"))], None), |_| {});
    screen.keys("2").until(|text| text.contains("▲ dc1:")).await.lacks("✔");
    assert_snapshot!("unfinished", screen.panels().lines().last().unwrap().trim());
    gate.open();
    assert_snapshot!("all-is-well", screen.until(|text| text.contains('✔')).await.text());
    screen.pass(3600).lacks("✔").shows("○ 60m");

    let mut limited = Screen::on(sim.source_as("dc1", "juju")).await;
    limited.shows("▲ dc1:").lacks("✔");
}

#[tokio::test]
async fn a_refused_login_leaves_the_other_source_working_and_is_retried_once_by_a_key() {
    let (maas, openstack) = (small_maas().await, Sim::openstack(OpenStackState::default()).await.unwrap());
    openstack.edit(|world| world.secret = "changed".into());
    let live = Live::connect(vec![Ok(maas.source("dc1")), Ok(openstack.source("cloud-a"))], None);
    let mut screen = Screen::start(live, |_| {});
    screen.until(|text| text.contains("! cloud-a:") && text.contains("wolf")).await;
    let reason = screen.live.overview().sources[1].failure().unwrap().reason.clone();
    screen.keys("\t").says(reason);
    assert_eq!(openstack.edit(|world| world.failed_logins), 1);
    for name in ["a", "b", "c"] {
        maas.edit(|world| world.add(Machine::vm(name, "lxd-1").composed().deployed("capi")));
        let before = screen.text().lines().next().unwrap().to_owned();
        screen.keys("R").polls_until(|screen| !screen.text().starts_with(&before)).await;
    }
    screen.polls_until(|_| openstack.edit(|world| world.failed_logins) >= 2).await;
    assert_eq!(openstack.edit(|world| world.failed_logins), 2);
}
