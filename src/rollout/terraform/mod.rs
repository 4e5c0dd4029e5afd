//! `terraform show -json` of a plan, and the same from OpenTofu.

mod attributes;
mod dependencies;
mod juju;
mod maas;
mod openstack;
mod plan;
mod references;
mod steps;

pub use steps::parse;
