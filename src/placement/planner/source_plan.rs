//! Turns the runs of one source's plan into its answer.

use std::cmp::Reverse;

use itertools::Itertools;

use super::cells::{self, CellChange};
use super::orders::Order;
use super::plan::Plan;
use super::plan_answer::{
    Doubt, Orders, PickAction, PlanOutcome, PlanPick, Remark, Removal, RoomLeft, SourcePlan, StepFailure,
};
use super::result::StepResult;
use super::run::{name_of_replicas, set_of};
use super::scenario::Scenario;
use super::search::{Search, verdict_of};
use super::{fixes, room};
use crate::estate::Text;
use crate::placement::note::Note;
use crate::placement::outcome::{Outcome, Verdict};
use crate::placement::reasons::Invalid;
use crate::request::RequestKind;
use crate::rollout::{Action, Create};

/// For how many different requests the room that is left is counted.
const MOST_ROOM_LEFT: usize = 6;
const MOST_REMARKS: usize = 100;

pub(super) fn predict(scenario: &mut Scenario, plan: &Plan, mut doubts: Vec<Remark<Doubt>>) -> SourcePlan {
    let mut search = Search::new(scenario, plan);
    let (mut shown, mut end_state) = run_to_show(&mut search, &Order::as_written(plan));
    search.record(Order::as_written(plan), &shown);
    search.try_other_orders(&shown, false);

    let (tried, fit) = (search.trials.len(), search.fitting());
    let mut orders = Orders { tried, fit, complete: search.is_complete, ..Orders::default() };
    let mut failing = None;
    let best = search.trials.iter().min_by_key(|trial| trial.verdict).filter(|best| best.verdict < verdict_of(&shown));
    let mut other_order = best.map(|best| best.order.clone());
    if (1..tried).contains(&fit) {
        let worst = search.trials.iter().rev().max_by_key(|trial| (trial.verdict, trial.failed.len()));
        failing = worst.map(|worst| worst.order.clone()).map(|order| search.run_and_rewind(&order, true));
        if let Some((order, holds)) = search.working_order() {
            let actions = order.steps.iter().map(|&step| &plan.steps[step]).filter(|step| step.action != Action::Wait);
            (orders.working, orders.working_needs_luck) = (actions.map(|step| step.name.clone()).collect(), !holds);
            other_order = Some(order);
        }
    }
    if let Some(order) = other_order {
        (shown, end_state) = run_to_show(&mut search, &order);
    }

    let failing = failing.as_deref().unwrap_or(&shown);
    doubts.extend(remarks(plan, |step| doubts_of(&search, step, &shown[step])));
    let (verdict, outcome) = conclude(plan, &shown, failing, !doubts.is_empty());
    let is_fixable = verdict_of(failing) != Verdict::Fits && verdict != Verdict::Invalid;
    SourcePlan {
        source: scenario.estate.source.clone(),
        verdict,
        outcome,
        picks: picks(plan, &shown),
        removals: removals(plan, &shown),
        failures: failures(plan, failing),
        fixes: if is_fixable { fixes::find(scenario, plan, failing) } else { Vec::new() },
        notes: remarks(plan, |step| notes_of(&shown[step])),
        cells: end_state.cells,
        room_left: end_state.room_left,
        doubts,
        orders,
    }
}

/// What a run leaves of the cloud.
struct EndState {
    cells: Vec<CellChange>,
    room_left: Vec<RoomLeft>,
}

/// Runs one order with explanations, and rewinds the scenario.
fn run_to_show(search: &mut Search, order: &Order) -> (Vec<StepResult>, EndState) {
    let start = search.scenario.checkpoint();
    let results = search.run(order, true);
    let cells = cells::compare(search.scenario.original, &search.scenario.estate);
    let end_state = EndState { cells, room_left: room_left(search, &results) };
    search.scenario.rewind(start);
    (results, end_state)
}

