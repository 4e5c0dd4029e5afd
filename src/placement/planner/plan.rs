//! The steps of a rollout that one cloud gets.

use std::collections::HashMap;

use super::plan_answer::Amount;
use crate::request::{Directive, Request, RequestKind, Spread};
use crate::rollout::{Action, Create, Format, Step};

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
            let set = create.set.as_ref().filter(|_| may_be_spread(&create.request));
            let similar = seen.entry((set, create.request.requirements().map(ToString::to_string))).or_default();
            let is_same = |other: &Create| {
                (&other.request, &other.peers, &other.vm_host) == (&create.request, &create.peers, &create.vm_host)
            };
            let first = similar.iter().copied().find(|&other| steps[other].create().is_some_and(is_same));
            similar.extend(first.is_none().then_some(at));
            first_alike.push(first.unwrap_or(at));
        }
        Plan { format, steps, first_alike, followers }
    }

    /// How many machines or containers the step places.
    pub fn wanted(&self, step: usize) -> usize {
        match &self.steps[step].action {
            Action::Create(create) => create.request.count(),
            Action::AddContainer { .. } | Action::Resize { .. } => 1,
            Action::Remove(_) | Action::Wait => 0,
        }
    }

    pub fn total_wanted(&self) -> usize {
        (0..self.steps.len()).map(|step| self.wanted(step)).sum()
    }

    /// The sum of a number for each step, with the steps that add only containers counted apart.
    pub fn amount(&self, of_step: impl Fn(usize) -> usize) -> Amount {
        let sum = |containers| {
            (0..self.steps.len()).filter(|&step| self.adds_containers(step) == containers).map(&of_step).sum()
        };
        Amount { machines: sum(false), containers: sum(true) }
    }

    fn adds_containers(&self, step: usize) -> bool {
        let on_machine = |directive: &Directive| matches!(directive, Directive::Container { host: Some(_), .. });
        match &self.steps[step].action {
            Action::AddContainer { .. } => true,
            Action::Create(create) => create.request.requirements().is_some_and(|asked| {
                asked.directives.len() >= asked.count() && asked.directives.iter().all(on_machine)
            }),
            Action::Remove(_) | Action::Resize { .. } | Action::Wait => false,
        }
    }

    /// How many steps do something.
    pub fn actions(&self) -> usize {
        self.steps.iter().filter(|step| step.action != Action::Wait).count()
    }

    pub fn frees_room(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Remove(_) | Action::Resize { .. }))
    }
}

/// Whether the other machines of its set can change its zone. If not, equal requests of several sets count as alike.
fn may_be_spread(request: &Request) -> bool {
    match &request.kind {
        RequestKind::ServerCreate(_) | RequestKind::Allocate { .. } => false,
        RequestKind::Line(asked) | RequestKind::Juju(asked) => asked.spread != Some(Spread::None),
        RequestKind::Bundle { .. } => true,
    }
}
