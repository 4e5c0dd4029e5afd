//! What has happened lately in one source, as far as the rules need it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::checker::is_held;
use super::finding::{Finding, Kind, Remedy, Repeat, RepeatCause, Rule, Warning};
use super::supply::Supply;
use crate::estate::{Estate, Extent, MAAS_DEFAULT, Machine, Text};
use crate::intent::{Claim, Claims};

/// How long after a release a similar machine counts as its replacement.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(2);
const MAX_RELEASED: usize = 256;
const MAX_REPLACEMENTS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The oldest first.
    released: VecDeque<Released>,
    /// Machines that came after similar ones left, by id. Whether they are misplaced too may show only later.
    replacements: HashMap<Text, Vec<Released>>,
    pub(super) supply: Supply,
    /// Earlier findings that cannot be judged again until a server has finished moving.
    pub(super) awaiting_moves: Vec<Finding>,
}

/// A misplaced machine that was released.
#[derive(Clone, Debug)]
struct Released {
    name: Text,
    signature: Signature,
    group: Option<Text>,
    rules: Vec<Rule>,
    /// How many releases in a row it makes.
    releases: usize,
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
    pub fn observe(&mut self, old: (&Estate, &Claims, &[Finding]), new: &Estate, now: Timestamp) {
        let (old, claims, findings) = old;
        self.awaiting_moves = awaiting_moves(findings, new);
        // While an estate loads, machines turn up that were there all along.
        if old.extent != Extent::Whole || new.extent != Extent::Whole {
            return;
        }
        self.supply.observe(old, new, now);
        let holds = |estate: &Estate, machine: &Machine| {
            estate.machine(&machine.id).is_some_and(|other| is_held(other) && other.owner == machine.owner)
        };

        let misplaced = findings.iter().take_while(|finding| finding.kind == Kind::Misplaced);
        let is_released = |machine: &&Arc<Machine>| is_held(machine) && !holds(new, machine);
        let faults =
            misplaced.filter_map(|finding| Some((&old.machine(&finding.id).filter(is_released)?.id, finding.rule)));
        for (id, rules) in faults.into_group_map().into_iter().sorted() {
            let Some(machine) = old.machine(id) else { continue };
            let group = claims.get(&machine.id).and_then(Claim::group);
            let earlier = rules.iter().filter_map(|&rule| self.predecessor(&machine.id, rule, group));
            let releases = earlier.map(|earlier| earlier.releases).max().unwrap_or(0) + 1;
            let (name, signature, group) = (machine.name.clone(), Signature::of(machine), group.cloned());
            self.released.push_back(Released { name, signature, group, rules, releases, time: now });
        }
        self.released.drain(..self.released.len().saturating_sub(MAX_RELEASED));
        self.released.retain(|earlier| now.duration_since(earlier.time) < REMEMBERED_FOR);

        self.replacements.retain(|id, _| old.machine(id).is_some_and(|machine| holds(new, machine)));
        if self.released.is_empty() {
            return;
        }
        for machine in new.machines.iter().filter(|machine| is_held(machine) && !holds(old, machine)) {
            let signature = Signature::of(machine);
            let like = self.released.iter().rev().filter(|earlier| earlier.signature == signature);
            let like = like.unique_by(|earlier| (&earlier.group, &earlier.rules)).cloned().collect_vec();
            if !like.is_empty() && self.replacements.len() < MAX_REPLACEMENTS {
                self.replacements.insert(machine.id.clone(), like);
            }
        }
    }

    /// The latest similar machine that was released with the same fault before this one came.
    fn predecessor(&self, id: &str, rule: Rule, group: Option<&Text>) -> Option<&Released> {
        let is_same_group =
            |other: &Released| other.group.as_ref().zip(group).is_none_or(|(theirs, ours)| theirs == ours);
        self.replacements.get(id)?.iter().find(|earlier| earlier.rules.contains(&rule) && is_same_group(earlier))
    }

    /// Sets `repeat` in each finding that an earlier release failed to fix, and withdraws that remedy.
    pub(super) fn explain_loops(&self, findings: &mut [Finding], estate: &Estate, claims: &Claims) -> Option<Warning> {
        let mut looping = HashMap::new();
        for finding in findings.iter_mut().take_while(|finding| finding.kind == Kind::Misplaced) {
            let group = claims.get(&finding.id).and_then(Claim::group);
            let Some(before) = self.predecessor(&finding.id, finding.rule, group) else { continue };
            let Some(machine) = estate.machine(&finding.id) else { continue };
            let cause = cause(finding, machine);
            finding.repeat = Some(Repeat { released: before.name.clone(), releases: before.releases, cause });
            looping.insert(finding.id.clone(), finding.name.clone());
        }
        for finding in findings.iter_mut().take_while(|finding| finding.kind == Kind::Misplaced) {
            if looping.contains_key(&finding.id) && matches!(finding.remedy, Remedy::Release | Remedy::Orchestrator) {
                finding.remedy = if finding.rule.is_about_labels() { Remedy::Relabel } else { Remedy::None };
            }
        }
        (!looping.is_empty()).then(|| Warning::Loop { names: looping.into_values().sorted().collect() })
    }
}

/// A move can fail or be reverted, so its start fixes nothing.
fn awaiting_moves(findings: &[Finding], estate: &Estate) -> Vec<Finding> {
    let staying = findings.iter().filter(|finding| finding.rule.is_about_place());
    let staying = staying.filter_map(|it| Some((it, estate.machine(&it.id).filter(|machine| is_held(machine))?)));
    // Machines that are at fault only together share their facts.
    let moving = staying.clone().filter(|(_, machine)| machine.is_moving());
    let moving: HashSet<_> = moving.map(|(finding, _)| Arc::as_ptr(&finding.facts)).collect();
    let kept = staying.filter(|(finding, _)| moving.contains(&Arc::as_ptr(&finding.facts)));
    kept.map(|(finding, _)| Finding { remedy: Remedy::None, awaits_move: true, ..finding.clone() }).collect()
}

fn cause(finding: &Finding, machine: &Machine) -> RepeatCause {
    let composed = machine.host.is_some() && machine.maas().is_some_and(|maas| !maas.commissioned);
    match finding.rule {
        Rule::ZoneLabel if machine.zone.as_ref().is_some_and(|zone| zone == MAAS_DEFAULT) => {
            RepeatCause::ComposedInDefaultZone
        }
        Rule::WrongPlace | Rule::PolicyPlace if composed => RepeatCause::ComposedInAnyPool,
        Rule::PolicyPlace | Rule::PolicySpread => RepeatCause::RequestIgnoresPolicy,
        Rule::WrongPlace => RepeatCause::RequestAllowsPlace,
        _ => RepeatCause::SameRequest,
    }
}
