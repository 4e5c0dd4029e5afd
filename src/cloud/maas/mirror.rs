//! All that has been read, and the estate made from it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiff::Timestamp;

use super::events::EventLog;
use super::labels::Labels;
use super::table::Table;
use super::wire::{LabelIds, Row, agrees_with_summary};
use crate::cloud::http::Listing;
use crate::cloud::store::{InFlight, Sequence, Store};
use crate::cloud::{Error, List};
use crate::estate::{Account, Cloud, Estate, Extent, Gap, Host, HostState, Interner, Maas, Machine, Text};

/// From this version on, events are dated in UTC. An older region may use its own time zone, and does not name it.
const UTC_VERSION: [u32; 2] = [3, 6];
/// From this version on, a group's permissions can be limited to some pools, without RBAC.
const POOL_PERMISSIONS_VERSION: [u32; 2] = [3, 8];

/// Proof that pools are hidden from this account. One example of each kind is enough.
#[derive(Default)]
pub struct Hidden {
    pub host: Option<Text>,
    pub machine: Option<Text>,
    /// How many VMs on visible hosts have a machine that no list shows.
    pub vms: usize,
}

#[derive(Default)]
pub struct Mirror {
    pub hidden: Hidden,
    /// The user logs in through Candid or RBAC.
    pub has_external_login: bool,
    /// This MAAS no longer has VM hosts as a feature.
    pub lacks_vm_hosts: bool,
    pub in_flight: InFlight,
    /// `None` until there is something to show.
    pub extent: Option<Extent>,
    /// Every machine has been listed, so one that appears now is new.
    pub has_listed_all: bool,
    pub account: Account,
    pub catalog: Maas,
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    pub labels: Labels,
    pub hosts: Table<Host>,
    /// By host id.
    host_label_ids: Store<LabelIds>,
    pub machines: Table<Row>,
    /// The websocket's rows of the machines that the first read has not reached. No guard or answer may use them.
    pub summaries: HashMap<Text, Row>,
    /// The machines that came from the cache and have not been read since.
    pub from_cache: HashSet<Text>,
    pub cache_taken: Timestamp,
    /// The websocket is open, and has subscribed to every machine.
    pub gets_pushes: bool,
    pub log: EventLog,
    /// MAAS's own order of some machines. It is exact, where `Row::rank` is a guess.
    pub order: HashMap<Text, usize>,
    /// Why a list could not be read, or not all of it.
    pub unread: BTreeMap<List, Error>,
    /// The sweep's requests that keep failing.
    pub sweep_failures: BTreeMap<List, Error>,
    /// Why a machine's record without an id could not be read, and how long ago.
    pub machine_without_id: Option<(Text, Duration)>,
    published: Option<Arc<Estate>>,
    /// The last list of all machines, with the revisions that it was made from.
    listed: Option<([u64; 3], Vec<Arc<Machine>>)>,
}

impl Mirror {
    pub fn is_whole(&self) -> bool {
        self.extent == Some(Extent::Whole)
    }

    /// False for a non-admin, to whom other users' machines are hidden anyway.
    pub fn may_be_limited_by_pool(&self) -> bool {
        self.account.admin && (self.has_external_login || !self.catalog.is_before(POOL_PERMISSIONS_VERSION))
    }

    /// Whether a machine or a VM has named a host that has not been read.
    pub fn has_unknown_hosts(&self) -> bool {
        self.hosts.stale().iter().any(|id| self.hosts.get(id).is_none())
    }

    pub fn has_local_event_times(&self) -> bool {
        self.catalog.is_before(UTC_VERSION)
    }

    /// The hosts that have been read, and those that have only been named.
    pub fn host_ids(&self) -> Vec<Text> {
        [self.hosts.ids(), self.hosts.stale()].concat()
    }

    pub fn host_machine_ids(&self) -> Vec<Text> {
        host_machines(self.hosts.rows()).cloned().collect()
    }

    pub fn mark_stale_if(&mut self, test: impl Fn(&Row) -> bool) {
        let ids = self.machines.rows().filter(|row| test(row)).map(|row| row.machine.id.clone()).collect_vec();
        ids.into_iter().for_each(|id| self.machines.mark_stale(id));
    }

    /// Marks the machines whose zone or pool no longer exists.
    pub fn mark_stale_in_lost_places(&mut self) {
        let (zones, pools) = (self.zones.clone(), self.pools.clone());
        let lost = |label: &Option<Text>, all: &[Text]| label.as_ref().is_some_and(|it| all.binary_search(it).is_err());
        self.mark_stale_if(|row| lost(&row.machine.zone, &zones) || lost(&row.machine.pool, &pools));
    }

    /// `None` says that the list has been read.
    pub fn set_unread(&mut self, list: List, failure: Option<Error>) {
        match failure {
            Some(error) => self.unread.insert(list, error),
            None => self.unread.remove(&list),
        };
    }

