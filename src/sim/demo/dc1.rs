//! The demo's MAAS.

use super::exports::{self, ClusterMachine, JujuMachine, Nodes};
use crate::sim::maas::{DEFAULT, Disk, Interface, Machine, Status, VmHost};
use crate::sim::{MaasState, SimulatedCloud, ids, strings};

const CONTROL_PLANE: Nodes = Nodes { deployment: None, zone: None, pool: "prod", cores: 4, memory_gib: 8 };
const WEB: Nodes = Nodes { deployment: Some("web"), zone: Some("west"), pool: "prod", cores: 4, memory_gib: 16 };
const WORKERS: Nodes = Nodes { deployment: Some("workers"), zone: Some("east"), pool: "dev", cores: 6, memory_gib: 16 };

#[derive(Default)]
struct Builder {
    state: MaasState,
    juju: Vec<JujuMachine>,
    cluster: Vec<ClusterMachine>,
    minutes_ago: i64,
}

/// The state, and the intent files that go with it.
pub fn build() -> (MaasState, Vec<(String, String, bool)>) {
    let mut dc1 = Builder { minutes_ago: 12 * 24 * 60, ..Builder::default() };
    dc1.state.add_zone("azone");
    dc1.hosts();
    dc1.spares();
    dc1.platform();
    dc1.cluster();
    dc1.runners();
    dc1.mistakes();
    dc1.under_way();
    let imports = vec![
        ("juju-status.json".into(), exports::juju_status(&dc1.juju, dc1.state.clock.now()), true),
        ("cluster-api.json".into(), exports::cluster_api(&dc1.cluster), false),
        ("policy.toml".into(), exports::POLICY.into(), false),
    ];
    (dc1.state, imports)
}

/// It gets its name when it is added.
fn vm(host: &str, cores: u64, memory_gib: u64) -> Machine {
    let mut vm = Machine::vm("", host).size(cores, memory_gib);
    vm.interfaces.push(Interface::on("eth1", 2));
    vm
}

fn metal(zone: &str, pool: &str, cores: u64, memory_gib: u64) -> Machine {
    let mut metal = Machine::metal("").at(zone, pool).size(cores, memory_gib).tagged(&["ssd"]);
    metal.interfaces.extend([Interface::on("eth1", 2), Interface::on("eth2", 3)]);
    metal
}

fn storage(zone: &str) -> Machine {
    let mut metal = metal(zone, "prod", 24, 128).tagged(&["storage"]);
    metal.interfaces.push(Interface::on("eth3", 4));
    metal.disks.extend([Disk::blank(8000), Disk::blank(8000)]);
    metal
}

fn named(name: &str, machine: Machine) -> Machine {
    Machine { name: name.into(), ..machine }
}

impl Builder {
    fn hosts(&mut self) {
        let arm = VmHost { architectures: strings(&["arm64/generic"]), ..VmHost::new("lxd-arm-1") };
        let virsh = VmHost { kind: "virsh".into(), ..VmHost::new("virsh-west-4") };
        for host in [
            VmHost::new("lxd-east-1").at("east", "prod").size(32, 192).overcommit(2.0, 1.0).tagged(&["ssd"]),
            VmHost::new("lxd-east-2").at("east", "dev").size(24, 64),
            arm.at("east", DEFAULT).size(48, 128),
            VmHost::new("lxd-west-1").at("west", "prod").size(64, 256).overcommit(2.0, 1.0).tagged(&["gpu", "ssd"]),
            VmHost::new("lxd-west-2").at("west", "dev").size(16, 64).overcommit(1.5, 1.0),
            VmHost::new("lxd-west-3").at("west", "prod").size(32, 128).overcommit(2.0, 1.0).tagged(&["ssd"]),
            virsh.at("west", DEFAULT).size(24, 96),
            VmHost::new("lxd-lab-1").size(16, 64).overcommit(2.0, 1.0),
        ] {
            let architecture = host.architectures.concat();
            let id = self.state.ago(self.minutes_ago, |state| state.add_host_on_metal(host));
            if let Some(machine) = self.state.machine_mut(&id) {
                machine.architecture = architecture;
                machine.interfaces.push(Interface::on("eth1", 2));
            }
        }
    }

    /// Pool `dev` has four, which the rollout takes.
    fn spares(&mut self) {
        for (machine, count) in [
            (metal("east", "prod", 32, 256), 3),
            (metal("west", "prod", 32, 256), 3),
            (metal("west", "prod", 64, 512).tagged(&["gpu", "ssd"]), 1),
            (metal("east", DEFAULT, 16, 64), 2),
            (metal("west", DEFAULT, 16, 64), 2),
            (metal(DEFAULT, DEFAULT, 8, 32), 1),
            (metal("west", "dev", 16, 64), 2),
            (vm("lxd-east-2", 4, 8), 2),
            (vm("lxd-lab-1", 2, 4), 2),
            (vm("virsh-west-4", 2, 8), 1),
            (Machine::metal("").size(0, 0).status(Status::NEW), 2),
        ] {
            for _ in 0..count {
                self.add(machine.clone());
            }
        }
    }

