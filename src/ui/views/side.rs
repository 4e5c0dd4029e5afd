//! The second column of a wide screen: the current row in detail, or else the findings and the latest changes.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::parts::{Panel, Spans, cut_top, draw_lines, panel};
use super::times::when;
use super::{capacity, hosts};
use crate::live::Entry;
use crate::text::page::Page;
use crate::text::{PLAIN, look_of};
use crate::ui::app::App;
use crate::ui::view::View;

pub fn draw(frame: &mut Frame, mut area: Rect, app: &App) {
    if let Some(target) = app.target()
        && let Some(machine) = app.machine(&target)
    {
        let mut page = Page::on_screen(&app.theme, area.width);
        page.machine(app, &target);
        Panel { area, title: vec![app.theme.title.of(&machine.name)], lines: page.lines }.draw(frame, app);
    } else if let Some(details) = hosts::details(app, area) {
        details.draw(frame, app);
    } else if app.view == View::Grid {
        draw_findings(frame, &mut area, app);
        draw_latest(frame, area, app);
    } else if let Some(details) = capacity::details(app, area) {
        details.draw(frame, app);
    }
}

/// Takes up to two thirds of `area`.
fn draw_findings(frame: &mut Frame, area: &mut Rect, app: &App) {
    let theme = &app.theme;
    let by_source = app.data.indexes().map(|(_, index)| {
        index.finding_lines.iter().map(|line| (&index.analysis.review.findings[line.findings()[0]], line.group()))
    });
    let mut lines = by_source.kmerge_by(|(a, _), (b, _)| (a.kind, a.rule) < (b.kind, b.rule)).peekable();
    let most = usize::from(area.height) * 2 / 3;
    let mut page = Page::on_screen(theme, area.width);
    while let Some((finding, group)) = lines.next_if(|_| page.lines.len() + 6 < most) {
        let (style, symbol) = theme.kind(finding.kind);
        let name = match group {
            Some(group) => format!("{} machines of {}", group.findings.len(), group.title),
            None => finding.name.to_string(),
        };
        page.line([
            style.of(format!("{symbol} {name}")),
            theme.dim.of(format!("  {}, {}", finding.source, finding.word())),
        ]);
        page.hang([PLAIN.of("  ")], PLAIN, &finding.evidence());
    }
    if lines.peek().is_some() {
        page.say(theme.dim, "… more in 2 Findings");
    }
    if !page.lines.is_empty() {
        let area = cut_top(area, page.lines.len() as u16 + 2);
        Panel { area, title: vec![theme.title.of("findings")], lines: page.lines }.draw(frame, app);
    }
}

fn draw_latest(frame: &mut Frame, area: Rect, app: &App) {
    let area = panel(frame, area, app, [app.theme.title.of("latest changes")]);
    let entries = app.data.overview.activity.iter().rev().take(area.height.into());
    draw_lines(frame, area, entries.map(|entry| Line::from(change_line(entry, app))));
}

fn change_line(entry: &Entry, app: &App) -> Spans {
    let theme = &app.theme;
    let (style, symbol) = look_of(entry, theme);
    let name = entry.change.name.as_ref().unwrap_or(&entry.source);
    vec![
        theme.dim.of(when(entry, app.now) + " "),
        style.of(format!("{symbol} {name} ")),
        theme.dim.of(&entry.change.detail),
    ]
}
