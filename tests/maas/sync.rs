//! How soon each kind of change reaches the mirror.

use std::sync::Arc;
use std::time::Duration;

use placewatch::cloud::{Client, Refresh, Write};
use placewatch::estate::{Phase, VCPU};
use placewatch::sim::maas::{Machine, Status, VmHost};
use placewatch::sim::{Fault, FaultKind, Gate, MaasState, Sim};

use crate::{loaded, names, pass, release, small};

fn machine(client: &dyn Client, word: &str) -> Arc<placewatch::estate::Machine> {
    client.estate().unwrap().find(word)[0].clone()
}

fn cores_used(client: &dyn Client, host: &str) -> u64 {
    client.estate().unwrap().host(host).unwrap().inventories_of(VCPU).next().unwrap().used
}

#[tokio::test]
async fn an_event_shows_in_one_poll_and_only_its_machine_is_read() {
    let sim = small().await;
    let client = loaded(&sim).await;
    let untouched = machine(&*client, "busy");
    sim.edit(|state| state.allocate("idle", "juju"));
    sim.forget();
    client.poll().await.unwrap();
    client.poll().await.unwrap();
    let changed = machine(&*client, "idle");
    assert_eq!(changed.phase, Phase::Allocated);
    assert!(changed.since.is_some() && changed.held_since > untouched.held_since);
    assert!(Arc::ptr_eq(&untouched, &machine(&*client, "busy")));
    assert_eq!(sim.requests().iter().flat_map(|request| request.params("id")).collect::<Vec<_>>(), ["idle01"]);
}

#[tokio::test]
async fn vms_that_come_and_go_without_events_show_in_one_poll() {
    let sim = small().await;
    let client = loaded(&sim).await;
    sim.edit(|state| {
        state.release("witty-wolf");
        state.add_host(VmHost::new("lxd-3").at("north", "prod"));
        state.silently(|state| state.add(Machine::vm("dry-run", "lxd-3").size(3, 4).composed()));
    });
    client.poll().await.unwrap();
    let estate = client.estate().unwrap();
    assert_eq!(names(&estate), ["lxd-1", "lxd-2", "hardy-rat", "idle", "busy", "dry-run"]);
    assert_eq!((cores_used(&*client, "lxd-1"), cores_used(&*client, "lxd-3")), (0, 3));
    assert!(estate.zones.contains(&"north".into()));
}

#[tokio::test]
async fn an_event_that_is_committed_late_is_not_missed() {
    let sim = small().await;
    let client = loaded(&sim).await;
    let gap = sim.edit(MaasState::reserve_event_ids);
    sim.edit(|state| state.lock("busy", true));
    client.poll().await.unwrap();
    client.poll().await.unwrap();
    sim.edit(|state| state.with_event_ids(gap, |state| state.allocate("idle", "juju")));
    client.poll().await.unwrap();
    assert_eq!(machine(&*client, "idle").phase, Phase::Allocated);
}

#[tokio::test]
async fn a_silent_relabel_shows_within_a_minute_however_many_pools_there_are() {
    let mut state = MaasState::default();
    for number in 0..40 {
        state.add(Machine::metal(&format!("node-{number}")).at("east", &format!("team-{number}")));
    }
    let sim = Sim::maas(state).await.unwrap();
    let client = loaded(&sim).await;
    for (name, zone, pool) in [("node-3", "east", "team-4"), ("node-39", "east", "new"), ("node-0", "north", "team-0")]
    {
        sim.edit(|state| state.relabel(name, zone, pool));
        sim.forget();
        pass(&*client, 55).await;
        assert_eq!(crate::labels(&machine(&*client, name)), [zone, pool]);
        assert!(sim.requests().iter().filter(|request| request.param("not_in_pool").is_some()).count() < 16);
    }
}

#[tokio::test]
async fn any_other_silent_change_shows_within_the_round() {
    let sim = small().await;
    let client = loaded(&sim).await;
    pass(&*client, 35).await;
    sim.edit(|state| {
        state.remove("idle");
        state.machine_mut("busy").unwrap().name = "renamed".into();
        state.silently(|state| state.add(Machine::metal("quiet").at("north", "new")));
    });
    pass(&*client, 120).await;
    assert_eq!(names(&client.estate().unwrap()), ["lxd-1", "lxd-2", "witty-wolf", "hardy-rat", "renamed", "quiet"]);
}

