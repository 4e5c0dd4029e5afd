//! The commands that are printed for a finding.

use std::sync::Arc;

use placewatch::actions::{Advice, Reason, Verb, Way};
use placewatch::estate::{Estate, HostState, Phase};
use placewatch::findings::{Remedy, Rule};
use placewatch::intent::Import;
use placewatch::live::{Analysis, OtherClouds, Overview};
use serde_json::{Value, json};

use crate::world::*;

fn advice(estate: &Estate, imports: &[Arc<Import>], id: &str, rule: Rule) -> Advice {
    let analysis = Analysis::of(Arc::new(estate.clone()), imports, &OtherClouds::default(), None, now());
    Advice::on(finding(&analysis.review, id, rule), &analysis, &Overview::default())
}

fn commands(advice: Advice) -> Vec<String> {
    advice.ways.iter().flat_map(Way::commands).collect()
}

#[test]
fn juju_is_given_the_models_uuid_and_the_units_go_first() {
    let advice = advice(&shop(vec![]), &[import(JUJU_JSON)], "bbb222", Rule::WrongPlace);
    assert_eq!(
        commands(advice),
        [
            "juju remove-unit -m uuid-0a1b2c mysql/1",
            "juju remove-machine -m uuid-0a1b2c 1/lxd/0",
            "juju remove-machine -m uuid-0a1b2c 1"
        ]
    );
}

#[test]
fn a_uuid_that_may_be_a_namesakes_is_not_printed() {
    let mut estate = shop(vec![]);
    estate.machines[2] = Arc::new(metal("ccc333", "west/prod").ready());
    let forget = |status: &str| commands(advice(&estate, &[import(status)], "ccc333", Rule::NotDeployed));
    assert_eq!(forget(JUJU_JSON), ["juju remove-machine -m uuid-0a1b2c 2 --keep-instance"]);
    assert_eq!(forget(&JUJU_JSON.replace("started", "down")), ["juju remove-machine -m dc1:shop 2 --keep-instance"]);
}

#[test]
fn of_two_juju_machines_with_one_id_the_dead_one_is_removed_without_its_instance() {
    let mut status: Value = serde_json::from_str(JUJU_JSON).unwrap();
    status["machines"]["7"] = json!({"instance-id": "ccc333", "juju-status": {"current": "down"}});
    let (marked, mut unmarked) = (shop(vec![]), shop(vec![]));
    unmarked.machines[2] = Arc::new(metal("ccc333", "west/prod"));
    for estate in [marked, unmarked] {
        let advice = advice(&estate, &[import(&status.to_string())], "ccc333", Rule::SharedInstance);
        assert_eq!(commands(advice), ["juju remove-machine -m uuid-0a1b2c 7 --keep-instance"]);
    }
}

#[test]
fn the_only_control_plane_machine_is_never_deleted() {
    let control_plane = |id: &str| {
        let mut item = cluster_machine(id, id, ago(30));
        item["metadata"]["labels"] = json!({"cluster.x-k8s.io/control-plane": ""});
        item["spec"]["failureDomain"] = json!("az1");
        item
    };
    let export = |peer: Value| [import(&json!({"kind": "List", "items": [control_plane("a"), peer]}).to_string())];
    let mut never_joined = control_plane("b");
    never_joined["status"]["phase"] = json!("Provisioned");
    let imports = export(control_plane("b"));
    let with_peer = |phase| nova(vec![server("a", "node3"), server("b", "node1").in_state("ANY", phase, 0)]);
    let ways = advice(&with_peer(Phase::Failed), &imports, "a", Rule::WrongPlace).ways;
    assert!(ways.contains(&Way::OnlyControlPlane) && !ways.iter().any(|way| matches!(way, Way::Orchestrator { .. })));
    assert!(
        advice(&with_peer(Phase::Running), &export(never_joined), "a", Rule::WrongPlace)
            .ways
            .contains(&Way::OnlyControlPlane)
    );
    let advice = advice(&with_peer(Phase::Running), &imports, "a", Rule::WrongPlace);
    assert_eq!(commands(advice).last().unwrap(), "kubectl -n team-b delete machine a");
}

