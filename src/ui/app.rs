//! All that the dashboard knows and the user has chosen.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use ratatui::layout::Size;
use strum::EnumCount;

use super::confirm::{Confirm, Run};
use super::index::{IndexedOverview, Sort, SourceIndex};
use super::input::Input;
use super::list::{List, Row};
use super::query::Query;
use super::scroll::Scroll;
use super::view::View;
use crate::actions::audit::Record;
use crate::actions::{Advice, Target, Verb};
use crate::estate::{Machine, Text};
use crate::findings::{Finding, Remedy};
use crate::live::Analysis;
use crate::text::Theme;

pub struct App {
    pub theme: Theme,
    pub bell: bool,
    pub now: Timestamp,
    pub size: Size,
    pub data: IndexedOverview,
    /// While the screen is paused, the newest data waits here.
    pub paused: Option<IndexedOverview>,
    pub source: usize,
    pub view: View,
    pub mode: Mode,
    /// One for each view.
    pub lists: [List; View::COUNT],
    /// The zone and pool of the grid's cursor, by source.
    pub cells: HashMap<usize, (Text, Text)>,
    /// Whether the grid's cursor is in the list under it.
    pub in_cell: bool,
    /// Hosts that the user has opened or folded.
    pub toggled_hosts: HashSet<Text>,
    /// Until when each cell is marked as changed.
    pub changed: HashMap<(usize, Text, Text), Timestamp>,
    pub source_scroll: Scroll,
    pub sort: Sort,
    pub reversed: bool,
    pub selected: HashSet<Target>,
    pub history: Vec<String>,
    pub audit: Vec<Record>,
    /// Writes that an earlier run left without an outcome.
    pub interrupted: Vec<Text>,
    pub notification: Option<(String, Timestamp)>,
    /// Tells the answer to the newest plan or run from those to earlier ones.
    pub plan_number: u64,
}

pub enum Mode {
    Browse,
    Filter(Box<Input>),
    Query(Box<Query>),
    Detail { target: Target, scroll: Scroll },
    Help(Scroll),
    Advice { finding: Box<Finding>, advice: Advice },
    Planning { verb: Verb, count: usize, warning: Option<String> },
    Confirm(Box<Confirm>),
    Running(Box<Run>),
}

impl App {
    pub fn new(theme: Theme, data: IndexedOverview, now: Timestamp) -> App {
        let mut app = App {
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
            in_cell: false,
            toggled_hosts: HashSet::new(),
            changed: HashMap::new(),
            source_scroll: Scroll::default(),
            sort: Sort::default(),
            reversed: false,
            selected: HashSet::new(),
            history: Vec::new(),
            audit: Vec::new(),
            interrupted: Vec::new(),
            notification: None,
            plan_number: 0,
        };
        app.show(data);
        app
    }

    pub fn list(&self) -> &List {
        &self.lists[self.view as usize]
    }

    pub fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.view as usize]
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
        let interest = |cell: &usize| (analysis.cell_tallies[*cell], !analysis.grid.cells[*cell].is_empty());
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
            _ => self.target_of(self.row()?),
        }
    }

    /// The finding under the cursor, and its source.
    pub fn finding(&self) -> Option<(usize, &Finding)> {
        match (&self.mode, self.row()) {
            (Mode::Browse, Some(row @ Row::Finding { source, .. })) => Some((source, self.finding_of(row)?)),
            _ => {
                let target = self.target()?;
                Some((target.source, self.analysis(target.source)?.finding(&target.id)?))
            }
        }
    }

    /// Where a key starts the remedy, that is said in place of our own command line.
    pub fn advice(&self, source: usize, finding: &Finding) -> Option<Advice> {
        let advice = Advice::on(finding, self.analysis(source)?);
        Some(match finding.remedy {
            Remedy::Relabel | Remedy::Release if self.is_writable(source) => {
                Advice { text: format!("{} Press f for the plan.", advice.text), command: None, ..advice }
            }
            _ => advice,
        })
    }

    pub fn is_writable(&self, source: usize) -> bool {
        self.data.overview.sources.get(source).is_some_and(|source| !source.read_only)
    }

    /// Whether the keys that write are on offer.
    pub fn offers_writes(&self) -> bool {
        let marked = !self.selected.is_empty();
        marked || self.is_writable(self.target().map_or(self.source, |target| target.source))
    }

    pub fn notify(&mut self, message: impl Into<String>) {
        self.notification = Some((message.into(), self.now));
    }
}
