//! With a password: the websocket's list, its pushes, and the fall back to API 2.0.

use placewatch::cloud::{Cause, Check, Error, Health, Heard, Observation, Progress, Refresh, WebsocketProblem};
use placewatch::config::Login;
use placewatch::estate::{Extent, label};
use placewatch::sim::{Fault, FaultKind, Gate, SECRET};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::*;

const COUNT_EVERY: Duration = Duration::from_millis(20);

struct Listening {
    client: Arc<dyn Client>,
    heard: mpsc::UnboundedReceiver<Heard>,
    failure: JoinHandle<Option<Error>>,
}

impl Listening {
    fn start(client: Arc<dyn Client>, count_every: Duration) -> Listening {
        let ((sender, heard), listener) = (mpsc::unbounded_channel(), client.clone());
        let listen = async move { listener.listen(count_every, &|heard| sender.send(heard).unwrap()).await };
        Listening { client, heard, failure: tokio::spawn(listen) }
    }

    async fn opened(client: Arc<dyn Client>, count_every: Duration) -> Listening {
        let mut listening = Listening::start(client, count_every);
        assert_eq!(listening.heard.recv().await, Some(Heard::Opened));
        listening
    }

    async fn loaded(sim: &Sim<MaasState>, user: &str) -> Listening {
        let listening = Listening::opened(with_password(sim, user), COUNT_EVERY).await;
        listening.client.load(&Need::Everything, &|| ()).await.unwrap();
        listening
    }

    /// Polls only when a push asks for it, and never sweeps.
    async fn until(&mut self, test: impl Fn(&Estate) -> bool) {
        while !test(&self.client.estate().unwrap()) {
            tokio::time::timeout(Duration::from_secs(60), self.heard.recv()).await.unwrap().unwrap();
            self.client.poll().await.unwrap();
        }
    }
}

fn with_password(sim: &Sim<MaasState>, user: &str) -> Arc<dyn Client> {
    support::maas_client(&sim.source_with_password("dc1", user))
}

async fn failure_of(client: &Arc<dyn Client>) -> Error {
    Listening::start(client.clone(), COUNT_EVERY).failure.await.unwrap().unwrap()
}

fn logins(sim: &Sim<MaasState>) -> usize {
    sim.requests().iter().filter(|request| request.param("password").is_some()).count()
}

/// A client whose first read has only the websocket's rows, until the gate is opened.
async fn with_only_summaries(sim: &Sim<MaasState>, gate: &Gate) -> (Listening, JoinHandle<Result<(), Error>>) {
    let listening = Listening::opened(with_password(sim, "admin"), COUNT_EVERY).await;
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?").times(1));
    let client = listening.client.clone();
    let load = tokio::spawn(async move { client.load(&Need::Everything, &|| ()).await });
    gate.reached().await;
    (listening, load)
}

#[tokio::test]
async fn every_machine_shows_before_any_is_read_and_the_end_is_the_same() {
    let (sim, gate) = (small().await, Gate::default());
    sim.edit(|state| {
        let odd = Machine::metal("odd").with_id("odd001").deployed("juju").tagged(&["ssd"]).mark("role", "db");
        state.add(Machine { memory_mib: 3000, ..odd })
    });
    let (Listening { client, .. }, load) = &mut with_only_summaries(&sim, &gate).await;
    let estate = client.estate().unwrap();
    assert_eq!((estate.extent, client.progress()), (Extent::Loading, Some(Progress::SummariesLeft(7))));
    assert!(estate.machines.iter().all(|machine| machine.is_summary()));
    let (odd, wolf) = (estate.machine("odd001").unwrap(), estate.machine("wolf01").unwrap());
    assert_eq!((odd.memory_mib, odd.marks.len(), &odd.tags[..]), (2048, 0, &["ssd".into()][..]));
    assert_eq!((label(wolf).zone.unwrap().as_str(), estate.place_of(wolf).zone.unwrap().as_str()), ("default", "east"));

    gate.open();
    load.await.unwrap().unwrap();
    assert_eq!(client.estate(), loaded(&sim).await.estate());
    assert!(sim.writes().is_empty());
}

