//! From the options to connected sources, intent, a theme and an audit log.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::arguments::Options;
use super::output::Output;
use crate::actions::{Actions, Audit, Here};
use crate::config::{self, Environment, IntentSource, Login, Origin, Overrides, Settings, Source, Unusable};
use crate::estate::words::no_such;
use crate::estate::{Cloud, CloudKind, Scheduler, Text};
use crate::intent::Import;
use crate::live::{Live, Snapshot, read_intent};
use crate::sim::Demo;
use crate::ui::{Palette, Theme};

const HOW_TO_CONNECT: &str = "\
no cloud is set up. Connect to either, or both:

  MAAS        export MAAS_API_URL=http://maas.example:5240/MAAS MAAS_API_KEY=...
  OpenStack   export OS_CLOUD=NAME, or source an openrc file
  Several     list them in a config file; see placewatch sample-config

To look around first: placewatch --demo";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Dashboard,
    Watch,
    Read,
    Write,
    Save,
    Examine,
}

pub struct Setup {
    pub live: Live,
    pub actions: Actions,
    pub settings: Settings,
    pub output: Output,
    /// `None` for the demo, which leaves no file behind.
    pub state_dir: Option<PathBuf>,
    pub interrupted: Vec<Text>,
}

impl Setup {
    pub async fn new(options: &Options, purpose: Purpose) -> Result<Setup> {
        let (environment, overrides) = (Environment::current(), options.overrides());
        options.log.as_deref().map(start_log).transpose()?;
        let mut settings = config::settings(&overrides, &environment)?;
        let theme =
            Theme::load(settings.theme.as_deref().unwrap_or("default"), &environment.config_dir().join("themes"));
        let output = Output::new(
            theme.map_err(|problem| anyhow!(problem))?,
            Palette::detect(&environment, settings.ascii),
            options.json,
        );
        if options.intent_complete && overrides.intents.is_empty() {
            output.warn("--intent-complete does nothing without --intent or --intent-cmd");
        }
        let scheduler = || overrides.nova_conf.as_deref().map(config::scheduler).transpose();
        let live = match &options.snapshot {
            Some(path) => saved(path, &overrides, scheduler()?)?,
            None if options.demo => {
                // The config file's intent is about real clouds.
                settings.intents = overrides.intents.clone();
                settings.interval = options.interval.unwrap_or(std::time::Duration::from_secs(1));
                demo(&overrides, scheduler()?, purpose).await?
            }
            None => real(&overrides, &environment, purpose)?,
        };
        match purpose {
            // These two go on when some intent cannot be read, and report it themselves.
            Purpose::Examine | Purpose::Save => {}
            // A file that is wrong from the start is a slip in the command. Later faults only show on the screen.
            Purpose::Dashboard | Purpose::Watch => {
                let is_file = |intent: &&IntentSource| matches!(&intent.origin, Origin::File(path) if path.is_file() || !path.exists());
                let files = settings.intents.iter().filter(is_file).cloned();
                try_join_all(files.map(read_intent)).await.map_err(|problem| anyhow!(problem))?;
            }
            Purpose::Read | Purpose::Write => {
                let imports = try_join_all(settings.intents.iter().cloned().map(read_intent)).await;
                live.import(imports.map_err(|problem| anyhow!(problem))?).await;
            }
        }

        let state_dir = (!options.demo).then(|| environment.state_dir());
        let audit = state_dir.as_deref().map_or_else(Audit::temporary, Audit::in_folder);
        // The demo's machines are made up, so none of them is this one.
        let here = Here::detect(&environment);
        let here = if options.demo { Here { user: here.user, ..Here::default() } } else { here };
        let interrupted = if options.snapshot.is_none() { audit.interrupted(&here) } else { Vec::new() };
        if purpose != Purpose::Dashboard {
            interrupted.iter().for_each(|write| output.warn(write));
        }
        let mut actions = Actions::new(live.clone(), audit, here);
        let may_write =
            matches!(purpose, Purpose::Dashboard | Purpose::Write) && !options.demo && options.snapshot.is_none();
        if may_write && !overrides.sources.is_empty() {
            actions = actions.also_guarding(left_out(&overrides, &environment));
        }
        Ok(Setup { live, actions, settings, output, state_dir, interrupted })
    }
}

