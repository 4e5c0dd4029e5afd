//! MAAS, through API 2.0.

mod api;
mod doctor;
mod events;
mod hidden;
mod load;
mod mirror;
mod plan;
mod poll;
mod query;
mod read;
mod sweep;
mod table;
mod wire;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, try_join};

use super::{Call, Client, Error, ErrorKind, Need, Progress, Reading, Refresh, Step, Write, WriteError};
use crate::config::{MaasLogin, Source};
use crate::estate::{Estate, Extent, Machine, Text};
use api::Api;
use read::{Reader, locked};

pub fn connect(source: &Source, login: &MaasLogin) -> Result<Arc<dyn Client>, Error> {
    let quick = Reader { api: Api::new(source, login)?, mirror: Arc::default() };
    let slow = Reader { api: quick.api.slow(), mirror: quick.mirror.clone() };
    Ok(Arc::new(MaasClient {
        name: source.name.clone(),
        quick,
        slow,
        parts: Mutex::default(),
        watch: Mutex::default(),
        rota: Mutex::default(),
    }))
}

/// Whoever locks the mirror as well as another field locks the mirror last.
struct MaasClient {
    name: Text,
    quick: Reader,
    /// For the sweep. It shares the mirror, and leaves a request's slot free.
    slow: Reader,
    /// What the first read has still to ask for.
    parts: Mutex<Vec<query::Query>>,
    watch: Mutex<poll::Watch>,
    rota: Mutex<sweep::Rota>,
}

impl MaasClient {
    fn published(&self) -> Result<Arc<Estate>, Error> {
        self.estate().ok_or_else(|| Error::new(ErrorKind::Settings, "this MAAS has not been read yet"))
    }
}

impl Client for MaasClient {
    fn estate(&self) -> Option<Arc<Estate>> {
        self.quick.mirror().publish(&self.name, self.quick.api.http.skew_seconds())
    }

    fn progress(&self) -> Option<Progress> {
        let watch = locked(&self.watch);
        let mirror = self.quick.mirror();
        match (mirror.extent?, mirror.machines.stale().len()) {
            (Extent::Loading, _) => Some(Progress::Machines(mirror.machines.rows().count())),
            (_, 0) if watch.events_behind => Some(Progress::EventsBehind),
            (Extent::Whole, 0) if watch.has_unread_vms() || !mirror.hosts.stale().is_empty() => {
                Some(Progress::ListsBehind)
            }
            (_, 0) => None,
            (_, stale) => Some(Progress::ChangesBehind(stale)),
        }
    }

    fn load<'a>(&'a self, need: &'a Need, on_part: &'a (dyn Fn() + Sync)) -> Call<'a, ()> {
        self.read(need, on_part).boxed()
    }

    fn poll(&self) -> Call<'_, ()> {
        self.catch_up(poll::MACHINES_A_POLL).boxed()
    }

    fn sweep(&self, elapsed: Duration) -> Call<'_, ()> {
        self.do_chores(elapsed).boxed()
    }

    fn read_for_guards<'a>(&'a self, ids: &'a [Text], refresh: Refresh) -> Call<'a, Reading> {
        Box::pin(async move {
            let reader = &self.quick;
            match refresh {
                Refresh::Nothing => {}
                Refresh::WithOwnHosts => {
                    for id in ids {
                        reader.machine_in_place(id).await?;
                    }
                }
                Refresh::WithAllHosts => {
                    if reader.mirror().extent.is_none() {
                        self.read(&Need::Machines(Vec::new()), &|| ()).await?;
                    }
                    // Every host, since any of these machines may have become one.
                    try_join!(reader.hosts(), reader.erase_setting(), reader.by_id(ids))?;
                    reader.surroundings(ids).await?;
                }
            }
            if reader.mirror().has_unknown_hosts() {
                reader.hosts().await?;
            }
            // A list leaves out a hidden machine as it does a deleted one.
            for id in ids {
                if refresh != Refresh::WithOwnHosts && reader.mirror().machines.get(id).is_none() {
                    reader.machine(id).await?;
                }
            }
            reader.insist_on(ids)?;
            let estate = self.published()?;
            let mirror = reader.mirror();
            let handovers = ids.iter().filter_map(|id| Some((id.clone(), mirror.log.handover(id)?))).collect();
            Ok(Reading { estate, handovers })
        })
    }

    fn read_machine<'a>(&'a self, id: &'a Text) -> Call<'a, Option<Arc<Machine>>> {
        Box::pin(async move {
            self.quick.machine(id).await?;
            Ok(self.quick.mirror().machines.get(id).map(|row| row.machine.clone()))
        })
    }

    fn child_devices<'a>(&'a self, ids: &'a [Text]) -> Call<'a, HashMap<Text, Vec<Text>>> {
        self.quick.api.child_devices(ids).boxed()
    }

    fn host_has_certificate<'a>(&'a self, host_id: &'a Text) -> Call<'a, bool> {
        self.quick.api.host_has_certificate(host_id).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, Result<(), WriteError>> {
        Box::pin(async move {
            let outcome = self.quick.api.write(write).await;
            if !matches!(outcome, Err(WriteError::Refused(_))) {
                let (Write::Release { id, .. } | Write::Relabel { id, .. }) = write;
                self.quick.mirror().doubt_machines([id.clone()]);
            }
            outcome
        })
    }

    fn examine(&self) -> BoxFuture<'_, Vec<Step>> {
        doctor::examine(&self.quick).boxed()
    }
}
