//! The OpenStack client, against recordings of a real cloud and against the simulator.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod recorded;
