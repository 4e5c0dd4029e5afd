//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, PossibleValue};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

use super::fail_on::FailOn;
use super::since;
use crate::actions::Authority;
use crate::cloud::Erase;
use crate::config::{self, IntentSource, Overrides};
use crate::estate::Text;
use crate::history::Selector;
use crate::sim;

const AFTER_HELP: &str = "\
With no config file, the sources are MAAS from MAAS_API_URL and MAAS_API_KEY, and OpenStack from OS_CLOUD or OS_*.

Exit status: 0 clean, fits or done; 1 a finding, no fit, or a write refused; 2 an error, or too little seen to say.";

const PLACE_USAGE: &str = "\
placewatch place [OPTIONS] QUERY...
       placewatch place [OPTIONS] -- COMMAND...
       placewatch place [OPTIONS] --like MACHINE
       placewatch place [OPTIONS] --plan FILE";

/// Watch MAAS and OpenStack: what is where, what is misplaced, and where a request would land.
/// With no command, it opens the dashboard.
#[derive(Parser)]
#[command(name = "placewatch", version, after_help = AFTER_HELP, max_term_width = 100, args_override_self = true)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the findings
    Check {
        /// Exit 1 for this kind or worse: misplaced, stray or advisory. Also takes rules, as in stray,host-down
        #[arg(long, value_name = "KIND", value_delimiter = ',', default_value = "stray")]
        fail_on: Vec<FailOn>,
    },
    /// List the hosts, or show some in full
    Hosts {
        /// Names or ids
        #[arg(value_name = "HOST")]
        hosts: Vec<String>,
    },
    /// Predict where a request would land; nothing is sent
    #[command(override_usage = PLACE_USAGE)]
    Place(PlaceArguments),
    /// Count the room by flavor and zone, and check the loss of each host and zone
    Capacity {
        /// Narrows the count, such as: project=web flavor=m1.large without=HOST
        #[arg(value_name = "QUERY")]
        words: Vec<String>,
    },
    /// Release MAAS machines or delete Nova servers, after a plan and a confirmation
    Release(Release),
    /// Give MAAS VMs their host's zone and pool
    Relabel(Relabel),
    /// Move OpenStack servers to hosts that suit them, after a plan and a confirmation
    Migrate(Migrate),
    /// Disable compute hosts and move their servers away. On MAAS, show what the loss of a host would mean
    Drain(Drain),
    /// Put disabled compute hosts back in service
    Enable(Enable),
    /// Print a line for each change, until interrupted
    Watch(Watch),
    /// Print what has changed, from the kept history or since a snapshot
    Changes(Changes),
    /// Print capacity, room, host states and findings for Prometheus
    Metrics,
    /// Write the clouds' state, without secrets, to standard output
    Snapshot,
    /// Check each source step by step, and say how to fix what fails
    Doctor,
    /// Print a commented config file
    SampleConfig,
    /// Print a shell's completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
    /// Serve simulated clouds, for benchmarks
    #[command(hide = true)]
    Sim(sim::Options),
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Use built-in simulated clouds
    #[arg(long, global = true, conflicts_with_all = ["snapshot", "os_cloud"])]
    pub demo: bool,
    /// Open a snapshot, read-only
    #[arg(long, global = true, value_name = "FILE")]
    pub snapshot: Option<PathBuf>,
    /// Read this in place of ~/.config/placewatch/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use only this source. Can be repeated
    #[arg(long, global = true, value_name = "NAME")]
    pub source: Vec<String>,
    /// An entry of clouds.yaml
    #[arg(long, global = true, value_name = "NAME")]
    pub os_cloud: Option<String>,
    /// A policy file, or an export from Juju, Cluster API or Terraform; - is standard input. Can be repeated
    #[arg(long, global = true, value_name = "FILE")]
    pub intent: Vec<PathBuf>,
    /// A command that prints such an export, run again every minute. Can be repeated
    #[arg(long, global = true, value_name = "COMMAND")]
    pub intent_cmd: Vec<String>,
    /// Declare that those exports are not filtered. Only then can they prove a stray
    #[arg(long, global = true)]
    pub intent_complete: bool,
    /// The Nova scheduler's settings, which no API shows: a nova.conf, or a folder of *.conf files. Can be repeated
    #[arg(long, global = true, value_name = "PATH")]
    pub nova_conf: Vec<PathBuf>,
    /// Trace requests to this file, without secrets
    #[arg(long, global = true, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Time between polls [default: 5s]
    #[arg(long, global = true, value_name = "TIME", value_parser = config::duration)]
    pub interval: Option<Duration>,
    /// Refuse every write
    #[arg(long, global = true)]
    pub read_only: bool,
    /// default, dark, light, colour-blind, or a .toml file
    #[arg(long, global = true, value_name = "NAME")]
    pub theme: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Args)]
#[group(id = "request", required = true, multiple = true)]
pub struct PlaceArguments {
    /// Such as: zone=east pool=dev cores=8 mem=16G. With any request, without=HOST or without=zone:ZONE
    #[arg(value_name = "QUERY")]
    pub words: Vec<String>,
    /// Ask again for what this machine asked for
    #[arg(long, value_name = "MACHINE", conflicts_with_all = ["plan", "command"])]
    pub like: Option<String>,
    /// A Terraform plan as JSON, a Juju bundle, Cluster API manifests, or queries and commands; - is standard input.
    /// Repeat it for overlays and further manifests
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    pub plan: Vec<PathBuf>,
    /// A maas, juju or openstack command line, which is not run
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Kinds {
    /// Only these kinds of change, with commas between them. A finding's kind stands for new findings of that kind
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub kind: Vec<Selector>,
}

#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    pub kinds: Kinds,
    /// Run this shell command for each change, with the change's JSON line on its standard input
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    pub exec: Option<String>,
    /// Stop that command if it runs for this long
    #[arg(long, value_name = "TIME", value_parser = config::duration, default_value = "60s", requires = "exec")]
    pub exec_timeout: Duration,
}

