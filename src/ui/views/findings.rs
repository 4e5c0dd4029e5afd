//! The findings of every source, worst first.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::machines::list_title;
use super::parts::{centred, cut_bottom, cut_top, panel, panel_under, put};
use super::table::{Columns, column, draw_rows};
use crate::findings::{Finding, Remedy};
use crate::ui::app::App;
use crate::ui::list::Row;
use crate::ui::page::{Page, widest};
use crate::ui::theme::PLAIN;

pub fn draw(frame: &mut Frame, mut area: Rect, app: &App) {
    let (theme, list, world) = (&app.theme, app.list(), &app.scene.world);
    let count = |of: fn(&crate::findings::Review) -> usize| {
        world.pictures().map(|(_, picture)| of(&picture.review)).sum::<usize>()
    };
    let (open, ignored, not_run) = (
        count(|review| review.findings.len()),
        count(|review| review.ignored.len()),
        count(|review| review.not_run.len()),
    );
    let mut title =
        if list.other { list_title(app, ignored, "ignored finding") } else { list_title(app, open, "finding") };
    title.extend((ignored > 0 && !list.other).then(|| theme.dim.of(format!("  {ignored} ignored"))));
    title.extend(
        (not_run > 0).then(|| {
            theme.dim.of(format!("  {} not run: see 6 Sources", crate::estate::words::counted(not_run, "rule")))
        }),
    );
    area = panel(frame, area, app, title);
    let Some(row) = list.current() else {
        let whole = world.sources.iter().all(|source| source.is_complete()) && world.intents_are_read();
        let text = match () {
            () if list.other || !list.filter.is_empty() => "None.",
            () if whole => "No findings.",
            () => "None in what could be read so far. 6 Sources says what is missing.",
        };
        return centred(frame, area, theme.dim, text);
    };
    if area.height > 6 {
        let height = (area.height / 4).clamp(7, 10).min(area.height / 2);
        detail(frame, cut_bottom(&mut area, height), app, row);
    }
    // Near the cursor only, so that the widths cost nothing in a long list.
    let sample = list.rows.iter().skip(list.cursor / 500 * 500).take(500).filter_map(|row| app.finding_of(*row));
    let source_width = widest(world.sources.iter().map(|source| &source.name));
    let columns = vec![
        if area.width < 70 { column("", 1, 1, 3) } else { column("  FINDING", 13, 13, 3) },
        column(
            "MACHINE",
            widest(sample.map(|finding| &finding.name)).min(usize::from(area.width / 5).clamp(12, 32)),
            14,
            0,
        )
        .of_names(),
        column("SOURCE", source_width, source_width, 4).when(world.sources.len() > 1 && area.width > 90),
        column("REMEDY", 12, 12, 2).when(area.width > 90),
        column("EVIDENCE", 999, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    draw_rows(frame, area, app, |row| {
        let Some(finding) = app.finding_of(row) else { return Vec::new() };
        let (ink, symbol) = theme.kind(finding.kind);
        let remedy = if finding.remedy == Remedy::None { theme.dim } else { PLAIN };
        let cells = [
            ink.of(if area.width < 70 { symbol.into() } else { format!("{symbol} {}", finding.word()) }),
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
    let Some(picture) = app.picture(source) else { return };
    let about = format!("  {} on {}, rule {}", finding.id, finding.source, finding.rule);
    let area = panel(frame, area, app, [app.theme.title.of(&finding.name), app.theme.dim.of(about)]);
    let mut page = Page::on_screen(&app.theme, area.width);
    page.evidence(finding);
    match picture.review.ignored.get(at).filter(|_| ignored) {
        Some((_, reason)) => page.field("ignored", reason),
        None => app.advice(source, finding).iter().for_each(|advice| page.advice(advice)),
    }
    put(frame, area, page.lines);
}

/// Spells out the finding of the machine under the cursor, at the bottom of `area`.
pub fn under(frame: &mut Frame, area: &mut Rect, app: &App) {
    let Some((source, finding)) = app.finding().filter(|_| area.height >= 10) else { return };
    let mut page = Page::on_screen(&app.theme, area.width);
    page.evidence(finding);
    app.advice(source, finding).iter().for_each(|advice| page.advice(advice));
    panel_under(frame, area, app, &finding.name, page.lines);
}

/// Beside the grid on a wide screen. Takes up to two thirds of `area`.
pub fn beside(frame: &mut Frame, area: &mut Rect, app: &App) {
    let theme = &app.theme;
    let findings = app.scene.world.pictures().map(|(_, picture)| picture.review.findings.iter());
    let mut findings = findings.kmerge_by(|a: &&Finding, b| (a.kind, a.rule) < (b.kind, b.rule)).peekable();
    let most = usize::from(area.height) * 2 / 3;
    let mut page = Page::on_screen(theme, area.width);
    while let Some(finding) = findings.next_if(|_| page.lines.len() + 6 < most) {
        let (ink, symbol) = theme.kind(finding.kind);
        page.line([
            ink.of(format!("{symbol} {}", finding.name)),
            theme.dim.of(format!("  {}, {}", finding.source, finding.word())),
        ]);
        page.hang([PLAIN.of("  ")], PLAIN, &finding.evidence);
    }
    if findings.peek().is_some() {
        page.say(theme.dim, "… more in 2 Findings");
    }
    if !page.lines.is_empty() {
        let inner = panel(frame, cut_top(area, page.lines.len() as u16 + 2), app, [theme.title.of("findings")]);
        put(frame, inner, page.lines);
    }
}
