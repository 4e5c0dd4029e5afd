//! The steps of a prediction on Nova.

use itertools::Itertools;

use super::boot::{Boot, GroupMembers};
use super::scheduler::Schedule;
use super::usage::NewServer;
use super::{advice, settings};
use crate::estate::{Estate, HostState, Missing, Nova, Policy, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::new_machine::NewMachine;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Unknown};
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
    let settings = settings::of(nova, builder);
    let boot = Boot::of(query, nova, &settings, builder)?;
    builder.new_machine = Some(NewMachine::Server(NewServer::of(&boot, query.requirements).into()));
    let (wanted, flavor) = (query.new_machines.len(), &boot.shape.name);
    let quota = boot.quota(nova, builder);
    let short_quota = quota.as_ref().filter(|quota| quota.allowed < wanted);
    // Nova builds as many as the quota allows, down to the request's minimum.
    let least = if matches!(query.request.kind, RequestKind::ServerCreate(_)) {
        query.requirements.min_count.unwrap_or(1) as usize
    } else {
        wanted / builder.in_plan.repeats.unwrap_or(1)
    };
    if let Some(quota) = short_quota.filter(|quota| quota.allowed < least) {
        return Err(Invalid::OverQuota { quota: quota.clone() }.into());
    }
    if !nova.sees_hosts {
        return Err(Unknown::HostsNotVisible.into());
    }

    let together = query.spread() == Spread::None && builder.in_plan.repeats.is_none();
    let mut schedule = Schedule::new(estate, nova, &settings, &boot, together);
    if !builder.is_trial {
        schedule.list_candidates(builder);
    }
    let count = short_quota.map_or(wanted, |quota| quota.allowed);
    spread::place(query, &available, count, &mut schedule, builder)?;
    let placed = builder.answer.picks.len() - query.on_existing.len();
    builder.answer.more = schedule.more().min(quota.as_ref().map_or(usize::MAX, |quota| quota.allowed - placed));
    match short_quota {
        _ if together && (1..count).contains(&placed) => {
            builder.answer.picks.clear();
            builder.conclude(NoFit::AllOrNone { placed, wanted: count });
        }
        Some(quota) if placed == count => {
            builder.conclude(NoFit::QuotaAllowsFewer { wanted, quota: quota.clone() });
        }
        _ => {}
    }
    if builder.is_trial {
        return Ok(());
    }
    zones::report(query, Some(flavor), &boot.zones, &boot.pools, builder);
    if query.new_machines.iter().all_equal() {
        builder.show_room_left();
    }
    advice::add_to_answer(query, nova, &schedule, builder);
    if query.spread() == Spread::ClusterApi {
        builder.note(without_zones(&schedule, count));
    }
    Ok(())
}

/// A zone is available while it has an enabled compute service.
fn available_zones(estate: &Estate, nova: &Nova) -> Vec<Text> {
    let enabled = estate.hosts.iter().filter(|host| !matches!(host.state, HostState::Disabled(_)));
    match nova.sees_hosts {
        true => enabled.map(|host| &host.zone).dedup().sorted().dedup().cloned().collect(),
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
