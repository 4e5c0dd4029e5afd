//! The events that a simulated MAAS keeps.

use std::collections::BTreeMap;

use jiff::Timestamp;

const KEPT: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    Audit,
    Debug,
    Info,
    Warning,
    Error,
    Critical,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub node: String,
    pub hostname: String,
    pub level: Level,
    pub kind: String,
    pub user: Option<String>,
    pub description: String,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub(super) struct EventLog {
    pub by_id: BTreeMap<u64, Event>,
    pub last_id: u64,
}

impl EventLog {
    pub fn remove_node(&mut self, node: &str) {
        self.by_id.retain(|_, event| event.node != node);
    }

    pub fn push(&mut self, event: Event) {
        self.last_id += 1;
        self.by_id.insert(self.last_id, event);
        if self.by_id.len() > KEPT {
            self.by_id.pop_first();
        }
    }
}
