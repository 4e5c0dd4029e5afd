//! A finding's evidence, and the rules that could not run.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::page::Page;
use super::theme::PLAIN;
use super::words::few;
use crate::estate::words::counted;
use crate::estate::{Policy, Text, quantity};
use crate::findings::{
    AskedBy, Axis, Facts, Finding, LabelDoubt, Location, Members, PlaceDoubt, Repeat, RepeatCause, Rule, Unchecked,
    Wanted, Warning,
};
use crate::intent::{Across, Tracker};

impl Page<'_> {
    pub fn evidence(&mut self, finding: &Finding) {
        let (style, symbol) = self.theme.kind(finding.kind);
        self.hang([style.of(format!("{symbol} {}  ", finding.word()))], PLAIN, &finding.evidence());
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Finding { source, kind, rule, id, name, facts, remedy, .. } = self;
        let fields = json!({
            "source": source, "kind": kind, "rule": rule, "id": id, "name": name, "evidence": self.evidence(),
            "facts": facts, "remedy": remedy,
        });
        fields.serialize(serializer)
    }
}

/// The kind and the evidence, for a log or a comment.
impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.word(), self.evidence())
    }
}

impl Finding {
    pub fn evidence(&self) -> String {
        match &self.repeat {
            Some(repeat) => format!("{} {repeat}", self.what_was_seen()),
            None => self.what_was_seen(),
        }
    }

