//! What each kind of export says about its machines.

use std::sync::Arc;

use placewatch::estate::{Estate, Extent};
use placewatch::findings::Rule;
use placewatch::intent::{Claims, Distribution, Import, Loss, Summary, Tracker, Tracking, Unused};
use placewatch::request::Directive;

use crate::world::*;

#[test]
fn juju_status_gives_requests_units_and_numbers() {
    for text in [JUJU_JSON, JUJU_YAML] {
        let (import, estate) = (import(text), shop(vec![]));
        assert_eq!(import.summaries(), [Summary::Juju { model: "shop".into(), machines: 6, complete: false }]);
        assert_eq!(import.ids().collect::<Vec<_>>(), ["aaa111", "bbb222", "ccc333"]);
        let imports = [import];
        let claims = Claims::of(&imports, &estate);
        let requirements = claims.get("aaa111").unwrap().requirements().unwrap();
        assert_eq!(
            (requirements.mem_mib, &requirements.zones, requirements.app.as_deref()),
            (Some(8192), &texts(&["east"]), Some("mysql"))
        );
        let claim = claims.get("bbb222").unwrap();

        assert_eq!(claim.workloads(), texts(&["mysql/1", "1/lxd/0"]));
        assert_eq!(claim.command().unwrap(), "juju remove-machine -m uuid-0a1b2c 1");
        assert_eq!(claims.juju_machine(Some("dc1:admin/shop"), "1/lxd/0"), ["bbb222"]);
        assert_eq!(itertools::sorted(claims.units_of(None, "mysql")).collect::<Vec<_>>(), ["aaa111", "bbb222"]);
        assert!(claims.juju_machine(Some("other"), "1").is_empty());
        assert_eq!(verdicts(&review(&estate, &imports), Rule::WrongPlace), ["bbb222 misplaced orchestrator"]);
    }
}

#[test]
fn marks_alone_say_who_tracks_a_machine() {
    let odd = metal("b", "east/prod").marked("juju-machine-id", "a-machine-shop; rm-machine-7");
    let estate = maas(vec![
        metal("a", "east/prod").juju(7).marked("juju-units-deployed", "mysql/0 ceph/2"),
        odd.marked("juju-model-uuid", "x; rm"),
        metal("e", "east/prod").marked("juju-is-controller", "true"),
        metal("c", "east/prod").with(|machine| machine.tags = texts(&["maas-lxd-wlc-cp", "maas-lxd-wlc-1a2b"])),
        metal("d", "east/prod").with(|machine| machine.tags = texts(&["maas-lxd-wlc-cp"])).ready(),
    ]);
    let claims = Claims::of(&[], &estate);
    let [a, b, c] = ["a", "b", "c"].map(|id| claims.get(id).unwrap());
    assert!(
        a.is_tracked() && a.requirements().is_none() && !a.is_controller() && claims.get("e").unwrap().is_controller()
    );
    assert_eq!((a.label().as_str(), a.workloads()), ("juju shop", &texts(&["mysql/0", "ceph/2"])[..]));
    assert_eq!(b.command().unwrap(), "juju remove-machine -m 'x; rm' 7");
    assert_eq!((c.label().as_str(), c.command()), ("capi 1a2b", None));
    assert!(claims.get("d").is_none());
    assert_eq!(claims.juju_machine(None, "7"), ["a", "b"]);
    assert_eq!(claims.juju_machine(Some("uuid-0a1b2c"), "7"), ["a"]);
}

fn blue() -> Estate {
    maas(vec![metal("wrk001", "west/dev"), metal("ctl001", "default/prod")])
}

