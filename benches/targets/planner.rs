//! How long the planner takes: a plan of 500 machines, and `capacity` with the loss of every host and zone.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use placewatch::estate::{Cloud, Estate, Group, Policy, Text};
use placewatch::intent::Claims;
use placewatch::placement::planner::{self, PlanSource};
use placewatch::placement::{self, Context, Verdict};
use placewatch::request::{Request, Requirements};
use placewatch::rollout::{Create, Format, NewGroup, Rollout, Step};

use crate::Options;
use crate::programs::{Simulator, loaded};
use crate::report::{at_most, figure, heading, note, percentile};
use placewatch::placement::planner::moves::{MoveRequest, ServerToMove, plan_moves};

const MACHINES: usize = 500;
/// Nova's default quota allows 10 members in a group, and one resource has 50 servers.
const GROUPS: usize = 5;
const REPEATS: usize = 5;
const PLAN_TARGET: Duration = Duration::from_millis(200);
const DRAINED_HOSTS: usize = 50;
const DRAIN_TARGET: Duration = Duration::from_millis(500);
const CAPACITY_TARGET: Duration = Duration::from_secs(2);

/// Ten resources, which Terraform may create in any order.
const NOVA: [&str; 10] = [
    "flavor=m1.small",
    "flavor=m1.medium",
    "flavor=m1.large",
    "flavor=m1.xlarge",
    "flavor=m1.small zone=az1",
    "flavor=m1.medium zone=az2",
    "flavor=m1.large zone=az3",
    "flavor=m1.xlarge zone=az1",
    "flavor=m1.large project=data",
    "flavor=m1.medium group=spread",
];
const MAAS: [&str; 5] = ["cores=1", "cores=2 mem=4G", "cores=4 mem=8G", "cores=8 mem=16G", "cores=2 root-disk=50G"];

pub async fn run(options: &Options) -> Result<()> {
    let [machines, hosts, servers] = [10_000, 2000, 50_000].map(|count| options.sized(count));
    heading(&format!("Median time of the planner, at {machines} machines, or {hosts} hosts and {servers} servers"));
    let [maas, nova] = estates(options, 1).await?;
    at_most("OpenStack: a plan of 500 servers in 10 resources", time_plan(&nova, &NOVA)?, PLAN_TARGET);
    at_most("MAAS: a plan of 500 machines in 5 resources", time_plan(&maas, &MAAS)?, PLAN_TARGET);
    let too_big = [&NOVA[1..], &["flavor=m1.xlarge host=cmp-0001"]].concat();
    note("OpenStack: the same when it does not fit, with the search for fixes", time_plan(&nova, &too_big)?);
    let resources: Vec<_> =
        (0..MACHINES).map(|number| format!("{} trait=^CUSTOM_{number}", NOVA[number % 8])).collect();
    let resources: Vec<_> = resources.iter().map(String::as_str).collect();
    note("OpenStack: a plan of 500 servers that all differ", time_plan(&nova, &resources)?);
    at_most("OpenStack: `capacity`", time_capacity(&nova)?, CAPACITY_TARGET);
    at_most("MAAS: `capacity`", time_capacity(&maas)?, CAPACITY_TARGET);
    let drained = options.sized(DRAINED_HOSTS);
    at_most(&format!("OpenStack: a drain of {drained} hosts"), time_drain(&nova, drained)?, DRAIN_TARGET);
    note("OpenStack: the same for a fifth of all hosts", time_drain(&nova, nova.hosts.len() / 5)?);
    growth([maas, nova], estates(options, 10).await?)
}

/// Linear growth is 10x, and quadratic 100x.
fn growth([maas, nova]: [Estate; 2], [small_maas, small_nova]: [Estate; 2]) -> Result<()> {
    let compare = |work: &str, estates: [&Estate; 2], time: &dyn Fn(&Estate) -> Result<Duration>| {
        let ratio = time(estates[0])?.div_duration_f64(time(estates[1])?);
        at_most(&format!("{work}, against a tenth of the estate"), figure(ratio, "x"), figure(15.0, "x"));
        anyhow::Ok(())
    };
    for (estates, queries) in [([&maas, &small_maas], MAAS.as_slice()), ([&nova, &small_nova], &NOVA)] {
        let cloud = estates[0].kind().name();
        compare(&format!("{cloud}: a query"), estates, &|estate| time_answer(estate, queries[1]))?;
        compare(&format!("{cloud}: a plan"), estates, &|estate| time_plan(estate, queries))?;
        compare(&format!("{cloud}: `capacity`"), estates, &time_capacity)?;
    }
    let [large, small] = [nova, small_nova].map(with_one_large_group);
    compare("OpenStack: `capacity` with one group on most hosts", [&large, &small], &time_capacity)
}

