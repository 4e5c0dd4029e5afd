//! Why no host takes a server once the planned moves are done, and what would help.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::candidates::{Candidate, Class};
use super::move_plan::{Barrier, Blocked, Help, Limit, Obstacle};
use super::packing::{Mover, Packing};
use super::peers::RuleKind;
use crate::estate::{HostState, Machine, Text};
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::refusal::HostRefusal;

/// In one plan, how many other servers are tried as the one to move first.
const MOST_TRIED_FIRST: usize = 400;
const MOST_TRIED_FIRST_FOR_ONE: usize = 60;

/// A server's class, its host and its rules about peers.
type Key = (usize, Option<usize>, Vec<usize>);

pub(super) struct Explainer<'p, 'a> {
    packing: &'p mut Packing<'a>,
    /// The hosts that are being emptied.
    out: HashSet<usize>,
    /// The servers that the plan moves, or tried to move.
    in_plan: HashSet<&'a Text>,
    known: HashMap<Key, (Obstacle, Vec<Help>)>,
    tries_left: usize,
}

impl<'p, 'a> Explainer<'p, 'a> {
    pub fn new(packing: &'p mut Packing<'a>, out: &[usize], in_plan: HashSet<&'a Text>) -> Self {
        let out = out.iter().copied().collect();
        Explainer { packing, out, in_plan, known: HashMap::default(), tries_left: MOST_TRIED_FIRST }
    }

    /// For a server that could not be a `Mover`.
    pub fn of_obstacle(&mut self, machine: &'a Machine, to: Option<usize>, obstacle: Obstacle) -> Blocked {
        let would_help = matches!(obstacle, Obstacle::Hardware { .. }).then(|| self.cold(machine, to)).flatten();
        Blocked { id: machine.id.clone(), obstacle, would_help: Vec::from_iter(would_help) }
    }

    pub fn of_mover(&mut self, mover: &Mover<'a>) -> Blocked {
        // Its own host matters only if it would be a candidate.
        let own_host = self.packing.candidate(mover, mover.from).map(|it| it.host);
        let key = (mover.class, own_host, self.packing.peers.on(&mover.machine.id).to_vec());
        let (obstacle, would_help) = match self.known.get(&key) {
            Some(known) => known.clone(),
            None => {
                let explained = self.explain(mover);
                self.known.entry(key).or_insert(explained).clone()
            }
        };
        Blocked { id: mover.machine.id.clone(), obstacle, would_help }
    }

    fn explain(&mut self, mover: &Mover<'a>) -> (Obstacle, Vec<Help>) {
        let (peers, class) = (&self.packing.peers, self.packing.class(mover).clone());
        let is_affinity =
            |rule: &&usize| peers.all[**rule].kind == RuleKind::ServerGroup && peers.all[**rule].most.is_none();
        let affinity = peers.on(&mover.machine.id).iter().find(is_affinity).copied();
        if let Some(rule) = affinity.filter(|&rule| peers.places(rule) == 1) {
            return (Obstacle::Affinity { group: peers.all[rule].name.clone() }, Vec::new());
        }
        let others = self.packing.classes.within_limits(&class);
        let others = others.filter(|host| *host != mover.from && !self.out.contains(host)).collect_vec();
        let outside = |to: usize| {
            let host = &self.packing.scenario.original.hosts[to];
            let limit = class.limits.iter().find(|limit| !limit.allows(&host.zone, &host.pools))?;
            Some((host.name.clone(), Barrier::OutsideLimit { limit: limit.clone().into() }))
        };
        let obstacle = match (class.to, class.to.and_then(outside).or_else(|| self.closest(mover, &others))) {
            (Some(_), Some((host, barrier))) => Obstacle::NotOnThatHost { host, barrier },
            (_, closest) => Obstacle::NoHost { closest, limits: class.limits.clone() },
        };
        let helps = [
            self.cold(mover.machine, class.to),
            self.move_first(mover),
            self.enable(mover, &others),
            self.other_zone(mover, &class),
            self.one_more_host(mover, &class).filter(|_| affinity.is_none()),
        ];
        (obstacle, helps.into_iter().flatten().collect())
    }

    fn name(&self, host: usize) -> Text {
        self.packing.scenario.estate().hosts[host].name.clone()
    }

    fn closest(&self, mover: &Mover, others: &[usize]) -> Option<(Text, Barrier)> {
        let (packing, estate) = (&*self.packing, self.packing.scenario.estate());
        let of_scheduler = |closest: Box<HostRefusal>| (closest.host, closest.refusal.into());
        let suitable = others.iter().copied().filter(|&host| packing.candidate(mover, host).is_some()).collect_vec();
        if let Some(&host) = suitable.iter().find(|&&host| packing.lack_of_room(mover, host).is_none()) {
            return Some((self.name(host), packing.peers.barrier(packing.breach(mover, host).1?)));
        }
        let mut room = HostFilters::new();
        room.add(Condition::Room, |host| packing.lack_of_room(mover, host));
        if let Some(closest) = room.closest_among(suitable.iter().map(|&host| (host, 1)), estate) {
            return Some(of_scheduler(closest));
        }
        let (class, profiles) = (packing.class(mover), &packing.classes.profiles);
        let barrier = |host: usize| {
            let pages = packing
                .tests(mover)
                .unproved_huge_pages(host)
                .map(|size| Barrier::NoKnownHugePages { size: size.clone() });
            pages.or(profiles.barrier(class.profile, profiles.of_host[host], class.methods.each().last()?))
        };
        let admitted = others.iter().filter(|&&host| packing.tests(mover).admits[host]);
        let barriers = admitted.filter_map(|&host| Some((self.name(host), barrier(host)?)));
        let nearest = barriers.min_by_key(|(_, barrier)| !matches!(barrier, Barrier::OlderHypervisor { .. }));
        nearest.or_else(|| packing.tests(mover).closest(estate, others).map(of_scheduler))
    }