#[tokio::test]
async fn a_newcomer_is_found_among_more_alike_machines_than_a_url_can_name() {
    let mut state = MaasState::default();
    (0..650).for_each(|number| drop(state.add(Machine::metal(&format!("node-{number}")))));
    let sim = Sim::maas(state).await.unwrap();
    let client = loaded(&sim).await;
    sim.edit(|state| state.silently(|state| state.add(Machine::metal("quiet"))));
    client.sweep(Duration::from_secs(900)).await.unwrap();
    assert_eq!(client.estate().unwrap().machines.len(), 651);
    assert!(sim.tally().longest_url < 8000);
}

#[tokio::test]
async fn a_burst_shows_as_a_backlog_until_it_is_read() {
    let mut state = MaasState::default();
    let ids: Vec<_> = (0..100).map(|number| state.add(Machine::metal(&format!("node-{number}")))).collect();
    let sim = Sim::maas(state).await.unwrap();
    let client = loaded(&sim).await;
    sim.edit(|state| {
        // More than one page of events.
        for status in
            [Status::COMMISSIONING, Status::TESTING, Status::READY].repeat(2).into_iter().chain([Status::BROKEN])
        {
            ids.iter().for_each(|id| state.set_status(id, status).unwrap());
        }
    });
    client.poll().await.unwrap();
    assert_eq!(client.progress(), Some(placewatch::cloud::Progress::ChangesBehind(40)));
    client.poll().await.unwrap();
    assert_eq!(client.progress(), None);
    assert!(
        client.estate().unwrap().machines.iter().all(|machine| machine.status == "Broken" && machine.since.is_some())
    );
}

#[tokio::test]
async fn a_stalled_sweep_neither_delays_a_poll_nor_undoes_it() {
    let (sim, gate) = (small().await, Gate::default());
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("machines/?id= id=wolf01 id=rat001"));
    let meanwhile = async {
        gate.reached().await;
        sim.edit(|state| state.allocate("idle", "juju").and(state.release("witty-wolf")));
        client.poll().await.unwrap();
        gate.open();
    };
    tokio::join!(client.sweep(Duration::from_secs(900)), meanwhile).0.unwrap();
    assert_eq!(machine(&*client, "idle").phase, Phase::Allocated);
    assert!(client.estate().unwrap().machine("wolf01").is_none());
}

#[tokio::test]
async fn a_sweep_that_hangs_on_every_request_leaves_a_slot_for_polls() {
    let (sim, gate) = (small().await, Gate::default());
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("not_in_"));
    sim.forget();
    let meanwhile = async {
        gate.reached().await;
        sim.edit(|state| state.lock("busy", true));
        client.poll().await.unwrap();
        assert!(machine(&*client, "busy").locked);
        gate.open();
    };
    tokio::join!(client.sweep(Duration::from_secs(60)), meanwhile).0.unwrap();
    assert!(sim.tally().most_in_flight <= 4);
}

#[tokio::test]
async fn a_read_for_guards_notices_that_the_same_user_took_the_machine_again() {
    let sim = small().await;
    let (client, ids) = (loaded(&sim).await, ["busy01".into()]);
    let before = client.read_for_guards(&ids, Refresh::WithAllHosts).await.unwrap();
    assert_eq!(before.handovers, client.read_for_guards(&ids, Refresh::WithAllHosts).await.unwrap().handovers);
    sim.edit(|state| {
        state.release("busy");
        state.allocate("busy", "juju");
        state.set_status("busy", Status::DEPLOYED);
        state.add_host(VmHost { machine: Some("busy01".into()), ..VmHost::new("lxd-3") });
    });
    let after = client.read_for_guards(&ids, Refresh::WithAllHosts).await.unwrap();
    assert!(after.handovers["busy01"] > before.handovers["busy01"]);
    assert!(after.estate.host_on(after.estate.machine("busy01").unwrap()).is_some());
}

#[tokio::test]
async fn our_own_writes_show_at_once() {
    let sim = small().await;
    let client = loaded(&sim).await;
    client
        .write(&Write::Relabel { id: "wolf01".into(), zone: "east".into(), pool: Some("prod".into()) })
        .await
        .unwrap();
    client.poll().await.unwrap();
    assert_eq!(crate::labels(&machine(&*client, "wolf01")), ["east", "prod"]);
    client.write(&release("wolf01", None)).await.unwrap();
    sim.edit(|state| placewatch::sim::SimulatedCloud::finish_release(state, "wolf01"));
    assert_eq!(client.read_machine(&"wolf01".into()).await.unwrap(), None);
    assert!(client.estate().unwrap().machine("wolf01").is_none());
}
