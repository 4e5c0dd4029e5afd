//! What only OpenStack has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Access, Aggregate, DEFAULT_FILTERS, Host, Image, Inventory, Mismatch, OpenMigration, Scheduler, Text, UnmappedHost,
    ZONE_FILTER,
};

/// The first microversion that shows the zone that a server asked for.
pub const PINNED_ZONE_VERSION: u16 = 96;
/// Xena's. Before it, the zone filter was among the default filters.
const PLACEMENT_ZONES_VERSION: u16 = 90;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Nova {
    /// The N of the microversion 2.N in use.
    pub microversion: u16,
    /// False when the account may not list hosts, or Placement could not be read.
    pub sees_hosts: bool,
    /// The zone of hosts that are in no zone aggregate.
    pub default_zone: Text,
    pub aggregates: Vec<Arc<Aggregate>>,
    pub flavors: Vec<Flavor>,
    /// `None` when Glance is missing, forbidden or not read yet, and in old snapshots.
    #[serde(default)]
    pub images: Option<Arc<[Image]>>,
    pub groups: Vec<Group>,
    /// The id of the user who is logged in.
    #[serde(default)]
    pub user_id: Option<Text>,
    /// Names by id.
    pub projects: BTreeMap<Text, Text>,
    /// By project id, for the projects whose quota was read.
    pub quotas: BTreeMap<Text, Quota>,
    /// By project id and then user id, for the users whose own quota was read.
    #[serde(default)]
    pub user_quotas: BTreeMap<Text, BTreeMap<Text, Quota>>,
    /// Names by id: of the user who is logged in, and of those that requests have named.
    #[serde(default)]
    pub users: BTreeMap<Text, Text>,
    /// The last completed move of each server, by server id.
    pub moves: BTreeMap<Text, Move>,
    /// By server id.
    #[serde(default)]
    pub open_migrations: BTreeMap<Text, OpenMigration>,
    pub leaks: Vec<Leak>,
    /// `None` when the allocations could not be compared with the servers, and in old snapshots.
    #[serde(default)]
    pub mismatches: Option<Vec<Mismatch>>,
    /// They are not among the estate's hosts, but the scheduler can choose them.
    #[serde(default)]
    pub unmapped_hosts: Vec<UnmappedHost>,
    #[serde(default)]
    pub shared_disks: Vec<SharedDisk>,
    /// Known only when the user gave it: no API shows it.
    pub scheduler: Option<Scheduler>,
}

impl Nova {
    pub fn project_name<'a>(&'a self, id: &'a Text) -> &'a Text {
        self.projects.get(id).unwrap_or(id)
    }

    /// Removes every limit on servers, cores and RAM, so that only the hosts' room counts.
    pub fn lift_quotas(&mut self) {
        for quota in self.quotas.values_mut().chain(self.user_quotas.values_mut().flat_map(BTreeMap::values_mut)) {
            (quota.servers, quota.cores, quota.ram_mib) = (None, None, None);
        }
    }

    /// The position of the shared disk with the most room that a host can use.
    pub fn shared_disk(&self, host: &Host) -> Option<usize> {
        let usable = self.shared_disks.iter().enumerate().filter(|(_, disk)| disk.hosts.contains(&host.id));
        usable.max_by_key(|(_, disk)| disk.inventory.free()).map(|(position, _)| position)
    }

    /// Whether the scheduler has its old zone filter. Without it, zones are left to Placement.
    pub fn filters_zones(&self) -> bool {
        match self.scheduler.as_ref().filter(|settings| settings.enabled_filters != DEFAULT_FILTERS) {
            Some(settings) => settings.runs(ZONE_FILTER),
            None => self.microversion < PLACEMENT_ZONES_VERSION,
        }
    }

    pub fn asks_placement_for_zones(&self) -> bool {
        self.microversion >= PLACEMENT_ZONES_VERSION || !self.filters_zones()
    }

    /// Whether asking for `zone` constrains the scheduler. For Placement, only a zone with an aggregate does.
    pub fn zone_binds(&self, zone: &str) -> bool {
        if self.filters_zones() {
            true
        } else if self.sees_hosts {
            self.aggregates.iter().any(|aggregate| aggregate.zone().is_some_and(|name| name == zone))
        } else {
            self.default_zone != zone
        }
    }
}

/// A flavor's size and specs. A server keeps those that it was booted with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub name: Text,
    pub vcpus: u64,
    pub ram_mib: u64,
    pub root_gb: u64,
    pub ephemeral_gb: u64,
    pub swap_mib: u64,
    pub specs: BTreeMap<Text, Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flavor {
    pub id: Text,
    pub shape: Arc<Shape>,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub shape: Arc<Shape>,
    pub pinned_zone: Option<Text>,
    pub node: Option<Text>,
    /// Equal for a project's servers on one host, and shown even to those who may not see hosts.
    pub host_key: Option<Text>,
    pub task: Option<Text>,
    pub lock_reason: Option<Text>,
    pub boots_from_volume: bool,
    /// The id of its image. `None` when it boots from a volume, and in old snapshots.
    #[serde(default)]
    pub image: Option<Text>,
    /// The id of the user who created it. `None` in old snapshots.
    #[serde(default)]
    pub user_id: Option<Text>,
    pub security_groups: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub id: Text,
    pub name: Text,
    pub project: Text,
    pub policy: Policy,
    pub members: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    Affinity,
    AntiAffinity { per_host: usize },
    SoftAffinity,
    SoftAntiAffinity,
}

impl Policy {
    pub fn name(self) -> &'static str {
        match self {
            Policy::Affinity => "affinity",
            Policy::AntiAffinity { .. } => "anti-affinity",
            Policy::SoftAffinity => "soft-affinity",
            Policy::SoftAntiAffinity => "soft-anti-affinity",
        }
    }
}

/// Its three figures are what is left. `None` is unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub servers: Option<u64>,
    pub cores: Option<u64>,
    pub ram_mib: Option<u64>,
    /// It shows 0 for cores or RAM. With unified limits, so does a limit that nobody has set and Nova does not enforce.
    #[serde(default)]
    pub in_doubt: bool,
    #[serde(default)]
    pub group_members: MemberLimit,
    /// `None` in old snapshots.
    #[serde(default)]
    pub limits: Option<QuotaLimits>,
}

/// The most that may be used. `None` is unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuotaLimits {
    pub servers: Option<u64>,
    pub cores: Option<u64>,
    pub ram_mib: Option<u64>,
}

/// The most servers that one user may have in one server group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemberLimit {
    /// Old snapshots do not have it.
    #[default]
    Unknown,
    Unlimited,
    Most(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from: Text,
    pub to: Text,
}

/// Storage that several hosts draw on, and that is none of their inventories.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedDisk {
    pub name: Text,
    #[serde(rename = "stock")]
    pub inventory: Inventory,
    /// Their ids.
    pub hosts: BTreeSet<Text>,
}

/// An allocation whose consumer is neither a server nor a migration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    pub consumer: Text,
    pub host: Text,
    pub resources: BTreeMap<Text, u64>,
}
