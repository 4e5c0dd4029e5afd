//! Matches exports and marks to the machines of one estate, and decides what is a stray.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::claim::{Claim, Doubt, Tracking};
use super::claims::Absent;
use super::export::{Coverage, Entry, Export, Key, Resource, Role, Scope, Tracker};
use super::marks::{JujuMark, Mark};
use super::plans::Plans;
use crate::estate::{Estate, Machine, Text};

pub struct Joined {
    pub claims: HashMap<Text, Claim>,
    /// For each export, whether it lists any machine here.
    pub matched: Vec<bool>,
    pub absent: Vec<Absent>,
}

/// An entry, and the position of its export.
type Listing<'a> = (usize, &'a Arc<Entry>);

struct Join<'a> {
    estate: &'a Estate,
    exports: &'a [&'a Export],
    by_id: HashMap<&'a str, Vec<Listing<'a>>>,
    by_name: HashMap<&'a str, Vec<Listing<'a>>>,
    /// By model name or UUID, and number.
    by_number: HashMap<(&'a str, &'a str), Vec<Listing<'a>>>,
    /// The Juju exports by model name.
    models: HashMap<&'a str, Vec<usize>>,
    /// For each export, the model's UUID. Status output lacks it, but the machines that it lists carry it.
    uuids: Vec<Option<&'a Text>>,
    /// The exports that list a server of a cluster, by its mark and its project.
    clusters: HashMap<(Text, Option<&'a Text>), Vec<usize>>,
    plans: Vec<(usize, &'a Plans)>,
}

pub fn join(exports: &[&Export], estate: &Estate) -> Joined {
    let join = Join::new(exports, estate);
    let mut matched = vec![false; exports.len()];
    let claim = |machine: &Arc<Machine>| Some((machine.id.clone(), join.claim(machine, &mut matched)?));
    let claims = estate.machines.iter().filter_map(claim).collect();

    let mut absent = Vec::new();
    for (export, _) in exports.iter().zip(&matched).filter(|(_, matched)| **matched && estate.is_complete()) {
        for entry in export.entries.iter().filter(|entry| join.suits(entry) && !entry.is_leaving) {
            let gone = entry.id().filter(|id| estate.position(id).is_none());
            absent.extend(gone.map(|id| Absent {
                id: id.clone(),
                file: export.file.clone(),
                claim: Claim::new(Arc::clone(entry), Tracking::Listed),
            }));
        }
    }
    Joined { claims, matched, absent }
}

impl<'a> Join<'a> {
    fn new(exports: &'a [&'a Export], estate: &'a Estate) -> Join<'a> {
        let mut join = Join {
            estate,
            exports,
            by_id: HashMap::new(),
            by_name: HashMap::new(),
            by_number: HashMap::new(),
            models: HashMap::new(),
            uuids: exports.iter().map(|export| model_uuid(export, estate)).collect(),
            clusters: HashMap::new(),
            plans: Vec::new(),
        };
        for (position, export) in exports.iter().enumerate() {
            match &export.scope {
                // Model names repeat across clouds.
                Scope::Model(_) if is_elsewhere(export, estate) => continue,
                Scope::Model(model) => join.models.entry(model).or_default().push(position),
                Scope::Clusters(plans) => join.plans.push((position, plans)),
                Scope::Resources => {}
            }
            for entry in &export.entries {
                if join.suits(entry) {
                    join.index(position, entry);
                }
            }
        }
        join
    }

    fn suits(&self, entry: &Entry) -> bool {
        entry.cloud.is_none_or(|cloud| cloud == self.estate.kind())
    }

    fn index(&mut self, export: usize, entry: &'a Arc<Entry>) {
        match &entry.key {
            Key::Id(id) => self.by_id.entry(id).or_default(),
            Key::Name(name) => self.by_name.entry(name).or_default(),
            Key::Number { model, number } => self.by_number.entry((model, number)).or_default(),
        }
        .push((export, entry));
        let machine = entry.id().and_then(|id| self.estate.machine(id));
        if let Some((machine, mark)) = machine.zip(entry.tracker.cluster_mark()) {
            let exports = self.clusters.entry((mark, machine.owner.as_ref())).or_default();
            if exports.last() != Some(&export) {
                exports.push(export);
            }
        }
    }

    fn claim(&self, machine: &'a Machine, matched: &mut [bool]) -> Option<Claim> {
        let mark = Mark::on(machine);
        let juju = JujuMark::on(machine);
        let by_id = self.by_id.get(machine.id.as_str()).into_iter().flatten().copied();
        let (stale, mut listings): (Vec<_>, Vec<_>) =
            by_id.partition(|(_, entry)| juju.is_some_and(|mark| mark.contradicts(entry)));
        let mut uuids = listings.iter().filter_map(|(export, _)| self.uuids[*export]);
        let model_uuid = juju.and_then(|mark| mark.uuid).or_else(|| uuids.next());
        listings.extend(self.numbered(juju, model_uuid, &listings));

        let mut tracking = Tracking::Listed;
        if listings.is_empty() && juju.is_none() {
            listings.extend(self.named(machine, mark));
            tracking = Tracking::Named;
        }
        for (export, _) in listings.iter().chain(&stale) {
            matched[*export] = true;
        }
        listings.sort_by_key(|(export, entry)| (precedence(entry), Reverse(self.exports[*export].taken)));

        let marked = || mark.map(|mark| Arc::new(mark.entry(machine)));
        let mut claim = match (listings.first(), stale.first()) {
            (Some(&listing), _) => self.listed(listing, tracking),
            (None, Some((export, entry))) => {
                let (file, was) = (self.exports[*export].file.clone(), entry.tracker.to_string().into());
                Claim::new(marked()?, Tracking::Reused { file, was })
            }
            (None, None) => Claim::new(marked()?, self.unlisted(machine, mark?)),
        };
        claim.others.extend(listings.iter().skip(1).map(|(_, entry)| Arc::clone(entry)));
        // Juju's marks still count where they add to the exports: a controller must be known as one.
        if juju.is_some_and(|mark| claim.juju_number(None).is_none() || mark.is_controller) && !listings.is_empty() {
            claim.others.extend(marked());
        }
        claim.model_uuid = model_uuid.cloned();
        Some(claim)
    }

    /// The entries that know the machine only by its Juju number.
    fn numbered(&self, mark: Option<JujuMark<'a>>, uuid: Option<&'a Text>, known: &[Listing<'a>]) -> Vec<Listing<'a>> {
        let listed = known.iter().find_map(|(_, entry)| match &entry.tracker {
            Tracker::Juju { model, number, .. } => Some((Some(model.as_str()), number.as_deref())),
            _ => None,
        });
        let Some((model, Some(number))) = listed.or(mark.map(|mark| (mark.model, mark.number))) else {
            return Vec::new();
        };
        let keys = model.into_iter().chain(uuid.map(Text::as_str));
        let listings = keys.filter_map(|model| self.by_number.get(&(model, number))).flatten().copied();
        listings.filter(|(export, _)| !differ(self.uuids[*export], uuid)).collect()
    }

    /// The entries that know the machine only by name, unless it is marked as another cluster's.
    fn named(&self, machine: &Machine, mark: Option<Mark>) -> impl Iterator<Item = Listing<'a>> {
        let listings = self.by_name.get(machine.name.as_str()).into_iter().flatten().copied();
        listings.filter(move |(_, entry)| match mark {
            Some(Mark::OpenStackCluster { name, .. }) => entry.tracker.cluster_mark().is_some_and(|own| own == name),
            _ => true,
        })
    }

    fn listed(&self, (export, entry): Listing, tracking: Tracking) -> Claim {
        let mut claim = Claim::new(Arc::clone(entry), tracking);
        if let Some(lineage) = &entry.lineage {
            let own_first = self.plans.iter().sorted_by_key(|(position, _)| *position != export);
            let traced =
                lineage.trace(entry.requirements.as_deref(), &own_first.map(|(_, plans)| *plans).collect_vec());
            (claim.requirements, claim.zone_in_doubt) = (Some(Arc::new(traced.requirements)), traced.zone_in_doubt);
        }
        claim
    }

    /// The tracking of a marked machine that no export lists.
    fn unlisted(&self, machine: &'a Machine, mark: Mark) -> Tracking {
        let judge = |export: usize, is_same: bool| {
            let export = self.exports[export];
            let doubt = if is_same { self.doubt(export, machine) } else { Some(Doubt::MaybeAnotherModel) };
            (export, doubt)
        };
        let verdicts = match mark {
            Mark::Juju(JujuMark { uuid, model, .. }) => {
                let candidates = match model {
                    Some(model) => self.models.get(model).cloned().unwrap_or_default(),
                    None => self.uuids.iter().positions(|own| own.is_some() && *own == uuid).collect(),
                };
                let candidates = candidates.into_iter().filter(|&export| !differ(self.uuids[export], uuid));
                candidates.map(|export| judge(export, uuid.is_some() && self.uuids[export] == uuid)).collect_vec()
            }
            // A bastion has no Machine, so a list of Machines rightly lacks it.
            Mark::OpenStackCluster { name, role } if role != Role::Bastion && !self.clusters.is_empty() => {
                let exports = self.clusters.get(&(name.into(), machine.owner.as_ref()));
                exports.into_iter().flatten().map(|&export| judge(export, true)).collect()
            }
            _ => Vec::new(),
        };
        match verdicts.into_iter().max_by_key(|(export, doubt)| (doubt.is_none(), export.taken)) {
            None => Tracking::Marked,
            Some((export, None)) => Tracking::Stray { file: export.file.clone(), taken: export.taken },
            Some((export, Some(doubt))) => Tracking::Unlisted { file: export.file.clone(), doubt },
        }
    }

    /// Why the export's lack of the machine proves nothing, if it does not.
    fn doubt(&self, export: &Export, machine: &Machine) -> Option<Doubt> {
        let held = machine.held_since.map(|since| since.as_second().saturating_sub(self.estate.clock_skew_seconds));
        match (held, export.coverage) {
            (Some(held), _) if held >= export.taken.as_second() => Some(Doubt::NewerThanExport),
            (_, Coverage::Undeclared) => Some(Doubt::NotDeclaredComplete),
            (_, Coverage::Cut) => Some(Doubt::CutShort),
            (None, Coverage::Complete) => Some(Doubt::AgeUnknown),
            (Some(_), Coverage::Complete) => None,
        }
    }
}

/// The one UUID that the export's machines carry. Machines that have changed hands have no say.
fn model_uuid<'a>(export: &Export, estate: &'a Estate) -> Option<&'a Text> {
    let Scope::Model(_) = export.scope else { return None };
    let uuid = |entry: &Arc<Entry>| {
        let mark = JujuMark::on(estate.machine(entry.id()?)?)?;
        mark.uuid.filter(|_| !mark.contradicts(entry))
    };
    export.entries.iter().filter_map(uuid).all_equal_value().ok()
}

/// Whether the export has machines, and none of them is in this estate.
fn is_elsewhere(export: &Export, estate: &Estate) -> bool {
    let mut ids = export.entries.iter().filter_map(|entry| entry.id()).peekable();
    ids.peek().is_some() && ids.all(|id| estate.position(id).is_none())
}

fn differ(one: Option<&Text>, other: Option<&Text>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

/// Terraform drives Juju, and knows the directive that a status leaves out. Whoever deploys a VM outranks its maker.
fn precedence(entry: &Entry) -> u8 {
    match entry.tracker {
        _ if entry.is(Resource::JujuMachine) => 0,
        Tracker::Juju { .. } | Tracker::ClusterApi { .. } => 1,
        _ if entry.expects_deployment() => 2,
        _ => 3,
    }
}
