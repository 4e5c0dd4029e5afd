//! The room that is left, and the loss of a host or a zone.

use itertools::Itertools;
use placewatch::estate::*;
use placewatch::intent::Claims;
use placewatch::placement::planner::*;
use placewatch::placement::{Context, Outcome, Unknown, Verdict, replacements};
use placewatch::request::Request;

use crate::ask::{NOVA, ask};
use crate::estates::{add_flavor, cloud, dc, enable, inventory, ready, settings};
use crate::migrations::with_hosts_kept_apart;
use crate::plans::add_server;
use crate::world::{Edit, metal, nova_of, server, texts, vm};

fn try_count(estate: &Estate, query: &str) -> Result<Capacity, Outcome> {
    let (request, claims) = (Request::parse(&format!("spread=none {query}")).unwrap(), Claims::default());
    let context = Context { claims: &claims, has_finding: &|_| false };
    capacity(request.requirements().unwrap(), &request.without, estate, &context)
}

fn count(estate: &Estate, query: &str) -> Capacity {
    try_count(estate, query).unwrap()
}

fn room(estate: &Estate, query: &str) -> Vec<(usize, Limit)> {
    count(estate, query).sizes.remove(0).zones.into_iter().map(|zone| (zone.more, zone.limit)).collect()
}

fn short_of(class: &str) -> Limit {
    Limit::Resource { class: class.into() }
}

fn stuck(losses: &[Loss], name: &str) -> Vec<(String, StuckReason)> {
    let loss = losses.iter().find(|loss| loss.name == name).unwrap();
    loss.stuck.iter().map(|server| (server.name.to_string(), server.reason.clone())).collect()
}

#[test]
fn each_zone_has_its_count_and_what_runs_out() {
    let mut estate = cloud(vec![]);
    estate.hosts[2].inventories[1].used = 30 * 1024;
    estate.hosts[3].state = HostState::Down;
    assert_eq!(room(&estate, "flavor=m1"), [(14, short_of(VCPU)), (1, short_of(MEMORY))]);
    assert_eq!(room(&estate, "flavor=ssd"), [(6, short_of(VCPU)), (0, Limit::NothingSuits)]);
    assert_eq!(room(&estate, "flavor=m1 zone=az2 without=node3"), [(0, Limit::HostsOutOfService)]);
    enable(&mut estate, &["NumInstancesFilter"]);
    settings(&mut estate).max_instances_per_host = 2;
    assert_eq!(room(&estate, "flavor=m1 zone=az1"), [(4, Limit::ServersPerHost)]);
}

#[test]
fn exactly_as_many_fit_as_are_counted() {
    let capacity = count(&NOVA, "");
    let cells = capacity
        .sizes
        .iter()
        .filter(|size| size.doubt.is_none())
        .flat_map(|size| size.zones.iter().map(move |zone| (size, zone)));
    let counted = cells
        .filter(|(size, zone)| size.quota.as_ref().is_none_or(|quota| quota.allowed > zone.more) && zone.more < 200)
        .collect_vec();
    assert!(counted.len() > 10);
    // Nova does not keep a server in a zone that has no aggregate.
    for (size, zone) in counted.into_iter().filter(|(_, zone)| NOVA.nova().unwrap().zone_binds(&zone.zone)) {
        let verdict = |count| ask(&NOVA, &format!("flavor={} zones={} count={count}", size.size, zone.zone)).verdict;
        assert!(zone.more == 0 || verdict(zone.more) == Verdict::Fits, "{} {zone:?}", size.size);
        assert_ne!(verdict(zone.more + 1), Verdict::Fits, "{} {zone:?}", size.size);
    }
}

