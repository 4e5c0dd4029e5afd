//! The lab, reached without any of placewatch's own code.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::shell::{Ran, Shell, eventually, items};

/// The projects, each with its plain member.
pub const MEMBERS: [(&str, &str); 3] = [("web", "alice"), ("research", "bob"), ("ci", "carol")];
/// The wait between two polls, so that they do not slow down a busy Nova.
const POLL_PAUSE: Duration = Duration::from_millis(150);

static TURN: Mutex<()> = Mutex::new(());

/// One test's turn on the lab. The servers that it boots are deleted when it ends.
pub struct Lab {
    pub shell: Shell,
    folder: PathBuf,
    admin: Login,
    booted: RefCell<Vec<String>>,
    _turn: MutexGuard<'static, ()>,
}

pub struct Login {
    runtime: Runtime,
    client: Client,
    token: String,
    catalog: Value,
}

impl Lab {
    pub fn take() -> Lab {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = folder();
        let shell = Shell::new()
            .set("OS_CLIENT_CONFIG_FILE", folder.join("clouds.yaml").display())
            .set("OS_CLOUD", "lab-admin");
        shell.write("nova.conf", std::fs::read(folder.join("etc/nova.conf")).unwrap());
        let admin = Login::to(&folder, "admin", "admin");
        let lab = Lab { shell, folder, admin, booted: RefCell::default(), _turn: turn };
        // Until its next report, a host counts an earlier test's builds and moves as running.
        lab.report_resources();
        lab
    }

    /// As the admin, with the scheduler's settings.
    pub fn run(&self, arguments: &str) -> Ran {
        self.shell.run(&format!("--nova-conf nova.conf {arguments}"))
    }

    pub fn login(&self, project: &str, user: &str) -> Login {
        Login::to(&self.folder, project, user)
    }

    pub fn cases(&self) -> Vec<Value> {
        items(&read_json(&self.folder, "cases.json")).to_vec()
    }

    /// The first server of the planted case of this kind.
    pub fn planted(&self, kind: &str) -> String {
        text(&self.cases().iter().find(|case| case["kind"] == kind).unwrap()["servers"][0]["id"])
    }

