//! Draws one cell of the grid, at each of its sizes.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::card::{Card, CardRoom};
use super::card_gauges::{by_fullness, fullness, gauge_count};
use super::gauge::{bar, percent};
use super::parts::{
    Spans, Wording, clear, clipped, cut_top, draw_line, draw_lines, first_that_fits, highlight, hosts_out, joined,
    left_and_right, width,
};
use super::planned_card::{self, change_bar, shares};
use crate::estate::words::counted;
use crate::estate::{Cell, HostStatus};
use crate::findings::Kind;
use crate::text::{PLAIN, TextStyle};
use crate::ui::query_result::PlannedCell;
use crate::ui::room::Room;

/// From this width, a cell of a table has a space at each side.
pub const ROOM_FOR_PADDING: u16 = 17;

/// The width for what fits, where the size is named under the grid and not in each cell.
const SHORT_ROOM: usize = 10;

/// From this width, a cell of one line has a percentage beside its bar.
const ROOM_FOR_FIGURE: usize = 20;

const NEARLY_FULL: f64 = 0.8;

/// From the largest to the smallest.
#[derive(Clone, Copy, PartialEq)]
pub enum CardSize {
    Boxed,
    /// The cells share their borders, and each has at most this many gauges.
    Table(usize),
    Line,
    /// The fullest resource, and under it what fits.
    TwoLines,
    HeatMap,
}

impl CardSize {
    /// Whether its columns are too narrow for most names.
    pub fn is_narrow(self) -> bool {
        matches!(self, CardSize::TwoLines | CardSize::HeatMap)
    }

    /// In a table, the line above a cell belongs to it.
    pub fn height(self, cell: &Cell) -> u16 {
        match self {
            CardSize::Table(_) if cell.is_empty() => 2,
            CardSize::Table(most) => {
                2 + (gauge_count(cell) + usize::from(cell.out.down + cell.out.disabled > 0)).min(most) as u16
            }
            CardSize::Boxed if !cell.is_empty() => 2 + gauge_count(cell) as u16,
            CardSize::TwoLines => 2,
            CardSize::Boxed | CardSize::Line | CardSize::HeatMap => 1,
        }
    }
}

/// The part of a table's cell that is inside its borders.
fn inside_table(mut area: Rect) -> Rect {
    cut_top(&mut area, 1);
    let padding = u16::from(area.width >= ROOM_FOR_PADDING);
    Rect { x: area.x + 1 + padding, width: area.width.saturating_sub(1 + 2 * padding), ..area }
}

