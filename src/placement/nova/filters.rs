//! Every test that a host must pass, from Placement's query and the scheduler's filters alike.
//! Permanent reasons are tested before temporary ones, so that a refusal gives the permanent reason.

use std::rc::Rc;

use itertools::Itertools;

use super::blazar::{self, BLAZAR_FILTER};
use super::boot::Boot;
use super::hints::HostHint;
use super::names::is_called;
use super::needs::Room;
use super::settings::{
    AGGREGATE_COUNT_FILTER, AGGREGATE_IO_FILTER, COUNT_FILTER, FLAVOR_FILTER, IMAGE_ISOLATION_FILTER, IO_FILTER,
    ISOLATED_HOSTS_FILTER, NUMA_FILTER,
};
use super::{capabilities, hardware, image_filters, platform};
use crate::estate::{
    Aggregate, ComputeHost, Estate, Host, HostState, Nova, Policy, SPECS_FILTER, Scheduler, TENANT_FILTER, Text,
};
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::refusal::Refusal;
use crate::placement::{admission, specs};
use crate::request::escaped;

pub(super) const PLATFORM_FILTER: &str = "ImagePropertiesFilter";
/// The keys by which a request chooses hosts. Those that name a host or a server come first.
pub(super) const HOST_KEYS: [&str; 5] = ["host", "same_host", "reservation", "zone", "different_host"];

pub(super) type Rooms = Rc<[Result<Room, Refusal>]>;

/// Whether a filter would run for this request. A forced host skips them all.
pub(super) fn runs(filter: &str, settings: &Scheduler, boot: &Boot) -> bool {
    settings.runs(filter) && !boot.is_forced()
}

/// A limit for each host, such as `max_instances_per_host`. One filter reads it from nova.conf, and one from aggregates.
#[derive(Clone, Copy)]
pub(super) struct HostLimit {
    option: &'static str,
    default: usize,
    for_all: bool,
    by_aggregate: bool,
}

impl HostLimit {
    pub fn of_servers(settings: &Scheduler, boot: &Boot) -> HostLimit {
        let [for_all, by_aggregate] = [COUNT_FILTER, AGGREGATE_COUNT_FILTER].map(|filter| runs(filter, settings, boot));
        HostLimit { option: "max_instances_per_host", default: settings.max_instances_per_host, for_all, by_aggregate }
    }

    pub fn of_operations(settings: &Scheduler, boot: &Boot) -> HostLimit {
        let [for_all, by_aggregate] = [IO_FILTER, AGGREGATE_IO_FILTER].map(|filter| runs(filter, settings, boot));
        HostLimit { option: "max_io_ops_per_host", default: settings.max_io_ops_per_host, for_all, by_aggregate }
    }

    /// `None` if neither filter runs.
    pub fn on(self, host: &Host) -> Option<usize> {
        let lowest = |host: &ComputeHost| host.metadata(self.option).filter_map(|value| value.parse().ok()).min();
        let own = self.by_aggregate.then(|| host.compute().and_then(lowest).unwrap_or(self.default));
        own.into_iter().chain(self.for_all.then_some(self.default)).min()
    }

    fn is_set(self) -> bool {
        self.for_all || self.by_aggregate
    }
}

pub(super) fn for_boot<'a>(
    estate: &'a Estate,
    nova: &'a Nova,
    settings: &'a Scheduler,
    boot: &'a Boot,
    rooms: &Rooms,
) -> HostFilters<'a> {
    let (hosts, mut filters) = (&estate.hosts, HostFilters::new());
    add_chosen_hosts(&mut filters, estate, nova, boot);
    add_flavor_and_project(&mut filters, estate, nova, settings, boot);
    add_image(&mut filters, hosts, settings, boot);
    let (sizes, rooms) = (rooms.clone(), rooms.clone());
    filters.add(Condition::BigEnough, move |at| {
        let mut own = boot.needs.iter().filter(|need| need.is_local(&hosts[at], nova));
        sizes[at].as_ref().err().and_then(|_| own.find_map(|need| need.never_fits(&hosts[at])))
    });

    add_temporary(&mut filters, estate, settings, boot);
    filters.add(Condition::Room, move |at| rooms[at].as_ref().err().cloned());
    filters
}

