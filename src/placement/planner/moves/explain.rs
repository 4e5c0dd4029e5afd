//! Why no host takes a server once the planned moves are done, and what would help.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::candidates::{Candidate, Class};
use super::move_plan::{Barrier, Blocked, Help, Limit, Obstacle};
use super::packing::{Mover, Packing};
use super::peers::RuleKind;
use crate::estate::{HostState, Machine, Text};
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::nova::Admission;
use crate::placement::refusal::HostRefusal;

/// In one plan, how many other servers are tried as the one to move first.
const MOST_TRIED_FIRST: usize = 400;
const MOST_TRIED_FIRST_FOR_ONE: usize = 60;

/// A server's class, its host and its rules about peers.
type Key = (usize, usize, Vec<usize>);

pub(super) struct Explainer<'p, 'a> {
    packing: &'p mut Packing<'a>,
    /// The hosts that are being emptied.
    out: HashSet<usize>,
    /// The servers that the plan moves, or tried to move.
    in_plan: HashSet<&'a Text>,
    known: HashMap<Key, (Obstacle, Vec<Help>)>,
    /// By class, so that the hosts are not searched again for each group or each host.
    options: HashMap<usize, Rc<Options>>,
    /// By class, the closest host where none has room.
    closest: HashMap<usize, Option<(Text, Barrier)>>,
    tries_left: usize,
}

/// The hosts for a class, whatever the rules about peers say.
struct Options {
    /// The candidates that have room, the best first.
    with_room: Vec<Candidate>,
    /// The hosts that would be candidates if they were in service, by position.
    out_of_service: Vec<usize>,
    /// Those of them that are disabled, are not being emptied, and have room.
    to_enable: Vec<usize>,
}

impl<'p, 'a> Explainer<'p, 'a> {
    pub fn new(packing: &'p mut Packing<'a>, out: &[usize], in_plan: HashSet<&'a Text>) -> Self {
        let out = out.iter().copied().collect();
        let (known, options, closest) = Default::default();
        Explainer { packing, out, in_plan, known, options, closest, tries_left: MOST_TRIED_FIRST }
    }

    /// For a server that could not be a `Mover`.
    pub fn of_obstacle(&mut self, machine: &'a Machine, to: Option<usize>, obstacle: Obstacle) -> Blocked {
        let would_help = matches!(obstacle, Obstacle::Hardware { .. }).then(|| self.cold(machine, to)).flatten();
        Blocked { id: machine.id.clone(), obstacle, would_help: Vec::from_iter(would_help) }
    }

    pub fn of_mover(&mut self, mover: &Mover<'a>) -> Blocked {
        let key = (mover.class, mover.from, self.packing.peers.on(&mover.machine.id).to_vec());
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
        let outside = |to: usize| {
            let host = &self.packing.scenario.original.hosts[to];
            let limit = class.limits.iter().find(|limit| !limit.allows(&host.zone, &host.pools))?;
            Some((host.name.clone(), Barrier::OutsideLimit { limit: limit.clone().into() }))
        };
        let obstacle = match (class.to, class.to.and_then(outside).or_else(|| self.closest(mover))) {
            (Some(_), Some((host, barrier))) => Obstacle::NotOnThatHost { host, barrier },
            (_, closest) => Obstacle::NoHost { closest, limits: class.limits.clone() },
        };
        let helps = [
            self.cold(mover.machine, class.to),
            self.move_first(mover),
            self.enable(mover),
            self.other_zone(mover, &class),
            self.one_more_host(mover, &class).filter(|_| affinity.is_none()),
        ];
        (obstacle, helps.into_iter().flatten().collect())
    }

    fn name(&self, host: usize) -> Text {
        self.packing.scenario.estate().hosts[host].name.clone()
    }

    fn options(&mut self, mover: &Mover) -> Rc<Options> {
        let (packing, hosts) = (&*self.packing, &self.packing.scenario.original.hosts);
        let find = || {
            let has_room = |host: usize| packing.lack_of_room(mover, host).is_none();
            let is_disabled = |host: usize| matches!(hosts[host].state, HostState::Disabled(_));
            let out_of_service = packing.classes.candidates(packing.class(mover), Admission::IfInService);
            let out_of_service = out_of_service.into_iter().map(|it| it.host).collect_vec();
            let to_enable =
                out_of_service.iter().filter(|&&at| is_disabled(at) && !self.out.contains(&at) && has_room(at));
            let candidates = packing.candidates(mover);
            let with_room = candidates.iter().copied().filter(|it| has_room(it.host)).sorted_by_key(|it| it.cost);
            Rc::new(Options { with_room: with_room.collect(), to_enable: to_enable.copied().collect(), out_of_service })
        };
        self.options.entry(mover.class).or_insert_with(find).clone()
    }

    /// The other host that comes closest to taking it, and why it does not.
    fn closest(&mut self, mover: &Mover) -> Option<(Text, Barrier)> {
        if let Some(to) = self.options(mover).with_room.iter().find(|it| it.host != mover.from) {
            return Some((self.name(to.host), self.packing.peers.barrier(self.packing.breach(mover, to.host).1?)));
        }
        if !self.closest.contains_key(&mover.class) {
            self.closest.insert(mover.class, self.closest_without_room(mover, None));
        }
        // The answer for the class holds for this server too, unless it came from the server's own host.
        let of_class = self.closest[&mover.class].clone();
        let is_from_own_host = match &of_class {
            Some((host, _)) => *host == self.name(mover.from),
            None => self.packing.candidate(mover, mover.from).is_some(),
        };
        if is_from_own_host { self.closest_without_room(mover, Some(mover.from)) } else { of_class }
    }

