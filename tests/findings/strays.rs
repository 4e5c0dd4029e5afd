//! A stray takes every one of its conditions.

use std::sync::Arc;

use placewatch::estate::{Estate, Extent, Machine, Missing};
use placewatch::findings::{Kind, Remedy, Rule};
use placewatch::intent::{Claims, Doubt, Import, Tracking};
use serde_json::{Value, json};

use crate::world::*;

#[derive(Debug, PartialEq)]
enum Verdict {
    Stray,
    Doubted(Doubt),
    NoFinding,
}
use Verdict::*;

fn orphan() -> Machine {
    metal("orphan", "east/prod").juju(9)
}

fn verdict(estate: &Estate, imports: &[Arc<Import>]) -> Verdict {
    let kinds: Vec<_> =
        review(estate, imports).on("orphan").filter(|it| it.rule == Rule::NotInExport).map(|it| it.kind).collect();
    match (Claims::of(imports, estate).get("orphan").map(|claim| claim.tracking()), &kinds[..]) {
        (Some(Tracking::Stray { .. }), [Kind::Stray]) => Stray,
        (Some(Tracking::Unlisted { doubt, .. }), [] | [Kind::Advisory]) => Doubted(doubt.clone()),
        (_, []) => NoFinding,
        other => panic!("{other:?}"),
    }
}

fn verdict_on(machine: Machine) -> Verdict {
    verdict(&shop(vec![machine]), &[complete(JUJU_JSON)])
}

fn edited(text: &str, edit: impl FnOnce(&mut Value)) -> Arc<Import> {
    let mut export = serde_json::from_str(text).unwrap();
    edit(&mut export);
    complete(&export.to_string())
}

fn verdict_by(edit: impl FnOnce(&mut Value)) -> Verdict {
    verdict(&shop(vec![orphan()]), &[edited(JUJU_JSON, edit)])
}

fn held(minutes: i64, machine: Machine) -> Machine {
    machine.with(|machine| machine.held_since = Some(ago(minutes)))
}

fn is_maybe_newer(verdict: Verdict) -> bool {
    matches!(verdict, Doubted(Doubt::MaybeNewerThanExport { .. }))
}

#[test]
fn a_marked_old_machine_that_a_complete_export_lacks_is_a_stray() {
    for text in [JUJU_JSON, JUJU_YAML, &JUJU_JSON.replace("10 Mar 2026", "2026-03-10")] {
        assert_eq!(verdict(&shop(vec![orphan()]), &[complete(text)]), Stray);
    }
    let claims = Claims::of(&[complete(JUJU_JSON)], &shop(vec![orphan()]));
    let claim = claims.get("orphan").unwrap();
    assert!(!claim.is_tracked() && claim.command().is_none());
    assert!(claims.juju_machine(None, "9").is_empty());
}

#[test]
fn no_release_is_advised_that_a_guard_would_refuse() {
    let remedy = |estate: &Estate| finding(&review(estate, &[complete(JUJU_JSON)]), "orphan", Rule::NotInExport).remedy;
    let mut hosts_unread = shop(vec![orphan()]);
    assert_eq!(remedy(&hosts_unread), Remedy::Release);
    hosts_unread.gaps.push(Missing::Hosts.gap("403"));
    let controller = shop(vec![orphan().marked("juju-is-controller", "true")]);
    for estate in [hosts_unread, controller, shop(vec![orphan().with(|machine| machine.locked = true)])] {
        assert_eq!(remedy(&estate), Remedy::None);
    }
}

