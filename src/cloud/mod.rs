//! HTTP, authentication, wire types and reading changes.

mod client;
mod error;
pub mod maas;
pub mod openstack;

pub use client::*;
pub use error::*;
