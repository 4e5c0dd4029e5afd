//! Settings and credentials.

mod source;

use std::path::PathBuf;
use std::time::Duration;

pub use source::*;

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
