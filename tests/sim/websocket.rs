//! The simulator's login and websocket, against those of a real MAAS.

use std::collections::BTreeSet;

use futures_util::{SinkExt, StreamExt};
use placewatch::sim::maas::{Disk, Machine, PASSWORD, Status, VmHost};
use placewatch::sim::{MaasState, SECRET, Sim};
use reqwest::Upgraded;
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::compare::{Comparison, assert_none};
use crate::{http, support};

const FRAMES: Comparison = Comparison {
    read: "type request_id rtype result name action data count cur_page num_pages groups items id system_id hostname \
           domain status status_code status_message error_description zone pool pod owner locked cpu_count memory \
           architecture power_type power_state tags ip_addresses power_parameters",
    unordered: "",
    made_up: "actions fabrics spaces extra_macs pxe_mac osystem distro_series storage physical_disk_count power_parameters",
};

type Socket = WebSocketStream<Upgraded>;

fn recording() -> Vec<Value> {
    support::rows("maas/websocket.jsonl.gz")
}

fn recorded_frame(test: impl Fn(&Value) -> bool) -> Value {
    recording().into_iter().map(|row| row["frame"].clone()).find(test).unwrap()
}

fn machine_of(row: &Value) -> Machine {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    Machine {
        id: text(&row["system_id"]),
        number: row["id"].as_u64().unwrap(),
        status: Status(row["status_code"].as_u64().unwrap() as u8),
        owner: Some(text(&row["owner"])),
        host: row["pod"]["name"].as_str().map(Into::into),
        powered: row["power_state"] == "on",
        tags: row["tags"].as_array().unwrap().iter().map(|id| format!("tag-{id}")).collect(),
        disks: vec![Disk::root(20)],
        ..Machine::metal(&text(&row["hostname"]))
            .at(&text(&row["zone"]["name"]), &text(&row["pool"]["name"]))
            .size(row["cpu_count"].as_u64().unwrap(), row["memory"].as_f64().unwrap() as u64)
    }
}

/// 80 machines, of which the first are those of these rows.
async fn sim_with(rows: &[Value]) -> Sim<MaasState> {
    let mut state = MaasState::default();
    ["east", "west"].into_iter().for_each(|zone| state.add_zone(zone));
    ["dev", "prod"].into_iter().for_each(|pool| state.add_pool(pool));
    state.tags = (1..=6).map(|id| format!("tag-{id}")).collect();
    let tags = vec!["pod-console-logging".into(), "ssd".into()];
    state.hosts.push(VmHost { id: 3, machine: Some("gqmxhd".into()), tags, ..VmHost::new("lxd-01") });
    let others = (rows.len()..80).map(|number| Machine::metal("other").with_id(&format!("id{number}")));
    state.machines = rows.iter().map(machine_of).chain(others).collect();
    Sim::maas(state).await.unwrap()
}

async fn log_in(sim: &Sim<MaasState>, password: &str) -> reqwest::Response {
    let form = [("username", "admin"), ("password", password)];
    http().post(sim.url("/MAAS/accounts/login/")).form(&form).send().await.unwrap()
}

fn cookies(reply: &reqwest::Response) -> Vec<&str> {
    reply.headers().get_all("set-cookie").iter().map(|it| it.to_str().unwrap().split(';').next().unwrap()).collect()
}

async fn open(sim: &Sim<MaasState>, has_agent: bool, has_token: bool) -> Socket {
    let login = log_in(sim, PASSWORD).await;
    let mut url = sim.url("/MAAS/ws");
    url.set_query(has_token.then(|| cookies(&login)[0]));
    let request = http().get(url).header("cookie", cookies(&login).join("; "));
    let request = if has_agent { request.header("user-agent", "test") } else { request };
    let request = request.header("connection", "upgrade").header("upgrade", "websocket");
    let request = request.header("sec-websocket-version", "13").header("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==");
    WebSocketStream::from_raw_socket(request.send().await.unwrap().upgrade().await.unwrap(), Role::Client, None).await
}

async fn receive(socket: &mut Socket) -> Option<Value> {
    serde_json::from_slice(&socket.next().await?.ok()?.into_data()).ok()
}

async fn call(socket: &mut Socket, frame: &Value) -> Option<Value> {
    socket.send(Message::text(frame.to_string())).await.ok()?;
    receive(socket).await
}

