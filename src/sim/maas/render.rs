//! A machine as MAAS sends it, with the many fields that we never read, because they make the real reply slow.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::{API, Disk, Interface, Label, MaasState, Machine, Subnet, Vlan};
use crate::sim::exchange::extend;

const HARDWARE_FIELDS: &str = "system_vendor system_product system_family system_version system_sku system_serial \
    cpu_model mainboard_vendor mainboard_product mainboard_serial mainboard_version mainboard_firmware_vendor \
    mainboard_firmware_date mainboard_firmware_version chassis_vendor chassis_type chassis_serial chassis_version";
const NULL_FIELDS: &str = "current_installation_result_id current_testing_result_id last_sync next_sync sync_interval \
    address_ttl hardware_uuid swap_size min_hwe_kernel";
const EMPTY_LISTS: &str = "virtualblockdevice_set cache_sets bcaches special_filesystems raids volume_groups";
const FALSE_FIELDS: &str = "ephemeral_deploy netboot disable_ipv4 enable_kernel_crash_dump is_dpu enable_hw_sync";
const TESTS: &str = "testing cpu_test memory_test storage_test network_test interface_test other_test";

/// All that a machine's JSON takes from the rest of the state, so that a long list needs no lock while it is sent.
pub struct Renderer {
    zones: Vec<Label>,
    pools: Vec<Label>,
    subnets: Vec<Subnet>,
    /// Each host's id and machine, by name. `None` in a MAAS without VM hosts.
    hosts: Option<HashMap<String, (u64, Option<String>)>>,
    unvarying: Value,
    indented: bool,
}

impl Renderer {
    pub fn new(state: &MaasState) -> Renderer {
        let hosts = state.hosts.iter().map(|host| (host.name.clone(), (host.id, host.machine.clone())));
        Renderer {
            zones: state.zones.clone(),
            pools: state.pools.clone(),
            subnets: state.subnets.clone(),
            hosts: state.has_vm_hosts.then(|| hosts.collect()),
            unvarying: unvarying(),
            indented: state.full_size,
        }
    }

    pub fn machine(&self, machine: &Machine) -> String {
        let id = &machine.id;
        let mut row = self.unvarying.clone();
        extend(
            &mut row,
            json!({
                "system_id": id, "hostname": machine.name, "fqdn": format!("{}.maas", machine.name),
                "status": machine.status.0, "status_name": machine.status.name(), "status_message": machine.message,
                "zone": labelled(&self.zones, &machine.zone, zone), "pool": labelled(&self.pools, &machine.pool, pool),
                "owner": machine.owner, "owner_data": machine.marks, "workload_annotations": machine.marks,
                "locked": machine.locked, "tag_names": machine.tags, "ip_addresses": machine.addresses,
                "resource_uri": format!("{API}machines/{id}/"),
            }),
        );
        extend(
            &mut row,
            json!({
                "cpu_count": machine.cores, "memory": machine.memory_mib, "cpu_speed": machine.cpu_mhz,
                "architecture": machine.architecture, "power_type": machine.power_type,
                "power_state": if machine.powered { "on" } else { "off" },
                "current_commissioning_result_id": machine.commissioned.then_some(machine.number),
                "commissioning_status": if machine.commissioned { 2 } else { -1 },
                "commissioning_status_name": if machine.commissioned { "Passed" } else { "Unknown" },
                "storage": machine.disks.iter().map(|disk| disk.bytes).sum::<u64>() as f64 / 1e6,
                "numanode_set": [{"index": 0, "memory": machine.memory_mib, "cores": (0..machine.cores).collect_vec()}],
            }),
        );
        let interfaces = (0..).zip(&machine.interfaces).map(|(at, it)| self.interface(machine, at, it)).collect_vec();
        let disks = (0..).zip(&machine.disks).map(|(at, it)| disk(machine, at, it)).collect_vec();
        row["boot_interface"] = interfaces.first().cloned().into();
        row["interface_set"] = interfaces.into();
        row["boot_disk"] = disks.first().cloned().into();
        row["physicalblockdevice_set"] = disks.clone().into();
        row["blockdevice_set"] = disks.into();
        if let Some(hosts) = &self.hosts {
            let host = machine.host.as_ref().and_then(|name| hosts.get_key_value(name));
            let parent = host.and_then(|(_, (_, parent))| parent.as_ref());
            extend(
                &mut row,
                json!({
                    "pod": host.map(|(name, (id, _))| json!({"id": id, "name": name})),
                    "parent": parent.map(|id| json!({"system_id": id, "__incomplete__": true})),
                    "virtualmachine_id": host.map(|_| machine.number),
                }),
            );
        }
        if self.indented { indented(&row) } else { row.to_string() }
    }

    fn interface(&self, machine: &Machine, index: u64, interface: &Interface) -> Value {
        let (id, [.., high, middle, low]) = (machine.number * 16 + index, machine.number.to_be_bytes());
        let on_vlan = self.subnets.iter().find(|subnet| Some(subnet.vlan.id) == interface.vlan);
        let linked = self.subnets.iter().filter(|subnet| interface.subnets.contains(&subnet.id));
        let mut row = json!({
            "id": id, "name": interface.name, "type": interface.kind, "tags": interface.tags, "system_id": machine.id,
            "link_speed": interface.link_speed, "interface_speed": interface.link_speed,
            "vlan": on_vlan.map(|subnet| vlan(&subnet.vlan)),
            "mac_address": format!("52:54:{index:02x}:{high:02x}:{middle:02x}:{low:02x}"),
            "enabled": true, "link_connected": true, "effective_mtu": 1500, "numa_node": 0, "sriov_max_vf": 0,
            "firmware_version": null, "vendor": null, "product": null, "discovered": null, "parents": [],
            "children": [],
            "params": {}, "resource_uri": format!("{API}nodes/{}/interfaces/{id}/", machine.id),
        });
        row["links"] = linked.map(|it| json!({"id": id, "mode": "auto", "subnet": subnet(it)})).collect();
        row
    }
}

