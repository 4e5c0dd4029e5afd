//! Nova's scheduler: Placement's query, the filters, the weighers and the claims.

mod advice;
mod boot;
mod filters;
mod flavor;
mod migrate;
mod needs;
mod scheduler;
mod settings;
mod sharing;
mod weigh;

use itertools::Itertools;

pub(super) use boot::project_word;
pub use migrate::{Migration, migration};
pub(super) use needs::needs;
pub(super) use weigh::give_back;

use super::spread::{self, Aim, Allocator};
use super::{Draft, Halt, Query, Verdict, zones};
use crate::estate::words::{counted, few};
use crate::estate::{Estate, HostState, Missing, Nova, Policy, Text};
use crate::request::{RequestKind, Spread};
use boot::{Boot, Peers};
use scheduler::Schedule;

pub(super) fn predict(query: &Query, nova: &Nova, draft: &mut Draft) -> Result<(), Halt> {
    let estate = query.estate;

    let in_group = query.requirements.group.iter().flat_map(|_| [Missing::Groups, Missing::Machines]);
    if let Some(gap) = [Missing::Flavors, Missing::Hosts].into_iter().chain(in_group).find_map(|lack| estate.gap(lack))
    {
        draft.unseen(gap.as_str());
    }
    let available = available_zones(estate, nova);
    query.check_zones(&available)?;
    let settings = settings::of(nova, draft);
    let boot = Boot::of(query, nova, &settings, draft)?;
    let (wanted, flavor) = (query.new_machines.len(), &boot.shape.name);
    let quota = boot.quota(nova, draft);
    let short = quota.as_ref().filter(|(allowed, _)| *allowed < wanted);
    // Nova builds as many as the quota allows, down to the request's minimum.
    let least = if matches!(query.ask, RequestKind::ServerCreate(_)) {
        query.requirements.min_count.unwrap_or(1) as usize
    } else {
        wanted
    };
    if let Some((_, reason)) = short.filter(|(allowed, _)| *allowed < least) {
        return Err(Halt::invalid(format!("over quota: {reason}"), ""));
    }
    if !nova.sees_hosts {
        return Err(Halt::unknown("the request is valid, but only an admin can see the hosts and their room"));
    }

    let together = query.spread() == Spread::None;
    let mut schedule = Schedule::new(estate, nova, &settings, &boot, together);
    if !draft.is_trial {
        schedule.describe(draft);
    }
    let count = short.map_or(wanted, |(allowed, _)| *allowed);
    spread::place(query, &available, count, &mut schedule, draft)?;
    let placed = draft.answer.picks.len() - query.on_existing.len();
    draft.answer.more = schedule.more().min(quota.as_ref().map_or(usize::MAX, |(allowed, _)| allowed - placed));
    match short {
        _ if together && (1..count).contains(&placed) => {
            draft.answer.picks.clear();
            draft.conclude(Verdict::NoFit, format!("only {placed} of {count} fit, and Nova builds all or none"));
        }
        Some((_, reason)) if placed == count => {
            draft.conclude(Verdict::NoFit, format!("Nova would build only {count} of {wanted}: {reason}"));
        }
        _ => {}
    }
    if draft.is_trial {
        return Ok(());
    }
    zones::report(query, flavor, &boot.zones, &boot.pools, draft);
    if query.new_machines.iter().all_equal() {
        draft.tell_more();
    }
    advice::give(query, nova, &schedule, draft);
    if query.spread() == Spread::ClusterApi {
        draft.note(format!("with no zones and soft anti-affinity, {}", without_zones(&schedule, count)));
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

/// What the same control plane would get if Nova were left to spread it.
fn without_zones(schedule: &Schedule, count: usize) -> String {
    let peers = Peers { name: Text::default(), policy: Policy::SoftAntiAffinity, hosts: Vec::new() };
    let boot = Boot { zones: Vec::new(), peers: Some(peers), ..schedule.boot.clone() };
    let mut free = Schedule::new(schedule.estate, schedule.nova, schedule.settings, &boot, false);
    let hosts = (0..count).map_while(|_| free.take_host(Aim::Anywhere)).map(|(host, _)| host).collect_vec();
    let zones = few(hosts.iter().map(|host| &host.zone).unique().sorted());
    match hosts.iter().map(|host| &host.name).unique().count() {
        0 => format!("it fails too: {}", free.why_not()),
        used => format!("{} of {count} fit, on {} in {zones}", hosts.len(), counted(used, "host")),
    }
}
