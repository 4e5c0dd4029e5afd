//! The VM that MAAS would compose, and what it takes from a VM host.

use super::storage;
use crate::estate::{Host, MEMORY, Text, VCPU, VmHost};
use crate::placement::inventory;
use crate::placement::refusal::Refusal;

pub(super) const LEAST_MEMORY: u64 = 1024;

pub(in crate::placement) struct Vm {
    pub cores: u64,
    pub memory_mib: u64,
    pub(super) volumes: Vec<storage::Volume>,
    /// Of those that are asked for, the first by alphabet.
    pub(super) architecture: Option<Text>,
}

impl Vm {
    pub fn architecture_on<'a>(&'a self, host: &'a Host) -> Option<&'a Text> {
        self.architecture.as_ref().or(host.vm_host()?.architectures.first())
    }

    /// How many bytes it takes from each of the host's storage pools.
    pub fn bytes_by_pool(&self, host: &VmHost) -> Vec<u64> {
        storage::bytes_by_pool(&self.volumes, &host.storage).unwrap_or_default()
    }

    /// How many fit on the host. If none does, the error says why.
    pub fn how_many_fit(&self, host: &Host) -> Result<usize, Refusal> {
        let fitting =
            |class: &str, least, needed| match host.inventories.iter().find(|inventory| inventory.class == class) {
                None => Err(Refusal::NoInventory { class: class.into() }),
                Some(inventory) if needed < least => {
                    Err(Refusal::TooSmall { class: inventory.class.clone(), least, needed })
                }
                Some(inventory) => inventory::how_many_fit(inventory, needed),
            };
        let times = fitting(VCPU, 1, self.cores)?.min(fitting(MEMORY, LEAST_MEMORY, self.memory_mib)?);
        Ok(times.min(storage::how_many_fit(&self.volumes, host.vm_host().map_or(&[], |vm_host| &vm_host.storage))?))
    }
}
