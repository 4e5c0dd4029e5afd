//! Builds the rows of each view.

use std::cmp::Reverse;

use itertools::Itertools;

use super::app::App;
use super::filter::{Field, Filter};
use super::groups::MachineGroup;
use super::index::SourceIndex;
use super::list::{GroupId, Listed, Row, RowId};
use super::sort::natural_key;
use super::view::View;
use crate::actions::audit::Record;
use crate::estate::HostState;
use crate::findings::{Kind, Rule};
use crate::live::Entry;

/// A cell with fewer rows than this opens with its hosts unfolded.
const UNFOLDED_ROWS: usize = 60;
/// About how many lines are above the list of a cell that is not open.
const GRID_LINES: usize = 25;
/// For each source, how many machines that are under way are listed above the changes.
const MOST_UNDER_WAY: usize = 5;

impl App {
    pub fn rows(&self) -> Vec<Row> {
        let (source, list) = (self.source, self.list());
        let filter = &list.filter;
        match (self.view, self.index()) {
            (View::Findings, _) if list.is_alternate => self.ignored_rows(filter),
            (View::Findings, _) => self.finding_rows(filter),
            (View::Activity, _) if list.is_alternate => {
                self.audit.iter().positions(|record| matches_record(record, filter)).rev().map(Row::Record).collect()
            }
            (View::Activity, _) => self.activity_rows(filter),
            (View::Sources, _) => (0..self.data.overview.sources.len()).map(Row::Source).collect(),
            (View::Capacity, _) => self.capacity_rows(),
            (_, None) => Vec::new(),
            (View::Grid, Some(index)) => self.cell_rows(index),
            (View::Machines, Some(index)) => {
                let rows = index.machines(self.sort, filter).map(|at| Row::Machine { source, at });
                if self.reversed { rows.rev().collect() } else { rows.collect() }
            }
            (View::Hosts, Some(index)) => {
                let (sort, reversed) = self.host_sort;
                let rows = index.hosts.sorted(sort, filter).map(Row::ListedHost);
                if reversed { rows.rev().collect() } else { rows.collect() }
            }
            (View::Owners, Some(index)) => {
                let fields = |group: &MachineGroup| {
                    (group.owner.is_none() || !list.is_alternate)
                        && filter.matches_fields([(Field::Name, group.name.as_str()), (Field::Tracker, group.kind)])
                };
                index.groups.iter().positions(fields).map(Row::Group).collect()
            }
        }
    }

    fn activity_rows(&self, filter: &Filter) -> Vec<Row> {
        let most = MOST_UNDER_WAY.min(usize::from(self.size.height) / 8);
        let mut rows = Vec::new();
        for (source, index) in self.data.indexes() {
            let matching = index.under_way.iter().filter(|&&at| index.matches(at, filter));
            rows.extend(matching.take(most).map(|&at| Row::Machine { source, at }));
        }
        let entries = self.data.overview.activity.iter().positions(|entry| matches_entry(entry, filter));
        rows.extend(entries.rev().map(Row::Entry));
        rows
    }

    /// The findings of all sources, the worst first.
    fn finding_rows(&self, filter: &Filter) -> Vec<Row> {
        let mut rows = Vec::new();
        for (source, index) in self.data.indexes() {
            let findings = &index.analysis.review.findings;
            for (line, content) in index.finding_lines.iter().enumerate() {
                let all = content.findings().iter().copied();
                let matching = all.filter(|&at| index.matches_finding(&findings[at], filter)).collect_vec();
                let Some(&first) = matching.first() else { continue };
                let rank = (findings[first].kind, findings[first].rule);
                let Some(group) = content.group().filter(|_| matching.len() > 1) else {
                    rows.push((rank, Row::Finding { source, at: first, listed: Listed::Alone }));
                    continue;
                };
                let open = self.open_group == Some(GroupId { source, owner: group.owner.clone() });
                rows.push((rank, Row::FindingGroup { source, line, first, count: matching.len(), open }));
                if open {
                    rows.extend(
                        matching.into_iter().map(|at| (rank, Row::Finding { source, at, listed: Listed::InGroup })),
                    );
                }
            }
        }
        worst_first(rows)
    }

    fn ignored_rows(&self, filter: &Filter) -> Vec<Row> {
        let mut rows = Vec::new();
        for (source, index) in self.data.indexes() {
            for (at, (finding, _)) in index.analysis.review.ignored.iter().enumerate() {
                if index.matches_finding(finding, filter) {
                    rows.push(((finding.kind, finding.rule), Row::Finding { source, at, listed: Listed::Ignored }));
                }
            }
        }
        worst_first(rows)
    }

    /// A folded host still lists its machines that have findings, except those that share a line in the Findings view.
    fn cell_rows(&self, index: &SourceIndex) -> Vec<Row> {
        let analysis = &index.analysis;
        let Some(cell) = self.cell().map(|cell| &analysis.grid.cells[cell]) else { return Vec::new() };
        let estate = &analysis.estate;
        let room = if self.in_cell { UNFOLDED_ROWS } else { usize::from(self.size.height).saturating_sub(GRID_LINES) };
        let unfolded = cell.hosts.len() + cell.vms + cell.metal.total < room;
        let is_open = |name: &str| unfolded != (self.in_cell && self.toggled_hosts.contains(name));
        let visited = match &self.list().cursor_id {
            Some(RowId::Machine(target)) if target.source == self.source => estate.position(&target.id),
            _ => None,
        };
        let machines = |positions: &[usize], open: bool| {
            let stands_out =
                |at: usize| index.has_finding(at) && (index.group_line_of(at).is_none() || visited == Some(at));
            let listed = positions.iter().copied().filter(|&at| open || stands_out(at));
            listed.sorted_unstable_by_key(|&at| index.ranks[at]).map(|at| Row::Machine { source: self.source, at })
        };
        let mut rows = Vec::new();
        let host_order = |&&at: &&usize| {
            let host = &estate.hosts[at];
            let is_disabled = matches!(host.state, HostState::Disabled(_));
            (Reverse((host.state == HostState::Down, is_disabled, analysis.host_tallies[at])), natural_key(&host.name))
        };
        for &at in cell.hosts.iter().sorted_by_cached_key(host_order) {
            let open = is_open(&estate.hosts[at].name);
            rows.push(Row::Host { at, open });
            rows.extend(machines(estate.guests(at), open));
        }
        if !cell.loose.is_empty() {
            let open = is_open("");
            rows.push(Row::NoHost { open });
            rows.extend(machines(&cell.loose, open));
        }
        rows
    }
}

/// Rows of the same rank keep their order, so a group's machines stay under its line.
fn worst_first(rows: Vec<((Kind, Rule), Row)>) -> Vec<Row> {
    rows.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, row)| row).collect()
}

fn matches_record(record: &Record, filter: &Filter) -> bool {
    filter.matches_fields([
        (Field::Name, record.machine.name.as_str()),
        (Field::Id, record.machine.id.as_str()),
        (Field::Source, record.source.as_str()),
        (Field::Status, record.outcome.as_str()),
    ])
}

fn matches_entry(entry: &Entry, filter: &Filter) -> bool {
    let change = &entry.change;
    filter.is_empty()
        || filter.matches_fields([
            (Field::Name, change.name.as_deref().unwrap_or_default()),
            (Field::Id, change.id.as_deref().unwrap_or_default()),
            (Field::Source, entry.source.as_str()),
            (Field::Status, change.word()),
            (Field::Detail, &change.detail.to_string()),
        ])
}
