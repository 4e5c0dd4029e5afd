//! Where Placement's providers and allocations do not match Nova's hosts and servers.

use super::checker::Checker;
use super::facts::Facts;
use super::finding::{Kind, Remedy, Rule, Unchecked};
use crate::estate::{Extent, Mismatch, MismatchKind, Text};

const NEED_ALLOCATIONS: [Rule; 4] =
    [Rule::NoAllocation, Rule::OldAllocation, Rule::LeakedAllocation, Rule::SoftDeleted];

pub fn check(checker: &mut Checker) {
    let estate = checker.estate;
    let Some(nova) = estate.nova() else { return };
    if !nova.sees_hosts {
        for rule in NEED_ALLOCATIONS.into_iter().chain([Rule::UnmappedHost, Rule::StaleProvider]) {
            checker.skip(rule, Unchecked::HostsHidden);
        }
    } else if nova.mismatches.is_none() && estate.extent == Extent::Whole {
        // An old snapshot has leaks, but none of the others.
        for rule in NEED_ALLOCATIONS.into_iter().filter(|&rule| rule != Rule::LeakedAllocation) {
            checker.skip(rule, Unchecked::AllocationsUnread);
        }
    }
    let mut advise = |of: (&Text, &Text), rule, facts: Facts| {
        checker.add(of, Kind::Advisory, rule, Remedy::None, facts.into());
    };
    for leak in &nova.leaks {
        let facts = Facts::Allocation { host: leak.host.clone(), resources: leak.resources.clone() };
        advise((&leak.consumer, &leak.consumer), Rule::LeakedAllocation, facts);
    }
    for Mismatch { server, name, host, kind } in nova.mismatches.iter().flatten() {
        let host = host.clone();
        let (rule, facts) = match kind.clone() {
            MismatchKind::OldHost { providers, resources } => {
                let actual_host = estate.machine(server).and_then(|machine| machine.host.clone());
                (Rule::OldAllocation, Facts::OldAllocation { host, providers, resources, actual_host })
            }
            MismatchKind::NoAllocation { other_providers } => {
                (Rule::NoAllocation, Facts::NoAllocation { host, other_providers })
            }
            MismatchKind::SoftDeleted { resources } => (Rule::SoftDeleted, Facts::SoftDeleted { host, resources }),
        };
        advise((server, name), rule, facts);
    }
    for host in &nova.unmapped_hosts {
        let facts = Facts::UnmappedHost { host: host.service.clone(), is_enabled: host.is_enabled };
        advise((&host.provider, &host.service), Rule::UnmappedHost, facts);
    }
    for host in &estate.hosts {
        let Some(node) = host.compute().and_then(|compute| compute.other_node_id.clone()) else { continue };
        let facts = Facts::StaleProvider { host: host.name.clone(), provider: host.id.clone(), node };
        advise((&host.id, &host.name), Rule::StaleProvider, facts);
    }
}
