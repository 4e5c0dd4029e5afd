//! Whole plans: each step sees what the others took.

use itertools::Itertools;
use placewatch::estate::*;
use placewatch::intent::Claims;
use placewatch::placement::planner::*;
use placewatch::placement::{Context, Verdict};
use placewatch::request::{Outage, Request, Requirements};
use placewatch::rollout::{self, Action, Create, Format, MachineRef, NewGroup, Rollout, Step};

use crate::ask::{ask, sorted};
use crate::estates::{add_flavor, cloud, dc, inventory, ready, wired};
use crate::world::{Edit, metal, nova_of, server, texts, vm};

/// Replicas of one set, named `set[0]` and so on.
pub fn replicas(set: &str, query: &str, count: usize) -> Vec<Step> {
    let create = Create { set: Some(set.into()), ..Request::parse(query).unwrap().into() };
    (0..count).map(|number| Step::new(format!("{set}[{number}]"), create.clone().into())).collect()
}

pub fn in_any_order(steps: &[Vec<Step>]) -> Rollout {
    Rollout::new(Format::Terraform, steps.concat())
}

fn one_after_another(steps: &[Vec<Step>]) -> Rollout {
    let mut rollout = in_any_order(steps);
    rollout.steps.iter_mut().skip(1).zip(0..).for_each(|(step, before)| step.after = vec![before]);
    rollout
}

fn plan_on_all(estates: &[&Estate], rollout: &Rollout, outages: &[Outage]) -> PlanAnswer {
    let claims = Claims::default();
    let context = Context { claims: &claims, has_finding: &|_| false };
    let sources = estates.iter().map(|estate| PlanSource {
        name: &estate.source,
        kind: estate.kind(),
        estate: Ok((*estate, context)),
    });
    plan(rollout, &sources.collect_vec(), outages)
}

pub fn plan_on(estate: &Estate, rollout: &Rollout) -> SourcePlan {
    plan_on_all(&[estate], rollout, &[]).answers.remove(0)
}

fn machines(machines: usize) -> Amount {
    Amount { machines, containers: 0 }
}

fn hosts(plan: &SourcePlan) -> Vec<String> {
    sorted(plan.picks.iter().filter_map(|pick| pick.host.clone()))
}

/// A server of this flavor, whose room is in use on its host.
pub fn add_server(estate: &mut Estate, machine: Machine, flavor: &str) {
    let shape = nova_of(estate).flavors.iter().find(|own| own.id == flavor).unwrap().shape.clone();
    let host = estate.hosts.iter_mut().find(|host| machine.host.as_ref() == Some(&host.name)).unwrap();
    host.inventories
        .iter_mut()
        .zip([shape.vcpus, shape.ram_mib, shape.root_gb])
        .for_each(|(own, used)| own.used += used);
    let sized = machine.with(|machine| (machine.cores, machine.memory_mib) = (shape.vcpus, shape.ram_mib));
    estate.push_machine(sized.with_server(|server| server.shape = shape).into());
}

/// node1 and node2 each hold a server of 10 cores, and no host has room for a third.
fn with_two_big_servers() -> Estate {
    let mut estate = cloud(vec![]);
    add_server(&mut estate, server("old-1", "node1"), "big");
    add_server(&mut estate, server("old-2", "node2"), "big");
    estate
}

#[test]
fn requests_that_fit_alone_fail_together_and_each_fix_is_named() {
    let estate = cloud(vec![]);
    let plan = plan_on(&estate, &in_any_order(&[replicas("web", "flavor=m1 zone=az2", 8)]));
    assert_eq!(
        (plan.verdict, &plan.outcome),
        (Verdict::NoFit, &PlanOutcome::SomeFail { failed: machines(2), wanted: machines(8) })
    );
    assert_eq!((plan.orders.fit, plan.orders.complete), (0, true));
    assert_eq!(hosts(&plan), ["node3", "node3", "node3", "node3", "node4", "node4"]);
    let failed = texts(&["web[6]", "web[7]"]);
    assert_eq!(plan.failures.iter().map(|failure| &failure.requests).collect_vec(), [&failed]);
    let fixes = [
        Fix::ChangeRequests {
            changes: vec![RequestChange { requests: failed, set: texts(&["zone=az1"]), remove: vec![] }],
        },
        Fix::FewerReplicas { sets: vec![FewerReplicas { name: "web".into(), wanted: 8, fit: 6 }] },
        Fix::MoreHosts { hosts: vec![Copies { like: "node3".into(), zone: "az2".into(), count: 1 }] },
    ];
    assert_eq!(plan.fixes, fixes);
}

