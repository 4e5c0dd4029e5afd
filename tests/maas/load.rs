//! The first read, whole or in part.

use std::sync::Mutex;

use placewatch::cloud::{Check, Health, Need, Progress};
use placewatch::estate::{Estate, Extent, HostState, label};
use placewatch::request::Request;
use placewatch::sim::maas::Machine;
use placewatch::sim::{Fault, FaultKind, Gate, MaasState, Sim};

use crate::support::maas_client;
use crate::{loaded, loaded_for, names, pass, small};

fn mislabelled(estate: &Estate) -> usize {
    estate.machines.iter().filter(|machine| estate.place_of(machine) != label(machine)).count()
}

#[tokio::test]
async fn hosts_come_first_then_mislabelled_vms_then_the_rest() {
    let sim = Sim::maas(MaasState::generated(200, 1)).await.unwrap();
    let mut source = sim.source("dc1");
    source.network.max_requests = 1;
    let (client, parts) = (maas_client(&source), Mutex::new(Vec::new()));
    let note = || parts.lock().unwrap().push((client.estate().unwrap(), client.progress()));
    client.load(&Need::Everything, &note).await.unwrap();

    let parts = parts.into_inner().unwrap();
    let ((first, progress), (whole, done)) = (&parts[0], parts.last().unwrap());
    assert_eq!((first.hosts.len(), first.machines.len(), first.extent), (8, 0, Extent::Loading));
    assert_eq!((*progress, *done), (Some(Progress::Machines(0)), None));
    let (early, _) = parts.iter().find(|(part, _)| mislabelled(part) == mislabelled(whole)).unwrap();
    assert_eq!(early.machines.len(), 8 + mislabelled(whole));
    assert_eq!(names(whole), sim.edit(|state| state.machines.iter().map(|it| it.name.clone()).collect::<Vec<_>>()));
    assert_eq!(sim.tally().most_in_flight, 1);
}

/// The simulator counts what a real server would spend, without taking that long.
#[tokio::test]
async fn at_a_thousand_machines_the_server_is_spared() {
    let sim = Sim::maas(MaasState::generated(1000, 2)).await.unwrap();
    let plain_list = 1000.0 * 0.029;
    let client = loaded(&sim).await;
    let load = sim.tally();
    assert_eq!(client.estate().unwrap().machines.len(), 1000);
    assert!(load.server_time.as_secs_f64() < 1.3 * plain_list && load.most_in_flight <= 4, "{load:?}");

    sim.forget();
    let before = client.estate().unwrap();
    pass(&*client, 840).await;
    let idle = sim.tally();
    assert!(idle.server_time.as_secs_f64() / 168.0 < plain_list / 25.0 && idle.longest_url < 8000, "{idle:?}");
    assert!(std::sync::Arc::ptr_eq(&before, &client.estate().unwrap()));
}

#[tokio::test]
async fn a_machine_that_moves_into_a_part_already_read_is_not_missed() {
    let sim = small().await;
    let mut source = sim.source("dc1");
    source.network.max_requests = 1;
    let editor = sim.clone();
    let relabel = FaultKind::before(move || editor.edit(|state| state.relabel("busy", "east", "dev").unwrap()));
    sim.inject(Fault::new(relabel).on("?zone=west not_pod").times(1));
    let estate = loaded_for(&source, Need::Everything).await.estate().unwrap();
    assert_eq!(crate::labels(estate.machine("busy01").unwrap()), ["east", "dev"]);
}

#[tokio::test]
async fn a_machine_acquired_during_the_read_is_not_taken_for_one_long_held() {
    let (sim, gate) = (small().await, Gate::default());
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?zone=east"));
    let acquire = async {
        gate.reached().await;
        sim.edit(|state| state.allocate("idle", "juju"));
        gate.open();
    };
    let estate = tokio::join!(loaded(&sim), acquire).0.estate().unwrap();
    let held_since = |id| estate.machine(id).unwrap().held_since.unwrap();
    assert!(held_since("idle01").duration_since(held_since("busy01")).as_mins() >= 59);
}

#[tokio::test]
async fn a_failed_read_goes_on_from_where_it_was() {
    let sim = small().await;
    let mut source = sim.source("dc1");
    source.network.max_requests = 1;
    let client = maas_client(&source);
    sim.inject(Fault::new(FaultKind::ProxyPage(502)).on("?zone=west not_pod").times(1));
    assert!(client.load(&Need::Everything, &|| ()).await.is_err());
    assert_eq!(client.estate().unwrap().extent, Extent::Loading);
    sim.forget();
    client.load(&Need::Everything, &|| ()).await.unwrap();
    assert!(sim.requests().iter().all(|request| request.param("zone") != Some("default")));
    assert_eq!(client.estate(), loaded(&sim).await.estate());
}

#[tokio::test]
async fn a_server_that_refuses_filters_is_read_with_the_plain_list() {
    let sim = small().await;
    let expected = loaded(&sim).await.estate();
    sim.inject(Fault::new(FaultKind::status(400)).on("machines/? not_"));
    let client = loaded(&sim).await;
    assert_eq!(client.estate(), expected);
    sim.edit(|state| state.silently(|state| state.add(Machine::metal("quiet"))));
    pass(&*client, 120).await;
    assert_eq!(client.estate().unwrap().find("quiet").len(), 1);
}

