//! Small pieces that several views draw.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use crate::estate::{HostStatus, HostsOut};
use crate::live::Tally;
use crate::text::page::clip;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::app::App;
use crate::ui::scroll::Scroll;
use crate::ui::ticket::ResultState;

pub type Spans = Vec<Span<'static>>;

const SIDE_GAP: u16 = 3;
const WIDEST_CENTRED: usize = 72;

pub fn cut_top(area: &mut Rect, height: u16) -> Rect {
    let top = Rect { height: height.min(area.height), ..*area };
    (area.y, area.height) = (top.bottom(), area.height - top.height);
    top
}

pub fn cut_bottom(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// Leaves a gap between the part that it takes and the rest.
pub fn cut_right(area: &mut Rect, width: u16) -> Rect {
    let width = width.min(area.width);
    let right = Rect { x: area.right() - width + SIDE_GAP.min(width), width: width.saturating_sub(SIDE_GAP), ..*area };
    area.width -= width;
    right
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// No wider than `room`, with an ellipsis where it is cut.
pub fn clipped(spans: impl IntoIterator<Item = Span<'static>>, mut room: usize) -> Spans {
    let cut = |span: Span<'static>| {
        let span = if span.width() > room { Span::styled(clip(&span.content, room), span.style) } else { span };
        room -= span.width();
        span
    };
    spans.into_iter().map(cut).collect()
}

/// `left` and `right` at the two ends of `room`. If both do not fit, `left` is cut.
pub fn left_and_right(left: Spans, right: Spans, room: usize) -> Spans {
    let mut spans = clipped(left, room.saturating_sub(width(&right) + usize::from(!right.is_empty())));
    spans.push(PLAIN.of(" ".repeat(room.saturating_sub(width(&spans) + width(&right)))));
    spans.extend(right);
    spans
}

pub fn draw_line(frame: &mut Frame, area: Rect, spans: impl IntoIterator<Item = Span<'static>>) {
    frame.render_widget(Line::from(clipped(spans, area.width.into())), area);
}

pub fn draw_lines(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (line, row) in lines.into_iter().zip(area.rows()) {
        draw_line(frame, row, line.spans);
    }
}

/// When there is more below, the last line says so and names `key`.
pub fn draw_scrolled(
    frame: &mut Frame,
    mut area: Rect,
    lines: Vec<Line<'static>>,
    scroll: &Scroll,
    theme: &Theme,
    key: &str,
) {
    let overflow = lines.len().saturating_sub(area.height.into());
    let above = scroll.within(overflow).lines();
    if above < overflow {
        let more = format!("↓ {} more lines: press {key}", overflow - above + 1);
        draw_line(frame, cut_bottom(&mut area, 1), [theme.accent.of(more)]);
    }
    draw_lines(frame, area, lines.into_iter().skip(above));
}

pub fn clear(frame: &mut Frame, area: Rect, theme: &Theme) {
    let area = area.intersection(frame.area());
    frame.render_widget(Clear, area);
    frame.buffer_mut().set_style(area, theme.base.0);
}

pub fn highlight(frame: &mut Frame, area: Rect, theme: &Theme) {
    frame.buffer_mut().set_style(area, theme.cursor.0.not_dim());
}

/// Dims what has been drawn, because it answers an earlier question.
pub fn fade(frame: &mut Frame, area: Rect, theme: &Theme) {
    let plain = Style::new().fg(theme.base.0.fg.unwrap_or_default()).not_bold();
    frame.buffer_mut().set_style(area, plain.patch(theme.dim.0));
}

/// For a title, while a result is worked out in the background.
pub fn working(state: ResultState, theme: &Theme) -> Option<Span<'static>> {
    match state {
        ResultState::Current => None,
        ResultState::Updating => Some(theme.busy.of("  ◐ updating")),
        ResultState::Outdated => Some(theme.busy.of("  ◐ working")),
    }
}

/// Draws a line with a title along the top, and returns the area under it.
pub fn panel(frame: &mut Frame, mut area: Rect, app: &App, title: impl IntoIterator<Item = Span<'static>>) -> Rect {
    let rule = app.theme.border;
    let mut spans = clipped([rule.of("─ ")].into_iter().chain(title).chain([PLAIN.of(" ")]), area.width.into());
    spans.push(rule.of("─".repeat(usize::from(area.width) - width(&spans))));
    draw_line(frame, cut_top(&mut area, 1), spans);
    area
}

