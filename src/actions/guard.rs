//! What is never written, and what stops a write that was confirmed.

use super::here::same_host;
use super::{Actions, Item, Verb};
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::estate::{CloudKind, Estate, Host, MEMORY, Machine, Phase, Text, label};
use crate::findings::{Finding, Kind};
use crate::intent::Claim;
use crate::live::{Live, Picture};

/// The hosts of one OpenStack source, or why they are not known.
pub(super) struct ComputeHosts {
    source: Text,
    watched: bool,
    estate: Result<std::sync::Arc<Estate>, Text>,
}

impl Actions {
    /// Why this write is refused whatever the user says.
    pub(super) fn refusal(&self, verb: Verb, machine: &Machine, picture: &Picture) -> Option<String> {
        if machine.locked {
            let reason = machine.server().and_then(|server| server.lock_reason.as_ref());
            return Some(reason.map_or("it is locked".into(), |reason| format!("it is locked: {reason}")));
        }
        match verb {
            Verb::Release => self.release_refusal(machine, picture),
            Verb::Relabel => relabel_refusal(machine, &picture.estate),
        }
    }

    fn release_refusal(&self, machine: &Machine, picture: &Picture) -> Option<String> {
        let estate = &picture.estate;
        let someone_elses = !estate.account.admin && machine.owner.as_ref() != Some(&estate.account.user);
        if let Some(host) = estate.host_on(machine) {
            return Some(format!("it is a VM host: it carries {}", host.name));
        }
        if picture.claims.get(&machine.id).is_some_and(Claim::is_controller) {
            return Some("it is a Juju controller".into());
        }
        if let Some(sign) = self.here.sign_on(machine) {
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

    /// Reads every OpenStack source's hosts afresh. With `only`, just where the last read had a host of that name.
    pub(super) async fn compute_hosts(&self, only: Option<&Machine>) -> Vec<ComputeHosts> {
        let mut found = Vec::new();
        for (live, watched) in [(&self.live, true), (&self.unwatched, false)] {
            for (position, source) in live.world().sources.iter().enumerate() {
                if source.kind == CloudKind::OpenStack {
                    let estate = read_hosts(live, position, watched, only).await;
                    found.push(ComputeHosts { source: source.name.clone(), watched, estate });
                }
            }
        }
        found
    }
}

async fn read_hosts(
    live: &Live,
    source: usize,
    watched: bool,
    only: Option<&Machine>,
) -> Result<std::sync::Arc<Estate>, Text> {
    let unread =
        || live.world().sources[source].trouble().map_or("still loading".into(), |trouble| trouble.reason.clone());
    let client = live.client(source).ok_or_else(unread)?;
    match client.estate() {
        Some(estate) if only.is_some_and(|machine| compute_host(&estate, machine).is_none()) => Ok(estate),
        Some(_) => client.reread(&[]).await.map(|reading| reading.estate).map_err(|error| error.message),
        // A refused login is not sent twice.
        None if watched || live.world().sources[source].trouble().is_some() => Err(unread()),
        None => {
            live.read_source(source, &Need::Machines(Vec::new())).await;
            client.estate().ok_or_else(unread)
        }
    }
}

fn compute_host<'a>(estate: &'a Estate, machine: &Machine) -> Option<(usize, &'a Host)> {
    let named = |host: &Host| {
        host.compute().is_some_and(|host| [&host.service, &host.node].iter().any(|name| same_host(name, &machine.name)))
    };
    estate.hosts.iter().enumerate().find(|(_, host)| named(host))
}

impl ComputeHosts {
    /// An error refuses the release of this MAAS machine; a sentence goes into its plan.
    pub(super) fn judge(&self, machine: &Machine) -> Result<Option<String>, String> {
        let source = &self.source;
        let may_run = matches!(machine.phase, Phase::Running | Phase::Stopped);
        let estate = match &self.estate {
            Err(_) if !may_run => return Ok(None),
            Err(reason) if self.watched => {
                return Err(format!("it may be a compute host of {source}, which cannot be read: {reason}"));
            }
            Ok(estate) if estate.nova().is_some_and(|nova| nova.sees_hosts) => estate,
            _ => return Ok(may_run.then(|| format!("Not checked: whether it is a compute host of {source}."))),
        };
        let Some((position, host)) = compute_host(estate, machine) else { return Ok(None) };
        match estate.guests(position).len() {
            0 if host.stocks_of(MEMORY).all(|memory| memory.used == 0) => {
                Ok(Some(format!("It is the compute host {} of {source}, with no servers.", host.name)))
            }
            0 => Err(format!("it is a compute host of {source}, with servers on it")),
            servers => Err(format!("it is a compute host of {source}, with {} on it", counted(servers, "server"))),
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
pub(super) fn difference(item: &Item, machine: &Machine, picture: &Picture, handover: Option<u64>) -> Option<String> {
    let planned = &item.machine;
    let owner = |machine: &Machine| picture.estate.owner_of(machine).map_or("nobody".into(), Text::to_string);
    let same =
        |one: &Finding, other: &Finding| (one.kind, one.rule, one.remedy) == (other.kind, other.rule, other.remedy);
    // Lesser advisories come and go as a batch takes a machine's peers, and the plan did not rest on them.
    let shown = item.findings.iter().enumerate().filter(|(rank, finding)| *rank == 0 || finding.kind != Kind::Advisory);
    let lost = shown.map(|(_, shown)| shown).find(|shown| !picture.review.on(&machine.id).any(|now| same(shown, now)));
    let mut serious = picture.review.on(&machine.id).filter(|finding| finding.kind != Kind::Advisory);
    let gained = serious.find(|now| !item.findings.iter().any(|shown| same(shown, now)));
    let place = picture.estate.place_of(machine).to_string();
    Some(if machine.owner != planned.owner {
        format!("its owner changed from {} to {}", owner(planned), owner(machine))
    } else if machine.status != planned.status {
        format!("its status changed from {} to {}", planned.status, machine.status)
    } else if handover > item.handover {
        "it was released or allocated again".into()
    } else if machine.name != planned.name {
        format!("it was renamed {}", machine.name)
    } else if machine.marks != planned.marks || !same_tags(machine, planned) {
        "its marks changed".into()
    } else if machine.host != planned.host || label(machine) != label(planned) || place != item.place {
        format!("its place changed; it is now {}", crate::estate::whereabouts(&picture.estate, machine))
    } else if let Some(finding) = lost {
        format!("its finding ({}) no longer holds", finding.rule)
    } else if let Some(finding) = gained {
        format!("it has a new finding: {}", finding.evidence)
    } else if picture.claims.get(&machine.id).is_some_and(Claim::is_tracked) && !item.tracked {
        "an orchestrator now tracks it".into()
    } else {
        return None;
    })
}

/// MAAS lists tags in any order.
fn same_tags(one: &Machine, other: &Machine) -> bool {
    one.tags.len() == other.tags.len() && one.tags.iter().all(|tag| other.tags.contains(tag))
}
