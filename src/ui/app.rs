//! The dashboard's state: the data on screen, and what the user has chosen.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use ratatui::layout::Size;
use strum::EnumCount;

use super::capacity_report::CapacityState;
use super::confirm::Confirm;
use super::host_index::HostSort;
use super::index::{IndexedOverview, SourceIndex};
use super::input::Input;
use super::list::{GroupId, List, Row};
use super::query_panel::QueryPanel;
use super::query_result::SlowQuery;
use super::run::Run;
use super::scroll::Scroll;
use super::sort::Sort;
use super::ticket::Ticket;
use super::view::View;
use super::words::verb_word;
use crate::actions::audit::Record;
use crate::actions::{Advice, PlanRequest, Target, Verb};
use crate::estate::{CloudKind, Machine, Text};
use crate::findings::{Finding, Rule};
use crate::live::Analysis;
use crate::placement::planner;
use crate::text::Theme;

pub struct App {
    pub theme: Theme,
    pub bell: bool,
    pub now: Timestamp,
    pub size: Size,
    pub data: IndexedOverview,
    pub paused: Option<Pause>,
    pub source: usize,
    pub view: View,
    pub mode: Mode,
    /// One for each view.
    pub lists: [List; View::COUNT],
    /// The zone and pool of the grid's cursor, by source.
    pub cells: HashMap<usize, (Text, Text)>,
    /// The size whose room the grid shows, by source.
    pub sizes: HashMap<usize, planner::Size>,
    /// Whether the grid's cursor is in the list under it.
    pub in_cell: bool,
    /// Hosts that the user has opened or folded.
    pub toggled_hosts: HashSet<Text>,
    /// The group of findings that the user has opened.
    pub open_group: Option<GroupId>,
    /// For each cell, by source, zone and pool: until when it is shown as just changed.
    pub changed: HashMap<(usize, Text, Text), Timestamp>,
    /// When the list of machines is empty: another source that has matches, and how many.
    pub matches_elsewhere: Option<(Text, usize)>,
    pub source_scroll: Scroll,
    pub sort: Sort,
    pub reversed: bool,
    /// And whether it is reversed.
    pub host_sort: (HostSort, bool),
    /// The machines chosen for a batch.
    pub selected: HashSet<Target>,
    pub advice: Option<CursorAdvice>,
    /// Earlier queries, the oldest first.
    pub history: Vec<String>,
    pub audit: Vec<Record>,
    /// Writes that an earlier run left without an outcome.
    pub interrupted: Vec<Text>,
    /// Data that is no longer on screen. Freeing a large estate here would delay the next frame.
    pub replaced_data: Vec<IndexedOverview>,
    /// The message on the bottom line, and when it appeared.
    pub notification: Option<(String, Timestamp)>,
    /// Counts the plans asked for, so that a late answer to an earlier plan can be ignored.
    pub plan_number: u64,
    /// Moves that go on while their dialog is hidden. It is kept after they end, if some were not done.
    pub hidden_run: Option<Box<Run>>,
    /// The query that is being answered in the background. The box may have changed or closed since.
    pub running_query: Option<Ticket<SlowQuery>>,
    pub capacity: CapacityState,
}

pub struct Pause {
    pub since: Timestamp,
    /// It is shown when the pause ends.
    pub newest: IndexedOverview,
}

/// The advice for the finding under the cursor. It is kept because it can take a search of all hosts.
pub struct CursorAdvice {
    /// The source, the machine's id and the rule.
    pub finding: (usize, Text, Rule),
    pub advice: Advice,
}

pub enum Mode {
    Browse,
    Filter(Box<Input>),
    Query(Box<QueryPanel>),
    Detail {
        target: Target,
        scroll: Scroll,
    },
    HostDetail {
        source: usize,
        name: Text,
        scroll: Scroll,
    },
    /// About the row under the cursor in the Capacity view.
    CapacityDetail(Scroll),
    Help(Scroll),
    Advice {
        finding: Box<Finding>,
        advice: Advice,
        scroll: Scroll,
    },
    /// `unlisted` counts the machines that are selected but not in the list on screen.
    Planning {
        request: PlanRequest,
        unlisted: usize,
    },
    Confirm(Box<Confirm>),
    Running(Box<Run>),
}

impl Mode {
    pub fn scroll_mut(&mut self) -> Option<&mut Scroll> {
        match self {
            Mode::Detail { scroll, .. } | Mode::Help(scroll) | Mode::Advice { scroll, .. } => Some(scroll),
            Mode::HostDetail { scroll, .. } | Mode::CapacityDetail(scroll) => Some(scroll),
            Mode::Query(query) => Some(&mut query.scroll),
            Mode::Confirm(confirm) => Some(&mut confirm.scroll),
            Mode::Running(run) => Some(&mut run.scroll),
            Mode::Browse | Mode::Filter(_) | Mode::Planning { .. } => None,
        }
    }
}

