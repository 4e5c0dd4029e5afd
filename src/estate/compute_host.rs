//! A Nova compute host, and the aggregates that it is in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Inventory, Text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Aggregate {
    pub name: Text,
    pub metadata: BTreeMap<Text, Text>,
}

impl Aggregate {
    pub fn zone(&self) -> Option<&Text> {
        self.metadata.get("availability_zone").filter(|zone| !zone.is_empty())
    }

    /// The project ids in its `filter_tenant_id*` keys.
    pub fn tenants(&self) -> impl Iterator<Item = &str> {
        let keys = self.metadata.iter().filter(|(key, _)| key.starts_with("filter_tenant_id"));
        keys.flat_map(|(_, ids)| ids.split(',').map(str::trim))
    }

    pub fn is_free_pool(&self) -> bool {
        self.name == "freepool"
    }

    /// Blazar names it after a reservation of hosts or of instances.
    pub fn is_reservation(&self) -> bool {
        self.is_host_reservation() || self.metadata.contains_key("reservation")
    }

    /// Blazar gives a host reservation a zone of its own, which is no place.
    pub fn is_host_reservation(&self) -> bool {
        self.zone().is_some_and(|zone| zone.starts_with("blazar_") || zone.starts_with("blazar:"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ComputeHost {
    /// The name in aggregates and on servers.
    pub service: Text,
    pub node: Text,
    pub aggregates: Vec<Arc<Aggregate>>,
    /// The names of those aggregates that the scheduler asks Placement about, and in which Placement lacks this host.
    #[serde(default)]
    pub unmirrored: Vec<Text>,
    /// Sorted. Most hosts have the same, so they share one list.
    pub traits: Arc<[Text]>,
    pub hypervisor_type: Text,
    pub hypervisor_version: u64,
    /// The `arch` in its `cpu_info`, such as `x86_64`.
    #[serde(default)]
    pub architecture: Option<Text>,
    /// The compute node's UUID, if the provider with its name has another one. The scheduler cannot use such a host.
    #[serde(default)]
    pub other_node_id: Option<Text>,
    /// Equal for the hosts of one cell. `None` when that is not known.
    #[serde(default)]
    pub cell: Option<usize>,
    /// Nova's own counts, which its weighers read instead of Placement's.
    pub counts: Option<HypervisorCounts>,
    /// `None` in old snapshots.
    #[serde(default)]
    pub service_status: Option<ServiceStatus>,
    /// The providers below the host's own. `None` in old snapshots.
    #[serde(default)]
    pub child_providers: Option<Vec<ChildProvider>>,
}

/// What an admin has set on the compute service. A host that is down can also be disabled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServiceStatus {
    pub is_disabled: bool,
    pub disabled_reason: Option<Text>,
    pub is_forced_down: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildProvider {
    pub id: Text,
    pub name: Text,
    pub inventories: Vec<Inventory>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HypervisorCounts {
    pub vcpus: i64,
    pub vcpus_used: i64,
    pub free_ram_mib: i64,
    pub free_disk_gb: i64,
}

impl ComputeHost {
    /// Whether it is a bare-metal node.
    pub fn is_ironic(&self) -> bool {
        self.hypervisor_type == "ironic"
    }

    pub fn has_trait(&self, name: &str) -> bool {
        self.traits.binary_search_by(|own| own.as_str().cmp(name)).is_ok()
    }

    /// The comma-split values of `key` in all of its aggregates.
    pub fn metadata<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let values = self.aggregates.iter().filter_map(move |aggregate| aggregate.metadata.get(key));
        values.flat_map(|values| values.split(',').map(str::trim))
    }
}
