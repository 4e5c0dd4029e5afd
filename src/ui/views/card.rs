//! One cell of the grid, at each of its sizes.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::gauge::{bar, metal_bar, percent, physical};
use super::parts::{Spans, clear, clipped, draw_line, draw_lines, highlight, left_and_right, tally, width};
use super::planned_card::{self, amounts, change_bar, shares};
use crate::estate::words::counted;
use crate::estate::{Cell, Gauge, Metal, class_label};
use crate::findings::Kind;
use crate::live::Tally;
use crate::text::page::{fit, widest};
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::query_result::PlannedCell;

/// From the largest to the smallest.
#[derive(Clone, Copy, PartialEq)]
pub enum CardSize {
    Boxed,
    /// Only the left edge of the box is drawn.
    Slim,
    Line,
    HeatMap,
}

pub struct Card<'a> {
    pub cell: &'a Cell,
    pub tally: Tally,
    /// While a query is open, how many of the requested machines fit in the cell.
    pub room: Option<usize>,
    /// If a plan changes the cell. Then `cell` is the cell after the plan.
    pub planned: Option<&'a PlannedCell>,
    pub has_cursor: bool,
    pub changed: bool,
    pub theme: &'a Theme,
}

impl CardSize {
    pub fn height(self, cell: &Cell) -> u16 {
        let gauges = || (cell.load.headline().len() + usize::from(cell.metal.total > 0)) as u16;
        match self {
            _ if cell.is_empty() => 1,
            CardSize::Boxed => 2 + gauges().max(1),
            CardSize::Slim => 1 + gauges(),
            CardSize::Line | CardSize::HeatMap => 1,
        }
    }
}

