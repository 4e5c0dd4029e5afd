//! The reads that loading, polling and sweeping are made of. Each stores its reply in the mirror.

use std::convert::identity;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream, try_join};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::api::{Api, machine_path, path_of};
use super::events::UTC_VERSION;
use super::mirror::{Mirror, VM_HOSTS};
use super::query::{self, Query};
use super::table::{Cell, Ticket};
use super::{plan, wire};
use crate::cloud::http::Listing;
use crate::cloud::{Call, Error, ErrorKind};
use crate::estate::{Account, Maas, Space, Text};

const ERASE_SETTING: &str = "maas/?op=get_config&name=enable_disk_erasing_on_release";

pub struct Reader {
    pub api: Api,
    pub mirror: Arc<Mutex<Mirror>>,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The server does not know a filter, or a zone or pool that it names.
pub fn refuses_filter(error: &Error) -> bool {
    matches!(error.status(), Some(400 | 414))
}

/// This account may not read it, or MAAS does not have it. MAAS says so in plain text; a web page is a proxy's.
pub fn is_withheld(error: &Error) -> bool {
    matches!(error.status(), Some(403 | 404 | 410)) && !error.is_web_page
}

pub fn is_forbidden(error: &Error) -> bool {
    is_withheld(error) && error.status() == Some(403)
}

fn listing<T>(items: Vec<T>) -> Listing<T> {
    Listing { items, odd: Vec::new(), rest: Default::default() }
}

impl Reader {
    pub fn mirror(&self) -> MutexGuard<'_, Mirror> {
        locked(&self.mirror)
    }

    pub fn ticket(&self) -> Ticket {
        self.mirror().tickets.take()
    }

    /// Starts the calls in order, no faster than they can be sent, so that none is signed long before.
    pub async fn all(&self, calls: Vec<Call<'_, ()>>) -> Result<(), Error> {
        stream::iter(calls).buffer_unordered(self.api.http.network().max_requests.max(1)).try_collect().boxed().await
    }

    /// Returns the ids that it found, in MAAS's order.
    pub async fn machines(&self, query: &Query) -> Result<Vec<Text>, Error> {
        let ticket = self.ticket();
        let listing = self.api.list(&query.path(), wire::Machine::into_row).await?;
        let found = listing.items.iter().map(|(id, _)| id.clone()).collect_vec();
        let expected = if query.is_everything() { self.mirror().machines.ids() } else { query.expected() };
        // Before the reply is stored, so that a hidden machine never seems deleted.
        let listed: HashSet<_> = found.iter().collect();
        self.check_absent_machines(expected.iter().filter(|id| !listed.contains(id)).cloned().collect()).await?;
        self.mirror().store_machines(&ticket, expected, listing);
        Ok(found)
    }

    pub async fn each(&self, queries: Vec<Query>) -> Result<(), Error> {
        let read = |query| async move { self.machines(&query).await.map(drop) }.boxed();
        self.all(queries.into_iter().map(read).collect()).await
    }

    pub async fn by_id(&self, ids: &[Text]) -> Result<(), Error> {
        self.each(query::by_id(ids)).await
    }

    /// A quarter of the cost of a list of one.
    pub async fn machine(&self, id: &Text) -> Result<(), Error> {
        let (ids, ticket) = (std::slice::from_ref(id), self.ticket());
        match self.api.one(&machine_path(id)?).await.map(wire::Machine::into_row) {
            Ok(row) => self.mirror().store_machines(&ticket, ids.to_vec(), listing(vec![row])),
            Err(error) if is_forbidden(&error) => {
                let mut mirror = self.mirror();
                if mirror.account.admin {
                    mirror.hidden.machine = Some(id.clone());
                }
                mirror.store_machines(&ticket, ids.to_vec(), listing(Vec::new()));
                return Err(Error::new(error.kind, format!("machine {id} exists, but is hidden from this account")));
            }
            // A proxy can answer 404 too. Only a list shows that the machine is gone.
            Err(error) if is_withheld(&error) => self.by_id(ids).await?,
            Err(error) => return Err(error),
        }
        self.insist_on(ids)
    }

    async fn machine_if_visible(&self, id: &Text) -> Result<(), Error> {
        match self.machine(id).await {
            Err(error) if is_forbidden(&error) => Ok(()),
            outcome => outcome,
        }
    }

    /// A machine that cannot be decoded must not pass for one that is gone.
    pub fn insist_on(&self, ids: &[Text]) -> Result<(), Error> {
        let mirror = self.mirror();
        ids.iter().try_for_each(|id| match mirror.machines.cell(id) {
            Some(Cell::Odd(reason)) => Err(Error::new(ErrorKind::Reply, format!("cannot read machine {id}: {reason}"))),
            _ => Ok(()),
        })
    }

