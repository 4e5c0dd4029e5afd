//! Moving the cursor: through lists, over the grid, and from finding to finding.

use itertools::Itertools;
use ratatui::layout::Size;

use super::app::{App, Mode};
use super::filter::Filter;
use super::keys::Motion;
use super::list::Row;
use super::scroll::Scroll;
use super::view::View;
use crate::actions::Target;
use crate::estate::Text;

/// About how many lines of the screen are not a list's rows.
const FRAME_LINES: usize = 8;

impl Motion {
    fn from(self, position: usize, screen: Size) -> usize {
        let page = usize::from(screen.height).saturating_sub(FRAME_LINES).max(1);
        match self {
            Motion::Up => position.saturating_sub(1),
            Motion::Down => position.saturating_add(1),
            Motion::PageUp => position.saturating_sub(page),
            Motion::PageDown => position.saturating_add(page),
            Motion::First => 0,
            Motion::Last => usize::MAX,
            Motion::Left | Motion::Right => position,
        }
    }
}

impl Scroll {
    pub fn shift(&self, motion: Motion, screen: Size) {
        self.0.set(motion.from(self.0.get(), screen));
    }

    pub fn by(&self, lines: isize) {
        self.0.set(self.0.get().saturating_add_signed(lines));
    }
}

impl App {
    pub fn move_cursor(&mut self, motion: Motion) {
        match (self.view, motion) {
            (View::Grid, _) if !self.in_cell => self.move_in_grid(motion),
            (View::Grid, Motion::Left) => self.back(),
            (View::Sources, Motion::PageUp | Motion::PageDown) => self.source_scroll.shift(motion, self.size),
            (_, Motion::Right) => self.open(),
            _ => self.move_cursor_to(motion.from(self.list().cursor, self.size)),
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
        self.move_grid_cursor_to(motion.from(cell / columns, self.size).min(rows - 1) * columns + column);
        self.cursor_to_top();
        self.rebuild_rows();
    }

    fn move_grid_cursor_to(&mut self, cell: usize) {
        if let Some((zone, pool)) = self.analysis(self.source).map(|analysis| analysis.grid.names(cell)) {
            self.cells.insert(self.source, (zone.clone(), pool.clone()));
        }
    }

    /// From now on the grid's cursor moves only with the keys.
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
                    self.toggle(&analysis.estate.hosts[at].name);
                }
            }
            Some(Row::NoHost { .. }) => self.toggle(&Text::default()),
            Some(Row::Source(source)) => {
                self.view = View::Grid;
                self.switch_source(source);
            }
            Some(Row::Group(at)) => {
                let filter = self.index().map(|index| index.groups[at].filter.clone());
                self.filter_machines(&filter.unwrap_or_default());
            }
            _ => {
                if let Some(target) = self.target() {
                    self.mode = Mode::Detail { target, scroll: Scroll::default() };
                }
            }
        }
        self.rebuild_rows();
    }

    fn toggle(&mut self, host: &Text) {
        if !self.toggled_hosts.remove(host) {
            self.toggled_hosts.insert(host.clone());
        }
    }

    pub fn back(&mut self) {
        let view = self.view;
        let list = self.list_mut();
        if !list.filter.text.is_empty() {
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
        if matches!(self.view, View::Grid | View::Machines | View::Owners) {
            self.cursor_to_top();
        }
        self.rebuild_rows();
    }

    /// In a list, the next row with a finding. In the grid, the next such machine in any cell of any source.
    pub fn go_to_next_finding(&mut self, forward: bool) {
        if self.view == View::Grid {
            return self.next_finding_in_grid(forward);
        }
        let list = self.list();
        let flagged = |at: &usize| match list.rows[*at] {
            Row::Finding { .. } => true,
            row => self.target_of(row).is_some_and(|target| {
                self.analysis(target.source).is_some_and(|analysis| analysis.finding(&target.id).is_some())
            }),
        };
        let count = list.rows.len();
        let found =
            (1..=count).map(|step| (list.cursor + if forward { step } else { count - step }) % count).find(flagged);
        match found {
            Some(at) => self.move_cursor_to(at),
            None => self.notify("no findings in this list"),
        }
    }

    fn next_finding_in_grid(&mut self, forward: bool) {
        let flagged =
            self.data.indexes().flat_map(|(source, index)| index.flagged().map(move |at| (source, at))).collect_vec();
        let current = match self.row() {
            Some(Row::Machine { source, at }) => flagged.iter().position(|machine| *machine == (source, at)),
            _ => None,
        };
        let next = match current {
            Some(current) => (current + if forward { 1 } else { flagged.len() - 1 }) % flagged.len(),
            None => flagged.iter().position(|(source, _)| *source == self.source).unwrap_or(0),
        };
        match flagged.get(next).and_then(|&(source, at)| self.target_of(Row::Machine { source, at })) {
            Some(target) => self.show_in_grid(&target),
            None => self.notify("no machine has a finding"),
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
        self.cursor_to_top();
        self.rebuild_rows();
        let row = self.list().rows.iter().position(|row| *row == Row::Machine { source: target.source, at });
        self.move_cursor_to(row.unwrap_or(0));
    }
}