#[test]
fn a_plan_that_fits_only_in_some_orders_is_unknown_and_gets_an_order_that_works() {
    let estate = cloud(vec![]);
    let rollout = in_any_order(&[replicas("small", "flavor=m1 zone=az1", 4), replicas("big", "flavor=big", 2)]);
    let plan = plan_on(&estate, &rollout);
    assert!(matches!(
        (plan.verdict, &plan.outcome),
        (Verdict::Unknown, PlanOutcome::DependsOnOrder { wanted: Amount { machines: 6, .. }, .. })
    ));
    assert!((1..plan.orders.tried).contains(&plan.orders.fit) && !plan.orders.working_needs_luck);
    assert_eq!((plan.picks.len(), plan.failures.is_empty()), (6, false));

    let step = |name: &Text| rollout.steps.iter().filter(|step| step.name == *name).cloned().collect_vec();
    let working = one_after_another(&plan.orders.working.iter().map(step).collect_vec());
    assert_eq!(plan_on(&estate, &working).verdict, Verdict::Fits);
}

#[test]
fn a_tie_that_can_break_a_later_step_makes_the_verdict_unknown() {
    let mut estate = cloud(vec![]);
    estate.hosts[2].inventories = estate.hosts[0].inventories.clone();
    let steps = [replicas("any", "flavor=big", 1), replicas("pinned", "flavor=big zone=az2", 1)];
    let plan = plan_on(&estate, &one_after_another(&steps));
    assert_eq!((plan.verdict, plan.orders.working_needs_luck), (Verdict::Unknown, true));
}

#[test]
fn servers_that_are_scheduled_at_once_may_all_get_the_best_host() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "four", 4, &[]);
    estate.hosts.truncate(2);
    for (host, cores) in estate.hosts.iter_mut().zip([16, 15]) {
        host.inventories[0].capacity = cores;
        let counts =
            HypervisorCounts { vcpus: 16, vcpus_used: 16 - cores as i64, free_ram_mib: 65536, free_disk_gb: 1000 };
        let HostDetail::Nova(compute) = &mut host.detail else { unreachable!() };
        compute.counts = Some(counts);
    }
    let steps = [replicas("first", "flavor=four", 2), replicas("last", "flavor=big host=node1", 1)];
    let at_once = one_after_another(&steps);
    assert_eq!(plan_on(&estate, &Rollout { format: Format::Lines, ..at_once.clone() }).verdict, Verdict::Fits);
    assert_eq!(plan_on(&estate, &at_once).verdict, Verdict::Unknown);
}

#[test]
fn members_of_a_group_that_the_plan_creates_keep_apart() {
    let groups = vec![NewGroup { address: "apart".into(), policy: Policy::AntiAffinity { per_host: 1 } }];
    let plan = |count| {
        let steps = in_any_order(&[replicas("db", "flavor=m1 project=web group=apart", count)]);
        plan_on(&cloud(vec![]), &Rollout { groups: groups.clone(), ..steps })
    };
    assert_eq!((plan(4).verdict, hosts(&plan(4))), (Verdict::Fits, sorted(["node1", "node2", "node3", "node4"])));
    assert_eq!(plan(5).outcome, PlanOutcome::SomeFail { failed: machines(1), wanted: machines(5) });
}

#[test]
fn steps_share_the_quota_and_a_removal_gives_it_back() {
    let mut estate = cloud(vec![]);
    add_server(&mut estate, server("old", "node1"), "m1");
    let quota = Quota { servers: Some(2), group_members: MemberLimit::Unlimited, ..Quota::default() };
    nova_of(&mut estate).quotas.insert("web-id".into(), quota);
    let web = replicas("web", "flavor=m1", 3);
    let plan = plan_on(&estate, &in_any_order(std::slice::from_ref(&web)));
    assert_eq!(
        (plan.verdict, plan.outcome),
        (Verdict::NoFit, PlanOutcome::SomeFail { failed: machines(1), wanted: machines(3) })
    );
    let remove = vec![Step::new("old", Action::Remove(MachineRef::Id("old".into())))];
    assert_eq!(
        plan_on(&estate, &one_after_another(&[remove, web])).outcome,
        PlanOutcome::AllFit { wanted: machines(3), removed: 1 }
    );
}

