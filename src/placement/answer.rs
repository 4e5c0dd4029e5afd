//! What a query returns.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::Refusal;
use crate::estate::words::{counted, few, size};
use crate::estate::{Estate, Grid, Host, Machine, Place, Text, VCPU, quantity};

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Fits,
    /// The cloud would answer with another zone, pool or machine than was asked for.
    Misplaced,
    NoFit,
    /// The cloud would refuse the request.
    Invalid,
    /// It depends on something that cannot be seen.
    #[default]
    Unknown,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Verdict::Fits => "FITS",
            Verdict::Misplaced => "WOULD BE MISPLACED",
            Verdict::NoFit => "NO FIT",
            Verdict::Invalid => "INVALID",
            Verdict::Unknown => "UNKNOWN",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Answer {
    pub source: Text,
    pub verdict: Verdict,
    pub headline: Text,
    /// The system ids of the matching Ready machines, in MAAS's order.
    pub machines: Vec<Text>,
    /// The hosts that could take the first new VM.
    pub hosts: Vec<Text>,
    /// Fewer than were asked for when the rest do not fit.
    pub picks: Vec<Pick>,
    /// How many more would fit as asked, after the picks. Zero when not all of them fit.
    pub more: usize,
    pub funnels: Vec<Funnel>,
    /// Warnings come first.
    pub notes: Vec<Note>,
    /// The smallest changes that would make it fit.
    pub nearest: Vec<Text>,
    /// Commands that cannot stray, in the order in which to run them.
    pub commands: Vec<Text>,
    /// The word of the request that an error is about.
    pub culprit: Option<Text>,
    #[serde(skip)]
    pub(super) spots: Vec<Spot>,
    #[serde(skip)]
    pub(super) knows_room: bool,
}

/// One machine of the request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pick {
    /// The id and name of the existing machine that is used. A new VM has neither.
    pub machine: Option<Text>,
    pub name: Option<Text>,
    /// The hosts that a new VM may land on.
    pub hosts: Arc<[Text]>,
    /// As the cloud would report it. `None` when it depends on which host is taken.
    pub zone: Option<Text>,
    /// The one of `pools`, if there is just one.
    pub pool: Option<Text>,
    pub pools: Arc<[Text]>,
    pub as_asked: bool,
}

/// How many candidates are left after each condition.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Funnel {
    pub label: Text,
    pub start: usize,
    pub steps: Vec<(Text, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub warning: bool,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Fits,
    /// The cloud may use it, but it is not where the request asked to be.
    Elsewhere,
    No,
}

/// A host, or a matching Ready machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HostRow {
    pub name: Text,
    pub place: Text,
    pub fit: Fit,
    pub text: Text,
}

/// What was found out about one host or Ready machine, before any of it is put into words.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spot {
    pub subject: Subject,
    pub fit: Fit,
    /// How many it could take, had the request named its zone and pool.
    pub room: usize,
    pub refusal: Option<Refusal>,
}

/// A position in the estate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Host(usize),
    Machine(usize),
}

pub(super) fn place_of_host(host: &Host) -> Place<'_> {
    Place { zone: Some(&host.zone), pools: &host.pools }
}

/// Nova's are the names of the compute services, one of which may have many nodes.
pub(super) fn host_names<'a>(hosts: impl Iterator<Item = &'a Host>) -> Vec<Text> {
    hosts.map(|host| host.compute().map_or(&host.name, |compute| &compute.service)).unique().cloned().collect()
}

impl Subject {
    fn locate(self, estate: &Estate) -> Option<(&Text, Place<'_>)> {
        match self {
            Subject::Host(at) => estate.hosts.get(at).map(|host| (&host.name, place_of_host(host))),
            Subject::Machine(at) => estate.machines.get(at).map(|machine| (&machine.name, estate.place_of(machine))),
        }
    }
}

impl Spot {
    fn row(&self, estate: &Estate) -> Option<HostRow> {
        let (name, place) = self.subject.locate(estate)?;
        let text = match (self.subject, &self.refusal) {
            (Subject::Machine(at), _) => {
                let machine = estate.machines.get(at)?;
                format!("Ready, {}, {}", quantity(VCPU, machine.cores), size(machine.memory_mib))
            }
            (Subject::Host(_), None) => format!("has room for {}", self.room),
            (Subject::Host(_), Some(refusal)) if self.room == 0 => refusal.to_string(),
            (Subject::Host(_), Some(refusal)) => format!("has room for {}, but {refusal}", self.room),
        };
        Some(HostRow { name: name.clone(), place: place.to_string().into(), fit: self.fit, text: text.into() })
    }
}

