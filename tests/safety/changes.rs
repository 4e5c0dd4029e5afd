//! What changes between a plan and its confirmation stops the write.

use placewatch::actions::{Detail, Outcome, Verb};
use placewatch::sim::maas::{Status, VmHost};
use placewatch::sim::{Fault, FaultKind, MaasState, OpenStackState};

use crate::clouds::{id, maas, nova, of_juju, server, written};
use crate::rig::{Rig, endings};

type Edit<W> = fn(&mut W, &str) -> Option<()>;

/// The kind of the refusal, or of the difference from the plan.
fn refusal(outcome: &Outcome) -> String {
    let Detail::NotSent(reason) = &outcome.detail else { panic!("{outcome:?}") };
    let reason = serde_json::json!(reason);
    reason.get("difference").unwrap_or(&reason)["kind"].as_str().unwrap().to_owned()
}

fn allocate_again(state: &mut MaasState, name: &str) -> Option<()> {
    let before = state.machine(name)?.clone();
    state.release(name).and(state.allocate(name, "juju"))?;
    state.machine_mut(name).map(|machine| *machine = before)
}

fn make_vm_host(state: &mut MaasState, name: &str) -> Option<()> {
    state.add_host(VmHost { machine: Some(id(name)), ..VmHost::new("new-host") });
    Some(())
}

#[tokio::test]
async fn a_maas_machine_that_changed_is_not_released() {
    let cases: [(Edit<MaasState>, &str); 10] = [
        (|state, name| state.release(name).and(state.allocate(name, "alice")), "owner"),
        (allocate_again, "allocated-again"),
        (|state, name| state.lock(name, true), "locked"),
        (|state, name| state.set_status(name, Status::FAILED_DEPLOYMENT), "status"),
        (|state, name| state.set_status(name, Status::BROKEN), "broken"),
        (|state, name| state.machine_mut(name).map(|it| *it = of_juju(it.clone(), 77)), "marks"),
        (|state, name| state.machine_mut(name).map(|it| it.tags.push("keep".into())), "marks"),
        (|state, name| state.relabel(name, "east", "prod"), "place"),
        (|state, name| state.remove(name).map(drop), "gone"),
        (make_vm_host, "vm-host"),
    ];
    let maas = maas(cases.len()).await;
    let rig = Rig::with_juju(&maas).await;
    for (number, (edit, reason)) in (1..).zip(cases) {
        let name = format!("stray-{number}");
        let plan = rig.plan(Verb::Release, &[&name]).await;
        maas.edit(|state| edit(state, &name)).unwrap();
        let outcome = rig.run(&plan).await.remove(0);
        assert_eq!(refusal(&outcome), reason);
        assert_eq!(maas.writes(), []);
    }
}

#[tokio::test]
async fn a_server_that_changed_is_not_deleted() {
    let cases: [(Edit<OpenStackState>, &str); 6] = [
        (|state, name| state.lock(name, true), "locked"),
        (|state, name| state.update(name, |it| it.task = Some("image_snapshot".into())), "task-under-way"),
        (|state, name| state.set_status(name, "SHUTOFF"), "status"),
        (|state, name| state.migrate(name, "cmp-3"), "place"),
        (|state, name| state.update(name, |it| *it = it.clone().mark("role", "primary")), "marks"),
        (|state, name| state.delete(name).map(|()| drop(state.boot(server(name).with_id("other")))), "gone"),
    ];
    let nova = nova().await;
    let rig = Rig::on([nova.source("cloud")]).await;
    for (number, (edit, reason)) in (1..).zip(cases) {
        let name = format!("web-{number}");
        let plan = rig.plan(Verb::Release, &[&name]).await;
        nova.edit(|state| edit(state, &name)).unwrap();
        assert_eq!(refusal(&rig.run(&plan).await[0]), reason);
        assert_eq!(nova.writes(), []);
    }
}

#[tokio::test]
async fn a_finding_that_no_longer_holds_stops_the_write() {
    let (maas, nova) = (maas(1).await, nova().await);
    let rig = Rig::on([nova.source("cloud")]).await;
    let plan = rig.plan(Verb::Release, &["etcd-1"]).await;
    nova.edit(|state| state.migrate("etcd-2", "cmp-3"));
    assert_eq!(refusal(&rig.run(&plan).await[0]), "finding-closed");

    let rig = Rig::with_juju(&maas).await;
    let plan = rig.plan(Verb::Release, &["stray-1"]).await;
    let adopted = r#"{"model": {"name": "prod"}, "machines": {"10": {"instance-id": "id-stray-1"}}}"#;
    assert_eq!(refusal(&rig.knowing(adopted).await.run(&plan).await[0]), "finding-closed");
    assert_eq!((maas.writes(), nova.writes()), Default::default());
}

#[tokio::test]
async fn a_relabel_stops_when_the_host_or_its_machine_has_moved() {
    let moves: [Edit<MaasState>; 2] = [
        |state, host| state.host_mut(host).map(|host| host.zone = "west".into()),
        |state, host| state.relabel(host, "default", "prod").and(state.relabel("wolf", "west", "prod")),
    ];
    for edit in moves {
        let maas = maas(0).await;
        maas.edit(|state| state.add_zone("west"));
        let rig = Rig::on([maas.source("dc1")]).await;
        let plan = rig.plan(Verb::Relabel, &["wolf"]).await;
        maas.edit(|state| edit(state, "lxd-1")).unwrap();
        assert_eq!(refusal(&rig.run(&plan).await[0]), "place");
        assert_eq!(maas.writes(), []);
    }
}

#[tokio::test]
async fn a_machine_taken_during_its_last_read_is_not_released() {
    let maas = maas(1).await;
    let rig = Rig::with_juju(&maas).await;
    let plan = rig.plan(Verb::Release, &["stray-1"]).await;
    let cloud = maas.clone();
    let take = FaultKind::before(move || cloud.edit(|state| allocate_again(state, "stray-1")).unwrap());
    maas.inject(Fault::new(take).on("events/"));
    assert_eq!(endings(&rig.run(&plan).await), ["refused"]);
    assert_eq!(maas.writes(), []);
}

#[tokio::test]
async fn a_machine_that_changes_mid_batch_is_left_and_the_rest_go() {
    let maas = maas(5).await;
    let rig = Rig::with_juju(&maas).await;
    let cloud = maas.clone();
    let lock = FaultKind::before(move || cloud.edit(|state| state.lock("stray-5", true)).unwrap());
    maas.inject(Fault::new(lock).on("op=release").times(1));
    assert_eq!(endings(&rig.release(&crate::clouds::strays(5)).await), ["done", "done", "done", "done", "refused"]);
    assert_eq!(written(&maas), crate::clouds::strays(4));
}

#[tokio::test]
async fn a_read_that_fails_sends_nothing() {
    let maas = maas(0).await;
    let rig = Rig::on([maas.source("dc1")]).await;
    let plan = rig.plan(Verb::Release, &["wolf"]).await;
    for read in ["pods/", "pods/1/", "machines/id-lxd-1", "machines/id-wolf", "events/"] {
        maas.inject(Fault::new(FaultKind::status(503)).on(read));
        assert_eq!(endings(&rig.run(&plan).await), ["failed"], "{read}");
        maas.heal();
    }
    assert_eq!(maas.writes(), []);
}
