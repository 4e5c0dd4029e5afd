//! Imports, claims and findings.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod field_cases;
mod files;
mod importers;
mod maas;
mod nova;
mod policy;
mod recorded;
mod rollout;
mod strays;
mod world;
