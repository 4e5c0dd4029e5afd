//! What one step of a run did.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::plan_answer::Removal;
use super::scenario::Scenario;
use crate::estate::{Estate, Machine, Policy, Text};
use crate::intent::Claims;
use crate::placement::answer::{Answer, HostRow, Pick};
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::new_machine::NewMachine;
use crate::placement::outcome::{Location, Verdict};
use crate::request::{Request, Spread};
use crate::rollout::MachineRef;

#[derive(Clone)]
pub(super) struct StepResult {
    /// Never `Unknown`.
    pub verdict: Verdict,
    pub placed: Vec<Placed>,
    pub removed: Option<Removal>,
    pub explanation: Option<Rc<Explanation>>,
    /// It did not run, because a step that it needs failed.
    pub follows_failure: bool,
    /// The cloud lacks the machine that it removes or resizes.
    pub is_missing: bool,
    /// A resize that fits only on the server's own host.
    pub needs_same_host: bool,
}

#[derive(Clone)]
pub(super) struct Placed {
    pub pick: Pick,
    /// The machine's id in the scenario.
    pub id: Text,
    pub host: Option<Text>,
    pub location: Location,
    pub flavor: Option<Text>,
}

pub(super) struct Explanation {
    pub answer: Answer,
    /// The hosts as the step found them. Empty if it fits.
    pub rows: Vec<HostRow>,
    pub changes_to_try: Vec<Vec<Change>>,
    /// The memory and the cores of each machine.
    pub size: (u64, u64),
    /// How many such machines fitted before the step.
    pub room: usize,
    /// How many hosts could each take one, if no other step can do more harm than to fill one of them.
    pub independent_hosts: usize,
}

impl Default for StepResult {
    fn default() -> StepResult {
        StepResult {
            verdict: Verdict::Fits,
            placed: Vec::new(),
            removed: None,
            explanation: None,
            follows_failure: false,
            is_missing: false,
            needs_same_host: false,
        }
    }
}

impl StepResult {
    pub fn has_failed(&self) -> bool {
        self.verdict >= Verdict::NoFit
    }

    pub fn placed_as_asked(&self) -> usize {
        self.placed.iter().filter(|placed| placed.pick.as_asked).count()
    }
}

impl Placed {
    pub fn of(pick: Pick, machine: &Machine, estate: &Estate) -> Placed {
        Placed {
            pick,
            id: machine.id.clone(),
            host: machine.host.clone(),
            location: estate.place_of(machine).into(),
            flavor: machine.server().map(|server| server.shape.name.clone()),
        }
    }
}

impl Explanation {
    pub fn of(mut builder: AnswerBuilder, request: &Request, scenario: &Scenario) -> Explanation {
        let estate = &scenario.estate;
        let (cores, memory_mib) = builder.machine_size();
        let (fits, room) = (builder.verdict() == Verdict::Fits, builder.answer.picks.len());
        let room = builder.answer.more.saturating_add(room);
        let independent_hosts =
            if hosts_are_independent(&builder, request, estate) { builder.hosts_with_room } else { 0 };
        let changes_to_try = std::mem::take(&mut builder.changes_to_try);
        let answer = builder.finish(request, estate);
        let rows = if fits { Vec::new() } else { answer.rows(estate).collect_vec() };
        Explanation {
            answer: answer.without_rows(),
            rows,
            changes_to_try,
            size: (memory_mib, cores),
            room,
            independent_hosts,
        }
    }
}

/// Whether the request fits as asked for as long as any one of its hosts has room.
fn hosts_are_independent(builder: &AnswerBuilder, request: &Request, estate: &Estate) -> bool {
    let (Some(NewMachine::Server(server)), Some(nova), Some(asked)) =
        (&builder.new_machine, estate.nova(), request.requirements())
    else {
        return false;
    };
    let group = server.group_id.as_ref().and_then(|id| nova.groups.iter().find(|group| group.id == *id));
    nova.shared_disks.is_empty()
        && group.is_none_or(|group| group.policy != Policy::Affinity)
        && asked.pools.is_empty()
        && asked.same_host.is_empty()
        && asked.spread != Some(Spread::ClusterApi)
        && (asked.directives.is_empty() || asked.count() == 1)
}

impl Scenario<'_> {
    /// The machine that a plan names, if exactly one matches.
    pub(super) fn find(&self, machine: &MachineRef) -> Option<&Arc<Machine>> {
        find(machine, &self.estate, self.context.claims)
    }

    pub(super) fn removal(&self, machine: &Machine) -> Removal {
        Removal {
            request: Text::default(),
            machine: machine.id.clone(),
            name: machine.name.clone(),
            host: machine.host.clone(),
            location: self.estate.place_of(machine).into(),
        }
    }
}

pub(super) fn find<'e>(machine: &MachineRef, estate: &'e Estate, claims: &Claims) -> Option<&'e Arc<Machine>> {
    match machine {
        MachineRef::Id(id) => estate.machine(id),
        MachineRef::Name(name) => estate.find(name).into_iter().exactly_one().ok(),
        MachineRef::Juju { model, number } => {
            estate.machine(claims.juju_machine(Some(model), number).into_iter().exactly_one().ok()?)
        }
    }
}
