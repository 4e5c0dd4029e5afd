//! A list of rows with a cursor.

use std::ops::Range;

use super::filter::Filter;
use crate::actions::Target;
use crate::estate::Text;
use crate::findings::Rule;

/// Each number is a position in the data on screen, so rows are built again when the data changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    Host {
        at: usize,
        open: bool,
    },
    /// The heading of a cell's bare metal, or of its servers that have no host.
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
        listed: Listed,
    },
    /// `count` of the group's findings match the filter, and `first` is the first of them.
    FindingGroup {
        source: usize,
        line: usize,
        first: usize,
        count: usize,
        open: bool,
    },
    /// A host in the Hosts view.
    ListedHost(usize),
    Entry(usize),
    Record(usize),
    Group(usize),
    Source(usize),
    /// A flavor or a size in the Capacity view.
    Size(usize),
    /// A host or a zone that could fail.
    Failure(usize),
}

/// Where a finding's row is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listed {
    Alone,
    InGroup,
    Ignored,
}

/// Identifies a row even after the data has changed.
#[derive(Clone, Debug, PartialEq)]
pub enum RowId {
    Machine(Target),
    Finding(usize, Text, Rule),
    FindingGroup(GroupId),
    Named(Text),
    Number(u64),
}

/// Identifies a group of findings.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupId {
    pub source: usize,
    pub owner: Option<Text>,
}

#[derive(Default)]
pub struct List {
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub filter: Filter,
    /// Whether it shows the view's second list: the ignored findings, the audit log, the groups, or the possible failures.
    pub is_alternate: bool,
    /// The row that the cursor stays on when the rows change. With `None`, it stays on whichever row is first.
    pub cursor_id: Option<RowId>,
    /// The first row on screen.
    top: usize,
}

impl List {
    pub fn current(&self) -> Option<Row> {
        self.rows.get(self.cursor).copied()
    }

    /// How many things match the filter. A group counts as its findings, whether it is open or closed.
    pub fn matches(&self) -> usize {
        let count = |row: &Row| match row {
            Row::FindingGroup { count, open: false, .. } => *count,
            Row::FindingGroup { open: true, .. } => 0,
            _ => 1,
        };
        self.rows.iter().map(count).sum()
    }

    /// The rows to draw in `height` lines. It scrolls only as far as is needed to show the cursor.
    pub fn window(&self, height: usize) -> Range<usize> {
        let top = self.top.min(self.cursor).max((self.cursor + 1).saturating_sub(height));
        let top = top.min(self.rows.len().saturating_sub(height));
        top..(top + height).min(self.rows.len())
    }

    /// Brings as many as possible of the rows after the cursor into view.
    pub fn scroll_cursor_to_top(&mut self) {
        self.top = self.cursor;
    }

    pub fn scroll_to_cursor(&mut self, height: usize) {
        self.top = self.window(height).start;
    }
}
