//! Gives each server in turn the best host that takes it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::candidates::{Candidate, Cost};
use super::packing::{Mover, Packing};
use super::peers::{Breach, RuleKind};

/// How many hosts are tried as the one host for the members of a soft affinity group.
const HOSTS_TRIED_TOGETHER: usize = 32;

/// The best host is the greatest: the lowest cost, then the most free RAM, then the first host.
type Rank = (Reverse<Cost>, u64, Reverse<usize>);

/// A class has one heap of all its candidates, and one for each set of pools that its servers come from.
type HeapKey = (usize, Option<usize>);

#[derive(Default)]
struct Heaps {
    by_key: HashMap<HeapKey, BinaryHeap<Rank>>,
    /// The hosts that break a rule for the servers being placed.
    set_aside: Vec<(HeapKey, Rank)>,
}

impl<'a> Packing<'a> {
    /// Returns the servers that no host takes.
    pub fn assign_in_turn(&mut self, mut movers: Vec<Mover<'a>>) -> Vec<Mover<'a>> {
        movers.retain(|mover| !mover.preferred.is_some_and(|host| self.assign_preferred(mover, host)));
        let movers = self.assign_soft_affinity_groups(movers);
        let (mut heaps, mut left) = (Heaps::default(), Vec::new());
        let key = |mover: &Mover| (mover.class, mover.is_strict, self.peers.on(&mover.machine.id));
        let runs = movers.chunk_by(|a, b| key(a) == key(b)).collect_vec();
        for run in runs {
            let mut waiting = run.to_vec();
            for allowed in [Breach::None, Breach::Tolerable] {
                // A host that breaks a rule for one server of the run breaks it for all, so it is looked at only once.
                waiting.retain(|mover| !self.assign_best(mover, allowed, &mut heaps));
                for (key, rank) in heaps.set_aside.drain(..) {
                    heaps.by_key.entry(key).or_default().push(rank);
                }
            }
            left.extend(waiting);
        }
        left
    }

    fn assign_preferred(&mut self, mover: &Mover<'a>, host: usize) -> bool {
        self.candidate(mover, host).is_some_and(|it| !it.cost.failed_before) && self.assign_together(&[*mover], host)
    }

    fn assign_best(&mut self, mover: &Mover<'a>, allowed: Breach, heaps: &mut Heaps) -> bool {
        let keys = [Some(self.classes.profiles.pool_set_of[mover.from]), None].map(|pools| (mover.class, pools));
        let best = keys.into_iter().filter_map(|key| self.best_in(key, mover, allowed, heaps)).max();
        best.and_then(|(.., Reverse(host))| self.candidate(mover, host)).map(|to| self.assign(*mover, to)).is_some()
    }

    fn best_in(&self, key: HeapKey, mover: &Mover, allowed: Breach, heaps: &mut Heaps) -> Option<Rank> {
        let heap = heaps.by_key.entry(key).or_insert_with(|| self.heap(key, mover));
        let (mut own_host, mut found) = (None, None);
        while found.is_none()
            && let Some(rank @ (cost, free, Reverse(host))) = heap.pop()
        {
            let free_now = self.free_memory(host);
            if free != free_now {
                heap.push((cost, free_now, Reverse(host)));
            } else if host == mover.from {
                own_host = Some(rank);
            } else if self.breach(mover, host).0 > allowed || (cost.0.restarts && allowed == Breach::None) {
                heaps.set_aside.push((key, rank));
            } else if self.lack_of_room(mover, host).is_none() {
                found = Some(rank);
            }
        }
        heap.extend(own_host.into_iter().chain(found));
        found
    }

    fn heap(&self, (_, pools): HeapKey, mover: &Mover) -> BinaryHeap<Rank> {
        let rank = |cost: Cost, host: usize| (Reverse(cost), self.free_memory(host), Reverse(host));
        match pools {
            None => self.candidates(mover).iter().map(|it| rank(it.cost, it.host)).collect(),
            Some(set) => {
                let hosts = self.classes.profiles.by_pool_set[set].iter();
                hosts.filter_map(|&host| Some(rank(self.cost(mover, &self.candidate(mover, host)?), host))).collect()
            }
        }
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
                let (there, free) = (self.peers.count(rule, it.host), self.free_memory(it.host));
                (it.cost.restarts, Reverse(there), self.cost(&members[0], it), Reverse(free))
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
