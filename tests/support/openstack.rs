//! The recorded OpenStack, served again to the real client.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use axum::response::Response;
use placewatch::cloud::{self, Client, Need};
use placewatch::config::{Credential, Login, Named, Network, OpenStackLogin, Proxy, Scope, Source};
use placewatch::estate::{Estate, Scheduler};
use serde_json::{Value, json};
use url::Url;

use super::{Asked, Server, block_on, reply, rows};

/// One corpus's exchanges, by name.
pub struct NovaRecording(HashMap<String, Value>);

impl NovaRecording {
    /// The corpora are `filters` and `prefilters`.
    pub fn of(corpus: &str) -> NovaRecording {
        let rows = rows(&format!("openstack/{corpus}/exchanges.jsonl.gz"));
        NovaRecording(rows.into_iter().map(|row| (row["name"].as_str().unwrap().to_owned(), row)).collect())
    }

    pub fn body(&self, name: &str) -> &Value {
        &self.0[name]["body"]
    }

    /// Serves the exchange `recorded` wherever `name` would have been.
    pub fn substitute(&mut self, name: &str, recorded: &str) {
        self.0.insert(name.into(), self.0[recorded].clone());
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut Value)) {
        change(&mut self.0.get_mut(name).unwrap()["body"]);
    }

    fn record(&self, name: &str, list: &str, key: &str, value: &str) -> Option<&Value> {
        self.body(name)[list].as_array().unwrap().iter().find(|record| record[key] == value)
    }

    /// The recorded users are `admin` and `member`. Placement is under /placement.
    pub fn answer(&self, user: &str, asked: &Asked) -> Response {
        let (path, query) = asked.path.split_once('?').unwrap_or((&asked.path, ""));
        let made = |body: Value| reply(200, body.to_string());
        let of_provider;
        let name = match (path.trim_matches('/').split('/').collect::<Vec<_>>().as_slice(), user) {
            (["v3", "auth", "tokens"], "admin") => "keystone/token-admin",
            (["v3", "auth", "tokens"], _) => "keystone/token-member",
            (["v3", "projects"], "admin") => "keystone/projects",
            (["v3", "projects"], _) => "errors/403-keystone-projects",
            (["v3", "auth", "projects"], _) => "member/projects",
            (["v2.1"], _) => "nova/version-v2.1",
            (["v2.1", "os-availability-zone"], _) => "member/availability-zones",
            // Each recorded list is whole, so nothing follows its last record.
            (["v2.1", "servers", "detail"], _) if query.contains("marker=") => return made(json!({ "servers": [] })),
            (["v2.1", "servers", "detail"], "member") if !query.contains("all_tenants") => "member/servers",
            (["v2.1", "servers", "detail"], "member") => "errors/403-nova-all-tenants",
            (["v2.1", "flavors", "detail"], "member") => "member/flavors",
            (["v2.1", "os-server-groups"], "member") => "member/server-groups",
            (["v2.1", ..], "member") => "errors/403-nova-hypervisors",
            (["placement", ..], "member") => "errors/403-placement",
            (["v2.1", "servers", "detail"], _) if query.contains("changes-since") => "nova/servers-changes-since",
            (["v2.1", "servers", "detail"], _) => "nova/servers",
            (["v2.1", "servers", id], _) => match self.record("nova/servers", "servers", "id", id) {
                Some(server) => return made(json!({ "server": server })),
                None => "errors/404-nova-delete",
            },
            (["v2.1", "os-services"], _) => "nova/services",
            (["v2.1", "os-hypervisors", "detail"], _) => "nova/hypervisors-2.87",
            (["v2.1", "os-aggregates"], _) => "nova/aggregates",
            (["v2.1", "os-server-groups"], _) => "nova/server-groups",
            (["v2.1", "os-migrations"], _) => "nova/migrations",
            (["v2.1", "flavors", "detail"], _) => "nova/flavors",
            (["v2.1", "flavors", id, "os-extra_specs"], _) => {
                let flavor = self.record("nova/flavors-newest", "flavors", "id", id).unwrap();
                return made(json!({ "extra_specs": flavor["extra_specs"] }));
            }
            // Not recorded. The lab grants its one private flavor to this project.
            (["v2.1", "flavors", _, "os-flavor-access"], _) => {
                let project = self.record("keystone/projects", "projects", "name", "ci").unwrap();
                return made(json!({ "flavor_access": [{ "tenant_id": project["id"] }] }));
            }
            // Not recorded. The lab that was recorded had no quotas.
            (["v2.1", "os-quota-sets", ..], _) => {
                let unlimited = json!({"limit": -1, "in_use": 0});
                let names = ["instances", "cores", "ram", "server_group_members"];
                return made(json!({ "quota_set": Value::from_iter(names.map(|name| (name, unlimited.clone()))) }));
            }
            (["placement"], _) => "placement/versions",
            (["placement", "allocation_candidates"], _) if query.contains("DISK_GB") => "placement/candidates-disk1",
            (["placement", "allocation_candidates"], _) => "placement/candidates-none",
            (["placement", "allocations", _], _) => "placement/allocations-leaked",
            (["placement", "resource_providers"], _) => "placement/resource-providers",
            (["placement", "resource_providers", id, aspect], _) => {
                let provider = self.record("placement/resource-providers", "resource_providers", "uuid", id).unwrap();
                of_provider = format!("placement/providers/{}/{aspect}", provider["name"].as_str().unwrap());
                &of_provider
            }
            _ => return reply(404, "not recorded"),
        };
        let mut response = reply(self.0[name]["status"].as_u64().unwrap() as u16, self.body(name).to_string());
        response.headers_mut().insert("x-subject-token", "recorded-token".parse().unwrap());
        response
    }

    /// What the real client makes of it.
    pub fn read_as(self, user: &'static str, scheduler: Option<Scheduler>) -> Arc<Estate> {
        block_on(async {
            let server = Server::start(move |asked| self.answer(user, asked)).await;
            let client = nova_client(&nova_source(&server.url, scheduler));
            client.load(&Need::Everything, &|| ()).await.unwrap();
            client.estate().unwrap()
        })
    }
}

