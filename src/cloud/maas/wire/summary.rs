//! The replies of the websocket. It is a private API, so a field that is missing is an error.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::{Machine, Named, Row};
use crate::estate::{self, Detail, Text};

#[derive(Deserialize)]
pub struct MachineCount {
    pub count: usize,
}

#[derive(Deserialize)]
pub struct SummaryPage {
    pub num_pages: usize,
    pub groups: Vec<SummaryGroup>,
}

#[derive(Deserialize)]
pub struct SummaryGroup {
    pub items: Vec<Summary>,
}

/// A row of `machine.list`.
#[derive(Deserialize)]
pub struct Summary {
    /// Its row in the database, which gives MAAS's order.
    id: u64,
    pub system_id: Text,
    hostname: Text,
    domain: Option<Named>,
    status: Text,
    status_code: u8,
    status_message: Option<Text>,
    error_description: Option<Text>,
    zone: Label,
    pool: Label,
    /// A MAAS without VM hosts leaves it out.
    pod: Option<Named>,
    owner: Text,
    locked: bool,
    cpu_count: u64,
    /// In GiB, rounded down.
    memory: f64,
    architecture: Option<Text>,
    power_type: Option<Text>,
    power_state: Option<Text>,
    /// Their ids.
    tags: Vec<Text>,
    ip_addresses: Option<Vec<SummaryAddress>>,
}

#[derive(Deserialize)]
struct Label {
    id: Text,
    name: Text,
}

#[derive(Deserialize)]
struct SummaryAddress {
    ip: Text,
}

impl Summary {
    /// `tags` has the names by id.
    pub fn into_row(self, tags: &HashMap<Text, Text>) -> (Text, Row) {
        let named = |Label { id, name }| Some(Named { id, name });
        let (id, mut row) = Machine {
            system_id: self.system_id,
            status: self.status_code,
            status_name: Some(self.status),
            status_message: self.status_message,
            error_description: self.error_description,
            hostname: Some(self.hostname),
            domain: self.domain,
            zone: named(self.zone),
            pool: named(self.pool),
            pod: self.pod,
            owner: Some(self.owner),
            locked: Some(self.locked),
            cpu_count: Some(self.cpu_count),
            memory: Some((self.memory * 1024.0) as u64),
            architecture: self.architecture,
            power_type: self.power_type,
            power_state: self.power_state,
            tag_names: Some(self.tags.iter().filter_map(|id| tags.get(id).cloned()).collect()),
            ip_addresses: self.ip_addresses.map(|all| all.into_iter().map(|address| address.ip).collect()),
            ..Machine::default()
        }
        .into_row();
        if let Detail::Maas(detail) = &mut Arc::make_mut(&mut row.machine).detail {
            Arc::make_mut(detail).is_summary = true;
        }
        (id, Row { rank: self.id, ..row })
    }
}

/// Whether a machine is the same in all that both a summary and a full row show exactly.
pub fn agrees_with_summary(full: &estate::Machine, summary: &estate::Machine) -> bool {
    fn shown(it: &estate::Machine) -> impl PartialEq {
        let status = it.maas().map(|detail| detail.status_code);
        (&it.name, status, it.phase, &it.zone, &it.pool, &it.host, &it.owner, it.locked, it.cores, &it.tags)
    }
    shown(full) == shown(summary)
}
