//! Carries out a confirmed plan. For each machine: read again, log, write once, log, follow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

use super::audit::Attempt;
use super::compute::hosts_named_like;
use super::operation::{Operation, Verb};
use super::outcome::{Detail, Ending, Outcome, Stage};
use super::plan::{Confirmed, Item, Options};
use super::planning::Actions;
use super::refusal::{Reason, Unread};
use super::{difference, follow, reading};
use crate::cloud::{Client, Error, Refresh, Write, WriteError};
use crate::estate::{CloudKind, Estate, Text};
use crate::history::{Change, ChangeDetail};

/// With one more for following, this is a client's default limit, so a write does not queue after its last read.
const WRITES_AT_ONCE: usize = 3;
/// In a long batch, an intent command is run again when its output is this old.
const INTENT_LASTS: Duration = Duration::from_secs(10);

/// What the machines of one run share.
struct Batch<'a> {
    verb: Verb,
    options: Options,
    confirmed_at: Instant,
    cancel: &'a CancellationToken,
    writing: Semaphore,
    following: Semaphore,
    /// For each source, the one read of every host, where the plan's read has grown old.
    hosts: Vec<OnceCell<Result<(), Error>>>,
}

impl Actions {
    /// Gives an outcome for each item, in order. `cancel` stops what has not been sent, and the following of what has.
    pub async fn run(
        &self,
        Confirmed { plan, options, asked }: Confirmed,
        cancel: &CancellationToken,
        report: &(dyn Fn(usize, Stage) + Sync),
    ) -> Vec<Outcome> {
        let needs_hosts = asked && plan.verb.destroys();
        let batch = &Batch {
            verb: plan.verb,
            options,
            confirmed_at: Instant::now(),
            cancel,
            writing: Semaphore::new(WRITES_AT_ONCE),
            following: Semaphore::new(1),
            hosts: vec![OnceCell::new_with((!needs_hosts).then_some(Ok(()))); self.live.overview().sources.len()],
        };
        let runs = plan.items.iter().enumerate().map(|(position, item)| async move {
            let report = |stage| report(position, stage);
            let outcome = self.carry_out(batch, item, &report).await.unwrap_or_else(Outcome::from);
            self.live.publish(item.target.source).await;
            let (verb, Item { machine, .. }) = (batch.verb.word_on(item.machine.cloud()), item);
            let detail = ChangeDetail::Write {
                action: verb.into(),
                outcome: outcome.ending.word().into(),
                report: outcome.to_string().into(),
            };
            self.live.note(&item.source, Change::of(&machine.id, &machine.name, detail));
            report(Stage::Ended(outcome.clone()));
            outcome
        });
        join_all(runs).await
    }

    /// An error when nothing was sent.
    async fn carry_out(
        &self,
        batch: &Batch<'_>,
        item: &Item,
        report: &(dyn Fn(Stage) + Sync),
    ) -> Result<Outcome, Detail> {
        let slot = batch.writing.acquire().await;
        report(Stage::Checking);
        let client = self.live.client(item.target.source).ok_or(Detail::NotSent(Unread::Snapshot.into()))?;
        let checked = batch.cancel.run_until_cancelled(self.check(batch, client, item)).await;
        let checked = checked.filter(|_| !batch.cancel.is_cancelled()).ok_or(Detail::Cancelled)?;
        let cloud_user = checked.map_err(Detail::NotSent)?;

        let write = self.write_for(item, &batch.options).map_err(Detail::NotSent)?;
        let attempt = Attempt::new(&self.local, cloud_user, item, &write);
        self.audit.before(&attempt).await.map_err(Detail::AuditLogFailed)?;
        let mut outcome = Outcome::from(match client.write(&write).await {
            Ok(()) => Detail::Accepted,
            Err(WriteError::Refused(error)) => Detail::Rejected(error),
            Err(WriteError::Unknown(error)) => follow::after_no_answer(client, item, error).await,
        });
        let mut logged = self.audit.after(&attempt, &outcome).await;
        drop(slot);

        if outcome.ending == Ending::Sent {
            outcome = follow::to_its_end(client, item, &batch.following, batch.cancel, report).await.into();
            if outcome.ending == Ending::Failed {
                logged = self.audit.after(&attempt, &outcome).await;
            }
        }
        Ok(Outcome { unlogged: logged.err(), ..outcome })
    }

    /// Reads the intent and the machine again, and runs every guard. Gives the cloud's name for the user.
    async fn check(&self, batch: &Batch<'_>, client: &Arc<dyn Client>, item: &Item) -> Result<Text, Reason> {
        let (source, cloud) = (item.target.source, item.machine.cloud());
        let every_host = async || {
            let hosts = client.read_for_guards(&[], Refresh::WithAllHosts);
            tokio::join!(hosts, self.compute_hosts(batch.verb, cloud, &|_| true)).0.map(drop)
        };
        batch.hosts[source].get_or_init(every_host).await.clone().map_err(Unread::Cloud)?;
        let is_stale = |estate: &Estate| !hosts_named_like(estate, &item.machine).is_empty();
        let compute = self.compute_hosts(batch.verb, cloud, &is_stale).await;
        self.live.refresh_intents(INTENT_LASTS.min(batch.confirmed_at.elapsed())).await.map_err(Unread::Intent)?;

        let ids = std::slice::from_ref(&item.target.id);
        let fresh = reading::fresh(&self.live, source, ids, Refresh::WithOwnHosts).await?;
        match difference::between(item, &self.item(batch.verb, &item.target, &fresh, &compute)?) {
            Some(difference) => Err(Reason::Changed { difference }),
            None => Ok(fresh.analysis.estate.account.user.clone()),
        }
    }

    fn write_for(&self, item: &Item, options: &Options) -> Result<Write, Reason> {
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
            Operation::RelabelEither { record, machine } => {
                Err(Reason::PlaceNotChosen { record: record.clone(), machine: machine.clone() })
            }
        }
    }
}
