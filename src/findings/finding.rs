//! One thing that is wrong with one machine.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub source: Text,
    pub kind: Kind,
    pub rule: Rule,
    /// A system id or server UUID. For `tracked-gone` and `leaked-allocation`, no machine has it.
    pub id: Text,
    pub name: Text,
    pub evidence: Text,
    pub remedy: Remedy,
    /// The other members whose findings this machine's release would mend, or help to.
    #[serde(skip)]
    pub peers: Vec<Text>,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Misplaced,
    Stray,
    Advisory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Relabel,
    Migrate,
    /// Use the orchestrator's own command.
    Orchestrator,
    Release,
    None,
}

macro_rules! rules {
    ($($rule:ident $name:literal,)*) => {
        /// Findings of one kind are listed in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            pub fn name(self) -> &'static str {
                match self {
                    $(Rule::$rule => $name,)*
                }
            }
        }
    };
}

rules! {
    WrongPlace "wrong-place",
    PolicyPlace "policy-place",
    PolicySpread "policy-spread",
    PinnedZone "pinned-zone",
    GroupPolicy "group-policy",
    FlavorTraits "flavor-traits",
    AggregateSpecs "aggregate-specs",
    TenantHost "tenant-host",
    ZoneLabel "zone-label",
    PoolLabel "pool-label",
    NotInExport "not-in-export",
    Failed "failed",
    Stuck "stuck",
    HostOut "host-out",
    TrackedGone "tracked-gone",
    NotDeployed "not-deployed",
    ChangedHands "changed-hands",
    HostRecord "host-record",
    CrossedZones "crossed-zones",
    ZoneDrift "zone-drift",
    IsolatedHost "isolated-host",
    SoftPolicy "soft-policy",
    OneHost "one-host",
    OneZone "one-zone",
    OddPool "odd-pool",
    DuplicateName "duplicate-name",
    LeftOverVm "left-over-vm",
    LeakedAllocation "leaked-allocation",
    NoKnownOwner "no-known-owner",
}

/// A rule that could not run, so that its silence is not read as "all is well".
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NotRun {
    pub rule: Rule,
    pub reason: Text,
}

impl Finding {
    /// The kind, except that a sound VM under the wrong label is only mislabelled.
    pub fn word(&self) -> &'static str {
        match self.kind {
            Kind::Misplaced if self.rule.is_about_labels() => "mislabelled",
            kind => kind.word(),
        }
    }
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Kind::Misplaced => "misplaced",
            Kind::Stray => "stray",
            Kind::Advisory => "advisory",
        }
    }

    /// A false alarm invites a wrong release, so what is not certain is an advisory.
    pub(super) fn misplaced_if(certain: bool) -> Kind {
        if certain { Kind::Misplaced } else { Kind::Advisory }
    }
}

impl Remedy {
    pub fn word(self) -> &'static str {
        match self {
            Remedy::Relabel => "relabel",
            Remedy::Migrate => "migrate",
            Remedy::Orchestrator => "orchestrator",
            Remedy::Release => "release",
            Remedy::None => "none",
        }
    }
}

impl Rule {
    pub(super) fn is_about_labels(self) -> bool {
        matches!(self, Rule::ZoneLabel | Rule::PoolLabel)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
