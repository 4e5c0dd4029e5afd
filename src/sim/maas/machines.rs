//! `machines/`: the list and its filters, release and update.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::render::Renderer;
use super::{ADMIN, Label, MaasState, Machine, Status, VmHost};
use crate::sim::exchange::{Content, Logged, Outcome, Reply};

/// Measured on MAAS 3.7.3: a query that returns nothing, and each machine that one returns.
const COST_PER_QUERY: Duration = Duration::from_millis(200);
const COST_PER_MACHINE: Duration = Duration::from_millis(29);

type Filter<'a> = Box<dyn Fn(&Machine) -> bool + 'a>;

pub fn list(state: &MaasState, request: &Logged, user: &str) -> Outcome {
    let mut asked: HashMap<&str, HashSet<&str>> = HashMap::new();
    for (key, value) in &request.query {
        asked.entry(key).or_default().insert(value);
    }
    let (filters, errors): (Vec<_>, BTreeMap<_, _>) = asked
        .into_iter()
        .map(|(key, values)| filter(state, key, values).map_err(|why| (key, [why])))
        .partition_result();
    if !errors.is_empty() {
        return Err(Reply::json(400, &json!(errors)));
    }
    let wanted = |machine: &&Machine| state.shows(machine, user) && filters.iter().all(|passes| passes(machine));
    let machines: Vec<Machine> = state.machines.iter().filter(wanted).cloned().collect();
    let (renderer, count) = (Renderer::new(state), machines.len());
    let reply = Reply::array(machines.into_iter().map(move |machine| renderer.machine(&machine)));
    Ok(reply.costing(COST_PER_QUERY, 1).costing(COST_PER_MACHINE, count))
}

fn filter<'a>(state: &MaasState, key: &str, mut values: HashSet<&'a str>) -> Result<Filter<'a>, String> {
    let field: for<'m> fn(&'m Machine) -> Option<&'m str> = match key {
        "id" | "not_id" => |machine| Some(&machine.id),
        "hostname" | "not_hostname" => |machine| Some(&machine.name),
        "owner" | "not_owner" => |machine| machine.owner.as_deref(),
        "agent_name" | "not_agent_name" => |machine| Some(&machine.agent),
        "tags" => return with_tags(state, values),
        "cpu_count" => return at_least(values, |machine| machine.cores),
        "mem" => return at_least(values, |machine| machine.memory_mib),
        "pod" | "not_pod" if state.has_vm_hosts => |machine| machine.host.as_deref(),
        "pod_type" | "not_pod_type" if state.has_vm_hosts => |machine| Some(&machine.power_type),
        "zone" | "not_in_zone" => {
            all_known("zone", &state.zones, &values)?;
            |machine| Some(&machine.zone)
        }
        "pool" | "not_in_pool" => {
            all_known("pool", &state.pools, &values)?;
            |machine| Some(&machine.pool)
        }
        "status" | "not_status" => {
            let name = |word| Status::from_filter(word).map(Status::name).ok_or_else(|| no_choice(word));
            values = values.into_iter().map(name).try_collect()?;
            |machine| Some(machine.status.name())
        }
        _ => return Err("No such constraint.".into()),
    };
    let negated = key.starts_with("not_");
    Ok(Box::new(move |machine| field(machine).is_some_and(|value| values.contains(value)) != negated))
}

/// A machine needs all of them. A value can hold several.
fn with_tags<'a>(state: &MaasState, values: HashSet<&'a str>) -> Result<Filter<'a>, String> {
    let tags = values.into_iter().flat_map(|value| value.split([',', ' '])).filter(|tag| !tag.is_empty()).collect_vec();
    match tags.iter().find(|tag| state.tags.iter().all(|known| known != *tag)) {
        Some(unknown) => Err(format!("No such tag(s): '{unknown}'.")),
        None => Ok(Box::new(move |machine| tags.iter().all(|tag| machine.tags.iter().any(|own| own == tag)))),
    }
}

/// Of several minimums, MAAS uses the smallest.
fn at_least<'a>(values: HashSet<&str>, figure: fn(&Machine) -> u64) -> Result<Filter<'a>, String> {
    let numbers: Vec<f64> =
        values.into_iter().map(|value| value.parse().map_err(|_| no_choice(value))).try_collect()?;
    Ok(Box::new(move |machine| numbers.iter().any(|least| figure(machine) as f64 >= *least)))
}

