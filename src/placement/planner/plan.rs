//! The steps of a rollout that one cloud gets.

use std::collections::HashMap;

use crate::request::Requirements;
use crate::rollout::{Action, Format, Step};

#[derive(Clone)]
pub(super) struct Plan {
    pub format: Format,
    /// A step for another cloud is here as `Wait`, so that the order of the others still holds.
    pub steps: Vec<Step>,
    /// For each step, the first step that asks for exactly the same.
    pub first_alike: Vec<usize>,
    /// For each step, those that wait for it.
    pub followers: Vec<Vec<usize>>,
}

impl Plan {
    pub fn new(format: Format, steps: Vec<Step>) -> Plan {
        let mut followers = vec![Vec::new(); steps.len()];
        let mut seen: HashMap<_, Vec<usize>> = HashMap::new();
        let mut first_alike = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            step.after.iter().for_each(|&earlier| followers[earlier].push(at));
            let Some(create) = step.create() else {
                first_alike.push(at);
                continue;
            };
            let similar =
                seen.entry((&create.set, create.request.requirements().map(ToString::to_string))).or_default();
            let first = similar.iter().copied().find(|&other| steps[other].action == step.action);
            similar.extend(first.is_none().then_some(at));
            first_alike.push(first.unwrap_or(at));
        }
        Plan { format, steps, first_alike, followers }
    }

    /// How many machines or containers the step places.
    pub fn wanted(&self, step: usize) -> usize {
        match &self.steps[step].action {
            Action::Create(create) => create.request.requirements().map_or(1, Requirements::count),
            Action::AddContainer { .. } | Action::Resize { .. } => 1,
            Action::Remove(_) | Action::Wait => 0,
        }
    }

    pub fn total_wanted(&self) -> usize {
        (0..self.steps.len()).map(|step| self.wanted(step)).sum()
    }

    /// How many steps do something.
    pub fn actions(&self) -> usize {
        self.steps.iter().filter(|step| step.action != Action::Wait).count()
    }

    pub fn frees_room(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Remove(_) | Action::Resize { .. }))
    }
}