#[test]
fn steps_share_the_users_own_quota() {
    let mut estate = cloud(vec![]);
    let (nova, quota) = (nova_of(&mut estate), Quota { servers: Some(2), ..Quota::default() });
    (nova.user_id, nova.user_quotas) = (Some("me".into()), [("web-id".into(), [("me".into(), quota)].into())].into());
    let plan = plan_on(&estate, &in_any_order(&[replicas("web", "flavor=m1", 3)]));
    assert_eq!(plan.outcome, PlanOutcome::SomeFail { failed: machines(1), wanted: machines(3) });
}

#[test]
fn a_replacement_fits_only_if_the_old_server_goes_first() {
    let estate = with_two_big_servers();
    let remove = vec![Step::new("app[0]", Action::Remove(MachineRef::Id("old-1".into())))];
    let create = replicas("app", "flavor=big", 1);
    let destroy_first = plan_on(&estate, &one_after_another(&[remove.clone(), create.clone()]));
    assert_eq!((destroy_first.verdict, hosts(&destroy_first)), (Verdict::Fits, sorted(["node1"])));
    let create_first = plan_on(&estate, &one_after_another(&[create.clone(), remove.clone()]));
    assert_eq!((create_first.verdict, create_first.removals), (Verdict::NoFit, vec![]));
    assert_eq!(plan_on(&estate, &in_any_order(&[remove, create])).verdict, Verdict::Unknown);
}

#[test]
fn a_resize_needs_another_host() {
    let mut estate = with_two_big_servers();
    add_flavor(&mut estate, "eight", 8, &[]);
    add_flavor(&mut estate, "twelve", 12, &[]);
    add_flavor(&mut estate, "fourteen", 14, &[]);
    estate.hosts[0].inventories[0] = Inventory { used: 10, ..inventory(VCPU, 22) };
    let resize = |flavor: &str| {
        let action = Action::Resize { machine: MachineRef::Id("old-1".into()), flavor: Some(flavor.into()) };
        plan_on(&estate, &in_any_order(&[vec![Step::new("app", action)]]))
    };
    assert_eq!((resize("eight").verdict, hosts(&resize("eight"))), (Verdict::Fits, sorted(["node3"])));
    let in_place = resize("twelve");
    assert_eq!((in_place.verdict, &in_place.doubts[0].about), (Verdict::Unknown, &Doubt::ResizeOnSameHost));
    assert_eq!(resize("fourteen").verdict, Verdict::NoFit, "both sizes count until it is confirmed");
}

#[test]
fn a_resize_holds_room_on_its_old_host_until_it_is_confirmed() {
    // Only node3 has room for the first. The second needs the room that the first leaves.
    let mut estate = with_two_big_servers();
    add_flavor(&mut estate, "eight", 8, &[]);
    let resize = |id: &str| {
        vec![Step::new(id, Action::Resize { machine: MachineRef::Id(id.into()), flavor: Some("eight".into()) })]
    };
    let steps = [resize("old-1"), resize("old-2")];
    assert_eq!(plan_on(&estate, &one_after_another(&steps)).verdict, Verdict::Fits);
    let at_once = plan_on(&estate, &in_any_order(&steps));
    assert_eq!(at_once.verdict, Verdict::Unknown);
    assert_eq!((at_once.orders.working, at_once.orders.working_needs_luck), (texts(&["old-1", "old-2"]), false));
}

#[test]
fn maas_is_told_how_many_more_machines_it_needs_and_like_which() {
    let gpu = |machine: Machine| machine.with(|machine| (machine.cores, machine.tags) = (8, texts(&["gpu"])));
    let estate = dc(&[], vec![ready("plain", "east/dev"), gpu(metal("busy", "west/dev"))]);
    let plan = plan_on(&estate, &in_any_order(&[replicas("web", "cores=2", 1), replicas("train", "tags=gpu", 2)]));
    let machines = vec![Copies { like: "busy".into(), zone: "west".into(), count: 2 }];
    assert_eq!(plan.fixes.last(), Some(&Fix::MoreMachines { machines }));
}

