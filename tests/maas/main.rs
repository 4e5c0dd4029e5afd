//! The MAAS client, and the HTTP and TLS under it.

#![allow(clippy::unwrap_used)]

mod recorded;
#[path = "../support/mod.rs"]
mod support;
