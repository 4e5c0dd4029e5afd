//! Zones by pools. Cells shrink from boxes to lines to a heat map, and then the grid scrolls.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::card::{Card, CardSize};
use super::parts::{Spans, cut_top, draw_line, tally};
use crate::estate::words::counted;
use crate::estate::{Cell, Grid, NOT_PLACED};
use crate::text::PLAIN;
use crate::text::page::{abridge, widest};
use crate::ui::app::{App, Mode};
use crate::ui::index::SourceIndex;

/// Each size, and the least and the most width of its cells.
const CARD_SIZES: [(CardSize, u16, u16); 4] =
    [(CardSize::Boxed, 23, 46), (CardSize::Slim, 13, 46), (CardSize::Line, 13, 46), (CardSize::HeatMap, 5, 12)];

/// A box narrower than this is not worth a column beside the grid.
const GOOD_BOX_WIDTH: usize = 28;
const WIDEST_ZONE: usize = 16;

struct Layout {
    size: CardSize,
    label_width: u16,
    cell_width: u16,
    rows: Range<usize>,
    columns: Range<usize>,
}

fn label_width(grid: &Grid) -> u16 {
    widest(&grid.zones).min(WIDEST_ZONE) as u16 + 1
}

fn cells_of(grid: &Grid, row: usize) -> &[Cell] {
    &grid.cells[row * grid.pools.len()..][..grid.pools.len()]
}

fn row_height(grid: &Grid, row: usize, size: CardSize) -> u16 {
    cells_of(grid, row).iter().map(|cell| size.height(cell)).max().unwrap_or(1)
}

/// Whether the boxes keep a good width with `side` columns taken away.
pub fn leaves_room(index: &SourceIndex, width: u16, side: u16) -> bool {
    let grid = &index.analysis.grid;
    usize::from(width.saturating_sub(side + label_width(grid))) >= grid.pools.len() * GOOD_BOX_WIDTH
}

/// Takes the room that it needs from the top of `area`, and leaves `reserve` lines if it can.
pub fn draw(frame: &mut Frame, area: &mut Rect, reserve: u16, app: &App, index: &SourceIndex) {
    let (theme, analysis) = (&app.theme, &index.analysis);
    let (grid, across) = (&analysis.grid, analysis.grid.pools.len());
    let (cursor, room) = match &app.mode {
        Mode::Query(query) => (None, query.result.as_ref().map(|result| &result.room).filter(|room| !room.is_empty())),
        _ => (app.cell(), None),
    };
    let height = area.height.saturating_sub(reserve).max(area.height / 3).max(3);
    let layout = Layout::choose(grid, area.width, height, app.cell().unwrap_or(0));
    let indent = if matches!((layout.size, layout.cell_width), (CardSize::HeatMap, _) | (CardSize::Slim, ..18)) {
        " "
    } else {
        "  "
    };
    let heading = |is_current: bool| if is_current { theme.accent } else { theme.title };

    let titles = cut_top(area, 1);
    for column in layout.columns.clone() {
        let place = layout.cell_area(titles, column);
        let hidden = analysis.estate.nova().is_some_and(|nova| !nova.sees_hosts);
        let name = abridge(
            if hidden { "pools hidden" } else { &grid.pools[column] },
            usize::from(layout.cell_width) - indent.len(),
        );
        let style = heading(cursor.is_some_and(|cell| cell % across == column));
        draw_line(
            frame,
            Rect { width: layout.cell_width, ..place }.intersection(titles),
            [PLAIN.of(indent), style.of(name)],
        );
    }
    for row in layout.rows.clone() {
        let line = cut_top(area, row_height(grid, row, layout.size));
        let is_current = cursor.is_some_and(|cell| cell / across == row);
        let label =
            Rect { y: line.y + u16::from(layout.size == CardSize::Boxed && line.height > 1), height: 1, ..line };
        let name = abridge(&grid.zones[row], usize::from(layout.label_width) - 1);
        draw_line(frame, label.intersection(line), [heading(is_current).of(name)]);
        if cells_of(grid, row).iter().all(|cell| cell.is_empty()) {
            let rest = Rect { x: line.x + layout.label_width, ..line }.intersection(line);
            let (style, lead) = if is_current { (theme.accent, "▸") } else { (theme.dim, " ") };
            draw_line(frame, rest, [style.of(format!("{lead}{}no hosts and no machines", &indent[1..]))]);
            continue;
        }
        for column in layout.columns.clone() {
            let cell = row * across + column;
            let card = Card {
                cell: &grid.cells[cell],
                // A query's figures would be confused with the counts of findings.
                tally: if room.is_some() { Default::default() } else { analysis.cell_tallies[cell] },
                room: room.and_then(|room| room.get(cell).copied()).filter(|_| grid.zones[row] != NOT_PLACED),
                selected: cursor == Some(cell),
                changed: app.changed.contains_key(&(app.source, grid.zones[row].clone(), grid.pools[column].clone())),
                theme,
            };
            card.draw(frame, layout.cell_area(line, column), layout.size);
        }
    }
    if layout.rows.len() * layout.columns.len() < grid.cells.len() {
        draw_line(frame, cut_top(area, 1), off_screen(&layout, app, index));
    }
    if area.height > reserve + 2 {
        let explains = layout.size == CardSize::HeatMap || layout.size == CardSize::Line;
        let legend = if room.is_some() { "each cell: how many would fit" } else { "each cell: its fullest resource" };
        let line = cut_top(area, 1);
        frame.render_widget(Line::from(theme.dim.of(if explains { legend } else { "" })).right_aligned(), line);
    }
}

