//! What is in the wrong place, with the facts and the least destructive remedy.

mod allocations;
mod checker;
mod facts;
mod finding;
mod health;
mod history;
mod hosts;
mod labels;
mod ownership;
mod requests;
mod review;
mod scheduling;
mod server_groups;
mod spread;
mod supply;

pub use facts::*;
pub use finding::*;
pub use history::History;
pub use review::Review;
