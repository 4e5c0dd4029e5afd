//! Measures placewatch against its targets, and prints a Markdown table for each part.
//!
//! `cargo bench` runs every part, and `cargo bench -- maas scale` those named. See docs/performance.md.

mod answers;
mod delays;
mod growth;
mod maas;
mod openstack;
mod planner;
mod programs;
mod report;
mod scale;
mod screen;
mod soak;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// The parts to run; all of them by default
    parts: Vec<Part>,
    /// The seed of the simulated estates
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Multiplies the size of every simulated estate
    #[arg(long, default_value_t = 1.0)]
    size: f64,
    /// A Python that has python-libmaas
    #[arg(long, default_value = "python3")]
    python: String,
    /// The official OpenStack client, with its Placement plugin
    #[arg(long, default_value = "openstack")]
    openstack: String,
    /// Given by `cargo bench`, and not by `cargo test`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The dashboard's memory over 20 minutes of churn
    Soak,
    /// Against python-libmaas, on the MAAS that MAAS_API_URL names or else a simulated one
    Maas,
    /// Against the official client, on the cloud that OS_CLOUD names
    Openstack,
    /// How soon a change in a simulated MAAS shows
    Delays,
    /// The dashboard at 10,000 machines, 2,000 hosts and 50,000 servers
    Scale,
    /// Placement answers at that size
    Answers,
    /// Plans and `capacity` at that size, and their growth from a tenth of it
    Planner,
    /// Every command and the dashboard at 50,000 machines, against a tenth of that
    Growth,
}

impl Options {
    fn sized(&self, count: usize) -> usize {
        (count as f64 * self.size) as usize
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let is_chosen = |part: &&Part| options.bench && (options.parts.is_empty() || options.parts.contains(part));

    for part in Part::value_variants().iter().filter(is_chosen) {
        match part {
            Part::Soak => soak::run(&options),
            Part::Maas => maas::run(&options).await,
            Part::Openstack => openstack::run(&options).await,
            Part::Delays => delays::run(&options).await,
            Part::Scale => scale::run(&options).await,
            Part::Answers => answers::run(&options).await,
            Part::Planner => planner::run(&options).await,
            Part::Growth => growth::run(&options),
        }?;
    }
    Ok(())
}
