//! Cluster API manifests for MAAS and OpenStack.

mod difference;
mod objects;
mod rolling_update;
mod steps;

pub use steps::parse;
