//! Imports, claims and findings.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod advice;
mod field_cases;
mod files;
mod gone;
mod importers;
mod maas;
mod moves;
mod nova;
mod policy;
mod recorded;
mod rollout;
mod stray_property;
mod strays;
mod world;
