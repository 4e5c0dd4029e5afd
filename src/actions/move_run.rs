//! Carries out the migrations of a confirmed plan, a few at a time and in an order that stays valid.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;

use super::batch::Batch;
use super::follow::{self, Follower, Report};
use super::operation::{Operation, Unfinished, Verb};
use super::outcome::{Detail, Ending, Outcome, Stage};
use super::plan::Item;
use super::planning::Actions;
use super::refusal::{Difference, Reason, Unread};
use super::{difference, reading};
use crate::cloud::{Client, Refresh, Write};
use crate::estate::{Host, Text};
use crate::live::{Analysis, on_worker_thread};
use crate::placement::planner::moves::{Move, MoveRequest, Obstacle, ServerToMove};

/// Nova frees a server's old host a moment after the server shows on its new one.
const CHECKS_FOR_FREED_ROOM: usize = 6;
const PAUSE_FOR_FREED_ROOM: Duration = Duration::from_secs(2);

/// By server id, set when its move has ended.
pub(super) type Ended<'a> = HashMap<&'a Text, SetOnce<()>>;

impl Actions {
    /// An error when nothing was sent. A move that was sent is followed to its end, even after a cancel.
    pub(super) async fn migrate(
        &self,
        batch: &Batch<'_>,
        (item, planned): (&Item, &Move),
        ended: &Ended<'_>,
        report: Report<'_>,
    ) -> Result<Outcome, Detail> {
        let client = self.client_for(&item.target)?;
        let ready = async {
            for earlier in planned.waits_for.iter().filter_map(|id| ended.get(id)) {
                earlier.wait().await;
            }
            let slot = batch.writing.acquire().await;
            report(Stage::Checking);
            (slot, self.check_move_with_retries(batch, item, planned).await)
        };
        let (_slot, checked) = batch.unless_cancelled(ready).await?;
        let cloud_user = checked.map_err(Detail::NotSent)?;

        let write = self.write_for(item, &batch.options).map_err(Detail::NotSent)?;
        let sent = self.send(client, item, &cloud_user, &write).await?;
        let route = (item.machine.host.as_ref().unwrap_or(&planned.from), &planned.service);
        Ok(match sent.outcome.ending {
            Ending::Sent => sent.close(self, self.follow_and_confirm(batch, client, item, route, report).await).await,
            _ => sent.outcome,
        })
    }

    /// Waits for a migration that was started earlier, and confirms it if it is cold.
    pub(super) async fn finish_migration(
        &self,
        batch: &Batch<'_>,
        (item, unfinished): (&Item, &Unfinished),
        report: Report<'_>,
    ) -> Result<Outcome, Detail> {
        let client = self.client_for(&item.target)?;
        let _slot = batch.unless_cancelled(batch.writing.acquire()).await?;
        Ok(self.follow_and_confirm(batch, client, item, (&unfinished.from, &unfinished.to), report).await)
    }

    async fn follow_and_confirm(
        &self,
        batch: &Batch<'_>,
        client: &Arc<dyn Client>,
        item: &Item,
        route: (&Text, &Text),
        report: Report<'_>,
    ) -> Outcome {
        let follower = Follower { client, id: &item.target.id, turns: &batch.following, report };
        let detail = follower.until_moved(route, true).await;
        if !matches!(detail, Detail::AwaitsConfirmation { .. }) {
            return detail.into();
        }
        let cloud_user = match self.check_confirmation(item, route).await {
            Ok(Some(cloud_user)) => cloud_user,
            // Nova may be set to confirm by itself.
            Ok(None) => return follower.until_moved(route, false).await.into(),
            Err(reason) => return Detail::NotConfirmed(Box::new(Detail::NotSent(reason))).into(),
        };
        match self.send(client, item, &cloud_user, &Write::ConfirmMigration { id: item.target.id.clone() }).await {
            Ok(sent) if sent.outcome.ending == Ending::Sent => {
                Outcome { unlogged: sent.outcome.unlogged, ..follower.until_moved(route, false).await.into() }
            }
            Ok(sent) => Detail::NotConfirmed(Box::new(sent.outcome.detail)).into(),
            Err(detail) => Detail::NotConfirmed(Box::new(detail)).into(),
        }
    }

