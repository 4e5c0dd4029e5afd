//! Drawing, with one file for each view. Nothing here changes the app.

mod activity;
mod capacity;
mod capacity_details;
mod card;
mod card_gauges;
mod card_sizes;
mod cell;
mod dialog;
mod dialogs;
mod finding_panel;
mod findings;
mod footer;
mod gauge;
mod grid;
mod grid_layout;
mod grid_notes;
mod header;
mod help;
mod hosts;
mod machine;
mod machines;
mod owners;
mod parts;
mod planned_card;
mod query;
mod query_box;
mod screen;
mod side;
mod sources;
mod table;
mod times;
mod trends;
mod write_dialogs;

pub use screen::{draw, measure};