/// The recorded catalog names the lab's ports, so every endpoint is overridden.
fn nova_source(server: &Url, scheduler: Option<Scheduler>) -> Source {
    let endpoint = |(service, path): (&str, &str)| (service.to_owned(), server.join(path).unwrap());
    let login = OpenStackLogin {
        auth_url: server.clone(),
        credential: Credential::Password {
            user: Named::Id("recorded".into()),
            password: "recorded-password".into(),
            scope: Scope::Default,
        },
        region: None,
        interface: "public".into(),
        endpoints: [("compute", "v2.1"), ("placement", "placement")].map(endpoint).into(),
        pool_key: None,
        scheduler,
    };
    Source {
        name: "openstack".into(),
        read_only: false,
        network: Network { proxy: Proxy::Direct, ..Network::default() },
        login: Login::OpenStack(Box::new(login)),
    }
}

fn nova_client(source: &Source) -> Arc<dyn Client> {
    cloud::connect(source).unwrap()
}

/// The estate that a corpus's boot requests ran against, as an admin sees it, with the scheduler's settings.
pub fn recorded_nova(corpus: &str) -> Arc<Estate> {
    static FILTERS: LazyLock<Arc<Estate>> = LazyLock::new(|| read("filters"));
    static PREFILTERS: LazyLock<Arc<Estate>> = LazyLock::new(|| read("prefilters"));
    match corpus {
        "filters" => FILTERS.clone(),
        "prefilters" => PREFILTERS.clone(),
        _ => panic!("no corpus named {corpus}"),
    }
}

fn read(corpus: &str) -> Arc<Estate> {
    let settings = rows(&format!("openstack/{corpus}/scheduler.json")).remove(0);
    let scheduler = Scheduler {
        enabled_filters: serde_json::from_value(settings["enabled_filters"].clone()).unwrap(),
        limit_tenants_to_placement_aggregate: settings["prefilters"] == true,
        enable_isolated_aggregate_filtering: settings["prefilters"] == true,
        ..Scheduler::default()
    };
    NovaRecording::of(corpus).read_as("admin", Some(scheduler))
}
