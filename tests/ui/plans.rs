//! Plans in the query box. A result reaches the app only while a test waits, so the states in between can be checked.

use std::fs;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use insta::assert_snapshot;
use placewatch::config::Problem;
use placewatch::placement::Verdict::{Fits, Misplaced, NoFit};
use placewatch::ui::Message;

use crate::screen::{Screen, small_maas, small_openstack};

fn machines_in_plan(screen: &mut Screen) -> Option<usize> {
    screen.answer()?.1.pop()
}

fn bundle(units: usize) -> String {
    format!("applications:\n  db:\n    charm: mysql\n    num_units: {units}\n    constraints: cores=8 mem=8G\n")
}

#[tokio::test]
async fn each_line_sees_what_the_others_took_and_nothing_is_sent() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    sim.forget();
    assert!(screen.keys("pname=spare").answers(Fits).control('j').answers(Fits).keys("name=spare").is_working());
    screen.settled().await.shows("1 name=spare\n 2 name=spare").plans(Misplaced, &[1, 2]);
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn lines_can_be_typed_pasted_or_joined() {
    let mut screen = Screen::on(small_openstack().await.source("cloud")).await;
    let create = "openstack server create --flavor large";
    for text in [
        "flavor=large\rflavor=large\r".to_owned(),
        "flavor=large; flavor=large".into(),
        format!("{create} a && {create} \\\r\n b"),
    ] {
        screen.keys("p").send(Message::Paste(text)).settled().await.plans(Fits, &[2]).keys("\x1b");
    }
    screen.keys("pflavor=large").send(Message::Key(KeyEvent::new(KeyCode::Enter, KeyModifiers::ALT)));
    screen.keys("flavor=large count=2").settled().await.plans(NoFit, &[2, 3]);
}

#[tokio::test]
async fn the_grid_shows_each_cell_before_and_after() {
    let mut screen = Screen::on(small_openstack().await.source("cloud")).await;
    screen.resize(120, 40).keys("pflavor=large zone=az2; flavor=small zone=az2").settled().await;
    screen.shows(" +2 ").shows("0→10/16G").shows("12/16G").lacks("12→");
    screen.keys("\x1b").shows(" 0/16G");
}

#[tokio::test]
async fn only_the_newest_text_is_answered_and_an_older_answer_is_dimmed() {
    let mut screen = Screen::on(small_openstack().await.source("cloud")).await;
    screen.keys("pflavor=small; flavor=small count=1").settled().await.plans(Fits, &[2]);
    let current = screen.style_of(Fits.label());
    assert!(screen.keys("\x7f2\x7f3").plans(Fits, &[2]).is_working());
    assert_ne!(screen.style_of(Fits.label()), current);
    screen.polls_until(|screen| screen.answer() != Some((Fits, vec![2]))).await.plans(Fits, &[4]).lacks("◐");
    assert_eq!(screen.style_of(Fits.label()), current);
}

#[tokio::test]
async fn a_plan_follows_the_estate() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    screen.keys("pzone=west; zone=west").settled().await.plans(NoFit, &[1, 2]);
    sim.edit(|world| world.allocate("spare", "juju"));
    screen.polls_until(Screen::is_working).await.polls_until(|screen| screen.answer() == Some((NoFit, vec![2]))).await;
}

#[tokio::test]
async fn a_file_is_completed_read_and_read_again_when_it_changes() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    let path = screen.folder.path().join("bundle.yaml");
    fs::write(&path, bundle(2)).unwrap();
    screen.keys("pbun\t").until(|text| text.contains("> bundle.yaml")).await.settled().await;
    assert_eq!(machines_in_plan(&mut screen), Some(2));
    fs::write(&path, bundle(40)).unwrap();
    screen.pass(1).polls_until(|screen| machines_in_plan(screen) == Some(40)).await;
    assert!(screen.control('u').send(Message::Paste("juju deploy ./bundle.yaml\n".into())).is_working());
    assert_eq!(machines_in_plan(screen.settled().await), Some(40));
}

#[tokio::test]
async fn a_bad_file_gets_an_error_with_its_position() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    fs::write(screen.folder.path().join("plan.txt"), "cores=2\ncores=2 zome=east\n").unwrap();
    assert_snapshot!("bad-file", screen.keys("pplan.txt").settled().await.panels());
    screen.control('u').keys("lost.json").settled().await.shows("! lost.json: ");
    screen.control('u').keys("./").settled().await.says(Problem::NotAFile);
}

#[tokio::test]
async fn an_error_in_one_of_several_lines_is_marked_there() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen.keys("p").send(Message::Paste("cores=2\ncores=2 zome=east\ncores=4".into())).settled().await;
    assert_snapshot!("bad-line", screen.shows(" 2!cores=2 zome=east").panels());
    screen
        .key(KeyCode::Up)
        .key(KeyCode::End)
        .control('w')
        .control('w')
        .control('w')
        .keys("poo\t")
        .shows("cores=2 pool=\n");
}

#[tokio::test]
async fn without_holds_for_one_query_for_lines_and_for_a_file() {
    let mut screen = Screen::on(small_openstack().await.source("cloud")).await;
    fs::write(screen.folder.path().join("plan.txt"), "flavor=large\n").unwrap();
    for (text, with_outage) in [
        ("flavor=large", "flavor=large without=cmp-2"),
        ("flavor=large\nflavor=small", "without=zone:az2\nflavor=large\nflavor=small"),
        ("plan.txt", "plan.txt without=cmp-2"),
    ] {
        screen.keys("p").send(Message::Paste(text.into())).settled().await.answers(Fits).keys("\x1b");
        screen.keys("p").send(Message::Paste(with_outage.into())).settled().await.answers(NoFit).keys("\x1b");
    }
}

#[tokio::test]
async fn the_history_keeps_the_lines_of_a_plan_and_up_loses_none() {
    let (sim, folder) = (small_maas().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("queries");
    let mut first = Screen::with(sim.source("dc1"), |preferences| preferences.history = Some(path.clone())).await;
    first.keys("pcores=1\x1bpcores=2").control('j').keys("cores=3");
    first.key(KeyCode::Up).key(KeyCode::Up).shows("> cores=1").key(KeyCode::Down).shows("1 cores=2\n 2 cores=3");
    let mut second = Screen::with(sim.source("dc1"), |preferences| preferences.history = Some(path.clone())).await;
    second.keys("p").key(KeyCode::Up).shows("1 cores=2\n 2 cores=3");
}

#[tokio::test]
async fn a_paste_that_is_too_long_is_not_answered_in_part() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen.keys("p").send(Message::Paste("cores=1 \\\n mem=1G\n".repeat(2000))).shows("\n ! ").lacks("◐");
}

#[tokio::test]
async fn screens_of_the_demo() {
    let (mut screen, _demo) = Screen::demo().await;
    let plan = "flavor=m1.large zone=az1 count=6\nflavor=r1.xlarge zone=az2 count=2\nflavor=m1.medium zone=az3";
    screen.keys("p").send(Message::Paste(plan.into())).settled().await;
    assert_snapshot!("openstack", screen.text());
    assert_snapshot!("other-source", screen.key(KeyCode::BackTab).panels());
    screen.keys("\x1bp");
    screen.send(Message::Paste("zone=east pool=dev cores=8 mem=16G\nzone=west cores=4 mem=8G count=3".into()));
    assert_snapshot!("maas-120", screen.resize(120, 44).settled().await.text());
}
