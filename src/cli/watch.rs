//! `placewatch watch`.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};

use super::output::{Output, Stream};
use super::setup::Setup;
use super::signals;
use super::status::Status;
use crate::live::{DataOrigin, Entry, Overview, SourceState};

use crate::text::hung_up;
use crate::text::rings_bell;

pub async fn run(setup: Setup) -> Result<Status> {
    let (live, output) = (&setup.live, &setup.output);
    if live.overview().sources.iter().any(|source| source.origin == DataOrigin::Snapshot) {
        bail!("a snapshot does not change; use `placewatch check` on it");
    }
    let (mut entries, mut overviews) = (live.listen(|_| true), live.subscribe());
    let _polling = live.watch(setup.settings.interval, setup.settings.intents.clone());
    overviews.mark_changed();
    let mut told = HashSet::new();
    let mut stop = pin!(signals::stopped());
    let mut unread = pin!(reader_gone());
    loop {
        tokio::select! {
            Some(entry) = entries.next() => match print(&entry, output, setup.settings.bell) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Status::Clean),
                result => result?,
            },
            Ok(()) = overviews.changed() => {
                let overview = overviews.borrow_and_update().clone();
                let current: HashSet<_> = current_problems(&overview).collect();
                for problem in current.difference(&told) {
                    output.warn(problem);
                }
                told = current;
                // Only a key press tries a refused login again, and here there are no keys.
                if overview.sources.iter().all(is_given_up) {
                    // The entries that are still queued say why.
                    while entries.waiting() > 0 && let Some(entry) = entries.next().await {
                        print(&entry, output, setup.settings.bell)?;
                    }
                    return Ok(Status::Error);
                }
            }
            () = &mut stop => return Ok(Status::Clean),
            () = &mut unread => return Ok(Status::Clean),
        }
    }
}

fn is_given_up(source: &SourceState) -> bool {
    source.failure().is_some_and(|failure| failure.retry_at.is_none())
}

/// What the activity does not show: why a source has never been read, what is hidden, and intent that cannot be used.
fn current_problems(overview: &Overview) -> impl Iterator<Item = String> {
    let of_sources = overview.sources.iter().flat_map(|source| {
        let unread = source
            .failure()
            .filter(|failure| !source.is_synced() || failure.retry_at.is_none())
            .map(|failure| failure.reason.as_str());
        let gaps = source.analysis.iter().flat_map(|analysis| &analysis.estate.gaps).map(|gap| gap.text.as_str());
        let unverified = source.unverified.then_some("its TLS certificate is not verified");
        unread.into_iter().chain(gaps).chain(unverified).map(|problem| format!("{}: {problem}", source.name))
    });
    let of_intent = overview.intents.iter().filter_map(|intent| intent.failure.as_ref());
    of_sources.chain(of_intent.map(ToString::to_string)).chain(overview.unmatched.iter().map(ToString::to_string))
}

fn print(entry: &Entry, output: &Output, bell: bool) -> io::Result<()> {
    let line = if output.json {
        serde_json::to_string(entry)? + "\n"
    } else {
        output.render(Stream::Out, |page| page.entry(entry))
    };
    if bell && rings_bell(entry) && io::stderr().is_terminal() {
        io::stderr().write_all(b"\x07")?;
    }
    io::stdout().write_all(line.as_bytes())
}

/// Lets `watch | grep -m1 ...` end with its match, and not with the next change.
async fn reader_gone() {
    while !hung_up() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
