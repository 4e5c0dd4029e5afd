//! Replays a real OpenStack's exchanges against the simulator.

use std::collections::{BTreeSet, HashMap};

use placewatch::sim::{OpenStackState, Pace, SECRET, Sim, SimulatedCloud};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::compare::{Comparison, assert_none};
use crate::{http, support};

const BODIES: Comparison = Comparison {
    read: "servers server servers_links id name status tenant_id metadata flavor original_name vcpus ram disk \
           ephemeral swap extra_specs created updated locked locked_reason tags fault message code hostId host_status \
           image addresses pinned_availability_zone scheduler_hints server_groups OS-EXT-AZ:availability_zone \
           OS-EXT-SRV-ATTR:host OS-EXT-SRV-ATTR:hypervisor_hostname OS-EXT-STS:task_state OS-EXT-STS:vm_state \
           hypervisors hypervisors_links hypervisor_hostname hypervisor_type hypervisor_version state service host \
           disabled_reason vcpus_used memory_mb free_ram_mb free_disk_gb services binary zone aggregates hosts \
           availability_zone zoneName zoneState flavors os-flavor-access:is_public OS-FLV-EXT-DATA:ephemeral policy \
           policies rules members project_id migrations instance_uuid source_compute dest_compute resource_providers \
           uuid generation parent_provider_uuid root_provider_uuid inventories total reserved min_unit max_unit \
           step_size allocation_ratio usages traits allocations resources capacity used provider_summaries \
           resource_provider_generation projects version min_version max_version errors error detail title",
    unordered: "resource_providers aggregates services allocation_requests traits",
    made_up: "links hostId image user_id",
};

async fn log_in(sim: &Sim<OpenStackState>, auth: Value) -> Response {
    http().post(sim.url("/identity/v3/auth/tokens")).json(&json!({"auth": auth})).send().await.unwrap()
}

fn password(user: &str, project: &str, password: &str) -> Value {
    let domain = json!({"name": "Default"});
    let user = json!({"name": user, "domain": domain, "password": password});
    json!({
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": {"name": project, "domain": domain}},
    })
}

async fn token(sim: &Sim<OpenStackState>, user: &str, project: &str) -> String {
    log_in(sim, password(user, project, SECRET)).await.headers()["x-subject-token"].to_str().unwrap().to_owned()
}

/// Each recorded service's address, from the recorded catalog, and the simulator's in its place.
fn addresses(sim: &Sim<OpenStackState>, rows: &[Value]) -> Vec<(String, String)> {
    let login = rows.iter().find(|row| row["name"] == "keystone/token-admin").unwrap();
    let address = |service: &Value| {
        let real = reqwest::Url::parse(service["endpoints"][0]["url"].as_str().unwrap()).unwrap();
        (real.origin().ascii_serialization(), sim.url(service["type"].as_str().unwrap()).into())
    };
    login["body"]["token"]["catalog"].as_array().unwrap().iter().map(address).collect()
}

fn is_served(name: &str) -> bool {
    let others = "glance/ keystone/users keystone/token errors/401-keystone errors/409-placement \
                  nova/availability-zones nova/hypervisors-with-servers nova/server-no-valid-host-actions \
                  placement/resource-classes placement/traits";
    !others.split_whitespace().any(|start| name.starts_with(start))
}

/// Details that no client reads, under keys that it does read elsewhere.
fn is_immaterial(line: &str) -> bool {
    let endings = "services/id services/disabled_reason 2.1/hypervisors/service/id fault/created projects/tags \
                   version/updated versions/updated values/updated migrations/project_id migrations/updated_at";
    let path = line.split(' ').next().unwrap();
    endings.split_whitespace().any(|ending| path.ends_with(ending))
        || path.ends_with("/project_id") && path.starts_with("placement")
}

async fn replay(corpus: &str) {
    let rows = support::rows(&format!("openstack/{corpus}/exchanges.jsonl.gz"));
    let sim = Sim::openstack(OpenStackState::recorded(&rows)).await.unwrap();
    let addresses = addresses(&sim, &rows);
    let relocate = |text: &str| addresses.iter().fold(text.to_owned(), |text, (real, own)| text.replace(real, own));
    let mut tokens = HashMap::new();
    for (recorded, user, project) in
        [("admin@admin", "admin", "admin"), ("alice@web", "member", "web"), ("rita@web", "reader", "web")]
    {
        tokens.insert(recorded, token(&sim, user, project).await);
    }
    let rows: Vec<_> = rows.iter().filter(|row| is_served(row["name"].as_str().unwrap())).collect();
    let mut differences = BTreeSet::new();
    for row in &rows {
        let (name, asked) = (row["name"].as_str().unwrap(), |key: &str| row["request"][key].as_str());
        let token = if name.contains("/401-") { "wrong" } else { &tokens[asked("as").unwrap()] };
        let url = relocate(asked("url").unwrap());
        assert!(url.starts_with(sim.url("").as_str()), "{url} is not the simulator's");
        let mut request = http().request(asked("method").unwrap().parse().unwrap(), url);
        if let Some(version) = asked("microversion") {
            request = request.header("openstack-api-version", version);
        }
        let reply = request.header("x-auth-token", token).send().await.unwrap();
        BODIES.check(&format!("{name}/status"), &row["status"], &json!(reply.status().as_u16()), &mut differences);
        let mut real: Value = serde_json::from_str(&relocate(&row["body"].to_string())).unwrap();
        if let Some(Value::Object(error)) = real.pointer_mut("/errors/0") {
            error.retain(|key, _| !key.ends_with("_version") && key != "code");
        }
        BODIES.check(name, &real, &reply.json().await.unwrap(), &mut differences);
    }
    differences.retain(|line| !is_immaterial(line));
    assert!(rows.len() >= 140, "{} exchanges", rows.len());
    assert_none(differences);
}

