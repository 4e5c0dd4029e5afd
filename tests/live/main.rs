//! The binary against a real OpenStack:
//!
//! ```sh
//! tests/lab/lab up --extras --seed 7 && eval "$(tests/lab/lab env)"
//! cargo test --test live -- --ignored
//! ```

#![allow(clippy::unwrap_used)]

mod audit;
mod capacity;
mod draw;
mod lab;
mod predictions;
mod reading;
mod releases;
mod rollouts;
mod tofu;

#[path = "../support/shell.rs"]
mod shell;
