//! Reads machines, VM hosts and events. Each read stores its reply in the mirror.

use std::convert::identity;
use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashSet;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream, try_join};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::de::IgnoredAny;

use super::api::{Api, is_forbidden, is_withheld, machine_path, path_of, refuses_filter};
use super::filter::{self, Filter};
use super::mirror::Mirror;
use super::wire;
use crate::cloud::http::Listing;
use crate::cloud::lock::locked;
use crate::cloud::{Call, Cause, Error, ErrorKind, List};
use crate::estate::Text;

/// Clones share one mirror.
#[derive(Clone)]
pub struct Reader {
    pub api: Arc<Api>,
    mirror: Arc<Mutex<Mirror>>,
}

impl Reader {
    pub fn new(api: Api) -> Reader {
        Reader { api: Arc::new(api), mirror: Arc::default() }
    }

    /// A reader for work that can wait. It leaves one request slot free for the others.
    pub fn slow(&self) -> Reader {
        Reader { api: Arc::new(self.api.slow()), mirror: self.mirror.clone() }
    }

    pub fn mirror(&self) -> MutexGuard<'_, Mirror> {
        locked(&self.mirror)
    }

    /// Starts each call only when it can be sent, because MAAS refuses a signature that is old.
    pub async fn run_all(&self, calls: Vec<Call<'_, ()>>) -> Result<(), Error> {
        stream::iter(calls).buffer_unordered(self.api.http.network().max_requests.max(1)).try_collect().boxed().await
    }

    /// Returns the ids that it found, in MAAS's order.
    pub async fn read_machines(&self, filter: &Filter) -> Result<Vec<Text>, Error> {
        let sequence = self.mirror().in_flight.begin();
        let listing = self.api.list(&filter.path(), wire::Machine::into_row).await?;
        let found = listing.items.iter().map(|(id, _)| id.clone()).collect_vec();
        let expected = if filter.is_everything() { self.mirror().machines.ids() } else { filter.expected() };
        // This comes before the reply is stored, so that a hidden machine never seems deleted.
        if self.mirror().may_be_limited_by_pool() {
            let listed: HashSet<_> = found.iter().collect();
            let absent = expected.iter().filter(|id| !listed.contains(id)).cloned().collect();
            if let Some(id) = self.first_forbidden("machines", absent).await? {
                self.mirror().hidden.machine = Some(id);
            }
        }
        self.mirror().store_machines(*sequence, expected, listing);
        Ok(found)
    }

    pub async fn read_each(&self, filters: Vec<Filter>) -> Result<(), Error> {
        let read = |filter| async move { self.read_machines(&filter).await.map(drop) }.boxed();
        self.run_all(filters.into_iter().map(read).collect()).await
    }

    pub async fn read_by_id(&self, ids: &[Text]) -> Result<(), Error> {
        self.read_each(filter::by_id(ids)).await
    }

    /// A single machine is asked for by itself first, which costs MAAS less than a list of one.
    pub async fn read_few(&self, ids: &[Text]) -> Result<(), Error> {
        if self.read_if_only_id(ids).await { Ok(()) } else { self.read_by_id(ids).await }
    }

    /// Each word may be an id, a hostname, or a hostname and its domain.
    pub async fn read_named(&self, words: &[Text]) -> Result<(), Error> {
        if self.read_if_only_id(words).await {
            return Ok(());
        }
        let names = words.iter().filter_map(|word| Text::from(word.split('.').next()?).filled()).collect_vec();
        let ids = words.iter().filter(|word| !word.is_empty());
        let filters = [filter::by_id(ids), Filter::default().split("hostname", &names, 20)].concat();
        self.or_plain_list(self.read_each(filters).await).await
    }

    /// The quick way for one word that is a machine's id. If it returns false, a list has to settle why.
    async fn read_if_only_id(&self, words: &[Text]) -> bool {
        let ([id], sequence) = (words, self.mirror().in_flight.begin()) else { return false };
        let Ok(path) = machine_path(id) else { return false };
        let row = self.api.one(&path).await.map(wire::Machine::into_row).ok().filter(|(found, _)| found == id);
        row.map(|row| self.mirror().store_machines(*sequence, Vec::new(), Listing::of(vec![row]))).is_some()
    }

    /// Reads every machine if MAAS has refused a filter.
    pub async fn or_plain_list(&self, filtered: Result<(), Error>) -> Result<(), Error> {
        match filtered {
            Err(error) if refuses_filter(&error) => self.read_machines(&Filter::default()).await.map(drop),
            outcome => outcome,
        }
    }

    /// It costs MAAS a quarter of what a list of one machine does. It fails for a machine that is hidden.
    pub async fn read_machine(&self, id: &Text) -> Result<(), Error> {
        let (ids, sequence) = (std::slice::from_ref(id), self.mirror().in_flight.begin());
        match self.api.one(&machine_path(id)?).await.map(wire::Machine::into_row) {
            Ok(row) => self.mirror().store_machines(*sequence, ids.to_vec(), Listing::of(vec![row])),
            Err(error) if is_forbidden(&error) => {
                let mut mirror = self.mirror();
                if mirror.account.admin {
                    mirror.hidden.machine = Some(id.clone());
                }
                mirror.store_machines(*sequence, ids.to_vec(), Listing::of(Vec::new()));
                return Err(Cause::MachineHidden { id: id.clone() }.into());
            }
            // A proxy can answer 404 too. Only a list proves that the machine is deleted.
            Err(error) if is_withheld(&error) => self.read_by_id(ids).await?,
            Err(error) => return Err(error),
        }
        self.require_decoded(ids)
    }

    /// Fails if any of these machines could not be decoded, so that it does not seem deleted.
    pub fn require_decoded(&self, ids: &[Text]) -> Result<(), Error> {
        let mirror = self.mirror();
        ids.iter().try_for_each(|id| match mirror.machines.decoding_error(id) {
            Some(reason) => Err(Cause::BadMachine { id: id.clone(), reason: reason.clone() }.into()),
            None => Ok(()),
        })
    }

    /// The first of these ids in `list` that exists, and that this account may not read.
    pub async fn first_forbidden(&self, list: &str, ids: Vec<Text>) -> Result<Option<Text>, Error> {
        for id in ids.into_iter().unique() {
            let Ok(path) = path_of(list, &id) else { continue };
            match self.api.one::<IgnoredAny>(&path).await {
                Err(error) if is_forbidden(&error) => return Ok(Some(id)),
                Err(error) if !is_withheld(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Reads every VM host. Any failure leaves a gap, because a guard must know when a host may be unknown.
    pub async fn read_hosts(&self) -> Result<(), Error> {
        let Err(error) = self.list_hosts().await else { return Ok(()) };
        let mut mirror = self.mirror();
        mirror.set_unread(List::VmHosts, Some(error.clone()));
        if error.status() != Some(403) {
            return Err(error);
        }
        // Go on without hosts, and drop those that are known, so that polls do not keep asking for them.
        let (sequence, expected) = (mirror.in_flight.begin(), mirror.host_ids());
        mirror.store_hosts(*sequence, expected, Listing::of(Vec::new()));
        Ok(())
    }

    async fn list_hosts(&self) -> Result<(), Error> {
        let sequence = self.mirror().in_flight.begin();
        let pods = async {
            match self.api.list("pods/", wire::Pod::into_row).await {
                Err(error) if is_withheld(&error) && error.status() == Some(410) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let (pods, vms) = try_join!(pods, self.virtual_machines())?;
        let (lacks_vm_hosts, listing) = (pods.is_none(), pods.unwrap_or_else(|| Listing::of(Vec::new())));
        let (expected, was_hidden) = {
            let mirror = self.mirror();
            (mirror.host_ids(), mirror.hidden.host.clone())
        };
        // RBAC filters `pods/` by pool, but not the list of VMs.
        let listed: HashSet<_> = listing.items.iter().map(|(id, _)| id).collect();
        let named = was_hidden.iter().chain(&expected).chain(vms.iter().flatten().map(|vm| &vm.bmc_id));
        let hidden = self.first_forbidden("pods", named.filter(|id| !listed.contains(id)).cloned().collect()).await?;

        let mut mirror = self.mirror();
        (mirror.hidden.host, mirror.lacks_vm_hosts) = (hidden, lacks_vm_hosts);
        let without_id = listing.bad.iter().find(|bad| bad.id.is_none());
        mirror.set_unread(List::VmHosts, without_id.map(|bad| Cause::BadRecord(bad.clone()).into()));
        mirror.store_hosts(*sequence, expected, listing);
        Ok(())
    }

    pub async fn read_host(&self, id: Text) -> Result<(), Error> {
        let sequence = self.mirror().in_flight.begin();
        let Ok(number) = id.parse::<u64>() else { return self.read_hosts().await };
        match self.api.one(&format!("pods/{number}/")).await.map(wire::Pod::into_row) {
            Ok(row) => self.mirror().store_hosts(*sequence, vec![id], Listing::of(vec![row])),
            // Only the whole list shows whether the host is deleted, hidden or undecodable.
            Err(error) if is_withheld(&error) || error.kind == ErrorKind::Reply => self.read_hosts().await?,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// `None` when this MAAS has no such list, or this account may not read it.
    pub async fn virtual_machines(&self) -> Result<Option<Vec<wire::VirtualMachine>>, Error> {
        match self.api.list("virtual-machines/", identity).await {
            Err(error) if is_withheld(&error) => Ok(None),
            outcome => Ok(Some(outcome?.items)),
        }
    }

    /// `query` is as for `Api::events`.
    pub async fn events(&self, query: &str) -> Result<Listing<wire::Event>, Error> {
        let page = self.api.events(query).await?;
        let mut mirror = self.mirror();
        if mirror.has_local_event_times() {
            let (now, skew) = (Timestamp::now(), SignedDuration::from_secs(self.api.http.skew_seconds()));
            mirror.log.estimate_time_zone(&page.items, now.checked_add(skew).unwrap_or(now));
        }
        Ok(page)
    }
}
