//! Gives each source its steps of a rollout, and joins their verdicts.

use itertools::Itertools;

use super::plan::Plan;
use super::plan_answer::{Doubt, PlanAnswer, Remark, SourcePlan};
use super::scenario::Scenario;
use super::{outage, result, source_plan};
use crate::estate::{CloudKind, Estate, Group, Text};
use crate::placement::outcome::{Outcome, Verdict};
use crate::placement::query::Context;
use crate::placement::reasons::Unknown;
use crate::request::{Outage, RequestKind, Spread};
use crate::rollout::{Action, Rollout, Step};

pub struct PlanSource<'a> {
    pub name: &'a Text,
    pub kind: CloudKind,
    /// If the source could not be read, the reason, where the caller wants it in the answer.
    pub estate: Result<(&'a Estate, Context<'a>), Option<Text>>,
}

/// Predicts a whole rollout. A step that several sources could take is planned on each of them.
/// The `outages`, and those that any step names, hold for every step.
pub fn plan(rollout: &Rollout, sources: &[PlanSource], outages: &[Outage]) -> PlanAnswer {
    let of_steps = rollout.steps.iter().filter_map(Step::create).flat_map(|create| &create.request.without);
    let outages = outages.iter().chain(of_steps).unique().cloned().collect_vec();
    let routes = routes(rollout, sources);
    let used = (0..sources.len()).filter(|source| routes.iter().flatten().contains(source)).collect_vec();
    let is_known = |outage: &Outage, source: &PlanSource| {
        source.estate.as_ref().is_ok_and(|(estate, _)| outage::find(outage, estate).is_ok())
    };
    let answer = |&at: &usize| {
        // An outage that no source knows is a mistake, which every source reports.
        let is_own =
            |outage: &&Outage| is_known(outage, &sources[at]) || !sources.iter().any(|source| is_known(outage, source));
        let own_step = |(step, route): (&Step, &Vec<usize>)| match route.contains(&at) {
            true => with_vm_host(step.clone()),
            false => Step { after: step.after.clone(), ..Step::new(step.name.clone(), Action::Wait) },
        };
        let plan = Plan::new(rollout.format, rollout.steps.iter().zip(&routes).map(own_step).collect());
        plan_on(&sources[at], rollout, &plan, outages.iter().filter(is_own))
            .unwrap_or_else(|reason| SourcePlan::not_planned(sources[at].name, reason))
    };
    let answers = used.iter().map(answer).collect_vec();

    // Each source knows other names, so `invalid` counts only for a step that no other source understood.
    let verdict_on = |source: &usize| used.iter().position(|at| at == source).map(|at| answers[at].verdict);
    let of_step = |route: &Vec<usize>| {
        let understood = route.iter().filter_map(verdict_on).filter(|verdict| *verdict != Verdict::Invalid);
        understood.max().unwrap_or(if route.is_empty() { Verdict::Unknown } else { Verdict::Invalid })
    };
    let actions = rollout.steps.iter().zip(&routes).filter(|(step, _)| step.action != Action::Wait);
    PlanAnswer {
        format: rollout.format,
        verdict: actions.clone().map(|(_, route)| of_step(route)).max().unwrap_or(Verdict::Fits),
        without_source: actions.filter(|(_, route)| route.is_empty()).map(|(step, _)| step.name.clone()).collect(),
        notes: rollout.notes.clone(),
        answers,
        outages,
    }
}

fn plan_on<'o>(
    source: &PlanSource,
    rollout: &Rollout,
    plan: &Plan,
    mut outages: impl Iterator<Item = &'o Outage>,
) -> Result<SourcePlan, Outcome> {
    let (estate, context) = source.estate.clone().map_err(|error| Unknown::SourceUnread { error })?;
    let mut scenario = Scenario::new(estate, context);
    outages.try_for_each(|outage| scenario.take_out(outage))?;
    add_groups(&mut scenario, rollout);
    Ok(source_plan::predict(&mut scenario, plan, several_targets(plan).into_iter().collect()))
}

