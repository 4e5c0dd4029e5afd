//! The rows of each view, and a cursor that stays on its row whatever moves around it.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::app::App;
use super::filter::{Field, Filter};
use super::groups::MachineGroup;
use super::index::{SourceIndex, natural_key};
use super::view::View;
use crate::actions::Target;
use crate::actions::audit::Record;
use crate::estate::Text;
use crate::findings::{Finding, Rule};
use crate::live::Entry;

/// A cell with no more rows than this opens with its hosts unfolded.
const UNFOLDED_ROWS: usize = 60;
/// About how many lines stand above the list of a cell that is not open.
const GRID_ROWS: usize = 25;
/// How many of each source's machines in a passing state stand above the activity.
const MOST_UNDER_WAY: usize = 5;

/// Positions in the current data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    Host {
        at: usize,
        open: bool,
    },
    /// Heads a cell's bare metal, or its servers on no host.
    NoHost {
        open: bool,
    },
    Machine {
        source: usize,
        at: usize,
    },
    Finding {
        source: usize,
        at: usize,
        ignored: bool,
    },
    Entry(usize),
    Record(usize),
    Group(usize),
    Source(usize),
}

/// What a row is about, from one data to the next.
#[derive(Clone, Debug, PartialEq)]
enum Key {
    Machine(Target),
    Finding(usize, Text, Rule),
    Named(Text),
    Number(u64),
}

#[derive(Default)]
pub struct List {
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub filter: Filter,
    /// Shows the ignored findings, or the audit log.
    pub is_alternate: bool,
    /// `None` until the user has been here or moved, so that it stays on the first row as rows arrive.
    key: Option<Key>,
    top: Cell<usize>,
}

impl List {
    pub fn current(&self) -> Option<Row> {
        self.rows.get(self.cursor).copied()
    }

    /// The rows to draw in `height` lines, scrolled no more than keeps the cursor in view.
    pub fn window(&self, height: usize) -> Range<usize> {
        let top = self.top.get().min(self.cursor).max((self.cursor + 1).saturating_sub(height));
        self.top.set(top.min(self.rows.len().saturating_sub(height)));
        self.top.get()..(self.top.get() + height).min(self.rows.len())
    }
}

impl App {
    pub fn move_cursor_to(&mut self, cursor: usize) {
        let list = self.list();
        let cursor = cursor.min(list.rows.len().saturating_sub(1));
        // At the top of the activity, the cursor stays with the newest.
        let follows = self.view == View::Activity && cursor == 0;
        let key = list.rows.get(cursor).and_then(|row| self.key_of(*row)).filter(|_| !follows);
        let list = self.list_mut();
        (list.cursor, list.key) = (cursor, key);
    }

    pub fn cursor_to_top(&mut self) {
        let list = self.list_mut();
        (list.cursor, list.key) = (0, None);
    }

    /// Lists the current view's rows again.
    pub fn rebuild_rows(&mut self) {
        let rows = self.rows();
        let list = self.list();
        let found = match &list.key {
            None => Some(0),
            Some(Key::Machine(target)) => {
                let at = self.analysis(target.source).and_then(|analysis| analysis.estate.position(&target.id));
                at.and_then(|at| rows.iter().position(|row| *row == Row::Machine { source: target.source, at }))
            }
            // Two groups, or a group and an owner, can have one name.
            key @ Some(Key::Named(_)) => {
                rows.iter().positions(|row| self.key_of(*row) == *key).min_by_key(|at| at.abs_diff(list.cursor))
            }
            key => rows.iter().position(|row| self.key_of(*row) == *key),
        };
        let (cursor, was_held) = (found.unwrap_or(list.cursor), list.key.is_some());
        self.list_mut().rows = rows;
        // Once a machine is under the cursor, it stays there.
        let settled = self.data.overview.sources.iter().all(|source| source.is_synced() || source.failure().is_some());
        if was_held || (settled && (self.view != View::Grid || self.in_cell)) {
            self.move_cursor_to(cursor);
        }
    }

