//! Hosts whose usage in Placement is not what their servers explain.

use std::collections::HashSet;

use super::mirror::Audit;
use crate::estate::{Estate, MEMORY, Machine, Mismatch, MismatchKind, Phase, Text};

/// Their positions. Allocations cost a request for each host, so only these hosts' allocations are read.
pub fn hosts(estate: &Estate) -> impl Iterator<Item = usize> {
    let claim = |machine: &Machine| {
        let stated = machine.server().and_then(|server| server.shape.specs.get("resources:MEMORY_MB")?.parse().ok());
        stated.unwrap_or(machine.memory_mib)
    };
    (0..estate.hosts.len()).filter(move |&position| {
        let (host, guests) = (&estate.hosts[position], estate.guests(position));
        let claimed = guests.iter().map(|&guest| claim(&estate.machines[guest])).fold(0, u64::saturating_add);
        let used = host.inventories_of(MEMORY).map(|inventory| inventory.used).fold(0, u64::saturating_add);
        // A bare-metal server claims a whole node, and no memory.
        let is_used = host.inventories.iter().any(|inventory| inventory.used > 0);
        !host.inventories.is_empty() && (used != claimed || is_used == guests.is_empty())
    })
}

/// Whether Nova is doing nothing with the server that could change its allocation.
fn is_at_rest(machine: &Machine) -> bool {
    machine.server().is_some_and(|server| server.task.is_none())
        && machine.phase != Phase::Deploying
        && !machine.is_moving()
}

/// A build that fails gives its allocation back, and a host whose provider is stale has a finding of its own.
pub fn needs_allocation(estate: &Estate, machine: &Machine) -> bool {
    let has_provider =
        estate.host_of(machine).and_then(|host| host.compute()).is_some_and(|it| it.other_node_id.is_none());
    has_provider && machine.phase != Phase::Failed && is_at_rest(machine)
}

/// Whether the server is certainly not on this host.
pub fn has_left(estate: &Estate, machine: &Machine, host: &Text) -> bool {
    let is_elsewhere = match estate.host_of(machine) {
        Some(own) => own.name != *host,
        None => machine.host.is_none(),
    };
    is_elsewhere && is_at_rest(machine)
}

/// What the estate has not disproved since it was found.
pub fn remaining(audit: &Audit, estate: &Estate) -> Audit {
    if *audit == Audit::default() {
        return Audit::default();
    }
    let hosts: HashSet<_> = hosts(estate).map(|position| &estate.hosts[position].name).collect();
    let holds = |mismatch: &&Mismatch| match (&mismatch.kind, estate.machine(&mismatch.server)) {
        (MismatchKind::SoftDeleted { .. }, machine) => machine.is_none(),
        (MismatchKind::OldHost { .. }, Some(machine)) => has_left(estate, machine, &mismatch.host),
        (MismatchKind::NoAllocation { .. }, Some(machine)) => {
            needs_allocation(estate, machine) && !has_left(estate, machine, &mismatch.host)
        }
        (MismatchKind::OldHost { .. } | MismatchKind::NoAllocation { .. }, None) => false,
    };
    let leaks = audit.leaks.iter().filter(|it| hosts.contains(&it.host) && estate.machine(&it.consumer).is_none());
    let mismatches = audit.mismatches.iter().filter(|it| hosts.contains(&it.host)).filter(holds);
    Audit { leaks: leaks.cloned().collect(), mismatches: mismatches.cloned().collect() }
}