#[test]
fn a_shared_disk_is_counted_once() {
    let mut estate = cloud(vec![]);
    estate.hosts.iter_mut().for_each(|host| host.inventories.truncate(2));
    let hosts = estate.hosts.iter().map(|host| host.id.clone()).collect();
    nova_of(&mut estate).shared_disks.push(SharedDisk { name: "ceph".into(), inventory: inventory(DISK, 50), hosts });
    assert_eq!(room(&estate, "flavor=m1"), [(5, short_of(DISK)), (5, short_of(DISK))]);
    assert_eq!(count(&estate, "flavor=m1").sizes[0].more, 5);
}

#[test]
fn a_project_sees_its_quota_and_only_its_own_flavors() {
    let mut estate = cloud(vec![]);
    nova_of(&mut estate).quotas.insert("web-id".into(), Quota { cores: Some(7), ..Quota::default() });
    nova_of(&mut estate).flavors[2].access = Access::Projects(texts(&["bank-id"]));
    let sizes = count(&estate, "project=web").sizes;
    assert!(sizes.iter().all(|size| size.doubt.is_none()));
    let rows = sizes
        .iter()
        .map(|size| (size.size.flavor.as_deref().unwrap().to_owned(), size.more, size.quota.as_ref().unwrap().allowed));
    assert_eq!(rows.collect_vec(), [("m1".into(), 20, 3), ("big".into(), 2, 0)]);
    assert_eq!(try_count(&estate, "project=wbe").unwrap_err().verdict(), Verdict::Invalid);
}

#[test]
fn room_is_stranded_when_each_host_is_out_of_something_else() {
    let mut estate = cloud(vec![]);
    estate.hosts[2].inventories[0].used = 8;
    estate.hosts[3].inventories[1].used = 16 * 1024;
    let capacity = count(&estate, "zone=az2");
    let zone = &capacity.sizes[0].zones[0];
    assert_eq!((zone.more, zone.by_totals), (0, 2));
    let free = [(VCPU, 4), (MEMORY, 32 * 1024), (DISK, 1200)].map(|(class, free)| (class.into(), free)).into();
    assert_eq!(capacity.stranded, [Stranded { zone: "az2".into(), hosts: texts(&["node3", "node4"]), free }]);
    // A host that suits no size has no room to lose.
    estate.hosts[2].inventories.remove(0);
    assert_eq!(count(&estate, "zone=az2").stranded[0].hosts, texts(&["node4"]));
}

#[test]
fn the_servers_of_a_lost_host_compete_for_the_room_that_is_left() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "seven", 7, &[]);
    for (name, host) in [("a", "node1"), ("b", "node1"), ("c", "node2")] {
        add_server(&mut estate, server(name, host), "seven");
    }
    let losses = count(&estate, "").losses.unwrap();
    assert_eq!(stuck(&losses.hosts, "node1"), [("b".into(), StuckReason::NoRoom { zone: None })]);
    assert_eq!(stuck(&losses.hosts, "node2"), []);
    assert_eq!(stuck(&losses.zones, "az1").len(), 2);
    assert_eq!(stuck(&count(&estate, "without=node3").losses.unwrap().hosts, "node2").len(), 1);
}

#[test]
fn a_server_keeps_its_zone_its_traits_and_its_group_when_its_host_is_lost() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "six", 6, &[]);
    add_server(&mut estate, server("fast", "node2"), "ssd");
    add_server(&mut estate, server("pinned", "node3").pinned("az2"), "six");
    let members = ["node1", "node2", "node3", "node4"];
    members.iter().for_each(|host| add_server(&mut estate, server(host, host), "m1"));
    let policy = Policy::AntiAffinity { per_host: 1 };
    let group =
        Group { id: "g".into(), name: "apart".into(), project: "web-id".into(), policy, members: texts(&members) };
    nova_of(&mut estate).groups.push(group);

    let (losses, apart) = (count(&estate, "").losses.unwrap(), StuckReason::ServerGroup { group: "apart".into() });
    assert_eq!(stuck(&losses.hosts, "node1"), [("node1".into(), apart.clone())]);
    assert!(stuck(&losses.hosts, "node2").contains(&("fast".into(), StuckReason::NoRoom { zone: None })));
    assert!(
        stuck(&losses.hosts, "node3").contains(&("pinned".into(), StuckReason::NoRoom { zone: Some("az2".into()) }))
    );
    assert!(stuck(&losses.zones, "az2").contains(&("pinned".into(), StuckReason::PinnedToLostZone)));

    nova_of(&mut estate).groups[0].members.pop();
    assert_eq!(stuck(&count(&estate, "").losses.unwrap().hosts, "node1"), []);
    nova_of(&mut estate).groups[0] = Group {
        policy: Policy::Affinity,
        members: texts(&["fast", "node2"]),
        ..nova_of(&mut estate).groups[0].clone()
    };
    assert!(stuck(&count(&estate, "").losses.unwrap().hosts, "node2").contains(&("node2".into(), apart)));
}