    pub fn get(&self, service: &str, path: &str) -> Value {
        let (status, body) = self.admin.call(service, Method::GET, path, None);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    /// As the admin. Returns the status.
    pub fn send(&self, service: &str, method: Method, path: &str, body: Value) -> u16 {
        self.admin.call(service, method, path, Some(body)).0
    }

    #[allow(dead_code, reason = "for live_moves")]
    pub fn seed(&self) -> u64 {
        read_json(&self.folder, "plan.json")["seed"].as_u64().unwrap()
    }

    /// `None` once it is deleted. For a moment before its 404, Nova still shows it as DELETED.
    pub fn server(&self, id: &str) -> Option<Value> {
        let (status, mut body) = self.admin.call("compute", Method::GET, &format!("/servers/{id}"), None);
        assert!(matches!(status, 200 | 404), "{body}");
        body.get_mut("server").map(Value::take).filter(|server| server["status"] != "DELETED")
    }

    /// The servers in launch order once they have settled, or the API's refusal. The default image is `blank`.
    pub fn boot(&self, login: &Login, mut request: Value) -> Result<Vec<Value>, Value> {
        let server = &mut request["server"];
        if server["imageRef"].is_null() {
            server["imageRef"] = self.get("image", "/v2/images?name=blank")["images"][0]["id"].take();
        }
        (server["networks"], server["return_reservation_id"]) = (json!("none"), json!(true));
        let count = server["min_count"].as_u64().unwrap_or(1);
        let (status, reply) = login.call("compute", Method::POST, "/servers", Some(request));
        if status != 202 {
            assert!(matches!(status, 400 | 403), "{reply}");
            return Err(reply);
        }
        let path = format!("/servers/detail?all_tenants=1&reservation_id={}", text(&reply["reservation_id"]));
        let mut servers = Vec::new();
        eventually("the servers settle", || {
            std::thread::sleep(POLL_PAUSE);
            servers = items(&self.get("compute", &path)["servers"]).to_vec();
            let settled = |server: &Value| server["status"] != "BUILD" && server["OS-EXT-STS:task_state"].is_null();
            servers.len() as u64 == count && servers.iter().all(settled)
        });
        self.booted.borrow_mut().extend(servers.iter().map(|server| text(&server["id"])));
        servers.sort_by_key(|server| server["OS-EXT-SRV-ATTR:launch_index"].as_u64());
        Ok(servers)
    }

    /// Boots `count` small servers, and returns their ids.
    pub fn boot_small(&self, name: &str, count: usize) -> Vec<String> {
        let flavors = self.get("compute", "/flavors");
        let tiny = items(&flavors["flavors"]).iter().find(|flavor| flavor["name"] == "m1.tiny").unwrap();
        let request =
            json!({"server": {"name": name, "flavorRef": tiny["id"], "min_count": count, "max_count": count}});
        let servers = self.boot(&self.login("web", "alice"), request).unwrap();
        assert!(servers.iter().all(|server| server["status"] == "ACTIVE"));
        servers.iter().map(|server| text(&server["id"])).collect()
    }

    /// Makes every host report its resources, which a deployment does once a minute.
    pub fn report_resources(&self) {
        let request = self.folder.join("audit");
        std::fs::write(&request, "").unwrap();
        eventually("the hosts have reported", || !request.exists());
    }

    pub fn holds_resources(&self, id: &str) -> bool {
        self.get("placement", &format!("/allocations/{id}"))["allocations"] != json!({})
    }

    pub fn delete_booted(&self) {
        let ids = self.booted.take();
        for id in &ids {
            self.admin.call("compute", Method::DELETE, &format!("/servers/{id}"), None);
        }
        for id in &ids {
            eventually("the server is gone", || {
                std::thread::sleep(POLL_PAUSE);
                self.server(id).is_none() && !self.holds_resources(id)
            });
        }
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.delete_booted();
    }
}

impl Login {
    fn to(folder: &std::path::Path, project: &str, user: &str) -> Login {
        #[allow(deprecated, reason = "the client needs a provider, though the lab has no TLS")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let client = Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap();
        let domain = json!({"name": "Default"});
        let password = json!({"user": {"name": user, "domain": domain, "password": "lab-password"}});
        let scope = json!({"project": {"name": project, "domain": domain}});
        let body = json!({"auth": {"identity": {"methods": ["password"], "password": password}, "scope": scope}});
        let url = format!("http://127.0.0.1:{}/v3/auth/tokens", read_json(folder, "plan.json")["port"]);
        let reply = send(&runtime, client.post(url).json(&body)).error_for_status().unwrap();
        let token = reply.headers()["x-subject-token"].to_str().unwrap().to_owned();
        let catalog = runtime.block_on(reply.json::<Value>()).unwrap()["token"]["catalog"].take();
        Login { runtime, client, token, catalog }
    }

    fn call(&self, service: &str, method: Method, path: &str, body: Option<Value>) -> (u16, Value) {
        let entry = items(&self.catalog).iter().find(|entry| entry["type"] == service).unwrap();
        let request = self.client.request(method, text(&entry["endpoints"][0]["url"]) + path);
        let request = request.header("x-auth-token", &self.token).header("accept", "application/json");
        let request = request.header("openstack-api-version", format!("{service} latest"));
        let reply = send(&self.runtime, body.into_iter().fold(request, |request, body| request.json(&body)));
        (reply.status().as_u16(), self.runtime.block_on(reply.json()).unwrap_or_default())
    }
}

pub fn folder() -> PathBuf {
    PathBuf::from(std::env::var("LAB_RUN").expect("first run: eval \"$(tests/lab/lab env)\""))
}

fn send(runtime: &Runtime, request: RequestBuilder) -> Response {
    runtime.block_on(async { request.timeout(Duration::from_secs(300)).send().await }).unwrap()
}

fn read_json(folder: &std::path::Path, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join(name)).unwrap()).unwrap()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}