fn add_chosen_hosts<'a>(filters: &mut HostFilters<'a>, estate: &'a Estate, nova: &'a Nova, boot: &'a Boot) {
    let hosts = &estate.hosts;
    let compute = move |at: usize| hosts[at].compute();
    if !boot.zones.is_empty() {
        let outside = move |at: usize| {
            (!boot.zones.contains(&hosts[at].zone)).then(|| Refusal::OtherZone { zone: hosts[at].zone.clone() })
        };
        filters.add_constraint("zone", format!("zone={}", escaped(&boot.zones.join(","))), outside);
        if hosts.iter().any(|host| admission::lost_zone(nova, host).is_some()) {
            filters.add(Condition::InZoneInPlacement, move |at| admission::lost_zone(nova, &hosts[at]));
        }
    }
    if let Some((name, _)) = &boot.host {
        filters.add_constraint("host", format!("host={}", escaped(name)), move |at| {
            (!is_called(&hosts[at], name)).then_some(Refusal::OtherHost)
        });
    }
    if let Some(reservation) = &boot.reservation {
        let outside = move |at| {
            compute(at)?
                .aggregates
                .iter()
                .all(|own| own.name != reservation.name)
                .then_some(Refusal::OutsideReservation)
        };
        filters.add_constraint("reservation", format!("reservation={}", escaped(&reservation.name)), outside);
    }
    let written = |key: &str, hint: &HostHint| format!("{key}={}", escaped(&hint.words.join(",")));
    if let Some(hint) = boot.same_host.as_ref().filter(|_| !boot.is_forced()) {
        let test = move |at| hint.server_on(at).is_none().then_some(Refusal::LacksNamedServer);
        filters.add_constraint("same_host", written("same_host", hint), test);
    }
    if let Some(hint) = boot.different_host.as_ref().filter(|_| !boot.is_forced()) {
        let test = move |at| Some(Refusal::HasNamedServer { server: hint.server_on(at)?.clone() });
        filters.add_constraint("different_host", written("different_host", hint), test);
    }
}

fn add_flavor_and_project<'a>(
    filters: &mut HostFilters<'a>,
    estate: &'a Estate,
    nova: &'a Nova,
    settings: &'a Scheduler,
    boot: &'a Boot,
) {
    let (hosts, shape) = (&estate.hosts, &boot.shape);
    let runs = |filter| runs(filter, settings, boot);
    let compute = move |at: usize| hosts[at].compute();
    let traits =
        specs::traits(shape).map(|spec| format!("{}{}", if spec.required { "" } else { "^" }, spec.name)).join(",");
    if !traits.is_empty() {
        filters.add_constraint("trait", format!("trait={traits}"), move |at| admission::traits(&hosts[at], shape));
    }
    // The traits of an unread image may open an isolated aggregate.
    if settings.enable_isolated_aggregate_filtering && !boot.image.is_unread {
        filters.add(Condition::NotIsolated, move |at| admission::isolated_aggregates(compute(at)?, shape));
    }
    if let Some(project) = &boot.project {
        add_project(filters, hosts, nova, project, runs(TENANT_FILTER));
    }
    if !shape.specs.is_empty() && runs(SPECS_FILTER) {
        filters.add(Condition::AggregateSpecs, move |at| admission::specs_filter(compute(at)?, shape));
    }
    if !shape.specs.is_empty() && runs("ComputeCapabilitiesFilter") {
        filters
            .add(Condition::Capabilities, move |at| capabilities::check(compute(at)?, estate.guests(at).len(), shape));
    }
    if runs(FLAVOR_FILTER) {
        filters.add(Condition::OpenToFlavor, move |at| {
            let mut listed = compute(at)?.metadata("instance_type").peekable();
            (listed.peek().is_some() && !listed.any(|name| shape.name == name)).then_some(Refusal::OtherFlavors)
        });
    }
    if runs(NUMA_FILTER) && hardware::numa_spec(shape).is_some() {
        filters.add(Condition::Numa, move |at| platform::lacks_numa(compute(at)?).then_some(Refusal::NoNuma));
    }
}

