//! Turns the core's values into sentences and styled pages, for the dashboard and the commands alike.

mod activity;
mod advice;
mod answer;
mod capacity_query;
mod cloud;
mod cloud_doctor;
mod cloud_error;
mod config;
mod effect;
mod finding;
mod hang_up;
mod host;
mod intent;
mod outcome;
pub mod page;
mod palette;
mod placement;
mod plan;
mod planner;
mod repair;
mod request;
mod rollout;
mod source;
mod theme;

pub use activity::{look_of, rings_bell};
pub use cloud_doctor::DoctorLine;
pub use effect::erasing;
pub use finding::NO_KNOWN_OWNER;
pub use hang_up::hung_up;
pub use palette::{Colours, Palette};
pub use placement::answer_json;
pub use planner::{capacity_json, plan_json};
pub use source::{Notice, notices};
pub use theme::{PLAIN, THEMES, TextStyle, Theme, ThemeError, ThemeProblem};
