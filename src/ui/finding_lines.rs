//! One source's findings as the dashboard lists them.
//!
//! A cloud can have thousands of machines that no orchestrator manages. Their advisories would hide the other
//! findings, so they share one line for each project or owner.

use std::collections::HashSet;

use itertools::Itertools;

use super::sort::natural_key;
use super::words::owner_word;
use crate::estate::Text;
use crate::findings::{Finding, Rule};
use crate::live::Analysis;

pub enum FindingLine {
    /// A position in the review's findings.
    Single(usize),
    Group(Box<FindingGroup>),
}

/// The `no-known-owner` findings of one project or owner. It has at least two.
pub struct FindingGroup {
    /// The MAAS user or the project's id. Two projects can have the same name.
    pub owner: Option<Text>,
    pub owner_name: Text,
    /// `project web`, `owner alice`.
    pub title: String,
    /// Positions in the review's findings.
    pub findings: Vec<usize>,
    pub machine_ids: HashSet<Text>,
}

impl FindingLine {
    /// Positions in the review's findings. There is at least one.
    pub fn findings(&self) -> &[usize] {
        match self {
            FindingLine::Single(at) => std::slice::from_ref(at),
            FindingLine::Group(group) => &group.findings,
        }
    }

    pub fn group(&self) -> Option<&FindingGroup> {
        match self {
            FindingLine::Single(_) => None,
            FindingLine::Group(group) => Some(group),
        }
    }
}

pub fn is_grouped(finding: &Finding) -> bool {
    finding.rule == Rule::NoKnownOwner
}

/// The worst first, as in the review.
pub fn finding_lines(analysis: &Analysis) -> Vec<FindingLine> {
    let (estate, findings) = (&analysis.estate, &analysis.review.findings);
    let (grouped, single): (Vec<_>, Vec<_>) = (0..findings.len()).partition(|&at| is_grouped(&findings[at]));
    let machine = |at: usize| estate.machine(&findings[at].id);
    let line = |(owner, members): (Option<&Text>, Vec<usize>)| {
        if let [only] = members[..] {
            return FindingLine::Single(only);
        }
        let owner_name = machine(members[0]).and_then(|machine| estate.owner_of(machine));
        let owner_name = owner_name.cloned().unwrap_or_else(|| "unknown".into());
        FindingLine::Group(Box::new(FindingGroup {
            owner: owner.cloned(),
            title: format!("{} {owner_name}", owner_word(estate.kind())),
            owner_name,
            machine_ids: members.iter().map(|&at| findings[at].id.clone()).collect(),
            findings: members.into_iter().sorted_by_cached_key(|&at| natural_key(&findings[at].name)).collect(),
        }))
    };
    let by_owner = grouped.into_iter().into_group_map_by(|&at| machine(at)?.owner.as_ref());
    let mut lines = single.into_iter().map(FindingLine::Single).chain(by_owner.into_iter().map(line)).collect_vec();
    lines.sort_by_cached_key(|line| {
        let at = line.findings()[0];
        (findings[at].kind, findings[at].rule, line.group().map(|group| natural_key(&group.owner_name)), at)
    });
    lines
}
