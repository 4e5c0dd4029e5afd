//! A small MAAS and a small OpenStack. Each machine's id is `id-` and its name.

use placewatch::sim::maas::{Machine, Status, VmHost};
use placewatch::sim::openstack::{Host, Server};
use placewatch::sim::{MaasState, OpenStackState, Pace, Sim, SimulatedCloud};
use serde_json::json;

/// Above the number of any stray.
const FIRST_LATE_NUMBER: usize = 100_000;

pub type Maas = Sim<MaasState>;
pub type Nova = Sim<OpenStackState>;

pub fn id(name: &str) -> String {
    format!("id-{name}")
}

pub fn metal(name: &str) -> Machine {
    Machine::metal(name).with_id(&id(name))
}

pub fn vm(name: &str, host: &str) -> Machine {
    Machine::vm(name, host).with_id(&id(name))
}

pub fn server(name: &str) -> Server {
    Server::new(name).with_id(&id(name))
}

pub fn of_juju(machine: Machine, number: usize) -> Machine {
    machine.mark("juju-model-uuid", "5d1f7c02").mark("juju-machine-id", &format!("prod-machine-{number}"))
}

pub fn strays(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("stray-{number}")).collect()
}

/// It lists the machines `db-N` and `node-N`, so the model's others are strays.
pub fn juju_status(maas: &Maas) -> String {
    let mut status = json!({"model": {"name": "prod", "controller": "dc1"}});
    let agent =
        json!({"current": "started", "since": jiff::Timestamp::now().strftime("%d %b %Y %H:%M:%SZ").to_string()});
    for machine in maas.edit(|cloud| cloud.machines.clone()) {
        let Some((kind @ ("db" | "node"), number)) = machine.name.split_once('-') else { continue };
        status["machines"][number] = json!({"instance-id": machine.id, "juju-status": agent});
        if kind == "db" {
            status["applications"]["db"]["units"][format!("db/{number}")] = json!({"machine": number});
        }
    }
    status.to_string()
}

pub async fn maas(stray_count: usize) -> Maas {
    let mut state = MaasState::default();
    state.clock.pace = Pace::Instant;
    let machines = [
        metal("lxd-1").at("east", "prod").deployed("admin"),
        vm("wolf", "lxd-1").composed().deployed("capi"),
        vm("rat", "lxd-1").composed().deployed("capi"),
        vm("sound", "lxd-1").deployed("capi"),
        metal("plain").deployed("alice"),
        metal("ready"),
        metal("locked").deployed("alice").locked(),
        metal("broken").allocated("alice").status(Status::BROKEN),
        metal("controller").deployed("juju").mark("juju-is-controller", "true"),
        metal("cmp-1").deployed("admin"),
        metal("cmp-3").deployed("admin"),
        of_juju(metal("unbooted").allocated("juju"), 9),
    ];
    let listed = (0..3).map(|number| of_juju(metal(&format!("db-{number}")).deployed("juju"), number));
    // An export proves strays only while they are a small share of its model.
    let others = (FIRST_LATE_NUMBER..).take(3 * stray_count + 9);
    let listed = listed.chain(others.map(|number| of_juju(metal(&format!("node-{number}")).deployed("juju"), number)));
    let strays = strays(stray_count).into_iter().zip(10..).map(|(name, at)| of_juju(metal(&name).deployed("juju"), at));
    state.add_host(VmHost { machine: Some(id("lxd-1")), ..VmHost::new("lxd-1").at("east", "prod") });
    state
        .ago(20, |state| machines.into_iter().chain(listed).chain(strays).for_each(|machine| drop(state.add(machine))));
    Sim::maas(state).await.unwrap()
}

/// The anti-affine `etcd-1` and `etcd-2` share `cmp-1`, and `cmp-3` is empty.
pub async fn nova() -> Nova {
    let mut state = OpenStackState::default();
    state.clock.pace = Pace::Instant;
    for host in ["cmp-1.cloud.example", "cmp-2", "cmp-3"] {
        state.add_host(Host::new(host), "az1", &[]);
    }
    for name in ["etcd-1", "etcd-2"] {
        state.boot(server(name).on("cmp-1.cloud.example"));
    }
    for name in ["web-1", "web-2", "web-3", "web-4", "web-5", "web-6"] {
        state.boot(server(name).on("cmp-2"));
    }
    state.boot(server("vault").on("cmp-2").locked("keys"));
    state.add_group("etcd", "anti-affinity", &["etcd-1", "etcd-2"]);
    Sim::openstack(state).await.unwrap()
}

/// The name of the machine in each write that the server received, sorted.
pub fn written(sim: &Sim<impl SimulatedCloud>) -> Vec<String> {
    let name = |path: &str| path.split('/').find_map(|part| part.strip_prefix("id-")).unwrap_or(path).to_owned();
    let mut names: Vec<_> =
        sim.writes().iter().map(|write| name(write.param("nodes").unwrap_or(&write.path))).collect();
    names.sort();
    names
}

/// How many requests held these words.
pub fn asked(sim: &Sim<impl SimulatedCloud>, words: &str) -> usize {
    sim.requests().iter().filter(|request| format!("{request} ").contains(words)).count()
}

#[track_caller]
pub fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "no '{words}' in:\n{text}");
}
