//! A plan, and the confirmations that turn it into something that may be run.

use std::sync::Arc;

use super::effect::{Effect, Warning};
use super::operation::{Authority, Operation, Target, Verb};
use super::outcome::Ending;
use super::refusal::Reason;
use crate::cloud::Erase;
use crate::estate::{CloudKind, Machine, Phase, Text};
use crate::findings::{Finding, Kind, Location};

const LONGEST_TYPED_NAME: usize = 64;

#[derive(Clone, Debug)]
pub struct Plan {
    pub verb: Verb,
    pub(super) items: Vec<Item>,
    pub refused: Vec<Refusal>,
    pub warnings: Vec<Warning>,
}

/// One machine that passed every guard, as it was when the plan was made.
#[derive(Clone, Debug)]
pub struct Item {
    pub target: Target,
    pub source: Text,
    pub machine: Arc<Machine>,
    pub owner: Option<Text>,
    pub location: Location,
    /// Those that the write fixes first, then the worst.
    pub findings: Vec<Finding>,
    pub tracked: bool,
    pub operation: Operation,
    pub effects: Vec<Effect>,
    /// The id of MAAS's last event that acquired or released it.
    pub(super) handover: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub target: Target,
    pub source: Text,
    pub cloud: CloudKind,
    pub name: Text,
    pub reason: Reason,
}

/// What the user has to answer to confirm.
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

/// It cannot be cloned or made elsewhere, so one confirmation gives one run.
#[derive(Debug)]
pub struct Confirmed {
    pub(super) plan: Plan,
    pub(super) options: Options,
    /// A person was asked. That takes time, so the hosts have to be read again.
    pub(super) asked: bool,
}

impl Plan {
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The clouds' own word for the write. The command is `release` on both, but OpenStack says "delete".
    pub fn verb_word(&self) -> &'static str {
        let planned = self.items.iter().map(|item| item.machine.cloud());
        let mut clouds = planned.chain(self.refused.iter().filter(|_| self.items.is_empty()).map(|it| it.cloud));
        self.verb.word_on(if clouds.all(|it| it == CloudKind::OpenStack) {
            CloudKind::OpenStack
        } else {
            CloudKind::Maas
        })
    }

    pub fn needs_choice(&self) -> bool {
        self.items.iter().any(|item| item.operation.choice().is_some())
    }

    pub fn choose(&mut self, authority: Authority) {
        for item in &mut self.items {
            let Some((record, machine)) = item.operation.choice() else { continue };
            item.operation = Operation::Relabel(match authority {
                Authority::Record => record.clone(),
                Authority::Machine => machine.clone(),
            });
            if !item.operation.changes_pool(&item.machine) {
                item.effects.retain(|effect| !matches!(effect, Effect::ReplacesCertificate { .. }));
            }
        }
        self.refuse(|item| item.operation.changes_nothing(&item.machine).then_some(Reason::AlreadyLabelled));
    }

    pub fn drop_undecided(&mut self) {
        self.refuse(|item| {
            let (record, machine) = item.operation.choice()?;
            Some(Reason::PlaceNotChosen { record: record.clone(), machine: machine.clone() })
        });
    }

    /// Moves the items for which there is a reason to the refused.
    pub(super) fn refuse(&mut self, mut reason: impl FnMut(&Item) -> Option<Reason>) {
        self.items.retain(|item| {
            let Some(reason) = reason(item) else { return true };
            let (target, source, name) = (item.target.clone(), item.source.clone(), item.machine.name.clone());
            self.refused.push(Refusal { target, source, cloud: item.machine.cloud(), name, reason });
            false
        });
    }

    /// `None` while there is nothing to confirm.
    pub fn challenge(&self) -> Option<Challenge> {
        let is_harmless = |item: &Item| match self.verb {
            Verb::Release => {
                let is_idle = matches!(item.machine.phase, Phase::Allocated | Phase::Failed);
                is_idle && item.machine.cloud() == CloudKind::Maas && !item.tracked && item.is_remedy(self.verb)
            }
            Verb::Relabel => item.certificate_at_risk().is_none(),
        };
        match self.items.as_slice() {
            _ if self.needs_choice() => None,
            [] => None,
            [item] if is_harmless(item) => Some(Challenge::Yes),
            [item] => {
                let Machine { name, id, .. } = &*item.machine;
                let typable =
                    (1..=LONGEST_TYPED_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_graphic());
                Some(Challenge::Type(if typable { name } else { id }.to_string()))
            }
            items => Some(Challenge::Type(format!("{} {}", self.verb_word(), items.len()))),
        }
    }

    /// `answer` is what the user typed for the challenge.
    pub fn confirm(&self, answer: &str, options: Options) -> Option<Confirmed> {
        let answer = answer.trim();
        let is_met = match self.challenge()? {
            Challenge::Yes => ["y", "yes"].contains(&answer.to_lowercase().as_str()),
            // The command's own name does as well as the cloud's word.
            Challenge::Type(words) => {
                answer == words
                    || (self.items.len() > 1 && answer == format!("{} {}", self.verb.word(), self.items.len()))
            }
        };
        is_met.then(|| Confirmed { plan: self.clone(), options, asked: true })
    }

    /// Refuses what `--yes` alone may not stand for.
    pub fn keep_remedies(&mut self) {
        let verb = self.verb;
        self.refuse(|item| item.needs_anyway(verb));
    }

    /// For `--yes`. Without `anyway`, only a plan of remedies is confirmed.
    pub fn confirm_unseen(&self, anyway: bool, options: Options) -> Option<Confirmed> {
        self.challenge()?;
        let allowed = anyway || self.items.iter().all(|item| item.needs_anyway(self.verb).is_none());
        allowed.then(|| Confirmed { plan: self.clone(), options, asked: false })
    }
}

impl Refusal {
    pub fn ending(&self) -> Ending {
        Ending::of(&self.reason)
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
        self.findings.iter().any(|finding| verb.fixes(finding))
    }

    /// A command that does better than this write.
    pub fn command(&self) -> Option<String> {
        self.effects.iter().find_map(|effect| effect.way()?.command())
    }

    pub fn certificate_at_risk(&self) -> Option<&Text> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::ReplacesCertificate { host, .. } => Some(host),
            _ => None,
        })
    }

    fn needs_anyway(&self, verb: Verb) -> Option<Reason> {
        if !self.is_remedy(verb) {
            let remedy = self.findings.iter().find(|finding| finding.kind != Kind::Advisory).map(|it| it.remedy);
            return Some(Reason::NeedsAnyway { verb, remedy });
        }
        self.certificate_at_risk().map(|host| Reason::ReplacesCertificate { host: host.clone() })
    }
}
