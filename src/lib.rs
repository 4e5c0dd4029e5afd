//! What is where in MAAS and OpenStack, what is misplaced, and where a request would land.
//!
//! This library is internal to the `placewatch` program and its tests. Its API changes without notice.
//!
//! Each module uses only those above it. The first seven are pure: no HTTP, terminal, clock or files.

pub mod estate;

pub mod request;

pub mod intent;

pub mod rollout;

pub mod placement;

pub mod findings;

pub mod history;

pub mod config;

pub mod cloud;

pub mod live;

pub mod actions;

pub mod sim;

pub mod text;

pub mod ui;

pub mod cli;