#[test]
fn the_export_must_be_declared_complete_and_look_it() {
    let estate = shop(vec![orphan()]);
    assert_eq!(verdict(&estate, &[import(JUJU_JSON)]), Doubted(Doubt::NotDeclaredComplete));
    assert!(skipped(&review(&estate, &[import(JUJU_JSON)]), Rule::NotInExport).is_some());
    assert_eq!(verdict(&estate, &[complete(JUJU_YAML.split_once("  \"2\":").unwrap().0)]), Doubted(Doubt::CutShort));

    let edits: [fn(&mut Value); 7] = [
        |it| it["applications"]["ntp"]["subordinate-to"] = json!(["mysql", "redis"]),
        |it| it["offers"] = json!({"cache": {"application": "redis"}}),
        |it| it["storage"] = json!({"volumes": {"9/0": {"attachments": {"machines": {"9": {}}}}}}),
        |it| it["applications"]["web"]["units"]["web/0"]["machine"] = json!("8"),
        |it| it["applications"]["web"]["relations"] = json!({"cache": ["redis"]}),
        |it| it["applications"]["web"]["relations"] = json!({"cache": [{"related-application": "redis"}]}),
        |it| {
            it["applications"]["web"]["units"]["web/0"]["leader"] = json!(true);
            it["applications"]["mysql"]["units"]["mysql/0"]["juju-status"] = json!({"current": "idle"});
        },
    ];
    for edit in edits {
        assert_eq!(verdict_by(edit), Doubted(Doubt::CutShort));
    }
    assert_eq!(verdict_by(|it| it["applications"]["web"]["relations"] = json!({"db": ["mysql", "remote-1f"]})), Stray);
    assert_eq!(verdict_by(|it| it["model"]["model-status"] = json!({"current": "busy"})), Doubted(Doubt::Paused));
}

#[test]
fn an_export_that_lacks_an_application_or_many_machines_may_be_filtered() {
    assert_eq!(verdict_on(orphan().marked("juju-units-deployed", "web/4")), Stray);
    let application = "ceph-osd".into();
    let unmentioned = orphan().marked("juju-units-deployed", "web/4 ceph-osd/2");
    assert_eq!(verdict_on(unmentioned), Doubted(Doubt::UnknownApplication { application }));
    let beside = shop(vec![orphan(), metal("osd", "east/prod").juju(10).marked("juju-units-deployed", "ceph-osd/2")]);

    assert!(matches!(verdict(&beside, &[complete(JUJU_JSON)]), Doubted(Doubt::UnknownApplication { .. })));
    let two = shop(vec![orphan(), metal("other", "east/prod").juju(10)]);
    assert_eq!(verdict(&two, &[complete(JUJU_JSON)]), Doubted(Doubt::LacksMany { lacking: 2, total: 5 }));
}

#[test]
fn only_the_times_inside_an_export_prove_its_age() {
    assert_eq!(verdict_on(orphan().with(|machine| machine.held_since = None)), Doubted(Doubt::AgeUnknown));
    let dated = |time: &str| [complete(&JUJU_JSON.replace("10 Mar 2026 11:30:00Z", time))];
    assert_eq!(verdict(&shop(vec![orphan()]), &dated("")), Doubted(Doubt::Undated));
    assert!(is_maybe_newer(verdict(&shop(vec![orphan()]), &dated("07 Mar 2026 11:30:00Z"))));
    assert_eq!(verdict(&shop(vec![orphan()]), &dated("12 Mar 2026 11:30:00Z")), Doubted(Doubt::ClockAhead));

    // The file's time can make it older, and is read on the cloud's clock.
    let old_file = Arc::new(Import::parse("export", JUJU_JSON, true, ago(2000)).unwrap());
    let mut estate = shop(vec![orphan()]);
    assert_ne!(verdict(&estate, std::slice::from_ref(&old_file)), Stray);
    estate.clock_skew_seconds = 2000 * 60;
    assert_eq!(verdict(&estate, &[old_file]), Stray);
    assert!(is_maybe_newer(verdict(&estate, &dated("07 Mar 2026 11:30:00Z"))));
}

#[test]
fn a_young_machine_is_a_stray_only_if_a_later_number_rules_out_a_fast_controller() {
    let with_later = [edited(JUJU_JSON, |it| it["machines"]["10"] = json!({"instance-id": "pending"}))];
    assert!(is_maybe_newer(verdict_on(held(120, orphan()))));
    assert_eq!(verdict(&shop(vec![held(40, orphan())]), &with_later), Stray);
    assert!(is_maybe_newer(verdict(&shop(vec![held(32, orphan())]), &with_later)));
}