#[test]
fn a_deposed_object_is_left_to_a_plain_apply() {
    let (old, new) = (json!({"id": "old", "availability_zone_hints": "az1"}), json!({"id": "new"}));
    let block = |more: Value| {
        let mut block = json!({"type": "openstack_compute_instance_v2", "name": "api"});
        block.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        block
    };
    let stored = block(json!({"instances": [{"attributes": new}, {"deposed": "1a2b", "attributes": old}]}));
    let shown = [block(json!({"values": new})), block(json!({"deposed_key": "1a2b", "values": old}))];
    let planned = block(json!({"deposed": "1a2b", "change": {"before": old}}));
    for export in [
        json!({"version": 4, "resources": [stored]}),
        json!({"format_version": "1.0", "values": {"root_module": {"resources": shown}}}),
        json!({"format_version": "1.0", "resource_changes": [planned]}),
    ] {
        let (estate, imports) =
            (nova(vec![server("old", "node3"), server("new", "node1")]), [import(&export.to_string())]);
        let rules: Vec<_> = review(&estate, &imports).on("old").map(|finding| finding.rule).collect();
        assert_eq!(rules, [Rule::Deposed]);
        let expected = ["terraform apply -target=openstack_compute_instance_v2.api"];
        assert_eq!(commands(advice(&estate, &imports, "old", Rule::Deposed)), expected);
    }
}

#[test]
fn a_tracked_server_is_migrated_before_it_is_replaced_unless_its_pin_forbids_that() {
    let imports = [import(TF_PLAN)];
    let free = nova(vec![server("uuid-a", "node3")]);
    assert_eq!(finding(&review(&free, &imports), "uuid-a", Rule::WrongPlace).remedy, Remedy::Migrate);
    let ways = advice(&free, &imports, "uuid-a", Rule::WrongPlace).ways;
    assert!(matches!(ways[..], [Way::Migrate { .. } | Way::CannotMigrate(_), Way::Orchestrator { .. }]), "{ways:?}");
    let pinned = nova(vec![server("uuid-a", "node3").pinned("az2")]);
    assert!(matches!(advice(&pinned, &imports, "uuid-a", Rule::WrongPlace).ways[..], [Way::Orchestrator { .. }]));
}

#[test]
fn no_relabel_is_printed_that_maas_would_refuse() {
    let mislabelled = || vm("a", "default/prod", "east-prod");
    let mut estate = maas(vec![mislabelled()]);
    assert_eq!(commands(advice(&estate, &[], "a", Rule::ZoneLabel)), ["placewatch relabel a"]);
    estate.account.admin = false;
    let locked = maas(vec![mislabelled().with(|machine| machine.locked = true)]);
    for (estate, reason) in [(estate, Reason::NotAdmin), (locked, Reason::Locked { reason: None })] {
        assert_eq!(verdicts(&review(&estate, &[]), Rule::ZoneLabel), ["a mislabelled none"]);
        assert_eq!(advice(&estate, &[], "a", Rule::ZoneLabel).ways, [Way::Refused { verb: Verb::Relabel, reason }]);
    }
}

#[test]
fn a_server_on_a_dead_host_is_shown_its_evacuation() {
    let mut estate = nova(vec![server("a", "node1")]);
    estate.hosts[0].state = HostState::Down;
    assert_eq!(commands(advice(&estate, &[], "a", Rule::HostOut)), ["openstack server evacuate a"]);
}

#[test]
fn an_export_that_may_be_about_an_earlier_use_of_the_machine_gives_no_command() {
    let all_down = JUJU_JSON.replace("started", "down");
    let with = |machine| {
        let mut estate = shop(vec![]);
        estate.machines[1] = Arc::new(machine);
        estate
    };
    let taken = || metal("bbb222", "west/prod");
    for (estate, status) in [
        (shop(vec![]), all_down.as_str()),
        (with(taken()), &all_down),
        (with(taken().juju(1).marked("juju-model-uuid", "a-namesake")), JUJU_JSON),
    ] {
        let imports = [import(status)];
        assert_eq!(verdicts(&review(&estate, &imports), Rule::WrongPlace), ["bbb222 advisory none"]);
        assert_eq!(placewatch::intent::Claims::of(&imports, &estate).get("bbb222").unwrap().removal(), None);
    }
}

#[test]
fn terraform_is_not_told_to_destroy_an_id_that_it_holds_twice() {
    let attributes = json!({"id": "a", "allocate_params": [{"zone": "west"}]});
    for second in
        [json!({"deposed": "1a2b", "attributes": attributes}), json!({"index_key": 1, "attributes": attributes})]
    {
        let block = json!({"type": "maas_instance", "name": "db", "instances": [{"attributes": attributes}, second]});
        let imports = [import(&json!({"version": 4, "resources": [block]}).to_string())];
        let estate = maas(vec![metal("a", "east/prod")]);
        assert_eq!(commands(advice(&estate, &imports, "a", Rule::WrongPlace)), [""; 0]);
        assert!(commands(advice(&estate, &imports, "a", Rule::SharedInstance))[0].starts_with("terraform plan"));
    }
}