impl Card<'_> {
    /// The borders of a table are drawn before its cells.
    pub fn draw(&self, frame: &mut Frame, area: Rect, size: CardSize) {
        let theme = self.theme;
        let room = usize::from(area.width).saturating_sub(1);
        let mut second_line = Vec::new();
        let body = match size {
            CardSize::Table(_) => return self.draw_in_table(frame, area),
            CardSize::Boxed if self.has_cursor || !self.cell.is_empty() => return self.draw_boxed(frame, area),
            CardSize::Boxed => vec![theme.border.of(" ·")],
            CardSize::HeatMap if self.cell.is_empty() => vec![theme.border.of("   ·")],
            CardSize::Line | CardSize::TwoLines if self.cell.is_empty() => vec![theme.border.of("·")],
            CardSize::Line => self.planned.map_or_else(|| self.line(room), |planned| self.planned_line(planned, room)),
            CardSize::TwoLines => {
                second_line = self.room_and_marks(room);
                self.fullest(room)
            }
            CardSize::HeatMap => self.heat_map(),
        };
        let lead = match (self.has_cursor, self.changed) {
            (true, _) => theme.accent.of("▸"),
            (_, true) => theme.changed.of("●"),
            _ => PLAIN.of(" "),
        };
        let line = Rect { y: area.y + u16::from(size == CardSize::Boxed), height: 1, ..area }.intersection(area);
        draw_line(frame, line, [lead].into_iter().chain(body));
        let below = Rect { y: line.y + 1, ..line }.intersection(area);
        draw_line(frame, below, [PLAIN.of(" ")].into_iter().chain(second_line));
        if self.has_cursor {
            highlight(frame, area, theme);
        }
    }

    /// The sum of a zone or a pool, in as many lines as `area` has.
    pub fn draw_total(&self, frame: &mut Frame, area: Rect, size: CardSize) {
        let (room, height) = (usize::from(area.width), usize::from(area.height));
        if self.cell.is_empty() || area.is_empty() {
            return;
        }
        if size == CardSize::HeatMap {
            return draw_line(frame, area, self.heat_map());
        }
        if room < 8 || size == CardSize::TwoLines {
            let lines = [self.fullest(room), self.room_and_marks(room)];
            return draw_lines(frame, area, lines.map(Line::from));
        }
        if height == 1 {
            let fullest = self.gauges(room.min(10), 1).concat();
            let fits = self.room(SHORT_ROOM);
            return draw_line(frame, area, first_that_fits([joined([fullest.clone(), fits], "  "), fullest], room));
        }
        let mut lines = self.gauges(room, height - 1);
        lines.extend([self.room(room), self.counts(room)].into_iter().filter(|line| !line.is_empty()));
        draw_lines(frame, area, lines.into_iter().map(Line::from));
    }

    fn draw_boxed(&self, frame: &mut Frame, area: Rect) {
        let border = if self.has_cursor { BorderType::Thick } else { BorderType::Rounded };
        frame.render_widget(Block::bordered().border_type(border).border_style(self.edge_style().0), area);
        let inner = area.inner(Margin::new(2, 1));
        let room = usize::from(inner.width);
        let lead = joined([self.cursor_symbol(), self.changed_symbol()], " ");
        let marks = self.marks(room.saturating_sub(width(&lead) + 3), true);
        let taken = [&lead, &marks].map(|spans| if spans.is_empty() { 0 } else { width(spans) + 2 });
        let counts = self.counts(room.saturating_sub(taken[0] + taken[1]));
        let right = inner.right().saturating_sub(width(&marks) as u16);
        let titles = [
            (inner.x, area.y, joined([lead, counts], " ")),
            (right, area.y, marks),
            (inner.x, inner.bottom(), if self.cell.is_empty() { Vec::new() } else { self.room(room) }),
        ];
        for (x, y, title) in titles {
            self.draw_on_border(frame, Rect::new(x - 1, y, area.width, 1).intersection(area), clipped(title, room));
        }
        draw_lines(frame, inner, self.gauges(room, inner.height.into()).into_iter().map(Line::from));
    }

    fn draw_in_table(&self, frame: &mut Frame, area: Rect) {
        let inner = inside_table(area);
        let (room, height) = (usize::from(inner.width), usize::from(inner.height).saturating_sub(1));
        if self.cell.is_empty() {
            return draw_line(frame, inner, [self.theme.border.of("·")]);
        }
        draw_line(frame, Rect { x: area.x, width: 1, ..inner }, self.changed_symbol());
        // Hosts that are out of service take the place of a gauge, unless it is the only one.
        let forms = [Wording::Short, Wording::TightWord, Wording::Symbol, Wording::Tight]
            .map(|it| hosts_out(self.cell.out, self.theme, it));
        let is_said = self.outage().is_some() || height > 1;
        let out =
            Some(first_that_fits(forms, room)).filter(|out| is_said && self.outage().is_none() && !out.is_empty());
        let mut lines = self.gauges(room, height - usize::from(out.is_some()));
        lines.extend(out);
        lines.resize(height, Vec::new());
        let left = room.saturating_sub(width(&self.room(SHORT_ROOM)) + 1);
        let marks = self.marks(left, !is_said);
        let counts = self.counts(left.saturating_sub(1 + width(&marks) + usize::from(!marks.is_empty())));
        let right = joined([counts, marks], " ");
        let fits = self.room(room.saturating_sub(width(&right) + usize::from(!right.is_empty())).min(SHORT_ROOM));
        lines.push(left_and_right(fits, right, room));
        draw_lines(frame, inner, lines.into_iter().map(Line::from));
    }

    /// With a space at each side.
    fn draw_on_border(&self, frame: &mut Frame, area: Rect, title: Spans) {
        if !title.is_empty() {
            let place = Rect { width: (width(&title) as u16 + 2).min(area.width), ..area };
            clear(frame, place, self.theme);
            draw_line(frame, place, [PLAIN.of(" ")].into_iter().chain(title));
        }
    }

    fn cursor_symbol(&self) -> Spans {
        Vec::from_iter(self.has_cursor.then(|| TextStyle(self.theme.accent.0.reversed()).of("▸")))
    }

    fn changed_symbol(&self) -> Spans {
        Vec::from_iter(self.changed.then(|| self.theme.changed.of("●")))
    }

    fn planned_line(&self, planned: &PlannedCell, room: usize) -> Spans {
        let (theme, counts) = (self.theme, planned_card::counts(planned, self.theme));
        let [before, after] = [&planned.before, &planned.after].map(|cell| fullness(cell).unwrap_or(0.0));
        // Taking a Ready machine changes no gauge of a host.
        let figure = match (planned.before.ready, planned.after.ready) {
            (ready, left) if before == after && ready != left => vec![PLAIN.of(format!("{ready}→{left} ready"))],
            _ => vec![PLAIN.of(shares(before, after))],
        };
        let bar = change_bar(before, after, bar_width(room), theme);
        let forms = [vec![bar, figure.clone(), counts.clone()], vec![figure, counts.clone()], vec![counts]];
        first_that_fits(forms.map(|parts| joined(parts, " ")), room)
    }

    fn line(&self, room: usize) -> Spans {
        let theme = self.theme;
        let (bar, figure) = match (self.outage(), fullness(self.cell)) {
            (Some((style, [_, word, _])), _) => {
                let marks = self.marks(room.saturating_sub(word.len() + 1), false);
                return first_that_fits([joined([vec![style.of(word)], marks.clone()], " "), marks], room);
            }
            (None, Some(share)) => {
                (bar(share, bar_width(room), theme), vec![PLAIN.of(format!("{:>3}", percent(share)))])
            }
            (None, None) => (Vec::new(), vec![theme.dim.of(counted(self.cell.vms, "VM"))]),
        };
        // The last column stays empty, so that two cells do not run together.
        let (room, fits) = (room.saturating_sub(1), self.room(SHORT_ROOM));
        let figure = if room >= ROOM_FOR_FIGURE || fits.is_empty() || bar.is_empty() { figure } else { Vec::new() };
        let gauge = joined([bar, figure], " ");
        let marks = self.marks(room.saturating_sub(width(&gauge) + width(&fits) + 2), true);
        let forms = [
            vec![gauge.clone(), fits.clone(), marks.clone()],
            vec![gauge, self.room(4), marks.clone()],
            vec![fits, marks],
        ];
        first_that_fits(forms.map(|parts| joined(parts, " ")), room)
    }

    /// `ram 50%`, or why no host is in service. A resource with a long name is shown only when it is nearly full.
    fn fullest(&self, room: usize) -> Spans {
        let theme = self.theme;
        if let Some((style, words)) = self.outage() {
            return first_that_fits(words.map(|words| vec![style.of(words)]), room);
        }
        let mut loads = by_fullness(self.cell);
        let is_clear =
            |(label, share): &(String, f64)| *share >= NEARLY_FULL || label.len() + percent(*share).len() < room;
        let clear = loads.iter().position(is_clear).unwrap_or(0);
        let Some((label, share)) = loads.drain(clear..).next() else {
            return vec![theme.dim.of(counted(self.cell.vms, "VM"))];
        };
        let figure = theme.load_level(share).of(percent(share));
        let labels = [format!("{label} "), label.chars().take(room.saturating_sub(figure.width())).collect()];
        first_that_fits(labels.map(|label| vec![theme.dim.of(label), figure.clone()]), room)
    }

    /// The marks shrink to the symbol of the worst before what fits is shortened.
    fn room_and_marks(&self, room: usize) -> Spans {
        let is_out = self.outage().is_some();
        let fits = |room: usize| if is_out { Vec::new() } else { self.room(room.min(SHORT_ROOM)) };
        if self.is_total {
            return fits(room);
        }
        let (marks, worst) = (self.marks(room, !is_out), Vec::from_iter(self.worst_symbol()));
        if self.planned.is_some() {
            return marks;
        }
        let forms = [
            joined([fits(room), marks], " "),
            [fits(room), worst.clone()].concat(),
            joined([fits(room.saturating_sub(2)), worst.clone()], " "),
            worst,
        ];
        first_that_fits(forms, room)
    }

    fn worst_symbol(&self) -> Option<Span<'static>> {
        let theme = self.theme;
        let [down, disabled] = [HostStatus::Down, HostStatus::Disabled].map(|status| theme.host_status(status));
        let (style, symbol) = match (self.cell.out, self.tally.worst()) {
            (_, kind) if self.outage().is_some() => theme.kind(kind?),
            (out, _) if out.down > 0 => down,
            (out, None | Some(Kind::Advisory)) if out.disabled > 0 => disabled,
            (_, kind) => theme.kind(kind?),
        };
        Some(style.of(symbol))
    }

    /// Four characters, and the symbol of the worst problem.
    fn heat_map(&self) -> Spans {
        let theme = self.theme;
        if let Some(planned) = self.planned.filter(|planned| planned.added + planned.removed > 0) {
            let count = planned_card::counts(planned, theme).swap_remove(0);
            let style = if planned.misplaced > 0 { theme.misplaced } else { TextStyle(count.style) };
            return vec![style.of(format!("{:>4}{}", count.content, if planned.misplaced > 0 { "✖" } else { "" }))];
        }
        let (style, figure) = match (self.outage(), self.room, fullness(self.cell)) {
            (Some((style, [.., word])), ..) => (style, word.into()),
            (_, CardRoom::OfQuery(0), _) => (theme.dim, "0".into()),
            (_, CardRoom::OfQuery(1000..), _) => (TextStyle(theme.good.0.bold()), "999+".into()),
            (_, CardRoom::OfQuery(count), _) => (TextStyle(theme.good.0.bold()), count.to_string()),
            (_, CardRoom::OfSize(_, Room::Full), _) => (theme.warning, "full".into()),
            (.., Some(share)) => (theme.load_level(share), percent(share)),
            (.., None) => (theme.dim, self.cell.vms.min(9999).to_string()),
        };
        [style.of(format!("{figure:>4}"))].into_iter().chain(self.worst_symbol()).collect()
    }
}

fn bar_width(room: usize) -> usize {
    (room / 4).clamp(5, 10)
}
