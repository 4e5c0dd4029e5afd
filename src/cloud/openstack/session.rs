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
use super::request::{ApiRequest, Service};
use crate::cloud::http::{Http, Reply, host_and_port};
use crate::cloud::{Cause, Error, ErrorBody, ErrorKind, SettingsProblem, WriteError};
use crate::config::{Credential, OpenStackLogin};
use crate::estate::{PINNED_ZONE_VERSION, Text};

/// Pike's microversion. From it on, a hypervisor has the UUID of its resource provider.
const OLDEST_COMPUTE: u16 = 53;
/// Later versions add nothing that we use, and make each server cost Nova more.
const NEWEST_COMPUTE: u16 = PINNED_ZONE_VERSION;
const NEWEST_PLACEMENT: u16 = 39;

pub struct Endpoint {
    pub root: Url,
    /// The minor version in use, and the server's highest.
    pub version: u16,
    pub highest: u16,
}

/// Keystone is often set to lock an account at the third wrong password.
const MOST_REFUSALS: u8 = 2;

enum LoginState {
    LoggedOut,
    LoggedIn(Arc<Token>),
    /// It stays so until the user asks for another try, because repeated tries could lock the account.
    Refused(Error),
}

struct Shared {
    login: OpenStackLogin,
    /// Logins never wait behind slow work.
    http: Http,
    login_state: Mutex<LoginState>,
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
        let (login_state, skew) = (Mutex::new(LoginState::LoggedOut), AtomicI64::new(0));
        let (compute, placement, refusals) = Default::default();
        Session {
            shared: Arc::new(Shared { login, http: http.clone(), login_state, compute, placement, skew, refusals }),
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
        let mut login_state = self.shared.login_state.try_lock();
        if let Ok(login_state @ LoginState::Refused(_)) = login_state.as_deref_mut()
            && self.shared.refusals.load(Ordering::Relaxed) < MOST_REFUSALS
        {
            *login_state = LoginState::LoggedOut;
        }
    }

    pub async fn token(&self) -> Result<Arc<Token>, Error> {
        self.token_other_than(None).await
    }