fn start_log(path: &Path) -> Result<()> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    let file = file.with_context(|| format!("the log {} cannot be written", path.display()))?;
    // Only our own events: those of the libraries are not checked for secrets.
    let ours = Targets::new().with_target("placewatch", tracing::Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).with_target(false);
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours))?)
}

fn real(overrides: &Overrides, environment: &Environment, purpose: Purpose) -> Result<Live> {
    let mut ask =
        |prompt: &str| io::stdin().is_terminal().then(|| rpassword::prompt_password(prompt).ok())?.map(Into::into);
    let sources = config::sources(overrides, environment, &mut ask)?;
    if sources.is_empty() {
        bail!(HOW_TO_CONNECT);
    }
    let unusable: Vec<_> = sources
        .iter()
        .filter_map(|source| source.as_ref().err())
        .map(|source| format!("{}: {}", source.name, source.reason))
        .collect();
    if unusable.len() == sources.len() && matches!(purpose, Purpose::Dashboard | Purpose::Watch) {
        bail!(unusable.join("\n"));
    }
    Ok(Live::connect(sources, (purpose == Purpose::Dashboard).then(|| environment.cache_dir()).as_deref()))
}

/// The OpenStack sources that `--source` did not name, read-only and with no prompt for a password.
fn left_out(overrides: &Overrides, environment: &Environment) -> Live {
    let everything = Overrides { sources: Vec::new(), read_only: true, ..overrides.clone() };
    let mut sources = config::sources(&everything, environment, &mut |_| None).unwrap_or_default();
    sources.retain(|source| {
        let (name, kind) = source
            .as_ref()
            .map_or_else(|Unusable { name, kind, .. }| (name, *kind), |source| (&source.name, source.kind()));
        kind == CloudKind::OpenStack && !overrides.sources.iter().any(|chosen| *name == chosen.as_str())
    });
    Live::connect(sources, None)
}

async fn demo(overrides: &Overrides, scheduler: Option<Scheduler>, purpose: Purpose) -> Result<Live> {
    let demo = Demo::start().await.context("the demo's clouds could not start")?;
    let chosen = choice(overrides, demo.sources.iter().map(|source| source.name.clone()).collect())?;
    let prepare = |mut source: Source| {
        source.read_only = overrides.read_only;
        if let (Login::OpenStack(login), Some(scheduler)) = (&mut source.login, &scheduler) {
            login.scheduler = Some(scheduler.clone());
        }
        Ok(source)
    };
    let live =
        Live::connect(demo.sources.iter().filter(|source| chosen(&source.name)).cloned().map(prepare).collect(), None);
    let import = |(name, text, complete): &(String, String, bool)| {
        Import::parse(name, text, *complete, Timestamp::now()).map(Arc::new)
    };
    live.import(demo.imports.iter().map(import).collect::<Result<_, _>>()?).await;
    if matches!(purpose, Purpose::Dashboard | Purpose::Watch) {
        demo.play();
    }
    Ok(live)
}

fn saved(path: &Path, overrides: &Overrides, scheduler: Option<Scheduler>) -> Result<Live> {
    let mut snapshot = Snapshot::read(path)?;
    let names =
        snapshot.estates.iter().map(|estate| &estate.source).chain(snapshot.unread.iter().map(|source| &source.name));
    let chosen = choice(overrides, names.cloned().collect())?;
    snapshot.estates.retain(|estate| chosen(&estate.source));
    snapshot.unread.retain(|source| chosen(&source.name));
    for estate in &mut snapshot.estates {
        if let (Cloud::Nova(nova), Some(scheduler)) = (&mut Arc::make_mut(estate).cloud, &scheduler) {
            nova.scheduler = Some(scheduler.clone());
        }
    }
    Ok(Live::open(snapshot))
}

/// The test that `--source` makes of a name.
fn choice(overrides: &Overrides, names: Vec<Text>) -> Result<impl Fn(&str) -> bool> {
    match overrides.sources.iter().find(|wanted| !names.iter().any(|name| *name == wanted.as_str())) {
        Some(unknown) => bail!(no_such("source", unknown, &names)),
        None => Ok(|name: &str| overrides.sources.is_empty() || overrides.sources.iter().any(|wanted| wanted == name)),
    }
}
