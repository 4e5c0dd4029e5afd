//! Reads intent from files and commands, and again when it may have changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::overview::IntentState;
use super::sources::Live;
use crate::config::{self, IntentSource, Origin};
use crate::estate::{Text, without_secrets_in};
use crate::intent::{Import, MAX_BYTES};

const FILE_CHECK: Duration = Duration::from_secs(1);
/// The only arguments of a command that are ever repeated. Any other may be a secret.
const SUBCOMMANDS: [&str; 4] = ["status", "get", "show", "state"];

/// An intent that can be read again.
pub(super) struct IntentReader {
    source: IntentSource,
    /// In the overview's intents.
    position: usize,
    /// Held during a read, so that an older read never replaces a newer one.
    last_read: Mutex<Option<(Instant, Option<FileVersion>)>>,
}

/// Differs once a file has been written or replaced.
type FileVersion = (u64, u64, i64, i64);

pub async fn read_intent(source: IntentSource) -> Result<Arc<Import>, Text> {
    let read = move || -> anyhow::Result<Import> {
        // The time before the read, because an export that seems older than it is can only give fewer strays.
        let started = Timestamp::now();
        let (received, text) = match &source.origin {
            Origin::File(path) => {
                let modified = fs::metadata(path).and_then(|file| file.modified()).ok();
                let modified = modified.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or(started);
                (modified.min(started), config::read_text(path, MAX_BYTES)?)
            }
            Origin::Command { line, limit, .. } => {
                let output = config::run(line, *limit, MAX_BYTES);
                (started, output.map_err(|error| anyhow::anyhow!("the intent command {}: {error}", name(&source)))?)
            }
        };
        Ok(Import::parse(&name(&source), &text, source.complete, received)?)
    };
    match tokio::task::spawn_blocking(read).await {
        Ok(result) => result.map(Arc::new).map_err(|error| error.to_string().into()),
        Err(error) => Err(error.to_string().into()),
    }
}

/// This name goes into snapshots, the audit log and the comment that MAAS gets.
fn name(source: &IntentSource) -> Text {
    match &source.origin {
        Origin::File(path) => without_secrets_in(&path.display().to_string()),
        Origin::Command { line, .. } => {
            let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c));
            // After a quote or a `$`, there is no telling where a variable's value ends.
            let mut words = line.split_whitespace().take_while(|word| is_plain(word)).skip_while(|it| it.contains('='));
            match (words.next(), words.next().filter(|word| SUBCOMMANDS.contains(word))) {
                (Some(program), Some(subcommand)) => format!("`{program} {subcommand}`").into(),
                (Some(program), None) => format!("`{program}`").into(),
                (None, _) => "the --intent-cmd output".into(),
            }
        }
    }
}

/// A pipe has none. It can be read only once.
fn version(source: &IntentSource) -> Option<FileVersion> {
    let Origin::File(path) = &source.origin else { return None };
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

impl Live {
    fn add_intent(&self, source: IntentSource) -> Arc<IntentReader> {
        let position = self.0.overview.borrow().intents.len();
        let unread = IntentState { name: name(&source), import: None, failure: None };
        self.0.overview.send_modify(|overview| overview.intents.push(unread));
        let reader = Arc::new(IntentReader { source, position, last_read: Mutex::default() });
        self.0.intents.send_modify(|readers| readers.push(reader.clone()));
        reader
    }

    /// Reads each now, for a command. Gives the first failure.
    pub async fn read_intents(&self, sources: Vec<IntentSource>) -> Result<(), Text> {
        sources.into_iter().for_each(|source| drop(self.add_intent(source)));
        self.refresh_intents(Duration::ZERO).await?;
        self.publish_all().await;
        Ok(())
    }

    /// Reads the files that have changed, and runs the commands whose last run started more than `max_age` ago.
    pub async fn refresh_intents(&self, max_age: Duration) -> Result<(), Text> {
        let (readers, asked) = (self.0.intents.borrow().clone(), Instant::now());
        let is_old = |started: Instant| asked.saturating_duration_since(started) > max_age;
        join_all(readers.iter().map(|reader| self.refresh(reader, is_old))).await;
        self.overview().intents.into_iter().find_map(|intent| intent.failure).map_or(Ok(()), Err)
    }

    /// Whether it read anything.
    async fn refresh(&self, reader: &IntentReader, is_old: impl Fn(Instant) -> bool) -> bool {
        let mut last_read = reader.last_read.lock().await;
        let (started, version) = (Instant::now(), version(&reader.source));
        let is_current = last_read.is_some_and(|(read_at, seen)| match reader.source.origin {
            Origin::File(_) => seen == version,
            Origin::Command { .. } => !is_old(read_at),
        });
        if is_current {
            return false;
        }
        let result = read_intent(reader.source.clone()).await;
        *last_read = Some((started, version));
        self.0.overview.send_modify(|overview| {
            let state = &mut overview.intents[reader.position];
            match result {
                Ok(import) => (state.import, state.failure) = (Some(import), None),
                Err(reason) => state.failure = Some(reason),
            }
        });
        true
    }

    pub(super) fn follow_intent(&self, source: IntentSource) -> impl Future<Output = ()> + use<> {
        let pause = match source.origin {
            Origin::File(_) => FILE_CHECK,
            Origin::Command { every, .. } => every,
        };
        let (live, reader) = (self.clone(), self.add_intent(source));
        async move {
            loop {
                if live.refresh(&reader, |_| true).await {
                    live.publish_all().await;
                }
                tokio::time::sleep(pause).await;
            }
        }
    }
}
