//! Matches the exports' entries and the marks on the cloud to the machines of one estate.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use itertools::Itertools;

use super::absent::{self, Absent};
use super::claim::{Claim, Outdated, Tracking, is_same_resource_kind};
use super::export::{Entry, Export, Health, Key, Resource, Role, Scope, Tracker};
use super::marks::{JujuMark, Mark};
use super::roster::Roster;
use super::stray;
use super::templates::Templates;
use crate::estate::{Estate, Machine, Text};

pub struct Matches {
    pub claims: HashMap<Text, Claim>,
    /// For each export, whether it lists any machine here.
    pub matched: Vec<bool>,
    pub absent: Vec<Absent>,
}

/// The position of an export, and one of its entries.
type Listing<'a> = (usize, &'a Arc<Entry>);

#[derive(Default)]
struct Index<'a> {
    exports: &'a [&'a Export],
    by_id: HashMap<&'a str, Vec<Listing<'a>>>,
    by_name: HashMap<&'a str, Vec<Listing<'a>>>,
    /// By model name or UUID, and number.
    by_number: HashMap<(&'a str, &'a str), Vec<Listing<'a>>>,
    /// By `host_key`.
    by_manual_host: HashMap<String, Vec<Listing<'a>>>,
    /// For each export of a Juju model that has machines here.
    models: HashMap<usize, &'a Roster<'a>>,
    /// By export and cluster, the ids of the control-plane machines that are up.
    control_planes: HashMap<(usize, Text), Vec<&'a Text>>,
    templates: Vec<(usize, &'a Templates)>,
}

pub fn match_all(exports: &[&Export], estate: &Estate) -> Matches {
    let rosters = exports.iter().map(|export| Roster::all(export, estate)).collect_vec();
    let index = Index::new(exports, &rosters, estate);
    let mut matched = vec![false; exports.len()];
    let claim = |machine: &Arc<Machine>| Some((machine.id.clone(), index.claim(machine, &mut matched)?));
    let mut claims: HashMap<_, _> = estate.machines.iter().filter_map(claim).collect();

    let with_rosters = exports.iter().zip(&rosters).filter(|_| estate.is_complete());
    let absent = with_rosters.flat_map(|(export, rosters)| absent::find(export, rosters, estate)).collect();

    let is_unlisted = |machine: &&Machine| {
        let is_only_marked = |claim: &Claim| claim.tracking == Tracking::Marked && claim.outdated.is_empty();
        claims.get(&machine.id).is_some_and(is_only_marked) && !index.by_name.contains_key(machine.name.as_str())
    };
    let unlisted = estate.machines.iter().map(AsRef::as_ref).filter(is_unlisted).collect_vec();
    for (machine, tracking) in stray::judge(&unlisted, &rosters.into_iter().flatten().collect_vec(), estate) {
        claims.entry(machine.id.clone()).and_modify(|claim| claim.tracking = tracking);
    }
    Matches { claims, matched, absent }
}

