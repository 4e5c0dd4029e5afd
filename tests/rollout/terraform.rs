//! Plans that OpenTofu made of plans/main.tf, against the lab.

use placewatch::estate::{CloudKind, Policy};
use placewatch::request::Directive;
use placewatch::rollout::{Action, Cause, MachineRef, NewGroup, Note, Rollout, Target, Unknown};
use serde_json::{Value, json};

use crate::reading::{Steps, read, refusal};

pub const CREATE: &str = include_str!("plans/create.json");
const CHANGE: &str = include_str!("plans/change.json");
const FRONT: &str = r#"+module.tier["front"].node[0]"#;
const BACK: &str = r#"+module.tier["back"].node[1]"#;

fn edited(plan: &str, edit: impl FnOnce(&mut Value)) -> Rollout {
    let mut plan = serde_json::from_str(plan).unwrap();
    edit(&mut plan);
    read(&plan.to_string())
}

fn change_of<'a>(plan: &'a mut Value, name: &str) -> &'a mut Value {
    &mut plan["resource_changes"].as_array_mut().unwrap().iter_mut().find(|it| it["name"] == name).unwrap()["change"]
}

fn until_apply(attribute: &str) -> Unknown {
    Unknown::UntilApply { attribute: attribute.into() }
}

#[test]
fn a_server_asks_for_what_was_configured() {
    let rollout = read(CREATE);
    assert_eq!(rollout.machines(), 10);
    let db = rollout.asks("+db[1]");
    assert_eq!([&db.flavor, &db.image, &db.project].map(|it| it.as_deref()), ["m1.tiny", "blank", "web"].map(Some));
    assert_eq!(db.directives, [Directive::Zone("rack-a".into())]);
    let step = rollout.step("+db[1]");
    assert_eq!(
        step.target,
        Target { kind: Some(CloudKind::OpenStack), cloud: Some("lab-member".into()), region: None }
    );
    assert_eq!(step.create().unwrap().set.as_deref(), Some("openstack_compute_instance_v2.db"));
}

#[test]
fn the_project_is_the_providers_or_else_its_clouds() {
    let in_clouds_file = |cloud: &str| (cloud == "lab-member").then(|| "research".into());
    let with_provider = |settings: Value| {
        let mut rollout =
            edited(CREATE, |plan| plan["configuration"]["provider_config"]["openstack"]["expressions"] = settings);
        rollout.find_projects(in_clouds_file);
        (rollout.asks("+app").project.clone(), rollout.notes)
    };
    let set = |value: &str| json!({"constant_value": value});
    assert_eq!(
        with_provider(json!({"cloud": set("lab-member"), "tenant_name": set("ci")})),
        (Some("ci".into()), vec![])
    );
    assert_eq!(with_provider(json!({"cloud": set("lab-member")})), (Some("research".into()), vec![]));
    assert_eq!(
        with_provider(json!({"cloud": set("other")})),
        (None, vec![Note::ProjectAssumed { cloud: "other".into() }])
    );
}

#[test]
fn only_a_value_that_waits_for_another_resource_is_unknown() {
    // The provider also shows a zone as unknown where it is left out, or where a variable makes it null.
    let rollout = read(CREATE);
    let unknown = rollout.steps.iter().filter(|step| !step.unknowns.is_empty());
    let unknown: Vec<_> = unknown.map(|step| (step.name.as_str(), step.unknowns.clone())).collect();
    assert_eq!(unknown, [("openstack_compute_instance_v2.late", vec![until_apply("availability_zone")])]);
}

#[test]
fn a_new_group_is_followed_through_for_each_and_a_module() {
    let rollout = read(CREATE);
    let group =
        |key, policy| NewGroup { address: format!("openstack_compute_servergroup_v2.tier[\"{key}\"]").into(), policy };
    assert_eq!(rollout.groups, [group("back", Policy::Affinity), group("front", Policy::AntiAffinity { per_host: 1 })]);
    assert_eq!(rollout.asks(BACK).group.as_ref(), Some(&rollout.groups[0].address));
    assert_eq!(rollout.asks(FRONT).group.as_ref(), Some(&rollout.groups[1].address));
}

