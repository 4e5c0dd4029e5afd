//! Nova's affinity and anti-affinity, which a forced move or a race can break.

use itertools::Itertools;

use super::checker::Checker;
use super::spread::{crowds, names};
use super::{Kind, Remedy, Rule};
use crate::estate::words::few;
use crate::estate::{Group, Machine, Nova, Policy};
use crate::intent::host_name;

pub fn check(checker: &mut Checker) {
    let Some(nova) = checker.estate.nova() else { return };
    for group in &nova.groups {
        group_policy(checker, nova, group);
    }
}

fn group_policy(checker: &mut Checker, nova: &Nova, group: &Group) {
    let estate = checker.estate;
    let hosts = crowds(&checker.settled(&group.members), |machine| host_name(estate, machine));
    let (kind, rule) = match group.policy {
        Policy::Affinity | Policy::AntiAffinity { .. } => (Kind::Misplaced, Rule::GroupPolicy),
        Policy::SoftAffinity | Policy::SoftAntiAffinity => (Kind::Advisory, Rule::SoftPolicy),
    };
    let mut report = |crowd: &[&Machine], fault: String| {
        let evidence = format!("{} group {} {fault}{}", group.policy.name(), group.name, movers(nova, crowd));
        checker.report_crowd(crowd, kind, rule, |_, _| Remedy::Migrate, evidence);
    };
    let per_host = match group.policy {
        Policy::AntiAffinity { per_host } => per_host.max(1),
        Policy::SoftAntiAffinity => 1,
        Policy::Affinity | Policy::SoftAffinity if hosts.len() > 1 => {
            let split = few(hosts.iter().map(|(host, crowd)| format!("{} on {host}", names(crowd))));
            let members = hosts.iter().flat_map(|(_, crowd)| crowd).copied().collect_vec();
            return report(&members, format!("is split: {split}"));
        }
        Policy::Affinity | Policy::SoftAffinity => return,
    };
    let limit = if per_host > 1 { format!(", over its limit of {per_host}") } else { String::new() };
    for (host, crowd) in hosts.iter().filter(|(_, crowd)| crowd.len() > per_host) {
        report(crowd, format!("has {} on {host}{limit}", names(crowd)));
    }
}

/// `; etcd-2 moved from cmp-b01`, for the members whose last move put them where they are.
fn movers(nova: &Nova, crowd: &[&Machine]) -> String {
    let moved = crowd.iter().filter_map(|machine| {
        let last = nova.moves.get(&machine.id).filter(|last| last.from != last.to)?;
        (machine.host.as_ref() == Some(&last.to)).then(|| format!("{} moved from {}", machine.name, last.from))
    });
    let moved = few(moved);
    if moved.is_empty() { moved } else { format!("; {moved}") }
}
