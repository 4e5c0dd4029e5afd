//! What Nova's scheduler asks of a host that a server moves to.

use std::slice;

use super::boot::Boot;
use super::devices::{self, Devices};
use super::filters::{self, HostLimit};
use super::hardware::PAGE_SIZE;
use super::platform::Platform;
use super::scheduler::Schedule;
use super::server_kinds::reservation_of;
use super::shared_disks::SharedDisks;
use super::usage::Usage;
use super::{hardware, needs, settings};
use crate::estate::{Estate, Machine, Nova, Scheduler, Shape, Text};
use crate::placement::admission;
use crate::placement::builder::AnswerBuilder;
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::reasons::Unchecked;
use crate::placement::refusal::{HostRefusal, Refusal};
use crate::placement::specs::{self, AGGREGATE_SCOPE};
use crate::request::Requirements;

/// One kind of server, as the scheduler sees it in a move. It is in no project.
pub(in crate::placement) struct MovingServer {
    boot: Boot,
    settings: Scheduler,
    unknown_filters: Vec<Text>,
    pub usage: Usage,
}

impl MovingServer {
    /// `architecture` applies if the image names none. `None` on MAAS.
    pub fn of(machine: &Machine, architecture: Option<&str>, estate: &Estate) -> Option<MovingServer> {
        let (server, nova) = machine.server().zip(estate.nova())?;
        let (settings, unknown_filters) = settings::of(nova, &Requirements::default(), &mut AnswerBuilder::trial());
        let mut boot = Boot::of_server(server, nova);
        let architecture = architecture.or(settings.image_properties_default_architecture.as_deref());
        boot.platform = Platform::of(&boot.image, architecture);
        boot.reservation = estate.host_of(machine).and_then(reservation_of).cloned();
        let usage = Usage { shape: server.shape.clone(), needs: boot.needs.clone() };
        Some(MovingServer { boot, settings, unknown_filters, usage })
    }

    /// The position of each host that the scheduler would evacuate it to, best first, with its room for such servers.
    pub fn destinations(&self, pinned_zone: Option<&Text>, estate: &Estate) -> Vec<(usize, usize)> {
        let Some(nova) = estate.nova() else { return Vec::new() };
        let boot = Boot { zones: pinned_zone.into_iter().cloned().collect(), ..self.boot.clone() };
        Schedule::new(estate, nova, &self.settings, &boot, false).ranking()
    }

    /// How many more the host has room for, with `arrivals` servers on their way there. If none, the error says why.
    pub fn room(&self, estate: &Estate, at: usize, arrivals: usize) -> Result<usize, Refusal> {
        let host = slice::from_ref(&estate.hosts[at]);
        let servers = estate.guests(at).len() + arrivals;
        let most = HostLimit::of_servers(&self.settings, &self.boot).on(&host[0]).unwrap_or(usize::MAX);
        if servers >= most {
            return Err(Refusal::ServerLimit { servers, most });
        }
        let mut rooms = needs::rooms(&self.boot.needs, host);
        if let Some(nova) = estate.nova() {
            SharedDisks::add_to_rooms(&mut rooms, &self.boot.needs, host, nova);
        }
        Ok(rooms.swap_remove(0)?.total.min(most - servers))
    }
}

/// The scheduler's tests for the migration of one kind of server. They leave out its project, zone and group.
pub(in crate::placement) struct MoveTests {
    pub server: MovingServer,
    /// What can make Nova refuse a host that passes.
    pub unchecked: Vec<Unchecked>,
    /// By host position.
    pub admissions: Vec<Admission>,
    /// The size of its huge pages, and by host position whether the host is known to have such pages.
    huge_pages: Option<(Text, Vec<bool>)>,
}

/// Whether a host passes every test but those for room.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::placement) enum Admission {
    Yes,
    IfInService,
    No,
}

impl MoveTests {
    /// `None` on MAAS.
    pub fn of(machine: &Machine, estate: &Estate) -> Option<MoveTests> {
        let (server, nova) = MovingServer::of(machine, None, estate).zip(estate.nova())?;
        let shape = &server.boot.shape;
        let mut unchecked: Vec<_> = hardware::unpredictable_specs(shape).collect();
        if let Ok(Devices::Untracked(devices)) = devices::of(shape, &server.settings) {
            unchecked.push(devices);
        }
        unchecked.extend(server.unknown_filters.iter().map(|name| Unchecked::Filter { name: name.clone() }));
        let huge_pages = hosts_with_huge_pages(shape, estate);
        let admissions = {
            let filters = move_filters(&server.boot, &server.settings, estate, nova);
            let of_room = filters.bit(Condition::Room) | filters.bit(Condition::UnderServerLimit);
            let of_service = filters.bit(Condition::InService);
            let admission = |at: usize| match filters.failures(at) & !of_room {
                0 => Admission::Yes,
                failures if failures == of_service => Admission::IfInService,
                _ => Admission::No,
            };
            (0..estate.hosts.len()).map(admission).collect()
        };
        Some(MoveTests { server, unchecked, admissions, huge_pages })
    }

    /// The size of the server's huge pages, if nothing shows that the host has such pages.
    pub fn unproved_huge_pages(&self, at: usize) -> Option<&Text> {
        self.huge_pages.as_ref().filter(|(_, hosts)| !hosts[at]).map(|(size, _)| size)
    }

    /// Of the hosts at these positions, the one that comes closest to passing.
    pub fn closest(&self, project: Option<&Text>, estate: &Estate, hosts: &[usize]) -> Option<Box<HostRefusal>> {
        let nova = estate.nova().filter(|_| !hosts.is_empty())?;
        let boot = Boot { project: project.cloned(), ..self.server.boot.clone() };
        let filters = move_filters(&boot, &self.server.settings, estate, nova);
        let failures: Vec<_> = hosts.iter().map(|&at| (at, filters.failures(at))).collect();
        filters.closest_among(failures.into_iter(), estate)
    }

    /// The flavor's specs, with the image's `hw_` properties among them.
    pub fn spec(&self, key: &str) -> Option<&str> {
        self.server.boot.shape.specs.get(key).map(AsRef::as_ref)
    }
}

fn move_filters<'a>(boot: &'a Boot, settings: &'a Scheduler, estate: &'a Estate, nova: &'a Nova) -> HostFilters<'a> {
    let mut rooms = needs::rooms(&boot.needs, &estate.hosts);
    SharedDisks::add_to_rooms(&mut rooms, &boot.needs, &estate.hosts, nova);
    let mut filters = filters::for_boot(estate, nova, settings, boot, &rooms.into());
    // A host that lacks these makes the server misplaced, even if the scheduler has no filter for them.
    filters.add(Condition::AggregateSpecs, |at| admission::scoped_specs(estate.hosts[at].compute()?, &boot.shape));
    filters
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
