//! The lists that take no filter.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::render::{self, labelled};
use super::{API, Label, MaasState, Machine, StoragePool, VmHost};
use crate::sim::SECRET;
use crate::sim::exchange::{Outcome, Reply, extend};

const COST_PER_HOST: Duration = Duration::from_millis(35);
const COST_PER_ROW: Duration = Duration::from_micros(100);

pub fn list(state: &MaasState, resource: &str) -> Option<Reply> {
    let rows: Vec<Value> = match resource {
        "zones" => state.zones.iter().map(render::zone).collect(),
        "resourcepools" => {
            state.pools.iter().filter(|pool| !state.hidden_pools.contains(&pool.name)).map(render::pool).collect()
        }
        "tags" => state.tags.iter().map(|name| json!({"name": name, "definition": "", "comment": ""})).collect(),
        "spaces" => state.spaces.iter().map(|label| space(state, label)).collect(),
        "subnets" => state.subnets.iter().map(render::subnet).collect(),
        "boot-resources" => (1..).zip(&state.architectures).map(image).collect(),
        "virtual-machines" => virtual_machines(state),
        "pods" | "vm-hosts" => {
            let guests = guests(state);
            let shown = state.hosts.iter().filter(|host| !state.hidden_pools.contains(&host.pool));
            let rows = shown.map(|host| render_host(state, host, &guests)).collect();
            return Some(Reply::ok(rows).costing(COST_PER_HOST, state.hosts.len()));
        }
        _ => return None,
    };
    let count = rows.len();
    Some(Reply::ok(rows.into()).costing(COST_PER_ROW, count))
}

pub fn host(state: &MaasState, id: &str) -> Outcome {
    Ok(Reply::ok(render_host(state, find_host(state, id)?, &guests(state))).costing(COST_PER_HOST, 1))
}

/// Like a real MAAS, it sends the host's private key and password.
pub fn host_parameters(state: &MaasState, id: &str) -> Outcome {
    let host = find_host(state, id)?;
    let mut parameters = json!({"power_address": format!("{}:8443", host.name), "project": "maas", "password": SECRET});
    if let Some(certificate) = host.certificate.as_ref().filter(|_| host.kind == "lxd") {
        extend(&mut parameters, json!({"certificate": certificate, "key": format!("private key {SECRET}")}));
    }
    Ok(Reply::ok(parameters))
}

fn find_host<'a>(state: &'a MaasState, id: &str) -> Result<&'a VmHost, Reply> {
    match state.hosts.iter().find(|host| id.parse() == Ok(host.id)) {
        Some(host) if state.hidden_pools.contains(&host.pool) => Err(Reply::text(403, "")),
        Some(host) => Ok(host),
        None => Err(Reply::text(404, "No Pod matches the given query.")),
    }
}

pub fn devices(state: &MaasState, user: &str) -> Reply {
    let parents = state.machines.iter().filter(|machine| state.shows(machine, user));
    let devices = parents.flat_map(|parent| parent.devices.iter().map(move |hostname| (parent, hostname)));
    let row = |(number, (parent, hostname)): (usize, (&Machine, &String))| {
        json!({
            "system_id": format!("dev{number:03}"), "hostname": hostname, "fqdn": format!("{hostname}.maas"),
            "parent": parent.id, "owner": parent.owner, "node_type": 1, "node_type_name": "Device",
        })
    };
    Reply::ok(devices.enumerate().map(row).collect())
}

/// MAAS does not filter this list by pool or by owner.
pub fn addresses(state: &MaasState, subnet: &str) -> Reply {
    let is_on_subnet = |machine: &&Machine| {
        machine.interfaces.first().is_some_and(|it| it.subnets.iter().any(|id| subnet.parse() == Ok(*id)))
    };
    let rows = state.machines.iter().filter(is_on_subnet).flat_map(|machine| {
        let node = json!({"system_id": machine.id, "node_type": 0, "hostname": machine.name});
        machine.addresses.iter().map(move |address| json!({"ip": address, "alloc_type": 0, "node_summary": node}))
    });
    Reply::ok(rows.collect())
}

