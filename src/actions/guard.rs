//! What is never written, whatever the user says.

use super::operation::GuardedVerb;
use super::refusal::Reason;
use crate::config::same_host;
use crate::estate::{Detail, Estate, Host, Machine, Missing};
use crate::intent::Claim;
use crate::live::Analysis;

/// Why this write is refused whatever the user says, as far as the machine's own source shows.
pub(super) fn refusal(verb: GuardedVerb, machine: &Machine, analysis: &Analysis) -> Option<Reason> {
    if machine.locked {
        return Some(Reason::Locked { reason: machine.server().and_then(|server| server.lock_reason.clone()) });
    }
    match verb {
        GuardedVerb::Release => release_refusal(machine, analysis),
        GuardedVerb::Relabel => relabel_refusal(machine, &analysis.estate),
    }
}

fn release_refusal(machine: &Machine, analysis: &Analysis) -> Option<Reason> {
    let estate = &analysis.estate;
    if analysis.claims.get(&machine.id).is_some_and(Claim::is_controller) {
        return Some(Reason::JujuController);
    }
    let maas = match &machine.detail {
        Detail::Maas(maas) => maas,
        Detail::Nova(server) => return server.task.clone().map(|task| Reason::TaskUnderWay { task }),
    };
    // MAAS does not know the machine under a host that was added by its address, and would release it.
    let has_its_name = |host: &&Host| {
        host.vm_host().is_some_and(|record| record.machine.is_none()) && same_host(&host.name, &machine.name)
    };
    if let Some(host) = estate.host_on(machine).or_else(|| estate.hosts.iter().find(has_its_name)) {
        Some(Reason::VmHost { host: host.name.clone() })
    } else if maas.is_broken() {
        Some(Reason::Broken)
    } else if !maas.is_releasable() {
        Some(Reason::NothingToRelease { status: machine.status.clone() })
    } else if !estate.account.admin && machine.owner.as_ref() != Some(&estate.account.user) {
        Some(Reason::AnotherUsers)
    } else {
        estate.gap(Missing::Hosts).map(|_| Reason::VmHostsUnread)
    }
}

fn relabel_refusal(machine: &Machine, estate: &Estate) -> Option<Reason> {
    match estate.host_of(machine).and_then(Host::vm_host) {
        None => Some(Reason::NotAMaasVm),
        Some(_) => (!estate.account.admin).then_some(Reason::NotAdmin),
    }
}
