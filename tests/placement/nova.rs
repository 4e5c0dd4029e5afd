//! What Nova would do in the cases that the recorded requests do not reach.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;
use placewatch::placement::{self, Note};
use serde_json::json;

use crate::ask::{NOVA, ask, expect, sorted};
use crate::estates::{add_aggregate, add_flavor, cloud, enable, inventory, settings};
use crate::world::{Edit, as_member, nova_of, server, texts, with_group};

#[test]
fn a_flavor_that_no_host_can_run_names_the_missing_resource() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "gpu", 2, &[("resources:VGPU", "1")]);
    expect(
        &estate,
        "flavor=gpu",
        NoFit,
        &[
            json!({"kind": "no-valid-host", "closest": {"host": "node1", "refusal": {"kind": "no-inventory", "class": "VGPU"}}}),
            json!({"kind": "no-zone-has-room"}),
        ],
    );
    expect(&NOVA, "flavor=gpu.vgpu6", NoFit, &[json!({"kind": "too-big", "class": "VGPU", "most": 4, "needed": 6})]);
}

#[test]
fn with_no_zone_each_zone_is_told_of() {
    let mut estate = cloud(vec![]);
    let answer = expect(
        &estate,
        "flavor=m1",
        Fits,
        &[json!({"kind": "room-by-zone"}), json!({"room_by_zone": {"az1": 14, "az2": 6}})],
    );
    assert_eq!((answer.hosts, answer.more), (texts(&["node1", "node2", "node3", "node4"]), 19));
    expect(
        &estate,
        "flavor=big",
        Fits,
        &[
            json!({"kind": "never-runs-in-zones", "warning": false, "zones": ["az2"], "example": {"refusal": {"most": 8}}}),
        ],
    );
    expect(
        &estate,
        "flavor=big zone=az2",
        NoFit,
        &[
            json!({"kind": "never-runs-in-zones", "warning": true, "zones": ["az2"]}),
            json!({"kind": "other-zones-have-room"}),
            json!({"set": ["zone=az1"], "result": {"hosts": ["node1"]}}),
            json!({"set": ["flavor=m1"], "result": {"hosts": ["node3"]}}),
        ],
    );

    estate.hosts[2].inventories[0].used = 7;
    estate.hosts[3].state = HostState::Down;
    let answer = expect(
        &estate,
        "flavor=m1 zone=az2",
        NoFit,
        &[json!({"kind": "not-enough-free", "free": 1, "capacity": 8, "needed": 2}), json!({"kind": "down"})],
    );
    assert!(answer.notes.iter().all(|note| !matches!(note, Note::NeverRunsInZones { .. })));
}

#[test]
fn minimum_and_step_are_kept_to() {
    let mut estate = cloud(vec![]);
    estate.hosts[0].inventories[0].limits.as_mut().unwrap().min_unit = 4;
    estate.hosts[1].inventories[2].limits.as_mut().unwrap().step = 4;
    let answer = expect(
        &estate,
        "flavor=m1",
        Fits,
        &[
            json!({"kind": "too-small", "least": 4, "needed": 2}),
            json!({"kind": "not-a-multiple", "step": 4, "needed": 10}),
        ],
    );
    assert_eq!(answer.hosts, ["node3", "node4"]);
}

#[test]
fn pinned_flavors_need_pcpu_and_volumes_need_no_disk() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "pinned", 2, &[("hw:cpu_policy", "dedicated")]);
    add_flavor(&mut estate, "huge", 2, &[("hw:mem_page_size", "1GB")]);
    estate.hosts[3].inventories[0] = inventory(PCPU, 30);
    estate.hosts[0].inventories[2].used = 1600;
    assert_eq!(ask(&estate, "flavor=pinned").hosts, ["node4"]);
    assert_eq!(ask(&estate, "flavor=m1").hosts, ["node2", "node3"]);
    assert!(
        ask(&estate, "openstack server create --flavor m1 --boot-from-volume 50 x").hosts.contains(&"node1".into())
    );
    expect(&estate, "flavor=huge", Unknown, &[json!({"kind": "numa", "key": "hw:mem_page_size"})]);
}

