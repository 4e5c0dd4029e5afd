//! Routes MAAS's API 2.0.

use std::time::Duration;

use serde_json::json;

use super::{ADMIN, API, MaasState, events, lists, machines, oauth, sessions, websocket};
use crate::sim::exchange::{Call, Outcome, Reply};

const COST_PER_REQUEST: Duration = Duration::from_millis(15);
const RESOURCES: &str = "users devices zones resourcepools tags spaces subnets boot-resources maas pods vm-hosts virtual-machines machines events";

pub fn answer(state: &mut MaasState, call: &Call) -> Outcome {
    let charge = |reply: Reply| reply.costing(COST_PER_REQUEST, 1);
    route(state, call).map(charge).map_err(charge)
}

fn route(state: &mut MaasState, call: &Call) -> Outcome {
    let request = &call.request;
    let path = request.path.replace("//", "/");
    match (call.socket, request.method.as_str(), path.as_str()) {
        (Some(socket), ..) => return websocket::answer(state, socket, &call.body),
        (None, "GET", "/MAAS/accounts/login/") => return Ok(sessions::login_page(state, call)),
        (None, "POST", "/MAAS/accounts/login/") => return sessions::log_in(state, request),
        (None, "POST", "/MAAS/accounts/logout/") => return sessions::log_out(state, call),
        (None, "GET", "/MAAS/ws") => return Ok(sessions::open_websocket(state, call)),
        _ => {}
    }
    let rest = path.strip_prefix(API).ok_or_else(|| Reply::page(404, "No Such Resource"))?;
    let unknown = || Reply::text(404, format!("Unknown API endpoint: {path}."));
    let parts: Vec<&str> = rest.strip_suffix('/').ok_or_else(unknown)?.split('/').collect();
    let (method, op) = (request.method.as_str(), request.param("op"));
    let unrecognised =
        || Reply::text(400, format!("Unrecognised signature: method={method} op={}", op.unwrap_or("None")));
    match parts[..] {
        ["version"] => return Ok(Reply::ok(json!({"version": state.version, "subversion": "", "capabilities": []}))),
        ["describe"] => return Ok(describe(&call.origin)),
        [resource] | [resource, _] if RESOURCES.split(' ').any(|known| known == resource) => {}
        _ => return Err(unknown()),
    }
    let Some(user) = oauth::user(state, call)? else {
        return Err(if parts == ["machines"] { unrecognised() } else { Reply::text(401, "Forbidden") });
    };
    match (method, &parts[..], op) {
        (_, ["pods" | "vm-hosts" | "virtual-machines", ..], _) if !state.has_vm_hosts => {
            Err(Reply::text(410, "VM host (KVM) support has been removed from MAAS."))
        }
        ("GET", ["users"], Some("whoami")) => Ok(Reply::ok(json!({
            "username": user, "is_superuser": user == ADMIN, "email": format!("{user}@example.com"),
            "is_local": state.has_local_users,
        }))),
        ("GET", ["maas"], Some("get_config")) => match request.param("name") {
            Some("enable_disk_erasing_on_release") => Ok(Reply::ok(json!(state.erases_on_release))),
            name => Err(Reply::text(400, format!("{} is not a valid config setting.", name.unwrap_or_default()))),
        },
        ("GET", ["events"], Some("query")) => events::query(state, request, &user),
        ("GET", ["machines"], None) => machines::list(state, request, &user),
        ("GET", ["machines", id], None) => machines::read(state, id, &user),
        ("POST", ["machines"], Some("set_zone")) => machines::set_zone(state, request, &user),
        ("GET", ["devices"], None) => Ok(lists::devices(state, &user)),
        ("GET", ["subnets", id], Some("ip_addresses")) => Ok(lists::addresses(state, id)),
        ("GET", ["pods" | "vm-hosts", id], Some("parameters")) if user == ADMIN => lists::host_parameters(state, id),
        ("GET", ["pods" | "vm-hosts", _], Some("parameters")) => {
            Err(Reply::text(403, "This method is reserved for admin users."))
        }
        ("PUT", ["machines", id], None) => machines::update(state, id, request, &user),
        ("POST", ["machines", id], Some("release")) => machines::release(state, id, request, &user),
        ("GET", ["pods" | "vm-hosts", id], None) => lists::host(state, id),
        ("GET", [resource], None) => lists::list(state, resource).ok_or_else(unrecognised),
        _ => Err(unrecognised()),
    }
}

/// As much of the API's description as python-libmaas needs to list machines.
fn describe(origin: &str) -> Reply {
    let resource = |(name, path, params): (&str, &str, &[&str])| {
        let read = json!({"name": "read", "method": "GET", "op": null, "restful": true, "doc": ""});
        let handler = json!({
            "name": name, "doc": "", "params": params, "actions": [read],
            "path": format!("{API}{path}"), "uri": format!("{origin}{API}{path}"),
        });
        json!({"name": name, "anon": null, "auth": handler})
    };
    let handlers: [(&str, &str, &[&str]); 5] = [
        ("MachinesHandler", "machines/", &[]),
        ("MachineHandler", "machines/{system_id}/", &["system_id"]),
        ("ZonesHandler", "zones/", &[]),
        ("ResourcePoolsHandler", "resourcepools/", &[]),
        ("PodsHandler", "pods/", &[]),
    ];
    Reply::ok(json!({"doc": "MAAS API", "hash": "simulated", "resources": handlers.map(resource)}))
}
