//! Nova's scheduler: Placement's query, the filters, the weighers and the claims.

mod advice;
mod blazar;
mod boot;
mod boot_usage;
mod capabilities;
mod devices;
mod doubts;
mod filters;
mod flavor;
mod hardware;
mod hints;
mod image;
mod image_filters;
mod image_meta;
mod migrate;
mod names;
mod needs;
mod platform;
mod predict;
mod quota;
mod ranking;
mod scheduler;
mod settings;
mod shared_disks;
mod usage;
mod weigh;

pub(super) use image::image_name_or_id;
pub(super) use image_meta::is_true;
pub(super) use migrate::{MoveTests, destinations};
pub(super) use names::{is_called, project_name_or_id};
pub(super) use platform::architecture_of;
pub(super) use predict::predict;
pub(super) use usage::{NewServer, Usage};
