//! MAAS, through API 2.0.
//!
//! A `Reader` sends one kind of request at a time and stores the reply in the `Mirror`. `load`, `poll`, `sweep` and
//! `guards` decide which requests to send.

mod api;
mod catalog;
mod client;
mod doctor;
mod events;
mod filter;
mod gaps;
mod guards;
mod hidden;
mod labels;
mod load;
mod mirror;
mod plan;
mod poll;
mod reader;
mod stuck;
mod sweep;
mod sweep_schedule;
mod table;
mod wire;

pub use client::MaasClient;
