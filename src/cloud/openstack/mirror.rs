//! All that has been read from one cloud.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::keystone::Entity;
use super::paging::Pager;
use super::schedule::{Part, Schedule};
use super::server::{ServerRecord, ServerState};
use super::wire;
use crate::cloud::ServerProblem;
use crate::cloud::store::{InFlight, Latest, Sequence, Store};
use crate::estate::{Account, Estate, Extent, Flavor, Group, Image, Leak, Machine, Mismatch, Quota, Text};
use std::collections::HashMap;

#[derive(Default)]
pub struct Mirror {
    /// `None` until there is something to show.
    pub extent: Option<Extent>,
    pub account: Account,
    pub user_id: Option<Text>,
    pub has_admin_role: bool,
    pub project_name: Option<Text>,
    pub microversion: u16,
    pub schedule: Schedule,

    pub servers: Store<Row>,
    /// By Nova's clock, when the last request for changed servers began.
    pub changes_read_at: Option<Timestamp>,
    pub scan: Option<ServerScan>,
    /// The requests for servers.
    pub in_flight: InFlight,
    pub pages_in_last_scan: usize,
    pub groups: Latest<Vec<Group>>,
    pub migrations: Store<wire::Migration>,
    pub migrations_read_at: Option<Timestamp>,

    pub services: Latest<Vec<wire::ComputeService>>,
    /// By node name. Empty in a cloud with one cell.
    pub node_numbers: Latest<HashMap<Text, u64>>,
    pub hypervisors: Latest<Vec<wire::Hypervisor>>,
    /// The compute services have changed since the hypervisors were read.
    pub has_unread_hosts: bool,
    pub aggregates: Latest<Vec<wire::Aggregate>>,
    pub zones: Latest<Vec<Text>>,

    pub providers: Latest<Vec<wire::Provider>>,
    /// The ids of those that have appeared since the hypervisors were read.
    pub new_providers: HashSet<Text>,
    /// The providers that Placement's last summary covered.
    pub summarised: Latest<HashSet<Text>>,
    pub usage: Store<ProviderUsage>,
    pub inventories: Store<wire::Inventories>,
    /// Nodes whose servers have changed. A deletion lowers usage, but does not change the provider's generation.
    pub changed_nodes: HashSet<Text>,
    /// By the name of Nova's aggregate.
    pub members: Latest<BTreeMap<Text, AggregateMembers>>,
    /// By sharing provider, the root providers that it serves.
    pub sharers: Latest<BTreeMap<Text, HashSet<Text>>>,
    /// By root provider.
    pub consumers: Store<Consumers>,
    pub audit: Latest<Audit>,

    pub flavors: Latest<Vec<Flavor>>,
    pub images: Latest<Arc<[Image]>>,
    /// The images that a caller needs.
    pub wanted_images: BTreeSet<ImageKey>,
    pub projects: Latest<BTreeMap<Text, Text>>,
    /// By project id.
    pub quotas: Store<ProjectQuotas>,
    /// Each project and user whose quotas a caller needs, by id or name. `None` is the login's own.
    pub wanted_quotas: BTreeSet<(Option<Text>, Option<Text>)>,
    /// One of those was added after the quotas were last read.
    pub wants_new_quota: bool,
    /// What Keystone knows of each of those users.
    pub users: BTreeMap<Text, Option<Entity>>,

    /// Whether anything may differ from `shown`.
    pub changed: bool,
    pub shown: Option<Arc<Estate>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImageKey {
    /// From a server.
    Id(Text),
    /// From a request.
    IdOrName(Text),
}

#[derive(PartialEq)]
pub struct ProjectQuotas {
    pub whole: Quota,
    /// By user id.
    pub users: BTreeMap<Text, Quota>,
}

/// Who held allocations on a provider when it was last read.
#[derive(PartialEq)]
pub struct Consumers {
    pub generation: u64,
    /// The sum of the hashes of their ids. The ids themselves would take much memory.
    pub digest: u64,
}

/// What a comparison of allocations and servers found.
#[derive(Default, PartialEq)]
pub struct Audit {
    pub leaks: Vec<Leak>,
    pub mismatches: Vec<Mismatch>,
    /// The names of the hosts whose usage looked right, because their faults hid each other.
    pub balanced_hosts: HashSet<Text>,
}

#[derive(PartialEq)]
pub struct Row {
    /// If there is a problem, the last record that could be used.
    pub machine: Option<Arc<Machine>>,
    pub problem: Option<ServerProblem>,
}

/// One reading of the whole server list, which a sweep spreads over time.
#[derive(Clone)]
pub struct ServerScan {
    pub start: Sequence,
    pub pager: Pager,
    pub servers: usize,
    /// Whether a cell was down at some point, so that the list may be short.
    pub may_be_short: bool,
    /// Whether it began because servers are known to be out of date, as when a cell has come back.
    pub is_catching_up: bool,
}

/// One provider's capacity, use and traits.
#[derive(PartialEq)]
pub struct ProviderUsage {
    pub levels: BTreeMap<Text, wire::Level>,
    pub traits: Arc<[Text]>,
    /// Known when the provider was read on its own.
    pub generation: Option<u64>,
}

/// One aggregate's members in Nova and in Placement. They can differ: Nova copies a host to Placement only when it is
/// added, and a provider that is created again is in no aggregate.
#[derive(PartialEq)]
pub struct AggregateMembers {
    /// The service hosts that Nova listed before Placement was asked.
    pub hosts: HashSet<Text>,
    pub providers: HashSet<Text>,
}

impl Mirror {
    /// If an edit changed anything, marks the parts that depend on it as stale.
    pub fn after_edit(&mut self, changed: bool, dependents: &[Part]) {
        if changed {
            self.changed = true;
            self.schedule.mark_stale(dependents);
        }
    }

