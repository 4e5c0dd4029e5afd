//! Runs generated clouds until the process ends, for benchmarks and for trying things by hand.

use std::io::{self, Write};
use std::time::Duration;

use super::{MaasState, OpenStackState, Sim, SimulatedCloud};
use crate::estate::words;

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Machines in the MAAS; 0 for no MAAS
    #[arg(long, default_value_t = 1000)]
    pub machines: usize,
    /// Compute hosts in the OpenStack; 0 for no OpenStack
    #[arg(long, default_value_t = 200)]
    pub hosts: usize,
    /// Servers in the OpenStack
    #[arg(long, default_value_t = 2000)]
    pub servers: usize,
    /// The same seed gives the same estate
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Take as long over each request, and send as many bytes, as a real server
    #[arg(long)]
    pub real_costs: bool,
    /// With --real-costs, the requests that each cloud works on at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    pub workers: u16,
    /// Also print the MAAS's username and password, which open its websocket
    #[arg(long)]
    pub with_password: bool,
    /// Random changes a minute in each cloud
    #[arg(long, default_value_t = 0)]
    pub churn: u32,
}

/// Prints an `export` line for each variable that connects to the clouds, then an empty line, and serves for ever.
/// `SIM_MAAS_TALLY` and `SIM_OPENSTACK_TALLY` are where each cloud's count of requests and server time can be read.
pub async fn serve(options: Options) -> io::Result<()> {
    let mut variables = Vec::new();
    if options.machines > 0 {
        let mut state = MaasState::generated(options.machines, options.seed);
        state.full_size = options.real_costs;
        let sim = Sim::maas(state).await?;
        variables.extend(sim.variables());
        if options.with_password {
            variables.extend(sim.password_variables());
        }
        variables.push(("SIM_MAAS_TALLY".into(), run(sim, &options)));
    }
    if options.hosts > 0 {
        let sim = Sim::openstack(OpenStackState::generated(options.hosts, options.servers, options.seed)).await?;
        variables.extend(sim.variables());
        variables.push(("SIM_OPENSTACK_TALLY".into(), run(sim, &options)));
    }
    for (name, value) in variables {
        writeln!(io::stdout(), "export {name}={}", words::shell([value]))?;
    }
    writeln!(io::stdout())?;
    std::future::pending().await
}

/// Gives the address of the tally.
fn run<W: SimulatedCloud>(sim: Sim<W>, options: &Options) -> String {
    sim.stop_logging();
    if options.real_costs {
        sim.charge_real_costs(options.workers.into());
    }
    let tally = sim.url("/sim/tally").into();
    if let Some(pause) = Duration::from_secs(60).checked_div(options.churn) {
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                sim.edit(SimulatedCloud::churn);
            }
        });
    }
    tally
}
