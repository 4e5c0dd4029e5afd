//! What MAAS would do, and how it is explained.

use placewatch::estate::{Extent, Grid, HostState, Missing, Phase};
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use placewatch::placement::{self, Condition, Context, Fit, Note};
use placewatch::request::Request;
use serde_json::json;

use crate::ask::{MAAS, NOVA, ask, expect, values};
use crate::estates::{dc, ready};
use crate::support::recorded_maas_as;
use crate::world::{Edit, metal};

#[test]
fn a_vm_in_another_pool_is_foreseen_with_its_cause_and_the_ways_out() {
    let estate = dc(&[("east-prod", 16), ("east-dev", 2)], vec![ready("a", "east/prod")]);
    let answer = expect(
        &estate,
        "zone=east pool=dev cores=4",
        Misplaced,
        &[
            json!({"kind": "composed-vm", "by_juju": false, "hosts": ["east-prod"], "location": {"zone": "default", "pools": ["prod"]}}),
            json!({"kind": "ready-machines", "start": 1, "steps": [["zone=east", 1], ["pool=dev", 0]]}),
            json!({"kind": "not-enough-free", "free": 2, "capacity": 16, "needed": 4}),
            json!({"kind": "ignored-when-composing", "warning": true}),
        ],
    );
    let alternatives = json!([
        {"set": ["pool=prod"], "remove": [], "result": {"kind": "gets-machine", "machine": "a"}},
        {"set": ["cores=2"], "remove": [], "result": {"kind": "fits-if-host-is-named", "hosts": ["east-dev"]}},
    ]);
    assert_eq!(json!(answer.alternatives), alternatives);
    assert_eq!((answer.funnels[1].start, answer.funnels[1].steps.last()), (2, Some(&(Condition::Room, 1))));
    assert_eq!(answer.rows(&estate).map(|row| row.fit).collect::<Vec<_>>(), [Fit::Elsewhere, Fit::No]);
    assert!(answer.commands.is_empty());
}

#[test]
fn the_strict_command_names_the_right_hosts_and_then_relabels() {
    let estate = dc(&[("east-prod", 16), ("east-dev", 8)], vec![]);
    let answer = expect(&estate, "maas 'my site' machines allocate zone=east pool=dev comment='a; b'", Misplaced, &[]);
    let allocate = "maas 'my site' machines allocate pod=east-dev zone=east pool=dev comment='a; b'";
    assert_eq!(answer.commands, [allocate, r#"maas 'my site' machines set-zone zone=east nodes="${SYSTEM_ID:?}""#]);
    assert_eq!(ask(&estate, allocate).hosts, ["east-dev"]);

    let mut not_admin = estate.clone();
    not_admin.account.admin = false;
    let answer = ask(&not_admin, "zone=east pool=dev");
    assert!(answer.commands.len() == 1 && answer.notes.contains(&Note::RelabelNeedsAdmin), "{answer:?}");
}

#[test]
fn the_strict_commands_get_every_machine_or_say_how_many() {
    let estate = dc(&[("east-prod", 16), ("east-dev", 6)], vec![ready("a", "east/dev")]);
    let answer = expect(&estate, "zone=east pool=dev cores=2 count=3", Misplaced, &[]);
    let repeated = "for n in $(seq 2); do vm=$(maas $PROFILE machines allocate pod=east-dev zone=east pool=dev \
        cpu_count=2 | jq -er .system_id) || break; maas $PROFILE machines set-zone zone=east nodes=\"$vm\"; done";
    assert_eq!(answer.commands, ["maas $PROFILE machines allocate system_id=a", repeated]);
    let answer = expect(
        &estate,
        "zone=east pool=dev cores=2 count=6",
        Misplaced,
        &[json!({"kind": "commands-get-fewer", "shortfall": 2, "wanted": 6})],
    );
    assert!(answer.commands[1].contains("$(seq 3)"));
}

#[test]
fn a_strict_juju_command_keeps_its_verb_and_options_but_no_secret() {
    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "west/dev")]);
    for (pasted, strict) in [
        (
            "deploy mysql db -n 2 --trust --channel 8",
            "deploy mysql db --trust --channel 8 -n 2 --to 'system-id=a,system-id=b'",
        ),
        ("add-unit -m shop db --to zone=west", "add-unit db -m shop --to system-id=b"),
        ("bootstrap dc1 --to a", "bootstrap dc1 --to system-id=a"),
        ("add-machine --series jammy b", "add-machine --series jammy system-id=b"),
        ("deploy x --to a --config password=hunter2", "deploy x --config password=\"${SECRET:?}\" --to system-id=a"),
    ] {
        let commands = ask(&estate, &format!("juju {pasted}")).commands;
        assert_eq!(
            commands.iter().map(|command| shlex::split(command)).collect::<Vec<_>>(),
            [shlex::split(&format!("juju {strict}"))]
        );
        assert_eq!(ask(&estate, &commands[0]).picks, ask(&estate, &format!("juju {pasted}")).picks);
    }
}

#[test]
fn a_fit_says_how_many_more_would() {
    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    assert_eq!(["", "count=2", "b"].map(|query| ask(&estate, query).headline.more), [Some(1), Some(0), None]);
}

