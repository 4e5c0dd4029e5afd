//! The SQLite file that keeps the changes, each source's last baseline, and its use by the hour.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::private_folder_for;
use crate::estate::Text;
use crate::history::{
    Baseline, Change, ChangeDetail, CloudBaseline, Entry, FindingBaseline, MachineBaseline, TREND_WINDOW, Usage,
};

pub const HISTORY_FORMAT: u32 = 1;
pub const HISTORY_KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Of all changes, as JSON.
pub const HISTORY_BYTES: i64 = 32 << 20;
/// How long to wait for another copy that is writing.
const PATIENCE: Duration = Duration::from_secs(10);

/// Times are in microseconds. A change's id is the id before it plus its own size, so that the oldest can be cut off
/// at a size without adding sizes up.
const TABLES: &str = "
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, login TEXT NOT NULL, kept_since INTEGER NOT NULL,
        writer TEXT, seen_at INTEGER, intent TEXT);
    CREATE TABLE baselines (
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, part TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (source, part)) WITHOUT ROWID;
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
        time INTEGER NOT NULL, after INTEGER, change TEXT NOT NULL);
    CREATE INDEX changes_by_time ON changes (time);
    CREATE TABLE usage (
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, hour INTEGER NOT NULL, time INTEGER NOT NULL,
        zones TEXT NOT NULL, PRIMARY KEY (source, hour));";

#[derive(Debug)]
pub enum HistoryError {
    Newer {
        format: u32,
    },
    Damaged,
    /// The system's or SQLite's own words.
    Unusable(Text),
}

type Result<T> = std::result::Result<T, HistoryError>;

pub struct HistoryFile(Connection);

/// All reading and writing is done in one of these. Dropped without `commit`, it changes nothing.
pub struct Transaction<'a>(rusqlite::Transaction<'a>);

#[derive(Clone, Debug)]
pub struct KeptSource {
    pub id: i64,

    /// `None` until a baseline has been saved.
    pub saved: Option<Saved>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    /// The copy of placewatch that saved the baseline.
    pub writer: String,
    /// When the baseline was last known to be true.
    pub seen_at: Timestamp,
    /// What its findings were judged by. `None` if it has no findings.
    pub intent: Option<String>,
}

impl HistoryFile {
    pub fn open(path: &Path) -> Result<HistoryFile> {
        private_folder_for(path)?;
        // SQLite would create it readable by all. It gives its journal the mode of this file.
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        Ok(HistoryFile(connection))
    }

    /// Other copies wait until it ends.
    pub fn begin(&mut self) -> Result<Transaction<'_>> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                transaction.execute_batch(TABLES)?;
                transaction.pragma_update(None, "user_version", HISTORY_FORMAT)?;
            }
            HISTORY_FORMAT => {}
            format => return Err(HistoryError::Newer { format }),
        }
        Ok(Transaction(transaction))
    }
}

