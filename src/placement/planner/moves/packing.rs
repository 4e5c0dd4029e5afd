//! Gives servers their new hosts. Until `finish`, each also stays on its old host, so the order does not matter.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::candidates::{Candidate, Class, Classes, Cost};
use super::move_plan::Obstacle;
use super::peers::{Breach, PeerRules, RuleKind};
use crate::estate::{Estate, Inventory, MEMORY, Machine};
use crate::placement::nova::MoveTests;
use crate::placement::planner::scenario::{Checkpoint, Scenario};
use crate::placement::query::Context;
use crate::placement::refusal::Refusal;

/// How many hosts are tried as the one host for the members of a soft affinity group.
const HOSTS_TRIED_TOGETHER: usize = 32;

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

/// The best host is the greatest: the lowest cost, then the most free RAM, then the first candidate.
type Rank = (Reverse<Cost>, u64, Reverse<usize>);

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

    /// Gives each server, in order, the best host that takes it. Returns those that no host takes.
    pub fn assign_in_turn(&mut self, mut movers: Vec<Mover<'a>>) -> Vec<Mover<'a>> {
        movers.retain(|mover| !mover.preferred.is_some_and(|host| self.assign_preferred(mover, host)));
        let movers = self.assign_soft_affinity_groups(movers);
        let (mut heaps, mut left) = (HashMap::default(), Vec::new());
        let key = |mover: &Mover| (mover.class, mover.is_strict, self.peers.on(&mover.machine.id));
        let runs = movers.chunk_by(|a, b| key(a) == key(b)).collect_vec();
        for run in runs {
            let heap = heaps.entry(run[0].class).or_insert_with(|| self.heap(&run[0]));
            let mut waiting = run.to_vec();
            for allowed in [Breach::None, Breach::Tolerable] {
                // A host that breaks a rule for one server of the run breaks it for all, so it is looked at only once.
                let mut set_aside = Vec::new();
                waiting.retain(|mover| !self.assign_best(mover, allowed, heap, &mut set_aside));
                heap.extend(set_aside);
            }
            left.extend(waiting);
        }
        left
    }

    fn assign_preferred(&mut self, mover: &Mover<'a>, host: usize) -> bool {
        self.candidate(mover, host).is_some_and(|it| !it.cost.failed_before) && self.assign_together(&[*mover], host)
    }

    fn heap(&self, mover: &Mover) -> BinaryHeap<Rank> {
        let rank = |(at, it): (usize, &Candidate)| (Reverse(it.cost), self.free_memory(it.host), Reverse(at));
        self.candidates(mover).iter().enumerate().map(rank).collect()
    }

    fn assign_best(
        &mut self,
        mover: &Mover<'a>,
        allowed: Breach,
        heap: &mut BinaryHeap<Rank>,
        set_aside: &mut Vec<Rank>,
    ) -> bool {
        let (candidates, mut own_host, mut found) = (self.candidates(mover), None, None);
        while let Some(rank @ (cost, free, Reverse(at))) = heap.pop() {
            let (to, free_now) = (candidates[at], self.free_memory(candidates[at].host));
            if free != free_now {
                heap.push((cost, free_now, Reverse(at)));
            } else if to.host == mover.from {
                own_host = Some(rank);
            } else if self.breach(mover, to.host).0 > allowed || (to.cost.restarts && allowed == Breach::None) {
                set_aside.push(rank);
            } else if self.lack_of_room(mover, to.host).is_none() {
                heap.push(rank);
                found = Some(to);
                break;
            }
        }
        heap.extend(own_host);
        found.map(|to| self.assign(*mover, to)).is_some()
    }

    /// The members of such a group go to one host, if one has room for all. Returns the other servers.
    fn assign_soft_affinity_groups(&mut self, mut movers: Vec<Mover<'a>>) -> Vec<Mover<'a>> {
        let group_of = |mover: &Mover| {
            let mut rules = self.peers.on(&mover.machine.id).iter().copied();
            rules.find(|&rule| {
                self.peers.all[rule].kind == RuleKind::SoftServerGroup && self.peers.all[rule].most.is_none()
            })
        };
        let groups = movers.iter().filter_map(|mover| Some((group_of(mover)?, *mover))).into_group_map();
        let kept = self.assigned.len();
        for (rule, members) in groups.into_iter().sorted_by_key(|(rule, _)| *rule) {
            let rank = |it: &Candidate| {
                (
                    it.cost.restarts,
                    Reverse(self.peers.count(rule, it.host)),
                    it.cost,
                    Reverse(self.free_memory(it.host)),
                )
            };
            let hosts = self.candidates(&members[0]).iter().copied().k_smallest_by_key(HOSTS_TRIED_TOGETHER, rank);
            for to in hosts.collect_vec() {
                if self.assign_together(&members, to.host) {
                    break;
                }
            }
        }
        let assigned: HashSet<_> = self.assigned[kept..].iter().map(|it| &it.mover.machine.id).collect();
        movers.retain(|mover| !assigned.contains(&mover.machine.id));
        movers
    }
}
