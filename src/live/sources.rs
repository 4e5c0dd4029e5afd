//! The handle on every source.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::analysis::{Analysis, OtherClouds};
use super::cache_file;
use super::intent_reader::IntentReader;
use super::listener::Listeners;
use super::overview::{DataOrigin, Failure, IntentState, Overview, ReadKind, SourceState};
use super::snapshot::{self, Snapshot};
use crate::cloud::{self, Call, Client, LongRead, Need};
use crate::config::LocalMachine;
use crate::config::{IntentSource, Source, Trust, Unusable};
use crate::estate::Text;
use crate::intent::Import;

const PROGRESS_EVERY: Duration = Duration::from_secs(1);
const LONGEST_LOG_OUT: Duration = Duration::from_secs(3);

type ShowLongRead = Box<dyn Fn(usize, Option<LongRead>) + Send + Sync>;

/// A handle on the sources and on what is known of them. Clones share everything.
#[derive(Clone)]
pub struct Live(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub overview: watch::Sender<Overview>,
    /// In the order of the overview's sources.
    pub connections: Vec<Connection>,
    pub intents: watch::Sender<Vec<Arc<IntentReader>>>,
    show_long_read: OnceLock<ShowLongRead>,
    pub listeners: Listeners,
}

#[derive(Default)]
pub(super) struct Connection {
    client: Option<Arc<dyn Client>>,
    /// The source as it was set up. `None` for a snapshot, or a source that cannot be used.
    pub configured: Option<Source>,
    pub cache: Option<PathBuf>,
    /// Cuts short the wait for the next poll.
    pub wake: Notify,
    /// MAAS's websocket has reported a change, which the next poll reads.
    pub pushed: Notify,
    /// Held while an analysis is made. It says when the rules last ran.
    pub publishing: Mutex<Timestamp>,
    /// The end of the pause that the server has asked for, for polls and sweeps alike.
    pub paused_until: watch::Sender<Option<Instant>>,
}

