//! Every test that a host must pass, from Placement's query and the scheduler's filters alike.
//! Those that a host can never pass come before those that it fails only for now.

use std::rc::Rc;

use itertools::Itertools;

use super::boot::Boot;
use super::needs::Room;
use super::settings::{AGGREGATE_COUNT_FILTER, COUNT_FILTER, FLAVOR_FILTER};
use crate::estate::{
    Aggregate, ComputeHost, DISK, Estate, Host, HostState, Nova, Policy, SPECS_FILTER, Scheduler, Shape, TENANT_FILTER,
    Text, quantity,
};
use crate::placement::sieve::HostSieve;
use crate::placement::specs::{self, AGGREGATE_SCOPE};
use crate::placement::{Refusal, admission};

pub(super) type Rooms = Rc<[Result<Room, Refusal>]>;

pub(super) fn is_called(host: &Host, name: &Text) -> bool {
    host.name == *name || host.compute().is_some_and(|compute| compute.service == *name || compute.node == *name)
}

/// Whether a filter would run for this request. A forced host skips them all.
pub(super) fn runs(filter: &str, settings: &Scheduler, boot: &Boot) -> bool {
    settings.runs(filter) && !matches!(boot.host, Some((_, true)))
}

/// The group's policy, if the scheduler enforces it.
pub(super) fn policy(settings: &Scheduler, boot: &Boot) -> Option<Policy> {
    boot.peers.as_ref().map(|peers| peers.policy).filter(|policy| match policy {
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

pub(super) fn sieve<'a>(
    estate: &'a Estate,
    nova: &'a Nova,
    settings: &'a Scheduler,
    boot: &'a Boot,
    rooms: &Rooms,
) -> HostSieve<'a> {
    let (hosts, shape, mut sieve) = (&estate.hosts, &boot.shape, HostSieve::new());
    let runs = |filter| runs(filter, settings, boot);
    let compute = move |at: usize| hosts[at].compute();
    if !boot.zones.is_empty() {
        let outside =
            move |at: usize| (!boot.zones.contains(&hosts[at].zone)).then(|| Refusal::InZone(hosts[at].zone.clone()));
        sieve.add("zone", format!("zone={}", boot.zones.join(",")), outside);
        if hosts.iter().any(|host| admission::lost_zone(nova, host).is_some()) {
            sieve.add_unwritten("in the zone in Placement", move |at| admission::lost_zone(nova, &hosts[at]));
        }
    }
    if let Some((name, _)) = &boot.host {
        sieve
            .add("host", format!("host={name}"), move |at| (!is_called(&hosts[at], name)).then_some(Refusal::NotNamed));
    }
    if let Some(leaving) = boot.leaving {
        sieve.add_unwritten("another host", move |at| (at == leaving).then_some(Refusal::Excluded));
        // A migration names its host, and so can keep to a pool.
        sieve.add_unwritten("in the pool", move |at| {
            (!boot.pools.admits(&hosts[at].pools)).then_some(Refusal::OutsidePool)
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
        sieve.add("reservation", format!("reservation={}", reservation.name), outside);
    }
    let traits =
        specs::traits(shape).map(|spec| format!("{}{}", if spec.required { "" } else { "^" }, spec.name)).join(",");
    if !traits.is_empty() {
        sieve.add("trait", format!("trait={traits}"), move |at| admission::traits(&hosts[at], shape));
    }
    if settings.enable_isolated_aggregate_filtering {
        sieve.add_unwritten("not isolated", move |at| admission::isolated_aggregates(compute(at)?, shape));
    }
    if let Some(project) = &boot.project {
        if admission::is_confined(nova, project) {
            sieve.add_unwritten("in the project's aggregates", move |at| {
                let (host, is_own) = (compute(at)?, |of: &Aggregate| admission::belongs_to(of, project));
                admission::tenant_prefilter(host, project).or_else(|| admission::unmirrored(host, is_own))
            });
        }
        if runs(TENANT_FILTER) {
            sieve.add_unwritten("open to the project", move |at| admission::tenant_filter(compute(at)?, project));
        }
    }
    if !shape.specs.is_empty() && runs(SPECS_FILTER) {
        sieve.add_unwritten("aggregate specs", move |at| admission::specs_filter(compute(at)?, shape));
    }
    if !shape.specs.is_empty() && runs("ComputeCapabilitiesFilter") {
        sieve.add_unwritten("capabilities", move |at| capabilities(compute(at)?, estate.guests(at).len(), shape));
    }
    if runs(FLAVOR_FILTER) {
        sieve.add_unwritten("open to the flavor", move |at| {
            let mut listed = compute(at)?.metadata("instance_type").peekable();
            (listed.peek().is_some() && !listed.any(|name| shape.name == name)).then_some(Refusal::OtherFlavors)
        });
    }
    let (sizes, rooms) = (rooms.clone(), rooms.clone());
    sieve.add_unwritten("big enough", move |at| {
        let mut own = boot.needs.iter().filter(|need| need.class != DISK || nova.shared_disk(&hosts[at]).is_none());
        sizes[at].as_ref().err().and_then(|_| own.find_map(|need| need.misfit(&hosts[at])))
    });

    let checks_service = runs("ComputeFilter");
    let reserves =
        boot.reservation.is_some() || shape.specs.contains_key(format!("{AGGREGATE_SCOPE}reservation").as_str());
    let preemptible = shape.specs.get("blazar:preemptible").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    sieve.add_unwritten("in service", move |at| {
        let usable = match &hosts[at].state {
            HostState::Up => true,
            HostState::Down => !checks_service,
            HostState::Disabled(_) => false,
            HostState::Reserved => {
                reserves || (preemptible && compute(at)?.aggregates.iter().any(|own| own.is_free_pool()))
            }
        };
        (!usable).then(|| Refusal::State(hosts[at].state.clone()))
    });
    if let Some((peers, policy)) = boot.peers.as_ref().zip(policy(settings, boot)) {
        sieve.add("group", format!("group={}", peers.name), move |at| match (policy, peers.on(at)) {
            (Policy::Affinity, 0) if !peers.hosts.is_empty() => Some(Refusal::HasNoMember),
            (Policy::AntiAffinity { per_host }, members) if members >= per_host => Some(Refusal::HasMembers(members)),
            _ => None,
        });
    }
    if runs(COUNT_FILTER) || runs(AGGREGATE_COUNT_FILTER) {
        sieve.add_unwritten("under the server limit", move |at| {
            let most = most_servers(compute(at)?, settings, boot)?;
            (estate.guests(at).len() >= most).then_some(Refusal::Crowded { most })
        });
    }
    let size = boot.needs.iter().map(|need| quantity(&need.class, need.amount)).join(", ");
    sieve.add("room", format!("room for {size}"), move |at| rooms[at].as_ref().err().cloned());
    sieve
}

/// `ComputeCapabilitiesFilter`, for the facts about a host that the API shows.
fn capabilities(host: &ComputeHost, servers: usize, shape: &Shape) -> Option<Refusal> {
    shape.specs.iter().find_map(|(key, wanted)| {
        let value = capability(host, servers, key)?;
        (!specs::meets(&value, wanted)).then(|| Refusal::Capability { key: key.clone(), wanted: wanted.clone() })
    })
}

/// A CPU's details are not shown, nor the capabilities of an Ironic node, such as its boot mode.
pub(super) fn shows_capability(key: &str) -> bool {
    capability(&ComputeHost { counts: Some(Default::default()), ..Default::default() }, 0, key).is_some()
}

fn capability(host: &ComputeHost, servers: usize, key: &str) -> Option<String> {
    Some(match key.strip_prefix("capabilities:").unwrap_or(key) {
        "hypervisor_type" => host.hypervisor_type.to_string(),
        "hypervisor_version" => host.hypervisor_version.to_string(),
        "hypervisor_hostname" | "nodename" => host.node.to_string(),
        "host" => host.service.to_string(),
        "num_instances" => servers.to_string(),
        "free_ram_mb" => host.counts?.free_ram_mib.to_string(),
        "free_disk_mb" => host.counts?.free_disk_gb.saturating_mul(1024).to_string(),
        "vcpus_total" => host.counts?.vcpus.to_string(),
        "vcpus_used" => host.counts?.vcpus_used.to_string(),
        _ => return None,
    })
}
