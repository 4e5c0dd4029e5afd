//! Keeps the history file up to date, and brings what it holds into the overview.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::task::{JoinSet, spawn_blocking};

use super::history_file::{HISTORY_KEPT_FOR, HistoryError, HistoryFile};
use super::history_visit::{News, Watched, current, trends_now, visit};
use super::sources::Live;
use crate::estate::Text;
use crate::history::{Change, ChangeDetail, Entry, ZoneTrend};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What the file holds about one source.
pub struct SourceHistory {
    pub source: Text,
    /// `None` if nothing is kept.
    pub kept_since: Option<Timestamp>,
    pub entries: Vec<Entry>,
    pub trends: Vec<ZoneTrend>,
}

#[derive(Debug)]
pub struct HistoryFailure {
    pub path: PathBuf,
    pub error: HistoryError,
}

/// Keeps the history until it is dropped.
pub struct HistoryTask(#[expect(dead_code, reason = "held for its drop")] JoinSet<()>);

impl Live {
    /// For a command. Records what has changed, after a read that began at `read_at`, and gives all that is kept
    /// from `since` on.
    pub fn history_since(
        &self,
        path: &Path,
        read_at: Timestamp,
        since: Timestamp,
    ) -> Result<Vec<SourceHistory>, HistoryFailure> {
        let (overview, now) = (self.overview(), Timestamp::now());
        let oldest = now.checked_sub(HISTORY_KEPT_FOR).unwrap_or(since);
        let read = || {
            let (mut file, mut found) = (HistoryFile::open(path)?, Vec::new());
            let file = file.begin()?;
            for Watched { position, mut recorder, .. } in self.watched() {
                let (current, name) = (current(&overview, position), recorder.name.clone());
                let mut history = SourceHistory { source: name, kept_since: None, entries: vec![], trends: vec![] };
                if let Some(source) = recorder.find(&file, current.map(AsRef::as_ref), now)? {
                    if let Some(analysis) = current {
                        recorder.record(&file, &source, (analysis, read_at), now)?;
                        history.trends = trends_now(&file, &source, analysis, now)?;
                    }
                    file.trim(now)?;
                    history.entries = file.entries((source.id, &recorder.name), 0, since, usize::MAX)?;
                    history.kept_since = file.kept_since(source.id)?.map(|time| time.max(oldest));
                }
                found.push(history);
            }
            file.commit().map(|()| found)
        };
        read().map_err(|error| HistoryFailure { path: path.into(), error })
    }

    /// Fills the activity from the file, and from then on writes each change to it. No poll waits for this.
    pub fn keep_history(&self, path: PathBuf) -> HistoryTask {
        let (live, mut task) = (self.clone(), JoinSet::new());
        task.spawn(async move {
            let (mut overviews, mut watched) = (live.subscribe(), live.watched());
            overviews.mark_changed();
            while overviews.changed().await.is_ok() {
                let overview = overviews.borrow_and_update().clone();
                if !watched.iter().any(|source| source.is_due(&overview)) {
                    continue;
                }
                let (path, mut next) = (path.clone(), watched.clone());
                let visit = move || match visit(&path, &mut next, &overview) {
                    Ok(news) => Ok((next, news)),
                    Err(error) => Err(HistoryFailure { path, error }),
                };
                match spawn_blocking(visit).await {
                    Ok(Ok((next, news))) => {
                        watched = next;
                        live.show(news);
                    }
                    Ok(Err(failure)) => {
                        live.show_failure(&failure);
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                    Err(_) => return,
                }
            }
        });
        HistoryTask(task)
    }

    fn watched(&self) -> Vec<Watched> {
        let sources = self.0.connections.iter().enumerate();
        sources.filter_map(|(position, it)| Some(Watched::new(position, it.configured.as_ref()?))).collect()
    }

    fn show(&self, news: News) {
        self.0.overview.send_if_modified(|overview| {
            let is_new =
                overview.history_failure.take().is_some() | !(news.entries.is_empty() && news.trends.is_empty());
            for entry in news.entries.into_iter().sorted_by_key(|entry| entry.time) {
                overview.log(entry);
            }
            for (source, trends) in news.trends {
                overview.sources[source].trends = trends.into();
            }
            is_new
        });
    }

    fn show_failure(&self, failure: &HistoryFailure) {
        let reason = Text::from(failure.to_string());
        self.0.overview.send_modify(|overview| {
            let is_new = overview.history_failure.replace(reason.clone()).is_none();
            if let Some(source) = overview.sources.first().filter(|_| is_new) {
                let change = Change::of_source(ChangeDetail::HistoryFailed { reason });
                overview.log(Entry::new(Timestamp::now(), None, &source.name, change));
            }
        });
    }
}
