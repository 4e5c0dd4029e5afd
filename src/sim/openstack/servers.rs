//! Nova's `servers`.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::edit::Zones;
use super::keystone::user_id;
use super::request::{NovaRequest, denied, error};
use super::{MEMBER, OpenStackState, READER, SOFT_DELETED, Server};
use crate::sim::exchange::{Outcome, Reply, extend};

const COST_PER_SERVER: Duration = Duration::from_micros(6700);

pub fn list(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    let all_tenants = asked.is_set("all_tenants");
    if all_tenants {
        asked.require_admin("servers:detail:get_all_tenants")?;
    }
    let (since, renderer) = (asked.changes_since()?, Renderer::new(state, asked));
    let [name, uuid, host, project, tenant] =
        ["name", "uuid", "host", "project_id", "tenant_id"].map(|key| asked.request.param(key));
    let only_deleted = asked.token.is_admin() && asked.is_set("deleted");
    let wanted = |server: &Server| {
        let in_project = match all_tenants {
            true => project.or(tenant).is_none_or(|id| id == server.project),
            false => asked.token.is_in(&server.project),
        };
        let is_deleted = server.is_deleted() || server.status == SOFT_DELETED;
        let in_time = match since {
            Some(since) => server.updated.as_second() >= since.as_second() && (is_deleted || !only_deleted),
            None => is_deleted == only_deleted,
        };
        // For other users, Nova ignores the filters that only an admin may use.
        let on_host = host.filter(|_| asked.token.is_admin()).is_none_or(|host| server.host.as_deref() == Some(host));
        let is_named =
            name.is_none_or(|pattern| matches(pattern, &server.name)) && uuid.is_none_or(|id| id == server.id);
        let statuses = || asked.request.params("status");
        let has_status = statuses().next().is_none() || statuses().any(|status| status == server.status);
        in_project && in_time && on_host && is_named && has_status
    };
    // Any filter or paging leaves the servers of a cell that is down out altogether.
    let shows_minimal_records = asked.version >= 69 && asked.request.query.iter().all(|(key, _)| key == "all_tenants");
    let render = |server: &Server| match wanted(server).then(|| renderer.is_in_down_cell(server))? {
        true => (shows_minimal_records && !server.is_deleted()).then(|| minimal_record(server)),
        false => Some(renderer.server(server)),
    };
    asked.page("servers", state.servers.iter().rev(), |server| server.id.clone(), render, COST_PER_SERVER)
}

/// Nova takes a regular expression. Only anchors and escapes are understood here, as clients send no more.
fn matches(pattern: &str, name: &str) -> bool {
    let plain = pattern.trim_start_matches('^').trim_end_matches('$').replace('\\', "");
    match (pattern.starts_with('^'), pattern.ends_with('$')) {
        (true, true) => name == plain,
        (true, false) => name.starts_with(&plain),
        (false, true) => name.ends_with(&plain),
        (false, false) => name.contains(&plain),
    }
}

pub fn show(state: &OpenStackState, asked: &NovaRequest, id: &str) -> Outcome {
    let (server, renderer) = (find(state, asked, id)?, Renderer::new(state, asked));
    let mut row = match renderer.is_in_down_cell(server) {
        true if asked.version < 69 => return Err(cell_failure()),
        true => minimal_record(server),
        false => renderer.server(server),
    };
    if asked.version >= 71 {
        row["server_groups"] = renderer.groups.get(id).into_iter().copied().collect();
    }
    Ok(Reply::ok(json!({"server": row})).costing(COST_PER_SERVER, 1))
}

pub fn delete(state: &mut OpenStackState, asked: &NovaRequest, id: &str) -> Outcome {
    let server = find(state, asked, id)?;
    let host = server.host.as_ref().and_then(|host| state.hosts.get(host));
    if asked.token.user == READER {
        return Err(denied("servers:delete"));
    }
    // A lock does not stop an administrator.
    if server.locked && !asked.token.is_admin() {
        return Err(error(409, format!("Instance {id} is locked")));
    }
    match host {
        Some(host) if host.cell_down => return Err(cell_failure()),
        Some(host) if !host.down => state.start_delete(id),
        _ => state.delete(id),
    };
    Ok(Reply::text(204, ""))
}

fn find<'a>(state: &'a OpenStackState, asked: &NovaRequest, id: &str) -> Result<&'a Server, Reply> {
    let is_visible =
        |server: &&Server| server.id == id && (asked.token.is_admin() || asked.token.is_in(&server.project));
    state.server(id).filter(is_visible).ok_or_else(|| error(404, format!("Instance {id} could not be found.")))
}

fn cell_failure() -> Reply {
    error(500, "Unexpected API Error.".into())
}

fn minimal_record(server: &Server) -> Value {
    let created = time(server.created);
    json!({"id": server.id, "status": "UNKNOWN", "tenant_id": server.project, "created": created, "links": []})
}

fn time(time: Timestamp) -> String {
    time.strftime("%FT%TZ").to_string()
}