#[tokio::test]
async fn replies_are_as_recorded_with_filters() {
    replay("filters").await;
}

#[tokio::test]
async fn replies_are_as_recorded_with_prefilters() {
    replay("prefilters").await;
}

async fn small() -> Sim<OpenStackState> {
    Sim::openstack(OpenStackState::generated(3, 12, 1)).await.unwrap()
}

fn nova(sim: &Sim<OpenStackState>, method: Method, path: &str) -> RequestBuilder {
    let request = http().request(method, sim.url("/compute/v2.1/").join(path).unwrap());
    request
        .header("x-auth-token", sim.edit(OpenStackState::issue_token))
        .header("openstack-api-version", "compute latest")
}

async fn get(sim: &Sim<OpenStackState>, path: &str) -> Value {
    crate::json(nova(sim, Method::GET, path)).await
}

#[tokio::test]
async fn logins_are_checked_and_counted() {
    let sim = small().await;
    let application =
        json!({"methods": ["application_credential"], "application_credential": {"id": "dashboard", "secret": SECRET}});
    let by_token = json!({"methods": ["token"], "token": {"id": token(&sim, "admin", "admin").await}});
    for (auth, status) in [
        (password("admin", "admin", "wrong"), 401),
        (password("admin", "nowhere", SECRET), 401),
        (json!({"identity": application, "scope": {"project": {"id": "any"}}}), 401),
        (json!({"identity": application}), 201),
        (json!({"identity": by_token}), 201),
    ] {
        assert_eq!(log_in(&sim, auth.clone()).await.status(), status, "{auth}");
    }
    assert_eq!(sim.edit(|state| (state.logins, state.failed_logins)), (3, 3));
}

#[tokio::test]
async fn a_token_expires() {
    let sim = small().await;
    let request = nova(&sim, Method::GET, "os-aggregates");
    assert_eq!(request.try_clone().unwrap().send().await.unwrap().status(), 200);
    sim.edit(|state| state.clock.skew = state.token_life);
    assert_eq!(request.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_deleted_server_lingers_and_then_shows_only_among_the_changes() {
    let sim = small().await;
    let id = sim.edit(|state| {
        state.clock.pace = Pace::Manual;
        state.servers[0].locked = true;
        state.servers[0].id.clone()
    });
    let (path, since) = (format!("servers/{id}"), jiff::Timestamp::now());
    assert_eq!(nova(&sim, Method::DELETE, &path).send().await.unwrap().status(), 204);
    let server = &get(&sim, &path).await["server"];
    assert_eq!((&server["status"], &server["OS-EXT-STS:task_state"]), (&json!("ACTIVE"), &json!("deleting")));

    sim.edit(SimulatedCloud::finish_releases);
    assert_eq!(nova(&sim, Method::GET, &path).send().await.unwrap().status(), 404);
    let changes = get(&sim, &format!("servers/detail?all_tenants=1&changes-since={since}")).await;
    assert_eq!(changes["servers"].as_array().unwrap().iter().map(|it| &it["status"]).collect::<Vec<_>>(), ["DELETED"]);
    assert!(sim.edit(|state| state.hosts.values().all(|host| !host.root.allocations.contains_key(&id))));
}

#[tokio::test]
async fn an_old_nova_hides_the_pinned_zone() {
    let sim = small().await;
    sim.edit(|state| state.microversion = 87);
    assert_eq!(get(&sim, "").await["version"]["version"], "2.87");
    let server = &get(&sim, "servers/detail?all_tenants=1").await["servers"][0];
    assert!(server.get("locked_reason").is_some() && server.get("pinned_availability_zone").is_none());
}

#[tokio::test]
async fn a_cell_that_is_down_gives_skeletons_or_nothing() {
    let sim = small().await;
    sim.edit(|state| state.hosts.values_mut().for_each(|host| host.cell_down = true));
    let servers = get(&sim, "servers/detail?all_tenants=1").await["servers"].as_array().unwrap().clone();
    assert_eq!(servers.iter().filter(|it| it["status"] == "UNKNOWN" && it.get("name").is_none()).count(), 12);
    assert_eq!(get(&sim, "servers/detail?all_tenants=1&limit=5").await["servers"], json!([]));
}

#[tokio::test]
async fn endless_paging_always_has_new_servers_and_a_link() {
    let sim = small().await;
    sim.inject(placewatch::sim::Fault::new(placewatch::sim::FaultKind::EndlessPaging));
    let (mut path, mut ids) = ("servers/detail?all_tenants=1".to_owned(), BTreeSet::new());
    for _ in 0..4 {
        let page = get(&sim, &path).await;
        ids.extend(page["servers"].as_array().unwrap().iter().map(|server| server["id"].to_string()));
        path = page["servers_links"][0]["href"].as_str().unwrap().into();
    }
    assert_eq!(ids.len(), 4 * 12);
}
