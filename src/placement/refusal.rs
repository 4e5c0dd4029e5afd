//! Why a host would not take a VM, or would give one that is not as asked.

use serde::Serialize;

use super::funnel::Constraint;
use crate::estate::Text;

/// `class` is a resource class, such as `VCPU`, and amounts are in its unit. `key` is the whole key of an extra spec.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Refusal {
    Down,
    Disabled {
        reason: Option<Text>,
    },
    Reserved,
    OtherZone {
        zone: Text,
    },
    OtherPool,
    /// MAAS would label the composed VM with the zone `default`.
    DefaultZoneLabel,
    /// A composed VM would not get the hostname that was asked for.
    NewName,
    /// A composed VM may not meet this constraint, which MAAS does not check when it composes.
    MayBreak {
        constraint: Constraint,
    },
    OtherHost,
    Excluded,
    NoInventory {
        class: Text,
    },
    NotEnoughFree {
        class: Text,
        free: u64,
        capacity: u64,
        needed: u64,
    },
    TooBig {
        class: Text,
        most: u64,
        needed: u64,
    },
    TooSmall {
        class: Text,
        least: u64,
        needed: u64,
    },
    NotAMultiple {
        class: Text,
        step: u64,
        needed: u64,
    },

    // Nova.
    LacksTrait {
        key: Text,
    },
    ForbiddenTrait {
        key: Text,
    },
    Capability {
        key: Text,
        wanted: Text,
    },
    Metadata {
        key: Text,
        wanted: Text,
        found: Option<Text>,
    },
    OtherProjects {
        aggregate: Text,
    },
    OutsideProjectAggregates,
    /// Nova has the host in this aggregate, and Placement does not.
    MissingInPlacement {
        aggregate: Text,
    },
    Isolated {
        aggregate: Text,
        key: Text,
    },
    OtherFlavors,
    OutsideReservation,
    ServerLimit {
        most: usize,
    },
    HasGroupMembers {
        members: usize,
    },
    NoGroupMember,

    // MAAS.
    HostType {
        name: Text,
    },
    LacksTag {
        tag: Text,
    },
    ExcludedTags,
    LacksArchitecture {
        architecture: Text,
    },
    NotEnoughStorage {
        pool: Text,
        free_bytes: u64,
        needed_bytes: u64,
    },
    NoStorage,
    DiskTooSmall,
    /// The VM host is linked to no machine, so MAAS does not know its networks.
    NoMachine,
    HiddenMachine,
    LacksInterface {
        interface: Text,
    },
    NoDhcp,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HostRefusal {
    pub host: Text,
    pub refusal: Refusal,
}

impl Refusal {
    /// Whether the host could pass later, with no change to the flavor, its hardware or its aggregates.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::NotEnoughFree { capacity, needed, .. } => needed <= capacity,
            Self::Down | Self::Disabled { .. } | Self::Reserved | Self::NotEnoughStorage { .. } => true,
            Self::ServerLimit { .. } | Self::HasGroupMembers { .. } | Self::NoGroupMember => true,
            _ => false,
        }
    }
}
