//! The hosts that suit a server, apart from room and from its peers. They are worked out once for servers that are alike.

use std::rc::Rc;

use foldhash::HashMap;

use super::host_profile::{HostProfile, HostProfiles};
use super::methods::{Methods, state_obstacle};
use super::move_plan::{Limit, Method, Obstacle};
use crate::estate::{Estate, Machine};
use crate::intent::Claims;
use crate::placement::admission;
use crate::placement::inventory::is_device;
use crate::placement::nova::{Admission, MoveTests, ProjectHosts, ProjectKind, ServerKind, ServerKinds};

/// Servers of one class have the same candidates.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Class {
    /// An index into `Classes::tests`.
    pub tests: usize,
    pub project: ProjectKind,
    /// The profile of its present host.
    pub profile: usize,
    pub methods: Methods,
    pub limits: Vec<Limit>,
    /// The only host that it may go to.
    pub to: Option<usize>,
    /// The hosts to which a move from its present host has failed.
    failed: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub host: usize,
    pub how: Method,
    pub cost: Cost,
}

/// What speaks against a candidate, the weightiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub restarts: bool,
    pub failed_before: bool,
    pub other_zone: bool,
    /// A class has servers from all pools, so its candidates have `true` here. `Packing::cost` gives a server's own.
    pub other_pools: bool,
    /// It would use up the room of servers that need the host's devices or pinned cores.
    pub wastes_devices: bool,
}

pub(super) struct Classes<'a> {
    estate: &'a Estate,
    claims: &'a Claims,
    /// Pairs of host positions.
    failed_moves: Vec<(usize, usize)>,
    pub profiles: HostProfiles<'a>,
    pub projects: ProjectHosts<'a>,
    pub tests: Vec<MoveTests>,
    pub all: Vec<(Class, Rc<[Candidate]>)>,
    kinds: ServerKinds<'a>,
    known_tests: HashMap<ServerKind<'a>, usize>,
    known_classes: HashMap<Class, usize>,
}

impl<'a> Classes<'a> {
    pub fn new(estate: &'a Estate, claims: &'a Claims, failed_moves: Vec<(usize, usize)>) -> Classes<'a> {
        let (tests, all, known_tests, known_classes) = Default::default();
        let (profiles, projects, kinds) =
            (HostProfiles::of(estate), ProjectHosts::new(estate), ServerKinds::new(estate));
        Classes { estate, claims, failed_moves, profiles, projects, tests, all, kinds, known_tests, known_classes }
    }

    /// The server's class, and the position of its host. `in_service` has the hosts as they will be during the moves.
    pub fn of_server(
        &mut self,
        machine: &'a Machine,
        to: Option<usize>,
        may_restart: bool,
        in_service: &Estate,
    ) -> Result<(usize, usize), Obstacle> {
        let estate = self.estate;
        let nova = estate.nova().filter(|nova| nova.sees_hosts).ok_or(Obstacle::HostsHidden)?;
        let (server, from) = machine.server().zip(estate.host_position(machine)).ok_or(Obstacle::OnNoHost)?;
        let host = &estate.hosts[from];
        if let Some(obstacle) = state_obstacle(machine, server, host, estate.account.admin) {
            return Err(obstacle);
        } else if to == Some(from) {
            return Err(Obstacle::AlreadyThere { host: host.name.clone() });
        }
        let kind = self.kinds.of(machine, host).ok_or(Obstacle::OnNoHost)?;
        let tests = *self.known_tests.entry(kind).or_insert(self.tests.len());
        if tests == self.tests.len() {
            self.tests.push(MoveTests::of(machine, in_service).ok_or(Obstacle::OnNoHost)?);
        }
        let class = Class {
            tests,
            project: self.projects.kind_of(machine.owner.as_ref()),
            profile: self.profiles.of_host[from],
            methods: Methods::of(machine, host, &self.tests[tests], nova, may_restart)?,
            limits: Limit::all_of(machine, estate, nova, self.claims),
            to,
            failed: self.failed_moves.iter().filter(|failed| failed.0 == from).map(|failed| failed.1).collect(),
        };
        Ok((self.index(class), from))
    }

    pub fn index(&mut self, class: Class) -> usize {
        if let Some(&index) = self.known_classes.get(&class) {
            return index;
        }
        self.known_classes.insert(class.clone(), self.all.len());
        let candidates = self.candidates(&class, Admission::Yes);
        self.all.push((class, candidates.into()));
        self.all.len() - 1
    }

    /// The positions of the hosts that the class's limits allow.
    pub fn within_limits(&self, class: &Class) -> impl Iterator<Item = usize> {
        let hosts = &self.estate.hosts;
        let positions = class.to.map_or(0..hosts.len(), |to| to..to + 1);
        positions.filter(|&at| class.limits.iter().all(|limit| limit.allows(&hosts[at].zone, &hosts[at].pools)))
    }

    pub fn admission(&self, class: &Class, host: usize) -> Admission {
        if self.projects.may_use(class.project, host) {
            self.tests[class.tests].admissions[host]
        } else {
            Admission::No
        }
    }

    /// In the order of the estate's hosts.
    pub fn candidates(&self, class: &Class, admission: Admission) -> Vec<Candidate> {
        let (profiles, own) = (&self.profiles, &self.profiles.all[class.profile]);
        let uses_devices = self.tests[class.tests].server.usage.amounts().any(|(class, _)| is_device(class));
        let way_to = |(at, profile): (usize, &HostProfile)| {
            let how = class.methods.each().find(|how| profiles.barrier(class.profile, at, *how).is_none())?;
            let (other_zone, other_pools) = (profile.zone != own.zone, true);
            let (restarts, wastes_devices) = (class.methods.restarts(how), profile.has_devices && !uses_devices);
            Some((how, Cost { restarts, failed_before: false, other_zone, other_pools, wastes_devices }))
        };
        let ways: Vec<_> = profiles.all.iter().enumerate().map(way_to).collect();
        let nova = self.estate.nova().filter(|_| class.limits.iter().any(Limit::is_pin));
        let is_in_placement =
            |host: usize| nova.is_none_or(|it| admission::lost_zone(it, &self.estate.hosts[host]).is_none());
        // A user who names the host is trusted to know that it has huge pages.
        let may_have_pages =
            |host: usize| class.to.is_some() || self.tests[class.tests].unproved_huge_pages(host).is_none();
        let candidate = |host: usize| {
            let (how, cost) = ways[profiles.of_host[host]].filter(|_| is_in_placement(host) && may_have_pages(host))?;
            Some(Candidate { host, how, cost: Cost { failed_before: class.failed.contains(&host), ..cost } })
        };
        self.within_limits(class)
            .filter(|&host| self.admission(class, host) == admission)
            .filter_map(candidate)
            .collect()
    }
}
