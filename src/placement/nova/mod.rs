//! Nova's scheduler: Placement's query, the filters, the weighers and the claims.

mod advice;
mod boot;
mod capabilities;
mod filters;
mod flavor;
mod migrate;
mod needs;
mod predict;
mod scheduler;
mod settings;
mod shared_disks;
mod usage;
mod weigh;

pub(super) use boot::project_name_or_id;
pub(super) use migrate::destinations;
pub use migrate::{Migration, migration};
pub(super) use predict::predict;
pub(super) use usage::{NewServer, Usage};
