//! An orchestrator's list of machines, in terms common to all of them. Snapshots store these types.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::manifest::{Object, Origin};
use super::templates::{Lineage, Templates};
use crate::estate::{CloudKind, Text};
use crate::request::Requirements;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    #[serde(deserialize_with = "crate::estate::read_without_secrets")]
    pub file: Text,
    pub coverage: Coverage,
    /// The file's time or the command's start, by our clock. The export may be much older, but is not newer.
    #[serde(rename = "taken")]
    pub received: Timestamp,
    pub scope: Scope,
    pub entries: Vec<Arc<Entry>>,
    /// By `Tracker::model_or_cluster`.
    #[serde(default)]
    pub states: BTreeMap<Text, State>,
    /// Cluster API's objects other than machines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Object>,
    /// It is a Terraform plan that creates machines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub creates_machines: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    Complete,
    Undeclared,
    /// The user declared it complete, but the export shows that it is filtered or cut short.
    Cut,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Model(Text),
    Clusters(Templates),
    Resources,
}

/// What an export says about one model or cluster as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// The newest time written in it, by the orchestrator's clock. The export is no older than this.
    pub newest_time: Option<Timestamp>,
    /// Paused, suspended or being moved, so its list of machines is not being kept up.
    pub is_paused: bool,
    /// It counts more machines than it lists.
    pub counts_more: bool,
    pub applications: BTreeSet<Text>,
    /// The ends of the model's UUID, which Juju puts in the names of containers.
    pub uuid_endings: BTreeSet<Text>,
}

/// One machine, as an export lists it or as its marks describe it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub tracker: Tracker,
    pub key: Key,
    pub label: Text,
    pub cloud: Option<CloudKind>,
    #[serde(rename = "wish")]
    pub requirements: Option<Arc<Requirements>>,
    /// Where to look for the request, when the machine's own record has lost it.
    pub lineage: Option<Box<Lineage>>,
    /// The zone that the orchestrator saw when it took the machine.
    pub first_zone: Option<Text>,
    pub groups: Vec<Membership>,
    pub workloads: Vec<Text>,
    pub is_controller: bool,
    /// The orchestrator is removing it.
    pub is_leaving: bool,
    /// The addresses and host names of a machine that was added over SSH. It has no id of the cloud's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manual_hosts: Vec<Text>,
    #[serde(default)]
    pub health: Health,
    /// When Cluster API made its Machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    /// Terraform has made its replacement, and has yet to destroy it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deposed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Box<Site>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
}

/// Whether the orchestrator is in touch with the machine: its Juju agent, or its Kubernetes node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Down,
    /// The export does not say, or the machine is still starting.
    #[default]
    Unknown,
    Up,
}

/// What an export shows of which cloud a machine is in. One export can span several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    /// Terraform's provider, with its alias.
    pub provider: Option<Text>,
    pub region: Option<Text>,
    /// Where the orchestrator last saw the machine.
    pub zone: Option<Text>,
}

/// How to find a listed machine on its cloud.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    Id(Text),
    /// Cluster API learns the id only once the machine runs.
    Name(Text),
    /// A Juju machine number, in the model with this name or UUID.
    Number {
        model: Text,
        number: Text,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Membership {
    pub name: Text,
    pub control_plane: bool,
}

/// An orchestrator's own name for a machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tracker {
    Juju { controller: Option<Text>, model: Text, number: Option<Text> },
    ClusterApi { namespace: Option<Text>, cluster: Text, role: Role, machine: Option<Text> },
    Terraform { address: Text, resource: Resource },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
pub enum Orchestrator {
    Juju,
    #[strum(to_string = "Cluster API")]
    ClusterApi,
    Terraform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    #[strum(to_string = "control plane")]
    ControlPlane,
    Worker,
    Bastion,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    MaasInstance,
    /// Terraform only composes it. Someone else deploys it.
    MaasVm,
    JujuMachine,
    Server,
}

impl Export {
    pub fn new(file: Text, complete: bool, received: Timestamp) -> Export {
        let coverage = if complete { Coverage::Complete } else { Coverage::Undeclared };
        Export {
            file,
            coverage,
            received,
            scope: Scope::Resources,
            entries: Vec::new(),
            states: BTreeMap::new(),
            objects: Vec::new(),
            creates_machines: false,
        }
    }

    /// What the export shows outweighs the user's word that it is complete.
    pub fn note_cut(&mut self) {
        if self.coverage == Coverage::Complete {
            self.coverage = Coverage::Cut;
        }
    }
}

impl Entry {
    pub fn new(tracker: Tracker, key: Key, cloud: Option<CloudKind>) -> Entry {
        Entry {
            label: tracker.label(),
            tracker,
            key,
            cloud,
            requirements: None,
            lineage: None,
            first_zone: None,
            groups: Vec::new(),
            workloads: Vec::new(),
            is_controller: false,
            is_leaving: false,
            manual_hosts: Vec::new(),
            health: Health::Unknown,
            created: None,
            is_deposed: false,
            site: None,
            origin: None,
        }
    }

    pub fn id(&self) -> Option<&Text> {
        match &self.key {
            Key::Id(id) => Some(id),
            Key::Name(_) | Key::Number { .. } => None,
        }
    }

    pub fn may_be_on(&self, cloud: CloudKind) -> bool {
        self.cloud.is_none_or(|own| own == cloud)
    }

    pub fn expects_deployment(&self) -> bool {
        !self.is(Resource::MaasVm)
    }

    pub fn is(&self, kind: Resource) -> bool {
        matches!(self.tracker, Tracker::Terraform { resource, .. } if resource == kind)
    }
}

impl Tracker {
    pub fn orchestrator(&self) -> Orchestrator {
        match self {
            Tracker::Juju { .. } => Orchestrator::Juju,
            Tracker::ClusterApi { .. } => Orchestrator::ClusterApi,
            Tracker::Terraform { .. } => Orchestrator::Terraform,
        }
    }

    fn label(&self) -> Text {
        match self {
            Tracker::Juju { model, .. } => format!("juju {model}").into(),
            Tracker::ClusterApi { cluster, .. } => format!("capi {cluster}").into(),
            Tracker::Terraform { .. } => "terraform".into(),
        }
    }

    /// The model's name, or the cluster's as its security groups have it.
    pub(super) fn model_or_cluster(&self) -> Option<Text> {
        match self {
            Tracker::Juju { model, .. } => Some(model.clone()),
            Tracker::ClusterApi { namespace, cluster, .. } => Some(full_cluster_name(namespace.as_ref(), cluster)),
            Tracker::Terraform { .. } => None,
        }
    }

    pub(super) fn juju_number(&self) -> Option<u64> {
        let Tracker::Juju { number, .. } = self else { return None };
        number.as_ref()?.parse().ok()
    }

    pub(super) fn role(&self) -> Option<Role> {
        match self {
            Tracker::ClusterApi { role, .. } => Some(*role),
            Tracker::Juju { .. } | Tracker::Terraform { .. } => None,
        }
    }
}

pub fn full_cluster_name(namespace: Option<&Text>, cluster: &str) -> Text {
    format!("{}-{cluster}", namespace.map_or("default", Text::as_str)).into()
}

impl Role {
    /// The group of the machines that have this role.
    pub(super) fn group(self, cluster: &str, deployment: Option<&Text>) -> Option<Membership> {
        let part = match self {
            Role::ControlPlane => "control-plane",
            Role::Worker => deployment.map_or("workers", |name| name),
            Role::Bastion => return None,
        };
        Some(Membership { name: format!("{cluster}/{part}").into(), control_plane: self == Role::ControlPlane })
    }
}