#[test]
fn the_model_must_be_the_same_by_uuid() {
    assert_eq!(verdict_on(orphan().marked("juju-model-uuid", "a-namesake")), NoFinding);
    let another = Doubted(Doubt::MaybeAnotherModel);
    let mut divided = shop(vec![orphan()]);
    divided.machines[1] = Arc::new(metal("bbb222", "east/prod").juju(1).marked("juju-model-uuid", "a-namesake"));
    assert_eq!(verdict(&divided, &[complete(JUJU_JSON)]), another);

    // A new model of the same name got the same machines under the same numbers.
    for (own, other) in
        [("started", "down"), ("started", "pending"), ("started", "lost"), ("juju-0a1b2c", "juju-ffffff")]
    {
        assert_eq!(verdict(&shop(vec![orphan()]), &[complete(&JUJU_JSON.replace(own, other))]), another);
    }
}

#[test]
fn an_export_that_the_cloud_contradicts_proves_nothing() {
    let listed = || metal("ccc333", "west/prod");
    for changed in [listed().juju(7), listed().ready(), metal("another", "west/prod")] {
        let mut estate = shop(vec![orphan()]);
        estate.machines[2] = Arc::new(changed);
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON)]), Doubted(Doubt::Contradicted { machine: "ccc333".into() }));
    }
    let dying = json!({"instance-id": "gone", "juju-status": {"life": "dying"}});
    assert_eq!(verdict_by(|it| it["machines"]["6"] = dying), Stray);
}

#[test]
fn part_of_a_cloud_proves_nothing() {
    let (mut part, mut hidden) = (shop(vec![orphan()]), shop(vec![orphan()]));
    part.extent = Extent::Part;
    hidden.gaps.push(Missing::Machines.gap("a pool is hidden"));
    for estate in [part, hidden] {
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON)]), Doubted(Doubt::CloudPartlyRead));
    }
}

#[test]
fn a_machine_listed_without_its_id_is_tracked_but_one_listed_with_another_id_is_not() {
    assert_eq!(verdict_on(orphan().juju(3)), NoFinding);
    assert_eq!(verdict_on(orphan().juju(4)), NoFinding);
    assert_eq!(verdict_on(orphan().juju(2)), Stray);
}

#[test]
fn a_machine_that_was_added_over_ssh_is_known_by_address_or_name() {
    let estate = shop(vec![orphan().named("Node-9").with(|it| it.addresses = texts(&["198.51.100.9", "2001:db8::9"]))]);
    for manual in [
        json!({"instance-id": "manual:198.51.100.9"}),
        json!({"instance-id": "manual:ubuntu@node-9.maas"}),
        json!({"instance-id": "manual:198.51.100.9:22"}),
        json!({"instance-id": "manual:x", "network-interfaces": {"eth1": {"ip-addresses": ["198.51.100.9"]}}}),
        json!({"instance-id": "manual:2001:DB8:0::9"}),
        json!({"instance-id": "manual:203.0.113.1", "hostname": "node-9"}),
        json!({"instance-id": "manual:", "ip-addresses": ["198.51.100.9"]}),
    ] {
        let own_model = edited(JUJU_JSON, |it| it["machines"]["6"] = manual.clone());
        let other_model = import(&json!({"model": {"name": "other"}, "machines": {"0": manual}}).to_string());
        assert_eq!(verdict(&estate, &[own_model]), NoFinding, "{manual}");
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON), other_model]), NoFinding, "{manual}");
    }
    for (key, value) in [("ssh_address", "ubuntu@198.51.100.9"), ("instance_id", "manual:node-9")] {
        let instances = json!([{"attributes": {"model": "other", "machine_id": "0", key: value}}]);
        let state = json!({"version": 4, "resources": [{"type": "juju_machine", "name": "m", "instances": instances}]});
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON), import(&state.to_string())]), NoFinding, "{key}");
    }
    assert_eq!(verdict(&estate, &[complete(JUJU_JSON)]), Stray);
}