impl Layout {
    fn choose(grid: &Grid, width: u16, height: u16, cursor: usize) -> Layout {
        let (rows, columns, label_width) = (grid.zones.len(), grid.pools.len(), label_width(grid));
        let width = width - label_width;
        let each = (usize::from(width) / columns) as u16;
        // A grid of single lines may scroll down; taller cells have to fit.
        let fits = |size: CardSize| {
            let whole = || (0..rows).map(|row| usize::from(row_height(grid, row, size))).sum::<usize>();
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
        Layout { size, label_width, cell_width, rows, columns }
    }

    fn cell_area(&self, line: Rect, column: usize) -> Rect {
        let x = line.x + self.label_width + (column - self.columns.start) as u16 * self.cell_width;
        let gap = match (self.size, self.cell_width) {
            (CardSize::Boxed, ..25) | (CardSize::HeatMap, _) => 0,
            (CardSize::Slim, 20..) => 2,
            _ => 1,
        };
        Rect { x, width: self.cell_width - gap, ..line }.intersection(line)
    }
}

/// Points to the zones and pools that are scrolled away, and to their findings.
fn off_screen(layout: &Layout, app: &App, index: &SourceIndex) -> Spans {
    let (grid, theme) = (&index.analysis.grid, &app.theme);
    let (zones, pools, Layout { rows, columns, .. }) = (grid.zones.len(), grid.pools.len(), layout);
    let sides = [
        ("↑", counted(rows.start, "zone"), 0..rows.start, 0..pools),
        ("↓", counted(zones - rows.end, "zone"), rows.end..zones, 0..pools),
        ("←", counted(columns.start, "pool"), rows.clone(), 0..columns.start),
        ("→", counted(pools - columns.end, "pool"), rows.clone(), columns.end..pools),
    ];
    let mut spans = Vec::new();
    for (arrow, hidden, rows, columns) in
        sides.into_iter().filter(|(_, _, rows, columns)| rows.len() * columns.len() > 0)
    {
        let cells = rows.flat_map(|row| columns.clone().map(move |column| row * pools + column));
        spans.push(theme.dim.of(format!("{arrow} {hidden} ")));
        spans
            .extend(tally(cells.map(|cell| index.analysis.cell_tallies[cell]).sum(), theme, false).into_iter().take(3));
        spans.push(PLAIN.of("  "));
    }
    spans
}
