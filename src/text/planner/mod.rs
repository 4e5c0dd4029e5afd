//! The pages and the JSON of a plan's answer, and of `capacity`.

mod capacity;
mod json;
mod losses;
mod page;
mod sentences;
mod table;

pub use json::{capacity_json, plan_json};
