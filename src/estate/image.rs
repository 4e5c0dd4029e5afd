//! An image in Glance.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Access, Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub id: Text,
    /// Several images may have one name.
    pub name: Text,
    /// Glance's word, such as `active`, `queued` or `deactivated`.
    pub status: Text,
    /// Who may boot it, besides an admin. Public and community images are `Public`. A private image lists its owner,
    /// and a shared one its owner and all its members, also those who have not accepted it.
    pub access: Access,
    /// Whether it is a community image or has `os_hidden`. Glance's usual list leaves it out, so only its id finds it.
    pub unlisted: bool,
    pub min_disk_gb: u64,
    pub min_ram_mib: u64,
    /// The size of the file, in bytes.
    pub size: Option<u64>,
    /// The size of the disk in the file, in bytes.
    pub virtual_size: Option<u64>,
    pub disk_format: Option<Text>,
    /// Those for which `Image::keeps_property` is true.
    pub properties: BTreeMap<Text, Text>,
}

impl Image {
    /// Whether a property can decide where a server goes. Others may be long or hold secrets, so they are not kept.
    pub fn keeps_property(key: &str) -> bool {
        let prefixes = ["hw_", "img_", "os_", "trait:", "hypervisor_", "vmware_"];
        let names = ["architecture", "vm_mode", "block_device_mapping"];
        let is_glances_own = key.starts_with("os_hash_") || key.starts_with("os_glance") || key == "os_hidden";
        names.contains(&key) || (prefixes.iter().any(|prefix| key.starts_with(prefix)) && !is_glances_own)
    }
}
