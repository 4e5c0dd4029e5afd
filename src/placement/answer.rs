//! What a query returns.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSetExt;
use itertools::Itertools;
use serde::Serialize;

use super::funnel::Funnel;
use super::note::Note;
use super::outcome::{Headline, Location, Outcome, Verdict};
use super::reasons::Unknown;
use super::refusal::Refusal;
use crate::estate::{ComputeHost, Estate, Grid, Host, Machine, Place, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub source: Text,
    pub verdict: Verdict,
    pub headline: Headline,
    /// The system ids of the matching Ready machines, in MAAS's order.
    pub machines: Vec<Text>,
    /// The hosts that could take the first new VM.
    pub hosts: Vec<Text>,
    /// Fewer than were asked for when the rest do not fit.
    pub picks: Vec<Pick>,
    /// How many more would fit as asked, after the picks. Zero when not all the picks fit.
    pub more: usize,
    /// How many each zone could take before the picks, whichever zone the request names. `None` if it is not known.
    pub room_by_zone: Option<BTreeMap<Text, usize>>,
    pub funnels: Vec<Funnel>,
    /// Warnings come first.
    pub notes: Vec<Note>,
    /// The smallest changes that would make it fit.
    pub alternatives: Vec<Alternative>,
    /// Commands that get what was asked for or else fail, in the order in which to run them.
    pub commands: Vec<Text>,
    pub(super) candidates: Vec<Candidate>,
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
    /// Set when `pools` has exactly one.
    pub pool: Option<Text>,
    pub pools: Arc<[Text]>,
    pub as_asked: bool,
    /// The name of the host that the prediction goes on with. `hosts` has the others that the cloud may choose.
    #[serde(skip)]
    pub assumed_host: Option<Text>,
}

/// A changed request that was tried. The words are in the syntax of the request's own tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alternative {
    pub set: Vec<Text>,
    pub remove: Vec<Text>,
    pub result: AlternativeResult,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum AlternativeResult {
    GetsMachine {
        machine: Text,
    },
    FitsOn {
        hosts: Arc<[Text]>,
    },
    Fits,
    /// These VM hosts would have room, but MAAS may use another unless the request names them.
    FitsIfHostIsNamed {
        hosts: Vec<Text>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Fits,
    /// The cloud may use it, but it is not where the request asked to be.
    Elsewhere,
    /// It passes all that can be checked, and the verdict is `unknown`.
    Unknown,
    No,
}

/// A host, or a matching Ready machine.
#[derive(Clone, Debug, PartialEq)]
pub struct HostRow {
    pub name: Text,
    pub location: Location,
    pub fit: Fit,
    pub detail: RowDetail,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RowDetail {
    ReadyMachine {
        cores: u64,
        memory_mib: u64,
    },
    Host {
        room: usize,
        refusal: Option<Refusal>,
    },
    /// It has room for at most this many, and may take none.
    UncertainHost {
        room: usize,
    },
}

/// A host or Ready machine by its position, which is cheaper to make than a `HostRow`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate {
    pub position: Position,
    pub fit: Fit,
    /// How many machines it could take, whichever zone and pool the request names.
    pub room: usize,
    pub refusal: Option<Refusal>,
}

/// A position in the estate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Position {
    Host(usize),
    Machine(usize),
}

fn place_of_host(host: &Host) -> Place<'_> {
    host.place()
}

/// On Nova these are the names of the compute services. One service may have many nodes. An Ironic node has its own name.
pub(super) fn host_names<'a>(hosts: impl Iterator<Item = &'a Host>) -> Vec<Text> {
    let name = |compute: &'a ComputeHost| if compute.is_ironic() { &compute.node } else { &compute.service };
    let mut seen = foldhash::HashSet::with_capacity(hosts.size_hint().0);
    hosts.map(|host| host.compute().map_or(&host.name, name)).filter(|name| seen.insert(*name)).cloned().collect()
}

