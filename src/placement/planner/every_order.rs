//! Tries a small plan in every order of its steps, and with every way of breaking the cloud's ties.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use itertools::Itertools;

use super::orders::{Order, TieBreak};
use super::plan::Plan;
use super::run::Run;
use super::scenario::Scenario;
use crate::placement::outcome::Verdict;
use crate::placement::ties::Ties;
use crate::rollout::Action;

/// The walk calls itself once for each step.
const MOST_STEPS: usize = 200;

pub(super) enum Found {
    Order(Order),
    Nothing,
    TooManyOrders,
}

struct Walk<'r, 'a> {
    run: Run<'r, 'a>,
    wants_fit: bool,
    budget: usize,
    /// Many orders lead to the same state, which is then walked from only once.
    seen: HashSet<u64>,
    steps: Vec<usize>,
    script: Vec<usize>,
}

/// Looks for a run that fits, or for one that does not. Also returns the cost.
pub(super) fn find(scenario: &mut Scenario, plan: &Plan, wants_fit: bool, budget: usize) -> (Found, usize) {
    if plan.steps.len() > MOST_STEPS {
        return (Found::TooManyOrders, 0);
    }
    let (start, run) = (scenario.checkpoint(), Run::new(scenario, plan));
    let mut walk = Walk { run, wants_fit, budget, seen: HashSet::new(), steps: Vec::new(), script: Vec::new() };
    let (found, cost) = (walk.descend(0), walk.run.cost);
    scenario.rewind(start);
    (found, cost)
}

impl Walk<'_, '_> {
    /// `state` is a hash of what the steps so far did, whatever their order was.
    fn descend(&mut self, state: u64) -> Found {
        let ready = self.ready_steps();
        if ready.is_empty() && self.wants_fit {
            return Found::Order(self.order());
        }
        for step in ready {
            let mut next_script = Some(Vec::new());
            while let Some(script) = next_script {
                if self.run.cost > self.budget {
                    return Found::TooManyOrders;
                }
                let (before, spread) = (self.run.scenario.checkpoint(), self.run.spread_so_far.len());
                self.run.ties = Ties::scripted(script);
                self.run.take_steps(&[step]);
                let (choices, next) = self.run.ties.scripts();
                next_script = next;
                let earlier_choices = self.script.len();
                self.script.extend(choices);
                self.steps.push(step);
                match self.after_step(step, state) {
                    Found::Nothing => {}
                    found => return found,
                }
                self.steps.pop();
                self.script.truncate(earlier_choices);
                self.run.results[step] = None;
                self.run.spread_so_far.truncate(spread);
                self.run.scenario.rewind(before);
            }
        }
        Found::Nothing
    }

    fn after_step(&mut self, step: usize, state: u64) -> Found {
        let Some(result) = &self.run.results[step] else { return Found::Nothing };
        if result.verdict != Verdict::Fits {
            return if self.wants_fit { Found::Nothing } else { Found::Order(self.order()) };
        }
        let hasher = FixedState::default();
        let role = self.role(step);
        let places = result.placed.iter().map(|placed| {
            let existing = placed.pick.machine.as_ref().and(placed.pick.name.as_ref());
            hasher.hash_one((role, existing, &placed.pick.assumed_host, &placed.flavor))
        });
        let state = places.fold(state.wrapping_add(hasher.hash_one(role)), u64::wrapping_add);
        if self.seen.insert(state) { self.descend(state) } else { Found::Nothing }
    }

    /// Two steps with the same role can change places with no effect.
    fn role(&self, step: usize) -> (usize, &[usize], &[usize]) {
        let plan = self.run.plan;
        (plan.first_alike[step], &plan.steps[step].after, &plan.followers[step])
    }

    fn ready_steps(&self) -> Vec<usize> {
        let (steps, has_run) = (&self.run.plan.steps, |step: &usize| self.run.results[*step].is_some());
        let ready = (0..steps.len()).filter(|step| !has_run(step) && steps[*step].after.iter().all(has_run));
        // These take no room, so their place in the order does not matter.
        let is_free = |step: &usize| matches!(steps[*step].action, Action::Wait | Action::AddContainer { .. });
        match ready.clone().find(is_free) {
            Some(step) => vec![step],
            None => ready.unique_by(|step| self.role(*step)).collect(),
        }
    }

    /// The steps so far, and then the others as written.
    fn order(&self) -> Order {
        let others = (0..self.run.results.len()).filter(|&step| self.run.results[step].is_none());
        let steps = self.steps.iter().copied().chain(others).collect();
        Order { steps, tie_break: TieBreak::Script(self.script.clone()), overlap: None, overlaps_resizes: false }
    }
}
