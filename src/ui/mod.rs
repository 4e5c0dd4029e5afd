//! The dashboard: state, one update step, and drawing that only reads.

mod app;
mod commands;
mod confirm;
mod dashboard;
mod filter;
mod groups;
mod history;
mod index;
mod input;
mod keys;
mod list;
mod message;
mod navigate;
mod query;
mod scroll;
mod search_text;
mod terminal;
mod update;
mod view;
mod views;

pub use dashboard::{Dashboard, Preferences, TerminalRequest};
pub use message::Message;
pub use terminal::{hung_up, run};
