//! Requests, and the answers to them.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;
#[allow(dead_code)]
#[path = "../findings/world.rs"]
mod world;

mod ask;
mod corpora;
