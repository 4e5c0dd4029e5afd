//! The settings that do not belong to one source.

use std::time::Duration;

use super::environment::Environment;
use super::error::Error;
use super::file;
use super::intent_source::{IntentSource, Origin};
use super::overrides::Overrides;

const INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Settings {
    pub interval: Duration,
    pub theme: Option<String>,
    /// Ring the terminal's bell for a new misplaced finding.
    pub bell: bool,
    /// `None` follows the locale.
    pub ascii: Option<bool>,
    pub intents: Vec<IntentSource>,
}

/// Reads no credentials, and runs no command.
pub fn settings(overrides: &Overrides, environment: &Environment) -> Result<Settings, Error> {
    let (file, folder) = file::load(overrides, environment)?;
    let listed = file.intent.into_iter().map(|intent| intent.0).map(|mut intent| {
        if let Origin::File(path) = &mut intent.origin {
            *path = environment.resolve(&folder, &*path);
        }
        intent
    });
    Ok(Settings {
        interval: overrides.interval.or(file.interval.map(|time| time.0)).unwrap_or(INTERVAL),
        theme: overrides.theme.clone().or(file.theme.map(|theme| {
            if theme.ends_with(".toml") { environment.resolve(&folder, &theme).display().to_string() } else { theme }
        })),
        bell: file.bell,
        ascii: file.ascii,
        intents: listed.chain(overrides.intents.iter().cloned()).collect(),
    })
}
