//! A server as Nova sends it, and as we keep it.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use super::keystone::Entity;
use super::wire::Size;
use crate::cloud::ServerProblem;
use crate::cloud::http::or_default;
use crate::estate::{Detail, Interner, Machine, Phase, Server, Shape, Text, without_secrets};

const MAX_FAULT_CHARS: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireServer {
    id: Text,
    name: Text,
    status: Text,
    tenant_id: Text,
    user_id: Text,
    created: Text,
    updated: Text,
    flavor: Option<WireShape>,
    /// An empty string for a server that boots from a volume.
    image: serde_json::Value,
    #[serde(rename = "hostId")]
    host_id: Text,
    #[serde(rename = "OS-EXT-AZ:availability_zone")]
    zone: Text,
    #[serde(rename = "OS-EXT-SRV-ATTR:host")]
    host: Text,
    #[serde(rename = "OS-EXT-SRV-ATTR:hypervisor_hostname")]
    node: Text,
    #[serde(rename = "OS-EXT-STS:task_state")]
    task: Text,
    pinned_availability_zone: Text,
    locked: Option<bool>,
    locked_reason: Text,
    #[serde(deserialize_with = "or_default")]
    tags: Vec<Text>,
    #[serde(deserialize_with = "or_default")]
    metadata: BTreeMap<Text, Text>,
    #[serde(deserialize_with = "or_default")]
    addresses: BTreeMap<Text, Vec<Address>>,
    #[serde(deserialize_with = "or_default")]
    security_groups: Vec<Entity>,
    fault: Option<Fault>,
}

#[derive(Deserialize)]
struct WireShape {
    #[serde(default)]
    original_name: Text,
    vcpus: u64,
    ram: u64,
    disk: u64,
    #[serde(default)]
    ephemeral: Size,
    #[serde(default)]
    swap: Size,
    #[serde(default, deserialize_with = "or_default")]
    extra_specs: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
struct Address {
    #[serde(default)]
    addr: Text,
}

#[derive(Deserialize)]
struct Fault {
    #[serde(default)]
    message: Text,
}

/// What one reply says of one server.
pub struct ServerRecord {
    pub id: Text,
    pub node: Option<Text>,
    pub state: ServerState,
}

pub enum ServerState {
    Usable(Arc<Machine>),
    Deleted,
    Unusable(ServerProblem),
}

impl WireServer {
    pub fn into_record(mut self, interner: &mut Interner) -> ServerRecord {
        let (id, node) = (self.id.clone(), self.node.clone().filled());
        let lacks = |field| ServerState::Unusable(ServerProblem::MissingField(field));
        let state = match (self.status.as_str(), self.flavor.take(), self.locked) {
            _ if id.is_empty() => lacks("id"),
            ("", ..) => lacks("status"),
            ("DELETED" | "SOFT_DELETED", ..) => ServerState::Deleted,
            ("UNKNOWN", _, None) => ServerState::Unusable(ServerProblem::CellDown),
            (_, None, _) => lacks("flavor"),
            // Nova lets an admin delete a locked server, so an unknown lock state must not count as unlocked.
            (_, _, None) => lacks("locked"),
            (_, Some(shape), Some(locked)) => ServerState::Usable(interner.machine(self.machine(shape, locked))),
        };
        ServerRecord { id, node, state }
    }

    fn phase(&self) -> Phase {
        match self.status.as_str() {
            _ if self.task.ends_with("deleting") => Phase::Releasing,
            "ERROR" => Phase::Failed,
            "BUILD" | "REBUILD" => Phase::Deploying,
            "SHUTOFF" | "SHELVED" | "SHELVED_OFFLOADED" | "PAUSED" | "SUSPENDED" => Phase::Stopped,
            _ => Phase::Running,
        }
    }

    fn machine(self, flavor: WireShape, locked: bool) -> Machine {
        let shape = Shape {
            name: flavor.original_name,
            vcpus: flavor.vcpus,
            ram_mib: flavor.ram,
            root_gb: flavor.disk,
            ephemeral_gb: flavor.ephemeral.0,
            swap_mib: flavor.swap.0,
            specs: flavor.extra_specs,
        };
        let (created, updated) = (self.created.parse::<Timestamp>().ok(), self.updated.parse().ok());
        let phase = self.phase();
        let fault = self.fault.map(|fault| fault.message.trim().chars().take(MAX_FAULT_CHARS).collect::<String>());
        let security_groups = self.security_groups.into_iter().map(|group| group.name).sorted().dedup();
        Machine {
            id: self.id,
            name: self.name,
            phase,
            since: if phase == Phase::Deploying && self.status == "BUILD" { created } else { updated },
            held_since: created,
            status: self.status,
            zone: self.zone.filled(),
            pool: None,
            host: self.host.filled(),
            owner: self.tenant_id.filled(),
            cores: shape.vcpus,
            memory_mib: shape.ram_mib,
            locked,
            tags: self.tags.into_iter().sorted().collect(),
            marks: without_secrets(self.metadata),
            addresses: self.addresses.into_values().flatten().filter_map(|address| address.addr.filled()).collect(),
            fault: fault.and_then(|fault| Text::from(fault).filled()),
            detail: Detail::Nova(Server {
                shape: Arc::new(shape),
                pinned_zone: self.pinned_availability_zone.filled(),
                node: self.node.filled(),
                host_key: self.host_id.filled(),
                task: self.task.filled(),
                lock_reason: self.locked_reason.filled(),
                boots_from_volume: self.image == "",
                image: self.image["id"].as_str().map(Text::from),
                user_id: self.user_id.filled(),
                security_groups: security_groups.collect(),
            }),
        }
    }
}
