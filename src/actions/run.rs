//! Carries out a confirmed plan: for each machine, re-read, audit, write once, audit, follow.

use futures_util::future::join_all;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::audit::Attempt;
use super::{Actions, Confirmed, Deed, Item, Options, Verb, guard};
use crate::cloud::{ErrorKind, Write, WriteError};
use crate::estate::{Change, ChangeKind, Text};

const WRITES_AT_ONCE: usize = 3;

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

impl Actions {
    /// Gives an outcome for each item, in order. `cancel` stops what has not been sent, and the following of what has.
    pub async fn run(
        &self,
        confirmed: Confirmed,
        cancel: &CancellationToken,
        report: &(dyn Fn(usize, Stage) + Sync),
    ) -> Vec<Outcome> {
        let Confirmed { plan, options } = confirmed;
        let slots = Semaphore::new(WRITES_AT_ONCE);
        let (verb, options, slots) = (plan.verb, &options, &slots);
        let runs = plan.items.iter().enumerate().map(|(position, item)| async move {
            let report = |stage| report(position, stage);
            let slot = slots.acquire().await;
            report(Stage::Checking);
            let sent = self.send(verb, item, options, cancel).await;
            drop(slot);
            let outcome = match sent {
                Ok(()) => self.follow(item, cancel, &report).await,
                Err(outcome) => outcome,
            };
            self.live.compose(item.target.source).await;
            let detail = format!("{} {}: {}", verb.word(), outcome.ending.word(), outcome.detail);
            self.live.note(&item.source, Change::of(ChangeKind::Write, &item.machine.id, &item.machine.name, detail));
            report(Stage::Ended(outcome.clone()));
            outcome
        });
        join_all(runs).await
    }

    /// `Ok` when the cloud has acted.
    async fn send(
        &self,
        verb: Verb,
        item: &Item,
        options: &Options,
        cancel: &CancellationToken,
    ) -> Result<(), Outcome> {
        let cancelled = || Ending::Cancelled.with("nothing was sent");
        let cloud_user = cancel.run_until_cancelled(self.check(verb, item)).await.ok_or_else(cancelled)??;
        let client = self.live.client(item.target.source).filter(|_| !cancel.is_cancelled()).ok_or_else(cancelled)?;
        let write = self.write_for(item, options)?;
        let attempt = Attempt::new(&self.here, cloud_user, item, &write);
        let audited = self.audit.before(&attempt).await;
        audited.map_err(|error| Ending::Failed.with(format!("nothing was sent: {error}")))?;
        let result = match client.write(&write).await {
            Ok(()) => Ok(()),
            Err(WriteError::Refused(error)) => Err(match error.kind {
                ErrorKind::Status { .. } => Ending::Refused.with(error.message),
                _ => Ending::Failed.with(error.message),
            }),
            Err(WriteError::Unknown(error)) => self.find_out(item, &error).await,
        };
        let outcome = result.clone().err().unwrap_or_else(|| Ending::Sent.with("the cloud accepted it"));
        if let Err(error) = self.audit.after(&attempt, &outcome).await {
            self.live.note(&item.source, Change::of_source(ChangeKind::Warning, error.to_string()));
        }
        result
    }

    /// Reads the machine again and runs every guard on it. Gives the cloud's name for the user.
    async fn check(&self, verb: Verb, item: &Item) -> Result<Text, Outcome> {
        let on_metal = verb == Verb::Release && item.machine.maas().is_some();
        let compute = if on_metal { self.compute_hosts(Some(&item.machine)).await } else { Vec::new() };
        let fresh = self.read_afresh(item.target.source, std::slice::from_ref(&item.target.id)).await;
        let fresh = fresh.map_err(|error| {
            Ending::Failed.with(format!("nothing was sent, as it could not be read again: {error}"))
        })?;
        let refuse = |reason: String| Ending::Refused.with(format!("nothing was sent: {reason}"));
        let now = self.item(verb, &item.target, &fresh, &compute).map_err(refuse)?;
        let same_deed = match (&item.deed, &now.deed) {
            (Deed::Relabel(chosen), Deed::RelabelEither { record, machine }) => chosen == record || chosen == machine,
            (planned, now) => planned == now,
        };
        let difference = guard::difference(item, &now.machine, &fresh.picture, now.handover);
        match difference.or((!same_deed).then(|| "its host's place changed".into())) {
            Some(difference) => Err(refuse(format!("since the plan, {difference}"))),
            None => Ok(fresh.picture.estate.account.user.clone()),
        }
    }

    fn write_for(&self, item: &Item, options: &Options) -> Result<Write, Outcome> {
        let id = item.target.id.clone();
        match &item.deed {
            Deed::Release => {
                let evidence = item.findings.first().map(|finding| format!("{}: {}", finding.word(), finding.evidence));
                let reasons = options.comment.iter().map(Text::to_string).chain(evidence).collect::<Vec<_>>();
                let reason = if reasons.is_empty() { "no finding".into() } else { reasons.join("; ") };
                let comment = format!("released by {} with placewatch; {reason}", self.here.user).into();
                Ok(Write::Release { id, comment, erase: options.erase.filter(|_| item.machine.maas().is_some()) })
            }
            Deed::Relabel(label) => Ok(Write::Relabel { id, zone: label.zone.clone(), pool: label.pool.clone() }),
            Deed::RelabelEither { .. } => Err(Ending::Refused.with("no place was chosen")),
        }
    }
}
