//! Why a machine is left out of a plan, or why its write is not sent.

use serde::Serialize;

use super::operation::{Label, Verb};
use crate::cloud;
use crate::config::Sign;
use crate::estate::{HostState, Text};
use crate::findings::{Finding, Location, Remedy, Rule};
use crate::placement::planner::moves::{Blocked, Help};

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
    ComputeHostsLeftOut {
        source: Text,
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
    /// The write to `peer`, which is in the same plan, may fix this machine's finding.
    PeerIsPlanned {
        peer: Text,
    },
    /// `--yes` confirms only a remedy. `remedy` is that of the machine's misplaced or stray finding, if it has one.
    NeedsAnyway {
        verb: Verb,
        remedy: Option<Remedy>,
    },
    ReplacesCertificate {
        host: Text,
    },
    CannotMove(Box<Blocked>),
    MaasCannotMigrate,
    NoSuchHost {
        host: Text,
    },
    /// Its compute service has other nodes too, and Ironic cannot migrate.
    IronicNode,
    /// The members of its groups may not have been read yet.
    StillLoading {
        source: Text,
    },
    /// `--yes` confirms only a drain that empties its hosts.
    DrainLeavesServers,
    /// `--yes` does not finish a migration that someone else started.
    StartedElsewhere,
    HostNotDisabled {
        host: Text,
    },
    Changed {
        difference: Difference,
    },
    /// A read failed. This counts as a failure, and every other reason as a refusal.
    Unread {
        what: Unread,
    },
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
    Owner {
        from: Option<Text>,
        to: Option<Text>,
    },
    Status {
        from: Text,
        to: Text,
    },
    Lock,
    AllocatedAgain,
    Name {
        to: Text,
    },
    Marks,
    Place {
        to: Location,
    },
    HostsPlace,
    FindingClosed {
        rule: Rule,
    },
    FindingOpened {
        finding: Box<Finding>,
    },
    Tracked,
    /// The drained host was enabled again.
    HostEnabled,
    DestinationZone {
        to: Text,
    },
    HostState {
        to: HostState,
    },
    /// It would now move live and not cold, or the other way round.
    Method,
    /// What waits to be confirmed is not the migration of the plan.
    OtherMigration,
}

impl Reason {
    /// Whether the server could move if it may be restarted.
    pub fn needs_restart(&self) -> bool {
        matches!(self, Reason::CannotMove(it) if it.would_help.iter().any(|help| matches!(help, Help::Cold { .. })))
    }
}

impl From<Unread> for Reason {
    fn from(what: Unread) -> Reason {
        Reason::Unread { what }
    }
}
