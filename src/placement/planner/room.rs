//! How many more machines of one size fit in each zone, and what runs out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::scenario::Scenario;
use crate::estate::{DISK, Estate, HostState, Text};
use crate::placement::answer::{Candidate, Position};
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::inventory;
use crate::placement::new_machine::NewMachine;
use crate::placement::outcome::{Outcome, Verdict};
use crate::placement::predict::attempt;
use crate::placement::reasons::QuotaLimit;
use crate::placement::refusal::Refusal;
use crate::request::Request;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Size {
    /// `None` on MAAS.
    pub flavor: Option<Text>,
    pub cores: u64,
    pub memory_mib: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeRoom {
    #[serde(flatten)]
    pub size: Size,
    /// How many fit in all zones together, if no other size is created. It ignores the quota.
    pub more: usize,
    /// In the order of `Capacity::zones`. Empty if the room could not be counted.
    pub zones: Vec<ZoneRoom>,
    /// The tightest limit of the project's quota.
    pub quota: Option<QuotaLimit>,
    /// Why the room could not be counted, or why there may be less than was counted.
    pub doubt: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ZoneRoom {
    pub zone: Text,
    pub more: usize,
    /// How many of those are Ready MAAS machines. The others are new VMs.
    pub ready: usize,
    /// What runs out on most of the zone's hosts.
    pub limit: Limit,
    /// How many the free resources would hold if they were all on one host. The difference is stranded.
    pub by_totals: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Limit {
    Resource {
        class: Text,
    },
    /// A VM host's storage pool.
    Storage,
    /// The scheduler's limit of servers on a host, or the rule of a server group.
    ServersPerHost,
    ReadyMachines,
    /// The hosts that suit it are down, disabled or reserved.
    HostsOutOfService,
    /// No host or Ready machine of the zone suits it.
    NothingSuits,
}

/// Free resources on hosts that are in service and suit some of the sizes, but have room for none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stranded {
    pub zone: Text,
    pub hosts: Vec<Text>,
    /// By resource class.
    pub free: BTreeMap<Text, u64>,
}

/// The best that a host is for any of the sizes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum HostRoom {
    Unsuited,
    Full,
    HasRoom,
}

fn predict(request: &Request, scenario: &Scenario, mut builder: AnswerBuilder) -> AnswerBuilder {
    // Servers that are asked for one by one can use every provider of a host.
    builder.in_plan.repeats = Some(1);
    attempt(request, &scenario.estate, &scenario.context, builder)
}

fn on_hosts(candidates: &[Candidate]) -> impl Iterator<Item = (usize, &Candidate)> {
    candidates.iter().filter_map(|candidate| match candidate.position {
        Position::Host(at) => Some((at, candidate)),
        Position::Machine(_) => None,
    })
}

/// Counts the room for a request of one machine in any zone. It raises each host's entry in `host_rooms`.
pub(super) fn count(
    scenario: &mut Scenario,
    request: &Request,
    size: Size,
    zones: &[Text],
    host_rooms: &mut [HostRoom],
) -> SizeRoom {
    let builder = predict(request, scenario, AnswerBuilder::default());
    let (new_machine, candidates) = (builder.new_machine.clone(), builder.answer.candidates.clone());
    let (by_zone, doubt) = (builder.answer.room_by_zone.clone(), builder.doubt(request, &scenario.estate));
    let Some((by_zone, new_machine)) = by_zone.zip(new_machine) else {
        return SizeRoom { size, more: 0, zones: Vec::new(), quota: None, doubt };
    };
    for (host, candidate) in on_hosts(&candidates) {
        let room = match &candidate.refusal {
            _ if candidate.room > 0 => HostRoom::HasRoom,
            Some(refusal) if !refusal.is_temporary() => HostRoom::Unsuited,
            _ => HostRoom::Full,
        };
        host_rooms[host] = host_rooms[host].max(room);
    }
    let limits = limits(scenario, request, &new_machine, &candidates);
    let estate = &scenario.estate;
    let mut hosts_by_zone = limits.into_iter().into_group_map_by(|(host, _)| &estate.hosts[*host].zone);
    let ready = candidates.iter().filter_map(|candidate| match candidate.position {
        Position::Machine(at) => estate.machines[at].zone.as_ref(),
        Position::Host(_) => None,
    });
    let ready = ready.counts();
    // A sum over hosts would count a shared disk many times, and hosts that Placement does not find in their zone.
    let has_shared_disks = estate.nova().is_some_and(|nova| !nova.shared_disks.is_empty());
    let needs_own_query = has_shared_disks
        || estate.hosts.iter().any(|host| host.compute().is_some_and(|compute| !compute.unmirrored.is_empty()));
    let zone_room = |zone: &Text| {
        let hosts = hosts_by_zone.remove(zone).unwrap_or_default();
        let sum_of_hosts = by_zone.get(zone).copied().unwrap_or(0);
        let mut more = sum_of_hosts;
        if needs_own_query && more > 0 {
            let mut in_zone = request.clone();
            Change::Zone(zone.clone()).apply(&mut in_zone.kind);
            more = more.min(room_for(&in_zone, scenario));
        }
        let ready = ready.get(zone).copied().unwrap_or(0).min(more);
        let in_service = hosts.iter().filter(|(_, limit)| *limit != Limit::HostsOutOfService).collect_vec();
        let commonest = in_service
            .iter()
            .map(|(_, limit)| limit)
            .counts()
            .into_iter()
            .min_by_key(|&(limit, hosts)| (Reverse(hosts), limit));
        let limit = match commonest {
            _ if has_shared_disks && more < sum_of_hosts => Limit::Resource { class: DISK.into() },
            Some((limit, _)) => limit.clone(),
            None if ready > 0 => Limit::ReadyMachines,
            None if hosts.is_empty() => Limit::NothingSuits,
            None => Limit::HostsOutOfService,
        };
        let short_of_resource = in_service.iter().filter(|(_, limit)| matches!(limit, Limit::Resource { .. }));
        let by_totals = room_by_totals(&new_machine, estate, &short_of_resource.map(|(host, _)| *host).collect_vec());
        ZoneRoom { zone: zone.clone(), more, ready, limit, by_totals: by_totals.saturating_add(ready).max(more) }
    };
    let zones = zones.iter().map(zone_room).collect_vec();
    let mut more = inventory::total(zones.iter().map(|zone| zone.more));
    if has_shared_disks {
        more = more.min(room_for(request, scenario).max(zones.iter().map(|zone| zone.more).max().unwrap_or(0)));
    }
    SizeRoom { size, more, zones, quota: None, doubt }
}

/// How many machines fit as asked. The request must be for one.
pub(super) fn room_for(request: &Request, scenario: &Scenario) -> usize {
    let trial = predict(request, scenario, AnswerBuilder::trial());
    if trial.verdict() == Verdict::Fits { trial.answer.more.saturating_add(1) } else { 0 }
}

impl AnswerBuilder {
    /// Why the room in this answer cannot be trusted.
    fn doubt(self, request: &Request, estate: &Estate) -> Option<Outcome> {
        let has_no_room = self.answer.room_by_zone.is_none();
        let outcome = self.finish(request, estate).headline.outcome;
        (has_no_room || outcome.verdict() == Verdict::Unknown).then_some(outcome)
    }
}

/// For each host that suits the request, what stops it. It fills every host, and then asks the allocator why it refuses.
fn limits(
    scenario: &mut Scenario,
    request: &Request,
    new_machine: &NewMachine,
    candidates: &[Candidate],
) -> Vec<(usize, Limit)> {
    let start = scenario.checkpoint();
    for (host, candidate) in on_hosts(candidates).filter(|(_, candidate)| candidate.room > 0) {
        scenario.use_room(new_machine, candidate.room, host);
    }
    let full = predict(request, scenario, AnswerBuilder::default()).answer.candidates;
    scenario.rewind(start);
    let limit = |candidate: &Candidate| match &candidate.refusal {
        // Only the resources were used. No server was added, so a limit on their number still leaves room.
        _ if candidate.room > 0 => Some(Limit::ServersPerHost),
        Some(refusal) if !refusal.is_temporary() => None,
        Some(Refusal::NotEnoughFree { class, .. }) => Some(Limit::Resource { class: class.clone() }),
        Some(Refusal::NotEnoughStorage { .. }) => Some(Limit::Storage),
        Some(Refusal::Down | Refusal::Disabled { .. } | Refusal::Reserved) => Some(Limit::HostsOutOfService),
        Some(_) | None => Some(Limit::ServersPerHost),
    };
    on_hosts(&full).filter_map(|(host, candidate)| Some((host, limit(candidate)?))).collect()
}

fn room_by_totals(new_machine: &NewMachine, estate: &Estate, hosts: &[usize]) -> usize {
    let fit = |(class, amount): (Text, u64)| {
        let own = hosts.iter().flat_map(|&host| estate.hosts[host].inventories_of(&class));
        let shared = estate.nova().into_iter().flat_map(|nova| &nova.shared_disks).map(|disk| &disk.inventory);
        let all = own.chain(shared.filter(|inventory| inventory.class == class));
        all.map(|inventory| inventory.free()).fold(0, u64::saturating_add) / amount.max(1)
    };
    new_machine.amounts().into_iter().map(fit).min().unwrap_or(0).try_into().unwrap_or(usize::MAX)
}

pub(super) fn stranded(estate: &Estate, zones: &[Text], host_rooms: &[HostRoom]) -> Vec<Stranded> {
    let unusable = estate
        .hosts
        .iter()
        .zip(host_rooms)
        .filter(|(host, room)| **room == HostRoom::Full && host.state == HostState::Up);
    let mut by_zone = unusable.map(|(host, _)| host).into_group_map_by(|host| &host.zone);
    let of_zone = |zone: &Text| {
        let hosts = by_zone.remove(zone)?;
        let mut free: BTreeMap<Text, u64> = BTreeMap::new();
        for inventory in hosts.iter().flat_map(|host| &host.inventories).filter(|inventory| inventory.free() > 0) {
            let sum = free.entry(inventory.class.clone()).or_default();
            *sum = sum.saturating_add(inventory.free());
        }
        let hosts = hosts.iter().map(|host| host.name.clone()).collect();
        (!free.is_empty()).then(|| Stranded { zone: zone.clone(), hosts, free })
    };
    zones.iter().filter_map(of_zone).collect()
}
