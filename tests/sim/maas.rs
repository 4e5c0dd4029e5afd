//! Replays a real MAAS's exchanges against the simulator.

use std::collections::BTreeSet;

use jiff::Timestamp;
use placewatch::sim::maas::{Machine, Status};
use placewatch::sim::{MaasState, Pace, Sim, SimulatedCloud};
use serde_json::{Value, json};

use crate::compare::{Comparison, assert_none};
use crate::{authorization, http, key, support};

const BODIES: Comparison = Comparison {
    read: "system_id hostname status status_name status_message zone pool pod parent owner owner_data locked tag_names \
           cpu_count memory cpu_speed architecture power_type power_state ip_addresses current_commissioning_result_id \
           virtualmachine_id domain interface_set blockdevice_set name id type tags link_speed vlan links subnet vid \
           fabric space dhcp_on cidr size partitions filesystem mount_point partition_table_type host total used \
           available cores cpu_over_commit_ratio memory_over_commit_ratio architectures storage_pools default bmc_id \
           identifier events node level created description next_uri prev_uri username is_superuser version \
           subnets",
    unordered: "tag_names tags",
    made_up: "",
};

/// Keeps the fields that clients read.
fn essence(value: &Value, parent: &str) -> Value {
    let is_kept = |key: &str| match (parent, key) {
        ("interface_set" | "blockdevice_set" | "links" | "partitions", "id")
        | ("vlan" | "blockdevice_set", "name")
        | ("partitions", "size" | "tags")
        | ("storage_pools", "type") => false,
        (_, "version") => value.get("subversion").is_some(),
        (_, "description") => parent == "events",
        _ => parent == "owner_data" || BODIES.read.split_whitespace().any(|read| read == key),
    };
    match value {
        Value::Number(_) if parent == "current_commissioning_result_id" => json!(true),
        Value::Array(items) => {
            let items = items.iter().filter(|item| parent != "links" || item.get("subnet").is_some());
            items.map(|item| essence(item, parent)).collect()
        }
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| is_kept(key)).map(|(key, it)| (key, essence(it, key))).collect()
        }
        _ => value.clone(),
    }
}

/// What only other tools ask for, and signatures other than PLAINTEXT.
fn is_served(row: &Value) -> bool {
    let (name, path) = (row["name"].as_str().unwrap(), row["path"].as_str().unwrap());
    let others = ["fabrics/", "vm-clusters/", "zones/east/", "op=list_allocated", "op=compose", "agent_name"];
    !(name.contains("hmac") || others.iter().any(|part| path.contains(part)) || name.starts_with("allocate-4"))
}

/// Signs as the recording did where the signature is the point, and else afresh.
fn signature(sim: &Sim<MaasState>, row: &Value) -> Option<String> {
    let user = row["user"].as_str()?;
    let Some(recorded) = row["request_headers"]["Authorization"].as_str().filter(|_| row["phase"] == "oauth") else {
        return Some(authorization(sim, user));
    };
    let then = jiff::fmt::rfc2822::parse(row["headers"]["Date"].as_str().unwrap()).unwrap().timestamp();
    sim.edit(|state| state.clock.skew = then.duration_since(Timestamp::now()) + jiff::SignedDuration::from_millis(1));
    let [consumer, token, secret] = key(sim, user);
    Some(recorded.replace("CONSUMERKEY", &consumer).replace("TOKENKEY", &token).replace("TOKENSECRET", &secret))
}

async fn replay(sim: &Sim<MaasState>, row: &Value, differences: &mut BTreeSet<String>) {
    let (name, path) = (row["name"].as_str().unwrap(), row["path"].as_str().unwrap());
    let url = format!("{}{path}", sim.url("").origin().ascii_serialization());
    let mut request = http().request(row["method"].as_str().unwrap().parse().unwrap(), url);
    if let Some(signature) = signature(sim, row) {
        request = request.header("authorization", signature);
    }
    if let Ok(form) = serde_json::from_value::<Vec<(String, String)>>(row["form"].clone()) {
        request = request.form(&form);
    }
    let reply = request.send().await.unwrap();
    let (status, text) = (reply.status().as_u16(), reply.text().await.unwrap());
    sim.edit(|state| state.clock.skew = Default::default());
    let real = row["body"].as_str().unwrap_or_default().replace("TOKENSECRET", placewatch::sim::SECRET);
    BODIES.check(&format!("{name}/status"), &row["status"], &json!(status), differences);
    match (serde_json::from_str::<Value>(&real), serde_json::from_str::<Value>(&text)) {
        (Ok(real), Ok(simulated)) if status == 200 => {
            let (mut real, mut simulated) = (essence(&real, ""), essence(&simulated, ""));
            if row["phase"] == "mutations" && real.get("events").is_some() {
                [real, simulated] = [real, simulated].map(|page| without_ids_and_times(&page));
            }
            BODIES.check(name, &real, &simulated, differences);
        }
        (Ok(real), Ok(simulated)) => BODIES.check(name, &real, &simulated, differences),
        _ if real.contains("<html>") && text.contains("<html>") => {}
        // The second in the text is the server's, which may have moved on.
        _ if real.contains("Expired timestamp") && real.split("now").next() == text.split("now").next() => {}
        _ => BODIES.check(name, &json!(real), &json!(text), differences),
    }
}

