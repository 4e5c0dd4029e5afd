//! The websocket of MAAS's web UI. It lists machines far more quickly than API 2.0, and pushes their changes.
//!
//! Its rows lack annotations, disks, interfaces and exact memory. So they are shown only during the first read, and a
//! push only says which machine to read again from API 2.0. The API is private, so nothing may depend on it.

mod connection;
mod listener;
mod session;

pub use listener::Listener;
