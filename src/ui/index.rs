//! An overview made ready to draw. Sorting and indexing happen here, away from the keys.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::filter::Filter;
use super::groups::{MachineGroup, groups, with_owners};
use super::search_text::SearchText;
use crate::estate::{Machine, Phase, Text};
use crate::findings::Finding;
use crate::live::{Analysis, Overview};

#[derive(Clone, Default)]
pub struct IndexedOverview {
    pub overview: Overview,
    /// In the order of the overview's sources.
    indexes: Vec<Option<Arc<SourceIndex>>>,
}

pub struct SourceIndex {
    pub analysis: Arc<Analysis>,
    /// Machine positions, for each sort.
    orders: Vec<Vec<u32>>,
    /// By machine position, its rank in the order of findings.
    pub ranks: Vec<u32>,
    flagged: usize,
    search_text: SearchText,
    pub statuses: Vec<(Text, Phase, usize)>,
    /// Machines in a passing state, the longest first.
    pub under_way: Vec<usize>,
    pub groups: Vec<MachineGroup>,
    pub widths: Widths,
}

/// The longest text of each kind.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    pub name: usize,
    pub status: usize,
    pub place: usize,
    pub host: usize,
    pub owner: usize,
    pub tracker: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sort {
    #[default]
    Finding,
    Name,
    Status,
    Age,
    Place,
    Host,
    Size,
    Owner,
    Tracker,
}

impl Sort {
    pub const ALL: [Sort; 9] = [
        Sort::Finding,
        Sort::Name,
        Sort::Status,
        Sort::Age,
        Sort::Place,
        Sort::Host,
        Sort::Size,
        Sort::Owner,
        Sort::Tracker,
    ];

    pub fn next(self) -> Sort {
        Sort::ALL[(self as usize + 1) % Sort::ALL.len()]
    }
}

impl IndexedOverview {
    pub fn of(overview: Overview, before: &IndexedOverview) -> IndexedOverview {
        let index = |source: usize| {
            let analysis = overview.analysis(source)?;
            let known =
                before.indexes.get(source).cloned().flatten().filter(|index| Arc::ptr_eq(&index.analysis, analysis));
            Some(known.unwrap_or_else(|| Arc::new(SourceIndex::of(analysis.clone()))))
        };
        IndexedOverview { indexes: (0..overview.sources.len()).map(index).collect(), overview }
    }

    pub fn index(&self, source: usize) -> Option<&SourceIndex> {
        self.indexes.get(source)?.as_deref()
    }

    pub fn source_named(&self, name: &Text) -> Option<usize> {
        self.overview.sources.iter().position(|source| source.name == *name)
    }

    pub fn indexes(&self) -> impl Iterator<Item = (usize, &SourceIndex)> {
        self.indexes.iter().enumerate().filter_map(|(source, index)| Some((source, index.as_deref()?)))
    }

    /// Whether the lists would be the same.
    pub fn has_same_rows(&self, other: &IndexedOverview) -> bool {
        let indexes =
            |data: &IndexedOverview| data.indexes.iter().map(|index| index.as_ref().map(Arc::as_ptr)).collect_vec();
        indexes(self) == indexes(other) && Arc::ptr_eq(&self.overview.activity, &other.overview.activity)
    }
}

impl SourceIndex {
    fn of(analysis: Arc<Analysis>) -> SourceIndex {
        let machines = &analysis.estate.machines;
        let orders = orders(&analysis);
        let mut ranks = vec![0; machines.len()];
        for (&at, rank) in orders[Sort::Finding as usize].iter().zip(0..) {
            ranks[at as usize] = rank;
        }

        let groups = groups(&analysis);
        let passing =
            |machine: &Arc<Machine>| matches!(machine.phase, Phase::Allocated | Phase::Deploying | Phase::Releasing);
        let statuses = machines.iter().counts_by(|machine| (machine.phase, &machine.status)).into_iter().sorted();
        let under_way = machines.iter().positions(passing);
        SourceIndex {
            orders,
            ranks,
            flagged: machines.iter().filter(|machine| analysis.finding(&machine.id).is_some()).count(),
            search_text: SearchText::of(&analysis, &groups),
            statuses: statuses.map(|((phase, status), count)| (status.clone(), phase, count)).collect(),
            under_way: under_way.sorted_by_key(|&at| machines[at].since.or(machines[at].held_since)).collect(),
            groups: with_owners(&analysis, groups),
            widths: widths(&analysis),
            analysis: analysis.clone(),
        }
    }

