//! Watches a machine after a write, until the cloud has finished.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::operation::{Fate, Operation};
use super::outcome::{Detail, Seen, Stage};
use super::plan::Item;
use crate::cloud::{Client, Error, ErrorKind, Write};
use crate::estate::{self, Machine, Phase, Server, Text};

const LONGEST_WAIT: Duration = Duration::from_secs(600);
pub(super) const LONGEST_MIGRATION: Duration = Duration::from_hours(2);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A server whose reply was lost may still be at work, so one read is not enough.
const READS_AFTER_NO_ANSWER: usize = 5;

/// Is told how far one machine's write has come.
pub(super) type Report<'a> = &'a (dyn Fn(Stage) + Sync);

/// Reads one machine again and again.
pub(super) struct Follower<'a> {
    pub client: &'a Arc<dyn Client>,
    pub id: &'a Text,
    /// Each read waits for a turn, so that following never holds up the writes still to come.
    pub turns: &'a Semaphore,
    pub report: Report<'a>,
}

impl Follower<'_> {
    pub async fn until_released(&self, before: &Machine, fate: Fate, cancel: &CancellationToken) -> Detail {
        let result = |machine: Option<&Machine>| match machine.map(|it| (it, &it.detail)) {
            None => Some(Detail::Deleted),
            Some((machine, estate::Detail::Maas(_))) => release_result(machine, fate),
            Some((machine, estate::Detail::Nova(server))) => delete_result(machine, server, before.phase),
        };
        self.until(result, LONGEST_WAIT, cancel).await
    }

    pub async fn until_labelled(&self, relabel: &Operation, cancel: &CancellationToken) -> Detail {
        let result = |machine: Option<&Machine>| {
            Some(match machine {
                None => Detail::DeletedMeanwhile,
                Some(machine) if let Some(label) = relabel.labels().into_iter().find(|it| it.is_on(machine)) => {
                    Detail::Labelled(label.clone())
                }
                Some(machine) => Detail::LabelledOtherwise { zone: machine.zone.clone(), pool: machine.pool.clone() },
            })
        };
        self.until(result, LONGEST_WAIT, cancel).await
    }

    /// `route` names the two compute services. Nova sets a server's task before it answers, so one with no task is done.
    pub async fn until_moved(&self, (from, to): (&Text, &Text), stops_to_confirm: bool) -> Detail {
        let result = |machine: Option<&Machine>| {
            let Some(machine) = machine else { return Some(Detail::DeletedMeanwhile) };
            let (host, waits) = (machine.host.clone().unwrap_or_default(), awaits_confirmation(machine));
            Some(match () {
                () if machine.phase == Phase::Failed => {
                    Detail::FailedInCloud { status: machine.status.clone(), fault: machine.fault.clone() }
                }
                () if machine.is_moving() && !(waits && stops_to_confirm) => return None,
                () if host == *from => Detail::NotMoved { host },
                () if host != *to => Detail::MovedElsewhere { host },
                () if waits => Detail::AwaitsConfirmation { host },
                () => Detail::Moved { host },
            })
        };
        let longest = if stops_to_confirm { LONGEST_MIGRATION } else { LONGEST_WAIT };
        self.until(result, longest, &CancellationToken::new()).await
    }

    /// `result` gives `None` while the cloud is still at work. It is given `None` once the machine is gone.
    async fn until(
        &self,
        result: impl Fn(Option<&Machine>) -> Option<Detail>,
        longest: Duration,
        cancel: &CancellationToken,
    ) -> Detail {
        let (started, mut seen) = (Instant::now(), Seen::NotYet);
        for pause in [Duration::ZERO].into_iter().chain(pauses()).take_while(|_| started.elapsed() < longest) {
            (self.report)(Stage::Following(seen.clone()));
            let read = async {
                sleep(pause).await;
                let _turn = self.turns.acquire().await;
                self.client.read_machine(self.id).await
            };
            seen = match cancel.run_until_cancelled(read).await {
                Some(Ok(machine)) => match (result(machine.as_deref()), machine) {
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
}

pub(super) fn awaits_confirmation(machine: &Machine) -> bool {
    machine.status == "VERIFY_RESIZE" && machine.server().is_some_and(|server| server.task.is_none())
}

/// A write with no clear answer is never sent again. The machine shows whether the cloud acted.
pub(super) async fn after_no_answer(client: &Arc<dyn Client>, item: &Item, write: &Write, error: Error) -> Detail {
    let mut seen = Seen::NotYet;
    for pause in pauses().take(READS_AFTER_NO_ANSWER) {
        sleep(pause).await;
        seen = match client.read_machine(&item.target.id).await {
            Ok(Some(machine)) if !shows_write(write, item, &machine) => state_of(&machine),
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
    machine.server().and_then(|server| server.task.clone()).map_or(Seen::State(machine.status.clone()), Seen::Task)
}

fn shows_write(write: &Write, item: &Item, machine: &Machine) -> bool {
    match (write, &machine.detail) {
        (Write::Release { .. }, estate::Detail::Nova(server)) => {
            server.task.as_ref().is_some_and(|task| task.contains("deleting")) || is_deleted(machine)
        }
        (Write::Release { .. }, estate::Detail::Maas(_)) => {
            machine.owner != item.machine.owner || matches!(machine.phase, Phase::Releasing | Phase::Ready)
        }
        (Write::Relabel { .. }, _) => item.operation.changes_nothing(machine),
        (Write::Migrate { .. }, _) => machine.is_moving() || machine.host != item.machine.host,
        (Write::ConfirmMigration { .. }, _) => !awaits_confirmation(machine),
        (Write::SetService { .. }, _) => false,
    }
}

fn is_deleted(server: &Machine) -> bool {
    server.status.ends_with("DELETED")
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
