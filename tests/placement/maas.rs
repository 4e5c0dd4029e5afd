//! What MAAS would do, and how it is explained.

use placewatch::estate::{Extent, Grid, HostState, Missing, Phase};
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use placewatch::placement::{self, Context, Fit};
use placewatch::request::Request;
use serde_json::json;

use crate::ask::{MAAS, NOVA, ask, expect};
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
            "MAAS would compose a VM on east-prod, in pool prod, labelled zone default",
            "Ready machines 1 → zone=east 1 → pool=dev 0",
            "VM hosts 2 → zone=east 2 → room for 4 cores, 2G RAM 1",
            "has 2 cores free of 16, needs 4",
            "warning: MAAS ignores pool=dev when it composes",
        ],
    );
    assert_eq!(answer.nearest, ["pool=prod gets a", "cores=2 leaves room on east-dev, with the strict command"]);
    assert_eq!(answer.rows(&estate).map(|row| row.fit).collect::<Vec<_>>(), [Fit::Elsewhere, Fit::No]);
    assert!(answer.commands.is_empty());
}

#[test]
fn the_strict_command_names_the_right_hosts_and_then_relabels() {
    let estate = dc(&[("east-prod", 16), ("east-dev", 8)], vec![]);
    let answer = expect(&estate, "maas 'my site' machines allocate zone=east pool=dev comment='a; b'", Misplaced, &[]);
    let allocate = "maas 'my site' machines allocate pod=east-dev zone=east pool=dev comment='a; b'";
    assert_eq!(answer.commands, [allocate, "maas 'my site' machine update $SYSTEM_ID zone=east"]);
    assert_eq!(ask(&estate, allocate).hosts, ["east-dev"]);
}

#[test]
fn the_strict_commands_get_every_machine_or_say_how_many() {
    let estate = dc(&[("east-prod", 16), ("east-dev", 6)], vec![ready("a", "east/dev")]);
    let answer = expect(&estate, "zone=east pool=dev cores=2 count=3", Misplaced, &[]);
    let repeated = "for n in $(seq 2); do SYSTEM_ID=$(maas $PROFILE machines allocate pod=east-dev zone=east pool=dev \
        cpu_count=2 | jq -er .system_id) && maas $PROFILE machine update $SYSTEM_ID zone=east; done";
    assert_eq!(answer.commands, ["maas $PROFILE machines allocate system_id=a", repeated]);
    expect(&estate, "zone=east pool=dev cores=2 count=6", Misplaced, &["$(seq 3)", "get only 4 of the 6 machines"]);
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
    assert_eq!(ask(&estate, "").headline, "MAAS would allocate a, in zone east, pool dev; 1 more would fit");
    assert_eq!(ask(&estate, "count=2").headline, "2 machines fit as asked: 2 in east; no more would fit");
    assert_eq!(ask(&estate, "b").headline, "MAAS would allocate b, in zone east, pool dev");
}

#[test]
fn a_ready_pick_has_a_strict_command_and_warns_of_its_finding() {
    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev").with(|machine| machine.cores = 2)]);
    let finding = |id: &str| id == "b";
    let known = Context { claims: &Claims::default(), has_finding: &finding };
    let answer = placement::answer(&Request::parse("pool=dev").unwrap(), &estate, &known);
    assert_eq!((answer.verdict, answer.more), (Fits, 1));
    assert_eq!(answer.notes[0].text, "b already has a finding");
    assert_eq!(answer.commands, ["maas $PROFILE machines allocate system_id=b"]);
    let json = json!(answer);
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
    let phrases = [
        "2 of 4 come as asked",
        "\na, b: zone east, pool dev\n2 new VMs on east-prod: zone default, pool prod, not as asked",
        "count=2 fits",
    ];
    expect(&estate, "zone=east pool=dev cores=4 count=4", Misplaced, &phrases);
    expect(&estate, "zone=east pool=dev cores=4 count=5", NoFit, &["only 4 of 5 fit"]);
}

#[test]
fn with_every_machine_deployed_the_zone_is_not_the_cause() {
    let broken = metal("c", "default/default").in_state("Broken", Phase::Failed, 8);
    let locked = ready("d", "default/default").with(|machine| machine.locked = true);
    let estate = dc(&[], vec![metal("a", "default/default"), metal("b", "default/default"), broken, locked]);
    expect(&estate, "", NoFit, &["no machine is Ready (2 Deployed, 1 Broken, 1 locked)", "the zone is not the cause"]);
}

