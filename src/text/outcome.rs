//! Why a write was refused, and how one ended.

use std::fmt::{self, Display, Formatter};

use super::page::{Page, fit, sentence};
use super::theme::PLAIN;
use crate::actions::audit::Interrupted;
use crate::actions::{AuditError, Detail, Difference, Ending, Fate, Outcome, Reason, Seen, Stage, Unread};
use crate::config::Sign;
use crate::estate::words::{counted, shell};
use crate::estate::{Place, Text};

impl Page<'_> {
    pub fn reason(&mut self, name: &str, reason: &Reason) {
        let lead = [self.theme.failed.of("✖ "), self.theme.title.of(format!("{name}  "))];
        self.hang(lead, PLAIN, &reason.explanation());
    }

    pub fn stage(&mut self, name: &str, name_width: usize, stage: &Stage) {
        let theme = self.theme;
        let (style, symbol, word, detail) = match stage {
            Stage::Waiting => (theme.dim, "·", "waiting", String::new()),
            Stage::Checking => (theme.busy, "◐", "checking", String::new()),
            Stage::Following(Seen::NotYet) => (theme.busy, "◐", "sent", String::new()),
            Stage::Following(seen) => (theme.busy, "◐", "sent", seen.to_string()),
            Stage::Ended(outcome) => {
                let (style, symbol) = match outcome.ending {
                    Ending::Done => (theme.good, "✔"),
                    Ending::Sent => (theme.busy, "◐"),
                    Ending::Cancelled => (theme.dim, "·"),
                    Ending::Refused | Ending::Failed => (theme.failed, "✖"),
                    Ending::Unknown => (theme.warning, "?"),
                };
                (style, symbol, outcome.ending.word(), outcome.to_string())
            }
        };
        let lead =
            [style.of(format!("{symbol} ")), theme.title.of(fit(name, name_width)), style.of(format!("  {word:9} "))];
        self.hang(lead, PLAIN, &detail);
    }
}

impl Reason {
    pub fn explanation(&self) -> String {
        sentence(&self.to_string()) + &self.next_step()
    }