#[test]
fn the_maas_providers_zone_comes_from_templates_and_never_from_the_machine() {
    let zones = |texts: &[&str], id| {
        let imports: Vec<_> = texts.iter().map(|text| import(text)).collect();
        Claims::of(&imports, &blue()).get(id).unwrap().requirements().unwrap().zones.join(",")
    };
    assert_eq!(zones(&[MAAS_MACHINES], "wrk001"), "");
    assert_eq!(zones(&[MAAS_MACHINES, MAAS_MANIFESTS], "wrk001"), "east");
    assert_eq!(zones(&[&format!("{MAAS_MANIFESTS}---\n{MAAS_MACHINES}")], "ctl001"), "east,west");
    let in_template = MAAS_MANIFESTS.replace("resourcePool: dev", "failureDomain: north");
    assert_eq!(zones(&[MAAS_MACHINES, &in_template], "wrk001"), "north");
    let free_workers = MAAS_MANIFESTS.replace("failureDomain: east", "version: v1");
    assert_eq!(zones(&[MAAS_MACHINES, &free_workers], "wrk001"), "");
    let other_namespace = MAAS_MANIFESTS.replace("{name: workers}", "{name: workers, namespace: team-z}");
    assert_eq!(zones(&[MAAS_MACHINES, &other_namespace], "wrk001"), "");
}

#[test]
fn a_deployment_that_has_moved_on_proves_nothing_about_an_old_machine() {
    let imports = [import(MAAS_MACHINES), import(&MAAS_MANIFESTS.replace("workers-v1", "workers-v2"))];
    let found = verdicts(&review(&blue(), &imports), Rule::WrongPlace);
    assert_eq!(found, ["ctl001 misplaced none", "wrk001 advisory none"]);
}

#[test]
fn the_openstack_provider_is_matched_by_id_through_any_layer_and_else_by_name() {
    let estate =
        nova(vec![server("uuid-a", "node3"), server("uuid-b", "node3"), server("x", "node1").named("green-c")]);
    let imports = [import(CAPO)];
    assert_eq!(imports[0].summaries(), [Summary::ClusterApi { machines: 3, templates: 0, complete: false }]);
    let claims = Claims::of(&imports, &estate);
    let requirements = |id| claims.get(id).unwrap().requirements().unwrap();
    assert_eq!(
        (requirements("uuid-a").flavor.as_deref(), requirements("uuid-a").group.as_deref()),
        (Some("m1.large"), Some("group-1"))
    );
    assert_eq!(requirements("uuid-b").flavor.as_deref(), Some("m1.small"));
    assert_eq!(claims.get("uuid-b").unwrap().command().unwrap(), "kubectl -n team-b delete machine green-md-b");
    assert_eq!(*claims.get("x").unwrap().tracking(), Tracking::Named);
    assert_eq!(verdicts(&review(&estate, &imports), Rule::WrongPlace), ["uuid-a misplaced migrate"]);
    assert_eq!(verdicts(&review(&estate, &[import(&CAPO.replace("az1", "nova"))]), Rule::WrongPlace), [""; 0]);
}

