//! Routes Nova's API, and serves its flavors, groups, migrations and quotas.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::request::{NovaRequest, error, microversion};
use super::{Flavor, Group, Migration, OpenStackState, Project, hosts, moves, servers};
use crate::sim::exchange::{Call, Outcome, Reply, extend};

const COST_PER_REQUEST: Duration = Duration::from_millis(30);

pub fn answer(state: &mut OpenStackState, call: &Call, parts: &[&str]) -> Outcome {
    let origin = state.catalog_origin.as_ref().unwrap_or(&call.origin).clone();
    let highest = state.microversion;
    let document = json!({
        "id": "v2.1", "status": "CURRENT", "version": format!("2.{highest}"), "min_version": "2.1",
        "links": [{"rel": "self", "href": format!("{origin}/compute/v2.1/")}],
    });
    let parts = match parts {
        [] => {
            let legacy = json!({"id": "v2.0", "status": "DEPRECATED", "version": "", "min_version": ""});
            return Ok(Reply::ok(json!({"versions": [legacy, document]})));
        }
        ["v2.1"] => return Ok(Reply::ok(json!({"version": document}))),
        ["v2.1", rest @ ..] => rest,
        _ => return Err(Reply::page(404, "Not Found")),
    };
    let token = state.token(call)?;
    let version = microversion(call, "compute", 1, highest).map_err(|asked| {
        error(406, format!("Version {asked} is not supported by the API. Minimum is 2.1 and maximum is 2.{highest}."))
    })?;
    let asked = NovaRequest { request: &call.request, token, version, origin, page_limit: state.page_limit };
    let reply = route(state, &asked, parts, &serde_json::from_slice(&call.body).unwrap_or_default())?;
    Ok(reply.costing(COST_PER_REQUEST, 1).with_header("openstack-api-version", format!("compute 2.{version}")))
}

fn route(state: &mut OpenStackState, asked: &NovaRequest, parts: &[&str], body: &Value) -> Outcome {
    match (asked.request.method.as_str(), parts) {
        ("GET", ["servers", "detail"]) => servers::list(state, asked),
        ("GET", ["servers", id]) => servers::show(state, asked, id),
        ("DELETE", ["servers", id]) => servers::delete(state, asked, id),
        ("POST", ["servers", id, "action"]) => moves::act(state, asked, id, body),
        ("PUT", ["os-services", id]) => moves::set_service(state, asked, id, body),
        ("GET", ["os-hypervisors", "detail"]) => hosts::hypervisors(state, asked),
        ("GET", ["os-hypervisors", _, "search"]) if asked.version < 53 => hosts::search(state, asked),
        ("GET", ["os-services"]) => hosts::services(state, asked),
        ("GET", ["os-aggregates"]) => hosts::aggregates(state, asked),
        ("GET", ["os-availability-zone"]) => Ok(hosts::zones(state)),
        ("GET", ["flavors", "detail"]) => flavors(state, asked),
        ("GET", ["flavors", id, "os-flavor-access"]) => flavor_access(state, asked, id),
        ("GET", ["flavors", id, "os-extra_specs"]) => Ok(Reply::ok(json!({"extra_specs": flavor(state, id)?.specs}))),
        ("GET", ["os-server-groups"]) => Ok(groups(state, asked)),
        ("GET", ["os-migrations"]) => migrations(state, asked),
        ("GET", ["limits"]) => limits(state, asked),
        ("GET", ["os-quota-sets", id, "detail"]) => quota(state, asked, id),
        _ => Err(error(404, "The resource could not be found.".into())),
    }
}

fn flavors(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    let sees_all =
        asked.token.is_admin() && asked.request.param("is_public").is_some_and(|it| it.eq_ignore_ascii_case("none"));
    let render = |flavor: &Arc<Flavor>| {
        let mut row = json!({
            "id": flavor.id, "name": flavor.name, "vcpus": flavor.vcpus, "ram": flavor.ram_mib, "disk": flavor.root_gb,
            "OS-FLV-EXT-DATA:ephemeral": flavor.ephemeral_gb, "os-flavor-access:is_public": flavor.projects.is_none(),
            "swap": if flavor.swap_mib == 0 && asked.version < 75 { json!("") } else { json!(flavor.swap_mib) },
        });
        if asked.version >= 61 {
            row["extra_specs"] = json!(flavor.specs);
        }
        let is_granted =
            flavor.projects.as_ref().is_none_or(|projects| projects.iter().any(|id| asked.token.is_in(id)));
        (sees_all || is_granted).then_some(row)
    };
    let rows = state.flavors.iter().sorted_by_key(|flavor| &flavor.id);
    asked.page("flavors", rows, |flavor| flavor.id.clone(), render, Duration::ZERO)
}

fn flavor(state: &OpenStackState, id: &str) -> Result<Arc<Flavor>, Reply> {
    state.flavor(id).ok_or_else(|| error(404, format!("Flavor {id} could not be found.")))
}

