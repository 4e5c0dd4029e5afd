//! Hosts whose allocations in Placement are not what their servers explain.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::mirror::{Audit, Consumers, Mirror};
use crate::estate::{Estate, MEMORY, Machine, Mismatch, MismatchKind, Phase, Text};

impl Consumers {
    pub fn of<'a>(generation: u64, ids: impl Iterator<Item = &'a Text>) -> Consumers {
        Consumers { generation, digest: ids.map(|id| FixedState::default().hash_one(id)).fold(0, u64::wrapping_add) }
    }
}

/// Their positions. Allocations cost a request for each host, so only these hosts' allocations are read again.
pub fn hosts(estate: &Estate, mirror: &Mirror) -> Vec<usize> {
    let generations: HashMap<_, _> = mirror.providers.items().iter().map(|it| (&it.uuid, it.generation)).collect();
    // The usage alone does not show a leaked and a missing allocation of the same size.
    let has_other_consumers = |position: usize| {
        let (id, guests) = (&estate.hosts[position].id, estate.guests(position));
        let ids = guests.iter().map(|&guest| &estate.machines[guest].id);
        let expected = generations.get(id).map(|generation| Consumers::of(*generation, ids));
        !guests.is_empty() && mirror.consumers.get(id) != expected.as_ref()
    };
    (0..estate.hosts.len())
        .filter(|&position| has_wrong_usage(estate, position) || has_other_consumers(position))
        .collect()
}

pub fn has_wrong_usage(estate: &Estate, position: usize) -> bool {
    let claim = |machine: &Machine| {
        let stated = machine.server().and_then(|server| server.shape.specs.get("resources:MEMORY_MB")?.parse().ok());
        stated.unwrap_or(machine.memory_mib)
    };
    let (host, guests) = (&estate.hosts[position], estate.guests(position));
    let claimed = guests.iter().map(|&guest| claim(&estate.machines[guest])).fold(0, u64::saturating_add);
    let used = host.inventories_of(MEMORY).map(|inventory| inventory.used).fold(0, u64::saturating_add);
    // A bare-metal server claims a whole node, and no memory.
    let is_used = host.inventories.iter().any(|inventory| inventory.used > 0);
    !host.inventories.is_empty() && (used != claimed || is_used == guests.is_empty())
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
    if audit.leaks.is_empty() && audit.mismatches.is_empty() {
        return Audit::default();
    }
    let wrong = (0..estate.hosts.len()).filter(|&position| has_wrong_usage(estate, position));
    let hosts: HashSet<_> = wrong.map(|position| &estate.hosts[position].name).chain(&audit.balanced_hosts).collect();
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
    Audit { leaks: leaks.cloned().collect(), mismatches: mismatches.cloned().collect(), ..Audit::default() }
}