#[test]
fn a_numbered_group_takes_its_resource_and_trait_from_one_provider() {
    let mut estate = cloud(vec![]);
    let card = |capacity, name| Inventory { traits: texts(&[name]), ..inventory("VGPU", capacity) };
    estate.hosts[0].inventories.extend([card(1, "CUSTOM_A100"), card(4, "CUSTOM_T4")]);
    estate.hosts[1].inventories.extend([card(2, "CUSTOM_A100"), card(2, "CUSTOM_A100")]);
    add_flavor(&mut estate, "a100", 1, &[("resources1:VGPU", "2"), ("trait1:CUSTOM_A100", "required")]);
    add_flavor(&mut estate, "pair", 1, &[("resources1:VGPU", "3"), ("resources2:VGPU", "3")]);
    assert_eq!(ask(&estate, "flavor=a100").hosts, ["node2"]);
    expect(&estate, "flavor=a100 count=2", NoFit, &[json!({"kind": "all-or-none", "placed": 1, "wanted": 2})]);
    expect(&estate, "flavor=a100 count=2 spread=juju", Fits, &[]);
    expect(&estate, "flavor=pair", NoFit, &[]);
}

#[test]
fn aggregate_specs_follow_novas_operators() {
    for (wanted, passes) in [
        ("80", true),
        ("= 50", true),
        ("<= 50", false),
        ("== 80.0", true),
        ("!= 80", true),
        ("s== 80.0", false),
        ("s> 7", true),
        ("s< 1", false),
        ("<in> 0", true),
        ("<all-in> 8 0", true),
        ("<all-in> 8 7", false),
        ("<or> 1 <or> 90", true),
        ("<or> 1 <or> 2", false),
        (">=", false),
    ] {
        let mut estate = cloud(vec![]);
        enable(&mut estate, &[SPECS_FILTER]);
        add_aggregate(&mut estate, "fast", &[("iops", "80, 90")], &[2]);
        add_flavor(&mut estate, "f", 1, &[("aggregate_instance_extra_specs:iops", wanted)]);
        assert_eq!(ask(&estate, "flavor=f").hosts, texts(if passes { &["node3"] } else { &[] }), "{wanted}");
    }
}

#[test]
fn without_settings_the_filters_are_inferred_and_that_is_said() {
    let mut guessed = Estate::clone(&NOVA);
    nova_of(&mut guessed).scheduler = None;
    for query in ["flavor=gp.medium project=web", "flavor=m1.small project=research", "flavor=ssd.iops project=ci"] {
        let assumed = json!({"added_filters": ["AggregateInstanceExtraSpecsFilter", "AggregateMultiTenancyIsolation"]});
        assert_eq!(expect(&guessed, query, Fits, &[assumed]).hosts, ask(&NOVA, query).hosts);
    }
}

#[test]
fn the_schedulers_settings_change_the_answer() {
    let with = |edit: &dyn Fn(&mut Estate), query| {
        let mut estate = cloud(vec![server("a", "node1")]);
        edit(&mut estate);
        ask(&estate, query)
    };
    let packs =
        with(&|estate| settings(estate).multipliers = [("ram_weight_multiplier".into(), -9.0)].into(), "flavor=m1");
    assert_eq!(packs.hosts[0], "node4");
    let favoured = with(&|estate| add_aggregate(estate, "new", &[("cpu_weight_multiplier", "9")], &[2]), "flavor=m1");
    assert_eq!(favoured.hosts[0], "node3");
    let subset = with(&|estate| settings(estate).host_subset_size = 2, "flavor=m1");
    assert_eq!(*subset.picks[0].hosts, ["node1", "node2"]);
    let homed = with(&|estate| settings(estate).default_schedule_zone = Some("az2".into()), "flavor=m1");
    assert_eq!(homed.hosts, ["node3", "node4"]);
    let limit = |estate: &mut Estate| {
        enable(estate, &["NumInstancesFilter"]);
        settings(estate).max_instances_per_host = 1;
    };
    let limited = with(&limit, "flavor=m1 count=4");
    assert_eq!(limited.headline.outcome, placement::NoFit::AllOrNone { placed: 3, wanted: 4 }.into());
    let typed = |estate: &mut Estate| {
        enable(estate, &["AggregateTypeAffinityFilter"]);
        add_aggregate(estate, "large", &[("instance_type", "big,huge")], &[0, 1]);
    };
    assert_eq!(with(&typed, "flavor=m1").hosts, ["node3", "node4"]);
}

