//! Chooses the size of the grid's cells, and which zones and pools are on screen.

use std::ops::Range;

use ratatui::layout::Rect;

use super::card::CardSize;
use super::parts::cut_top;
use crate::estate::{Cell, Grid};
use crate::text::page::widest;
use crate::ui::app::{App, Mode};
use crate::ui::query_result::PlannedCells;

/// Each size of cell, with its least and its greatest width.
const CARD_SIZES: [(CardSize, u16, u16); 4] =
    [(CardSize::Boxed, 23, 46), (CardSize::Slim, 13, 46), (CardSize::Line, 13, 46), (CardSize::HeatMap, 5, 12)];

/// The grid gives up room for a second column only if its boxes stay this wide.
const GOOD_BOX_WIDTH: usize = 28;
const WIDEST_ZONE: usize = 16;

/// While a query is open, a view with fewer lines than this has no grid.
const LEAST_HEIGHT_WITH_QUERY: u16 = 14;

pub struct GridLayout {
    pub size: CardSize,
    pub label_width: u16,
    pub cell_width: u16,
    /// The zones and the pools that are on screen.
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub titles: Rect,
    /// One for each of `rows`.
    pub row_areas: Vec<Rect>,
    /// These two lines have no height when they are left out.
    pub off_screen: Rect,
    pub legend: Rect,
}

fn label_width(grid: &Grid) -> u16 {
    widest(&grid.zones).min(WIDEST_ZONE) as u16 + 1
}

pub fn cells_of(grid: &Grid, row: usize) -> &[Cell] {
    &grid.cells[row * grid.pools.len()..][..grid.pools.len()]
}

/// After a plan, a cell can have one more gauge.
fn row_height(grid: &Grid, plan: Option<&PlannedCells>, row: usize, size: CardSize) -> u16 {
    let planned = plan.into_iter().flatten().filter(|((zone, _), _)| *zone == grid.zones[row]);
    let cells = cells_of(grid, row).iter().chain(planned.map(|(_, planned)| &planned.after));
    cells.map(|cell| size.height(cell)).max().unwrap_or(1)
}

/// Whether the boxes keep a good width with `side` columns taken away.
pub fn leaves_room(grid: &Grid, width: u16, side: u16) -> bool {
    usize::from(width.saturating_sub(side + label_width(grid))) >= grid.pools.len() * GOOD_BOX_WIDTH
}

impl GridLayout {
    /// Takes the grid's room from the top of `area`. `None` if no grid is shown.
    pub fn cut(app: &App, area: &mut Rect) -> Option<GridLayout> {
        let (grid, plan) = (&app.analysis(app.source)?.grid, app.planned_cells());
        // A grid that scrolls shows the cell that gets the most machines of the plan.
        let busiest = plan.into_iter().flatten().max_by_key(|(_, cell)| (cell.misplaced, cell.added));
        let cursor = busiest.and_then(|((zone, pool), _)| grid.position(zone, pool)).or_else(|| app.cell())?;
        // The lines to leave under the grid, if possible.
        let reserve = match app.mode {
            Mode::Query(_) if area.height < LEAST_HEIGHT_WITH_QUERY => return None,
            Mode::Query(_) => 16,
            _ if app.in_cell => app.list().rows.len().min(13) as u16 + 1,
            _ => 4,
        };
        let height = area.height.saturating_sub(reserve).max(area.height / 3).max(3);
        let (rows, columns, label_width) = (grid.zones.len(), grid.pools.len(), label_width(grid));
        let width = area.width - label_width;
        let each = (usize::from(width) / columns) as u16;
        // A grid of single lines may scroll down; taller cells have to fit.
        let fits = |size: CardSize| {
            let whole = || (0..rows).map(|row| usize::from(row_height(grid, plan, row, size))).sum::<usize>();
            size == CardSize::Line || (rows < height.into() && whole() < height.into())
        };
        let (size, least, most) =
            CARD_SIZES.into_iter().find(|(size, least, _)| each >= *least && fits(*size)).unwrap_or(CARD_SIZES[3]);
        let cell_width = each.clamp(least, most);
        let shown_columns = usize::from(width / cell_width).clamp(1, columns);
        let all_fit = rows < height.into() && shown_columns == columns;
        let shown_rows = if all_fit { rows } else { usize::from(height - 2).clamp(1, rows) };
        let around = |at: usize, shown: usize, all: usize| {
            let start = at.saturating_sub(shown / 2).min(all - shown);
            start..start + shown
        };
        let (rows, columns) =
            (around(cursor / columns, shown_rows, rows), around(cursor % columns, shown_columns, columns));
        let titles = cut_top(area, 1);
        let row_areas = rows.clone().map(|row| cut_top(area, row_height(grid, plan, row, size))).collect();
        let off_screen = cut_top(area, u16::from(rows.len() * columns.len() < grid.cells.len()));
        let legend = cut_top(area, u16::from(area.height > reserve + 2));
        Some(GridLayout { size, label_width, cell_width, rows, columns, titles, row_areas, off_screen, legend })
    }

    pub fn cell_area(&self, line: Rect, column: usize) -> Rect {
        let x = line.x + self.label_width + (column - self.columns.start) as u16 * self.cell_width;
        let gap = match (self.size, self.cell_width) {
            (CardSize::Boxed, ..25) | (CardSize::HeatMap, _) => 0,
            (CardSize::Slim, 20..) => 2,
            _ => 1,
        };
        Rect { x, width: self.cell_width - gap, ..line }.intersection(line)
    }
}