impl Transaction<'_> {
    pub fn commit(self) -> Result<()> {
        Ok(self.0.commit()?)
    }

    /// Adds the source if it is new.
    pub fn source(&self, key: &str, login: &str, now: Timestamp) -> Result<KeptSource> {
        let add = "INSERT INTO sources (key, login, kept_since) SELECT ?1, ?2, ?3
                   WHERE NOT EXISTS (SELECT 1 FROM sources WHERE key = ?1)";
        self.0.execute(add, params![key, login, now.as_microsecond()])?;
        self.0.execute("UPDATE sources SET login = ?2 WHERE key = ?1 AND login != ?2", [key, login])?;
        Ok(self.0.query_row("SELECT * FROM sources WHERE key = ?", [key], kept_source)?)
    }

    pub fn source_with_login(&self, login: &str) -> Result<Option<KeptSource>> {
        let find = "SELECT * FROM sources WHERE login = ? ORDER BY seen_at DESC";
        Ok(self.0.query_row(find, [login], kept_source).optional()?)
    }

    /// No change from before this is kept.
    pub fn kept_since(&self, source: i64) -> Result<Option<Timestamp>> {
        let since = self.0.query_row("SELECT kept_since FROM sources WHERE id = ?", [source], |row| row.get(0));
        Ok(since.optional()?.map(time))
    }

    /// With only the machines that are `wanted`.
    pub fn baseline(&self, source: i64, mut wanted: impl FnMut(&MachineBaseline) -> bool) -> Result<Baseline> {
        let mut baseline = Baseline::default();
        let mut select = self.0.prepare("SELECT part, value FROM baselines WHERE source = ?")?;
        for row in select.query_map([source], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
            let (part, value) = row?;
            match part.split(' ').next() {
                Some("cloud") => baseline.cloud = decode(&value)?,
                Some("machine") => baseline.machines.extend(Some(decode(&value)?).filter(&mut wanted)),
                // A later version may have saved a finding of a rule that this one lacks.
                _ => baseline.findings.extend(decode(&value).ok()),
            }
        }
        Ok(baseline)
    }

    /// Puts `new` in the place of `old`. What is in neither stays.
    pub fn save(&self, source: i64, old: &Baseline, new: &Baseline, saved: &Saved) -> Result<()> {
        let (old, new) = (parts(old), parts(new));
        let mut delete = self.0.prepare("DELETE FROM baselines WHERE source = ? AND part = ?")?;
        for part in old.keys().filter(|part| !new.contains_key(*part)) {
            delete.execute(params![source, part])?;
        }
        let mut replace = self.0.prepare("REPLACE INTO baselines VALUES (?, ?, ?)")?;
        for (part, value) in new.iter().filter(|(part, value)| old.get(*part) != Some(value)) {
            replace.execute(params![source, part, serde_json::to_string(value)?])?;
        }
        let update = "UPDATE sources SET writer = ?, seen_at = ?, intent = ? WHERE id = ?";
        self.0.execute(update, params![saved.writer, saved.seen_at.as_microsecond(), saved.intent, source])?;
        Ok(())
    }

    /// The id of the newest change that was ever added.
    pub fn last_id(&self) -> Result<i64> {
        let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'changes'";
        Ok(self.0.query_row(last, [], |row| row.get(0))?)
    }

    pub fn add<'a>(&self, source: i64, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        let (mut id, mut insert) = (self.last_id()?, self.0.prepare("INSERT INTO changes VALUES (?, ?, ?, ?, ?)")?);
        for Entry { time, after, change, .. } in entries {
            let change = serde_json::to_string(change)?;
            id += change.len() as i64;
            insert.execute(params![id, source, time.as_microsecond(), after.map(|it| it.as_microsecond()), change])?;
        }
        Ok(())
    }

    /// The newest `most` of those after an id and since a time, the oldest first.
    pub fn entries(&self, source: (i64, &Text), after_id: i64, since: Timestamp, most: usize) -> Result<Vec<Entry>> {
        let select =
            "SELECT time, after, change FROM changes WHERE source = ? AND id > ? AND +time >= ? ORDER BY id DESC";
        let entry = |row: &Row| {
            // A later version may have added a kind of change, or a rule.
            let change = decode(row.get_ref(2)?.as_str()?).unwrap_or(Change::of_source(ChangeDetail::Unknown));
            let after = row.get::<_, Option<i64>>(1)?.map(time);
            Ok(Entry { is_from_file: true, ..Entry::new(time(row.get(0)?), after, source.1, change) })
        };
        let mut select = self.0.prepare(select)?;
        let newest = select.query_map(params![source.0, after_id, since.as_microsecond()], entry)?.take(most);
        let mut entries = newest.collect::<rusqlite::Result<Vec<_>>>()?;
        entries.reverse();
        Ok(entries)
    }

    /// Only the first of each hour is kept.
    pub fn add_usage(&self, source: i64, time: Timestamp, zones: &Usage) -> Result<()> {
        let values = params![source, time.as_second() / 3600, time.as_microsecond(), serde_json::to_string(zones)?];
        self.0.execute("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?)", values)?;
        Ok(())
    }

    /// The oldest first.
    pub fn usage(&self, source: i64, before: Timestamp) -> Result<Vec<(Timestamp, Usage)>> {
        let mut select = self.0.prepare("SELECT time, zones FROM usage WHERE source = ? AND time < ? ORDER BY hour")?;
        let rows = select.query_map([source, before.as_microsecond()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let sample = |(micros, zones): (i64, String)| Ok((time(micros), decode(&zones)?));
        rows.map(|row| sample(row?)).collect()
    }

    /// Deletes what is too old, and then the oldest changes of too many. SQLite uses the freed space again.
    pub fn trim(&self, now: Timestamp) -> Result<()> {
        let before = |age: SignedDuration| now.checked_sub(age).unwrap_or(Timestamp::MIN).as_microsecond();
        self.0.execute("DELETE FROM sources WHERE coalesce(seen_at, kept_since) < ?", [before(HISTORY_KEPT_FOR)])?;
        self.0.execute("DELETE FROM changes WHERE time < ?", [before(HISTORY_KEPT_FOR)])?;
        self.0.execute("DELETE FROM usage WHERE time < ?", [before(TREND_WINDOW)])?;
        let cut = self.last_id()? - HISTORY_BYTES;
        let note_the_cut = "UPDATE sources SET kept_since = cut.time
            FROM (SELECT source, max(time) + 1 AS time FROM changes WHERE id <= ? GROUP BY source) AS cut
            WHERE cut.source = sources.id";
        self.0.execute(note_the_cut, [cut])?;
        self.0.execute("DELETE FROM changes WHERE id <= ?", [cut])?;
        Ok(())
    }
}

fn kept_source(row: &Row) -> rusqlite::Result<KeptSource> {
    let saved = match row.get::<_, Option<i64>>("seen_at")? {
        Some(at) => Some(Saved { writer: row.get("writer")?, seen_at: time(at), intent: row.get("intent")? }),
        None => None,
    };
    Ok(KeptSource { id: row.get("id")?, saved })
}

/// A row for each machine and finding, so that a small change is a small write.
#[derive(PartialEq, Serialize)]
#[serde(untagged)]
enum Part<'a> {
    Cloud(&'a CloudBaseline),
    Machine(&'a MachineBaseline),
    Finding(&'a FindingBaseline),
}

impl Part<'_> {
    fn name(&self) -> String {
        match self {
            Part::Cloud(_) => "cloud".into(),
            Part::Machine(machine) => format!("machine {}", machine.id),
            Part::Finding(finding) => format!("finding {} {}", finding.finding.rule, finding.id),
        }
    }
}

fn parts(baseline: &Baseline) -> HashMap<String, Part<'_>> {
    let (machines, findings) =
        (baseline.machines.iter().map(Part::Machine), baseline.findings.iter().map(Part::Finding));
    machines.chain(findings).chain([Part::Cloud(&baseline.cloud)]).map(|part| (part.name(), part)).collect()
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    Ok(serde_json::from_str(json)?)
}

fn time(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

impl From<rusqlite::Error> for HistoryError {
    fn from(error: rusqlite::Error) -> HistoryError {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::NotADatabase | rusqlite::ErrorCode::DatabaseCorrupt) => HistoryError::Damaged,
            _ => HistoryError::Unusable(error.to_string().into()),
        }
    }
}

impl From<io::Error> for HistoryError {
    fn from(error: io::Error) -> HistoryError {
        HistoryError::Unusable(error.to_string().into())
    }
}

impl From<serde_json::Error> for HistoryError {
    fn from(_: serde_json::Error) -> HistoryError {
        HistoryError::Damaged
    }
}
