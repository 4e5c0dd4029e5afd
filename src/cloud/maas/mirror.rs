//! All that has been read, and the estate made from it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::events::Log;
use super::table::{Cell, Table, Ticket, Tickets};
use super::wire::Row;
use crate::cloud::http::Listing;
use crate::estate::words::{counted, few};
use crate::estate::{Account, Cloud, Estate, Extent, Gap, Host, HostState, Interner, Maas, Machine, Missing, Text};

pub const VM_HOSTS: &str = "the VM hosts";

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
    /// What the sweep's failing requests leave unknown.
    pub sweep_gaps: Vec<Gap>,
    pub tickets: Tickets,
    /// `None` until there is something to show.
    pub extent: Option<Extent>,
    /// Every machine has been listed, so one that turns up now is new.
    pub is_counted: bool,
    pub account: Account,
    pub catalog: Maas,
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    pub hosts: Table<Host>,
    pub machines: Table<Row>,
    pub log: Log,
    /// MAAS's own order of some machines, which is surer than their ranks.
    pub order: HashMap<Text, usize>,
    /// Why a list could not be read, or not all of it, by the list's name.
    pub unread: BTreeMap<&'static str, Text>,
    /// Why a machine's record without an id could not be read, and how long ago.
    nameless: Option<(Text, Duration)>,
    published: Option<Arc<Estate>>,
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

    pub fn hidden_pools(&self) -> Vec<Gap> {
        let Hidden { host, machine, vms } = &self.hidden;
        let hides_machines = machine.is_some() || *vms > 0;
        // RBAC hides a pool's VM hosts with its machines, and a host without VMs leaves no other sign.
        let hides_hosts = host.is_some() || hides_machines && self.has_external_login && !self.lacks_vm_hosts;
        let machines = Missing::Machines
            .gap("some resource pools are hidden from this account, so their machines are not checked");
        let hosts =
            Missing::Hosts.gap("some resource pools are hidden from this account, so some VM hosts may be unknown");
        [(hides_machines || hides_hosts).then_some(machines), hides_hosts.then_some(hosts)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn doubt_machines(&mut self, ids: impl IntoIterator<Item = Text>) {
        ids.into_iter().for_each(|id| self.machines.doubt(id, &self.tickets));
    }

    pub fn doubt_where(&mut self, test: impl Fn(&Row) -> bool) {
        let ids = self.machines.rows().filter(|row| test(row)).map(|row| row.machine.id.clone()).collect_vec();
        self.doubt_machines(ids);
    }

    pub fn note_unread(&mut self, list: &'static str, reason: Option<Text>) {
        match reason {
            Some(reason) => self.unread.insert(list, reason),
            None => self.unread.remove(list),
        };
    }

    pub fn store_machines(&mut self, ticket: &Ticket, expected: Vec<Text>, mut listing: Listing<(Text, Row)>) {
        let mut interner = Interner::default();
        for (id, row) in &mut listing.items {
            let old = self.machines.get(id).map(|old| &old.machine);
            if old.map_or(self.is_counted, |old| old.owner != row.machine.owner) {
                self.log.changed_hands(id);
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
            let is_news = |host: &&Text| self.hosts.get(host).map(|host| &host.name) != row.machine.host.as_ref();
            if let Some(host) = row.host_id.as_ref().filter(is_news) {
                self.hosts.doubt(host.clone(), &self.tickets);
            }
        }
        if let Some(odd) = listing.odd.iter().find(|odd| odd.id.is_none()) {
            self.nameless = Some((odd.reason.clone(), Duration::ZERO));
        }
        self.machines.store(ticket, expected, listing.items, listing.odd);
    }

    pub fn store_hosts(&mut self, ticket: &Ticket, expected: Vec<Text>, listing: Listing<(Text, Host)>) {
        let known = expected.iter().filter(|id| self.hosts.get(id).is_some()).cloned().collect_vec();
        self.hosts.store(ticket, expected, listing.items, listing.odd);
        for id in known {
            if matches!(self.hosts.cell(&id), Some(Cell::Gone)) {
                self.doubt_where(|row| row.host_id.as_ref() == Some(&id));
            }
        }
    }

    /// Such a record cannot be asked for again, but every census meets it for as long as it lasts.
    pub fn age_nameless(&mut self, elapsed: Duration, lifetime: Duration) {
        self.nameless.take_if(|(_, age)| {
            *age = age.saturating_add(elapsed);
            *age > lifetime
        });
    }

    /// Drops what is kept about things that no longer exist.
    pub fn tidy(&mut self) {
        let oldest = self.tickets.oldest_in_flight();
        self.hosts.forget_gone(oldest);
        self.machines.forget_gone(oldest);
        if self.is_whole() {
            self.log.keep_stories(|id| self.machines.cell(id).is_some() || self.machines.is_stale(id));
        }
    }

    /// The same `Arc` as last time, unless something has changed.
    pub fn publish(&mut self, source: &Text, clock_skew_seconds: i64) -> Option<Arc<Estate>> {
        let mut estate = Estate::new(source.clone(), self.account.clone(), Cloud::Maas(self.catalog.clone()));
        estate.extent = self.extent?;
        estate.clock_skew_seconds = clock_skew_seconds;
        estate.machines = self.listed_machines();
        estate.hosts = self.listed_hosts();
        estate.gaps = self.gaps();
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
        if !self.published.as_deref().is_some_and(|old| is_same(old, &estate)) {
            self.published = Some(Arc::new(estate));
        }
        self.published.clone()
    }

    fn listed_machines(&mut self) -> Vec<Arc<Machine>> {
        // Until the events of the first read are in, a machine may have changed hands unseen.
        let settled = self.extent != Some(Extent::Loading);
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
        rows.map(|row| row.machine.clone()).collect()
    }

    pub fn hosts_in_order(&self) -> Vec<&Host> {
        self.hosts.rows().sorted_by_key(|&host| (host.id.len(), &host.id)).collect()
    }

    fn listed_hosts(&self) -> Vec<Host> {
        let is_off = |host: &Host| {
            let under = self.machines.get(host.vm_host()?.machine.as_ref()?)?;
            Some(under.machine.maas()?.power_state == "off")
        };
        let state = |host| if is_off(host) == Some(true) { HostState::Down } else { HostState::Up };
        self.hosts_in_order().into_iter().map(|host| Host { state: state(host), ..host.clone() }).collect()
    }

    fn gaps(&self) -> Vec<Gap> {
        let cannot_read = |lack: Missing, list: &str, reason: &Text| lack.gap(format!("cannot read {list}: {reason}"));
        let hidden = (!self.account.admin).then(|| Missing::Rights.gap(hidden_from(&self.account.user)));
        let unread = self.unread.iter().map(|(&list, reason)| {
            cannot_read(if list == VM_HOSTS { Missing::Hosts } else { Missing::Details }, list, reason)
        });
        let odd = [
            self.nameless.as_ref().map(|(reason, _)| cannot_read(Missing::Machines, "a machine", reason)),
            odd_gap("machine", self.machines.odd()).map(|text| Missing::Machines.gap(text)),
            odd_gap("VM host", self.hosts.odd()).map(|text| Missing::Hosts.gap(text)),
        ];
        let unread = unread.chain(odd.into_iter().flatten()).chain(self.sweep_gaps.iter().cloned());
        hidden.into_iter().chain(self.hidden_pools()).chain(unread).collect()
    }
}

pub fn hidden_from(user: &str) -> String {
    format!("{user} is not an admin: other users' machines are hidden, and go unchecked")
}

fn odd_gap<'a>(noun: &str, odd: impl Iterator<Item = (&'a Text, &'a Text)>) -> Option<String> {
    let odd = odd.collect_vec();
    let (_, reason) = odd.first()?;
    Some(format!("cannot read {} ({}): {reason}", counted(odd.len(), noun), few(odd.iter().map(|(id, _)| id))))
}

fn is_same(old: &Estate, new: &Estate) -> bool {
    fn all_but_machines(e: &Estate) -> impl PartialEq {
        (&e.account, &e.cloud, &e.zones, &e.pools, &e.hosts, e.extent, &e.gaps, e.clock_skew_seconds)
    }
    old.machines.iter().map(Arc::as_ptr).eq(new.machines.iter().map(Arc::as_ptr))
        && all_but_machines(old) == all_but_machines(new)
}
