use crossterm::event::KeyCode;
use insta::assert_snapshot;
use placewatch::placement::Verdict;
use placewatch::request::Request;
use placewatch::ui::{Message, TerminalRequest};

use crate::screen::{Screen, figures, small_maas};

#[tokio::test]
async fn it_is_answered_while_typed_and_sends_nothing() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    sim.forget();
    screen.keys("pcores=8").answers(Verdict::Fits).shows("spare");
    assert_eq!(["east", "west"].map(|zone| figures(&screen.line_with(zone))), [[3], [1]]);
    screen.keys(" zone=east").answers(Verdict::Misplaced).keys(" mem=999G").answers(Verdict::NoFit);
    assert_eq!(figures(&screen.line_with("east")), [0; 0]);
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn the_answer_follows_the_estate() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    screen.keys("pzone=west").answers(Verdict::Fits);
    sim.edit(|world| world.allocate("spare", "juju"));
    screen.polls_for(Verdict::NoFit.label()).await;
}

#[tokio::test]
async fn an_error_points_at_its_word() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen
        .keys("pcores=2 zome=east")
        .shows("> cores=2 zome=east\n           ^^^^^^^^^\n")
        .says(Request::parse("zome=east").unwrap_err());
    assert_snapshot!("no-such-zone", screen.control('u').keys("zone=eest").panels());
}

#[tokio::test]
async fn tab_completes_keys_and_live_names() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    screen
        .keys("ppoo\t")
        .shows("> pool=")
        .keys("de\t")
        .shows("default  dev")
        .keys("v zone=w\t")
        .shows("> pool=dev zone=west");
}

#[tokio::test]
async fn history_outlasts_the_program_but_not_with_a_password_in_it() {
    let (sim, folder) = (small_maas().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("queries");
    let mut first = Screen::with(sim.source("dc1"), |preferences| preferences.history = Some(path.clone())).await;
    first.keys("pcores=3\x1bpcores=5\x1bpopenstack --os-password hunter2 server create --flavor a b\x1b");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "cores=3\ncores=5\n");
    let mut second = Screen::with(sim.source("dc1"), |preferences| preferences.history = Some(path.clone())).await;
    second
        .keys("p")
        .key(KeyCode::Up)
        .shows("> cores=5")
        .key(KeyCode::Up)
        .shows("> cores=3")
        .key(KeyCode::Down)
        .shows("> cores=5");
}

#[tokio::test]
async fn a_pasted_command_over_several_lines_goes_to_the_cloud_that_it_is_for() {
    let (mut screen, _demo) = Screen::demo().await;
    let command = "openstack server create \\\r  --flavor m1.large \\\r  --availability-zone az2 web-9\r";
    screen.keys("p").shows("[dc1").send(Message::Paste(command.into())).shows("[cloud-a").answers(Verdict::Fits);
}

#[tokio::test]
async fn the_strict_command_is_copied() {
    let sim = small_maas().await;
    let id = sim.edit(|world| world.machine("spare").unwrap().id.clone());
    let mut screen = Screen::on(sim.source("dc1")).await;
    screen.keys("pzone=west").control('y');
    assert!(
        matches!(screen.requests.as_slice(), [TerminalRequest::Copy(command)] if command.contains(&format!("system_id={id}")))
    );
}

#[tokio::test]
async fn one_key_on_a_failed_server_says_why_it_failed() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("failed", screen.keys("2/train-4\nP").shows("flavor=g1.large").shows("CUSTOM_GPU").panels());
}
