//! Simulates the scheduler for several servers in a row. Each one sees the room that the earlier ones took.

use std::collections::HashMap;

use itertools::Itertools;

use super::boot::Boot;
use super::filters::{HOST_KEYS, HostLimit};
use super::ranking::{PassingHost, Ranking};
use super::shared_disks::SharedDisks;
use super::weigh::Weighers;
use super::{filters, needs};
use crate::estate::{Estate, Host, Nova, Policy, Scheduler, Text};
use crate::placement::admission;
use crate::placement::answer::{Pick, host_names};
use crate::placement::builder::AnswerBuilder;
use crate::placement::filter::{Failures, HostFilters, sort_hosts};
use crate::placement::funnel::FunnelKind;
use crate::placement::outcome::Allocation;
use crate::placement::reasons::NoFit;
use crate::placement::refusal::Refusal;
use crate::placement::spread::{Allocator, Target};
use crate::placement::ties::Ties;

/// The most tied hosts that a pick lists. Without a limit, each pick in a uniform cloud would list every host.
const MOST_TIED: usize = 64;

pub(super) struct Schedule<'a> {
    pub estate: &'a Estate,
    pub nova: &'a Nova,
    pub settings: &'a Scheduler,
    pub boot: &'a Boot,
    pub filters: HostFilters<'a>,
    pub failures: Vec<Failures>,
    /// Whether Nova gets one request for all the servers, and not one for each.
    pub together: bool,
    server_limit: HostLimit,
    operation_limit: HostLimit,
    policy: Option<Policy>,
    weighers: Weighers,
    rooms: filters::Rooms,
    shared_disks: SharedDisks,
    passing: Vec<PassingHost>,
    /// Indexes into `passing`, by the zone that is asked for.
    passing_by_zone: HashMap<Option<&'a Text>, Vec<usize>>,
    /// By the zone that is asked for. One is dropped when a pick changes its scale.
    rankings: HashMap<Option<&'a Text>, Ranking>,
    /// The host of the first server of an affinity group that was empty. The other servers must join it.
    affinity_host: Option<usize>,
}

impl<'a> Schedule<'a> {
    pub fn new(estate: &'a Estate, nova: &'a Nova, settings: &'a Scheduler, boot: &'a Boot, together: bool) -> Self {
        let mut rooms = needs::rooms(&boot.needs, &estate.hosts);
        let shared_disks = SharedDisks::add_to_rooms(&mut rooms, &boot.needs, &estate.hosts, nova);
        let rooms = rooms.into();
        let filters = filters::for_boot(estate, nova, settings, boot, &rooms);
        let mut schedule = Schedule {
            failures: (0..estate.hosts.len()).map(|at| filters.failures(at)).collect(),
            policy: boot.group_members.as_ref().map(|group_members| group_members.policy),
            server_limit: HostLimit::of_servers(settings, boot),
            operation_limit: HostLimit::of_operations(settings, boot),
            weighers: Weighers::new(nova, settings, boot),
            passing: Vec::new(),
            passing_by_zone: HashMap::new(),
            rankings: HashMap::new(),
            affinity_host: None,
            rooms,
            shared_disks,
            estate,
            nova,
            settings,
            boot,
            filters,
            together,
        };
        let devices = boot.needs.iter().filter(|need| need.is_chosen_anew).cloned().collect_vec();
        let device_rooms = if devices.is_empty() { Vec::new() } else { needs::rooms(&devices, &estate.hosts) };
        let devices_for =
            |at: usize| device_rooms.get(at).and_then(|room| room.as_ref().ok()).map_or(usize::MAX, |room| room.total);
        let passing_host = |at: usize| PassingHost {
            at,
            claims: schedule.rooms[at].as_ref().map_or(0, |room| if together { room.at_once } else { room.total }),
            passes: schedule.passes(at),
            passes_at_once: if together { schedule.free_operations(at).min(devices_for(at)) } else { usize::MAX },
            weight: schedule.weighers.weight(estate, at, schedule.members(at)),
        };
        schedule.passing = schedule.passing_hosts().map(passing_host).collect();
        schedule
    }

