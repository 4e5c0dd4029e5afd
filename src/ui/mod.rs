//! The dashboard: state, one update step, and drawing that only reads.

mod advice;
mod app;
mod commands;
mod confirm;
mod cursor;
mod dashboard;
mod filter;
mod finding_lines;
mod groups;
mod history;
mod index;
mod input;
mod keys;
mod list;
mod message;
mod navigate;
mod next_finding;
mod query;
mod rows;
mod run;
mod scroll;
mod search_text;
mod selection;
mod sort;
mod terminal;
mod update;
mod view;
mod views;
mod words;
mod writes;

pub use dashboard::{Dashboard, Preferences, TerminalRequest};
pub use message::Message;
pub use terminal::run;