    /// What these machines' findings and guards need beside them and the hosts.
    pub async fn surroundings(&self, ids: &[Text]) -> Result<(), Error> {
        let under = {
            let mirror = self.mirror();
            let hosts = ids.iter().filter_map(|id| mirror.hosts.get(mirror.machines.get(id)?.host_id.as_ref()?));
            plan::host_machines(hosts).cloned().collect_vec()
        };
        // These machines' own events may be too old to show the time zone.
        if !ids.is_empty() && self.dates_locally() && self.mirror().log.cursor().is_none() {
            self.events("").await?;
        }
        try_join!(self.by_id(&under), self.all(ids.iter().map(|id| self.story(id).boxed()).collect()))?;
        self.controllers(&under).await
    }

    pub fn under_hosts(&self) -> Vec<Text> {
        plan::host_machines(self.mirror().hosts.rows()).cloned().collect()
    }

    /// Of these nodes under hosts, reads those that turned out to be no machines. Only an admin may see a controller.
    pub async fn controllers(&self, under: &[Text]) -> Result<(), Error> {
        let read = async |id: &Text| {
            let interfaces = match self.api.one(&path_of("nodes", id)?).await {
                Err(error) if is_withheld(&error) || error.kind == ErrorKind::Reply => None,
                outcome => wire::Node::controller_interfaces(outcome?),
            };
            let known = &mut self.mirror().catalog.controllers;
            known.remove(id);
            known.extend(interfaces.map(|interfaces| (id.clone(), interfaces)));
            Ok(())
        };
        let unlisted = {
            let mirror = self.mirror();
            under.iter().filter(|id| mirror.account.admin && mirror.machines.get(id).is_none()).collect_vec()
        };
        self.all(unlisted.into_iter().map(|id| read(id).boxed()).collect()).await
    }

    fn dates_locally(&self) -> bool {
        self.mirror().catalog.is_before(UTC_VERSION)
    }

    pub async fn events(&self, filter: &str) -> Result<Listing<wire::Event>, Error> {
        let page = self.api.events(filter).await?;
        if self.dates_locally() {
            let (now, skew) = (Timestamp::now(), SignedDuration::from_secs(self.api.http.skew_seconds()));
            self.mirror().log.bound_offset(&page.items, now.checked_add(skew).unwrap_or(now));
        }
        Ok(page)
    }

    /// Its host, then itself, then its events: what matters most to a write is the freshest.
    pub async fn machine_in_place(&self, id: &Text) -> Result<(), Error> {
        let host = self.mirror().machines.get(id).and_then(|row| row.host_id.clone());
        if let Some(host) = host {
            let under = plan::host_machines(self.mirror().hosts.get(&host)).next().cloned();
            let under = OptionFuture::from(under.as_ref().map(|under| self.machine_if_visible(under)));
            try_join!(self.host(host), under.map(Option::transpose))?;
        }
        self.machine(id).await?;
        self.story(id).await
    }

    /// A page for each machine, so that a busy one cannot push another's events out.
    async fn story(&self, id: &Text) -> Result<(), Error> {
        let id = form_urlencoded::byte_serialize(id.as_bytes()).join("");
        let page = self.events(&format!("&id={id}")).await?;
        self.mirror().log.learn(&page.items);
        Ok(())
    }

    /// Reads every VM host. Any failure leaves a gap, because a guard must know when a host may be unknown.
    pub async fn hosts(&self) -> Result<(), Error> {
        let Err(error) = self.list_hosts().await else { return Ok(()) };
        let mut mirror = self.mirror();
        mirror.note_unread(VM_HOSTS, Some(error.message.clone()));
        if error.status() != Some(403) {
            return Err(error);
        }
        // The rest of MAAS is still of use. Asking for these hosts at every poll would not be.
        let (ticket, expected) = (mirror.tickets.take(), [mirror.hosts.ids(), mirror.hosts.stale()].concat());
        mirror.store_hosts(&ticket, expected, listing(Vec::new()));
        Ok(())
    }

