//! Runs every rule on one estate.

use std::collections::HashMap;

use jiff::Timestamp;

use super::checker::Checker;
use super::finding::{Finding, NotRun, Rule, Warning};
use super::history::History;
use super::{allocations, health, hosts, labels, ownership, requests, scheduling, server_groups, spread};
use crate::estate::{Estate, Text};
use crate::intent::Claims;

/// Every rule's result for one estate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    /// The worst first, with at most one for each machine and rule.
    pub findings: Vec<Finding>,
    /// Those that an `[[ignore]]` hides, with its reason.
    pub ignored: Vec<(Finding, Text)>,
    pub not_run: Vec<NotRun>,
    pub warnings: Vec<Warning>,
    positions: HashMap<Text, Vec<usize>>,
}

impl Review {
    pub fn of(estate: &Estate, claims: &Claims, history: &History, now: Timestamp) -> Review {
        let mut checker = Checker::new(estate, claims, now);
        requests::check(&mut checker);
        labels::check(&mut checker);
        scheduling::check(&mut checker);
        server_groups::check(&mut checker);
        spread::check(&mut checker);
        ownership::check(&mut checker);
        health::check(&mut checker);
        hosts::check(&mut checker);
        allocations::check(&mut checker);
        // After the others, so that a rule's fresh finding wins over its old one.
        history.awaiting_moves.iter().for_each(|finding| checker.keep(finding.clone()));
        let mut findings = std::mem::take(&mut checker.findings);
        findings.retain(|finding| checker.can_run(finding.rule));
        // The other rules, and their remedies, depend on annotations, which a row of MAAS's websocket lacks.
        let is_summary = |id: &Text| estate.machine(id).is_some_and(|machine| machine.is_summary());
        let needs_only_labels = |rule: Rule| rule.is_about_labels() || rule == Rule::HostRecord;
        findings.retain(|finding| needs_only_labels(finding.rule) || !is_summary(&finding.id));
        let mut not_run = checker.not_run;

        findings.sort_by(|a, b| (a.kind, a.rule, &a.name, &a.id).cmp(&(b.kind, b.rule, &b.name, &b.id)));
        not_run.sort_by_key(|skipped| skipped.rule);
        not_run.dedup_by_key(|skipped| skipped.rule);

        let mut review = Review { not_run, warnings: history.supply.warnings(estate, now), ..Review::default() };
        for finding in findings {
            match claims.reason_to_ignore(estate, &finding.id, &finding.name) {
                Some(reason) => review.ignored.push((finding, reason.clone())),
                None => {
                    review.positions.entry(finding.id.clone()).or_default().push(review.findings.len());
                    review.findings.push(finding);
                }
            }
        }
        review.warnings.extend(history.explain_loops(&mut review.findings, estate, claims));
        review
    }

    /// Whether it has a finding of the same machine, rule and kind.
    pub fn has_like(&self, finding: &Finding) -> bool {
        self.on(&finding.id).any(|known| known.rule == finding.rule && known.kind == finding.kind)
    }

    /// One machine's findings, the worst first.
    pub fn on<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a Finding> + use<'a> {
        self.positions.get(id).into_iter().flatten().filter_map(|&position| self.findings.get(position))
    }
}