fn conclude(plan: &Plan, shown: &[StepResult], failing: &[StepResult], in_doubt: bool) -> (Verdict, PlanOutcome) {
    let wanted = plan.amount(|step| plan.wanted(step));
    let count = |results: &[StepResult], counts: &dyn Fn(usize) -> bool| {
        let is_counted = |step: usize| results[step].verdict != Verdict::Fits && counts(step);
        plan.amount(|step| if is_counted(step) { plan.wanted(step) - results[step].placed_as_asked() } else { 0 })
    };
    let certain = |step: usize| certain_verdict(plan, step, &shown[step]);
    let failed = count(failing, &|_| true);
    let verdict = (0..shown.len()).filter_map(certain).max().unwrap_or(Verdict::Fits);
    let outcome = match verdict {
        Verdict::Invalid => {
            PlanOutcome::SomeInvalid { invalid: count(shown, &|step| certain(step) == Some(Verdict::Invalid)), wanted }
        }
        Verdict::NoFit => {
            let unplaced =
                |step: usize| if shown[step].has_failed() { plan.wanted(step) - shown[step].placed.len() } else { 0 };
            PlanOutcome::SomeFail { failed: plan.amount(unplaced), wanted }
        }
        Verdict::Misplaced if !in_doubt => PlanOutcome::SomeMisplaced { misplaced: failed, wanted },
        Verdict::Fits if failed.total() > 0 && verdict_of(shown) == Verdict::Fits => {
            return (Verdict::Unknown, PlanOutcome::DependsOnOrder { failed, wanted });
        }
        Verdict::Fits if !in_doubt => {
            PlanOutcome::AllFit { wanted, removed: shown.iter().filter(|result| result.removed.is_some()).count() }
        }
        Verdict::Fits | Verdict::Misplaced | Verdict::Unknown => {
            return (Verdict::Unknown, PlanOutcome::InDoubt { failed, wanted });
        }
    };
    (verdict, outcome)
}

/// `None` if the step fails only for want of something that is not known.
fn certain_verdict(plan: &Plan, step: usize, result: &StepResult) -> Option<Verdict> {
    let Some(explanation) = &result.explanation else { return (!result.follows_failure).then_some(result.verdict) };
    match (&explanation.answer.headline.outcome, result.verdict) {
        (Outcome::Unknown(_), _) => None,
        // The other steps have used the quota, so the plan is too big and not wrongly written.
        (Outcome::Invalid(Invalid::OverQuota { .. }), _) if plan.actions() > 1 => Some(Verdict::NoFit),
        _ if result.has_failed() && !plan.steps[step].unknowns.is_empty() => None,
        (_, verdict) => Some(verdict),
    }
}

fn doubts_of(search: &Search, step: usize, result: &StepResult) -> Vec<Doubt> {
    let in_file = search.plan.steps[step].unknowns.iter().cloned().map(Doubt::InFile);
    let in_cloud = result.explanation.as_ref().and_then(|explanation| match &explanation.answer.headline.outcome {
        Outcome::Unknown(reason) => Some(Doubt::InCloud(reason.clone())),
        _ => None,
    });
    let (missing, same_host) = (
        result.is_missing.then_some(Doubt::MachineNotFound),
        search.same_host_resizes.contains(&step).then_some(Doubt::ResizeOnSameHost),
    );
    in_file.chain(in_cloud).chain(missing).chain(same_host).collect()
}

/// Notes about the room at one step's turn say nothing about the plan, and are left out.
fn notes_of(result: &StepResult) -> Vec<Note> {
    let is_about_plan = |note: &&Note| match note {
        Note::Otherwise { .. }
        | Note::PassOtherChecks { .. }
        | Note::CommandsGetFewer { .. }
        | Note::NoKnownUnits { .. } => false,
        Note::NotChecked { .. }
        | Note::PartUnread { .. }
        | Note::SchedulerAssumed { .. }
        | Note::IsolationAssumedOff
        | Note::NoImage
        | Note::JujuChoosesFlavor { .. }
        | Note::UnevenSpread { .. }
        | Note::HostOrderUnknown => true,
        other => other.is_warning(),
    };
    result.explanation.iter().flat_map(|explanation| &explanation.answer.notes).filter(is_about_plan).cloned().collect()
}

