//! From a client's mirror to a published analysis, and the activity between two analyses.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::analysis::Analysis;
use super::overview::{DataOrigin, Failure, LONGEST_GAP, Overview, ReadKind};
use super::sources::Live;
use super::worker::on_worker_thread;
use crate::estate::{Estate, Extent};
use crate::history::{Change, ChangeDetail, changes};
use crate::intent::{self, Unused};

const ANALYSIS_LASTS: SignedDuration = SignedDuration::from_secs(60);

impl Live {
    /// Publishes what the source's client has read so far.
    pub async fn publish(&self, source: usize) {
        let mut analysed_at = self.0.connections[source].publishing.lock().await;
        let overview = self.overview();
        let (state, imports) = (&overview.sources[source], overview.imports());
        let (client, others) = (self.client(source), overview.other_clouds(source));
        let progress = client.and_then(|client| client.progress());
        // The cached estate stays on screen until the fresh one is whole.
        let shows_enough = |estate: &Arc<Estate>| state.origin != DataOrigin::Cache || estate.extent == Extent::Whole;
        let (estate, origin) = match client.and_then(|client| client.estate()).filter(shows_enough) {
            Some(estate) => (Some(estate), DataOrigin::Cloud),
            None => (state.analysis.as_ref().map(|analysis| analysis.estate.clone()), state.origin),
        };
        let now = state.read_at.filter(|_| origin == DataOrigin::Snapshot).unwrap_or_else(Timestamp::now);
        let is_current = |analysis: &Arc<Analysis>| {
            estate.as_ref().is_some_and(|estate| Arc::ptr_eq(&analysis.estate, estate))
                && analysis.used_imports(&imports)
                && analysis.agrees_with(&others)
        };
        let holds = match state.analysis.clone().filter(is_current) {
            Some(_) if now.duration_since(*analysed_at).abs() < ANALYSIS_LASTS => true,
            Some(analysis) => {
                *analysed_at = now;
                on_worker_thread(move || analysis.holds_at(now)).await == Some(true)
            }
            None => false,
        };
        let Some(estate) = estate.filter(|_| !holds) else { return self.show_progress(source) };
        // The activity starts once the cached machines have been read again. Until then findings are still in doubt.
        let before = state.analysis.clone().filter(|it| state.is_synced() && it.estate.cached_machines().is_none());
        let is_read =
            origin == DataOrigin::Cloud && estate.extent == Extent::Whole && estate.cached_machines().is_none();
        let work = move || {
            let analysis = Analysis::of(estate.clone(), &imports, &others, before.as_deref(), now);
            let events = match &before {
                Some(before) => changes(before.reviewed(), analysis.reviewed()),
                None if is_read => vec![synced(&analysis)],
                None => Vec::new(),
            };
            (analysis, events)
        };
        let Some((analysis, events)) = on_worker_thread(work).await else { return };
        *analysed_at = now;
        self.0.overview.send_modify(|overview| {
            let state = &mut overview.sources[source];
            let after = state.read_at.filter(|read_at| state.is_synced() && now.duration_since(*read_at) > LONGEST_GAP);
            if origin == DataOrigin::Cloud && !state.is_synced() {
                state.read_at = Some(now);
            }
            (state.analysis, state.origin, state.progress) = (Some(Arc::new(analysis)), origin, progress);
            let name = state.name.clone();
            self.log(overview, &name, after, events);
            if let Some(unmatched) = unmatched(overview) {
                overview.unmatched = unmatched;
            }
        });
    }

    pub(super) fn show_progress(&self, source: usize) {
        let progress = self.client(source).and_then(|client| client.progress());
        self.0.overview.send_if_modified(|overview| {
            std::mem::replace(&mut overview.sources[source].progress, progress) != progress
        });
    }

    pub async fn publish_all(&self) {
        join_all((0..self.0.connections.len()).map(|source| self.publish(source))).await;
    }

    /// Analyses a fresh estate as the published ones are, without publishing it.
    pub async fn analyse(&self, source: usize, estate: Arc<Estate>) -> Option<Analysis> {
        let overview = self.overview();
        let before = overview.analysis(source).filter(|_| overview.sources[source].is_synced()).cloned();
        let work = move || {
            Analysis::of(
                estate,
                &overview.imports(),
                &overview.other_clouds(source),
                before.as_deref(),
                Timestamp::now(),
            )
        };
        on_worker_thread(work).await
    }

    /// Records how the last poll or sweep ended.
    pub(super) fn report(&self, source: usize, kind: ReadKind, failure: Option<Failure>) {
        self.0.overview.send_modify(|overview| {
            let state = &mut overview.sources[source];
            let was_failing = state.failure().is_some();
            if kind == ReadKind::Poll && failure.is_none() {
                state.read_at = Some(Timestamp::now());
            }
            state.failures[kind as usize] = failure;
            let change = match (was_failing, state.failure()) {
                (false, Some(failure)) => Some(ChangeDetail::SourceDown { reason: failure.reason.clone() }),
                (true, None) => Some(ChangeDetail::SourceUp),
                _ => None,
            };
            // A source's first entry is always its first full read.
            let change = change.filter(|_| state.is_synced()).map(Change::of_source);
            let name = state.name.clone();
            self.log(overview, &name, None, change);
        });
    }
}

/// An export may belong to any source, so this waits until all are whole, and analysed with the newest intent.
fn unmatched(overview: &Overview) -> Option<Vec<Unused>> {
    let imports = overview.imports();
    let current = overview.analyses().filter(|(_, analysis)| analysis.used_imports(&imports));
    let estates = current.map(|(_, analysis)| (analysis.estate.as_ref(), &analysis.claims)).collect_vec();
    (estates.len() == overview.sources.len()).then(|| intent::unused_exports(&imports, &estates))
}

fn synced(Analysis { estate, review, .. }: &Analysis) -> Change {
    let (machines, hosts, findings) = (estate.machines.len(), estate.hosts.len(), review.findings.len());
    Change::of_source(ChangeDetail::Synced { machines, hosts, findings })
}
