//! Writes one source's changes to the history file.
//!
//! Several copies of placewatch may watch one source. What is written is always the difference from the baseline in
//! the file, so no change is written twice. Only one copy writes at a time, because two copies learn of a change at
//! different moments, and the slower one would seem to undo it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;

use super::analysis::Analysis;
use super::cache_file;
use super::history_file::{HistoryError, KeptSource, Saved, Transaction};
use super::overview::LONGEST_GAP;
use crate::config::{Login, Source};
use crate::estate::Text;
use crate::history::{Baseline, Entry};

/// Another copy takes over from a writer that has saved nothing for this long, as when it is suspended.
const WRITER_LASTS: SignedDuration = SignedDuration::from_secs(60);

static HOST_NAME: LazyLock<String> = LazyLock::new(|| rustix::system::uname().nodename().to_string_lossy().into());

#[derive(Clone)]
pub(super) struct Recorder {
    pub name: Text,
    address: String,
    /// Stands for the credentials, to find the history before the cloud has said whose they are.
    login: String,
    /// What this copy saved last.
    last: Option<(Arc<Analysis>, Saved)>,
}

impl Recorder {
    pub fn of(source: &Source) -> Recorder {
        let address = match &source.login {
            Login::Maas(login) => login.api.to_string(),
            Login::OpenStack(login) => format!("{} {}", login.auth_url, login.region.as_deref().unwrap_or_default()),
        };
        let login = cache_file::path(Path::new(""), source).display().to_string();
        Recorder { name: source.name.clone(), address, login, last: None }
    }

    /// Each account has a history of its own, because each may see other machines.
    pub fn find(
        &self,
        file: &Transaction,
        analysis: Option<&Analysis>,
        now: Timestamp,
    ) -> Result<Option<KeptSource>, HistoryError> {
        let Some(account) = analysis.map(|analysis| &analysis.estate.account) else {
            return file.source_with_login(&self.login);
        };
        let key = json!([self.name, self.address, account.user, account.project]).to_string();
        file.source(&key, &self.login, now).map(Some)
    }

    /// Whether the baseline in the file is the one that this copy saved last.
    pub fn is_writer(&self, source: &KeptSource) -> bool {
        let ours = self.last.as_ref().map(|(_, saved)| (&saved.writer, saved.seen_at.as_microsecond()));
        ours.is_some() && ours == source.saved.as_ref().map(|saved| (&saved.writer, saved.seen_at.as_microsecond()))
    }

    /// `analysis` is of a whole estate, and was true at `read_at`.
    pub fn record(
        &mut self,
        file: &Transaction,
        source: &KeptSource,
        (analysis, read_at): (&Arc<Analysis>, Timestamp),
        now: Timestamp,
    ) -> Result<(), HistoryError> {
        let is_writer = self.is_writer(source);
        let last = self.last.take().filter(|_| is_writer);
        let is_ahead = |saved: &Saved| (read_at..=now).contains(&saved.seen_at) || is_still_writing(saved, now);
        if !is_writer && source.saved.as_ref().is_some_and(is_ahead) {
            return Ok(());
        }
        let saved = Saved { writer: this_copy(), seen_at: read_at, intent: analysis.findings_basis() };
        let (old, mut new) = match last.filter(|(_, before)| before.intent == saved.intent && saved.intent.is_some()) {
            Some((last, _)) if Arc::ptr_eq(&last, analysis) => Default::default(),
            Some((last, _)) => {
                let (old, new) = (last.reviewed(), analysis.reviewed());
                (Baseline::apart_from(old, new), Baseline::apart_from(new, old))
            }
            None => differences(file, source, analysis)?,
        };
        if saved.intent.is_none() {
            new = new.without_findings();
        }
        if let Some(before) = &source.saved {
            let changes = if before.intent == saved.intent {
                new.changes_since(&old, &analysis.estate)
            } else {
                new.clone().without_findings().changes_since(&old.clone().without_findings(), &analysis.estate)
            };
            let after = Some(before.seen_at).filter(|seen_at| !is_writer || now.duration_since(*seen_at) > LONGEST_GAP);
            let entries: Vec<_> = changes.into_iter().map(|it| Entry::new(now, after, &self.name, it)).collect();
            file.add(source.id, &entries)?;
        }
        file.save(source.id, &old, &new, &saved)?;
        self.last = Some((analysis.clone(), saved));
        Ok(())
    }
}

/// The baseline in the file and that of `analysis`, both without the machines that are the same in the two.
fn differences(
    file: &Transaction,
    source: &KeptSource,
    analysis: &Analysis,
) -> Result<(Baseline, Baseline), HistoryError> {
    let mut same = HashSet::default();
    let old = file.baseline(source.id, |saved| {
        saved.unchanged_in(&analysis.estate).map(|machine| same.insert(&machine.id)).is_none()
    })?;
    Ok((old, Baseline::with(analysis.reviewed(), |machine| !same.contains(&machine.id), |_| true)))
}

fn this_copy() -> String {
    format!("{} {}", *HOST_NAME, std::process::id())
}

/// A home folder can be shared between hosts, and a process on another host cannot be looked for.
fn is_still_writing(saved: &Saved, now: Timestamp) -> bool {
    let on_this_host = saved.writer.rsplit_once(' ').filter(|(host, _)| *host == *HOST_NAME);
    let process = on_this_host.and_then(|(_, id)| Pid::from_raw(id.parse().ok().filter(|id| *id > 0)?));
    let has_ended = process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH));
    saved.writer != this_copy() && !has_ended && now.duration_since(saved.seen_at).abs() < WRITER_LASTS
}
