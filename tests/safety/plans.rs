//! What a plan says, and what it asks for.

use std::time::Duration;

use placewatch::actions::{
    Actions, Audit, Authority, Challenge, Detail, Effect, Options, Plan, PlanRequest, Reason, Unread, Verb, Warning,
    Way,
};
use placewatch::config::{IntentSource, Origin};
use placewatch::live::Live;
use placewatch::sim::{Fault, FaultKind, Gate, SimulatedCloud};
use serde_json::json;

use crate::clouds::{assert_has, juju_status, maas, nova, of_juju, server, vm, written};
use crate::rig::{Rig, endings, targets};
use placewatch::config::LocalMachine;

/// The kind of each effect on the plan's first machine.
fn effects(plan: &Plan) -> Vec<String> {
    plan.items()[0].effects.iter().map(|effect| json!(effect)["kind"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn only_an_idle_untracked_remedy_or_one_relabel_takes_a_mere_yes() {
    let rig = Rig::with_juju(&maas(2).await).await;
    let typed = |words: &str| Challenge::Type(words.into());
    let cases: [(Verb, &[&str], Challenge); 7] = [
        (Verb::Release, &["unbooted"], Challenge::Yes),
        (Verb::Relabel, &["wolf"], Challenge::Yes),
        (Verb::Release, &["stray-1"], typed("stray-1")),
        (Verb::Release, &["wolf"], typed("wolf")),
        (Verb::Release, &["db-0"], typed("db-0")),
        (Verb::Release, &["stray-1", "locked", "unbooted", "stray-1"], typed("release 2")),
        (Verb::Relabel, &["wolf", "rat"], typed("relabel 2")),
    ];
    for (verb, names, challenge) in cases {
        let plan = rig.plan(verb, names).await;
        assert_eq!(plan.confirm("y", Options::default()).is_some(), challenge == Challenge::Yes);
        assert!(["", "n", "stray", "release"].iter().all(|answer| plan.confirm(answer, Options::default()).is_none()));
        assert_eq!(plan.challenge(), Some(challenge));
    }
}

#[tokio::test]
async fn a_plan_says_what_is_lost_who_tracks_it_and_what_comes_back() {
    let maas = maas(1).await;
    let rig = Rig::with_juju(&maas).await;
    maas.edit(|state| state.erases_on_release = true);
    maas.edit(|cloud| cloud.add_device("db-0", "juju-1a2b3c-0-lxd-0")).unwrap();
    for (name, expected) in [
        ("wolf", "removed disks-erased gentler-way untracked frees replacement"),
        ("db-0", "removed disks-erased workloads child-devices tracked orchestrators-way frees replacement"),
        ("stray-1", "removed disks-erased stray-proof frees"),
    ] {
        assert_eq!(effects(&rig.plan(Verb::Release, &[name]).await).join(" "), expected);
    }
    let devices = Effect::ChildDevices { names: vec!["juju-1a2b3c-0-lxd-0".into()] };
    assert!(rig.plan(Verb::Release, &["db-0"]).await.items()[0].effects.contains(&devices));
    assert!(rig.plan(Verb::Release, &["db-0", "stray-1"]).await.warnings.is_empty());
    let most = Warning::TakesGroup { group: "prod/db".into(), taken: 2, members: 3 };
    assert_eq!(rig.plan(Verb::Release, &["db-0", "db-1"]).await.warnings, [most]);
}

#[tokio::test]
async fn a_misplaced_cluster_machine_gets_its_own_command_and_a_warning_of_a_repeat() {
    let maas = maas(0).await;
    maas.edit(|state| {
        state.add(vm("worker", "lxd-1").with_id("wrk001").deployed("capi"));
        state.add_pool("dev");
    });
    let manifests = include_str!("../findings/fixtures/capi-maas-manifests.yaml");
    let machines = include_str!("../findings/fixtures/capi-maas-machines.yaml");
    let rig = Rig::on([maas.source("dc1")]).await.knowing(manifests).await.knowing(machines).await;
    let worker = placewatch::actions::Target { source: 0, id: "wrk001".into() };
    let plan = rig.0.plan(PlanRequest::new(Verb::Release, vec![worker])).await;
    assert_eq!(plan.items()[0].command().as_deref(), Some("kubectl -n team-a delete machine workers-7c9f-x2"));
    assert!(effects(&plan).contains(&"replacement".into()));
    assert!(plan.confirm_unseen(false, Options::default()).is_none());
}

#[tokio::test]
async fn a_machine_in_terraforms_state_is_warned_of_and_an_unmarked_one_is_no_stray() {
    let maas = maas(0).await;
    let state = include_str!("../findings/fixtures/terraform.tfstate").replace("def456", "id-cmp-3");
    let rig = Rig::on([maas.source("dc1")]).await.knowing(&state).await;
    assert!(effects(&rig.plan(Verb::Release, &["cmp-3"]).await).contains(&"tracked".into()));

    let plan = rig.plan(Verb::Release, &["plain"]).await;
    assert!(plan.items()[0].effects.contains(&Effect::Untracked));
    assert!(plan.confirm_unseen(false, Options::default()).is_none());
    assert_eq!(rig.run(&plan).await[0].detail, Detail::Reached { status: "Ready".into() });
    assert_eq!(written(&maas), ["plain"]);
}

#[tokio::test]
async fn of_two_anti_affine_servers_one_is_planned_and_migration_is_offered() {
    let nova = nova().await;
    let rig = Rig::on([nova.source("cloud")]).await;
    let plan = rig.plan(Verb::Release, &["etcd-1", "etcd-2"]).await;
    let way = Way::MigrateOthers { names: vec!["etcd-2".into()], count: 1 };
    assert!(plan.items()[0].effects.contains(&Effect::GentlerWay { way }));
    let mover = rig.plan(Verb::Release, &["etcd-2"]).await;
    assert_has(mover.items()[0].command().unwrap(), "server migrate --wait --live-migration --host cmp-3 id-etcd-2");
    assert_eq!(plan.refused[0].reason, Reason::PeerIsPlanned { peer: "etcd-1".into() });
    assert_eq!(endings(&rig.run(&plan).await), ["done"]);
    assert_eq!(written(&nova), ["etcd-1"]);
}

#[tokio::test]
async fn a_stray_that_is_also_mislabelled_is_released_as_a_stray() {
    let maas = maas(0).await;
    let both = of_juju(vm("both", "lxd-1").composed().deployed("juju"), 8);
    maas.edit(|state| state.ago(10, |state| state.add(both)));
    let rig = Rig::with_juju(&maas).await;
    let plan = rig.plan(Verb::Release, &["both"]).await;
    assert_eq!(effects(&plan), ["removed", "stray-proof", "frees"]);
    rig.run(&plan).await;
    assert_has(maas.writes()[0].param("comment").unwrap(), "stray: ");
}

#[tokio::test]
async fn a_name_that_cannot_be_typed_is_confirmed_by_its_id() {
    let nova = nova().await;
    nova.edit(|state| state.boot(server("\u{1b}[2J sörver").with_id("id-odd").on("cmp-2")));
    let plan = Rig::on([nova.source("cloud")]).await.plan(Verb::Release, &["odd"]).await;
    assert_eq!(plan.challenge(), Some(Challenge::Type("id-odd".into())));
}

#[tokio::test]
async fn a_relabel_asks_which_where_the_host_record_and_its_machine_differ() {
    let maas = maas(0).await;
    maas.edit(|state| state.relabel("lxd-1", "west", "prod"));
    let rig = Rig::on([maas.source("dc1")]).await;
    for (name, authority, zone) in [("wolf", Authority::Record, "east"), ("rat", Authority::Machine, "west")] {
        let mut plan = rig.plan(Verb::Relabel, &[name]).await;
        assert!(plan.needs_choice() && plan.confirm_unseen(true, Options::default()).is_none());
        plan.choose(authority);
        assert_eq!(endings(&rig.run(&plan).await), ["done"]);
        assert_eq!(maas.writes().last().unwrap().param("zone"), Some(zone));
    }
}

#[tokio::test]
async fn a_plan_waits_for_the_first_reply_and_says_that_the_rest_is_loading() {
    let maas = maas(1).await;
    let (first, rest) = (Gate::default(), Gate::default());
    maas.inject(Fault::new(FaultKind::HoldRequest(first.clone())).on("whoami"));
    maas.inject(Fault::new(FaultKind::HoldRequest(rest.clone())).on("tags/"));
    let live = Live::connect(vec![Ok(maas.source("dc1"))], None);
    let export = IntentSource::command(format!("echo '{}'", juju_status(&maas)), true);
    let _polling = live.watch(Duration::from_secs(60), vec![export]);
    let actions = Actions::new(live, Audit::temporary(), LocalMachine::default());
    let answer = async {
        first.reached().await;
        first.open();
    };
    let (plan, ()) = tokio::join!(actions.plan(PlanRequest::new(Verb::Release, targets(&["stray-1"]))), answer);
    assert_eq!(plan.warnings, [Warning::StillLoading { source: "dc1".into() }]);
    assert!(plan.items()[0].tracked && plan.confirm_unseen(false, Options::default()).is_none());
}

#[tokio::test]
async fn an_export_that_was_never_read_or_that_fails_later_bars_a_plan() {
    let (maas, folder) = (maas(0).await, tempfile::tempdir().unwrap());
    let (live, path) = (Live::connect(vec![Ok(maas.source("dc1"))], None), folder.path().join("status.json"));
    let mut export = IntentSource::command(format!("cat '{}'", path.display()), true);
    if let Origin::Command { every, .. } = &mut export.origin {
        *every = Duration::from_millis(50);
    }
    let (_polling, mut overviews) = (live.watch(Duration::from_secs(60), vec![export]), live.subscribe());
    let rig = Rig(Actions::new(live, Audit::temporary(), LocalMachine::default()));
    assert!(matches!(rig.refusal(Verb::Release, "plain").await, Reason::Unread { what: Unread::Intent(_) }));

    std::fs::write(&path, juju_status(&maas)).unwrap();
    drop(overviews.wait_for(|overview| overview.intents_are_read()).await.unwrap());
    std::fs::remove_file(&path).unwrap();
    drop(overviews.wait_for(|overview| !overview.intents_are_read()).await.unwrap());
    assert!(matches!(rig.refusal(Verb::Release, "plain").await, Reason::Unread { what: Unread::Intent(_) }));
}

#[tokio::test]
async fn a_zone_alone_is_set_without_an_edit_and_an_edit_that_replaces_a_certificate_needs_more_than_yes() {
    let maas = maas(0).await;
    maas.edit(|cloud| {
        cloud.host_mut("lxd-1").unwrap().certificate = None;
        cloud.relabel("wolf", "default", "prod").and(cloud.relabel("rat", "default", "default"))
    });
    let rig = Rig::on([maas.source("dc1")]).await;
    let zone_only = rig.plan(Verb::Relabel, &["wolf"]).await;
    assert_eq!((effects(&zone_only), zone_only.challenge()), (vec!["keeps-running".into()], Some(Challenge::Yes)));
    assert_eq!(endings(&rig.run(&zone_only).await), ["done"]);
    assert_eq!(maas.writes()[0].param("op"), Some("set_zone"));
    assert_eq!(maas.edit(|cloud| cloud.host_mut("lxd-1").unwrap().certificate.clone()), None);

    let mut with_pool = rig.plan(Verb::Relabel, &["rat"]).await;
    assert!(
        with_pool.items()[0].effects.contains(&Effect::ReplacesCertificate { host: "lxd-1".into(), is_certain: true })
    );
    assert!(with_pool.confirm_unseen(false, Options::default()).is_none());
    assert_eq!(with_pool.challenge(), Some(Challenge::Type("rat".into())));
    with_pool.keep_remedies();
    assert_eq!(with_pool.refused[0].reason, Reason::ReplacesCertificate { host: "lxd-1".into() });
}

#[tokio::test]
async fn fixing_a_zone_keeps_the_vms_pool_when_its_host_has_none() {
    let maas = maas(0).await;
    maas.edit(|state| {
        state.host_mut("lxd-1").unwrap().pool = "default".into();
        state.relabel("lxd-1", "east", "default").and(state.relabel("wolf", "default", "prod"))
    });
    let rig = Rig::on([maas.source("dc1")]).await;
    assert_eq!(endings(&rig.run(&rig.plan(Verb::Relabel, &["wolf"]).await).await), ["done"]);
    assert_eq!(
        maas.edit(|state| state.machine("wolf").map(|it| (it.zone.clone(), it.pool.clone()))),
        Some(("east".into(), "prod".into()))
    );
}