fn guests(state: &MaasState) -> HashMap<&str, Vec<&Machine>> {
    state.machines.iter().filter_map(|machine| Some((machine.host.as_deref()?, machine))).into_group_map()
}

fn space(state: &MaasState, label: &Label) -> Value {
    let subnets = state.subnets.iter().filter(|subnet| subnet.vlan.space == label.name);
    json!({
        "id": label.id, "name": label.name, "description": "",
        "vlans": subnets.clone().map(|subnet| render::vlan(&subnet.vlan)).collect_vec(),
        "subnets": subnets.map(render::subnet).collect_vec(),
    })
}

fn image((id, architecture): (u64, &String)) -> Value {
    json!({
        "id": id, "type": "Synced", "name": "ubuntu/noble", "architecture": architecture,
        "subarches": "generic,ga-24.04,hwe-24.04", "resource_uri": format!("{API}boot-resources/{id}/"),
    })
}

fn virtual_machines(state: &MaasState) -> Vec<Value> {
    let guests = guests(state);
    let mut rows = Vec::new();
    for host in &state.hosts {
        let own = guests.get(host.name.as_str()).into_iter().flatten();
        let own = own.map(|vm| (vm.number, &vm.name, vm.cores, vm.memory_mib, Some(vm.number)));
        let others = host.other_vms.iter().map(|vm| (vm.id, &vm.name, vm.cores, vm.memory_mib, None));
        rows.extend(own.chain(others).map(|(id, name, cores, memory, machine)| {
            let project = match (machine, host.kind.as_str()) {
                (None, _) => "default",
                (_, "lxd") => "maas",
                _ => "",
            };
            json!({
                "id": id, "identifier": name, "project": project, "bmc_id": host.id, "machine_id": machine,
                "pinned_cores": [], "unpinned_cores": cores, "memory": memory, "hugepages_backed": false,
                "resource_uri": format!("{API}virtual-machines/{id}"),
            })
        }));
    }
    rows.sort_by_key(|row| row["id"].as_u64());
    rows
}

fn render_host(state: &MaasState, host: &VmHost, guests: &HashMap<&str, Vec<&Machine>>) -> Value {
    let guests = || guests.get(host.name.as_str()).into_iter().flatten();
    let taken = |pool: &StoragePool| -> i64 {
        let disks = guests().flat_map(|vm| &vm.disks).filter(|disk| disk.storage_pool.as_ref() == Some(&pool.id));
        disks.map(|disk| disk.bytes as i64).sum()
    };
    let total = [host.cores, host.memory_mib, host.storage.iter().map(|pool| pool.bytes).sum()].map(|sum| sum as i64);
    let used = [
        guests().map(|vm| vm.cores as i64).sum(),
        guests().map(|vm| vm.memory_mib as i64).sum(),
        host.storage.iter().map(taken).sum(),
    ];
    let figures =
        |[cores, memory, storage]: [i64; 3]| json!({"cores": cores, "memory": memory, "local_storage": storage});
    let storage = |pool: &StoragePool| {
        json!({
            "id": pool.id, "name": pool.name, "type": "zfs", "path": pool.name, "default": pool.default,
            "total": pool.bytes, "used": taken(pool), "available": pool.bytes as i64 - taken(pool),
        })
    };
    json!({
        "id": host.id, "name": host.name, "type": host.kind, "version": "5.21.3", "tags": host.tags,
        "zone": labelled(&state.zones, &host.zone, render::zone),
        "pool": labelled(&state.pools, &host.pool, render::pool),
        "host": {"system_id": host.machine, "__incomplete__": true},
        "total": figures(total), "used": figures(used), "available": figures([0, 1, 2].map(|at| total[at] - used[at])),
        "cpu_over_commit_ratio": host.cpu_ratio, "memory_over_commit_ratio": host.memory_ratio,
        "architectures": host.architectures, "storage_pools": host.storage.iter().map(storage).collect_vec(),
        "capabilities": ["composable", "dynamic_local_storage", "over_commit", "storage_pools"],
        "default_macvlan_mode": null, "resource_uri": format!("{API}vm-hosts/{}/", host.id),
    })
}
