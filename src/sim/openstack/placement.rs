//! Placement: resource providers and allocation candidates.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::hosts::in_order;
use super::request::microversion;
use super::{Host, OpenStackState, Provider, Resources};
use crate::sim::exchange::{Call, Logged, Outcome, Reply, extend};

const HIGHEST: u16 = 39;
const COST_PER_REQUEST: Duration = Duration::from_millis(7);
const COST_PER_PROVIDER: Duration = Duration::from_micros(120);
const COST_PER_CANDIDATE: Duration = Duration::from_micros(320);

pub fn answer(state: &OpenStackState, call: &Call, parts: &[&str]) -> Outcome {
    if parts.is_empty() {
        let version =
            json!({"id": "v1.0", "status": "CURRENT", "min_version": "1.0", "max_version": format!("1.{HIGHEST}")});
        return Ok(Reply::ok(json!({"versions": [version]})));
    }
    let token = state.token(call)?;
    let version = microversion(call, "placement", 0, HIGHEST)
        .map_err(|asked| error(406, &format!("Invalid microversion: Unacceptable version header: {asked}")))?;
    if !token.is_admin() {
        return Err(error(403, "Policy does not allow placement:resource_providers:list to be performed."));
    }
    let reply = match (call.request.method.as_str(), parts) {
        ("GET", ["resource_providers"]) => providers(state, &call.request),
        ("GET", ["resource_providers", uuid, part]) => provider_part(state, uuid, part)?,
        ("GET", ["allocations", consumer]) => allocations(state, consumer),
        ("GET", ["allocation_candidates"]) if version >= 10 => candidates(state, &call.request)?,
        _ => return Err(error(404, "")),
    };
    Ok(reply.costing(COST_PER_REQUEST, 1).with_header("openstack-api-version", format!("placement 1.{version}")))
}

fn all(state: &OpenStackState) -> impl Iterator<Item = (&Host, &Provider)> {
    state.hosts.values().flat_map(|host| host.providers().map(move |provider| (host, provider)))
}

fn parent_and_root(host: &Host, provider: &Provider) -> Value {
    let root = &host.root.uuid;
    json!({"root_provider_uuid": root, "parent_provider_uuid": (provider.uuid != *root).then_some(root)})
}

fn providers(state: &OpenStackState, request: &Logged) -> Reply {
    let asked = request.param("member_of").map(|ids| ids.trim_start_matches("in:").split(',').collect_vec());
    let chosen = |ids: Vec<&str>| state.aggregates.iter().filter(|it| ids.contains(&it.uuid.as_str())).collect_vec();
    let members = asked.map(|ids| chosen(ids).into_iter().flat_map(|it| &it.hosts).collect::<HashSet<_>>());
    let hosts = in_order(state)
        .filter(|host| members.as_ref().is_none_or(|names| names.contains(&host.name)))
        .filter(|host| request.param("in_tree").is_none_or(|id| host.providers().any(|it| it.uuid == id)));
    let render = |(host, provider): (&Host, &Provider)| {
        let mut row = json!({"uuid": provider.uuid, "name": provider.name, "generation": provider.generation});
        extend(&mut row, parent_and_root(host, provider));
        row
    };
    let rows = hosts.flat_map(|host| host.providers().map(move |provider| (host, provider))).map(render).collect_vec();
    Reply::ok(json!({"resource_providers": rows})).costing(COST_PER_PROVIDER, rows.len())
}

fn provider_part(state: &OpenStackState, uuid: &str, part: &str) -> Outcome {
    let missing = format!("No resource provider with uuid {uuid} found");
    let found = all(state).find(|(_, provider)| provider.uuid == uuid);
    let (host, provider) = found.ok_or_else(|| error(404, &format!("{missing}: {missing}")))?;
    let value: Value = match part {
        "inventories" => json!(provider.inventories),
        "traits" => json!(provider.traits),
        "usages" => provider.inventories.keys().map(|class| (class, provider.used(class))).collect(),
        "allocations" => provider.allocations.iter().map(|(consumer, held)| (consumer, amounts(held))).collect(),
        "aggregates" => {
            let holding = state.aggregates.iter().filter(|it| uuid == host.root.uuid && it.hosts.contains(&host.name));
            holding.map(|aggregate| aggregate.uuid.as_str()).collect()
        }
        _ => return Err(error(404, "")),
    };
    Ok(Reply::ok(json!({part: value, "resource_provider_generation": provider.generation})))
}

