//! The progress of a confirmed plan.

use jiff::Timestamp;

use super::confirm::REPEAT_GAP;
use super::scroll::Scroll;
use crate::actions::{Ending, Plan, PlanRequest, Stage, Target};

pub struct Run {
    pub plan: Plan,
    /// In the order of the plan's items, and then of its hosts.
    pub stages: Vec<Stage>,
    pub scroll: Scroll,
    started: Timestamp,
}

impl Run {
    pub fn new(plan: Plan, now: Timestamp) -> Run {
        Run { stages: vec![Stage::Waiting; plan.names().len()], plan, scroll: Scroll::default(), started: now }
    }

    pub fn advance(&mut self, position: usize, stage: Stage) {
        if let Some(slot) = self.stages.get_mut(position) {
            *slot = stage;
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage, Stage::Waiting | Stage::Checking))
    }

    pub fn counted_stages(&self) -> &[Stage] {
        counted_of(&self.plan, &self.stages)
    }

    pub fn ended(&self) -> usize {
        self.counted_stages().iter().filter(|stage| matches!(stage, Stage::Ended(_))).count()
    }

    /// Moves can take an hour, so their dialog can be hidden.
    pub fn can_hide(&self) -> bool {
        self.plan.request.verb.moves_servers() && !self.has_ended()
    }

    pub fn has_ended(&self) -> bool {
        self.stages.iter().all(|stage| matches!(stage, Stage::Ended(_)))
    }

    /// The request for the moves that have not happened, once every move has ended.
    pub fn rest(&self) -> Option<PlanRequest> {
        let is_done = |stage: &Stage| matches!(stage, Stage::Ended(outcome) if outcome.ending == Ending::Done);
        let has_ended = self.has_ended() && !self.stages.iter().all(is_done);
        let is_left = |target: &Target| {
            self.plan.items().iter().zip(&self.stages).any(|(it, stage)| it.target == *target && !is_done(stage))
        };
        self.plan.rest(is_left).filter(|_| has_ended)
    }

    /// The Enter that confirmed the plan may still be held down. It must not close the results too.
    pub fn has_just_started(&self, now: Timestamp) -> bool {
        now.duration_since(self.started) < REPEAT_GAP
    }
}

/// Of the stages or outcomes of a plan, those that its progress counts: the machines' or, if it is about none, the hosts'.
pub fn counted_of<'a, T>(plan: &Plan, all: &'a [T]) -> &'a [T] {
    if plan.items().is_empty() && plan.refused.is_empty() { all } else { &all[..plan.items().len()] }
}
