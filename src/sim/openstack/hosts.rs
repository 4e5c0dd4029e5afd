//! Nova's views of its hosts: hypervisors, services, aggregates and zones.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::request::NovaRequest;
use super::{Aggregate, DISK, Flavor, Host, MEMORY, OpenStackState, PCPU, VCPU};
use crate::sim::exchange::{Outcome, Reply, extend};

const COST_PER_HYPERVISOR: Duration = Duration::from_micros(3600);
const COST_PER_SERVICE: Duration = Duration::from_micros(150);

pub fn hypervisors(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    asked.require_admin("os-hypervisors:list-detail")?;
    let live = state.servers.iter().filter(|server| !server.is_deleted());
    let guests: HashMap<_, _> =
        live.filter_map(|server| Some((server.host.as_ref()?, &*server.flavor))).into_group_map();
    let render = |host: &Host| {
        let mut row = json!({
            "id": id(asked, host, node_id(host)), "hypervisor_hostname": host.root.name, "host_ip": "127.0.0.1",
            "hypervisor_type": host.hypervisor_type, "hypervisor_version": host.hypervisor_version,
            "service": {
                "id": id(asked, host, &host.service_id), "host": host.name, "disabled_reason": host.disabled_reason,
            },
        });
        extend(&mut row, health(host));
        if asked.version < 88 {
            extend(&mut row, counts(host, guests.get(&host.name).map_or(&[], Vec::as_slice)));
        }
        if (28..88).contains(&asked.version) {
            row["cpu_info"] = json!({"arch": "x86_64"});
        }
        (!host.cell_down && !host.unmapped).then_some(row)
    };
    let key = |host: &Host| if asked.version >= 53 { node_id(host).to_owned() } else { host.number.to_string() };
    asked.page("hypervisors", in_order(state), key, render, COST_PER_HYPERVISOR)
}

/// Only the pattern that matches every name is understood.
pub fn search(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    asked.require_admin("os-hypervisors:search")?;
    let rows = in_order(state).map(|host| json!({"id": host.number, "hypervisor_hostname": host.root.name}));
    Ok(Reply::ok(json!({"hypervisors": rows.collect_vec()})).costing(COST_PER_HYPERVISOR, state.hosts.len()))
}

fn node_id(host: &Host) -> &str {
    host.new_node_id.as_ref().unwrap_or(&host.root.uuid)
}

/// Nova's own counts count reserved room as used, and ignore ratios and leaks.
fn counts(host: &Host, guests: &[&Flavor]) -> Value {
    let count = |class: &str, amount: fn(&Flavor) -> u64| {
        let (total, reserved) = host.root.inventories.get(class).map_or((0, 0), |it| (it.total, it.reserved));
        (total as i64, (reserved + guests.iter().map(|flavor| amount(flavor)).sum::<u64>()) as i64)
    };
    let cores = count(if host.root.inventories.contains_key(VCPU) { VCPU } else { PCPU }, |flavor| flavor.vcpus);
    let (memory, disk) = (count(MEMORY, |flavor| flavor.ram_mib), count(DISK, |it| it.root_gb + it.ephemeral_gb));
    json!({
        "vcpus": cores.0, "vcpus_used": cores.1, "running_vms": guests.len(), "current_workload": 0,
        "memory_mb": memory.0, "memory_mb_used": memory.1, "free_ram_mb": memory.0 - memory.1,
        "local_gb": disk.0, "local_gb_used": disk.1, "free_disk_gb": disk.0 - disk.1, "disk_available_least": null,
    })
}

pub fn services(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    asked.require_admin("os-services:list")?;
    let zones = state.zones();
    let control = |binary| {
        json!({
            "binary": binary, "host": "controller", "zone": "internal", "status": "enabled", "state": "up",
        })
    };
    let compute = |host: &Host| {
        let mut row = json!({"binary": "nova-compute", "host": host.name, "status": "UNKNOWN"});
        if !host.cell_down {
            extend(&mut row, health(host));
            extend(
                &mut row,
                json!({
                    "id": id(asked, host, &host.service_id), "zone": zones.of(&host.name),
                    "disabled_reason": host.disabled_reason, "forced_down": host.down && host.is_fenced,
                }),
            );
        }
        (!host.cell_down || asked.version >= 69).then_some(row)
    };
    let all = ["nova-scheduler", "nova-conductor"].map(control).into_iter().chain(in_order(state).filter_map(compute));
    let wanted =
        |row: &Value| ["binary", "host"].iter().all(|key| asked.allows(key, row[key].as_str().unwrap_or_default()));
    Ok(Reply::ok(json!({"services": all.filter(wanted).collect_vec()})).costing(COST_PER_SERVICE, state.hosts.len()))
}

pub fn aggregates(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    asked.require_admin("os-aggregates:index")?;
    let render = |(id, aggregate): (u64, &Aggregate)| {
        json!({
            "id": id, "uuid": aggregate.uuid, "name": aggregate.name, "hosts": aggregate.hosts,
            "metadata": aggregate.metadata, "availability_zone": aggregate.zone(), "deleted": false,
        })
    };
    Ok(Reply::ok(json!({"aggregates": (1..).zip(&state.aggregates).map(render).collect_vec()})))
}

/// A zone is available while one of its hosts is enabled.
pub fn zones(state: &OpenStackState) -> Reply {
    let zones = state.zones();
    let states = state.hosts.values().map(|host| (zones.of(&host.name), host.disabled_reason.is_none()));
    let states = states.into_grouping_map().max().into_iter().sorted_by_key(|(name, available)| (!available, *name));
    let rows =
        states.map(|(name, available)| json!({"zoneName": name, "zoneState": {"available": available}, "hosts": null}));
    Reply::ok(json!({"availabilityZoneInfo": rows.collect_vec()}))
}

pub fn in_order(state: &OpenStackState) -> impl Iterator<Item = &Host> {
    state.hosts.values().sorted_by_key(|host| (host.cell, host.number))
}

fn health(host: &Host) -> Value {
    json!({
        "state": if host.down { "down" } else { "up" },
        "status": if host.disabled_reason.is_some() { "disabled" } else { "enabled" },
    })
}

fn id(asked: &NovaRequest, host: &Host, uuid: &str) -> Value {
    if asked.version >= 53 { json!(uuid) } else { json!(host.number) }
}
