//! Carries out a confirmed plan: for each machine, re-read, audit, write once, audit, follow.

use crate::cloud::Refresh;
use std::sync::Arc;

use futures_util::future::{OptionFuture, join_all};
use serde::Serialize;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

use super::audit::Attempt;
use super::compute::namesakes;
use super::{Actions, Confirmed, Item, Operation, Options, Verb, follow, guard};
use crate::cloud::{Client, Error, ErrorKind, Write, WriteError};
use crate::estate::{Change, ChangeKind, Text};

/// With one more for following, this is a client's default limit: a write does not queue after its re-read.
const WRITES_AT_ONCE: usize = 3;
const NOTHING_SENT: &str = "nothing was sent";

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Waiting,
    Checking,
    /// The write was sent; this is the machine's state since.
    Following(Text),
    Ended(Outcome),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    #[serde(rename = "outcome")]
    pub ending: Ending,
    pub detail: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    /// The cloud took the write, and had not finished when we stopped looking.
    Sent,
    /// A guard or the cloud said no.
    Refused,
    Cancelled,
    Failed,
    /// The write may or may not have reached the cloud.
    Unknown,
}

impl Ending {
    pub fn with(self, detail: impl Into<Text>) -> Outcome {
        Outcome { ending: self, detail: detail.into() }
    }

    fn unsent(self, cause: impl std::fmt::Display) -> Outcome {
        self.with(format!("{NOTHING_SENT}: {cause}"))
    }

    pub fn is_success(self) -> bool {
        matches!(self, Ending::Done | Ending::Sent)
    }

    pub fn word(self) -> &'static str {
        match self {
            Ending::Done => "done",
            Ending::Sent => "sent",
            Ending::Refused => "refused",
            Ending::Cancelled => "cancelled",
            Ending::Failed => "failed",
            Ending::Unknown => "unknown",
        }
    }
}

/// What the machines of one run share.
struct Batch<'a> {
    verb: Verb,
    options: Options,
    cancel: &'a CancellationToken,
    writing: Semaphore,
    following: Semaphore,
    /// For each source, the one read of every host, where the plan's has grown old.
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
        let hosts_hold = !asked || plan.verb == Verb::Relabel;
        let batch = &Batch {
            verb: plan.verb,
            options,
            cancel,
            writing: Semaphore::new(WRITES_AT_ONCE),
            following: Semaphore::new(1),
            hosts: vec![OnceCell::new_with(hosts_hold.then_some(Ok(()))); self.live.overview().sources.len()],
        };
        let runs = plan.items.iter().enumerate().map(|(position, item)| async move {
            let report = |stage| report(position, stage);
            let outcome = self.carry_out(batch, item, &report).await.unwrap_or_else(|unsent| unsent);
            self.live.compose(item.target.source).await;
            let detail = format!("{} {}: {}", batch.verb.word(), outcome.ending.word(), outcome.detail);
            self.live.note(&item.source, Change::of(ChangeKind::Write, &item.machine.id, &item.machine.name, detail));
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
    ) -> Result<Outcome, Outcome> {
        let slot = batch.writing.acquire().await;
        report(Stage::Checking);
        let client = self.live.client(item.target.source).ok_or_else(|| Ending::Failed.unsent("no connection"))?;
        let checked = batch.cancel.run_until_cancelled(self.check(batch, client, item)).await;
        let cloud_user =
            checked.filter(|_| !batch.cancel.is_cancelled()).ok_or_else(|| Ending::Cancelled.with(NOTHING_SENT))??;
        let write = self.write_for(item, &batch.options)?;
        let attempt = Attempt::new(&self.local, cloud_user, item, &write);
        self.audit.before(&attempt).await.map_err(|error| Ending::Failed.unsent(error))?;
        let mut outcome = match client.write(&write).await {
            Ok(()) => Ending::Sent.with("the cloud accepted it"),
            Err(WriteError::Refused(error)) => match error.kind {
                ErrorKind::Status { .. } => Ending::Refused.with(Text::from(error.to_string())),
                _ => Ending::Failed.with(Text::from(error.to_string())),
            },
            Err(WriteError::Unknown(error)) => follow::find_out(client, item, &error).await,
        };
        let mut logged = self.audit.after(&attempt, &outcome).await;
        drop(slot);
        if outcome.ending == Ending::Sent {
            outcome = follow::to_its_end(client, item, &batch.following, batch.cancel, report).await;
            if outcome.ending == Ending::Failed {
                logged = self.audit.after(&attempt, &outcome).await;
            }
        }
        if let Err(error) = logged {
            outcome.detail = format!("{}; but {error}", outcome.detail).into();
        }
        Ok(outcome)
    }

    /// Reads the machine again and runs every guard on it. Gives the cloud's name for the user.
    async fn check(&self, batch: &Batch<'_>, client: &Arc<dyn Client>, item: &Item) -> Result<Text, Outcome> {
        let unread = |cause: Text| Ending::Failed.unsent(format!("it could not be read again: {cause}"));
        let may_be_host = batch.verb == Verb::Release && item.machine.maas().is_some();
        let every_host = async || {
            let compute = OptionFuture::from(may_be_host.then(|| self.compute_hosts(&|_| true)));
            tokio::join!(client.read_for_guards(&[], Refresh::WithAllHosts), compute).0.map(drop)
        };
        batch.hosts[item.target.source]
            .get_or_init(every_host)
            .await
            .clone()
            .map_err(|error| unread(Text::from(error.to_string())))?;
        let compute = if may_be_host {
            self.compute_hosts(&|estate| !namesakes(estate, &item.machine).is_empty()).await
        } else {
            Vec::new()
        };
        let reading = client
            .read_for_guards(std::slice::from_ref(&item.target.id), Refresh::WithOwnHosts)
            .await
            .map_err(|error| unread(Text::from(error.to_string())))?;
        let fresh = self.judged(item.target.source, reading).await.map_err(unread)?;
        let now = self.item(batch.verb, &item.target, &fresh, &compute).map_err(|bar| Ending::Refused.unsent(bar))?;
        match guard::difference(item, &now, &fresh.analysis) {
            Some(difference) => Err(Ending::Refused.unsent(format!("since the plan, {difference}"))),
            None => Ok(fresh.analysis.estate.account.user.clone()),
        }
    }

    fn write_for(&self, item: &Item, options: &Options) -> Result<Write, Outcome> {
        let id = item.target.id.clone();
        match &item.operation {
            Operation::Release => {
                let evidence = item.findings.first().map(|finding| format!("{}: {}", finding.word(), finding.evidence));
                let reasons = options.comment.iter().map(Text::to_string).chain(evidence).collect::<Vec<_>>();
                let reason = if reasons.is_empty() { "no finding".into() } else { reasons.join("; ") };
                let comment = format!("released by {} with placewatch; {reason}", self.local.user).into();
                Ok(Write::Release { id, comment, erase: options.erase.filter(|_| item.machine.maas().is_some()) })
            }
            Operation::Relabel(label) => {
                Ok(Write::Relabel { id, zone: label.zone.clone(), pool: Some(label.pool.clone()) })
            }
            Operation::RelabelEither { .. } => Err(Ending::Refused.unsent("no place was chosen")),
        }
    }
}
