//! The audit log: a JSON line before each write, and one after.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::follow::LONGEST_MIGRATION;
use super::outcome::{AuditError, Ending, Outcome};
use super::plan::{HostItem, Item};
use crate::cloud::Write;
use crate::config::{LocalMachine, private_folder_for};
use crate::estate::Text;

const FORMAT: u32 = 1;
/// How much of the log's end is read back. The file itself is never cut.
const TAIL_BYTES: u64 = 2 << 20;
const LONGEST_WRITE: Duration = Duration::from_mins(30);
/// For this long, a plan avoids a move between two hosts that has failed.
const FAILURE_LASTS: SignedDuration = SignedDuration::from_hours(1);
const MIGRATE: &str = "migrate";
const PENDING: &str = "pending";

pub struct Audit(Store);

enum Store {
    File(PathBuf),
    /// The demo's, which leaves nothing behind.
    Memory(Mutex<Vec<Record>>),
}

/// A write whose program ended before it knew the outcome.
#[derive(Clone, Debug)]
pub struct Interrupted(pub Record);

/// One line. Those of one write have the same `attempt`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub time: Timestamp,
    pub attempt: Text,
    pub local_user: Text,
    local_host: Text,
    pid: u32,
    pub cloud_user: Text,
    pub source: Text,
    pub action: Text,
    pub machine: Subject,
    finding: Value,
    request: Value,
    /// `pending` before the write.
    pub outcome: Text,
    pub detail: Text,
}

/// The machine as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub id: Text,
    pub name: Text,
    #[serde(flatten)]
    rest: Value,
}

pub(super) struct Attempt(Record);

/// The migrations in the end of the log, oldest first.
pub(super) struct PastMoves(Vec<Record>);

impl PastMoves {
    pub fn of(audit: &Audit) -> PastMoves {
        PastMoves(audit.recent().into_iter().filter(Record::is_migration).collect())
    }

    /// The moves that failed lately, each from one compute service to another.
    pub fn failed(&self, source: &Text) -> Vec<(Text, Text)> {
        let is_new = |it: &&Record| it.source == *source && Timestamp::now().duration_since(it.time) < FAILURE_LASTS;
        let failed = self.0.iter().filter(is_new).filter(|it| it.outcome == Ending::Failed.word());
        failed
            .filter_map(|it| Some((it.machine.rest["host"].as_str()?.into(), it.request["to"].as_str()?.into())))
            .collect()
    }

    /// Whether the server's last migration was not seen to end.
    pub fn is_unfinished(&self, source: &Text, id: &Text) -> bool {
        let ends = [Ending::Done, Ending::Failed, Ending::Refused].map(Ending::word);
        let last = self.0.iter().rfind(|it| it.source == *source && it.machine.id == *id);
        last.is_some_and(|it| !ends.contains(&it.outcome.as_str()))
    }
}

impl Attempt {
    pub(super) fn on_machine(local: &LocalMachine, cloud_user: &Text, item: &Item, write: &Write) -> Attempt {
        let machine = &item.machine;
        let rest = json!({
            "status": machine.status, "owner": item.owner, "zone": machine.zone, "pool": machine.pool,
            "host": machine.host, "cores": machine.cores, "memory_mib": machine.memory_mib,
            "tags": machine.tags, "marks": machine.marks, "addresses": machine.addresses,
        });
        let subject = Subject { id: machine.id.clone(), name: machine.name.clone(), rest };
        let Attempt(record) = Attempt::new(local, (&item.source, cloud_user), subject, write);
        Attempt(Record { finding: json!(item.findings.first()), ..record })
    }

    pub(super) fn on_host(local: &LocalMachine, cloud_user: &Text, item: &HostItem, write: &Write) -> Attempt {
        let rest = json!({"state": item.host.state, "zone": item.host.zone});
        let subject = Subject { id: item.host.id.clone(), name: item.host.name.clone(), rest };
        Attempt::new(local, (&item.source, cloud_user), subject, write)
    }

    fn new(local: &LocalMachine, (source, cloud_user): (&Text, &Text), machine: Subject, write: &Write) -> Attempt {
        let (action, request) = match write {
            Write::Release { comment, erase, .. } => ("release", json!({"comment": comment, "erase": erase})),
            Write::Relabel { zone, pool: Some(pool), .. } => ("relabel", json!({"zone": zone, "pool": pool})),
            Write::Relabel { zone, pool: None, .. } => ("relabel", json!({"zone": zone, "pool": machine.rest["pool"]})),
            Write::Migrate { host, is_live, .. } => {
                (MIGRATE, json!({"to": host, "how": if *is_live { "live" } else { "cold" }}))
            }
            Write::ConfirmMigration { .. } => ("confirm-migration", json!({})),
            Write::SetService { disabled_for: Some(reason), .. } => ("disable", json!({"reason": reason})),
            Write::SetService { disabled_for: None, .. } => ("enable", json!({})),
        };
        Attempt(Record {
            format: FORMAT,
            time: Timestamp::now(),
            attempt: format!("{:016x}", fastrand::u64(..)).into(),
            local_user: local.user.clone(),
            local_host: local.hostname.clone(),
            pid: std::process::id(),
            cloud_user: cloud_user.clone(),
            source: source.clone(),
            action: action.into(),
            machine,
            finding: Value::Null,
            request,
            outcome: PENDING.into(),
            detail: Text::default(),
        })
    }
}

