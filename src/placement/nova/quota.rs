//! The quotas of servers, cores and RAM, and of members in a server group. A project has them, and so can one user in it.

use itertools::Itertools;

use super::boot::Boot;
use crate::estate::{Estate, MemberLimit, Nova, Quota, Shape};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::reasons::{Invalid, QuotaLimit, QuotaResource, Unchecked};

fn of_user<'a>(boot: &Boot, nova: &'a Nova) -> Option<&'a Quota> {
    nova.user_quotas.get(boot.project.as_ref()?)?.get(boot.user.as_ref()?)
}

/// The tightest limit of the project's quota and of the user's. `None` when they set no limit or were not read.
pub(super) fn tightest(boot: &Boot, nova: &Nova, builder: &mut AnswerBuilder) -> Option<QuotaLimit> {
    let project = boot.project.as_ref().map(|id| nova.project_name(id));
    let Some((project, quota)) = project.zip(boot.project.as_ref().and_then(|id| nova.quotas.get(id))) else {
        builder.unchecked(Unchecked::Quota { project: project.cloned() });
        return None;
    };
    if quota.in_doubt {
        builder.unchecked(Unchecked::ZeroQuota { project: project.clone() });
    }
    let user = boot.user.as_ref().map(|id| nova.users.get(id).unwrap_or(id));
    if let Some(user) = user.filter(|_| boot.user != nova.user_id && of_user(boot, nova).is_none()) {
        builder.unchecked(Unchecked::UserQuota { user: user.clone() });
    }
    let Shape { vcpus, ram_mib, .. } = boot.shape;
    let limits =
        [(None, quota)].into_iter().chain(of_user(boot, nova).map(|own| (user, own))).flat_map(|(user, quota)| {
            let limit = |resource, left: Option<u64>, needed: u64| {
                let allowed = (left? / needed.max(1)).try_into().unwrap_or(usize::MAX);
                Some(QuotaLimit {
                    project: project.clone(),
                    user: user.cloned(),
                    resource,
                    left: left?,
                    needed,
                    allowed,
                })
            };
            [
                limit(QuotaResource::Servers, quota.servers, 1),
                limit(QuotaResource::Cores, quota.cores, vcpus),
                limit(QuotaResource::RamMib, quota.ram_mib, ram_mib),
            ]
        });
    let tightest = limits.flatten().min_by_key(|limit| limit.allowed)?;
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
    // Nova takes the smaller of the two numbers, and its number for no limit is -1.
    let most = match (quota.group_members, of_user(boot, nova).unwrap_or(quota).group_members) {
        (MemberLimit::Most(most), MemberLimit::Most(own)) => most.min(own).try_into().unwrap_or(usize::MAX),
        (MemberLimit::Unlimited, _) | (_, MemberLimit::Unlimited) => return Ok(usize::MAX),
        (MemberLimit::Unknown, _) | (_, MemberLimit::Unknown) => {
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
