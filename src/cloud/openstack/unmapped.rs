//! Compute hosts that are not mapped to a cell. Nova lists their services, but leaves out their hypervisors.

use std::collections::{HashMap, HashSet};

use super::mirror::Mirror;
use super::schedule::{Outcome, Part};
use super::wire::Provider;
use crate::estate::{Text, UnmappedHost};

/// A service with no provider is not counted: a spare Ironic service has no nodes, and that is no fault.
pub fn hosts(mirror: &Mirror) -> Vec<UnmappedHost> {
    let has_all_hypervisors = mirror.sees_hosts() && *mirror.schedule.outcome(Part::Hypervisors) == Outcome::Read;
    if !has_all_hypervisors || !mirror.lacks_a_hypervisor() {
        return Vec::new();
    }
    let hypervisors = mirror.hypervisors.items().iter();
    let listed: HashSet<&Text> =
        hypervisors.flat_map(|it| [&it.id, &it.hypervisor_hostname, &it.service.host]).collect();
    let is_spare = |provider: &&Provider| {
        *provider.root() == provider.uuid
            && !listed.contains(&provider.uuid)
            && !listed.contains(&provider.name)
            && !mirror.new_providers.contains(&provider.uuid)
    };
    let spare: HashMap<_, _> =
        mirror.providers.items().iter().filter(is_spare).map(|it| (without_domain(&it.name), it)).collect();
    let services = mirror.services.items().iter().filter(|it| it.state == "up" && !listed.contains(&it.host));
    let unmapped = services.filter_map(|service| {
        let provider = spare.get(without_domain(&service.host))?.uuid.clone();
        Some(UnmappedHost { service: service.host.clone(), provider, is_enabled: service.status == "enabled" })
    });
    unmapped.collect()
}

/// Often only one of a service's name and its provider's name has the domain.
fn without_domain(name: &str) -> &str {
    name.split_once('.').map_or(name, |(short, _)| short)
}
