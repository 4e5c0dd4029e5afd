//! What Nova would do in the cases that the recorded requests do not reach.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;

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
        &["no valid host for gpu: at best, node1 has no VGPU", "the zone is not the cause"],
    );
    expect(&NOVA, "flavor=gpu.vgpu6", NoFit, &["gives one VM at most 4 VGPU, needs 6"]);
}

#[test]
fn with_no_zone_each_zone_is_told_of() {
    let mut estate = cloud(vec![]);
    let answer = expect(&estate, "flavor=m1", Fits, &["room by zone: 14 in az1, 6 in az2"]);
    assert_eq!((answer.hosts, answer.more), (texts(&["node1", "node2", "node3", "node4"]), 19));
    expect(
        &estate,
        "flavor=big",
        Fits,
        &["note: big can never run in zone az2: node3, for one, gives one VM at most 8 cores"],
    );
    expect(
        &estate,
        "flavor=big zone=az2",
        NoFit,
        &[
            "warning: big can never run in zone az2",
            "depends on the zone",
            "zone=az1 fits on node1",
            "flavor=m1 fits on node3",
        ],
    );

    estate.hosts[2].inventories[0].used = 7;
    estate.hosts[3].state = HostState::Down;
    let answer = expect(&estate, "flavor=m1 zone=az2", NoFit, &["has 1 core free of 8, needs 2", "is down"]);
    assert!(answer.notes.iter().all(|note| !note.text.contains("can never")));
}

#[test]
fn minimum_and_step_are_kept_to() {
    let mut estate = cloud(vec![]);
    estate.hosts[0].inventories[0].limits.as_mut().unwrap().min_unit = 4;
    estate.hosts[1].inventories[2].limits.as_mut().unwrap().step = 4;
    let answer =
        expect(&estate, "flavor=m1", Fits, &["at least 4 cores, not 2", "gives out 4G disk at a time, needs 10G"]);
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
    expect(&estate, "flavor=huge", Unknown, &["hw:mem_page_size=1GB cannot be predicted"]);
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
    expect(&estate, "flavor=a100 count=2", NoFit, &["only 1 of 2 fit"]);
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
        let assumed = "with AggregateInstanceExtraSpecsFilter, AggregateMultiTenancyIsolation";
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
        enable(estate, &["NumInstancesFilter", "HomeGrownFilter"]);
        settings(estate).max_instances_per_host = 1;
    };
    let limited = with(&limit, "flavor=m1 count=4");
    assert_eq!(limited.headline, "only 3 of 4 fit, and Nova builds all or none");
    assert!(limited.notes[0].text.ends_with("HomeGrownFilter"));
    let typed = |estate: &mut Estate| {
        enable(estate, &["AggregateTypeAffinityFilter"]);
        add_aggregate(estate, "large", &[("instance_type", "big,huge")], &[0, 1]);
    };
    assert_eq!(with(&typed, "flavor=m1").hosts, ["node3", "node4"]);
}