#[test]
fn a_host_that_is_busy_building_is_avoided() {
    let estate = cloud(vec![server("a", "node1").with(|server| server.status = "BUILD".into())]);
    assert_eq!(ask(&estate, "flavor=m1").hosts, ["node2", "node1", "node3", "node4"]);
}

#[test]
fn groups_hold_for_each_server_of_a_request() {
    let hosts = |policy, members: &[&str], count| {
        let estate = with_group(cloud(vec![server("a", "node3")]), policy, members);
        sorted(ask(&estate, &format!("flavor=m1 group=etcd count={count}")).picks.iter().map(|pick| &pick.hosts[0]))
    };
    assert_eq!(hosts(Policy::AntiAffinity { per_host: 1 }, &["a"], 3), ["node1", "node2", "node4"]);
    assert_eq!(hosts(Policy::AntiAffinity { per_host: 1 }, &["a"], 4), [""; 0]);
    assert_eq!(hosts(Policy::AntiAffinity { per_host: 2 }, &["a"], 7).len(), 7);
    assert_eq!(hosts(Policy::Affinity, &["a"], 2), ["node3"; 2]);
    assert_eq!(hosts(Policy::Affinity, &[], 8), ["node1"; 8]);
}

#[test]
fn quota_is_checked_or_the_verdict_is_unknown() {
    let mut estate = cloud(vec![]);
    nova_of(&mut estate).quotas.clear();
    expect(&estate, "flavor=m1", Unknown, &[json!({"conditions": [{"kind": "quota", "project": "web"}]})]);
    nova_of(&mut estate).quotas.insert("web-id".into(), Quota { servers: Some(9), cores: Some(5), ..Quota::default() });
    assert_eq!(expect(&estate, "flavor=m1", Fits, &[json!({"kind": "quota", "project": "web", "allowed": 2})]).more, 1);
    expect(
        &estate,
        "flavor=m1 count=3",
        Invalid,
        &[json!({"kind": "over-quota", "quota": {"resource": "cores", "left": 5, "needed": 2}})],
    );
    expect(&estate, "flavor=m1 count=3 project=bank", Unknown, &[json!({"kind": "quota", "project": "bank"})]);
    let trimmed = expect(
        &estate,
        "openstack server create --flavor m1 --max 3 x",
        NoFit,
        &[json!({"kind": "quota-allows-fewer", "wanted": 3, "quota": {"allowed": 2}})],
    );
    assert_eq!(trimmed.picks.len(), 2);
    expect(&estate, "openstack server create --flavor m1 --min 3 --max 3 x", Invalid, &[json!({"kind": "over-quota"})]);
}

