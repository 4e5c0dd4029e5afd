//! Hosts whose usage in Placement is more than their servers explain.

use std::collections::HashSet;

use crate::estate::{Estate, Host, Leak, MEMORY, Machine};

/// Allocations cost a request for each host, so only these hosts are searched for leaks.
pub fn hosts(estate: &Estate) -> impl Iterator<Item = &Host> {
    let claim = |machine: &Machine| {
        let stated = machine.server().and_then(|server| server.shape.specs.get("resources:MEMORY_MB")?.parse().ok());
        stated.unwrap_or(machine.memory_mib)
    };
    let uses_more = move |&(position, host): &(usize, &Host)| match estate.guests(position) {
        [] => host.inventories.iter().any(|inventory| inventory.used > 0),
        guests => {
            let claimed = guests.iter().map(|&guest| claim(&estate.machines[guest])).fold(0, u64::saturating_add);
            host.inventories_of(MEMORY).map(|inventory| inventory.used).fold(0, u64::saturating_add) > claimed
        }
    };
    estate.hosts.iter().enumerate().filter(uses_more).map(|(_, host)| host)
}

/// The leaks that the estate has not disproved since they were found.
pub fn remaining_leaks(leaks: &[Leak], estate: &Estate) -> Vec<Leak> {
    if leaks.is_empty() {
        return Vec::new();
    }
    let hosts: HashSet<_> = hosts(estate).map(|host| &host.name).collect();
    leaks
        .iter()
        .filter(|leak| hosts.contains(&leak.host) && estate.machine(&leak.consumer).is_none())
        .cloned()
        .collect()
}
