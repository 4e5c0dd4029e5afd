//! A plan, and the confirmations that turn it into something that may be run.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Ending, Target, Verb, effects};
use crate::cloud::Erase;
use crate::estate::{Machine, Phase, Text};
use crate::findings::{Finding, Kind, Remedy};

const LONGEST_TYPED_NAME: usize = 64;

#[derive(Clone, Debug)]
pub struct Plan {
    pub verb: Verb,
    pub(super) items: Vec<Item>,
    pub refused: Vec<Refusal>,
    /// About the batch as a whole.
    pub warnings: Vec<String>,
}

/// One machine that passed every guard, as it was when the plan was made.
#[derive(Clone, Debug)]
pub struct Item {
    pub target: Target,
    pub source: Text,
    pub machine: Arc<Machine>,
    pub owner: Option<Text>,
    pub place: String,
    /// Those that the write mends first, then the worst.
    pub findings: Vec<Finding>,
    pub tracked: bool,
    pub operation: Operation,
    /// What will happen, in a few words.
    pub fate: String,
    pub effects: Vec<Effect>,
    /// A command that does better than this write.
    pub command: Option<String>,
    pub(super) handover: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Release,
    Relabel(Label),
    /// The host's record and its machine name different places, so the user has to choose.
    RelabelEither {
        record: Label,
        machine: Label,
    },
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

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Effect {
    Loss(String),
    Caution(String),
    Fact(String),
    Command(String),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub target: Target,
    pub source: Text,
    pub name: Text,
    pub reason: String,
    /// The cloud could not be read, as opposed to a rule forbidding the write.
    pub error: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Challenge {
    Yes,
    Type(String),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub comment: Option<Text>,
    pub erase: Option<Erase>,
}

/// Neither `Clone` nor constructible elsewhere: one confirmation is one run.
#[derive(Debug)]
pub struct Confirmed {
    pub(super) plan: Plan,
    pub(super) options: Options,
    /// Someone was asked, which takes time, so the hosts that the plan read are old.
    pub(super) asked: bool,
}

impl Plan {
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn needs_choice(&self) -> bool {
        self.items.iter().any(|item| matches!(item.operation, Operation::RelabelEither { .. }))
    }

    pub fn choose(&mut self, authority: Authority) {
        for item in &mut self.items {
            if let Operation::RelabelEither { record, machine } = &item.operation {
                item.operation =
                    Operation::Relabel(if authority == Authority::Record { record } else { machine }.clone());
                item.fate = effects::fate(&item.operation, &item.machine);
            }
        }
        self.set_apart(|item| item.operation.leaves_as_is(&item.machine).then(|| "it already has those labels".into()));
    }

    pub fn drop_undecided(&mut self) {
        self.set_apart(|item| match &item.operation {
            Operation::RelabelEither { record, machine } => {
                Some(format!("its host's record says {record}, its host's machine {machine}; choose with --by"))
            }
            _ => None,
        });
    }

    /// Moves the items for which there is a reason to the refused.
    pub(super) fn set_apart(&mut self, mut reason: impl FnMut(&Item) -> Option<String>) {
        self.items.retain(|item| {
            let Some(reason) = reason(item) else { return true };
            let (target, source, name) = (item.target.clone(), item.source.clone(), item.machine.name.clone());
            self.refused.push(Refusal { target, source, name, reason, error: false });
            false
        });
    }

    /// `None` while there is nothing to confirm.
    pub fn challenge(&self) -> Option<Challenge> {
        let harmless = |item: &Item| {
            let idle = matches!(item.machine.phase, Phase::Allocated | Phase::Failed) && item.machine.maas().is_some();
            self.verb == Verb::Relabel || (idle && !item.tracked && item.is_remedy(self.verb))
        };
        match self.items.as_slice() {
            _ if self.needs_choice() => None,
            [] => None,
            [item] if harmless(item) => Some(Challenge::Yes),
            [item] => {
                let Machine { name, id, .. } = &*item.machine;
                let typable =
                    (1..=LONGEST_TYPED_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_graphic());
                Some(Challenge::Type(if typable { name } else { id }.to_string()))
            }
            items => Some(Challenge::Type(format!("{} {}", self.verb.word(), items.len()))),
        }
    }

    /// `answer` is what the user typed for the challenge.
    pub fn confirm(&self, answer: &str, options: Options) -> Option<Confirmed> {
        let met = match self.challenge()? {
            Challenge::Yes => ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
            Challenge::Type(words) => answer.trim() == words,
        };
        met.then(|| Confirmed { plan: self.clone(), options, asked: true })
    }

    /// Sets apart what `--yes` may not stand for.
    pub fn keep_remedies(&mut self) {
        let verb = self.verb;
        self.set_apart(|item| {
            let cause = match item.findings.iter().find(|finding| finding.kind != Kind::Advisory) {
                _ if item.is_remedy(verb) => return None,
                Some(finding) => format!("its finding's remedy is {}, not {}", finding.remedy.word(), verb.word()),
                None => "it is neither misplaced nor stray".into(),
            };
            Some(format!("{cause}, so --yes also takes --anyway"))
        });
    }

    /// For `--yes`. Without `anyway`, only a plan of remedies is confirmed.
    pub fn confirm_unseen(&self, anyway: bool, options: Options) -> Option<Confirmed> {
        self.challenge()?;
        let allowed = anyway || self.items.iter().all(|item| item.is_remedy(self.verb));
        allowed.then(|| Confirmed { plan: self.clone(), options, asked: false })
    }
}

impl Refusal {
    pub fn ending(&self) -> Ending {
        if self.error { Ending::Failed } else { Ending::Refused }
    }
}

impl Confirmed {
    pub fn plan(&self) -> &Plan {
        &self.plan
    }
}

impl Item {
    /// Whether that write is the remedy of a misplaced or stray finding on the machine.
    pub fn is_remedy(&self, verb: Verb) -> bool {
        self.findings.iter().any(|finding| verb.mends(finding))
    }
}

impl Verb {
    pub(super) fn mends(self, finding: &Finding) -> bool {
        let remedy = match self {
            Verb::Release => Remedy::Release,
            Verb::Relabel => Remedy::Relabel,
        };
        finding.kind != Kind::Advisory && finding.remedy == remedy
    }
}

impl Operation {
    pub(super) fn leaves_as_is(&self, machine: &Machine) -> bool {
        matches!(self, Operation::Relabel(label) if label.is_on(machine))
    }
}

impl Label {
    pub(super) fn is_on(&self, machine: &Machine) -> bool {
        machine.zone.as_ref() == Some(&self.zone) && machine.pool.as_ref() == Some(&self.pool)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} / {}", self.zone, self.pool)
    }
}
