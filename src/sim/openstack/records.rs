//! What an OpenStack keeps, with builders for tests.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::sim::strings;

pub const VCPU: &str = "VCPU";
pub const PCPU: &str = "PCPU";
pub const MEMORY: &str = "MEMORY_MB";
pub const DISK: &str = "DISK_GB";
pub const VGPU: &str = "VGPU";
pub(super) const DELETING: &str = "deleting";
pub(super) const DELETED: &str = "DELETED";
pub const SOFT_DELETED: &str = "SOFT_DELETED";
pub(super) const DISABLED_TRAIT: &str = "COMPUTE_STATUS_DISABLED";
pub(super) const ZONE_KEY: &str = "availability_zone";

/// Amounts by resource class.
pub type Resources = Vec<(String, u64)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub id: String,
    pub name: String,
    /// `None` is unlimited.
    pub max_servers: Option<u64>,
    pub max_cores: Option<u64>,
    pub max_ram_mib: Option<u64>,
    /// `None` is Nova's default of 10.
    pub max_group_members: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub name: String,
    pub service_id: String,
    /// Its row in the database of its cell.
    pub number: usize,
    pub disabled_reason: Option<String>,
    pub down: bool,
    /// When it is down, an admin has marked it so.
    pub is_fenced: bool,
    /// Its cell does not answer, so Nova shows only a few fields of it and its servers.
    pub cell_down: bool,
    /// It is not mapped to a cell, so Nova leaves it out of the hypervisors.
    pub unmapped: bool,
    /// The hypervisor's uuid, if it was made again and is no longer its provider's.
    pub new_node_id: Option<String>,
    pub cell: usize,
    /// Every migration to it fails, as when its CPU differs.
    pub refuses_migrations: bool,
    pub hypervisor_type: String,
    pub hypervisor_version: u64,
    /// Its name and uuid are the hypervisor's.
    pub root: Provider,
    pub children: Vec<Provider>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provider {
    pub uuid: String,
    pub name: String,
    pub generation: u64,
    pub traits: Vec<String>,
    pub inventories: BTreeMap<String, Inventory>,
    /// By consumer.
    pub allocations: BTreeMap<String, Resources>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Inventory {
    pub total: u64,
    pub reserved: u64,
    pub min_unit: u64,
    pub max_unit: u64,
    pub step_size: u64,
    pub allocation_ratio: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aggregate {
    pub uuid: String,
    pub name: String,
    pub hosts: Vec<String>,
    pub metadata: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flavor {
    pub id: String,
    pub name: String,
    pub vcpus: u64,
    pub ram_mib: u64,
    pub root_gb: u64,
    pub ephemeral_gb: u64,
    pub swap_mib: u64,
    pub specs: BTreeMap<String, String>,
    /// The ids of the projects that may use it. `None` when it is public.
    pub projects: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// `OpenStackState::add_image` makes one.
    pub id: String,
    pub name: String,
    pub status: String,
    pub visibility: String,
    /// Projects' ids. `OpenStackState::add_image` also takes names.
    pub owner: String,
    pub members: Vec<String>,
    pub hidden: bool,
    pub min_disk_gb: u64,
    pub min_ram_mib: u64,
    pub properties: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    /// `OpenStackState::boot` makes one if it is empty.
    pub id: String,
    pub name: String,
    /// A project's id. `OpenStackState::boot` also takes a name.
    pub project: String,
    pub flavor: Arc<Flavor>,
    pub host: Option<String>,
    pub pinned_zone: Option<String>,
    pub status: String,
    pub status_before_move: Option<String>,
    pub task: Option<String>,
    pub fault: Option<String>,
    pub locked: bool,
    pub lock_reason: Option<String>,
    pub boots_from_volume: bool,
    /// An image's id. With `None`, it has the cloud's first image.
    pub image: Option<String>,
    pub metadata: BTreeMap<String, String>,
    pub tags: Vec<String>,
    pub security_groups: Vec<String>,
    pub address: Option<String>,
    pub created: Timestamp,
    pub updated: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub id: String,
    pub name: String,
    pub project: String,
    pub policy: String,
    pub max_per_host: Option<u64>,
    pub members: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Migration {
    pub uuid: String,
    pub server: String,
    pub from: String,
    pub to: String,
    pub status: String,
    pub kind: String,
    pub time: Timestamp,
}

impl Host {
    /// Up and enabled, with 32 cores at a ratio of 4, 128 GiB and 2,000 GB.
    pub fn new(name: &str) -> Host {
        let traits = strings(&["COMPUTE_NODE", "OWNER_NOVA"]);
        let root = Provider { name: name.into(), generation: 1, traits, ..Provider::default() };
        let host = Host {
            name: name.into(),
            hypervisor_type: "QEMU".into(),
            hypervisor_version: 8_002_002,
            root,
            ..Host::default()
        };
        host.with(VCPU, 32, 4.0).with(MEMORY, 131_072, 1.0).with(DISK, 2000, 1.0)
    }

    /// Sets one inventory.
    pub fn with(mut self, class: &str, total: u64, ratio: f64) -> Host {
        self.root.inventories.insert(class.into(), Inventory::new(total, ratio));
        self
    }

    /// Not overcommitted.
    pub fn size(self, cores: u64, memory_gib: u64) -> Host {
        self.with(VCPU, cores, 1.0).with(MEMORY, memory_gib * 1024, 1.0)
    }

    /// Dedicated cores in place of shared ones.
    pub fn pinned_cores(mut self, cores: u64) -> Host {
        self.root.inventories.remove(VCPU);
        self.with(PCPU, cores, 1.0)
    }

    pub fn with_trait(mut self, name: &str) -> Host {
        self.root.traits.push(name.into());
        self
    }

    /// Adds a child provider.
    pub fn with_gpu(mut self, vgpus: u64) -> Host {
        let name = format!("{}_pci_0000_{}_00_0", self.root.name, 81 + self.children.len());
        let inventories = [(VGPU.into(), Inventory::new(vgpus, 1.0))].into();
        self.children.push(Provider { name, generation: 1, inventories, ..Provider::default() });
        self
    }

    pub fn providers(&self) -> impl Iterator<Item = &Provider> + Clone {
        [&self.root].into_iter().chain(&self.children)
    }

    pub fn providers_mut(&mut self) -> impl Iterator<Item = &mut Provider> {
        [&mut self.root].into_iter().chain(&mut self.children)
    }

    /// Whether it is in service, and Placement would find room on it for the flavor.
    pub fn takes(&self, flavor: &Flavor) -> bool {
        let fits = |(class, amount): &(String, u64)| self.providers().any(|provider| provider.fits(class, *amount));
        !self.down && self.disabled_reason.is_none() && flavor.resources().iter().all(fits)
    }
}

impl Provider {
    pub fn used(&self, class: &str) -> u64 {
        self.allocations.values().flatten().filter(|(held, _)| held == class).map(|(_, amount)| amount).sum()
    }

    pub fn fits(&self, class: &str, amount: u64) -> bool {
        self.inventories.get(class).is_some_and(|inventory| {
            (inventory.min_unit..=inventory.max_unit).contains(&amount)
                && amount.is_multiple_of(inventory.step_size)
                && self.used(class) + amount <= inventory.capacity()
        })
    }
}

impl Inventory {
    pub fn new(total: u64, allocation_ratio: f64) -> Inventory {
        Inventory { total, reserved: 0, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio }
    }

    pub fn capacity(&self) -> u64 {
        (self.total.saturating_sub(self.reserved) as f64 * self.allocation_ratio) as u64
    }
}

impl Aggregate {
    pub fn zone(&self) -> Option<&String> {
        self.metadata.get(ZONE_KEY)
    }
}

impl Flavor {
    pub fn new(name: &str, vcpus: u64, ram_gib: u64, root_gb: u64) -> Flavor {
        Flavor {
            id: format!("id-{name}"),
            name: name.into(),
            vcpus,
            ram_mib: ram_gib * 1024,
            root_gb,
            ..Flavor::default()
        }
    }

    pub fn spec(mut self, key: &str, value: &str) -> Flavor {
        self.specs.insert(key.into(), value.into());
        self
    }

    /// What Nova claims in Placement for it.
    pub fn resources(&self) -> Resources {
        let dedicated = self.specs.get("hw:cpu_policy").is_some_and(|policy| policy == "dedicated");
        let disk = self.root_gb + self.ephemeral_gb + self.swap_mib.div_ceil(1024);
        let cores = if dedicated { PCPU } else { VCPU };
        let mut amounts = BTreeMap::from([(cores, self.vcpus), (MEMORY, self.ram_mib), (DISK, disk)]);
        let specs = self.specs.iter();
        amounts.extend(specs.filter_map(|(key, amount)| Some((key.strip_prefix("resources:")?, amount.parse().ok()?))));
        amounts.into_iter().filter(|(_, amount)| *amount > 0).map(|(class, amount)| (class.into(), amount)).collect()
    }
}

impl Server {
    /// An `m1.small` of project `web`. Unless it is put on a host, it boots into ERROR.
    pub fn new(name: &str) -> Server {
        let flavor = Arc::new(Flavor::new("m1.small", 1, 2, 20));
        Server { name: name.into(), project: "web".into(), flavor, status: "ACTIVE".into(), ..Server::default() }
    }

    pub fn with_id(self, id: &str) -> Server {
        Server { id: id.into(), ..self }
    }

    pub fn on(self, host: &str) -> Server {
        Server { host: Some(host.into()), ..self }
    }

    pub fn of(self, project: &str) -> Server {
        Server { project: project.into(), ..self }
    }

    pub fn flavor(self, flavor: impl Into<Arc<Flavor>>) -> Server {
        Server { flavor: flavor.into(), ..self }
    }

    pub fn pinned(self, zone: &str) -> Server {
        Server { pinned_zone: Some(zone.into()), ..self }
    }

    pub fn status(self, status: &str) -> Server {
        Server { status: status.into(), ..self }
    }

    pub fn locked(self, reason: &str) -> Server {
        Server { locked: true, lock_reason: Some(reason.into()), ..self }
    }

    pub fn mark(mut self, key: &str, value: &str) -> Server {
        self.metadata.insert(key.into(), value.into());
        self
    }

    pub fn is_deleted(&self) -> bool {
        self.status == DELETED
    }
}
