//! Keystone's login, and what a token says.

use itertools::Itertools;
use jiff::Timestamp;
use reqwest::Method;
use reqwest::header::HeaderValue;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::cloud::http::{Http, host_and_port, or_default};
use crate::cloud::{Cause, CredentialKind, Error, ErrorBody, ErrorKind, SettingsProblem};
use crate::config::{ApplicationCredential, Credential, Domain, Named, OpenStackLogin, Scope};
use crate::estate::Text;

const RENEW_EARLY_SECONDS: i64 = 120;

pub struct Token {
    pub header: HeaderValue,
    /// By our clock, which unlike a monotonic one keeps running while a laptop sleeps.
    renew_at: i64,
    pub user: Entity,
    pub project: Option<Entity>,
    pub roles: Vec<Text>,
    catalog: Vec<CatalogEntry>,
}

#[derive(Clone, Deserialize)]
pub struct Entity {
    #[serde(default)]
    pub id: Text,
    #[serde(default)]
    pub name: Text,
}

#[derive(Deserialize)]
struct Issued {
    token: Body,
}

#[derive(Deserialize)]
struct Body {
    expires_at: Option<Timestamp>,
    user: Entity,
    project: Option<Entity>,
    #[serde(default, deserialize_with = "or_default")]
    roles: Vec<Entity>,
    #[serde(default, deserialize_with = "or_default")]
    catalog: Vec<CatalogEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CatalogEntry {
    r#type: Text,
    #[serde(deserialize_with = "or_default")]
    endpoints: Vec<Endpoint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Endpoint {
    interface: Text,
    region: Text,
    region_id: Text,
    url: Text,
}

impl Endpoint {
    fn region(&self) -> &str {
        if self.region_id.is_empty() { &self.region } else { &self.region_id }
    }
}

/// Makes `url` end in `version`. A catalog may give it without a version, with another one, or with a project after it.
pub fn versioned(url: &Url, version: &str) -> Url {
    let is_version = |segment: &&str| matches!(*segment, "v2" | "v2.1" | "v3");
    let segments = url.path().split('/').filter(|segment| !segment.is_empty());
    let mut root = url.clone();
    root.set_path(&segments.take_while(|segment| !is_version(segment)).chain([version]).join("/"));
    root
}

pub fn root(login: &OpenStackLogin) -> Url {
    versioned(login.endpoints.get("identity").unwrap_or(&login.auth_url), "v3")
}

pub async fn log_in(http: &Http, login: &OpenStackLogin) -> Result<Token, Error> {
    let mut url = root(login);
    url.set_path(&format!("{}/auth/tokens", url.path()));
    let request = http.request(Method::POST, url.clone()).json(&request_body(&login.credential));
    let reply = http.send(request).await.map_err(|error| explained(error, &url, &login.credential))?;
    let mut header = reply
        .headers()
        .get("x-subject-token")
        .cloned()
        .ok_or_else(|| Cause::NoToken { server: host_and_port(&url) })?;
    header.set_sensitive(true);
    http.hide(&header.to_str().unwrap_or_default().into());
    let Body { expires_at, user, project, roles, catalog } = reply.json::<Issued>().await?.token;
    let now = Timestamp::now().as_second();
    let life = expires_at.map_or(3600, |end| end.as_second() - now - http.skew_seconds());
    // A token that seems to have expired already is tried anyway, because a clock may be wrong.
    let renew_at = now + (life - RENEW_EARLY_SECONDS).max(life / 2).max(1);
    let roles = roles.into_iter().map(|role| role.name).collect();
    Ok(Token { header, renew_at, user, project, roles, catalog })
}

fn explained(error: Error, url: &Url, credential: &Credential) -> Error {
    let credential = match credential {
        Credential::Password { .. } => CredentialKind::Password,
        Credential::Token { .. } => CredentialKind::Token,
        Credential::Application { .. } => CredentialKind::Application,
    };
    let server = host_and_port(url);
    Error::from(match error.status() {
        _ if error.kind == ErrorKind::Login => Cause::LoginRefused { server, credential },
        // Keystone answers 404 for a token or an application credential that it does not know.
        Some(404) if credential != CredentialKind::Password && error.body() != Some(&ErrorBody::WebPage) => {
            Cause::LoginRefused { server, credential }
        }
        Some(403) => Cause::LoginForbidden(error.cause),
        Some(code @ (404 | 405)) => Cause::NoKeystone { address: format!("{server}{}", url.path()).into(), code },
        _ => return error,
    })
}

fn request_body(credential: &Credential) -> Value {
    let domain = |domain: &Domain| match domain {
        Domain::Id(id) => json!({ "id": id }),
        Domain::Name(name) => json!({ "name": name }),
    };
    let named = |named: &Named| match named {
        Named::Id(id) => json!({ "id": id }),
        Named::Name { name, domain: within } => json!({ "name": name, "domain": domain(within) }),
    };
    let (method, proof, scope) = match credential {
        Credential::Password { user, password, scope } => {
            let mut user = named(user);
            user["password"] = password.expose_secret().into();
            ("password", json!({ "user": user }), scope)
        }
        Credential::Token { token, scope } => ("token", json!({ "id": token.expose_secret() }), scope),
        Credential::Application { credential, secret } => {
            let mut proof = match credential {
                ApplicationCredential::Id(id) => json!({ "id": id }),
                ApplicationCredential::Name { name, user } => json!({ "name": name, "user": named(user) }),
            };
            proof["secret"] = secret.expose_secret().into();
            ("application_credential", proof, &Scope::Default)
        }
    };
    let mut auth = json!({ "identity": { "methods": [method], method: proof } });
    match scope {
        Scope::Default => {}
        Scope::Project(project) => auth["scope"] = json!({ "project": named(project) }),
        Scope::Domain(within) => auth["scope"] = json!({ "domain": domain(within) }),
        Scope::System => auth["scope"] = json!({ "system": { "all": true } }),
    }
    json!({ "auth": auth })
}

impl Token {
    pub fn is_due(&self) -> bool {
        Timestamp::now().as_second() >= self.renew_at
    }

    /// The address of a type of service: from the settings, or else from the catalog.
    pub fn endpoint(&self, service: &'static str, login: &OpenStackLogin) -> Result<Url, Error> {
        if let Some(url) = login.endpoints.get(service) {
            return Ok(url.clone());
        }
        if self.catalog.is_empty() {
            return Err(SettingsProblem::NoProject.into());
        }
        let all = self.endpoints(service).collect_vec();
        // If no region is set, use the region of the Nova that was chosen, so that Placement matches it.
        let first = login
            .interface
            .of("compute")
            .iter()
            .find_map(|name| self.endpoints("compute").find(|at| at.interface == **name));
        let region = login.region.as_deref().or(first.map(Endpoint::region));
        let near = all.iter().filter(|at| region.is_none_or(|region| at.region() == region)).collect_vec();
        let wanted = login.interface.of(service);
        let Some(found) = wanted.iter().find_map(|name| near.iter().find(|at| at.interface == **name)) else {
            return Err(Error::from(match (region, near.is_empty()) {
                _ if all.is_empty() => SettingsProblem::NoEndpoint { service },
                (Some(region), true) => {
                    let known = all.iter().map(|at| at.region()).unique().map(Into::into).collect();
                    SettingsProblem::NoSuchRegion { service, wanted: region.into(), known }
                }
                _ => {
                    let known = near.iter().map(|at| at.interface.clone()).collect();
                    SettingsProblem::NoSuchInterface { service, wanted: wanted.join(", ").into(), known }
                }
            }));
        };
        let url = Url::parse(&found.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| SettingsProblem::BadEndpointUrl { service }.into())
    }

    fn endpoints<'a>(&'a self, service: &'a str) -> impl Iterator<Item = &'a Endpoint> {
        self.catalog.iter().filter(move |entry| entry.r#type == service).flat_map(|entry| &entry.endpoints)
    }
}
