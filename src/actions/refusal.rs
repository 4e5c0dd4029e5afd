//! Why a machine is left out of a plan, or why its write is not sent.

use serde::Serialize;

use super::operation::{Label, Verb};
use crate::cloud;
use crate::estate::Text;
use crate::findings::{Finding, Location, Remedy, Rule};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reason {
    ReadOnly {
        source: Text,
    },
    BatchTooLarge {
        limit: usize,
    },
    Gone,
    Locked {
        reason: Option<Text>,
    },
    VmHost {
        host: Text,
    },
    VmHostsUnread,
    /// `servers` is `None` when only Placement shows that the host is in use.
    ComputeHost {
        source: Text,
        servers: Option<usize>,
    },
    /// `error` is `None` when the account may not see the hosts, or their load is unknown.
    ComputeHostsUnread {
        source: Text,
        error: Option<Text>,
    },
    JujuController,
    ThisMachine {
        same: Sign,
    },
    Broken,
    NothingToRelease {
        status: Text,
    },
    AnotherUsers,
    TaskUnderWay {
        task: Text,
    },
    NotAMaasVm,
    NotAdmin,
    AlreadyLabelled,
    PlaceNotChosen {
        record: Label,
        machine: Label,
    },
    /// Releasing `peer`, which is in the same plan, may fix this machine's finding.
    PeerIsPlanned {
        peer: Text,
    },
    /// `--yes` stands only for a remedy. `remedy` is that of the machine's misplaced or stray finding, if it has one.
    NeedsAnyway {
        verb: Verb,
        remedy: Option<Remedy>,
    },
    ReplacesCertificate {
        host: Text,
    },
    Changed {
        difference: Difference,
    },
    /// This is a failure, and the others are refusals.
    Unread {
        what: Unread,
    },
}

/// What the machine has in common with the one that placewatch runs on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Id,
    Name,
    Address(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unread {
    Cloud(#[serde(skip)] cloud::Error),
    /// The source has not answered since the start. This is its last failure.
    Source(#[serde(skip)] Text),
    Intent(#[serde(skip)] Text),
    Snapshot,
    Stopping,
}

/// What is no longer as the plan showed it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Difference {
    Owner { from: Option<Text>, to: Option<Text> },
    Status { from: Text, to: Text },
    AllocatedAgain,
    Name { to: Text },
    Marks,
    Place { to: Location },
    HostsPlace,
    FindingClosed { rule: Rule },
    FindingOpened { finding: Box<Finding> },
    Tracked,
}

impl From<Unread> for Reason {
    fn from(what: Unread) -> Reason {
        Reason::Unread { what }
    }
}