    /// Empty, or a sentence with a space before it.
    pub(super) fn next_step(&self) -> String {
        let step = match self {
            Reason::CannotMove(blocked) => return blocked.next_steps(),
            Reason::ComputeHostsLeftOut { .. } => " Run without --source to check.",
            Reason::StillLoading { .. } => " Try again when it has loaded.",
            Reason::Locked { .. } => " Unlock it first.",
            Reason::VmHost { .. } => " Move its VMs and delete the VM host record first.",
            Reason::ComputeHost { .. } => " Migrate the servers away first.",
            Reason::VmHostsUnread | Reason::ComputeHostsUnread { .. } => " `placewatch doctor` shows what is missing.",
            Reason::NotAdmin | Reason::AnotherUsers => " Ask an admin.",
            Reason::TaskUnderWay { .. } => " Try again when that has ended.",
            Reason::PlaceNotChosen { .. } => " Choose with --by.",
            Reason::PeerIsPlanned { .. } => " If it does not, do this one afterwards.",
            Reason::NeedsAnyway { .. }
            | Reason::ReplacesCertificate { .. }
            | Reason::DrainLeavesServers
            | Reason::StartedElsewhere => " To go ahead with --yes, add --anyway.",
            _ => "",
        };
        step.into()
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Reason::ReadOnly { source } => write!(f, "the source {source} is read-only"),
            Reason::BatchTooLarge { limit } => write!(f, "a batch has at most {limit} machines"),
            Reason::Gone => write!(f, "it is gone"),
            Reason::Locked { reason: None } => write!(f, "it is locked"),
            Reason::Locked { reason: Some(reason) } => write!(f, "it is locked: {reason}"),
            Reason::VmHost { host } => write!(f, "it is the VM host {host}"),
            Reason::VmHostsUnread => write!(f, "it may be a VM host, and not all VM hosts could be read"),
            Reason::ComputeHost { source, servers } => {
                let servers = servers.map_or("servers".into(), |servers| counted(servers, "server"));
                write!(f, "it is a compute host of {source}, with {servers} on it")
            }
            Reason::ComputeHostsUnread { source, error: Some(error) } => {
                write!(f, "it may be a compute host of {source}, which cannot be read: {error}")
            }
            Reason::ComputeHostsUnread { source, error: None } => {
                write!(f, "it may be a compute host of {source}, and this account cannot see what runs on those hosts")
            }
            Reason::JujuController => write!(f, "it is a Juju controller"),
            Reason::ThisMachine { same } => {
                let same = match same {
                    Sign::Id => "id".into(),
                    Sign::Name => "name".into(),
                    Sign::Address(address) => format!("address, {address}"),
                };
                write!(f, "it is the machine that placewatch runs on: it has the same {same}")
            }
            Reason::Broken => write!(f, "it is Broken, and a release would make it Ready"),
            Reason::NothingToRelease { status } => write!(f, "it is {status}, so there is nothing to release"),
            Reason::AnotherUsers => write!(f, "it belongs to another user, and this account is not an admin"),
            Reason::TaskUnderWay { task } => write!(f, "Nova has a task under way on it: {task}"),
            Reason::NotAMaasVm => write!(f, "only a MAAS VM on a known host can be relabelled"),
            Reason::NotAdmin => write!(f, "MAAS lets only an admin change a zone or pool"),
            Reason::AlreadyLabelled => write!(f, "it already has its host's zone and pool"),
            Reason::PlaceNotChosen { record, machine } => {
                write!(f, "its VM host record says {record}, but the host's machine says {machine}")
            }
            Reason::PeerIsPlanned { peer } => write!(f, "what this plan does to {peer} may fix its finding too"),
            Reason::NeedsAnyway { remedy: None, .. } => write!(f, "it is neither misplaced nor stray"),
            Reason::NeedsAnyway { verb, remedy: Some(remedy) } => {
                write!(f, "the remedy of its finding is {}, not {}", remedy.word(), verb.word())
            }
            Reason::ReplacesCertificate { host } => {
                write!(f, "changing its pool may make MAAS store a new certificate for {host}, which LXD may not trust")
            }
            Reason::ComputeHostsLeftOut { source } => {
                write!(f, "it may be a compute host of {source}, which --source left out")
            }
            Reason::CannotMove(blocked) => blocked.obstacle.fmt(f),
            Reason::MaasCannotMigrate => write!(f, "MAAS can neither migrate a VM nor disable a host"),
            Reason::NoSuchHost { host } => write!(f, "its cloud has no compute host {host}"),
            Reason::IronicNode => write!(f, "it is a bare-metal node, which Ironic takes out of service"),
            Reason::StillLoading { source } => write!(f, "{source} is still loading"),
            Reason::DrainLeavesServers => write!(f, "this drain would not empty its hosts"),
            Reason::StartedElsewhere => write!(f, "placewatch did not start its unfinished migration"),
            Reason::HostNotDisabled { host } => write!(f, "its host {host} could not be disabled"),
            Reason::Changed { difference } => write!(f, "since the plan, {difference}"),
            Reason::Unread { what: what @ Unread::Intent(_) } => write!(f, "the intent cannot be read: {what}"),
            Reason::Unread { what } => write!(f, "it could not be checked: {what}"),
        }
    }
}

impl Display for Unread {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Unread::Cloud(error) => write!(f, "{error}"),
            Unread::Source(failure) | Unread::Intent(failure) => write!(f, "{failure}"),
            Unread::Snapshot => write!(f, "its source is a snapshot"),
            Unread::Stopping => write!(f, "the program is stopping"),
        }
    }
}

fn owner(name: &Option<Text>) -> &str {
    name.as_deref().unwrap_or("nobody")
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Difference::Owner { from, to } => write!(f, "its owner changed from {} to {}", owner(from), owner(to)),
            Difference::Status { from, to } => write!(f, "its status changed from {from} to {to}"),
            Difference::Lock => write!(f, "it was locked or unlocked"),
            Difference::AllocatedAgain => write!(f, "it was released or allocated again"),
            Difference::Name { to } => write!(f, "it was renamed {to}"),
            Difference::Marks => write!(f, "its tags, annotations or metadata changed"),
            Difference::Place { to } => write!(f, "its place changed; it is now {to}"),
            Difference::HostsPlace => write!(f, "its host's place changed"),
            Difference::DestinationZone { to } => write!(f, "the host that it was to go to has changed to zone {to}"),
            Difference::HostEnabled => write!(f, "its host was enabled again"),
            Difference::HostState { to } => write!(f, "it has become {}", to.obstacle().unwrap_or("enabled".into())),
            Difference::Method => write!(f, "the choice between a live and a cold migration has changed"),
            Difference::OtherMigration => write!(f, "another migration or a resize has begun"),
            Difference::FindingClosed { rule } => write!(f, "its finding ({rule}) no longer holds"),
            Difference::FindingOpened { finding } => write!(f, "it got a new finding. {}", finding.evidence()),
            Difference::Tracked => write!(f, "an orchestrator began to track it"),
        }
    }
}

