//! What a cloud's client reports.

use std::fmt;

use crate::cloud::Progress;
use crate::estate::words::counted;

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Progress::Machines(read) => write!(f, "{} so far", counted(read, "machine")),
            Progress::Servers(read) => write!(f, "{} so far", counted(read, "server")),
            Progress::ProvidersLeft(left) => write!(f, "limits of {} to go", counted(left, "provider")),
            Progress::ChangesBehind(changes) => write!(f, "{} behind", counted(changes, "change")),
            Progress::EventsBehind => f.write_str("catching up on events"),
            Progress::ListsBehind => f.write_str("catching up on changes"),
        }
    }
}
