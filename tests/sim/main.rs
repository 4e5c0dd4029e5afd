//! The simulator against recordings of real servers, and the demo through the real clients.

#![allow(clippy::unwrap_used)]

mod compare;
mod demo;
mod faults;
mod maas;
mod openstack;
mod states;
#[path = "../support/mod.rs"]
mod support;
mod websocket;

use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use placewatch::sim::{MaasState, Sim};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

fn http() -> Client {
    #[allow(deprecated, reason = "reqwest needs some provider, even for plain HTTP")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let tls = tls.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth();
    Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_backend_preconfigured(tls)
        .build()
        .unwrap()
}

/// The consumer key, token key and token secret of a user.
fn key(sim: &Sim<MaasState>, user: &str) -> [String; 3] {
    let (_, key) = sim.variables_as(user).into_iter().find(|(name, _)| name == "MAAS_API_KEY").unwrap();
    key.split(':').map(String::from).collect::<Vec<_>>().try_into().unwrap()
}

fn authorization(sim: &Sim<MaasState>, user: &str) -> String {
    static NONCE: AtomicU64 = AtomicU64::new(0);
    let [consumer, token, secret] = key(sim, user);
    format!(
        "OAuth oauth_consumer_key=\"{consumer}\", oauth_token=\"{token}\", oauth_signature=\"%26{secret}\", \
         oauth_nonce=\"{}\", oauth_timestamp=\"{}\"",
        NONCE.fetch_add(1, Ordering::Relaxed),
        Timestamp::now().as_second()
    )
}

/// The administrator's request for a path under the API's root.
fn ask(sim: &Sim<MaasState>, method: Method, path: &str) -> RequestBuilder {
    let url = sim.url("/MAAS/api/2.0/").join(path).unwrap();
    http().request(method, url).header("authorization", authorization(sim, "admin"))
}

async fn json(request: RequestBuilder) -> Value {
    request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
}
