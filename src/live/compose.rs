//! From a client's mirror to a published picture, and the activity between two pictures.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{Basis, Lane, Live, Picture, Trouble, World, heavy};
use crate::estate::words::counted;
use crate::estate::{Change, ChangeKind, Estate, Extent, Text, changes};
use crate::findings::{Finding, Kind};
use crate::intent;

const JUDGEMENT_LASTS: SignedDuration = SignedDuration::from_secs(60);

pub(super) type Noted = (Change, Option<Kind>);

impl Live {
    /// Publishes what the source's client has read so far.
    pub async fn compose(&self, source: usize) {
        let mut judged_at = self.0.feeds[source].composing.lock().await;
        let world = self.world();
        let (state, imports) = (&world.sources[source], world.imports());
        let client = self.client(source);
        let progress = client.and_then(|client| client.progress());
        // A whole estate from the cache shows more than part of a fresh one.
        let shows_enough = |estate: &Arc<Estate>| state.basis != Basis::Cache || estate.extent == Extent::Whole;
        let (estate, basis) = match client.and_then(|client| client.estate()).filter(shows_enough) {
            Some(estate) => (Some(estate), Basis::Cloud),
            None => (state.picture.as_ref().map(|picture| picture.estate.clone()), state.basis),
        };
        let now = state.read_at.filter(|_| basis == Basis::Snapshot).unwrap_or_else(Timestamp::now);
        let is_judged = |picture: &Arc<Picture>| {
            estate.as_ref().is_some_and(|estate| Arc::ptr_eq(&picture.estate, estate))
                && picture.was_judged_by(&imports)
        };
        let holds = match state.picture.clone().filter(is_judged) {
            Some(_) if now.duration_since(*judged_at).abs() < JUDGEMENT_LASTS => true,
            Some(picture) => {
                *judged_at = now;
                heavy(move || picture.holds_at(now)).await == Some(true)
            }
            None => false,
        };
        let Some(estate) = estate.filter(|_| !holds) else { return self.show_progress(source) };
        let before = state.picture.clone().filter(|_| state.is_synced());
        let work = move || {
            let picture = Picture::of(estate.clone(), &imports, before.as_deref(), now);
            let noted = match &before {
                Some(before) => between(before, &picture),
                None if basis == Basis::Cloud && estate.extent == Extent::Whole => vec![synced(&picture)],
                None => Vec::new(),
            };
            (picture, noted)
        };
        let Some((picture, noted)) = heavy(work).await else { return };
        *judged_at = now;
        self.0.world.send_modify(|world| {
            let state = &mut world.sources[source];
            if basis == Basis::Cloud && !state.is_synced() {
                state.read_at = Some(now);
            }
            (state.picture, state.basis, state.progress) = (Some(Arc::new(picture)), basis, progress);
            let name = state.name.clone();
            self.log(world, &name, noted);
            if let Some(unmatched) = unmatched(world) {
                world.unmatched = unmatched;
            }
        });
    }

    pub(super) fn show_progress(&self, source: usize) {
        let progress = self.client(source).and_then(|client| client.progress());
        self.0.world.send_if_modified(|world| {
            std::mem::replace(&mut world.sources[source].progress, progress.clone()) != progress
        });
    }

    pub(super) async fn compose_all(&self) {
        join_all((0..self.0.feeds.len()).map(|source| self.compose(source))).await;
    }

    /// Judges a fresh estate as the published ones are judged.
    pub async fn judge(&self, source: usize, estate: Arc<Estate>) -> Option<Picture> {
        let world = self.world();
        let before = world.picture(source).filter(|_| world.sources[source].is_synced()).cloned();
        let work = move || Picture::of(estate, &world.imports(), before.as_deref(), Timestamp::now());
        heavy(work).await
    }

    /// Records how the last read in a lane ended.
    pub(super) fn report(&self, source: usize, lane: Lane, trouble: Option<Trouble>) {
        self.0.world.send_modify(|world| {
            let state = &mut world.sources[source];
            let was_failing = state.trouble().is_some();
            if lane == Lane::Quick && trouble.is_none() {
                state.read_at = Some(Timestamp::now());
            }
            state.troubles[lane as usize] = trouble;
            let change = match (was_failing, state.trouble()) {
                (false, Some(trouble)) => Some(Change::of_source(ChangeKind::SourceDown, trouble.reason.clone())),
                (true, None) => Some(Change::of_source(ChangeKind::SourceUp, "answers again")),
                _ => None,
            };
            // A source's first entry is always its first full read.
            let change = change.filter(|_| state.is_synced()).map(|change| (change, None));
            let name = state.name.clone();
            self.log(world, &name, change);
        });
    }
}

/// An export may belong to any source, so this waits until all are whole, and judged by the newest intent.
fn unmatched(world: &World) -> Option<Vec<Text>> {
    let imports = world.imports();
    let judged = world.pictures().filter(|(_, picture)| picture.was_judged_by(&imports));
    let estates = judged.map(|(_, picture)| (picture.estate.as_ref(), &picture.claims)).collect_vec();
    (estates.len() == world.sources.len()).then(|| intent::unmatched(&imports, &estates))
}

fn synced(picture: &Picture) -> Noted {
    let (estate, findings) = (&picture.estate, counted(picture.review.findings.len(), "finding"));
    let detail =
        format!("{}, {}, {findings}", counted(estate.machines.len(), "machine"), counted(estate.hosts.len(), "host"));
    (Change::of_source(ChangeKind::Synced, detail), None)
}

fn between(old: &Picture, new: &Picture) -> Vec<Noted> {
    let only_in = |one: &Picture, other: &Picture, change| {
        let is_new = |finding: &&Finding| {
            !other.review.on(&finding.id).any(|known| known.rule == finding.rule && known.kind == finding.kind)
        };
        let note = |finding: &Finding| {
            let detail = format!("{}: {}", finding.word(), finding.evidence);
            (Change::of(change, &finding.id, &finding.name, detail), Some(finding.kind))
        };
        one.review.findings.iter().filter(is_new).map(note).collect_vec()
    };
    let warnings = new.review.warnings.iter().filter(|warning| !old.review.warnings.contains(warning));
    let warnings = warnings.map(|warning| (Change::of_source(ChangeKind::Warning, warning.clone()), None));
    let machines = changes(&old.estate, &new.estate).into_iter().map(|change| (change, None));
    machines
        .chain(only_in(old, new, ChangeKind::FindingClosed))
        .chain(only_in(new, old, ChangeKind::FindingOpened))
        .chain(warnings)
        .collect()
}
