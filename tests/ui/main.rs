//! The dashboard: keys in, screens out, against simulated clouds.
#![allow(clippy::unwrap_used)]

mod browsing;
mod capacity;
mod finding_groups;
mod grid;
mod history;
mod hosts;
mod looks;
mod owners;
mod plans;
mod query;
mod rollout;
mod screen;
mod screens;
mod scrolling;
#[path = "../support/shell.rs"]
mod shell;
#[path = "../support/dashboard.rs"]
mod support;
mod terminal;
