//! Plan, guard, re-read, write, follow, audit: the only caller of a write to a cloud.
//!
//! A write needs a `Confirmed`, which only a `Plan` can become, and a `Plan` comes only from a fresh read.

mod advice;
pub mod audit;
mod compute;
mod effects;
mod follow;
mod guard;
mod local_machine;
mod plan;
mod planning;
mod reading;
mod run;

use std::sync::Arc;

use serde::Serialize;

use crate::estate::Text;
use crate::live::Live;
pub use advice::Advice;
pub use audit::Audit;
pub use effects::erasing;
pub use local_machine::LocalMachine;
pub use plan::*;
pub use planning::MAX_BATCH;
pub use reading::Reread;
pub use run::*;

#[derive(Clone)]
pub struct Actions {
    live: Live,
    /// OpenStack sources that `--source` left out. They still say which machines are compute hosts.
    unwatched: Live,
    audit: Arc<Audit>,
    local: Arc<LocalMachine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Release,
    Relabel,
}

/// A machine of the overview's source at that position.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub source: usize,
    pub id: Text,
}

impl Actions {
    pub fn new(live: Live, audit: Audit, local: LocalMachine) -> Actions {
        Actions { live, unwatched: Live::connect(Vec::new(), None), audit: Arc::new(audit), local: Arc::new(local) }
    }

    pub fn also_guarding(self, unwatched: Live) -> Actions {
        Actions { unwatched, ..self }
    }

    pub fn live(&self) -> &Live {
        &self.live
    }

    pub fn audit(&self) -> &Arc<Audit> {
        &self.audit
    }
}

impl Verb {
    pub fn word(self) -> &'static str {
        match self {
            Verb::Release => "release",
            Verb::Relabel => "relabel",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Verb::Release => "Release",
            Verb::Relabel => "Relabel",
        }
    }
}
