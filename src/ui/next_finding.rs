//! The `n` and `N` keys. They stop once for each group of findings, not at every machine in it.

use std::collections::HashSet;

use itertools::Itertools;

use super::app::App;
use super::list::{Listed, Row, RowId};
use super::view::View;
use crate::actions::Target;

/// The groups of findings that already have a stop, by source and line.
type SeenGroups = HashSet<(usize, u32)>;

impl App {
    /// In a list, goes to the next row with a finding. In the grid, to the next such machine of any cell and source.
    pub fn go_to_next_finding(&mut self, forward: bool) {
        if self.view == View::Grid {
            return self.next_finding_in_grid(forward);
        }
        let (list, mut seen) = (self.list(), SeenGroups::new());
        let is_stop = |row: &Row| match *row {
            Row::Finding { listed, .. } => listed != Listed::InGroup,
            Row::FindingGroup { .. } => true,
            Row::Machine { source, at } => self.stops_at(source, at, &mut seen),
            row => self.target_of(row).is_some_and(|Target { source, id }| {
                let at = self.analysis(source).and_then(|analysis| analysis.estate.position(&id));
                at.is_some_and(|at| self.stops_at(source, at, &mut seen))
            }),
        };
        let stops = list.rows.iter().positions(is_stop).collect_vec();
        let next = match forward {
            true => stops.iter().find(|&&at| at > list.cursor).or(stops.first()),
            false => stops.iter().rfind(|&&at| at < list.cursor).or(stops.last()),
        };
        match next {
            Some(&at) => self.move_cursor_to(at),
            None => self.notify("Nothing in this list has a finding."),
        }
    }

    fn stops_at(&self, source: usize, machine: usize, seen: &mut SeenGroups) -> bool {
        self.data.index(source).is_some_and(|index| {
            index.has_finding(machine) && index.group_line_of(machine).is_none_or(|line| seen.insert((source, line)))
        })
    }

    fn next_finding_in_grid(&mut self, forward: bool) {
        let mut seen = SeenGroups::new();
        let current = self.row();
        let is_current = |&(source, at): &(usize, usize)| current == Some(Row::Machine { source, at });
        let machines =
            self.data.indexes().flat_map(|(source, index)| index.machines_with_findings().map(move |at| (source, at)));
        let stops = machines
            .filter(|machine| self.stops_at(machine.0, machine.1, &mut seen) || is_current(machine))
            .collect_vec();
        let next = match stops.iter().position(is_current) {
            Some(current) => (current + if forward { 1 } else { stops.len() - 1 }) % stops.len(),
            None => stops.iter().position(|(source, _)| *source == self.source).unwrap_or(0),
        };
        match stops.get(next).and_then(|&(source, at)| self.target_of(Row::Machine { source, at })) {
            Some(target) => self.show_in_grid(&target),
            None => self.notify("No machine has a finding."),
        }
    }

    fn show_in_grid(&mut self, target: &Target) {
        let Some(analysis) = self.analysis(target.source).cloned() else { return };
        let Some(at) = analysis.estate.position(&target.id) else { return };
        (self.source, self.in_cell) = (target.source, true);
        let place = analysis.estate.place_of(&analysis.estate.machines[at]);
        if let Some(cell) = analysis.grid.cells_at(place).next() {
            self.move_grid_cursor_to(cell);
        }
        self.list_mut().cursor_id = Some(RowId::Machine(target.clone()));
        self.rebuild_rows();
    }
}
