//! What only MAAS has.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Text;

/// The zone of every composed VM, and the zone and pool of whatever nobody has placed.
pub const MAAS_DEFAULT: &str = "default";

/// A list is `None` when it could not be read, so that nothing is checked against it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Maas {
    pub version: Text,
    pub tags: Option<Vec<Text>>,
    pub spaces: Option<Vec<Space>>,
    pub subnets: Option<Vec<Subnet>>,
    /// Those with a boot image, as `amd64/generic`.
    pub architectures: Option<Vec<Text>>,
    #[serde(default)]
    pub images: Option<Vec<BootImage>>,
    pub erases_on_release: Option<bool>,
    /// The `maas` client's profile, for the commands that we print.
    pub profile: Option<Text>,
    /// The names of zones and of pools, by id. They tell a rename from a move. Empty in old snapshots.
    #[serde(default)]
    pub zone_names: Arc<BTreeMap<Text, Text>>,
    #[serde(default)]
    pub pool_names: Arc<BTreeMap<Text, Text>>,
    /// The controllers that carry VM hosts, by system id. No list of machines has them.
    #[serde(default)]
    pub controllers: BTreeMap<Text, Vec<Interface>>,
    #[serde(skip)]
    pub part: PartRead,
}

/// What a command has read, when it has not read every machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartRead {
    /// The Ready machines that do not match the request were not read.
    pub has_only_matching: bool,
    /// If not empty, no Ready machine of another zone was read.
    pub ready_zones: Vec<Text>,
    /// The machines to be released were read with their peers, and with enough Ready machines to judge a replacement.
    pub has_peers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BootImage {
    /// Such as `ubuntu/noble`.
    pub name: Text,
    pub architectures: Vec<Text>,
}

impl Maas {
    /// False when its version is unknown.
    pub fn is_before(&self, version: [u32; 2]) -> bool {
        let mut numbers = self.version.split('.').map_while(|number| number.parse::<u32>().ok());
        numbers.next().zip(numbers.next()).is_some_and(|own| <[u32; 2]>::from(own) < version)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Space {
    pub id: Text,
    pub name: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subnet {
    pub id: u64,
    pub name: Text,
    pub cidr: Text,
    pub space: Text,
    pub vid: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MaasMachine {
    pub status_code: u8,
    pub domain: Text,
    pub architecture: Text,
    pub power_type: Text,
    pub power_state: Text,
    pub cpu_mhz: u64,
    pub commissioned: bool,
    pub interfaces: Vec<Interface>,
    pub disks: Vec<Disk>,
    /// Only the websocket's row has been read. It has no annotations, disks or interfaces, and its memory is rounded
    /// down to whole GiB. Only an estate that is still loading has such machines.
    #[serde(skip)]
    pub is_summary: bool,
}

impl MaasMachine {
    pub fn is_broken(&self) -> bool {
        self.status_code == 8
    }

    /// Reserved, Deployed, Deploying, Allocated, and failed deployment, releasing or disk erasing.
    pub fn is_releasable(&self) -> bool {
        matches!(self.status_code, 5 | 6 | 9 | 10 | 11 | 13 | 15)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interface {
    pub name: Text,
    pub kind: Text,
    pub tags: Vec<Text>,
    pub link_speed: u64,
    pub vlan: Option<Vlan>,
    pub subnets: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vlan {
    pub vid: u16,
    pub fabric: Text,
    pub space: Text,
    pub dhcp: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Disk {
    pub bytes: u64,
    pub tags: Vec<Text>,
    pub role: DiskRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DiskRole {
    Root,
    /// No partition table and no filesystem.
    Blank,
    Used,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VmHost {
    pub kind: Text,
    /// Of LXD or libvirt. `None` in old snapshots.
    #[serde(default)]
    pub version: Option<Text>,
    /// The system id of the machine that it runs on, if MAAS knows it.
    pub machine: Option<Text>,
    pub tags: Vec<Text>,
    pub architectures: Vec<Text>,
    pub storage: Vec<StoragePool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoragePool {
    pub name: Text,
    pub free_bytes: u64,
    pub default: bool,
}
