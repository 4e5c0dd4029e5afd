//! MAAS behind the `Client` trait.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::api::Api;
use super::checkpoint::{Cached, Checkpoint};
use super::load::Loader;
use super::poll::{MACHINES_PER_POLL, Poller};
use super::reader::Reader;
use super::sweep::Sweeper;
use super::websocket::Listener;
use super::{doctor, gaps};
use crate::cloud::{
    Call, Client, Error, Heard, Need, Progress, Reading, Refresh, SettingsProblem, Step, Write, WriteError,
};
use crate::config::{MaasLogin, Source};
use crate::estate::{Estate, Extent, Machine, Text};
use crate::intent::Import;

/// To avoid deadlock, code that holds two locks takes the mirror's last.
pub struct MaasClient {
    name: Text,
    reader: Reader,
    loader: Loader,
    poller: Arc<Poller>,
    sweeper: Sweeper,
    /// `None` without a password.
    listener: Option<Arc<Listener>>,
}

impl MaasClient {
    pub fn new(source: &Source, login: &MaasLogin) -> Result<MaasClient, Error> {
        let reader = Reader::new(Api::new(source, login)?);
        let poller = Arc::new(Poller::new(reader.clone()));
        let listener = login.web.clone().map(|web| Arc::new(Listener::new(reader.clone(), web)));
        let loader = Loader::new(reader.clone(), poller.clone(), listener.clone());
        Ok(MaasClient {
            name: source.name.clone(),
            sweeper: Sweeper::new(reader.slow()),
            reader,
            loader,
            poller,
            listener,
        })
    }
}

impl Client for MaasClient {
    fn estate(&self) -> Option<Arc<Estate>> {
        let mut mirror = self.reader.mirror();
        let gaps = gaps::of(&mirror).into_iter().map(Into::into).collect();
        mirror.publish(&self.name, gaps, self.reader.api.http.skew_seconds())
    }

    fn progress(&self) -> Option<Progress> {
        let (has_unread_events, has_unread_vms) = (self.poller.has_unread_events(), self.poller.has_unread_vms());
        let mirror = self.reader.mirror();
        match (mirror.extent?, mirror.machines.stale().len()) {
            (Extent::Loading, _) if !mirror.from_cache.is_empty() => Some(Progress::ListsBehind),
            (Extent::Loading, _) if !mirror.summaries.is_empty() => {
                Some(Progress::SummariesLeft(mirror.summaries.len()))
            }
            (Extent::Loading, _) => Some(Progress::Machines(mirror.machines.rows().count())),
            (_, 0) if has_unread_events => Some(Progress::EventsBehind),
            (Extent::Whole, 0) if has_unread_vms || !mirror.hosts.stale().is_empty() => Some(Progress::ListsBehind),
            (_, 0) => None,
            (_, stale) => Some(Progress::ChangesBehind(stale)),
        }
    }

    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()> {
        self.loader.load(need, on_part).boxed()
    }

    fn load_for_release<'a>(&'a self, ids: &'a [Text], imports: &'a [Arc<Import>]) -> Call<'a, ()> {
        self.loader.load_for_release(ids, imports).boxed()
    }

    fn checkpoint(&self) -> Option<Checkpoint> {
        self.reader.checkpoint()
    }

    fn start_from(&self, cached: Cached) {
        self.loader.start_from(cached);
    }

    fn listen<'a>(&'a self, interval: Duration, on_heard: &'a (dyn Fn(Heard) + Sync)) -> BoxFuture<'a, Option<Error>> {
        Box::pin(async move { Some(self.listener.as_ref()?.listen(interval, on_heard).await) })
    }

    fn log_out(&self) -> Call<'_, ()> {
        match &self.listener {
            Some(listener) => listener.log_out().boxed(),
            None => Box::pin(async { Ok(()) }),
        }
    }

    fn poll(&self) -> Call<'_, ()> {
        self.poller.poll(MACHINES_PER_POLL).boxed()
    }

    fn sweep(&self, elapsed: Duration) -> Call<'_, ()> {
        self.sweeper.sweep(elapsed).boxed()
    }

    fn read_for_guards<'a>(&'a self, ids: &'a [Text], refresh: Refresh) -> Call<'a, Reading> {
        Box::pin(async move {
            if refresh == Refresh::WithAllHosts && self.reader.mirror().extent.is_none() {
                self.load(&Need::Machines(Vec::new()), &|| ()).await?;
            }
            self.reader.read_for_guards(ids, refresh).await?;
            let mut estate = self.estate().ok_or(SettingsProblem::NotReadYet)?;
            if let Cow::Owned(read_in_full) = estate.without_summaries() {
                estate = Arc::new(read_in_full);
            }
            let mirror = self.reader.mirror();
            let handovers = ids.iter().filter_map(|id| Some((id.clone(), mirror.log.handover(id)?))).collect();
            Ok(Reading { estate, handovers })
        })
    }

    fn read_machine<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>> {
        Box::pin(async move {
            self.reader.read_machine(id).await?;
            Ok(self.reader.mirror().machines.get(id).map(|row| row.machine.clone()))
        })
    }

    fn child_devices<'a>(&'a self, ids: &'a [Text]) -> Call<'a, HashMap<Text, Vec<Text>>> {
        self.reader.api.child_devices(ids).boxed()
    }

    fn host_has_certificate<'a>(&'a self, host_id: &'a Text) -> Call<'a, bool> {
        self.reader.api.host_has_certificate(host_id).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>> {
        Box::pin(async move {
            let outcome = self.reader.api.write(write).await;
            if let Write::Release { id, .. } | Write::Relabel { id, .. } = write
                && !matches!(outcome, Err(WriteError::Refused(_)))
            {
                self.reader.mirror().machines.mark_stale(id.clone());
            }
            outcome
        })
    }

    fn examine(&self) -> BoxFuture<'_, Vec<Step>> {
        Box::pin(async move {
            let mut steps = Vec::new();
            let failure = doctor::examine(&self.reader, &self.loader, self.listener.as_deref(), &mut steps).await.err();
            steps.into_iter().chain(failure).collect()
        })
    }
}