    /// The machines that have a finding, worst first.
    pub fn flagged(&self) -> impl Iterator<Item = usize> {
        self.orders[Sort::Finding as usize][..self.flagged].iter().map(|&at| at as usize)
    }

    pub fn has_finding(&self, machine: usize) -> bool {
        (self.ranks[machine] as usize) < self.flagged
    }

    pub fn matches(&self, machine: usize, filter: &Filter) -> bool {
        filter.is_empty() || filter.matches(self.search_text.of_machine(machine))
    }

    pub fn matches_finding(&self, finding: &Finding, filter: &Filter) -> bool {
        filter.is_empty() || filter.matches(&self.search_text.of_finding(finding, &self.analysis.estate))
    }

    pub fn machines(&self, sort: Sort, filter: &Filter) -> impl DoubleEndedIterator<Item = usize> {
        // The search_text is searched from end to end, which is far quicker than in the order of the sort.
        let matching = (0..self.ranks.len()).map(|machine| self.matches(machine, filter)).collect_vec();
        self.orders[sort as usize].iter().map(|&at| at as usize).filter(move |&at| matching[at])
    }
}

/// The machines' positions in each sort. Ties go by name.
fn orders(analysis: &Analysis) -> Vec<Vec<u32>> {
    let (estate, claims) = (&analysis.estate, &analysis.claims);
    let machines = &estate.machines;
    let mut by_name = (0..machines.len() as u32).collect_vec();
    by_name.sort_by_cached_key(|&at| natural_key(&machines[at as usize].name));
    let last_if_none = |text: Option<&Text>| (text.is_none(), text.cloned());
    let tracker = |machine: &Machine| claims.get(&machine.id).map(|claim| claim.label());
    let orders = Sort::ALL.map(|sort| match sort {
        Sort::Finding => order(&by_name, machines, |machine| {
            Reverse(analysis.finding(&machine.id).map(|finding| Reverse((finding.kind, finding.rule))))
        }),
        Sort::Name => by_name.clone(),
        Sort::Status => order(&by_name, machines, |machine| (machine.phase, &machine.status)),
        Sort::Age => order(&by_name, machines, |machine| Reverse(machine.since)),
        Sort::Place => order(&by_name, machines, |machine| {
            let place = estate.place_of(machine);
            (place.zone, place.pools)
        }),
        Sort::Host => order(&by_name, machines, |machine| last_if_none(machine.host.as_ref())),
        Sort::Size => order(&by_name, machines, |machine| Reverse((machine.cores, machine.memory_mib))),
        Sort::Owner => order(&by_name, machines, |machine| last_if_none(estate.owner_of(machine))),
        Sort::Tracker => order(&by_name, machines, |machine| last_if_none(tracker(machine))),
    });
    orders.into()
}

fn order<'a, K: Ord>(by_name: &[u32], machines: &'a [Arc<Machine>], key: impl Fn(&'a Machine) -> K) -> Vec<u32> {
    let mut order = by_name.to_vec();
    order.sort_by_cached_key(|&at| key(&machines[at as usize]));
    order
}

fn widths(analysis: &Analysis) -> Widths {
    let (estate, mut widths) = (&analysis.estate, Widths::default());
    let widen = |widest: &mut usize, text: Option<&Text>| *widest = text.map_or(0, |text| text.len()).max(*widest);
    for machine in &estate.machines {
        widen(&mut widths.name, Some(&machine.name));
        widen(&mut widths.status, Some(&machine.status));
        widen(&mut widths.host, machine.host.as_ref());
        widen(&mut widths.owner, estate.owner_of(machine));
        widen(&mut widths.tracker, analysis.claims.get(&machine.id).map(|claim| claim.label()));
    }
    let grid = &analysis.grid;
    let used = grid.cells.iter().positions(|cell| !cell.is_empty()).map(|cell| grid.names(cell));
    Widths { place: used.map(|(zone, pool)| zone.len() + " / ".len() + pool.len()).max().unwrap_or(0), ..widths }
}

/// Sorts `node-2` before `node-10`.
pub fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len().min(255) as u8]);
        }
        key.extend(run.iter().map(u8::to_ascii_lowercase));
    }
    key
}
