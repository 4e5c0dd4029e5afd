//! The first read: of everything, in the order that it is wanted on screen, or of what one command needs.

use futures_util::future::try_join_all;
use futures_util::{FutureExt, try_join};
use itertools::Itertools;

use super::mirror::Mirror;
use super::query::{self, POOL, Query, STATUS, ZONE};
use super::read::{locked, refuses_filter};
use super::{MaasClient, plan, sweep};
use crate::cloud::{Error, Need};
use crate::estate::{Extent, Phase, Text};
use crate::request::{Directive, Request, RequestKind};

const READY_PARTS: usize = 4;

type OnPart<'a> = &'a (dyn Fn() + Sync);

impl MaasClient {
    pub(super) async fn read(&self, need: &Need, on_part: OnPart<'_>) -> Result<(), Error> {
        self.quick.identity().await?;
        let extent = match need {
            Need::Answer(request) if !depends_on_units(request) => {
                self.for_answer(request).await?;
                // With nothing to allocate or compose, the answer is what state the machines are in instead.
                match self.has_nothing_to_give() && !request.builds_on_machines() {
                    true => self.everything(on_part).await.map(|()| Extent::Whole),
                    false => Ok(Extent::Part),
                }
            }
            Need::Machines(words) => self.for_machines(words).await.map(|()| Extent::Part),
            Need::Everything | Need::Answer(_) => self.everything(on_part).await.map(|()| Extent::Whole),
        }?;
        {
            let mut mirror = self.quick.mirror();
            // A part read beside a whole read says nothing of how far that one has got.
            if extent == Extent::Whole || mirror.extent.is_none() {
                mirror.extent = Some(extent);
            }
        }
        on_part();
        Ok(())
    }

    async fn everything(&self, on_part: OnPart<'_>) -> Result<(), Error> {
        // After a failure it goes on from where it was, or a flaky server might never be read to the end.
        if self.quick.mirror().extent != Some(Extent::Loading) {
            self.begin().await?;
        }
        on_part();
        let machines = async { self.or_plain_list(self.in_parts(on_part).await).await };
        try_join!(machines, self.quick.catalog())?;
        self.quick.controllers(&self.quick.under_hosts()).await?;
        self.quick.mirror().is_counted = true;
        self.catch_up(usize::MAX).await?;
        self.quick.find_hidden_machines().await
    }

    async fn begin(&self) -> Result<(), Error> {
        let reader = &self.quick;
        // The log's cursor and the list of VMs come before what they vouch for, so that no change falls between.
        let hosts = async {
            self.watch_vms().await?;
            reader.hosts().await
        };
        try_join!(hosts, reader.labels(), self.begin_events())?;
        let (mut parts, mut mirror) = (locked(&self.parts), reader.mirror());
        (mirror.extent, mirror.is_counted) = (Some(Extent::Loading), false);
        mirror.order.clear();
        // Whatever was read before the cursor must be seen again.
        mirror.doubt_where(|_| true);
        *parts = plan::first_read(&mirror.hosts_in_order(), &mirror.zones, &mirror.pools);
        Ok(())
    }

    async fn in_parts(&self, on_part: OnPart<'_>) -> Result<(), Error> {
        let read = async |part: Query| {
            self.quick.machines(&part).await?;
            locked(&self.parts).retain(|other| *other != part);
            on_part();
            Ok(())
        };
        let parts = locked(&self.parts).clone();
        self.quick.all(parts.into_iter().map(|part| read(part).boxed()).collect()).await?;
        // A machine can be edited out of a part still to be read and into one that is done.
        let census = sweep::census(&self.quick.mirror());
        self.quick.each(census.into_iter().filter(|count| !count.overflows).map(|count| count.query).collect()).await
    }

    async fn or_plain_list(&self, filtered: Result<(), Error>) -> Result<(), Error> {
        match filtered {
            Err(error) if refuses_filter(&error) => self.quick.machines(&Query::default()).await.map(drop),
            outcome => outcome,
        }
    }

    /// Every Ready machine, since the answer says how many each constraint ruled out and what would fit instead.
    fn has_nothing_to_give(&self) -> bool {
        let mirror = self.quick.mirror();
        mirror.hosts.rows().next().is_none() && mirror.machines.rows().all(|row| row.machine.phase != Phase::Ready)
    }

    async fn for_answer(&self, request: &Request) -> Result<(), Error> {
        let reader = &self.quick;
        let ready = async {
            reader.labels().await?;
            let parts = ready_parts(request, &reader.mirror());
            let lists = try_join_all(parts.iter().map(|part| reader.machines(part))).await;
            let ready = lists.map(|lists| reader.mirror().order = lists.into_iter().flatten().zip(0..).collect());
            self.or_plain_list(ready).await
        };
        let hosts = async {
            reader.hosts().await?;
            let under = reader.under_hosts();
            self.or_plain_list(reader.by_id(&under).await).await?;
            reader.controllers(&under).await
        };
        let named = named_machines(request);
        try_join!(ready, hosts, self.by_word(&named), reader.catalog()).map(drop)
    }

    async fn for_machines(&self, words: &[Text]) -> Result<(), Error> {
        let reader = &self.quick;
        try_join!(reader.hosts(), self.by_word(words), reader.labels(), reader.erase_setting())?;
        let ids = {
            let mirror = reader.mirror();
            let named = mirror.machines.rows().filter(|row| words.iter().any(|word| row.machine.answers_to(word)));
            named.map(|row| row.machine.id.clone()).collect_vec()
        };
        reader.surroundings(&ids).await
    }

    /// Each word may be an id, a hostname, or a hostname and its domain.
    async fn by_word(&self, words: &[Text]) -> Result<(), Error> {
        let names = words.iter().filter_map(|word| Text::from(word.split('.').next()?).filled()).collect_vec();
        let ids = words.iter().filter(|word| !word.is_empty());
        let queries = [query::by_id(ids), Query::default().split("hostname", &names, 20)].concat();
        self.or_plain_list(self.quick.each(queries).await).await
    }
}

/// The Ready machines, in lists that are read side by side. MAAS breaks ties by an order that shows only within a list,
/// so they are cut only by a zone or pool to which the request keeps.
fn ready_parts(request: &Request, mirror: &Mirror) -> Vec<Query> {
    let (one_zone, one_pool) = match &request.kind {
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
    let ready = Query::default().with(STATUS.is, [&"ready".into()]);
    let cut = |field: query::Field, labels: &[Text]| ready.split(field.is, labels, labels.len().div_ceil(READY_PARTS));
    match (one_zone, one_pool) {
        (true, _) if !mirror.zones.is_empty() => cut(ZONE, &mirror.zones),
        (_, true) if !mirror.pools.is_empty() => cut(POOL, &mirror.pools),
        _ => vec![ready.clone()],
    }
}

/// Only an export or the marks on machines in use can say where a Juju machine or an application's units are.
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
