//! Keystone, Nova, Placement and Glance.
//!
//! A `Reader` reads one `Part` of the cloud at a time into the `Mirror`. `sync` decides which parts to read and when,
//! and `assemble` makes an estate from the mirror.

mod aggregates;
mod allocations;
mod assemble;
mod capacity;
mod cells;
mod client;
mod doctor;
mod gaps;
mod images;
mod keystone;
mod lists;
mod mirror;
mod paging;
mod parts;
mod quotas;
mod reader;
mod request;
mod schedule;
mod server;
mod servers;
mod session;
mod sync;
mod unexplained;
mod unmapped;
mod wire;
mod write;

pub use client::OpenStackClient;
