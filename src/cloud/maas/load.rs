//! The first read. It reads everything, in the order that the screen needs it, or only what one command needs.

use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, try_join};
use itertools::Itertools;

use super::checkpoint::Cached;
use super::filter::Filter;
use super::poll::Poller;
use super::reader::Reader;
use super::websocket::Listener;
use super::{needs, plan};
use crate::cloud::lock::locked;
use crate::cloud::{Error, Need};
use crate::estate::{Extent, Phase, Text};
use crate::intent::Import;

type OnPart<'a> = &'a (dyn Fn() + Sync);

pub struct Loader {
    reader: Reader,
    poller: Arc<Poller>,
    listener: Option<Arc<Listener>>,
    /// The parts of the machine list that have not been read yet.
    parts: Mutex<Vec<Filter>>,
    /// Kept until the first read has started from it.
    cached: Mutex<Option<Arc<Cached>>>,
}

impl Loader {
    pub fn new(reader: Reader, poller: Arc<Poller>, listener: Option<Arc<Listener>>) -> Loader {
        Loader { reader, poller, listener, parts: Mutex::default(), cached: Mutex::default() }
    }

    pub fn start_from(&self, cached: Cached) {
        *locked(&self.cached) = Some(Arc::new(cached));
    }

    pub async fn load_for_release(&self, ids: &[Text], imports: &[Arc<Import>]) -> Result<(), Error> {
        if self.reader.read_peers(ids, imports).await? { Ok(()) } else { self.load(&Need::Everything, &|| ()).await }
    }

    pub async fn load(&self, need: &Need, on_part: OnPart<'_>) -> Result<(), Error> {
        self.reader.read_version_and_account().await?;
        let extent = match need {
            Need::Answer(request) if !needs::depends_on_units(request) => {
                self.reader.read_for_answer(request).await?;
                // If nothing can be allocated or composed, the answer lists the states that the machines are in.
                match self.has_no_hosts_or_ready_machines() && !request.builds_on_machines() {
                    true => self.read_everything(on_part).await.map(|()| Extent::Whole),
                    false => Ok(Extent::Part),
                }
            }
            Need::Machines(words) => self.read_for_machines(words).await.map(|()| Extent::Part),
            Need::Everything | Need::Room | Need::Answer(_) => {
                self.read_everything(on_part).await.map(|()| Extent::Whole)
            }
        }?;
        {
            let mut mirror = self.reader.mirror();
            // A partial read must not overwrite the progress of a whole read that runs beside it.
            if extent == Extent::Whole || mirror.extent.is_none() {
                mirror.extent = Some(extent);
            }
        }
        on_part();
        Ok(())
    }

    async fn read_everything(&self, on_part: OnPart<'_>) -> Result<(), Error> {
        // After a failure, go on from the same place. Otherwise an unreliable server might never be read to the end.
        if self.reader.mirror().extent != Some(Extent::Loading) {
            self.begin().await?;
            on_part();
            self.use_summaries().await?;
        }
        on_part();
        let machines = async { self.reader.or_plain_list(self.read_parts(on_part).await).await };
        try_join!(machines, self.reader.read_catalog())?;
        let host_machines = self.reader.mirror().host_machine_ids();
        self.reader.read_controllers(&host_machines).await?;
        self.reader.mirror().has_listed_all = true;
        self.reader.mirror().mark_summaries_stale();
        self.poller.poll(usize::MAX).await?;
        self.reader.read_times_of_passing_states().await?;
        self.reader.find_hidden_machines().await
    }

    async fn begin(&self) -> Result<(), Error> {
        let reader = &self.reader;
        // Polls compare against the event cursor and the list of VMs. Those are read first, so that no change is missed.
        let hosts = async {
            self.poller.compare_vms().await?;
            reader.read_hosts().await
        };
        try_join!(hosts, reader.read_zones_and_pools(), self.poller.restart_events())?;
        {
            let mut mirror = reader.mirror();
            (mirror.has_listed_all, mirror.catalog.part) = (false, Default::default());
            mirror.order.clear();
            // Machines that were read before the cursor may have changed since.
            mirror.mark_stale_if(|_| true);
        }
        let cached = locked(&self.cached).clone();
        let catches_up = match cached {
            Some(cached) => reader.start_from(&cached).await?,
            None => false,
        };
        *locked(&self.cached) = None;
        let (mut parts, mut mirror) = (locked(&self.parts), reader.mirror());
        mirror.extent = Some(Extent::Loading);
        *parts = match catches_up {
            true => plan::relabelled(&mirror),
            false => plan::first_read(&mirror.hosts_in_order(), &mirror.zones, &mirror.pools),
        };
        Ok(())
    }

    /// If the websocket lists the machines, they are then read by id.
    async fn use_summaries(&self) -> Result<(), Error> {
        let Some(listener) = &self.listener else { return Ok(()) };
        listener.wait_for_list().await;
        let (parts, mut controllers) = {
            let mirror = self.reader.mirror();
            (plan::summaries_by_need(&mirror), mirror.host_machine_ids())
        };
        if parts.is_empty() || !self.reader.mirror().from_cache.is_empty() {
            return Ok(());
        }
        *locked(&self.parts) = parts;
        // The labels of a VM are not judged until what its host runs on is known.
        controllers.retain(|id| !self.reader.mirror().summaries.contains_key(id));
        self.reader.read_controllers(&controllers).await
    }

    async fn read_parts(&self, on_part: OnPart<'_>) -> Result<(), Error> {
        let read = async |part: Filter| {
            self.reader.read_machines(&part).await?;
            locked(&self.parts).retain(|other| *other != part);
            on_part();
            Ok(())
        };
        let parts = locked(&self.parts).clone();
        self.reader.run_all(parts.into_iter().map(|part| read(part).boxed()).collect()).await?;
        // An edit can move a machine from a part that was unread into one that was already read.
        let (searches, catches_up) = {
            let mirror = self.reader.mirror();
            (plan::unknown_machines(&mirror), !mirror.from_cache.is_empty())
        };
        // After a cache, only these searches find the machines that are new.
        let searches = searches.into_iter().filter(|search| catches_up || !search.overflows);
        self.reader.read_each(searches.map(|search| search.filter).collect()).await
    }

    fn has_no_hosts_or_ready_machines(&self) -> bool {
        let mirror = self.reader.mirror();
        mirror.hosts.rows().next().is_none() && mirror.machines.rows().all(|row| row.machine.phase != Phase::Ready)
    }

    async fn read_for_machines(&self, words: &[Text]) -> Result<(), Error> {
        let reader = &self.reader;
        try_join!(
            reader.read_hosts(),
            reader.read_named(words),
            reader.read_zones_and_pools(),
            reader.read_erase_setting()
        )?;
        let ids = {
            let mirror = reader.mirror();
            let named = mirror.machines.rows().filter(|row| words.iter().any(|word| row.machine.answers_to(word)));
            named.map(|row| row.machine.id.clone()).collect_vec()
        };
        reader.read_host_machines_and_events(&ids).await
    }
}