#[test]
fn blazars_hosts_are_free_only_for_their_reservation() {
    let mut estate = cloud(vec![]);
    enable(&mut estate, &["BlazarFilter"]);
    add_aggregate(&mut estate, "freepool", &[], &[0, 1]);
    add_aggregate(&mut estate, "r1", &[("availability_zone", "blazar_r1"), ("blazar:owner", "web-id")], &[2]);
    add_aggregate(&mut estate, "r2", &[("reservation", "r2")], &[1]);
    estate.hosts[..3].iter_mut().for_each(|host| host.state = HostState::Reserved);
    estate.hosts[1].inventories.push(inventory("CUSTOM_RESERVATION_R2", 2));
    add_flavor(
        &mut estate,
        "r2",
        1,
        &[("aggregate_instance_extra_specs:reservation", "r2"), ("resources:CUSTOM_RESERVATION_R2", "1")],
    );
    add_flavor(&mut estate, "spot", 1, &[("blazar:preemptible", "true")]);

    assert_eq!(expect(&estate, "flavor=m1", Fits, &[json!({"kind": "reserved"})]).hosts, ["node4"]);
    assert_eq!(ask(&estate, "flavor=spot").hosts, ["node4"]);
    settings(&mut estate).blazar.allow_preemptibles = true;
    assert_eq!(ask(&estate, "flavor=spot").hosts, ["node1", "node2"]);
    expect(
        &estate,
        "openstack server create --flavor m1 --hint reservation=r9 x",
        NoFit,
        &[json!({"reservation": "r9"})],
    );
    assert_eq!(ask(&estate, "openstack server create --flavor m1 --hint reservation=r1 x").hosts, ["node3"]);
    expect(
        &estate,
        "flavor=m1 reservation=r1 project=bank",
        NoFit,
        &[json!({"kind": "other-projects-reservation", "project": "web"})],
    );
    assert_eq!(ask(&estate, "reservation=r2").hosts, ["node2"]);
    expect(&estate, "flavor=r2 count=3", NoFit, &[json!({"kind": "all-or-none", "placed": 2, "wanted": 3})]);
    expect(&estate, "flavor=m1 reservation=r9", Invalid, &[json!({"noun": "reservation", "name": "r9"})]);
}

#[test]
fn a_named_host_is_judged_by_the_filters_and_a_forced_one_is_not() {
    let mut estate = cloud(vec![]);
    estate.hosts[1].state = HostState::Down;
    let create = |options: &str| format!("openstack server create --flavor m1 {options} x");
    expect(&estate, &create("--host node2"), NoFit, &[json!({"host": "node2", "refusal": {"kind": "down"}})]);
    expect(&estate, &create("--availability-zone az1:node2"), Fits, &[json!({"kind": "forced-host"})]);
    expect(&estate, "flavor=m1 host=node9", Invalid, &[json!({"noun": "host", "name": "node9"})]);
    estate.hosts[2..].iter_mut().for_each(|host| host.state = HostState::Disabled(None));
    expect(&estate, &create("--availability-zone az2"), Invalid, &[json!({"kind": "zone-unavailable", "zone": "az2"})]);
}

#[test]
fn a_pool_judges_the_result_but_is_not_sent_to_nova() {
    let estate = cloud(vec![]);
    let facts = [json!({"kind": "server", "flavor": "m1", "hosts": ["node1"]}), json!({"kind": "pool-not-enforced"})];
    let answer = expect(&estate, "flavor=m1 pool=ssd root-disk-source=volume", Misplaced, &facts);
    let create = "openstack --os-compute-api-version 2.74 server create --flavor m1 --host node2";
    let variables = r#"--boot-from-volume "${VOLUME_GB:?}" --image "${IMAGE:?}" "${NAME:?}""#;
    assert_eq!(answer.commands, [format!("{create} {variables}").as_str()]);
    expect(
        &estate,
        "flavor=m1 pool=ssd trait=custom_ssd",
        Fits,
        &[json!({"kind": "server", "flavor": "m1", "hosts": ["node2"]})],
    );
}

#[test]
fn the_default_zone_constrains_nothing() {
    let answer =
        expect(&NOVA, "flavor=m1.small zone=nova", Fits, &[json!({"kind": "zone-has-no-aggregate", "zone": "nova"})]);
    assert_eq!(answer.hosts, ask(&NOVA, "flavor=m1.small").hosts);
}

