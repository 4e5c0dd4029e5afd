//! All that is known at one moment. Cheap to clone.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::analysis::{Analysis, OtherClouds};
use crate::cloud::Progress;
use crate::config::LocalMachine;
use crate::estate::words::age;
use crate::estate::{CloudKind, Extent, Text};
use crate::history::{Entry, ZoneTrend};
use crate::intent::{Import, Unused, unused_rules};

/// The most entries in the activity.
pub const HISTORY_LIMIT: usize = 5000;
/// After a longer time without a read, as when a laptop has slept, a change is dated between two times.
pub(super) const LONGEST_GAP: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Default)]
pub struct Overview {
    pub sources: Vec<SourceState>,
    pub intents: Vec<IntentState>,
    /// The exports that match no machine.
    pub unmatched: Vec<Unused>,
    /// The command-line options that chose the sources.
    pub source_options: Vec<Text>,
    /// The OpenStack sources that `--source` left out.
    pub left_out: Vec<Text>,
    /// The machine that this program runs on.
    pub local: Arc<LocalMachine>,
    /// Oldest first.
    pub activity: Arc<VecDeque<Arc<Entry>>>,
    /// Why changes are not being kept.
    pub history_failure: Option<Text>,
    pub interval: Duration,
}

#[derive(Clone)]
pub struct SourceState {
    pub name: Text,
    pub kind: CloudKind,
    pub read_only: bool,
    /// Its certificate is not checked.
    pub unverified: bool,
    pub analysis: Option<Arc<Analysis>>,
    pub origin: DataOrigin,
    /// When the analysis was last known to be true.
    pub read_at: Option<Timestamp>,
    pub progress: Option<Progress>,
    /// Why MAAS's websocket is not in use although a password is set. Polls go on, so nothing is missing.
    pub websocket_failure: Option<Text>,
    /// Empty where no history is kept.
    pub trends: Arc<[ZoneTrend]>,
    /// The last poll's, and the last sweep's.
    pub(super) failures: [Option<Failure>; 2],
}

/// Where an analysis came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataOrigin {
    Cloud,
    Cache,
    Snapshot,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReadKind {
    Poll,
    Sweep,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Text,
    /// `None` when only the user can start another try.
    pub retry_at: Option<Timestamp>,
}

/// How far to trust a source's analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    Live,
    Loading,
    /// The cloud is known to have changes that have not been read.
    Behind,
    /// From a cache or a snapshot, or a poll is overdue.
    Old,
    Failing,
}

#[derive(Clone)]
pub struct IntentState {
    pub name: Text,
    /// The last that could be read.
    pub import: Option<Arc<Import>>,
    pub failure: Option<Text>,
}

impl From<Arc<Import>> for IntentState {
    fn from(import: Arc<Import>) -> IntentState {
        IntentState { name: import.name.clone(), import: Some(import), failure: None }
    }
}

impl Failure {
    pub(super) fn lasting(reason: Text) -> Failure {
        Failure { reason, retry_at: None }
    }
}

impl SourceState {
    pub(super) fn new(name: Text, kind: CloudKind) -> SourceState {
        SourceState {
            name,
            kind,
            read_only: false,
            unverified: false,
            analysis: None,
            origin: DataOrigin::Cloud,
            read_at: None,
            progress: None,
            websocket_failure: None,
            trends: Arc::default(),
            failures: [None, None],
        }
    }

    pub(super) fn stopped(self, reason: Text) -> SourceState {
        SourceState { failures: [Some(Failure::lasting(reason)), None], ..self }
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failures.iter().flatten().next()
    }

    /// Whether the cloud itself has been read to the end, at least once.
    pub fn is_synced(&self) -> bool {
        let loaded = self.analysis.as_ref().is_some_and(|analysis| analysis.estate.extent != Extent::Loading);
        loaded && self.origin != DataOrigin::Cache
    }

