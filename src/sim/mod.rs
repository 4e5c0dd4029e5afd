//! Simulated MAAS and OpenStack over loopback HTTP: the demo, the test double and the benchmark server.
//!
//! A world is plain data with editors. A [`Sim`] serves one, logs what it is asked, and fails on request.
//!
//! ```
//! use placewatch::sim::maas::{Machine, VmHost};
//! use placewatch::sim::{Effect, Fault, MaasState, Sim};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let mut world = MaasState::default();
//! world.add_host(VmHost::new("lxd-1").at("east", "prod"));
//! world.add(Machine::vm("witty-wolf", "lxd-1").composed().deployed("capi"));
//! let sim = Sim::maas(world).await?;
//! sim.inject(Fault::new(Effect::LoseReply).on("op=release").times(1));
//! sim.edit(|world| world.lock("witty-wolf", true));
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

pub use clock::{Clock, Pace};
pub use demo::{Demo, Script};
pub use exchange::Logged;
pub use fault::{Effect, Fault, Gate};
pub use maas::MaasState;
pub use openstack::OpenStackState;
pub use serve::{Options, serve};
pub use server::{Sim, Tally, World};

/// Every key, password and token that a simulated cloud accepts contains this, so a test can look for leaks.
pub const SECRET: &str = "simS3cretZq7xKw";

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}
