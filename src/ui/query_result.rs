//! Works out the answer to a query, and what it means for each cell of the grid.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::files::{FileReader, FileVersion};
use crate::estate::{Cell, Grid, Load, Place, Text};
use crate::live::{Analysis, Live, Overview, PlanError, PlanInput};
use crate::placement::planner::{CellFigures, PickAction, PlanAnswer, SourcePlan};
use crate::placement::{Answer, Failure, Location};
use crate::request::{Outage, Request};

/// What an error calls the text of the query box.
pub const TYPED_PLAN: &str = "the query";

/// A question that takes too long to answer between two keys.
#[derive(Clone, PartialEq)]
pub enum SlowQuery {
    /// It has `without=`, which needs a copy of the estate.
    Request { request: Box<Request>, source: usize },
    /// `file_changes` makes it a new question each time that one of its files changes.
    Plan { input: PlanInput, outages: Vec<Outage>, file_changes: u64 },
}

pub struct SlowAnswer {
    /// `None` if the source has not been read yet.
    pub result: Result<Option<QueryResult>, PlanError>,
    pub files: Vec<FileVersion>,
}

pub enum QueryResult {
    Request(Box<RequestResult>),
    Plan(PlanResult),
}

pub struct RequestResult {
    pub analysis: Arc<Analysis>,
    pub answer: Answer,
    /// For each cell of the analysis's grid.
    room: Vec<usize>,
}

pub struct PlanResult {
    pub answer: PlanAnswer,
    /// For each of the answer's sources, the cells that change.
    cells: Vec<PlannedCells>,
}

/// By zone and pool, because the grid on screen may be newer than the plan.
pub type PlannedCells = BTreeMap<(Text, Text), PlannedCell>;

pub struct PlannedCell {
    pub before: Cell,
    pub after: Cell,
    pub added: usize,
    /// How many of the added machines asked for another place.
    pub misplaced: usize,
    pub removed: usize,
}

impl SlowQuery {
    /// The names of files start from `folder`.
    pub fn answer(&self, live: &Live, overview: &Overview, folder: &Path) -> SlowAnswer {
        let reader = FileReader::new(folder);
        let result = match self {
            SlowQuery::Request { request, source } => {
                Ok(overview.analysis(*source).map(|analysis| QueryResult::of_request(request, None, analysis)))
            }
            SlowQuery::Plan { input, outages, .. } => input
                .read(TYPED_PLAN, &overview.imports(), &|path| reader.read(path))
                .inspect(|rollout| live.want_quotas(rollout.requirements()))
                .map(|rollout| Some(QueryResult::of_plan(overview.plan(&rollout, outages), overview))),
        };
        SlowAnswer { result, files: reader.versions() }
    }
}

impl QueryResult {
    /// `fault` is that of the machine whose request this is.
    pub fn of_request(request: &Request, fault: Option<&Failure>, analysis: &Arc<Analysis>) -> QueryResult {
        let mut answer = analysis.answer(request);
        fault.into_iter().for_each(|fault| answer.compare_with(fault));
        let room = answer.room(&analysis.estate, &analysis.grid);
        QueryResult::Request(RequestResult { analysis: analysis.clone(), answer, room }.into())
    }

    fn of_plan(answer: PlanAnswer, overview: &Overview) -> QueryResult {
        let cells = |plan: &SourcePlan| {
            let (_, analysis) = overview.analyses().find(|(at, _)| overview.sources[*at].name == plan.source)?;
            Some(planned_cells(plan, &analysis.grid))
        };
        let cells = answer.answers.iter().map(|plan| cells(plan).unwrap_or_default()).collect();
        QueryResult::Plan(PlanResult { answer, cells })
    }
}

impl RequestResult {
    pub fn knows_room(&self) -> bool {
        !self.room.is_empty()
    }

    /// How many of the requested machines fit in a cell.
    pub fn room(&self, zone: &Text, pool: &Text) -> Option<usize> {
        self.room.get(self.analysis.grid.position(zone, pool)?).copied()
    }
}

impl PlanResult {
    /// `None` if the source gets no step.
    pub fn on(&self, source: &Text) -> Option<(&SourcePlan, &PlannedCells)> {
        self.answer.answers.iter().zip(&self.cells).find(|(plan, _)| plan.source == *source)
    }
}

fn planned_cells(plan: &SourcePlan, grid: &Grid) -> PlannedCells {
    let count = |locations: &mut dyn Iterator<Item = &Location>| {
        let mut counts = vec![0; grid.cells.len()];
        for Location { zone, pools } in locations {
            grid.cells_at(Place { zone: zone.as_ref(), pools }).for_each(|cell| counts[cell] += 1);
        }
        counts
    };
    let created = plan.picks.iter().filter(|pick| pick.action == PickAction::Create);
    let added = count(&mut created.clone().map(|pick| &pick.location));
    let misplaced = count(&mut created.filter(|pick| !pick.pick.as_asked).map(|pick| &pick.location));
    let removed = count(&mut plan.removals.iter().map(|removal| &removal.location));
    let mut cells = PlannedCells::new();
    for (at, (change, cell)) in plan.cells.iter().zip(&grid.cells).enumerate() {
        if change.has_changed() || added[at] + removed[at] > 0 {
            let with = |&CellFigures { ref gauges, vms, ready, metal }| Cell {
                load: Load(gauges.clone()),
                vms,
                ready,
                metal,
                ..cell.clone()
            };
            let (before, after) = (with(&change.before), with(&change.after));
            let planned =
                PlannedCell { before, after, added: added[at], misplaced: misplaced[at], removed: removed[at] };
            cells.insert((change.zone.clone(), change.pool.clone()), planned);
        }
    }
    cells
}
