//! The progress of a confirmed plan.

use jiff::Timestamp;

use super::confirm::REPEAT_GAP;
use super::scroll::Scroll;
use crate::actions::{Plan, Stage};

pub struct Run {
    pub plan: Plan,
    /// In the order of the plan's items.
    pub stages: Vec<Stage>,
    pub scroll: Scroll,
    started: Timestamp,
}

impl Run {
    pub fn new(plan: Plan, now: Timestamp) -> Run {
        Run { stages: vec![Stage::Waiting; plan.items().len()], plan, scroll: Scroll::default(), started: now }
    }

    pub fn advance(&mut self, position: usize, stage: Stage) {
        if let Some(slot) = self.stages.get_mut(position) {
            *slot = stage;
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage, Stage::Waiting | Stage::Checking))
    }

    pub fn ended(&self) -> usize {
        self.stages.iter().filter(|stage| matches!(stage, Stage::Ended(_))).count()
    }

    /// The Enter that confirmed the plan may still be held down. It must not close the results too.
    pub fn has_just_started(&self, now: Timestamp) -> bool {
        now.duration_since(self.started) < REPEAT_GAP
    }
}
