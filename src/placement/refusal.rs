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
        found: Text,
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
        servers: usize,
        most: usize,
    },
    HasGroupMembers {
        members: usize,
    },
    NoGroupMember,
    TooBusy {
        busy: usize,
        most: usize,
    },
    /// None of the servers of the hint `same_host` is on it.
    LacksNamedServer,
    HasNamedServer {
        server: Text,
    },
    OtherArchitecture {
        has: Text,
        needed: Text,
    },
    OtherHypervisor {
        has: Text,
        needed: Text,
    },
    HypervisorVersion {
        has: Text,
        needed: Text,
    },
    OtherImageProperty {
        key: Text,
        allowed: Text,
        found: Text,
    },
    IsolatedHost,
    NotAnIsolatedHost,
    NotForPreemptibles {
        aggregate: Text,
    },
    NoNuma,
    NoProviderWithTraits {
        class: Text,
        traits: Vec<Text>,
    },
    AllReserved {
        class: Text,
    },
    /// Ironic reserves the whole inventory of a node that is not available.
    NodeReserved,
    NodeInUse,
    /// The UUIDs of the provider and of the compute node differ.
    StaleProvider {
        provider: Text,
        node: Text,
    },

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
            Self::TooBusy { .. } | Self::AllReserved { .. } | Self::NodeReserved | Self::NodeInUse => true,
            Self::StaleProvider { .. } => true,
            _ => false,
        }
    }

    /// Whether the cause is the request's image or its choice of hosts, and not its flavor.
    pub fn is_due_to_request(&self) -> bool {
        use Refusal::*;
        matches!(
            self,
            OtherHost
                | Excluded
                | OutsideReservation
                | LacksNamedServer
                | HasNamedServer { .. }
                | OtherArchitecture { .. }
                | OtherHypervisor { .. }
                | HypervisorVersion { .. }
                | OtherImageProperty { .. }
                | IsolatedHost
                | NotAnIsolatedHost
        )
    }
}
