//! The token, and each service's address and version.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU8, Ordering};

use jiff::{SignedDuration, Timestamp};
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use super::keystone::{self, Token};
use crate::cloud::http::{Http, Reply};
use crate::cloud::{Error, ErrorKind, WriteError, failure};
use crate::config::{Credential, OpenStackLogin};
use crate::estate::{PINNED_ZONE_VERSION, Text};

/// Pike's: hypervisors have the UUIDs of their providers from here on.
const OLDEST_COMPUTE: u16 = 53;
/// Later versions add nothing that we use, and make each server cost Nova more.
const NEWEST_COMPUTE: u16 = PINNED_ZONE_VERSION;
const NEWEST_PLACEMENT: u16 = 39;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Identity,
    Compute,
    Placement,
}

pub struct Endpoint {
    pub root: Url,
    /// The minor version in use, and the server's highest.
    pub version: u16,
    pub highest: u16,
}

/// One request, which may have to be built twice.
#[derive(Clone)]
pub struct Query {
    service: Service,
    path: String,
    pairs: Vec<(&'static str, String)>,
    version_cap: u16,
}

impl Service {
    pub fn at(self, path: impl Into<String>) -> Query {
        Query { service: self, path: path.into(), pairs: Vec::new(), version_cap: u16::MAX }
    }

    /// A query about one thing. The id is from outside, and must not be able to name another path.
    pub fn about(self, list: &str, id: &str, aspect: &str) -> Query {
        let id: String = form_urlencoded::byte_serialize(id.as_bytes()).collect();
        let id = if id.chars().all(|c| c == '.') || id == "detail" { "-".into() } else { id.replace('+', "%20") };
        self.at(format!("{list}/{id}/{aspect}").trim_end_matches('/'))
    }
}

impl Query {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Query {
        self.pairs.push((name, value.to_string()));
        self
    }

    pub fn at_most(self, version_cap: u16) -> Query {
        Query { version_cap, ..self }
    }
}

/// Keystone is often set to lock an account at the third wrong password.
const MOST_REFUSALS: u8 = 2;

enum Standing {
    LoggedOut,
    LoggedIn(Arc<Token>),
    /// Until the user asks for another try, which could lock the account.
    Refused(Error),
}

struct Shared {
    login: OpenStackLogin,
    /// Logins never wait behind slow work.
    http: Http,
    standing: Mutex<Standing>,
    compute: OnceCell<Endpoint>,
    placement: OnceCell<Endpoint>,
    /// As of Nova's last reply. Keystone's and Placement's clocks may differ from Nova's.
    skew: AtomicI64,
    /// Since the last login that worked.
    refusals: AtomicU8,
}

/// Clones share one login.
#[derive(Clone)]
pub struct Session {
    shared: Arc<Shared>,
    pub http: Http,
}

#[derive(Deserialize)]
struct Versions {
    version: Option<Version>,
    #[serde(default)]
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: Text,
    max_version: Text,
}

impl Session {
    pub fn new(http: Http, login: OpenStackLogin) -> Session {
        let (Credential::Password { password: secret, .. }
        | Credential::Token { token: secret, .. }
        | Credential::Application { secret, .. }) = &login.credential;
        http.hide(secret);
        let (standing, skew) = (Mutex::new(Standing::LoggedOut), AtomicI64::new(0));
        let (compute, placement, refusals) = Default::default();
        Session {
            shared: Arc::new(Shared { login, http: http.clone(), standing, compute, placement, skew, refusals }),
            http,
        }
    }

    /// A handle for work that can wait.
    pub fn slow(&self) -> Session {
        Session { shared: self.shared.clone(), http: self.http.slow() }
    }

    pub fn login(&self) -> &OpenStackLogin {
        &self.shared.login
    }

    pub fn skew_seconds(&self) -> i64 {
        self.shared.skew.load(Ordering::Relaxed)
    }

    /// One of our moments, by Nova's clock.
    pub fn in_nova_time(&self, ours: Timestamp) -> Timestamp {
        ours.checked_add(SignedDuration::from_secs(self.skew_seconds())).unwrap_or(ours)
    }

    pub fn allow_login(&self) {
        let mut standing = self.shared.standing.try_lock();
        if let Ok(standing @ Standing::Refused(_)) = standing.as_deref_mut()
            && self.shared.refusals.load(Ordering::Relaxed) < MOST_REFUSALS
        {
            *standing = Standing::LoggedOut;
        }
    }

    pub async fn token(&self) -> Result<Arc<Token>, Error> {
        self.token_other_than(None).await
    }

    async fn token_other_than(&self, rejected: Option<&Arc<Token>>) -> Result<Arc<Token>, Error> {
        let mut standing = self.shared.standing.lock().await;
        let usable = match &*standing {
            Standing::Refused(error) => return Err(error.clone()),
            Standing::LoggedIn(token) if !rejected.is_some_and(|rejected| Arc::ptr_eq(rejected, token)) => Some(token),
            _ => None,
        };
        if let Some(token) = usable.filter(|token| !token.is_due()) {
            return Ok(token.clone());
        }
        let usable = usable.cloned();
        match keystone::log_in(&self.shared.http, self.login()).await.map(Arc::new) {
            Ok(token) => {
                self.shared.refusals.store(0, Ordering::Relaxed);
                *standing = Standing::LoggedIn(token.clone());
                Ok(token)
            }
            Err(error) if error.kind == ErrorKind::Login => {
                self.shared.refusals.fetch_add(1, Ordering::Relaxed);
                *standing = Standing::Refused(error.clone());
                Err(error)
            }
            // Renewal is early, so the old token may outlast a short outage of Keystone.
            Err(error) => usable.ok_or(error),
        }
    }

