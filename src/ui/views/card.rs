//! One cell of the grid, at each of its three sizes.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType};

use super::parts::{Spans, apart, bar, clipped, metal_bar, physical, put, put_line, tally, used_of, width};
use crate::estate::words::counted;
use crate::estate::{Cell, class_label};
use crate::findings::Kind;
use crate::live::Tally;
use crate::ui::page::{fit, widest};
use crate::ui::theme::{Ink, PLAIN, Theme};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Card,
    Line,
    Heat,
}

pub struct Card<'a> {
    pub cell: &'a Cell,
    pub tally: Tally,
    /// While a query is open, how many such machines it could take.
    pub room: Option<usize>,
    pub selected: bool,
    pub changed: bool,
    pub theme: &'a Theme,
}

impl Card<'_> {
    pub fn height(cell: &Cell) -> u16 {
        match cell.is_empty() {
            true => 1,
            false => 2 + (cell.load.headline().len() + usize::from(cell.metal.total > 0)).max(1) as u16,
        }
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, form: Form) {
        let theme = self.theme;
        if form == Form::Card && (self.selected || !self.cell.is_empty()) {
            return self.draw_card(frame, area);
        }
        let room = usize::from(area.width).saturating_sub(1);
        let lead = match (self.selected, self.changed) {
            (true, _) => theme.accent.of("▸"),
            (_, true) => theme.changed.of("●"),
            _ => PLAIN.of(" "),
        };
        let body = match form {
            Form::Card => vec![theme.border.of(" ·")],
            _ if self.cell.is_empty() => vec![theme.border.of("·")],
            Form::Line => self.line(room),
            Form::Heat => self.heat(room),
        };
        let line = Rect { y: area.y + u16::from(area.height > 1), height: area.height.min(1), ..area };
        put_line(frame, line, [lead].into_iter().chain(body));
        if self.selected {
            frame.buffer_mut().set_style(line, theme.selected.0);
        }
    }

    fn draw_card(&self, frame: &mut Frame, area: Rect) {
        let (theme, cell) = (self.theme, self.cell);
        let alarm = self.tally.worst().filter(|kind| *kind != Kind::Advisory).map(|kind| theme.kind(kind).0);
        let ink = match (self.room, alarm) {
            (Some(1..), _) => theme.good,
            (Some(0), _) => theme.border,
            (_, Some(alarm)) => alarm,
            _ if self.changed => theme.changed,
            _ if self.selected => theme.accent,
            _ => theme.border,
        };
        let padded = |spans: Spans| match spans.is_empty() {
            true => Line::default(),
            false => Line::from_iter([PLAIN.of(" ")].into_iter().chain(spans).chain([PLAIN.of(" ")])),
        };
        let inner = area.inner(Margin::new(2, 1));
        let mut headline = Vec::from_iter(self.changed.then(|| theme.changed.of("● ")));
        headline.extend(self.headline());
        let findings = clipped(tally(self.tally, theme, false), usize::from(inner.width));
        let headline = clipped(headline, usize::from(inner.width).saturating_sub(width(&findings) + 2));
        let holdings = [(cell.hosts.len(), "host"), (cell.vms, "VM")].into_iter().filter(|(count, _)| *count > 0);
        let holdings = holdings.map(|(count, noun)| counted(count, noun)).join(" · ");
        let block = Block::bordered().border_type(if self.selected { BorderType::Thick } else { BorderType::Rounded });
        frame.render_widget(block.border_style(ink.0), area);
        let titles = [
            (area.y, padded(headline)),
            (area.y, padded(findings).right_aligned()),
            (
                area.bottom().saturating_sub(1),
                padded(Vec::from_iter((!holdings.is_empty()).then(|| theme.dim.of(holdings)))),
            ),
        ];
        for (y, title) in titles {
            let title_width = (title.width() as u16).min(area.width.saturating_sub(2));
            let x = if title.alignment.is_some() { area.right() - 1 - title_width } else { area.x + 1 };
            super::dialog::blank(frame, Rect::new(x, y, title_width, 1), theme);
            frame.render_widget(title, Rect::new(x, y, title_width, 1));
        }
        put(frame, inner, self.gauges(inner.width.into()).into_iter().map(Line::from));
    }

    /// The room for the query, or else the Ready machines.
    fn headline(&self) -> Spans {
        let theme = self.theme;
        Vec::from_iter(match (self.room, self.cell.ready) {
            (Some(0), _) => Some(theme.dim.of("no room")),
            (Some(room), _) => Some(Ink(theme.good.0.bold()).of(format!("fits {room}"))),
            (None, 0) if self.cell.metal.total == 0 => None,
            (None, 0) => Some(theme.dim.of("0 ready")),
            (None, ready) => Some(theme.good.of(format!("{ready} ready"))),
        })
    }

    fn gauges(&self, room: usize) -> Vec<Spans> {
        let (theme, cell) = (self.theme, self.cell);
        let gauges = cell.load.headline();
        let labels = gauges.iter().map(|gauge| class_label(&gauge.class)).collect_vec();
        let label_width = widest(&labels).clamp(if cell.metal.total > 0 { 5 } else { 3 }, 5);
        let figures_width = widest(gauges.iter().map(|gauge| used_of(gauge))).max(if room > 24 { 9 } else { 7 });
        let physical_width =
            if room >= 34 { widest(gauges.iter().filter_map(|gauge| physical(gauge))).max(7) + 1 } else { 0 };
        let bar_width = room.saturating_sub(label_width + figures_width + physical_width + 2);
        let line = |label: &str, bar: Spans, figures: String, note: String| {
            let tail = [
                PLAIN.of(format!(" {figures:>figures_width$}")),
                theme.dim.of(fit(&format!(" {note}"), physical_width)),
            ];
            [theme.dim.of(format!("{} ", fit(label, label_width)))].into_iter().chain(bar).chain(tail).collect_vec()
        };
        let mut lines = gauges
            .iter()
            .zip(&labels)
            .map(|(gauge, label)| {
                line(label, bar(gauge.share(), bar_width, theme), used_of(gauge), physical(gauge).unwrap_or_default())
            })
            .collect_vec();
        if cell.metal.total > 0 {
            lines.push(line(
                "metal",
                metal_bar(cell.metal, bar_width, theme),
                format!("{}/{}", cell.metal.in_use, cell.metal.total),
                String::new(),
            ));
        }
        if lines.is_empty() {
            lines.push(vec![theme.dim.of(if cell.is_empty() { "empty" } else { "on no known host" })]);
        }
        lines
    }

    /// The fullest of its gauges; for bare metal alone, the share in use.
    fn share(&self) -> Option<f64> {
        let metal = self.cell.metal;
        let tightest = self.cell.load.headline().iter().map(|gauge| gauge.share()).reduce(f64::max);
        tightest.or((metal.total > 0).then(|| 1.0 - metal.ready as f64 / metal.total as f64))
    }

    fn line(&self, room: usize) -> Spans {
        let theme = self.theme;
        let mut spans = match self.share() {
            Some(share) => bar(share, (room / 5).clamp(3, 10), theme),
            None => vec![theme.dim.of(counted(self.cell.vms, "VM"))],
        };
        if let Some(share) =
            self.share().filter(|_| room >= 28 || (self.room.is_none() && self.cell.ready + self.cell.metal.total == 0))
        {
            spans.push(PLAIN.of(format!(" {:>3.0}%", share * 100.0)));
        }
        let mut findings = tally(self.tally, theme, false);
        findings.truncate(if room >= 36 { usize::MAX } else { 1 });
        spans.push(PLAIN.of(" "));
        spans.extend(self.headline());
        apart(spans, findings, room.saturating_sub(1))
    }

    fn heat(&self, room: usize) -> Spans {
        let theme = self.theme;
        let figure = match (self.room, self.share()) {
            (Some(0), _) => theme.dim.of("  0"),
            (Some(room), _) => Ink(theme.good.0.bold()).of(if room > 99 { "99+".into() } else { format!("{room:>3}") }),
            (None, Some(share)) if share < 0.995 => theme.load_level(share).of(format!("{:>2.0}%", share * 100.0)),
            (None, Some(_)) => theme.failed.of("max"),
            (None, None) => theme.dim.of("  ?"),
        };
        let worst = self.tally.counts().next().map(|(kind, count)| (theme.kind(kind), count));
        match worst {
            Some(((ink, symbol), count)) if room < 4 && self.room.is_none() => {
                vec![ink.of(if count > 99 { format!("{symbol}++") } else { format!("{symbol}{count}") })]
            }
            Some(((ink, symbol), _)) if room >= 4 => vec![figure, ink.of(symbol)],
            _ => vec![figure],
        }
    }
}
