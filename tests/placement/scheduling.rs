//! Nova's hints, quotas and less usual scheduler settings.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{ask, expect};
use crate::estates::{add_aggregate, add_flavor, cloud, enable, settings};
use crate::world::{Edit, nova_of, server, texts, with_group};

#[test]
fn hints_name_servers_by_id_and_need_their_filters() {
    let mut estate = cloud(vec![server("a", "node3").with(|a| a.name = "db".into())]);
    let create = |hint: &str| format!("openstack server create --flavor m1 --hint {hint} x");
    expect(
        &estate,
        "flavor=m1 same_host=db",
        Fits,
        &[json!({"kind": "hint-not-enforced"}), json!({"hosts": ["node1"]})],
    );
    enable(&mut estate, &["SameHostFilter", "DifferentHostFilter"]);
    assert_eq!(ask(&estate, "flavor=m1 same_host=db").hosts, ["node3"]);
    assert_eq!(ask(&estate, &create("different_host=a")).hosts, ["node1", "node2", "node4"]);
    expect(&estate, &create("same_host=db"), NoFit, &[json!({"kind": "hint-names-no-server", "word": "db"})]);
    assert_eq!(ask(&estate, &create("different_host=db")).hosts.len(), 4);
    expect(&estate, "flavor=m1 same_host=dc", Invalid, &[json!({"noun": "server"})]);
    expect(&estate, "flavor=big same_host=db", NoFit, &[json!({"remove": ["same_host=db"]})]);
}

#[test]
fn a_headline_blames_only_a_host_that_the_request_allows() {
    let mut estate = cloud(vec![server("a", "node3")]);
    enable(&mut estate, &["SameHostFilter", "DifferentHostFilter"]);
    estate.hosts[..2].iter_mut().for_each(|host| host.state = HostState::Down);
    for (words, host, kind) in [
        ("same_host=a", "node3", "too-big"),
        ("zone=az2 different_host=a", "node4", "too-big"),
        ("pool=bank", "node4", "too-big"),
        ("zone=az2 host=node1", "node1", "other-zone"),
    ] {
        let closest = json!({"closest": {"host": host, "refusal": {"kind": kind}}});
        expect(&estate, &format!("flavor=big {words}"), NoFit, &[closest]);
    }
}

#[test]
fn suggestions_can_be_typed_back() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "it's medium", 6, &[]);
    for (start, flavor, end) in
        [("zone=az2", "flavor=big", ""), ("openstack server create --availability-zone az2", "--flavor big", "x")]
    {
        let answer = ask(&estate, &format!("{start} {flavor} {end}"));
        let suggested = answer.alternatives.iter().flat_map(|change| &change.set).find(|word| word.contains("medium"));
        expect(&estate, &format!("{start} {} {end}", suggested.unwrap()), Fits, &[json!({"flavor": "it's medium"})]);
    }
}

#[test]
fn the_group_quota_counts_the_members_of_the_user_who_boots() {
    let of = |id, user: &str| server(id, "node1").with_server(|server| server.user_id = Some(user.into()));
    let members = cloud(vec![of("a", "me"), of("b", "me"), of("c", "bob")]);
    let mut estate = with_group(members, Policy::SoftAffinity, &["a", "b", "c"]);
    let set_limit =
        |estate: &mut Estate, limit| nova_of(estate).quotas.get_mut("web-id").unwrap().group_members = limit;
    nova_of(&mut estate).user_id = Some("me".into());
    set_limit(&mut estate, MemberLimit::Most(3));
    expect(&estate, "flavor=m1 group=etcd", Fits, &[json!({"more": 0})]);
    expect(&estate, "flavor=m1 group=etcd count=2", Invalid, &[json!({"kind": "group-over-quota", "members": 2})]);

    estate.account.project = Some("bank-id".into());
    expect(&estate, "flavor=m1 group=etcd project=web count=2", Fits, &[]);
    expect(
        &estate,
        "flavor=m1 group=etcd project=web count=3",
        Unknown,
        &[json!({"kind": "group-user", "members": 1})],
    );
    expect(&estate, "flavor=m1 group=etcd project=web count=4", Invalid, &[json!({"wanted": 4, "most": 3})]);
    // A pasted command runs as the login, unless it names a user.
    let nova = nova_of(&mut estate);
    nova.users.insert("bob".into(), "robert".into());
    nova.user_quotas.insert("web-id".into(), [("bob".into(), nova.quotas["web-id"])].into());
    let create = "--os-project-name web server create --flavor m1 --server-group etcd --min 2 --max 2 x";
    expect(&estate, &format!("openstack {create}"), Invalid, &[json!({"kind": "group-over-quota", "members": 2})]);
    expect(&estate, &format!("openstack --os-username robert {create}"), Fits, &[json!({"more": 0})]);
    expect(&estate, &format!("OS_USER_ID=bob openstack {create}"), Fits, &[]);
    expect(&estate, "flavor=m1 group=etcd project=web user=robert count=3", Invalid, &[json!({"members": 1})]);
    set_limit(&mut estate, MemberLimit::Unknown);
    expect(&estate, "flavor=m1 group=etcd project=web", Unknown, &[json!({"kind": "group-quota"})]);
}

