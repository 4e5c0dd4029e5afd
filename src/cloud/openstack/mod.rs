//! Keystone, Nova and Placement.
//!
//! A `Reader` reads one `Part` of the cloud at a time into the `Mirror`, `sync` says which parts and when, and
//! `assemble` makes an estate of what there is.

mod assemble;
mod capacity;
mod doctor;
mod gaps;
mod keystone;
mod leaks;
mod ledger;
mod lists;
mod members;
mod mirror;
mod paging;
mod reader;
mod schedule;
mod server;
mod servers;
mod session;
mod sync;
mod wire;

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use self::reader::Reader;
use self::session::{Service, Session};
use super::http::Http;
use super::{Call, Client, Error, ErrorKind, Need, Progress, Reading, Refresh, Step, Write, WriteError};
use crate::config::{OpenStackLogin, Source};
use crate::estate::{Estate, Extent, Machine, Text};

struct OpenStack {
    name: Text,
    quick: Reader,
    /// The same mirror, for work that can wait.
    slow: Reader,
}

pub fn connect(source: &Source, login: &OpenStackLogin) -> Result<Arc<dyn Client>, Error> {
    let session = Session::new(Http::new(&source.network, source.read_only)?, login.clone());
    let quick = Reader { session, mirror: Arc::default(), interner: Arc::default() };
    let slow = Reader { session: quick.session.slow(), ..quick.clone() };
    Ok(Arc::new(OpenStack { name: source.name.clone(), quick, slow }))
}

impl Client for OpenStack {
    fn estate(&self) -> Option<Arc<Estate>> {
        let (session, mut mirror) = (&self.quick.session, self.quick.mirror());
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
        let mirror = self.quick.mirror();
        match (mirror.extent, &mirror.pass, mirror.inventories_to_read().count()) {
            (Some(Extent::Whole), ..) => mirror.is_behind().then_some(Progress::ListsBehind),
            (Some(Extent::Part), ..) | (None, ..) => None,
            (_, Some(pass), _) => Some(Progress::Servers(pass.servers)),
            (_, None, 0) => None,
            (_, None, left) => Some(Progress::ProvidersLeft(left)),
        }
    }

    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()> {
        self.quick.load(&self.slow, need, on_part).boxed()
    }

    fn allow_login(&self) {
        self.quick.session.allow_login();
    }

    fn poll(&self) -> Call<'_, ()> {
        self.quick.poll().boxed()
    }

    fn sweep(&self, elapsed: Duration) -> Call<'_, ()> {
        self.slow.sweep(elapsed).boxed()
    }

    fn read_for_guards<'a>(&'a self, ids: &'a [Text], refresh: Refresh) -> Call<'a, Reading> {
        Box::pin(async move {
            match refresh {
                Refresh::Nothing => {}
                Refresh::WithOwnHosts => {
                    for id in ids {
                        self.quick.recheck(id).await?;
                    }
                }
                Refresh::WithAllHosts => {
                    if self.quick.mirror().extent.is_none() {
                        self.load(&Need::Machines(Vec::new()), &|| ()).await?;
                    }
                    self.quick.reread(ids).await?;
                }
            }
            ids.iter().try_for_each(|id| self.quick.confirmed(id).map(drop))?;
            let estate = self.estate().ok_or_else(|| Error::new(ErrorKind::Reply, "nothing has been read"))?;
            Ok(Reading { estate, handovers: HashMap::new() })
        })
    }

    fn read_machine<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>> {
        Box::pin(async move {
            self.quick.read_these(slice::from_ref(id)).await?;
            self.quick.confirmed(id)
        })
    }

    fn child_devices<'a>(&'a self, _ids: &'a [Text]) -> Call<'a, HashMap<Text, Vec<Text>>> {
        std::future::ready(Ok(HashMap::new())).boxed()
    }

    fn host_has_certificate<'a>(&'a self, _host_id: &'a Text) -> Call<'a, bool> {
        std::future::ready(Ok(false)).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>> {
        Box::pin(async move {
            match write {
                Write::Release { id, .. } => {
                    self.quick.session.delete(&Service::Compute.about("servers", id, "")).await
                }
                Write::Relabel { .. } => {
                    Err(WriteError::Refused(Error::new(ErrorKind::Settings, "only MAAS machines can be relabelled")))
                }
            }
        })
    }

    fn examine(&self) -> BoxFuture<'_, Vec<Step>> {
        self.quick.examine().boxed()
    }
}