#[test]
fn terraform_state_gives_the_request_and_not_what_was_found() {
    let more = vec![metal("abc123", "west/prod"), metal("def456", "west/prod"), metal("ghi789", "west/prod")];
    let estate = shop([more, vec![vm("vm0001", "east/dev", "east-dev").ready()]].concat());
    let imports = [import(TF_STATE), import(JUJU_JSON)];
    let claims = Claims::of(&imports, &estate);
    let command = claims.get("abc123").unwrap().command().unwrap();
    assert_eq!(
        shlex::split(&command).unwrap(),
        ["terraform", "apply", r#"-replace=module.rack.maas_instance.db["a"]"#]
    );
    assert_eq!(claims.get("abc123").unwrap().requirements().unwrap().mem_mib, Some(4096));
    assert!(claims.get("ghi789").is_none());

    let both = claims.get("ccc333").unwrap();
    assert_eq!((both.orchestrator(), both.workloads()), ("Terraform", &texts(&["web/0"])[..]));
    let requirements = both.requirements().unwrap();
    assert_eq!((requirements.cores, &requirements.directives[..]), (Some(4), &[Directive::Zone("east".into())][..]));
    assert_eq!(claims.juju_machine(None, "2"), ["ccc333"]);

    let review = review(&estate, &imports);
    let misplaced = ["abc123", "bbb222", "ccc333"].map(|id| format!("{id} misplaced orchestrator"));
    assert_eq!(verdicts(&review, Rule::WrongPlace), misplaced);
    assert_eq!(review.on("vm0001").count(), 0);
}

#[test]
fn a_named_machine_overrides_jujus_zones() {
    let state = TF_STATE.replace("cores=4", "zones=east").replace("zone=east", "node-c");
    assert_eq!(verdicts(&review(&shop(vec![]), &[import(&state)]), Rule::WrongPlace), [""; 0]);
}

#[test]
fn a_machine_that_was_outside_its_zones_from_the_start_was_placed_by_name() {
    let review = review(
        &shop(vec![]),
        &[import(&JUJU_JSON.replace("amd64 availability-zone=east", "amd64 availability-zone=west"))],
    );
    assert_eq!(verdicts(&review, Rule::WrongPlace), ["bbb222 advisory none"]);
    assert_eq!(facts(&review, "bbb222", Rule::WrongPlace)["doubt"]["kind"], "placed-by-name");
}

#[test]
fn a_machine_that_changed_hands_is_not_judged_by_the_old_request() {
    let mall = |id, number| metal(id, "west/prod").juju(0).marked("juju-machine-id", &format!("mall-machine-{number}"));
    let review = review(&maas(vec![mall("aaa111", 4), mall("abc123", 5)]), &[complete(JUJU_JSON), complete(TF_STATE)]);
    assert_eq!(verdicts(&review, Rule::ChangedHands), ["aaa111 advisory none", "abc123 advisory none"]);
    assert_eq!(verdicts(&review, Rule::WrongPlace), [""; 0]);
}

#[test]
fn a_terraform_plan_shows_the_configured_zone() {
    let estate = nova(["uuid-a", "uuid-b", "uuid-c"].map(|id| server(id, "node3")).into());
    let imports = [import(TF_PLAN)];
    assert_eq!(imports[0].summaries(), [Summary::Terraform { machines: 3 }]);
    let claims = Claims::of(&imports, &estate);
    let Tracker::Terraform { address, .. } = claims.get("uuid-a").unwrap().tracker() else { panic!() };
    assert_eq!(address, "module.app.openstack_compute_instance_v2.web[0]");
    let found = verdicts(&review(&estate, &imports), Rule::WrongPlace);
    assert_eq!(found, ["uuid-a misplaced migrate", "uuid-b misplaced migrate"]);
}

#[test]
fn a_distribution_says_what_one_failure_takes_down() {
    let members = [("a", "east-prod"), ("b", "east-dev"), ("c", "west-prod")].into_iter().zip(0..);
    let controller =
        |((id, host), number)| vm(id, "default/prod", host).juju(number).marked("juju-is-controller", "true");
    let estate = maas(members.map(controller).collect());
    let claims = Claims::of(&[], &estate);
    let [group] = claims.groups() else { panic!("{:?}", claims.groups()) };
    let distribution = Distribution::of(group, &estate);
    assert_eq!(distribution.zones, [("east".into(), texts(&["a", "b"])), ("west".into(), texts(&["c"]))]);
    let loss = |loss: Option<Loss>| loss.map(|it| (it.name, it.lost, it.total, it.breaks_quorum));
    assert_eq!(loss(distribution.zone_loss()), Some(("east".into(), 2, 3, true)));
    assert_eq!(loss(distribution.host_loss()), Some(("east-dev".into(), 1, 3, false)));
}

fn unmatched(imports: &[Arc<Import>], estates: &[&Estate]) -> Vec<Unused> {
    let claims: Vec<_> = estates.iter().map(|estate| Claims::of(imports, estate)).collect();
    placewatch::intent::unused_exports(imports, &estates.iter().copied().zip(&claims).collect::<Vec<_>>())
}

#[test]
fn an_export_that_matches_nothing_says_so() {
    let (maas, mut nova) = (shop(vec![]), nova(vec![]));
    let imports = [import(JUJU_JSON), import(CAPO), import(POLICY)];
    let expected = [Unused::OtherMachines { file: "export".into(), listed: 3, sources: texts(&["dc1", "cloud-a"]) }];
    assert_eq!(unmatched(&imports, &[&maas, &nova]), expected);
    assert_eq!(unmatched(&[import(MAAS_MANIFESTS)], &[&maas]), [Unused::OnlyManifests { file: "export".into() }]);
    assert_eq!(unmatched(&[import(MAAS_MANIFESTS), import(MAAS_MACHINES)], &[&blue()]), []);
    nova.extent = Extent::Loading;
    assert_eq!(unmatched(&imports, &[&maas, &nova]), []);
}
