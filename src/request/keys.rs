//! The keys of our own line, and those of MAAS's allocate call.

use super::error::Problem;
use super::juju;
use crate::estate::words::closest;

/// The keys that change an answer, in the order in which they are offered.
pub const KEYS: [&str; 29] = [
    "zone",
    "pool",
    "cores",
    "mem",
    "tags",
    "flavor",
    "image",
    "count",
    "zones",
    "spaces",
    "root-disk",
    "arch",
    "base",
    "project",
    "user",
    "group",
    "trait",
    "reservation",
    "same_host",
    "different_host",
    "without",
    "spread",
    "app",
    "model",
    "host",
    "system-id",
    "hostname",
    "root-disk-source",
    "virt-type",
];

/// The constraints that MAAS's allocate call accepts.
pub const ALLOCATE_KEYS: [&str; 35] = [
    "zone",
    "pool",
    "cpu_count",
    "mem",
    "tags",
    "storage",
    "interfaces",
    "arch",
    "name",
    "system_id",
    "pod",
    "pod_type",
    "subnets",
    "fabrics",
    "vlans",
    "fabric_classes",
    "cpu_speed",
    "link_speed",
    "devices",
    "owner",
    "power_state",
    "deployment_target",
    "not_in_zone",
    "not_in_pool",
    "not_tags",
    "not_arch",
    "not_pod",
    "not_pod_type",
    "not_subnets",
    "not_fabrics",
    "not_vlans",
    "not_fabric_classes",
    "not_owner",
    "not_power_state",
    "not_deployment_target",
];

/// The usual name of a key of our line.
pub(super) fn known_key(typed: &str) -> Result<&'static str, Problem> {
    let lower = typed.to_lowercase().replace('_', "-");
    let name = match lower.as_str() {
        "" => return Err(Problem::NothingBeforeEquals),
        "cpu" | "cpus" | "cpu-count" | "vcpus" => "cores",
        "ram" | "memory" => "mem",
        "disk" => "root-disk",
        "tag" => "tags",
        "name" => "hostname",
        "traits" => "trait",
        "instance-type" => "flavor",
        "series" => "base",
        "image-id" => "image",
        "same-host" => "same_host",
        "different-host" => "different_host",
        other => other,
    };
    let known = KEYS.into_iter().find(|key| *key == name).or_else(|| juju::key(name));
    known.ok_or_else(|| Problem::UnknownKey {
        key: typed.into(),
        suggestion: closest(name, KEYS.into_iter().chain(juju::keys())),
    })
}
