//! The sources of a run: real clouds, the demo or a snapshot.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::progress;
use super::purpose::Purpose;
use crate::config::{self, Environment, Login, Overrides, Source, Unusable};
use crate::estate::{Cloud, CloudKind, Scheduler, Text};
use crate::intent::Import;
use crate::live::{Live, Snapshot};
use crate::sim::Demo;
use crate::text::words::no_such;

const HOW_TO_CONNECT: &str = "\
no cloud is set up. Connect to either, or both:

  MAAS        export MAAS_API_URL=http://maas.example:5240/MAAS MAAS_API_KEY=...
  OpenStack   export OS_CLOUD=NAME, or source an openrc file
  Several     list them in a config file; see placewatch sample-config

To look around first: placewatch --demo";

pub fn real(overrides: &Overrides, environment: &Environment, purpose: Purpose) -> Result<Live> {
    let mut ask = |prompt: &config::SecretPrompt| {
        io::stdin().is_terminal().then(|| rpassword::prompt_password(prompt).ok())?.map(Into::into)
    };
    let sources = match purpose {
        Purpose::Dashboard | Purpose::Watch | Purpose::Examine => {
            config::sources_to_watch(overrides, environment, &mut ask)?
        }
        Purpose::Read | Purpose::Write | Purpose::Save | Purpose::CompareSnapshots => {
            config::sources(overrides, environment, &mut ask)?
        }
    };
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
    let live = Live::connect(sources, (purpose == Purpose::Dashboard).then(|| environment.cache_dir()).as_deref());
    if !matches!(purpose, Purpose::Dashboard | Purpose::Watch) {
        progress::show_on_terminal(&live, environment);
    }
    Ok(live)
}

/// The OpenStack sources that `--source` did not name, read-only and with no prompt for a password.
pub fn left_out(overrides: &Overrides, environment: &Environment) -> Live {
    let everything = Overrides { sources: Vec::new(), read_only: true, ..overrides.clone() };
    let mut sources = config::sources(&everything, environment, &mut |_| None).unwrap_or_default();
    sources.retain(|source| {
        let (name, kind) = match source {
            Ok(source) => (&source.name, source.kind()),
            Err(Unusable { name, kind, .. }) => (name, *kind),
        };
        kind == CloudKind::OpenStack && !overrides.sources.iter().any(|chosen| *name == chosen.as_str())
    });
    Live::connect(sources, None)
}

pub async fn demo(overrides: &Overrides, scheduler: Option<Scheduler>, purpose: Purpose) -> Result<Live> {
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

pub fn saved(path: &Path, overrides: &Overrides, scheduler: Option<Scheduler>) -> Result<Live> {
    let mut snapshot = Snapshot::read(path)?;
    let names =
        snapshot.estates.iter().map(|estate| &estate.source).chain(snapshot.unread.iter().map(|source| &source.name));
    let chosen = choice(overrides, names.cloned().collect())?;
    snapshot.estates.retain(|estate| chosen(&estate.source));
    snapshot.unread.retain(|source| chosen(&source.name));
    for estate in &mut snapshot.estates {
        if let (Cloud::Nova(nova), Some(scheduler)) = (&mut Arc::make_mut(estate).cloud, &scheduler) {
            nova.scheduler = Some(scheduler.at_version(nova.microversion).clone());
        }
    }
    Ok(Live::open(snapshot))
}

/// Gives a test of whether `--source` chose a name.
fn choice(overrides: &Overrides, names: Vec<Text>) -> Result<impl Fn(&str) -> bool> {
    match overrides.sources.iter().find(|wanted| !names.iter().any(|name| *name == wanted.as_str())) {
        Some(unknown) => bail!(no_such("source", unknown, &names)),
        None => Ok(|name: &str| overrides.sources.is_empty() || overrides.sources.iter().any(|wanted| wanted == name)),
    }
}