#[tokio::test]
async fn a_maas_without_vm_hosts_is_complete() {
    let mut state = MaasState::default();
    state.has_vm_hosts = false;
    state.add(Machine::metal("only").at("east", "prod"));
    let sim = Sim::maas(state).await.unwrap();
    let client = loaded(&sim).await;
    pass(&*client, 300).await;
    let estate = client.estate().unwrap();
    assert!(estate.is_complete() && estate.hosts.is_empty() && names(&estate) == ["only"]);
    assert!(client.examine().await.iter().all(|step| step.health() == Health::Good));
}

#[tokio::test]
async fn a_host_is_down_when_its_machine_is_off() {
    let sim = small().await;
    sim.edit(|state| state.machine_mut("lxd-2").unwrap().powered = false);
    let estate = loaded(&sim).await.estate().unwrap();
    assert_eq!(
        estate.hosts.iter().map(|host| host.state.clone()).collect::<Vec<_>>(),
        [HostState::Up, HostState::Down]
    );
}

#[tokio::test]
async fn a_command_reads_only_what_it_needs() {
    let sim = small().await;
    let answer = |query| Need::Answer(Box::new(Request::parse(query).unwrap()));
    let cases = [
        (answer("zone=east"), vec!["idle"]),
        (answer("zone=west"), vec!["hardy-rat", "lxd-2"]),
        (answer("zone=east cores=999"), vec!["idle", "hardy-rat", "lxd-1", "lxd-2"]),
        (answer("maas p machines allocate name=busy.maas"), vec!["hardy-rat", "idle", "lxd-1", "lxd-2", "busy"]),
        (Need::Machines(vec!["witty-wolf.maas".into()]), vec!["lxd-1", "witty-wolf"]),
        (Need::Machines(vec!["busy01".into(), "no&such=".into()]), vec!["busy"]),
    ];
    for (need, expected) in cases {
        let needs_tags = matches!(need, Need::Answer(_));
        let estate = loaded_for(&sim.source("dc1"), need).await.estate().unwrap();
        assert_eq!((names(&estate), estate.hosts.len(), estate.extent), (expected, 2, Extent::Part));
        assert_eq!(estate.maas().unwrap().tags.is_some(), needs_tags);
    }
    let onto_a_unit = loaded_for(&sim.source("dc1"), answer("juju add-machine lxd:3")).await;
    assert_eq!(onto_a_unit.estate().unwrap().extent, Extent::Whole);
    assert!(sim.writes().is_empty());
}

#[tokio::test]
async fn ready_machines_read_in_parts_keep_the_order_of_one_list() {
    let sim = Sim::maas(MaasState::generated(200, 5)).await.unwrap();
    sim.edit(|state| state.machines.reverse());
    let ready_in_east = async |query| {
        sim.forget();
        let need = Need::Answer(Box::new(Request::parse(query).unwrap()));
        let mut machines = loaded_for(&sim.source("dc1"), need).await.estate().unwrap().machines.clone();
        machines.retain(|machine| machine.status == "Ready" && machine.zone.as_deref() == Some("east"));
        let lists = sim.requests().iter().filter(|request| request.to_string().contains("status=ready")).count();
        (machines.iter().map(|machine| machine.id.clone()).collect::<Vec<_>>(), lists)
    };
    let (in_one_list, lists) = ready_in_east("arch=amd64").await;
    assert!(in_one_list.len() > 5 && lists == 1);
    assert_eq!(ready_in_east("zone=east").await, (in_one_list.clone(), 1));
    // The narrowed list, and then four parts to explain the failure.
    assert_eq!(ready_in_east("zone=east cores=999").await, (in_one_list, 5));
}

/// Past 2,500 machines the rounds lengthen, so the load on the server stays the same.
#[tokio::test]
async fn a_very_large_estate_is_swept_more_slowly() {
    let sim = Sim::maas(MaasState::generated(5000, 2)).await.unwrap();
    let client = loaded(&sim).await;
    sim.forget();
    client.sweep(std::time::Duration::from_secs(90)).await.unwrap();
    let busy = sim.tally().server_time.as_secs_f64() / 90.0;
    assert!((0.05..0.3).contains(&busy), "{busy} of a worker");
}

#[tokio::test]
async fn a_non_admin_sees_a_machine_leave_when_another_user_takes_it() {
    let sim = small().await;
    let client = loaded_for(&sim.source_as("dc1", "capi"), Need::Everything).await;
    assert_eq!(names(&client.estate().unwrap()), ["witty-wolf", "hardy-rat", "idle"]);
    sim.edit(|state| state.allocate("idle", "juju").and(state.allocate("hardy-rat", "juju")));
    assert_eq!(client.read_machine(&"rat001".into()).await.unwrap_err().status(), Some(403));
    pass(&*client, 120).await;
    assert_eq!(names(&client.estate().unwrap()), ["witty-wolf"]);
    let limited: Vec<_> = client.examine().await.into_iter().filter(|step| step.health() != Health::Good).collect();
    assert_eq!((limited.len(), limited[0].check, limited[0].health()), (1, Check::Role, Health::Limited));
}

#[tokio::test]
async fn a_vm_seen_before_its_events_is_not_taken_for_one_long_held() {
    let sim = Sim::maas(MaasState::generated(300, 3)).await.unwrap();
    let editor = sim.clone();
    let new = || Machine::vm("newest", "lxd-001").composed().allocated("juju");
    let compose = FaultKind::before(move || drop(editor.edit(|state| state.silently(|state| state.add(new())))));
    sim.inject(Fault::new(compose).on("virtual-machines/").after(2).times(1));
    let estate = loaded(&sim).await.estate().unwrap();
    // The page of events is full, so machines with no event in it have been held since before it began.
    assert!(estate.find("lxd-001")[0].held_since.is_some());
    assert_eq!(estate.find("newest")[0].held_since, None);
}
