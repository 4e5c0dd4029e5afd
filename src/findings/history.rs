//! What has happened lately in one source, as far as the rules need it.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::checker::is_held;
use super::supply::Supply;
use super::{Finding, Kind, Remedy, Review, Rule};
use crate::estate::words::{counted, few};
use crate::estate::{Estate, Extent, MAAS_DEFAULT, Machine, Text};
use crate::intent::{Claim, Claims};

/// How long after a release a like machine counts as its replacement.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(2);
const MAX_DEPARTURES: usize = 256;
const MAX_RETURNS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The oldest first.
    departures: VecDeque<Departure>,
    /// Machines that came after like ones left, by id. Whether they are misplaced too may show only later.
    returns: HashMap<Text, Vec<Departure>>,
    pub(super) supply: Supply,
}

/// A misplaced machine that was released.
#[derive(Clone, Debug)]
struct Departure {
    name: Text,
    signature: Signature,
    family: Option<Text>,
    rules: Vec<Rule>,
    /// How many releases in a row it makes.
    round: usize,
    time: Timestamp,
}

/// What a replacement shares with the machine that it replaces, from its first moment. Marks come later.
#[derive(Clone, Debug, PartialEq)]
struct Signature {
    owner: Option<Text>,
    /// A VM is made to the size asked for. Bare metal is only at least that.
    size: Option<(u64, u64)>,
}

impl Signature {
    fn of(machine: &Machine) -> Signature {
        let size = (!machine.is_metal()).then_some((machine.cores, machine.memory_mib));
        Signature { owner: machine.owner.clone(), size }
    }
}

impl History {
    pub fn observe(&mut self, old: (&Estate, &Claims, &Review), new: &Estate, now: Timestamp) {
        let (old, claims, review) = old;
        // While an estate loads, machines turn up that were there all along.
        if old.extent != Extent::Whole || new.extent != Extent::Whole {
            return;
        }
        self.supply.observe(old, new, now);
        let holds = |estate: &Estate, machine: &Machine| {
            estate.machine(&machine.id).is_some_and(|other| is_held(other) && other.owner == machine.owner)
        };

        let misplaced = review.findings.iter().take_while(|finding| finding.kind == Kind::Misplaced);
        let machines = misplaced.map(|finding| &finding.id).unique().filter_map(|id| old.machine(id));
        for machine in machines.filter(|machine| is_held(machine) && !holds(new, machine)) {
            let faults = review.on(&machine.id).filter(|finding| finding.kind == Kind::Misplaced);
            let rules = faults.map(|finding| finding.rule).collect_vec();
            let family = claims.get(&machine.id).and_then(Claim::family);
            let earlier = rules.iter().filter_map(|&rule| self.forerunner(&machine.id, rule, family));
            let round = earlier.map(|departure| departure.round).max().unwrap_or(0) + 1;
            let (name, signature, family) = (machine.name.clone(), Signature::of(machine), family.cloned());
            self.departures.push_back(Departure { name, signature, family, rules, round, time: now });
        }
        self.departures.drain(..self.departures.len().saturating_sub(MAX_DEPARTURES));
        self.departures.retain(|departure| now.duration_since(departure.time) < REMEMBERED_FOR);

        self.returns.retain(|id, _| old.machine(id).is_some_and(|machine| holds(new, machine)));
        if self.departures.is_empty() {
            return;
        }
        for machine in new.machines.iter().filter(|machine| is_held(machine) && !holds(old, machine)) {
            let signature = Signature::of(machine);
            let like = self.departures.iter().rev().filter(|departure| departure.signature == signature);
            let like = like.unique_by(|departure| (&departure.family, &departure.rules)).cloned().collect_vec();
            if !like.is_empty() && self.returns.len() < MAX_RETURNS {
                self.returns.insert(machine.id.clone(), like);
            }
        }
    }

    /// The latest like machine that was released with the same fault before this one came.
    fn forerunner(&self, id: &str, rule: Rule, family: Option<&Text>) -> Option<&Departure> {
        let is_kin = |other: &Departure| other.family.as_ref().zip(family).is_none_or(|(theirs, ours)| theirs == ours);
        self.returns.get(id)?.iter().find(|departure| departure.rules.contains(&rule) && is_kin(departure))
    }

    /// Says so in each finding that a release has already failed to mend, and withdraws that remedy.
    pub(super) fn explain_loops(&self, findings: &mut [Finding], estate: &Estate, claims: &Claims) -> Option<Text> {
        let mut looping = HashMap::new();
        for finding in findings.iter_mut().take_while(|finding| finding.kind == Kind::Misplaced) {
            let family = claims.get(&finding.id).and_then(Claim::family);
            let Some(before) = self.forerunner(&finding.id, finding.rule, family) else { continue };
            let Some(machine) = estate.machine(&finding.id) else { continue };
            let released = match before.round {
                1 => format!("{} was released for this", before.name),
                round => format!("{} did not mend this", counted(round, "release")),
            };
            finding.evidence =
                format!("{}; a loop: {released}, and {}", finding.evidence, cause(finding, machine)).into();
            looping.insert(finding.id.clone(), finding.name.clone());
        }
        for finding in findings.iter_mut().take_while(|finding| finding.kind == Kind::Misplaced) {
            if looping.contains_key(&finding.id) && matches!(finding.remedy, Remedy::Release | Remedy::Orchestrator) {
                finding.remedy = if finding.rule.is_about_labels() { Remedy::Relabel } else { Remedy::None };
            }
        }
        let names = few(looping.values().sorted());
        (!names.is_empty()).then(|| format!("a loop: {names} came back misplaced after a release").into())
    }
}

fn cause(finding: &Finding, machine: &Machine) -> &'static str {
    let composed = machine.host.is_some() && machine.maas().is_some_and(|maas| !maas.commissioned);
    match finding.rule {
        Rule::ZoneLabel if machine.zone.as_ref().is_some_and(|zone| zone == MAAS_DEFAULT) => {
            "MAAS labels every VM that it composes zone default"
        }
        Rule::WrongPlace | Rule::PolicyPlace if composed => {
            "with no Ready machine to match, MAAS composes on any host with room, whatever the pool"
        }
        Rule::PolicyPlace | Rule::PolicySpread => "the request does not ask for what the policy does",
        Rule::WrongPlace => "the request that reaches the cloud still allows this place",
        _ => "the same request gets the same answer",
    }
}