#[tokio::test]
async fn a_guard_gets_no_summary() {
    let (sim, gate) = (small().await, Gate::default());
    sim.edit(|state| state.machine_mut("wolf01").unwrap().marks.insert("juju-is-controller".into(), "true".into()));
    let (listening, _load) = with_only_summaries(&sim, &gate).await;
    for refresh in [Refresh::Nothing, Refresh::WithOwnHosts, Refresh::WithAllHosts] {
        let estate = listening.client.read_for_guards(&["wolf01".into()], refresh).await.unwrap().estate;
        assert!(estate.machines.iter().all(|machine| !machine.is_summary()));
        assert_eq!((estate.extent, estate.machine("wolf01").unwrap().marks.len()), (Extent::Loading, 1));
    }
}

#[tokio::test]
async fn mislabelled_vms_and_their_hosts_are_read_first_and_unused_machines_last() {
    let sim = small().await;
    Listening::loaded(&sim, "admin").await;
    let requests = sim.requests();
    let first = requests.iter().find(|request| request.path.ends_with("/machines/")).unwrap();
    assert_eq!(first.params("id").skip(2).collect::<Vec<_>>(), ["wolf01", "busy01", "rat001", "idle01"]);
}

#[tokio::test]
async fn changes_that_leave_no_event_are_pushed() {
    let sim = small().await;
    let mut listening = Listening::loaded(&sim, "admin").await;
    sim.edit(|state| state.relabel("idle", "west", "dev"));
    listening.until(|estate| estate.machine("idle01").unwrap().zone.as_deref() == Some("west")).await;
    sim.edit(|state| state.machine_mut("busy").unwrap().marks.insert("role".into(), "db".into()));
    listening.until(|estate| estate.machine("busy01").unwrap().marks.len() == 1).await;
    sim.edit(|state| state.host_mut("lxd-1").unwrap().zone = "west".into());
    listening.until(|estate| estate.host("lxd-1").unwrap().zone == "west").await;
    sim.edit(|state| state.remove("idle"));
    listening.until(|estate| estate.machine("idle01").is_none()).await;
    sim.edit(|state| state.remove_host("lxd-2"));
    listening.until(|estate| estate.hosts.len() == 1 && estate.machine("rat001").is_none()).await;
}

#[tokio::test]
async fn a_new_machine_is_found_by_the_count_and_is_then_followed() {
    let sim = small().await;
    let mut listening = Listening::loaded(&sim, "admin").await;
    sim.edit(|state| {
        state.remove("idle");
        state.silently(|state| state.add(Machine { memory_mib: 3000, ..Machine::metal("new").with_id("new001") }))
    });
    listening.until(|estate| estate.machine("new001").is_some()).await;
    assert_eq!(listening.client.estate().unwrap().machine("new001").unwrap().memory_mib, 3000);
    sim.edit(|state| state.relabel("new", "west", "dev"));
    listening.until(|estate| estate.machine("new001").unwrap().zone.as_deref() == Some("west")).await;
}

#[tokio::test]
async fn a_non_admin_sees_machines_leave_and_come_back() {
    let sim = small().await;
    let mut listening = Listening::loaded(&sim, "capi").await;
    sim.edit(|state| state.silently(|state| state.allocate("hardy-rat", "juju")));
    listening.until(|estate| estate.machine("rat001").is_none()).await;
    sim.edit(|state| state.silently(|state| state.release("hardy-rat")));
    listening.until(|estate| estate.machine("rat001").is_some()).await;
}

#[tokio::test]
async fn a_list_of_several_pages_has_every_machine() {
    let (sim, gate) = (Sim::maas(MaasState::generated(1001, 1)).await.unwrap(), Gate::default());
    let listening = Listening::opened(with_password(&sim, "admin"), INTERVAL).await;
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));
    tokio::select! {
        _ = listening.client.load(&Need::Everything, &|| ()) => panic!("the gate is closed"),
        () = gate.reached() => assert_eq!(listening.client.estate().unwrap().machines.len(), 1001),
    }
}

