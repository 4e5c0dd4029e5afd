//! Disables or enables the compute services of a confirmed plan.

use std::sync::Arc;

use super::audit::Attempt;
use super::batch::Batch;
use super::operation::Verb;
use super::outcome::{Detail, Outcome, Seen};
use super::plan::HostItem;
use super::planning::Actions;
use super::refusal::{Difference, Reason, Unread};
use crate::cloud::{Client, Error, Refresh, Write, WriteError};
use crate::estate::{Estate, Host, Text};

/// Nova's limit.
const LONGEST_REASON: usize = 255;

impl Actions {
    pub(super) async fn switch_service(&self, batch: &Batch<'_>, item: &HostItem) -> Result<Outcome, Detail> {
        let (client, disables) = (self.client_for(&item.target)?, batch.verb == Verb::Drain);
        let done = || if disables { Detail::Disabled } else { Detail::Enabled };
        let read = async { (batch.writing.acquire().await, read_hosts(client).await) };
        let (_slot, estate) = batch.unless_cancelled(read).await?;
        let estate = estate.map_err(|error| Detail::NotSent(Unread::Cloud(error).into()))?;
        let name = &item.host.name;
        let host = estate.host(name).ok_or(Detail::NotSent(Reason::NoSuchHost { host: name.clone() }))?;
        if host.is_disabled() == disables {
            return Ok(Detail::Already(Box::new(done())).into());
        } else if host.is_disabled() != item.host.is_disabled() || (!disables && host.state != item.host.state) {
            return Err(Detail::NotSent(Reason::Changed {
                difference: Difference::HostState { to: host.state.clone() },
            }));
        }

        let write = Write::SetService {
            host: host.service().clone(),
            disabled_for: disables.then(|| self.reason_to_disable(batch)),
        };
        let attempt = Attempt::on_host(&self.local, &estate.account.user, item, &write);
        self.audit.before(&attempt).await.map_err(Detail::AuditLogFailed)?;
        let outcome = Outcome::from(match client.write(&write).await {
            Err(WriteError::Refused(error)) => Detail::Rejected(error),
            // A proxy's login page also comes with status 200, so only the host itself shows the result.
            sent => match (read_hosts(client).await.map(|it| it.host(name).map(Host::is_disabled)), sent) {
                (Ok(is_disabled), _) if is_disabled == Some(disables) => done(),
                (read, sent) => {
                    let seen = read.map_or_else(Seen::Unreadable, |_| {
                        Seen::State(if disables { "enabled" } else { "disabled" }.into())
                    });
                    match sent {
                        Err(WriteError::Unknown(error) | WriteError::Refused(error)) => {
                            Detail::NoClearAnswer { error, seen }
                        }
                        Ok(()) => Detail::UnderWay(seen),
                    }
                }
            },
        });
        Ok(Outcome { unlogged: self.audit.after(&attempt, &outcome).await.err(), ..outcome })
    }

    fn reason_to_disable(&self, batch: &Batch) -> Text {
        let own = || format!("drained by {} with placewatch", self.local.user);
        let reason = batch.options.comment.as_ref().map_or_else(own, Text::to_string);
        reason.chars().take(LONGEST_REASON).collect::<String>().into()
    }
}

async fn read_hosts(client: &Arc<dyn Client>) -> Result<Arc<Estate>, Error> {
    Ok(client.read_for_guards(&[], Refresh::Services).await?.estate)
}
