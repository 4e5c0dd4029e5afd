//! Runs a plan in many orders, to learn whether all, some or none of them fit.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::every_order::{self, Found};
use super::orders::{Order, TieBreak};
use super::plan::Plan;
use super::result::StepResult;
use super::run::Run;
use super::scenario::Scenario;
use crate::placement::outcome::Verdict;
use crate::rollout::Action;

/// The work that one search may do, in the unit of `Scenario::prediction_cost`.
pub(super) const BUDGET: usize = 400_000;
/// This many orders are tried whatever they cost: as written, the likely worst and the likely best.
const FEWEST_ORDERS: usize = 3;
const MOST_ORDERS: usize = 40;
/// Steps share predictions if the budget would otherwise allow fewer orders than this.
const ORDERS_WITHOUT_BATCHES: usize = 16;
/// How many of the hardest requests each get an order in which they come last.
const MOST_PUT_LAST: usize = 6;
const MOST_RETRIES_WITH_FAILED_FIRST: usize = 3;
/// How often an order that fits is run again with other ties, before it is recommended.
const TIE_CHECKS: u64 = 6;

pub(super) struct Trial {
    pub order: Order,
    pub verdict: Verdict,
    /// The steps that fail or are misplaced.
    pub failed: Vec<usize>,
}

pub(super) struct Search<'r, 'a> {
    pub scenario: &'r mut Scenario<'a>,
    pub plan: &'r Plan,
    pub trials: Vec<Trial>,
    /// Whether the trials are known to stand for every order and every tie.
    pub is_complete: bool,
    pub cost: usize,
    /// The resizes that fitted only on their own host in some trial.
    pub same_host_resizes: HashSet<usize>,
    batches: bool,
}

/// How hard a step is to place, as the first run found.
#[derive(Clone, Copy, Default)]
struct Difficulty {
    size: (u64, u64),
    room: usize,
}

impl<'r, 'a> Search<'r, 'a> {
    pub fn new(scenario: &'r mut Scenario<'a>, plan: &'r Plan) -> Self {
        let batches = plan.actions() * scenario.prediction_cost() * ORDERS_WITHOUT_BATCHES > BUDGET;
        Search {
            scenario,
            plan,
            trials: Vec::new(),
            is_complete: false,
            cost: 0,
            same_host_resizes: HashSet::new(),
            batches,
        }
    }

    /// Runs one order and leaves the scenario as that run ends.
    pub fn run(&mut self, order: &Order, explains: bool) -> Vec<StepResult> {
        let mut run = Run::new(self.scenario, self.plan);
        (run.explains, run.batches) = (explains, self.batches);
        run.follow(order);
        self.cost += run.cost;
        run.results.into_iter().map(Option::unwrap_or_default).collect()
    }

    pub fn run_and_rewind(&mut self, order: &Order, explains: bool) -> Vec<StepResult> {
        let start = self.scenario.checkpoint();
        let results = self.run(order, explains);
        self.scenario.rewind(start);
        results
    }

    pub fn record(&mut self, order: Order, results: &[StepResult]) {
        let failed = (0..results.len()).filter(|&step| results[step].verdict != Verdict::Fits).collect();
        self.same_host_resizes.extend((0..results.len()).filter(|&step| results[step].needs_same_host));
        self.trials.push(Trial { order, verdict: verdict_of(results), failed });
    }

    fn try_order(&mut self, order: Order) {
        let results = self.run_and_rewind(&order, false);
        self.record(order, &results);
    }

    pub fn fitting(&self) -> usize {
        self.trials.iter().filter(|trial| trial.verdict == Verdict::Fits).count()
    }

    /// Goes on from the explained run of the order as written, which must be recorded already.
    pub fn try_other_orders(&mut self, first: &[StepResult], stops_at_failure: bool) {
        let (plan, total) = (self.plan, self.plan.total_wanted());
        // A single request has the answer that `place` gives, and no other ties are tried.
        if plan.actions() <= 1 {
            self.is_complete = total <= 1;
            return;
        }
        self.is_complete = self.fitting() == 1 && cannot_run_out(plan, first, total);
        let is_settled =
            |search: &Self| search.is_complete || (stops_at_failure && search.fitting() < search.trials.len());
        let overlapping = resizes_at_once(plan);
        let fewest = FEWEST_ORDERS + usize::from(overlapping.is_some());
        let may_go_on = |search: &Self| {
            let (tried, cost) = (search.trials.len(), search.cost);
            !is_settled(search) && (tried < fewest || (tried < MOST_ORDERS && cost + cost / tried <= BUDGET))
        };
        let difficulties = difficulties(plan, first);
        let mut likely = overlapping.into_iter().chain(likely_orders(plan, &difficulties));
        let (mut retries, mut seed) = (0, 0);
        while may_go_on(self) {
            let order = if let Some(order) = likely.next() {
                order
            } else if self.fitting() == 0 && retries < MOST_RETRIES_WITH_FAILED_FIRST {
                retries += 1;
                self.failed_first(&difficulties, retries)
            } else {
                seed += 1;
                self.random_order(seed)
            };
            self.try_order(order);
        }
        let all_fit = self.fitting() == self.trials.len();
        if !is_settled(self) && !self.batches && (all_fit || self.fitting() == 0) {
            let (found, cost) = every_order::find(self.scenario, plan, !all_fit, BUDGET);
            self.cost += cost;
            match found {
                Found::Order(order) => self.try_order(order),
                Found::Nothing => self.is_complete = true,
                Found::TooManyOrders => {}
            }
        }
    }