impl<'a> Index<'a> {
    fn new(exports: &'a [&'a Export], rosters: &'a [Vec<Roster<'a>>], estate: &'a Estate) -> Index<'a> {
        let mut index = Index { exports, ..Index::default() };
        for (position, (export, rosters)) in exports.iter().zip(rosters).enumerate() {
            match &export.scope {
                Scope::Model(_) => index.models.extend(rosters.first().map(|roster| (position, roster))),
                Scope::Clusters(templates) => index.templates.push((position, templates)),
                Scope::Resources => {}
            }
            for roster in rosters {
                index
                    .control_planes
                    .insert((position, roster.model_or_cluster.clone()), roster.control_plane(estate).collect());
            }
            // Model names repeat across clouds, so the numbers of a model that is elsewhere mean nothing here.
            let is_elsewhere = matches!(export.scope, Scope::Model(_))
                && rosters.is_empty()
                && export.entries.iter().any(|entry| entry.id().is_some());
            for entry in export.entries.iter().filter(|entry| entry.may_be_on(estate.kind())) {
                for host in entry.manual_hosts.iter().map(|host| host_key(host)).unique() {
                    index.by_manual_host.entry(host).or_default().push((position, entry));
                }
                match &entry.key {
                    Key::Id(id) => index.by_id.entry(id).or_default(),
                    Key::Name(name) => index.by_name.entry(name).or_default(),
                    Key::Number { .. } if is_elsewhere || !entry.manual_hosts.is_empty() => continue,
                    Key::Number { model, number } => index.by_number.entry((model, number)).or_default(),
                }
                .push((position, entry));
            }
        }
        index
    }

    fn uuid(&self, export: usize) -> Option<&'a Text> {
        self.models.get(&export)?.uuid
    }

    fn certain_uuid(&self, export: usize) -> Option<&'a Text> {
        self.models.get(&export)?.certain_uuid()
    }

    fn claim(&self, machine: &'a Machine, matched: &mut [bool]) -> Option<Claim> {
        let (mark, juju) = (Mark::on(machine), JujuMark::on(machine));
        let (outdated, mut listings) = self.with_id(machine, juju);
        let model_uuid = juju.and_then(|mark| mark.uuid);
        let model_uuid = model_uuid.or_else(|| listings.iter().find_map(|(export, _)| self.certain_uuid(*export)));
        listings.extend(self.with_number(juju, model_uuid, &listings));
        listings.sort_by_key(|(export, entry)| (precedence(entry), Reverse(self.exports[*export].received)));

        let tracking = if listings.is_empty() { Tracking::Named } else { Tracking::Listed };
        if listings.is_empty() && juju.is_none() {
            listings.extend(self.with_name(machine, mark));
        }
        listings.extend(self.added_over_ssh(machine));
        for (export, _) in listings.iter().chain(&outdated) {
            matched[*export] = true;
        }

        let marked = || mark.map(|mark| Arc::new(mark.entry(machine)));
        let mut claim = match listings.first() {
            Some(&listing) => self.listed(listing, tracking, machine),
            None => Claim::new(marked()?, Tracking::Marked),
        };
        claim.others.extend(listings.iter().skip(1).map(|(_, entry)| Arc::clone(entry)));
        // Juju's marks still count where they add to the exports: a controller must be known as one.
        if juju.is_some_and(|mark| claim.juju_number(None).is_none() || mark.is_controller) && !listings.is_empty() {
            claim.others.extend(marked());
        }
        claim.may_be_reused = listings.iter().any(|(export, entry)| {
            let is_unmarked_and_down = juju.is_none() && entry.health == Health::Down;
            self.models.get(export).is_some_and(|model| model.may_be_replaced || is_unmarked_and_down)
        });
        claim.model_uuid = model_uuid.cloned();
        claim.outdated.extend(outdated.into_iter().map(|(export, entry)| Outdated {
            file: self.exports[export].file.clone(),
            entry: Arc::clone(entry),
            model_uuid: self.certain_uuid(export).or(model_uuid.filter(|_| has_same_model(entry, &listings))).cloned(),
        }));
        Some(claim)
    }

    /// The entries with the machine's id: those about an earlier use of it, and the others.
    fn with_id(&self, machine: &Machine, mark: Option<JujuMark>) -> (Vec<Listing<'a>>, Vec<Listing<'a>>) {
        let all = self.by_id.get(machine.id.as_str()).into_iter().flatten().copied();
        let (mut outdated, mut current): (Vec<_>, Vec<_>) =
            all.partition(|(_, entry)| mark.is_some_and(|mark| mark.contradicts(entry)));
        // If several Juju machines list the id, the one whose agent answers holds it, or else the latest.
        let is_juju = |entry: &Entry| matches!(entry.tracker, Tracker::Juju { .. });
        let holders = current.iter().filter(|(_, entry)| is_juju(entry));
        if let Some(&(_, holder)) = holders.max_by_key(|(_, entry)| (entry.health, entry.tracker.juju_number())) {
            outdated.extend(current.extract_if(.., |(_, entry)| is_juju(entry) && !is_same_machine(entry, holder)));
        }
        // If several Terraform resources list the id, one that is not deposed holds it.
        let resources = current.iter().filter(|(_, entry)| matches!(entry.tracker, Tracker::Terraform { .. }));
        if let Some(&(export, holder)) = resources.min_by_key(|(_, entry)| entry.is_deposed) {
            let is_rival = |(own, entry): &mut Listing| {
                *own == export && !Arc::ptr_eq(entry, holder) && is_same_resource_kind(entry, holder)
            };
            outdated.extend(current.extract_if(.., is_rival));
        }
        (outdated, current)
    }

    /// The entries that know the machine only by its Juju number.
    fn with_number(
        &self,
        mark: Option<JujuMark<'a>>,
        uuid: Option<&'a Text>,
        known: &[Listing<'a>],
    ) -> Vec<Listing<'a>> {
        let listed = known.iter().find_map(|(_, entry)| match &entry.tracker {
            Tracker::Juju { model, number, .. } => Some((Some(model.as_str()), number.as_deref())),
            Tracker::ClusterApi { .. } | Tracker::Terraform { .. } => None,
        });
        let Some((model, Some(number))) = listed.or(mark.map(|mark| (mark.model, mark.number))) else {
            return Vec::new();
        };
        let keys = model.into_iter().chain(uuid.map(Text::as_str));
        let listings = keys.filter_map(|model| self.by_number.get(&(model, number))).flatten().copied();
        listings.filter(|(export, _)| self.uuid(*export).zip(uuid).is_none_or(|(one, other)| one == other)).collect()
    }

    /// The entries that know the machine only by name, unless it is marked as another cluster's.
    fn with_name(&self, machine: &Machine, mark: Option<Mark>) -> impl Iterator<Item = Listing<'a>> {
        let listings = self.by_name.get(machine.name.as_str()).into_iter().flatten().copied();
        listings.filter(move |(_, entry)| match mark {
            Some(Mark::OpenStackCluster { name, .. }) => {
                entry.tracker.model_or_cluster().is_some_and(|own| own == name)
            }
            Some(Mark::Juju(_) | Mark::MaasControlPlane { .. }) | None => true,
        })
    }

    fn added_over_ssh(&self, machine: &Machine) -> Vec<Listing<'a>> {
        if self.by_manual_host.is_empty() {
            return Vec::new();
        }
        let hosts = machine.addresses.iter().chain([&machine.name]);
        let listings = hosts.filter_map(|host| self.by_manual_host.get(&host_key(host))).flatten().copied();
        listings.unique_by(|(_, entry)| Arc::as_ptr(entry)).collect()
    }

    fn listed(&self, (export, entry): Listing, tracking: Tracking, machine: &Machine) -> Claim {
        let mut claim = Claim::new(Arc::clone(entry), tracking);
        if let Some(lineage) = &entry.lineage {
            let own_first = self.templates.iter().sorted_by_key(|(position, _)| *position != export);
            let traced = lineage.trace(entry.requirements.as_deref(), &own_first.map(|(_, it)| *it).collect_vec());
            (claim.requirements, claim.zone_in_doubt) = (Some(Arc::new(traced.requirements)), traced.zone_in_doubt);
        }
        if entry.tracker.role() == Some(Role::ControlPlane) {
            let up = entry.tracker.model_or_cluster().and_then(|name| self.control_planes.get(&(export, name)));
            claim.is_only_control_plane = up.into_iter().flatten().all(|id| **id == machine.id);
        }
        claim
    }
}

