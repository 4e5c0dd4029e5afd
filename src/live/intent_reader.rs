//! Reads one intent file or command.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tokio::sync::{Mutex, watch};

use super::overview::{IntentState, Overview};
use crate::config::{self, IntentSource, Origin};
use crate::estate::{Text, without_secrets_in};
use crate::intent::{Import, MAX_BYTES, is_filtered_command};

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
        let mut import = Import::parse(&name(&source), &text, source.complete, received)?;
        if matches!(&source.origin, Origin::Command { line, .. } if is_filtered_command(line)) {
            import.note_filtered();
        }
        Ok(import)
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

impl IntentReader {
    /// Adds it to the overview as unread.
    pub fn add(source: IntentSource, overview: &watch::Sender<Overview>) -> IntentReader {
        let position = overview.borrow().intents.len();
        let unread = IntentState { name: name(&source), import: None, failure: None };
        overview.send_modify(|overview| overview.intents.push(unread));
        IntentReader { source, position, last_read: Mutex::default() }
    }

    /// Whether it read anything.
    pub async fn refresh(&self, overview: &watch::Sender<Overview>, is_old: impl Fn(Instant) -> bool) -> bool {
        let mut last_read = self.last_read.lock().await;
        let (started, version) = (Instant::now(), version(&self.source));
        let is_current = last_read.is_some_and(|(read_at, seen)| match self.source.origin {
            Origin::File(_) => seen == version,
            Origin::Command { .. } => !is_old(read_at),
        });
        if is_current {
            return false;
        }
        let result = read_intent(self.source.clone()).await;
        *last_read = Some((started, version));
        overview.send_modify(|overview| {
            let state = &mut overview.intents[self.position];
            match result {
                Ok(import) => (state.import, state.failure) = (Some(import), None),
                Err(reason) => state.failure = Some(reason),
            }
        });
        true
    }
}
