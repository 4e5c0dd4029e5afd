//! What is asked for, and the ways of writing it.

mod bundle;
mod capacity;
mod command;
mod complete;
mod error;
mod format;
pub mod juju;
mod juju_command;
mod juju_options;
mod keys;
mod kinds;
mod line;
mod options;
mod parse;
mod program;
mod requirements;
mod server_create;
mod split;

pub use capacity::{CapacityQuery, CapacityQueryError};
pub use complete::completions;
pub use error::{ParseError, Problem, Warning};
pub use format::escaped;
pub use keys::{ALLOCATE_KEYS, KEYS};
pub use kinds::{JujuCommand, Outage, Request, RequestKind, Unmodelled};
pub use line::as_size;
pub use parse::{MAX_QUERY_BYTES, is_request, one_line};
pub use requirements::{Choice, Directive, MAX_COUNT, Requirements, Spread};
pub use split::split;