/// A title and lines of text, with their place on the screen.
pub struct Panel {
    pub area: Rect,
    pub title: Spans,
    pub lines: Vec<Line<'static>>,
}

impl Panel {
    /// Takes the room that it needs from the bottom of `area`, but at most half.
    pub fn cut(area: &mut Rect, title: Span<'static>, lines: Vec<Line<'static>>) -> Panel {
        let height = (lines.len() + 1).min(usize::from(area.height / 2)) as u16;
        Panel { area: cut_bottom(area, height), title: vec![title], lines }
    }

    /// How many of its lines do not fit under the title.
    pub fn overflow(&self) -> usize {
        self.lines.len().saturating_sub(self.area.height.saturating_sub(1).into())
    }

    pub fn draw(self, frame: &mut Frame, app: &App) {
        let inner = panel(frame, self.area, app, self.title);
        draw_lines(frame, inner, self.lines);
    }
}

/// The first form that is no wider than `room`, or else the last.
pub fn first_that_fits(forms: impl IntoIterator<Item = Spans>, room: usize) -> Spans {
    forms.into_iter().find_or_last(|form| width(form) <= room).unwrap_or_default()
}

/// The parts that are not empty, with `gap` between them.
pub fn joined(parts: impl IntoIterator<Item = Spans>, gap: &str) -> Spans {
    Itertools::intersperse(parts.into_iter().filter(|part| !part.is_empty()), vec![PLAIN.of(gap)]).concat()
}

/// How much is said of a count.
#[derive(Clone, Copy, PartialEq)]
pub enum Wording {
    /// `! 1 host down`, `✖ 3 misplaced`.
    Full,
    /// `! 1 down`.
    Short,
    /// `!1 down`.
    TightWord,
    /// `! 1`.
    Symbol,
    /// `!1`.
    Tight,
}

/// Each count comes with its look and its word.
fn counts<'a>(counts: impl Iterator<Item = ((TextStyle, &'a str), usize, String)>, wording: Wording) -> Spans {
    let part = |((style, symbol), count, word): ((TextStyle, &str), usize, String)| {
        vec![style.of(match wording {
            Wording::Full | Wording::Short => format!("{symbol} {count} {word}"),
            Wording::TightWord => format!("{symbol}{count} {word}"),
            Wording::Symbol => format!("{symbol} {count}"),
            Wording::Tight => format!("{symbol}{count}"),
        })]
    };
    joined(counts.filter(|(_, count, _)| *count > 0).map(part), if wording == Wording::Full { "  " } else { " " })
}

pub fn tally(tally: Tally, theme: &Theme, wording: Wording) -> Spans {
    counts(tally.counts().map(|(kind, count)| (theme.kind(kind), count, kind.word().into())), wording)
}

/// The hosts that are down or disabled. A reserved host is no problem.
pub fn hosts_out(out: HostsOut, theme: &Theme, wording: Wording) -> Spans {
    let noun = |count: usize, is_first: bool| match count {
        _ if wording != Wording::Full || !is_first => "",
        1 => "host ",
        _ => "hosts ",
    };
    let [down, disabled] = [HostStatus::Down, HostStatus::Disabled].map(|status| theme.host_status(status));
    let parts = [
        (down, out.down, format!("{}down", noun(out.down, true))),
        (disabled, out.disabled, format!("{}disabled", noun(out.disabled, out.down == 0))),
    ];
    counts(parts.into_iter(), wording)
}

/// A key, and what it does.
pub type Hint = (&'static str, String);

pub fn hint(key: &'static str, label: &str) -> Hint {
    (key, label.into())
}

pub fn key_hints(hints: &[Hint], theme: &Theme) -> Spans {
    let spans = |(key, label): &Hint| [theme.accent.of(key), theme.dim.of(format!(" {label}  "))];
    hints.iter().flat_map(spans).collect()
}

pub fn centred(frame: &mut Frame, area: Rect, style: TextStyle, text: &str) {
    let pieces = textwrap::wrap(text, usize::from(area.width).clamp(1, WIDEST_CENTRED));
    let rows = area.rows().skip(usize::from(area.height).saturating_sub(pieces.len()) / 3);
    for (piece, row) in pieces.iter().zip(rows) {
        frame.render_widget(Line::from(style.of(piece)).centered(), row);
    }
}
