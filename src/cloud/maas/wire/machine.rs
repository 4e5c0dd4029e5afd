//! A row of `machines/`.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::{LabelIds, Named, Vlan};
use crate::estate::{self, Detail, DiskRole, MaasMachine, Phase, Text, without_secrets};

#[derive(Default, Deserialize)]
pub struct Machine {
    pub(super) system_id: Text,
    pub(super) status: u8,
    pub(super) status_name: Option<Text>,
    pub(super) status_message: Option<Text>,
    pub(super) error_description: Option<Text>,
    pub(super) hostname: Option<Text>,
    pub(super) domain: Option<Named>,
    pub(super) zone: Option<Named>,
    pub(super) pool: Option<Named>,
    pub(super) pod: Option<Named>,
    pub(super) virtualmachine_id: Option<u64>,
    pub(super) owner: Option<Text>,
    pub(super) locked: Option<bool>,
    pub(super) cpu_count: Option<u64>,
    pub(super) cpu_speed: Option<u64>,
    pub(super) memory: Option<u64>,
    pub(super) architecture: Option<Text>,
    pub(super) power_type: Option<Text>,
    pub(super) power_state: Option<Text>,
    pub(super) current_commissioning_result_id: Option<Text>,
    pub(super) tag_names: Option<Vec<Text>>,
    pub(super) workload_annotations: Option<BTreeMap<Text, Text>>,
    pub(super) owner_data: Option<BTreeMap<Text, Text>>,
    pub(super) ip_addresses: Option<Vec<Text>>,
    pub(super) interface_set: Option<Vec<Interface>>,
    pub(super) blockdevice_set: Option<Vec<Disk>>,
}

