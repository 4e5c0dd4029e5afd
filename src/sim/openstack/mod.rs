//! A simulated OpenStack: Keystone, Nova, Placement and Glance behind one port.

mod connect;
mod edit;
mod generate;
mod glance;
mod hosts;
mod keystone;
mod moves;
mod nova;
mod placement;
mod recorded;
mod records;
mod request;
mod servers;
mod state;

pub use records::*;
pub use state::{ADMIN, APPLICATION, MEMBER, OpenStackState, READER, REGION};
