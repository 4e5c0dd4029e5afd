//! A login to MAAS's web UI. An API key cannot open the websocket.

use std::sync::{Arc, Mutex};

use reqwest::header::{COOKIE, HeaderValue, REFERER, SET_COOKIE};
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::cloud::http::{Reply, Websocket};
use crate::cloud::lock::locked;
use crate::cloud::maas::api::Api;
use crate::cloud::{Error, ErrorKind, SettingsProblem, WebsocketProblem};
use crate::config::WebLogin;

/// These paths start at `/MAAS/api/2.0/`.
const LOGIN: &str = "../../accounts/login/";
const LOGOUT: &str = "../../accounts/logout/";
const WEBSOCKET: &str = "../../ws";

pub struct Session {
    api: Arc<Api>,
    pub login: WebLogin,
    state: Mutex<State>,
}

#[derive(Clone)]
enum State {
    LoggedOut,
    LoggedIn(Cookies),
    /// The password is never sent again.
    Refused,
}

#[derive(Clone)]
struct Cookies {
    session: SecretString,
    csrf: SecretString,
}

#[derive(Deserialize)]
struct LoginPage {
    authenticated: bool,
    external_auth_url: Option<String>,
}

impl Session {
    pub fn new(api: Arc<Api>, login: WebLogin) -> Session {
        api.http.hide(&login.password);
        Session { api, login, state: Mutex::new(State::LoggedOut) }
    }

    /// It logs in first, unless the last session is still valid.
    pub async fn open_websocket(&self) -> Result<Websocket, Error> {
        let cookies = self.valid_cookies().await?;
        let request = self.request(Method::GET, WEBSOCKET, Some(&cookies))?;
        Websocket::open(&self.api.http, request.query(&[("csrftoken", cookies.csrf.expose_secret())])).await
    }

    pub async fn log_out(&self) -> Result<(), Error> {
        let State::LoggedIn(cookies) = locked(&self.state).clone() else { return Ok(()) };
        let request = self.request(Method::POST, LOGOUT, Some(&cookies))?;
        // Over HTTPS, Django's CSRF check also wants a referer on the same server.
        let request = request.header(REFERER, self.api.login.api.as_str());
        self.api.http.send(request.header("X-CSRFToken", sensitive(cookies.csrf.expose_secret())?)).await?;
        *locked(&self.state) = State::LoggedOut;
        Ok(())
    }

    async fn valid_cookies(&self) -> Result<Cookies, Error> {
        let known = match locked(&self.state).clone() {
            State::Refused => return Err(WebsocketProblem::PasswordRefused.into()),
            State::LoggedIn(cookies) => Some(cookies),
            State::LoggedOut => None,
        };
        let page = self.api.http.send(self.request(Method::GET, LOGIN, known.as_ref())?).await?;
        match (page.json::<LoginPage>().await?, known) {
            (LoginPage { external_auth_url: Some(_), .. }, _) => Err(WebsocketProblem::ExternalLogin.into()),
            (LoginPage { authenticated: true, .. }, Some(cookies)) => Ok(cookies),
            _ => self.log_in().await,
        }
    }

    async fn log_in(&self) -> Result<Cookies, Error> {
        let form = [("username", self.login.username.as_str()), ("password", self.login.password.expose_secret())];
        let reply = match self.api.http.send(self.request(Method::POST, LOGIN, None)?.form(&form)).await {
            Err(error) if error.kind == ErrorKind::Login || matches!(error.status(), Some(400 | 403)) => {
                *locked(&self.state) = State::Refused;
                return Err(WebsocketProblem::PasswordRefused.into());
            }
            outcome => outcome?,
        };
        let cookies = Cookies { session: cookie(&reply, "sessionid")?, csrf: cookie(&reply, "csrftoken")? };
        self.api.http.hide(&cookies.session);
        self.api.http.hide(&cookies.csrf);
        *locked(&self.state) = State::LoggedIn(cookies.clone());
        Ok(cookies)
    }

    fn request(&self, method: Method, path: &str, cookies: Option<&Cookies>) -> Result<RequestBuilder, Error> {
        let request = self.api.http.request(method, self.api.url(path)?);
        let Some(Cookies { session, csrf }) = cookies else { return Ok(request) };
        let header = format!("sessionid={}; csrftoken={}", session.expose_secret(), csrf.expose_secret());
        Ok(request.header(COOKIE, sensitive(&header)?))
    }
}

fn cookie(reply: &Reply, name: &str) -> Result<SecretString, WebsocketProblem> {
    let headers = reply.headers().get_all(SET_COOKIE).iter();
    let mut cookies = headers.filter_map(|header| header.to_str().ok()?.split(';').next()?.split_once('='));
    cookies.find(|(own, _)| *own == name).map(|(_, value)| value.into()).ok_or(WebsocketProblem::NoSession)
}

fn sensitive(text: &str) -> Result<HeaderValue, SettingsProblem> {
    let mut header = HeaderValue::try_from(text).map_err(|_| SettingsProblem::BadCharacter)?;
    header.set_sensitive(true);
    Ok(header)
}