    pub fn store_machines(&mut self, sequence: Sequence, expected: Vec<Text>, mut listing: Listing<(Text, Row)>) {
        for (_, row) in &listing.items {
            self.labels.learn_from_machine(sequence, &row.label_ids, &row.machine);
        }
        self.apply_renames();
        let mut interner = Interner::default();
        for (id, row) in &mut listing.items {
            self.labels.update_machine(&row.label_ids, &mut row.machine);
            let old = self.machines.get(id).map(|old| &old.machine);
            if old.map_or(self.has_listed_all, |old| old.owner != row.machine.owner) {
                self.log.owner_changed(id);
            }
            if let Some(old) = old {
                let new = Arc::make_mut(&mut row.machine);
                (new.since, new.held_since) = (old.since, old.held_since);
                if new == old.as_ref() {
                    row.machine = old.clone();
                    continue;
                }
            }
            row.machine = interner.machine(Machine::clone(&row.machine));
            let is_new_or_renamed =
                |host: &&Text| self.hosts.get(host).map(|host| &host.name) != row.machine.host.as_ref();
            if let Some(host) = row.host_id.as_ref().filter(is_new_or_renamed) {
                self.hosts.mark_stale(host.clone());
            }
        }
        if let Some(bad) = listing.bad.iter().find(|bad| bad.id.is_none()) {
            self.machine_without_id = Some((bad.reason.clone(), Duration::ZERO));
        }
        for id in expected.iter().chain(listing.items.iter().map(|(id, _)| id)) {
            self.summaries.remove(id);
            self.from_cache.remove(id);
        }
        self.machines.store(sequence, expected, listing);
    }

    /// Takes the websocket's list of every machine. Where it differs from what has been read, that is read again.
    pub fn store_summaries(&mut self, mut listed: HashMap<Text, Row>) {
        self.mark_stale_if(|row| {
            !listed.get(&row.machine.id).is_some_and(|summary| agrees_with_summary(&row.machine, &summary.machine))
        });
        listed.retain(|id, _| !self.machines.contains(id));
        self.summaries = listed;
        if self.has_listed_all {
            self.mark_summaries_stale();
        }
    }

    /// Leaves it to the next poll to read the machines that only the websocket has listed.
    pub fn mark_summaries_stale(&mut self) {
        for id in std::mem::take(&mut self.summaries).into_keys() {
            self.machines.mark_stale(id);
        }
    }

    pub fn store_hosts(&mut self, sequence: Sequence, expected: Vec<Text>, listing: Listing<(Text, (Host, LabelIds))>) {
        let mut items = Vec::new();
        for (id, (mut host, label_ids)) in listing.items {
            self.labels.learn_from_host(sequence, &label_ids, &host);
            self.labels.update_host(&label_ids, &mut host);
            self.host_label_ids.set(sequence, id.clone(), Some(label_ids));
            items.push((id, host));
        }
        let known = expected.iter().filter(|id| self.hosts.get(id).is_some()).cloned().collect_vec();
        self.hosts.store(sequence, expected, Listing { items, bad: listing.bad, rest: listing.rest });
        self.apply_renames();
        for id in known {
            if !self.hosts.contains(&id) {
                self.mark_stale_if(|row| row.host_id.as_ref() == Some(&id));
            }
        }
    }

    /// If a zone or pool has a new name, gives that to all that is in it.
    pub fn apply_renames(&mut self) {
        let labels = &mut self.labels;
        if !(labels.zones.take_renames(&mut self.zones) | labels.pools.take_renames(&mut self.pools)) {
            return;
        }
        for row in self.machines.rows_mut() {
            labels.update_machine(&row.label_ids, &mut row.machine);
        }
        for host in self.hosts.rows_mut() {
            if let Some(ids) = self.host_label_ids.get(&host.id) {
                labels.update_host(ids, host);
            }
        }
    }

    /// Such a record cannot be asked for by id. But the sweep's search for unknown machines finds it in every round,
    /// so it is forgotten when it has not been seen for `lifetime`.
    pub fn age_machine_without_id(&mut self, elapsed: Duration, lifetime: Duration) {
        self.machine_without_id.take_if(|(_, age)| {
            *age = age.saturating_add(elapsed);
            *age > lifetime
        });
    }

    /// Drops what is kept about things that no longer exist.
    pub fn forget_deleted(&mut self) {
        let oldest = self.in_flight.oldest();
        self.hosts.forget_removals(oldest);
        self.host_label_ids.drop_if(oldest, |id| !self.hosts.contains(id));
        self.machines.forget_removals(oldest);
        if self.is_whole() {
            self.log.retain_histories(|id| self.machines.contains(id) || self.machines.is_stale(id));
        }
    }