#[test]
fn a_size_takes_the_smallest_flavor_that_fits_and_names_it() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "huge", 40, &[]);
    add_flavor(&mut estate, "reserved", 11, &[("resources:VCPU", "0"), ("resources:CUSTOM_CORE", "11")]);
    add_flavor(&mut estate, "tuned", 12, &[("hw:watchdog_action", "reset")]);
    add_flavor(&mut estate, "fast", 4, &[("trait:CUSTOM_NVME", "required")]);
    estate.hosts[0].inventories.push(inventory("CUSTOM_CORE", 11));
    expect(
        &estate,
        "cores=11",
        Fits,
        &[
            json!({"chosen_flavor": {"name": "tuned", "cores": 12}, "allocation": {"hosts": ["node1"]}}),
            json!({"kind": "other-flavors", "flavors": ["reserved", "huge"]}),
        ],
    );
    expect(&estate, "cores=11 count=2", Fits, &[json!({"kind": "all-fit", "chosen_flavor": {"name": "tuned"}})]);
    let juju = "juju add-machine --constraints cores=4";
    expect(
        &estate,
        juju,
        NoFit,
        &[json!({"kind": "no-valid-host", "chosen_flavor": {"name": "fast"}}), json!({"set": ["instance-type=big"]})],
    );
    estate.hosts[..2].iter_mut().for_each(|host| host.inventories[0].used = 10);
    expect(
        &estate,
        "cores=11",
        Fits,
        &[json!({"kind": "server", "flavor": "reserved"}), json!({"kind": "flavor-skipped", "flavor": "tuned"})],
    );
}

#[test]
fn room_that_cannot_be_seen_is_not_told_as_none() {
    let estate = crate::world::as_member(&cloud(vec![]));
    let grid = placewatch::estate::Grid::of(&estate);
    assert!(!grid.cells.is_empty() && expect(&estate, "flavor=m1", Unknown, &[]).room(&estate, &grid).is_empty());
}

#[test]
fn a_size_chooses_a_plain_flavor_and_juju_chooses_blindly() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "tiny", 1, &[]);
    add_flavor(&mut estate, "gpu", 4, &[("resources:VGPU", "1")]);
    expect(&estate, "cores=4", Fits, &[json!({"kind": "server", "flavor": "big"})]);
    expect(
        &estate,
        "juju add-machine --constraints cores=4",
        NoFit,
        &[json!({"kind": "juju-chooses-flavor", "flavor": "gpu"}), json!({"kind": "no-inventory", "class": "VGPU"})],
    );
    expect(&estate, "", Fits, &[json!({"kind": "server", "flavor": "tiny"})]);
    expect(
        &estate,
        "juju add-machine",
        Fits,
        &[json!({"kind": "server", "flavor": "m1"}), json!({"kind": "tied-flavors", "flavors": ["ssd"]})],
    );
    expect(&estate, "cores=11", NoFit, &[json!({"kind": "no-flavor", "cores": 11})]);
    expect(
        &estate,
        "juju add-machine --constraints 'instance-type=m1 mem=4G'",
        Invalid,
        &[json!({"kind": "size-with-flavor", "key": "mem"})],
    );
}

#[test]
fn an_admin_may_use_a_private_flavor_and_a_member_learns_only_what_is_invalid() {
    expect(&NOVA, "flavor=private.small", Fits, &[]);
    expect(&NOVA, "flavor=private.small project=web", Invalid, &[json!({"kind": "private-flavor", "project": "web"})]);
    let mut member = as_member(&cloud(vec![]));
    member.account.admin = false;
    expect(&member, "flavor=m1 zone=az1", Unknown, &[json!({"kind": "hosts-not-visible"})]);
    expect(&member, "flavor=m2", Invalid, &[json!({"noun": "flavor", "name": "m2"})]);

    let mut unread = cloud(vec![]);
    unread.gaps = vec![Missing::Groups.gap("cannot read server groups: timed out")];
    expect(&unread, "flavor=m1 group=etcd", Unknown, &[json!({"outcome": {"kind": "part-unread"}})]);
    expect(&unread, "flavor=m1", Fits, &[]);
    unread.gaps = vec![Missing::Projects.gap("cannot read project names: 500 from /v3/flavors-team")];
    expect(&unread, "flavor=m1 project=new", Unknown, &[json!({"outcome": {"kind": "part-unread"}})]);
    expect(&unread, "flavor=m1 project=web", Fits, &[]);
}
