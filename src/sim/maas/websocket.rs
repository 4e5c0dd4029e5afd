//! The websocket's requests and pushes.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{MaasState, Machine, summary};
use crate::sim::exchange::{Outcome, Reply, text};

/// Measured on MAAS 3.7.3: 1.3 s for 1,000 rows.
const COST_PER_LIST: Duration = Duration::from_millis(200);
const COST_PER_ROW: Duration = Duration::from_micros(1100);
const DEFAULT_PAGE_SIZE: usize = 100;

/// An `Err` closes the connection.
pub fn answer(state: &mut MaasState, socket: u64, frame: &[u8]) -> Outcome {
    let request: Value =
        serde_json::from_slice(frame).map_err(|_| Reply::text(400, "Invalid data expecting JSON object."))?;
    let user = user_of(state, socket).ok_or_else(|| Reply::text(400, "Failed to authenticate user."))?;
    let reply = |result: Value| {
        Reply::ok(json!({"type": 1, "request_id": request["request_id"], "rtype": 0, "result": result}))
    };
    match text(&request["method"]).as_str() {
        "general.version" => Ok(reply(json!(state.version))),
        "tag.list" => Ok(reply(summary::tags(state))),
        "machine.count" => {
            Ok(reply(json!({"count": state.machines.iter().filter(|it| state.shows(it, &user)).count()})))
        }
        "machine.list" => {
            let (page, listed) = list(state, &request["params"], &user);
            let cost = COST_PER_LIST + COST_PER_ROW * listed.len() as u32;
            if let Some(socket) = state.sessions.sockets.get_mut(&socket) {
                // A machine that was listed before keeps its copy, so that a change since then is still pushed.
                for machine in listed {
                    socket.machines.entry(machine.id.clone()).or_insert(machine);
                }
            }
            Ok(reply(page).costing(cost, 1))
        }
        method => {
            Err(Reply::text(400, format!("Handler {} does not exist.", method.split('.').next().unwrap_or_default())))
        }
    }
}

/// The page, and the machines on it. A page number past the end gives the last page.
fn list(state: &MaasState, params: &Value, user: &str) -> (Value, Vec<Machine>) {
    let number = |key: &str| params[key].as_u64().map(|number| number.max(1) as usize);
    let mut machines = state.machines.iter().filter(|machine| state.shows(machine, user)).collect_vec();
    if params["sort_key"] == "id" && params["sort_direction"] == "descending" {
        machines.reverse();
    }
    let (count, size) = (machines.len(), number("page_size").unwrap_or(DEFAULT_PAGE_SIZE));
    let pages = count.div_ceil(size).max(1);
    let page = number("page_number").unwrap_or(1).min(pages);
    let listed = machines.into_iter().skip((page - 1) * size).take(size).cloned().collect_vec();
    let items = listed.iter().map(|machine| summary::listed(state, machine)).collect_vec();
    let group = json!({"name": null, "value": null, "count": count, "collapsed": false, "items": items});
    (json!({"count": count, "cur_page": page, "num_pages": pages, "groups": [group]}), listed)
}

/// Only the machines that were listed on this socket are pushed, so a new one never is. Every VM host is.
pub fn pushes(state: &mut MaasState, number: u64) -> Option<Vec<String>> {
    let (user, mut socket) = (user_of(state, number), state.sessions.sockets.remove(&number)?);
    let (user, mut frames) = (user?, Vec::new());
    let mut push = |name, action, data: Value| {
        frames.push(json!({"type": 2, "name": name, "action": action, "data": data}).to_string())
    };
    let visible: HashMap<_, _> =
        state.machines.iter().filter(|it| state.shows(it, &user)).map(|it| (&it.id, it)).collect();
    socket.machines.retain(|id, sent| {
        match visible.get(id) {
            Some(&machine) if machine == sent => {}
            Some(&machine) => {
                push("machine", "update", summary::pushed(state, machine));
                sent.clone_from(machine);
            }
            None => push("machine", "delete", json!(id)),
        }
        visible.contains_key(id)
    });
    let hosts = summary::hosts(state);
    for (_, (host, _)) in hosts.iter().filter(|(id, now)| socket.hosts.get(id) != Some(now)) {
        push("pod", "update", summary::host(host, &user));
    }
    socket.hosts.keys().filter(|id| !hosts.contains_key(id)).for_each(|id| push("pod", "delete", json!(id)));
    socket.hosts = hosts;
    state.sessions.sockets.insert(number, socket);
    Some(frames)
}

fn user_of(state: &MaasState, socket: u64) -> Option<String> {
    state.sessions.users.get(&state.sessions.sockets.get(&socket)?.session).cloned()
}