fn flavor_access(state: &OpenStackState, asked: &NovaRequest, id: &str) -> Outcome {
    asked.require_admin("os-flavor-access")?;
    let flavor = flavor(state, id)?;
    let projects =
        flavor.projects.as_ref().ok_or_else(|| error(404, "Access list not available for public flavors.".into()))?;
    let rows = projects.iter().map(|project| json!({"flavor_id": id, "tenant_id": project})).collect_vec();
    Ok(Reply::ok(json!({"flavor_access": rows})))
}

/// Paged by offset, and with no link to say that there is more.
fn groups(state: &OpenStackState, asked: &NovaRequest) -> Reply {
    let sees_all = asked.token.is_admin() && asked.request.param("all_projects").is_some();
    let render = |group: &Group| {
        let mut row =
            json!({"id": group.id, "name": group.name, "members": group.members, "project_id": group.project});
        let rules = group.max_per_host.map_or(json!({}), |most| json!({"max_server_per_host": most}));
        extend(
            &mut row,
            match asked.version {
                64.. => json!({"policy": group.policy, "rules": rules}),
                _ => json!({"policies": [group.policy], "metadata": {}}),
            },
        );
        row
    };
    let visible = state.groups.iter().filter(|group| sees_all || asked.token.is_in(&group.project));
    let rows = visible.skip(asked.number("offset").unwrap_or(0)).take(asked.limit()).map(render).collect_vec();
    Reply::ok(json!({"server_groups": rows}))
}

fn migrations(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    asked.require_admin("os-migrations:index")?;
    let since = asked.changes_since()?;
    let node = |host: &String| state.hosts.get(host).map(|host| &host.root.name);
    let render = |it: &Migration| {
        let filters = [
            ("status", &it.status),
            ("instance_uuid", &it.server),
            ("migration_type", &it.kind),
            ("source_compute", &it.from),
        ];
        let wanted =
            filters.iter().all(|(key, value)| asked.allows(key, value)) && since.is_none_or(|since| it.time >= since);
        let time = it.time.strftime("%FT%T.000000").to_string();
        wanted.then(|| json!({
            "id": state.migrations.element_offset(it).map(|position| position + 1),
            "uuid": it.uuid, "instance_uuid": it.server, "status": it.status, "migration_type": it.kind,
            "source_compute": it.from, "dest_compute": it.to, "source_node": node(&it.from), "dest_node": node(&it.to),
            "created_at": time, "updated_at": time,
        }))
    };
    asked.page("migrations", state.migrations.iter().rev(), |it| it.uuid.clone(), render, Duration::ZERO)
}

/// The use and the limit of servers, cores and memory.
fn usage(state: &OpenStackState, asked: &NovaRequest, id: &str) -> Result<[(u64, i64); 3], Reply> {
    if !asked.token.is_in(id) {
        asked.require_admin("os-quota-sets:detail")?;
    }
    let project = state.projects.iter().find(|project| project.id == id);
    let Project { max_servers, max_cores, max_ram_mib, .. } =
        project.ok_or_else(|| error(400, format!("Project ID {id} is not a valid project.")))?;
    let own =
        state.servers.iter().filter(|server| server.project == id && server.host.is_some() && !server.is_deleted());
    let figures = |amount: fn(&Flavor) -> u64, limit: &Option<u64>| {
        (own.clone().map(|server| amount(&server.flavor)).sum(), limit.map_or(-1, |limit| limit as i64))
    };
    Ok([figures(|_| 1, max_servers), figures(|it| it.vcpus, max_cores), figures(|it| it.ram_mib, max_ram_mib)])
}

fn limits(state: &OpenStackState, asked: &NovaRequest) -> Outcome {
    let project = asked.request.param("tenant_id").or(asked.token.project.as_deref());
    let [servers, cores, ram] = usage(state, asked, project.unwrap_or_default())?;
    Ok(Reply::ok(json!({"limits": {"rate": [], "absolute": {
        "totalInstancesUsed": servers.0, "maxTotalInstances": servers.1,
        "totalCoresUsed": cores.0, "maxTotalCores": cores.1,
        "totalRAMUsed": ram.0, "maxTotalRAMSize": ram.1,
    }}})))
}

fn quota(state: &OpenStackState, asked: &NovaRequest, id: &str) -> Outcome {
    let [servers, cores, ram] =
        usage(state, asked, id)?.map(|(used, limit)| json!({"in_use": used, "limit": limit, "reserved": 0}));
    let most_members = state.projects.iter().find(|it| it.id == id).and_then(|it| it.max_group_members);
    let members = json!({"in_use": 0, "limit": most_members.unwrap_or(10), "reserved": 0});
    Ok(Reply::ok(json!({"quota_set": {
        "id": id, "instances": servers, "cores": cores, "ram": ram, "server_group_members": members,
    }})))
}
