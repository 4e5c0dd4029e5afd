//! A plan, and the confirmations that turn it into something that may be run.

use std::sync::Arc;

use itertools::Itertools;

use super::advice::migration_command;
use super::effect::{Effect, Warning};
use super::operation::{Authority, Operation, Target, Verb};
use super::outcome::Ending;
use super::refusal::Reason;
use super::request::PlanRequest;
use crate::cloud::Erase;
use crate::estate::words::shell;
use crate::estate::{CloudKind, Estate, Host, Machine, Phase, Text};
use crate::findings::{Finding, Kind, Location};
use crate::intent::Claim;
use crate::live::Analysis;

const LONGEST_TYPED_NAME: usize = 64;

#[derive(Clone, Debug)]
pub struct Plan {
    pub request: PlanRequest,
    pub(super) items: Vec<Item>,
    pub refused: Vec<Refusal>,
    /// The hosts to disable, or to enable.
    pub(super) hosts: Vec<HostItem>,
    pub refused_hosts: Vec<Refusal>,
    /// Why it can only be looked at, if that is so.
    pub preview: Option<Reason>,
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
    pub host: Option<Text>,
    pub reason: Reason,
    pub effects: Vec<Effect>,
}

/// A compute host, as it was when the plan was made.
#[derive(Clone, Debug)]
pub struct HostItem {
    pub target: Target,
    pub source: Text,
    pub host: Host,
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
    pub(super) fn new(request: PlanRequest) -> Plan {
        let (items, refused, hosts, refused_hosts, warnings) = Default::default();
        Plan { request, items, refused, hosts, refused_hosts, warnings, preview: None }
    }

    pub fn hosts(&self) -> &[HostItem] {
        &self.hosts
    }

    /// The names of the items and then of the hosts, in the order of a run's outcomes.
    pub fn names(&self) -> Vec<&Text> {
        self.items.iter().map(|item| &item.machine.name).chain(self.hosts.iter().map(|it| &it.host.name)).collect()
    }

    /// The hosts whose service has to change.
    pub fn hosts_to_switch(&self) -> impl Iterator<Item = &HostItem> {
        self.hosts.iter().filter(|it| it.host.is_disabled() != (self.request.verb == Verb::Drain))
    }

    /// Refuses a machine or a host. A machine's name comes from `estate`, if that has it.
    pub(super) fn refuse_target(
        &mut self,
        target: &Target,
        (source, cloud): (&Text, CloudKind),
        estate: Option<&Estate>,
        reason: Reason,
    ) {
        let is_host = self.request.verb.is_about_hosts();
        let machine = estate.and_then(|estate| estate.machine(&target.id)).filter(|_| !is_host);
        let (name, host) = (machine.map_or(&target.id, |it| &it.name).clone(), machine.and_then(|it| it.host.clone()));
        let refusal =
            Refusal { target: target.clone(), source: source.clone(), cloud, name, host, reason, effects: Vec::new() };
        if is_host { &mut self.refused_hosts } else { &mut self.refused }.push(refusal);
    }

    /// The request for the moves that are left after a run. A drain is repeated whole, as servers may have arrived.
    pub fn rest(&self, is_left: impl Fn(&Target) -> bool) -> Option<PlanRequest> {
        let targets = match self.request.verb {
            Verb::Drain => self.request.targets.clone(),
            Verb::Migrate => self.items.iter().map(|item| item.target.clone()).filter(is_left).collect(),
            Verb::Release | Verb::Relabel | Verb::Enable => Vec::new(),
        };
        (!targets.is_empty()).then(|| PlanRequest { targets, ..self.request.clone() })
    }

    /// Refuses every server and every host.
    pub fn refuse_all(&mut self, reason: &Reason) {
        self.refuse(|_| Some(reason.clone()));
        for HostItem { target, source, .. } in std::mem::take(&mut self.hosts) {
            self.refuse_target(&target, (&source, CloudKind::OpenStack), None, reason.clone());
        }
    }

    /// The commands that do the same as the plan, or better.
    pub fn commands(&self) -> Vec<String> {
        let switch = if self.request.verb == Verb::Drain { "--disable" } else { "--enable" };
        let service = |it: &HostItem| {
            shell(["openstack", "compute", "service", "set", switch, it.host.service(), "nova-compute"])
        };
        self.hosts_to_switch().map(service).chain(self.items.iter().filter_map(Item::command)).collect()
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The clouds' own word for the write. The command is `release` on both, but OpenStack says "delete".
    pub fn verb_word(&self) -> &'static str {
        let planned = self.items.iter().map(|item| item.machine.cloud());
        let mut clouds = planned.chain(self.refused.iter().filter(|_| self.items.is_empty()).map(|it| it.cloud));
        self.request.verb.word_on(if clouds.all(|it| it == CloudKind::OpenStack) {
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
            let (cloud, host) = (item.machine.cloud(), item.machine.host.clone());
            self.refused.push(Refusal { target, source, cloud, name, host, reason, effects: Vec::new() });
            false
        });
    }

