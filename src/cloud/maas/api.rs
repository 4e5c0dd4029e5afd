//! Signed requests to API 2.0.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU64;

use itertools::Itertools;
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use super::wire;
use crate::cloud::http::{Http, Listing, Reply, host_and_port};
use crate::cloud::{Cause, Erase, Error, ErrorBody, ErrorKind, SettingsProblem, Write, WriteError};
use crate::config::{MaasLogin, Source};
use crate::estate::Text;

/// The most that MAAS sends at once.
pub const EVENTS_PER_PAGE: usize = 1000;
/// MAAS refuses a signature that is over 300 s old by its clock. If a 401 shows that the clocks differ by this much more
/// than we thought, the request is signed again.
const CLOCK_JUMP_SECONDS: u64 = 60;

pub struct Api {
    pub http: Http,
    pub login: MaasLogin,
}

impl Api {
    pub fn new(source: &Source, login: &MaasLogin) -> Result<Api, Error> {
        let http = Http::new(&source.network, source.read_only)?;
        for secret in [&login.key.secret, &login.key.token, &login.key.consumer] {
            http.hide(secret);
        }
        Ok(Api { http, login: login.clone() })
    }

    pub fn slow(&self) -> Api {
        Api { http: self.http.slow(), login: self.login.clone() }
    }

    pub fn url(&self, path: &str) -> Result<Url, Error> {
        Ok(self.login.api.join(path).map_err(SettingsProblem::BadMaasUrl)?)
    }

    /// PLAINTEXT, because MAAS's HMAC check fails on repeated parameters and through tunnels.
    fn signed(&self, method: Method, path: &str) -> Result<RequestBuilder, Error> {
        let key = &self.login.key;
        let (consumer, token, secret) =
            (key.consumer.expose_secret(), key.token.expose_secret(), key.secret.expose_secret());
        let token = oauth1_request::Token::from_parts(consumer, "", token, secret);
        let their_time = Timestamp::now().as_second().saturating_add(self.http.skew_seconds());
        let header = oauth1_request::Builder::with_token(token, oauth1_request::PLAINTEXT)
            .timestamp(NonZeroU64::new(their_time.unsigned_abs()))
            .version(true)
            .authorize(method.as_str(), self.login.api.as_str(), &());
        let mut header = HeaderValue::try_from(header).map_err(|_| SettingsProblem::BadCharacter)?;
        header.set_sensitive(true);
        Ok(self.http.request(method, self.url(path)?).header(AUTHORIZATION, header))
    }

