//! Starts a simulated OpenStack, and gives the settings that connect to it.

use std::collections::BTreeMap;
use std::io;

use super::{ADMIN, APPLICATION, DELETING, OpenStackState, glance, keystone, nova, placement};
use crate::config::{ApplicationCredential, Credential, Domain, Login, Named, OpenStackLogin, Scope, Source};
use crate::sim::exchange::{Call, Outcome, Reply};
use crate::sim::{Clock, SECRET, Sim, SimulatedCloud};

impl SimulatedCloud for OpenStackState {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn finish_release(&mut self, id: &str) -> Option<()> {
        if self.server(id)?.task.as_deref() == Some(DELETING) { self.delete(id) } else { self.end_migration(id) }
    }

    fn churn(&mut self) {
        self.change_at_random();
    }

    fn answer(&mut self, call: &Call) -> Outcome {
        let parts: Vec<&str> = call.request.path.split('/').filter(|part| !part.is_empty()).collect();
        match parts[..] {
            ["identity", ref rest @ ..] => keystone::answer(self, call, rest),
            ["compute", ref rest @ ..] => nova::answer(self, call, rest),
            ["placement", ref rest @ ..] if self.has_placement => placement::answer(self, call, rest),
            ["image", ref rest @ ..] if self.has_glance => glance::answer(self, call, rest),
            _ => Err(Reply::page(404, "Not Found")),
        }
    }
}

impl Sim<OpenStackState> {
    pub async fn openstack(state: OpenStackState) -> io::Result<Self> {
        Sim::start(state).await
    }

    /// The administrator's connection.
    pub fn source(&self, name: &str) -> Source {
        self.source_as(name, ADMIN, ADMIN)
    }

    /// The connection of `admin`, `member` or `reader` to a project.
    pub fn source_as(&self, name: &str, user: &str, project: &str) -> Source {
        let named = |name: &str| Named::Name { name: name.into(), domain: Domain::Name("Default".into()) };
        let scope = Scope::Project(named(project));
        self.source_by(name, Credential::Password { user: named(user), password: SECRET.into(), scope })
    }

    /// The administrator's connection by application credential.
    pub fn application_source(&self, name: &str) -> Source {
        let credential = ApplicationCredential::Id(APPLICATION.into());
        self.source_by(name, Credential::Application { credential, secret: SECRET.into() })
    }

    pub fn source_by(&self, name: &str, credential: Credential) -> Source {
        let login = OpenStackLogin {
            auth_url: self.url("/identity/v3"),
            credential,
            region: None,
            interface: "public".into(),
            endpoints: BTreeMap::new(),
            pool_key: None,
            scheduler: self.edit(|state| state.scheduler.clone()),
        };
        self.source_with(name, Login::OpenStack(Box::new(login)))
    }

    /// The environment in which the program connects as the administrator.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_as(ADMIN, ADMIN)
    }

    pub fn variables_as(&self, user: &str, project: &str) -> Vec<(String, String)> {
        let auth_url = self.url("/identity/v3");
        let variables = [
            ("OS_AUTH_URL", auth_url.as_str()),
            ("OS_USERNAME", user),
            ("OS_PASSWORD", SECRET),
            ("OS_PROJECT_NAME", project),
            ("OS_USER_DOMAIN_NAME", "Default"),
            ("OS_PROJECT_DOMAIN_NAME", "Default"),
        ];
        variables.map(|(name, value)| (name.into(), value.into())).into()
    }
}
