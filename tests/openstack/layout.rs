//! Hosts, pools and leaks in clouds that are laid out in less usual ways.

use itertools::Itertools;
use placewatch::cloud::Refresh;
use placewatch::estate::{DISK, HostState, PCPU, VCPU};
use placewatch::sim::openstack::{Flavor, Migration};
use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::*;

#[tokio::test]
async fn pools_can_be_the_values_of_a_metadata_key() {
    let mut state = small_cloud();
    state.aggregate("general").metadata.insert("tier".into(), "gold, silver".into());
    let sim = serve(state).await;
    let mut source = sim.source("cloud");
    login_of(&mut source).pool_key = Some("tier".into());
    let estate = loaded_for(&source, Need::Everything).await.estate().unwrap();
    assert_eq!(estate.pools, ["gold", "silver"]);
    assert_eq!(estate.hosts.iter().map(|host| host.pools.len()).collect_vec(), [2, 2, 0]);
}

#[tokio::test]
async fn blazars_hosts_are_reserved_and_its_zones_are_no_places() {
    let mut state = small_cloud();
    state.add_host(Host::new("spare"), "az1", &["freepool"]);
    state.add_host(Host::new("leased"), "blazar_7f3c", &[]);
    let estate = loaded(&serve(state).await).await.estate().unwrap();
    assert_eq!(estate.zones, ["az1", "az2", "nova"]);
    let reserved = estate.hosts.iter().filter(|host| host.state == HostState::Reserved);
    assert_eq!(reserved.map(|host| host.name.as_str()).collect_vec(), ["spare", "leased"]);
}

#[tokio::test]
async fn a_service_with_several_nodes_is_a_host_for_each() {
    let sim = serve(small_cloud()).await;
    let rehome = |body: &mut serde_json::Value| body["hypervisors"][1]["service"]["host"] = json!("node1");
    sim.inject(Fault::new(FaultKind::rewrite(rehome)).on("os-hypervisors"));
    sim.inject(Fault::new(FaultKind::field("db-2", "OS-EXT-SRV-ATTR:host", Some(json!("node1")))).on("servers"));
    let estate = loaded(&sim).await.estate().unwrap();
    for (server, host) in [("db-1", "node1"), ("db-2", "node2")] {
        let node = sim.edit(|state| state.hosts[host].root.name.clone());
        assert_eq!(estate.host_of(estate.find(server)[0]).unwrap().name, node.as_str());
    }
}

#[tokio::test]
async fn a_host_with_no_disk_left_keeps_its_figures_as_servers_come_and_go() {
    let mut state = small_cloud();
    state.add_host(Host::new("full").with(DISK, 10, 1.0).pinned_cores(30), "az1", &[]);
    let flavor = |disk| {
        Flavor::new(&format!("pinned-{disk}"), 2, 1, disk).spec("resources:PCPU", "2").spec("resources:VCPU", "0")
    };
    state.boot(Server::new("hog").on("full").flavor(flavor(10)));
    let sim = serve(state).await;
    let client = loaded(&sim).await;
    let used = |estate: Arc<Estate>| {
        estate.host("full").unwrap().inventories_of(PCPU).map(|inventory| inventory.used).sum::<u64>()
    };
    assert_eq!(client.estate().unwrap().host("full").unwrap().inventories_of(VCPU).count(), 0);
    sim.edit(|state| state.boot(Server::new("guest").on("full").flavor(flavor(1))));
    assert_eq!(used(after(INTERVAL, &client).await), 4);
    sim.edit(|state| state.delete("guest"));
    assert_eq!(used(after(INTERVAL, &client).await), 2);
}

#[tokio::test]
async fn only_an_allocation_that_nothing_owns_is_a_leak() {
    let (mut state, flavor) = (small_cloud(), Flavor::new("lost", 2, 4, 10));
    let [leaked, moving] = [(); 2].map(|()| state.leak("node1", &flavor));
    let (server, time) = (state.server("app").unwrap().id.clone(), state.clock.now());
    let [from, to, status, kind] = ["node1", "node3", "finished", "resize"].map(String::from);
    state.migrations.push(Migration { uuid: moving, server, from, to, status, kind, time });
    let sim = serve(state).await;
    let client = loaded(&sim).await;
    let consumers =
        |estate: Arc<Estate>| estate.nova().unwrap().leaks.iter().map(|leak| leak.consumer.to_string()).collect_vec();
    assert_eq!(consumers(client.estate().unwrap()), [leaked.as_str()]);
    // After the first read, only a host that differs from its servers is read again.
    let node1 = sim.edit(|state| state.hosts["node1"].root.uuid.clone());
    sim.forget();
    after(QUARTER_HOUR, &client).await;
    assert_eq!([requests_to(&sim, "allocations"), requests_to(&sim, &format!("{node1}/allocations"))], [1, 1]);

    // Placement has this server's allocation before any list has shown the server.
    sim.edit(|state| state.boot(Server::new("new").on("node2")));
    client.read_for_guards(&[], Refresh::WithAllHosts).await.unwrap();
    client.sweep(INTERVAL * 12).await.unwrap();
    assert_eq!(consumers(client.estate().unwrap()), [leaked.as_str()]);

    sim.edit(|state| state.hosts.get_mut("node1").unwrap().root.allocations.remove(&leaked));
    assert!(consumers(after(INTERVAL * 12, &client).await).is_empty());
}
