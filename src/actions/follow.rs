//! Watches a machine after a write, until it is Ready or gone.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Ending, Item, Operation, Outcome, Stage};
use crate::cloud::{Client, Error, ErrorKind};
use crate::estate::{Machine, Phase, Text, label};

const PATIENCE: Duration = Duration::from_secs(600);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A server whose reply was lost may still be at work, so one look is not enough.
const LOOKS_AFTER_SILENCE: usize = 5;

/// Each look takes one of the `turns`, so that following never holds up the writes still to come.
pub(super) async fn to_its_end(
    client: &Arc<dyn Client>,
    item: &Item,
    turns: &Semaphore,
    cancel: &CancellationToken,
    report: &(dyn Fn(Stage) + Sync),
) -> Outcome {
    let started = Instant::now();
    let mut state = Text::from("not yet read again");
    for pause in [Duration::ZERO].into_iter().chain(pauses()).take_while(|_| started.elapsed() < PATIENCE) {
        report(Stage::Following(state.clone()));
        let look = async {
            sleep(pause).await;
            let _turn = turns.acquire().await;
            client.read_machine(&item.target.id).await
        };
        state = match cancel.run_until_cancelled(look).await {
            Some(Ok(None)) if item.operation != Operation::Release => {
                return Ending::Failed.with("it has since been deleted");
            }
            Some(Ok(None)) => return Ending::Done.with("deleted"),
            Some(Ok(Some(machine))) => match ending(item, &machine) {
                Some(outcome) => return outcome,
                None => machine.server().and_then(|server| server.task.clone()).unwrap_or(machine.status.clone()),
            },
            // A refused login does not mend itself.
            Some(Err(error)) if error.kind == ErrorKind::Login => {
                return Ending::Sent.with(format!("the cloud accepted it, and cannot be read since: {error}"));
            }
            Some(Err(error)) => format!("unreadable: {error}").into(),
            None => break,
        };
    }
    Ending::Sent.with(format!("the cloud accepted it; its state: {state}"))
}

/// After a write with no clear answer, which is never sent again: `Sent` if the machine shows that the cloud acted.
pub(super) async fn find_out(client: &Arc<dyn Client>, item: &Item, error: &Error) -> Outcome {
    let mut truth = String::new();
    for pause in pauses().take(LOOKS_AFTER_SILENCE) {
        sleep(pause).await;
        truth = match client.read_machine(&item.target.id).await {
            Ok(Some(machine)) if !shows_the_write(item, &machine) => {
                format!("it is still {}, in {}", machine.status, label(&machine))
            }
            Ok(_) => return Ending::Sent.with(format!("{error}; but the machine shows that the cloud acted")),
            Err(cause) => format!("it could not be read again ({cause})"),
        };
    }
    Ending::Unknown.with(format!("{error}; {truth}; not sent again"))
}

fn pauses() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(FIRST_PAUSE), |pause| Some((*pause * 2).min(LONGEST_PAUSE)))
}

fn shows_the_write(item: &Item, machine: &Machine) -> bool {
    match (&item.operation, machine.server()) {
        (Operation::Relabel(wanted), _) => wanted.is_on(machine),
        (_, Some(server)) => server.task.as_ref().is_some_and(|task| task.contains("deleting")) || is_deleted(machine),
        (_, None) => machine.owner != item.machine.owner || matches!(machine.phase, Phase::Releasing | Phase::Ready),
    }
}

fn is_deleted(server: &Machine) -> bool {
    server.status.ends_with("DELETED")
}

/// `None` while the cloud is still at it.
fn ending(item: &Item, machine: &Machine) -> Option<Outcome> {
    let status = &machine.status;
    let fault = || machine.fault.as_ref().map_or(status.to_string(), |fault| format!("{status}: {fault}"));
    Some(match (&item.operation, machine.server(), machine.phase) {
        (Operation::Relabel(wanted), ..) if wanted.is_on(machine) => Ending::Done.with(format!("labelled {wanted}")),
        (Operation::Relabel(_), ..) => Ending::Failed.with(format!("it is labelled {}", label(machine))),
        (_, Some(_), _) if is_deleted(machine) => Ending::Done.with(status.to_lowercase().replace('_', "-")),
        (_, Some(server), Phase::Failed) if server.task.is_none() && item.machine.phase != Phase::Failed => {
            Ending::Failed.with(fault())
        }
        (_, Some(_), _) => return None,
        // Erasing can take hours.
        (_, None, Phase::Releasing) if *status == "Disk erasing" => {
            Ending::Done.with("erasing its disks; Ready after that")
        }
        (_, None, Phase::Releasing) => return None,
        (_, None, Phase::Failed) => Ending::Failed.with(fault()),
        (_, None, Phase::Ready | Phase::Preparing) => Ending::Done.with(status.clone()),
        (_, None, _) => {
            let owner = machine.owner.as_deref().unwrap_or("someone");
            Ending::Done.with(format!("released, and already {status} again by {owner}"))
        }
    })
}