#[test]
fn a_configuration_in_json_syntax_reads_the_same() {
    assert_eq!(
        read(&CREATE.replace(r#"{"references":"#, r#"{"constant_value":"${text}","references":"#)),
        read(CREATE)
    );
}

#[test]
fn a_group_behind_a_local_is_known_only_if_the_plan_has_one() {
    let hide = |plan: &mut Value| {
        plan["configuration"]["root_module"]["module_calls"]["tier"]["expressions"]["group"] =
            json!({"references": ["local.group"]});
    };
    assert_eq!(edited(CREATE, hide).step(FRONT).unknowns, [until_apply("scheduler_hints.group")]);
    let rollout = edited(CREATE, |plan| {
        hide(plan);
        plan["resource_changes"].as_array_mut().unwrap().retain(|change| change["index"] != "back");
    });
    assert_eq!(rollout.asks(FRONT).group.as_ref(), Some(&rollout.groups[0].address));
}

#[test]
fn creates_wait_only_for_what_they_refer_to() {
    let rollout = read(CREATE);
    assert_eq!(rollout.before("+app"), ["+db[0]", "+db[1]"]);
    assert_eq!(rollout.before("+proxy"), [FRONT]);
    for label in ["+db[0]", "+db[1]", "+cache", BACK] {
        assert_eq!(rollout.before(label), [""; 0]);
    }
}

#[test]
fn replacements_keep_their_order() {
    let rollout = read(CHANGE);
    assert_eq!(rollout.before("-app"), [""; 0]);
    assert_eq!(rollout.before("-db[1]"), ["-app"]);
    assert_eq!(rollout.before("+db[0]"), ["-app", "-db[0]"]);
    assert_eq!(rollout.before("+app"), ["+db[0]", "-app", "-db[0]"]);
    assert_eq!((rollout.before("+proxy"), rollout.before("-proxy")), (vec![], vec!["+proxy".to_owned()]));
    assert_eq!((rollout.labels().len(), rollout.groups.len()), (8, 0));
}

#[test]
fn a_new_flavor_is_a_resize() {
    let id = change_of(&mut serde_json::from_str(CHANGE).unwrap(), "cache")["before"]["id"].take();
    let machine = MachineRef::Id(id.as_str().unwrap().into());
    assert_eq!(read(CHANGE).step("~cache").action, Action::Resize { machine, flavor: Some("m1.small".into()) });

    let renamed = edited(CHANGE, |plan| change_of(plan, "cache")["after"]["flavor_name"] = json!("m1.tiny"));
    assert!(!renamed.labels().contains(&"~cache".to_owned()));
}

#[test]
fn hosts_hints_and_root_volumes_are_read() {
    let rollout = edited(CREATE, |plan| {
        let after = &mut change_of(plan, "cache")["after"];
        after["availability_zone_hints"] = json!("rack-b:cmp-b01");
        after["block_device"] =
            json!([{"source_type": "image", "destination_type": "volume", "uuid": "i-1", "volume_size": 40}]);
        after["scheduler_hints"] = json!([{"different_host": ["s-1"], "target_cell": "", "query": ["=", "$x", "1"]}]);
    });
    let asked = rollout.asks("+cache");
    assert_eq!(
        asked.directives,
        [Directive::ComputeHost { zone: Some("rack-b".into()), host: "cmp-b01".into(), forced: true }]
    );
    assert_eq!((asked.root_on_volume, asked.image.as_deref(), asked.root_volume_gib), (true, Some("i-1"), Some(40)));
    assert_eq!(asked.different_host, ["s-1"]);
    assert_eq!(rollout.step("+cache").create().unwrap().request.unmodelled.len(), 1);
}

#[test]
fn no_secret_is_kept() {
    assert!(CREATE.contains("hunter2"));
    let rollout = edited(CREATE, |plan| {
        let change = change_of(plan, "cache");
        (change["after"]["flavor_name"], change["after_sensitive"]["flavor_name"]) = (json!("hunter2"), json!(true));
        let provider = &mut plan["configuration"]["provider_config"]["openstack"];
        provider["expressions"]["tenant_name"] = json!({"references": ["var.password"]});
    });
    assert!(!format!("{rollout:?}").contains("hunter2"));
    let unknowns = &rollout.step("+cache").unknowns;
    assert!(unknowns.contains(&Unknown::Sensitive { attribute: "flavor_name".into() }), "{unknowns:?}");
    assert!(unknowns.contains(&Unknown::ProviderSetting { setting: "tenant_name".into() }), "{unknowns:?}");

    let broken = r#"{"errored": "hunter2", "resource_changes": []}"#;
    assert!(!format!("{:?}", refusal(broken)).contains("hunter2"));
}

#[test]
fn a_plan_that_failed_is_refused() {
    assert_eq!(refusal(&CREATE.replace(r#""errored":false"#, r#""errored":true"#)), (None, Cause::UnfinishedPlan));
}