#[test]
fn a_resize_cannot_shrink_the_root_disk() {
    let mut estate = with_two_big_servers();
    add_flavor(&mut estate, "eight", 8, &[]);
    std::sync::Arc::make_mut(&mut nova_of(&mut estate).flavors.last_mut().unwrap().shape).root_gb = 5;
    let action = Action::Resize { machine: MachineRef::Id("old-1".into()), flavor: Some("eight".into()) };
    assert_eq!(plan_on(&estate, &in_any_order(&[vec![Step::new("app", action)]])).verdict, Verdict::Invalid);
}

#[test]
fn a_value_that_is_not_known_or_a_machine_that_is_gone_is_a_doubt_but_hides_no_failure() {
    let unknown = rollout::Unknown::UntilApply { attribute: "availability_zone".into() };
    let open = vec![Step { unknowns: vec![unknown.clone()], ..replicas("web", "flavor=m1", 1).remove(0) }];
    let gone = vec![Step::new("gone", Action::Remove(MachineRef::Id("gone".into())))];
    let plan = plan_on(&cloud(vec![]), &in_any_order(&[open.clone(), gone]));
    assert_eq!(plan.verdict, Verdict::Unknown);
    assert_eq!(
        plan.doubts.into_iter().map(|doubt| doubt.about).collect_vec(),
        [Doubt::InFile(unknown), Doubt::MachineNotFound]
    );
    assert_eq!(
        plan_on(&cloud(vec![]), &in_any_order(&[open, replicas("big", "flavor=big", 3)])).verdict,
        Verdict::NoFit
    );
}

