//! What the loss of each host and each zone would mean.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::destinations::{Destinations, Evacuee};
use super::group_hosts::GroupHosts;
use super::scenario::Scenario;
use crate::estate::{Estate, Machine, Phase, Text};
use crate::intent::Claims;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Losses {
    /// Every host that carries a machine in use, the worst first.
    pub hosts: Vec<Loss>,
    pub zones: Vec<Loss>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loss {
    pub name: Text,
    /// How many servers, or MAAS machines in use, it carries.
    pub machines: usize,
    /// On OpenStack, the servers that would have nowhere to go.
    pub stuck: Vec<StuckServer>,
    /// On MAAS, the names of the machines that would be lost. MAAS cannot move them.
    pub lost: Vec<Text>,
    pub groups: Vec<LostGroup>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StuckServer {
    pub id: Text,
    pub name: Text,
    pub flavor: Text,
    pub reason: StuckReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum StuckReason {
    /// It is pinned to the zone that is lost.
    PinnedToLostZone,
    /// Other hosts have room, and its server group allows none of them.
    ServerGroup { group: Text },
    /// No other host that suits it has room. With a `zone`, it is pinned to that zone.
    NoRoom { zone: Option<Text> },
}

/// An application or a deployment that loses all its machines, or a control plane that loses its majority.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LostGroup {
    pub name: Text,
    pub lost: usize,
    pub members: usize,
}

pub(super) fn losses(scenario: &mut Scenario) -> Losses {
    let (estate, claims) = (scenario.original, scenario.context.claims);
    let (by_host, by_zone) = if estate.nova().is_some() { evacuations(scenario) } else { lost_machines(estate) };
    let finish = |mut losses: Vec<Loss>, mut groups: BTreeMap<&Text, Vec<LostGroup>>| {
        losses.iter_mut().for_each(|loss| loss.groups = groups.remove(&loss.name).unwrap_or_default());
        losses.sort_by(|a, b| a.name.cmp(&b.name));
        losses.sort_by_key(|loss| Reverse((loss.stuck.len(), loss.groups.len(), loss.lost.len())));
        losses
    };
    Losses {
        hosts: finish(by_host, lost_groups(estate, claims, |machine| Some(&estate.host_of(machine)?.name))),
        zones: finish(by_zone, lost_groups(estate, claims, |machine| estate.place_of(machine).zone)),
    }
}

/// On MAAS, by host and by zone.
fn lost_machines(estate: &Estate) -> (Vec<Loss>, Vec<Loss>) {
    let (mut by_host, mut by_zone) = (HashMap::default(), HashMap::default());
    for machine in estate.machines.iter().filter(|machine| machine.phase.in_use()) {
        let (host, zone) = (estate.host_of(machine).map(|host| &host.name), estate.place_of(machine).zone);
        for (by_place, place) in [(&mut by_host, host), (&mut by_zone, zone)] {
            place
                .into_iter()
                .for_each(|place| by_place.entry(place).or_insert_with(Vec::new).push(machine.name.clone()));
        }
    }
    let loss = |(name, mut lost): (&Text, Vec<Text>)| {
        lost.sort_unstable();
        Loss { name: name.clone(), machines: lost.len(), stuck: Vec::new(), lost, groups: Vec::new() }
    };
    (by_host.into_iter().map(loss).collect(), by_zone.into_iter().map(loss).collect())
}

/// On OpenStack, by host and by zone.
fn evacuations(scenario: &mut Scenario) -> (Vec<Loss>, Vec<Loss>) {
    let estate = scenario.original;
    let (mut destinations, mut group_hosts) = (Destinations::new(scenario), GroupHosts::default());
    let mut by_host = vec![Vec::new(); estate.hosts.len()];
    let mut by_zone: HashMap<_, Vec<_>> = HashMap::default();
    // A server holds its room in every state, until it is deleted.
    for (position, machine) in estate.machines.iter().enumerate().filter(|(_, it)| it.phase != Phase::Releasing) {
        if let Some(host) = estate.host_position(machine)
            && let Some(server) = destinations.evacuee(position, host)
        {
            by_host[host].push(server);
            by_zone.entry(&estate.hosts[host].zone).or_default().push(server);
        }
    }
    let mut loss = |name: &Text, hosts: &[usize], servers: Vec<_>, lost_zone| {
        let machines = servers.len();
        let stuck = stuck_servers(&mut destinations, &mut group_hosts, hosts, servers, lost_zone);
        Loss { name: name.clone(), machines, stuck, lost: Vec::new(), groups: Vec::new() }
    };
    let in_use = by_host.into_iter().enumerate().filter(|(_, servers)| !servers.is_empty());
    let hosts = in_use.map(|(host, servers)| loss(&estate.hosts[host].name, &[host], servers, None)).collect();
    let zone_hosts = estate.hosts.iter().map(|host| &host.zone).zip(0..).into_group_map();
    (hosts, by_zone.into_iter().map(|(zone, servers)| loss(zone, &zone_hosts[zone], servers, Some(zone))).collect())
}

fn lost_groups<'a>(
    estate: &'a Estate,
    claims: &Claims,
    place: impl Fn(&'a Machine) -> Option<&'a Text>,
) -> BTreeMap<&'a Text, Vec<LostGroup>> {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in claims.groups() {
        let members = group.members.len();
        for (place, lost) in group.members.iter().filter_map(|id| place(estate.machine(id)?)).counts() {
            if lost == members || (group.control_plane && 2 * lost >= members) {
                by_place.entry(place).or_default().push(LostGroup { name: group.name.clone(), lost, members });
            }
        }
    }
    by_place
}