#[derive(Args)]
pub struct Changes {
    /// A snapshot to compare with, in place of the kept history
    pub old: Option<PathBuf>,
    /// A later snapshot, in place of the clouds as they are now
    pub new: Option<PathBuf>,
    /// How far back to go, such as 90m or 7d, or a time such as 2026-05-04T09:00
    #[arg(long, value_name = "TIME", value_parser = since::parse, default_value = "24h", conflicts_with = "old")]
    pub since: Timestamp,
    #[command(flatten)]
    pub kinds: Kinds,
}

impl ValueEnum for Selector {
    fn value_variants<'a>() -> &'a [Selector] {
        static ALL: LazyLock<Vec<Selector>> = LazyLock::new(|| Selector::all().collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name().into())
    }
}

#[derive(Args)]
pub struct Consent {
    /// Show the plan and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask. Only where placewatch advises this action, and for a drain that can move every server
    #[arg(long, short)]
    pub yes: bool,
    /// With --yes: go ahead in the other cases too
    #[arg(long)]
    pub anyway: bool,
}

#[derive(Args)]
pub struct Release {
    /// Ids, or names that only one machine has
    #[arg(required_unless_present = "yes", value_name = "MACHINE")]
    pub machines: Vec<String>,

    #[command(flatten)]
    pub consent: Consent,
    /// Goes into MAAS's event and the audit log
    #[arg(long, value_name = "TEXT")]
    pub comment: Option<String>,
    /// Have MAAS erase the disks
    #[arg(long, value_name = "HOW")]
    pub erase: Option<Erase>,
}

#[derive(Args)]
pub struct Relabel {
    /// Ids, or names that only one machine has
    #[arg(required_unless_present = "yes", value_name = "MACHINE")]
    pub machines: Vec<String>,

    #[command(flatten)]
    pub consent: Consent,
    /// Which to follow when a VM host record and its machine are in different places
    #[arg(long, value_name = "WHOSE")]
    pub by: Option<Authority>,
}

#[derive(Args)]
pub struct Migrate {
    /// Ids, or names that only one server has
    #[arg(required_unless_present = "yes", value_name = "SERVER")]
    pub servers: Vec<String>,
    /// Move them to this host, or not at all
    #[arg(long, value_name = "HOST")]
    pub to: Option<String>,
    /// Restart a running server if it cannot move live
    #[arg(long)]
    pub cold: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Drain {
    #[command(flatten)]
    pub hosts: HostChoice,
    /// Restart a running server if it cannot move live
    #[arg(long)]
    pub cold: bool,
    /// Why the hosts are disabled. Nova shows it in its list of services
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Enable {
    #[command(flatten)]
    pub hosts: HostChoice,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct HostChoice {
    /// The names of the hosts
    #[arg(value_name = "HOST")]
    pub names: Vec<String>,
    /// Every host of this zone
    #[arg(long, value_name = "ZONE")]
    pub zone: Option<String>,
}

impl Arguments {
    /// Clap lets an option after the command replace the same one before it, and sees no conflict between the
    /// two sides. So the command is moved to the front, which puts every option on one side.
    pub fn of(words: impl Iterator<Item = OsString>) -> Arguments {
        let (mut words, grammar) = (words.collect::<Vec<_>>(), Arguments::command());
        let is_command = |at: &usize| {
            grammar.find_subcommand(&words[*at]).is_some() && Arguments::try_parse_from(&words[..*at]).is_ok()
        };
        if let Some(at) = (1..words.len()).find(is_command) {
            words[1..=at].rotate_right(1);
        }
        // A pasted command whose options are not ours gets the `--` that it lacks.
        if words.get(1).is_some_and(|word| word == "place") && Arguments::try_parse_from(&words).is_err() {
            let is_tool = |at: &usize| ["maas", "juju", "openstack"].iter().any(|tool| words[*at] == *tool);
            let parted = |at: usize| Arguments::try_parse_from([&words[..at], &["--".into()], &words[at..]].concat());
            if let Some(arguments) = (2..words.len()).filter(is_tool).find_map(|at| parted(at).ok()) {
                return arguments;
            }
        }
        Arguments::parse_from(words)
    }
}

impl Options {
    /// The options that decide which clouds are connected. `--source` only narrows those, so it is left out.
    pub fn source_options(&self) -> Vec<Text> {
        let config = self.config.iter().map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        let config = config.flat_map(|path| ["--config".into(), path.display().to_string().into()]);
        let cloud = self.os_cloud.iter().flat_map(|name| ["--os-cloud".into(), name.as_str().into()]);
        if self.demo { vec!["--demo".into()] } else { config.chain(cloud).collect() }
    }

    pub fn overrides(&self) -> Overrides {
        let paths = self.intent.iter().map(|path| if path == "-" { Path::new("/dev/stdin") } else { path });
        let files = paths.map(|path| IntentSource::file(path, self.intent_complete));
        let commands = self.intent_cmd.iter().map(|line| IntentSource::command(line, self.intent_complete));
        Overrides {
            config: self.config.clone(),
            sources: self.source.clone(),
            os_cloud: self.os_cloud.clone(),
            intents: files.chain(commands).collect(),
            nova_conf: self.nova_conf.clone(),
            interval: self.interval,
            read_only: self.read_only,
            theme: self.theme.clone(),
        }
    }
}
