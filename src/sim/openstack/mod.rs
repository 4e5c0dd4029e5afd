//! A simulated OpenStack: Keystone, Nova and Placement behind one port.

mod edit;
mod generate;
mod hosts;
mod keystone;
mod nova;
mod placement;
mod recorded;
mod records;
mod servers;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use fastrand::Rng;
use jiff::SignedDuration;
pub use records::*;

use super::exchange::{Call, Outcome, Reply};
use super::{Clock, SECRET, Sim, World};
use crate::config::{ApplicationCredential, Credential, Domain, Login, Named, OpenStackLogin, Scope, Source};
use crate::estate::Scheduler;

/// The users are `admin`, `member` and `reader`. Each has the role of its name on every project.
pub const ADMIN: &str = "admin";
pub const MEMBER: &str = "member";
pub const READER: &str = "reader";
pub const REGION: &str = "RegionOne";
/// The administrator's application credential has this id and this name.
pub const APPLICATION: &str = "dashboard";

/// Editors take an id or a name, and give `None` when there is no such thing.
/// A change made straight to a server's field is not reported by `changes-since`: see `update`.
#[derive(Clone, Debug)]
pub struct OpenStackState {
    pub clock: Clock,
    /// The N of Nova's highest microversion, 2.N.
    pub microversion: u16,
    /// Nova's `max_limit`.
    pub page_limit: usize,
    pub has_placement: bool,
    /// What the catalog names in place of the server's own address, as when that is behind a tunnel.
    pub catalog_origin: Option<String>,
    pub token_life: SignedDuration,
    /// Every user's password, and the application credential's secret.
    pub secret: String,
    pub logins: usize,
    pub failed_logins: usize,
    /// The settings that `Sim::source` passes on. No API shows them.
    pub scheduler: Option<Scheduler>,
    pub projects: Vec<Project>,
    /// By service host name.
    pub hosts: BTreeMap<String, Host>,
    pub aggregates: Vec<Aggregate>,
    pub flavors: Vec<Arc<Flavor>>,
    /// Oldest first, with those that were deleted lately.
    pub servers: Vec<Server>,
    pub groups: Vec<Group>,
    pub migrations: Vec<Migration>,
    tokens: HashMap<String, keystone::Token>,
    last_number: usize,
    rng: Rng,
}

impl Default for OpenStackState {
    fn default() -> Self {
        let mut world = OpenStackState {
            clock: Clock::default(),
            microversion: 104,
            page_limit: 1000,
            has_placement: true,
            catalog_origin: None,
            token_life: SignedDuration::from_hours(1),
            secret: SECRET.into(),
            logins: 0,
            failed_logins: 0,
            scheduler: None,
            projects: Vec::new(),
            hosts: BTreeMap::new(),
            aggregates: Vec::new(),
            flavors: Vec::new(),
            servers: Vec::new(),
            groups: Vec::new(),
            migrations: Vec::new(),
            tokens: HashMap::new(),
            last_number: 0,
            rng: Rng::with_seed(0),
        };
        world.project(ADMIN);
        world
    }
}

impl World for OpenStackState {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn finish_release(&mut self, id: &str) -> Option<()> {
        self.server(id).filter(|server| server.task.as_deref() == Some(DELETING))?;
        self.delete(id)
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
            _ => Err(Reply::page(404, "Not Found")),
        }
    }
}

impl Sim<OpenStackState> {
    pub async fn openstack(world: OpenStackState) -> io::Result<Self> {
        Sim::start(world).await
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
            scheduler: self.edit(|world| world.scheduler.clone()),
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

/// The N of `OpenStack-API-Version: SERVICE M.N`. The error is the version asked for, when it is out of range.
fn microversion<'a>(call: &'a Call, service: &str, lowest: u16, highest: u16) -> Result<u16, &'a str> {
    match call.header("openstack-api-version").and_then(|header| header.strip_prefix(service)).map(str::trim) {
        None => Ok(lowest),
        Some("latest") => Ok(highest),
        Some(asked) => {
            let minor = asked.split_once('.').and_then(|(_, minor)| minor.parse().ok());
            minor.filter(|minor| (lowest..=highest).contains(minor)).ok_or(asked)
        }
    }
}
