//! Moving the cursor: through lists and over the grid, and into and out of what it is on.

use super::app::{App, Mode};
use super::filter::Filter;
use super::keys::Motion;
use super::list::{GroupId, Row};
use super::scroll::Scroll;
use super::view::View;
use crate::estate::Text;

impl App {
    pub fn move_cursor(&mut self, motion: Motion) {
        match (self.view, motion) {
            (View::Grid, _) if !self.in_cell => self.move_in_grid(motion),
            (View::Grid, Motion::Left) => self.back(),
            (View::Sources, Motion::PageUp | Motion::PageDown) => self.source_scroll.shift(motion, self.size),
            (_, Motion::Right) => self.open(),
            _ => self.move_cursor_to(motion.applied_to(self.list().cursor, self.size)),
        }
    }

    fn move_in_grid(&mut self, motion: Motion) {
        let Some((cell, analysis)) = self.cell().zip(self.analysis(self.source)) else { return };
        let (rows, columns) = (analysis.grid.zones.len(), analysis.grid.pools.len());
        let column = match motion {
            Motion::Left => (cell % columns).saturating_sub(1),
            Motion::Right => (cell % columns + 1).min(columns - 1),
            _ => cell % columns,
        };
        let row = motion.applied_to(cell / columns, self.size).min(rows - 1);
        let not_placed = analysis.grid.not_placed().filter(|_| row == analysis.grid.placed_rows());
        self.move_grid_cursor_to(not_placed.unwrap_or(row * columns + column));
        self.cursor_to_top();
        self.rebuild_rows();
    }

    pub fn move_grid_cursor_to(&mut self, cell: usize) {
        if let Some((zone, pool)) = self.analysis(self.source).map(|analysis| analysis.grid.names(cell)) {
            self.cells.insert(self.source, (zone.clone(), pool.clone()));
        }
    }

    /// Stops the grid's cursor from following the worst cell. From now on only keys move it.
    pub fn pin_grid_cursor(&mut self) {
        if let Some(cell) = self.cell() {
            self.move_grid_cursor_to(cell);
        }
    }

    pub fn open(&mut self) {
        let analysis = self.analysis(self.source).cloned();
        match self.row() {
            None if self.view == View::Grid && !self.list().rows.is_empty() => {
                self.pin_grid_cursor();
                self.in_cell = true;
            }
            Some(Row::Host { at, .. }) => {
                if let Some(analysis) = analysis {
                    self.toggle_host(&analysis.estate.hosts[at].name);
                }
            }
            Some(Row::NoHost { .. }) => self.toggle_host(&Text::default()),
            Some(row @ Row::FindingGroup { source, open, .. }) => {
                let id = self.finding_group_of(row).map(|group| GroupId { source, owner: group.owner.clone() });
                self.open_group = id.filter(|_| !open);
                // Another group may close above this one, and the cursor must not move with it.
                self.move_cursor_to(self.list().cursor);
                self.rebuild_rows();
                return self.list_mut().scroll_cursor_to_top();
            }
            Some(Row::Source(source)) => {
                self.view = View::Grid;
                self.switch_source(source);
            }
            Some(Row::Size(_) | Row::Failure(_)) => {
                self.move_cursor_to(self.list().cursor);
                self.mode = Mode::CapacityDetail(Scroll::default());
            }
            Some(Row::Group(at)) => {
                let filter = self.index().map(|index| index.groups[at].filter.clone());
                self.filter_machines(&filter.unwrap_or_default());
            }
            _ => {
                if let Some(target) = self.target() {
                    self.mode = Mode::Detail { target, scroll: Scroll::default() };
                } else if self.host_at_cursor().is_some() {
                    self.open_host_or_zone();
                }
            }
        }
        self.rebuild_rows();
    }

    fn toggle_host(&mut self, host: &Text) {
        if !self.toggled_hosts.remove(host) {
            self.toggled_hosts.insert(host.clone());
        }
    }

    pub fn back(&mut self) {
        let view = self.view;
        let open_group = self.list().rows.iter().position(|row| matches!(row, Row::FindingGroup { open: true, .. }));
        let list = self.list_mut();
        if let Some(row) = open_group {
            self.open_group = None;
            self.move_cursor_to(row);
        } else if !list.filter.text.is_empty() {
            list.filter = Filter::default();
        } else if list.is_alternate {
            list.is_alternate = false;
        } else if view == View::Grid {
            self.in_cell = false;
            self.cursor_to_top();
        } else {
            self.view = View::Grid;
        }
        self.rebuild_rows();
    }

    pub fn switch_source(&mut self, source: usize) {
        (self.source, self.in_cell) = (source, false);
        self.toggled_hosts.clear();
        if matches!(self.view, View::Grid | View::Machines | View::Owners | View::Capacity | View::Hosts) {
            self.cursor_to_top();
        }
        self.rebuild_rows();
    }

    /// Shows the Machines view with this filter.
    pub fn filter_machines(&mut self, text: &str) {
        self.view = View::Machines;
        self.list_mut().filter = Filter::new(text);
        self.cursor_to_top();
        self.rebuild_rows();
    }
}
