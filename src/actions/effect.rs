//! What a write will do, and what to know before confirming it.

use jiff::Timestamp;
use serde::Serialize;

use super::advice::Way;
use super::operation::Fate;
use crate::estate::Text;
use crate::findings::Location;
use crate::intent::{Reaction, Tracker};
use crate::placement::{Answer, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Effect {
    Removed {
        fate: Fate,
    },
    /// `ignores_method`: from MAAS 3.5 on, its own settings decide how.
    DisksErased {
        ignores_method: bool,
    },
    EraseSettingUnread,
    Workloads {
        names: Vec<Text>,
    },
    /// Juju's containers appear in MAAS as these.
    ChildDevices {
        names: Vec<Text>,
    },
    ChildDevicesUnread,
    EmptyComputeHost {
        source: Text,
    },
    /// A relabel or a migration would fix its finding.
    GentlerWay {
        way: Way,
    },
    /// What to do instead, for a machine that is refused.
    OtherWay {
        way: Way,
    },
    Untracked,
    Tracked {
        tracker: Tracker,
        reaction: Reaction,
    },
    OrchestratorsWay {
        way: Way,
    },
    /// The two times that prove a stray, by the cloud's clock.
    StrayProof {
        file: Text,
        held_since: Timestamp,
        export_made: Timestamp,
    },
    /// `if_deleted`: a VM that goes back to Ready keeps its share of the host.
    Frees {
        cores: u64,
        memory_mib: u64,
        location: Location,
        if_deleted: bool,
    },
    Replacement {
        verdict: Verdict,
        #[serde(skip)]
        answer: Box<Answer>,
    },
    KeepsRunning,
    /// Editing a VM's pool makes MAAS store a new certificate for an LXD host that has none.
    /// `is_certain` is false when the host's certificate could not be read.
    ReplacesCertificate {
        host: Text,
        is_certain: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Loss,
    Caution,
    Fact,
}

/// About a plan as a whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Warning {
    StillLoading {
        source: Text,
    },
    /// Some servers, hosts or groups could not be read.
    Incomplete {
        source: Text,
    },
    SomeReplacementsUnknown {
        predicted: usize,
        lost: usize,
    },
    TakesGroup {
        group: Text,
        taken: usize,
        members: usize,
    },
}

impl Effect {
    pub fn severity(&self) -> Severity {
        use Effect::*;
        match self {
            Removed { .. }
            | DisksErased { .. }
            | Workloads { .. }
            | ChildDevices { .. }
            | ReplacesCertificate { .. } => Severity::Loss,
            Replacement { verdict: Verdict::Fits | Verdict::Unknown, .. } => Severity::Fact,
            OrchestratorsWay { way: Way::OnlyControlPlane } => Severity::Loss,
            EraseSettingUnread
            | ChildDevicesUnread
            | EmptyComputeHost { .. }
            | GentlerWay { .. }
            | OtherWay { .. }
            | Untracked
            | Tracked { .. }
            | Replacement { .. } => Severity::Caution,
            OrchestratorsWay { .. } | StrayProof { .. } | Frees { .. } | KeepsRunning => Severity::Fact,
        }
    }

    /// A way that does better than the write.
    pub fn way(&self) -> Option<&Way> {
        let (Effect::GentlerWay { way } | Effect::OtherWay { way } | Effect::OrchestratorsWay { way }) = self else {
            return None;
        };
        Some(way)
    }
}
