//! Arguments, and the commands without a screen.

mod allocator;
mod arguments;
mod capacity;
mod changes;
mod check;
mod connect;
mod consent;
mod dashboard;
mod doctor;
mod exec;
mod fail_on;
mod hosts;
mod machine_lookup;
mod manual;
mod metrics;
mod moves;
mod output;
mod place;
mod place_plan;
mod progress;
mod prompt;
mod purpose;
mod question;
mod release_reading;
mod results;
mod setup;
mod signals;
mod since;
mod snapshot;
mod status;
mod watch;
mod write;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::CommandFactory;

use crate::estate::printable;
use crate::{config, sim};
use arguments::{Arguments, Command};
use purpose::Purpose;
use setup::Setup;
use status::Status;

pub fn main() -> ExitCode {
    let arguments = Arguments::of(std::env::args_os());
    let run = || {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let result = runtime.block_on(dispatch(arguments));
        // A read that is still blocked must not hold up the exit.
        runtime.shutdown_background();
        result
    };
    ExitCode::from(run().unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            let lines: Vec<_> = format!("{error:#}").lines().map(|line| printable(line).into_owned()).collect();
            writeln!(io::stderr(), "placewatch: {}", lines.join("\n")).ok();
        }
        Status::Error as u8
    }))
}

async fn dispatch(Arguments { options, command }: Arguments) -> Result<u8> {
    let setup = async |purpose| Setup::new(&options, purpose).await;
    let print = |bytes: &[u8]| output::print(bytes).map(|()| Status::Clean);
    let status = match command {
        None if options.json => bail!("--json goes with a command, such as: placewatch check --json"),
        None => return dashboard::run(setup(Purpose::Dashboard).await?).await,
        Some(Command::Check { fail_on }) => check::run(&fail_on, setup(Purpose::Read).await?).await?,
        Some(Command::Place(query)) => place::run(query.parse()?, setup(Purpose::Read).await?).await?,
        Some(Command::Capacity { words }) => {
            capacity::run(capacity::parse(&words)?, setup(Purpose::Read).await?).await?
        }
        Some(Command::Release(release)) => write::release(release, setup(Purpose::Write).await?).await?,
        Some(Command::Relabel(relabel)) => write::relabel(relabel, setup(Purpose::Write).await?).await?,
        Some(Command::Migrate(migrate)) => moves::migrate(migrate, setup(Purpose::Write).await?).await?,
        Some(Command::Drain(drain)) => moves::drain(drain, setup(Purpose::Write).await?).await?,
        Some(Command::Enable(enable)) => moves::enable(enable, setup(Purpose::Write).await?).await?,
        Some(Command::Hosts { hosts }) => hosts::run(hosts, setup(Purpose::Read).await?).await?,
        Some(Command::Watch(watch)) => watch::run(watch, setup(Purpose::Watch).await?).await?,
        Some(Command::Changes(asked)) => changes::run(asked, options).await?,
        Some(Command::Metrics) => metrics::run(setup(Purpose::Read).await?).await?,
        Some(Command::Snapshot) => snapshot::run(setup(Purpose::Save).await?).await?,
        Some(Command::Doctor) => doctor::run(setup(Purpose::Examine).await?).await?,
        Some(Command::SampleConfig) => print(config::SAMPLE.as_bytes())?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "placewatch", &mut script);
            print(&script)?
        }
        Some(Command::Man) => print(&manual::page()?)?,
        Some(Command::Sim(options)) => sim::serve(options).await.map(|()| Status::Clean)?,
    };
    Ok(status as u8)
}
