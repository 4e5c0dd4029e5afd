//! Rows of `pods/` and `virtual-machines/`.

use serde::Deserialize;

use super::{LabelIds, Named, sorted};
use crate::estate::{
    self, DISK, Host, HostDetail, HostState, Inventory, Limits, MAAS_DEFAULT, MEMORY, Text, VCPU, VmHost,
};

const SMALLEST_VM_MIB: u64 = 1024;

#[derive(Deserialize)]
pub struct Pod {
    id: u64,
    name: Text,
    #[serde(rename = "type")]
    kind: Option<Text>,
    version: Option<Text>,
    zone: Option<Named>,
    pool: Option<Named>,
    host: Option<HostMachine>,
    tags: Option<Vec<Text>>,
    architectures: Option<Vec<Text>>,
    total: Amounts,
    used: Amounts,
    cpu_over_commit_ratio: Option<f64>,
    memory_over_commit_ratio: Option<f64>,
    storage_pools: Option<Vec<StoragePool>>,
}

#[derive(Deserialize)]
struct HostMachine {
    system_id: Option<Text>,
}

/// MAAS writes -1 for what it has not discovered.
#[derive(Deserialize)]
struct Amounts {
    cores: Option<i64>,
    memory: Option<i64>,
    local_storage: Option<i64>,
}

#[derive(Deserialize)]
struct StoragePool {
    name: Option<Text>,
    available: Option<i64>,
    default: Option<bool>,
}

#[derive(PartialEq, Deserialize)]
pub struct VirtualMachine {
    pub id: u64,
    pub bmc_id: Text,
    /// Not a system id. Null for a VM that MAAS does not manage.
    pub machine_id: Option<u64>,
    unpinned_cores: Option<u64>,
    memory: Option<u64>,
}

/// A host's power settings. Of the certificate and the private key, only whether they are set is kept.
#[derive(Deserialize)]
pub struct HostParameters {
    #[serde(default, deserialize_with = "is_set")]
    certificate: bool,
    #[serde(default, deserialize_with = "is_set")]
    key: bool,
}

impl HostParameters {
    /// MAAS makes a new certificate only when it has neither a certificate nor a key.
    pub fn has_certificate(&self) -> bool {
        self.certificate || self.key
    }
}

/// Takes a value of any type, so that no decoding error can quote it.
fn is_set<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(serde_json::Value::deserialize(deserializer)?.as_str().is_some_and(|text| !text.is_empty()))
}

fn amount(figure: Option<i64>) -> u64 {
    figure.unwrap_or_default().max(0).unsigned_abs()
}

fn inventory(class: &str, physical: u64, ratio: Option<f64>, used: u64, min_unit: u64) -> Inventory {
    let ratio = ratio.unwrap_or(1.0);
    Inventory {
        class: class.into(),
        capacity: (physical as f64 * ratio) as u64,
        used,
        limits: Some(Limits { physical, ratio, min_unit, max_unit: physical, step: 1 }),
        traits: Vec::new(),
    }
}

impl Pod {
    pub fn into_row(self) -> (Text, (Host, LabelIds)) {
        let label_ids = LabelIds::of(self.zone.as_ref(), self.pool.as_ref());
        let Pod { total, used, .. } = self;
        let label = |named: Option<Named>| named.and_then(|named| named.name.filled()).unwrap_or(MAAS_DEFAULT.into());
        let storage = self.storage_pools.into_iter().flatten().map(|pool| estate::StoragePool {
            name: pool.name.unwrap_or_default(),
            free_bytes: amount(pool.available),
            default: pool.default.unwrap_or_default(),
        });
        let host = Host {
            id: self.id.to_string().into(),
            name: self.name,
            zone: label(self.zone),
            pools: vec![label(self.pool)],
            state: HostState::Up,
            inventories: vec![
                inventory(VCPU, amount(total.cores), self.cpu_over_commit_ratio, amount(used.cores), 1),
                inventory(
                    MEMORY,
                    amount(total.memory),
                    self.memory_over_commit_ratio,
                    amount(used.memory),
                    SMALLEST_VM_MIB,
                ),
                inventory(DISK, amount(total.local_storage) >> 30, None, amount(used.local_storage) >> 30, 1),
            ],
            detail: HostDetail::Maas(VmHost {
                kind: self.kind.unwrap_or_default(),
                version: self.version.and_then(Text::filled),
                machine: self.host.and_then(|host| host.system_id),
                tags: sorted(self.tags),
                architectures: self.architectures.unwrap_or_default(),
                storage: storage.collect(),
            }),
        };
        (host.id.clone(), (host, label_ids))
    }
}
