//! Plan files, and the steps that are read from them.

#![allow(clippy::unwrap_used)]

mod bundles;
mod files;
mod lines;
mod manifests;
mod reading;
mod terraform;
mod terraform_providers;
