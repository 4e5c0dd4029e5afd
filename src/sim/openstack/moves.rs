//! Nova's migrations, and the disabling of a compute service.

use serde_json::{Value, json};

use super::edit::resources;
use super::request::{NovaRequest, error};
use super::{Migration, OpenStackState, Server};
use crate::sim::exchange::{Outcome, Reply};
use crate::sim::ids;

const LIVE: &str = "live-migration";
const COLD: &str = "migration";
const WAITING: &str = "VERIFY_RESIZE";

pub fn act(state: &mut OpenStackState, asked: &NovaRequest, id: &str, body: &Value) -> Outcome {
    let server = state.server(id).cloned().ok_or_else(|| error(404, format!("Instance {id} could not be found.")))?;
    let conflict =
        |action: &str| error(409, format!("Cannot '{action}' instance {id} while it is in {}", server.status));
    let Some((action, fields)) = body.as_object().and_then(|body| body.iter().next()) else {
        return Err(error(400, "Malformed request body".into()));
    };
    let (kind, statuses) = match action.as_str() {
        "confirmResize" if server.status == WAITING => {
            state.confirm_migration(id);
            return Ok(Reply::text(204, ""));
        }
        "confirmResize" => return Err(conflict(action)),
        "os-migrateLive" => (LIVE, ["ACTIVE", "PAUSED"]),
        "migrate" => (COLD, ["ACTIVE", "SHUTOFF"]),
        _ => return Err(error(400, format!("There is no such action: {action}"))),
    };
    asked.require_admin("os-migrate-server:migrate")?;
    if !statuses.contains(&server.status.as_str()) || server.task.is_some() {
        return Err(conflict(action));
    }
    let host = fields["host"].as_str().filter(|host| state.hosts.contains_key(*host));
    state.start_migration(id, host.ok_or_else(|| error(400, "Compute host could not be found.".into()))?, kind == LIVE);
    Ok(Reply::text(202, ""))
}

pub fn set_service(state: &mut OpenStackState, asked: &NovaRequest, id: &str, body: &Value) -> Outcome {
    asked.require_admin("os-services:update")?;
    let host = state.hosts.values().find(|host| host.service_id == id).map(|host| host.name.clone());
    let host = host.ok_or_else(|| error(404, format!("Service {id} could not be found.")))?;
    state.disable(&host, (body["status"] == "disabled").then(|| body["disabled_reason"].as_str().unwrap_or_default()));
    Ok(Reply::ok(json!({"service": {"id": id, "host": host, "status": body["status"]}})))
}

impl OpenStackState {
    /// It ends at the clock's pace. As in Nova, a host that does not take the server shows only afterwards.
    pub fn start_migration(&mut self, id: &str, to: &str, is_live: bool) -> Option<()> {
        let server = self.server(id)?.clone();
        let (uuid, from, takes) =
            (ids::uuid(&mut self.rng), server.host.clone()?, self.takes_migration(&server, to, is_live));
        if takes {
            // The migration holds the room on the old host, and the server that on the new one.
            self.free(&from, &server.id);
            self.claim(&from, &uuid, resources(&server));
            self.claim(to, &server.id, resources(&server));
        }
        self.migrations.push(Migration {
            uuid,
            server: server.id.clone(),
            from,
            to: if takes { to.into() } else { String::new() },
            status: if is_live { "running" } else { "migrating" }.into(),
            kind: if is_live { LIVE } else { COLD }.into(),
            time: self.clock.now(),
        });
        self.clock.start_release(&server.id);
        let (status, task) = if is_live { ("MIGRATING", "migrating") } else { ("RESIZE", "resize_migrating") };
        self.update(id, |it| {
            (it.status_before_move, it.status, it.task) = (Some(server.status), status.into(), Some(task.into()))
        })
    }

    fn takes_migration(&self, server: &Server, to: &str, is_live: bool) -> bool {
        let Some((from, host)) = server.host.as_ref().and_then(|from| self.hosts.get(from)).zip(self.hosts.get(to))
        else {
            return false;
        };
        let keeps_groups = self.groups.iter().filter(|group| group.members.contains(&server.id)).all(|group| {
            let members = group.members.iter().filter_map(|id| self.server(id));
            let there = members.filter(|member| member.host.as_deref() == Some(to)).count() as u64;
            match group.policy.as_str() {
                "anti-affinity" => there < group.max_per_host.unwrap_or(1),
                "affinity" => there > 0,
                _ => true,
            }
        });
        let fits = |(class, amount): &(String, u64)| host.providers().any(|provider| provider.fits(class, *amount));
        keeps_groups
            && from.name != host.name
            && !(from.down || host.down || host.disabled_reason.is_some() || host.refuses_migrations)
            && resources(server).iter().all(fits)
            && from.cell == host.cell
            && server.pinned_zone.as_ref().is_none_or(|zone| self.zones().of(to) == zone)
            && (!is_live || host.hypervisor_version >= from.hypervisor_version)
    }

    /// Ends the copying of a server. `None` if it has no migration at that stage.
    pub(super) fn end_migration(&mut self, id: &str) -> Option<()> {
        let Migration { to, kind, .. } = self.open_migration(id, &["running", "migrating"])?.clone();
        if to.is_empty() {
            return self.settle(id, "error");
        }
        self.update(id, |server| server.host = Some(to));
        if kind == LIVE {
            return self.settle(id, "completed");
        }
        self.set_migration_status(id, "finished");
        self.set_status(id, WAITING)
    }

    pub fn confirm_migration(&mut self, id: &str) -> Option<()> {
        self.settle(id, "confirmed")
    }

    fn settle(&mut self, id: &str, status: &str) -> Option<()> {
        let Migration { from, uuid, .. } = self.set_migration_status(id, status)?;
        self.free(&from, &uuid);
        self.update(id, |it| (it.status, it.task) = (it.status_before_move.take().unwrap_or("ACTIVE".into()), None))
    }

    fn set_migration_status(&mut self, id: &str, status: &str) -> Option<Migration> {
        let now = self.clock.now();
        let migration = self.open_migration(id, &["running", "migrating", "finished"])?;
        (migration.status, migration.time) = (status.into(), now);
        Some(migration.clone())
    }

    fn open_migration(&mut self, id: &str, statuses: &[&str]) -> Option<&mut Migration> {
        let id = self.server(id)?.id.clone();
        self.migrations.iter_mut().rfind(|it| it.server == id && statuses.contains(&it.status.as_str()))
    }
}
