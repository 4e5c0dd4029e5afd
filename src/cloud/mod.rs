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

use std::sync::Arc;

use crate::config::{Login, Source};
pub use client::*;
pub use error::*;

/// Makes no request.
pub fn connect(source: &Source) -> Result<Arc<dyn Client>, Error> {
    match &source.login {
        Login::Maas(login) => maas::connect(source, login),
        Login::OpenStack(login) => openstack::connect(source, login),
    }
}