    async fn list_hosts(&self) -> Result<(), Error> {
        let ticket = self.ticket();
        let pods = async {
            match self.api.list("pods/", wire::Pod::into_row).await {
                Err(error) if is_withheld(&error) && error.status() == Some(410) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let (pods, vms) = try_join!(pods, self.virtual_machines())?;
        let (lacks_vm_hosts, listing) = (pods.is_none(), pods.unwrap_or_else(|| listing(Vec::new())));
        let (expected, was_hidden) = {
            let mirror = self.mirror();
            ([mirror.hosts.ids(), mirror.hosts.stale()].concat(), mirror.hidden.host.clone())
        };
        let listed: HashSet<_> = listing.items.iter().map(|(id, _)| id).collect();
        let named = was_hidden.iter().chain(&expected).chain(vms.iter().flatten().map(|vm| &vm.bmc_id));
        let hidden = self.first_forbidden("pods", named.filter(|id| !listed.contains(id)).cloned().collect()).await?;

        let mut mirror = self.mirror();
        (mirror.hidden.host, mirror.lacks_vm_hosts) = (hidden, lacks_vm_hosts);
        mirror.note_unread(VM_HOSTS, listing.odd.iter().find(|odd| odd.id.is_none()).map(|odd| odd.reason.clone()));
        mirror.store_hosts(&ticket, expected, listing);
        Ok(())
    }

    pub async fn host(&self, id: Text) -> Result<(), Error> {
        let ticket = self.ticket();
        let Ok(number) = id.parse::<u64>() else { return self.hosts().await };
        match self.api.one(&format!("pods/{number}/")).await.map(wire::Pod::into_row) {
            Ok(row) => self.mirror().store_hosts(&ticket, vec![id], listing(vec![row])),
            // The list tells a host that is gone from one that is hidden or odd.
            Err(error) if is_withheld(&error) || error.kind == ErrorKind::Reply => self.hosts().await?,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub async fn identity(&self) -> Result<(), Error> {
        let version = self.api.version().await?.version;
        let user = self.api.whoami().await?;
        let mut mirror = self.mirror();
        mirror.catalog.version = version;
        mirror.catalog.profile = self.api.login.profile.clone();
        mirror.has_external_login = user.is_local == Some(false);
        mirror.account = Account { user: user.username, project: None, admin: user.is_superuser };
        Ok(())
    }

    pub async fn labels(&self) -> Result<(), Error> {
        let names = async |path| {
            let listing = self.api.list(path, |named: wire::Named| named.name).await?;
            Ok::<_, Error>(listing.items.into_iter().filter_map(Text::filled).sorted().collect_vec())
        };
        let (zones, pools) = try_join!(names("zones/"), names("resourcepools/"))?;
        let mut mirror = self.mirror();
        if (&zones, &pools) != (&mirror.zones, &mirror.pools) {
            let lost =
                |label: &Option<Text>, all: &[Text]| label.as_ref().is_some_and(|it| all.binary_search(it).is_err());
            mirror.doubt_where(|row| lost(&row.machine.zone, &zones) || lost(&row.machine.pool, &pools));
            (mirror.zones, mirror.pools) = (zones, pools);
        }
        Ok(())
    }

    /// What a request is checked against. One list that fails leaves a gap, and the rest working.
    pub async fn catalog(&self) -> Result<(), Error> {
        let space = |wire::Named { id, name }| Space { id, name };
        let tags = self.api.whole_list("tags/", |tag: wire::Named| tag.name);
        let images = self
            .api
            .whole_list("boot-resources/", wire::BootResource::architectures)
            .map(|images| images.map(|images| images.concat().into_iter().sorted().dedup().collect()));
        try_join!(
            self.optional("the tags", tags.map(|tags| tags.map(|tags| tags.into_iter().sorted().collect())), |maas| {
                &mut maas.tags
            }),
            self.optional("the spaces", self.api.whole_list("spaces/", space), |maas| &mut maas.spaces),
            self.optional("the subnets", self.api.whole_list::<wire::Subnet, _>("subnets/", Into::into), |maas| {
                &mut maas.subnets
            }),
            self.optional("the boot images", images, |maas| &mut maas.architectures),
            self.erase_setting(),
        )
        .map(drop)
    }

    pub async fn erase_setting(&self) -> Result<(), Error> {
        let setting = self.api.one(ERASE_SETTING).map(|setting| setting.map(Option::<bool>::unwrap_or_default));
        self.optional("the disk erasing setting", setting, |maas| &mut maas.erases_on_release).await
    }

    pub fn catalog_has_gaps(&self) -> bool {
        self.mirror().unread.keys().any(|list| *list != VM_HOSTS)
    }

    async fn optional<T>(
        &self,
        name: &'static str,
        read: impl Future<Output = Result<T, Error>>,
        slot: fn(&mut Maas) -> &mut Option<T>,
    ) -> Result<(), Error> {
        let (value, gap) = match read.await {
            Ok(value) => (Some(value), None),
            Err(error) if is_withheld(&error) => (None, None),
            Err(error) if error.kind == ErrorKind::Reply || error.status() == Some(500) => (None, Some(error.message)),
            Err(error) => return Err(error),
        };
        let mut mirror = self.mirror();
        *slot(&mut mirror.catalog) = value;
        mirror.note_unread(name, gap);
        Ok(())
    }

    /// `None` when this MAAS, or this account, has no such list.
    pub async fn virtual_machines(&self) -> Result<Option<Vec<wire::VirtualMachine>>, Error> {
        match self.api.list("virtual-machines/", identity).await {
            Err(error) if is_withheld(&error) => Ok(None),
            outcome => Ok(Some(outcome?.items)),
        }
    }
}
