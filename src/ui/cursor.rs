//! What each row is about, and a cursor that stays on its row while other rows come and go.

use itertools::Itertools;

use super::app::App;
use super::finding_lines::FindingGroup;
use super::list::{GroupId, Listed, Row, RowId};
use super::view::View;
use crate::actions::Target;
use crate::estate::Text;
use crate::findings::Finding;

impl App {
    pub fn move_cursor_to(&mut self, cursor: usize) {
        let list = self.list();
        let cursor = cursor.min(list.rows.len().saturating_sub(1));
        // At the top of the activity, the cursor stays on the newest change.
        let follows = self.view == View::Activity && cursor == 0;
        let id = list.rows.get(cursor).and_then(|row| self.id_of(*row)).filter(|_| !follows);
        let list = self.list_mut();
        (list.cursor, list.cursor_id) = (cursor, id);
    }

    pub fn cursor_to_top(&mut self) {
        let list = self.list_mut();
        (list.cursor, list.cursor_id) = (0, None);
    }

    /// Builds the current view's rows again, and puts the cursor back on its row.
    pub fn rebuild_rows(&mut self) {
        let rows = self.rows();
        let list = self.list();
        let found = match &list.cursor_id {
            None => Some(0),
            Some(RowId::Machine(target)) => {
                let at = self.analysis(target.source).and_then(|analysis| analysis.estate.position(&target.id));
                at.and_then(|at| rows.iter().position(|row| *row == Row::Machine { source: target.source, at }))
            }
            // A group and an owner can have one name, and so can a host and a zone.
            id @ Some(RowId::Named(_)) => {
                rows.iter().positions(|row| self.id_of(*row) == *id).min_by_key(|at| at.abs_diff(list.cursor))
            }
            id => rows.iter().position(|row| self.id_of(*row) == *id),
        };
        let (cursor, was_on_a_row) = (found.unwrap_or(list.cursor), list.cursor_id.is_some());
        self.matches_elsewhere =
            (self.view == View::Machines && rows.is_empty()).then(|| self.search_other_sources()).flatten();
        self.list_mut().rows = rows;
        // While a source is still loading, worse findings can arrive, so an untouched cursor stays at the top.
        let loaded = self.data.overview.sources.iter().all(|source| source.is_synced() || source.failure().is_some());
        if was_on_a_row || (loaded && (self.view != View::Grid || self.in_cell)) {
            self.move_cursor_to(cursor);
        }
    }

    fn search_other_sources(&self) -> Option<(Text, usize)> {
        self.data.indexes().filter(|(source, _)| *source != self.source).find_map(|(_, index)| {
            let count = index.machines(self.sort, &self.list().filter).count();
            (count > 0).then(|| (index.analysis.estate.source.clone(), count))
        })
    }

    fn id_of(&self, row: Row) -> Option<RowId> {
        Some(match row {
            Row::Host { at, .. } | Row::ListedHost(at) => {
                RowId::Named(self.analysis(self.source)?.estate.hosts.get(at)?.name.clone())
            }
            Row::NoHost { .. } => RowId::Named(Text::default()),
            Row::Machine { .. } => RowId::Machine(self.target_of(row)?),
            Row::Finding { source, .. } => {
                self.finding_of(row).map(|finding| RowId::Finding(source, finding.id.clone(), finding.rule))?
            }
            Row::FindingGroup { source, .. } => {
                RowId::FindingGroup(GroupId { source, owner: self.finding_group_of(row)?.owner.clone() })
            }
            Row::Entry(at) => RowId::Number(self.data.overview.activity.get(at)?.number),
            Row::Record(at) => RowId::Named(self.audit.get(at)?.attempt.clone()),
            Row::Group(at) => RowId::Named(self.index()?.groups.get(at)?.name.clone()),
            Row::Source(source) => RowId::Number(source as u64),
            Row::Size(at) => RowId::Named(self.capacity_figures()?.sizes.get(at)?.size.to_string().into()),
            Row::Failure(line) => RowId::Named(self.capacity_report()?.failure(line)?.1.name.clone()),
        })
    }

    pub fn finding_of(&self, row: Row) -> Option<&Finding> {
        let Row::Finding { source, at, listed } = row else { return None };
        let review = &self.analysis(source)?.review;
        match listed {
            Listed::Alone | Listed::InGroup => review.findings.get(at),
            Listed::Ignored => review.ignored.get(at).map(|(finding, _)| finding),
        }
    }

    pub fn finding_group_of(&self, row: Row) -> Option<&FindingGroup> {
        let Row::FindingGroup { source, line, .. } = row else { return None };
        self.data.index(source)?.finding_lines.get(line)?.group()
    }

    /// The machines of a row. For a group of findings, those that match the filter.
    pub fn targets_of(&self, row: Row) -> impl Iterator<Item = Target> {
        let members = match (row, self.finding_group_of(row)) {
            (Row::FindingGroup { source, .. }, Some(group)) => self.data.index(source).map(|index| {
                let findings = group.findings.iter().map(|&at| &index.analysis.review.findings[at]);
                let matching = findings.filter(|finding| index.matches_finding(finding, &self.list().filter));
                matching.map(move |finding| Target { source, id: finding.id.clone() })
            }),
            _ => None,
        };
        self.target_of(row).into_iter().chain(members.into_iter().flatten())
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