#[test]
fn what_any_other_import_tracks_is_no_stray() {
    let estate = shop(vec![orphan()]);
    let newer = JUJU_JSON.replace(r#""5": {"instance-id": "manual:192.0.2.7"}"#, r#""9": {"instance-id": "orphan"}"#);
    let by_number = TF_STATE.replace(r#""machine_id": "2""#, r#""machine_id": "9""#);
    for other in [newer, by_number, TF_STATE.replace("vm0001", "orphan"), TF_STATE.replace("abc123", "orphan")] {
        assert_eq!(verdict(&estate, &[complete(JUJU_JSON), import(&other)]), NoFinding);
    }
}

#[test]
fn an_export_is_judged_only_against_its_own_cloud() {
    let other_cloud = maas(vec![orphan(), metal("lone", "east/prod")]);
    assert_eq!(review(&other_cloud, &[complete(JUJU_JSON), complete(CAPO)]).findings, []);
}

const WORKERS: [&str; 3] = ["green-md-9qv4s-t8w5b", "green-md-9qv4s-t8w5c", "green-md-9qv4s-t8w5d"];

fn cluster_verdict(orphan: Machine, edit: impl FnOnce(&mut Value)) -> Verdict {
    let items = WORKERS.map(|name| cluster_machine(name, name, ago(30)));
    let servers = WORKERS.map(|name| server(name, "node1").capo("worker")).into_iter().chain([orphan]);
    let list = json!({"kind": "List", "metadata": {"resourceVersion": ""}, "items": items});
    verdict(&nova(servers.collect()), &[edited(&list.to_string(), edit)])
}

fn worker(name: &str) -> Machine {
    server("orphan", "node1").named(name).capo("worker")
}

#[test]
fn a_cluster_stray_is_named_like_the_clusters_machines_and_is_in_their_project() {
    let on = |machine| cluster_verdict(machine, |_| ());
    for name in [WORKERS[0], "green-md-9qv4s-zzzzz"] {
        assert_eq!(on(worker(name)), Stray, "{name}");
    }
    for name in ["nfs-data", "green-md-pgsql-mstr2", "green-md-9qv4s-debug", "green-md-9qv4s", "green-cp-zzzzz"] {
        assert_eq!(on(worker(name)), Doubted(Doubt::NotNamedLikeCluster), "{name}");
    }
    assert_eq!(on(worker(WORKERS[0]).capo("controlplane")), Doubted(Doubt::NotNamedLikeCluster));
    assert_eq!(on(worker(WORKERS[0]).capo("bastion")), NoFinding);
    assert_eq!(on(worker(WORKERS[0]).with(|machine| machine.owner = Some("bank-id".into()))), NoFinding);
}

#[test]
fn a_paused_paged_or_short_cluster_proves_nothing() {
    let with = |kind: &str, name: &str, pointer: &str, value: Value| {
        let labels = json!({"cluster.x-k8s.io/cluster-name": "green"});
        let mut object = json!({"kind": kind, "metadata": {"name": name, "namespace": "team-b", "labels": labels}});
        *pointer.split(' ').fold(&mut object, |object, key| &mut object[key]) = value;
        cluster_verdict(worker("green-md-9qv4s-zzzzz"), |list| list["items"].as_array_mut().unwrap().push(object))
    };
    assert_eq!(with("Cluster", "green", "spec paused", json!(true)), Doubted(Doubt::Paused));
    assert_eq!(with("Cluster", "green", "spec paused", json!(false)), Stray);
    let annotation = "metadata annotations cluster.x-k8s.io/paused";
    assert_eq!(with("OpenStackCluster", "green", annotation, json!("")), Doubted(Doubt::Paused));
    assert_eq!(with("MachineDeployment", "green-md", "status replicas", json!(4)), Doubted(Doubt::CutShort));
    assert_eq!(with("MachineDeployment", "green-md", "status replicas", json!(3)), Stray);
    assert_eq!(with("Cluster", "green", "status workers replicas", json!(4)), Doubted(Doubt::CutShort));
    let paged = |list: &mut Value| list["metadata"]["continue"] = json!("eyJ2");
    assert_eq!(cluster_verdict(worker("green-md-9qv4s-zzzzz"), paged), Doubted(Doubt::CutShort));
}

#[test]
fn a_young_server_is_a_stray_only_if_a_listed_server_was_made_after_it() {
    let with_newest = |minutes| {
        let items = WORKERS.map(|name| cluster_machine(name, name, ago(30)));
        let listed = WORKERS.map(|name| held(minutes, server(name, "node1"))).into_iter();
        let estate = nova(listed.chain([held(120, worker(WORKERS[0]))]).collect());
        verdict(&estate, &[complete(&json!({"kind": "List", "items": items}).to_string())])
    };
    assert_eq!(with_newest(110), Stray);
    assert!(is_maybe_newer(with_newest(130)));
}
