//! The MAAS client, and the HTTP and TLS under it.

#![allow(clippy::unwrap_used)]

mod changes;
mod churn;
mod faults;
mod hidden;
mod load;
mod narrowing;
mod network;
mod passwords;
mod production;
mod program;
mod recorded;
#[path = "../support/shell.rs"]
mod shell;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod websocket;
mod wording;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use placewatch::cloud::{Client, Erase, Need, Write};
use placewatch::config::Source;
use placewatch::estate::{Estate, Missing};
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::{MaasState, Sim, SimulatedCloud};

const INTERVAL: Duration = Duration::from_secs(5);

/// Two hosts, a mislabelled VM and a sound one, and metal that is Ready and in use.
async fn small() -> Sim<MaasState> {
    let mut state = MaasState::default();
    state.ago(60, |state| {
        state.add_host_on_metal(VmHost::new("lxd-1").at("east", "prod"));
        state.add_host_on_metal(VmHost::new("lxd-2").at("west", "dev"));
        state.add(Machine::vm("witty-wolf", "lxd-1").with_id("wolf01").composed().deployed("capi"));
        state.add(Machine::vm("hardy-rat", "lxd-2").with_id("rat001"));
        state.add(Machine::metal("idle").with_id("idle01").at("east", "dev"));
        state.add(Machine::metal("busy").with_id("busy01").at("west", "prod").deployed("juju"));
    });
    Sim::maas(state).await.unwrap()
}

async fn loaded_for(source: &Source, need: Need) -> Arc<dyn Client> {
    let client = support::maas_client(source);
    client.load(&need, &|| ()).await.unwrap();
    client
}

async fn loaded(sim: &Sim<MaasState>) -> Arc<dyn Client> {
    loaded_for(&sim.source("dc1"), Need::Everything).await
}

/// Polls and sweeps as the dashboard would in that time.
async fn pass(client: &dyn Client, seconds: u64) {
    for _ in 0..seconds / INTERVAL.as_secs() {
        client.sweep(INTERVAL).await.unwrap();
        client.poll().await.unwrap();
    }
}

fn missing(client: &dyn Client) -> Vec<Missing> {
    client.estate().unwrap().gaps.iter().map(|gap| gap.missing).collect()
}

fn names(estate: &Estate) -> Vec<&str> {
    estate.machines.iter().map(|machine| machine.name.as_str()).collect()
}

/// Its zone and pool, as MAAS labels it.
fn labels(machine: &placewatch::estate::Machine) -> [&str; 2] {
    [&machine.zone, &machine.pool].map(|name| name.as_deref().unwrap())
}

fn release(id: &str, erase: Option<Erase>) -> Write {
    Write::Release { id: id.into(), comment: "a stray & more".into(), erase }
}
