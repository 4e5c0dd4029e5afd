//! The commands that only read, through the real binary against simulated clouds.

#![allow(clippy::unwrap_used)]

mod alerts;
mod capacity;
mod check;
mod clouds;
mod docs;
mod faults;
mod history;
mod hosts;
mod leaks;
mod options;
mod place;
mod plans;
#[path = "../support/shell.rs"]
mod shell;
mod snapshots;
mod watch;
mod wording;
