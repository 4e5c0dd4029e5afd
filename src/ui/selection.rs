//! Selecting machines for a batch.

use itertools::Itertools;

use super::app::{App, Mode};
use super::keys::Motion;
use super::list::Row;
use crate::actions::{MAX_BATCH, Target};
use crate::estate::words::counted;

impl App {
    /// The machine under the cursor. If there is none, it tells the user.
    pub fn target_or_notify(&mut self) -> Option<Target> {
        let target = self.target();
        if target.is_none() {
            self.notify(match self.row() {
                Some(Row::FindingGroup { open: false, .. }) => {
                    "This line has several machines. Press enter, then move to one."
                }
                Some(Row::FindingGroup { open: true, .. }) => "This line has several machines. Move down to one.",
                _ => "Move to a machine first. Press n to go to the next finding.",
            });
        }
        target
    }

    /// Selects the machines under the cursor, or unselects them if they are all selected.
    pub fn toggle_selection(&mut self) {
        let is_browsing = matches!(self.mode, Mode::Browse);
        let targets = match self.row() {
            Some(row @ Row::FindingGroup { .. }) if is_browsing => self.one_batch(&[row]),
            _ => self.target_or_notify().map(|target| vec![target]),
        };
        let Some(targets) = targets else { return };
        if !self.is_writable(self.source_at_cursor()) {
            return self.notify("This source is read-only.");
        }
        if targets.iter().all(|target| self.selected.contains(target)) {
            self.selected.retain(|target| !targets.contains(target));
        } else {
            self.selected.extend(targets);
        }
        if is_browsing {
            self.move_cursor(Motion::Down);
        }
    }

    pub fn select_all(&mut self) {
        let rows = if self.row().is_some() { self.list().rows.clone() } else { Vec::new() };
        if let Some(targets) = self.one_batch(&rows) {
            self.notify(format!("Selected {}.", counted(targets.len(), "machine")));
            self.selected.extend(targets);
        }
    }

    /// The writable machines of these rows. If they are too many for a batch, it tells the user.
    fn one_batch(&mut self, rows: &[Row]) -> Option<Vec<Target>> {
        let targets =
            rows.iter().flat_map(|row| self.targets_of(*row)).filter(|target| self.is_writable(target.source));
        let targets = targets.unique().take(MAX_BATCH + 1).collect_vec();
        if targets.len() > MAX_BATCH {
            self.notify(format!("A batch can have at most {MAX_BATCH} machines. Press / to filter the list."));
            return None;
        }
        Some(targets)
    }

    /// For a group of findings, whether any of its machines is selected.
    pub fn is_selected(&self, row: Row) -> bool {
        match (row, self.finding_group_of(row)) {
            _ if self.selected.is_empty() => false,
            (Row::FindingGroup { source, .. }, Some(group)) => {
                self.selected.iter().any(|target| target.source == source && group.machine_ids.contains(&target.id))
            }
            _ => self.target_of(row).is_some_and(|target| self.selected.contains(&target)),
        }
    }

    /// How many selected machines are not in the list on screen.
    pub fn selected_but_unlisted(&self) -> usize {
        let listed = self.list().rows.iter().flat_map(|row| self.targets_of(*row));
        self.selected.len() - listed.filter(|target| self.selected.contains(target)).unique().count()
    }
}
