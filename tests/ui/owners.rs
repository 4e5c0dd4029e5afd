//! The Owners view: projects, MAAS users and groups.

use insta::assert_snapshot;
use itertools::Itertools;
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::openstack::Server;
use placewatch::sim::{MaasState, Sim};

use crate::screen::{Screen, small_openstack};

fn row(screen: &mut Screen) -> String {
    screen.cursor_line().split_whitespace().skip(1).join(" ")
}

#[tokio::test]
async fn a_project_is_shown_against_its_quota() {
    let sim = small_openstack().await;
    sim.edit(|world| (world.project("web").max_servers, world.project("web").max_cores) = (Some(1), Some(10)));
    let mut screen = Screen::on(sim.source("cloud")).await;
    assert_snapshot!("quota", screen.keys("5").text());
    screen.keys("\n").shows("db-1").shows("web-1");
}

#[tokio::test]
async fn a_vm_host_and_its_machine_are_one_host() {
    let mut world = MaasState::default();
    let id = world.add_host_on_metal(VmHost::new("lxd-1").at("east", "prod").size(32, 64));
    let machine = world.machine_mut(&id).unwrap();
    (machine.name, machine.owner) = ("iron".into(), Some("anna".into()));
    world.add(Machine::vm("wolf", "lxd-1").at("east", "prod").size(2, 4).deployed("anna"));
    let mut screen = Screen::on(Sim::maas(world).await.unwrap().source("dc1")).await;
    assert_eq!(row(screen.keys("5")), "anna user 2 34 68G 2 of 2 2 of 2");
}

#[tokio::test]
async fn two_groups_of_one_name_each_list_their_own_machines() {
    let sim = small_openstack().await;
    sim.edit(|world| {
        for project in ["shop", "mail"] {
            let small = world.flavor("small").unwrap();
            let server = world.boot(Server::new(&format!("{project}-etcd")).on("cmp-2").of(project).flavor(small));
            world.add_group("etcd", "anti-affinity", &[&server]);
        }
    });
    let mut screen = Screen::on(sim.source("cloud")).await;
    screen.keys("5v").shows("etcd (shop)").shows("etcd (mail)").lacks("web");
    screen.keys("/mail\n\n").shows("mail-etcd").lacks("shop-etcd");
}
