//! Running placewatch, its simulator and the official clients.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use placewatch::cloud::{self, Client, Need};
use placewatch::config::{self, Environment, Overrides, Source};
use tempfile::{NamedTempFile, TempDir};

pub const PLACEWATCH: &str = env!("CARGO_BIN_EXE_placewatch");
pub const INTERVAL: Duration = Duration::from_secs(5);

/// The variables that name some clouds, and an empty home: no settings, and at first no cache.
pub struct Account {
    pub variables: Vec<(String, String)>,
    pub home: TempDir,
}

pub struct Run {
    pub time: Duration,
    pub peak_mib: f64,
    pub output: String,
}

impl Account {
    pub fn new(mut variables: Vec<(String, String)>) -> Result<Account> {
        let home = TempDir::new()?;
        variables.push(("HOME".into(), home.path().display().to_string()));
        variables.push(("LANG".into(), "C.UTF-8".into()));
        variables.extend(std::env::vars().filter(|(name, _)| name == "PATH"));
        Ok(Account { variables, home })
    }

    /// From this process's variables that start with `prefix`, if it has any.
    pub fn inherited(prefix: &str) -> Result<Option<Account>> {
        let variables: Vec<_> = std::env::vars().filter(|(name, _)| name.starts_with(prefix)).collect();
        (!variables.is_empty()).then(|| Account::new(variables)).transpose()
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn sources(&self) -> Result<Vec<Source>> {
        let environment = Environment::new(self.variables.clone(), self.home.path(), self.home.path());
        let sources = config::sources(&Overrides::default(), &environment, &mut |_| None)?;
        sources.into_iter().map(|source| source.map_err(|unusable| anyhow::anyhow!(unusable.reason))).collect()
    }

    /// Status 1 is an answer: a finding, no fit, or a refusal.
    pub fn placewatch(&self, arguments: &[&str]) -> Result<Run> {
        self.timed(PLACEWATCH, arguments, "", 1)
    }

    pub fn baseline(&self, program: &str, arguments: &[&str], input: &str) -> Result<Run> {
        // The official OpenStack client's shell ends with status 1 at the end of its input.
        self.timed(program, arguments, input, i32::from(!input.is_empty()))
    }

    fn timed(&self, program: &str, arguments: &[&str], input: &str, worst_status: i32) -> Result<Run> {
        let (peak, mut typed) = (NamedTempFile::new()?, NamedTempFile::new()?);
        typed.write_all(input.as_bytes())?;
        let mut command = Command::new("time");
        command.args(["--quiet", "--format=%M", "--output"]).arg(peak.path()).arg(program).args(arguments);
        command.env_clear().envs(self.variables.clone()).stdin(typed.reopen()?);
        let started = Instant::now();
        let output = command.output().context("cannot run GNU time")?;
        let time = started.elapsed();
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.code().is_some_and(|code| code <= worst_status), "{program} failed: {complaint}");
        let peak_mib = std::fs::read_to_string(peak.path())?.trim().parse::<f64>()? / 1024.0;
        Ok(Run { time, peak_mib, output: String::from_utf8(output.stdout)? })
    }
}

/// `placewatch sim`, until this is dropped.
pub struct Simulator(Child);

impl Simulator {
    pub fn start(arguments: &str) -> Result<(Simulator, Account)> {
        let child = Command::new(PLACEWATCH).arg("sim").args(arguments.split(' ')).stdout(Stdio::piped()).spawn()?;
        let mut simulator = Simulator(child);
        let lines = BufReader::new(simulator.0.stdout.take().context("the simulator has no output")?).lines();
        let variable = |line: String| {
            let assignment = shlex::split(&line)?.pop()?;
            assignment.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        Ok((simulator, Account::new(lines.map_while(|line| variable(line.ok()?)).collect())?))
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub async fn loaded(source: &Source) -> Result<Arc<dyn Client>> {
    let client = cloud::connect(source)?;
    client.load(&Need::Everything, &|| ()).await?;
    Ok(client)
}

/// What the dashboard asks of a cloud in one interval, without the wait.
pub async fn one_interval(client: &dyn Client) -> Result<()> {
    client.poll().await?;
    Ok(client.sweep(INTERVAL).await?)
}

/// A process's memory: `VmHWM` for its peak, `VmRSS` for now.
pub fn memory_mib(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(kib.with_context(|| format!("no {field}"))?.parse::<f64>()? / 1024.0)
}

impl Run {
    /// The machine of the first finding that `check --json` printed.
    pub fn first_finding(&self) -> Result<String> {
        let report: serde_json::Value = serde_json::from_str(&self.output)?;
        Ok(report["findings"][0]["id"].as_str().context("this cloud has no finding to plan a release for")?.into())
    }
}
