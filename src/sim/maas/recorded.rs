//! A state rebuilt from a real MAAS's replies.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::events::TIME_FORMAT;
use super::{Disk, Event, Interface, Label, MaasState, Machine, OtherVm, Status, StoragePool, Subnet, Vlan, VmHost};
use crate::sim::exchange::{items, maybe_text, number, text, text_fields, texts};

impl MaasState {
    /// From recorded exchanges, each with a `name` and its `body` as a string.
    pub fn recorded(rows: &[Value]) -> MaasState {
        let body = |name: &str| {
            let body = rows.iter().find(|row| row["name"] == name).and_then(|row| row["body"].as_str());
            body.and_then(|body| serde_json::from_str::<Value>(body).ok()).unwrap_or_default()
        };
        let label = |row: &Value| Label { id: row["id"].as_i64().unwrap_or_default(), name: text(&row["name"]) };
        let vms = body("virtual-machines");
        let mut state = MaasState {
            version: text(&body("version")["version"]),
            zones: items(&body("zones")).map(label).collect(),
            pools: items(&body("resourcepools")).map(label).collect(),
            spaces: items(&body("spaces")).map(label).collect(),
            subnets: items(&body("subnets")).map(subnet).collect(),
            tags: items(&body("tags")).map(|row| text(&row["name"])).collect(),
            hosts: items(&body("pods")).map(|row| host(row, &vms)).collect(),
            machines: (items(&vms).count() as u64 + 1..).zip(items(&body("machines"))).map(machine).collect(),
            ..MaasState::default()
        };
        state.last_number = state.machines.iter().map(|machine| machine.number).max().unwrap_or_default();
        state.events.by_id = items(&body("events-debug-all")["events"]).filter_map(event).collect();
        state.events.last_id = state.events.by_id.keys().max().copied().unwrap_or_default();
        state
    }
}

fn subnet(row: &Value) -> Subnet {
    let vlan = &row["vlan"];
    let vlan = Vlan {
        id: number(&vlan["id"]),
        vid: number(&vlan["vid"]),
        fabric: text(&vlan["fabric"]),
        space: text(&vlan["space"]),
        dhcp: vlan["dhcp_on"] == true,
    };
    Subnet { id: number(&row["id"]), name: text(&row["name"]), cidr: text(&row["cidr"]), vlan }
}

fn host(row: &Value, vms: &Value) -> VmHost {
    let pool = |row: &Value| StoragePool {
        id: text(&row["id"]),
        name: text(&row["name"]),
        bytes: number(&row["total"]),
        default: row["default"] == true,
    };
    let other = |vm: &Value| OtherVm {
        id: number(&vm["id"]),
        name: text(&vm["identifier"]),
        cores: number(&vm["unpinned_cores"]),
        memory_mib: number(&vm["memory"]),
    };
    VmHost {
        id: number(&row["id"]),
        name: text(&row["name"]),
        kind: text(&row["type"]),
        zone: text(&row["zone"]["name"]),
        pool: text(&row["pool"]["name"]),
        machine: maybe_text(&row["host"]["system_id"]),
        cores: number(&row["total"]["cores"]),
        memory_mib: number(&row["total"]["memory"]),
        cpu_ratio: row["cpu_over_commit_ratio"].as_f64().unwrap_or(1.0),
        memory_ratio: row["memory_over_commit_ratio"].as_f64().unwrap_or(1.0),
        tags: texts(&row["tags"]),
        architectures: texts(&row["architectures"]),
        storage: items(&row["storage_pools"]).map(pool).collect(),
        other_vms: items(vms).filter(|vm| vm["bmc_id"] == row["id"] && vm["machine_id"].is_null()).map(other).collect(),
        ..VmHost::new("")
    }
}

fn machine((spare_number, row): (u64, &Value)) -> Machine {
    let interface = |row: &Value| Interface {
        name: text(&row["name"]),
        kind: text(&row["type"]),
        tags: texts(&row["tags"]),
        link_speed: number(&row["link_speed"]),
        vlan: row["vlan"]["id"].as_u64(),
        subnets: items(&row["links"]).filter_map(|link| link["subnet"]["id"].as_u64()).collect(),
    };
    let disk = |row: &Value| Disk {
        bytes: number(&row["size"]),
        tags: texts(&row["tags"]),
        mounts: items(&row["partitions"]).map(|part| text(&part["filesystem"]["mount_point"])).collect(),
        storage_pool: maybe_text(&row["storage_pool"]),
    };
    let (host, commissioned) = (maybe_text(&row["pod"]["name"]), !row["current_commissioning_result_id"].is_null());
    Machine {
        id: text(&row["system_id"]),
        name: text(&row["hostname"]),
        status: Status(number(&row["status"]) as u8),
        message: maybe_text(&row["status_message"]),
        zone: text(&row["zone"]["name"]),
        pool: text(&row["pool"]["name"]),
        dynamic: host.is_some() && !commissioned,
        host,
        commissioned,
        owner: maybe_text(&row["owner"]),
        agent: text(&row["owner_data"]["juju-model-uuid"]),
        cores: number(&row["cpu_count"]),
        memory_mib: number(&row["memory"]),
        cpu_mhz: number(&row["cpu_speed"]),
        architecture: text(&row["architecture"]),
        power_type: text(&row["power_type"]),
        powered: row["power_state"] == "on",
        locked: row["locked"] == true,
        tags: texts(&row["tag_names"]),
        marks: text_fields(&row["owner_data"]),
        addresses: texts(&row["ip_addresses"]),
        interfaces: items(&row["interface_set"]).map(interface).collect(),
        disks: items(&row["blockdevice_set"]).map(disk).collect(),
        devices: Vec::new(),
        number: row["virtualmachine_id"].as_u64().unwrap_or(spare_number),
    }
}

fn event(row: &Value) -> Option<(u64, Event)> {
    let event = Event {
        node: text(&row["node"]),
        hostname: text(&row["hostname"]),
        level: row["level"].as_str()?.parse().ok()?,
        kind: text(&row["type"]),
        user: maybe_text(&row["username"]),
        description: text(&row["description"]),
        time: TimeZone::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, row["created"].as_str()?).ok()?).ok()?,
    };
    Some((row["id"].as_u64()?, event))
}
