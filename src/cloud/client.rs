//! What the rest of the program asks of either cloud.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::{Error, WriteError};
use crate::estate::{Estate, Machine, Text};
use crate::request::Request;

pub type Call<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// A connection to one cloud, and a mirror of what has been read from it. It has no timers of its own.
/// There is one `load`, `poll` and `sweep` at a time; other calls overlap freely. An older reply never replaces a newer one.
pub trait Client: Send + Sync {
    /// The mirror. It is the same `Arc` for as long as nothing has changed.
    fn estate(&self) -> Option<Arc<Estate>>;

    /// What is still to be read: `412 machines so far`, `35 changes behind`.
    fn progress(&self) -> Option<String>;

    /// The first read. `on_part` is called whenever the mirror has more to show.
    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()>;

    /// Lets credentials that were refused be sent once more, where that cannot lock the account.
    fn allow_login(&self) {}

    /// The quick look for changes, once an interval.
    fn poll(&self) -> Call<'_, ()>;

    /// The slow look for changes that leave no trace. It does the share of that work that is due after `elapsed`.
    fn sweep(&self, elapsed: Duration) -> Call<'_, ()>;

    /// Reads these machines again, with all that their findings and the guards on a write depend on.
    fn reread<'a>(&'a self, ids: &'a [Text]) -> Call<'a, Reading>;

    /// Like `reread`, just before a write: it leaves out the slow lists of every host, and ends with the machine.
    fn recheck<'a>(&'a self, id: &'a Text) -> Call<'a, Reading>;

    /// What the mirror holds, with no request.
    fn reading(&self, ids: &[Text]) -> Result<Reading, Error>;

    /// Reads one machine again, as cheaply as can be. `None` when it is gone.
    fn glance<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>>;

    /// Sends the write once. Only `actions` calls this.
    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>>;

    /// Checks the connection step by step, up to the first failure.
    fn examine(&self) -> BoxFuture<'_, Vec<Step>>;
}

/// How much of a cloud a caller has use for.
#[derive(Clone, Debug)]
pub enum Need {
    Everything,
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
        pool: Text,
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

/// One line of `placewatch doctor`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub name: &'static str,
    pub health: Health,
    pub found: Text,
    pub mend: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Good,
    Limited,
    Failed,
}
