//! Lists in columns, with the cursor and marks in a gutter.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::parts::{Spans, clipped, cut_top, draw_line, highlight, width};
use crate::text::PLAIN;
use crate::text::page::abridge;
use crate::ui::app::{App, Mode};
use crate::ui::list::Row;

const GUTTER: usize = 2;
const GAP: usize = 2;
/// The wanted width of a column that takes what the others leave.
pub const REST: usize = usize::MAX;
/// Above this width, a list has its lesser columns too.
pub const ROOMY: u16 = 90;

pub struct Column {
    title: String,
    wanted: usize,
    least: usize,
    /// Where there is no room for all, the highest numbers are left out first.
    rank: u8,
    of_names: bool,
}

pub struct Columns(Vec<(Column, usize)>);

/// It gets at least `least` columns of the screen, or is left out.
pub fn column(title: impl Into<String>, wanted: usize, least: usize, rank: u8) -> Column {
    let title: String = title.into();
    let wanted = wanted.max(title.chars().count());
    Column { title, wanted, least: least.min(wanted), rank, of_names: false }
}

impl Column {
    pub fn when(self, shown: bool) -> Column {
        if shown { self } else { Column { least: 0, ..self } }
    }

    /// Its texts lose their middle, not their end, when they are too long.
    pub fn of_names(self) -> Column {
        Column { of_names: true, ..self }
    }
}

impl Columns {
    pub fn fit(columns: Vec<Column>, room: u16) -> Columns {
        let mut left = usize::from(room).saturating_sub(GUTTER) + GAP;
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_key(|&at| columns[at].rank);
        let mut widths = vec![0; columns.len()];
        for &at in &order {
            if columns[at].least > 0 && columns[at].least + GAP <= left {
                widths[at] = columns[at].least;
                left -= widths[at] + GAP;
            }
        }
        order.retain(|&at| widths[at] > 0);
        for at in order {
            let more = (columns[at].wanted - widths[at]).min(left);
            widths[at] += more;
            left -= more;
        }
        Columns(columns.into_iter().zip(widths).collect())
    }

    pub fn last_width(&self) -> usize {
        self.0.last().map_or(0, |(_, width)| *width)
    }

    pub fn row(&self, cells: impl IntoIterator<Item = Spans>) -> Spans {
        let padded = |((column, room), mut cell): (&(Column, usize), Spans)| {
            if let Some((name, before)) = cell.split_last_mut().filter(|_| column.of_names) {
                name.content = abridge(&name.content, room.saturating_sub(width(before))).into();
            }
            let mut cell = clipped(cell, *room);
            cell.push(PLAIN.of(" ".repeat(room + GAP - width(&cell))));
            cell
        };
        let mut spans: Spans = self.0.iter().zip(cells).filter(|((_, room), _)| *room > 0).flat_map(padded).collect();
        spans.pop();
        spans
    }

    pub fn draw_titles(&self, frame: &mut Frame, area: &mut Rect, app: &App) {
        let style = |title: &str| if title.ends_with(['↑', '↓']) { app.theme.accent } else { app.theme.dim };
        let titles = self.row(self.0.iter().map(|(column, _)| vec![style(&column.title).of(&column.title)]));
        draw_line(frame, cut_top(area, 1), [PLAIN.of(" ".repeat(GUTTER))].into_iter().chain(titles));
    }
}

/// Draws the part of the current list that holds the cursor.
pub fn draw_rows(frame: &mut Frame, area: Rect, app: &App, mut spans_of: impl FnMut(Row) -> Spans) {
    let (list, theme) = (app.list(), &app.theme);
    let focused = app.row().is_some() && !matches!(app.mode, Mode::Query(_));
    for (at, line) in list.window(area.height.into()).zip(area.rows()) {
        let (row, is_current) = (list.rows[at], focused && at == list.cursor);
        let marked =
            !app.selected.is_empty() && app.target_of(row).is_some_and(|target| app.selected.contains(&target));
        let gutter: [Span; GUTTER] =
            [theme.accent.of(if is_current { "▸" } else { " " }), theme.accent.of(if marked { "◆" } else { " " })];
        draw_line(frame, line, gutter.into_iter().chain(spans_of(row)));
        if is_current {
            highlight(frame, line, theme);
        }
    }
}