    fn what_was_seen(&self) -> String {
        match &*self.facts {
            Facts::Request { asked_by, wanted, actual, doubt } => {
                let asker = match asked_by {
                    AskedBy::Orchestrator(orchestrator) => format!("{orchestrator} asked"),
                    AskedBy::PolicyRule(name) => format!("Rule '{name}' asks"),
                };
                let doubt = doubt.as_ref().map(|doubt| format!(" {doubt}")).unwrap_or_default();
                format!("{asker} for {wanted}. It is {actual}.{doubt}")
            }
            Facts::Spread { policy_rule, wanted, actual } => format!(
                "Rule '{policy_rule}' spreads {} over {}, so each may have {}. {} has {}: {actual}.",
                counted(wanted.machines, "machine"),
                counted(wanted.places, wanted.across.noun()),
                wanted.most_in_one,
                actual.place,
                actual.count,
            ),
            Facts::Pin { wanted, actual } => format!("Pinned to {wanted}. It is {actual}."),
            Facts::ServerGroup { group, wanted, actual, hosts, moved } => {
                let places = actual.iter().map(|members| format!("{members} on {}", members.place)).join("; ");
                let fault = match wanted {
                    Policy::Affinity | Policy::SoftAffinity => format!("is split over {hosts} hosts: {places}"),
                    Policy::AntiAffinity { per_host: most @ 2.. } => {
                        format!("allows {most} on a host, and has {places}")
                    }
                    Policy::AntiAffinity { .. } | Policy::SoftAntiAffinity => format!("has {places}"),
                };
                let moves = moved.iter().map(|moved| format!(" {} moved from {}.", moved.name, moved.from)).join("");
                format!("The {} group {group} {fault}.{moves}", wanted.name())
            }
            Facts::Flavor { flavor, actual, refusal, .. } => {
                format!("Its host does not suit flavor {flavor}: {} {refusal}.", host(actual))
            }
            Facts::Tenant { wanted, actual, refusal, is_enforced } => {
                let doubt = if *is_enforced { "" } else { " The scheduler may not enforce that." };
                format!("Its host is not for project {}: {} {refusal}.{doubt}", wanted.project, host(actual))
            }
            Facts::Label { axis, wanted, actual, doubt } => {
                let (own, host) = (few(axis.of(actual.place())), host(actual));
                match doubt {
                    None => format!("Labelled {axis} {own}, but it runs on {host} in {wanted}."),
                    Some(LabelDoubt::HostMachineAgrees) => format!(
                        "Labelled {axis} {own}, like the machine that it runs on. The VM host record {host} says {wanted}."
                    ),
                    Some(LabelDoubt::HostRecordUnset) => {
                        format!("Labelled {axis} {own}. Nobody has set the {axis} of its VM host {host}.")
                    }
                }
            }
            Facts::HostRecord { wanted, actual } => {
                format!("This machine is in {wanted}, but its VM host record {} says {}.", host(actual), actual.place())
            }
            Facts::ZoneChanged { wanted, actual } if self.rule == Rule::ZoneDrift => {
                format!("Juju took it in {wanted}. It is now {actual}.")
            }
            Facts::ZoneChanged { wanted, actual } => {
                format!(
                    "It migrated from {wanted}, and is now {actual}. This Nova does not show whether it was pinned."
                )
            }
            Facts::NotInExport { tracker, file, doubt } => {
                let (marks, owner) = match tracker {
                    Tracker::ClusterApi { cluster, .. } => {
                        (format!("It is in a security group of Cluster API cluster {cluster}."), "cluster")
                    }
                    Tracker::Juju { .. } | Tracker::Terraform { .. } => {
                        (format!("It was created as {tracker}."), "model")
                    }
                };
                match doubt {
                    None => format!("{marks} That {owner} no longer lists it in {file}."),
                    Some(doubt) => format!("{marks} {file} does not list it. It may still be in use, because {doubt}."),
                }
            }
            Facts::Failed { status, fault: None } => format!("Its status is {status}."),
            Facts::Failed { status, fault: Some(fault) } => format!("Its status is {status}: {fault}"),
            Facts::Stuck { status, task: None, .. } if *status == "VERIFY_RESIZE" => {
                "Its resize or cold migration has not been confirmed for over a day. It takes room on both hosts."
                    .into()
            }
            Facts::Stuck { status, task: None, .. } => {
                format!("It has been {status} for longer than that usually takes.")
            }
            Facts::Stuck { status, task: Some(task), .. } => {
                format!("Its task has been {task} for longer than that usually takes. Its status is {status}.")
            }
            Facts::Host { zone, health, vms: 0 } => format!("This host in {zone} is {health}. It is empty."),
            Facts::Host { zone, health, vms } => {
                format!("This host in {zone} is {health}. It has {}.", counted(vms, "VM"))
            }
            Facts::HostOut { host, state } => format!("Its host {host} is {}.", state.obstacle().unwrap_or_default()),
            Facts::Gone { tracker, file } => {
                format!("{} has no such machine, but {file} lists it as {tracker}.", self.source)
            }
            Facts::NotDeployed { tracker, status } => {
                format!("It is {status} and not deployed, but is listed as {tracker}.")
            }
            Facts::TwoTrackers { file, outdated, tracker } => {
                format!("It is now {tracker}. {file} still has its id for {outdated}.")
            }
            Facts::Deposed { tracker } => {
                format!("It is the old, deposed object of {tracker}. The next apply destroys it.")
            }
            Facts::Together { group, members, across: Across::Hosts, place } => {
                format!("All {members} machines of {group} run on {place}.")
            }
            Facts::Together { group, members, across: Across::Zones, place } => {
                format!("All {members} machines of {group} are in zone {place}.")
            }
            Facts::OddPool { group, peers, wanted, actual } => {
                let own =
                    if actual.pools.is_empty() { "no pool".into() } else { format!("pool {}", few(&actual.pools)) };
                format!("It is in {own}. The other {peers} machines of {group} are in {}.", few(&wanted.pools))
            }
            Facts::SameName { tracked: Some(id), .. } => {
                format!("It has the same name as server {id}, which an export lists.")
            }
            Facts::SameName { servers, tracked: None } => format!("{servers} servers in its project have this name."),
            Facts::LeftOverVm { host } => {
                format!(
                    "It is Ready but was never commissioned. A dry-run allocate leaves such VMs. It takes room on {host}."
                )
            }
            Facts::Allocation { host, resources } => {
                let held = amounts(resources);
                format!("Placement holds {held} on {host} for this id. Nova has no such server or open migration.")
            }
            Facts::OldAllocation { host, resources, actual_host, .. } => {
                let actual = actual_host.as_deref().unwrap_or("no host");
                format!("It is on {actual}, but Placement still holds {} for it on {host}.", amounts(resources))
            }
            Facts::NoAllocation { host, .. } => {
                format!("Placement holds nothing for it on its host {host}, so the scheduler can overfill that host.")
            }
            Facts::SoftDeleted { host, resources } => {
                format!("It is soft-deleted, and still holds {} on {host}.", amounts(resources))
            }
            Facts::UnmappedHost { host, is_enabled } => format!(
                "Host {host} has a compute service and a resource provider, but Nova lists no hypervisor for it. So it \
                 is not mapped to a cell, and a boot fails if the scheduler chooses it.{}",
                if *is_enabled { "" } else { " It is disabled for now." }
            ),
            Facts::StaleProvider { host, provider, node } => format!(
                "Host {host} has UUID {node} in Nova, but its resource provider has {provider}. The scheduler cannot \
                 use this host."
            ),
            Facts::NoKnownOwner { .. } => NO_KNOWN_OWNER.into(),
        }
    }
}