#[test]
fn a_user_can_have_a_smaller_quota_than_the_project() {
    let mut estate = cloud(vec![]);
    let nova = nova_of(&mut estate);
    (nova.user_id, nova.users) = (Some("me-id".into()), [("me-id".into(), "me".into())].into());
    nova.user_quotas.insert("web-id".into(), [("me-id".into(), Quota { cores: Some(3), ..Quota::default() })].into());
    expect(&estate, "flavor=m1", Fits, &[json!({"kind": "quota", "user": "me", "allowed": 1})]);
    expect(&estate, "flavor=m1 count=2", Invalid, &[json!({"kind": "over-quota", "quota": {"user": "me", "left": 3}})]);
    expect(&estate, "flavor=m1 count=2 user=bob", Unknown, &[json!({"kind": "user-quota", "user": "bob"})]);
}

#[test]
fn a_group_needs_its_id_in_a_hint_and_its_filter_in_the_scheduler() {
    let mut estate = with_group(cloud(vec![]), Policy::Affinity, &[]);
    nova_of(&mut estate).groups[0].id = "etcd-id".into();
    let create = |option: &str| format!("openstack server create --flavor m1 {option} x");
    expect(&estate, &create("--hint group=etcd"), Invalid, &[json!({"kind": "group-hint-needs-id", "id": "etcd-id"})]);
    expect(&estate, &create("--hint group=etcd-id"), Fits, &[]);
    expect(&estate, &create("--server-group etcd"), Fits, &[]);
    settings(&mut estate).enabled_filters = texts(&["ComputeFilter"]);
    expect(&estate, "flavor=m1 group=etcd", NoFit, &[json!({"needs": "ServerGroupAffinityFilter"})]);
}

#[test]
fn a_quota_does_not_hide_the_reasons_of_the_hosts() {
    let mut estate = cloud(vec![]);
    nova_of(&mut estate).quotas.insert("web-id".into(), Quota { servers: Some(0), ..Quota::default() });
    let facts = [
        json!({"kind": "without-quota", "outcome": {"kind": "no-valid-host"}}),
        json!({"name": "node3", "refusal": {"most": 8}}),
    ];
    expect(&estate, "flavor=big zone=az2", Invalid, &facts);
    assert_eq!(expect(&estate, "flavor=m1", Invalid, &[json!({"kind": "over-quota"})]).picks, []);
}

#[test]
fn builds_at_once_are_limited() {
    let mut estate = cloud(vec![server("a", "node1").with(|a| a.status = "BUILD".into())]);
    enable(&mut estate, &["IoOpsFilter"]);
    settings(&mut estate).max_io_ops_per_host = 2;
    expect(&estate, "flavor=m1 count=7", Fits, &[]);
    expect(&estate, "flavor=m1 count=8", NoFit, &[json!({"placed": 7}), json!({"kind": "builds-at-once", "most": 2})]);
    expect(&estate, "flavor=m1 count=8 spread=juju", Unknown, &[json!({"kind": "builds-at-once"})]);
    enable(&mut estate, &["AggregateIoOpsFilter"]);
    add_aggregate(&mut estate, "slow", &[("max_io_ops_per_host", "1")], &[0]);
    expect(&estate, "flavor=m1 host=node1", NoFit, &[json!({"kind": "too-busy", "busy": 1, "most": 1})]);
    settings(&mut estate).coverage = Coverage::Basic;
    expect(&estate, "flavor=m1 count=8", Unknown, &[json!({"kind": "filter", "name": "IoOpsFilter"})]);
}

#[test]
fn settings_that_cannot_be_predicted_make_a_fit_unknown() {
    let with = |edit: &dyn Fn(&mut Scheduler)| {
        let mut estate = cloud(vec![]);
        edit(settings(&mut estate));
        estate
    };
    let filter = with(&|settings| settings.enabled_filters.push("OwnFilter".into()));
    expect(&filter, "flavor=m1", Unknown, &[json!({"kind": "filter", "name": "OwnFilter"})]);
    expect(&filter, "flavor=big zone=az2", NoFit, &[]);
    expect(&filter, "openstack server create --flavor m1 --availability-zone az1:node1 x", Fits, &[]);
    let weigher = with(&|settings| settings.weight_classes.push("own.Weigher".into()));
    expect(&weigher, "flavor=m1", Fits, &[json!({"kind": "unknown-weighers"})]);
    expect(&weigher, "flavor=ssd pool=ssd", Unknown, &[json!({"kind": "weigher"})]);
    let routed = with(&|settings| settings.query_placement_for_routed_network_aggregates = true);
    expect(&routed, "flavor=m1", Unknown, &[json!({"kind": "routed-networks"})]);

    let mut few_results = with(&|settings| settings.max_placement_results = 2);
    few_results.hosts[0].state = HostState::Down;
    expect(&few_results, "flavor=m1", Fits, &[]);
    few_results.hosts[1].state = HostState::Down;
    expect(&few_results, "flavor=m1", Unknown, &[json!({"kind": "placement-results", "most": 2})]);
}

#[test]
fn only_the_listed_weighers_run_and_a_file_with_no_options_is_called_out() {
    let mut estate = cloud(vec![server("a", "node1")]);
    settings(&mut estate).weight_classes = texts(&["nova.scheduler.weights.num_instances.NumInstancesWeigher"]);
    settings(&mut estate).multipliers = [("num_instances_weight_multiplier".into(), -0.1)].into();
    assert_eq!(*ask(&estate, "flavor=m1").picks[0].hosts, ["node2", "node3", "node4"]);
    *settings(&mut estate) = Scheduler { coverage: Coverage::NoSchedulerOptions, ..Scheduler::default() };
    expect(&estate, "flavor=m1", Fits, &[json!({"kind": "no-scheduler-options", "warning": true})]);
}
