//! Chooses the size of the grid's cells, and which zones and pools are on screen.

use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::card_sizes::CardSize;
use super::grid_notes;
use super::parts::cut_top;
use crate::estate::{Cell, Grid};
use crate::text::page::widest;
use crate::ui::app::{App, Mode};
use crate::ui::query_result::PlannedCells;

/// Each size of cell, with its least and its greatest width.
const CARD_SIZES: [(CardSize, u16, u16); 8] = [
    (CardSize::Boxed, 25, 46),
    (CardSize::Table(4), 11, 46),
    (CardSize::Table(2), 11, 46),
    (CardSize::Table(1), 11, 46),
    (CardSize::Line, 16, 46),
    (CardSize::TwoLines, 8, 16),
    (CardSize::Line, 13, 16),
    SMALLEST,
];
const SMALLEST: (CardSize, u16, u16) = (CardSize::HeatMap, 6, 16);

/// The grid gives up room for a second column only if its boxes stay this wide.
const GOOD_BOX_WIDTH: usize = 28;
const WIDEST_ZONE: usize = 16;
pub const ALL_ZONES: &str = "all zones";
/// A narrower grid has no column of totals.
const ROOM_FOR_TOTALS: u16 = 60;
/// The lines of a pool's total, if there is room: CPU, memory, and what fits.
const TOTAL_LINES: u16 = 3;

/// While a query is open, a view with fewer lines than this has no grid.
const LEAST_HEIGHT_WITH_QUERY: u16 = 14;