pub(super) const NO_KNOWN_OWNER: &str =
    "Not managed by Juju, Cluster API or Terraform, as far as the given files show.";

fn amounts(resources: &BTreeMap<Text, u64>) -> String {
    resources.iter().map(|(class, amount)| quantity(class, *amount)).join(", ")
}

fn host(location: &Location) -> &str {
    location.host.as_ref().map_or("its host", Text::as_str)
}

impl Display for Wanted {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let named = [(Axis::Zone, &self.zones), (Axis::Pool, &self.pools)].into_iter().filter(|(_, it)| !it.is_empty());
        write!(f, "{}", named.map(|(axis, names)| format!("{axis} {}", names.iter().join(" or "))).join(", "))
    }
}

/// `on HOST in ZONE / POOL`.
impl Display for Location {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (&self.host, &self.zone) {
            (Some(host), _) => write!(f, "on {host} in {}", self.place()),
            (None, Some(_)) => write!(f, "in {}", self.place()),
            (None, None) => f.write_str("on no host"),
        }
    }
}

impl Display for Members {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.names.iter().join(", "))?;
        if self.count > self.names.len() { write!(f, " and {} more", self.count - self.names.len()) } else { Ok(()) }
    }
}

impl Display for PlaceDoubt {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            PlaceDoubt::MatchedByName => write!(f, "The export has only its name, so this may be another machine."),
            PlaceDoubt::MaybeReused => write!(f, "The export may be about an earlier use of this machine."),
            PlaceDoubt::DeploymentChanged => write!(f, "Its deployment has changed since the machine was made."),
            PlaceDoubt::PlacedByName => {
                write!(f, "It was already outside that when Juju took it, so someone probably chose it by name.")
            }
            PlaceDoubt::NoSuchPlace { axis, name } => write!(f, "This cloud has no {axis} {name}."),
            PlaceDoubt::HostMachineIsThere { axis, name } => {
                write!(f, "The machine that it runs on is in {axis} {name}, so the VM host record may be wrong.")
            }
            PlaceDoubt::HostRecordUnset { axis, name } => {
                write!(f, "It is labelled {name}, and nobody has set the {axis} of its VM host.")
            }
        }
    }
}

impl Display for Repeat {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.releases {
            1 => write!(f, "This is a loop: {} was released for the same reason. ", self.released)?,
            releases => write!(f, "This is a loop: {releases} releases have not fixed it. ")?,
        }
        f.write_str(match self.cause {
            RepeatCause::ComposedInDefaultZone => "MAAS puts every VM that it composes in zone default.",
            RepeatCause::ComposedInAnyPool => {
                "When no Ready machine matches, MAAS composes a VM in any pool with room."
            }
            RepeatCause::RequestIgnoresPolicy => "The request does not ask for what the policy wants.",
            RepeatCause::RequestAllowsPlace => "The request that reaches the cloud still allows this place.",
            RepeatCause::SameRequest => "The same request gets the same answer.",
        })
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Warning::Loop { names } => write!(f, "a loop: {} came back misplaced after a release", few(names))?,
            Warning::PoolEmpty { pool, .. } => write!(f, "pool {pool} has run out of Ready machines")?,
            Warning::PoolRunningOut { pool, left, taken, minutes, .. } => {
                let left = counted(left, "Ready machine");
                write!(f, "pool {pool} is running out: {left} left, {taken} taken in {minutes} minutes")?
            }
        }
        f.write_str(match self {
            Warning::PoolEmpty { composes_elsewhere: true, .. } => "; MAAS may now compose VMs outside it",
            Warning::PoolRunningOut { composes_elsewhere: true, .. } => "; MAAS may then compose VMs outside it",
            _ => "",
        })
    }
}

impl Display for Unchecked {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Unchecked::HostsHidden => write!(f, "this account cannot see hosts"),
            Unchecked::MachinesUnread => write!(f, "some machines are unread or hidden, so none can be called gone"),
            Unchecked::AllocationsUnread => write!(f, "Placement's allocations could not be compared with the servers"),
            Unchecked::NoRequests => {
                write!(f, "MAAS does not record what was requested; give a policy or an export with --intent")
            }
            Unchecked::NoCompleteExport => {
                write!(f, "finding strays needs a whole export from Juju or Cluster API, and --intent-complete")
            }
            Unchecked::NoSchedulerSettings => {
                write!(f, "without the scheduler's settings this gives only advisories; give --nova-conf")
            }
            Unchecked::NovaTooOld { microversion, needed } => {
                write!(f, "Nova shows pinned zones from microversion 2.{needed}, and this one has 2.{microversion}")
            }
        }
    }
}
