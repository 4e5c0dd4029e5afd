//! The Nova scheduler's settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Text;

pub const SPECS_FILTER: &str = "AggregateInstanceExtraSpecsFilter";
pub const TENANT_FILTER: &str = "AggregateMultiTenancyIsolation";
pub const ZONE_FILTER: &str = "AvailabilityZoneFilter";
pub const ALL_WEIGHERS: &str = "nova.scheduler.weights.all_weighers";
pub const DEFAULT_FILTERS: [&str; 5] = [
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
];

/// The compute microversion of Wallaby, the last release that reads the scheduler's options from `[DEFAULT]`.
const LAST_VERSION_WITH_OLD_NAMES: u16 = 88;

/// The options have their names from nova.conf, and the defaults are Nova's.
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

    // Snapshots of version 0.1.0 lack the options from here on: see `Coverage::Basic`.
    /// Python paths, such as `nova.scheduler.weights.ram.RAMWeigher`.
    pub weight_classes: Vec<Text>,
    pub max_io_ops_per_host: usize,
    pub max_placement_results: usize,
    pub query_placement_for_routed_network_aggregates: bool,
    pub skip_hypervisor_version_check_on_lm: bool,
    pub pci_in_placement: bool,
    /// `[pci] alias`. Several may have one name, and then a device may match any of them.
    pub pci_aliases: Vec<PciAlias>,
    pub image_metadata_prefilter: bool,
    pub query_placement_for_image_type_support: bool,
    pub image_properties_default_architecture: Option<Text>,
    /// Each is `PROPERTY=WEIGHT`.
    pub image_props_weight_setting: Vec<Text>,
    pub aggregate_image_properties_isolation_namespace: Option<Text>,
    pub aggregate_image_properties_isolation_separator: Text,
    pub isolated_hosts: Vec<Text>,
    /// Image ids.
    pub isolated_images: Vec<Text>,
    pub restrict_isolated_hosts_to_isolated_images: bool,
    pub blazar: Blazar,

    #[serde(default)]
    pub coverage: Coverage,
    /// The settings of a Nova that ignores the options' old names in `[DEFAULT]`, if they differ from these.
    pub without_old_names: Option<Box<Scheduler>>,
}

/// How much of the scheduler's real configuration these settings are known to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    /// They come from a snapshot that stored only the options up to `multipliers`. The others are unknown.
    #[default]
    Basic,
    Full,
    /// The nova.conf sets no scheduler option, so it may be a compute node's and not the scheduler's.
    NoSchedulerOptions,
}

/// A name that flavors use in `pci_passthrough:alias`. The fields are as nova.conf has them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PciAlias {
    pub name: Text,
    pub vendor_id: Option<Text>,
    pub product_id: Option<Text>,
    pub device_type: Option<Text>,
    pub numa_policy: Option<Text>,
    pub resource_class: Option<Text>,
    /// With commas between them.
    pub traits: Option<Text>,
    pub live_migratable: Option<Text>,
}

/// The options of BlazarFilter, from `[blazar:physical:host]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Blazar {
    pub aggregate_freepool_name: Text,
    pub allow_preemptibles: bool,
    pub preemptible_aggregate: Text,
    /// The aggregate metadata key that names the project which owns a reservation.
    pub blazar_owner: Text,
    pub blazar_az_prefix: Text,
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
            weight_classes: vec![ALL_WEIGHERS.into()],
            max_io_ops_per_host: 8,
            max_placement_results: 1000,
            query_placement_for_routed_network_aggregates: false,
            skip_hypervisor_version_check_on_lm: false,
            pci_in_placement: false,
            pci_aliases: Vec::new(),
            image_metadata_prefilter: false,
            query_placement_for_image_type_support: false,
            image_properties_default_architecture: None,
            image_props_weight_setting: Vec::new(),
            aggregate_image_properties_isolation_namespace: None,
            aggregate_image_properties_isolation_separator: ".".into(),
            isolated_hosts: Vec::new(),
            isolated_images: Vec::new(),
            restrict_isolated_hosts_to_isolated_images: true,
            blazar: Blazar::default(),
            coverage: Coverage::Full,
            without_old_names: None,
        }
    }
}

impl Default for Blazar {
    fn default() -> Self {
        Blazar {
            aggregate_freepool_name: "freepool".into(),
            allow_preemptibles: false,
            preemptible_aggregate: "freepool".into(),
            blazar_owner: "blazar:owner".into(),
            blazar_az_prefix: "blazar_".into(),
        }
    }
}

impl Scheduler {
    pub fn runs(&self, filter: &str) -> bool {
        self.enabled_filters.iter().any(|name| name == filter)
    }

    /// `name` is that of one of Nova's own weighers, such as `RAMWeigher`.
    pub fn has_weigher(&self, name: &str) -> bool {
        self.weight_classes.iter().any(|path| path == ALL_WEIGHERS || path.rsplit('.').next() == Some(name))
    }

    /// The settings that a Nova with this compute microversion gets from the same nova.conf.
    pub fn at_version(&self, microversion: u16) -> &Scheduler {
        self.without_old_names.as_deref().filter(|_| microversion > LAST_VERSION_WITH_OLD_NAMES).unwrap_or(self)
    }
}
