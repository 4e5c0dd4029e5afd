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
pub mod page;
pub mod pages;
mod palette;
mod query;
mod scene;
mod terminal;
mod theme;
mod update;
mod views;

pub use dashboard::{Dashboard, Outward, Preferences};
pub use palette::{Colours, Palette};
pub use terminal::{hung_up, run};
pub use theme::{PLAIN, THEMES, Theme};
pub use update::Message;
