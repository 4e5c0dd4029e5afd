//! OpenStack behind the `Client` trait.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::assemble;
use super::reader::Reader;
use super::schedule::Part;
use super::session::Session;
use crate::cloud::http::Http;
use crate::cloud::lock::locked;
use crate::cloud::{
    Cached, Call, Client, Error, Need, Progress, Reading, Refresh, SettingsProblem, Step, Write, WriteError,
};
use crate::config::{OpenStackLogin, Source};
use crate::estate::{Estate, Extent, Machine, Text};
use crate::request::Requirements;

pub struct OpenStackClient {
    name: Text,
    reader: Reader,
    /// The same mirror, for work that can wait.
    slow_reader: Reader,
}

impl OpenStackClient {
    pub fn new(source: &Source, login: &OpenStackLogin) -> Result<OpenStackClient, Error> {
        let session = Session::new(Http::new(&source.network, source.read_only)?, login.clone());
        let reader = Reader { session, mirror: Arc::default(), interner: Arc::default() };
        let slow_reader = Reader { session: reader.session.slow(), ..reader.clone() };
        Ok(OpenStackClient { name: source.name.clone(), reader, slow_reader })
    }
}

impl Client for OpenStackClient {
    fn estate(&self) -> Option<Arc<Estate>> {
        let (session, mut mirror) = (&self.reader.session, self.reader.mirror());
        let (extent, skew) = (mirror.extent?, session.skew_seconds());
        if std::mem::take(&mut mirror.changed) || mirror.shown.as_ref().is_none_or(|old| old.clock_skew_seconds != skew)
        {
            let mut estate = assemble::estate(&mirror, &self.name, session.login(), extent);
            estate.clock_skew_seconds = skew;
            if mirror.shown.as_deref() != Some(&estate) {
                mirror.shown = Some(Arc::new(estate));
            }
        }
        mirror.shown.clone()
    }

    fn progress(&self) -> Option<Progress> {
        let mirror = self.reader.mirror();
        match (mirror.extent, &mirror.scan, mirror.inventories_to_read().count()) {
            (Some(Extent::Whole), ..) => mirror.is_behind().then_some(Progress::ListsBehind),
            (Some(Extent::Part), ..) | (None, ..) => None,
            (_, Some(scan), _) => Some(Progress::Servers(scan.servers)),
            (_, None, 0) => None,
            (_, None, left) => Some(Progress::ProvidersLeft(left)),
        }
    }

    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()> {
        self.reader.load(&self.slow_reader, need, on_part).boxed()
    }

    fn start_from(&self, cached: Cached) {
        locked(&self.reader.interner).start_from(&cached.estate.machines);
    }

    fn allow_login(&self) {
        self.reader.session.allow_login();
    }

    fn want_quotas(&self, asked: &Requirements) {
        self.reader.want_quotas(asked);
    }

    fn poll(&self) -> Call<'_, ()> {
        self.reader.poll().boxed()
    }

    fn sweep(&self, elapsed: Duration) -> Call<'_, ()> {
        self.slow_reader.sweep(elapsed).boxed()
    }

    fn read_for_guards<'a>(&'a self, ids: &'a [Text], refresh: Refresh) -> Call<'a, Reading> {
        Box::pin(async move {
            match refresh {
                Refresh::Nothing => {}
                Refresh::Services => self.reader.read(Part::Services).await?,
                Refresh::WithOwnHosts => {
                    for id in ids {
                        self.reader.read_with_own_hosts(id).await?;
                    }
                }
                Refresh::WithAllHosts => {
                    if self.reader.mirror().extent.is_none() {
                        self.load(&Need::Machines(Vec::new()), &|| ()).await?;
                    }
                    self.reader.read_with_all_hosts(ids).await?;
                }
            }
            ids.iter().try_for_each(|id| self.reader.usable_server(id).map(drop))?;
            let estate = self.estate().ok_or(SettingsProblem::NotReadYet)?;
            Ok(Reading { estate, handovers: HashMap::new() })
        })
    }

    fn read_machine<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>> {
        Box::pin(async move {
            self.reader.read_by_id(slice::from_ref(id)).await?;
            self.reader.usable_server(id)
        })
    }

    fn child_devices<'a>(&'a self, _ids: &'a [Text]) -> Call<'a, HashMap<Text, Vec<Text>>> {
        std::future::ready(Ok(HashMap::new())).boxed()
    }

    fn host_has_certificate<'a>(&'a self, _host_id: &'a Text) -> Call<'a, bool> {
        std::future::ready(Ok(false)).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>> {
        self.reader.write(write).boxed()
    }

    fn examine(&self) -> BoxFuture<'_, Vec<Step>> {
        Box::pin(async move {
            let mut steps = Vec::new();
            let failure = self.reader.examine(&mut steps).await.err();
            steps.into_iter().chain(failure).collect()
        })
    }
}
