//! A simulated MAAS region.

mod api;
mod edit;
mod events;
mod generate;
mod lists;
mod machines;
mod oauth;
mod recorded;
mod records;
mod render;

use std::io;

pub use events::{Event, Gap, Level};
use fastrand::Rng;
pub use records::*;

use super::exchange::{Call, Outcome};
use super::{Clock, SECRET, Sim, World, strings};
use crate::config::{Login, MaasKey, MaasLogin, Source};

const API: &str = "/MAAS/api/2.0/";
/// The one user who is an administrator. Any other name has a working key too.
const ADMIN: &str = "admin";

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
    pub zones: Vec<Label>,
    pub pools: Vec<Label>,
    pub spaces: Vec<Label>,
    pub subnets: Vec<Subnet>,
    pub tags: Vec<String>,
    /// Those with a boot image.
    pub architectures: Vec<String>,
    pub hosts: Vec<VmHost>,
    pub machines: Vec<Machine>,
    events: events::Log,
    nonces: oauth::Nonces,
    last_number: u64,
    rng: Rng,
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
            zones: vec![Label { id: 1, name: DEFAULT.into() }],
            pools: vec![Label { id: 0, name: DEFAULT.into() }],
            spaces: (1..).zip(spaces).map(|(id, name)| Label { id, name: name.into() }).collect(),
            subnets: (1..).zip(spaces).map(subnet).collect(),
            tags: Vec::new(),
            architectures: strings(&[AMD64, "arm64/generic"]),
            hosts: Vec::new(),
            machines: Vec::new(),
            events: events::Log::default(),
            nonces: oauth::Nonces::default(),
            last_number: 0,
            rng: Rng::with_seed(0),
        }
    }
}

impl World for MaasState {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn finish_release(&mut self, id: &str) -> Option<()> {
        self.end_release(id)
    }

    fn churn(&mut self) {
        self.change_at_random();
    }

    fn answer(&mut self, call: &Call) -> Outcome {
        api::answer(self, call)
    }
}

impl Sim<MaasState> {
    pub async fn maas(world: MaasState) -> io::Result<Self> {
        Sim::start(world).await
    }

    /// The administrator's connection.
    pub fn source(&self, name: &str) -> Source {
        self.source_as(name, ADMIN)
    }

    /// Any user but `admin` sees only its own and unowned machines.
    pub fn source_as(&self, name: &str, user: &str) -> Source {
        let [consumer, token, secret] = oauth::key_of(user).map(Into::into);
        let login = MaasLogin { api: self.url(API), key: MaasKey { consumer, token, secret }, profile: None };
        self.source_with(name, Login::Maas(login))
    }

    /// The environment in which the program connects as the administrator.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_as(ADMIN)
    }

    pub fn variables_as(&self, user: &str) -> Vec<(String, String)> {
        vec![("MAAS_API_URL".into(), self.url("/MAAS").into()), ("MAAS_API_KEY".into(), oauth::key_of(user).join(":"))]
    }
}
