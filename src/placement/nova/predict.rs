//! The steps of a prediction on Nova.

use itertools::Itertools;

use super::boot::{Boot, GroupMembers};
use super::scheduler::Schedule;
use super::usage::NewServer;
use super::{advice, doubts, quota, settings};
use crate::estate::{Estate, HostState, Missing, Nova, Policy, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::new_machine::NewMachine;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, QuotaLimit, Unchecked, Unknown};
use crate::placement::spread::{Allocator, Target};
use crate::placement::ties::Ties;
use crate::placement::{spread, zones};
use crate::request::{RequestKind, Spread};

pub(in crate::placement) fn predict(
    query: &PlacementQuery,
    nova: &Nova,
    builder: &mut AnswerBuilder,
) -> Result<(), Outcome> {
    let estate = query.estate;

    let in_group = query.requirements.group.iter().flat_map(|_| [Missing::Groups, Missing::Machines]);
    if let Some(gap) =
        [Missing::Flavors, Missing::Hosts].into_iter().chain(in_group).find_map(|missing| estate.gap(missing))
    {
        builder.missing_data(Unknown::PartUnread { error: gap.clone() });
    }
    let available = available_zones(estate, nova);
    query.check_zones(&available)?;
    let (settings, unknown_filters) = settings::of(nova, query.requirements, builder);
    let boot = Boot::of(query, nova, &settings, builder)?;
    for name in unknown_filters.into_iter().filter(|_| !boot.is_forced()) {
        builder.unchecked(Unchecked::Filter { name });
    }
    builder.new_machine = Some(NewMachine::Server(NewServer::of(&boot).into()));

    let wanted = query.new_machines.len();
    let quotas = check_quotas(query, nova, &boot, builder);
    // The hosts may refuse it too, so their reasons are worked out even if a quota refuses it.
    let allowance = match &quotas {
        Ok(allowance) => allowance,
        Err(invalid) if builder.is_trial || !nova.sees_hosts => return Err(invalid.clone().into()),
        Err(_) => &Allowance { count: wanted, more: 0, limit: None },
    };
    let count = allowance.count;
    if let Some(failure) = &boot.certain_failure {
        return Err(quotas.map_or_else(Outcome::from, |_| failure.clone().into()));
    }
    if !nova.sees_hosts {
        return Err(Unknown::HostsNotVisible.into());
    }
    let together = query.spread() == Spread::None && builder.in_plan.repeats.is_none();
    let mut schedule = Schedule::new(estate, nova, &settings, &boot, together);
    place(query, &available, allowance, &mut schedule, builder)?;
    if let Err(invalid) = quotas {
        builder.note(Note::WithoutQuota { outcome: Box::new(builder.answer.headline.outcome.clone().into()) });
        builder.answer.picks.clear();
        return Err(invalid.into());
    }
    doubts::add_to_answer(&schedule, count, builder);
    if builder.is_trial {
        return Ok(());
    }
    // Traits of the image or of the request say nothing about where the flavor can run.
    let has_own_traits =
        !(query.requirements.traits.is_empty() && boot.image.traits.is_empty() && boot.host_traits.is_empty());
    let flavor = Some(&boot.shape.name).filter(|_| !has_own_traits);
    if !builder.in_plan.lists_no_hosts {
        zones::report(query, flavor, &boot.zones, &query.requirements.pools, builder);
    }
    if query.new_machines.iter().all_equal() {
        builder.show_room_left();
    }
    advice::add_to_answer(query, nova, &schedule, builder);
    if query.spread() == Spread::ClusterApi {
        builder.note(without_zones(&schedule, count));
    }
    Ok(())
}

/// What the quotas allow.
struct Allowance {
    /// How many servers Nova would try to place.
    count: usize,
    /// How many more are allowed after those.
    more: usize,
    /// Set if it allows fewer servers than were asked for.
    limit: Option<QuotaLimit>,
}

fn check_quotas(
    query: &PlacementQuery,
    nova: &Nova,
    boot: &Boot,
    builder: &mut AnswerBuilder,
) -> Result<Allowance, Invalid> {
    let (wanted, quota) = (query.new_machines.len(), quota::tightest(boot, nova, builder));
    // Nova builds as many as the quota allows, down to the request's minimum.
    let least = if matches!(query.request.kind, RequestKind::ServerCreate(_)) {
        query.requirements.min_count.unwrap_or(1) as usize
    } else {
        wanted / builder.in_plan.repeats.unwrap_or(1)
    };
    let allowed = quota.as_ref().map_or(usize::MAX, |quota| quota.allowed);
    if let Some(quota) = quota.as_ref().filter(|_| allowed < least) {
        return Err(Invalid::OverQuota { quota: quota.clone() });
    }
    let count = wanted.min(allowed);
    let more_members = quota::of_group(boot, count, query.estate, nova, builder)?;
    Ok(Allowance { count, more: more_members.min(allowed - count), limit: quota.filter(|_| count < wanted) })
}

fn place<'a>(
    query: &PlacementQuery<'a>,
    zones: &'a [Text],
    allowance: &Allowance,
    schedule: &mut Schedule<'a>,
    builder: &mut AnswerBuilder,
) -> Result<(), Outcome> {
    builder.hosts_with_room = schedule.passing_hosts().count();
    if !builder.is_trial && !builder.in_plan.lists_no_hosts {
        schedule.list_candidates(builder);
    }
    let count = allowance.count;
    spread::place(query, zones, count, schedule, builder)?;
    let placed = builder.answer.picks.len() - query.on_existing.len();
    builder.answer.more = schedule.more().min(allowance.more);
    match &allowance.limit {
        _ if schedule.together && (1..count).contains(&placed) => {
            builder.answer.picks.clear();
            builder.conclude(NoFit::AllOrNone { placed, wanted: count });
            if let Some(most) = schedule.operation_limit_reached() {
                builder.note(Note::BuildsAtOnce { most });
            }
        }
        Some(quota) if placed == count => {
            builder.conclude(NoFit::QuotaAllowsFewer { wanted: query.new_machines.len(), quota: quota.clone() });
        }
        _ => {}
    }
    Ok(())
}

/// A zone is available while it has an enabled compute service.
fn available_zones(estate: &Estate, nova: &Nova) -> Vec<Text> {
    let enabled = estate.hosts.iter().filter(|host| !matches!(host.state, HostState::Disabled(_)));
    match nova.sees_hosts {
        true => {
            enabled.map(|host| &host.zone).collect::<foldhash::HashSet<_>>().into_iter().sorted().cloned().collect()
        }
        false => estate.zones.clone(),
    }
}

/// What the same control plane would get with soft anti-affinity and no zones.
fn without_zones(schedule: &Schedule, count: usize) -> Note {
    let group_members = GroupMembers { name: Text::default(), policy: Policy::SoftAntiAffinity, hosts: Vec::new() };
    let boot = Boot { zones: Vec::new(), group_members: Some(group_members), ..schedule.boot.clone() };
    let mut anywhere = Schedule::new(schedule.estate, schedule.nova, schedule.settings, &boot, false);
    let hosts = (0..count)
        .map_while(|_| anywhere.take_host(Target::Anywhere, &Ties::default()))
        .map(|(host, _)| host)
        .collect_vec();
    let zones = hosts.iter().map(|host| &host.zone).unique().sorted().cloned().collect();
    match hosts.iter().map(|host| &host.name).unique().count() {
        0 => Note::SoftAntiAffinityFails { reason: anywhere.why_not() },
        used => Note::SoftAntiAffinityFits { placed: hosts.len(), wanted: count, hosts: used, zones },
    }
}
