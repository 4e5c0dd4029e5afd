//! A client for each cloud: HTTP, logins, wire types, and a mirror of what has been read.

mod cause;
mod client;
mod connect;
mod doctor;
mod error;

pub mod http;
mod lock;
mod maas;
mod openstack;
mod store;

pub use cause::*;
pub use client::*;
pub use connect::connect;
pub use doctor::{Check, Health, Observation, Step};
pub use error::*;

pub use maas::{Cached, Checkpoint};

pub use crate::estate::{GapCause, List};
