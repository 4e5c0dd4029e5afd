//! One run of a plan: its steps applied to a scenario in one order.

use std::rc::Rc;

use itertools::Itertools;

use super::concurrent_boots::UnfinishedBoots;
use super::concurrent_resizes::{OldAllocation, UnconfirmedResizes};
use super::orders::Order;
use super::plan::Plan;
use super::result::{Explanation, Placed, StepResult};
use super::scenario::Scenario;
use crate::estate::{HostState, Machine, Phase, Server, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::in_plan::InPlan;
use crate::placement::like::like;
use crate::placement::nova::Usage;
use crate::placement::outcome::Verdict;
use crate::placement::predict::{attempt, with_best_flavor_from};
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::Invalid;
use crate::placement::ties::Ties;
use crate::request::{Directive, Request, RequestKind, Requirements, Spread};
use crate::rollout::{Action, Create, Format, LISTED_MACHINES, MachineRef, Step};

/// One prediction costs about as much as this many further picks within it.
const PICKS_PER_PREDICTION: usize = 24;

pub(super) struct Run<'r, 'a> {
    pub scenario: &'r mut Scenario<'a>,
    pub plan: &'r Plan,
    /// By step. `None` until it has run.
    pub results: Vec<Option<StepResult>>,
    pub ties: Ties,
    /// Whether the results have their reasons, notes and doubts. Without them a run is quicker.
    pub explains: bool,
    /// Whether neighbouring steps that ask for the same share one prediction.
    pub batches: bool,
    pub cost: usize,
    /// The set and the zone of each machine so far that counts in a spread.
    pub spread_so_far: Vec<(Text, Text)>,
    unfinished: Option<UnfinishedBoots>,
    /// `None` if each resize is confirmed before the next step.
    unconfirmed: Option<UnconfirmedResizes>,
}

impl<'r, 'a> Run<'r, 'a> {
    pub fn new(scenario: &'r mut Scenario<'a>, plan: &'r Plan) -> Self {
        let (results, ties, spread_so_far) = (vec![None; plan.steps.len()], Ties::default(), Vec::new());
        Run {
            scenario,
            plan,
            results,
            ties,
            explains: false,
            batches: false,
            cost: 0,
            spread_so_far,
            unfinished: None,
            unconfirmed: None,
        }
    }

    pub fn follow(&mut self, order: &Order) {
        self.ties = order.tie_break.ties();
        self.unfinished = order.overlap.and_then(|overlap| UnfinishedBoots::new(overlap, self.plan.format));
        self.unconfirmed = order.overlaps_resizes.then(UnconfirmedResizes::default);
        let plan = self.plan;
        for alike in order.steps.chunk_by(|a, b| plan.first_alike[*a] == plan.first_alike[*b]) {
            self.confirm_resizes(|resize| alike.iter().any(|&step| plan.steps[step].after.contains(&resize)));
            self.take_steps(alike);
        }
        self.confirm_resizes(|_| true);
    }

    fn confirm_resizes(&mut self, is_chosen: impl Fn(usize) -> bool) {
        if let Some(unconfirmed) = &mut self.unconfirmed {
            unconfirmed.confirm(is_chosen, self.scenario);
        }
    }

    /// The steps must all ask for the same.
    pub fn take_steps(&mut self, mut steps: &[usize]) {
        let plan = self.plan;
        while let [step, rest @ ..] = steps {
            let step = *step;
            if let Some(create) = plan.steps[step].create().filter(|create| !rest.is_empty() && self.can_batch(create))
            {
                let placed = self.create_many(steps, create);
                if placed > 0 {
                    steps = &steps[placed..];
                    continue;
                }
            }
            let result = match &plan.steps[step].action {
                Action::Create(create) => self.create(step, create),
                Action::AddContainer { host, requirements } => self.add_container(step, *host, requirements),
                Action::Remove(machine) => self.remove(step, machine),
                Action::Resize { machine, flavor } => self.resize(step, machine, flavor.as_ref()),
                Action::Wait => StepResult { follows_failure: self.follows_failure(step), ..StepResult::default() },
            };
            // Nothing changed, so the others would get the same answer.
            let same = if result.placed.is_empty() && self.batches { steps.len() } else { 1 };
            steps[..same].iter().for_each(|&step| self.results[step] = Some(result.clone()));
            steps = &steps[same..];
        }
    }

    /// One prediction spreads all its machines over the zones, which separate requests do only as one set.
    fn can_batch(&self, create: &Create) -> bool {
        let query = || PlacementQuery::new(&create.request, &self.scenario.estate, self.scenario.context);
        self.batches
            && create.vm_host.is_none()
            && query().is_ok_and(|query| {
                let same_spread =
                    query.spread() == Spread::None || query.zones().len() == 1 || set_of(create).is_some();
                same_spread && query.on_existing.is_empty() && query.new_machines.len() == 1
            })
    }

    fn start(&self, create: &Create, repeats: Option<usize>) -> AnswerBuilder {
        let estate = &self.scenario.estate;
        let peers = create.peers.iter().filter_map(|peer| self.scenario.find(peer));
        let existing = peers.filter(|peer| peer.phase != Phase::Ready).filter_map(|peer| estate.place_of(peer).zone);
        let planned = self.spread_so_far.iter().filter(|(set, _)| Some(set) == set_of(create)).map(|(_, zone)| zone);
        let mut builder = if self.explains { AnswerBuilder::default() } else { AnswerBuilder::trial() };
        let peer_zones = existing.chain(planned).cloned().collect();
        builder.in_plan = InPlan { ties: self.ties.clone(), repeats, peer_zones, lists_no_hosts: false };
        builder
    }

    /// Returns how many of the steps got a machine. The next one is then asked alone, to learn why it fails.
    fn create_many(&mut self, steps: &[usize], create: &Create) -> usize {
        let mut start = self.start(create, Some(steps.len()));
        // Only a pool can make a server misplaced, which needs the hosts to explain it.
        start.in_plan.lists_no_hosts = create.request.requirements().is_some_and(|asked| asked.pools.is_empty());
        let builder = attempt(&create.request, &self.scenario.estate, &self.scenario.context, start);
        let whole = self.conclude(steps, create, builder);
        for (&step, placed) in steps.iter().zip(&whole.placed) {
            let verdict = if placed.pick.as_asked { Verdict::Fits } else { Verdict::Misplaced };
            let explanation = whole.explanation.clone();
            let placed = vec![placed.clone()];
            self.results[step] = Some(StepResult { verdict, placed, explanation, ..StepResult::default() });
        }
        whole.placed.len()
    }

    fn create(&mut self, step: usize, create: &Create) -> StepResult {
        let before = self.scenario.checkpoint();
        if let Some(name) = &create.vm_host {
            let others = self.scenario.estate.hosts.iter().positions(|host| host.name != *name && host.id != *name);
            others.collect_vec().into_iter().for_each(|host| self.scenario.take_host_out(host));
        }
        let builder = self.predict(create);
        self.scenario.rewind(before);
        self.conclude(&[step], create, builder)
    }

    fn predict(&self, create: &Create) -> AnswerBuilder {
        let Scenario { estate, context, .. } = &*self.scenario;
        let predict = |lists_no_hosts| {
            let start = || {
                let mut start = self.start(create, None);
                start.in_plan.lists_no_hosts = lists_no_hosts;
                start
            };
            with_best_flavor_from(start, &create.request, estate, context)
        };
        // In a large plan, the hosts are listed only to explain a failure. The ties must be the same in both attempts.
        let is_brief = self.batches && self.explains && estate.nova().is_some() && self.ties.are_assumed();
        let brief = is_brief.then(|| predict(true)).filter(|builder| builder.verdict() == Verdict::Fits);
        brief.unwrap_or_else(|| predict(false))
    }

    /// Keeps the picks. They belong to `steps` in turn, or all to a single step.
    fn conclude(&mut self, steps: &[usize], create: &Create, builder: AnswerBuilder) -> StepResult {
        let (picks, new_machine) = (builder.answer.picks.clone(), builder.new_machine.clone());
        self.cost += self.scenario.prediction_cost() * (PICKS_PER_PREDICTION + picks.len()) / PICKS_PER_PREDICTION;
        // An unknown outcome is no failure. It becomes a doubt about the whole plan.
        let verdict = Some(builder.verdict()).filter(|verdict| *verdict != Verdict::Unknown).unwrap_or(Verdict::Fits);
        let explanation = self.explains.then(|| Rc::new(Explanation::of(builder, &create.request, self.scenario)));
        let mut placed = Vec::new();
        for (pick, &step) in picks.into_iter().zip(steps.iter().cycle()) {
            let Some(id) =
                self.scenario.keep(&pick, new_machine.as_ref(), &create.request, &self.plan.steps[step].name)
            else {
                continue;
            };
            if let Some(unfinished) = &mut self.unfinished {
                unfinished.add(&id, self.scenario);
            }
            let Some(machine) = self.scenario.estate.machine(&id) else { continue };
            let new = Placed::of(pick, machine, &self.scenario.estate);
            self.spread_so_far.extend(set_of(create).cloned().zip(new.location.zone.clone()));
            placed.push(new);
        }
        StepResult { verdict, placed, explanation, ..StepResult::default() }
    }

    fn add_container(&mut self, step: usize, host: usize, requirements: &Requirements) -> StepResult {
        let host = self.results[host].as_ref();
        let Some(machine) = host.and_then(|host| host.placed.first()) else {
            let verdict = host.map_or(Verdict::Fits, |host| host.verdict.min(Verdict::NoFit));
            return StepResult { verdict, follows_failure: true, ..StepResult::default() };
        };
        let directives = vec![Directive::Container { kind: "lxd".into(), host: Some(machine.id.clone()) }];
        let on_machine = Requirements { directives, count: None, app: None, ..requirements.clone() };
        self.create(step, &Request::from(RequestKind::Juju(on_machine)).into())
    }

    /// Terraform and Cluster API keep the old machine if its replacement fails.
    fn follows_failure(&self, step: usize) -> bool {
        let mut earlier = self.plan.steps[step].after.iter().filter_map(|&earlier| self.results[earlier].as_ref());
        self.plan.format != Format::Lines && earlier.any(|result| result.follows_failure || result.has_failed())
    }

    fn remove(&mut self, step: usize, machine: &MachineRef) -> StepResult {
        if self.follows_failure(step) {
            return StepResult { follows_failure: true, ..StepResult::default() };
        }
        let removed = self.scenario.find(machine).map(|machine| self.scenario.removal(machine));
        if let Some(removed) = &removed {
            self.scenario.remove(&removed.machine);
        }
        StepResult { is_missing: removed.is_none(), removed, ..StepResult::default() }
    }

    /// By default Nova resizes a server only on to another host. No API shows whether it may also stay on its own.
    fn resize(&mut self, step: usize, machine: &MachineRef, flavor: Option<&Text>) -> StepResult {
        let Some(machine) = self.scenario.find(machine).cloned() else {
            return StepResult { is_missing: true, ..StepResult::default() };
        };
        let Some(flavor) = flavor else { return StepResult::default() };
        let (before, host) = (self.scenario.checkpoint(), self.scenario.estate.host_position(&machine));
        let create = self.resized(&machine, flavor);
        if self.shrinks_disk(&machine, flavor) == Some(true) {
            let mut refused = self.start(&create, None);
            refused.conclude(Invalid::SmallerDisk { flavor: flavor.clone() });
            return self.conclude(&[step], &create, refused);
        }
        self.scenario.remove(&machine.id);
        let removed = self.scenario.checkpoint();
        if let Some(host) = host.filter(|&host| self.scenario.estate.hosts[host].state == HostState::Up) {
            self.scenario.take_host_out(host);
        }
        let elsewhere = self.predict(&create);
        self.scenario.rewind(removed);
        // On its own host too, it needs room for the old and the new size at once.
        let old = host.zip(Usage::of(&machine, &self.scenario.estate));
        if let Some((host, usage)) = &old {
            self.scenario.edit_host(*host, |host, disk| usage.add(1, host, disk));
        }
        let in_place = (elsewhere.verdict() != Verdict::Fits).then(|| self.predict(&create));
        self.scenario.rewind(removed);
        let in_place = in_place.filter(|builder| builder.verdict() == Verdict::Fits);
        let needs_same_host = in_place.is_some();
        let result = self.conclude(&[step], &create, in_place.unwrap_or(elsewhere));
        if result.placed.is_empty() {
            self.scenario.rewind(before);
        } else if let Some(unconfirmed) = &mut self.unconfirmed
            && let Some((host, usage)) = old
        {
            unconfirmed.add(OldAllocation { step, host, usage }, self.scenario);
        }
        StepResult { needs_same_host, ..result }
    }

    /// Nova's API refuses a smaller root disk, and its libvirt driver a smaller ephemeral one.
    fn shrinks_disk(&self, server: &Machine, flavor: &Text) -> Option<bool> {
        let flavors = &self.scenario.estate.nova()?.flavors;
        let new = &flavors.iter().find(|it| it.id == *flavor || it.shape.name == *flavor)?.shape;
        let Server { shape: old, boots_from_volume, .. } = server.server()?;
        Some((new.root_gb < old.root_gb && !boots_from_volume) || new.ephemeral_gb < old.ephemeral_gb)
    }

    fn resized(&self, server: &Machine, flavor: &Text) -> Create {
        let own = like(server, &self.scenario.estate, self.scenario.context.claims);
        // Only the zone that Nova remembers binds a resize. The orchestrator is not asked.
        let pin = server.server().and_then(|server| server.pinned_zone.clone());
        let (directives, spread) = (pin.into_iter().map(Directive::Zone).collect(), Some(Spread::None));
        let mut kind = RequestKind::Line(Requirements { directives, spread, zones: Vec::new(), ..own });
        Change::Flavor(flavor.clone()).apply(&mut kind);
        Request::from(kind).into()
    }
}

pub(super) fn set_of(create: &Create) -> Option<&Text> {
    create.set.as_ref().or_else(|| create.request.requirements()?.app.as_ref())
}

/// The step's set, or else the step. The listed machines of a bundle are spread as one set, but are no replicas.
pub(super) fn name_of_replicas(step: &Step) -> &Text {
    step.create().and_then(set_of).filter(|set| *set != LISTED_MACHINES).unwrap_or(&step.name)
}
