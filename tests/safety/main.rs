//! Writes, judged by the requests that the simulated clouds received.
#![allow(clippy::unwrap_used)]

mod audit;
mod batches;
mod changes;
mod clouds;
mod commands;
mod dashboard;
mod intent;
mod moves;
mod operator;
mod plans;
mod program;
mod prompt;
mod random;
mod random_keys;
mod random_moves;
mod refusals;
mod rig;
#[path = "../support/shell.rs"]
mod shell;
#[path = "../support/dashboard.rs"]
mod support;
mod wording;