#[tokio::test]
async fn the_rows_and_pushes_of_a_real_maas_are_understood() {
    let (sim, gate) = (small().await, Gate::default());
    let frames = support::rows("maas/websocket.jsonl.gz");
    let mut page = frames.iter().find(|row| row["frame"]["result"]["groups"].is_array()).unwrap()["frame"].clone();
    page["result"]["num_pages"] = json!(1);
    sim.inject(Fault::new(FaultKind::rewrite(move |it| it["result"] = page["result"].clone())).on("machine.list"));
    sim.inject(Fault::new(FaultKind::Hang).on("machine.count"));
    let (listening, _load) = with_only_summaries(&sim, &gate).await;
    let estate = listening.client.estate().unwrap();
    assert_eq!(names(&estate), ["hv01", "hv02", "hv03"]);
    let first = &estate.machines[0];
    assert_eq!((first.cores, first.memory_mib, first.zone.as_deref()), (32, 128 * 1024, Some("east")));

    let pushes = frames.iter().map(|row| &row["frame"]).filter(|frame| frame["type"] == 2);
    for push in pushes.filter(|push| push["name"] == "machine" || push["name"] == "pod") {
        let sim = small().await;
        sim.inject(Fault::new(FaultKind::Status(200, push.to_string())).on("machine.count"));
        let mut listening = Listening::opened(with_password(&sim, "admin"), COUNT_EVERY).await;
        assert_eq!(listening.heard.recv().await, Some(Heard::Change), "{push}");
    }
}

#[tokio::test]
async fn any_surprise_ends_the_websocket_and_leaves_the_estate_whole() {
    use WebsocketProblem::*;
    let quoting_a_key = json!({"type": 1, "request_id": 2, "rtype": 0, "result": SECRET}).to_string();
    let refusal = json!({"type": 1, "request_id": 2, "rtype": 1, "error": SECRET}).to_string();
    let cases = [
        ("POST login", FaultKind::Status(200, String::new()), NoSession),
        ("/ws", FaultKind::Status(200, "<html>".into()), NotUpgraded),
        ("tag.list", FaultKind::status(400), Closed),
        ("machine.list", FaultKind::Reset, Closed),
        ("machine.list", FaultKind::Status(200, refusal), Refused { method: "machine.list" }),
        ("machine.list", FaultKind::Status(200, quoting_a_key), BadFrame),
        ("machine.list", FaultKind::Status(200, "<html>".into()), BadFrame),
        ("machine.list", FaultKind::field("idle", "zone", None), BadFrame),
        ("machine.list", FaultKind::field("idle", "pool", Some(json!(2))), BadFrame),
        ("machine.list", FaultKind::rewrite(|frame| frame["result"]["num_pages"] = json!(u32::MAX)), BadFrame),
        ("machine.list", FaultKind::Status(200, " ".repeat(65 << 20)), TooLarge { limit_mib: 64 }),
        ("machine.count", FaultKind::rewrite(|frame| frame["result"] = Value::Null), BadFrame),
    ];
    for (words, fault, problem) in cases {
        let sim = small().await;
        let expected = loaded(&sim).await.estate();
        sim.inject(Fault::new(fault).on(words));
        let client = with_password(&sim, "admin");
        assert_eq!(failure_of(&client).await, problem.into());
        client.load(&Need::Everything, &|| ()).await.unwrap();
        assert_eq!(client.estate(), expected);

        // The sweep looks for new labels again.
        sim.edit(|state| state.relabel("idle", "west", "dev"));
        sim.forget();
        pass(&*client, 55).await;
        assert!(sim.requests().iter().any(|request| request.param("not_in_zone").is_some()));
    }
}

#[tokio::test]
async fn a_silent_websocket_times_out() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::Hang).on("machine.count"));
    let mut source = sim.source_with_password("dc1", "admin");
    source.network.timeout = Duration::from_secs(1);
    assert!(matches!(*failure_of(&support::maas_client(&source)).await.cause, Cause::TimedOut { .. }));
}

