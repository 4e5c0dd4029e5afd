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
mod sessions;
mod state;
mod summary;
mod web_state;
mod websocket;

pub use event_log::{Event, Level};
pub use events::ReservedIds;
pub use records::*;
use state::{ADMIN, API};
pub use state::{MaasState, PASSWORD};
