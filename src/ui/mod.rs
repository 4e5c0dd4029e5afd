//! The dashboard: state, one update step, and drawing that only reads.

mod app;
mod commands;
mod dashboard;
mod dialog;
mod family;
mod filter;
mod haystack;
mod history;
mod input;
mod keys;
mod list;
mod navigate;
mod query;
mod scene;
mod terminal;
mod update;
mod views;

pub use dashboard::{Dashboard, Outward, Preferences};
pub use terminal::{hung_up, run};
pub use update::Message;