fn remarks<T: PartialEq>(plan: &Plan, of_step: impl Fn(usize) -> Vec<T>) -> Vec<Remark<T>> {
    let mut remarks: Vec<Remark<T>> = Vec::new();
    for (step, about) in
        (0..plan.steps.len()).flat_map(|step| of_step(step).into_iter().map(move |about| (step, about)))
    {
        let name = plan.steps[step].name.clone();
        match remarks.iter().position(|remark| remark.about == about) {
            Some(at) => remarks[at].requests.push(name),
            None if remarks.len() < MOST_REMARKS => remarks.push(Remark { requests: vec![name], about }),
            None => {}
        }
    }
    remarks
}

fn picks(plan: &Plan, results: &[StepResult]) -> Vec<PlanPick> {
    let of_step = plan.steps.iter().zip(results).flat_map(|(step, result)| {
        let action = match step.action {
            Action::AddContainer { .. } => PickAction::AddContainer,
            Action::Resize { .. } => PickAction::Resize,
            Action::Create(_) | Action::Remove(_) | Action::Wait => PickAction::Create,
        };
        result.placed.iter().cloned().map(move |placed| PlanPick {
            request: step.name.clone(),
            set: step.create().and_then(set_of).cloned(),
            action,
            pick: placed.pick,
            host: placed.host,
            location: placed.location,
            flavor: placed.flavor,
        })
    });
    of_step.collect()
}

fn removals(plan: &Plan, results: &[StepResult]) -> Vec<Removal> {
    let removed = plan.steps.iter().zip(results);
    removed
        .filter_map(|(step, result)| Some(Removal { request: step.name.clone(), ..result.removed.clone()? }))
        .collect()
}

fn failures(plan: &Plan, results: &[StepResult]) -> Vec<StepFailure> {
    let failed = (0..results.len()).filter(|&step| results[step].verdict != Verdict::Fits);
    let alike = |&step: &usize| {
        let result = &results[step];
        (Reverse(result.verdict), result.follows_failure, (!result.follows_failure).then(|| plan.first_alike[step]))
    };
    let groups = failed.into_group_map_by(alike).into_iter().sorted_by_key(|(key, _)| *key);
    let failure = |(_, steps): (_, Vec<usize>)| {
        let first = &results[steps[0]];
        StepFailure {
            requests: steps.iter().map(|&step| plan.steps[step].name.clone()).collect(),
            verdict: first.verdict,
            machines: steps.iter().map(|&step| plan.wanted(step) - results[step].placed_as_asked()).sum(),
            answer: first.explanation.as_ref().map(|explanation| explanation.answer.clone()),
            rows: first.explanation.as_ref().map(|explanation| explanation.rows.clone()).unwrap_or_default(),
        }
    };
    groups.map(failure).collect()
}

/// Call it while the scenario is as the run left it.
fn room_left(search: &Search, results: &[StepResult]) -> Vec<RoomLeft> {
    let creates = search.plan.steps.iter().zip(results).filter_map(|(step, result)| {
        let create = step.create().filter(|create| create.vm_host.is_none() && !result.placed.is_empty())?;
        let name = name_of_replicas(step);
        let names_machine = create.request.builds_on_machines() && result.placed[0].pick.assumed_host.is_none();
        (!names_machine).then_some((name, create, result.placed[0].flavor.clone()))
    });
    let room = |(name, create, flavor): (&Text, &Create, Option<Text>)| {
        let more = room::room_for(&create.request.for_one_machine(), search.scenario);
        RoomLeft { name: name.clone(), flavor, more }
    };
    let distinct = creates.unique_by(|(name, ..)| *name).unique_by(|(_, create, _)| match &create.request.kind {
        RequestKind::Allocate { params, .. } => (None, Some(params)),
        _ => (create.request.requirements().map(ToString::to_string), None),
    });
    distinct.take(MOST_ROOM_LEFT).map(room).collect()
}