/// The tasks that keep a `Live` fresh. They end when this is dropped.
pub struct Tasks(#[expect(dead_code, reason = "held for its drop")] JoinSet<()>);

impl Live {
    /// Sends nothing yet. With a `cache_dir`, watching starts from the last estate seen.
    pub fn connect(sources: Vec<Result<Source, Unusable>>, cache_dir: Option<&Path>) -> Live {
        let connect = |source: Result<Source, Unusable>| {
            let source = match source {
                Ok(source) => source,
                Err(Unusable { name, kind, reason }) => {
                    return (SourceState::new(name, kind).stopped(reason.to_string().into()), Connection::default());
                }
            };
            let state = SourceState {
                read_only: source.read_only,
                unverified: source.network.trust == Trust::Anyone,
                ..SourceState::new(source.name.clone(), source.kind())
            };
            let cache = cache_dir.map(|folder| cache_file::path(folder, &source));
            match cloud::connect(&source) {
                Ok(client) => (
                    state,
                    Connection { client: Some(client), cache, configured: Some(source), ..Connection::default() },
                ),
                Err(error) => (state.stopped(error.to_string().into()), Connection::default()),
            }
        };
        Live::of(sources.into_iter().map(connect))
    }

    /// A saved estate, as it was when it was taken.
    pub fn open(snapshot: Snapshot) -> Live {
        let open = |estate: Arc<crate::estate::Estate>| {
            let state = SourceState {
                read_only: true,
                origin: DataOrigin::Snapshot,
                read_at: Some(snapshot.taken),
                ..SourceState::new(estate.source.clone(), estate.kind())
            };
            let analysis = Analysis::of(estate, &snapshot.intent, &OtherClouds::default(), None, snapshot.taken);
            let connection = Connection { publishing: Mutex::new(snapshot.taken), ..Connection::default() };
            (SourceState { analysis: Some(Arc::new(analysis)), ..state }, connection)
        };
        let unread = |source: snapshot::Unread| {
            (SourceState::new(source.name, source.kind).stopped(source.reason), Connection::default())
        };
        let live = Live::of(snapshot.estates.into_iter().map(open).chain(snapshot.unread.into_iter().map(unread)));
        live.0
            .overview
            .send_modify(|overview| overview.intents.extend(snapshot.intent.into_iter().map(IntentState::from)));
        live
    }

    fn of(sources: impl Iterator<Item = (SourceState, Connection)>) -> Live {
        let (sources, connections) = sources.unzip();
        let overview = watch::Sender::new(Overview { sources, ..Overview::default() });
        Live(Arc::new(Shared {
            overview,
            connections,
            intents: Default::default(),
            listeners: Default::default(),
            show_long_read: OnceLock::new(),
        }))
    }

    pub fn overview(&self) -> Overview {
        self.0.overview.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Overview> {
        self.0.overview.subscribe()
    }

    pub fn client(&self, source: usize) -> Option<&Arc<dyn Client>> {
        self.0.connections.get(source)?.client.as_ref()
    }

    /// Records the options that chose these sources, so that a printed command can repeat them.
    pub fn set_source_options(&self, options: Vec<Text>) {
        self.0.overview.send_modify(|overview| overview.source_options = options);
    }

    /// Records what the guards of a write know besides the sources, so that the advice agrees with them.
    pub fn set_guarded(&self, local: Arc<LocalMachine>, left_out: Vec<Text>) {
        self.0.overview.send_modify(|overview| (overview.local, overview.left_out) = (local, left_out));
    }

    /// Adds intent that is not read again.
    pub async fn import(&self, imports: Vec<Arc<Import>>) {
        self.0.overview.send_modify(|overview| overview.intents.extend(imports.into_iter().map(IntentState::from)));
        self.publish_all().await;
    }

    /// Reads every source once, for a command.
    pub async fn read(&self, need: &Need) {
        join_all((0..self.0.connections.len()).map(|source| self.read_source(source, need))).await;
        // What one source lacks, another that was read later may have.
        self.publish_all().await;
    }

    pub async fn read_source(&self, source: usize, need: &Need) {
        let Some(client) = self.client(source) else { return };
        self.finish_read(source, client.load(need, &|| {})).await;
    }

    /// After `Need::Machines`, reads what else a plan to release these machines depends on.
    pub async fn read_for_release(&self, source: usize, ids: &[Text]) {
        let (Some(client), imports) = (self.client(source), self.overview().imports()) else { return };
        self.finish_read(source, client.load_for_release(ids, &imports)).await;
    }

    async fn finish_read(&self, source: usize, read: Call<'_, ()>) {
        let result = tokio::select! {
            result = read => result,
            never = self.keep_showing_progress(source) => never,
        };
        self.tell_progress(source, None);
        self.publish(source).await;
        self.report(source, ReadKind::Poll, result.err().map(|error| Failure::lasting(error.to_string().into())));
    }

    /// From now on, `show` is told how far each long read of a command has come. `None` says that the read has ended.
    pub fn on_long_reads(&self, show: impl Fn(usize, Option<LongRead>) + Send + Sync + 'static) {
        self.0.show_long_read.get_or_init(|| Box::new(show));
    }

    async fn keep_showing_progress<T>(&self, source: usize) -> T {
        let (started, name) = (Instant::now(), self.0.overview.borrow().sources[source].name.clone());
        loop {
            sleep(PROGRESS_EVERY).await;
            let progress = self.client(source).and_then(|client| client.progress());
            self.tell_progress(source, Some(LongRead { source: name.clone(), progress, elapsed: started.elapsed() }));
        }
    }

    fn tell_progress(&self, source: usize, read: Option<LongRead>) {
        if let Some(show) = self.0.show_long_read.get() {
            show(source, read);
        }
    }

    /// Ends the sessions that were opened with a MAAS password. Call it before the program exits.
    pub async fn log_out(&self) {
        let clients = self.0.connections.iter().flat_map(|connection| &connection.client);
        // The exit must not wait for a server that does not answer. The session then ends when it expires.
        join_all(clients.map(|client| timeout(LONGEST_LOG_OUT, client.log_out()))).await;
    }

    /// Asks once what has changed, for a command that has read the source and does not watch it.
    pub async fn poll_once(&self, source: usize) {
        let Some(client) = self.client(source) else { return };
        let result = client.poll().await;
        self.publish(source).await;
        self.report(source, ReadKind::Poll, result.err().map(|error| Failure::lasting(error.to_string().into())));
    }

    /// Polls each source and each intent in a task of its own.
    pub fn watch(&self, interval: Duration, intents: Vec<IntentSource>) -> Tasks {
        let mut tasks = JoinSet::new();
        self.0.overview.send_modify(|overview| overview.interval = interval);
        for intent in intents {
            tasks.spawn(self.follow_intent(intent));
        }
        for source in 0..self.0.connections.len() {
            tasks.spawn(self.clone().follow(source, interval));
        }
        Tasks(tasks)
    }

    /// Polls now, and tries again where a login was refused.
    pub fn wake(&self) {
        for connection in &self.0.connections {
            connection.client.iter().for_each(|client| client.allow_login());
            connection.paused_until.send_replace(None);
            connection.wake.notify_waiters();
        }
    }
}
