//! The fields that we use of Nova's and Placement's other replies.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::keystone::Entity;
use crate::cloud::http::or_default;
use crate::estate::{self, Access, HypervisorCounts, Limits, MemberLimit, Policy, Shape, Text};

/// Nova marks a migration as over before it removes the allocation on the old host.
const CLEAN_UP_MINUTES: i64 = 5;

/// A number that Nova may send as a string, or as an empty string for none.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Text")]
pub struct Size(pub u64);

impl TryFrom<Text> for Size {
    type Error = &'static str;

    fn try_from(text: Text) -> Result<Size, Self::Error> {
        text.filled().map_or(Ok(0), |digits| digits.parse()).map(Size).map_err(|_| "a size is not a number")
    }
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Hypervisor {
    pub id: Text,
    pub hypervisor_hostname: Text,
    pub service: ServiceName,
    #[serde(default)]
    pub hypervisor_type: Text,
    pub hypervisor_version: Option<u64>,
    #[serde(default, rename = "cpu_info", deserialize_with = "architecture")]
    pub architecture: Option<Text>,
    vcpus: Option<i64>,
    vcpus_used: Option<i64>,
    free_ram_mb: Option<i64>,
    free_disk_gb: Option<i64>,
    disk_available_least: Option<i64>,
}

/// `cpu_info` is an object, or with some drivers a string that holds one.
fn architecture<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Text>, D::Error> {
    let info = Value::deserialize(deserializer)?;
    let info = info.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(info);
    Ok(info["arch"].as_str().and_then(|name| Text::from(name).filled()))
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct ServiceName {
    pub host: Text,
}

impl Hypervisor {
    pub fn counts(&self) -> Option<HypervisorCounts> {
        Some(HypervisorCounts {
            vcpus: self.vcpus?,
            vcpus_used: self.vcpus_used?,
            free_ram_mib: self.free_ram_mb?,
            free_disk_gb: self.free_disk_gb?.min(self.disk_available_least.unwrap_or(i64::MAX)),
        })
    }
}

#[derive(PartialEq, Deserialize)]
pub struct ComputeService {
    #[serde(default)]
    pub id: Text,
    #[serde(default)]
    pub forced_down: bool,
    pub binary: Text,
    pub host: Text,
    pub status: Text,
    #[serde(default)]
    pub state: Text,
    #[serde(default)]
    pub zone: Text,
    #[serde(default)]
    pub disabled_reason: Text,
}

impl ComputeService {
    pub fn is_in_down_cell(&self) -> bool {
        self.status == "UNKNOWN"
    }
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Aggregate {
    pub uuid: Text,
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub hosts: Vec<Text>,
    #[serde(deserialize_with = "or_default")]
    pub metadata: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
pub struct Zone {
    #[serde(rename = "zoneName")]
    pub name: Text,
}

#[derive(Deserialize)]
pub struct Flavor {
    pub id: Text,
    name: Text,
    vcpus: u64,
    ram: u64,
    disk: u64,
    #[serde(default)]
    swap: Size,
    #[serde(default, rename = "OS-FLV-EXT-DATA:ephemeral")]
    ephemeral: Size,
    #[serde(rename = "os-flavor-access:is_public")]
    pub is_public: Option<bool>,
    /// Not in the list before 2.61.
    pub extra_specs: Option<BTreeMap<Text, Text>>,
}

impl Flavor {
    pub fn with(self, access: Access) -> estate::Flavor {
        let shape = Shape {
            name: self.name,
            vcpus: self.vcpus,
            ram_mib: self.ram,
            root_gb: self.disk,
            ephemeral_gb: self.ephemeral.0,
            swap_mib: self.swap.0,
            specs: self.extra_specs.unwrap_or_default(),
        };
        estate::Flavor { id: self.id, shape: Arc::new(shape), access }
    }
}

#[derive(Deserialize)]
pub struct Specs {
    pub extra_specs: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
pub struct Grant {
    pub tenant_id: Text,
}

#[derive(Deserialize)]
pub struct Group {
    id: Text,
    #[serde(default)]
    name: Text,
    #[serde(default)]
    project_id: Text,
    policy: Option<Text>,
    /// In place of `policy` before 2.64.
    #[serde(default, deserialize_with = "or_default")]
    policies: Vec<Text>,
    #[serde(default, deserialize_with = "or_default")]
    rules: Rules,
    #[serde(deserialize_with = "or_default")]
    members: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rules {
    max_server_per_host: Size,
}

impl Group {
    /// `None` for a policy that no scheduler enforces, such as the old `legacy`.
    pub fn known(mut self) -> Option<estate::Group> {
        let per_host = usize::try_from(self.rules.max_server_per_host.0).ok()?.max(1);
        let all = [Policy::Affinity, Policy::AntiAffinity { per_host }, Policy::SoftAffinity, Policy::SoftAntiAffinity];
        let name = self.policy.as_ref().or(self.policies.first())?;
        let policy = all.into_iter().find(|policy| name == policy.name())?;
        self.members.sort();
        Some(estate::Group { id: self.id, name: self.name, project: self.project_id, policy, members: self.members })
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Migration {
    /// Its name as a consumer in Placement. Not shown before 2.59.
    #[serde(default)]
    pub uuid: Text,
    pub id: u64,
    pub instance_uuid: Text,
    pub status: Text,
    #[serde(default)]
    pub migration_type: Text,
    #[serde(default)]
    pub source_compute: Text,
    #[serde(default)]
    pub dest_compute: Text,
    #[serde(default)]
    pub created_at: Text,
    /// In UTC, with no zone written.
    #[serde(default)]
    updated_at: Text,
}

impl Migration {
    /// Whether the server reached its new host. A resize that waits to be confirmed has.
    pub fn has_arrived(&self) -> bool {
        matches!(self.status.as_str(), "completed" | "confirmed" | "confirming" | "finished" | "done")
            && self.source_compute != self.dest_compute
    }

    pub fn may_hold_room(&self, now: Timestamp) -> bool {
        let ended = format!("{}Z", self.updated_at).parse();
        !self.is_over() || ended.is_ok_and(|ended| now.duration_since(ended).as_mins() < CLEAN_UP_MINUTES)
    }

    pub fn is_over(&self) -> bool {
        matches!(
            self.status.as_str(),
            "completed" | "confirmed" | "reverted" | "cancelled" | "error" | "failed" | "done"
        )
    }
}

#[derive(Deserialize)]
pub struct User {
    pub user: Entity,
}

#[derive(Deserialize)]
pub struct Quotas {
    quota_set: QuotaSet,
}

#[derive(Deserialize)]
struct QuotaSet {
    instances: Allowance,
    cores: Allowance,
    ram: Allowance,
    server_group_members: Option<Allowance>,
}

#[derive(Deserialize)]
struct Allowance {
    /// -1 is unlimited.
    limit: i64,
    in_use: i64,
    #[serde(default)]
    reserved: i64,
}

impl Quotas {
    pub fn headroom(&self) -> estate::Quota {
        let left = |of: &Allowance| {
            let taken = of.in_use.saturating_add(of.reserved).max(0).unsigned_abs();
            u64::try_from(of.limit).ok().map(|limit| limit.saturating_sub(taken))
        };
        let set = &self.quota_set;
        let [cores, ram_mib] = [&set.cores, &set.ram].map(|of| left(of).filter(|_| of.limit != 0));
        let in_doubt = set.cores.limit == 0 || set.ram.limit == 0;
        let group_members = set.server_group_members.as_ref().map_or(MemberLimit::Unknown, |members| {
            u64::try_from(members.limit).map_or(MemberLimit::Unlimited, MemberLimit::Most)
        });
        let most = |of: &Allowance| u64::try_from(of.limit).ok();
        let limits = Some(estate::QuotaLimits {
            servers: most(&set.instances),
            cores: cores.and(most(&set.cores)),
            ram_mib: ram_mib.and(most(&set.ram)),
        });
        estate::Quota { servers: left(&set.instances), cores, ram_mib, in_doubt, group_members, limits }
    }
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Provider {
    pub uuid: Text,
    pub name: Text,
    pub generation: u64,
    root_provider_uuid: Option<Text>,
}

impl Provider {
    pub fn root(&self) -> &Text {
        self.root_provider_uuid.as_ref().unwrap_or(&self.uuid)
    }
}

#[derive(Deserialize)]
pub struct Candidates {
    pub provider_summaries: BTreeMap<Text, Summary>,
}

#[derive(Deserialize)]
pub struct Summary {
    pub resources: BTreeMap<Text, Level>,
    pub traits: Vec<Text>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub struct Level {
    pub capacity: u64,
    pub used: u64,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Inventories {
    #[serde(rename = "resource_provider_generation")]
    pub generation: u64,
    pub inventories: BTreeMap<Text, Inventory>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub struct Inventory {
    total: u64,
    reserved: u64,
    allocation_ratio: f64,
    min_unit: u64,
    max_unit: u64,
    step_size: u64,
}

impl Inventory {
    pub fn limits(&self) -> Limits {
        Limits {
            physical: self.total.saturating_sub(self.reserved),
            ratio: self.allocation_ratio,
            min_unit: self.min_unit,
            max_unit: self.max_unit,
            step: self.step_size.max(1),
        }
    }

    pub fn capacity(&self) -> u64 {
        (self.limits().physical as f64 * self.allocation_ratio) as u64
    }
}

#[derive(Deserialize)]
pub struct Usages {
    pub usages: BTreeMap<Text, u64>,
}

#[derive(Deserialize)]
pub struct ProviderAggregates {
    pub aggregates: Vec<Text>,
}

#[derive(Deserialize)]
pub struct Traits {
    pub traits: Vec<Text>,
}

#[derive(Deserialize)]
pub struct Allocations {
    /// Only a provider's list has it.
    #[serde(default)]
    pub resource_provider_generation: u64,
    pub allocations: BTreeMap<Text, Allocation>,
}

#[derive(Deserialize)]
pub struct Allocation {
    pub resources: BTreeMap<Text, u64>,
}
