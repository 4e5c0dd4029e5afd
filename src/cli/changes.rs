//! `placewatch changes`.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::arguments::{Changes, Options};
use super::output::Stream;
use super::purpose::Purpose;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::estate::{Estate, Text};
use crate::findings::Review;
use crate::history::{Entry, Selector, ZoneTrend, changes};
use crate::live::{Live, Overview, Snapshot, SourceHistory, SourceState};
use crate::text::page::Page;
use crate::text::{Incomparable, PLAIN};

#[derive(Serialize)]
struct Report {
    /// Whether every source was read, with nothing hidden, and could be compared.
    complete: bool,
    since: Timestamp,
    changes: Vec<Entry>,
    sources: Vec<Value>,
    notices: Vec<String>,
}

impl Report {
    fn print(mut self, kinds: &[Selector], setup: &Setup, more: impl FnOnce(&mut Page)) -> Result<Status> {
        self.changes.retain(|entry| entry.change.is_chosen_by(kinds));
        self.changes.sort_by_key(|entry| entry.time);
        if setup.output.json {
            setup.output.document(&self)?;
        } else {
            setup.output.page(Stream::Out, |page| {
                self.changes.iter().for_each(|entry| page.entry(entry));
                page.gap();
                self.summarise(page);
                more(page);
            })?;
        }
        setup.output.warn_about(&setup.live.overview());
        self.notices.iter().for_each(|notice| setup.output.warn(notice));
        Ok(if self.complete { Status::Clean } else { Status::Error })
    }

    fn summarise(&self, page: &mut Page) {
        let (count, since) = (counted(self.changes.len(), "change"), self.since);
        match (self.complete, self.notices.is_empty()) {
            (true, true) => page.say(page.theme.title, &format!("{count} since {since:.0}.")),
            (true, false) => page.say(page.theme.title, &format!("{count} known since {since:.0}.")),
            (false, _) => page.say(page.theme.warning, &format!("Not complete: {count} known since {since:.0}.")),
        }
    }
}

pub async fn run(asked: Changes, mut options: Options) -> Result<Status> {
    let kinds = &asked.kinds.kind;
    let Some(old) = &asked.old else {
        return from_history(asked.since, kinds, Setup::new(&options, Purpose::Read).await?).await;
    };
    if asked.new.is_some() && (options.demo || options.snapshot.is_some()) {
        bail!("with two snapshots to compare, --demo and --snapshot have no use; leave them out");
    }
    options.snapshot = asked.new.or(options.snapshot);
    let purpose = if options.snapshot.is_some() && options.overrides().intents.is_empty() {
        Purpose::CompareSnapshots
    } else {
        Purpose::Read
    };
    from_snapshot(old, &options.source, kinds, Setup::new(&options, purpose).await?).await
}

/// Brings the history up to date first.
async fn from_history(since: Timestamp, kinds: &[Selector], setup: Setup) -> Result<Status> {
    let Some(path) = &setup.history else {
        bail!("no history is kept for the demo or a snapshot; compare two snapshots with: placewatch changes OLD NEW");
    };
    let read_at = Timestamp::now();
    setup.live.read(&Need::Everything).await;
    let histories = setup.live.history_since(path, read_at, since).map_err(|failure| anyhow!("{failure}"))?;
    let notice = |history: &SourceHistory| {
        let problem = match history.kept_since {
            None => Incomparable::NoHistory,
            Some(start) if start >= read_at => Incomparable::HistoryStartsNow,
            Some(start) if start > since => Incomparable::HistoryStarts(start),
            Some(_) => return None,
        };
        Some(format!("{}: {problem}", history.source))
    };
    let source = |it: &SourceHistory| json!({"source": it.source, "kept_since": it.kept_since, "trends": it.trends});
    let (notices, sources) = (histories.iter().filter_map(notice).collect(), histories.iter().map(source).collect());
    let (changes, trends): (Vec<_>, Vec<_>) =
        histories.into_iter().map(|it| (it.entries, (it.source, it.trends))).unzip();
    let complete = setup.live.overview().is_complete();
    let report = Report { complete, since, changes: changes.into_iter().flatten().collect(), sources, notices };
    report.print(kinds, &setup, |page| {
        let has_line = |zone: &ZoneTrend| zone.resources.iter().any(|trend| trend.samples.len() > 2);
        for (source, zones) in trends.iter().filter(|(_, zones)| kinds.is_empty() && zones.iter().any(has_line)) {
            page.gap();
            page.line([page.theme.title.of(source), PLAIN.of("  use by zone")]);
            page.indented(|page| page.trends(zones));
        }
    })
}

