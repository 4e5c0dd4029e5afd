//! Estates in a file.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::overview::{Overview, SourceState};
use crate::config;
use crate::estate::{CloudKind, Estate, Missing, Text};
use crate::intent::Import;

const FORMAT: u32 = 1;
const MAX_BYTES: usize = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    placewatch_snapshot: u32,
    pub taken: Timestamp,
    pub estates: Vec<Arc<Estate>>,
    /// Kept, so that a snapshot without one of its sources never reads as complete.
    pub unread: Vec<Unread>,
    /// So that whoever opens it sees the same findings.
    #[serde(default)]
    pub intent: Vec<Arc<Import>>,
}

#[derive(Serialize, Deserialize)]
pub struct Unread {
    pub name: Text,
    pub kind: CloudKind,
    pub reason: Text,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] config::Error),
    #[error("{0} is not a placewatch snapshot; make one with: placewatch snapshot > FILE")]
    Foreign(Text),
    #[error("{0} is in snapshot format {1}, and this placewatch reads format {FORMAT}; upgrade it")]
    Newer(Text, u32),
    #[error("{0} is damaged or cut short at line {1}, column {2}")]
    Damaged(Text, usize, usize),
}

#[derive(Deserialize)]
struct Header {
    placewatch_snapshot: Option<u32>,
}

impl Snapshot {
    pub(super) fn of(taken: Timestamp, estates: Vec<Arc<Estate>>) -> Snapshot {
        Snapshot { placewatch_snapshot: FORMAT, taken, estates, unread: Vec::new(), intent: Vec::new() }
    }

    /// It is dated by its oldest part.
    pub fn of_overview(overview: &Overview, now: Timestamp) -> Snapshot {
        let mut snapshot = Snapshot { intent: overview.imports(), ..Snapshot::of(now, Vec::new()) };
        for source in &overview.sources {
            match source.analysis.as_ref().filter(|_| source.is_synced()) {
                Some(analysis) => {
                    snapshot.estates.push(with_its_lag(&analysis.estate, source));
                    snapshot.taken = snapshot.taken.min(source.read_at.unwrap_or(now));
                }
                None => {
                    let cause = source.failure().map_or("still loading", |failure| &failure.reason);
                    let reason = format!("unread in this snapshot: {cause}").into();
                    snapshot.unread.push(Unread { name: source.name.clone(), kind: source.kind, reason });
                }
            }
        }
        snapshot
    }

    pub fn read(path: &Path) -> Result<Snapshot, Error> {
        let text = config::read_text(path, MAX_BYTES)?;
        let name = Text::from(path.display().to_string());
        let parsed = serde_json::from_str::<Snapshot>(&text);
        let format = match &parsed {
            Ok(snapshot) => Some(snapshot.placewatch_snapshot),
            Err(_) => match serde_json::from_str::<Header>(&text) {
                Ok(header) => header.placewatch_snapshot,
                Err(_) => text.contains("placewatch_snapshot").then_some(FORMAT),
            },
        };
        match format {
            None => Err(Error::Foreign(name)),
            Some(format) if format > FORMAT => Err(Error::Newer(name, format)),
            Some(_) => parsed.map_err(|error| Error::Damaged(name, error.line(), error.column())),
        }
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        serde_json::to_writer(&mut out, self)?;
        writeln!(out)?;
        out.flush()
    }

    /// Readable by its owner alone, and never seen half written.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        config::save_private(path, |file| self.write(file))
    }
}

/// An estate that is known to be out of date must not read as complete later.
fn with_its_lag(estate: &Arc<Estate>, source: &SourceState) -> Arc<Estate> {
    let behind = source.progress.filter(|_| source.is_behind()).map(|progress| progress.to_string());
    let Some(cause) = source.failure().map(|failure| failure.reason.to_string()).or(behind) else {
        return estate.clone();
    };
    let mut estate = Estate::clone(estate);
    estate.gaps.push(Missing::Machines.gap(format!("it was not up to date when this snapshot was taken: {cause}")));
    Arc::new(estate)
}
