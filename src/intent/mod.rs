//! What was asked for, and who tracks what: policy files and orchestrators' exports.

mod absent;
mod capi;
mod claim;
mod claims;
mod cluster_state;
mod distribution;
pub(crate) mod document;
mod error;
mod export;
mod import;
mod juju;
mod juju_status;
pub(crate) mod manifest;
mod marks;
mod matching;
mod policy;
mod removal;
mod roster;
mod stray;
mod templates;
pub(crate) mod terraform;
mod unused;

pub use absent::Absent;
pub use claim::{Claim, Doubt, Outdated, Reaction, Tracking};
pub use claims::{Claims, Group};
pub use distribution::{Distribution, Loss, host_name};
pub use document::MAX_BYTES;
pub use error::{Cause, Error, Problem};
pub(crate) use export::Key;
pub use export::{Orchestrator, Resource, Role, Tracker};
pub(crate) use import::ClusterMachine;
pub use import::{Import, Summary};
pub use policy::{Across, PolicyRule};
pub use removal::Removal;
pub use unused::{Unused, unused_exports, unused_rules};
