//! Why a host would not take a VM. A refusal holds figures, and becomes a sentence only when it is shown.

use std::fmt;

use crate::estate::words::counted;
use crate::estate::{HostState, Text, figure, quantity};

/// Reads as the rest of a sentence about the host: `lacks trait CUSTOM_GPU`.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    State(HostState),
    InZone(Text),
    OutsidePool,
    /// A composed VM would be labelled zone `default`.
    Mislabels,
    /// A composed VM would get a new name.
    NewName,
    NotNamed,
    Excluded,
    NoInventory(Text),
    Short {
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
    Uneven {
        class: Text,
        step: u64,
        needed: u64,
    },
    /// These three hold the whole key of the extra spec.
    LacksTrait(Text),
    HasTrait(Text),
    Capability {
        key: Text,
        wanted: Text,
    },
    Metadata {
        key: Text,
        wanted: Text,
        found: Option<Text>,
    },
    OtherTenant(Text),
    OutsideTenant,
    Unmirrored(Text),
    Isolated {
        aggregate: Text,
        key: Text,
    },
    OtherFlavors,
    OutsideReservation,
    Crowded {
        most: usize,
    },
    HasMembers(usize),
    HasNoMember,
    Kind(Text),
    LacksTag(Text),
    HasTags,
    LacksArchitecture(Text),
    Storage {
        pool: Text,
        free_bytes: u64,
        needed_bytes: u64,
    },
    NoStorage,
    TinyDisk,
    NoMachine,
    HiddenMachine,
    LacksInterface(Text),
    NoDhcp,
}

impl Refusal {
    /// Whether it could pass with no change to the flavor, the host's hardware or its aggregates.
    pub fn is_temporary(&self) -> bool {
        use Refusal::*;
        match self {
            Short { capacity, needed, .. } => needed <= capacity,
            other => matches!(other, State(_) | Storage { .. } | Crowded { .. } | HasMembers(_) | HasNoMember),
        }
    }
}

fn unscoped(key: &str) -> &str {
    key.split_once(':').map_or(key, |(_, name)| name)
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use Refusal::*;
        match self {
            State(state) => write!(f, "is {}", state.obstacle().unwrap_or_default()),
            InZone(zone) => write!(f, "is in zone {zone}"),
            OutsidePool => write!(f, "is not in the pool asked for"),
            Mislabels => write!(f, "its VM would be labelled zone default"),
            NewName => write!(f, "its VM would get a new name"),
            NotNamed => write!(f, "is not the host asked for"),
            Excluded => write!(f, "is excluded by name"),
            NoInventory(class) => write!(f, "has no {class}"),
            Short { class, free, capacity, needed } => {
                let (free, capacity) = (quantity(class, *free), figure(class, *capacity));
                write!(f, "has {free} free of {capacity}, needs {}", figure(class, *needed))
            }
            TooBig { class, most, needed } => {
                write!(f, "gives one VM at most {}, needs {}", quantity(class, *most), figure(class, *needed))
            }
            TooSmall { class, least, needed } => {
                write!(f, "gives one VM at least {}, not {}", quantity(class, *least), figure(class, *needed))
            }
            Uneven { class, step, needed } => {
                write!(f, "gives out {} at a time, needs {}", quantity(class, *step), figure(class, *needed))
            }
            LacksTrait(key) => write!(f, "lacks trait {}", unscoped(key)),
            HasTrait(key) => write!(f, "has the forbidden trait {}", unscoped(key)),
            Capability { key, wanted } => write!(f, "fails {} {wanted}", unscoped(key)),
            Metadata { key, wanted, found: None } => write!(f, "is in no aggregate with {}={wanted}", unscoped(key)),
            Metadata { key, wanted, found: Some(found) } => write!(f, "has {}={found}, needs {wanted}", unscoped(key)),
            OtherTenant(aggregate) => write!(f, "is kept for other projects by aggregate {aggregate}"),
            OutsideTenant => write!(f, "is outside the project's own aggregates"),
            Unmirrored(aggregate) => {
                write!(
                    f,
                    "is in aggregate {aggregate} in Nova, but not in Placement (nova-manage placement sync_aggregates)"
                )
            }
            Isolated { aggregate, key } => {
                write!(f, "is kept by aggregate {aggregate} for flavors that require {}", unscoped(key))
            }
            OtherFlavors => write!(f, "is kept for other flavors by its instance_type metadata"),
            OutsideReservation => write!(f, "is not in the reservation"),
            Crowded { most } => write!(f, "is at its limit of {}", counted(most, "server")),
            HasMembers(members) => write!(f, "already has {} of the group", counted(members, "member")),
            HasNoMember => write!(f, "has no member of the affinity group"),
            Kind(kind) => write!(f, "is of type {kind}"),
            LacksTag(tag) => write!(f, "lacks tag {tag}"),
            HasTags => write!(f, "has every one of the unwanted tags"),
            LacksArchitecture(architecture) => write!(f, "cannot run {architecture}"),
            Storage { pool, free_bytes, needed_bytes } => {
                let (free, needed) = (free_bytes / 1_000_000_000, needed_bytes.div_ceil(1_000_000_000));
                write!(f, "has {free} GB free in storage pool {pool}, needs {needed}")
            }
            NoStorage => write!(f, "has no storage pool"),
            TinyDisk => write!(f, "cannot make a disk under 4 MiB"),
            NoMachine => write!(f, "is on no known machine, so its networks cannot be matched"),
            HiddenMachine => write!(f, "is on a machine that this account cannot see"),
            LacksInterface(wanted) => write!(f, "has no interface with {wanted}"),
            NoDhcp => write!(f, "has DHCP on none of the networks asked for"),
        }
    }
}
