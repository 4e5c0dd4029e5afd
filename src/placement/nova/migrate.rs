//! What Nova's scheduler asks of a host that a server moves to.

use std::slice;

use super::boot::{Boot, GroupMembers};
use super::devices::{self, Devices};
use super::filters::{self, HostLimit};
use super::hardware::PAGE_SIZE;
use super::platform::Platform;
use super::scheduler::Schedule;
use super::shared_disks::SharedDisks;
use super::usage::Usage;
use super::{hardware, needs, settings};
use crate::estate::{Estate, Host, Machine, Nova, Scheduler, Server, Shape, Text};
use crate::placement::admission;
use crate::placement::builder::AnswerBuilder;
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::reasons::Unchecked;
use crate::placement::refusal::{HostRefusal, Refusal};
use crate::placement::specs::{self, AGGREGATE_SCOPE};
use crate::request::Requirements;

/// The scheduler's tests for the move of one kind of server. They leave out its zone and its group.
pub(in crate::placement) struct MoveTests {
    boot: Boot,
    settings: Scheduler,
    pub usage: Usage,
    /// What can make Nova refuse a host that passes.
    pub unchecked: Vec<Unchecked>,
    /// By host position, whether it passes every test but those for room.
    pub admits: Vec<bool>,
    /// The size of its huge pages, and by host position whether the host is known to have such pages.
    huge_pages: Option<(Text, Vec<bool>)>,
}

impl MoveTests {
    /// `None` on MAAS.
    pub fn of(machine: &Machine, estate: &Estate) -> Option<MoveTests> {
        let (server, nova) = machine.server().zip(estate.nova())?;
        let (settings, unknown_filters) = settings::of(nova, &Requirements::default(), &mut AnswerBuilder::trial());
        let mut boot = boot(machine, server, nova, settings.image_properties_default_architecture.as_deref());
        // The hint that named its Blazar reservation still applies.
        let mut aggregates = estate.host_of(machine).and_then(Host::compute).into_iter().flat_map(|it| &it.aggregates);
        boot.reservation = aggregates.find(|aggregate| aggregate.is_host_reservation()).cloned();

        let mut unchecked: Vec<_> = hardware::unpredictable_specs(&boot.shape).collect();
        if let Ok(Devices::Untracked(devices)) = devices::of(&boot.shape, &settings) {
            unchecked.push(devices);
        }
        unchecked.extend(unknown_filters.into_iter().map(|name| Unchecked::Filter { name }));
        let usage = Usage { shape: server.shape.clone(), needs: boot.needs.clone() };
        let huge_pages = hosts_with_huge_pages(&boot.shape, estate);
        let mut tests = MoveTests { boot, settings, usage, unchecked, admits: Vec::new(), huge_pages };
        tests.admits = {
            let filters = tests.filters(estate, nova);
            let of_room = filters.bit(Condition::Room) | filters.bit(Condition::UnderServerLimit);
            (0..estate.hosts.len()).map(|at| filters.failures(at) & !of_room == 0).collect()
        };
        Some(tests)
    }

