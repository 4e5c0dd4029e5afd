//! Where a policy file or an orchestrator's export comes from.

use std::path::PathBuf;
use std::time::Duration;

pub(super) const INTENT_EVERY: Duration = Duration::from_secs(60);
pub(super) const INTENT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub struct IntentSource {
    pub origin: Origin,
    /// The user states that the export is not filtered. Only then can a machine that it does not list be a stray.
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
