//! Finds an estate's machines and hosts by id or name, without a search.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;

use super::host::Host;
use super::machine::Machine;
use super::text::Text;

/// All values are positions in the estate's lists.
#[derive(Debug, Default)]
pub(super) struct Index {
    pub machines: HashMap<Text, usize>,
    pub hosts: HashMap<Text, usize>,
    /// The first VM host on each MAAS machine.
    pub hosts_by_machine: HashMap<Text, usize>,
    pub compute_hosts_by_short_name: HashMap<String, Vec<usize>>,
    pub guests: Vec<Vec<usize>>,
    /// For each host, not a position but the number of its guests that are busy.
    pub busy: Vec<usize>,
}

/// Built on first use. A clone starts without one, so it can be edited first.
#[derive(Debug, Default)]
pub(super) struct LazyIndex(pub OnceLock<Index>);

impl Clone for LazyIndex {
    fn clone(&self) -> Self {
        LazyIndex::default()
    }
}

impl PartialEq for LazyIndex {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Index {
    pub fn of(hosts: &[Host], machines: &[Arc<Machine>]) -> Index {
        let mut index = Index {
            machines: machines.iter().map(|machine| machine.id.clone()).zip(0..).collect(),
            hosts: hosts.iter().map(|host| host.name.clone()).zip(0..).collect(),
            guests: vec![Vec::new(); hosts.len()],
            busy: vec![0; hosts.len()],
            ..Index::default()
        };
        for (position, host) in hosts.iter().enumerate() {
            if let Some(machine) = host.vm_host().and_then(|record| record.machine.clone()) {
                index.hosts_by_machine.entry(machine).or_insert(position);
            }
            let names = host.compute().into_iter().flat_map(|compute| [&compute.service, &compute.node]);
            for name in names.filter(|name| !name.is_empty()).map(|name| short_name(name)).dedup() {
                index.compute_hosts_by_short_name.entry(name).or_default().push(position);
            }
        }
        for (position, machine) in machines.iter().enumerate() {
            if let Some(host) = index.host_of(machine) {
                index.guests[host].push(position);
                index.busy[host] += usize::from(machine.is_busy());
            }
        }
        index
    }

    /// A compute service with several nodes, as for Ironic, is one host for each node, named after the node.
    pub fn host_of(&self, machine: &Machine) -> Option<usize> {
        let host = machine.host.as_ref()?;
        let by_node = machine.server().and_then(|server| self.hosts.get(server.node.as_ref()?));
        by_node.or_else(|| self.hosts.get(host)).copied()
    }
}

pub(super) fn short_name(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_ascii_lowercase()
}
