//! The quick look: the event log, and the list of VMs, which come and go without events.

use foldhash::{HashMap, HashSet};
use futures_util::{FutureExt, try_join};

use super::MaasClient;
use super::events::PAGE;
use super::mirror::Mirror;
use super::plan;
use super::read::{locked, refuses_filter};
use super::wire::VirtualMachine;
use crate::cloud::Error;
use crate::estate::Text;

pub const MACHINES_A_POLL: usize = 60;
const EVENT_PAGES_A_POLL: usize = 10;
/// Past this many, the whole list is quicker.
const HOSTS_ONE_BY_ONE: usize = 20;

#[derive(Default)]
pub struct Watch {
    /// `None` before the first list.
    vms: Option<HashMap<u64, VirtualMachine>>,
    /// Machines whose VM was not in the last list.
    missing: HashSet<Text>,
    /// Hosts with a VM whose machine is still to be read.
    arrivals: HashSet<Text>,
    pub events_behind: bool,
}

impl Watch {
    pub fn has_unread_vms(&self) -> bool {
        !self.arrivals.is_empty()
    }

    fn compare(&mut self, listed: Vec<VirtualMachine>, mirror: &mut Mirror) {
        let new: HashMap<_, _> = listed.into_iter().map(|vm| (vm.id, vm)).collect();
        let old = self.vms.as_ref().unwrap_or(&new);
        let changed: HashSet<_> = old.keys().chain(new.keys()).filter(|id| old.get(id) != new.get(id)).collect();
        for id in &changed {
            for vm in old.get(id).into_iter().chain(new.get(id)) {
                mirror.hosts.doubt(vm.bmc_id.clone(), &mirror.tickets);
            }
            self.arrivals.extend(new.get(id).map(|vm| vm.bmc_id.clone()));
        }
        // A VM can come and go between two lists and still be read, so its absence counts, not its leaving.
        let is_missing = |vm: Option<u64>| vm.is_some_and(|vm| !new.contains_key(&vm));
        mirror.doubt_where(|row| {
            row.vm_id.is_some_and(|vm| changed.contains(&vm))
                || is_missing(row.vm_id) && !self.missing.contains(&row.machine.id)
        });
        self.missing =
            mirror.machines.rows().filter(|row| is_missing(row.vm_id)).map(|row| row.machine.id.clone()).collect();
        self.vms = Some(new);
    }
}

impl MaasClient {
    /// Looks for changes, and reads at most `most` of the machines that have any. The rest wait for the next poll.
    pub(super) async fn catch_up(&self, most: usize) -> Result<(), Error> {
        try_join!(self.follow_events(), self.watch_vms())?;
        let mut stale = self.quick.mirror().machines.stale();
        stale.truncate(most);
        try_join!(self.quick.by_id(&stale), self.changed_hosts())?;
        self.arrivals().await?;
        // A machine just read may be on a host that is new to us.
        self.changed_hosts().await?;
        self.quick.mirror().tidy();
        Ok(())
    }

    pub(super) async fn begin_events(&self) -> Result<(), Error> {
        let page = self.quick.events("").await?;
        self.quick.mirror().log.begin(&page.items, page.items.len() >= PAGE);
        Ok(())
    }

    async fn follow_events(&self) -> Result<(), Error> {
        let Some(mut after) = self.quick.mirror().log.cursor() else { return self.begin_events().await };
        let mut caught_up = false;
        for _ in 0..EVENT_PAGES_A_POLL {
            let page = self.quick.events(&format!("&after={after}")).await?;
            let mut mirror = self.quick.mirror();
            let touched = mirror.log.follow(&page.items);
            mirror.doubt_machines(touched);
            match page.items.iter().map(|event| event.id).max() {
                Some(newest) if newest > after && page.items.len() + page.odd.len() >= PAGE => after = newest,
                _ => {
                    caught_up = true;
                    break;
                }
            }
        }
        self.quick.mirror().log.advance(caught_up);
        locked(&self.watch).events_behind = !caught_up;
        Ok(())
    }

    pub(super) async fn watch_vms(&self) -> Result<(), Error> {
        if let Some(listed) = self.quick.virtual_machines().await? {
            locked(&self.watch).compare(listed, &mut self.quick.mirror());
        }
        Ok(())
    }

    async fn changed_hosts(&self) -> Result<(), Error> {
        let stale = self.quick.mirror().hosts.stale();
        if stale.len() > HOSTS_ONE_BY_ONE {
            return self.quick.hosts().await;
        }
        self.quick.all(stale.into_iter().map(|id| self.quick.host(id).boxed()).collect()).await
    }

    /// Reads the new VMs that no event has named, as a dry run leaves them.
    async fn arrivals(&self) -> Result<(), Error> {
        let (hosts, queries) = {
            let (watch, mirror) = (locked(&self.watch), self.quick.mirror());
            if watch.arrivals.is_empty() {
                return Ok(());
            }
            let known: HashSet<_> = mirror.machines.rows().filter_map(|row| row.vm_id).collect();
            let unknown = watch.vms.iter().flat_map(HashMap::values).filter(|vm| !known.contains(&vm.id));
            let hosts = unknown.map(|vm| &vm.bmc_id).filter(|id| watch.arrivals.contains(*id));
            (watch.arrivals.clone(), plan::unknown_guests(&mirror, hosts))
        };
        match self.quick.each(queries).await {
            // The sweep's census finds them instead.
            Err(error) if refuses_filter(&error) => {}
            outcome => outcome?,
        }
        locked(&self.watch).arrivals.retain(|id| !hosts.contains(id));
        Ok(())
    }
}
