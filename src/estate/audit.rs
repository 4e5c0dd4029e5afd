//! Where Nova and Placement disagree, and migrations that have not ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Text;

/// A server whose allocation in Placement does not match what Nova says of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub server: Text,
    pub name: Text,
    /// The host that has the wrong allocation, or that lacks the right one.
    pub host: Text,
    pub kind: MismatchKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MismatchKind {
    /// The server is not on this host. `providers` are the UUIDs of the host's providers that hold the resources.
    OldHost {
        providers: Vec<Text>,
        resources: BTreeMap<Text, u64>,
    },
    /// The server is on this host, and holds nothing there. `other_providers` are those where it does hold something.
    NoAllocation {
        other_providers: Vec<Text>,
    },
    SoftDeleted {
        resources: BTreeMap<Text, u64>,
    },
}

/// A compute service that is up and has a resource provider, but that Nova does not list as a hypervisor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnmappedHost {
    pub service: Text,
    pub provider: Text,
    pub is_enabled: bool,
}

/// A migration or resize that is under way, or that waits to be confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenMigration {
    pub id: u64,
    pub is_live: bool,
    /// Nova's word, such as `queued`, `running` or `finished`.
    pub status: Text,
    pub from: Text,
    /// `None` until the scheduler has chosen it, and in old snapshots.
    #[serde(default)]
    pub to: Option<Text>,
    /// A change of flavor, or an evacuation, and no plain migration.
    #[serde(default)]
    pub is_resize: bool,
}