pub(super) fn add_project<'a>(
    filters: &mut HostFilters<'a>,
    hosts: &'a [Host],
    nova: &Nova,
    project: &'a Text,
    runs_tenant_filter: bool,
) {
    if admission::is_confined(nova, project) {
        filters.add(Condition::InProjectAggregates, move |at| {
            let (host, is_own) = (hosts[at].compute()?, |of: &Aggregate| admission::belongs_to(of, project));
            admission::tenant_prefilter(host, project).or_else(|| admission::unmirrored(host, is_own))
        });
    }
    if runs_tenant_filter {
        filters.add(Condition::OpenToProject, move |at| admission::tenant_filter(hosts[at].compute()?, project));
    }
}

fn add_image<'a>(filters: &mut HostFilters<'a>, hosts: &'a [Host], settings: &'a Scheduler, boot: &'a Boot) {
    let runs = |filter| runs(filter, settings, boot);
    let compute = move |at: usize| hosts[at].compute();
    if !boot.host_traits.is_empty() {
        filters.add(Condition::ImageTraits, move |at| {
            let (host, mut names) = (compute(at)?, boot.host_traits.iter());
            names.find(|name| !host.has_trait(name)).map(|name| Refusal::LacksTrait { key: name.clone() })
        });
    }
    if runs(PLATFORM_FILTER) && !boot.platform.is_any() {
        filters.add(Condition::Platform, move |at| boot.platform.check(compute(at)?));
    }
    let properties = image_filters::isolating_properties(&boot.image, settings);
    if runs(IMAGE_ISOLATION_FILTER) && !properties.is_empty() {
        filters
            .add(Condition::ImageProperties, move |at| image_filters::aggregate_isolation(compute(at)?, &properties));
    }
    if runs(ISOLATED_HOSTS_FILTER) && !boot.image.is_unread {
        let is_isolated = boot.image.id.as_ref().is_some_and(|id| settings.isolated_images.contains(id));
        filters
            .add(Condition::OpenToImage, move |at| image_filters::isolated_hosts(compute(at)?, is_isolated, settings));
    }
}

fn add_temporary<'a>(filters: &mut HostFilters<'a>, estate: &'a Estate, settings: &'a Scheduler, boot: &'a Boot) {
    let (hosts, checks_service) = (&estate.hosts, runs("ComputeFilter", settings, boot));
    filters.add(Condition::InService, move |at| match &hosts[at].state {
        HostState::Down if checks_service => Some(Refusal::Down),
        HostState::Disabled(reason) => Some(Refusal::Disabled { reason: reason.clone() }),
        HostState::Up | HostState::Down | HostState::Reserved => {
            let node = hosts[at].compute()?.other_node_id.clone()?;
            Some(Refusal::StaleProvider { provider: hosts[at].id.clone(), node })
        }
    });
    if runs(BLAZAR_FILTER, settings, boot) {
        let rule = blazar::Rule::of(&boot.shape, boot.reservation.is_some(), &settings.blazar);
        filters.add(Condition::AllowedByBlazar, move |at| rule.check(hosts[at].compute()?, &settings.blazar));
    }
    // On a forced host no filter runs, but the compute service checks the policy again.
    if let Some(group) = &boot.group_members {
        filters.add_constraint("group", format!("group={}", escaped(&group.name)), move |at| {
            match (group.policy, group.on(at)) {
                (Policy::Affinity, 0) if !group.hosts.is_empty() => Some(Refusal::NoGroupMember),
                (Policy::AntiAffinity { per_host }, members) if members >= per_host => {
                    Some(Refusal::HasGroupMembers { members })
                }
                _ => None,
            }
        });
    }
    let (servers, operations) = (HostLimit::of_servers(settings, boot), HostLimit::of_operations(settings, boot));
    if servers.is_set() {
        filters.add(Condition::UnderServerLimit, move |at| {
            let (servers, most) = (estate.guests(at).len(), servers.on(&hosts[at])?);
            (servers >= most).then_some(Refusal::ServerLimit { servers, most })
        });
    }
    if operations.is_set() {
        filters.add(Condition::NotTooBusy, move |at| {
            let (busy, most) = (estate.busy_servers(at), operations.on(&hosts[at])?);
            (busy >= most).then_some(Refusal::TooBusy { busy, most })
        });
    }
}
