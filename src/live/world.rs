//! All that is known at one moment. Cheap to clone.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::Picture;
use crate::estate::words::age;
use crate::estate::{Change, CloudKind, Extent, Text};
use crate::findings::Kind;
use crate::intent::Import;

pub const HISTORY_LIMIT: usize = 5000;

#[derive(Clone, Default)]
pub struct World {
    pub sources: Vec<SourceState>,
    pub intents: Vec<IntentState>,
    /// A sentence for each export that matches no machine.
    pub unmatched: Vec<Text>,
    /// Oldest first.
    pub activity: Arc<VecDeque<Arc<Entry>>>,
    pub interval: Duration,
}

#[derive(Clone)]
pub struct SourceState {
    pub name: Text,
    pub kind: CloudKind,
    pub read_only: bool,
    /// Its certificate is not checked.
    pub unverified: bool,
    pub picture: Option<Arc<Picture>>,
    pub basis: Basis,
    /// When the picture was last known to be true.
    pub read_at: Option<Timestamp>,
    pub progress: Option<String>,
    /// By lane.
    pub(super) troubles: [Option<Trouble>; 2],
}

/// Where a picture came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Cloud,
    Cache,
    Snapshot,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lane {
    Quick,
    Slow,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub reason: Text,
    /// `None` when it is not tried again unasked.
    pub retry_at: Option<Timestamp>,
}

/// How far to trust a source's picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Live,
    Loading,
    /// From a cache or a snapshot, or a poll is overdue.
    Old,
    Failing,
}

#[derive(Clone)]
pub struct IntentState {
    pub name: Text,
    /// The last that could be read.
    pub import: Option<Arc<Import>>,
    pub trouble: Option<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub number: u64,
    pub time: Timestamp,
    pub source: Text,
    #[serde(flatten)]
    pub change: Change,
    /// For a finding that opened or closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
}

impl From<Arc<Import>> for IntentState {
    fn from(import: Arc<Import>) -> IntentState {
        IntentState { name: import.name.clone(), import: Some(import), trouble: None }
    }
}

impl Trouble {
    pub(super) fn lasting(reason: Text) -> Trouble {
        Trouble { reason, retry_at: None }
    }
}

impl SourceState {
    pub(super) fn new(name: Text, kind: CloudKind) -> SourceState {
        SourceState {
            name,
            kind,
            read_only: false,
            unverified: false,
            picture: None,
            basis: Basis::Cloud,
            read_at: None,
            progress: None,
            troubles: [None, None],
        }
    }

    pub(super) fn stopped(self, reason: Text) -> SourceState {
        SourceState { troubles: [Some(Trouble::lasting(reason)), None], ..self }
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        self.troubles.iter().flatten().next()
    }

    /// Whether the cloud itself has been read to the end, at least once.
    pub fn is_synced(&self) -> bool {
        let loaded = self.picture.as_ref().is_some_and(|picture| picture.estate.extent != Extent::Loading);
        loaded && self.basis != Basis::Cache
    }

    /// Whether the absence of a finding means that there is none.
    pub fn is_complete(&self) -> bool {
        let whole = self.picture.as_ref().is_some_and(|picture| picture.estate.is_complete());
        whole && self.is_synced() && self.trouble().is_none()
    }

    /// The moment by which to judge how long a machine has been in its state.
    pub fn cloud_time(&self, now: Timestamp) -> Timestamp {
        let now = self.read_at.filter(|_| self.basis == Basis::Snapshot).unwrap_or(now);
        let skew = self.picture.as_ref().map_or(0, |picture| picture.estate.clock_skew_seconds);
        now.checked_add(jiff::SignedDuration::from_secs(skew)).unwrap_or(now)
    }

    pub fn age(&self, now: Timestamp) -> Option<String> {
        self.read_at.map(|read_at| age(read_at, now))
    }
}

impl World {
    pub fn imports(&self) -> Vec<Arc<Import>> {
        self.intents.iter().filter_map(|intent| intent.import.clone()).collect()
    }

    pub fn intents_are_read(&self) -> bool {
        self.intents.iter().all(|intent| intent.import.is_some() && intent.trouble.is_none())
    }

    /// Silent until every source has been read in full, with all the intent.
    pub fn idle_rules(&self) -> Vec<Text> {
        let imports = self.imports();
        let pictures: Vec<_> = self.pictures().map(|(_, picture)| picture).collect();
        let judged =
            |picture: &&Arc<Picture>| picture.estate.extent == Extent::Whole && picture.was_judged_by(&imports);
        if pictures.iter().copied().filter(judged).count() < self.sources.len() {
            return Vec::new();
        }
        crate::intent::idle_rules(&imports, pictures.iter().map(|picture| &picture.claims))
    }

    pub fn pictures(&self) -> impl Iterator<Item = (usize, &Arc<Picture>)> {
        self.sources.iter().enumerate().filter_map(|(position, source)| Some((position, source.picture.as_ref()?)))
    }

    pub fn picture(&self, source: usize) -> Option<&Arc<Picture>> {
        self.sources.get(source)?.picture.as_ref()
    }

    pub fn standing(&self, source: &SourceState, now: Timestamp) -> Standing {
        let patience = self.interval * 2 + Duration::from_secs(3);
        let overdue = |read_at: Timestamp| now.duration_since(read_at).as_secs_f64() > patience.as_secs_f64();
        match source.basis {
            _ if source.trouble().is_some() => Standing::Failing,
            Basis::Cache | Basis::Snapshot => Standing::Old,
            Basis::Cloud if !source.is_synced() => Standing::Loading,
            Basis::Cloud if source.read_at.is_some_and(overdue) => Standing::Old,
            Basis::Cloud => Standing::Live,
        }
    }

    pub(super) fn log(&mut self, time: Timestamp, source: Text, change: Change, kind: Option<Kind>) -> Arc<Entry> {
        let activity = Arc::make_mut(&mut self.activity);
        let number = activity.back().map_or(0, |last| last.number + 1);
        if activity.len() == HISTORY_LIMIT {
            activity.pop_front();
        }
        let entry = Arc::new(Entry { number, time, source, change, kind });
        activity.push_back(entry.clone());
        entry
    }
}
