//! What is never written, and what stops a write that was confirmed.

use super::local_machine::same_host;
use super::{Actions, Item, Operation, Verb};
use crate::estate::{Estate, Host, Machine, Text, label, whereabouts};
use crate::findings::{Finding, Kind};
use crate::intent::Claim;
use crate::live::Analysis;

impl Actions {
    /// Why this write is refused whatever the user says.
    pub(super) fn refusal(&self, verb: Verb, machine: &Machine, analysis: &Analysis) -> Option<String> {
        if machine.locked {
            let reason = machine.server().and_then(|server| server.lock_reason.as_ref());
            return Some(reason.map_or("it is locked".into(), |reason| format!("it is locked: {reason}")));
        }
        match verb {
            Verb::Release => self.release_refusal(machine, analysis),
            Verb::Relabel => relabel_refusal(machine, &analysis.estate),
        }
    }

    fn release_refusal(&self, machine: &Machine, analysis: &Analysis) -> Option<String> {
        let estate = &analysis.estate;
        let someone_elses = !estate.account.admin && machine.owner.as_ref() != Some(&estate.account.user);
        // MAAS does not know the machine under a host that was added by its address, and would release it.
        let is_namesake = |host: &&Host| {
            host.vm_host().is_some_and(|record| record.machine.is_none()) && same_host(&host.name, &machine.name)
        };
        if let Some(host) = estate.host_on(machine).or_else(|| estate.hosts.iter().find(is_namesake)) {
            return Some(format!("it is a VM host: it carries {}", host.name));
        }
        if analysis.claims.get(&machine.id).is_some_and(Claim::is_controller) {
            return Some("it is a Juju controller".into());
        }
        if let Some(sign) = self.local.sign_on(machine) {
            return Some(format!("it is the machine that placewatch runs on: it has the same {sign}"));
        }
        match (machine.maas(), machine.server().and_then(|server| server.task.as_ref())) {
            (Some(maas), _) if maas.is_broken() => Some("it is Broken, and a release would make it Ready".into()),
            (Some(maas), _) if !maas.is_releasable() => {
                Some(format!("it is {}, so there is nothing to release", machine.status))
            }
            (Some(_), _) if someone_elses => Some("it is another user's, and this account is no admin".into()),
            (None, Some(task)) => Some(format!("Nova has a task under way: {task}")),
            _ => None,
        }
    }
}

fn relabel_refusal(machine: &Machine, estate: &Estate) -> Option<String> {
    match estate.host_of(machine) {
        _ if machine.maas().is_none() => Some("only a MAAS VM has labels to mend".into()),
        None => Some("it is not a VM on a known host".into()),
        Some(_) if !estate.account.admin => Some("MAAS lets only an admin change a zone or pool".into()),
        Some(_) => None,
    }
}

/// What is no longer as the plan showed it.
pub(super) fn difference(item: &Item, now: &Item, analysis: &Analysis) -> Option<String> {
    let (planned, machine) = (&item.machine, &now.machine);
    let owner = |machine: &Machine| analysis.estate.owner_of(machine).map_or("nobody".into(), Text::to_string);
    let same =
        |one: &Finding, other: &Finding| (one.kind, one.rule, one.remedy) == (other.kind, other.rule, other.remedy);
    // Lesser advisories come and go as a batch takes a machine's peers, and the plan did not rest on them.
    let shown = item.findings.iter().enumerate().filter(|(rank, finding)| *rank == 0 || finding.kind != Kind::Advisory);
    let lost = shown.map(|(_, shown)| shown).find(|shown| !now.findings.iter().any(|now| same(shown, now)));
    let mut serious = now.findings.iter().filter(|finding| finding.kind != Kind::Advisory);
    let gained = serious.find(|now| !item.findings.iter().any(|shown| same(shown, now)));
    let same_operation = match (&item.operation, &now.operation) {
        (Operation::Relabel(chosen), Operation::RelabelEither { record, machine }) => {
            chosen == record || chosen == machine
        }
        (planned, now) => planned == now,
    };
    Some(if machine.owner != planned.owner {
        format!("its owner changed from {} to {}", owner(planned), owner(machine))
    } else if machine.status != planned.status {
        format!("its status changed from {} to {}", planned.status, machine.status)
    } else if now.handover > item.handover {
        "it was released or allocated again".into()
    } else if machine.name != planned.name {
        format!("it was renamed {}", machine.name)
    } else if machine.marks != planned.marks || !same_tags(machine, planned) {
        "its marks changed".into()
    } else if machine.host != planned.host || label(machine) != label(planned) || now.place != item.place {
        format!("its place changed; it is now {}", whereabouts(&analysis.estate, machine))
    } else if !same_operation {
        "its host's place changed".into()
    } else if let Some(finding) = lost {
        format!("its finding ({}) no longer holds", finding.rule)
    } else if let Some(finding) = gained {
        format!("it has a new finding: {}", finding.evidence)
    } else if now.tracked && !item.tracked {
        "an orchestrator now tracks it".into()
    } else {
        return None;
    })
}

/// MAAS lists tags in any order.
fn same_tags(one: &Machine, other: &Machine) -> bool {
    one.tags.len() == other.tags.len() && one.tags.iter().all(|tag| other.tags.contains(tag))
}