#[test]
fn a_busy_or_misspelt_hostname_brings_a_new_vm() {
    let estate = dc(&[("default-default", 8)], vec![metal("db-1", "east/dev")]);
    expect(&estate, "db-1", Misplaced, &["db-1 is Deployed, not Ready", "machines allocate system_id=db-1"]);
    expect(&estate, "hostname=db-2", Misplaced, &["did you mean db-1?"]);
    expect(&estate, "system-id=db-1", NoFit, &["db-1 is Deployed, not Ready"]);
}

#[test]
fn a_directive_goes_together_with_constraints_but_not_with_zones() {
    let estate = dc(&[], vec![ready("db-1", "east/dev")]);
    expect(&estate, "db-1 cores=8", NoFit, &["db-1 is Ready, and fails cores=8", "cores=4 gets db-1"]);
    expect(&estate, "db-1 zones=west", Fits, &["zones= is not enforced"]);
    expect(&estate, "zone=east zones=west", NoFit, &["zone=east conflicts with zones=west"]);
}

#[test]
fn a_vm_is_as_asked_only_where_its_label_and_its_host_both_are() {
    let estate = dc(&[("default-default", 8), ("east-dev", 8)], vec![]);
    assert_eq!(expect(&estate, "zone=default cores=2", Fits, &[]).more, 3);
    expect(&estate, "zone=east", Misplaced, &["its VM would be labelled zone default"]);
    expect(&estate, "", Fits, &["warning: MAAS labels every VM that it composes zone default"]);
    expect(&estate, "maas a machines allocate not_in_zone=east", Misplaced, &["MAAS ignores not_in_zone=east"]);
}

#[test]
fn juju_composes_its_own_vms_on_any_host() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev")]);
    let command = "juju add-machine zone=east --constraints virt-type=virtual-machine";
    let answer = expect(
        &estate,
        command,
        Misplaced,
        &["Juju would compose a VM on west-prod, in pool prod, labelled zone east"],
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
    for (query, culprit, hint) in [
        ("zone=esat", "esat", "did you mean east?"),
        ("pool=prd", "prd", "did you mean prod?"),
        ("tags=ssd,gpuu", "gpuu", "did you mean gpu?"),
        ("spaces=storge", "storge", "did you mean storage?"),
        ("spaces=oam,^oam", "oam", "both required and excluded"),
        ("maas a machines allocate cores=4", "cores", "did you mean cpu_count?"),
        ("flavor=m1.small", "flavor", "only for OpenStack"),
    ] {
        assert_eq!(expect(&MAAS, query, Invalid, &[hint]).culprit.unwrap(), culprit);
    }
}

#[test]
fn what_cannot_be_seen_makes_the_verdict_unknown() {
    expect(&MAAS, "maas a machines allocate devices=vendor_id=10de", Unknown, &["devices=vendor_id=10de cannot be"]);
    expect(&MAAS, "maas a machines allocate devices=vendor_id=10de cpu_count=900", NoFit, &[]);
    expect(&MAAS, "juju deploy ceph-osd --storage osd=1T", Unknown, &["--storage osd=1T cannot be predicted"]);

    let member = recorded_maas_as("capi");
    assert_eq!(expect(&member, "cores=8", Fits, &[]).machines, ask(&MAAS, "cores=8").machines);
    expect(&member, "spaces=oam cores=33", Unknown, &["this account cannot see the networks of"]);

    let mut loading = dc(&[], vec![]);
    loading.gaps = vec![Missing::Hosts.gap("cannot read the VM hosts: timed out")];
    expect(&loading, "", Unknown, &["UNKNOWN cannot read the VM hosts"]);
    loading.extent = Extent::Loading;
    expect(&loading, "zone=north", Unknown, &["dc1 is still being read"]);
}

#[test]
fn dry_run_and_a_refusal_for_disk_space_are_called_out() {
    let estate = dc(&[("east-prod", 8)], vec![]);
    let phrases = ["dry_run is no preview", "has 500 GB free in storage pool default, needs 600", "uncertain: 1 host"];
    expect(&estate, "maas a machines allocate storage=root:600 dry_run=true", NoFit, &phrases);
}

#[test]
fn a_host_that_is_powered_off_is_warned_of() {
    let mut estate = dc(&[("default-default", 8)], vec![]);
    estate.hosts[0].state = HostState::Down;
    expect(&estate, "", Fits, &["would probably fail there: default-default"]);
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
