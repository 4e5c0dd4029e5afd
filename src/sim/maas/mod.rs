//! A simulated MAAS region.

mod api;
mod connect;
mod edit;
mod event_log;
mod events;
mod generate;
mod lists;
mod machines;
mod nonces;
mod oauth;
mod recorded;
mod records;
mod render;
mod state;

pub use event_log::{Event, Level};
pub use events::ReservedIds;
pub use records::*;
pub use state::MaasState;
use state::{ADMIN, API};
