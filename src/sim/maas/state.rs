//! Everything that a simulated MAAS holds.

use fastrand::Rng;

use super::event_log::EventLog;
use super::nonces::Nonces;
use super::records::{AMD64, DEFAULT, Label, Machine, Subnet, Vlan, VmHost};
use super::web_state::Sessions;
use crate::sim::{Clock, SECRET, strings};

pub(super) const API: &str = "/MAAS/api/2.0/";
/// The one user who is an administrator. Any other name has a working key too.
pub(super) const ADMIN: &str = "admin";

pub const PASSWORD: &str = "sim password & more";

/// Editors take a system id or a hostname, and give `None` when there is no such machine.
/// A change made straight to a field leaves no event.
#[derive(Clone, Debug)]
pub struct MaasState {
    pub clock: Clock,
    pub version: String,
    /// False for a MAAS that has dropped VM hosts, and answers 410 for them.
    pub has_vm_hosts: bool,
    pub erases_on_release: bool,
    /// False when users log in through Candid or RBAC.
    pub has_local_users: bool,
    /// No user, not even `admin`, sees the machines and VM hosts in these pools.
    pub hidden_pools: Vec<String>,
    /// Machines are sent indented, as by a real MAAS, which about doubles their size.
    pub full_size: bool,
    /// The token secret of every user's key.
    pub secret: String,
    /// Every user's password.
    pub password: String,
    pub zones: Vec<Label>,
    pub pools: Vec<Label>,
    pub spaces: Vec<Label>,
    pub subnets: Vec<Subnet>,
    pub tags: Vec<String>,
    /// Those with a boot image.
    pub architectures: Vec<String>,
    pub hosts: Vec<VmHost>,
    pub machines: Vec<Machine>,
    pub(super) events: EventLog,
    pub(super) nonces: Nonces,
    pub(super) sessions: Sessions,
    pub(super) last_number: u64,
    pub(super) rng: Rng,
}

impl Default for MaasState {
    fn default() -> Self {
        let spaces = ["oam", "internal", "public", "storage"];
        let subnet = |(id, space): (i64, &str)| Subnet {
            id: id as u64,
            name: format!("{space}-0"),
            cidr: format!("10.{}.0.0/16", 19 + id),
            vlan: Vlan {
                id: 5000 + id as u64,
                vid: (id as u64 - 1) * 100,
                fabric: "fabric-0".into(),
                space: space.into(),
                dhcp: id == 1,
            },
        };
        MaasState {
            clock: Clock::default(),
            version: "3.7.3".into(),
            has_vm_hosts: true,
            erases_on_release: false,
            has_local_users: true,
            hidden_pools: Vec::new(),
            full_size: false,
            secret: SECRET.into(),
            password: PASSWORD.into(),
            zones: vec![Label { id: 1, name: DEFAULT.into() }],
            pools: vec![Label { id: 0, name: DEFAULT.into() }],
            spaces: (1..).zip(spaces).map(|(id, name)| Label { id, name: name.into() }).collect(),
            subnets: (1..).zip(spaces).map(subnet).collect(),
            tags: Vec::new(),
            architectures: strings(&[AMD64, "arm64/generic"]),
            hosts: Vec::new(),
            machines: Vec::new(),
            events: EventLog::default(),
            nonces: Nonces::default(),
            sessions: Sessions::default(),
            last_number: 0,
            rng: Rng::with_seed(0),
        }
    }
}
