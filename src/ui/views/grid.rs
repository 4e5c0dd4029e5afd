//! Zones by pools. Cells shrink from cards to lines to a heat map, and then the grid scrolls.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::card::{Card, Form};
use super::parts::{Spans, cut_top, put_line, tally};
use crate::live::Tally;
use crate::ui::app::{App, Mode};
use crate::ui::page::{clip, widest};
use crate::ui::scene::Table;
use crate::ui::theme::PLAIN;

const CARD_WIDTHS: Range<u16> = 23..46;
const LINE_WIDTHS: Range<u16> = 16..46;
const HEAT_WIDTHS: Range<u16> = 5..12;

struct Layout {
    form: Form,
    cell_width: u16,
    rows: Range<usize>,
    columns: Range<usize>,
}

fn label_width(table: &Table) -> u16 {
    widest(&table.picture.grid.zones).min(16) as u16 + 1
}

/// Whether the cards keep a good width with `side` columns taken away.
pub fn leaves_room(table: &Table, width: u16, side: u16) -> bool {
    usize::from(width.saturating_sub(side + label_width(table))) >= table.picture.grid.pools.len() * 28
}

/// Takes the room that it needs from the top of `area`, and leaves `reserve` lines if it can.
pub fn draw(frame: &mut Frame, area: &mut Rect, reserve: u16, app: &App, table: &Table) {
    let (theme, picture) = (&app.theme, &table.picture);
    let (grid, cursor) = (&picture.grid, app.cell().unwrap_or(0));
    let across = grid.pools.len();
    let room = match &app.mode {
        Mode::Query(query) => {
            query.result.as_ref().map(|result| result.room.as_slice()).filter(|room| room.len() == grid.cells.len())
        }
        _ => None,
    };
    let card = |cell: usize| {
        let (zone, pool) = grid.names(cell);
        Card {
            cell: &grid.cells[cell],
            tally: picture.cell_tallies[cell],
            room: room.map(|room| room[cell]),
            selected: cell == cursor && !matches!(app.mode, Mode::Query(_)),
            changed: app.changed.contains_key(&(app.source, zone.clone(), pool.clone())),
            theme,
        }
    };
    let cells_of = |row: usize| row * across..(row + 1) * across;
    let card_height = |row: usize| cells_of(row).map(|cell| Card::height(&grid.cells[cell])).max().unwrap_or(1);
    let label_width = label_width(table);
    let height = area.height.saturating_sub(reserve).max(area.height / 3).max(3);
    let cards_height = (0..grid.zones.len().min(height.into())).map(card_height).sum::<u16>();
    let layout = Layout::choose(area.width - label_width, height, cards_height, (grid.zones.len(), across), cursor);
    let column_area = |line: Rect, column: usize| {
        let x = line.x + label_width + (column - layout.columns.start) as u16 * layout.cell_width;
        Rect {
            x,
            width: layout.cell_width
                - u16::from(layout.cell_width > CARD_WIDTHS.start + 1 || layout.form != Form::Card),
            ..line
        }
    };

    let titles = cut_top(area, 1);
    for column in layout.columns.clone() {
        let ink = if column == cursor % across { theme.accent } else { theme.title };
        let indent = if layout.form == Form::Card { "  " } else { " " };
        put_line(frame, column_area(titles, column), [PLAIN.of(indent), ink.of(&grid.pools[column])]);
    }
    for row in layout.rows.clone() {
        let line = cut_top(area, if layout.form == Form::Card { card_height(row) } else { 1 });
        let ink = if row == cursor / across { theme.accent } else { theme.title };
        let label = Rect { y: line.y + u16::from(line.height > 1), height: line.height.min(1), ..line };
        put_line(frame, label, [ink.of(clip(&grid.zones[row], usize::from(label_width) - 1))]);
        if cells_of(row).all(|cell| grid.cells[cell].is_empty()) {
            let ink = if row == cursor / across { theme.accent } else { theme.dim };
            let rest = Rect { x: line.x + label_width + 1, width: line.width.saturating_sub(label_width + 1), ..line };
            put_line(
                frame,
                rest,
                [ink.of(if layout.form == Form::Card {
                    " no hosts and no machines"
                } else {
                    "no hosts and no machines"
                })],
            );
            continue;
        }
        for column in layout.columns.clone() {
            card(row * across + column).draw(frame, column_area(line, column), layout.form);
        }
    }
    if layout.rows.len() * layout.columns.len() < grid.cells.len() {
        put_line(frame, cut_top(area, 1), off_screen(&layout, app, table));
    }
    if area.height > reserve + 2 && layout.form != Form::Card {
        cut_top(area, 1);
    }
}

impl Layout {
    fn choose(width: u16, height: u16, cards_height: u16, (rows, columns): (usize, usize), cursor: usize) -> Layout {
        let each = (usize::from(width) / columns) as u16;
        let (form, widths) = match each {
            _ if each >= CARD_WIDTHS.start && cards_height < height => (Form::Card, CARD_WIDTHS),
            _ if each >= LINE_WIDTHS.start => (Form::Line, LINE_WIDTHS),
            _ => (Form::Heat, HEAT_WIDTHS),
        };
        let cell_width = each.clamp(widths.start, widths.end);
        let shown_columns = usize::from(width / cell_width).clamp(1, columns);
        let all_fit = rows < height.into() && shown_columns == columns;
        let shown_rows = if all_fit { rows } else { usize::from(height - 2).clamp(1, rows) };
        let around = |at: usize, shown: usize, all: usize| {
            let start = at.saturating_sub(shown / 2).min(all - shown);
            start..start + shown
        };
        Layout {
            form,
            cell_width,
            rows: around(cursor / columns, shown_rows, rows),
            columns: around(cursor % columns, shown_columns, columns),
        }
    }
}

/// Points to the zones and pools that are scrolled away, and to their findings.
fn off_screen(layout: &Layout, app: &App, table: &Table) -> Spans {
    let (grid, theme) = (&table.picture.grid, &app.theme);
    let (zones, pools) = (grid.zones.len(), grid.pools.len());
    let sides = [
        ("↑", "zone", 0..layout.rows.start, 0..pools),
        ("↓", "zone", layout.rows.end..zones, 0..pools),
        ("←", "pool", layout.rows.clone(), 0..layout.columns.start),
        ("→", "pool", layout.rows.clone(), layout.columns.end..pools),
    ];
    let mut spans = Vec::new();
    for (arrow, noun, rows, columns) in sides.into_iter().filter(|(_, _, rows, columns)| rows.len() * columns.len() > 0)
    {
        let count = if noun == "zone" { rows.len() } else { columns.len() };
        let cells = rows.flat_map(|row| columns.clone().map(move |column| row * pools + column));
        spans.push(theme.dim.of(format!("{arrow} {} ", crate::estate::words::counted(count, noun))));
        spans.extend(tally(cells.map(|cell| table.picture.cell_tallies[cell]).sum::<Tally>(), theme, false));
        spans.push(PLAIN.of("  "));
    }
    spans
}
