//! What a MAAS keeps, with builders for tests.

use std::collections::BTreeMap;

use crate::sim::strings;

pub const DEFAULT: &str = "default";
pub const AMD64: &str = "amd64/generic";
pub(super) const GB: u64 = 1_000_000_000;

/// A zone, pool or space.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub id: i64,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subnet {
    pub id: u64,
    pub name: String,
    pub cidr: String,
    pub vlan: Vlan,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vlan {
    pub id: u64,
    pub vid: u64,
    pub fabric: String,
    pub space: String,
    pub dhcp: bool,
}

/// MAAS's status code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    pub const NEW: Status = Status(0);
    pub const COMMISSIONING: Status = Status(1);
    pub const READY: Status = Status(4);
    pub const DEPLOYED: Status = Status(6);
    pub const BROKEN: Status = Status(8);
    pub const DEPLOYING: Status = Status(9);
    pub const ALLOCATED: Status = Status(10);
    pub const FAILED_DEPLOYMENT: Status = Status(11);
    pub const RELEASING: Status = Status(12);
    pub const FAILED_RELEASING: Status = Status(13);
    pub const DISK_ERASING: Status = Status(14);
    pub const TESTING: Status = Status(21);
    pub const FAILED_TESTING: Status = Status(22);

    const NAMES: [&str; 23] = [
        "New",
        "Commissioning",
        "Failed commissioning",
        "Missing",
        "Ready",
        "Reserved",
        "Deployed",
        "Retired",
        "Broken",
        "Deploying",
        "Allocated",
        "Failed deployment",
        "Releasing",
        "Failed releasing",
        "Disk erasing",
        "Failed disk erasing",
        "Rescue mode",
        "Entering rescue mode",
        "Failed entering rescue mode",
        "Exiting rescue mode",
        "Failed exiting rescue mode",
        "Testing",
        "Failed testing",
    ];

    pub fn name(self) -> &'static str {
        Status::NAMES.get(usize::from(self.0)).unwrap_or(&"Unknown")
    }

    /// From a list filter's word, such as `failed_deployment`.
    pub(super) fn from_filter(word: &str) -> Option<Status> {
        (0..)
            .map(Status)
            .take(Status::NAMES.len())
            .find(|status| status.name().to_lowercase().replace(' ', "_") == word)
    }

    pub(super) fn is_releasable(self) -> bool {
        matches!(self.0, 5 | 6 | 8 | 9 | 10 | 11 | 13 | 15)
    }

    pub(super) fn is_powered(self) -> bool {
        !matches!(self, Status::NEW | Status::READY | Status::ALLOCATED | Status::BROKEN)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// The system id. `MaasState::add` makes one if it is empty.
    pub id: String,
    pub name: String,
    pub status: Status,
    pub message: Option<String>,
    /// A VM takes its host's zone and pool when they are left empty.
    pub zone: String,
    pub pool: String,
    /// The name of its VM host.
    pub host: Option<String>,
    pub owner: Option<String>,
    pub agent: String,
    pub cores: u64,
    pub memory_mib: u64,
    pub cpu_mhz: u64,
    pub architecture: String,
    pub power_type: String,
    pub powered: bool,
    pub locked: bool,
    pub commissioned: bool,
    /// Composed by an allocation, so that a release deletes it.
    pub dynamic: bool,
    pub tags: Vec<String>,
    pub marks: BTreeMap<String, String>,
    pub addresses: Vec<String>,
    pub interfaces: Vec<Interface>,
    pub disks: Vec<Disk>,
    /// The hostnames of the devices whose parent it is, such as Juju's containers. A release deletes them.
    pub devices: Vec<String>,
    /// Its row in the database. For a VM, also its id in `virtual-machines/`.
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub name: String,
    pub kind: String,
    pub tags: Vec<String>,
    pub link_speed: u64,
    pub vlan: Option<u64>,
    pub subnets: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Disk {
    pub bytes: u64,
    pub tags: Vec<String>,
    /// A mount point for each partition, empty where it has no filesystem.
    pub mounts: Vec<String>,
    pub storage_pool: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VmHost {
    pub id: u64,
    pub name: String,
    pub kind: String,
    pub zone: String,
    pub pool: String,
    /// The system id of the machine that it runs on.
    pub machine: Option<String>,
    pub cores: u64,
    pub memory_mib: u64,
    pub cpu_ratio: f64,
    pub memory_ratio: f64,
    pub tags: Vec<String>,
    pub architectures: Vec<String>,
    pub storage: Vec<StoragePool>,
    pub other_vms: Vec<OtherVm>,
    /// The client certificate that MAAS keeps for an LXD host. Hosts added by an old MAAS have none.
    pub certificate: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoragePool {
    /// The name, in LXD. Disks refer to it by this.
    pub id: String,
    pub name: String,
    pub bytes: u64,
    pub default: bool,
}

/// A VM in another LXD project: listed, but no machine, and not counted as used.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherVm {
    pub id: u64,
    pub name: String,
    pub cores: u64,
    pub memory_mib: u64,
}

impl Machine {
    /// Ready, with 16 cores and 64 GiB, in the default zone and pool.
    pub fn metal(name: &str) -> Machine {
        Machine {
            name: name.into(),
            status: Status::READY,
            zone: DEFAULT.into(),
            pool: DEFAULT.into(),
            cores: 16,
            memory_mib: 65_536,
            cpu_mhz: 2400,
            architecture: AMD64.into(),
            power_type: "ipmi".into(),
            commissioned: true,
            interfaces: vec![Interface::on("eth0", 1)],
            disks: vec![Disk::root(480)],
            ..Machine::default()
        }
    }

    /// Made by hand and Ready, with 2 cores and 4 GiB, in its host's zone and pool.
    pub fn vm(name: &str, host: &str) -> Machine {
        let disk = Disk { storage_pool: Some(DEFAULT.into()), ..Disk::root(20) };
        Machine { host: Some(host.into()), disks: vec![disk], ..Machine::metal(name).at("", "").size(2, 4) }
    }

    /// As an allocation makes a VM: never commissioned, and labelled zone `default` wherever it runs.
    pub fn composed(self) -> Machine {
        Machine { dynamic: true, commissioned: false, zone: DEFAULT.into(), ..self }
    }

    pub fn with_id(self, id: &str) -> Machine {
        Machine { id: id.into(), ..self }
    }

    pub fn at(self, zone: &str, pool: &str) -> Machine {
        Machine { zone: zone.into(), pool: pool.into(), ..self }
    }

    pub fn size(self, cores: u64, memory_gib: u64) -> Machine {
        Machine { cores, memory_mib: memory_gib * 1024, ..self }
    }

    pub fn status(self, status: Status) -> Machine {
        Machine { status, ..self }
    }

    pub fn allocated(self, owner: &str) -> Machine {
        Machine { owner: Some(owner.into()), status: Status::ALLOCATED, ..self }
    }

    pub fn deployed(self, owner: &str) -> Machine {
        self.allocated(owner).status(Status::DEPLOYED)
    }

    pub fn locked(self) -> Machine {
        Machine { locked: true, ..self }
    }

    pub fn tagged(self, tags: &[&str]) -> Machine {
        Machine { tags: strings(tags), ..self }
    }

    pub fn mark(mut self, key: &str, value: &str) -> Machine {
        self.marks.insert(key.into(), value.into());
        self
    }
}

impl Interface {
    /// On one of the default state's subnets: 1 `oam`, 2 `internal`, 3 `public` or 4 `storage`.
    pub fn on(name: &str, subnet: u64) -> Interface {
        let (name, kind) = (name.into(), "physical".into());
        Interface { name, kind, tags: Vec::new(), link_speed: 10_000, vlan: Some(5000 + subnet), subnets: vec![subnet] }
    }
}

impl Disk {
    pub fn blank(gigabytes: u64) -> Disk {
        Disk { bytes: gigabytes * GB, tags: Vec::new(), mounts: Vec::new(), storage_pool: None }
    }

    pub fn root(gigabytes: u64) -> Disk {
        Disk { mounts: strings(&["/boot/efi", "/"]), ..Disk::blank(gigabytes) }
    }
}

impl VmHost {
    /// An LXD host with 32 cores and 128 GiB, not overcommitted, in the default zone and pool.
    pub fn new(name: &str) -> VmHost {
        VmHost {
            id: 0,
            name: name.into(),
            kind: "lxd".into(),
            zone: DEFAULT.into(),
            pool: DEFAULT.into(),
            machine: None,
            cores: 32,
            memory_mib: 131_072,
            cpu_ratio: 1.0,
            memory_ratio: 1.0,
            tags: Vec::new(),
            architectures: strings(&[AMD64]),
            storage: vec![StoragePool { id: DEFAULT.into(), name: DEFAULT.into(), bytes: 2000 * GB, default: true }],
            other_vms: Vec::new(),
            certificate: Some("the first certificate".into()),
        }
    }

    pub fn without_certificate(self) -> VmHost {
        VmHost { certificate: None, ..self }
    }

    pub fn at(self, zone: &str, pool: &str) -> VmHost {
        VmHost { zone: zone.into(), pool: pool.into(), ..self }
    }

    pub fn size(self, cores: u64, memory_gib: u64) -> VmHost {
        VmHost { cores, memory_mib: memory_gib * 1024, ..self }
    }

    pub fn overcommit(self, cpu_ratio: f64, memory_ratio: f64) -> VmHost {
        VmHost { cpu_ratio, memory_ratio, ..self }
    }

    pub fn tagged(self, tags: &[&str]) -> VmHost {
        VmHost { tags: strings(tags), ..self }
    }
}
