//! What the writes of one run share, and the sending of one write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::audit::Attempt;
use super::follow;
use super::operation::{Operation, Target, Verb};
use super::outcome::{Detail, Outcome};
use super::plan::{Item, Options};
use super::planning::Actions;
use super::refusal::{Reason, Unread};
use crate::cloud::{Client, Write, WriteError};
use crate::estate::{CloudKind, Text};
use crate::live::Live;
use crate::placement::planner::moves::Method;

/// With the one read that follows sent writes, this makes a client's default limit of requests.
/// So a write does not wait in a queue after its last check.
/// It is also the number of migrations under way at once.
const WRITES_AT_ONCE: usize = 3;
/// In a long batch, an intent command is run again when its output is this old.
const INTENT_LASTS: Duration = Duration::from_secs(10);

pub(super) struct Batch<'a> {
    pub verb: Verb,
    pub options: Options,
    pub cancel: &'a CancellationToken,
    pub writing: Semaphore,
    pub following: Semaphore,
    confirmed_at: Instant,
}

/// A write that is in the audit log, with the cloud's first answer.
pub(super) struct Sent {
    attempt: Attempt,
    pub outcome: Outcome,
}

impl<'a> Batch<'a> {
    pub fn new(verb: Verb, options: Options, cancel: &'a CancellationToken) -> Batch<'a> {
        let (writing, following) = (Semaphore::new(WRITES_AT_ONCE), Semaphore::new(1));
        Batch { verb, options, cancel, writing, following, confirmed_at: Instant::now() }
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Detail> {
        self.cancel.run_until_cancelled(work).await.filter(|_| !self.cancel.is_cancelled()).ok_or(Detail::Cancelled)
    }

    pub async fn refresh_intents(&self, live: &Live) -> Result<(), Unread> {
        live.refresh_intents(INTENT_LASTS.min(self.confirmed_at.elapsed())).await.map_err(Unread::Intent)
    }
}

impl Actions {
    pub(super) fn client_for(&self, target: &Target) -> Result<&Arc<dyn Client>, Detail> {
        self.live.client(target.source).ok_or(Detail::NotSent(Unread::Snapshot.into()))
    }

    pub(super) fn write_for(&self, item: &Item, options: &Options) -> Result<Write, Reason> {
        let id = item.target.id.clone();
        match &item.operation {
            Operation::Release(_) => {
                let finding = item.findings.first().map_or("no finding".into(), ToString::to_string);
                let reasons = options.comment.iter().map(Text::as_str).chain([finding.as_str()]).join("; ");
                let comment = format!("released by {} with placewatch; {reasons}", self.local.user).into();
                Ok(Write::Release {
                    id,
                    comment,
                    erase: options.erase.filter(|_| item.machine.cloud() == CloudKind::Maas),
                })
            }
            Operation::Relabel(label) => {
                let pool = item.operation.changes_pool(&item.machine).then(|| label.pool.clone());
                Ok(Write::Relabel { id, zone: label.zone.clone(), pool })
            }
            Operation::Migrate(planned) => {
                Ok(Write::Migrate { id, host: planned.service.clone(), is_live: planned.how == Method::Live })
            }
            Operation::FinishMigration(_) => Ok(Write::ConfirmMigration { id }),
            Operation::RelabelEither { record, machine } => {
                Err(Reason::PlaceNotChosen { record: record.clone(), machine: machine.clone() })
            }
        }
    }

    /// Logs the write, sends it once, and logs the answer. An error when nothing was sent.
    pub(super) async fn send(
        &self,
        client: &Arc<dyn Client>,
        item: &Item,
        cloud_user: &Text,
        write: &Write,
    ) -> Result<Sent, Detail> {
        let attempt = Attempt::on_machine(&self.local, cloud_user, item, write);
        self.audit.before(&attempt).await.map_err(Detail::AuditLogFailed)?;
        let mut outcome = Outcome::from(match client.write(write).await {
            Ok(()) => Detail::Accepted,
            Err(WriteError::Refused(error)) => Detail::Rejected(error),
            Err(WriteError::Unknown(error)) => follow::after_no_answer(client, item, write, error).await,
        });
        outcome.unlogged = self.audit.after(&attempt, &outcome).await.err();
        Ok(Sent { attempt, outcome })
    }
}

impl Sent {
    /// Logs how the write ended.
    pub async fn close(self, actions: &Actions, outcome: Outcome) -> Outcome {
        let unlogged = actions.audit.after(&self.attempt, &outcome).await.err();
        Outcome { unlogged: unlogged.or(outcome.unlogged), ..outcome }
    }
}
