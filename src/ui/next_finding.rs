//! The `n` and `N` keys. They stop once for each group of findings, not at every machine in it.

use std::collections::HashSet;

use itertools::Itertools;

use super::app::App;
use super::list::{Listed, Row, RowId};
use super::view::View;
use crate::actions::Target;
use crate::estate::HostStatus;

/// The groups of findings that already have a stop, by source and line.
type SeenGroups = HashSet<(usize, u32)>;

/// A position in the estate's hosts or machines.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Host(usize),
    Machine(usize),
}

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
            Row::ListedHost(at) => self.analysis(self.source).is_some_and(|analysis| {
                analysis.host_findings(at).next().is_some() || analysis.host_tallies[at].worst().is_some()
            }),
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

    /// In each source: the hosts that are down, the machines with a finding, and then the disabled hosts.
    fn next_finding_in_grid(&mut self, forward: bool) {
        let mut seen = SeenGroups::new();
        let current = match self.row() {
            Some(Row::Machine { source, at }) => Some((source, Stop::Machine(at))),
            Some(Row::Host { at, .. }) => Some((self.source, Stop::Host(at))),
            _ => None,
        };
        let mut stops = Vec::new();
        for (source, index) in self.data.indexes() {
            let hosts =
                index.hosts.out_of_service().filter(|&at| index.analysis.finding(&index.hosts.rows[at].id).is_some());
            let (down, disabled): (Vec<_>, Vec<_>) =
                hosts.partition(|&at| index.hosts.rows[at].status() == HostStatus::Down);
            let is_stop =
                |&at: &usize| self.stops_at(source, at, &mut seen) || current == Some((source, Stop::Machine(at)));
            let machines = index.machines_with_findings().filter(is_stop).map(Stop::Machine);
            let all = down.into_iter().map(Stop::Host).chain(machines).chain(disabled.into_iter().map(Stop::Host));
            stops.extend(all.map(|stop| (source, stop)));
        }
        let next = match stops.iter().position(|stop| Some(*stop) == current) {
            Some(current) => (current + if forward { 1 } else { stops.len() - 1 }) % stops.len(),
            None => stops.iter().position(|(source, _)| *source == self.source).unwrap_or(0),
        };
        match stops.get(next) {
            Some(&(source, stop)) => self.show_in_grid(source, stop),
            None => self.notify("No host or machine has a finding."),
        }
    }

    fn show_in_grid(&mut self, source: usize, stop: Stop) {
        let Some(analysis) = self.analysis(source).cloned() else { return };
        let (place, id) = match stop {
            Stop::Host(at) => {
                let host = &analysis.estate.hosts[at];
                (host.place(), RowId::Named(host.name.clone()))
            }
            Stop::Machine(at) => {
                let machine = &analysis.estate.machines[at];
                (analysis.estate.place_of(machine), RowId::Machine(Target { source, id: machine.id.clone() }))
            }
        };
        (self.source, self.in_cell) = (source, true);
        if let Some(cell) = analysis.grid.cells_at(place).next() {
            self.move_grid_cursor_to(cell);
        }
        self.list_mut().cursor_id = Some(id);
        self.rebuild_rows();
    }
}