    /// Gives the cloud's name for the user, or `None` if the server no longer waits.
    async fn check_confirmation(&self, item: &Item, (from, to): (&Text, &Text)) -> Result<Option<Text>, Reason> {
        let ids = std::slice::from_ref(&item.target.id);
        let client = reading::loaded_client(&self.live, item.target.source).await?;
        let estate = client.read_for_guards(ids, Refresh::WithAllHosts).await.map_err(Unread::Cloud)?.estate;
        let machine = estate.machine(&item.target.id).ok_or(Reason::Gone)?;
        let open = estate.nova().and_then(|nova| nova.open_migrations.get(&machine.id));
        if !follow::awaits_confirmation(machine) {
            Ok(None)
        } else if machine.locked != item.machine.locked {
            Err(Reason::Changed { difference: Difference::Lock })
        } else if open.is_some_and(|it| !it.is_resize && it.from == *from && it.to.as_ref() == Some(to)) {
            Ok(Some(estate.account.user.clone()))
        } else {
            Err(Reason::Changed { difference: Difference::OtherMigration })
        }
    }

    async fn check_move_with_retries(&self, batch: &Batch<'_>, item: &Item, planned: &Move) -> Result<Text, Reason> {
        for _ in (1..CHECKS_FOR_FREED_ROOM).filter(|_| planned.needs_earlier_moves) {
            match self.check_move(batch, item, planned).await {
                Err(Reason::CannotMove(it)) if matches!(it.obstacle, Obstacle::NotOnThatHost { .. }) => {}
                checked => return checked,
            }
            tokio::time::sleep(PAUSE_FOR_FREED_ROOM).await;
        }
        self.check_move(batch, item, planned).await
    }

    /// Reads the intent, the hosts and the server again, and plans this one move anew.
    async fn check_move(&self, batch: &Batch<'_>, item: &Item, planned: &Move) -> Result<Text, Reason> {
        batch.refresh_intents(&self.live).await?;
        let ids = std::slice::from_ref(&item.target.id);
        let analysis = reading::fresh(&self.live, item.target.source, ids, Refresh::WithAllHosts).await?.analysis;
        let (verb, item, planned) = (batch.verb, item.clone(), planned.clone());
        let check =
            move || still_holds(verb, &item, &planned, &analysis).map(|()| analysis.estate.account.user.clone());
        on_worker_thread(check).await.ok_or(Unread::Stopping)?
    }
}

fn still_holds(verb: Verb, item: &Item, planned: &Move, analysis: &Analysis) -> Result<(), Reason> {
    let (estate, changed) = (&*analysis.estate, |difference| Err(Reason::Changed { difference }));
    let current = Item::of(verb, &item.target, analysis, Operation::Migrate(planned.clone())).ok_or(Reason::Gone)?;
    let to = estate.position_of_host(&planned.to).ok_or(Reason::NoSuchHost { host: planned.to.clone() })?;
    if let Some(difference) = difference::between(item, &current, verb) {
        return changed(difference);
    } else if estate.hosts[to].zone != planned.zone {
        return changed(Difference::DestinationZone { to: estate.hosts[to].zone.clone() });
    } else if verb == Verb::Drain && !estate.host_of(&current.machine).is_some_and(Host::is_disabled) {
        return changed(Difference::HostEnabled);
    }
    let server = ServerToMove { to: Some(to), ..ServerToMove::from(&*current.machine) };
    let mut now =
        analysis.moves(&MoveRequest { servers: vec![server], may_restart: planned.restarts, ..Default::default() });
    match (now.blocked.pop(), now.moves.pop()) {
        (Some(blocked), _) => Err(Reason::CannotMove(Box::new(blocked))),
        (None, Some(it)) if it.how == planned.how => Ok(()),
        (None, _) => changed(Difference::Method),
    }
}