fn amounts(resources: &Resources) -> Value {
    json!({"resources": resources.iter().cloned().collect::<Value>()})
}

fn allocations(state: &OpenStackState, consumer: &str) -> Reply {
    let held = all(state).filter_map(|(_, provider)| {
        let mut held = amounts(provider.allocations.get(consumer)?);
        held["generation"] = provider.generation.into();
        Some((&provider.uuid, held))
    });
    Reply::ok(json!({"allocations": held.collect::<Value>()}))
}

fn candidates(state: &OpenStackState, request: &Logged) -> Outcome {
    let parse = |word: &str| {
        let (class, amount) = word.split_once(':')?;
        Some((class.to_owned(), amount.parse().ok().filter(|amount| *amount > 0)?))
    };
    let wanted: Option<Resources> = request.param("resources").unwrap_or_default().split(',').map(parse).collect();
    let wanted = wanted.ok_or_else(|| error(400, "Badly formed resources parameter."))?;
    let required = request.params("required").flat_map(|names| names.split(',')).collect_vec();
    let has = |host: &Host, name: &str| host.providers().any(|provider| provider.traits.iter().any(|own| own == name));
    let is_unknown = |name: &&&str| name.starts_with("CUSTOM_") && !state.hosts.values().any(|host| has(host, name));
    if let Some(name) = required.iter().find(is_unknown) {
        return Err(error(400, &format!("No such trait(s): {name}.")));
    }
    let (mut requests, mut summaries) = (Vec::new(), Map::new());
    let in_tree = |host: &&Host| request.param("in_tree").is_none_or(|id| host.providers().any(|it| it.uuid == id));
    for host in in_order(state).filter(in_tree).filter(|host| required.iter().all(|name| has(host, name))) {
        let ways = ways_to_fit(host, &wanted);
        if !ways.is_empty() {
            summaries.extend(host.providers().map(|provider| (provider.uuid.clone(), summary(host, provider))));
        }
        requests.extend(ways);
    }
    let count = summaries.len();
    Ok(Reply::ok(json!({"allocation_requests": requests, "provider_summaries": summaries}))
        .costing(COST_PER_CANDIDATE, count))
}

/// Each class must fit on one provider.
fn ways_to_fit(host: &Host, wanted: &Resources) -> Vec<Value> {
    let offers = wanted.iter().map(|(class, amount)| host.providers().filter(|provider| provider.fits(class, *amount)));
    let request = |providers: Vec<&Provider>| {
        let shares = providers.iter().map(|provider| &provider.uuid).zip(wanted.iter().cloned()).into_group_map();
        json!({"allocations": shares.iter().map(|(uuid, share)| (*uuid, amounts(share))).collect::<Value>()})
    };
    offers.multi_cartesian_product().map(request).collect()
}

fn summary(host: &Host, provider: &Provider) -> Value {
    let figures = provider.inventories.iter();
    let figures = figures.map(|(class, it)| (class, json!({"capacity": it.capacity(), "used": provider.used(class)})));
    let mut row = json!({"resources": figures.collect::<Value>(), "traits": provider.traits});
    extend(&mut row, parent_and_root(host, provider));
    row
}

fn error(status: u16, reason: &str) -> Reply {
    let (title, preamble) = match status {
        400 => (
            "Bad Request",
            "The server could not comply with the request since it is either malformed or otherwise incorrect.",
        ),
        403 => ("Forbidden", "Access was denied to this resource."),
        404 => ("Not Found", "The resource could not be found."),
        _ => (
            "Not Acceptable",
            "The resource could not be generated that was acceptable to your browser \
             (content of type application/json. ",
        ),
    };
    let detail = format!("{preamble}\n\n {reason}{}", if status == 406 { "" } else { "  " });
    Reply::json(status, &json!({"errors": [{"status": status, "title": title, "detail": detail}]}))
}