impl Display for Seen {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Seen::NotYet => write!(f, "it has not been read again yet"),
            Seen::State(state) => write!(f, "it is still {state}"),
            Seen::Task(task) => write!(f, "Nova is working on it ({task})"),
            Seen::Unreadable(error) => write!(f, "it cannot be read: {error}"),
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.detail.fmt(f)?;
        self.unlogged.iter().try_for_each(|error| write!(f, "; but {error}"))
    }
}

impl Display for Detail {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Detail::Deleted => write!(f, "deleted"),
            Detail::Reached { status } => write!(f, "{status}"),
            Detail::TakenAgain { status, owner: by } => {
                write!(f, "released, and already {status} again by {}", owner(by))
            }
            Detail::Erasing { then } => f.write_str(match then {
                Fate::Ready => "erasing its disks; it will then be Ready",
                Fate::New => "erasing its disks; it will then be New",
                Fate::ReadyOrDeleted => "erasing its disks; MAAS will then keep the VM or delete it",
                Fate::ProbablyDeleted | Fate::Deleted | Fate::DeletedWithVolumes => {
                    "erasing its disks; it will then be deleted"
                }
            }),
            Detail::Labelled(label) => write!(f, "labelled {label}"),
            Detail::Moved { host } => write!(f, "on {host}"),
            Detail::Disabled => write!(f, "disabled"),
            Detail::Enabled => write!(f, "enabled"),
            Detail::Already(detail) => write!(f, "already {detail}"),
            Detail::NotMoved { host } => {
                write!(f, "Nova gave up, and it is still on {host}; its events in Nova say why")
            }
            Detail::MovedElsewhere { host } => write!(f, "it is on {host}, which was not planned"),
            Detail::AwaitsConfirmation { host } => write!(f, "it is on {host}, and waits to be confirmed"),
            Detail::NotConfirmed(detail) => write!(f, "it has moved, and still waits to be confirmed ({detail})"),
            Detail::Accepted => write!(f, "the cloud accepted it"),
            Detail::UnderWay(seen) => write!(f, "the cloud accepted it, and {seen}"),
            Detail::ActedDespite(error) => write!(f, "{error}; but the machine shows that the cloud acted"),
            Detail::NoClearAnswer { error, seen } => write!(f, "{error}; {seen}; the request was not sent again"),
            Detail::Cancelled => write!(f, "nothing was sent"),
            Detail::NotSent(reason) => write!(f, "nothing was sent: {reason}"),
            Detail::AuditLogFailed(error) => write!(f, "nothing was sent: {error}"),
            Detail::Rejected(error) => write!(f, "{error}"),
            Detail::FailedInCloud { status, fault: None } => write!(f, "{status}"),
            Detail::FailedInCloud { status, fault: Some(fault) } => write!(f, "{status}: {fault}"),
            Detail::LabelledOtherwise { zone, pool } => {
                write!(f, "it is labelled {}", Place { zone: zone.as_ref(), pools: pool.as_slice() })
            }
            Detail::DeletedMeanwhile => write!(f, "it has since been deleted"),
        }
    }
}

impl Display for AuditError {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "the audit log {} cannot be written: {}", self.path, self.cause)
    }
}

impl Display for Interrupted {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Interrupted(record) = self;
        let (action, name, id) = (&record.action, &record.machine.name, &record.machine.id);
        let (source, time) = (&record.source, record.time);
        match record.is_migration() {
            true => write!(
                f,
                "the migration of {name} on {source} at {time:.0} was not seen to end; if it is still moving or waits in \
                 VERIFY_RESIZE, finish it with the same command again, or with: {}",
                shell(["placewatch", "migrate", id])
            ),
            false => {
                write!(f, "the {action} of {name} ({id}) on {source} at {time:.0} has no recorded outcome; check it")
            }
        }
    }
}