    pub fn machine(&self, id: &str) -> Option<&Arc<Machine>> {
        self.servers.get(id)?.machine.as_ref()
    }

    pub fn machines(&self) -> impl Iterator<Item = &Arc<Machine>> {
        self.servers.iter().filter_map(|(_, row)| row.machine.as_ref())
    }

    pub fn unusable_servers(&self) -> impl Iterator<Item = (&Text, &ServerProblem)> {
        self.servers.iter().filter_map(|(id, row)| Some((id, row.problem.as_ref()?)))
    }

    /// Whether the consumer is a server, or a migration that may still hold room. `now` is by Nova's clock.
    pub fn explains_allocation(&self, consumer: &str, now: Timestamp) -> bool {
        self.servers.get(consumer).is_some() || self.migrations.get(consumer).is_some_and(|it| it.may_hold_room(now))
    }

    /// Of the migrations that ended a while ago, only each server's last arrival is kept. `now` is by Nova's clock.
    pub fn forget_old_migrations(&mut self, now: Timestamp) {
        let arrivals =
            self.migrations.iter().filter(|(_, it)| it.has_arrived() && self.machine(&it.instance_uuid).is_some());
        let by_server = arrivals.into_grouping_map_by(|(_, it)| &it.instance_uuid);
        let last = by_server.max_by_key(|_, (_, it)| (it.created_at.clone(), it.id)).into_values();
        let recent = self.migrations.iter().filter(|(_, it)| it.may_hold_room(now));
        let kept: HashSet<Text> = last.chain(recent).map(|(key, _)| key.clone()).collect();
        self.migrations.drop_if(Sequence::next(), |key| !kept.contains(key));
    }

    pub fn is_in_down_cell(&self, id: &str) -> bool {
        self.servers.get(id).is_some_and(|row| row.problem == Some(ServerProblem::CellDown))
    }

    pub fn hosts_in_down_cells(&self) -> impl Iterator<Item = &Text> {
        self.services.items().iter().filter(|service| service.is_in_down_cell()).map(|service| &service.host)
    }

    /// Without any one of these, hosts would seem to be in the wrong zone or to lack their traits.
    pub fn sees_hosts(&self) -> bool {
        self.services.get().is_some()
            && self.hypervisors.get().is_some()
            && self.aggregates.get().is_some()
            && self.providers.get().is_some()
            && !self.hosts_are_hidden()
    }

    pub fn hosts_are_hidden(&self) -> bool {
        let parts = [Part::Services, Part::Aggregates, Part::Hypervisors, Part::Usage, Part::Providers];
        parts.into_iter().any(|part| self.schedule.is_hidden(part))
    }

    /// Whether a compute service has come up since the hypervisors were read.
    pub fn lacks_a_hypervisor(&self) -> bool {
        let known: HashSet<_> = self.hypervisors.items().iter().map(|hypervisor| &hypervisor.service.host).collect();
        self.services.items().iter().any(|service| !known.contains(&service.host))
    }

    /// Whether a change is known that only the sweep will read.
    pub fn is_behind(&self) -> bool {
        let schedule = &self.schedule;
        schedule.is_stale(Part::Servers)
            || self.scan.as_ref().is_some_and(|scan| scan.is_catching_up)
            || schedule.is_stale(Part::Groups) && !schedule.is_urgent(Part::Groups)
            || self.has_unread_hosts
    }

    pub fn store_server(&mut self, sequence: Sequence, ServerRecord { id, state, .. }: ServerRecord) {
        let was_in_down_cell = self.is_in_down_cell(&id);
        let old = self.machine(&id).cloned();
        let row = match state {
            ServerState::Usable(machine) => Some(Row { machine: Some(machine), problem: None }),
            ServerState::Unusable(problem) => Some(Row { machine: old.clone(), problem: Some(problem) }),
            ServerState::Deleted => None,
        };
        let is_back = was_in_down_cell && row.as_ref().is_none_or(|row| row.problem.is_none());
        let new = row.as_ref().and_then(|row| row.machine.clone());
        let dependents: &[Part] = match (&old, &new) {
            (None, Some(new)) if !self.knows_project(new) => &[Part::Groups, Part::Quotas, Part::Projects],
            (Some(old), Some(new)) if old.host != new.host => &[Part::Migrations, Part::Quotas, Part::Allocations],
            (Some(old), Some(new)) if old.status == new.status => &[],
            (Some(_), Some(_)) => &[Part::Migrations, Part::Quotas, Part::Allocations],
            // A soft deletion leaves the usage as it was.
            (Some(_), None) => &[Part::Groups, Part::Quotas, Part::Allocations],
            _ => &[Part::Groups, Part::Quotas],
        };
        let changed = self.servers.set(sequence, id, row);
        self.after_edit(changed, dependents);
        // A list of changes silently skips a cell that is down. So when the cell is back, read the whole list.
        self.after_edit(changed && is_back && self.scan.is_none(), &[Part::Servers]);
    }

    fn knows_project(&self, machine: &Machine) -> bool {
        machine.owner.as_ref().zip(self.projects.get()).is_none_or(|(id, projects)| projects.contains_key(id))
    }
}
