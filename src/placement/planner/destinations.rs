//! Where a server could move to in a scenario. Nova's scheduler is asked about all hosts once for each kind of server,
//! and after that only about single hosts that have changed.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::scenario::Scenario;
use crate::estate::{Cloud, Detail, Estate, Group, HostState, Machine, Server, Text};

use crate::placement::nova;

/// It follows the scheduler, the server's pinned zone and its group. It knows nothing of intent, or of the further
/// checks of a live migration.
pub(super) struct Destinations<'a> {
    original: &'a Estate,
    /// By server id, the position of its group.
    groups: HashMap<&'a Text, usize>,
    /// The words in aggregates' metadata. Projects that are not among them are all alike to the scheduler.
    in_metadata: HashSet<&'a str>,
    kinds: Vec<Kind<'a>>,
    /// Indexes into `kinds`, by flavor name, image, zone, project and architecture.
    kinds_by_key: HashMap<[Option<Text>; 5], Vec<usize>>,
    /// An estate with only the host that is being asked about.
    one_host: Estate,
}

/// Servers that the scheduler cannot tell apart, apart from their groups.
struct Kind<'a> {
    /// It has no id, no host and no group.
    example: Machine,
    architecture: Option<&'a str>,
    /// The hosts that had room in the original estate, best first.
    ranking: Rc<[usize]>,
    /// By host position, the room in the original estate.
    room: Vec<u32>,
}

impl<'a> Destinations<'a> {
    pub fn new(scenario: &Scenario<'a>) -> Destinations<'a> {
        let (original, nova) = (scenario.original, scenario.original.nova());
        let groups = nova.iter().flat_map(|nova| nova.groups.iter().enumerate());
        let values = nova.iter().flat_map(|nova| &nova.aggregates).flat_map(|aggregate| aggregate.metadata.values());
        let mut one_host = Estate::new(original.source.clone(), original.account.clone(), original.cloud.clone());
        one_host.zones = original.zones.clone();
        Destinations {
            original,
            groups: groups.flat_map(|(at, group)| group.members.iter().map(move |member| (member, at))).collect(),
            in_metadata: values.flat_map(|value| value.split(',').map(str::trim)).collect(),
            kinds: Vec::new(),
            kinds_by_key: HashMap::default(),
            one_host,
        }
    }

    pub fn group_of(&self, server: &Machine) -> Option<&'a Group> {
        self.original.nova()?.groups.get(*self.groups.get(&server.id)?)
    }

    pub fn pinned_zone<'m>(&self, machine: &'m Machine) -> Option<&'m Text> {
        machine.pinned_zone(self.original.nova()?)
    }

    /// A number that is equal for servers that fit on the same hosts, apart from their groups. `None` on MAAS.
    pub fn kind_of(&mut self, machine: &Machine) -> Option<usize> {
        let server = machine.server()?;
        let project = machine.owner.clone().filter(|project| self.in_metadata.contains(project.as_str()));
        let architecture = self.architecture(machine);
        let key = [
            Some(server.shape.name.clone()),
            server.image.clone(),
            self.pinned_zone(machine).cloned(),
            project,
            architecture.map(Text::from),
        ];
        let similar = self.kinds_by_key.entry(key).or_default();
        let is_same = |kind: &usize| {
            let example = self.kinds[*kind].example.server();
            example.is_some_and(|own| own.shape == server.shape && own.boots_from_volume == server.boots_from_volume)
        };
        if let Some(kind) = similar.iter().copied().find(is_same) {
            return Some(kind);
        }
        similar.push(self.kinds.len());
        let detail = Detail::Nova(Server { node: None, host_key: None, ..server.clone() });
        let example = Machine { id: Text::default(), host: None, detail, ..machine.clone() };
        let ranking = nova::destinations(&example, architecture, self.original);
        let mut room = vec![0; self.original.hosts.len()];
        ranking.iter().for_each(|&(host, count)| room[host] = count.try_into().unwrap_or(u32::MAX));
        self.kinds.push(Kind {
            example,
            architecture,
            ranking: ranking.into_iter().map(|(host, _)| host).collect(),
            room,
        });
        Some(self.kinds.len() - 1)
    }

    /// The positions of the hosts that had room for this kind before the scenario's first step, best first.
    /// A host that a step has freed may have room now, and not be listed.
    pub fn ranking(&self, kind: usize) -> Rc<[usize]> {
        self.kinds[kind].ranking.clone()
    }

    /// How many servers of this kind the host could take now, if they are in no group.
    pub fn room(&mut self, scenario: &Scenario, kind: usize, host: usize) -> usize {
        if !scenario.has_changed(host) {
            return self.kinds[kind].room[host] as usize;
        }
        if !self.load(scenario, host) {
            return 0;
        }
        self.room_on_loaded_host(&self.kinds[kind].example, self.kinds[kind].architecture)
    }

    fn architecture(&self, server: &Machine) -> Option<&'a str> {
        nova::architecture_of(self.original.host_of(server)?.compute()?)
    }

    fn room_on_loaded_host(&self, server: &Machine, architecture: Option<&str>) -> usize {
        nova::destinations(server, architecture, &self.one_host)
            .into_iter()
            .find(|(host, _)| *host == 0)
            .map_or(0, |(_, room)| room)
    }

    /// Makes the host the only one of `one_host`. Returns false for a disabled host, which needs no asking.
    fn load(&mut self, scenario: &Scenario, host: usize) -> bool {
        let estate = &scenario.estate;
        if matches!(estate.hosts[host].state, HostState::Disabled(_)) {
            return false;
        }
        self.one_host.hosts = vec![estate.hosts[host].clone()];
        self.one_host.machines = estate.guests(host).iter().map(|&guest| estate.machines[guest].clone()).collect();
        self.one_host.forget_index();
        if let (Cloud::Nova(own), Some(nova)) = (&mut self.one_host.cloud, estate.nova()) {
            own.groups.clear();
            for (own, disk) in own.shared_disks.iter_mut().zip(&nova.shared_disks) {
                own.inventory.used = disk.inventory.used;
            }
        }
        true
    }
}
