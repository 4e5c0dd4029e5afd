//! Lists in columns, with a margin that shows the cursor and the selected rows.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::parts::{Panel, Spans, clipped, cut_top, draw_line, highlight, width};
use crate::estate::words::counted;
use crate::text::PLAIN;
use crate::text::page::abridge;
use crate::ui::app::{App, Mode};
use crate::ui::list::Row;

const MARGIN: usize = 2;
const GAP: usize = 2;
/// The wanted width of a column that takes what the others leave.
pub const REST: usize = usize::MAX;
/// Above this width, a list also shows its less important columns.
pub const ROOMY: u16 = 90;

/// The parts of a view that is a list, from top to bottom.
pub struct ListLayout {
    pub title: Rect,
    pub column_titles: Rect,
    pub rows: Rect,
    /// About the row under the cursor.
    pub details: Option<Panel>,
}

impl ListLayout {
    /// `cut_details` takes the room that the details need from the area under the title.
    pub fn of(
        mut area: Rect,
        has_column_titles: bool,
        cut_details: impl FnOnce(&mut Rect) -> Option<Panel>,
    ) -> ListLayout {
        let title = cut_top(&mut area, 1);
        let details = cut_details(&mut area);
        ListLayout { title, column_titles: cut_top(&mut area, has_column_titles.into()), rows: area, details }
    }
}

pub struct Column {
    title: String,
    wanted: usize,
    least: usize,
    /// Where there is no room for all, the highest numbers are left out first.
    priority: u8,
    of_names: bool,
}

pub struct Columns(Vec<(Column, usize)>);

/// A column is at least `least` characters wide. If there is no room for that, it is left out.
pub fn column(title: impl Into<String>, wanted: usize, least: usize, priority: u8) -> Column {
    let title: String = title.into();
    let wanted = wanted.max(title.chars().count());
    Column { title, wanted, least: least.min(wanted), priority, of_names: false }
}

impl Column {
    pub fn when(self, shown: bool) -> Column {
        if shown { self } else { Column { least: 0, ..self } }
    }

    /// `reversed` is set if the list is sorted by this column. The column then has an arrow, and is never left out.
    pub fn sorted(self, reversed: Option<bool>) -> Column {
        let Some(reversed) = reversed else { return self };
        let title = format!("{} {}", self.title, if reversed { "↑" } else { "↓" });
        let width = title.chars().count();
        Column {
            title,
            wanted: self.wanted.max(width),
            least: self.least.max(width),
            priority: self.priority.min(1),
            ..self
        }
    }

    /// A name that is too long is cut in the middle, because names mostly differ at the end.
    pub fn of_names(self) -> Column {
        Column { of_names: true, ..self }
    }
}

impl Columns {
    pub fn fit(columns: Vec<Column>, room: u16) -> Columns {
        let mut left = usize::from(room).saturating_sub(MARGIN) + GAP;
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_key(|&at| columns[at].priority);
        let mut widths = vec![0; columns.len()];
        for &at in &order {
            if columns[at].least > 0 && columns[at].least + GAP <= left {
                widths[at] = columns[at].least;
                left -= widths[at] + GAP;
            }
        }
        order.retain(|&at| widths[at] > 0);
        for equals in order.chunk_by(|&a, &b| columns[a].priority == columns[b].priority) {
            // Columns of one priority share what is left.
            for (done, &at) in equals.iter().sorted_by_key(|&&at| columns[at].wanted - widths[at]).enumerate() {
                let more = (columns[at].wanted - widths[at]).min(left / (equals.len() - done));
                widths[at] += more;
                left -= more;
            }
        }
        Columns(columns.into_iter().zip(widths).collect())
    }

    pub fn last_width(&self) -> usize {
        self.0.last().map_or(0, |(_, width)| *width)
    }

    /// How many columns, from the one at `first` on, had no room.
    pub fn left_out_from(&self, first: usize) -> usize {
        self.0.iter().skip(first).filter(|(_, width)| *width == 0).count()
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

    pub fn draw_titles(&self, frame: &mut Frame, area: Rect, app: &App) {
        let style = |title: &str| if title.ends_with(['↑', '↓']) { app.theme.accent } else { app.theme.dim };
        let titles = self.row(self.0.iter().map(|(column, _)| vec![style(&column.title).of(&column.title)]));
        draw_line(frame, area, [PLAIN.of(" ".repeat(MARGIN))].into_iter().chain(titles));
    }
}

/// `12 machines`, or with a filter `3 of 12 machines  /stray`.
pub fn list_title(app: &App, all: usize, noun: &str) -> Spans {
    let (theme, list) = (&app.theme, app.list());
    match list.filter.text.as_str() {
        "" => vec![theme.title.of(counted(all, noun))],
        text => vec![
            theme.title.of(format!("{} of {}", list.matches(), counted(all, noun))),
            theme.accent.of(format!("  /{text}")),
            theme.warning.of(list.filter.problem.iter().flat_map(|problem| ["  ", problem]).collect::<String>()),
        ],
    }
}

/// Draws the part of the current list that holds the cursor.
pub fn draw_rows(frame: &mut Frame, area: Rect, app: &App, mut spans_of: impl FnMut(Row) -> Spans) {
    let (list, theme) = (app.list(), &app.theme);
    let focused = app.row().is_some() && !matches!(app.mode, Mode::Query(_));
    for (at, line) in list.window(area.height.into()).zip(area.rows()) {
        let (row, is_current) = (list.rows[at], focused && at == list.cursor);

        let margin: [Span; MARGIN] = [
            theme.accent.of(if is_current { "▸" } else { " " }),
            theme.accent.of(if app.is_selected(row) { "◆" } else { " " }),
        ];
        draw_line(frame, line, margin.into_iter().chain(spans_of(row)));
        if is_current {
            highlight(frame, line, theme);
        }
    }
}