#[test]
fn a_server_moves_only_to_a_host_of_its_own_architecture() {
    let mut estate = cloud(vec![]);
    for (host, architecture) in estate.hosts.iter_mut().zip(["aarch64", "x86_64", "x86_64", "x86_64"]) {
        let HostDetail::Nova(compute) = &mut host.detail else { unreachable!() };
        compute.architecture = Some(architecture.into());
    }
    add_server(&mut estate, server("arm", "node1"), "m1");
    add_server(&mut estate, server("intel", "node2"), "m1");
    let losses = count(&estate, "").losses.unwrap();
    assert_eq!([stuck(&losses.hosts, "node1").len(), stuck(&losses.hosts, "node2").len()], [1, 0]);
}

#[test]
fn the_servers_of_a_lost_host_keep_to_the_hosts_of_their_project_and_their_image() {
    let estate = with_hosts_kept_apart();
    let names =
        |query| stuck(&count(&estate, query).losses.unwrap().hosts, "node1").into_iter().map(|it| it.0).join("");
    assert_eq!(["", "without=node3", "without=node2"].map(names), ["e", "ade", "ce"]);
}

#[test]
fn the_loss_of_maas_hosts_predicts_every_replacement_unless_the_estate_is_very_large() {
    let predicted = |vms: usize| {
        let estate =
            dc(&[("east-prod", 16)], (0..vms).map(|at| vm(&at.to_string(), "east/prod", "east-prod")).collect());
        let lost = estate.machines.iter().take(2000).map(|it| &**it).collect_vec();
        replacements(&lost, &[0], &estate, &Claims::default()).len()
    };
    assert_eq!(predicted(2000), 2000);
    assert!((100..2000).contains(&predicted(10_000)));
}

#[test]
fn maas_counts_ready_machines_and_new_vms_and_says_what_would_be_lost() {
    let machines = vec![ready("spare", "west/dev"), metal("db", "west/dev"), vm("web", "default/default", "east-prod")];
    let estate = dc(&[("east-prod", 9)], machines);
    let capacity = count(&estate, "zones=east,west");
    assert_eq!(capacity.sizes.iter().map(|size| (size.size.cores, size.size.memory_mib)).collect_vec(), [(4, 8192)]);
    assert_eq!(room(&estate, "zones=east,west"), [(2, short_of(VCPU)), (1, Limit::ReadyMachines)]);
    let losses = capacity.losses.unwrap();
    let lost =
        |losses: &[Loss]| losses.iter().map(|loss| format!("{} {}", loss.name, loss.lost.join(","))).collect_vec();
    assert_eq!([lost(&losses.hosts), lost(&losses.zones)].concat(), ["east-prod web", "east web", "west db"]);
}

#[test]
fn what_cannot_be_seen_is_not_called_safe() {
    let mut estate = cloud(vec![]);
    estate.gaps.push(Missing::Machines.gap("a cell is down"));
    assert!(matches!(count(&estate, "").losses, Err(Unknown::PartUnread { .. })));
    nova_of(&mut estate).sees_hosts = false;
    assert_eq!(try_count(&estate, ""), Err(Unknown::HostsNotVisible.into()));
}
