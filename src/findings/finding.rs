//! One thing that is wrong with one machine or host.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::facts::Facts;
use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub source: Text,
    pub kind: Kind,
    pub rule: Rule,
    /// A system id or server UUID. No machine has it if the finding is about a host, or about something that is gone.
    pub id: Text,
    pub name: Text,
    pub facts: Arc<Facts>,
    pub remedy: Remedy,
    /// Set when a similar machine was released for the same rule, and this one came in its place.
    pub repeat: Option<Repeat>,
    /// The other members whose findings this machine's release would fix, or help to fix.
    pub peers: Vec<Text>,
    /// The server, or another of its group, is moving. The finding is from before the move, and stays until that ends.
    pub awaits_move: bool,
}

/// The worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Misplaced,
    Stray,
    Advisory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Remedy {
    Relabel,
    Migrate,
    /// Use the orchestrator's own command.
    Orchestrator,
    Release,
    None,
}

/// Findings of one kind are listed in this order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    WrongPlace,
    PolicyPlace,
    PolicySpread,
    PinnedZone,
    GroupPolicy,
    FlavorTraits,
    AggregateSpecs,
    TenantHost,
    ZoneLabel,
    PoolLabel,
    NotInExport,
    SharedInstance,
    HostDown,
    HostDisabled,
    Failed,
    Stuck,
    HostOut,
    UnmappedHost,
    StaleProvider,
    TrackedGone,
    NotDeployed,
    ChangedHands,
    Deposed,
    HostRecord,
    CrossedZones,
    ZoneDrift,
    IsolatedHost,
    SoftPolicy,
    OneHost,
    OneZone,
    OddPool,
    DuplicateName,
    LeftOverVm,
    NoAllocation,
    OldAllocation,
    LeakedAllocation,
    SoftDeleted,
    NoKnownOwner,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Repeat {
    /// The name of the machine that was released last.
    pub released: Text,
    pub releases: usize,
    pub cause: RepeatCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RepeatCause {
    ComposedInDefaultZone,
    ComposedInAnyPool,
    RequestIgnoresPolicy,
    RequestAllowsPlace,
    SameRequest,
}

/// A rule that could not run, so that its silence is not read as "all is well".
#[derive(Clone, Debug, PartialEq)]
pub struct NotRun {
    pub rule: Rule,
    pub reason: Unchecked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unchecked {
    HostsHidden,
    MachinesUnread,
    AllocationsUnread,
    NoRequests,
    NoCompleteExport,
    NoSchedulerSettings,
    NovaTooOld { microversion: u16, needed: u16 },
}

/// About a source as a whole: a pool that is running out, or releases that go in a loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Warning {
    /// `composes_elsewhere`: there are VM hosts outside the pool, which MAAS would then use.
    PoolEmpty {
        pool: Text,
        composes_elsewhere: bool,
    },
    PoolRunningOut {
        pool: Text,
        left: usize,
        taken: usize,
        minutes: i64,
        composes_elsewhere: bool,
    },
    Loop {
        names: Vec<Text>,
    },
}

impl Finding {
    /// The kind, except that a VM in the right place under the wrong label is only mislabelled.
    pub fn word(&self) -> &'static str {
        if self.kind == Kind::Misplaced && self.rule.is_about_labels() { "mislabelled" } else { self.kind.word() }
    }
}

impl Kind {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// A false alarm invites a wrong release, so what is not certain is an advisory.
    pub(super) fn misplaced_if(certain: bool) -> Kind {
        if certain { Kind::Misplaced } else { Kind::Advisory }
    }
}

impl Remedy {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Rule {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn is_about_labels(self) -> bool {
        matches!(self, Rule::ZoneLabel | Rule::PoolLabel)
    }

    /// Such a rule does not judge a server while it moves.
    pub(super) fn is_about_place(self) -> bool {
        use Rule::*;
        matches!(
            self,
            WrongPlace
                | PolicyPlace
                | PolicySpread
                | PinnedZone
                | GroupPolicy
                | FlavorTraits
                | AggregateSpecs
                | TenantHost
                | HostOut
                | CrossedZones
                | ZoneDrift
                | IsolatedHost
                | SoftPolicy
                | OneHost
                | OneZone
                | OddPool
        )
    }

    /// Such a rule counts machines or looks for one that is missing, so part of an estate would mislead it.
    pub fn needs_whole_estate(self) -> bool {
        use Rule::*;
        match self {
            PolicySpread | NotInExport | TrackedGone | OneHost | OneZone | OddPool | LeakedAllocation
            | NoAllocation | OldAllocation | SoftDeleted => true,
            WrongPlace | PolicyPlace | PinnedZone | GroupPolicy | FlavorTraits | AggregateSpecs | TenantHost
            | ZoneLabel | PoolLabel | SharedInstance | Failed | Stuck | HostOut | NotDeployed | ChangedHands
            | Deposed | HostRecord | CrossedZones | ZoneDrift | IsolatedHost | SoftPolicy | DuplicateName
            | LeftOverVm | NoKnownOwner | UnmappedHost | StaleProvider | HostDown | HostDisabled => false,
        }
    }
}