impl Card<'_> {
    pub fn draw(&self, frame: &mut Frame, area: Rect, size: CardSize) {
        let theme = self.theme;
        let room = usize::from(area.width).saturating_sub(1);
        let body = match size {
            CardSize::Boxed if self.has_cursor || !self.cell.is_empty() => return self.draw_boxed(frame, area),
            CardSize::HeatMap if self.cell.is_empty() => vec![theme.border.of("  ·")],
            _ if self.cell.is_empty() => vec![theme.border.of(" ·")],
            CardSize::Boxed | CardSize::Slim => return self.draw_slim(frame, area),
            CardSize::Line => self.planned.map_or_else(|| self.line(room), |planned| self.planned_line(planned, room)),
            CardSize::HeatMap => self.heat_map(room),
        };
        let lead = match (self.has_cursor, self.changed) {
            (true, _) => theme.accent.of("▸"),
            (_, true) => theme.changed.of("●"),
            _ => PLAIN.of(" "),
        };
        let line = Rect { y: area.y + u16::from(size == CardSize::Boxed), height: 1, ..area }.intersection(area);
        draw_line(frame, line, [lead].into_iter().chain(body));
        if self.has_cursor {
            highlight(frame, line, theme);
        }
    }

    fn edge_style(&self) -> TextStyle {
        let theme = self.theme;
        match (self.room, self.tally.worst()) {
            _ if self.planned.is_some_and(|planned| planned.misplaced > 0) => theme.misplaced,
            _ if self.planned.is_some() => theme.accent,
            (Some(1..), _) => theme.good,
            (Some(0), _) => theme.border,
            (_, Some(kind @ (Kind::Misplaced | Kind::Stray))) => theme.kind(kind).0,
            _ if self.changed => theme.changed,
            _ if self.has_cursor => theme.accent,
            _ => theme.border,
        }
    }

    fn draw_boxed(&self, frame: &mut Frame, area: Rect) {
        let border = if self.has_cursor { BorderType::Thick } else { BorderType::Rounded };
        frame.render_widget(Block::bordered().border_type(border).border_style(self.edge_style().0), area);
        let inner = area.inner(Margin::new(2, 1));
        let room = usize::from(inner.width);
        let mut headline = self.changed_symbol().into_iter().chain(self.headline()).collect_vec();
        if self.has_cursor {
            let words = headline.iter().map(|span| &span.content).join("");
            let end = if words.is_empty() { "" } else { " " };
            headline = vec![TextStyle(self.theme.accent.0.reversed()).of(format!("▸{words}{end}"))];
        }
        let findings = self.findings(room.saturating_sub(width(&headline) + 3));
        let hosts_and_vms = self.hosts_and_vms();
        let right = inner.right().saturating_sub(width(&findings) as u16);
        for (x, y, title) in
            [(inner.x, area.y, headline), (right, area.y, findings), (inner.x, inner.bottom(), hosts_and_vms)]
        {
            if !title.is_empty() {
                let title = clipped(title, room);
                let place = Rect::new(x - 1, y, width(&title) as u16 + 2, 1).intersection(area);
                clear(frame, place, self.theme);
                draw_line(frame, place, [PLAIN.of(" ")].into_iter().chain(title));
            }
        }
        draw_lines(frame, inner, self.gauges(room).into_iter().map(Line::from));
    }

    fn draw_slim(&self, frame: &mut Frame, area: Rect) {
        let inset = if area.width >= 17 { " " } else { "" };
        let room = usize::from(area.width).saturating_sub(1 + inset.len());
        let vms = || self.theme.dim.of(counted(self.cell.vms, "VM"));
        let mut title = self.changed_symbol().into_iter().chain([self.headline().unwrap_or_else(vms)]).collect_vec();
        let findings = self.findings(room.saturating_sub(width(&title) + 1));
        title = left_and_right(title, findings, room);
        let edges = if self.has_cursor { ["┏", "┃", "┗"] } else { ["╭", "│", "╰"] };
        let lines = [title].into_iter().chain(self.gauges(room)).pad_using(area.height.into(), |_| Vec::new());
        for (line, row) in lines.zip(area.rows()) {
            let edge = match row.y {
                _ if area.height == 1 => edges[1],
                y if y == area.y => edges[0],
                y if y + 1 == area.bottom() => edges[2],
                _ => edges[1],
            };
            draw_line(frame, row, [self.edge_style().of(edge), PLAIN.of(inset)].into_iter().chain(line));
        }
        if self.has_cursor {
            highlight(frame, Rect { x: area.x + 1, height: 1, ..area }.intersection(area), self.theme);
        }
    }

    fn changed_symbol(&self) -> Option<Span<'static>> {
        self.changed.then(|| self.theme.changed.of("● "))
    }

    /// How many machines of the query fit. Without a query, how many machines are Ready.
    fn headline(&self) -> Option<Span<'static>> {
        let theme = self.theme;
        match (self.room, self.cell.ready) {
            (Some(0), _) => Some(theme.dim.of("no fit")),
            (Some(room), _) => Some(TextStyle(theme.good.0.bold()).of(format!("fits {room}"))),
            (None, ready) if ready != self.before().ready => {
                Some(theme.accent.of(format!("{}→{ready} ready", self.before().ready)))
            }
            (None, 0) if self.cell.metal.total == 0 => None,
            (None, 0) => Some(theme.dim.of("0 ready")),
            (None, ready) => Some(theme.good.of(format!("{ready} ready"))),
        }
    }

    /// The count of the worst kind of finding, and of the other kinds if there is room. With a plan, what it changes.
    fn findings(&self, room: usize) -> Spans {
        if let Some(planned) = self.planned {
            return planned_card::counts(planned, self.theme);
        }
        let mut spans = tally(self.tally, self.theme, false);
        while spans.len() > 1 && width(&spans) > room {
            spans.truncate(spans.len() - 2);
        }
        spans
    }

    fn hosts_and_vms(&self) -> Spans {
        let counts = [(self.cell.hosts.len(), "host"), (self.cell.vms, "VM")];
        let words = counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).join(" · ");
        if words.is_empty() { Vec::new() } else { vec![self.theme.dim.of(words)] }
    }

    fn gauges(&self, room: usize) -> Vec<Spans> {
        let (theme, metal) = (self.theme, self.cell.metal);
        let gauges = self.cell.load.headline();
        let labels = gauges.iter().map(|gauge| class_label(&gauge.class)).collect_vec();
        let label_width = widest(&labels).clamp(if metal.total > 0 { 5 } else { 3 }, 5);
        let before = |gauge: &Gauge| self.before().load.get(&gauge.class).unwrap_or(gauge).clone();
        let metal_gauge =
            |metal: Metal| Gauge { used: metal.in_use as u64, capacity: metal.total as u64, ..Gauge::default() };
        let pairs = gauges.iter().map(|&gauge| (before(gauge), gauge.clone()));
        let pairs = pairs
            .chain((metal.total > 0).then(|| (metal_gauge(self.before().metal), metal_gauge(metal))))
            .collect_vec();
        let exact =
            widest(pairs.iter().map(|(before, after)| amounts(before, after))).max(if room > 24 { 9 } else { 7 });
        let as_shares = room < label_width + exact + 6;
        let figures = |(before, after): &(Gauge, Gauge)| match as_shares {
            true => shares(before.share(), after.share()),
            false => amounts(before, after),
        };
        let figures_width = if as_shares { widest(pairs.iter().map(figures)).max(4) } else { exact };
        let physical_width = if room >= 34 && self.planned.is_none() {
            widest(gauges.iter().filter_map(|gauge| physical(gauge))).max(7) + 1
        } else {
            0
        };
        let bar_width = room.saturating_sub(label_width + figures_width + physical_width + 2);
        let mut lines = Vec::new();
        for (at, pair @ (before, after)) in pairs.iter().enumerate() {
            let (label, bar) = match labels.get(at) {
                Some(label) => (label.as_str(), change_bar(before.share(), after.share(), bar_width, theme)),
                None if before == after => ("metal", metal_bar(metal, bar_width, theme)),
                None => ("metal", change_bar(before.share(), after.share(), bar_width, theme)),
            };
            let mut spans = vec![theme.dim.of(format!("{} ", fit(label, label_width)))];
            spans.extend(bar);
            spans.push(PLAIN.of(format!(" {:>figures_width$}", figures(pair))));
            spans.extend(physical(after).filter(|_| physical_width > 0).map(|note| theme.dim.of(format!(" {note}"))));
            lines.push(spans);
        }
        if lines.is_empty() {
            lines.push(vec![theme.dim.of(if self.cell.is_empty() { "empty" } else { "no known host" })]);
        }
        lines
    }

    /// The cell before the plan. Without a plan, it is the cell itself.
    fn before(&self) -> &Cell {
        self.planned.map_or(self.cell, |planned| &planned.before)
    }

    fn planned_line(&self, planned: &PlannedCell, room: usize) -> Spans {
        let (theme, counts) = (self.theme, planned_card::counts(planned, self.theme));
        let [before, after] = [&planned.before, &planned.after].map(|cell| fullness(cell).unwrap_or(0.0));
        // Taking a Ready machine changes no gauge of a host.
        let figure = match (planned.before.ready, planned.after.ready) {
            (ready, left) if before == after && ready != left => format!("{ready}→{left} ready "),
            _ => shares(before, after) + " ",
        };
        let bar = [change_bar(before, after, (room / 5).clamp(2, 10), theme), vec![PLAIN.of(" ")]].concat();
        let forms = [[bar, vec![PLAIN.of(&figure)]].concat(), vec![PLAIN.of(figure)], Vec::new()];
        let lead = forms.into_iter().find(|lead| 1 + width(lead) + width(&counts) <= room).unwrap_or_default();
        [vec![PLAIN.of(" ")], lead, counts].concat()
    }

    fn line(&self, room: usize) -> Spans {
        let theme = self.theme;
        let mut spans = vec![PLAIN.of(" ")];
        let headline = self.headline();
        match fullness(self.cell) {
            None => spans.push(theme.dim.of(format!("{} ", counted(self.cell.vms, "VM")))),
            Some(share) => {
                if room >= 15 || headline.is_none() {
                    spans.extend(bar(share, (room / 5).clamp(2, 10), theme));
                }
                let figure =
                    if room >= 28 || headline.is_none() { format!("{:>4} ", percent(share)) } else { " ".into() };
                spans.push(PLAIN.of(figure));
            }
        }
        if let Some(headline) = headline {
            spans.extend([headline, PLAIN.of(" ")]);
        }
        let findings = self.findings(room.saturating_sub(width(&spans)));
        let mut spans = clipped(spans, room.saturating_sub(width(&findings)));
        spans.extend(findings);
        spans
    }

    fn heat_map(&self, room: usize) -> Spans {
        let theme = self.theme;
        if let Some(planned) = self.planned.filter(|planned| planned.added + planned.removed > 0) {
            let count = planned_card::counts(planned, theme).swap_remove(0);
            let style = if planned.misplaced > 0 { theme.misplaced } else { TextStyle(count.style) };
            return vec![style.of(format!("{:>3}{}", count.content, if planned.misplaced > 0 { "✖" } else { "" }))];
        }
        let figure = match (self.room, fullness(self.cell)) {
            (Some(0), _) => theme.dim.of("  0"),
            (Some(room), _) => {
                TextStyle(theme.good.0.bold()).of(if room > 99 { "99+".into() } else { format!("{room:>3}") })
            }
            (None, Some(share)) if share < 0.99 => theme.load_level(share).of(format!("{:>3}", percent(share))),
            (None, Some(_)) => theme.failed.of("max"),
            (None, None) => theme.dim.of(format!("{:>3}", self.cell.vms.min(999))),
        };
        match self.tally.counts().next().map(|(kind, count)| (theme.kind(kind), count)) {
            Some(((style, symbol), _)) if room >= 4 => vec![figure, style.of(symbol)],
            Some(((style, symbol), count)) if self.room.is_none() => {
                vec![style.of(if count > 99 { format!("{symbol}++") } else { format!("{symbol}{count:<2}") })]
            }
            _ => vec![figure],
        }
    }
}

/// How full its fullest gauge is. If it has only bare metal, the share of machines that are not Ready.
fn fullness(cell: &Cell) -> Option<f64> {
    let metal = cell.metal;
    let fullest = cell.load.headline().iter().map(|gauge| gauge.share()).reduce(f64::max);
    fullest.or((metal.total > 0).then(|| 1.0 - metal.ready as f64 / metal.total as f64))
}
