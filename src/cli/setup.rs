//! From the options to connected sources, intent, a theme and an audit log.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::try_join_all;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::arguments::Options;
use super::output::Output;
use super::purpose::Purpose;
use super::{allocator, connect};
use crate::actions::{Actions, Audit};
use crate::config::LocalMachine;
use crate::config::{self, Environment, IntentSource, Origin, Settings};
use crate::estate::Text;
use crate::live::{Live, read_intent};
use crate::text::{Palette, Theme};

const DEMO_INTERVAL: Duration = Duration::from_secs(1);

pub struct Setup {
    pub live: Live,
    pub actions: Actions,
    pub settings: Settings,
    pub output: Output,
    /// `None` for the demo, which leaves no file behind.
    pub state_dir: Option<PathBuf>,
    /// The history file. `None` for the demo and for a snapshot.
    pub history: Option<PathBuf>,
    pub interrupted: Vec<Text>,
}

impl Setup {
    pub async fn new(options: &Options, purpose: Purpose) -> Result<Setup> {
        let (environment, overrides) = (Environment::current(), options.overrides());
        if let Some(path) = &options.log {
            start_log(path)?;
        }
        let mut settings = config::settings(&overrides, &environment)?;
        let theme =
            Theme::load(settings.theme.as_deref().unwrap_or("default"), &environment.config_dir().join("themes"));
        let theme = theme.map_err(|problem| anyhow!(problem))?;
        let output = Output { theme, palette: Palette::detect(&environment, settings.ascii), json: options.json };
        if options.intent_complete && overrides.intents.is_empty() {
            output.warn("--intent-complete does nothing without --intent or --intent-cmd");
        }
        let scheduler = || config::scheduler(&overrides.nova_conf);
        let live = match &options.snapshot {
            Some(path) => connect::saved(path, &overrides, scheduler()?)?,
            None if options.demo => {
                // The config file's intent is about real clouds.
                settings.intents = overrides.intents.clone();
                settings.interval = options.interval.unwrap_or(DEMO_INTERVAL);
                connect::demo(&overrides, scheduler()?, purpose).await?
            }
            None => connect::real(&overrides, &environment, purpose)?,
        };
        match purpose {
            // These two go on when some intent cannot be read, and report it themselves.
            Purpose::Examine | Purpose::Save => {}
            // Each snapshot has its own.
            Purpose::CompareSnapshots => {}
            // A file that is wrong from the start is a mistake in the command. Later faults only show on the screen.
            Purpose::Dashboard | Purpose::Watch => {
                let files = settings.intents.iter().filter(|intent| is_plain_file(intent)).cloned();
                try_join_all(files.map(read_intent)).await.map_err(|problem| anyhow!(problem))?;
            }
            Purpose::Read | Purpose::Write => {
                live.read_intents(settings.intents.clone()).await.map_err(|problem| anyhow!(problem))?;
            }
        }

        live.set_source_options(options.source_options());
        let state_dir = (!options.demo).then(|| environment.state_dir());
        let audit = state_dir.as_deref().map_or_else(Audit::temporary, Audit::in_folder);
        // The demo's machines are made up, so none of them is this one.
        let local = LocalMachine::detect(&environment);
        let local = if options.demo { LocalMachine { user: local.user, ..LocalMachine::default() } } else { local };
        let interrupted = if options.snapshot.is_none() { audit.interrupted(&local) } else { Vec::new() };
        let interrupted: Vec<Text> = interrupted.iter().map(|write| write.to_string().into()).collect();
        if purpose != Purpose::Dashboard {
            for write in &interrupted {
                output.warn(write);
            }
        }
        let mut actions = Actions::new(live.clone(), audit, local);
        if !options.demo && options.snapshot.is_none() && !overrides.sources.is_empty() {
            actions = actions.also_guarding(connect::left_out(&overrides, &environment));
        }
        let history = state_dir.as_ref().filter(|_| options.snapshot.is_none()).map(|it| it.join("history.sqlite"));
        Ok(Setup { live, actions, settings, output, state_dir, history, interrupted })
    }

    /// Polls the sources and keeps their history while `work` runs.
    pub async fn watching<T>(&self, work: impl Future<Output = T>) -> T {
        allocator::give_back_freed_memory_at_once();
        let polling = self.live.watch(self.settings.interval, self.settings.intents.clone());
        let history = self.history.clone().map(|path| self.live.keep_history(path));
        let result = work.await;
        drop((polling, history));
        tokio::join!(self.live.log_out(), self.live.save_caches());
        result
    }
}

/// A pipe can be read only once.
fn is_plain_file(intent: &IntentSource) -> bool {
    matches!(&intent.origin, Origin::File(path) if path.is_file() || !path.exists())
}

fn start_log(path: &Path) -> Result<()> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    let file = file.with_context(|| format!("the log {} cannot be written", path.display()))?;
    // Only our own events: those of the libraries are not checked for secrets.
    let ours = Targets::new().with_target("placewatch", tracing::Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).with_target(false);
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours))?)
}
