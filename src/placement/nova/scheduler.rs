//! A run of scheduling decisions against one snapshot.

use std::collections::HashMap;

use itertools::Itertools;

use super::boot::Boot;
use super::sharing::Sharing;
use super::weigh::{self, Scales, Weight};
use super::{filters, needs};
use crate::estate::words::few;
use crate::estate::{Estate, Host, Nova, Policy, Scheduler, Text};
use crate::placement::sieve::{Failures, HostSieve, sort_hosts};
use crate::placement::spread::{Aim, Allocator};
use crate::placement::{Draft, Pick, Refusal, admission, host_names};

/// Totals this close are equal but for rounding.
const TIE: f64 = 1e-9;
/// A pick lists no more of the hosts that tie for it. A large estate of like hosts would list them all for each.
const MOST_TIED: usize = 64;

pub(super) struct Schedule<'a> {
    pub estate: &'a Estate,
    pub nova: &'a Nova,
    pub settings: &'a Scheduler,
    pub boot: &'a Boot,
    pub sieve: HostSieve<'a>,
    pub failures: Vec<Failures>,
    /// One request for all the servers, not one for each.
    together: bool,
    policy: Option<Policy>,
    scales: Scales,
    rooms: filters::Rooms,
    sharing: Sharing,
    contenders: Vec<Contender>,
    /// Indexes into `contenders`, by the zone that is asked for.
    fields: HashMap<Option<&'a Text>, Vec<usize>>,
    /// The host that an empty affinity group has taken.
    home: Option<usize>,
}

/// A host that passed for the first server.
struct Contender {
    at: usize,
    /// How many more Placement would grant, and the filters would pass.
    claims: usize,
    passes: usize,
    weight: Weight,
}

impl Contender {
    fn room(&self) -> usize {
        self.claims.min(self.passes)
    }
}

impl<'a> Schedule<'a> {
    pub fn new(estate: &'a Estate, nova: &'a Nova, settings: &'a Scheduler, boot: &'a Boot, together: bool) -> Self {
        let mut rooms = needs::rooms(&boot.needs, &estate.hosts);
        let sharing = Sharing::widen(&mut rooms, &boot.needs, &estate.hosts, nova);
        let rooms = rooms.into();
        let sieve = filters::sieve(estate, nova, settings, boot, &rooms);
        let mut schedule = Schedule {
            failures: (0..estate.hosts.len()).map(|at| sieve.failures(at)).collect(),
            policy: filters::policy(settings, boot),
            scales: Scales::new(nova, settings, boot),
            contenders: Vec::new(),
            fields: HashMap::new(),
            home: None,
            rooms,
            sharing,
            estate,
            nova,
            settings,
            boot,
            sieve,
            together,
        };
        let contender = |at: usize| Contender {
            at,
            claims: schedule.rooms[at].as_ref().map_or(0, |room| if together { room.at_once } else { room.total }),
            passes: schedule.passes(at),
            weight: schedule.scales.weight(estate, at, schedule.members(at)),
        };
        schedule.contenders = schedule.failures.iter().positions(|failures| *failures == 0).map(contender).collect();
        schedule
    }

    fn members(&self, at: usize) -> usize {
        self.boot.peers.as_ref().map_or(0, |peers| peers.on(at))
    }

    fn passes(&self, at: usize) -> usize {
        let most =
            self.estate.hosts[at].compute().and_then(|host| filters::most_servers(host, self.settings, self.boot));
        let servers = most.map_or(usize::MAX, |most| most.saturating_sub(self.estate.guests(at).len()));
        match self.policy {
            Some(Policy::AntiAffinity { per_host }) => servers.min(per_host.saturating_sub(self.members(at))),
            _ => servers,
        }
    }

    fn is_as_asked(&self, host: &Host) -> bool {
        self.boot.pools.admits(&host.pools)
    }

    /// The contenders with room, each with its total weight, in the order of the hypervisor list.
    fn weighed(&mut self, aim: Aim<'a>) -> Vec<(usize, f64)> {
        let (contenders, hosts) = (&self.contenders, &self.estate.hosts);
        let zone = aim.zone().filter(|zone| self.nova.zone_binds(zone));
        let is_in = |host: &Host, zone| host.zone == zone && admission::lost_zone(self.nova, host).is_none();
        let in_zone = |contender: &Contender| zone.is_none_or(|zone| is_in(&hosts[contender.at], zone.as_str()));
        let field = self.fields.entry(zone).or_insert_with(|| contenders.iter().positions(in_zone).collect());
        // Within one request a host that has filled up still passes the filters and is weighed; only its claim fails.
        field.retain(|&index| {
            let contender = &contenders[index];
            contender.passes > 0
                && (self.together || contender.claims > 0)
                && self.home.is_none_or(|home| home == contender.at)
        });
        let totals = weigh::totals(field.iter().map(|&index| &contenders[index].weight));
        field.iter().copied().zip(totals).filter(|(index, _)| contenders[*index].claims > 0).collect()
    }

