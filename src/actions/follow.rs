//! Watches a machine after a write, until the cloud has finished.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::operation::{Fate, Operation};
use super::outcome::{Detail, Seen, Stage};
use super::plan::Item;
use crate::cloud::{Client, Error, ErrorKind};
use crate::estate::{self, Machine, Phase, Server};

const LONGEST_WAIT: Duration = Duration::from_secs(600);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A server whose reply was lost may still be at work, so one read is not enough.
const READS_AFTER_NO_ANSWER: usize = 5;

/// Each read waits for one of the `turns`, so that following never holds up the writes still to come.
pub(super) async fn to_its_end(
    client: &Arc<dyn Client>,
    item: &Item,
    turns: &Semaphore,
    cancel: &CancellationToken,
    report: &(dyn Fn(Stage) + Sync),
) -> Detail {
    let (started, mut seen) = (Instant::now(), Seen::NotYet);
    for pause in [Duration::ZERO].into_iter().chain(pauses()).take_while(|_| started.elapsed() < LONGEST_WAIT) {
        report(Stage::Following(seen.clone()));
        let read = async {
            sleep(pause).await;
            let _turn = turns.acquire().await;
            client.read_machine(&item.target.id).await
        };
        seen = match cancel.run_until_cancelled(read).await {
            Some(Ok(machine)) => match (result(item, machine.as_deref()), machine) {
                (Some(detail), _) => return detail,
                (None, machine) => machine.map_or(Seen::NotYet, |machine| state_of(&machine)),
            },
            // A refused login would be refused again.
            Some(Err(error)) if error.kind == ErrorKind::Login => return Detail::UnderWay(Seen::Unreadable(error)),
            Some(Err(error)) => Seen::Unreadable(error),
            None => break,
        };
    }
    Detail::UnderWay(seen)
}

/// A write with no clear answer is never sent again. The machine shows whether the cloud acted.
pub(super) async fn after_no_answer(client: &Arc<dyn Client>, item: &Item, error: Error) -> Detail {
    let mut seen = Seen::NotYet;
    for pause in pauses().take(READS_AFTER_NO_ANSWER) {
        sleep(pause).await;
        seen = match client.read_machine(&item.target.id).await {
            Ok(Some(machine)) if !shows_the_write(item, &machine) => state_of(&machine),
            Ok(_) => return Detail::ActedDespite(error),
            Err(cause) => Seen::Unreadable(cause),
        };
    }
    Detail::NoClearAnswer { error, seen }
}

fn pauses() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(FIRST_PAUSE), |pause| Some((*pause * 2).min(LONGEST_PAUSE)))
}

fn state_of(machine: &Machine) -> Seen {
    Seen::State(machine.server().and_then(|server| server.task.clone()).unwrap_or(machine.status.clone()))
}

fn shows_the_write(item: &Item, machine: &Machine) -> bool {
    match (&item.operation, &machine.detail) {
        (Operation::Release(_), estate::Detail::Nova(server)) => {
            server.task.as_ref().is_some_and(|task| task.contains("deleting")) || is_deleted(machine)
        }
        (Operation::Release(_), estate::Detail::Maas(_)) => {
            machine.owner != item.machine.owner || matches!(machine.phase, Phase::Releasing | Phase::Ready)
        }
        (Operation::Relabel(wanted), _) => wanted.is_on(machine),
        (Operation::RelabelEither { .. }, _) => false,
    }
}

fn is_deleted(server: &Machine) -> bool {
    server.status.ends_with("DELETED")
}

/// `None` while the cloud is still at work. `machine` is `None` once it is gone.
fn result(item: &Item, machine: Option<&Machine>) -> Option<Detail> {
    match (&item.operation, machine) {
        (Operation::Release(_), None) => Some(Detail::Deleted),
        (Operation::Release(fate), Some(machine)) => match &machine.detail {
            estate::Detail::Maas(_) => release_result(machine, *fate),
            estate::Detail::Nova(server) => delete_result(machine, server, item.machine.phase),
        },
        (Operation::Relabel(wanted), Some(machine)) if wanted.is_on(machine) => Some(Detail::Labelled(wanted.clone())),
        (Operation::Relabel(_) | Operation::RelabelEither { .. }, Some(machine)) => {
            Some(Detail::LabelledOtherwise { zone: machine.zone.clone(), pool: machine.pool.clone() })
        }
        (Operation::Relabel(_) | Operation::RelabelEither { .. }, None) => Some(Detail::DeletedMeanwhile),
    }
}

fn release_result(machine: &Machine, fate: Fate) -> Option<Detail> {
    let status = machine.status.clone();
    match machine.phase {
        Phase::Releasing => (status == "Disk erasing").then_some(Detail::Erasing { then: fate }),
        Phase::Failed => Some(Detail::FailedInCloud { status, fault: machine.fault.clone() }),
        Phase::Ready | Phase::Preparing => Some(Detail::Reached { status }),
        Phase::Allocated | Phase::Deploying | Phase::Running | Phase::Stopped => {
            Some(Detail::TakenAgain { status, owner: machine.owner.clone() })
        }
    }
}

fn delete_result(machine: &Machine, server: &Server, phase_before: Phase) -> Option<Detail> {
    let status = machine.status.clone();
    if is_deleted(machine) {
        return Some(Detail::Reached { status: status.to_lowercase().replace('_', "-").into() });
    }
    let has_just_failed = machine.phase == Phase::Failed && server.task.is_none() && phase_before != Phase::Failed;
    has_just_failed.then(|| Detail::FailedInCloud { status, fault: machine.fault.clone() })
}
