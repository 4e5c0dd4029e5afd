//! Goes back over the hosts already chosen, to make room for servers that found none.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::candidates::Candidate;
use super::packing::{Mover, Packing};

/// How many servers are placed anew together. A plan with no more than this is searched in full.
const SERVERS_AT_ONCE: usize = 14;
/// The work of a search is counted in tests of a host. This much takes about a tenth of a second.
const MOST_WORK: usize = 400_000;
/// In a larger plan, so that one hard spot leaves work for the others.
const MOST_WORK_AT_ONE_SPOT: usize = 40_000;
/// An assignment costs about as much as this many tests.
const WORK_OF_ASSIGNMENT: usize = 4;

/// Returns the servers that still have no host.
pub(super) fn make_room<'a>(packing: &mut Packing<'a>, mut left: Vec<Mover<'a>>) -> Vec<Mover<'a>> {
    let (mut work, mut hopeless) = (0, HashSet::default());
    let key = |packing: &Packing, mover: &Mover| (mover.class, packing.peers.on(&mover.machine.id).to_vec());
    while let Some(stuck) = left.iter().find(|it| work < MOST_WORK && !hopeless.contains(&key(packing, it))).copied() {
        let is_whole = packing.assigned.len() + left.len() <= SERVERS_AT_ONCE;
        let (rivals, waiting) = match is_whole {
            true => ((0..packing.assigned.len()).collect(), left.clone()),
            false => around(packing, &stuck, &left),
        };
        work += packing.assigned.len() / WORK_OF_ASSIGNMENT + left.len();
        let most_work = if is_whole { MOST_WORK } else { MOST_WORK_AT_ONE_SPOT };
        match place_anew(packing, &rivals, &waiting, most_work, &mut work) {
            Some(without_host) => {
                left.retain(|mover| waiting.iter().all(|other| other.machine.id != mover.machine.id));
                left.extend(without_host);
            }
            None => _ = hopeless.insert(key(packing, &stuck)),
        }
        if is_whole {
            break;
        }
    }
    left
}

/// The assignments that take room which `stuck` could use, and a few servers without a host that could use it too.
fn around<'a>(packing: &Packing<'a>, stuck: &Mover<'a>, left: &[Mover<'a>]) -> (Vec<usize>, Vec<Mover<'a>>) {
    let hosts = packing.assigned.iter().map(|it| it.to.host).enumerate();
    let rivals = hosts.filter(|(_, host)| packing.candidate(stuck, *host).is_some());
    // Whole hosts are emptied, the roomiest first.
    let rivals = rivals.k_smallest_by_key(SERVERS_AT_ONCE - 3, |&(_, host)| (Reverse(packing.free_memory(host)), host));
    let (rivals, hosts): (Vec<_>, Vec<_>) = rivals.unzip();
    let competes = |mover: &&Mover| {
        mover.machine.id != stuck.machine.id && hosts.iter().any(|&host| packing.candidate(mover, host).is_some())
    };
    let others = left.iter().filter(competes).take(SERVERS_AT_ONCE - 1 - rivals.len());
    (rivals, [stuck].into_iter().chain(others).copied().collect())
}

/// Places the rivals and the waiting servers together. If more get a host than before, it returns those that do not.
fn place_anew<'a>(
    packing: &mut Packing<'a>,
    rivals: &[usize],
    waiting: &[Mover<'a>],
    most_work: usize,
    work: &mut usize,
) -> Option<Vec<Mover<'a>>> {
    let first = *rivals.iter().min()?;
    let (mut movers, mut before) = (waiting.to_vec(), Vec::new());
    for (at, it) in (first..).zip(packing.take_back(first)) {
        *work += WORK_OF_ASSIGNMENT;
        if rivals.contains(&at) {
            movers.push(it.mover);
            before.push((it.mover, it.to));
        } else {
            packing.assign(it.mover, it.to);
        }
    }
    packing.sort_hardest_first(&mut movers);
    let options = movers.iter().map(|mover| options(packing, mover, movers.len(), work)).collect();
    let mut search =
        Search { movers: &movers, options, chosen: Vec::new(), best: None, most: before.len(), work_left: most_work };
    search.descend(packing, 0);
    *work += most_work - search.work_left;

    let Some(best) = search.best else {
        before.into_iter().for_each(|(mover, to)| packing.assign(mover, to));
        return None;
    };
    let mut without_host = Vec::new();
    for ((mover, options), choice) in movers.iter().zip(&search.options).zip(best) {
        match options.get(choice) {
            Some(to) => packing.assign(*mover, *to),
            None => without_host.push(*mover),
        }
    }
    Some(without_host)
}

/// The hosts that take the server now. With as many hosts as there are servers, one is always left for it.
fn options(packing: &Packing, mover: &Mover, servers: usize, work: &mut usize) -> Vec<Candidate> {
    let candidates = packing.candidates(mover);
    *work += candidates.len();
    let open = candidates.iter().copied().filter(|it| packing.takes(mover, it.host));
    let rank = |it: &Candidate| {
        (it.cost.restarts, packing.breach(mover, it.host).0, packing.cost(mover, it), packing.free_memory(it.host))
    };
    open.k_smallest_by_key(servers, rank).collect()
}

/// Tries each server on each of its options, and on none.
struct Search<'s, 'a> {
    movers: &'s [Mover<'a>],
    options: Vec<Vec<Candidate>>,
    /// For each server so far, an index into its options. One past the end means no host.
    chosen: Vec<usize>,
    best: Option<Vec<usize>>,
    /// The number of servers with a host that has to be beaten.
    most: usize,
    work_left: usize,
}

impl<'a> Search<'_, 'a> {
    fn descend(&mut self, packing: &mut Packing<'a>, placed: usize) {
        let at = self.chosen.len();
        if self.work_left == 0 || placed + self.could_be_placed(packing) <= self.most {
            return;
        }
        let Some(mover) = self.movers.get(at).copied() else {
            (self.best, self.most) = (Some(self.chosen.clone()), placed);
            return;
        };
        // Two servers that are alike would only swap hosts, so the later one takes no earlier option.
        let first =
            at.checked_sub(1).filter(|&last| self.are_alike(packing, last, at)).map_or(0, |last| self.chosen[last]);
        for choice in first..=self.options[at].len() {
            let (kept, to) = (packing.assigned.len(), self.options[at].get(choice).copied());
            match to {
                Some(to) if packing.takes(&mover, to.host) => packing.assign(mover, to),
                Some(_) => continue,
                None => {}
            }
            self.work_left = self.work_left.saturating_sub(WORK_OF_ASSIGNMENT);
            self.chosen.push(choice);
            self.descend(packing, placed + usize::from(to.is_some()));
            self.chosen.pop();
            packing.take_back(kept);
        }
    }

    /// How many of the remaining servers some host still takes.
    fn could_be_placed(&mut self, packing: &Packing) -> usize {
        let remaining = self.movers.iter().zip(&self.options).skip(self.chosen.len());
        let mut takes = |mover: &Mover, to: &Candidate| {
            self.work_left = self.work_left.saturating_sub(1);
            packing.takes(mover, to.host)
        };
        remaining.filter(|(mover, options)| options.iter().any(|to| takes(mover, to))).count()
    }

    fn are_alike(&self, packing: &Packing, one: usize, other: usize) -> bool {
        let key = |at: usize| {
            let mover = &self.movers[at];
            (mover.class, mover.is_strict, packing.peers.on(&mover.machine.id))
        };
        let hosts = |at: usize| self.options[at].iter().map(|it| it.host);
        key(one) == key(other) && hosts(one).eq(hosts(other))
    }
}
