//! What the loss of each host and each zone would mean.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::destinations::Destinations;
use super::group_hosts::GroupHosts;
use super::scenario::Scenario;
use crate::estate::{Estate, Machine, Phase, Policy, Text};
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
    // A Nova server holds its room in every state, until it is deleted.
    let counts = |machine: &&Arc<Machine>| match estate.nova() {
        Some(_) => machine.phase != Phase::Releasing && estate.host_position(machine).is_some(),
        None => machine.phase.in_use(),
    };
    let by_host = by_place(estate.machines.iter().filter(counts), |machine| Some(&estate.host_of(machine)?.name));
    let by_zone = by_place(estate.machines.iter().filter(counts), |machine| estate.place_of(machine).zone);
    let mut groups_by_host = lost_groups(estate, claims, |machine| Some(&estate.host_of(machine)?.name));
    let mut groups_by_zone = lost_groups(estate, claims, |machine| estate.place_of(machine).zone);

    let (mut destinations, mut group_hosts) = (Destinations::new(scenario), GroupHosts::default());
    let mut loss = |name: &Text, machines: Vec<&Machine>, zone: Option<&Text>, groups: Option<Vec<LostGroup>>| {
        let hosts = match zone {
            Some(zone) => estate.hosts.iter().positions(|host| host.zone == *zone).collect(),
            None => machines.first().and_then(|machine| estate.host_position(machine)).into_iter().collect_vec(),
        };
        let (stuck, lost) = match estate.nova() {
            Some(_) => {
                (stuck_servers(scenario, &mut destinations, &mut group_hosts, &hosts, &machines, zone), Vec::new())
            }
            None => (Vec::new(), machines.iter().map(|machine| machine.name.clone()).sorted().collect()),
        };
        Loss { name: name.clone(), machines: machines.len(), stuck, lost, groups: groups.unwrap_or_default() }
    };
    let worst_first = |loss: &Loss| Reverse((loss.stuck.len(), loss.groups.len(), loss.lost.len()));
    let hosts = by_host.into_iter().map(|(name, machines)| loss(name, machines, None, groups_by_host.remove(name)));
    let hosts = hosts.sorted_by_key(worst_first).collect();
    let zones =
        by_zone.into_iter().map(|(name, machines)| loss(name, machines, Some(name), groups_by_zone.remove(name)));
    Losses { hosts, zones: zones.sorted_by_key(worst_first).collect() }
}

fn by_place<'a>(
    machines: impl Iterator<Item = &'a Arc<Machine>>,
    place: impl Fn(&'a Machine) -> Option<&'a Text>,
) -> BTreeMap<&'a Text, Vec<&'a Machine>> {
    machines.filter_map(|machine| Some((place(machine)?, &**machine))).into_group_map().into_iter().collect()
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
    scenario: &mut Scenario,
    destinations: &mut Destinations<'a>,
    group_hosts: &mut GroupHosts<'a>,
    hosts: &[usize],
    servers: &[&Machine],
    lost_zone: Option<&Text>,
) -> Vec<StuckServer> {
    let binds = lost_zone.filter(|zone| scenario.estate.nova().is_some_and(|nova| nova.zone_binds(zone)));
    let (pinned, free): (Vec<&Machine>, Vec<_>) =
        servers.iter().partition(|server| binds.is_some() && destinations.pinned_zone(server) == binds);
    let mut free = free.into_iter().filter_map(|server| Some((destinations.kind_of(server)?, server))).collect_vec();
    free.sort_by_cached_key(|&(kind, server)| {
        let size = Reverse((server.memory_mib, server.cores));
        (destinations.pinned_zone(server).is_none(), size, kind, destinations.group_of(server).is_none())
    });
    let start = scenario.checkpoint();
    hosts.iter().for_each(|&host| scenario.take_host_out(host));
    let without_hosts = scenario.checkpoint();
    let mut stuck = move_all(scenario, destinations, group_hosts, &free);
    if (1..free.len()).contains(&stuck.len()) {
        let hard: HashSet<_> = stuck.iter().map(|(kind, ..)| *kind).collect();
        free.sort_by_key(|(kind, _)| !hard.contains(kind));
        scenario.rewind(without_hosts);
        stuck = std::cmp::min_by_key(stuck, move_all(scenario, destinations, group_hosts, &free), Vec::len);
    }
    scenario.rewind(start);
    let pinned = pinned.into_iter().map(|server| (server, StuckReason::PinnedToLostZone));
    let all = stuck.into_iter().map(|(_, server, reason)| (server, reason)).chain(pinned);
    let describe = |(machine, reason): (&Machine, _)| {
        let flavor = machine.server()?.shape.name.clone();
        Some(StuckServer { id: machine.id.clone(), name: machine.name.clone(), flavor, reason })
    };
    all.filter_map(describe).collect()
}

/// Each server goes to the first host that takes it. Returns those that no host takes, each with its kind.
fn move_all<'a, 'm>(
    scenario: &mut Scenario,
    destinations: &mut Destinations<'a>,
    group_hosts: &mut GroupHosts<'a>,
    servers: &[(usize, &'m Machine)],
) -> Vec<(usize, &'m Machine, StuckReason)> {
    let mut stuck = Vec::new();
    group_hosts.restart();
    for alike in servers.chunk_by(|a, b| a.0 == b.0) {
        let (kind, ranking) = (alike[0].0, destinations.ranking(alike[0].0));
        // The hosts before `open` are full. The first of `open` has `room`, if that is not 0.
        let (mut open, mut room) = (&ranking[..], 0);
        for &(_, server) in alike {
            while let Some(&host) = open.first().filter(|_| room == 0) {
                room = destinations.room(scenario, kind, host);
                open = &open[usize::from(room == 0)..];
            }
            let group = destinations.group_of(server);
            let host =
                match group.filter(|group| matches!(group.policy, Policy::Affinity | Policy::AntiAffinity { .. })) {
                    Some(group) if !open.is_empty() => group_hosts.find(kind, group, scenario, destinations),
                    _ => open.first().copied(),
                };
            match (host, group.filter(|_| !open.is_empty())) {
                (Some(host), _) => {
                    scenario.move_server(&server.id, host);
                    // A server on another host may have used the same shared disk, so the room is asked for again.
                    room = if open.first() == Some(&host) { room - 1 } else { 0 };
                }
                (None, Some(group)) => {
                    stuck.push((kind, server, StuckReason::ServerGroup { group: group.name.clone() }))
                }
                (None, None) => {
                    stuck.push((kind, server, StuckReason::NoRoom { zone: destinations.pinned_zone(server).cloned() }))
                }
            }
        }
    }
    stuck
}