    /// The steps that failed in the last `retries` trials come first.
    fn failed_first(&self, difficulties: &[Difficulty], retries: usize) -> Order {
        let mut failures = vec![0; self.plan.steps.len()];
        let failed = self.trials.iter().rev().take(retries).flat_map(|trial| &trial.failed);
        failed.for_each(|&step| failures[self.plan.first_alike[step]] += 1);
        Order::by_rank(self.plan, |step| {
            (!is_removal(self.plan, step), failures[self.plan.first_alike[step]] == 0, Reverse(difficulties[step].size))
        })
    }

    fn random_order(&self, seed: u64) -> Order {
        let mut random = fastrand::Rng::with_seed(seed);
        let ranks: Vec<_> = self.plan.steps.iter().map(|_| random.u64(..)).collect();
        let rank = |step: usize| ranks[if self.batches { self.plan.first_alike[step] } else { step }];
        Order::by_rank(self.plan, rank).with_seed(seed)
    }

    /// An order that fits, and whether it still did with each of the other ties that were tried.
    pub fn working_order(&mut self) -> Option<(Order, bool)> {
        let fitting = self.trials.iter().filter(|trial| trial.verdict == Verdict::Fits);
        let orders: Vec<_> = fitting.map(|trial| trial.order.clone()).collect();
        let limit = self.cost + BUDGET;
        for order in &orders {
            // The order is recommended with its steps one at a time.
            let has_failed = |trial: &Trial| {
                trial.verdict != Verdict::Fits && !trial.order.overlaps_resizes && trial.order.steps == order.steps
            };
            if self.cost > limit || self.trials.iter().any(has_failed) {
                continue;
            }
            let plain = Order { tie_break: TieBreak::AsPlaceAssumes, overlap: None, ..order.clone() };
            let mut variants = (1..=TIE_CHECKS).map(|seed| order.clone().with_seed(seed)).chain([plain]);
            let mut fits = |variant| verdict_of(&self.run_and_rewind(&variant, false)) == Verdict::Fits;
            if variants.all(&mut fits) {
                return Some((order.clone(), true));
            }
        }
        orders.into_iter().next().map(|order| (order, false))
    }
}

pub(super) fn verdict_of(results: &[StepResult]) -> Verdict {
    results.iter().map(|result| result.verdict).max().unwrap_or(Verdict::Fits)
}

fn is_removal(plan: &Plan, step: usize) -> bool {
    matches!(plan.steps[step].action, Action::Remove(_))
}

/// Each machine of the plan can fill at most one host. So a step with as many hosts as that fits in any order.
fn cannot_run_out(plan: &Plan, first: &[StepResult], total: usize) -> bool {
    let is_safe = |step: usize| {
        plan.wanted(step) == 0 || first[step].explanation.as_ref().is_some_and(|step| step.independent_hosts >= total)
    };
    !plan.frees_room() && (0..first.len()).all(is_safe)
}

fn difficulties(plan: &Plan, first: &[StepResult]) -> Vec<Difficulty> {
    let of =
        |step: &usize| first[*step].explanation.as_ref().map(|step| Difficulty { size: step.size, room: step.room });
    plan.first_alike.iter().map(|step| of(step).unwrap_or_default()).collect()
}

/// The resizes come first, and hold room on two hosts for as long as they can. `None` if the plan has none.
fn resizes_at_once(plan: &Plan) -> Option<Order> {
    let resizes = |step: usize| matches!(plan.steps[step].action, Action::Resize { .. });
    let order =
        || Order { overlaps_resizes: true, ..Order::by_rank(plan, |step| (!resizes(step), is_removal(plan, step))) };
    (0..plan.steps.len()).any(resizes).then(order)
}

/// Small and easy machines spread over all hosts and leave no room for hard ones. So that order is likely the worst,
/// with the removals at its end. The reverse is likely the best.
fn likely_orders(plan: &Plan, difficulties: &[Difficulty]) -> Vec<Order> {
    let (size, room) = (|step: usize| difficulties[step].size, |step: usize| difficulties[step].room);
    let removes = |step| is_removal(plan, step);
    let mut orders = vec![
        Order::by_rank(plan, |step| (removes(step), Reverse(room(step)), size(step))),
        Order::by_rank(plan, |step| (!removes(step), room(step), Reverse(size(step)))),
        Order::by_rank(plan, |step| (removes(step), size(step))),
        Order::by_rank(plan, |step| (!removes(step), Reverse(size(step)))),
    ];
    let mut distinct: Vec<_> =
        (0..plan.steps.len()).filter(|&step| plan.first_alike[step] == step && plan.wanted(step) > 0).collect();
    distinct.sort_by_key(|&step| room(step));
    for (&last, seed) in distinct.iter().take(MOST_PUT_LAST).zip(100..) {
        orders.push(
            Order::by_rank(plan, |step| (removes(step), plan.first_alike[step] == last, size(step))).with_seed(seed),
        );
    }
    orders
}
