//! The Nova scheduler's settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Text;

pub const SPECS_FILTER: &str = "AggregateInstanceExtraSpecsFilter";
pub const TENANT_FILTER: &str = "AggregateMultiTenancyIsolation";
pub const ZONE_FILTER: &str = "AvailabilityZoneFilter";
pub const DEFAULT_FILTERS: [&str; 5] = [
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
];

/// The fields have their names from nova.conf, and the defaults are Nova's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scheduler {
    pub enabled_filters: Vec<Text>,
    pub limit_tenants_to_placement_aggregate: bool,
    pub placement_aggregate_required_for_tenants: bool,
    pub enable_isolated_aggregate_filtering: bool,
    pub default_schedule_zone: Option<Text>,
    pub host_subset_size: usize,
    pub max_instances_per_host: usize,
    /// By option name, such as `ram_weight_multiplier`.
    pub multipliers: BTreeMap<Text, f64>,
}

impl Default for Scheduler {
    fn default() -> Self {
        Scheduler {
            enabled_filters: DEFAULT_FILTERS.map(Text::from).into(),
            limit_tenants_to_placement_aggregate: false,
            placement_aggregate_required_for_tenants: false,
            enable_isolated_aggregate_filtering: false,
            default_schedule_zone: None,
            host_subset_size: 1,
            max_instances_per_host: 50,
            multipliers: BTreeMap::new(),
        }
    }
}

impl Scheduler {
    pub fn runs(&self, filter: &str) -> bool {
        self.enabled_filters.iter().any(|name| name == filter)
    }
}