    /// The positions of the hosts that pass for the first server.
    pub fn passing_hosts(&self) -> impl Iterator<Item = usize> {
        self.failures.iter().positions(|failures| *failures == 0)
    }

    /// How many servers the host could take before any pick, one request after another.
    pub fn room(&self, at: usize) -> usize {
        self.rooms[at].as_ref().map_or(0, |room| room.total).min(self.passes(at))
    }

    /// How many more builds the host may run at once.
    pub fn free_operations(&self, at: usize) -> usize {
        let most = self.operation_limit.on(&self.estate.hosts[at]);
        most.map_or(usize::MAX, |most| most.saturating_sub(self.estate.busy_servers(at)))
    }

    /// If the limit on builds at once is why fewer servers were placed than have room, that limit.
    pub fn operation_limit_reached(&self) -> Option<usize> {
        let stopped = self.passing.iter().find(|entry| entry.passes_at_once == 0 && entry.room() > 0)?;
        self.operation_limit.on(&self.estate.hosts[stopped.at])
    }

    fn members(&self, at: usize) -> usize {
        self.boot.group_members.as_ref().map_or(0, |group_members| group_members.on(at))
    }

    fn passes(&self, at: usize) -> usize {
        let most = self.server_limit.on(&self.estate.hosts[at]);
        let servers = most.map_or(usize::MAX, |most| most.saturating_sub(self.estate.guests(at).len()));
        match self.policy {
            Some(Policy::AntiAffinity { per_host }) => servers.min(per_host.saturating_sub(self.members(at))),
            _ => servers,
        }
    }

    fn ranking_for(&mut self, target: Target<'a>) -> &Ranking {
        let (passing, hosts) = (&self.passing, &self.estate.hosts);
        let zone = target.zone().filter(|zone| self.nova.zone_binds(zone));
        self.rankings.entry(zone).or_insert_with(|| {
            let is_in = |host: &Host, zone| host.zone == zone && admission::lost_zone(self.nova, host).is_none();
            let in_zone = |entry: &PassingHost| zone.is_none_or(|zone| is_in(&hosts[entry.at], zone.as_str()));
            let indexes =
                self.passing_by_zone.entry(zone).or_insert_with(|| passing.iter().positions(in_zone).collect());
            indexes.retain(|&index| {
                passing[index].is_weighed(self.together)
                    && self.affinity_host.is_none_or(|host| host == passing[index].at)
            });
            Ranking::of(indexes, passing)
        })
    }

    /// The hosts that the next server may get. The prediction continues with the first.
    fn best_hosts(&mut self, target: Target<'a>) -> Vec<usize> {
        let count = self.settings.host_subset_size;
        self.ranking_for(target).best(count)
    }

    /// The host that the next server is assumed to get, and all that it may get.
    pub fn take_host(&mut self, target: Target<'a>, ties: &Ties) -> Option<(&'a Host, Vec<&'a Host>)> {
        let (best_hosts, hosts) = (self.best_hosts(target), &self.estate.hosts);
        let possible = best_hosts.iter().map(|&index| &hosts[self.passing[index].at]).collect();
        let index = *best_hosts.get(ties.choose(|| best_hosts.len()).unwrap_or(0))?;
        let chosen = &mut self.passing[index];
        let old_weight = chosen.weight.clone();
        (chosen.claims, chosen.passes) = (chosen.claims - 1, chosen.passes - 1);
        chosen.passes_at_once -= 1;
        self.weighers.add_server(&mut chosen.weight);
        self.rankings.retain(|_, ranking| ranking.update(index, &old_weight, chosen, self.together));
        if self.policy == Some(Policy::Affinity)
            && self.boot.group_members.as_ref().is_some_and(|group_members| group_members.hosts.is_empty())
        {
            self.affinity_host = Some(chosen.at);
            self.rankings.clear();
        }
        let at = chosen.at;
        if self.shared_disks.take(at) {
            self.rankings.clear();
            self.passing.iter_mut().for_each(|other| other.claims = other.claims.min(self.shared_disks.most(other.at)));
        }
        Some((&hosts[at], possible))
    }