#[test]
fn a_ready_pick_has_a_strict_command_and_warns_of_its_finding() {
    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev").with(|machine| machine.cores = 2)]);
    let finding = |id: &str| id == "b";
    let known = Context { claims: &Claims::default(), has_finding: &finding };
    let answer = placement::answer(&Request::parse("pool=dev").unwrap(), &estate, &known);
    assert_eq!((answer.verdict, answer.more), (Fits, 1));
    assert_eq!(answer.notes[0], Note::HasFindings { machines: vec!["b".into()] });
    assert_eq!(answer.commands, ["maas $PROFILE machines allocate system_id=b"]);
    let json = values(&answer, &estate);
    assert_eq!(
        (&json["source"], &json["verdict"], &json["machines"]),
        (&json!("dc1"), &json!("fits"), &json!(["b", "a"]))
    );
    let pick = &json["picks"][0];
    assert_eq!(
        [&pick["machine"], &pick["zone"], &pick["pool"], &pick["as_asked"]],
        [&json!("b"), &json!("east"), &json!("dev"), &json!(true)]
    );
}

#[test]
fn a_count_says_how_many_come_as_asked_and_where_the_rest_land() {
    let estate = dc(&[("east-prod", 8)], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    let facts = [
        json!({"kind": "misplaced", "as_asked": 2, "wanted": 4}),
        json!({"name": "a", "zone": "east", "pool": "dev", "as_asked": true}),
        json!({"hosts": ["east-prod"], "zone": "default", "pool": "prod", "as_asked": false}),
        json!({"set": ["count=2"], "result": {"kind": "fits"}}),
    ];
    expect(&estate, "zone=east pool=dev cores=4 count=4", Misplaced, &facts);
    expect(
        &estate,
        "zone=east pool=dev cores=4 count=5",
        NoFit,
        &[json!({"kind": "only-some", "placed": 4, "wanted": 5})],
    );
}

#[test]
fn with_every_machine_deployed_the_zone_is_not_the_cause() {
    let broken = metal("c", "default/default").in_state("Broken", Phase::Failed, 8);
    let locked = ready("d", "default/default").with(|machine| machine.locked = true);
    let estate = dc(&[], vec![metal("a", "default/default"), metal("b", "default/default"), broken, locked]);
    expect(
        &estate,
        "",
        NoFit,
        &[
            json!({"kind": "none-ready", "statuses": [["Deployed", 2], ["Broken", 1], ["locked", 1]]}),
            json!({"kind": "no-zone-has-room"}),
        ],
    );
}

#[test]
fn a_busy_or_misspelt_hostname_brings_a_new_vm() {
    let estate = dc(&[("default-default", 8)], vec![metal("db-1", "east/dev")]);
    let answer = expect(
        &estate,
        "db-1",
        Misplaced,
        &[
            json!({"kind": "machine-unsuitable", "machine": "db-1", "status": "Deployed"}),
            json!({"kind": "ask-by-system-id", "id": "db-1"}),
        ],
    );
    assert!(answer.commands.is_empty(), "MAAS would refuse to allocate a Deployed machine");
    expect(&estate, "hostname=db-2", Misplaced, &[json!({"kind": "no-ready-machine-named", "suggestion": "db-1"})]);
    expect(
        &estate,
        "system-id=db-1",
        NoFit,
        &[json!({"kind": "machine-unsuitable", "machine": "db-1", "status": "Deployed"})],
    );
}

#[test]
fn a_directive_goes_together_with_constraints_but_not_with_zones() {
    let estate = dc(&[], vec![ready("db-1", "east/dev")]);
    expect(
        &estate,
        "db-1 cores=8",
        NoFit,
        &[
            json!({"status": "Ready", "fails": [{"key": "cpu_count", "written": "cores=8"}]}),
            json!({"set": ["cores=4"], "result": {"machine": "db-1"}}),
        ],
    );
    expect(&estate, "db-1 zones=west", Fits, &[json!({"kind": "zones-not-enforced"})]);
    expect(
        &estate,
        "zone=east zones=west",
        NoFit,
        &[json!({"kind": "zone-conflict", "zone": "east", "zones": ["west"]})],
    );
}

#[test]
fn a_vm_is_as_asked_only_where_its_label_and_its_host_both_are() {
    let estate = dc(&[("default-default", 8), ("east-dev", 8)], vec![]);
    assert_eq!(expect(&estate, "zone=default cores=2", Fits, &[]).more, 3);
    expect(&estate, "zone=east", Misplaced, &[json!({"refusal": {"kind": "default-zone-label"}})]);
    expect(&estate, "", Fits, &[json!({"kind": "default-zone-label", "warning": true})]);
    expect(
        &estate,
        "maas a machines allocate not_in_zone=east",
        Misplaced,
        &[json!({"constraints": [{"key": "not_in_zone", "written": "not_in_zone=east"}]})],
    );
}

#[test]
fn juju_composes_its_own_vms_on_any_host() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev")]);
    let command = "juju add-machine zone=east --constraints virt-type=virtual-machine";
    let answer = expect(
        &estate,
        command,
        Misplaced,
        &[json!({"kind": "composed-vm", "by_juju": true, "hosts": ["west-prod"], "location": {"zone": "east"}})],
    );
    assert!(answer.machines.is_empty());
    expect(&estate, "system-id=a virt-type=virtual-machine", Invalid, &[]);
}

