//! What `release` and `relabel` read before they plan.

use anyhow::Result;
use itertools::Itertools;

use super::arguments::Consent;
use super::machine_lookup::{Found, find};
use super::setup::Setup;
use crate::actions::{Target, Verb};
use crate::cloud::{Need, Refresh};
use crate::estate::{Extent, Text};
use crate::findings::{Finding, Kind, Remedy};
use crate::intent::Tracking;

/// Reads the named machines, and the whole estate only where the plan or a finding depends on it.
pub async fn read(verb: Verb, machines: &[String], consent: &Consent, setup: &Setup) -> Result<(Vec<Target>, Refresh)> {
    let live = &setup.live;
    let words = machines.iter().map(|word| Text::from(word.trim())).collect_vec();
    let imports = live.overview().imports();
    live.read(&Need::Machines(words.clone())).await;
    let overview = live.overview();
    let found = find(&overview, &words)?;
    let is_unattended = consent.yes && !consent.dry_run;
    let depends_on_others = |&(_, analysis, machine): &Found| {
        let claim = analysis.claims.get(&machine.id);
        let has_intent = !imports.is_empty() || claim.is_some();
        // Only all the machines together show whether an export that lacks this one can be trusted.
        let may_be_stray = !imports.is_empty()
            && claim.is_some_and(|claim| matches!(claim.tracking(), Tracking::Marked | Tracking::Unlisted { .. }));
        match analysis.finding(&machine.id) {
            _ if is_unattended && consent.anyway => false,
            _ if may_be_stray => true,
            // Nobody would replace it, and its plan says that it does not have to be removed.
            Some(Finding { remedy: Remedy::Relabel | Remedy::Migrate, .. }) if !has_intent => false,
            Some(Finding { kind: Kind::Misplaced, .. }) => !is_unattended,
            // A policy's spread shows only among all the machines.
            _ if is_unattended => !imports.is_empty(),
            _ => has_intent,
        }
    };
    let in_full = found.iter().filter(|found| verb.destroys() && depends_on_others(found));
    let in_full =
        in_full.map(|found| found.0).unique().filter(|source| !overview.sources[*source].read_only).collect_vec();
    for &source in &in_full {
        let ids = found.iter().filter(|found| found.0 == source).map(|found| found.2.id.clone()).collect_vec();
        live.read_for_release(source, &ids).await;
    }
    let now = live.overview();
    // A long read leaves the first read of the hosts out of date.
    let took_long = |source: &usize| {
        now.analysis(*source).is_none_or(|it| it.estate.extent == Extent::Whole)
            || now.sources[*source].failure().is_some()
    };
    setup.output.warn_about(&live.overview());
    let targets = found.into_iter().map(|(source, _, machine)| Target { source, id: machine.id.clone() }).collect();
    // A load goes on when one list fails, and a plan must not.
    let has_gaps = overview.analyses().any(|(_, analysis)| !analysis.estate.gaps.is_empty());
    Ok((targets, if !in_full.iter().any(took_long) && !has_gaps { Refresh::Nothing } else { Refresh::WithAllHosts }))
}
