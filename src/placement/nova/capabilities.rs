//! `ComputeCapabilitiesFilter`, for the facts about a host that the API shows.

use crate::estate::{ComputeHost, Shape};
use crate::placement::refusal::Refusal;
use crate::placement::specs;

pub(super) fn check(host: &ComputeHost, servers: usize, shape: &Shape) -> Option<Refusal> {
    shape.specs.iter().find_map(|(key, wanted)| {
        let value = capability(host, servers, key)?;
        (!specs::meets(&value, wanted)).then(|| Refusal::Capability {
            key: key.clone(),
            wanted: wanted.clone(),
            found: value.into(),
        })
    })
}

/// The API does not show a CPU's details, or the capabilities of an Ironic node, such as its boot mode.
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
