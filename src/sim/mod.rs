//! Simulated MAAS and OpenStack over loopback HTTP: the demo, the test double and the benchmark server.
//!
//! A cloud's state is plain data, with methods that edit it.
//! A [`Sim`] serves one, logs what it is asked, and fails on request.
//!
//! ```
//! use placewatch::sim::maas::{Machine, VmHost};
//! use placewatch::sim::{FaultKind, Fault, MaasState, Sim};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let mut state = MaasState::default();
//! state.add_host(VmHost::new("lxd-1").at("east", "prod"));
//! state.add(Machine::vm("witty-wolf", "lxd-1").composed().deployed("capi"));
//! let sim = Sim::maas(state).await?;
//! sim.inject(Fault::new(FaultKind::LoseReply).on("op=release").times(1));
//! sim.edit(|state| state.lock("witty-wolf", true));
//! let source = sim.source("dc1");
//! # std::io::Result::Ok(()) })?;
//! # std::io::Result::Ok(())
//! ```

mod clock;
mod demo;
mod exchange;
mod fault;
mod ids;
pub mod maas;
pub mod openstack;
mod serve;
mod server;
mod websocket;

pub use clock::{Clock, Pace};
pub use demo::{Demo, Script};
pub use exchange::Logged;
use exchange::strings;
pub use fault::{Fault, FaultKind, Gate};
pub use ids::SECRET;
pub use maas::MaasState;
pub use openstack::OpenStackState;
pub use serve::{Options, serve};
pub use server::{Sim, SimulatedCloud, Tally};
