//! What the grid says of hosts that are out of service, of the room that is left, and of totals.

use std::sync::Arc;

use insta::assert_snapshot;
use placewatch::estate::{Area, Cloud, DISK, Grid, HostsOut, Inventory, MEMORY, SharedDisk};
use placewatch::live::{Live, Snapshot};
use placewatch::sim::openstack::{Flavor, Host, Server};
use placewatch::sim::{OpenStackState, Sim};

use crate::screen::{Screen, small_openstack};

/// Four zones and five pools. One host is down, zone rack-b is disabled, and one server has no host.
pub async fn five_pools() -> Sim<OpenStackState> {
    let mut world = OpenStackState::default();
    let hosts: [(&str, &str, &[&str]); 9] = [
        ("cmp-n1", "nova", &[]),
        ("cmp-a1", "rack-a", &["general"]),
        ("cmp-a2", "rack-a", &["general"]),
        ("cmp-a3", "rack-a", &["fast-ssd", "tenant-research"]),
        ("cmp-b1", "rack-b", &["general"]),
        ("cmp-b2", "rack-b", &["gpu"]),
        ("cmp-c1", "rack-c", &["general"]),
        ("cmp-c2", "rack-c", &["general"]),
        ("cmp-c3", "rack-c", &["gpu"]),
    ];
    for (name, zone, pools) in hosts {
        world.add_host(Host::new(name).size(16, 32), zone, pools);
    }
    let large = Flavor::new("large", 4, 12, 10);
    world.add_flavor(Flavor::new("small", 1, 2, 10));
    for (number, host) in ["cmp-a1", "cmp-a3", "cmp-b1", "cmp-c1", "cmp-c1", "cmp-c2", "cmp-c2"].into_iter().enumerate()
    {
        world.boot(Server::new(&format!("web-{number}")).on(host).of("web").flavor(large.clone()));
    }
    world.boot(Server::new("lost").of("web").flavor(large));
    world.hosts.get_mut("cmp-a2").unwrap().down = true;
    world.disable("cmp-b1", Some("CHG-1234"));
    world.disable("cmp-b2", Some("CHG-1234"));
    Sim::openstack(world).await.unwrap()
}

#[tokio::test]
async fn totals_count_a_host_once_and_leave_out_what_is_not_placed() {
    let screen = Screen::on(five_pools().await.source("cloud")).await;
    let overview = screen.live.overview();
    let grid: &Grid = &overview.analysis(0).unwrap().grid;
    let zone = |name| grid.area(Area::Zone(grid.zones.iter().position(|zone| zone == name).unwrap()));
    let pool = |name| grid.area(Area::Pool(grid.pools.iter().position(|pool| pool == name).unwrap()));
    assert_eq!((zone("rack-a").hosts.len(), zone("rack-a").vms, zone("rack-a").hosts_in_several_pools), (3, 2, 1));
    assert_eq!(zone("rack-a").load.get(MEMORY).map(|ram| (ram.used, ram.capacity)), Some((24 << 10, 64 << 10)));
    assert_eq!((pool("fast-ssd").vms, pool("tenant-research").vms, grid.total.vms), (1, 1, 8));
    assert_eq!(pool("general").out, HostsOut { down: 1, disabled: 1, reserved: 0 });
    assert_eq!(grid.cells[grid.not_placed().unwrap()].loose.len(), 1);
}

#[tokio::test]
async fn five_pools_at_each_size() {
    let mut screen = Screen::on(five_pools().await.source("cloud")).await;
    assert_snapshot!("table", screen.text());
    assert_snapshot!("not-placed", screen.keys("G").text());
    assert_snapshot!("boxes", screen.keys("kk").resize(170, 36).text());
    assert_snapshot!("lines", screen.resize(100, 16).text());
    assert_snapshot!("two-lines", screen.resize(62, 24).text());
    assert_snapshot!("heat-map", screen.resize(62, 16).text());
}

#[tokio::test]
async fn a_key_changes_the_flavor_and_a_used_up_quota_hides_no_room() {
    let sim = small_openstack().await;
    sim.edit(|world| world.project("admin").max_servers = Some(0));
    let mut screen = Screen::on(sim.source("cloud")).await;
    // The host in az1 has 4G free, and the one in az2 has 16G.
    screen.shows(" 2 large").lacks("small");
    screen.keys("s").shows(" 2 small").shows(" 8 small").keys("S").shows(" 2 large");
    sim.edit(|world| world.boot(Server::new("new").on("cmp-2").flavor(Flavor::new("small", 1, 2, 10))));
    screen.polls_for(" 1 large").await;
}

#[tokio::test]
async fn a_shared_disk_is_shown_and_limits_the_room_once() {
    let screen = Screen::on(small_openstack().await.source("cloud")).await;
    let mut snapshot = Snapshot::of_overview(&screen.live.overview(), jiff::Timestamp::now());
    let estate = Arc::make_mut(&mut snapshot.estates[0]);
    estate.hosts.iter_mut().for_each(|host| host.inventories.retain(|inventory| inventory.class != DISK));
    let Cloud::Nova(nova) = &mut estate.cloud else { panic!() };
    nova.shared_disks.push(SharedDisk {
        name: "ceph".into(),
        inventory: Inventory { class: DISK.into(), capacity: 500, used: 470, limits: None, traits: Vec::new() },
        hosts: estate.hosts.iter().map(|host| host.id.clone()).collect(),
    });
    let mut screen = Screen::start(Live::open(snapshot), |_| {});
    // Memory allows 2 and 8, but the disk holds 3 in all.
    screen.resize(120, 40).keys("s").shows("ceph").shows("470/500G").shows(" 2 small");
    assert_eq!(screen.text().matches(" 3 small").count(), 2);
}
