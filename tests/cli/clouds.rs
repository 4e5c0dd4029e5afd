//! A small MAAS and a small OpenStack, each with one misplaced machine.

use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::openstack::{Flavor, Host, Server};
use placewatch::sim::{MaasState, OpenStackState, Sim};
use tokio::runtime::{Builder, Runtime};

use crate::shell::Shell;

pub const API_2: &str = "22222222-2222-4222-8222-222222222222";
/// Puts `db-1`, which is in pool prod, in the wrong.
pub const POLICY: &str = "[[rule]]\nname = 'databases'\nmatch = { name = 'db-*' }\npools = ['dev']\n";

pub struct Clouds {
    pub maas: Sim<MaasState>,
    pub nova: Sim<OpenStackState>,
    _serving: Runtime,
}

impl Clouds {
    pub fn start() -> Clouds {
        let mut maas = MaasState::default();
        maas.add_host(VmHost::new("lxd-1").at("east", "prod"));
        maas.add_host(VmHost::new("lxd-2").at("west", "dev").size(4, 8));
        maas.add(Machine::metal("spare").with_id("spare1").at("west", "dev"));
        maas.add(Machine::metal("db-1").with_id("dbone1").at("east", "prod").deployed("ops"));
        maas.add(Machine::vm("witty-wolf", "lxd-1").with_id("4x7bqp").composed().deployed("ops"));

        let mut nova = OpenStackState::default();
        nova.add_host(Host::new("cmp-1"), "az1", &["general"]);
        nova.add_host(Host::new("cmp-2"), "az2", &["general"]);
        let huge = nova.add_flavor(Flavor::new("m1.huge", 64, 512, 10));
        nova.boot(Server::new("api-1").on("cmp-1").pinned("az1"));
        nova.boot(Server::new("api-2").with_id(API_2).on("cmp-1").pinned("az2"));
        nova.boot(Server::new("too-big").flavor(huge));

        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (maas, nova) =
            (runtime.block_on(Sim::maas(maas)).unwrap(), runtime.block_on(Sim::openstack(nova)).unwrap());
        Clouds { maas, nova, _serving: runtime }
    }

    /// Leaves only the advisory on `too-big`.
    pub fn without_findings() -> Clouds {
        let clouds = Clouds::start();
        clouds.maas.edit(|state| state.relabel("witty-wolf", "east", "prod")).unwrap();
        clouds.nova.edit(|state| state.migrate("api-2", "cmp-2")).unwrap();
        clouds
    }

    pub fn shell(&self) -> Shell {
        Shell::with(self.maas.variables().into_iter().chain(self.nova.variables()))
    }

    pub fn member(&self) -> Shell {
        Shell::with(self.nova.variables_as("member", "web"))
    }
}