pub fn labelled(labels: &[Label], name: &str, render: fn(&Label) -> Value) -> Value {
    let id = labels.iter().find(|label| label.name == name).map_or(-1, |label| label.id);
    render(&Label { id, name: name.into() })
}

pub fn zone(Label { id, name }: &Label) -> Value {
    json!({"id": id, "name": name, "description": "", "resource_uri": format!("{API}zones/{name}/")})
}

pub fn pool(Label { id, name }: &Label) -> Value {
    json!({"id": id, "name": name, "description": "", "resource_uri": format!("{API}resourcepool/{id}/")})
}

pub fn vlan(vlan: &Vlan) -> Value {
    json!({
        "id": vlan.id, "vid": vlan.vid, "fabric": vlan.fabric, "space": vlan.space, "dhcp_on": vlan.dhcp,
        "name": if vlan.vid == 0 { "untagged" } else { &vlan.space }, "mtu": 1500, "fabric_id": 0,
        "external_dhcp": null, "relay_vlan": null, "primary_rack": null, "secondary_rack": null,
        "resource_uri": format!("{API}vlans/{}/", vlan.id),
    })
}

pub fn subnet(subnet: &Subnet) -> Value {
    json!({
        "id": subnet.id, "name": subnet.name, "cidr": subnet.cidr, "space": subnet.vlan.space,
        "vlan": vlan(&subnet.vlan),
        "description": "", "rdns_mode": 2, "gateway_ip": null, "dns_servers": [], "allow_dns": true,
        "allow_proxy": true,
        "active_discovery": false, "managed": true, "disabled_boot_architectures": [],
        "resource_uri": format!("{API}subnets/{}/", subnet.id),
    })
}

fn disk(machine: &Machine, index: u8, disk: &Disk) -> Value {
    let (id, name) = (machine.number * 16 + u64::from(index), format!("sd{}", char::from(b'a' + index % 26)));
    let uri = format!("{API}nodes/{}/blockdevices/{id}/", machine.id);
    let uuid = format!("00000000-0000-4000-a000-{id:012x}");
    let partition = |(part, mount): (u64, &String)| {
        let filesystem =
            json!({"fstype": "ext4", "label": "", "uuid": uuid, "mount_point": mount, "mount_options": null});
        json!({
            "id": id * 4 + part, "type": "partition", "size": disk.bytes / disk.mounts.len() as u64, "uuid": uuid,
            "bootable": part == 1, "tags": [], "system_id": machine.id, "device_id": id,
            "filesystem": (!mount.is_empty()).then_some(filesystem),
            "used_for": format!("ext4 formatted filesystem mounted at {mount}"),
            "path": format!("/dev/disk/by-dname/{name}-part{part}"), "resource_uri": format!("{uri}partition/{part}"),
        })
    };
    let blank = disk.mounts.is_empty();
    let mut row = json!({
        "id": id, "name": name, "type": "physical", "size": disk.bytes, "tags": disk.tags, "system_id": machine.id,
        "storage_pool": disk.storage_pool, "filesystem": null, "partition_table_type": (!blank).then_some("GPT"),
        "used_size": if blank { 0 } else { disk.bytes }, "available_size": if blank { disk.bytes } else { 0 },
        "used_for": if blank { "Unused" } else { "GPT partitioned" }, "block_size": 512, "numa_node": 0, "uuid": null,
        "model": "HARDDISK", "serial": format!("S{id:08}"), "firmware_version": null, "resource_uri": uri,
        "id_path": format!("/dev/disk/by-id/scsi-HARDDISK_S{id:08}"), "path": format!("/dev/disk/by-dname/{name}"),
    });
    row["partitions"] = (1..).zip(&disk.mounts).map(partition).collect();
    row
}

fn unvarying() -> Value {
    let each = |names: &str, value: Value| names.split_whitespace().map(|name| (name, value.clone())).collect();
    let gateway = json!({"gateway_ip": null, "link_id": null});
    let mut row = json!({
        "node_type": 0, "node_type_name": "Machine", "description": "", "error_description": "", "status_action": "",
        "osystem": "ubuntu", "distro_series": "noble", "hwe_kernel": "ga-24.04", "bios_boot_method": "uefi",
        "default_gateways": {"ipv4": gateway, "ipv6": gateway},
        "domain": {"id": 0, "name": "maas", "authoritative": true, "ttl": null, "is_default": true},
    });
    row["hardware_info"] = each(HARDWARE_FIELDS, json!("Unknown"));
    for (names, value) in [(NULL_FIELDS, Value::Null), (EMPTY_LISTS, json!([])), (FALSE_FIELDS, json!(false))] {
        extend(&mut row, each(names, value));
    }
    for test in TESTS.split(' ') {
        extend(&mut row, json!({format!("{test}_status"): -1, format!("{test}_status_name"): "Unknown"}));
    }
    row
}

fn indented(row: &Value) -> String {
    let mut bytes = Vec::new();
    let written = row.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b"    ")));
    written.ok().and_then(|()| String::from_utf8(bytes).ok()).unwrap_or_default()
}