/// A new group belongs to the project of the first request that names it.
fn add_groups(scenario: &mut Scenario, rollout: &Rollout) -> Option<()> {
    let own_project = scenario.estate.account.project.clone();
    let nova = scenario.nova_mut()?;
    let requests = rollout.requirements();
    let projects = requests.filter_map(|asked| Some((asked.group.as_ref()?, asked.project.as_ref()))).into_group_map();
    for new in &rollout.groups {
        let word = projects.get(&new.address).and_then(|words| *words.first()?);
        let named = word.and_then(|word| nova.projects.iter().find(|(_, name)| *name == word)).map(|(id, _)| id);
        let project = named.or(word).or(own_project.as_ref()).cloned().unwrap_or_default();
        let (id, name) = (new.address.clone(), new.address.clone());
        nova.groups.push(Group { id, name, project, policy: new.policy, members: Vec::new() });
    }
    Some(())
}

/// A VM that is composed on a named host is never a Ready machine, and no orchestrator chooses its zone.
fn with_vm_host(mut step: Step) -> Step {
    if let Action::Create(create) = &mut step.action
        && create.vm_host.is_some()
        && let RequestKind::Line(requirements) | RequestKind::Juju(requirements) = &mut create.request.kind
    {
        (requirements.must_be_vm, requirements.spread) = (true, Some(Spread::None));
    }
    step
}

fn several_targets(plan: &Plan) -> Option<Remark<Doubt>> {
    let clouds = plan.steps.iter().filter_map(|step| step.target.cloud.as_ref()).unique().collect_vec();
    let regions = plan.steps.iter().filter_map(|step| step.target.region.as_ref()).unique().collect_vec();
    let targets = [clouds, regions].into_iter().find(|names| names.len() > 1)?.into_iter().cloned().collect();
    Some(Remark { requests: Vec::new(), about: Doubt::SeveralTargets { targets } })
}

/// For each step, the positions of the sources that get it.
fn routes(rollout: &Rollout, sources: &[PlanSource]) -> Vec<Vec<usize>> {
    let kind_of = |step: &Step| {
        let suits = |kind: &CloudKind| step.create().is_some_and(|create| create.request.suits(*kind));
        step.target
            .kind
            .or_else(|| [CloudKind::Maas, CloudKind::OpenStack].into_iter().filter(suits).exactly_one().ok())
    };
    // A step that suits both kinds of cloud goes with the other steps, if those are all for one kind.
    let usual_kind = rollout.steps.iter().filter_map(kind_of).all_equal_value().ok();
    let mut routes: Vec<Vec<usize>> = Vec::new();
    for step in &rollout.steps {
        let of_kind = |kind: Option<CloudKind>| {
            sources.iter().positions(|source| kind.is_none_or(|kind| source.kind == kind)).collect_vec()
        };
        let narrowed = |all: Vec<usize>, keeps: &dyn Fn(&PlanSource) -> bool| {
            let kept = all.iter().copied().filter(|&at| keeps(&sources[at])).collect_vec();
            if kept.is_empty() { all } else { kept }
        };
        let named = narrowed(of_kind(kind_of(step)), &|source| step.target.cloud.as_ref() == Some(source.name));
        let is_usual = |source: &PlanSource| Some(source.kind) == usual_kind;
        routes.push(match &step.action {
            Action::Create(_) => narrowed(named, &is_usual),
            Action::AddContainer { host, .. } => routes[*host].clone(),
            Action::Remove(machine) | Action::Resize { machine, .. } => {
                let has_it = |source: &PlanSource| {
                    let estate = source.estate.as_ref().ok();
                    estate.is_some_and(|(estate, context)| result::find(machine, estate, context.claims).is_some())
                };
                narrowed(narrowed(named, &has_it), &is_usual)
            }
            Action::Wait => Vec::new(),
        });
    }
    routes
}
