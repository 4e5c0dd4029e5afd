//! Why MAAS would give no machine. A reason names only a machine or host that the request allows.

use std::cmp::Reverse;

use itertools::Itertools;

use super::ready::MachineWithDetail;
use crate::estate::{Estate, Extent, Host, HostState, Machine, Phase};
use crate::placement::actual::{Actual, ClosestMachine};
use crate::placement::filter::{Failures, Filters, HostFilters};
use crate::placement::reasons::{NoReadyMachine, NoVmHost};

/// `ready` has the positions of the Ready machines, and `failures` what each of them fails.
pub(super) fn no_ready_machine(
    estate: &Estate,
    filters: &Filters<MachineWithDetail, ()>,
    ready: &[usize],
    failures: &[Failures],
) -> NoReadyMachine {
    // The bit of the first constraint that leaves no machine.
    let furthest = failures.iter().map(|failures| failures.trailing_zeros()).max();
    let bit = furthest.and_then(|position| 1u64.checked_shl(position)).unwrap_or(0);
    let Some(constraint) = filters.constraints(bit).next().cloned() else { return count_by_status(estate) };

    let place = filters.bits(&["zone", "not_in_zone", "pool", "not_in_pool", "name", "system_id", "pod", "not_pod"]);
    let left = ready.iter().zip(failures).filter(|(_, failures)| *failures & (place | (bit - 1)) == 0);
    let closest = largest(left.map(|(at, _)| &*estate.machines[*at]), constraint.key);
    NoReadyMachine::NoneMatches { constraint, closest }
}

fn largest<'a>(machines: impl Iterator<Item = &'a Machine>, key: &str) -> Option<Box<ClosestMachine>> {
    let figures =
        machines.filter_map(|machine| Some((Actual::of(machine, key).filter(Actual::is_figure)?, &machine.name)));
    figures.max().map(|(has, name)| Box::new(ClosestMachine { machine: name.clone(), has }))
}

fn count_by_status(estate: &Estate) -> NoReadyMachine {
    let counted = estate.machines.iter().filter(|_| estate.extent == Extent::Whole);
    let counts = counted
        .counts_by(|machine| if machine.locked && machine.phase == Phase::Ready { "locked" } else { &machine.status });
    let largest_first = counts.into_iter().sorted_by_key(|&(status, count)| (Reverse(count), status));
    NoReadyMachine::NoneReady { statuses: largest_first.map(|(status, count)| (status.into(), count)).collect() }
}

/// `is_in_place` says whether a host is in a zone and a pool that the request allows.
pub(super) fn no_vm_host(
    estate: &Estate,
    filters: &HostFilters,
    failures: &[Failures],
    is_in_place: impl Fn(&Host) -> bool,
) -> NoVmHost {
    let zone = filters.bits(&["zone"]);
    let excluding = zone | filters.bits(&["pod", "not_pod", "pod_type", "not_pod_type", "not_tags"]);
    let allowed = estate.hosts.iter().zip(failures).positions(|(host, failures)| {
        failures & excluding == 0 && !matches!(host.state, HostState::Disabled(_)) && is_in_place(host)
    });
    let allowed = allowed.map(|at| (at, failures[at])).collect_vec();
    match filters.closest_among(allowed.iter().copied(), estate) {
        Some(closest) => NoVmHost::AllRefuse { closest },
        None if estate.hosts.is_empty() => NoVmHost::NoHosts,
        None if allowed.is_empty() && failures.iter().any(|failures| failures & zone == 0) => NoVmHost::NoHostAllowed,
        None => NoVmHost::NoHostInZone,
    }
}