pub struct GridLayout {
    pub size: CardSize,
    pub label_width: u16,
    pub cell_width: u16,
    /// Of the column with each zone's total. It is zero if that is left out.
    pub total_width: u16,
    /// The zones and the pools that are on screen.
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// It has two lines if a pool's name is too long for one.
    pub titles: Rect,
    /// One for each of `rows`.
    pub row_areas: Vec<Rect>,
    /// Each pool's total. In a table, its first line is the table's last border.
    pub totals: Rect,
    /// It has no height if the whole grid is on screen.
    pub off_screen: Rect,
    pub notes: (Rect, Vec<Line<'static>>),
}

fn label_width(grid: &Grid, width: u16) -> u16 {
    let most = WIDEST_ZONE.min(usize::from(width) / 6);
    let zones = widest(&grid.zones[..grid.placed_rows()]).min(most) + 1;
    zones.max(ALL_ZONES.len() + usize::from(width >= 100)) as u16
}

/// With one pool, each cell is its zone's total.
fn total_width(grid: &Grid, width: u16) -> u16 {
    match width {
        _ if grid.pools.len() == 1 => 0,
        ..ROOM_FOR_TOTALS => 0,
        ROOM_FOR_TOTALS..100 => 9 + 2 * u16::from(grid.total.metal.total > 0),
        100..150 => 12,
        _ => 22,
    }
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
    let width = width.saturating_sub(side);
    usize::from(width.saturating_sub(label_width(grid, width) + total_width(grid, width)))
        >= grid.pools.len() * GOOD_BOX_WIDTH
}

/// `shown` positions out of `all`, with `at` in the middle.
fn around(at: usize, shown: usize, all: usize) -> Range<usize> {
    let start = at.saturating_sub(shown / 2).min(all - shown);
    start..start + shown
}

impl GridLayout {
    /// Takes the grid's room from the top of `area`. `None` if no grid is shown.
    pub fn cut(app: &App, area: &mut Rect) -> Option<GridLayout> {
        let (analysis, plan) = (app.analysis(app.source)?, app.planned_cells());
        let grid = &analysis.grid;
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
        let height = usize::from(area.height.saturating_sub(reserve).max(area.height / 3).max(3));
        let (rows, columns) = (grid.placed_rows(), grid.pools.len());
        // The totals would not show what a query or a plan changes.
        let has_totals = app.query().is_none();
        let label_width = label_width(grid, area.width);
        let total_width = if has_totals { total_width(grid, area.width) } else { 0 };
        // A table needs a column for its last border.
        let width = area.width - label_width - total_width.max(1);
        let each = (usize::from(width) / columns) as u16;

        let notes_of = |size| grid_notes::lines(app, analysis, size, area.width);
        let total_lines = usize::from(has_totals && rows > 1 && height > 8);
        // The titles, the totals, and the first line of notes. A table's titles stand on its first border.
        let fixed = |size| 1 + total_lines + notes_of(size).len().min(1);
        let needed =
            |size| fixed(size) + (0..rows).map(|row| usize::from(row_height(grid, plan, row, size))).sum::<usize>();
        // A grid of single lines may scroll down; taller cells have to fit.
        let fits = |size: CardSize| size == CardSize::Line || (rows < height && needed(size) <= height);
        let (size, least, most) =
            CARD_SIZES.into_iter().find(|(size, least, _)| each >= *least && fits(*size)).unwrap_or(SMALLEST);
        let total_width = if size == CardSize::HeatMap { total_width.min(7) } else { total_width };
        let width = area.width - label_width - total_width.max(1);
        let cell_width = ((usize::from(width) / columns) as u16).clamp(least, most);
        let shown_columns = usize::from(width / cell_width).clamp(1, columns);
        let scrolls = shown_columns < columns || fixed(size) + rows > height;
        let shown_rows = if scrolls { height.saturating_sub(fixed(size) + 1).max(1).min(rows) } else { rows };
        let (rows, columns) =
            (around(cursor / columns, shown_rows, rows), around(cursor % columns, shown_columns, columns));

        let heights = rows.clone().map(|row| row_height(grid, plan, row, size)).collect_vec();
        let used = fixed(size) + usize::from(scrolls) + usize::from(heights.iter().sum::<u16>());
        let mut spare = height.saturating_sub(used) as u16;
        let mut take = |wanted: u16, keep: u16| {
            let taken = if spare >= wanted + keep { wanted } else { 0 };
            spare -= taken;
            taken
        };
        // In narrow columns, names with only one space between them would read as one.
        let has_long_name = widest(&grid.pools[columns.clone()]) + usize::from(size.is_narrow()) >= cell_width.into();
        let title_lines = 1 + take(has_long_name.into(), 0);
        let notes = notes_of(size);
        let note_lines = notes.len().min(1) as u16 + (1..notes.len().min(3)).map(|_| take(1, 0)).sum::<u16>();

        let is_tall = total_lines > 0 && matches!(size, CardSize::Boxed | CardSize::Table(_));
        let room_line = take((total_lines > 0 && size == CardSize::TwoLines).into(), 1);
        let total_lines = total_lines as u16 + room_line + take(if is_tall { TOTAL_LINES - 1 } else { 0 }, 4);

        let titles = cut_top(area, title_lines);
        if matches!(size, CardSize::Table(_)) {
            (area.y, area.height) = (area.y - 1, area.height + 1);
        }
        let row_areas = heights.into_iter().map(|height| cut_top(area, height)).collect();
        cut_top(area, take((size == CardSize::Boxed && total_lines > 1).into(), 4));
        let totals = cut_top(area, total_lines + u16::from(matches!(size, CardSize::Table(_))));
        let off_screen = cut_top(area, scrolls.into());
        let notes = (cut_top(area, note_lines), notes);
        cut_top(area, take(1, 3));
        Some(GridLayout {
            size,
            label_width,
            cell_width,
            total_width,
            rows,
            columns,
            titles,
            row_areas,
            totals,
            off_screen,
            notes,
        })
    }

    pub fn cell_area(&self, line: Rect, column: usize) -> Rect {
        let x = line.x + self.label_width + (column - self.columns.start) as u16 * self.cell_width;
        let gap = u16::from(self.size == CardSize::Boxed);
        Rect { x, width: self.cell_width - gap, ..line }.intersection(line)
    }

    /// The part of `line` that is in the column of totals.
    pub fn total_area(&self, line: Rect) -> Rect {
        let x = line.x + self.label_width + self.columns.len() as u16 * self.cell_width;
        Rect { x, width: self.total_width, ..line }.intersection(line)
    }
}
