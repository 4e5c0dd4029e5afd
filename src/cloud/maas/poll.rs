//! The poll. It reads the event log, and the list of VMs, because VMs come and go without events.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use futures_util::{FutureExt, try_join};

use super::api::{EVENTS_PER_PAGE, refuses_filter};
use super::mirror::Mirror;
use super::plan;
use super::reader::Reader;
use super::wire::VirtualMachine;
use crate::cloud::Error;
use crate::cloud::lock::locked;
use crate::estate::Text;

pub const MACHINES_PER_POLL: usize = 60;
const EVENT_PAGES_PER_POLL: usize = 10;
/// With more changed hosts than this, the whole list is quicker than a request for each.
const MOST_HOSTS_ONE_BY_ONE: usize = 20;

pub struct Poller {
    reader: Reader,
    state: Mutex<PollState>,
}

#[derive(Default)]
struct PollState {
    /// `None` before the first list.
    vms: Option<HashMap<u64, VirtualMachine>>,
    /// Machines whose VM was not in the last list.
    machines_without_vm: HashSet<Text>,
    /// Hosts with a new or changed VM whose machine may not have been read.
    hosts_with_new_vms: HashSet<Text>,
    has_unread_events: bool,
}

impl PollState {
    /// Marks the machines and hosts as stale whose VMs differ from the last list.
    fn compare(&mut self, listed: Vec<VirtualMachine>, mirror: &mut Mirror) {
        let new: HashMap<_, _> = listed.into_iter().map(|vm| (vm.id, vm)).collect();
        let old = self.vms.as_ref().unwrap_or(&new);
        let changed: HashSet<_> = old.keys().chain(new.keys()).filter(|id| old.get(id) != new.get(id)).collect();
        for id in &changed {
            for vm in old.get(id).into_iter().chain(new.get(id)) {
                mirror.hosts.mark_stale(vm.bmc_id.clone());
            }
            self.hosts_with_new_vms.extend(new.get(id).map(|vm| vm.bmc_id.clone()));
        }
        // A VM can be composed, read and deleted between two lists. So check each machine against the new list too.
        let is_missing = |vm: Option<u64>| vm.is_some_and(|vm| !new.contains_key(&vm));
        mirror.mark_stale_if(|row| {
            row.vm_id.is_some_and(|vm| changed.contains(&vm))
                || is_missing(row.vm_id) && !self.machines_without_vm.contains(&row.machine.id)
        });
        self.machines_without_vm =
            mirror.machines.rows().filter(|row| is_missing(row.vm_id)).map(|row| row.machine.id.clone()).collect();
        self.vms = Some(new);
    }
}

impl Poller {
    pub fn new(reader: Reader) -> Poller {
        Poller { reader, state: Mutex::default() }
    }

    pub fn has_unread_events(&self) -> bool {
        locked(&self.state).has_unread_events
    }

    pub fn has_unread_vms(&self) -> bool {
        !locked(&self.state).hosts_with_new_vms.is_empty()
    }

    /// Looks for changes, and reads at most `most` changed machines. The rest wait for the next poll.
    pub async fn poll(&self, most: usize) -> Result<(), Error> {
        try_join!(self.read_new_events(), self.compare_vms())?;
        let mut stale = self.reader.mirror().machines.stale();
        stale.truncate(most);
        try_join!(self.read_stale_machines(&stale), self.read_stale_hosts())?;
        self.read_new_vms().await?;
        // A machine that was just read may be on a host that is new to us.
        self.read_stale_hosts().await?;
        self.reader.mirror().forget_deleted();
        Ok(())
    }

    pub async fn restart_events(&self) -> Result<(), Error> {
        let page = self.reader.events("").await?;
        self.reader.mirror().log.restart(&page.items, page.items.len() >= EVENTS_PER_PAGE);
        Ok(())
    }

    async fn read_new_events(&self) -> Result<(), Error> {
        let Some(mut after) = self.reader.mirror().log.cursor() else { return self.restart_events().await };
        let mut caught_up = false;
        for _ in 0..EVENT_PAGES_PER_POLL {
            let page = self.reader.events(&format!("&after={after}")).await?;
            let mut mirror = self.reader.mirror();
            for id in mirror.log.add_page(&page.items) {
                mirror.machines.mark_stale(id);
            }
            match page.items.iter().map(|event| event.id).max() {
                Some(newest) if newest > after && page.items.len() + page.bad.len() >= EVENTS_PER_PAGE => {
                    after = newest
                }
                _ => {
                    caught_up = true;
                    break;
                }
            }
        }
        self.reader.mirror().log.end_poll(caught_up);
        locked(&self.state).has_unread_events = !caught_up;
        Ok(())
    }

    pub async fn compare_vms(&self) -> Result<(), Error> {
        if let Some(listed) = self.reader.virtual_machines().await? {
            locked(&self.state).compare(listed, &mut self.reader.mirror());
        }
        Ok(())
    }

    async fn read_stale_machines(&self, ids: &[Text]) -> Result<(), Error> {
        // Most pushes are for one machine.
        let gets_pushes = self.reader.mirror().gets_pushes;
        if gets_pushes { self.reader.read_few(ids).await } else { self.reader.read_by_id(ids).await }
    }

    async fn read_stale_hosts(&self) -> Result<(), Error> {
        let stale = self.reader.mirror().hosts.stale();
        if stale.len() > MOST_HOSTS_ONE_BY_ONE {
            return self.reader.read_hosts().await;
        }
        self.reader.run_all(stale.into_iter().map(|id| self.reader.read_host(id).boxed()).collect()).await
    }

    /// Reads the new VMs that no event has named. An `allocate` with `dry_run` leaves such VMs.
    async fn read_new_vms(&self) -> Result<(), Error> {
        let (hosts, filters) = {
            let (state, mirror) = (locked(&self.state), self.reader.mirror());
            if state.hosts_with_new_vms.is_empty() {
                return Ok(());
            }
            let known: HashSet<_> = mirror.machines.rows().filter_map(|row| row.vm_id).collect();
            let unknown = state.vms.iter().flat_map(HashMap::values).filter(|vm| !known.contains(&vm.id));
            let hosts = unknown.map(|vm| &vm.bmc_id).filter(|id| state.hosts_with_new_vms.contains(*id));
            (state.hosts_with_new_vms.clone(), plan::unknown_guests(&mirror, hosts))
        };
        match self.reader.read_each(filters).await {
            // The sweep's search for unknown machines finds them instead.
            Err(error) if refuses_filter(&error) => {}
            outcome => outcome?,
        }
        locked(&self.state).hosts_with_new_vms.retain(|id| !hosts.contains(id));
        Ok(())
    }
}
