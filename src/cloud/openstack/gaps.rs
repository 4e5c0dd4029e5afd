//! What the mirror of an OpenStack lacks.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::mirror::Mirror;
use super::schedule::{Outcome, Part};
use crate::cloud::{GapCause, List, ServerProblem};
use crate::estate::Group;

pub fn of(mirror: &Mirror) -> Vec<GapCause> {
    let (account, schedule) = (&mirror.account, &mirror.schedule);
    // A policy can show all servers to any role, but Nova shows all server groups only to the admin role.
    let is_own = |group: &Group| Some(&group.project) == account.project.as_ref();
    let has_only_own_groups = mirror.groups.get().is_some_and(|all| all.iter().all(is_own));
    let hidden = [
        (!account.admin, GapCause::OnlyOwnProject { project: mirror.project_name.clone().unwrap_or_default() }),
        (mirror.hosts_are_hidden(), GapCause::ComputeHostsHidden),
        (account.admin && !mirror.has_admin_role && has_only_own_groups, GapCause::OtherProjectsGroupsHidden),
        (schedule.is_hidden(Part::Groups), GapCause::GroupsHidden),
        (schedule.is_hidden(Part::Flavors), GapCause::FlavorsHidden),
    ];
    let hidden = hidden.into_iter().filter_map(|(applies, gap)| applies.then_some(gap));
    // If the providers cannot be read, Placement's aggregates fail for the same reason. One gap is enough.
    let parts = Part::iter().filter(|part| mirror.providers.get().is_some() || *part != Part::AggregateMembers);
    let failures = parts.filter_map(|part| match schedule.outcome(part) {
        Outcome::Failed(error) => Some((list_of(part)?, error)),
        Outcome::Read | Outcome::Hidden => None,
    });
    let unread = failures.unique_by(|(list, _)| *list).map(|(list, error)| GapCause::unread(list, error));
    hidden.chain(unread).chain(down_cell(mirror)).chain(undecodable_servers(mirror)).collect()
}

fn list_of(part: Part) -> Option<List> {
    Some(match part {
        Part::Services | Part::Hypervisors => List::ComputeHosts,
        Part::Aggregates => List::Aggregates,
        Part::Usage | Part::Providers | Part::UnsummarisedUsage | Part::Inventories => List::Capacity,
        Part::AggregateMembers => List::PlacementAggregates,
        Part::Zones => List::Zones,
        Part::Projects => List::Projects,
        Part::Flavors => List::Flavors,
        Part::Groups => List::Groups,
        Part::Servers => List::Servers,
        Part::Migrations => List::Migrations,
        Part::Allocations => List::Allocations,
        Part::Quotas => List::Quotas,
        Part::Rights => List::Rights,
        // These servers have a gap already.
        Part::UnusableServers => return None,
        // No finding depends on images, and an answer that needs one says that it is unknown.
        Part::Images => return None,
        // Without the cells, Nova refuses a move between two of them, which does no harm.
        Part::Cells => return None,
    })
}

fn down_cell(mirror: &Mirror) -> Option<GapCause> {
    let hosts = mirror.hosts_in_down_cells().count();
    let servers = mirror.unusable_servers().filter(|(_, problem)| **problem == ServerProblem::CellDown).count();
    (hosts + servers > 0).then_some(GapCause::CellDown { hosts, servers })
}

fn undecodable_servers(mirror: &Mirror) -> Option<GapCause> {
    let servers = mirror.unusable_servers().filter(|(_, problem)| **problem != ServerProblem::CellDown).collect_vec();
    let &(id, problem) = servers.iter().min_by_key(|(id, _)| *id)?;
    Some(GapCause::unusable_servers(servers.len(), id.clone().filled(), problem))
}
