//! An entry of the activity log: its text, its style, its JSON, and whether it rings the bell.

use std::fmt::{self, Display, Formatter};

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::page::Page;
use super::theme::{PLAIN, TextStyle, Theme};
use crate::estate::Text;
use crate::estate::words::counted;
use crate::findings::Kind;
use crate::history::{Change, ChangeDetail, ChangeKind, Entry};

pub fn look_of(entry: &Entry, theme: &Theme) -> (TextStyle, &'static str) {
    match (entry.change.kind(), entry.change.finding()) {
        (ChangeKind::FindingOpened, Some(finding)) => theme.kind(finding.kind),
        (ChangeKind::FindingClosed | ChangeKind::Synced | ChangeKind::SourceUp, _) => (theme.good, "✔"),
        (ChangeKind::Failed | ChangeKind::SourceDown | ChangeKind::HostDown, _) => (theme.failed, "!"),
        (ChangeKind::Warning | ChangeKind::Host | ChangeKind::FindingOpened, _) => (theme.warning, "▲"),
        (ChangeKind::Appeared, _) => (theme.busy, "+"),
        (ChangeKind::Gone, _) => (theme.dim, "-"),
        (ChangeKind::Write, _) => (theme.accent, "◆"),
        (ChangeKind::Status | ChangeKind::Moved | ChangeKind::Relabelled, _) => (PLAIN, "·"),
    }
}

/// For a new misplaced finding, and for a host that goes down.
pub fn rings_bell(entry: &Entry) -> bool {
    match &entry.change.detail {
        _ if entry.is_from_file => false,
        ChangeDetail::FindingOpened { finding } => finding.kind == Kind::Misplaced,
        detail => matches!(detail, ChangeDetail::HostDown { .. }),
    }
}

impl Page<'_> {
    /// One line, however long, so that `grep` finds all of it.
    pub fn entry(&mut self, entry: &Entry) {
        let (theme, change, (style, symbol)) = (self.theme, &entry.change, look_of(entry, self.theme));
        let name = change.name.as_ref().map(|name| format!("{name}  ")).unwrap_or_default();
        let between = entry.after.map(|after| format!("  (between {after:.0} and {:.0})", entry.time));
        self.line([
            theme.dim.of(format!("{:.0}  {}  ", entry.time, entry.source)),
            style.of(format!("{symbol} {:11} ", change.word())),
            theme.title.of(name),
            PLAIN.of(&change.detail),
            theme.dim.of(between.unwrap_or_default()),
        ]);
    }
}

impl Change {
    pub fn word(&self) -> &'static str {
        match self.kind() {
            _ if matches!(&self.detail, ChangeDetail::Moved { from, .. } if from.host.is_none()) => "placed",
            ChangeKind::HostDown => "host down",
            ChangeKind::FindingOpened => "finding",
            ChangeKind::FindingClosed => "fixed",
            ChangeKind::SourceDown => "unreachable",
            ChangeKind::SourceUp => "reachable",
            other => other.into(),
        }
    }
}

impl Display for ChangeDetail {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        use ChangeDetail::*;
        match self {
            Synced { machines, hosts, findings } => {
                write!(
                    f,
                    "{}, {}, {}",
                    counted(machines, "machine"),
                    counted(hosts, "host"),
                    counted(findings, "finding")
                )
            }
            Appeared { status, at } => write!(f, "{status}, {at}"),
            Status { from, to } | Failed { from, to, fault: None } => write!(f, "{from} → {to}"),
            Failed { from, to, fault: Some(fault) } => write!(f, "{from} → {to}: {fault}"),
            Moved { from, to } => match (&from.host, &to.host) {
                (None, _) => write!(f, "{to}"),
                (Some(old), None) => write!(f, "left {old}, and is on no host"),
                (Some(old), Some(new)) if from.place() == to.place() => write!(f, "{old} → {new}"),
                (Some(old), Some(new)) => write!(f, "{old} → {new}, from {} to {}", from.place(), to.place()),
            },
            Relabelled { from, to } | HostMoved { from, to } => write!(f, "{} → {}", from.place(), to.place()),
            Gone { status, at } => write!(f, "was {status}, {at}"),
            Unlisted { status, at } => {
                write!(f, "no longer listed, and may be hidden, unreadable or deleted; was {status}, {at}")
            }
            Renamed { axis, from, to } => write!(f, "{axis} {from} is now named {to}"),
            HostDown { health, vms, .. } => write!(f, "now {health}, with {}", counted(vms, "VM")),
            HostState { health, .. } => write!(f, "now {health}"),
            HostAdded { at, health } => write!(f, "added {at}, {health}"),
            HostRemoved { at } => write!(f, "removed; was {at}"),
            FindingOpened { finding } => write!(f, "{}", finding.text),
            FindingClosed { finding } => write!(f, "was {}", finding.text),
            Rollout { warning } => write!(f, "{warning}"),
            SourceDown { reason } => write!(f, "{reason}"),
            SourceUp => write!(f, "answers again"),
            Write { action, outcome, report } => write!(f, "{action} {outcome}: {report}"),
            Lost { count } => {
                write!(f, "{} left out here, because more came than could be passed on", counted(count, "change"))
            }
            HistoryFailed { reason } => write!(f, "changes are not being kept: {reason}"),

            Unknown => write!(f, "a change that only a newer placewatch can show"),
        }
    }
}

/// A line of `watch --json`.
#[derive(Serialize)]
struct Line<'a> {
    time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Timestamp>,
    source: &'a Text,
    change: &'static str,
    id: &'a Option<Text>,
    name: &'a Option<Text>,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    facts: &'a ChangeDetail,
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Entry { time, after, source, change, .. } = self;
        // Scripts match on `host` for a host that goes down. Its own kind is in `facts`.
        let kind = if change.kind() == ChangeKind::HostDown { ChangeKind::Host } else { change.kind() };
        let line = Line {
            time: *time,
            after: *after,
            source,
            change: kind.into(),
            id: &change.id,
            name: &change.name,
            detail: change.detail.to_string(),
            kind: change.finding().map(|finding| finding.kind),
            facts: &change.detail,
        };
        line.serialize(serializer)
    }
}
