//! What the rest of the program asks of either cloud.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::{Cached, Checkpoint, Error, Step, WriteError};
use crate::estate::{Estate, Machine, Text};
use crate::intent::Import;
use crate::request::{Request, Requirements};

pub type Call<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// A connection to one cloud, and a mirror of what has been read from it. It has no timers of its own.
///
/// At most one `load`, one `poll` and one `sweep` may run at a time. Other calls may overlap freely, because an older
/// reply never replaces a newer one.
pub trait Client: Send + Sync {
    /// What has been read so far. It is the same `Arc` until something changes.
    fn estate(&self) -> Option<Arc<Estate>>;

    /// `None` when the client knows of nothing that it still has to read.
    fn progress(&self) -> Option<Progress>;

    /// The first read. `on_part` is called whenever the mirror has more to show.
    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()>;

    /// After `Need::Machines`, reads what else a plan to release these machines depends on.
    fn load_for_release<'a>(&'a self, _ids: &'a [Text], _imports: &'a [Arc<Import>]) -> Call<'a, ()> {
        self.load(&Need::Everything, &|| ())
    }

    /// What the cache has to keep beside the estate for `start_from`. Only MAAS is slow enough to need it.
    fn checkpoint(&self) -> Option<Checkpoint> {
        None
    }

    /// Lets the next `load` use the cache. A MAAS catches up from it, and has a gap until a sweep has read its machines
    /// again. An OpenStack is read anew, and only shares the memory of the servers that have not changed.
    fn start_from(&self, cached: Cached);

    /// Opens MAAS's websocket and follows it until it fails. Start it before `load`, which then shows every machine
    /// sooner. It looks for new machines once an `interval`. It gives `None` at once if there is no password.
    fn listen<'a>(
        &'a self,
        _interval: Duration,
        _on_heard: &'a (dyn Fn(Heard) + Sync),
    ) -> BoxFuture<'a, Option<Error>> {
        Box::pin(async { None })
    }

    /// Ends the session in the cloud's web UI, if the client has one.
    fn log_out(&self) -> Call<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Allows one more login with credentials that were refused, unless that could lock the account.
    fn allow_login(&self) {}

    /// From now on, also reads the quotas of the project and the user that these requirements name. MAAS has no quotas.
    fn want_quotas(&self, _asked: &Requirements) {}

    /// Asks the cloud what has changed. Call it once an interval.
    fn poll(&self) -> Call<'_, ()>;

    /// Looks for changes that the cloud does not report. Each call does the share of that work that is due after
    /// `elapsed`. A part that keeps failing keeps returning an error, or leaves a gap in the estate.
    fn sweep(&self, elapsed: Duration) -> Call<'_, ()>;

    /// Returns an estate with these machines, and with everything that their findings and a write's guards depend on.
    /// It fails if one of them is hidden or cannot be decoded.
    fn read_for_guards<'a>(&'a self, ids: &'a [Text], refresh: Refresh) -> Call<'a, Reading>;

    /// Reads one machine again, with as few requests as possible. `None` when the cloud says that it is deleted.
    fn read_machine<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>>;

    /// By machine id, the hostnames of the MAAS devices whose parent it is. A release deletes them.
    /// A machine with no devices has no entry, and on OpenStack none has.
    fn child_devices<'a>(&'a self, ids: &'a [Text]) -> Call<'a, HashMap<Text, Vec<Text>>>;

    /// Whether MAAS keeps a client certificate for this VM host. If an LXD host has none, an edit of one of its VMs
    /// makes MAAS store a new one. Other kinds of host never have one. Only an admin may ask.
    fn host_has_certificate<'a>(&'a self, host_id: &'a Text) -> Call<'a, bool>;

    /// Sends the write once. Only `actions` calls this.
    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>>;

    /// Checks the connection step by step, up to the first failure.
    fn examine(&self) -> BoxFuture<'_, Vec<Step>>;
}

/// How far a client has come with what it knows that it has to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The first read has this many machines so far.
    Machines(usize),
    /// The first read has every machine's summary, and still lacks the full record of this many.
    SummariesLeft(usize),
    /// The first read has this many servers so far.
    Servers(usize),
    /// The first read still lacks the limits of this many providers.
    ProvidersLeft(usize),
    /// This many machines are known to have changed, and have not been read again.
    ChangesBehind(usize),
    /// There are events that have not been read.
    EventsBehind,
    /// Hosts, servers or groups are known to have changed, and their list has not been read again.
    ListsBehind,
}

/// What `listen` reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heard {
    /// Every machine has been listed, and changes are pushed from now on.
    Opened,
    /// Something has changed, and the next poll will read it.
    Change,
}

/// A read that a command is waiting for.
#[derive(Clone, Debug, PartialEq)]
pub struct LongRead {
    pub source: Text,
    pub progress: Option<Progress>,
    pub elapsed: Duration,
}

/// What `read_for_guards` reads again first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refresh {
    /// Nothing, because the caller has just loaded the machines.
    Nothing,
    /// Each machine's own host, then the machine. It is quick, for the moment before a write.
    WithOwnHosts,
    /// Only whether each host is up and enabled.
    Services,
    /// Every host, and the machines.
    WithAllHosts,
}

impl Progress {
    /// Whether the cloud has changed in ways that the mirror does not show yet.
    pub fn is_behind(self) -> bool {
        matches!(self, Progress::ChangesBehind(_) | Progress::EventsBehind | Progress::ListsBehind)
    }
}

/// How much of a cloud a caller needs.
#[derive(Clone, Debug)]
pub enum Need {
    Everything,
    /// Every host and machine, but nothing that only findings need.
    Room,
    /// Enough to answer this request exactly.
    Answer(Box<Request>),
    /// The hosts, and the machines with these ids or names with all that their findings depend on.
    Machines(Vec<Text>),
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub estate: Arc<Estate>,
    /// By machine, the id of MAAS's newest event that acquired or released it.
    pub handovers: HashMap<Text, u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// MAAS's release, or Nova's delete.
    Release {
        id: Text,
        comment: Text,
        erase: Option<Erase>,
    },
    Relabel {
        id: Text,
        zone: Text,
        /// `None` leaves the pool as it is.
        pool: Option<Text>,
    },
    /// `host` names a compute service. The scheduler still checks it.
    Migrate {
        id: Text,
        host: Text,
        is_live: bool,
    },
    ConfirmMigration {
        id: Text,
    },
    /// Disables a compute service for a reason, or with `None` enables it.
    SetService {
        host: Text,
        disabled_for: Option<Text>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Erase {
    /// Wipe the start and end of each disk
    Quick,
    /// Use the drive's own secure erase
    Secure,
    /// Overwrite each disk
    Full,
}