impl App {
    pub fn new(theme: Theme, now: Timestamp) -> App {
        App {
            theme,
            bell: false,
            now,
            size: Size::new(80, 24),
            data: IndexedOverview::default(),
            paused: None,
            source: 0,
            view: View::Grid,
            mode: Mode::Browse,
            lists: Default::default(),
            cells: HashMap::new(),
            sizes: HashMap::new(),
            in_cell: false,
            toggled_hosts: HashSet::new(),
            open_group: None,
            changed: HashMap::new(),
            matches_elsewhere: None,
            source_scroll: Scroll::default(),
            sort: Sort::default(),
            reversed: false,
            host_sort: Default::default(),
            selected: HashSet::new(),
            advice: None,
            history: Vec::new(),
            audit: Vec::new(),
            interrupted: Vec::new(),
            replaced_data: Vec::new(),
            notification: None,
            plan_number: 0,
            hidden_run: None,
            running_query: None,
            capacity: CapacityState::default(),
        }
    }

    pub fn list(&self) -> &List {
        &self.lists[self.view as usize]
    }

    pub fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.view as usize]
    }

    pub fn query(&self) -> Option<&QueryPanel> {
        if let Mode::Query(query) = &self.mode { Some(query) } else { None }
    }

    /// Whether keys go into the filter or the query.
    pub fn is_typing(&self) -> bool {
        matches!(self.mode, Mode::Filter(_) | Mode::Query(_))
    }

    pub fn index(&self) -> Option<&SourceIndex> {
        self.data.index(self.source)
    }

    pub fn analysis(&self, source: usize) -> Option<&Arc<Analysis>> {
        self.data.overview.analysis(source)
    }

    pub fn machine(&self, target: &Target) -> Option<&Arc<Machine>> {
        self.analysis(target.source)?.estate.machine(&target.id)
    }

    /// The position of the grid's cursor. Until the user moves it, it is on the worst cell.
    pub fn cell(&self) -> Option<usize> {
        let analysis = self.analysis(self.source)?;
        let chosen = self.cells.get(&self.source).and_then(|(zone, pool)| analysis.grid.position(zone, pool));
        let interest = |at: &usize| {
            let cell = &analysis.grid.cells[*at];
            (cell.out.down, analysis.cell_tallies[*at], !cell.is_empty())
        };
        chosen.or_else(|| (0..analysis.grid.cells.len()).rev().max_by_key(interest))
    }

    /// The row under the cursor, if the cursor is in a list.
    pub fn row(&self) -> Option<Row> {
        self.list().current().filter(|_| self.view != View::Grid || self.in_cell)
    }

    /// The machine that a key would act on.
    pub fn target(&self) -> Option<Target> {
        match &self.mode {
            Mode::Detail { target, .. } => self.machine(target).map(|_| target.clone()),
            Mode::HostDetail { .. } => None,
            _ => self.target_of(self.row()?),
        }
    }

    /// The finding under the cursor, and its source. On a machine, it is the machine's worst.
    pub fn finding(&self) -> Option<(usize, &Finding)> {
        match self.row() {
            Some(row @ Row::Finding { source, .. }) if !matches!(self.mode, Mode::Detail { .. }) => {
                Some((source, self.finding_of(row)?))
            }
            _ => match self.target() {
                Some(target) => Some((target.source, self.analysis(target.source)?.finding(&target.id)?)),
                None => self.host_finding(),
            },
        }
    }

    /// The time at which to judge the data on screen. It stands still during a pause, or a healthy source would be
    /// blamed for a late poll.
    pub fn warning_time(&self) -> Timestamp {
        self.paused.as_ref().map_or(self.now, |pause| pause.since)
    }

    pub fn cloud(&self, source: usize) -> Option<CloudKind> {
        self.data.overview.sources.get(source).map(|source| source.kind)
    }

    /// What the clouds of these sources call the write.
    pub fn verb_word(&self, verb: Verb, sources: impl IntoIterator<Item = usize>) -> String {
        verb_word(verb, sources.into_iter().filter_map(|source| self.cloud(source)))
    }

    pub fn is_writable(&self, source: usize) -> bool {
        self.data.overview.sources.get(source).is_some_and(|source| !source.read_only)
    }

    /// The source that a key would act on.
    pub fn source_at_cursor(&self) -> usize {
        match (self.target(), self.row()) {
            (Some(target), _) => target.source,
            (None, Some(Row::Finding { source, .. } | Row::FindingGroup { source, .. })) => source,
            (None, _) => self.host_at_cursor().map_or(self.source, |(source, _)| source),
        }
    }

    /// Whether the keys that select and write can be used now.
    pub fn offers_writes(&self) -> bool {
        !self.selected.is_empty() || self.is_writable(self.source_at_cursor())
    }

    /// Whether a key acts on the selected machines, and not on the one under the cursor.
    pub fn acts_on_selection(&self) -> bool {
        !self.selected.is_empty() && matches!(self.mode, Mode::Browse)
    }

    /// Shows a message on the bottom line for a few seconds.
    pub fn notify(&mut self, message: impl Into<String>) {
        self.notification = Some((message.into(), self.now));
    }
}
