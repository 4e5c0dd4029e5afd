//! A real MAAS 3.7.3, replayed.

use std::sync::{Arc, LazyLock};

use axum::response::Response;
use placewatch::cloud::{self, Client, Need};
use placewatch::config::{Login, MaasLogin, Network, Proxy, Source};
use placewatch::estate::Estate;
use serde_json::Value;
use url::Url;

use super::{Asked, Server, block_on, reply, rows};

/// The recordings hold these words in place of the key.
const MAAS_KEY: &str = "CONSUMERKEY:TOKENKEY:TOKENSECRET";

static EXCHANGES: LazyLock<Vec<Value>> = LazyLock::new(|| rows("maas/exchanges.jsonl.gz"));

pub fn maas_exchange(name: &str) -> &'static Value {
    EXCHANGES.iter().find(|row| row["name"] == name).unwrap()
}

pub fn maas_reply(row: &'static Value) -> Response {
    reply(row["status"].as_u64().unwrap() as u16, row["body"].as_str().unwrap())
}

/// What MAAS told `user` about the untouched estate. A filter that was not recorded is refused.
pub fn replay_maas(user: &str, asked: &Asked) -> Response {
    let same = |row: &&Value| row["phase"] == "snapshot" && row["path"] == asked.path && row["user"] == user;
    match (EXCHANGES.iter().find(same), asked.path.trim_start_matches("/MAAS/api/2.0/")) {
        (Some(row), _) => maas_reply(row),
        (None, "version/") => maas_reply(maas_exchange("version")),
        (None, "boot-resources/") => reply(200, include_str!("../recordings/maas/boot-resources.json")),
        (None, path) if path.starts_with("events/") => maas_reply(maas_exchange("events-after-head")),
        (None, path) if path.starts_with("machines/?") => maas_reply(maas_exchange("machines-limit-rejected")),
        (None, _) => maas_reply(maas_exchange("not-found-path")),
    }
}

pub fn maas_source(server: &Url) -> Source {
    let api = server.join("MAAS/api/2.0/").unwrap();
    Source {
        name: "maas".into(),
        read_only: false,
        network: Network { proxy: Proxy::Direct, ..Network::default() },
        login: Login::Maas(MaasLogin { api, key: MAAS_KEY.parse().unwrap(), profile: None, web: None }),
    }
}

pub fn maas_client(source: &Source) -> Arc<dyn Client> {
    cloud::connect(source).unwrap()
}

/// The estate that the recorded allocate requests ran against, as an admin sees it.
pub fn recorded_maas() -> Arc<Estate> {
    static ESTATE: LazyLock<Arc<Estate>> = LazyLock::new(|| recorded_maas_as("admin"));
    ESTATE.clone()
}

/// The recorded users are `admin` and `capi`.
pub fn recorded_maas_as(user: &'static str) -> Arc<Estate> {
    block_on(async {
        let server = Server::start(move |asked| replay_maas(user, asked)).await;
        let client = maas_client(&maas_source(&server.url));
        client.load(&Need::Everything, &|| ()).await.unwrap();
        client.estate().unwrap()
    })
}