    pub async fn compute(&self) -> Result<&Endpoint, Error> {
        let discover = async || {
            let root = keystone::versioned(&self.token().await?.endpoint("compute", self.login())?, "v2.1");
            let endpoint = self.discover(root, NEWEST_COMPUTE).await?;
            if endpoint.version < OLDEST_COMPUTE {
                let message =
                    format!("Nova's API is 2.{}; 2.{OLDEST_COMPUTE} (Pike) or later is needed", endpoint.version);
                return Err(Error::new(ErrorKind::Settings, message));
            }
            Ok(endpoint)
        };
        self.shared.compute.get_or_try_init(discover).await
    }

    pub async fn placement(&self) -> Result<&Endpoint, Error> {
        let discover = async || {
            let root = self.token().await?.endpoint("placement", self.login())?;
            self.discover(root, NEWEST_PLACEMENT).await
        };
        self.shared.placement.get_or_try_init(discover).await
    }

    async fn discover(&self, root: Url, newest: u16) -> Result<Endpoint, Error> {
        let url = joined(&root, "");
        let found: Versions = self.read(|| self.http.request(Method::GET, url.clone())).await?.json().await?;
        let numbers = found.version.iter().chain(&found.versions).flat_map(|at| [&at.version, &at.max_version]);
        let highest = numbers.filter_map(|number| number.split_once('.')?.1.parse().ok()).max();
        let highest: u16 = highest.ok_or_else(|| {
            let at = format!("{}{}", failure::server(&url), url.path());
            Error::new(ErrorKind::Reply, format!("{at} names no API version; check the endpoint"))
        })?;
        Ok(Endpoint { root, version: highest.min(newest), highest })
    }

    async fn builder(&self, method: Method, query: &Query) -> Result<impl Fn() -> RequestBuilder + use<>, Error> {
        let of = |endpoint: &Endpoint, prefix: &str| {
            (endpoint.root.clone(), Some(format!("{prefix}.{}", endpoint.version.min(query.version_cap))))
        };
        let (root, version) = match query.service {
            Service::Identity => (keystone::root(self.login()), None),
            Service::Compute => of(self.compute().await?, "compute 2"),
            Service::Placement => of(self.placement().await?, "placement 1"),
        };
        let (http, url, pairs) = (self.http.clone(), joined(&root, &query.path), query.pairs.clone());
        Ok(move || {
            let request = http.request(method.clone(), url.clone()).query(&pairs);
            version.iter().fold(request, |request, version| request.header("openstack-api-version", version))
        })
    }

    pub async fn get(&self, query: &Query) -> Result<Reply, Error> {
        let reply = self.read(self.builder(Method::GET, query).await?).await?;
        if query.service == Service::Compute {
            self.shared.skew.store(self.http.skew_seconds(), Ordering::Relaxed);
        }
        Ok(reply)
    }

    pub async fn json<T: DeserializeOwned + Send + 'static>(&self, query: Query) -> Result<T, Error> {
        self.get(&query).await?.json().await
    }

    /// `None` when the cloud itself says that the thing does not exist. A proxy's 404 is an error.
    pub async fn find<T: DeserializeOwned + Send + 'static>(&self, query: Query) -> Result<Option<T>, Error> {
        match self.json(query).await {
            Err(error) if error.is_openstack_not_found => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn read(&self, build: impl Fn() -> RequestBuilder) -> Result<Reply, Error> {
        let token = self.token().await?;
        match self.http.send(signed(build(), &token)).await {
            Err(error) if error.kind == ErrorKind::Login => {
                let token = self.token_other_than(Some(&token)).await?;
                self.http.send(signed(build(), &token)).await.map_err(not_our_login)
            }
            outcome => outcome,
        }
    }

    /// It is sent again only after a 401, which means that Nova never saw it.
    pub async fn delete(&self, query: &Query) -> Result<(), WriteError> {
        let build = self.builder(Method::DELETE, query).await.map_err(WriteError::Refused)?;
        let token = self.token().await.map_err(WriteError::Refused)?;
        let reply = match self.http.write(signed(build(), &token)).await {
            Err(WriteError::Refused(error)) if error.kind == ErrorKind::Login => {
                let token = self.token_other_than(Some(&token)).await.map_err(WriteError::Refused)?;
                match self.http.write(signed(build(), &token)).await {
                    Err(WriteError::Refused(error)) => Err(WriteError::Refused(not_our_login(error))),
                    outcome => outcome,
                }
            }
            outcome => outcome,
        }?;
        // Nova accepts a deletion with 204. A proxy's login page comes with 200.
        match reply.status().as_u16() {
            202 | 204 => Ok(()),
            code => {
                Err(WriteError::Unknown(Error::new(ErrorKind::Reply, format!("the reply was {code}, not Nova's 204"))))
            }
        }
    }
}

fn joined(root: &Url, path: &str) -> Url {
    let mut url = root.clone();
    url.set_path(&format!("{}/{path}", root.path().trim_end_matches('/')));
    url
}

fn signed(request: RequestBuilder, token: &Token) -> RequestBuilder {
    request.header("x-auth-token", token.header.clone()).header(ACCEPT, "application/json")
}

/// A service that refuses a token which Keystone has just issued is at fault itself, and may recover.
fn not_our_login(error: Error) -> Error {
    if error.kind != ErrorKind::Login {
        return error;
    }
    let message = format!("{}, though Keystone took them; check that service's link to Keystone", error.message);
    Error::new(ErrorKind::Status { code: 401, retry_after: None }, message)
}
