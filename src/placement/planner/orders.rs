//! The orders in which a plan's steps may run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::concurrent_boots::Overlap;
use super::plan::Plan;
use crate::placement::ties::Ties;
use crate::rollout::Action;

/// Everything that decides how a run goes, so that it can be repeated.
#[derive(Clone)]
pub(super) struct Order {
    pub steps: Vec<usize>,
    pub tie_break: TieBreak,
    pub overlap: Option<Overlap>,
    /// Whether later steps start before a resize is confirmed.
    pub overlaps_resizes: bool,
}

/// How the cloud's ties are broken.
#[derive(Clone)]
pub(super) enum TieBreak {
    AsPlaceAssumes,
    Seed(u64),
    Script(Vec<usize>),
}

impl TieBreak {
    pub fn ties(&self) -> Ties {
        match self {
            TieBreak::AsPlaceAssumes => Ties::default(),
            TieBreak::Seed(seed) => Ties::random(*seed),
            TieBreak::Script(script) => Ties::scripted(script.clone()),
        }
    }
}

impl Order {
    /// Of the steps that no longer wait for another, the one with the lowest rank runs next.
    pub fn by_rank<R: Ord>(plan: &Plan, mut rank: impl FnMut(usize) -> R) -> Order {
        let mut entry =
            |step: usize| Reverse((plan.steps[step].action != Action::Wait, rank(step), plan.first_alike[step], step));
        let mut waiting: Vec<_> = plan.steps.iter().map(|step| step.after.len()).collect();
        let mut ready: BinaryHeap<_> = (0..waiting.len()).filter(|&step| waiting[step] == 0).map(&mut entry).collect();
        let mut steps = Vec::new();
        while let Some(Reverse((.., step))) = ready.pop() {
            steps.push(step);
            for &follower in &plan.followers[step] {
                waiting[follower] -= 1;
                if waiting[follower] == 0 {
                    ready.push(entry(follower));
                }
            }
        }
        Order { steps, tie_break: TieBreak::AsPlaceAssumes, overlap: None, overlaps_resizes: false }
    }

    /// The file's order, with the steps that ask for the same kept together.
    pub fn as_written(plan: &Plan) -> Order {
        Order::by_rank(plan, |_| ())
    }

    pub fn with_seed(self, seed: u64) -> Order {
        Order { tie_break: TieBreak::Seed(seed), overlap: Overlap::from_seed(seed), ..self }
    }
}
