//! The kinds of write. Every match on these is exhaustive, so that the compiler lists what a new kind needs.

use serde::Serialize;

use crate::estate::{CloudKind, Detail, Machine, Text};
use crate::findings::{Finding, Kind, Remedy};
use crate::placement::planner::moves::{Method, Move};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    /// MAAS's release, or Nova's delete.
    Release,
    Relabel,
    Migrate,
    /// Disables hosts, and migrates their servers away.
    Drain,
    Enable,
}

/// The writes that are planned for each machine on its own, behind the guards.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GuardedVerb {
    Release,
    Relabel,
}

impl From<GuardedVerb> for Verb {
    fn from(verb: GuardedVerb) -> Verb {
        match verb {
            GuardedVerb::Release => Verb::Release,
            GuardedVerb::Relabel => Verb::Relabel,
        }
    }
}

/// A machine or a host, and the position of its source in the overview.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub source: usize,
    pub id: Text,
}

/// What is done to one machine.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Release(Fate),
    Relabel(Label),
    /// The host's record and its machine name different places, so the user has to choose.
    RelabelEither {
        record: Label,
        machine: Label,
    },
    Migrate(Move),
    FinishMigration(Unfinished),
}

/// A migration that was started before this plan. `from` and `to` name compute services.
#[derive(Clone, Debug, PartialEq)]
pub struct Unfinished {
    pub from: Text,
    pub to: Text,
    pub how: Method,
    /// Whether the audit log shows that placewatch started it.
    pub is_ours: bool,
}

/// What becomes of a released machine. MAAS deletes a VM that it composed for a request, but does not show which
/// those are. Such a VM was never commissioned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Ready,
    New,
    ReadyOrDeleted,
    ProbablyDeleted,
    Deleted,
    DeletedWithVolumes,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Label {
    pub zone: Text,
    pub pool: Text,
}

/// Whose word to take for where a host is.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Authority {
    /// The VM host record
    Record,
    /// The machine that the host runs on
    Machine,
}

impl Verb {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// The cloud's own word for it.
    pub fn word_on(self, cloud: CloudKind) -> &'static str {
        match (self, cloud) {
            (Verb::Release, CloudKind::OpenStack) => "delete",
            (Verb::Release, CloudKind::Maas) | (Verb::Relabel | Verb::Migrate | Verb::Drain | Verb::Enable, _) => {
                self.word()
            }
        }
    }

    /// Whether this write is the finding's remedy. For an advisory, only a migration counts.
    pub(super) fn fixes(self, finding: &Finding) -> bool {
        match self {
            Verb::Release => finding.remedy == Remedy::Release && finding.kind != Kind::Advisory,
            Verb::Relabel => finding.remedy == Remedy::Relabel && finding.kind != Kind::Advisory,
            Verb::Migrate | Verb::Drain => finding.remedy == Remedy::Migrate,
            Verb::Enable => false,
        }
    }

    pub fn destroys(self) -> bool {
        match self {
            Verb::Release => true,
            Verb::Relabel | Verb::Migrate | Verb::Drain | Verb::Enable => false,
        }
    }

    pub fn moves_servers(self) -> bool {
        match self {
            Verb::Migrate | Verb::Drain => true,
            Verb::Release | Verb::Relabel | Verb::Enable => false,
        }
    }

    pub fn is_about_hosts(self) -> bool {
        match self {
            Verb::Drain | Verb::Enable => true,
            Verb::Release | Verb::Relabel | Verb::Migrate => false,
        }
    }
}

impl Operation {
    /// The labels that it may give the machine.
    pub(super) fn labels(&self) -> Vec<&Label> {
        match self {
            Operation::Release(_) | Operation::Migrate(_) | Operation::FinishMigration(_) => Vec::new(),
            Operation::Relabel(label) => vec![label],
            Operation::RelabelEither { record, machine } => vec![record, machine],
        }
    }

    /// The record's label and the machine's, while the user has yet to choose.
    pub fn choice(&self) -> Option<(&Label, &Label)> {
        match self {
            Operation::Release(_) | Operation::Relabel(_) | Operation::Migrate(_) | Operation::FinishMigration(_) => {
                None
            }
            Operation::RelabelEither { record, machine } => Some((record, machine)),
        }
    }

    /// From which host, to which, and how.
    pub fn route(&self) -> Option<(&Text, &Text, Method)> {
        match self {
            Operation::Migrate(Move { from, to, how, .. })
            | Operation::FinishMigration(Unfinished { from, to, how, .. }) => Some((from, to, *how)),
            Operation::Release(_) | Operation::Relabel(_) | Operation::RelabelEither { .. } => None,
        }
    }

    pub fn planned_move(&self) -> Option<&Move> {
        if let Operation::Migrate(planned) = self { Some(planned) } else { None }
    }

    pub fn restarts(&self) -> bool {
        self.planned_move().is_some_and(|planned| planned.restarts)
    }

    pub(super) fn changes_pool(&self, machine: &Machine) -> bool {
        self.labels().iter().any(|label| machine.pool.as_ref() != Some(&label.pool))
    }

    pub(super) fn changes_nothing(&self, machine: &Machine) -> bool {
        matches!(self.labels()[..], [label] if label.is_on(machine))
    }
}

impl Fate {
    pub fn of(machine: &Machine) -> Fate {
        match &machine.detail {
            Detail::Maas(maas) => match (machine.is_metal(), maas.commissioned) {
                (true, true) => Fate::Ready,
                (true, false) => Fate::New,
                (false, true) => Fate::ReadyOrDeleted,
                (false, false) => Fate::ProbablyDeleted,
            },
            Detail::Nova(server) if server.boots_from_volume => Fate::DeletedWithVolumes,
            Detail::Nova(_) => Fate::Deleted,
        }
    }
}

impl Label {
    pub(super) fn is_on(&self, machine: &Machine) -> bool {
        machine.zone.as_ref() == Some(&self.zone) && machine.pool.as_ref() == Some(&self.pool)
    }
}
