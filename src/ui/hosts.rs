//! The host or zone under the cursor, and the ways from there to its details, its hosts and its machines.

use super::app::{App, Mode};
use super::filter::Filter;
use super::list::Row;
use super::scroll::Scroll;
use super::view::View;
use crate::estate::Text;
use crate::estate::words::shell;
use crate::findings::Finding;

/// A host or a zone, by its name.
#[derive(Clone, Debug, PartialEq)]
pub enum HostOrZone {
    Host(Text),
    Zone(Text),
}

impl App {
    /// The host that a row is about: its source, and its position in the estate.
    pub fn host_of(&self, row: Row) -> Option<(usize, usize)> {
        let (source, id, name) = match row {
            Row::Host { at, .. } | Row::ListedHost(at) => return Some((self.source, at)),
            Row::Finding { source, .. } => self.finding_of(row).map(|finding| (source, &finding.id, &finding.name))?,
            Row::Entry(at) => {
                let entry = self.data.overview.activity.get(at)?;
                (self.data.source_named(&entry.source)?, entry.change.id.as_ref()?, entry.change.name.as_ref()?)
            }
            _ => return None,
        };
        let at = self.host_named(source, name)?;
        (self.analysis(source)?.estate.hosts[at].id == *id).then_some((source, at))
    }

    pub fn host_named(&self, source: usize, name: &Text) -> Option<usize> {
        let hosts = &self.analysis(source)?.estate.hosts;
        hosts.element_offset(self.analysis(source)?.estate.host(name)?)
    }

    /// The host that a key would act on: its source, and its position in the estate.
    pub fn host_at_cursor(&self) -> Option<(usize, usize)> {
        match &self.mode {
            Mode::HostDetail { source, name, .. } => Some((*source, self.host_named(*source, name)?)),
            Mode::Detail { .. } => None,
            _ => self.host_of(self.row()?),
        }
    }

    /// With its source. On the grid itself, it is the zone of the cursor's row.
    pub fn host_or_zone_at_cursor(&self) -> Option<(usize, HostOrZone)> {
        if let Some((source, at)) = self.host_at_cursor() {
            return Some((source, HostOrZone::Host(self.analysis(source)?.estate.hosts[at].name.clone())));
        }
        let grid = &self.analysis(self.source)?.grid;
        let cell =
            self.cell().filter(|cell| self.view == View::Grid && !self.in_cell && grid.not_placed() != Some(*cell))?;
        Some((self.source, HostOrZone::Zone(grid.names(cell).0.clone())))
    }

    /// The finding that says that the host under the cursor is down or disabled.
    pub fn host_finding(&self) -> Option<(usize, &Finding)> {
        let (source, at) = self.host_at_cursor()?;
        let analysis = self.analysis(source)?;
        Some((source, analysis.finding(&analysis.estate.hosts[at].id)?))
    }

    /// For a host, shows everything about it. For a zone, lists its hosts.
    pub fn open_host_or_zone(&mut self) {
        match self.host_or_zone_at_cursor() {
            Some((source, HostOrZone::Host(name))) => {
                self.mode = Mode::HostDetail { source, name, scroll: Scroll::default() }
            }
            Some((_, HostOrZone::Zone(zone))) => {
                self.view = View::Hosts;
                self.list_mut().filter = Filter::new(&shell([format!("zone={zone}")]));
                self.cursor_to_top();
                self.rebuild_rows();
            }
            None => {}
        }
    }

    pub fn list_machines_of_host(&mut self) {
        if let Some((source, HostOrZone::Host(name))) = self.host_or_zone_at_cursor() {
            self.mode = Mode::Browse;
            if source != self.source {
                self.switch_source(source);
            }
            self.filter_machines(&shell([format!("host={name}")]));
        }
    }
}
