//! What the cache keeps beside an estate, so that the next run can catch up instead of reading everything first.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::wire::LabelIds;
use crate::estate::{Estate, Text};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub(super) newest_event: u64,
    /// By system id. It leaves out the machines that were known to have changed.
    pub(super) rows: BTreeMap<Text, RowIds>,
}

/// The parts of a `Row` that an estate does not hold.
#[derive(Serialize, Deserialize)]
pub(super) struct RowIds {
    pub(super) rank: u64,
    pub(super) host: Option<Text>,
    pub(super) vm: Option<u64>,
    pub(super) labels: LabelIds,
}

/// What an earlier run saved.
pub struct Cached {
    pub estate: Arc<Estate>,
    pub checkpoint: Option<Checkpoint>,
    pub taken: Timestamp,
}