/// Moves the servers to other hosts, the hardest first. If some find no room, it tries again with those first.
fn stuck_servers<'a>(
    destinations: &mut Destinations<'_, 'a>,
    group_hosts: &mut GroupHosts<'a>,
    hosts: &[usize],
    servers: Vec<Evacuee<'a>>,
    lost_zone: Option<&Text>,
) -> Vec<StuckServer> {
    let (pinned, mut free): (Vec<Evacuee>, _) =
        servers.into_iter().partition(|server| lost_zone.is_some() && server.pinned_zone == lost_zone);
    free.sort_by_key(Evacuee::order);
    let start = destinations.scenario.checkpoint();
    hosts.iter().for_each(|&host| destinations.scenario.take_host_out(host));
    let without_hosts = destinations.scenario.checkpoint();
    let mut stuck = move_all(destinations, group_hosts, &free);
    if (1..free.len()).contains(&stuck.len()) {
        let hard: HashSet<_> = stuck.iter().map(|(server, _)| server.kind).collect();
        free.sort_by_key(|server| !hard.contains(&server.kind));
        destinations.rewind(without_hosts);
        stuck = std::cmp::min_by_key(stuck, move_all(destinations, group_hosts, &free), Vec::len);
    }
    destinations.rewind(start);
    let pinned = pinned.into_iter().map(|server| (server, StuckReason::PinnedToLostZone));
    let describe = |(Evacuee { machine, .. }, reason)| {
        let flavor = machine.server()?.shape.name.clone();
        Some(StuckServer { id: machine.id.clone(), name: machine.name.clone(), flavor, reason })
    };
    stuck.into_iter().chain(pinned).filter_map(describe).collect()
}

/// Each server goes to the first host that takes it. Returns those that no host takes.
fn move_all<'a>(
    destinations: &mut Destinations<'_, 'a>,
    group_hosts: &mut GroupHosts<'a>,
    servers: &[Evacuee<'a>],
) -> Vec<(Evacuee<'a>, StuckReason)> {
    let mut stuck = Vec::new();
    group_hosts.restart();
    for alike in servers.chunk_by(|a, b| a.kind == b.kind) {
        let (kind, ranking) = (alike[0].kind, destinations.ranking(alike[0].kind));
        // The hosts before `open` are full. The first of `open` has `room`, if that is not 0.
        let (mut open, mut room) = (&ranking[..], 0);
        for server in alike {
            while let Some(&host) = open.first().filter(|_| room == 0) {
                room = destinations.room(kind, host);
                open = &open[usize::from(room == 0)..];
            }
            let group = server.group.filter(|_| !open.is_empty());
            let host = match group {
                Some(group) => group_hosts.find(kind, group, ranking.len() - open.len(), destinations),
                None => open.first().copied(),
            };
            match (host, group) {
                (Some(host), _) => {
                    destinations.evacuate(server, host);
                    // A server on another host may have used the same shared disk, so the room is asked for again.
                    room = if open.first() == Some(&host) { room - 1 } else { 0 };
                }
                (None, Some(group)) => stuck.push((*server, StuckReason::ServerGroup { group: group.name.clone() })),
                (None, None) => stuck.push((*server, StuckReason::NoRoom { zone: server.pinned_zone.cloned() })),
            }
        }
    }
    stuck
}
