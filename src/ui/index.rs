//! An overview with its lists sorted and indexed. This is done on the worker thread, so that no key waits for it.

use std::sync::Arc;

use itertools::Itertools;

use super::filter::Filter;
use super::finding_lines::{FindingLine, finding_lines, is_grouped};
use super::groups::{MachineGroup, groups, with_owners};
use super::host_index::HostIndex;
use super::room::{self, RoomForSize};
use super::search_text::SearchText;
use super::sort::{Sort, orders};
use crate::estate::{Machine, Phase, Text};
use crate::findings::Finding;
use crate::live::{Analysis, Overview};
use crate::text::page::widest;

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
    /// For each machine, its place in the order of `Sort::Finding`.
    pub ranks: Vec<u32>,
    /// How many machines have a finding.
    with_findings: usize,
    pub finding_lines: Vec<FindingLine>,
    /// For each machine whose worst finding is in a group, the position of the group's line.
    group_lines: Vec<Option<u32>>,
    search_text: SearchText,
    pub statuses: Vec<(Text, Phase, usize)>,
    /// Machines that are allocated, deploying or releasing. Those that have been so for longest come first.
    pub under_way: Vec<usize>,
    pub groups: Vec<MachineGroup>,
    pub hosts: HostIndex,
    pub rooms: Vec<RoomForSize>,
    pub widths: Widths,
}

/// The length of the longest text in each column.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    pub name: usize,
    pub status: usize,
    pub place: usize,
    pub host: usize,
    pub owner: usize,
    pub tracker: usize,
    pub group_name: usize,
    pub group_kind: usize,
}

impl IndexedOverview {
    pub fn of(overview: Overview, before: &IndexedOverview) -> IndexedOverview {
        let index = |source: usize| {
            let analysis = overview.analysis(source)?;
            // Planned here, so that no key waits for it.
            analysis.fixes();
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

    /// Whether both would list the same rows in every view.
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
        let search_text = SearchText::of(&analysis, &groups);
        let groups = with_owners(&analysis.estate, groups);
        let finding_lines = finding_lines(&analysis);
        let is_under_way =
            |machine: &Arc<Machine>| matches!(machine.phase, Phase::Allocated | Phase::Deploying | Phase::Releasing);
        let statuses = machines.iter().counts_by(|machine| (machine.phase, &machine.status)).into_iter().sorted();
        let under_way = machines.iter().positions(is_under_way);
        SourceIndex {
            orders,
            ranks,
            group_lines: group_lines(&analysis, &finding_lines),
            finding_lines,
            with_findings: machines.iter().filter(|machine| analysis.finding(&machine.id).is_some()).count(),
            search_text,
            hosts: HostIndex::of(&analysis),
            rooms: room::count(&analysis),
            statuses: statuses.map(|((phase, status), count)| (status.clone(), phase, count)).collect(),
            under_way: under_way.sorted_by_key(|&at| machines[at].since.or(machines[at].held_since)).collect(),
            widths: widths(&analysis, &groups),
            groups,
            analysis: analysis.clone(),
        }
    }

    /// The machines that have a finding, worst first.
    pub fn machines_with_findings(&self) -> impl Iterator<Item = usize> {
        self.orders[Sort::Finding as usize][..self.with_findings].iter().map(|&at| at as usize)
    }

    pub fn has_finding(&self, machine: usize) -> bool {
        (self.ranks[machine] as usize) < self.with_findings
    }

    /// The line of the group that holds the machine's worst finding.
    pub fn group_line_of(&self, machine: usize) -> Option<u32> {
        self.group_lines[machine]
    }

    pub fn matches(&self, machine: usize, filter: &Filter) -> bool {
        filter.is_empty() || filter.matches(self.search_text.of_machine(machine))
    }

    pub fn matches_finding(&self, finding: &Finding, filter: &Filter) -> bool {
        filter.is_empty() || filter.matches(&self.search_text.of_finding(finding, &self.analysis.estate))
    }

    pub fn machines(&self, sort: Sort, filter: &Filter) -> impl DoubleEndedIterator<Item = usize> {
        // Searching the text from start to end is much faster than jumping through it in the order of the sort.
        let matching = (0..self.ranks.len()).map(|machine| self.matches(machine, filter)).collect_vec();
        self.orders[sort as usize].iter().map(|&at| at as usize).filter(move |&at| matching[at])
    }
}

fn group_lines(analysis: &Analysis, lines: &[FindingLine]) -> Vec<Option<u32>> {
    let mut group_lines = vec![None; analysis.estate.machines.len()];
    for (group, line) in lines.iter().zip(0..).filter_map(|(line, at)| Some((line.group()?, at))) {
        let members = group.machine_ids.iter().filter(|id| analysis.finding(id).is_some_and(is_grouped));
        for machine in members.filter_map(|id| analysis.estate.position(id)) {
            group_lines[machine] = Some(line);
        }
    }
    group_lines
}

fn widths(analysis: &Analysis, groups: &[MachineGroup]) -> Widths {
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
    Widths {
        place: used.map(|(zone, pool)| zone.len() + " / ".len() + pool.len()).max().unwrap_or(0),
        group_name: widest(groups.iter().map(|group| &group.name)),
        group_kind: widest(groups.iter().map(|group| group.kind)),
        ..widths
    }
}