    /// The position of each host that would take a server, best first, with its room.
    pub fn ranking(&mut self) -> Vec<(usize, usize)> {
        let best_first = self.ranking_for(Target::Anywhere).all().into_iter().map(|index| &self.passing[index]);
        best_first.map(|entry| (entry.at, entry.room())).collect()
    }

    /// Adds the hosts, the funnel and the candidates for the first server to the answer.
    pub fn list_candidates(&mut self, builder: &mut AnswerBuilder) {
        let (hosts, answer) = (&self.estate.hosts, &mut builder.answer);
        let order = self.ranking().into_iter().map(|(at, _)| at).collect_vec();
        answer.hosts = host_names(order.iter().map(|&at| &hosts[at]));
        answer.funnels.push(self.filters.funnel(FunnelKind::ComputeHosts, &self.failures));
        let misplacement = |at: usize| (!self.boot.is_in_pools(&hosts[at])).then_some(Refusal::OtherPool);
        answer.knows_room = true;
        answer.candidates = self.filters.candidates(&self.failures, |at| self.room(at), misplacement);
        let mut ranks = vec![usize::MAX; hosts.len()];
        order.into_iter().enumerate().for_each(|(rank, at)| ranks[at] = rank);
        sort_hosts(&mut answer.candidates, &self.failures, self.filters.bits(&["zone"]), |at| ranks[at]);
    }

    pub fn more(&self) -> usize {
        let open = self
            .passing
            .iter()
            .filter(|entry| self.affinity_host.is_none_or(|affinity_host| affinity_host == entry.at));
        let as_asked = open.filter(|entry| self.boot.is_in_pools(&self.estate.hosts[entry.at]));
        self.shared_disks.total(as_asked.map(|entry| (entry.at, entry.room())))
    }
}

impl<'a> Allocator<'a> for Schedule<'a> {
    fn take(&mut self, target: Target<'a>, ties: &Ties) -> Option<Pick> {
        let (host, possible) = self.take_host(target, ties)?;
        let as_asked = possible.iter().all(|host| self.boot.is_in_pools(host));
        let in_one_zone = possible.iter().map(|host| &host.zone).all_equal();
        let pick = Pick::new_vm(&possible[..possible.len().min(MOST_TIED)], None, as_asked);
        Some(Pick { zone: pick.zone.clone().filter(|_| in_one_zone), assumed_host: Some(host.name.clone()), ..pick })
    }

    fn peek(&mut self, target: Target<'a>) -> Option<bool> {
        let best_hosts = self.best_hosts(target);
        let mut hosts = best_hosts.iter().map(|&index| &self.estate.hosts[self.passing[index].at]);
        (!best_hosts.is_empty()).then(|| hosts.all(|host| self.boot.is_in_pools(host)))
    }

    fn allocation(&self, pick: &Pick) -> Allocation {
        Allocation::Server {
            flavor: self.boot.shape.name.clone(),
            hosts: pick.hosts.clone(),
            location: pick.location(),
        }
    }

    fn why_not(&self) -> NoFit {
        let (filters, hosts) = (&self.filters, &self.estate.hosts);
        let closest_among = |keys: &[&str], any_pool: bool| {
            let excluded = filters.bits(keys);
            let is_chosen =
                |at: usize| self.failures[at] & excluded == 0 && (any_pool || self.boot.is_in_pools(&hosts[at]));
            filters
                .closest_among(self.failures.iter().copied().enumerate().filter(|(at, _)| is_chosen(*at)), self.estate)
        };
        // If the request leaves no host, a host that it names can still say why.
        let named = HOST_KEYS[..3].iter().find(|key| filters.bits(&[key]) != 0);
        let closest = closest_among(&HOST_KEYS, false).or_else(|| closest_among(&[named?], true));
        NoFit::NoValidHost { flavor: self.boot.shape.name.clone(), closest }
    }
}
