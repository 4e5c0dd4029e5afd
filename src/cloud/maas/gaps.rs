//! What the mirror of a MAAS lacks.

use super::mirror::{Hidden, Mirror};
use super::table::Table;
use crate::cloud::{BadRecord, Cause, Error, GapCause, List};
use crate::estate::{CachedMachines, Phase};

pub fn of(mirror: &Mirror) -> Vec<GapCause> {
    let not_admin = (!mirror.account.admin).then(|| GapCause::NotMaasAdmin { user: mirror.account.user.clone() });
    let unread = mirror.unread.iter().chain(&mirror.sweep_failures).map(|(&list, error)| GapCause::unread(list, error));
    let without_id = mirror.machine_without_id.as_ref().map(|(reason, _)| {
        GapCause::unread(List::Machines, &Error::from(Cause::BadRecord(BadRecord { id: None, reason: reason.clone() })))
    });
    let bad = [
        from_cache(mirror),
        without_id,
        bad_records(List::Machines, &mirror.machines),
        bad_records(List::VmHosts, &mirror.hosts),
    ];
    not_admin.into_iter().chain(hidden_pools(mirror)).chain(unread).chain(bad.into_iter().flatten()).collect()
}

pub fn hidden_pools(mirror: &Mirror) -> Vec<GapCause> {
    let Hidden { host, machine, vms } = &mirror.hidden;
    let hides_machines = machine.is_some() || *vms > 0;
    // RBAC hides a pool's VM hosts with its machines, and a host without VMs leaves no other sign.
    if host.is_some() || hides_machines && mirror.has_external_login && !mirror.lacks_vm_hosts {
        return vec![GapCause::MachinesInHiddenPools, GapCause::HostsInHiddenPools];
    }
    Vec::from_iter(hides_machines.then_some(GapCause::MachinesInHiddenPools))
}

fn from_cache(mirror: &Mirror) -> Option<GapCause> {
    let cached = mirror.from_cache.iter().filter_map(|id| mirror.machines.get(id));
    let (machines, ready) = (cached.clone().count(), cached.filter(|row| row.machine.phase == Phase::Ready).count());
    (machines > 0).then_some(GapCause::FromCache(CachedMachines { machines, ready, taken: mirror.cache_taken }))
}

fn bad_records<T: PartialEq>(list: List, table: &Table<T>) -> Option<GapCause> {
    let (ids, reasons): (Vec<_>, Vec<_>) = table.bad().map(|(id, reason)| (id.clone(), reason.clone())).unzip();
    Some(GapCause::BadRecords { list, ids, reason: reasons.into_iter().next()? })
}