#[test]
fn our_line_asks_what_juju_would_ask() {
    for (line, params) in [
        ("tags=ssd,^gpu mem=16g", "tags=ssd not_tags=gpu mem=16384"),
        ("root-disk=300G arch=x86_64", "storage=root:300 arch=amd64"),
        ("spaces=storage,^public pool=^prod", "interfaces=0:space=storage not_subnets=space:public not_in_pool=prod"),
    ] {
        let ours = ask(&MAAS, line).machines;
        assert!(!ours.is_empty() && ours.len() < 24, "{line}");
        assert_eq!(ours, ask(&MAAS, &format!("maas a machines allocate {params}")).machines, "{line}");
    }
}

#[test]
fn an_unknown_name_is_pointed_at_with_the_nearest_one() {
    for (query, word, hint) in [
        ("zone=esat", "esat", json!({"noun": "zone", "suggestion": "east"})),
        ("pool=prd", "prd", json!({"noun": "pool", "suggestion": "prod"})),
        ("tags=ssd,gpuu", "gpuu", json!({"noun": "tag", "suggestion": "gpu"})),
        ("spaces=storge", "storge", json!({"noun": "space", "suggestion": "storage"})),
        ("spaces=oam,^oam", "oam", json!({"kind": "space-required-and-excluded"})),
        ("maas a machines allocate cores=4", "cores", json!({"kind": "unknown-parameter", "suggestion": "cpu_count"})),
        ("flavor=m1.small", "flavor", json!({"kind": "only-for-cloud", "cloud": "openstack"})),
    ] {
        assert_eq!(expect(&MAAS, query, Invalid, &[hint]).invalid_word(), Some(word));
    }
}

#[test]
fn what_cannot_be_seen_makes_the_verdict_unknown() {
    expect(
        &MAAS,
        "maas a machines allocate devices=vendor_id=10de",
        Unknown,
        &[json!({"kind": "not-predicted"}), json!({"key": "devices"})],
    );
    expect(&MAAS, "maas a machines allocate devices=vendor_id=10de cpu_count=900", NoFit, &[]);
    expect(
        &MAAS,
        "juju deploy ceph-osd --storage osd=1T",
        Unknown,
        &[json!({"kind": "option", "name": "--storage", "value": "osd=1T"})],
    );

    let member = recorded_maas_as("capi");
    assert_eq!(expect(&member, "cores=8", Fits, &[]).machines, ask(&MAAS, "cores=8").machines);
    expect(&member, "spaces=oam cores=33", Unknown, &[json!({"kind": "networks-not-visible"})]);

    let mut loading = dc(&[], vec![]);
    loading.gaps = vec![Missing::Hosts.gap("cannot read the VM hosts: timed out")];
    expect(&loading, "", Unknown, &[json!({"outcome": {"kind": "part-unread"}})]);
    loading.extent = Extent::Loading;
    expect(&loading, "zone=north", Unknown, &[json!({"kind": "still-loading", "source": "dc1"})]);
}

#[test]
fn dry_run_and_a_refusal_for_disk_space_are_called_out() {
    let estate = dc(&[("east-prod", 8)], vec![]);
    let facts = [
        json!({"kind": "dry-run-composes"}),
        json!({"kind": "not-enough-storage", "free_bytes": 500_000_000_000u64, "needed_bytes": 600_000_000_000u64}),
        json!({"kind": "thin-provisioning", "hosts": 1}),
    ];
    expect(&estate, "maas a machines allocate storage=root:600 dry_run=true", NoFit, &facts);
}

#[test]
fn a_host_that_is_powered_off_is_warned_of() {
    let mut estate = dc(&[("default-default", 8)], vec![]);
    estate.hosts[0].state = HostState::Down;
    expect(&estate, "", Fits, &[json!({"kind": "hosts-powered-off", "hosts": ["default-default"]})]);
}

#[test]
fn each_cell_shows_what_it_could_take() {
    let estate = dc(&[("east-prod", 9), ("west-prod", 3)], vec![ready("a", "east/prod"), ready("b", "west/dev")]);
    let grid = Grid::of(&estate);
    let room = ask(&estate, "zone=east cores=4").room(&estate, &grid);
    let at = |zone, pool| room[grid.position(zone, pool).unwrap()];
    assert_eq!([at("east", "prod"), at("west", "prod"), at("west", "dev"), room.iter().sum()], [3, 0, 1, 4]);
}

#[test]
fn a_name_that_only_one_source_knows_does_not_spoil_the_overall_verdict() {
    let overall = |query| placement::overall(&[ask(&MAAS, query), ask(&NOVA, query)]);
    assert_eq!([overall("zone=west"), overall("zone=azone"), overall("zone=mars")], [Fits, NoFit, Invalid]);
    assert_eq!(placement::overall(&[]), Unknown);
}