    /// Whether the absence of a finding means that there is none.
    pub fn is_complete(&self) -> bool {
        let whole = self.analysis.as_ref().is_some_and(|analysis| analysis.estate.is_complete());
        whole && self.is_synced() && self.failure().is_none() && !self.is_behind()
    }

    pub fn is_behind(&self) -> bool {
        self.progress.is_some_and(Progress::is_behind)
    }

    /// The moment by which to judge how long a machine has been in its state.
    pub fn cloud_time(&self, now: Timestamp) -> Timestamp {
        let now = self.read_at.filter(|_| self.origin == DataOrigin::Snapshot).unwrap_or(now);
        self.analysis.as_ref().map_or(now, |analysis| analysis.estate.cloud_time(now))
    }

    pub fn age(&self, now: Timestamp) -> Option<String> {
        self.read_at.map(|read_at| age(read_at, now))
    }
}

impl Overview {
    pub fn imports(&self) -> Vec<Arc<Import>> {
        self.intents.iter().filter_map(|intent| intent.import.clone()).collect()
    }

    /// Whether every source was read, with nothing hidden.
    pub fn is_complete(&self) -> bool {
        self.sources.iter().all(SourceState::is_complete)
    }

    pub fn intents_are_read(&self) -> bool {
        self.intents.iter().all(|intent| intent.import.is_some() && intent.failure.is_none())
    }

    /// The policy rules that match no machine. Empty until every source has been read in full, with all the intent.
    pub fn unused_rules(&self) -> Vec<Unused> {
        let imports = self.imports();
        let analyses: Vec<_> = self.analyses().map(|(_, analysis)| analysis).collect();
        let judged =
            |analysis: &&Arc<Analysis>| analysis.estate.extent == Extent::Whole && analysis.used_imports(&imports);
        if analyses.iter().copied().filter(judged).count() < self.sources.len() {
            return Vec::new();
        }
        unused_rules(&imports, analyses.iter().map(|analysis| &analysis.claims))
    }

    pub fn analyses(&self) -> impl Iterator<Item = (usize, &Arc<Analysis>)> {
        self.sources.iter().enumerate().filter_map(|(position, source)| Some((position, source.analysis.as_ref()?)))
    }

    pub fn analysis(&self, source: usize) -> Option<&Arc<Analysis>> {
        self.sources.get(source)?.analysis.as_ref()
    }

    pub(super) fn other_clouds(&self, source: usize) -> OtherClouds {
        let whole = |state: &SourceState| {
            state
                .analysis
                .as_ref()
                .map(|analysis| analysis.estate.clone())
                .filter(|estate| estate.extent == Extent::Whole)
        };
        let others =
            self.sources.iter().enumerate().filter(|(at, it)| *at != source && it.kind == self.sources[source].kind);
        OtherClouds(others.map(|(_, state)| whole(state)).collect())
    }

    pub fn freshness(&self, source: &SourceState, now: Timestamp) -> Freshness {
        let patience = self.interval * 2 + Duration::from_secs(3);
        let overdue = |read_at: Timestamp| now.duration_since(read_at).as_secs_f64() > patience.as_secs_f64();
        match source.origin {
            _ if source.failure().is_some() => Freshness::Failing,
            DataOrigin::Cache | DataOrigin::Snapshot => Freshness::Old,
            DataOrigin::Cloud if !source.is_synced() => Freshness::Loading,
            DataOrigin::Cloud if source.read_at.is_some_and(overdue) => Freshness::Old,
            DataOrigin::Cloud if source.is_behind() => Freshness::Behind,
            DataOrigin::Cloud => Freshness::Live,
        }
    }

    pub(super) fn log(&mut self, entry: Entry) -> Arc<Entry> {
        let activity = Arc::make_mut(&mut self.activity);
        let number = activity.back().map_or(0, |last| last.number + 1);
        if activity.len() == HISTORY_LIMIT {
            activity.pop_front();
        }
        let entry = Arc::new(Entry { number, ..entry });
        activity.push_back(entry.clone());
        entry
    }
}
