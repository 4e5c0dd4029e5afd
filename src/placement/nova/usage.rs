//! What a server uses on its host, and how to add that to the host's figures or take it away.

use std::sync::Arc;

use super::needs::Need;
use crate::estate::{DISK, Host, HostDetail, Inventory, Server, Shape, Text};
use crate::placement::inventory;

/// The server that a request would create.
#[derive(Clone)]
pub(in crate::placement) struct NewServer {
    pub server: Server,
    pub usage: Usage,
    pub project: Option<Text>,
    pub group_id: Option<Text>,
}

#[derive(Clone)]
pub(in crate::placement) struct Usage {
    pub(super) shape: Arc<Shape>,
    pub(super) needs: Vec<Need>,
}

impl Usage {
    /// Each resource class with its amount.
    pub fn amounts(&self) -> impl Iterator<Item = (&Text, u64)> {
        self.needs.iter().map(|need| (&need.class, need.amount))
    }

    /// Adds this many servers. Disk that the host itself lacks comes from `shared_disk`.
    pub fn add(&self, servers: usize, host: &mut Host, mut shared_disk: Option<&mut Inventory>) {
        for need in &self.needs {
            let own = need.provider_positions(host);
            let providers = host.inventories.iter_mut().enumerate().filter(|(at, _)| own.contains(at));
            let shared = shared_disk.as_deref_mut().filter(|_| need.class == DISK);
            let mut left = servers;
            for provider in providers.map(|(_, provider)| provider).chain(shared) {
                let taken = inventory::how_many_fit(provider, need.amount).unwrap_or(0).min(left);
                provider.used += need.amount * taken as u64;
                left -= taken;
            }
        }
        self.add_to_counts(servers, host);
    }

    /// Changes only Nova's own counts, which its weighers read.
    pub fn add_to_counts(&self, servers: usize, host: &mut Host) {
        if let HostDetail::Nova(compute) = &mut host.detail
            && let Some(counts) = &mut compute.counts
        {
            let total = |each: u64| each.saturating_mul(servers as u64);
            let Shape { vcpus, ram_mib, root_gb, ephemeral_gb, .. } = *self.shape;
            counts.vcpus_used = counts.vcpus_used.saturating_add_unsigned(total(vcpus));
            counts.free_ram_mib = counts.free_ram_mib.saturating_sub_unsigned(total(ram_mib));
            counts.free_disk_gb =
                counts.free_disk_gb.saturating_sub_unsigned(total(root_gb.saturating_add(ephemeral_gb)));
        }
    }

    /// Takes one server away. Its allocation was not read, so it is assumed to be on the fullest provider.
    pub fn remove(&self, host: &mut Host, mut shared_disk: Option<&mut Inventory>) {
        for need in &self.needs {
            let own = host.inventories.iter_mut().filter(|provider| provider.class == need.class);
            let shared = shared_disk.as_deref_mut().filter(|_| need.class == DISK);
            let fullest = own.max_by_key(|provider| provider.used);
            let holder = fullest.filter(|provider| provider.used >= need.amount || shared.is_none()).or(shared);
            if let Some(provider) = holder {
                provider.used = provider.used.saturating_sub(need.amount);
            }
        }
        self.remove_from_counts(host);
    }

    pub fn remove_from_counts(&self, host: &mut Host) {
        if let HostDetail::Nova(compute) = &mut host.detail
            && let Some(counts) = &mut compute.counts
        {
            counts.vcpus_used = counts.vcpus_used.saturating_sub_unsigned(self.shape.vcpus);
            counts.free_ram_mib = counts.free_ram_mib.saturating_add_unsigned(self.shape.ram_mib);
            counts.free_disk_gb =
                counts.free_disk_gb.saturating_add_unsigned(self.shape.root_gb.saturating_add(self.shape.ephemeral_gb));
        }
    }
}
