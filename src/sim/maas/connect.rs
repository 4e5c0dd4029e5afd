//! Starts a simulated MAAS, and gives the settings that connect to it.

use std::io;

use super::{ADMIN, API, MaasState, PASSWORD, api, oauth, websocket};
use crate::config::{Login, MaasKey, MaasLogin, Source, WebLogin};
use crate::sim::exchange::{Call, Outcome};
use crate::sim::{Clock, Sim, SimulatedCloud};

impl SimulatedCloud for MaasState {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn finish_release(&mut self, id: &str) -> Option<()> {
        self.end_release(id)
    }

    fn churn(&mut self) {
        self.change_at_random();
    }

    fn answer(&mut self, call: &Call) -> Outcome {
        api::answer(self, call)
    }

    fn pushes(&mut self, socket: u64) -> Option<Vec<String>> {
        websocket::pushes(self, socket)
    }
}

impl Sim<MaasState> {
    pub async fn maas(state: MaasState) -> io::Result<Self> {
        Sim::start(state).await
    }

    /// The administrator's connection.
    pub fn source(&self, name: &str) -> Source {
        self.source_as(name, ADMIN)
    }

    /// Any user but `admin` sees only its own and unowned machines.
    pub fn source_as(&self, name: &str, user: &str) -> Source {
        self.source_with_login(name, user, None)
    }

    /// A connection that can open the websocket too.
    pub fn source_with_password(&self, name: &str, user: &str) -> Source {
        self.source_with_login(name, user, Some(WebLogin { username: user.into(), password: PASSWORD.into() }))
    }

    fn source_with_login(&self, name: &str, user: &str, web: Option<WebLogin>) -> Source {
        let [consumer, token, secret] = oauth::key_of(user).map(Into::into);
        let login = MaasLogin { api: self.url(API), key: MaasKey { consumer, token, secret }, profile: None, web };
        self.source_with(name, Login::Maas(login))
    }

    /// The variables that add the administrator's password to `variables`.
    pub fn password_variables(&self) -> Vec<(String, String)> {
        vec![("MAAS_USERNAME".into(), ADMIN.into()), ("MAAS_PASSWORD".into(), PASSWORD.into())]
    }

    /// The environment in which the program connects as the administrator.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_as(ADMIN)
    }

    pub fn variables_as(&self, user: &str) -> Vec<(String, String)> {
        vec![("MAAS_API_URL".into(), self.url("/MAAS").into()), ("MAAS_API_KEY".into(), oauth::key_of(user).join(":"))]
    }
}