    fn closest_without_room(&self, mover: &Mover, except: Option<usize>) -> Option<(Text, Barrier)> {
        let (packing, estate) = (&*self.packing, self.packing.scenario.estate());
        let (class, profiles) = (packing.class(mover), &packing.classes.profiles);
        let others = packing.classes.within_limits(class).filter(|&at| Some(at) != except && !self.out.contains(&at));
        let others = others.collect_vec();
        let of_scheduler = |closest: Box<HostRefusal>| (closest.host, closest.refusal.into());
        let suitable = others.iter().copied().filter(|&host| packing.candidate(mover, host).is_some()).collect_vec();
        let mut room = HostFilters::new();
        room.add(Condition::Room, |host| packing.lack_of_room(mover, host));
        if let Some(closest) = room.closest_among(suitable.iter().map(|&host| (host, 1)), estate) {
            return Some(of_scheduler(closest));
        }
        let barrier = |host: usize| {
            let pages = packing
                .tests(mover)
                .unproved_huge_pages(host)
                .map(|size| Barrier::NoKnownHugePages { size: size.clone() });
            pages.or(profiles.barrier(class.profile, profiles.of_host[host], class.methods.each().last()?))
        };
        let admitted = others.iter().filter(|&&host| packing.classes.admission(class, host) == Admission::Yes);
        let barriers = admitted.filter_map(|&host| Some((self.name(host), barrier(host)?)));
        let nearest = barriers.min_by_key(|(_, barrier)| !matches!(barrier, Barrier::OlderHypervisor { .. }));
        let project = packing.classes.projects.example(class.project);
        nearest.or_else(|| packing.tests(mover).closest(project, estate, &others).map(of_scheduler))
    }

    fn cold(&mut self, machine: &'a Machine, to: Option<usize>) -> Option<Help> {
        let mover = self.packing.mover(machine, to, true).ok()?;
        let options = self.options(&mover);
        let restarting = &options.with_room[options.with_room.partition_point(|it| !it.cost.restarts)..];
        Some(Help::Cold { host: self.name(restarting.iter().find(|it| self.packing.takes(&mover, it.host))?.host) })
    }

    fn move_first(&mut self, mover: &Mover<'a>) -> Option<Help> {
        if self.tries_left == 0 {
            return None;
        }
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
        let to = self.options(&other).with_room.iter().map(|it| it.host).find(|&it| self.packing.takes(&other, it))?;
        let before = self.packing.scenario.checkpoint();
        self.packing.finish(&other, to);
        let helps = self.packing.takes(mover, other.from);
        self.packing.scenario.rewind(before);
        self.packing.peers.enter(&guest.id, other.from, to);
        self.packing.peers.leave(&guest.id, to, other.from);
        let (id, name) = (guest.id.clone(), guest.name.clone());
        helps.then(|| Help::MoveFirst { id, name, from: self.name(other.from), to: self.name(to) })
    }

    fn enable(&mut self, mover: &Mover<'a>) -> Option<Help> {
        let host = *self.options(mover).to_enable.iter().find(|&&host| self.packing.takes(mover, host))?;
        Some(Help::Enable { host: self.name(host) })
    }

    fn other_zone(&mut self, mover: &Mover<'a>, class: &Class) -> Option<Help> {
        let mut any_zone = class.clone();
        any_zone.limits = class.limits.iter().map(|limit| Limit { zones: Vec::new(), ..limit.clone() }).collect();
        let class = (any_zone != *class && class.to.is_none()).then(|| self.packing.classes.index(any_zone))?;
        let mover = Mover { class, ..*mover };
        let host = self.options(&mover).with_room.iter().find(|it| self.packing.takes(&mover, it.host))?.host;
        Some(Help::OtherZone { zone: self.packing.scenario.estate().hosts[host].zone.clone() })
    }

    /// An empty copy of a host that suits it would take it, unless an even spread over zones is what stops it.
    fn one_more_host(&mut self, mover: &Mover, class: &Class) -> Option<Help> {
        let (options, packing) = (self.options(mover), &*self.packing);
        let (profiles, candidates) = (&packing.classes.profiles, packing.candidates(mover));
        let suits = |host: &usize| {
            packing.candidate(mover, *host).is_some() || options.out_of_service.binary_search(host).is_ok()
        };
        // The first host that is like its own, so that the servers of such hosts share one sentence.
        let same_pools = profiles.by_pool_set[profiles.pool_set_of[mover.from]].iter().copied();
        let own = same_pools.filter(|&host| profiles.of_host[host] == class.profile).find(suits);
        let mut hosts = own.into_iter().chain(candidates.iter().map(|it| it.host)).filter(|_| class.to.is_none());
        let like = hosts
            .find(|&host| packing.peers.allow_new_host_beside(&mover.machine.id, mover.from, host, mover.is_strict))?;
        Some(Help::OneMoreHost { like: self.name(like) })
    }
}
