//! A project's quota of servers, cores and RAM, and its quota of members in a server group.

use itertools::Itertools;

use super::boot::Boot;
use crate::estate::{Estate, MemberLimit, Nova, Shape};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::reasons::{Invalid, QuotaLimit, QuotaResource, Unchecked};

/// The tightest limit of the project's quota. `None` when the quota sets no limit or was not read.
pub(super) fn of_project(boot: &Boot, nova: &Nova, builder: &mut AnswerBuilder) -> Option<QuotaLimit> {
    let project = boot.project.as_ref().map(|id| nova.project_name(id));
    let Some((project, quota)) = project.zip(boot.project.as_ref().and_then(|id| nova.quotas.get(id))) else {
        builder.unchecked(Unchecked::Quota { project: project.cloned() });
        return None;
    };
    if quota.in_doubt {
        builder.unchecked(Unchecked::ZeroQuota { project: project.clone() });
    }
    let Shape { vcpus, ram_mib, .. } = boot.shape;
    let limit = |resource, left: Option<u64>, needed: u64| {
        let allowed = (left? / needed.max(1)).try_into().unwrap_or(usize::MAX);
        Some(QuotaLimit { project: project.clone(), resource, left: left?, needed, allowed })
    };
    let limits = [
        limit(QuotaResource::Servers, quota.servers, 1),
        limit(QuotaResource::Cores, quota.cores, vcpus),
        limit(QuotaResource::RamMib, quota.ram_mib, ram_mib),
    ];
    let tightest = limits.into_iter().flatten().min_by_key(|limit| limit.allowed)?;
    builder.note(Note::Quota(tightest.clone()));
    Some(tightest)
}

/// How many more members the group surely takes after `wanted` new ones. Nova counts only the booting user's members.
pub(super) fn of_group(
    boot: &Boot,
    wanted: usize,
    estate: &Estate,
    nova: &Nova,
    builder: &mut AnswerBuilder,
) -> Result<usize, Invalid> {
    let group = boot.group_id.as_ref().and_then(|id| nova.groups.iter().find(|group| group.id == *id));
    let Some((group, quota)) = group.zip(boot.project.as_ref().and_then(|id| nova.quotas.get(id))) else {
        return Ok(usize::MAX);
    };
    let most = match quota.group_members {
        MemberLimit::Most(most) => most.try_into().unwrap_or(usize::MAX),
        MemberLimit::Unlimited => return Ok(usize::MAX),
        MemberLimit::Unknown => {
            builder.unchecked(Unchecked::GroupQuota { group: group.name.clone() });
            return Ok(usize::MAX);
        }
    };
    let servers = group.members.iter().filter_map(|id| estate.machine(id)?.server());
    let by_user = servers.counts_by(|server| server.user_id.as_ref());
    // A member with no user is one that a plan has added, so it belongs to whoever boots.
    let is_own = |user: &Option<_>| user.is_none() || *user == boot.user.as_ref();
    let members: usize = by_user.iter().filter(|(user, _)| is_own(user)).map(|(_, count)| count).sum();
    if members.saturating_add(wanted) > most {
        return Err(Invalid::GroupOverQuota { group: group.name.clone(), members, wanted, most });
    }
    // If the user is not known, it may be any user of the project but the admin who asks.
    let may_boot = |user: &Option<_>| boot.user.is_none() && user.is_some() && *user != nova.user_id.as_ref();
    let worst = members + by_user.iter().filter(|(user, _)| may_boot(user)).map(|(_, count)| *count).max().unwrap_or(0);
    if worst.saturating_add(wanted) > most {
        builder.unchecked(Unchecked::GroupUser { group: group.name.clone(), members: worst, most });
    }
    Ok(most.saturating_sub(worst + wanted))
}
