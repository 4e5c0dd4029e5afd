//! One visit to the history file while watching: what is written, and what is read back.

use std::path::Path;
use std::sync::{Arc, Weak};

use jiff::{SignedDuration, Timestamp};

use super::analysis::Analysis;
use super::history_file::{HISTORY_KEPT_FOR, HistoryError, HistoryFile, KeptSource, Transaction};
use super::overview::{HISTORY_LIMIT, Overview, ReadKind};
use super::recorder::Recorder;
use crate::config::Source;
use crate::estate::Extent;
use crate::findings::Axis;
use crate::history::{ChangeKind, Entry, ZoneTrend, trends, usage};

/// While nothing changes, a visit only says that this copy still watches.
const VISIT_EVERY: SignedDuration = SignedDuration::from_secs(20);
const TRENDS_EVERY: SignedDuration = SignedDuration::from_mins(5);

/// One source, and how far its history has been written and read.
#[derive(Clone)]
pub(super) struct Watched {
    pub position: usize,
    pub recorder: Recorder,
    visited: Option<(Timestamp, Weak<Analysis>)>,
    trends_at: Option<Timestamp>,
    /// The number of the first entry of the activity that has not been looked at.
    next_entry: u64,
    read_back: ReadBack,
}

#[derive(Clone, Copy)]
enum ReadBack {
    Nothing,
    /// Before the first full read. The ids are those of the source and of the file's newest change.
    UpTo {
        source: i64,
        change: i64,
    },
    /// From here on, this copy sees every change itself.
    All,
}

/// What a visit has found for the overview.
#[derive(Default)]
pub(super) struct News {
    pub entries: Vec<Entry>,
    pub trends: Vec<(usize, Vec<ZoneTrend>)>,
}

pub(super) fn visit(path: &Path, sources: &mut [Watched], overview: &Overview) -> Result<News, HistoryError> {
    let (mut file, mut news) = (HistoryFile::open(path)?, News::default());
    let file = file.begin()?;
    let now = Timestamp::now();
    for source in sources.iter_mut().filter(|source| source.is_due(overview)) {
        source.visit(&file, overview, now, &mut news)?;
    }
    file.trim(now)?;
    file.commit().map(|()| news)
}

/// The source's analysis, if it is fit to be saved: of the whole cloud as it is now, and with all the intent.
pub(super) fn current(overview: &Overview, position: usize) -> Option<&Arc<Analysis>> {
    let source = &overview.sources[position];
    let intent_is_tried = overview.intents.iter().all(|intent| intent.import.is_some() || intent.failure.is_some());
    let is_fresh = source.is_synced() && source.failures[ReadKind::Poll as usize].is_none();
    let is_whole = |it: &&Arc<Analysis>| {
        it.estate.extent == Extent::Whole
            && it.estate.cached_machines().is_none()
            && it.used_imports(&overview.imports())
    };
    source.analysis.as_ref().filter(is_whole).filter(|_| is_fresh && intent_is_tried)
}

/// Adds the present use to the file first.
pub(super) fn trends_now(
    file: &Transaction,
    source: &KeptSource,
    analysis: &Analysis,
    now: Timestamp,
) -> Result<Vec<ZoneTrend>, HistoryError> {
    let Some(present) = usage(&analysis.estate, Axis::Zone) else { return Ok(Vec::new()) };
    file.add_usage(source.id, now, &present)?;
    let mut history = file.usage(source.id, now)?;
    history.push((now, present));
    Ok(trends(&history))
}

impl Watched {
    pub fn new(position: usize, source: &Source) -> Watched {
        let recorder = Recorder::of(source);
        Watched { position, recorder, visited: None, trends_at: None, next_entry: 0, read_back: ReadBack::Nothing }
    }

    pub fn is_due(&self, overview: &Overview) -> bool {
        let Some((time, visited)) = &self.visited else { return true };
        let is_news = |analysis: &Arc<Analysis>| {
            Arc::as_ptr(analysis) != visited.as_ptr() || Timestamp::now().duration_since(*time).abs() > VISIT_EVERY
        };
        current(overview, self.position).is_some_and(is_news) || self.own_entries(overview).next().is_some()
    }

    /// The new entries that no comparison of baselines would find, the newest first.
    fn own_entries<'a>(&'a self, overview: &'a Overview) -> impl Iterator<Item = &'a Entry> {
        let new = overview.activity.iter().rev().take_while(|entry| entry.number >= self.next_entry);
        new.map(AsRef::as_ref).filter(|entry| {
            let is_own =
                matches!(entry.change.kind(), ChangeKind::Write | ChangeKind::SourceDown | ChangeKind::SourceUp);
            is_own && !entry.is_from_file && entry.source == self.recorder.name
        })
    }

    fn visit(
        &mut self,
        file: &Transaction,
        overview: &Overview,
        now: Timestamp,
        news: &mut News,
    ) -> Result<(), HistoryError> {
        let (state, current) = (&overview.sources[self.position], current(overview, self.position));
        let synced = state.analysis.as_deref().filter(|_| state.is_synced());
        if let Some(source) = self.recorder.find(file, synced, now)? {
            // Every copy sees a source go down, but only one makes a write.
            let is_writer = self.recorder.is_writer(&source);
            let own = self.own_entries(overview).filter(|it| is_writer || it.change.kind() == ChangeKind::Write);
            file.add(source.id, own.collect::<Vec<_>>().into_iter().rev())?;
            if let Some((analysis, read_at)) = current.zip(state.read_at) {
                self.recorder.record(file, &source, (analysis, read_at), now)?;
                if self.trends_at.is_none_or(|time| now.duration_since(time).abs() > TRENDS_EVERY) {
                    news.trends.push((self.position, trends_now(file, &source, analysis, now)?));
                    self.trends_at = Some(now);
                }
            }
            news.entries.extend(self.read_back(file, &source, overview, now)?);
            let up_to = ReadBack::UpTo { source: source.id, change: file.last_id()? };
            let has_all = current.is_some() || matches!(self.read_back, ReadBack::All);
            self.read_back = if has_all { ReadBack::All } else { up_to };
        }
        self.visited = Some((now, current.map(Arc::downgrade).unwrap_or_default()));
        self.next_entry = overview.activity.back().map_or(0, |last| last.number + 1);
        Ok(())
    }

    /// The entries of the file that the activity lacks.
    fn read_back(
        &self,
        file: &Transaction,
        source: &KeptSource,
        overview: &Overview,
        now: Timestamp,
    ) -> Result<Vec<Entry>, HistoryError> {
        let after_id = match self.read_back {
            ReadBack::All => return Ok(Vec::new()),
            ReadBack::UpTo { source: id, change } if id == source.id => change,
            ReadBack::UpTo { .. } | ReadBack::Nothing => 0,
        };
        let (name, oldest) = (&self.recorder.name, now.checked_sub(HISTORY_KEPT_FOR).unwrap_or(now));
        let is_first_read = |entry: &&Arc<Entry>| entry.source == *name && entry.change.kind() == ChangeKind::Synced;
        let watching_since = overview.activity.iter().find(is_first_read).map_or(now, |entry| entry.time);
        let mut entries = file.entries((source.id, name), after_id, oldest, HISTORY_LIMIT)?;
        entries.retain(|entry| entry.after.unwrap_or(entry.time) < watching_since);
        Ok(entries)
    }
}
