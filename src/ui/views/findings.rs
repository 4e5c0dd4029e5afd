//! The findings of every source, worst first.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::machines::list_title;
use super::parts::{centred, cut_bottom, cut_top, draw_lines, panel, panel_under};
use super::table::{Columns, REST, ROOMY, column, draw_rows};
use crate::estate::words::counted;
use crate::findings::{Finding, Remedy, Review};
use crate::text::PLAIN;
use crate::text::page::{Page, widest};
use crate::ui::app::App;
use crate::ui::list::Row;

/// Only this many rows near the cursor are measured, so that the widths cost nothing in a long list.
const SAMPLE: usize = 500;
/// Below this width, a finding's symbol stands without its word.
const ROOM_FOR_WORD: u16 = 70;

pub fn draw(frame: &mut Frame, mut area: Rect, app: &App) {
    let (theme, list, overview) = (&app.theme, app.list(), &app.data.overview);
    let count = |of: fn(&Review) -> usize| overview.analyses().map(|(_, analysis)| of(&analysis.review)).sum::<usize>();
    let open = count(|review| review.findings.len());
    let ignored = count(|review| review.ignored.len());
    let not_run = count(|review| review.not_run.len());
    let mut title =
        if list.is_alternate { list_title(app, ignored, "ignored finding") } else { list_title(app, open, "finding") };
    if ignored > 0 && !list.is_alternate {
        title.push(theme.dim.of(format!("  {ignored} ignored")));
    }
    if not_run > 0 {
        title.push(theme.dim.of(format!("  {} not run: see 6 Sources", counted(not_run, "rule"))));
    }
    area = panel(frame, area, app, title);
    let Some(row) = list.current() else {
        let whole = overview.sources.iter().all(|source| source.is_complete()) && overview.intents_are_read();
        let text = if list.is_alternate || !list.filter.is_empty() {
            "None."
        } else if whole {
            "No findings."
        } else {
            "None in what could be read so far. 6 Sources says what is missing."
        };
        return centred(frame, area, theme.dim, text);
    };
    if area.height > 6 {
        let height = (area.height / 4).clamp(7, 10).min(area.height / 2);
        detail(frame, cut_bottom(&mut area, height), app, row);
    }
    let sample = list.rows.iter().skip(list.cursor / SAMPLE * SAMPLE).take(SAMPLE);
    let names = sample.filter_map(|row| app.finding_of(*row)).map(|finding| &finding.name);
    let name_width = widest(names).min(usize::from(area.width / 5).clamp(12, 32));
    let source_width = widest(overview.sources.iter().map(|source| &source.name));
    let columns = vec![
        if area.width < ROOM_FOR_WORD { column("", 1, 1, 3) } else { column("  FINDING", 13, 13, 3) },
        column("MACHINE", name_width, 14, 0).of_names(),
        column("SOURCE", source_width, source_width, 4).when(overview.sources.len() > 1 && area.width > ROOMY),
        column("REMEDY", 12, 12, 2).when(area.width > ROOMY),
        column("EVIDENCE", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    draw_rows(frame, area, app, |row| {
        let Some(finding) = app.finding_of(row) else { return Vec::new() };
        let (style, symbol) = theme.kind(finding.kind);
        let remedy = if finding.remedy == Remedy::None { theme.dim } else { PLAIN };
        let cells = [
            style.of(if area.width < ROOM_FOR_WORD { symbol.into() } else { format!("{symbol} {}", finding.word()) }),
            theme.title.of(&finding.name),
            theme.dim.of(&finding.source),
            remedy.of(finding.remedy.word()),
            PLAIN.of(&finding.evidence),
        ];
        columns.row(cells.map(|cell| vec![cell]))
    });
}

fn detail(frame: &mut Frame, area: Rect, app: &App, row: Row) {
    let (Row::Finding { source, at, ignored }, Some(finding)) = (row, app.finding_of(row)) else { return };
    let Some(analysis) = app.analysis(source) else { return };
    let about = format!("  {} on {}, rule {}", finding.id, finding.source, finding.rule);
    let area = panel(frame, area, app, [app.theme.title.of(&finding.name), app.theme.dim.of(about)]);
    let mut page = Page::on_screen(&app.theme, area.width);
    page.evidence(finding);
    match analysis.review.ignored.get(at).filter(|_| ignored) {
        Some((_, reason)) => page.field("ignored", reason),
        None => {
            if let Some(advice) = app.advice(source, finding) {
                page.advice(&advice);
            }
        }
    }
    draw_lines(frame, area, page.lines);
}

/// Spells out the finding of the machine under the cursor, at the bottom of `area`.
pub fn under(frame: &mut Frame, area: &mut Rect, app: &App) {
    let Some((source, finding)) = app.finding().filter(|_| area.height >= 10) else { return };
    let mut page = Page::on_screen(&app.theme, area.width);
    page.evidence(finding);
    if let Some(advice) = app.advice(source, finding) {
        page.advice(&advice);
    }
    panel_under(frame, area, app, &finding.name, page.lines);
}

/// Beside the grid on a wide screen. Takes up to two thirds of `area`.
pub fn beside(frame: &mut Frame, area: &mut Rect, app: &App) {
    let theme = &app.theme;
    let findings = app.data.overview.analyses().map(|(_, analysis)| analysis.review.findings.iter());
    let mut findings = findings.kmerge_by(|a: &&Finding, b| (a.kind, a.rule) < (b.kind, b.rule)).peekable();
    let most = usize::from(area.height) * 2 / 3;
    let mut page = Page::on_screen(theme, area.width);
    while let Some(finding) = findings.next_if(|_| page.lines.len() + 6 < most) {
        let (style, symbol) = theme.kind(finding.kind);
        page.line([
            style.of(format!("{symbol} {}", finding.name)),
            theme.dim.of(format!("  {}, {}", finding.source, finding.word())),
        ]);
        page.hang([PLAIN.of("  ")], PLAIN, &finding.evidence);
    }
    if findings.peek().is_some() {
        page.say(theme.dim, "… more in 2 Findings");
    }
    if !page.lines.is_empty() {
        let inner = panel(frame, cut_top(area, page.lines.len() as u16 + 2), app, [theme.title.of("findings")]);
        draw_lines(frame, inner, page.lines);
    }
}