    async fn token_other_than(&self, rejected: Option<&Arc<Token>>) -> Result<Arc<Token>, Error> {
        let mut login_state = self.shared.login_state.lock().await;
        let usable = match &*login_state {
            LoginState::Refused(error) => return Err(error.clone()),
            LoginState::LoggedIn(token) if !rejected.is_some_and(|rejected| Arc::ptr_eq(rejected, token)) => {
                Some(token)
            }
            _ => None,
        };
        if let Some(token) = usable.filter(|token| !token.is_due()) {
            return Ok(token.clone());
        }
        let usable = usable.cloned();
        match keystone::log_in(&self.shared.http, self.login()).await.map(Arc::new) {
            Ok(token) => {
                self.shared.refusals.store(0, Ordering::Relaxed);
                *login_state = LoginState::LoggedIn(token.clone());
                Ok(token)
            }
            Err(error) if error.kind == ErrorKind::Login => {
                self.shared.refusals.fetch_add(1, Ordering::Relaxed);
                *login_state = LoginState::Refused(error.clone());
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
                return Err(SettingsProblem::NovaTooOld { version: endpoint.version, oldest: OLDEST_COMPUTE }.into());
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

    async fn image_root(&self) -> Result<Url, Error> {
        // If the settings give the other addresses, as for a tunnel, the catalog's address for Glance is out of reach too.
        let is_given = |service| self.login().endpoints.contains_key(service);
        if is_given("compute") && is_given("placement") && !is_given("image") {
            return Err(SettingsProblem::NoEndpoint { service: "image" }.into());
        }
        Ok(keystone::versioned(&self.token().await?.endpoint("image", self.login())?, "v2"))
    }

    async fn discover(&self, root: Url, newest: u16) -> Result<Endpoint, Error> {
        let url = joined(&root, "");
        let found: Versions = self.read(|| self.http.request(Method::GET, url.clone())).await?.json().await?;
        let numbers = found.version.iter().chain(&found.versions).flat_map(|at| [&at.version, &at.max_version]);
        let highest = numbers.filter_map(|number| number.split_once('.')?.1.parse().ok()).max();
        let highest: u16 = highest
            .ok_or_else(|| Cause::NoApiVersion { address: format!("{}{}", host_and_port(&url), url.path()).into() })?;
        Ok(Endpoint { root, version: highest.min(newest), highest })
    }

    async fn builder(&self, method: Method, query: &ApiRequest) -> Result<impl Fn() -> RequestBuilder + use<>, Error> {
        let of = |endpoint: &Endpoint, prefix: &str| {
            (endpoint.root.clone(), Some(format!("{prefix}.{}", endpoint.version.min(query.version_cap))))
        };
        let (root, version) = match query.service {
            Service::Identity => (keystone::root(self.login()), None),
            Service::Compute => of(self.compute().await?, "compute 2"),
            Service::Placement => of(self.placement().await?, "placement 1"),
            Service::Image => (self.image_root().await?, None),
        };
        let (http, url, pairs) = (self.http.clone(), joined(&root, &query.path), query.pairs.clone());
        Ok(move || {
            let request = http.request(method.clone(), url.clone()).query(&pairs);
            version.iter().fold(request, |request, version| request.header("openstack-api-version", version))
        })
    }

    pub async fn get(&self, query: &ApiRequest) -> Result<Reply, Error> {
        let reply = self.read(self.builder(Method::GET, query).await?).await?;
        if query.service == Service::Compute {
            self.shared.skew.store(self.http.skew_seconds(), Ordering::Relaxed);
        }
        Ok(reply)
    }

    pub async fn json<T: DeserializeOwned + Send + 'static>(&self, query: ApiRequest) -> Result<T, Error> {
        self.get(&query).await?.json().await
    }

    /// `None` when the cloud itself says that the thing does not exist. A proxy's 404 is an error.
    pub async fn find<T: DeserializeOwned + Send + 'static>(&self, query: ApiRequest) -> Result<Option<T>, Error> {
        match self.json(query).await {
            Err(error) if matches!(error.body(), Some(ErrorBody::OpenStackNotFound(_))) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn read(&self, build: impl Fn() -> RequestBuilder) -> Result<Reply, Error> {
        let token = self.token().await?;
        match self.http.send(signed(build(), &token)).await {
            Err(error) if error.kind == ErrorKind::Login => {
                let token = self.token_other_than(Some(&token)).await?;
                self.http.send(signed(build(), &token)).await.map_err(with_new_token)
            }
            outcome => outcome,
        }
    }

    /// It is sent again only after a 401, which means that Nova never saw it.
    pub async fn write(
        &self,
        method: Method,
        query: &ApiRequest,
        body: Option<serde_json::Value>,
    ) -> Result<(), WriteError> {
        let is_edit = method == Method::PUT;
        let bare = self.builder(method, query).await.map_err(WriteError::Refused)?;
        let build = || body.iter().fold(bare(), RequestBuilder::json);
        let token = self.token().await.map_err(WriteError::Refused)?;
        let reply = match self.http.write(signed(build(), &token)).await {
            Err(WriteError::Refused(error)) if error.kind == ErrorKind::Login => {
                let token = self.token_other_than(Some(&token)).await.map_err(WriteError::Refused)?;
                match self.http.write(signed(build(), &token)).await {
                    Err(WriteError::Refused(error)) => Err(WriteError::Refused(with_new_token(error))),
                    outcome => outcome,
                }
            }
            outcome => outcome,
        }?;
        // Nova answers only an edit with 200. A proxy's login page comes with 200 too.
        match reply.status().as_u16() {
            202 | 204 => Ok(()),
            200 if is_edit => Ok(()),
            code => Err(WriteError::Unknown(Cause::UnexpectedSuccess { code }.into())),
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

/// If a service refuses a token that Keystone has just issued, the credentials are not at fault.
fn with_new_token(error: Error) -> Error {
    match *error.cause {
        Cause::Unauthorized { server } => Cause::TokenNotAccepted { server }.into(),
        _ => error,
    }
}