    fn platform(&mut self) {
        let controller = named("juju-ctl", vm("virsh-west-4", 4, 16)).deployed("juju");
        self.add(exports::juju_marks(controller, "controller", 0).mark("juju-is-controller", "true"));
        for zone in ["east", "west", "east", "west", "east", "west"] {
            self.unit("ceph-osd", storage(zone));
        }
        for host in ["lxd-east-1", "lxd-west-1", "lxd-west-3"] {
            self.unit("postgresql", vm(host, 8, 32));
            self.unit("vault", Machine { locked: host == "lxd-west-1", ..vm(host, 2, 4) });
        }
        for host in ["lxd-west-1", "lxd-west-3"] {
            self.unit("kafka", vm(host, 4, 16));
        }
        for zone in ["east", "west"] {
            self.unit("haproxy", metal(zone, "prod", 16, 64));
        }
        for (application, host, cores, memory_gib) in [
            ("prometheus", "lxd-arm-1", 8, 64),
            ("loki", "lxd-arm-1", 6, 48),
            ("alertmanager", "lxd-arm-1", 1, 4),
            ("grafana", "virsh-west-4", 2, 8),
            ("mirror", "lxd-lab-1", 4, 16),
            ("staging-api", "lxd-east-2", 2, 4),
            ("staging-api", "lxd-west-2", 4, 8),
            ("staging-api", "lxd-west-2", 4, 8),
            ("staging-db", "lxd-west-2", 8, 16),
        ] {
            self.unit(application, vm(host, cores, memory_gib));
        }
    }

    fn cluster(&mut self) {
        for host in ["lxd-east-1", "lxd-west-1", "lxd-west-3"] {
            self.node(CONTROL_PLANE, vm(host, 4, 8));
        }
        for host in ["lxd-west-1", "lxd-west-3", "lxd-west-1"] {
            self.node(WEB, vm(host, 4, 16));
        }
        self.node(WORKERS, vm("lxd-east-2", 6, 16));
        self.node(WORKERS, vm("lxd-east-2", 6, 16));
    }

    fn runners(&mut self) {
        for (number, zone) in ["east", "west"].into_iter().enumerate() {
            self.add(exports::juju_marks(metal(zone, "dev", 16, 64).deployed("juju"), exports::RUNNER_MODEL, number));
        }
    }

    /// All that the dashboard should find.
    fn mistakes(&mut self) {
        let left_behind = named("dusty-mole", vm("lxd-west-3", 4, 16)).composed().at("west", "prod").deployed("juju");
        self.add(exports::juju_marks(left_behind, exports::MODEL, 41));
        self.minutes_ago = 9 * 60;
        self.add(named("hardy-rat", vm("lxd-west-2", 4, 8)).composed().deployed("alice"));
        self.unit("kafka", named("pretty-ibex", vm("lxd-east-1", 4, 16)).composed());
        self.minutes_ago = 50;
        self.node(WEB, named("nimble-crab", vm("lxd-west-1", 4, 16)).composed());
        self.node(WORKERS, named("witty-wolf", vm("lxd-east-1", 6, 16)).composed().at("east", "prod"));
        self.unit("ceph-osd", storage("west").status(Status::FAILED_DEPLOYMENT));
    }

    fn under_way(&mut self) {
        self.minutes_ago = 6;
        self.unit("ceph-osd", storage("east").status(Status::DEPLOYING));
        self.unit("ceph-mon", metal("east", "prod", 16, 64).status(Status::DEPLOYING));
        self.add(metal("east", DEFAULT, 16, 64).status(Status::COMMISSIONING));
        self.minutes_ago = 1;
        self.unit("ceph-mon", metal("west", "prod", 16, 64).status(Status::ALLOCATED));
        self.unit("ceph-mon", vm("lxd-west-1", 4, 16).status(Status::ALLOCATED));
        self.add(metal(DEFAULT, DEFAULT, 8, 32).status(Status::COMMISSIONING));
    }

    /// Adds a machine of the Juju model, deployed unless it has another status than Ready.
    fn unit(&mut self, application: &'static str, machine: Machine) {
        let number = self.juju.len();
        let unit = self.juju.iter().filter(|other| other.application == application).count();
        let status = if machine.status == Status::READY { Status::DEPLOYED } else { machine.status };
        let machine = exports::juju_marks(machine.allocated("juju").status(status), exports::MODEL, number);
        let machine = self.add(machine.mark("juju-units-deployed", &format!("{application}/{unit}")));
        self.juju.push(JujuMachine { application, unit, machine });
    }

    fn node(&mut self, nodes: Nodes, machine: Machine) {
        let tags: &[&str] =
            if nodes.deployment.is_none() { &["maas-lxd-wlc-cp", "maas-lxd-wlc-7be01f3a"] } else { &[] };
        let machine = self.add(machine.tagged(tags).deployed("capi"));
        self.cluster.push(ClusterMachine { nodes, machine });
    }

    /// Each machine is a little newer than the last. Returns the stored machine, with its id and name.
    fn add(&mut self, mut machine: Machine) -> Machine {
        let host = self.state.hosts.iter().find(|host| machine.host.as_ref() == Some(&host.name));
        let alike = self.state.machines.iter().filter(|other| other.host.is_some() == host.is_some()).count();
        if machine.name.is_empty() {
            machine.name = if host.is_some() { ids::pet_name(alike) } else { format!("node-{alike:02}") };
        }
        if let Some(host) = host {
            machine.architecture = host.architectures.concat();
        }
        self.minutes_ago -= self.minutes_ago / 30;
        let id = self.state.ago(self.minutes_ago, |state| state.add(machine));
        self.state.machine(&id).cloned().unwrap_or_default()
    }
}