#[test]
fn a_host_that_is_busy_building_is_shunned() {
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
fn quota_is_checked_or_said_not_to_be() {
    let mut estate = cloud(vec![]);
    expect(&estate, "flavor=m1", Fits, &["quota was not checked"]);
    nova_of(&mut estate).quotas.insert("web-id".into(), Quota { servers: Some(9), cores: Some(5), ..Quota::default() });
    assert_eq!(expect(&estate, "flavor=m1", Fits, &["the quota of project web allows 2"]).more, 1);
    expect(&estate, "flavor=m1 count=3", Invalid, &["over quota: project web has 5 cores left, and each needs 2"]);
    expect(&estate, "flavor=m1 count=3 project=bank", Fits, &["quota was not checked"]);
    let trimmed = expect(&estate, "openstack server create --flavor m1 --max 3 x", NoFit, &["would build only 2 of 3"]);
    assert_eq!(trimmed.picks.len(), 2);
    expect(&estate, "openstack server create --flavor m1 --min 3 --max 3 x", Invalid, &["over quota"]);
}

#[test]
fn blazars_hosts_are_free_only_for_their_reservation() {
    let mut estate = cloud(vec![]);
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

    assert_eq!(expect(&estate, "flavor=m1", Fits, &["is reserved by Blazar"]).hosts, ["node4"]);
    assert_eq!(ask(&estate, "flavor=spot").hosts, ["node1", "node2", "node4"]);
    assert_eq!(ask(&estate, "openstack server create --flavor m1 --hint reservation=r1 x").hosts, ["node3"]);
    expect(&estate, "flavor=m1 reservation=r1 project=bank", NoFit, &["belongs to project web"]);
    assert_eq!(ask(&estate, "reservation=r2").hosts, ["node2"]);
    expect(&estate, "flavor=r2 count=3", NoFit, &["only 2 of 3 fit"]);
    expect(&estate, "flavor=m1 reservation=r9", Invalid, &["no reservation named 'r9'"]);
}

#[test]
fn a_named_host_is_judged_by_the_filters_and_a_forced_one_is_not() {
    let mut estate = cloud(vec![]);
    estate.hosts[1].state = HostState::Down;
    let create = |options: &str| format!("openstack server create --flavor m1 {options} x");
    expect(&estate, &create("--host node2"), NoFit, &["node2 is down"]);
    expect(&estate, &create("--availability-zone az1:node2"), Fits, &["skips every filter"]);
    expect(&estate, "flavor=m1 host=node9", Invalid, &["no host named 'node9'"]);
    estate.hosts[2..].iter_mut().for_each(|host| host.state = HostState::Disabled(None));
    expect(&estate, &create("--availability-zone az2"), Invalid, &["zone az2 is not available"]);
}

#[test]
fn a_pool_is_only_a_requirements() {
    let estate = cloud(vec![]);
    let phrases = ["Nova would boot m1 on node1", "Nova cannot be asked for a pool", "--flavor m1 --host node2"];
    expect(&estate, "flavor=m1 pool=ssd", Misplaced, &phrases);
    expect(&estate, "flavor=m1 pool=ssd trait=custom_ssd", Fits, &["Nova would boot m1 on node2"]);
}

#[test]
fn the_default_zone_constrains_nothing() {
    let answer = expect(&NOVA, "flavor=m1.small zone=nova", Fits, &["zone nova has no aggregate"]);
    assert_eq!(answer.hosts, ask(&NOVA, "flavor=m1.small").hosts);
}

#[test]
fn a_size_takes_the_smallest_flavor_that_fits_and_names_it() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "huge", 40, &[]);
    add_flavor(&mut estate, "pinned", 11, &[("hw:cpu_policy", "dedicated")]);
    add_flavor(&mut estate, "tuned", 12, &[("hw:watchdog_action", "reset")]);
    add_flavor(&mut estate, "fast", 4, &[("trait:CUSTOM_NVME", "required")]);
    estate.hosts[0].inventories.push(crate::estates::inventory("PCPU", 11));
    expect(
        &estate,
        "cores=11",
        Fits,
        &["FITS Nova would boot tuned (12 cores, 12G RAM) on node1", "for flavor=: pinned, huge"],
    );
    expect(&estate, "cores=11 count=2", Fits, &["FITS as tuned (12 cores, 12G RAM), 2 machines fit as asked"]);
    let juju = "juju add-machine --constraints cores=4";
    expect(&estate, juju, NoFit, &["NO FIT no valid host for fast (4 cores, 4G RAM)", "instance-type=big fits"]);
    estate.hosts[..2].iter_mut().for_each(|host| host.inventories[0].used = 10);
    expect(&estate, "cores=11", Fits, &["Nova would boot pinned (11 cores", "flavor tuned was passed over"]);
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
    expect(&estate, "cores=4", Fits, &["Nova would boot big"]);
    expect(&estate, "juju add-machine --constraints cores=4", NoFit, &["Juju would choose flavor gpu", "has no VGPU"]);
    expect(&estate, "", Fits, &["Nova would boot tiny"]);
    expect(&estate, "juju add-machine", Fits, &["Nova would boot m1", "could be chosen instead: ssd"]);
    expect(&estate, "cores=11", NoFit, &["no flavor has 11 cores"]);
    expect(
        &estate,
        "juju add-machine --constraints 'instance-type=m1 mem=4G'",
        Invalid,
        &["mem cannot go with a flavor"],
    );
}

#[test]
fn an_admin_may_use_a_private_flavor_and_a_member_learns_only_what_is_invalid() {
    expect(&NOVA, "flavor=private.small", Fits, &[]);
    expect(&NOVA, "flavor=private.small project=web", Invalid, &["not granted to project web"]);
    let mut member = as_member(&cloud(vec![]));
    member.account.admin = false;
    expect(&member, "flavor=m1 zone=az1", Unknown, &["only an admin can see the hosts"]);
    expect(&member, "flavor=m2", Invalid, &["no flavor named 'm2'"]);

    let mut unread = cloud(vec![]);
    unread.gaps = vec![Missing::Groups.gap("cannot read server groups: timed out")];
    expect(&unread, "flavor=m1 group=etcd", Unknown, &["UNKNOWN cannot read server groups"]);
    expect(&unread, "flavor=m1", Fits, &[]);
    unread.gaps = vec![Missing::Projects.gap("cannot read project names: 500 from /v3/flavors-team")];
    expect(&unread, "flavor=m1 project=new", Unknown, &["UNKNOWN cannot read project names"]);
    expect(&unread, "flavor=m1 project=web", Fits, &[]);
}