    async fn get(&self, path: &str) -> Result<Reply, Error> {
        let skew = self.http.skew_seconds();
        let mut outcome = self.http.send(self.signed(Method::GET, path)?).await;
        let refused = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Login);
        if refused && skew.abs_diff(self.http.skew_seconds()) > CLOCK_JUMP_SECONDS {
            outcome = self.http.send(self.signed(Method::GET, path)?).await;
        }
        outcome.map_err(about_the_key)
    }

    pub async fn one<T: DeserializeOwned + Send + 'static>(&self, path: &str) -> Result<T, Error> {
        self.get(path).await?.json().await
    }

    pub async fn list<T: DeserializeOwned + 'static, U: Send + 'static>(
        &self,
        path: &str,
        keep: fn(T) -> U,
    ) -> Result<Listing<U>, Error> {
        self.get(path).await?.list(None, keep).await
    }

    /// `query` is empty, or more parameters that start with `&`. The level is DEBUG, because allocations are logged at it.
    pub async fn events(&self, query: &str) -> Result<Listing<wire::Event>, Error> {
        let path = format!("events/?op=query&level=DEBUG&limit={EVENTS_PER_PAGE}{query}");
        self.get(&path).await?.list(Some("events"), std::convert::identity).await
    }

    /// The newest events of a zone's machines. The level INFO leaves out the many events of each deployment.
    pub async fn events_in(&self, zone: &Text) -> Result<Listing<wire::Event>, Error> {
        let zone: String = form_urlencoded::byte_serialize(zone.as_bytes()).collect();
        let path = format!("events/?op=query&level=INFO&limit={EVENTS_PER_PAGE}&zone={zone}");
        self.get(&path).await?.list(Some("events"), std::convert::identity).await
    }

    /// It needs no key, so none goes to an address that turns out not to be MAAS.
    pub async fn version(&self) -> Result<wire::Version, Error> {
        let url = self.url("version/")?;
        match self.http.send(self.http.request(Method::GET, url.clone())).await {
            Err(error) if error.status() == Some(404) => {
                let address = &url[url::Position::BeforeHost..];
                Err(Cause::NoMaasApi { address: address.into() }.into())
            }
            outcome => outcome?.json().await,
        }
    }

    /// MAAS cannot filter devices by parent, so one list serves all the machines.
    pub async fn child_devices(&self, ids: &[Text]) -> Result<HashMap<Text, Vec<Text>>, Error> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let (devices, ids) =
            (self.whole_list("devices/", wire::Device::with_parent).await?, HashSet::<_>::from_iter(ids));
        Ok(devices.into_iter().flatten().filter(|(parent, _)| ids.contains(parent)).sorted().into_group_map())
    }

    /// The reply holds the host's private key and password. No error may quote it, so the body of a failure is not read.
    pub async fn host_has_certificate(&self, id: &str) -> Result<bool, Error> {
        let reply =
            self.http.exchange(self.signed(Method::GET, &format!("{}?op=parameters", path_of("pods", id)?))?).await?;
        if !reply.status().is_success() {
            let (server, code) = (host_and_port(&self.login.api), reply.status().as_u16());
            return Err(Cause::Status { server, code, retry_after: None, body: ErrorBody::Nothing }.into());
        }
        Ok(reply.json::<wire::HostParameters>().await?.has_certificate())
    }

    /// Fails if any record cannot be decoded, because a name that is left out would seem not to exist.
    pub async fn whole_list<T: DeserializeOwned + 'static, U: Send + 'static>(
        &self,
        path: &str,
        keep: fn(T) -> U,
    ) -> Result<Vec<U>, Error> {
        let Listing { items, bad, .. } = self.list(path, keep).await?;
        bad.into_iter().next().map_or(Ok(items), |bad| Err(Cause::BadRecord(bad).into()))
    }

    pub async fn write(&self, write: &Write) -> Result<(), WriteError> {
        let request = match write {
            Write::Migrate { .. } | Write::ConfirmMigration { .. } | Write::SetService { .. } => {
                return Err(WriteError::Refused(SettingsProblem::MigrationOnMaas.into()));
            }
            Write::Release { id, comment, erase } => {
                let path = format!("{}?op=release", machine_path(id)?);
                let mut form = vec![("comment", comment.as_str())];
                if let Some(erase) = *erase {
                    // Send both options, because MAAS uses its own setting for one that is left out.
                    let is = |kind| if erase == kind { "true" } else { "false" };
                    form.extend([
                        ("erase", "true"),
                        ("quick_erase", is(Erase::Quick)),
                        ("secure_erase", is(Erase::Secure)),
                    ]);
                }
                self.signed(Method::POST, &path)?.form(&form)
            }
            // Unlike an edit, this does not save the power settings again, and so cannot replace a certificate.
            Write::Relabel { id, zone, pool: None } => {
                self.signed(Method::POST, "machines/?op=set_zone")?.form(&[("zone", zone), ("nodes", id)])
            }
            Write::Relabel { id, zone, pool: Some(pool) } => {
                self.signed(Method::PUT, &machine_path(id)?)?.form(&[("zone", zone), ("pool", pool)])
            }
        };
        match self.http.write(request).await {
            // A proxy's own page can come with a 200 too.
            Ok(reply) => reply.json::<IgnoredAny>().await.map(drop).map_err(WriteError::Unknown),
            Err(WriteError::Refused(error)) if error.status() == Some(403) => {
                Err(WriteError::Refused(Cause::LockedOrForbidden.into()))
            }
            Err(WriteError::Refused(error)) => Err(WriteError::Refused(about_the_key(error))),
            Err(unknown) => Err(unknown),
        }
    }
}

/// An id such as `..` must not turn a request for one machine into another request.
pub fn path_of(list: &str, id: &str) -> Result<String, Error> {
    if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(SettingsProblem::BadMaasId(id.into()).into());
    }
    Ok(format!("{list}/{id}/"))
}

pub fn machine_path(id: &str) -> Result<String, Error> {
    path_of("machines", id)
}

fn about_the_key(error: Error) -> Error {
    if error.kind == ErrorKind::Login { Cause::MaasKeyRefused.into() } else { error }
}

/// MAAS does not know a filter, or a zone or pool that it names.
pub fn refuses_filter(error: &Error) -> bool {
    matches!(error.status(), Some(400 | 414))
}

/// This account may not read it, or MAAS does not have it. MAAS says so in plain text, so a web page is a proxy's.
pub fn is_withheld(error: &Error) -> bool {
    matches!(error.status(), Some(403 | 404 | 410)) && error.body() != Some(&ErrorBody::WebPage)
}

pub fn is_forbidden(error: &Error) -> bool {
    is_withheld(error) && error.status() == Some(403)
}
