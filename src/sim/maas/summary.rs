//! Machines, VM hosts and tags as the websocket sends them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::render::labelled;
use super::{ADMIN, Label, MaasState, Machine, VmHost};
use crate::sim::SECRET;
use crate::sim::exchange::extend;

const TESTS: [&str; 5] = ["testing", "cpu_test", "memory_test", "network_test", "storage_test"];

/// A row of `machine.list`. Its memory is cut down to whole GiB.
pub fn listed(state: &MaasState, machine: &Machine) -> Value {
    let mut row = machine_row(state, machine);
    extend(
        &mut row,
        json!({"memory": machine.memory_mib / 1024, "power_type": machine.power_type, "ephemeral_deploy": false}),
    );
    row
}

/// The data of a push. Its memory has one decimal.
pub fn pushed(state: &MaasState, machine: &Machine) -> Value {
    let mut row = machine_row(state, machine);
    let memory = (machine.memory_mib as f64 / 102.4).round() / 10.0;
    extend(&mut row, json!({"memory": memory, "enable_kernel_crash_dump": false}));
    row
}

fn machine_row(state: &MaasState, machine: &Machine) -> Value {
    let label = |labels: &[Label], name| labelled(labels, name, |it| json!({"id": it.id, "name": it.name}));
    let host = state.hosts.iter().find(|host| machine.host.as_ref() == Some(&host.name));
    let tags =
        (1..).zip(&state.tags).filter(|(_, tag)| machine.tags.contains(tag)).map(|(id, _)| id).collect::<Vec<u64>>();
    let addresses = machine.addresses.iter().map(|ip| json!({"ip": ip, "is_boot": true})).collect_vec();
    let mut row = json!({
        "id": machine.number, "system_id": machine.id, "hostname": machine.name, "fqdn": format!("{}.maas", machine.name),
        "zone": label(&state.zones, &machine.zone), "pool": label(&state.pools, &machine.pool),
        "pod": host.map(|host| json!({"id": host.id, "name": host.name})),
        "parent": host.and_then(|host| host.machine.as_ref()), "owner": machine.owner.as_deref().unwrap_or_default(),
        "status": machine.status.name(), "simple_status": machine.status.name(), "status_code": machine.status.0,
        "status_message": machine.message, "locked": machine.locked, "cpu_count": machine.cores,
        "architecture": machine.architecture, "power_state": if machine.powered { "on" } else { "off" },
        "tags": tags, "ip_addresses": addresses, "physical_disk_count": machine.disks.len(),
        "storage": machine.disks.iter().map(|disk| disk.bytes).sum::<u64>() as f64 / 1e9,
    });
    let never_read = json!({
        "domain": {"id": 0, "name": "maas"}, "description": "", "error_description": "", "link_type": "machine",
        "osystem": "ubuntu", "distro_series": "noble", "is_dpu": false, "permissions": ["edit", "delete"],
        "actions": ["set-zone", "set-pool", "delete"], "fabrics": ["fabric-0"], "spaces": ["oam"], "extra_macs": [],
        "pxe_mac": "52:54:00:00:00:01",
        "vlan": {"id": 5001, "name": "Default VLAN", "fabric_id": 0, "fabric_name": "fabric-0"},
    });
    extend(&mut row, never_read);
    for test in TESTS {
        row[format!("{test}_status")] = json!({"status": -1, "pending": -1, "running": -1, "passed": -1, "failed": -1});
    }
    row
}

pub fn tags(state: &MaasState) -> Value {
    (1u64..)
        .zip(&state.tags)
        .map(|(id, name)| json!({"id": id, "name": name, "definition": "", "comment": ""}))
        .collect()
}

/// Like a real MAAS, it gives an admin the host's private key.
pub fn host(host: &VmHost, user: &str) -> Value {
    let mut row = json!({"id": host.id, "name": host.name, "type": host.kind, "host": host.machine, "tags": host.tags});
    if user == ADMIN {
        row["power_parameters"] = json!({"certificate": host.certificate, "key": format!("private key {SECRET}")});
    }
    row
}

/// Every VM host by id, with the number of its VMs.
pub fn hosts(state: &MaasState) -> BTreeMap<u64, (VmHost, usize)> {
    let vms = state.machines.iter().filter_map(|machine| machine.host.as_ref()).counts();
    state.hosts.iter().map(|host| (host.id, (host.clone(), vms.get(&host.name).copied().unwrap_or(0)))).collect()
}