impl Answer {
    /// For a source that could not be asked.
    pub fn unknown(source: &Text, reason: &str) -> Answer {
        Answer { source: source.clone(), headline: reason.into(), ..Answer::default() }
    }

    /// Matching Ready machines, then every host, best first. `estate` is the one that was asked.
    pub fn rows<'a>(&'a self, estate: &'a Estate) -> impl Iterator<Item = HostRow> + 'a {
        let shown = self.spots.iter().filter(|spot| matches!(spot.subject, Subject::Host(_)) || spot.fit != Fit::No);
        shown.filter_map(|spot| spot.row(estate))
    }

    /// How many such machines each cell of the grid could take, whichever zone and pool the request names.
    /// Empty when that is not known.
    pub fn room(&self, estate: &Estate, grid: &Grid) -> Vec<usize> {
        if !self.knows_room {
            return Vec::new();
        }
        let mut cells = vec![0usize; grid.cells.len()];
        for spot in self.spots.iter().filter(|spot| spot.room > 0) {
            for cell in spot.subject.locate(estate).into_iter().flat_map(|(_, place)| grid.cells_at(place)) {
                cells[cell] = cells[cell].saturating_add(spot.room);
            }
        }
        cells
    }

    /// The picks, with like ones on one line.
    pub fn picks_summary(&self) -> Vec<Text> {
        let kind = |pick: &Pick| (pick.machine.is_some(), pick.zone.clone(), pick.pools.clone(), pick.as_asked);
        let groups = self.picks.iter().into_group_map_by(|pick| kind(pick));
        let line = |picks: &Vec<&Pick>| {
            let first = picks.first()?;
            let what = match first.machine {
                Some(_) => match picks.iter().filter_map(|pick| pick.name.as_ref()).unique().collect_vec() {
                    names if names.len() == picks.len() => few(names),
                    names => format!("{} on {}", picks.len(), few(names)),
                },
                None => {
                    let sets = picks.iter().map(|pick| &pick.hosts).dedup_by(|a, b| Arc::ptr_eq(a, b));
                    format!(
                        "{} on {}",
                        counted(picks.len(), "new VM"),
                        few(sets.flat_map(|hosts| hosts.iter()).unique())
                    )
                }
            };
            let remark = if first.as_asked { "" } else { ", not as asked" };
            Some(format!("{what}: {}{remark}", first.place()).into())
        };
        self.picks.iter().map(kind).unique().filter_map(|kind| line(groups.get(&kind)?)).collect()
    }
}

impl Pick {
    pub(super) fn existing(machine: &Machine, zone: Option<&Text>, pools: &[Text], as_asked: bool) -> Pick {
        Pick {
            machine: Some(machine.id.clone()),
            name: Some(machine.name.clone()),
            hosts: Arc::default(),
            zone: zone.cloned(),
            pool: pools.iter().exactly_one().ok().cloned(),
            pools: pools.into(),
            as_asked,
        }
    }

    pub(super) fn new_vm(hosts: &[&Host], zone: Option<&Text>, as_asked: bool) -> Pick {
        let pools: Arc<[Text]> = hosts.iter().flat_map(|host| &host.pools).unique().sorted().cloned().collect();
        Pick {
            machine: None,
            name: None,
            hosts: host_names(hosts.iter().copied()).into(),
            zone: zone.or(hosts.iter().map(|host| &host.zone).all_equal_value().ok()).cloned(),
            pool: pools.iter().exactly_one().ok().cloned(),
            pools,
            as_asked,
        }
    }

    /// `zone east, pool dev`, with whatever is certain.
    pub fn place(&self) -> String {
        let zone = self.zone.as_ref().map_or("the host's zone".into(), |zone| format!("zone {zone}"));
        match &*self.pools {
            [] => zone,
            [pool] => format!("{zone}, pool {pool}"),
            pools => format!("{zone}, pools {}", few(pools)),
        }
    }
}

impl std::fmt::Display for Funnel {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.start)?;
        self.steps.iter().try_for_each(|(condition, left)| write!(f, " → {condition} {left}"))
    }
}