    /// `None` while there is nothing to confirm.
    pub fn challenge(&self) -> Option<Challenge> {
        let is_harmless = |item: &Item| match self.request.verb {
            Verb::Release => {
                let is_idle = matches!(item.machine.phase, Phase::Allocated | Phase::Failed);
                is_idle && item.machine.cloud() == CloudKind::Maas && !item.tracked && item.is_remedy(self.request.verb)
            }
            Verb::Relabel => item.certificate_at_risk().is_none(),
            Verb::Migrate => !item.operation.restarts(),
            Verb::Drain | Verb::Enable => false,
        };
        let by_name = |name: &Text, other: &str| {
            let typable = (1..=LONGEST_TYPED_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_graphic());
            Challenge::Type(if typable { name } else { other }.to_string())
        };
        let by_count = format!("{} {}", self.verb_word(), self.count());
        Some(match (self.hosts.as_slice(), self.items.as_slice()) {
            _ if self.needs_choice() || self.preview.is_some() => return None,
            (_, []) if self.hosts_to_switch().next().is_none() => return None,
            ([_], _) if self.request.verb == Verb::Enable => Challenge::Yes,
            ([only], _) => by_name(&only.host.name, &by_count),
            ([], [item]) if is_harmless(item) => Challenge::Yes,
            ([], [item]) => by_name(&item.machine.name, &item.machine.id),
            _ => Challenge::Type(by_count),
        })
    }

    /// How many hosts, or else how many machines.
    fn count(&self) -> usize {
        if self.hosts.is_empty() { self.items.len() } else { self.hosts.len() }
    }

    /// `answer` is what the user typed for the challenge.
    pub fn confirm(&self, answer: &str, options: Options) -> Option<Confirmed> {
        let answer = answer.trim();
        let is_met = match self.challenge()? {
            Challenge::Yes => ["y", "yes"].contains(&answer.to_lowercase().as_str()),
            // The command's own name does as well as the cloud's word.
            Challenge::Type(words) => {
                answer == words
                    || (self.names().len() > 1 && answer == format!("{} {}", self.request.verb.word(), self.count()))
            }
        };
        is_met.then(|| Confirmed { plan: self.clone(), options, asked: true })
    }

    /// Refuses what `--yes` confirms only with `--anyway`.
    pub fn keep_remedies(&mut self) {
        let verb = self.request.verb;
        self.refuse(|item| item.needs_anyway(verb));
        if self.leaves_servers() {
            self.refuse_all(&Reason::DrainLeavesServers);
        }
    }

    /// Whether it is a drain that does not empty its hosts for sure.
    fn leaves_servers(&self) -> bool {
        let is_incomplete = self.warnings.iter().any(|warning| matches!(warning, Warning::Incomplete { .. }));
        self.request.verb == Verb::Drain
            && (is_incomplete || !self.refused.is_empty() || !self.refused_hosts.is_empty())
    }

    /// For `--yes`. Without `anyway`, only a plan of remedies is confirmed.
    pub fn confirm_unseen(&self, anyway: bool, options: Options) -> Option<Confirmed> {
        self.challenge()?;
        let are_remedies = self.items.iter().all(|item| item.needs_anyway(self.request.verb).is_none());
        let allowed = anyway || (are_remedies && !self.leaves_servers());
        allowed.then(|| Confirmed { plan: self.clone(), options, asked: false })
    }
}

impl HostItem {
    pub(super) fn of(source: usize, estate: &Estate, host: &Host) -> HostItem {
        HostItem { target: Target { source, id: host.name.clone() }, source: estate.source.clone(), host: host.clone() }
    }
}

impl Refusal {
    pub(super) fn of(source: usize, estate: &Estate, machine: &Machine, reason: Reason) -> Refusal {
        Refusal {
            target: Target { source, id: machine.id.clone() },
            source: estate.source.clone(),
            cloud: estate.kind(),
            name: machine.name.clone(),
            host: estate.host_of(machine).map(|host| host.name.clone()),
            reason,
            effects: Vec::new(),
        }
    }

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
    /// `None` if the machine is gone.
    pub(super) fn of(verb: Verb, target: &Target, analysis: &Analysis, operation: Operation) -> Option<Item> {
        let (estate, id) = (&analysis.estate, &target.id);
        let machine = estate.machine(id)?;
        Some(Item {
            target: target.clone(),
            source: estate.source.clone(),
            machine: machine.clone(),
            owner: estate.owner_of(machine).cloned(),
            location: Location::of(estate, machine),
            findings: analysis.review.on(id).sorted_by_key(|finding| !verb.fixes(finding)).cloned().collect(),
            tracked: analysis.claims.get(id).is_some_and(Claim::is_tracked),
            operation,
            effects: Vec::new(),
            handover: None,
        })
    }

    /// Whether that write is the remedy of a misplaced or stray finding on the machine.
    pub fn is_remedy(&self, verb: Verb) -> bool {
        self.findings.iter().any(|finding| verb.fixes(finding))
    }

    /// The command of its migration, or one that does better than its write.
    pub fn command(&self) -> Option<String> {
        let migration = self.operation.planned_move().map(migration_command);
        migration.or_else(|| self.effects.iter().find_map(|effect| effect.way()?.command()))
    }

    pub fn certificate_at_risk(&self) -> Option<&Text> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::ReplacesCertificate { host, .. } => Some(host),
            _ => None,
        })
    }

    fn needs_anyway(&self, verb: Verb) -> Option<Reason> {
        if let Operation::FinishMigration(unfinished) = &self.operation {
            return (!unfinished.is_ours).then_some(Reason::StartedElsewhere);
        } else if verb != Verb::Drain && !self.is_remedy(verb) {
            let remedy = self.findings.iter().find(|finding| finding.kind != Kind::Advisory).map(|it| it.remedy);
            return Some(Reason::NeedsAnyway { verb, remedy });
        }
        self.certificate_at_risk().map(|host| Reason::ReplacesCertificate { host: host.clone() })
    }
}
