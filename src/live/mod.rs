//! Keeps every source fresh, and publishes a whole `Overview` on each change.

mod activity;
mod analysis;
mod cache;
mod cache_file;
mod history;
mod history_file;
mod history_visit;
mod intent_reader;
mod intents;
mod listener;
mod overview;
mod plan_reader;
mod planning;
mod polling;
mod publish;
mod recorder;
pub mod snapshot;
mod sources;
mod websocket;
mod worker;

pub use crate::history::Entry;
pub use analysis::{Analysis, OtherClouds, Tally};
pub use history::{HistoryFailure, HistoryTask, SourceHistory};
pub use history_file::{HISTORY_BYTES, HISTORY_FORMAT, HistoryError};
pub use intent_reader::read_intent;
pub use listener::{Listener, MOST_QUEUED};
pub use overview::*;
pub use plan_reader::{PlanError, PlanInput};
pub use snapshot::Snapshot;
pub use sources::{Live, Tasks};
pub use worker::{Background, on_worker_thread};
