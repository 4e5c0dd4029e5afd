//! Every test that a host must pass, from Placement's query and the scheduler's filters alike.
//! Permanent reasons are tested before temporary ones, so that a refusal gives the permanent reason.

use std::rc::Rc;

use itertools::Itertools;

use super::boot::{Boot, is_called};
use super::capabilities;
use super::needs::Room;
use super::settings::{AGGREGATE_COUNT_FILTER, COUNT_FILTER, FLAVOR_FILTER};
use crate::estate::{
    Aggregate, ComputeHost, DISK, Estate, HostState, Nova, Policy, SPECS_FILTER, Scheduler, TENANT_FILTER,
};
use crate::placement::admission;
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::refusal::Refusal;
use crate::placement::specs::AGGREGATE_SCOPE;
use crate::placement::specs::{self};

pub(super) type Rooms = Rc<[Result<Room, Refusal>]>;

/// Whether a filter would run for this request. A forced host skips them all.
pub(super) fn runs(filter: &str, settings: &Scheduler, boot: &Boot) -> bool {
    settings.runs(filter) && !matches!(boot.host, Some((_, true)))
}

/// The group's policy, if the scheduler enforces it.
pub(super) fn policy(settings: &Scheduler, boot: &Boot) -> Option<Policy> {
    boot.group_members.as_ref().map(|group_members| group_members.policy).filter(|policy| match policy {
        Policy::Affinity => runs("ServerGroupAffinityFilter", settings, boot),
        Policy::AntiAffinity { .. } => runs("ServerGroupAntiAffinityFilter", settings, boot),
        Policy::SoftAffinity | Policy::SoftAntiAffinity => true,
    })
}

/// The most servers that the filters allow on a host.
pub(super) fn most_servers(host: &ComputeHost, settings: &Scheduler, boot: &Boot) -> Option<usize> {
    let own = || host.metadata("max_instances_per_host").filter_map(|value| value.parse().ok()).min();
    let by_aggregate =
        runs(AGGREGATE_COUNT_FILTER, settings, boot).then(|| own().unwrap_or(settings.max_instances_per_host));
    by_aggregate.into_iter().chain(runs(COUNT_FILTER, settings, boot).then_some(settings.max_instances_per_host)).min()
}

pub(super) fn for_boot<'a>(
    estate: &'a Estate,
    nova: &'a Nova,
    settings: &'a Scheduler,
    boot: &'a Boot,
    rooms: &Rooms,
) -> HostFilters<'a> {
    let (hosts, shape, mut filters) = (&estate.hosts, &boot.shape, HostFilters::new());
    let runs = |filter| runs(filter, settings, boot);
    let compute = move |at: usize| hosts[at].compute();
    if !boot.zones.is_empty() {
        let outside = move |at: usize| {
            (!boot.zones.contains(&hosts[at].zone)).then(|| Refusal::OtherZone { zone: hosts[at].zone.clone() })
        };
        filters.add_constraint("zone", format!("zone={}", boot.zones.join(",")), outside);
        if hosts.iter().any(|host| admission::lost_zone(nova, host).is_some()) {
            filters.add(Condition::InZoneInPlacement, move |at| admission::lost_zone(nova, &hosts[at]));
        }
    }
    if let Some((name, _)) = &boot.host {
        filters.add_constraint("host", format!("host={name}"), move |at| {
            (!is_called(&hosts[at], name)).then_some(Refusal::OtherHost)
        });
    }
    if let Some(leaving) = boot.leaving {
        filters.add(Condition::NotCurrentHost, move |at| (at == leaving).then_some(Refusal::Excluded));
        // A migration names its host, so it can stay in a pool.
        filters.add(Condition::InPool, move |at| (!boot.pools.admits(&hosts[at].pools)).then_some(Refusal::OtherPool));
    }
    if let Some(reservation) = &boot.reservation {
        let outside = move |at| {
            compute(at)?
                .aggregates
                .iter()
                .all(|own| own.name != reservation.name)
                .then_some(Refusal::OutsideReservation)
        };
        filters.add_constraint("reservation", format!("reservation={}", reservation.name), outside);
    }
    let traits =
        specs::traits(shape).map(|spec| format!("{}{}", if spec.required { "" } else { "^" }, spec.name)).join(",");
    if !traits.is_empty() {
        filters.add_constraint("trait", format!("trait={traits}"), move |at| admission::traits(&hosts[at], shape));
    }
    if settings.enable_isolated_aggregate_filtering {
        filters.add(Condition::NotIsolated, move |at| admission::isolated_aggregates(compute(at)?, shape));
    }
    if let Some(project) = &boot.project {
        if admission::is_confined(nova, project) {
            filters.add(Condition::InProjectAggregates, move |at| {
                let (host, is_own) = (compute(at)?, |of: &Aggregate| admission::belongs_to(of, project));
                admission::tenant_prefilter(host, project).or_else(|| admission::unmirrored(host, is_own))
            });
        }
        if runs(TENANT_FILTER) {
            filters.add(Condition::OpenToProject, move |at| admission::tenant_filter(compute(at)?, project));
        }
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
    let (sizes, rooms) = (rooms.clone(), rooms.clone());
    filters.add(Condition::BigEnough, move |at| {
        let mut own = boot.needs.iter().filter(|need| need.class != DISK || nova.shared_disk(&hosts[at]).is_none());
        sizes[at].as_ref().err().and_then(|_| own.find_map(|need| need.never_fits(&hosts[at])))
    });

    let checks_service = runs("ComputeFilter");
    let reserves =
        boot.reservation.is_some() || shape.specs.contains_key(format!("{AGGREGATE_SCOPE}reservation").as_str());
    let preemptible = shape.specs.get("blazar:preemptible").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    filters.add(Condition::InService, move |at| {
        let is_in_free_pool = || compute(at).is_some_and(|host| host.aggregates.iter().any(|own| own.is_free_pool()));
        match &hosts[at].state {
            HostState::Up => None,
            HostState::Down => checks_service.then_some(Refusal::Down),
            HostState::Disabled(reason) => Some(Refusal::Disabled { reason: reason.clone() }),
            HostState::Reserved if reserves || (preemptible && is_in_free_pool()) => None,
            HostState::Reserved => Some(Refusal::Reserved),
        }
    });
    if let Some((group_members, policy)) = boot.group_members.as_ref().zip(policy(settings, boot)) {
        filters.add_constraint("group", format!("group={}", group_members.name), move |at| {
            match (policy, group_members.on(at)) {
                (Policy::Affinity, 0) if !group_members.hosts.is_empty() => Some(Refusal::NoGroupMember),
                (Policy::AntiAffinity { per_host }, members) if members >= per_host => {
                    Some(Refusal::HasGroupMembers { members })
                }
                _ => None,
            }
        });
    }
    if runs(COUNT_FILTER) || runs(AGGREGATE_COUNT_FILTER) {
        filters.add(Condition::UnderServerLimit, move |at| {
            let most = most_servers(compute(at)?, settings, boot)?;
            (estate.guests(at).len() >= most).then_some(Refusal::ServerLimit { most })
        });
    }
    filters.add(Condition::Room, move |at| rooms[at].as_ref().err().cloned());
    filters
}