    fn best_host(&self, mover: &Mover, candidates: &[Candidate]) -> Option<usize> {
        candidates.iter().filter(|it| self.packing.takes(mover, it.host)).min_by_key(|it| it.cost).map(|it| it.host)
    }

    fn cold(&mut self, machine: &'a Machine, to: Option<usize>) -> Option<Help> {
        let mover = self.packing.mover(machine, to, true).ok()?;
        let restarting = self.packing.candidates(&mover).iter().copied().filter(|it| it.cost.restarts).collect_vec();
        Some(Help::Cold { host: self.name(self.best_host(&mover, &restarting)?) })
    }

    fn move_first(&mut self, mover: &Mover<'a>) -> Option<Help> {
        let (original, candidates) = (self.packing.scenario.original, self.packing.candidates(mover));
        let hosts = candidates.iter().map(|it| it.host).filter(|host| *host != mover.from);
        let hosts = hosts.k_largest_by_key(MOST_TRIED_FIRST_FOR_ONE, |&host| self.packing.free_memory(host));
        let guests = hosts.flat_map(|host| {
            let guests = original.guests(host).iter().map(|&guest| &*original.machines[guest]);
            guests.sorted_by_key(|guest| guest.memory_mib)
        });
        let guests = guests.filter(|guest| !self.in_plan.contains(&guest.id));
        let guests = guests.take(MOST_TRIED_FIRST_FOR_ONE.min(self.tries_left)).collect_vec();
        guests.into_iter().find_map(|guest| self.try_first(mover, guest))
    }

    fn try_first(&mut self, mover: &Mover<'a>, guest: &'a Machine) -> Option<Help> {
        self.tries_left -= 1;
        let other = self.packing.mover(guest, None, false).ok()?;
        let to = self.packing.candidates(&other).iter().map(|it| it.host).find(|&it| self.packing.takes(&other, it))?;
        let before = self.packing.scenario.checkpoint();
        self.packing.finish(&other, to);
        let helps = self.packing.takes(mover, other.from);
        self.packing.scenario.rewind(before);
        self.packing.peers.enter(&guest.id, other.from, to);
        self.packing.peers.leave(&guest.id, to, other.from);
        let (id, name) = (guest.id.clone(), guest.name.clone());
        helps.then(|| Help::MoveFirst { id, name, from: self.name(other.from), to: self.name(to) })
    }

    fn enable(&mut self, mover: &Mover<'a>, others: &[usize]) -> Option<Help> {
        let (packing, hosts) = (&*self.packing, &self.packing.scenario.original.hosts);
        let is_disabled = |host: usize| matches!(hosts[host].state, HostState::Disabled(_)) && others.contains(&host);
        let disabled = packing.classes.candidates(packing.class(mover), is_disabled);
        let admitted = packing.tests(mover).if_in_service(packing.scenario.estate(), disabled.iter().map(|it| it.host));
        Some(Help::Enable { host: self.name(admitted.into_iter().find(|&host| packing.takes(mover, host))?) })
    }

    fn other_zone(&self, mover: &Mover, class: &Class) -> Option<Help> {
        let mut any_zone = class.clone();
        any_zone.limits = class.limits.iter().map(|limit| Limit { zones: Vec::new(), ..limit.clone() }).collect();
        let admits = &self.packing.tests(mover).admits;
        let candidates = (any_zone != *class && class.to.is_none())
            .then(|| self.packing.classes.candidates(&any_zone, |at| admits[at]))?;
        let host = self.best_host(mover, &candidates)?;
        Some(Help::OtherZone { zone: self.packing.scenario.estate().hosts[host].zone.clone() })
    }

    /// An empty copy of a host that suits it would take it, unless an even spread over zones is what stops it.
    fn one_more_host(&self, mover: &Mover, class: &Class) -> Option<Help> {
        let packing = &*self.packing;
        let own = packing.classes.candidates(class, |host| host == mover.from);
        let own = packing.tests(mover).if_in_service(packing.scenario.estate(), own.iter().map(|it| it.host));
        let candidates = packing.candidates(mover);
        let mut hosts = own.into_iter().chain(candidates.iter().map(|it| it.host)).filter(|_| class.to.is_none());
        let like = hosts
            .find(|&host| packing.peers.allow_new_host_beside(&mover.machine.id, mover.from, host, mover.is_strict))?;
        Some(Help::OneMoreHost { like: self.name(like) })
    }
}