fn all_known(noun: &str, labels: &[Label], names: &HashSet<&str>) -> Result<(), String> {
    let unknown: Vec<_> =
        names.iter().filter(|name| labels.iter().all(|label| label.name != **name)).sorted().collect();
    if unknown.is_empty() { Ok(()) } else { Err(format!("No such {noun}(s): {}.", unknown.iter().join(", "))) }
}

fn no_choice(word: &str) -> String {
    format!("Select a valid choice. {word} is not one of the available choices.")
}

pub fn read(state: &MaasState, id: &str, user: &str) -> Outcome {
    let body = Renderer::new(state).machine(find(state, id, user)?);
    let reply = Reply::new(200, "application/json", Content::Whole(body));
    Ok(reply.costing(COST_PER_QUERY, 1).costing(COST_PER_MACHINE, 1))
}

pub fn update(state: &mut MaasState, id: &str, request: &Logged, user: &str) -> Outcome {
    let machine = find(state, id, user)?;
    if machine.locked || user != ADMIN {
        return Err(forbidden());
    }
    let choose = |key: &str, labels: &[Label], present: &String| match request.param(key) {
        None => Ok(present.clone()),
        Some(name) if labels.iter().any(|label| label.name == name) => Ok(name.to_owned()),
        Some(name) => Err(Reply::json(400, &json!({key: [no_choice(name)]}))),
    };
    let (zone, pool) = (choose("zone", &state.zones, &machine.zone)?, choose("pool", &state.pools, &machine.pool)?);
    // Any edit saves the power settings again, and a VM shares them with its host.
    let host = machine.host.clone();
    if let Some(host) = host.and_then(|name| state.host_mut(&name)).filter(|host| host.kind == "lxd") {
        host.certificate.get_or_insert_with(|| "a certificate that LXD does not know".into());
    }
    state.relabel(id, &zone, &pool);
    read(state, id, user)
}

/// It changes every machine or none, ignores locks, and leaves no event.
pub fn set_zone(state: &mut MaasState, request: &Logged, user: &str) -> Outcome {
    let refusal = |field: &str, reason: String| Err(Reply::json(400, &json!({field: [reason]})));
    let (zone, ids) = (request.param("zone").unwrap_or_default(), request.params("nodes").collect_vec());
    if user != ADMIN {
        return refusal("action", no_choice("set_zone"));
    }
    if state.zones.iter().all(|known| known.name != zone) {
        return refusal("zone", no_choice(zone));
    }
    if ids.is_empty() {
        return refusal("system_id", "No node selected.".into());
    }
    if let Some(id) = ids.iter().find(|id| find(state, id, user).is_err()) {
        return refusal("system_id", format!("Some of the given system ids are invalid system ids: {id}."));
    }
    state.machines.iter_mut().filter(|it| ids.contains(&it.id.as_str())).for_each(|it| it.zone = zone.into());
    Ok(Reply::ok(serde_json::Value::Null))
}

pub fn release(state: &mut MaasState, id: &str, request: &Logged, user: &str) -> Outcome {
    let machine = find(state, id, user)?;
    let is_set = |key: &str| request.param(key).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
    if machine.locked {
        return Err(forbidden());
    }
    if matches!(machine.status, Status::READY | Status::RELEASING) {
        return read(state, id, user);
    }
    if !machine.status.is_releasable() {
        let state = machine.status.name();
        return Err(Reply::text(409, format!("Machine cannot be released in its current state ('{state}').")));
    }
    if let Some(VmHost { name, .. }) = state.hosts.iter().find(|host| host.machine.as_deref() == Some(id)).cloned() {
        if !is_set("force") {
            return Err(Reply::text(400, format!("The following VM hosts must be removed first: {name}")));
        }
        state.remove_host(&name);
    }
    let erase = is_set("erase") || state.erases_on_release;
    state.start_release(id, user, request.param("comment").unwrap_or_default(), erase);
    read(state, id, user)
}

fn find<'a>(state: &'a MaasState, id: &str, user: &str) -> Result<&'a Machine, Reply> {
    match state.machines.iter().find(|machine| machine.id == id) {
        Some(machine) if state.shows(machine, user) => Ok(machine),
        Some(_) => Err(forbidden()),
        None => Err(Reply::text(404, "No Machine matches the given query.")),
    }
}

fn forbidden() -> Reply {
    Reply::text(403, "")
}