#[derive(Deserialize)]
pub struct Device {
    hostname: Text,
    parent: Option<Parent>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Parent {
    Id(Text),
    Node { system_id: Text },
}

impl Device {
    /// Its parent's system id and its own hostname. `None` when it has no parent.
    pub fn with_parent(self) -> Option<(Text, Text)> {
        let (Parent::Id(parent) | Parent::Node { system_id: parent }) = self.parent?;
        Some((parent, self.hostname))
    }
}

/// A machine, a controller or a device.
#[derive(Deserialize)]
pub struct Node {
    node_type: Option<u8>,
    interface_set: Option<Vec<Interface>>,
}

impl Node {
    /// `None` for a machine.
    pub fn controller_interfaces(self) -> Option<Vec<estate::Interface>> {
        let interfaces = self.interface_set.into_iter().flatten().sorted_by_key(|interface| interface.id);
        (self.node_type? != 0).then(|| interfaces.map(Into::into).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Interface {
    id: Option<u64>,
    name: Text,
    #[serde(rename = "type")]
    kind: Text,
    tags: Option<Vec<Text>>,
    link_speed: Option<u64>,
    vlan: Option<Vlan>,
    links: Option<Vec<Link>>,
}

#[derive(Deserialize)]
struct Link {
    subnet: Option<Numbered>,
}

#[derive(Deserialize)]
struct Numbered {
    id: u64,
}

#[derive(Deserialize)]

pub(super) struct Disk {
    size: Option<u64>,
    tags: Option<Vec<Text>>,
    partition_table_type: Option<Text>,
    filesystem: Option<Filesystem>,
    partitions: Option<Vec<Partition>>,
}

#[derive(Deserialize)]
struct Partition {
    filesystem: Option<Filesystem>,
}

#[derive(Deserialize)]
struct Filesystem {
    mount_point: Option<Text>,
}

/// A machine, with what the mirror needs to follow it.
#[derive(PartialEq)]
pub struct Row {
    pub machine: Arc<estate::Machine>,
    /// MAAS sorts machines by an id that it does not show. The id of the first interface is made at the same time, and
    /// so gives nearly the same order.
    pub rank: u64,
    pub host_id: Option<Text>,
    pub vm_id: Option<u64>,
    pub label_ids: LabelIds,
}

/// MAAS's order varies from one read to the next.
pub(super) fn sorted(items: Option<Vec<Text>>) -> Vec<Text> {
    items.into_iter().flatten().sorted().collect()
}

fn name(named: Option<Named>) -> Option<Text> {
    named.and_then(|named| named.name.filled())
}

impl Machine {
    fn phase(&self) -> Phase {
        let owned = self.owner.as_ref().is_some_and(|owner| !owner.is_empty());
        match self.status {
            2 | 3 | 8 | 11 | 13 | 15 | 18 | 20 | 22 => Phase::Failed,
            4 => Phase::Ready,
            5 | 10 => Phase::Allocated,
            6 if self.power_state.as_deref() == Some("off") => Phase::Stopped,
            6 => Phase::Running,
            9 => Phase::Deploying,
            12 | 14 => Phase::Releasing,
            // Rescue mode, or a status newer than this program.
            16.. if owned && self.status != 21 => Phase::Stopped,
            _ => Phase::Preparing,
        }
    }

    pub fn into_row(self) -> (Text, Row) {
        let phase = self.phase();
        let label_ids = LabelIds::of(self.zone.as_ref(), self.pool.as_ref());
        let interfaces = self.interface_set.into_iter().flatten().sorted_by_key(|interface| interface.id).collect_vec();
        let rank = interfaces.iter().find_map(|interface| interface.id).unwrap_or(u64::MAX);
        let host_id = self.pod.as_ref().and_then(|pod| pod.id.clone().filled());
        let fault = self.error_description.and_then(Text::filled).or(self.status_message.and_then(Text::filled));
        let detail = MaasMachine {
            status_code: self.status,
            domain: name(self.domain).unwrap_or_default(),
            architecture: self.architecture.unwrap_or_default(),
            power_type: self.power_type.unwrap_or_default(),
            power_state: self.power_state.unwrap_or_default(),
            cpu_mhz: self.cpu_speed.unwrap_or_default(),
            commissioned: self.current_commissioning_result_id.is_some(),
            interfaces: interfaces.into_iter().map(Into::into).collect(),
            disks: self.blockdevice_set.into_iter().flatten().map(Into::into).collect(),
            is_summary: false,
        };
        let machine = estate::Machine {
            id: self.system_id.clone(),
            name: self.hostname.and_then(Text::filled).unwrap_or_else(|| self.system_id.clone()),
            status: self.status_name.unwrap_or_else(|| format!("Status {}", self.status).into()),
            phase,
            zone: name(self.zone),
            pool: name(self.pool),
            host: name(self.pod),
            owner: self.owner.and_then(Text::filled),
            cores: self.cpu_count.unwrap_or_default(),
            memory_mib: self.memory.unwrap_or_default(),
            locked: self.locked.unwrap_or_default(),
            tags: sorted(self.tag_names),
            marks: without_secrets(self.workload_annotations.or(self.owner_data).unwrap_or_default()),
            addresses: sorted(self.ip_addresses),
            fault: fault.filter(|_| phase == Phase::Failed),
            since: None,
            held_since: None,
            detail: Detail::Maas(Arc::new(detail)),
        };
        (self.system_id, Row { machine: Arc::new(machine), rank, host_id, vm_id: self.virtualmachine_id, label_ids })
    }
}

impl From<Interface> for estate::Interface {
    fn from(interface: Interface) -> Self {
        let subnets = interface.links.into_iter().flatten().filter_map(|link| Some(link.subnet?.id));
        estate::Interface {
            name: interface.name,
            kind: interface.kind,
            tags: sorted(interface.tags),
            link_speed: interface.link_speed.unwrap_or_default(),
            vlan: interface.vlan.map(|Vlan { vid, fabric, space, dhcp_on }| estate::Vlan {
                vid: vid.unwrap_or_default(),
                fabric,
                space,
                dhcp: dhcp_on.unwrap_or_default(),
            }),
            subnets: subnets.sorted().dedup().collect(),
        }
    }
}

impl From<Disk> for estate::Disk {
    fn from(disk: Disk) -> Self {
        let on_partitions = disk.partitions.iter().flatten().flat_map(|partition| &partition.filesystem);
        let role = if disk.filesystem.iter().chain(on_partitions).any(|fs| fs.mount_point.as_deref() == Some("/")) {
            DiskRole::Root
        } else if disk.filesystem.is_none() && disk.partition_table_type.is_none() {
            DiskRole::Blank
        } else {
            DiskRole::Used
        };
        estate::Disk { bytes: disk.size.unwrap_or_default(), tags: sorted(disk.tags), role }
    }
}
