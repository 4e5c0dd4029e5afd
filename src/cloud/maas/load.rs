//! The first read. It reads everything, in the order that the screen needs it, or only what one command needs.

use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;
use futures_util::{FutureExt, try_join};
use itertools::Itertools;

use super::api::refuses_filter;
use super::filter::{self, Filter, POOL, STATUS, ZONE};
use super::mirror::Mirror;
use super::plan;
use super::poll::Poller;
use super::reader::Reader;
use crate::cloud::lock::locked;
use crate::cloud::{Error, Need};
use crate::estate::{Extent, Phase, Text};
use crate::request::{Directive, Request, RequestKind};

const READY_PARTS: usize = 4;

type OnPart<'a> = &'a (dyn Fn() + Sync);

pub struct Loader {
    reader: Reader,
    poller: Arc<Poller>,
    /// The parts of the machine list that have not been read yet.
    parts: Mutex<Vec<Filter>>,
}

impl Loader {
    pub fn new(reader: Reader, poller: Arc<Poller>) -> Loader {
        Loader { reader, poller, parts: Mutex::default() }
    }

    pub async fn load(&self, need: &Need, on_part: OnPart<'_>) -> Result<(), Error> {
        self.reader.read_version_and_account().await?;
        let extent = match need {
            Need::Answer(request) if !depends_on_units(request) => {
                self.read_for_answer(request).await?;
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
        }
        on_part();
        let machines = async { self.or_plain_list(self.read_parts(on_part).await).await };
        try_join!(machines, self.reader.read_catalog())?;
        let host_machines = self.reader.mirror().host_machine_ids();
        self.reader.read_controllers(&host_machines).await?;
        self.reader.mirror().has_listed_all = true;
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
        let (mut parts, mut mirror) = (locked(&self.parts), reader.mirror());
        (mirror.extent, mirror.has_listed_all) = (Some(Extent::Loading), false);
        mirror.order.clear();
        // Machines that were read before the cursor may have changed since.
        mirror.mark_stale_if(|_| true);
        *parts = plan::first_read(&mirror.hosts_in_order(), &mirror.zones, &mirror.pools);
        Ok(())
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
        let searches = plan::unknown_machines(&self.reader.mirror());
        self.reader
            .read_each(searches.into_iter().filter(|search| !search.overflows).map(|search| search.filter).collect())
            .await
    }

    async fn or_plain_list(&self, filtered: Result<(), Error>) -> Result<(), Error> {
        match filtered {
            Err(error) if refuses_filter(&error) => self.reader.read_machines(&Filter::default()).await.map(drop),
            outcome => outcome,
        }
    }

    fn has_no_hosts_or_ready_machines(&self) -> bool {
        let mirror = self.reader.mirror();
        mirror.hosts.rows().next().is_none() && mirror.machines.rows().all(|row| row.machine.phase != Phase::Ready)
    }

    /// Reads every Ready machine, because the answer says how many each constraint rules out, and what would fit.
    async fn read_for_answer(&self, request: &Request) -> Result<(), Error> {
        let reader = &self.reader;
        let ready = async {
            reader.read_zones_and_pools().await?;
            let parts = ready_parts(request, &reader.mirror());
            let lists = try_join_all(parts.iter().map(|part| reader.read_machines(part))).await;
            let ready = lists.map(|lists| reader.mirror().order = lists.into_iter().flatten().zip(0..).collect());
            self.or_plain_list(ready).await
        };
        let hosts = async {
            reader.read_hosts().await?;
            let host_machines = reader.mirror().host_machine_ids();
            self.or_plain_list(reader.read_by_id(&host_machines).await).await?;
            reader.read_controllers(&host_machines).await
        };
        let named = named_machines(request);
        try_join!(ready, hosts, self.read_named(&named), reader.read_catalog()).map(drop)
    }

    async fn read_for_machines(&self, words: &[Text]) -> Result<(), Error> {
        let reader = &self.reader;
        try_join!(
            reader.read_hosts(),
            self.read_named(words),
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

    /// Each word may be an id, a hostname, or a hostname and its domain.
    async fn read_named(&self, words: &[Text]) -> Result<(), Error> {
        let names = words.iter().filter_map(|word| Text::from(word.split('.').next()?).filled()).collect_vec();
        let ids = words.iter().filter(|word| !word.is_empty());
        let filters = [filter::by_id(ids), Filter::default().split("hostname", &names, 20)].concat();
        self.or_plain_list(self.reader.read_each(filters).await).await
    }
}

/// The Ready machines, in lists that are read in parallel. MAAS breaks ties by an order that shows only within one list.
/// So they are split by zone or pool only if the request names one, and all its candidates are then in the same list.
fn ready_parts(request: &Request, mirror: &Mirror) -> Vec<Filter> {
    let (one_zone, one_pool) = match &request.kind {
        RequestKind::Bundle { .. } => (false, false),
        RequestKind::Allocate { params, .. } => {
            let names = |label| params.iter().rfind(|(key, _)| *key == label).is_some_and(|(_, name)| !name.is_empty());
            (names("zone"), names("pool"))
        }
        RequestKind::Line(requirements) | RequestKind::Juju(requirements) | RequestKind::ServerCreate(requirements) => {
            (
                matches!(
                    (&requirements.directives[..], &requirements.zones[..]),
                    ([Directive::Zone(_)], _) | ([], [_])
                ),
                matches!(&request.kind, RequestKind::Line(_)) && requirements.pools.wanted.len() == 1,
            )
        }
    };
    let ready = Filter::default().with(STATUS.is, [&"ready".into()]);
    let cut = |field: filter::Field, labels: &[Text]| ready.split(field.is, labels, labels.len().div_ceil(READY_PARTS));
    match (one_zone, one_pool) {
        (true, _) if !mirror.zones.is_empty() => cut(ZONE, &mirror.zones),
        (_, true) if !mirror.pools.is_empty() => cut(POOL, &mirror.pools),
        _ => vec![ready.clone()],
    }
}

/// Only an export or the annotations on machines in use can say where a Juju machine or an application's units are.
fn depends_on_units(request: &Request) -> bool {
    let by_number = |to: &Directive| match to {
        Directive::Container { host: Some(host), .. } => host.starts_with(|c: char| c.is_ascii_digit()),
        to => matches!(to, Directive::Machine(_)),
    };
    request
        .requirements()
        .is_some_and(|requirements| requirements.app.is_some() || requirements.directives.iter().any(by_number))
}

fn named_machines(request: &Request) -> Vec<Text> {
    match &request.kind {
        RequestKind::Bundle { .. } => Vec::new(),
        RequestKind::Allocate { params, .. } => params
            .iter()
            .filter(|(key, _)| *key == "name" || *key == "system_id")
            .map(|(_, word)| word.clone())
            .collect(),
        RequestKind::Line(requirements) | RequestKind::Juju(requirements) | RequestKind::ServerCreate(requirements) => {
            let named = |to: &Directive| match to {
                Directive::SystemId(word) | Directive::Hostname(word) => Some(word.clone()),
                Directive::Container { host, .. } => host.clone(),
                _ => None,
            };
            requirements.directives.iter().filter_map(named).collect()
        }
    }
}
