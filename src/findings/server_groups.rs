//! Nova's affinity and anti-affinity, which a forced move or a race can break.

use itertools::Itertools;

use super::checker::Checker;
use super::facts::{Facts, MOST_NAMED, Members, Moved};
use super::finding::{Kind, Remedy, Rule};
use super::spread::by_place;
use crate::estate::{Group, Machine, Nova, Policy, Text};
use crate::intent::host_name;

pub fn check(checker: &mut Checker) {
    let Some(nova) = checker.estate.nova() else { return };
    for group in &nova.groups {
        group_policy(checker, nova, group);
    }
}

fn group_policy(checker: &mut Checker, nova: &Nova, group: &Group) {
    let estate = checker.estate;
    let hosts = by_place(&checker.settled(&group.members), |machine| host_name(estate, machine));
    let (kind, rule) = match group.policy {
        Policy::Affinity | Policy::AntiAffinity { .. } => (Kind::Misplaced, Rule::GroupPolicy),
        Policy::SoftAffinity | Policy::SoftAntiAffinity => (Kind::Advisory, Rule::SoftPolicy),
    };
    let mut report = |hosts: &[(Text, Vec<&Machine>)]| {
        let members = hosts.iter().flat_map(|(_, members)| members).copied().collect_vec();
        let facts = Facts::ServerGroup {
            group: group.name.clone(),
            wanted: group.policy,
            actual: hosts.iter().take(MOST_NAMED).map(|(host, members)| Members::of(host, members)).collect(),
            hosts: hosts.len(),
            moved: members.iter().filter_map(|member| last_move(nova, member)).take(MOST_NAMED).collect(),
        };
        checker.report_together(&members, kind, rule, |_, _| Remedy::Migrate, facts);
    };
    let per_host = match group.policy {
        Policy::AntiAffinity { per_host } => per_host.max(1),
        Policy::SoftAntiAffinity => 1,
        Policy::Affinity | Policy::SoftAffinity if hosts.len() > 1 => return report(&hosts),
        Policy::Affinity | Policy::SoftAffinity => return,
    };
    for host in hosts.iter().filter(|(_, members)| members.len() > per_host) {
        report(std::slice::from_ref(host));
    }
}

/// Only if that move put it where it is now.
fn last_move(nova: &Nova, machine: &Machine) -> Option<Moved> {
    let last = nova.moves.get(&machine.id).filter(|last| last.from != last.to)?;
    (machine.host.as_ref() == Some(&last.to)).then(|| Moved { name: machine.name.clone(), from: last.from.clone() })
}
