//! An orchestrator's list of machines, in terms common to all of them.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::plans::{Lineage, Plans};
use crate::estate::words::{counted, shell};
use crate::estate::{CloudKind, Text};
use crate::request::Requirements;

/// Enough that some still exist and carry their marks.
const SAMPLES: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    pub file: Text,
    pub coverage: Coverage,
    /// It was made no later than this, by our clock.
    pub taken: Timestamp,
    pub scope: Scope,
    pub entries: Vec<Arc<Entry>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    Complete,
    Undeclared,
    /// Declared complete, but visibly not.
    Cut,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Model(Text),
    Clusters(Plans),
    Resources,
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

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tracker {
    Juju { controller: Option<Text>, model: Text, number: Option<Text> },
    ClusterApi { namespace: Option<Text>, cluster: Text, role: Role, machine: Option<Text> },
    Terraform { address: Text, resource: Resource },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    ControlPlane,
    Worker,
    Bastion,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    MaasInstance,
    /// Only composed: someone else deploys it.
    MaasVm,
    JujuMachine,
    Server,
}

impl Export {
    pub fn new(file: Text, complete: bool, taken: Timestamp) -> Export {
        let coverage = if complete { Coverage::Complete } else { Coverage::Undeclared };
        Export { file, coverage, taken, scope: Scope::Resources, entries: Vec::new() }
    }

    pub fn summary(&self) -> String {
        let machines = counted(self.entries.len(), "machine");
        let complete = if self.coverage == Coverage::Complete { ", complete" } else { "" };
        match &self.scope {
            Scope::Model(model) => format!("Juju model {model}, {machines}{complete}"),
            Scope::Clusters(plans) => {
                format!("Cluster API, {machines}, {}{complete}", counted(plans.templates(), "template"))
            }
            Scope::Resources => format!("Terraform, {machines}"),
        }
    }

    pub fn sample_ids(&self) -> Vec<Text> {
        let staying = self.entries.iter().filter(|entry| !entry.is_leaving);
        let ids = staying.filter_map(|entry| Some((entry.tracker.cluster_mark(), entry.id()?)));
        let by_cluster = ids.into_group_map().into_iter().sorted();
        by_cluster.flat_map(|(_, ids)| ids.into_iter().take(SAMPLES).cloned()).collect()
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
        }
    }

    pub fn id(&self) -> Option<&Text> {
        match &self.key {
            Key::Id(id) => Some(id),
            _ => None,
        }
    }

    pub fn expects_deployment(&self) -> bool {
        !self.is(Resource::MaasVm)
    }

    pub fn is(&self, kind: Resource) -> bool {
        matches!(self.tracker, Tracker::Terraform { resource, .. } if resource == kind)
    }
}

impl Tracker {
    fn label(&self) -> Text {
        match self {
            Tracker::Juju { model, .. } => format!("juju {model}").into(),
            Tracker::ClusterApi { cluster, .. } => format!("capi {cluster}").into(),
            Tracker::Terraform { .. } => "terraform".into(),
        }
    }

    /// The cluster as its security groups name it.
    pub fn cluster_mark(&self) -> Option<Text> {
        match self {
            Tracker::ClusterApi { namespace, cluster, .. } => {
                Some(format!("{}-{cluster}", namespace.as_deref().unwrap_or("default")).into())
            }
            _ => None,
        }
    }

    /// Never with `--force`: Juju's refusal to remove a machine that holds units is worth having.
    pub fn command(&self) -> Option<String> {
        Some(match self {
            Tracker::Juju { controller, model, number } => {
                let model = controller.iter().chain([model]).join(":");
                shell(["juju", "remove-machine", "-m", &model, number.as_ref()?])
            }
            Tracker::ClusterApi { namespace, machine, .. } => {
                let namespace = namespace.iter().flat_map(|namespace| ["-n", namespace]);
                shell(["kubectl"].into_iter().chain(namespace).chain(["delete", "machine", machine.as_ref()?]))
            }
            Tracker::Terraform { address, .. } => shell(["terraform", "apply", &format!("-replace={address}")]),
        })
    }
}

impl fmt::Display for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Tracker::Juju { model, number: Some(number), .. } => write!(f, "Juju model {model}, machine {number}"),
            Tracker::Juju { model, .. } => write!(f, "Juju model {model}"),
            Tracker::ClusterApi { cluster, role, .. } => write!(f, "Cluster API cluster {cluster}, {}", role.name()),
            Tracker::Terraform { address, .. } => write!(f, "Terraform {address}"),
        }
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::ControlPlane => "control plane",
            Role::Worker => "worker",
            Role::Bastion => "bastion",
        }
    }

    /// The peers of a machine in this role.
    pub fn group(self, cluster: &str, deployment: Option<&Text>) -> Option<Membership> {
        let part = match self {
            Role::ControlPlane => "control-plane",
            Role::Worker => deployment.map_or("workers", |name| name),
            Role::Bastion => return None,
        };
        Some(Membership { name: format!("{cluster}/{part}").into(), control_plane: self == Role::ControlPlane })
    }
}