    fn rows(&self) -> Vec<Row> {
        let (source, list) = (self.source, self.list());
        let filter = &list.filter;
        match (self.view, self.index()) {
            (View::Findings, _) => self.finding_rows(list.is_alternate, filter),
            (View::Activity, _) if list.is_alternate => {
                self.audit.iter().positions(|record| matches_record(record, filter)).rev().map(Row::Record).collect()
            }
            (View::Activity, _) => self.activity_rows(filter),
            (View::Sources, _) => (0..self.data.overview.sources.len()).map(Row::Source).collect(),
            (_, None) => Vec::new(),
            (View::Grid, Some(index)) => self.cell_rows(index),
            (View::Machines, Some(index)) => {
                let rows = index.machines(self.sort, filter).map(|at| Row::Machine { source, at });
                if self.reversed { rows.rev().collect() } else { rows.collect() }
            }
            (View::Owners, Some(index)) => {
                let fields = |group: &MachineGroup| {
                    filter.matches_fields([(Field::Name, group.name.as_str()), (Field::Tracker, group.kind)])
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

    fn finding_rows(&self, ignored: bool, filter: &Filter) -> Vec<Row> {
        let of_source = |(source, index): (usize, &SourceIndex)| {
            let review = &index.analysis.review;
            let findings: Vec<&Finding> = if ignored {
                review.ignored.iter().map(|(finding, _)| finding).collect()
            } else {
                review.findings.iter().collect()
            };
            let matching =
                findings.into_iter().enumerate().filter(|(_, finding)| index.matches_finding(finding, filter));
            matching
                .map(|(at, finding)| ((finding.kind, finding.rule), Row::Finding { source, at, ignored }))
                .collect_vec()
        };
        self.data.indexes().flat_map(of_source).sorted_by_key(|(rank, _)| *rank).map(|(_, row)| row).collect()
    }

    /// A folded host still lists its machines that have findings.
    fn cell_rows(&self, index: &SourceIndex) -> Vec<Row> {
        let analysis = &index.analysis;
        let Some(cell) = self.cell().map(|cell| &analysis.grid.cells[cell]) else { return Vec::new() };
        let estate = &analysis.estate;
        let room = if self.in_cell { UNFOLDED_ROWS } else { usize::from(self.size.height).saturating_sub(GRID_ROWS) };
        let unfolded = cell.hosts.len() + cell.vms + cell.metal.total < room;
        let is_open = |name: &str| unfolded != (self.in_cell && self.toggled_hosts.contains(name));
        let machines = |positions: &[usize], open: bool| {
            let listed = positions.iter().copied().filter(|&at| open || index.has_finding(at));
            listed.sorted_unstable_by_key(|&at| index.ranks[at]).map(|at| Row::Machine { source: self.source, at })
        };
        let mut rows = Vec::new();
        let worst_first = |&&at: &&usize| (Reverse(analysis.host_tallies[at]), natural_key(&estate.hosts[at].name));
        for &at in cell.hosts.iter().sorted_by_cached_key(worst_first) {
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

    fn key_of(&self, row: Row) -> Option<Key> {
        Some(match row {
            Row::Host { at, .. } => Key::Named(self.analysis(self.source)?.estate.hosts.get(at)?.name.clone()),
            Row::NoHost { .. } => Key::Named(Text::default()),
            Row::Machine { .. } => Key::Machine(self.target_of(row)?),
            Row::Finding { source, .. } => {
                self.finding_of(row).map(|finding| Key::Finding(source, finding.id.clone(), finding.rule))?
            }
            Row::Entry(at) => Key::Number(self.data.overview.activity.get(at)?.number),
            Row::Record(at) => Key::Named(self.audit.get(at)?.attempt.clone()),
            Row::Group(at) => Key::Named(self.index()?.groups.get(at)?.name.clone()),
            Row::Source(source) => Key::Number(source as u64),
        })
    }

    pub fn finding_of(&self, row: Row) -> Option<&Finding> {
        let Row::Finding { source, at, ignored } = row else { return None };
        let review = &self.analysis(source)?.review;
        if ignored { review.ignored.get(at).map(|(finding, _)| finding) } else { review.findings.get(at) }
    }

    /// The machine that a row is about, if it still exists.
    pub fn target_of(&self, row: Row) -> Option<Target> {
        let (source, id) = match row {
            Row::Machine { source, at } => {
                return Some(Target { source, id: self.analysis(source)?.estate.machines.get(at)?.id.clone() });
            }
            Row::Finding { source, .. } => (source, &self.finding_of(row)?.id),
            Row::Entry(at) => {
                let entry = self.data.overview.activity.get(at)?;
                (self.data.source_named(&entry.source)?, entry.change.id.as_ref()?)
            }
            Row::Record(at) => {
                let record = self.audit.get(at)?;
                (self.data.source_named(&record.source)?, &record.machine.id)
            }
            _ => return None,
        };
        Some(Target { source, id: id.clone() }).filter(|target| self.machine(target).is_some())
    }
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
    filter.matches_fields([
        (Field::Name, change.name.as_deref().unwrap_or_default()),
        (Field::Id, change.id.as_deref().unwrap_or_default()),
        (Field::Source, entry.source.as_str()),
        (Field::Status, change.change.word()),
        (Field::Detail, change.detail.as_str()),
    ])
}
