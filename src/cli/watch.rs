//! `placewatch watch`.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::OptionFuture;
use tokio::task::spawn_blocking;

use super::arguments::Watch;
use super::exec::Exec;
use super::output::{Output, Stream};
use super::setup::Setup;
use super::signals;
use super::status::Status;
use crate::estate::words::counted;
use crate::history::ChangeDetail;
use crate::live::{DataOrigin, Listener, Live, Overview, SourceState};
use crate::text::{hung_up, rings_bell};

pub async fn run(Watch { kinds, exec, exec_timeout }: Watch, setup: Setup) -> Result<Status> {
    let (live, output) = (&setup.live, &setup.output);
    if live.overview().sources.iter().any(|source| source.origin == DataOrigin::Snapshot) {
        bail!("a snapshot does not change; use `placewatch check` on it");
    }
    let listen = || {
        let kinds = kinds.kind.clone();
        live.listen(move |change| change.is_chosen_by(&kinds))
    };
    let (mut entries, mut exec) = (listen(), exec.map(|command| Exec::new(command, exec_timeout, listen())));
    let stopped = signals::stopped();

    let passing_on = async {
        let run_all = async { OptionFuture::from(exec.as_mut().map(|it| it.run_all(output))).await.unwrap_or(Ok(())) };
        tokio::try_join!(print_all(&mut entries, output, setup.settings.bell), run_all, warn_of_problems(live, output))
    };
    let mut is_interrupted = false;
    let until_stopped = async {
        tokio::select! {
            passed_on = passing_on => passed_on.map(|_| Status::Error),
            () = stopped => {
                is_interrupted = true;
                Ok(Status::Clean)
            }
            () = reader_gone() => Ok(Status::Clean),
        }
    };
    let result = setup.watching(until_stopped).await;
    // A change may be on its way to the listeners, and has to be counted.
    live.end_listeners();
    if is_interrupted && entries.waiting() > 0 {
        output.warn(&format!("stopped with {} not printed", counted(entries.waiting(), "change")));
    }
    if let Some(count @ 1..) = exec.map(|exec| exec.unfinished()) {
        output.warn(&format!("stopped with {} that the --exec command has not dealt with", counted(count, "change")));
    }
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Status::Clean),
        result => Ok(result?),
    }
}

/// Ends when no source is left to try. The listeners then end too, after the entries that say why.
async fn warn_of_problems(live: &Live, output: &Output) -> io::Result<()> {
    let (mut overviews, mut told) = (live.subscribe(), HashSet::new());
    overviews.mark_changed();
    while overviews.changed().await.is_ok() {
        let overview = overviews.borrow_and_update().clone();
        let current: HashSet<_> = current_problems(&overview).collect();
        for problem in current.difference(&told) {
            output.warn(problem);
        }
        told = current;
        // Only a key press tries a refused login again, and here there are no keys.
        if overview.sources.iter().all(is_given_up) {
            break;
        }
    }
    live.end_listeners();
    Ok(())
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
        let problems = unread.into_iter().chain(gaps).chain(unverified).chain(source.websocket_failure.as_deref());
        problems.map(|problem| format!("{}: {problem}", source.name))
    });
    let of_intent = overview.intents.iter().filter_map(|intent| intent.failure.as_ref());
    let of_history = overview.history_failure.clone().map(|reason| ChangeDetail::HistoryFailed { reason }.to_string());
    let unmatched = overview.unmatched.iter().map(ToString::to_string);
    of_sources.chain(of_intent.map(ToString::to_string)).chain(unmatched).chain(of_history)
}

async fn print_all(entries: &mut Listener, output: &Output, bell: bool) -> io::Result<()> {
    while let Some(entry) = entries.next().await {
        let line = match output.json {
            true => serde_json::to_string(&entry)? + "\n",
            false => output.render(Stream::Out, |page| page.entry(&entry)),
        };
        if bell && rings_bell(&entry) && io::stderr().is_terminal() {
            io::stderr().write_all(b"\x07")?;
        }
        // On another thread, so that a reader that has stalled holds up neither a signal nor the command.
        spawn_blocking(move || io::stdout().write_all(line.as_bytes())).await??;
    }
    Ok(())
}

/// Lets `watch | grep -m1 ...` end with its match, and not with the next change.
async fn reader_gone() {
    while !hung_up() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