/// An address in its one standard spelling, or a host name without its domain. A port is dropped.
fn host_key(host: &str) -> String {
    match host.trim_matches(['[', ']']).parse::<IpAddr>().or(host.parse::<SocketAddr>().map(|it| it.ip())) {
        Ok(address) => address.to_string(),
        Err(_) => host.split(['.', ':']).next().unwrap_or(host).to_lowercase(),
    }
}

fn is_same_machine(one: &Entry, other: &Entry) -> bool {
    (one.tracker.model_or_cluster(), one.tracker.juju_number())
        == (other.tracker.model_or_cluster(), other.tracker.juju_number())
}

/// Whether the export that lists the machine rightly, with its agent up, also has this outdated entry.
fn has_same_model(outdated: &Entry, listings: &[Listing]) -> bool {
    let model = |entry: &Entry| match &entry.tracker {
        Tracker::Juju { controller, model, .. } => Some((controller.clone(), model.clone())),
        Tracker::ClusterApi { .. } | Tracker::Terraform { .. } => None,
    };
    listings.iter().any(|(_, entry)| entry.health == Health::Up && model(entry) == model(outdated))
}

/// Terraform drives Juju, and knows the directive that a status leaves out. Whoever deploys a VM comes before
/// whoever only composed it.
fn precedence(entry: &Entry) -> u8 {
    match entry.tracker {
        Tracker::Terraform { resource: Resource::JujuMachine, .. } => 0,
        Tracker::Juju { .. } | Tracker::ClusterApi { .. } => 1,
        Tracker::Terraform { resource: Resource::MaasInstance | Resource::Server, .. } => 2,
        Tracker::Terraform { resource: Resource::MaasVm, .. } => 3,
    }
}