/// An anti-affinity group with a member on nine hosts in ten takes the place of the other groups.
fn with_one_large_group(mut estate: Estate) -> Estate {
    let guests = (0..estate.hosts.len()).filter(|host| host % 10 > 0).filter_map(|host| estate.guests(host).first());
    let members = guests.map(|&guest| estate.machines[guest].id.clone()).collect();
    if let Cloud::Nova(nova) = &mut estate.cloud {
        let (name, policy) = (Text::from("large"), Policy::AntiAffinity { per_host: 1 });
        nova.groups = vec![Group { id: name.clone(), name, project: Text::default(), policy, members }];
    }
    estate
}

async fn estates(options: &Options, share: usize) -> Result<[Estate; 2]> {
    let [machines, hosts, servers] = [10_000, 2000, 50_000].map(|count| options.sized(count) / share);
    let sizes = format!("--machines {machines} --hosts {hosts} --servers {servers} --seed {}", options.seed);
    let (_simulator, account) = Simulator::start(&sizes)?;
    let sources = account.sources()?;
    let read =
        async |at: usize| anyhow::Ok(Estate::clone(&*loaded(&sources[at]).await?.estate().context("no estate")?));
    Ok([read(0).await?, read(1).await?])
}

fn median(estate: &Estate, work: impl Fn(&Context) -> Result<()>) -> Result<Duration> {
    let claims = Claims::of(&[], estate);
    let time = |_| {
        let started = Instant::now();
        work(&Context { claims: &claims, has_finding: &|_| false }).map(|()| started.elapsed())
    };
    Ok(percentile((0..REPEATS).map(time).collect::<Result<_>>()?, 0.5))
}

fn time_answer(estate: &Estate, query: &str) -> Result<Duration> {
    let request = Request::parse(query)?;
    median(estate, |context| {
        ensure!(placement::answer(&request, estate, context).verdict != Verdict::Invalid, "{query} is invalid");
        Ok(())
    })
}

fn time_plan(estate: &Estate, queries: &[&str]) -> Result<Duration> {
    let step = |(number, query): (usize, &&str)| {
        let query = query.replace("group=spread", &format!("group=spread-{}", number * GROUPS / MACHINES));
        let create =
            Create { set: Some(query.as_str().into()), ..Request::parse(&format!("{query} spread=none"))?.into() };
        anyhow::Ok(Step::new(format!("machine[{number}]"), create.into()))
    };
    let steps = queries.iter().cycle().take(MACHINES).enumerate().map(step).collect::<Result<_>>()?;
    let policy = Policy::AntiAffinity { per_host: 1 };
    let groups = (0..GROUPS).map(|number| NewGroup { address: format!("spread-{number}").into(), policy }).collect();
    let rollout = Rollout { groups, ..Rollout::new(Format::Terraform, steps) };
    median(estate, |context| {
        let source = PlanSource { name: &estate.source, kind: estate.kind(), estate: Ok((estate, *context)) };
        let answer = planner::plan(&rollout, &[source], &[]);
        let plan = answer.answers.first().context("no answer")?;
        ensure!(plan.verdict != Verdict::Invalid && plan.picks.len() > MACHINES / 2, "{}", plan.outcome);
        Ok(())
    })
}

fn time_capacity(estate: &Estate) -> Result<Duration> {
    median(estate, |context| {
        let capacity = planner::capacity(&Requirements::default(), &[], estate, context);
        ensure!(capacity.is_ok_and(|capacity| capacity.losses.is_ok()), "the losses were not checked");
        Ok(())
    })
}

fn time_drain(estate: &Estate, hosts: usize) -> Result<Duration> {
    let out: Vec<_> = (0..estate.hosts.len()).step_by(estate.hosts.len() / hosts).take(hosts).collect();
    let servers = out.iter().flat_map(|&host| estate.guests(host)).map(|&at| ServerToMove::from(&*estate.machines[at]));
    let request = MoveRequest { servers: servers.collect(), out, ..MoveRequest::default() };
    let plan = |context: &Context| plan_moves(&request, estate, *context).moves.len();
    let moved = plan(&Context { claims: &Claims::default(), has_finding: &|_| false });
    note(&format!("  of {} servers, those that can move", request.servers.len()), figure(moved as f64, ""));
    median(estate, |context| {
        ensure!(plan(context) > 0, "no server can move");
        Ok(())
    })
}
