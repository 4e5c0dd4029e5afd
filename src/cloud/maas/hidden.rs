//! Finds out whether RBAC or per-pool permissions hide part of MAAS from this account.
//!
//! MAAS leaves what is hidden out of its lists, and does not say so. But `virtual-machines/` and a subnet's addresses
//! are not filtered by pool, and a request for one hidden machine or host gets 403, where a deleted one gets 404.

use foldhash::HashSet;
use itertools::Itertools;

use super::api::{is_withheld, refuses_filter};
use super::filter::Filter;
use super::reader::Reader;
use super::{plan, wire};
use crate::cloud::{Error, ErrorKind, List};

impl Reader {
    /// Asks again for the machine that was hidden, in case the account has been given its pool.
    pub async fn check_hidden_machine(&self) -> Result<(), Error> {
        let Some(id) = self.mirror().hidden.machine.clone() else { return Ok(()) };
        if self.first_forbidden("machines", vec![id.clone()]).await?.is_none() {
            self.search_addresses().await?;
            self.mirror().hidden.machine.take_if(|hidden| *hidden == id);
        }
        Ok(())
    }

    /// It needs a mirror that holds every visible machine, and the subnets. If MAAS cannot answer the search, that is
    /// a gap, and the machines that were read are still used.
    pub async fn find_hidden_machines(&self) -> Result<(), Error> {
        let failure = match self.search_for_hidden().await {
            Err(error) if error.kind != ErrorKind::Reply && error.status() != Some(500) => return Err(error),
            outcome => outcome.err(),
        };
        self.mirror().set_unread(List::Machines, failure);
        Ok(())
    }

    async fn search_for_hidden(&self) -> Result<(), Error> {
        if !self.mirror().may_be_limited_by_pool() {
            self.mirror().hidden.vms = 0;
            return Ok(());
        }
        self.count_hidden_vms().await?;
        if self.mirror().hidden.machine.is_none() { self.search_addresses().await } else { Ok(()) }
    }

    async fn search_addresses(&self) -> Result<(), Error> {
        let subnets = self.mirror().catalog.subnets.iter().flatten().map(|subnet| subnet.id).collect_vec();
        for subnet in subnets {
            let path = format!("subnets/{subnet}/?op=ip_addresses&with_username=false");
            let holders = match self.api.list(&path, wire::Address::machine).await {
                Err(error) if is_withheld(&error) => continue,
                outcome => outcome?.items,
            };
            let unknown = {
                let mirror = self.mirror();
                holders.into_iter().flatten().filter(|id| mirror.machines.get(id).is_none()).collect()
            };
            if let Some(id) = self.first_forbidden("machines", unknown).await? {
                self.mirror().hidden.machine = Some(id);
                break;
            }
        }
        Ok(())
    }

    /// A VM counts only if it is listed both before and after a search for its machine. So one that was composed or
    /// deleted between two requests does not.
    async fn count_hidden_vms(&self) -> Result<(), Error> {
        let before = self.vms_without_machines().await?;
        let mut count = 0;
        if !before.is_empty() {
            let searches = plan::unknown_guests(&self.mirror(), before.iter().map(|vm| &vm.bmc_id));
            match self.read_each(searches).await {
                Err(error) if refuses_filter(&error) => drop(self.read_machines(&Filter::default()).await?),
                outcome => outcome?,
            }
            let before: HashSet<u64> = before.iter().map(|vm| vm.id).collect();
            count = self.vms_without_machines().await?.iter().filter(|vm| before.contains(&vm.id)).count();
        }
        self.mirror().hidden.vms = count;
        Ok(())
    }

    /// Leaves out the VMs of other LXD projects, and those on hosts that the mirror lacks.
    async fn vms_without_machines(&self) -> Result<Vec<wire::VirtualMachine>, Error> {
        let mut vms = self.virtual_machines().await?.unwrap_or_default();
        let mirror = self.mirror();
        let known: HashSet<u64> = mirror.machines.rows().filter_map(|row| row.vm_id).collect();
        vms.retain(|vm| vm.machine_id.is_some() && !known.contains(&vm.id) && mirror.hosts.get(&vm.bmc_id).is_some());
        // A machine that cannot be decoded has its own gap, and may be any of these.
        if mirror.machines.bad().next().is_some() {
            vms.clear();
        }
        Ok(vms)
    }
}
