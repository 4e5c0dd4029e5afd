//! The OpenStack client, against recordings of a real cloud and against the simulator.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod converges;
mod faults;
mod images;
mod layout;
mod login;
mod production;
mod recorded;
mod sync;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use placewatch::cloud::{self, Client, Need};
use placewatch::config::{Login, OpenStackLogin, Source};
use placewatch::estate::{Estate, Text};
use placewatch::sim::openstack::{Host, Server};
use placewatch::sim::{OpenStackState, Sim};

const INTERVAL: Duration = Duration::from_secs(5);
/// The time within which every change must show.
const QUARTER_HOUR: Duration = Duration::from_secs(900);

type Cloud = Sim<OpenStackState>;

/// Three hosts in two zones, and four servers that last changed an hour ago.
fn small_cloud() -> OpenStackState {
    let mut state = OpenStackState::default();
    state.add_host(Host::new("node1"), "az1", &["general"]);
    state.add_host(Host::new("node2"), "az1", &["general"]);
    state.add_host(Host::new("node3").with_gpu(4), "az2", &["gpu"]);
    for (name, host, project) in
        [("db-1", "node1", "web"), ("db-2", "node2", "web"), ("app", "node3", "web"), ("job", "node3", "ci")]
    {
        state.boot(Server::new(name).on(host).of(project));
    }
    state.add_group("db", "anti-affinity", &["db-1", "db-2"]);
    settled(state)
}

fn settled(mut state: OpenStackState) -> OpenStackState {
    state.servers.iter_mut().for_each(|server| server.updated -= Duration::from_secs(3600));
    state
}

async fn serve(state: OpenStackState) -> Cloud {
    Sim::openstack(state).await.unwrap()
}

fn login_of(source: &mut Source) -> &mut OpenStackLogin {
    let Login::OpenStack(login) = &mut source.login else { panic!("not an OpenStack source") };
    login
}

fn admin(sim: &Cloud) -> Arc<dyn Client> {
    cloud::connect(&sim.source("cloud")).unwrap()
}

async fn loaded_for(source: &Source, need: Need) -> Arc<dyn Client> {
    let client = cloud::connect(source).unwrap();
    client.load(&need, &|| ()).await.unwrap();
    client
}

async fn loaded(sim: &Cloud) -> Arc<dyn Client> {
    loaded_for(&sim.source("cloud"), Need::Everything).await
}

/// The estate after a poll, and a sweep for the time that has passed.
async fn after(elapsed: Duration, client: &Arc<dyn Client>) -> Arc<Estate> {
    client.poll().await.unwrap();
    client.sweep(elapsed).await.unwrap();
    client.estate().unwrap()
}

fn address(sim: &Cloud) -> Text {
    sim.url("").authority().into()
}

fn id_of(sim: &Cloud, name: &str) -> Text {
    sim.edit(|state| state.server(name).unwrap().id.as_str().into())
}

fn names(estate: &Estate) -> Vec<&str> {
    estate.machines.iter().map(|machine| machine.name.as_str()).collect()
}

fn requests_to(sim: &Cloud, path_end: &str) -> usize {
    sim.requests().iter().filter(|request| request.path.ends_with(path_end)).count()
}
