//! Reads intent from files and commands, and again when it may have changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{IntentState, Live};
use crate::config::{self, IntentSource, Origin};
use crate::estate::Text;
use crate::intent::{Import, MAX_BYTES};

const FILE_CHECK: Duration = Duration::from_secs(1);

pub async fn read_intent(source: IntentSource) -> Result<Arc<Import>, Text> {
    let read = move || -> anyhow::Result<Import> {
        // Taken before the read: an export that seems older than it is can only make fewer strays.
        let started = Timestamp::now();
        let (taken, text) = match &source.origin {
            Origin::File(path) => {
                let modified = fs::metadata(path).and_then(|file| file.modified()).ok();
                let taken = modified.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or(started);
                (taken.min(started), config::read_text(path, MAX_BYTES)?)
            }
            Origin::Command { line, limit, .. } => (
                started,
                config::run(line, *limit, MAX_BYTES)
                    .map_err(|error| anyhow::anyhow!("the intent command {}: {error}", name(&source)))?,
            ),
        };
        Ok(Import::parse(&name(&source), &text, source.complete, taken)?)
    };
    match tokio::task::spawn_blocking(read).await {
        Ok(result) => result.map(Arc::new).map_err(|error| error.to_string().into()),
        Err(error) => Err(error.to_string().into()),
    }
}

/// A command's arguments may hold a secret, so only its first words name it.
fn name(source: &IntentSource) -> Text {
    match &source.origin {
        Origin::File(path) => path.display().to_string().into(),
        Origin::Command { line, .. } => {
            let words = line.split_whitespace().skip_while(|word| word.contains('='));
            let words: Vec<_> = words.take_while(|word| !word.starts_with(['-', '\'', '"'])).take(2).collect();
            format!("`{}`", words.join(" ")).into()
        }
    }
}

/// Differs once a file has been written or replaced. A pipe can be read only once, so it never differs.
fn version(source: &IntentSource) -> Option<(u64, u64, i64, i64)> {
    let Origin::File(path) = &source.origin else { return None };
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

impl Live {
    pub(super) fn follow_intent(&self, source: IntentSource) -> impl Future<Output = ()> + use<> {
        let position = self.0.overview.borrow().intents.len();
        let unread = IntentState { name: name(&source), import: None, failure: None };
        self.0.overview.send_modify(|overview| overview.intents.push(unread));
        let live = self.clone();
        async move {
            loop {
                let seen = version(&source);
                let result = read_intent(source.clone()).await;
                live.0.overview.send_modify(|overview| {
                    let state = &mut overview.intents[position];
                    match result {
                        Ok(import) => (state.import, state.failure) = (Some(import), None),
                        Err(reason) => state.failure = Some(reason),
                    }
                });
                live.compose_all().await;
                match &source.origin {
                    Origin::Command { every, .. } => tokio::time::sleep(*every).await,
                    Origin::File(_) => {
                        while version(&source) == seen {
                            tokio::time::sleep(FILE_CHECK).await;
                        }
                    }
                }
            }
        }
    }
}