/// Between a snapshot and the sources of `setup`, which may be a snapshot too. `chosen` is what `--source` named.
async fn from_snapshot(old: &Path, chosen: &[String], kinds: &[Selector], setup: Setup) -> Result<Status> {
    let mut snapshot = Snapshot::read(old)?;
    let (since, is_chosen) = (snapshot.taken, |name: &Text| chosen.is_empty() || chosen.iter().any(|it| *name == **it));
    snapshot.estates.retain(|estate| is_chosen(&estate.source));
    snapshot.unread.retain(|source| is_chosen(&source.name));
    let before = Live::open(snapshot).overview();
    setup.live.read(&Need::Everything).await;
    let now = setup.live.overview();
    let time = now.sources.iter().filter_map(|source| source.read_at).max().unwrap_or(since);
    if time < since {
        bail!("{} is the newer of the two; give the older snapshot first", old.display());
    }
    let complete = before.is_complete() && now.is_complete();
    let mut report = Report { complete, since, changes: Vec::new(), sources: Vec::new(), notices: Vec::new() };
    for name in now.sources.iter().chain(&before.sources).map(|source| &source.name).unique() {
        let problems = compare(named(&before, name), named(&now, name), time, &mut report).unwrap_or_else(|problem| {
            report.complete = false;
            vec![problem]
        });
        report.notices.extend(problems.iter().map(|problem| format!("{name}: {problem}")));
    }
    report.print(kinds, &setup, |_| {})
}

fn named<'a>(overview: &'a Overview, name: &Text) -> Option<&'a SourceState> {
    overview.sources.iter().find(|source| source.name == *name)
}

/// Adds one source's changes to the report. Gives what limits them, or else why there are none.
fn compare(
    old: Option<&SourceState>,
    new: Option<&SourceState>,
    time: Timestamp,
    report: &mut Report,
) -> Result<Vec<Incomparable>, Incomparable> {
    let before = old.and_then(|source| source.analysis.as_ref()).ok_or(Incomparable::NotInOld)?;
    let new = new.filter(|source| source.is_synced() && source.failure().is_none()).ok_or(Incomparable::NotInNew)?;
    let now = new.analysis.as_ref().ok_or(Incomparable::NotInNew)?;
    let account = |estate: &Estate| (estate.kind(), estate.account.user.clone(), estate.account.project.clone());
    let both_see_all =
        before.estate.is_complete() && now.estate.is_complete() && before.estate.kind() == now.estate.kind();
    if !both_see_all && account(&before.estate) != account(&now.estate) {
        return Err(Incomparable::OtherAccount);
    }
    let mut problems = before.estate.gaps.iter().map(|gap| Incomparable::GapInOld(gap.text.clone())).collect_vec();
    let found = if before.findings_basis() == now.findings_basis() {
        changes(before.reviewed(), now.reviewed())
    } else {
        problems.push(Incomparable::OtherIntent);
        changes((&before.estate, &Review::default()), (&now.estate, &Review::default()))
    };
    report.changes.extend(found.into_iter().map(|change| Entry::new(time, Some(report.since), &new.name, change)));
    report.sources.push(json!({"source": new.name}));
    Ok(problems)
}
