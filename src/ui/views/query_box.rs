//! The text of a query. The box grows with its lines, and long lines wrap.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::parts::{cut_top, draw_line};
use crate::text::{PLAIN, Theme};
use crate::ui::input::Input;

const MOST_ROWS: u16 = 12;
const PLACEHOLDER: &str = "zone=… cores=4 mem=16G, a maas, juju or openstack command, or a plan file";

pub struct QueryBox<'a> {
    input: &'a Input,
    area: Rect,
    /// The width of the prompt, or of the line numbers.
    margin: usize,
    /// Those on screen.
    rows: Vec<BoxRow>,
    pub line_count: usize,
    /// How many rows are off screen, above and below.
    pub hidden: (usize, usize),
}

struct BoxRow {
    /// `None` where a long line goes on.
    number: Option<usize>,
    bytes: Range<usize>,
}

impl<'a> QueryBox<'a> {
    /// Takes up to a third of `area`, from its top.
    pub fn cut(input: &'a Input, area: &mut Rect) -> QueryBox<'a> {
        let line_count = input.text().split('\n').count();
        let margin = line_count.to_string().len() + 1;
        // The last column is for the cursor.
        let mut rows = wrapped(input.text(), usize::from(area.width).saturating_sub(margin + 1));
        let height = rows.len().min((area.height / 3).clamp(1, MOST_ROWS).into());
        let cursor_row = row_of(&rows, input.cursor()).unwrap_or(0);
        let top = cursor_row.saturating_sub(height / 2).min(rows.len() - height);
        let hidden = (top, rows.len() - top - height);
        let rows = rows.drain(top..top + height).collect();
        QueryBox { input, area: cut_top(area, height as u16), margin, rows, line_count, hidden }
    }

    /// The bytes that are `wrong` are underlined, and their lines are marked.
    pub fn draw(&self, frame: &mut Frame, wrong: Option<&Range<usize>>, theme: &Theme) {
        let (text, cursor) = (self.input.text(), self.input.cursor());
        let cursor_row = row_of(&self.rows, cursor);
        for (at, (row, line)) in self.rows.iter().zip(self.area.rows()).enumerate() {
            let marked = wrong.and_then(|wrong| self.columns(row, wrong));
            let width = self.margin - 1;
            let lead = match row.number {
                Some(_) if self.line_count == 1 => theme.accent.of("> "),
                Some(number) if marked.is_some() => theme.warning.of(format!("{number:width$}!")),
                Some(number) => theme.accent.of(format!("{number:width$} ")),
                None => PLAIN.of(" ".repeat(self.margin)),
            };
            let typed = match text {
                "" => theme.dim.of(format!(" {PLACEHOLDER}")),
                _ => PLAIN.of(&text[row.bytes.clone()]),
            };
            draw_line(frame, line, [lead, typed]);
            let mut paint = |columns: Range<usize>, style: Style| {
                let place = Rect { x: line.x + columns.start as u16, width: columns.len() as u16, ..line };
                frame.buffer_mut().set_style(place.intersection(line), style);
            };
            marked.into_iter().for_each(|columns| paint(columns, theme.warning.0.underlined()));
            if cursor_row == Some(at) {
                let column = self.margin + text[row.bytes.start..cursor].width();
                paint(column..column + 1, Style::new().reversed());
            }
        }
    }

    /// The columns of those bytes in the last row, where a mark can stand under them.
    pub fn columns_in_last_row(&self, bytes: &Range<usize>) -> Option<Range<usize>> {
        self.columns(self.rows.last()?, bytes)
    }

    fn columns(&self, row: &BoxRow, bytes: &Range<usize>) -> Option<Range<usize>> {
        let (start, end) = (bytes.start.max(row.bytes.start), bytes.end.min(row.bytes.end));
        let column = |byte: usize| Some(self.margin + self.input.text().get(row.bytes.start..byte)?.width());
        Some(column(start)?..column(end)?).filter(|_| start < end)
    }
}

fn row_of(rows: &[BoxRow], byte: usize) -> Option<usize> {
    rows.iter().rposition(|row| row.bytes.start <= byte)
}

/// A long line breaks after a space if it has one.
fn wrapped(text: &str, width: usize) -> Vec<BoxRow> {
    let (mut rows, mut start) = (Vec::new(), 0);
    for (mut rest, number) in text.split('\n').zip(1..) {
        let mut number = Some(number);
        while number.is_some() || !rest.is_empty() {
            let mut used = 0;
            let overflow = rest.char_indices().find(|(at, c)| {
                used += c.width().unwrap_or(0);
                used > width && *at > 0
            });
            let length = overflow.map_or(rest.len(), |(end, _)| rest[..end].rfind(' ').map_or(end, |space| space + 1));
            rows.push(BoxRow { number: number.take(), bytes: start..start + length });
            (start, rest) = (start + length, &rest[length..]);
        }
        start += 1;
    }
    rows
}