fn without_ids_and_times(page: &Value) -> Value {
    let line = |event: &Value| {
        ["node", "level", "type", "username", "description"].map(|key| event[key].to_string()).join(" ")
    };
    page["events"].as_array().unwrap().iter().map(line).collect()
}

async fn recorded() -> (Vec<Value>, Sim<MaasState>) {
    let rows = support::rows("maas/exchanges.jsonl.gz");
    let mut state = MaasState::recorded(&rows);
    state.clock.pace = Pace::Manual;
    (rows, Sim::maas(state).await.unwrap())
}

async fn replay_phases(phases: &[&str], at_least: usize) {
    let (rows, sim) = recorded().await;
    let rows: Vec<_> =
        rows.iter().filter(|row| phases.iter().any(|phase| row["phase"] == *phase) && is_served(row)).collect();
    let mut differences = BTreeSet::new();
    for row in &rows {
        replay(&sim, row, &mut differences).await;
    }
    assert!(rows.len() >= at_least, "{} exchanges", rows.len());
    assert_none(differences);
}

#[tokio::test]
async fn lists_filters_events_and_visibility_are_as_recorded() {
    replay_phases(&["snapshot"], 60).await;
}

#[tokio::test]
async fn errors_and_signatures_are_as_recorded() {
    replay_phases(&["errors", "oauth"], 35).await;
}

fn by_hand() -> Machine {
    let mut vm = Machine::vm("manual-no-zone", "lxd-west-1");
    vm.disks[0].bytes = 8_000_000_000;
    vm
}

/// Does with the editors what the recording did through calls that the simulator does not serve.
fn stand_in(state: &mut MaasState, row: &Value) -> bool {
    let body = serde_json::from_str::<Value>(row["body"].as_str().unwrap_or_default()).unwrap_or_default();
    let (name, text) = (row["name"].as_str().unwrap(), |value: &Value| value.as_str().unwrap().to_owned());
    match name {
        "set-erase-on-release" | "unset-erase-on-release" => state.erases_on_release = name.starts_with("set"),
        "release-op-in-path" => drop(state.release("6msaex")),
        "compose-manual" => drop(state.silently(|state| state.add(by_hand()))),
        "release-bulk" => drop(state.release("7pkrne")),
        _ if name.starts_with("allocate-") && !name.contains("--then") => {
            let id = text(&body["system_id"]);
            if state.machine(&id).is_none() {
                let vm = Machine::vm(&text(&body["hostname"]), &text(&body["pod"]["name"]));
                let mut vm =
                    vm.with_id(&id).size(body["cpu_count"].as_u64().unwrap(), body["memory"].as_u64().unwrap() / 1024);
                vm.disks[0].bytes = body["blockdevice_set"][0]["size"].as_u64().unwrap();
                let vm = vm.composed().at(&text(&body["zone"]["name"]), "");
                state.silently(|state| state.add(Machine { dynamic: name != "allocate-that-vm", ..vm }));
            }
            body["owner"].as_str().map(|owner| state.allocate(&id, owner));
        }
        _ => return name.starts_with("compose-"),
    }
    true
}

#[tokio::test]
async fn releases_and_relabels_are_as_recorded() {
    let (rows, sim) = recorded().await;
    let (mut differences, mut replayed) = (BTreeSet::new(), 0);
    let mut before = 0;
    for row in rows.iter().filter(|row| row["phase"] == "mutations") {
        let (name, mut row) = (row["name"].as_str().unwrap(), row.clone());
        if !name.contains("--then") {
            before = newest_event(&sim).await;
        }
        let unserved = ["allocate-", "release-op-in-path", "release-bulk", "release-json-body--then-events"];
        let stood_in = sim.edit(|state| stand_in(state, &row));
        if stood_in || !is_served(&row) || unserved.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        if let Some((query, _)) = row["path"].as_str().unwrap().split_once("after=") {
            row["path"] = json!(format!("{query}after={before}"));
        }
        // Of a VM composed during the recording, the simulator knows only the name, the host and the size.
        let is_composed =
            ["khkbwp", "wgpks3", "dr4bce"].iter().any(|id| row["body"].as_str().is_some_and(|it| it.contains(id)));
        let mut found = BTreeSet::new();
        replay(&sim, &row, &mut found).await;
        let hardware = ["interface_set", "blockdevice_set", "virtualmachine_id", "cpu_speed"];
        found.retain(|line| !(is_composed && hardware.iter().any(|key| line.contains(key))));
        // A real MAAS hides mount points while it releases a machine, and a VM host keeps its static addresses.
        found.retain(|line| !line.contains("partitions/filesystem") && !line.contains("force--then-get/ip_addresses"));
        differences.extend(found);
        replayed += 1;
        sim.edit(|state| {
            let releasing = state.machines.iter().filter(|machine| machine.status == Status::RELEASING);
            for id in releasing.map(|machine| machine.id.clone()).collect::<Vec<_>>() {
                state.finish_release(&id);
            }
        });
    }
    assert!(replayed >= 75, "{replayed} exchanges");
    assert_none(differences);
}

async fn newest_event(sim: &Sim<MaasState>) -> u64 {
    let page = crate::json(crate::ask(sim, reqwest::Method::GET, "events/?op=query&level=DEBUG&limit=1")).await;
    page["events"][0]["id"].as_u64().unwrap()
}