    fn filters<'a>(&'a self, estate: &'a Estate, nova: &'a Nova) -> HostFilters<'a> {
        let mut rooms = needs::rooms(&self.boot.needs, &estate.hosts);
        SharedDisks::add_to_rooms(&mut rooms, &self.boot.needs, &estate.hosts, nova);
        let mut filters = filters::for_boot(estate, nova, &self.settings, &self.boot, &rooms.into());
        // A host that lacks these makes the server misplaced, even if the scheduler has no filter for them.
        filters.add(Condition::AggregateSpecs, |at| {
            admission::scoped_specs(estate.hosts[at].compute()?, &self.boot.shape)
        });
        filters
    }

    /// Why the host has no room for one more, with `arrivals` servers on their way there.
    pub fn lack_of_room(&self, estate: &Estate, at: usize, arrivals: usize) -> Option<Refusal> {
        let host = slice::from_ref(&estate.hosts[at]);
        let servers = estate.guests(at).len() + arrivals;
        if let Some(most) =
            HostLimit::of_servers(&self.settings, &self.boot).on(&host[0]).filter(|most| servers >= *most)
        {
            return Some(Refusal::ServerLimit { servers, most });
        }
        let mut rooms = needs::rooms(&self.boot.needs, host);
        SharedDisks::add_to_rooms(&mut rooms, &self.boot.needs, host, estate.nova()?);
        rooms.pop()?.err()
    }

    /// The size of the server's huge pages, if nothing shows that the host has such pages.
    pub fn unproved_huge_pages(&self, at: usize) -> Option<&Text> {
        self.huge_pages.as_ref().filter(|(_, hosts)| !hosts[at]).map(|(size, _)| size)
    }

    /// Of the hosts at these positions, the one that comes closest to passing.
    pub fn closest(&self, estate: &Estate, hosts: &[usize]) -> Option<Box<HostRefusal>> {
        let filters = self.filters(estate, estate.nova()?);
        let failures: Vec<_> = hosts.iter().map(|&at| (at, filters.failures(at))).collect();
        filters.closest_among(failures.into_iter(), estate)
    }

    /// Those of these hosts that it would be admitted to, if they were enabled.
    pub fn if_in_service(&self, estate: &Estate, hosts: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut hosts = hosts.peekable();
        let Some(nova) = estate.nova().filter(|_| hosts.peek().is_some()) else { return Vec::new() };
        let filters = self.filters(estate, nova);
        let ignored = [Condition::InService, Condition::Room, Condition::UnderServerLimit].map(|it| filters.bit(it));
        hosts.filter(|&at| ignored.iter().fold(filters.failures(at), |left, bit| left & !bit) == 0).collect()
    }

    /// The flavor's specs, with the image's `hw_` properties among them.
    pub fn spec(&self, key: &str) -> Option<&str> {
        self.boot.shape.specs.get(key).map(AsRef::as_ref)
    }
}

/// The position of each host that the scheduler would evacuate a server to, best first, with its room for such servers.
/// `architecture` is that of its present host, which `estate` may lack.
pub(in crate::placement) fn destinations(
    machine: &Machine,
    architecture: Option<&str>,
    estate: &Estate,
) -> Vec<(usize, usize)> {
    let Some((server, nova)) = machine.server().zip(estate.nova()) else { return Vec::new() };
    let (settings, _) = settings::of(nova, &Requirements::default(), &mut AnswerBuilder::trial());
    let group = nova.groups.iter().find(|group| group.members.contains(&machine.id));
    let boot = Boot {
        zones: machine.pinned_zone(nova).into_iter().cloned().collect(),
        leaving: estate.host_position(machine),
        group_members: group.map(|group| GroupMembers::of(group, estate, Some(&machine.id))),
        ..boot(machine, server, nova, architecture)
    };
    Schedule::new(estate, nova, &settings, &boot, false).ranking()
}

/// No API shows huge pages, and most hosts have none. A host that runs a server with such pages has them.
/// `None` if the flavor needs none, or if an aggregate or a trait already keeps it to the hosts that are meant for it.
fn hosts_with_huge_pages(shape: &Shape, estate: &Estate) -> Option<(Text, Vec<bool>)> {
    let is_confined = specs::traits(shape).any(|spec| spec.required)
        || shape.specs.keys().any(|key| key.starts_with(AGGREGATE_SCOPE));
    let size = shape.specs.get(PAGE_SIZE).filter(|size| !is_confined && !["small", "any"].contains(&size.as_str()))?;
    let uses_them =
        |&guest: &usize| estate.machines[guest].server().is_some_and(|it| it.shape.specs.get(PAGE_SIZE) == Some(size));
    Some((size.clone(), (0..estate.hosts.len()).map(|at| estate.guests(at).iter().any(uses_them)).collect()))
}

/// `architecture` applies if the image names none.
fn boot(machine: &Machine, server: &Server, nova: &Nova, architecture: Option<&str>) -> Boot {
    let boot = Boot::of_server(server, nova);
    Boot { project: machine.owner.clone(), platform: Platform::of(&boot.image, architecture), ..boot }
}