struct Renderer<'a> {
    state: &'a OpenStackState,
    asked: &'a NovaRequest<'a>,
    zones: Zones<'a>,
    /// Group ids by server id.
    groups: HashMap<&'a str, &'a str>,
}

impl<'a> Renderer<'a> {
    fn new(state: &'a OpenStackState, asked: &'a NovaRequest<'a>) -> Self {
        let members =
            state.groups.iter().flat_map(|group| group.members.iter().map(|id| (id.as_str(), group.id.as_str())));
        Renderer { state, asked, zones: state.zones(), groups: members.collect() }
    }

    fn is_in_down_cell(&self, server: &Server) -> bool {
        server.host.as_ref().and_then(|host| self.state.hosts.get(host)).is_some_and(|host| host.cell_down)
    }

    fn server(&self, server: &Server) -> Value {
        let mut row = self.at_every_version(server);
        let flavor = &server.flavor;
        let hints = self.groups.get(server.id.as_str()).map_or(json!({}), |group| json!({"group": [group]}));
        let by_version = [
            (9, "locked", json!(server.locked)),
            (26, "tags", json!(server.tags)),
            (
                47,
                "flavor",
                json!({
                    "original_name": flavor.name, "vcpus": flavor.vcpus, "ram": flavor.ram_mib, "disk": flavor.root_gb,
                    "ephemeral": flavor.ephemeral_gb, "swap": flavor.swap_mib, "extra_specs": flavor.specs,
                }),
            ),
            (73, "locked_reason", json!(server.lock_reason)),
            (96, "pinned_availability_zone", json!(server.pinned_zone)),
            (100, "scheduler_hints", hints),
        ];
        for (_, key, value) in by_version.into_iter().filter(|(version, ..)| self.asked.version >= *version) {
            row[key] = value;
        }
        if let Some(message) = &server.fault {
            row["fault"] = json!({"code": 500, "created": time(server.updated), "message": message});
        }
        if !server.security_groups.is_empty() {
            row["security_groups"] = server.security_groups.iter().map(|name| json!({"name": name})).collect();
        }
        if self.asked.token.is_admin() {
            extend(&mut row, self.for_admins(server));
        }
        row
    }

    fn at_every_version(&self, server: &Server) -> Value {
        let (state, power) = match server.status.as_str() {
            "BUILD" => ("building".into(), 0),
            "SHUTOFF" => ("stopped".into(), 4),
            "SHELVED_OFFLOADED" => ("shelved_offloaded".into(), 4),
            status => (status.to_lowercase(), u8::from(status == "ACTIVE")),
        };
        let zone = match &server.host {
            Some(host) => self.zones.of(host),
            None => server.pinned_zone.as_deref().filter(|_| server.status != "SHELVED_OFFLOADED").unwrap_or_default(),
        };
        let hash = |host| BuildHasherDefault::<DefaultHasher>::new().hash_one((host, &server.project));
        let address = |address| json!({"private": [{"version": 4, "addr": address, "OS-EXT-IPS:type": "fixed"}]});
        let link =
            |rel| json!({"rel": rel, "href": format!("{}/compute/v2.1/servers/{}", self.asked.origin, server.id)});
        let image = server.image.as_ref().or(self.state.images.first().map(|image| &image.id));
        let volumes = server.boots_from_volume.then(|| json!({"id": server.id})).into_iter().collect_vec();
        json!({
            "id": server.id, "name": server.name, "status": server.status, "tenant_id": server.project,
            "user_id": user_id(MEMBER), "metadata": server.metadata, "flavor": {"id": server.flavor.id},
            "hostId": server.host.as_ref().map(|host| format!("{:056x}", hash(host))).unwrap_or_default(),
            "image": if server.boots_from_volume { json!("") } else { json!({"id": image}) },
            "addresses": server.address.as_ref().map_or(json!({}), address),
            "created": time(server.created), "updated": time(server.updated), "links": [link("self"), link("bookmark")],
            "OS-EXT-AZ:availability_zone": zone, "OS-EXT-STS:task_state": server.task,
            "OS-EXT-STS:vm_state": state, "OS-EXT-STS:power_state": power,
            "os-extended-volumes:volumes_attached": volumes,
            "accessIPv4": "", "accessIPv6": "", "config_drive": "", "key_name": null, "OS-DCF:diskConfig": "MANUAL",
        })
    }

    fn for_admins(&self, server: &Server) -> Value {
        let host = server.host.as_ref().and_then(|host| self.state.hosts.get(host));
        let mut row = json!({
            "OS-EXT-SRV-ATTR:host": server.host,
            "OS-EXT-SRV-ATTR:hypervisor_hostname": host.map(|host| &host.root.name),
        });
        if self.asked.version >= 16 {
            row["host_status"] = json!(match host {
                None => "",
                Some(host) if host.down => "DOWN",
                Some(host) if host.disabled_reason.is_some() => "MAINTENANCE",
                Some(_) => "UP",
            });
        }
        row
    }
}
