//! The smallest changes that make a whole plan fit. Each is tried in many orders before it is suggested.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::orders::Order;
use super::plan::Plan;
use super::plan_answer::{Copies, FewerReplicas, Fix, RequestChange};
use super::result::StepResult;
use super::run::name_of_replicas;
use super::scenario::Scenario;
use super::search::{BUDGET, Search, verdict_of};
use crate::estate::Text;
use crate::placement::answer::Position;
use crate::placement::change::Change;
use crate::placement::outcome::Verdict;
use crate::placement::predict::with_best_flavor;
use crate::rollout::{Action, Step};

/// Each round changes what failed in the one before it.
const MOST_ROUNDS: usize = 10;
/// What the search for one kind of fix may cost. The round that passes this limit is its last.
const BUDGET_OF_EACH: usize = 2 * BUDGET;

struct Fixer<'r, 'a> {
    scenario: &'r mut Scenario<'a>,
    plan: &'r Plan,
    /// The explained run that showed the plan's failure.
    failing: &'r [StepResult],
    cost: usize,
}

pub(super) fn find(scenario: &mut Scenario, plan: &Plan, failing: &[StepResult]) -> Vec<Fix> {
    let mut fixer = Fixer { scenario, plan, failing, cost: 0 };
    let is_about_zone = |changes: &[Change]| matches!(changes, [Change::Zone(_) | Change::Zones(_)]);
    let is_other = |changes: &[Change]| !is_about_zone(changes) && !matches!(changes, [] | [Change::Count(_)]);
    let changed = fixer.change_requests(&is_about_zone).or_else(|| fixer.change_requests(&is_other));
    [changed, fixer.fewer_replicas(), fixer.more_hosts(), fixer.more_machines()].into_iter().flatten().collect()
}

fn failed_steps(results: &[StepResult]) -> impl Iterator<Item = (usize, &StepResult)> + Clone {
    results.iter().enumerate().filter(|(_, result)| result.verdict != Verdict::Fits)
}

impl Fixer<'_, '_> {
    /// An explained run of these steps that does not fit. `None` if every order that was tried fits.
    fn failing_run(&mut self, steps: &[Step]) -> Option<Vec<StepResult>> {
        let plan = Plan::new(self.plan.format, steps.to_vec());
        let (mut search, order) = (Search::new(self.scenario, &plan), Order::as_written(&plan));
        let first = search.run_and_rewind(&order, true);
        search.record(order, &first);
        search.try_other_orders(&first, true);
        let other = search.trials.iter().find(|trial| trial.verdict != Verdict::Fits).map(|trial| trial.order.clone());
        let failing = match verdict_of(&first) {
            Verdict::Fits => other.map(|order| search.run_and_rewind(&order, true)),
            _ => Some(first),
        };
        self.cost += search.cost;
        failing
    }

    /// Calls `improve` with each failing run, until the steps fit. It returns `None` when it has nothing more to try.
    fn repeat(
        &mut self,
        mut improve: impl FnMut(&mut Scenario, &mut [Step], &[StepResult]) -> Option<()>,
    ) -> Option<Vec<Step>> {
        let (mut steps, mut failing) = (self.plan.steps.clone(), self.failing.to_vec());
        self.cost = 0;
        for _ in 0..MOST_ROUNDS {
            improve(self.scenario, &mut steps, &failing).filter(|()| self.cost <= BUDGET_OF_EACH)?;
            match self.failing_run(&steps) {
                Some(run) => failing = run,
                None => return Some(steps),
            }
        }
        None
    }

    /// Gives each failing step the next of the changes that its own prediction suggests.
    fn change_requests(&mut self, is_wanted: &dyn Fn(&[Change]) -> bool) -> Option<Fix> {
        let plan = self.plan;
        let mut untried: HashMap<usize, Vec<Vec<Change>>> = HashMap::new();
        let mut chosen: BTreeMap<usize, Vec<Change>> = BTreeMap::new();
        self.repeat(|_, steps, failing| {
            for (step, result) in failed_steps(failing).filter(|(_, result)| !result.follows_failure) {
                let suggested = result.explanation.as_ref()?.changes_to_try.iter().filter(|changes| is_wanted(changes));
                let changes = untried.entry(step).or_insert_with(|| suggested.rev().cloned().collect()).pop()?;
                let mut create = plan.steps[step].create()?.clone();
                changes.iter().for_each(|change| change.apply(&mut create.request.kind));
                steps[step].action = create.into();
                chosen.insert(step, changes);
            }
            Some(())
        })?;
        let mut changes: Vec<RequestChange> = Vec::new();
        for (step, chosen) in chosen {
            let (name, kind) = (plan.steps[step].name.clone(), &plan.steps[step].create()?.request.kind);
            let words = |removes: bool| -> Vec<Text> {
                let own = chosen.iter().filter(|change| matches!(change, Change::Without(_)) == removes);
                own.map(|change| change.word(kind).into()).collect()
            };
            let (set, remove) = (words(false), words(true));
            match changes.iter_mut().find(|change| change.set == set && change.remove == remove) {
                Some(same) => same.requests.push(name),
                None => changes.push(RequestChange { requests: vec![name], set, remove }),
            }
        }
        Some(Fix::ChangeRequests { changes })
    }

