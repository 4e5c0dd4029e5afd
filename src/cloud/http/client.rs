//! Sends requests to one cloud, a few at a time. It follows no redirect and repeats no request.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::header::DATE;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;
use url::Url;

use super::reply::Reply;
use super::secrets::Secrets;
use super::{failure, tls};
use crate::cloud::{Error, SettingsProblem, WriteError};
use crate::config::{Network, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Apache closes an idle connection after 5 s, which would race with a poll.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// A whole reply may take this many times the `timeout` setting.
const TIMEOUTS_PER_REPLY: u32 = 10;

/// Clones share their connections and their limit on requests in flight.
#[derive(Clone)]
pub struct Http {
    shared: Arc<Shared>,
    slow: bool,
}

struct Shared {
    client: reqwest::Client,
    network: Network,
    read_only: bool,
    slots: Arc<Semaphore>,
    slow_slots: Arc<Semaphore>,
    skew: AtomicI64,
    secrets: Arc<Secrets>,
}

impl Http {
    pub fn new(network: &Network, read_only: bool) -> Result<Http, Error> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("placewatch/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls::settings(network)?)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .connect_timeout(CONNECT_TIMEOUT.min(network.timeout / 2))
            .read_timeout(network.timeout)
            .timeout(network.timeout.saturating_mul(TIMEOUTS_PER_REPLY));
        let builder = match &network.proxy {
            Proxy::Environment => builder,
            Proxy::Direct => builder.no_proxy(),
            Proxy::Through(url) => {
                builder.proxy(reqwest::Proxy::all(url.expose_secret()).map_err(|_| SettingsProblem::BadProxyUrl)?)
            }
        };
        let slots = network.max_requests.clamp(1, Semaphore::MAX_PERMITS);
        let shared = Shared {
            client: builder.build().map_err(|error| SettingsProblem::CannotSetUp(error.to_string().into()))?,
            network: network.clone(),
            read_only,
            slots: Arc::new(Semaphore::new(slots)),
            slow_slots: Arc::new(Semaphore::new((slots - 1).max(1))),
            skew: AtomicI64::new(0),
            secrets: Arc::default(),
        };
        Ok(Http { shared: Arc::new(shared), slow: false })
    }

    /// A handle for work that can wait. Its requests leave one slot free for the others.
    pub fn slow(&self) -> Http {
        Http { shared: self.shared.clone(), slow: true }
    }

    pub fn network(&self) -> &Network {
        &self.shared.network
    }

    /// How far the server's clock is ahead of ours, by its latest `Date` header.
    pub fn skew_seconds(&self) -> i64 {
        self.shared.skew.load(Ordering::Relaxed)
    }

    /// Keeps `secret` out of errors, even when a server or a proxy echoes it.
    pub fn hide(&self, secret: &SecretString) {
        self.shared.secrets.add(secret);
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.shared.client.request(method, url)
    }

    /// Sends a read or a login. A status other than 2xx is an error: `Login` for 401, else `Status`.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let reply = self.exchange(request).await?;
        if reply.status().is_success() { Ok(reply) } else { Err(reply.into_error(self.skew_seconds()).await) }
    }

    /// Sends a request that changes the cloud.
    pub async fn write(&self, request: RequestBuilder) -> Result<Reply, WriteError> {
        if self.shared.read_only {
            return Err(WriteError::Refused(SettingsProblem::ReadOnly.into()));
        }
        Ok(self.send(request).await?)
    }

    /// Sends a request and returns the reply, whatever its status.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let request = request.build().map_err(|_| SettingsProblem::BadCharacter)?;
        let mut slots = Vec::new();
        if self.slow {
            slots.extend(self.shared.slow_slots.clone().acquire_owned().await);
        }
        slots.extend(self.shared.slots.clone().acquire_owned().await);

        let (method, url, started) = (request.method().clone(), request.url().clone(), Instant::now());
        let outcome = self
            .shared
            .client
            .execute(request)
            .await
            .map_err(|error| failure::of_transport(&url, self.network().timeout, &error));
        // The websocket's address holds a token.
        let path = self.shared.secrets.mask(url[url::Position::BeforePath..].to_owned());
        let server = failure::host_and_port(&url);
        let ms = started.elapsed().as_millis();
        let response = outcome.inspect_err(|error| tracing::warn!(ms, "{method} {server}{path}: {error}"))?;
        tracing::info!(ms, "{method} {server}{path}: {}", response.status().as_u16());
        if let Some(date) = response.headers().get(DATE).and_then(failure::date) {
            self.note_clock(date);
        }
        Ok(Reply { response, secrets: self.shared.secrets.clone(), timeout: self.network().timeout, _slots: slots })
    }

    fn note_clock(&self, theirs: Timestamp) {
        let skew = theirs.duration_since(Timestamp::now()).as_secs();
        // The header has whole seconds and takes time to arrive. Such jitter must not look like a change.
        if skew.abs_diff(self.skew_seconds()) > 2 {
            self.shared.skew.store(skew, Ordering::Relaxed);
        }
    }
}
