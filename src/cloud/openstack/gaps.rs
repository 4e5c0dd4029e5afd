//! What an estate lacks, and what that rules out.

use itertools::Itertools;

use super::mirror::Mirror;
use super::schedule::{Outcome, Part};
use super::server::Flaw;
use crate::estate::{Gap, Group, Missing, words};

pub const NO_HOSTS: &str = "no capacity, no host prediction, and no zone, trait, aggregate or leak check";

pub fn of(mirror: &Mirror) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if !mirror.account.admin {
        let project = mirror.project_name.clone().unwrap_or_default();
        gaps.push(
            Missing::Rights.gap(format!("this account sees only project {project}, so other servers are not checked")),
        );
    }
    if mirror.hosts_are_hidden() {
        gaps.push(Missing::Rights.gap(format!("hosts are hidden without the admin role: {NO_HOSTS}")));
    }
    // Policy can show all servers to any role, but Nova ignores a request for all groups from any but an admin.
    let is_own = |group: &Group| Some(&group.project) == mirror.account.project.as_ref();
    if mirror.account.admin && !mirror.has_admin_role && mirror.groups.get().is_some_and(|all| all.iter().all(is_own)) {
        gaps.push(Missing::Groups.gap("other projects' server groups are hidden without the admin role"));
    }
    for (part, lack, loss) in [
        (
            Part::Groups,
            Missing::Groups,
            "server groups are hidden from this account, so their policies are not checked",
        ),
        (Part::Flavors, Missing::Flavors, "flavors are hidden from this account, so no query can name one"),
    ] {
        gaps.extend(mirror.schedule.is_hidden(part).then(|| lack.gap(loss)));
    }
    // Whatever keeps the providers from being read has been told of once.
    let has_providers = mirror.providers.get().is_some();
    let parts = Part::ALL.into_iter().filter(|part| has_providers || *part != Part::Members);
    let failures = parts.filter_map(|part| match mirror.schedule.outcome(part) {
        Outcome::Failed(reason) => Some((subject(part)?, reason)),
        _ => None,
    });
    let failures = failures.unique_by(|((_, subject), _)| *subject);
    gaps.extend(failures.map(|((lack, subject), reason)| lack.gap(format!("cannot read {subject}: {reason}"))));
    gaps.extend(down_cell(mirror).into_iter().chain(odd_servers(mirror)).map(|text| Missing::Machines.gap(text)));
    gaps
}

/// `None` where nothing is lost, or where the loss is told otherwise.
fn subject(part: Part) -> Option<(Missing, &'static str)> {
    Some(match part {
        Part::Services | Part::Hypervisors => (Missing::Hosts, "hosts"),
        Part::Aggregates => (Missing::Hosts, "aggregates"),
        Part::Usage | Part::Providers | Part::Recount | Part::Inventories => (Missing::Hosts, "capacity"),
        Part::Members => (Missing::Hosts, "Placement's aggregates"),
        Part::Zones => (Missing::Hosts, "zones"),
        Part::Projects => (Missing::Projects, "project names"),
        Part::Flavors => (Missing::Flavors, "flavors"),
        Part::Groups => (Missing::Groups, "server groups"),
        Part::Servers => (Missing::Machines, "the whole server list"),
        Part::Migrations => (Missing::Details, "migrations"),
        Part::Leaks => (Missing::Details, "allocations"),
        Part::Quotas => (Missing::Details, "quotas"),
        Part::Rights => (Missing::Details, "this account's rights"),
        Part::Flawed => return None,
    })
}

fn down_cell(mirror: &Mirror) -> Option<String> {
    let hosts = mirror.hosts_in_down_cells().count();
    let servers = mirror.flawed().filter(|(_, flaw)| **flaw == Flaw::CellDown).count();
    let lost = match (hosts, servers) {
        (0, 0) => return None,
        (0, _) => words::counted(servers, "server"),
        _ => format!("the servers of {}", words::counted(hosts, "host")),
    };
    Some(format!("a Nova cell is down, so {lost} may be old or missing"))
}

fn odd_servers(mirror: &Mirror) -> Option<String> {
    let odd = mirror.flawed().filter_map(|(id, flaw)| match flaw {
        Flaw::Odd(reason) => Some((id, reason)),
        Flaw::CellDown => None,
    });
    let odd = odd.collect_vec();
    let (id, reason) = odd.iter().min()?;
    let example = if id.is_empty() { reason.to_string() } else { format!("{id}: {reason}") };
    Some(format!("cannot read {}, which may be old or missing ({example})", words::counted(odd.len(), "server")))
}
