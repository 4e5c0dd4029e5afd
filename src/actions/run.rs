//! Carries out a confirmed plan. For each machine: read again, log, write once, log, follow.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::sync::{OnceCell, SetOnce};
use tokio_util::sync::CancellationToken;

use super::batch::Batch;
use super::compute_hosts::hosts_named_like;
use super::follow::{Follower, Report};
use super::move_run::Ended;
use super::operation::{Fate, GuardedVerb, Operation, Target, Verb};
use super::outcome::{Detail, Ending, Outcome, Stage};
use super::plan::{Confirmed, Item};
use super::planning::Actions;
use super::refusal::{Reason, Unread};
use super::{difference, reading};
use crate::cloud::{Client, Error, Refresh};
use crate::estate::{Estate, Text};
use crate::history::{Change, ChangeDetail};

/// For each source, the one read of every host, where the plan's read has grown old.
type HostReads = [OnceCell<Result<(), Error>>];

impl Actions {
    /// Gives an outcome for each item, in order, and then one for each host. `report` gets the same positions.
    /// `cancel` stops what has not been sent, and the following of a release.
    pub async fn run(
        &self,
        Confirmed { plan, options, asked }: Confirmed,
        cancel: &CancellationToken,
        report: &(dyn Fn(usize, Stage) + Sync),
    ) -> Vec<Outcome> {
        let (plan, batch) = (&plan, &Batch::new(plan.request.verb, options, cancel));
        let hosts = plan.hosts.iter().zip(plan.items.len()..).map(|(host, position)| async move {
            let outcome = self.switch_service(batch, host).await.unwrap_or_else(Outcome::from);
            let action = if batch.verb == Verb::Drain { "disable" } else { batch.verb.word() };
            self.announce(action, (&host.target, &host.host.name), &outcome).await;
            report(position, Stage::Ended(outcome.clone()));
            outcome
        });
        let of_hosts = join_all(hosts).await;
        let hosts = plan.hosts.iter().zip(&of_hosts);
        let still_enabled =
            &hosts.filter(|(_, it)| it.ending != Ending::Done).map(|(it, _)| &it.host.name).collect_vec();

        let is_fresh = !(asked && batch.verb.destroys());
        let reads = &vec![OnceCell::new_with(is_fresh.then_some(Ok(()))); self.live.overview().sources.len()];
        let ended: &Ended = &plan.items.iter().map(|item| (&item.target.id, SetOnce::new())).collect();
        let runs = plan.items.iter().enumerate().map(|(position, item)| async move {
            let report = |stage| report(position, stage);
            let outcome = match &item.operation {
                Operation::Migrate(it) if still_enabled.contains(&&it.from) && !cancel.is_cancelled() => {
                    Err(Detail::NotSent(Reason::HostNotDisabled { host: it.from.clone() }))
                }
                Operation::Migrate(planned) => self.migrate(batch, (item, planned), ended, &report).await,
                Operation::FinishMigration(unfinished) => {
                    self.finish_migration(batch, (item, unfinished), &report).await
                }
                Operation::Release(_) => self.write_guarded(GuardedVerb::Release, batch, item, reads, &report).await,
                Operation::Relabel(_) | Operation::RelabelEither { .. } => {
                    self.write_guarded(GuardedVerb::Relabel, batch, item, reads, &report).await
                }
            };
            let outcome = outcome.unwrap_or_else(Outcome::from);
            ended[&item.target.id].set(()).ok();
            let verb = if batch.verb == Verb::Drain { Verb::Migrate } else { batch.verb };
            self.announce(verb.word_on(item.machine.cloud()), (&item.target, &item.machine.name), &outcome).await;
            report(Stage::Ended(outcome.clone()));
            outcome
        });
        join_all(runs).await.into_iter().chain(of_hosts).collect()
    }

    async fn announce(&self, action: &str, (target, name): (&Target, &Text), outcome: &Outcome) {
        self.live.publish(target.source).await;
        let source = self.live.overview().sources.swap_remove(target.source);
        let detail = ChangeDetail::Write {
            action: action.into(),
            outcome: outcome.ending.word().into(),
            report: outcome.to_string().into(),
        };
        self.live.note(&source.name, Change::of(&target.id, name, detail));
    }

    /// An error when nothing was sent.
    async fn write_guarded(
        &self,
        verb: GuardedVerb,
        batch: &Batch<'_>,
        item: &Item,
        reads: &HostReads,
        report: Report<'_>,
    ) -> Result<Outcome, Detail> {
        let slot = batch.writing.acquire().await;
        report(Stage::Checking);
        let client = self.client_for(&item.target)?;
        let cloud_user =
            batch.unless_cancelled(self.check(verb, batch, client, item, reads)).await?.map_err(Detail::NotSent)?;
        let write = self.write_for(item, &batch.options).map_err(Detail::NotSent)?;
        let sent = self.send(client, item, &cloud_user, &write).await?;
        drop(slot);
        if sent.outcome.ending != Ending::Sent {
            return Ok(sent.outcome);
        }
        let follower = Follower { client, id: &item.target.id, turns: &batch.following, report };
        let outcome = Outcome::from(match verb {
            GuardedVerb::Relabel => follower.until_labelled(&item.operation, batch.cancel).await,
            GuardedVerb::Release => follower.until_released(&item.machine, Fate::of(&item.machine), batch.cancel).await,
        });
        Ok(match outcome.ending {
            Ending::Failed => sent.close(self, outcome).await,
            _ => Outcome { unlogged: sent.outcome.unlogged, ..outcome },
        })
    }

    /// Reads the intent and the machine again, and runs every guard. Gives the cloud's name for the user.
    async fn check(
        &self,
        verb: GuardedVerb,
        batch: &Batch<'_>,
        client: &Arc<dyn Client>,
        item: &Item,
        reads: &HostReads,
    ) -> Result<Text, Reason> {
        let (source, cloud) = (item.target.source, item.machine.cloud());
        let every_host = async || {
            let hosts = client.read_for_guards(&[], Refresh::WithAllHosts);
            tokio::join!(hosts, self.compute_hosts(verb, cloud, &|_| true)).0.map(drop)
        };
        reads[source].get_or_init(every_host).await.clone().map_err(Unread::Cloud)?;
        let is_stale = |estate: &Estate| !hosts_named_like(estate, &item.machine).is_empty();
        let compute = self.compute_hosts(verb, cloud, &is_stale).await;
        batch.refresh_intents(&self.live).await?;

        let ids = std::slice::from_ref(&item.target.id);
        let fresh = reading::fresh(&self.live, source, ids, Refresh::WithOwnHosts).await?;
        match difference::between(item, &self.item(verb, &item.target, &fresh, &compute)?, batch.verb) {
            Some(difference) => Err(Reason::Changed { difference }),
            None => Ok(fresh.analysis.estate.account.user.clone()),
        }
    }
}
