//! HTTP, authentication, wire types and reading changes.

mod client;
mod doctor;
mod error;
mod failure;
pub mod http;
pub mod maas;
pub mod openstack;
mod reply;
mod tls;

pub use client::*;
pub use error::*;
