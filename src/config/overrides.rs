//! The settings that the command line can give.

use std::path::PathBuf;
use std::time::Duration;

use super::intent_source::IntentSource;

/// These win over the config file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub config: Option<PathBuf>,
    /// When not empty, only the sources with these names are used.
    pub sources: Vec<String>,
    pub os_cloud: Option<String>,
    pub intents: Vec<IntentSource>,
    /// Files and folders. Later ones win.
    pub nova_conf: Vec<PathBuf>,
    pub interval: Option<Duration>,
    pub read_only: bool,
    pub theme: Option<String>,
}