    /// Leaves out the machines that fail. Then it puts back each one that turns out to fit after all.
    fn fewer_replicas(&mut self) -> Option<Fix> {
        let plan = self.plan;
        let mut counts = (0..plan.steps.len()).map(|step| plan.wanted(step)).collect_vec();
        let mut steps = self.repeat(|_, steps, failing| {
            for (step, result) in failed_steps(failing) {
                counts[step] = how_many_fit(result).min(counts[step].checked_sub(1)?);
                steps[step].action = with_count(&plan.steps[step], counts[step]);
            }
            Some(())
        })?;
        let reduced = (0..steps.len()).filter(|&step| counts[step] < plan.wanted(step)).collect_vec();
        let mut full = Vec::new();
        for step in reduced.into_iter().filter(|&step| plan.steps[step].create().is_some()) {
            while counts[step] < plan.wanted(step) && !full.contains(&plan.first_alike[step]) && self.cost < BUDGET {
                steps[step].action = with_count(&plan.steps[step], counts[step] + 1);
                match self.failing_run(&steps) {
                    None => counts[step] += 1,
                    Some(_) => full.push(plan.first_alike[step]),
                }
                steps[step].action = with_count(&plan.steps[step], counts[step]);
            }
        }
        let mut sets: BTreeMap<&Text, (usize, usize)> = BTreeMap::new();
        for (at, step) in plan.steps.iter().enumerate() {
            // A container is left out together with its machine, and needs no mention.
            if matches!(step.action, Action::AddContainer { host, .. } if counts[host] == 0) {
                continue;
            }
            let (wanted, fit) = sets.entry(name_of_replicas(step)).or_default();
            (*wanted, *fit) = (*wanted + plan.wanted(at), *fit + counts[at]);
        }
        let fewer = sets.into_iter().filter(|(_, (wanted, fit))| fit < wanted);
        let sets = fewer.map(|(name, (wanted, fit))| FewerReplicas { name: name.clone(), wanted, fit }).collect();
        counts.iter().any(|count| *count > 0).then_some(Fix::FewerReplicas { sets })
    }

    /// Each round adds enough hosts for the first request that fails.
    fn more_hosts(&mut self) -> Option<Fix> {
        let (plan, start) = (self.plan, self.scenario.checkpoint());
        let mut hosts = Vec::new();
        let fits = self.repeat(|scenario, _, failing| {
            let (step, result) =
                failed_steps(failing).find(|(_, result)| result.has_failed() && !result.follows_failure)?;
            let like = scenario.host_to_copy(result.explanation.as_ref()?)?;
            scenario.add_host_like(&like);
            let request = &plan.steps[step].create()?.request;
            let position = Position::Host(scenario.estate.hosts.len() - 1);
            let candidates = with_best_flavor(request, &scenario.estate, &scenario.context).answer.candidates;
            let room = candidates.iter().find(|candidate| candidate.position == position && candidate.room > 0)?.room;
            let count = missing_like(step, plan, failing).div_ceil(room).max(1);
            (1..count).for_each(|_| scenario.add_host_like(&like));
            add_copies(&mut hosts, Copies { like: like.name, zone: like.zone, count });
            Some(())
        });
        self.scenario.rewind(start);
        fits.map(|_| Fix::MoreHosts { hosts })
    }

    /// Each round adds enough physical machines to MAAS for the first request that fails or is misplaced.
    fn more_machines(&mut self) -> Option<Fix> {
        self.scenario.estate.maas()?;
        let (plan, start) = (self.plan, self.scenario.checkpoint());
        let mut machines = Vec::new();
        let fits = self.repeat(|scenario, _, failing| {
            let (step, result) = failed_steps(failing).find(|(_, result)| !result.follows_failure)?;
            let like = scenario.machine_to_copy(&plan.steps[step].create()?.request, result.explanation.as_ref()?)?;
            let count = missing_like(step, plan, failing).max(1);
            (0..count).for_each(|_| scenario.add_ready_machine_like(&like));
            add_copies(&mut machines, Copies { like: like.name, zone: like.zone?, count });
            Some(())
        });
        self.scenario.rewind(start);
        fits.map(|_| Fix::MoreMachines { machines })
    }
}

/// How many machines are not placed as asked, in this step and in those that ask for the same.
fn missing_like(step: usize, plan: &Plan, failing: &[StepResult]) -> usize {
    let alike = failed_steps(failing).filter(|(other, _)| plan.first_alike[*other] == plan.first_alike[step]);
    alike.map(|(step, result)| plan.wanted(step).saturating_sub(how_many_fit(result))).sum()
}

fn add_copies(all: &mut Vec<Copies>, more: Copies) {
    match all.iter_mut().find(|added| added.like == more.like) {
        Some(added) => added.count += more.count,
        None => all.push(more),
    }
}

/// Nova places none of a request's servers unless all fit, so the picks alone do not tell.
fn how_many_fit(result: &StepResult) -> usize {
    let changes = result.explanation.iter().flat_map(|explanation| explanation.changes_to_try.iter().flatten());
    let mut counts = changes.filter_map(|change| if let Change::Count(count) = change { Some(*count) } else { None });
    counts.next().unwrap_or(result.placed_as_asked())
}

fn with_count(step: &Step, count: usize) -> Action {
    let mut action = if count == 0 { Action::Wait } else { step.action.clone() };
    if let Action::Create(create) = &mut action
        && create.request.requirements().is_some_and(|requirements| requirements.count() != count)
    {
        Change::Count(count).apply(&mut create.request.kind);
    }
    action
}