    /// The same `Arc` as last time, unless something has changed.
    pub fn publish(&mut self, source: &Text, gaps: Vec<Gap>, clock_skew_seconds: i64) -> Option<Arc<Estate>> {
        let mut estate = self.as_estate(self.extent?);
        (estate.source, estate.gaps, estate.clock_skew_seconds) = (source.clone(), gaps, clock_skew_seconds);
        if !self.published.as_deref().is_some_and(|old| is_same(old, &estate)) {
            self.published = Some(Arc::new(estate));
        }
        self.published.clone()
    }

    /// What a command has read so far, for deciding what else it needs.
    pub fn as_part(&mut self) -> Estate {
        self.as_estate(Extent::Part)
    }

    fn as_estate(&mut self, extent: Extent) -> Estate {
        let (zone_names, pool_names) = (self.labels.zones.by_id(), self.labels.pools.by_id());
        let maas = Maas { zone_names, pool_names, ..self.catalog.clone() };
        let mut estate = Estate::new(Text::default(), self.account.clone(), Cloud::Maas(Box::new(maas)));
        estate.extent = extent;
        estate.machines = self.listed_machines(extent);
        estate.hosts = self.listed_hosts();
        // A machine can show a new zone or pool before the list of them does.
        let zones =
            estate.machines.iter().flat_map(|machine| &machine.zone).chain(estate.hosts.iter().map(|host| &host.zone));
        let pools = estate
            .machines
            .iter()
            .flat_map(|machine| &machine.pool)
            .chain(estate.hosts.iter().flat_map(|host| &host.pools));
        estate.zones = HashSet::from_iter(zones.chain(&self.zones)).into_iter().sorted().cloned().collect();
        estate.pools = HashSet::from_iter(pools.chain(&self.pools)).into_iter().sorted().cloned().collect();
        estate
    }

    /// Most polls change nothing, and then the last list still holds.
    fn listed_machines(&mut self, extent: Extent) -> Vec<Arc<Machine>> {
        if extent != Extent::Whole || !self.order.is_empty() {
            return self.list_machines(extent);
        }
        let revisions = |mirror: &Mirror| [mirror.machines.revision(), mirror.hosts.revision(), mirror.log.revision()];
        let last = self.listed.take().filter(|(made_from, _)| *made_from == revisions(self));
        let machines = last.map_or_else(|| self.list_machines(extent), |(_, machines)| machines);
        self.listed = Some((revisions(self), machines.clone()));
        machines
    }

    fn list_machines(&mut self, extent: Extent) -> Vec<Arc<Machine>> {
        // Until the events of the first read are in, a machine may have a new owner that we have not seen.
        let settled = extent != Extent::Loading;
        for Row { machine, host_id, .. } in self.machines.rows_mut() {
            let (since, held_since) = (self.log.since(machine), self.log.held_since(machine).filter(|_| settled));
            let host =
                host_id.as_ref().and_then(|id| self.hosts.get(id)).map(|host| &host.name).or(machine.host.as_ref());
            if (since, held_since, host) != (machine.since, machine.held_since, machine.host.as_ref()) {
                *machine = Arc::new(Machine { since, held_since, host: host.cloned(), ..Machine::clone(machine) });
            }
        }
        let position = |row: &Row| self.order.get(&row.machine.id).copied().unwrap_or(usize::MAX);
        let rows = self.machines.rows().sorted_by_cached_key(|&row| (position(row), row.rank, &row.machine.id));
        let summaries = self.summaries.values().filter(|_| !settled).sorted_by_key(|row| row.rank);
        rows.chain(summaries).map(|row| row.machine.clone()).collect()
    }

    pub fn hosts_in_order(&self) -> Vec<&Host> {
        self.hosts.rows().sorted_by_key(|&host| (host.id.len(), &host.id)).collect()
    }

    fn listed_hosts(&self) -> Vec<Host> {
        let is_off = |host: &Host| {
            let id = host.vm_host()?.machine.as_ref()?;
            let host_machine = self.machines.get(id).or(self.summaries.get(id))?;
            Some(host_machine.machine.maas()?.power_state == "off")
        };
        let state = |host| if is_off(host) == Some(true) { HostState::Down } else { HostState::Up };
        self.hosts_in_order().into_iter().map(|host| Host { state: state(host), ..host.clone() }).collect()
    }
}

/// The system ids of the machines that these VM hosts run on.
pub fn host_machines<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> impl Iterator<Item = &'a Text> {
    hosts.into_iter().filter_map(|host| host.vm_host()?.machine.as_ref()).unique()
}

fn is_same(old: &Estate, new: &Estate) -> bool {
    fn all_but_machines(e: &Estate) -> impl PartialEq {
        (&e.account, &e.cloud, &e.zones, &e.pools, &e.hosts, e.extent, &e.gaps, e.clock_skew_seconds)
    }
    old.machines.iter().map(Arc::as_ptr).eq(new.machines.iter().map(Arc::as_ptr))
        && all_but_machines(old) == all_but_machines(new)
}
