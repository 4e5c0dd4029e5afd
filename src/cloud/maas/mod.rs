//! MAAS, through API 2.0.
//!
//! A `Reader` sends one kind of request at a time and stores the reply in the `Mirror`. `load`, `answers`, `peers`,
//! `poll`, `sweep` and `guards` decide which requests to send.

mod answers;
mod api;
mod catalog;
mod checkpoint;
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
mod needs;
mod peers;
mod plan;
mod poll;
mod reader;
mod restart;
mod stuck;
mod sweep;
mod sweep_schedule;
mod table;
mod websocket;
mod wire;

pub use checkpoint::{Cached, Checkpoint};
pub use client::MaasClient;
