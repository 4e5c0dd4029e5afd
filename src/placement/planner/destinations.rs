//! Where the servers of lost hosts could go. Nova's scheduler is asked about all hosts once for each kind of server,
//! and after that only the room of a host that has changed is counted again.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::scenario::{Checkpoint, Scenario};
use crate::estate::{Estate, Group, HostState, Machine, Text};
use crate::placement::nova::{self, MovingServer, ProjectHosts, ProjectKind, ServerKind, ServerKinds};

/// It follows the scheduler, the server's pinned zone and its group. It knows nothing of intent, or of the further
/// checks of a live migration.
pub(super) struct Destinations<'s, 'a> {
    /// Only its hosts change. The servers that have moved are in `arrivals`.
    pub scenario: &'s mut Scenario<'a>,
    /// By machine position.
    groups: Vec<Option<&'a Group>>,
    /// By host position, the group of each server that has moved there.
    arrivals: HashMap<usize, Vec<Option<&'a Group>>>,
    kinds: Vec<Kind>,
    server_kinds: ServerKinds<'a>,
    projects: ProjectHosts<'a>,
    known_rooms: HashMap<RoomKey<'a>, Rc<OriginalRoom>>,
    /// Indexes into `kinds`.
    known_kinds: HashMap<(RoomKey<'a>, ProjectKind), usize>,
}

/// With the pinned zone and the architecture.
type RoomKey<'a> = (ServerKind<'a>, Option<&'a Text>, Option<&'a str>);

/// The room in the original estate, whatever the server's project.
struct OriginalRoom {
    server: MovingServer,
    /// The hosts with room, best first.
    ranking: Vec<usize>,
    /// By host position.
    counts: Vec<u32>,
}

/// Servers that fit on the same hosts, apart from their groups.
struct Kind {
    room: Rc<OriginalRoom>,
    project: ProjectKind,
    /// The part of the ranking that the project may use.
    ranking: Rc<[usize]>,
}

/// A server that needs another host.
#[derive(Clone, Copy)]
pub(super) struct Evacuee<'a> {
    pub machine: &'a Machine,
    pub kind: usize,
    pub group: Option<&'a Group>,
    pub pinned_zone: Option<&'a Text>,
    from: usize,
    size: (u64, u64),
}

impl Evacuee<'_> {
    /// The hardest to place comes first, and servers of one kind follow each other.
    pub fn order(&self) -> impl Ord + use<> {
        (self.pinned_zone.is_none(), Reverse(self.size), self.kind, self.group.is_none())
    }
}

impl<'s, 'a> Destinations<'s, 'a> {
    pub fn new(scenario: &'s mut Scenario<'a>) -> Destinations<'s, 'a> {
        let estate = scenario.original;
        let mut groups = vec![None; estate.machines.len()];
        for group in estate.nova().into_iter().flat_map(|nova| &nova.groups) {
            group.members.iter().filter_map(|id| estate.position(id)).for_each(|at| groups[at] = Some(group));
        }
        let (arrivals, kinds, known_rooms, known_kinds) = Default::default();
        let (server_kinds, projects) = (ServerKinds::new(estate), ProjectHosts::new(estate));
        Destinations { scenario, groups, arrivals, kinds, server_kinds, projects, known_rooms, known_kinds }
    }

    /// The server at this position, which is on the host at `from`. `None` on MAAS.
    pub fn evacuee(&mut self, position: usize, from: usize) -> Option<Evacuee<'a>> {
        let estate = self.scenario.original;
        let (machine, host) = (&*estate.machines[position], &estate.hosts[from]);
        let (pinned_zone, architecture) = (machine.pinned_zone(estate.nova()?), nova::architecture_of(host.compute()?));
        let key = (self.server_kinds.of(machine, host)?, pinned_zone, architecture);
        let project = self.projects.kind_of(machine.owner.as_ref());
        let kind = *self.known_kinds.entry((key, project)).or_insert(self.kinds.len());
        if kind == self.kinds.len() {
            let room = match self.known_rooms.entry(key) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    let server = MovingServer::of(machine, architecture, estate)?;
                    new.insert(OriginalRoom::of(server, pinned_zone, estate).into()).clone()
                }
            };
            let ranking = room.ranking.iter().copied().filter(|&host| self.projects.may_use(project, host)).collect();
            self.kinds.push(Kind { room, project, ranking });
        }
        let size = (machine.memory_mib, machine.cores);
        Some(Evacuee { machine, kind, group: self.groups[position], pinned_zone, from, size })
    }

    /// The positions of the hosts that had room for this kind in the original estate, best first.
    pub fn ranking(&self, kind: usize) -> Rc<[usize]> {
        self.kinds[kind].ranking.clone()
    }

    /// How many servers of this kind the host could take now, if they are in no group.
    /// Only its resources and its limit of servers are counted again, and the other filters are not run again.
    pub fn room(&self, kind: usize, host: usize) -> usize {
        let (Kind { room, project, .. }, estate) = (&self.kinds[kind], &self.scenario.estate);
        let before = if self.projects.may_use(*project, host) { room.counts[host] as usize } else { 0 };
        if before == 0 || !self.scenario.has_changed(host) {
            before
        } else if matches!(estate.hosts[host].state, HostState::Disabled(_)) {
            0
        } else {
            room.server.room(estate, host, self.arrivals.get(&host).map_or(0, Vec::len)).unwrap_or(0)
        }
    }

    /// How many members of the group are on the host in the original estate.
    pub fn members_before(&self, group: &Group, host: usize) -> usize {
        count(group, self.scenario.original.guests(host).iter().map(|&guest| &self.groups[guest]))
    }

    pub fn members_now(&self, group: &Group, host: usize) -> usize {
        self.members_before(group, host) + count(group, self.arrivals.get(&host).into_iter().flatten())
    }

    pub fn evacuate(&mut self, server: &Evacuee<'a>, to: usize) {
        let (usage, estate) = (&self.kinds[server.kind].room.server.usage, self.scenario.original);
        // Of the room that it frees on its lost host, others can use only the shared disk.
        if estate.nova().is_some_and(|nova| nova.shared_disk(&estate.hosts[server.from]).is_some()) {
            self.scenario.edit_host(server.from, |host, shared_disk| usage.remove(host, shared_disk));
        }
        self.scenario.edit_host(to, |host, shared_disk| usage.add(1, host, shared_disk));
        self.arrivals.entry(to).or_default().push(server.group);
    }

    /// Takes back every evacuation. The checkpoint must be from before the first.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.scenario.rewind(checkpoint);
        self.arrivals = HashMap::default();
    }
}

impl OriginalRoom {
    fn of(server: MovingServer, pinned_zone: Option<&Text>, estate: &Estate) -> OriginalRoom {
        let destinations = server.destinations(pinned_zone, estate);
        let mut counts = vec![0; estate.hosts.len()];
        destinations.iter().for_each(|&(host, count)| counts[host] = count.try_into().unwrap_or(u32::MAX));
        OriginalRoom { server, ranking: destinations.into_iter().map(|(host, _)| host).collect(), counts }
    }
}

fn count<'g>(group: &Group, groups: impl Iterator<Item = &'g Option<&'g Group>>) -> usize {
    groups.flatten().filter(|own| std::ptr::eq(**own, group)).count()
}