#[tokio::test]
async fn a_wrong_password_is_sent_once() {
    let sim = small().await;
    sim.edit(|state| state.password = "another".into());
    let client = with_password(&sim, "admin");
    for _ in 0..3 {
        client.allow_login();
        assert_eq!(failure_of(&client).await, WebsocketProblem::PasswordRefused.into());
    }
    assert_eq!(logins(&sim), 1);
}

#[tokio::test]
async fn a_password_is_not_sent_where_it_cannot_work() {
    let sim = small().await;
    let mut source = sim.source_with_password("dc1", "capi");
    let Login::Maas(login) = &mut source.login else { unreachable!() };
    login.web.as_mut().unwrap().username = "admin".into();
    let other_user = WebsocketProblem::OtherUser { key_user: "capi".into() };
    assert_eq!(failure_of(&support::maas_client(&source)).await, other_user.into());

    sim.edit(|state| state.has_local_users = false);
    assert_eq!(failure_of(&with_password(&sim, "admin")).await, WebsocketProblem::ExternalLogin.into());
    sim.inject(Fault::new(FaultKind::ProxyPage(404)).on("version/"));
    assert!(matches!(*failure_of(&with_password(&sim, "admin")).await.cause, Cause::NoMaasApi { .. }));
    assert_eq!(logins(&sim), 0);
}

#[tokio::test]
async fn a_new_connection_finds_what_it_missed_and_logs_in_only_if_the_session_has_ended() {
    let sim = small().await;
    let mut listening = Listening::loaded(&sim, "admin").await;
    let ends: [(fn(&mut MaasState), _, _); 2] =
        [(MaasState::close_websockets, "west", 1), (MaasState::expire_sessions, "east", 2)];
    for (end, zone, expected_logins) in ends {
        sim.edit(end);
        assert_eq!((&mut listening.failure).await.unwrap(), Some(WebsocketProblem::Closed.into()));
        sim.edit(|state| state.relabel("idle", zone, "dev"));
        listening = Listening::opened(listening.client, COUNT_EVERY).await;
        listening.client.poll().await.unwrap();
        assert_eq!(listening.client.estate().unwrap().machine("idle01").unwrap().zone.as_deref(), Some(zone));
        assert_eq!(logins(&sim), expected_logins);
    }
    listening.client.log_out().await.unwrap();
    assert_eq!(sim.edit(|state| state.open_sessions()), 0);
}

#[tokio::test]
async fn an_idle_maas_has_less_to_do_than_with_a_key_alone() {
    let sim = Sim::maas(MaasState::generated(200, 1)).await.unwrap();
    let idle_time = async |client: &dyn Client| {
        sim.forget();
        pass(client, 200).await;
        sim.tally().server_time
    };
    let with_key = idle_time(&*loaded(&sim).await).await;
    // No time passes here, so one count for each poll is added by hand.
    let listening = Listening::opened(with_password(&sim, "admin"), Duration::MAX).await;
    listening.client.load(&Need::Everything, &|| ()).await.unwrap();
    assert!(idle_time(&*listening.client).await + 40 * Duration::from_millis(20) < with_key);
}

#[tokio::test]
async fn the_doctor_tries_the_password_and_logs_out() {
    let sim = small().await;
    let step = async |client: Arc<dyn Client>| {
        let step = client.examine().await.into_iter().find(|step| step.check == Check::Websocket).unwrap();
        (step.health(), step.result.unwrap())
    };
    assert_eq!(step(support::maas_client(&sim.source("dc1"))).await, (Health::Good, Observation::NoMaasPassword));
    assert_eq!(step(with_password(&sim, "admin")).await, (Health::Good, Observation::WebsocketWorks { machines: 6 }));
    assert_eq!(sim.edit(|state| state.open_sessions()), 0);
    sim.edit(|state| state.password = "another".into());
    let refused = Observation::WebsocketUnusable(WebsocketProblem::PasswordRefused.into());
    assert_eq!(step(with_password(&sim, "admin")).await, (Health::Limited, refused));
}
