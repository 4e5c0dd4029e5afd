//! Columns of text, as wide as their contents.

use itertools::Itertools;
use ratatui::text::Span;

use crate::text::PLAIN;
use crate::text::page::{Page, abridge, fit};

const GAP: &str = "  ";
const INDENT: &str = "    ";
/// The first column is not cut to less than this.
const NARROWEST_NAME: usize = 14;

pub(super) type Row = Vec<Span<'static>>;

fn widths(rows: &[Row]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    (0..columns).map(|at| rows.iter().filter_map(|row| row.get(at)).map(Span::width).max().unwrap_or(0)).collect()
}

fn line_width(widths: &[usize]) -> usize {
    INDENT.len() + widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1)
}

impl Page<'_> {
    /// The first column holds names, which are cut if the page is too narrow. Empty columns are left out.
    pub(in crate::text) fn table(&mut self, rows: &[Row]) {
        let mut widths = widths(rows);
        let excess = line_width(&widths).saturating_sub(self.width);
        if let Some(first) = widths.first_mut() {
            *first = first.saturating_sub(excess).max(NARROWEST_NAME.min(*first));
        }
        for row in rows {
            let cells = row.iter().zip(&widths).filter(|(_, width)| **width > 0);
            let cells = cells.map(|(cell, &width)| cell.clone().content(fit(&abridge(&cell.content, width), width)));
            self.line([PLAIN.of(INDENT)].into_iter().chain(Itertools::intersperse(cells, PLAIN.of(GAP))));
        }
    }

    /// Columns that do not fit go to a further table, which repeats the first column.
    pub(super) fn wide_table(&mut self, rows: &[Row]) {
        let widths = widths(rows);
        let mut start = 1;
        while start < widths.len() {
            let fits = |end: &usize| line_width(&[&widths[..1], &widths[start..*end]].concat()) <= self.width;
            let end = (start + 1..=widths.len()).take_while(fits).last().unwrap_or(start + 1);
            let part = |row: &Row| row.iter().take(1).chain(row.iter().take(end).skip(start)).cloned().collect();
            if start > 1 {
                self.gap();
            }
            self.table(&rows.iter().map(part).collect_vec());
            start = end;
        }
    }
}