#[test]
fn maas_gives_each_ready_machine_once_and_then_composes_in_the_wrong_place() {
    let estate = dc(&[("east-prod", 16)], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    let plan = plan_on(&estate, &in_any_order(&[replicas("web", "zone=east pool=dev cores=4", 3)]));
    assert_eq!(plan.outcome, PlanOutcome::SomeMisplaced { misplaced: machines(1), wanted: machines(3) });
    assert_eq!(sorted(plan.picks.iter().filter_map(|pick| pick.pick.machine.clone())), ["a", "b"]);
    let composed = plan.picks.iter().filter(|pick| !pick.pick.as_asked).exactly_one().unwrap();
    assert_eq!((composed.host.as_deref(), &*composed.location.pools), (Some("east-prod"), &texts(&["prod"])[..]));
    let cell = |pool: &str| plan.cells.iter().find(|cell| cell.zone == "east" && cell.pool == pool).unwrap();
    assert_eq!((cell("dev").before.ready, cell("dev").after.ready), (2, 0));
    assert_eq!((cell("prod").before.free(VCPU), cell("prod").after.free(VCPU)), (Some(16), Some(12)));
}

#[test]
fn maas_may_give_the_only_tagged_machine_to_a_step_that_does_not_need_it() {
    let tagged = ready("a", "east/dev").with(|machine| machine.tags = texts(&["gpu"]));
    let estate = dc(&[], vec![ready("b", "east/dev"), tagged]);
    let steps = [replicas("any", "cores=2", 1), replicas("gpu", "tags=gpu", 1)];
    assert_eq!(plan_on(&estate, &one_after_another(&steps)).verdict, Verdict::Unknown);
}

#[test]
fn units_of_one_application_spread_over_the_zones_and_containers_follow_their_machine() {
    let machines = [("e1", "east/dev"), ("e2", "east/dev"), ("w1", "west/dev")]
        .map(|(id, place)| wired(ready(id, place), &["oam"]));
    let container = |host, cores| {
        let requirements = Requirements { cores: Some(cores), must_be_vm: true, ..Requirements::default() }.into();
        vec![Step { after: vec![host], ..Step::new("lxd", Action::AddContainer { host, requirements }) }]
    };
    let (estate, units) = (dc(&[], machines.into()), replicas("db", "juju add-machine", 2));
    let plan = plan_on(&estate, &in_any_order(&[units.clone(), container(0, 4)]));
    assert_eq!(plan.outcome, PlanOutcome::AllFit { wanted: Amount { machines: 2, containers: 1 }, removed: 0 });
    assert_eq!(sorted(plan.picks[..2].iter().filter_map(|pick| pick.location.zone.clone())), ["east", "west"]);
    assert_eq!(
        (plan.picks[2].action, &plan.picks[2].pick.machine),
        (PickAction::AddContainer, &plan.picks[0].pick.machine)
    );
    assert_eq!(plan_on(&estate, &in_any_order(&[units, container(0, 5)])).verdict, Verdict::NoFit);
}

#[test]
fn a_vm_for_a_named_vm_host_is_composed_only_there() {
    let estate = dc(&[("east-prod", 16), ("west-prod", 4)], vec![ready("a", "east/dev")]);
    let on_west = |count| {
        let create = Create { vm_host: Some("west-prod".into()), ..Request::parse("cores=4").unwrap().into() };
        plan_on(&estate, &in_any_order(&[vec![Step::new("vm", create.into()); count]]))
    };
    assert_eq!((on_west(1).verdict, hosts(&on_west(1))), (Verdict::Fits, sorted(["west-prod"])));
    assert_eq!(on_west(2).verdict, Verdict::NoFit);
}

#[test]
fn a_plan_for_two_clouds_fits_only_if_both_parts_do() {
    let (maas, nova) = (dc(&[], vec![ready("a", "east/dev")]), cloud(vec![]));
    let both =
        |flavor| in_any_order(&[replicas("metal", "maas admin machines allocate", 1), replicas("vm", flavor, 1)]);
    let answer = plan_on_all(&[&maas, &nova], &both("flavor=m1"), &[]);
    let requests = answer.answers.iter().map(|plan| plan.picks.iter().map(|pick| pick.request.as_str()).collect_vec());
    assert_eq!((answer.verdict, requests.collect_vec()), (Verdict::Fits, vec![vec!["metal[0]"], vec!["vm[0]"]]));
    assert_eq!(plan_on_all(&[&maas, &nova], &both("flavor=typo"), &[]).verdict, Verdict::Invalid);
    let only_maas = plan_on_all(&[&maas], &both("flavor=m1"), &[]);
    assert_eq!((only_maas.verdict, only_maas.without_source), (Verdict::Unknown, texts(&["vm[0]"])));
}

#[test]
fn without_takes_hosts_and_zones_out_of_queries_and_plans() {
    let nova = cloud(vec![]);
    assert_eq!(ask(&nova, "flavor=big without=node1").hosts, texts(&["node2"]));
    assert_eq!(ask(&nova, "flavor=big without=zone:az1").verdict, Verdict::NoFit);
    assert_eq!(ask(&nova, "flavor=big without=nod1").invalid_word(), Some("nod1"));
    let two = in_any_order(&[replicas("big", "flavor=big", 2)]);
    assert_eq!(plan_on_all(&[&nova], &two, &[]).verdict, Verdict::Fits);
    assert_eq!(plan_on_all(&[&nova], &two, &[Outage::Host("node2".into())]).verdict, Verdict::NoFit);

    let machines = vec![ready("metal", "west/dev"), vm("guest", "east/prod", "east-prod").ready()];
    let maas = dc(&[("east-prod", 16), ("west-prod", 16)], machines);
    assert_eq!(ask(&maas, "cores=1 without=east-prod").machines, texts(&["metal"]));
    assert_eq!(ask(&maas, "cores=1 without=metal").machines, texts(&["guest"]));
    assert_eq!(ask(&maas, "cores=8 without=zone:west").hosts, texts(&["east-prod"]));
}

#[test]
fn a_scenario_goes_back_to_exactly_where_it_was() {
    let (estate, claims) = (with_two_big_servers(), Claims::default());
    let mut scenario = Scenario::new(&estate, Context { claims: &claims, has_finding: &|_| false });
    let (start, request) = (scenario.checkpoint(), Request::parse("flavor=big").unwrap());
    assert!(scenario.remove("old-1"));
    assert_eq!(scenario.create(&request, &"new".into()).hosts, texts(&["node1"]));
    scenario.take_host_out(2);
    scenario.rewind(start);
    assert_eq!(*scenario.estate(), estate);
    assert_eq!([0, 1].map(|host| scenario.estate().guests(host).to_vec()), [[0], [1]]);
}

#[test]
fn two_different_allocate_commands_each_have_their_room_left() {
    let estate = dc(
        &[],
        ["a", "b", "c"].into_iter().zip(["east/dev", "east/dev", "west/dev"]).map(|(id, at)| ready(id, at)).collect(),
    );
    let steps = ["east", "west"].map(|zone| replicas(zone, &format!("maas admin machines allocate zone={zone}"), 1));
    assert_eq!(plan_on(&estate, &in_any_order(&steps)).room_left.iter().map(|left| left.more).collect_vec(), [1, 0]);
}
