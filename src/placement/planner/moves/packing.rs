//! Gives servers their new hosts. Until `finish`, each also stays on its old host, so the order does not matter.

use std::cmp::Reverse;
use std::rc::Rc;

use super::candidates::{Candidate, Class, Classes, Cost};
use super::move_plan::Obstacle;
use super::peers::{Breach, PeerRules, RuleKind};
use crate::estate::{Estate, Inventory, MEMORY, Machine};
use crate::placement::nova::MoveTests;
use crate::placement::planner::scenario::{Checkpoint, Scenario};
use crate::placement::query::Context;
use crate::placement::refusal::Refusal;

#[derive(Clone, Copy)]
pub(super) struct Mover<'a> {
    pub machine: &'a Machine,
    pub from: usize,
    pub class: usize,
    /// The move is there to fix a soft group or a spread, so one that breaks either is of no use.
    pub is_strict: bool,
    /// The host to try first.
    pub preferred: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Assignment<'a> {
    pub mover: Mover<'a>,
    pub to: Candidate,
    before: Checkpoint,
}

pub(super) struct Packing<'a> {
    pub scenario: Scenario<'a>,
    pub classes: Classes<'a>,
    pub peers: PeerRules<'a>,
    pub assigned: Vec<Assignment<'a>>,
    /// By host position.
    arrivals: Vec<usize>,
}

impl<'a> Packing<'a> {
    /// `out` has the positions of the hosts that take no server.
    pub fn new(estate: &'a Estate, context: Context<'a>, out: &[usize], failed: Vec<(usize, usize)>) -> Packing<'a> {
        let mut scenario = Scenario::new(estate, context);
        out.iter().for_each(|&host| scenario.take_host_out(host));
        Packing {
            classes: Classes::new(estate, context.claims, failed),
            peers: PeerRules::of(estate, scenario.estate(), context.claims),
            assigned: Vec::new(),
            arrivals: vec![0; estate.hosts.len()],
            scenario,
        }
    }

    pub fn mover(&mut self, machine: &'a Machine, to: Option<usize>, may_restart: bool) -> Result<Mover<'a>, Obstacle> {
        let (class, from) = self.classes.of_server(machine, to, may_restart, self.scenario.estate())?;
        Ok(Mover { machine, from, class, is_strict: false, preferred: None })
    }

    pub fn class(&self, mover: &Mover) -> &Class {
        &self.classes.all[mover.class].0
    }

    pub fn candidates(&self, mover: &Mover) -> Rc<[Candidate]> {
        self.classes.all[mover.class].1.clone()
    }

    pub fn tests(&self, mover: &Mover) -> &MoveTests {
        &self.classes.tests[self.class(mover).tests]
    }

    pub fn lack_of_room(&self, mover: &Mover, host: usize) -> Option<Refusal> {
        self.tests(mover).server.room(self.scenario.estate(), host, self.arrivals[host]).err()
    }

    /// The worst breach of a rule about its peers, and that rule.
    pub fn breach(&self, mover: &Mover, host: usize) -> (Breach, Option<usize>) {
        let breach = |&rule: &usize| match self.peers.breach(rule, mover.from, host) {
            Breach::Tolerable if mover.is_strict && self.peers.all[rule].kind != RuleKind::Application => {
                (Breach::Forbidden, Some(rule))
            }
            breach => (breach, Some(rule)),
        };
        self.peers.on(&mover.machine.id).iter().map(breach).max().unwrap_or((Breach::None, None))
    }

    /// For one of its candidates.
    pub fn takes(&self, mover: &Mover, host: usize) -> bool {
        host != mover.from && self.breach(mover, host).0 < Breach::Forbidden && self.lack_of_room(mover, host).is_none()
    }

    pub fn cost(&self, mover: &Mover, to: &Candidate) -> Cost {
        let pool_set_of = &self.classes.profiles.pool_set_of;
        Cost { other_pools: pool_set_of[to.host] != pool_set_of[mover.from], ..to.cost }
    }

    pub fn free_memory(&self, host: usize) -> u64 {
        self.scenario.estate().hosts[host].inventories_of(MEMORY).map(Inventory::free).sum()
    }

    pub fn assign(&mut self, mover: Mover<'a>, to: Candidate) {
        self.assigned.push(Assignment { mover, to, before: self.scenario.checkpoint() });
        let usage = &self.classes.tests[self.classes.all[mover.class].0.tests].server.usage;
        self.scenario.edit_host(to.host, |host, shared_disk| usage.add(1, host, shared_disk));
        self.peers.enter(&mover.machine.id, to.host, mover.from);
        self.arrivals[to.host] += 1;
    }

    /// Takes back all but the first `kept` assignments, and returns them.
    pub fn take_back(&mut self, kept: usize) -> Vec<Assignment<'a>> {
        let undone = self.assigned.split_off(kept);
        if let Some(first) = undone.first() {
            self.scenario.rewind(first.before);
        }
        for Assignment { mover, to, .. } in &undone {
            self.peers.leave(&mover.machine.id, to.host, mover.from);
            self.arrivals[to.host] -= 1;
        }
        undone
    }

    /// Carries out a move, which frees the old host. No assignment may be open.
    pub fn finish(&mut self, mover: &Mover, to: usize) {
        let usage = &self.classes.tests[self.classes.all[mover.class].0.tests].server.usage;
        self.scenario.move_server(&mover.machine.id, usage, to);
        self.peers.enter(&mover.machine.id, to, mover.from);
        self.peers.leave(&mover.machine.id, mover.from, to);
    }

    /// Assigns all of them to the host, or none.
    pub fn assign_together(&mut self, movers: &[Mover<'a>], host: usize) -> bool {
        let kept = self.assigned.len();
        for mover in movers {
            let Some(to) = self.candidate(mover, host).filter(|_| self.takes(mover, host)) else {
                self.take_back(kept);
                return false;
            };
            self.assign(*mover, to);
        }
        true
    }

    pub fn candidate(&self, mover: &Mover, host: usize) -> Option<Candidate> {
        let candidates = &self.classes.all[mover.class].1;
        Some(candidates[candidates.binary_search_by_key(&host, |it| it.host).ok()?])
    }

    /// The fewest candidates first, then the largest. Servers that are alike follow each other.
    pub fn sort_hardest_first(&self, movers: &mut [Mover]) {
        movers.sort_by_cached_key(|mover| {
            let (Machine { memory_mib, cores, id, .. }, choice) = (mover.machine, self.candidates(mover).len());
            let rules = self.peers.on(id).to_vec();
            (choice.checked_ilog2(), Reverse((*memory_mib, *cores)), mover.class, Reverse(rules), mover.is_strict)
        });
    }
}
