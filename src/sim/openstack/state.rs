//! Everything that a simulated OpenStack holds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::records::{Aggregate, Flavor, Group, Host, Image, Migration, Project, Server};
use crate::estate::Scheduler;
use crate::sim::Clock;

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
    pub has_glance: bool,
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
    /// Oldest first.
    pub images: Vec<Image>,
    /// Oldest first, with those that were deleted lately.
    pub servers: Vec<Server>,
    pub groups: Vec<Group>,
    pub migrations: Vec<Migration>,
    pub(super) tokens: HashMap<String, Token>,
    pub(super) last_number: usize,
    pub(super) rng: Rng,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub user: &'static str,
    /// `None` for a token scoped to the system or a domain, which Nova and Placement refuse on most routes.
    pub project: Option<String>,
    pub expires: Timestamp,
}

impl Token {
    pub fn is_admin(&self) -> bool {
        self.user == ADMIN && self.project.is_some()
    }

    pub fn is_in(&self, project: &str) -> bool {
        self.project.as_deref() == Some(project)
    }
}