    /// The contenders that the next server may get. The first is the one that is assumed.
    fn leaders(&mut self, aim: Aim<'a>) -> Vec<usize> {
        let weighed = self.weighed(aim);
        let best =
            weighed.iter().copied().k_smallest_by(self.settings.host_subset_size.max(1), |a, b| b.1.total_cmp(&a.1));
        let Some(bar) = best.last().map(|(_, total)| total - TIE) else { return Vec::new() };
        let leaders = weighed.into_iter().filter(|(_, total)| *total >= bar);
        ranked(leaders.collect())
    }

    /// The host that the next server is assumed to get, and all that it may get.
    pub fn take_host(&mut self, aim: Aim<'a>) -> Option<(&'a Host, Vec<&'a Host>)> {
        let (leaders, hosts) = (self.leaders(aim), &self.estate.hosts);
        let possible = leaders.iter().map(|&index| &hosts[self.contenders[index].at]).collect();
        let chosen = &mut self.contenders[*leaders.first()?];
        (chosen.claims, chosen.passes) = (chosen.claims - 1, chosen.passes - 1);
        self.scales.add_server(&mut chosen.weight);
        if self.policy == Some(Policy::Affinity) && self.boot.peers.as_ref().is_some_and(|peers| peers.hosts.is_empty())
        {
            self.home = Some(chosen.at);
        }
        let at = chosen.at;
        if self.sharing.take(at) {
            self.contenders.iter_mut().for_each(|other| other.claims = other.claims.min(self.sharing.most(other.at)));
        }
        Some((&hosts[at], possible))
    }

    /// The position of each host that would take a server, best first, with its room.
    pub fn ranking(&mut self) -> Vec<(usize, usize)> {
        let best_first = ranked(self.weighed(Aim::Anywhere)).into_iter().map(|index| &self.contenders[index]);
        best_first.map(|contender| (contender.at, contender.room())).collect()
    }

    /// Fills in what holds for the first server.
    pub fn describe(&mut self, draft: &mut Draft) {
        let (hosts, answer) = (&self.estate.hosts, &mut draft.answer);
        let order = self.ranking().into_iter().map(|(at, _)| at).collect_vec();
        answer.hosts = host_names(order.iter().map(|&at| &hosts[at]));
        answer.funnels.push(self.sieve.funnel("Compute hosts", &self.failures));
        let room = |at: usize| self.rooms[at].as_ref().map_or(0, |room| room.total).min(self.passes(at));
        let astray = |at: usize| (!self.is_as_asked(&hosts[at])).then_some(Refusal::OutsidePool);
        answer.knows_room = true;
        answer.spots = self.sieve.spots(&self.failures, room, astray);
        let mut ranks = vec![usize::MAX; hosts.len()];
        order.into_iter().enumerate().for_each(|(rank, at)| ranks[at] = rank);
        sort_hosts(&mut answer.spots, &self.failures, self.sieve.bits(&["zone"]), |at| ranks[at]);
    }

    pub fn more(&self) -> usize {
        let open = self.contenders.iter().filter(|contender| self.home.is_none_or(|home| home == contender.at));
        let as_asked = open.filter(|contender| self.is_as_asked(&self.estate.hosts[contender.at]));
        self.sharing.total(as_asked.map(|contender| (contender.at, contender.room())))
    }
}

/// Best first. Ties stay in their order.
fn ranked(mut weighed: Vec<(usize, f64)>) -> Vec<usize> {
    weighed.sort_by_key(|(_, total)| (-total / TIE).round() as i64);
    weighed.into_iter().map(|(index, _)| index).collect()
}

impl<'a> Allocator<'a> for Schedule<'a> {
    fn take(&mut self, aim: Aim<'a>) -> Option<Pick> {
        let (_, possible) = self.take_host(aim)?;
        let as_asked = possible.iter().all(|host| self.is_as_asked(host));
        let in_one_zone = possible.iter().map(|host| &host.zone).all_equal();
        let pick = Pick::new_vm(&possible[..possible.len().min(MOST_TIED)], None, as_asked);
        Some(Pick { zone: pick.zone.clone().filter(|_| in_one_zone), ..pick })
    }

    fn peek(&mut self, aim: Aim<'a>) -> Option<bool> {
        let leaders = self.leaders(aim);
        let mut hosts = leaders.iter().map(|&index| &self.estate.hosts[self.contenders[index].at]);
        (!leaders.is_empty()).then(|| hosts.all(|host| self.is_as_asked(host)))
    }

    fn tell(&self, pick: &Pick) -> String {
        let one_of = if pick.hosts.len() > 1 { "one of " } else { "" };
        format!("Nova would boot {} on {one_of}{}, in {}", self.boot.shape.name, few(pick.hosts.iter()), pick.place())
    }

    fn why_not(&self) -> String {
        let flavor = &self.boot.shape.name;
        match self.sieve.nearest_miss(&self.failures, self.estate) {
            Some(miss) => format!("no valid host for {flavor}: at best, {miss}"),
            None => format!("no valid host for {flavor}"),
        }
    }
}
