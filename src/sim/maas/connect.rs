//! Starts a simulated MAAS, and gives the settings that connect to it.

use std::io;

use super::{ADMIN, API, MaasState, api, oauth};
use crate::config::{Login, MaasKey, MaasLogin, Source};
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
        let [consumer, token, secret] = oauth::key_of(user).map(Into::into);
        let login = MaasLogin { api: self.url(API), key: MaasKey { consumer, token, secret }, profile: None };
        self.source_with(name, Login::Maas(login))
    }

    /// The environment in which the program connects as the administrator.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_as(ADMIN)
    }

    pub fn variables_as(&self, user: &str) -> Vec<(String, String)> {
        vec![("MAAS_API_URL".into(), self.url("/MAAS").into()), ("MAAS_API_KEY".into(), oauth::key_of(user).join(":"))]
    }
}
