//! One thing that happened. The history file stores these, so their serialized names must not change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::estate::{HostHealth, HostStatus, Text};
use crate::findings::{Axis, Kind, Location, Rule, Warning};

/// A change, with when and where it was seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Counts the entries of one run.
    pub number: u64,
    pub time: Timestamp,
    /// Set if nothing was watching. The change then happened between this and `time`.
    pub after: Option<Timestamp>,
    pub source: Text,
    pub change: Change,
    /// It was read from the history file, so it is not news.
    pub is_from_file: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Of a machine or a host. `None` if the change is about the source itself.
    pub id: Option<Text>,
    pub name: Option<Text>,
    pub detail: ChangeDetail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ChangeDetail {
    Synced {
        machines: usize,
        hosts: usize,
        findings: usize,
    },
    Appeared {
        status: Text,
        at: Location,
    },
    Status {
        from: Text,
        to: Text,
    },
    Failed {
        from: Text,
        to: Text,
        fault: Option<Text>,
    },
    Moved {
        from: Location,
        to: Location,
    },
    Relabelled {
        from: Location,
        to: Location,
    },
    Gone {
        status: Text,
        at: Location,
    },
    /// It is no longer listed, but it may only be hidden or unread.
    Unlisted {
        status: Text,
        at: Location,
    },
    Renamed {
        axis: Axis,
        from: Text,
        to: Text,
    },
    HostDown {
        from: HostStatus,
        health: HostHealth,
        vms: usize,
    },
    /// Any other change of a host's health.
    HostState {
        from: HostStatus,
        to: HostStatus,
        health: HostHealth,
    },
    HostAdded {
        at: Location,
        health: HostHealth,
    },
    HostRemoved {
        at: Location,
    },
    HostMoved {
        from: Location,
        to: Location,
    },
    FindingOpened {
        finding: KeptFinding,
    },
    FindingClosed {
        finding: KeptFinding,
    },
    Rollout {
        warning: Warning,
    },
    SourceDown {
        reason: Text,
    },
    SourceUp,
    /// `action` and `outcome` are words, as in the audit log. `report` is the outcome's sentence.
    Write {
        action: Text,
        outcome: Text,
        report: Text,
    },
    /// This many changes were not passed on, because too many came at once or their reader was too slow.
    Lost {
        count: u64,
    },
    HistoryFailed {
        reason: Text,
    },
    /// From the history file, where a later version has put it.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeKind {
    Synced,
    Appeared,
    Status,
    Failed,
    Moved,
    Relabelled,
    Gone,
    HostDown,
    Host,
    FindingOpened,
    FindingClosed,
    Warning,
    SourceDown,
    SourceUp,
    Write,
}

/// A finding as it was seen. Its sentence is kept too, because a later version may have other facts for the rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFinding {
    pub kind: Kind,
    pub rule: Rule,
    pub facts: JsonText,
    pub text: Text,
}

/// JSON in one string, which takes a tenth of the memory of a tree of values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub struct JsonText(String);

impl JsonText {
    pub(super) fn of(value: &impl Serialize) -> JsonText {
        JsonText(serde_json::to_string(value).unwrap_or_default())
    }
}

impl From<Value> for JsonText {
    fn from(value: Value) -> JsonText {
        JsonText::of(&value)
    }
}

impl From<JsonText> for Value {
    fn from(text: JsonText) -> Value {
        serde_json::from_str(&text.0).unwrap_or_default()
    }
}

impl Entry {
    pub fn new(time: Timestamp, after: Option<Timestamp>, source: &Text, change: Change) -> Entry {
        Entry { number: 0, time, after, source: source.clone(), change, is_from_file: false }
    }
}

impl Change {
    pub fn of(id: &Text, name: &Text, detail: ChangeDetail) -> Change {
        Change { id: Some(id.clone()), name: Some(name.clone()), detail }
    }

    pub fn of_source(detail: ChangeDetail) -> Change {
        Change { id: None, name: None, detail }
    }

    pub fn kind(&self) -> ChangeKind {
        use ChangeDetail::*;
        match self.detail {
            Synced { .. } => ChangeKind::Synced,
            Appeared { .. } => ChangeKind::Appeared,
            Status { .. } => ChangeKind::Status,
            Failed { .. } => ChangeKind::Failed,
            Moved { .. } => ChangeKind::Moved,
            Relabelled { .. } => ChangeKind::Relabelled,
            Gone { .. } => ChangeKind::Gone,
            HostDown { .. } => ChangeKind::HostDown,
            HostState { .. } | HostAdded { .. } | HostRemoved { .. } | HostMoved { .. } => ChangeKind::Host,
            FindingOpened { .. } => ChangeKind::FindingOpened,
            FindingClosed { .. } => ChangeKind::FindingClosed,
            Unlisted { .. } | Renamed { .. } | Rollout { .. } | Lost { .. } | HistoryFailed { .. } | Unknown => {
                ChangeKind::Warning
            }
            SourceDown { .. } => ChangeKind::SourceDown,
            SourceUp => ChangeKind::SourceUp,
            Write { .. } => ChangeKind::Write,
        }
    }

    /// The finding that opened or closed.
    pub fn finding(&self) -> Option<&KeptFinding> {
        match &self.detail {
            ChangeDetail::FindingOpened { finding } | ChangeDetail::FindingClosed { finding } => Some(finding),
            _ => None,
        }
    }
}
