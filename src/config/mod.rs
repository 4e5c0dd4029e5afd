//! Settings and credentials.

mod clouds;
mod environment;
mod file;
mod input;
mod maas;
mod nova_conf;
mod openstack;
mod private;
mod source;
mod sources;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use environment::Environment;
pub use file::duration;
pub use input::{read_text, run};
pub use nova_conf::scheduler;
pub use private::{private_folder_for, save_private};
pub use source::*;
pub use sources::{Unusable, sources};

use crate::estate::Text;

/// A config file with every setting, commented out.
pub const SAMPLE: &str = include_str!("sample.toml");

const INTERVAL: Duration = Duration::from_secs(5);
const INTENT_EVERY: Duration = Duration::from_secs(60);
const INTENT_LIMIT: Duration = Duration::from_secs(60);

/// What is wrong with a setting or a file. It never quotes a secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub Text);

impl Error {
    fn new(message: impl Into<Text>) -> Error {
        Error(message.into())
    }

    /// A line pasted from a web page may look right, and not be.
    fn in_syntax(path: &Path, text: &str, line: Option<usize>, problem: impl std::fmt::Display) -> Error {
        let written = line.and_then(|line| text.lines().nth(line.checked_sub(1)?));
        if written.is_some_and(|written| written.contains('\u{a0}')) {
            Error::in_file(path, line, "it has a no-break space; type a plain one")
        } else {
            Error::in_file(path, line, problem)
        }
    }

    fn in_file(path: &Path, line: Option<usize>, problem: impl std::fmt::Display) -> Error {
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        Error::new(format!("{}{line}: {problem}", path.display()))
    }
}

/// What the command line says. It wins over the config file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub config: Option<PathBuf>,
    /// When not empty, only the sources with these names.
    pub sources: Vec<String>,
    pub os_cloud: Option<String>,
    pub intents: Vec<IntentSource>,
    pub nova_conf: Option<PathBuf>,
    pub interval: Option<Duration>,
    pub read_only: bool,
    pub theme: Option<String>,
}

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

#[derive(Clone, Debug, PartialEq)]
pub struct IntentSource {
    pub origin: Origin,
    /// The user vouches that the export is not filtered, so that what it lacks can be a stray.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    Command { line: String, every: Duration, limit: Duration },
}

impl IntentSource {
    pub fn file(path: impl Into<PathBuf>, complete: bool) -> IntentSource {
        IntentSource { origin: Origin::File(path.into()), complete }
    }

    pub fn command(line: impl Into<String>, complete: bool) -> IntentSource {
        let origin = Origin::Command { line: line.into(), every: INTENT_EVERY, limit: INTENT_LIMIT };
        IntentSource { origin, complete }
    }
}

/// Everything but the sources. It reads no credentials.
pub fn settings(overrides: &Overrides, environment: &Environment) -> Result<Settings, Error> {
    let (file, folder) = file::load(overrides, environment)?;
    let listed = file.intent.into_iter().map(|intent| intent.0).map(|mut intent| {
        if let Origin::File(path) = &mut intent.origin {
            *path = environment.resolve(&folder, &*path);
        }
        intent
    });
    Ok(Settings {
        interval: overrides.interval.or(file.interval.map(|span| span.0)).unwrap_or(INTERVAL),
        theme: overrides.theme.clone().or(file.theme.map(|theme| {
            if theme.ends_with(".toml") { environment.resolve(&folder, &theme).display().to_string() } else { theme }
        })),
        bell: file.bell,
        ascii: file.ascii,
        intents: listed.chain(overrides.intents.iter().cloned()).collect(),
    })
}
