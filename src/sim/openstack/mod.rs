//! A simulated OpenStack: Keystone, Nova and Placement behind one port.

mod connect;
mod edit;
mod generate;
mod hosts;
mod keystone;
mod nova;
mod placement;
mod recorded;
mod records;
mod request;
mod servers;
mod state;

pub use records::*;
pub use state::{ADMIN, APPLICATION, MEMBER, OpenStackState, READER, REGION};