impl Position {
    fn locate(self, estate: &Estate) -> Option<(&Text, Place<'_>)> {
        match self {
            Position::Host(at) => estate.hosts.get(at).map(|host| (&host.name, place_of_host(host))),
            Position::Machine(at) => estate.machines.get(at).map(|machine| (&machine.name, estate.place_of(machine))),
        }
    }
}

impl Candidate {
    fn row(&self, estate: &Estate) -> Option<HostRow> {
        let (name, place) = self.position.locate(estate)?;
        let detail = match self.position {
            Position::Machine(at) => {
                let machine = estate.machines.get(at)?;
                RowDetail::ReadyMachine { cores: machine.cores, memory_mib: machine.memory_mib }
            }
            Position::Host(_) if self.fit == Fit::Unknown => RowDetail::UncertainHost { room: self.room },
            Position::Host(_) => RowDetail::Host { room: self.room, refusal: self.refusal.clone() },
        };
        Some(HostRow { name: name.clone(), location: place.into(), fit: self.fit, detail })
    }
}

impl Answer {
    /// For a source that could not be read.
    pub fn unread(source: &Text, error: Option<Text>) -> Answer {
        Answer {
            source: source.clone(),
            verdict: Verdict::Unknown,
            headline: Outcome::Unknown(Unknown::SourceUnread { error }).into(),
            machines: Vec::new(),
            hosts: Vec::new(),
            picks: Vec::new(),
            more: 0,
            room_by_zone: None,
            funnels: Vec::new(),
            notes: Vec::new(),
            alternatives: Vec::new(),
            commands: Vec::new(),
            candidates: Vec::new(),
            knows_room: false,
        }
    }

    /// For an answer that outlives its estate, since rows refer to hosts and machines by position.
    pub(super) fn without_rows(self) -> Answer {
        Answer { candidates: Vec::new(), knows_room: false, ..self }
    }

    /// The zones from which an orchestrator's spread would choose at random, if there are several.
    pub fn tied_zones(&self) -> Option<&[Text]> {
        self.notes.iter().find_map(|note| if let Note::TiedZones { zones } = note { Some(&zones[..]) } else { None })
    }

    /// The word of the request that makes it invalid.
    pub fn invalid_word(&self) -> Option<&str> {
        match &self.headline.outcome {
            Outcome::Invalid(reason) => reason.word(),
            _ => None,
        }
    }

    /// Matching Ready machines, then every host, best first. `estate` must be the one that gave this answer.
    pub fn rows<'a>(&'a self, estate: &'a Estate) -> impl Iterator<Item = HostRow> + 'a {
        let shown = self
            .candidates
            .iter()
            .filter(|candidate| matches!(candidate.position, Position::Host(_)) || candidate.fit != Fit::No);
        shown.filter_map(|candidate| candidate.row(estate))
    }

    /// How many such machines each cell of the grid could take, whichever zone and pool the request names.
    /// Empty when that is not known.
    pub fn room(&self, estate: &Estate, grid: &Grid) -> Vec<usize> {
        if !self.knows_room {
            return Vec::new();
        }
        let mut cells = vec![0usize; grid.cells.len()];
        for candidate in self.candidates.iter().filter(|candidate| candidate.room > 0) {
            for cell in candidate.position.locate(estate).into_iter().flat_map(|(_, place)| grid.cells_at(place)) {
                cells[cell] = cells[cell].saturating_add(candidate.room);
            }
        }
        cells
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
            assumed_host: None,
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
            assumed_host: None,
        }
    }

    pub fn location(&self) -> Location {
        Location { zone: self.zone.clone(), pools: self.pools.clone() }
    }
}

/// The worst verdict of several sources. `Invalid` counts only if all say it, because each source knows other names.
pub fn overall(answers: &[Answer]) -> Verdict {
    let understood = answers.iter().map(|answer| answer.verdict).filter(|verdict| *verdict != Verdict::Invalid);
    understood.max().unwrap_or(if answers.is_empty() { Verdict::Unknown } else { Verdict::Invalid })
}
