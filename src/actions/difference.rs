//! The comparison of a planned machine with the same machine just before its write.

use super::operation::Verb;
use super::plan::Item;
use super::refusal::Difference;
use crate::estate::{Machine, label};
use crate::findings::{Finding, Kind};

pub(super) fn between(planned: &Item, current: &Item, verb: Verb) -> Option<Difference> {
    let (before, now) = (&planned.machine, &current.machine);
    let has = |item: &Item, finding: &Finding| {
        item.findings.iter().any(|own| (own.kind, own.rule, own.remedy) == (finding.kind, finding.rule, finding.remedy))
    };
    // Lesser advisories come and go as a batch takes a machine's peers, and the plan did not depend on them.
    let is_shown = |(rank, it): &(usize, &Finding)| match verb {
        Verb::Release | Verb::Relabel => *rank == 0 || it.kind != Kind::Advisory,
        // The moves of its peers may fix its lesser findings.
        Verb::Migrate => *rank == 0 && verb.fixes(it),
        Verb::Drain | Verb::Enable => false,
    };
    let shown = planned.findings.iter().enumerate().filter(is_shown);
    let closed = shown.map(|(_, finding)| finding).find(|finding| !has(current, finding));
    let opened = current.findings.iter().find(|finding| finding.kind != Kind::Advisory && !has(planned, finding));
    let allowed_labels = current.operation.labels();

    Some(if now.owner != before.owner {
        Difference::Owner { from: planned.owner.clone(), to: current.owner.clone() }
    } else if now.status != before.status {
        Difference::Status { from: before.status.clone(), to: now.status.clone() }
    } else if now.locked != before.locked {
        Difference::Lock
    } else if current.handover > planned.handover {
        Difference::AllocatedAgain
    } else if now.name != before.name {
        Difference::Name { to: now.name.clone() }
    } else if now.marks != before.marks || !same_tags(now, before) {
        Difference::Marks
    } else if label(now) != label(before) || current.location != planned.location {
        Difference::Place { to: current.location.clone() }
    } else if !planned.operation.labels().iter().all(|label| allowed_labels.contains(label)) {
        Difference::HostsPlace
    } else if let Some(finding) = closed {
        Difference::FindingClosed { rule: finding.rule }
    } else if let Some(finding) = opened {
        Difference::FindingOpened { finding: Box::new(finding.clone()) }
    } else if current.tracked && !planned.tracked {
        Difference::Tracked
    } else {
        return None;
    })
}

/// MAAS lists tags in any order.
fn same_tags(one: &Machine, other: &Machine) -> bool {
    one.tags.len() == other.tags.len() && one.tags.iter().all(|tag| other.tags.contains(tag))
}