fn request(method: &str, params: Value) -> Value {
    json!({"type": 0, "request_id": 1, "method": method, "params": params})
}

#[track_caller]
fn assert_like(real: &Value, simulated: Option<Value>) {
    let mut differences = BTreeSet::new();
    FRAMES.check("", real, &simulated.unwrap(), &mut differences);
    assert_none(differences);
}

#[tokio::test]
async fn the_login_is_as_recorded() {
    let sim = sim_with(&[]).await;
    let page = http().get(sim.url("/MAAS/accounts/login/")).send().await.unwrap();
    for (real, reply) in recording().iter().zip([page, log_in(&sim, "wrong").await, log_in(&sim, PASSWORD).await]) {
        let name = |cookie: &str| cookie.split('=').next().unwrap().to_owned();
        let real_names = real["set_cookie"].as_array().unwrap().iter().map(|cookie| name(cookie.as_str().unwrap()));
        assert!(cookies(&reply).into_iter().map(name).eq(real_names));
        assert_eq!(reply.status().as_u16(), real["status"]);
        let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
        assert_eq!(parse(&reply.text().await.unwrap()), parse(real["body"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn a_handshake_without_an_agent_or_a_token_succeeds_and_the_connection_then_ends() {
    let sim = sim_with(&[]).await;
    for (has_agent, has_token) in [(false, true), (true, false)] {
        assert_eq!(call(&mut open(&sim, has_agent, has_token).await, &request("machine.count", json!({}))).await, None);
    }
}

#[tokio::test]
async fn replies_are_as_recorded_and_an_unknown_handler_closes_the_connection() {
    let recorded = |kind: u8, id: u8| recorded_frame(|frame| frame["type"] == kind && frame["request_id"] == id);
    let sim = sim_with(recorded(1, 2)["result"]["groups"][0]["items"].as_array().unwrap()).await;
    let mut socket = open(&sim, true, true).await;
    assert_like(&recorded(1, 1), call(&mut socket, &recorded(0, 1)).await);
    assert_like(&recorded(1, 2), call(&mut socket, &recorded(0, 2)).await);
    sim.edit(|state| state.add(Machine::metal("new")));
    assert_like(&recorded(1, 29), call(&mut socket, &recorded(0, 29)).await);
    let past_the_end = call(&mut socket, &request("machine.list", json!({"page_number": 9}))).await.unwrap();
    assert_eq!(past_the_end["result"]["cur_page"], 1);

    socket.send(Message::text(recorded(0, 31).to_string())).await.unwrap();
    let Some(Ok(Message::Close(Some(close)))) = socket.next().await else { panic!("not closed") };
    let real = recording().pop().unwrap();
    assert_eq!(
        (json!(u16::from(close.code)), json!(close.reason.as_str())),
        (real["code"].clone(), real["reason"].clone())
    );
}

#[tokio::test]
async fn pushes_are_as_recorded_and_only_for_listed_machines() {
    let update = recorded_frame(|frame| frame["data"]["hostname"] == "vm001");
    let sim = sim_with(&[update["data"].clone()]).await;
    sim.edit(|state| state.machines[0].zone = "west".into());
    let mut socket = open(&sim, true, true).await;
    call(&mut socket, &request("machine.list", json!({"page_size": 1}))).await.unwrap();

    sim.edit(|state| {
        state.relabel("id1", "east", "dev");
        state.add(Machine::metal("new"));
        state.relabel("vm001", "east", "prod")
    });
    assert_like(&update, receive(&mut socket).await);

    sim.edit(|state| state.remove("vm001"));
    let mut deletion = recorded_frame(|frame| frame["action"] == "delete");
    deletion["data"] = update["data"]["system_id"].clone();
    assert_like(&deletion, receive(&mut socket).await);
    let host = receive(&mut socket).await.unwrap();
    assert!(host["data"]["power_parameters"].to_string().contains(SECRET));
    let mut real_host = recorded_frame(|frame| frame["name"] == "pod" && frame["data"]["id"] == 3);
    // No client reads these of a pushed host.
    real_host["data"].as_object_mut().unwrap().retain(|key, _| key != "zone" && key != "pool");
    assert_like(&real_host, Some(host));
}