impl Record {
    fn closed(&self, outcome: &str, detail: &str) -> Record {
        Record { time: Timestamp::now(), outcome: outcome.into(), detail: detail.into(), ..self.clone() }
    }

    pub fn is_migration(&self) -> bool {
        self.action == MIGRATE
    }

    /// A migration that the cloud accepted may still need its confirmation, so it gets a line when it ends.
    fn is_open(&self) -> bool {
        self.outcome == PENDING || (self.is_migration() && self.outcome == Ending::Sent.word())
    }

    fn is_writer_running(&self, local: &LocalMachine) -> bool {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw).filter(|_| self.pid != std::process::id());
        let runs = || pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
        let age = Timestamp::now().duration_since(self.time).unsigned_abs();
        let longest = if self.is_migration() { LONGEST_WRITE + LONGEST_MIGRATION } else { LONGEST_WRITE };
        // Process ids are used again, and with a shared home folder the writer may be on another machine.
        age < longest && (self.local_host != local.hostname || runs())
    }
}

impl Audit {
    pub fn in_folder(folder: &Path) -> Audit {
        Audit(Store::File(folder.join("audit.jsonl")))
    }

    pub fn temporary() -> Audit {
        Audit(Store::Memory(Mutex::default()))
    }

    pub(super) async fn before(self: &Arc<Self>, attempt: &Attempt) -> Result<(), AuditError> {
        self.append_in_background(attempt.0.clone()).await
    }

    pub(super) async fn after(self: &Arc<Self>, attempt: &Attempt, outcome: &Outcome) -> Result<(), AuditError> {
        self.append_in_background(attempt.0.closed(outcome.ending.word(), &outcome.to_string())).await
    }

    async fn append_in_background(self: &Arc<Self>, record: Record) -> Result<(), AuditError> {
        let audit = self.clone();
        let appended = tokio::task::spawn_blocking(move || audit.append(record)).await;
        appended.unwrap_or_else(|error| Err(AuditError { path: Text::default(), cause: error.to_string().into() }))
    }

    fn append(&self, record: Record) -> Result<(), AuditError> {
        match &self.0 {
            Store::File(path) => append(path, &record).map_err(|cause| AuditError {
                path: path.display().to_string().into(),
                cause: cause.to_string().into(),
            })?,
            Store::Memory(records) => records.lock().unwrap_or_else(PoisonError::into_inner).push(record),
        }
        Ok(())
    }

    /// The last line of each recent write, oldest first.
    pub fn recent(&self) -> Vec<Record> {
        let records = match &self.0 {
            Store::File(path) => tail(path).unwrap_or_default(),
            Store::Memory(records) => records.lock().unwrap_or_else(PoisonError::into_inner).clone(),
        };
        let mut newest = records.into_iter().rev().unique_by(|record| record.attempt.clone()).collect_vec();
        newest.reverse();
        newest
    }

    /// The writes whose program ended early. Each is returned once, and then logged as interrupted.
    pub fn interrupted(&self, local: &LocalMachine) -> Vec<Interrupted> {
        let pending = || self.recent().into_iter().filter(Record::is_open);
        let dead =
            pending().filter(|record| !record.is_writer_running(local)).map(|record| record.attempt).collect_vec();
        if dead.is_empty() {
            return Vec::new();
        }
        // Read again, because a writer may have finished and left since the first read.
        let unfinished = pending().filter(|record| dead.contains(&record.attempt));
        let close = |record: Record| {
            // If this line cannot be added, the write is reported again next time, which does no harm.
            self.append(record.closed("interrupted", "the program ended before it knew the outcome")).ok();
            Interrupted(record)
        };
        unfinished.map(close).collect()
    }
}

fn append(path: &Path, record: &Record) -> io::Result<()> {
    let folder = private_folder_for(path)?;
    let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    file.lock()?;
    let about = file.metadata()?;
    if about.is_file() && about.permissions().mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    let mut last = [b'\n'];
    match about.len().checked_sub(1) {
        Some(end) => file.read_exact_at(&mut last, end)?,
        // A new file is safe from a crash only once its folder is.
        None => File::open(folder)?.sync_all()?,
    }
    // A crash or a full disk can leave half a line, which must not swallow this one.
    let start = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{start}{}\n", serde_json::to_string(record)?).as_bytes())?;
    file.sync_data()
}

fn tail(path: &Path) -> io::Result<Vec<Record>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let start = length.saturating_sub(TAIL_BYTES);
    let mut bytes = vec![0; (length - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
