//! How an entry of the activity looks and sounds.

use crate::estate::ChangeKind;
use crate::findings::Kind;
use crate::live::Entry;
use crate::text::{PLAIN, TextStyle, Theme};

pub fn look_of(entry: &Entry, theme: &Theme) -> (TextStyle, &'static str) {
    match (entry.change.change, entry.kind) {
        (ChangeKind::FindingOpened, Some(kind)) => theme.kind(kind),
        (ChangeKind::FindingClosed | ChangeKind::Synced | ChangeKind::SourceUp, _) => (theme.good, "✔"),
        (ChangeKind::Failed | ChangeKind::SourceDown, _) => (theme.failed, "!"),
        (ChangeKind::Warning | ChangeKind::Host | ChangeKind::FindingOpened, _) => (theme.warning, "▲"),
        (ChangeKind::Appeared, _) => (theme.busy, "+"),
        (ChangeKind::Gone, _) => (theme.dim, "-"),
        (ChangeKind::Write, _) => (theme.accent, "◆"),
        (ChangeKind::Status | ChangeKind::Moved | ChangeKind::Relabelled, _) => (PLAIN, "·"),
    }
}

pub fn rings_bell(entry: &Entry) -> bool {
    entry.change.change == ChangeKind::FindingOpened && entry.kind == Some(Kind::Misplaced)
}
