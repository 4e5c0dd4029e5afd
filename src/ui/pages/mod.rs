//! The texts that the dashboard and the commands share, one subject a file.

mod answer;
mod machine;
mod news;
mod plan;
mod source;

pub use news::{look_of, rings_bell};
pub use source::{Notice, notices};
