//! The findings of every source, worst first.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::finding_panel::write_advice;
use super::parts::{Panel, centred, cut_bottom, panel};
use super::table::{Columns, ListLayout, REST, ROOMY, column, draw_rows, list_title};
use crate::estate::words::counted;
use crate::findings::{Finding, Remedy, Review};
use crate::text::PLAIN;
use crate::text::page::{Page, widest};
use crate::ui::app::App;
use crate::ui::list::{Listed, Row};
use crate::ui::words::remedy_word;

/// Only this many rows near the cursor are measured for the column widths, so that a long list stays fast.
const MEASURED_ROWS: usize = 500;
/// Below this width, a finding has its symbol but not its word.
const ROOM_FOR_WORD: u16 = 70;

pub fn layout(app: &App, area: Rect) -> ListLayout {
    ListLayout::of(area, true, |area| {
        let row = app.list().current().filter(|_| area.height > 6)?;
        let height = (area.height / 4).clamp(7, 10).min(area.height / 2);
        details(app, cut_bottom(area, height), row)
    })
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, list, overview) = (&app.theme, app.list(), &app.data.overview);
    let layout = layout(app, area);
    panel(frame, layout.title, app, title(app));
    if list.rows.is_empty() {
        let whole = overview.sources.iter().all(|source| source.is_complete()) && overview.intents_are_read();
        let text = match (list.filter.is_empty(), list.is_alternate) {
            (false, _) => "No finding matches the filter.",
            (true, true) => "No finding is ignored.",
            (true, false) if whole => "No findings.",
            (true, false) => "Nothing found so far, but some data is missing. Press 6 to see what.",
        };
        return centred(frame, layout.rows, theme.dim, text);
    }
    let measured = list.rows.iter().skip(list.cursor / MEASURED_ROWS * MEASURED_ROWS).take(MEASURED_ROWS);
    let name_width = widest(measured.map(|row| name(app, *row))).min(usize::from(area.width / 4).clamp(12, 32));
    let source_width = widest(overview.sources.iter().map(|source| &source.name));
    let columns = vec![
        if area.width < ROOM_FOR_WORD { column("", 1, 1, 3) } else { column("  FINDING", 13, 13, 3) },
        column("NAME", name_width, 14, 0).of_names(),
        column("SOURCE", source_width, source_width, 4).when(overview.sources.len() > 1 && area.width > ROOMY),
        column("REMEDY", 12, 12, 2).when(area.width > ROOMY),
        column("EVIDENCE", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
        let cells = cells(app, row, area.width >= ROOM_FOR_WORD);
        cells.map(|cells| columns.row(cells.map(|cell| vec![cell]))).unwrap_or_default()
    });
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
}

fn title(app: &App) -> Vec<Span<'static>> {
    let (theme, list, overview) = (&app.theme, app.list(), &app.data.overview);
    let count = |of: fn(&Review) -> usize| overview.analyses().map(|(_, analysis)| of(&analysis.review)).sum::<usize>();
    let (ignored, not_run) = (count(|review| review.ignored.len()), count(|review| review.not_run.len()));
    let mut title = match list.is_alternate {
        true => list_title(app, ignored, "ignored finding"),
        false => list_title(app, count(|review| review.findings.len()), "finding"),
    };
    if ignored > 0 && !list.is_alternate {
        title.push(theme.dim.of(format!("  {ignored} ignored")));
    }
    if not_run > 0 {
        title.push(theme.dim.of(format!("  {} not checked: see 6 Sources", counted(not_run, "rule"))));
    }
    title
}

/// A row's source and finding. For a group, its first finding, because they all have the same evidence.
fn finding_shown(app: &App, row: Row) -> Option<(usize, &Finding)> {
    match row {
        Row::Finding { source, .. } => Some((source, app.finding_of(row)?)),
        Row::FindingGroup { source, first, .. } => Some((source, app.analysis(source)?.review.findings.get(first)?)),
        _ => None,
    }
}

fn name(app: &App, row: Row) -> String {
    match (row, app.finding_of(row)) {
        (Row::FindingGroup { count, open, .. }, _) => format!("{} {count} machines", if open { "▾" } else { "+" }),
        (Row::Finding { listed: Listed::InGroup, .. }, Some(finding)) => format!("  {}", finding.name),
        (_, finding) => finding.map(|finding| finding.name.to_string()).unwrap_or_default(),
    }
}

fn cells(app: &App, row: Row, with_word: bool) -> Option<[Span<'static>; 5]> {
    let (theme, (source, finding)) = (&app.theme, finding_shown(app, row)?);
    let (style, symbol) = theme.kind(finding.kind);
    let remedy_style = if finding.remedy == Remedy::None { theme.dim } else { PLAIN };
    let owner = app.finding_group_of(row).map(|group| format!("{}: ", group.title)).unwrap_or_default();
    Some([
        style.of(if with_word { format!("{symbol} {}", finding.word()) } else { symbol.into() }),
        theme.title.of(name(app, row)),
        theme.dim.of(&finding.source),
        remedy_style.of(remedy_word(finding.remedy, app.cloud(source)?)),
        PLAIN.of(format!("{owner}{}", finding.evidence())),
    ])
}

fn details(app: &App, area: Rect, row: Row) -> Option<Panel> {
    let (theme, (source, finding)) = (&app.theme, finding_shown(app, row)?);
    let mut page = Page::on_screen(theme, area.width);
    page.evidence(finding);
    let (mut name, mut subject) = (finding.name.to_string(), finding.id.to_string());
    match row {
        Row::FindingGroup { count, open, .. } => {
            (name, subject) = (app.finding_group_of(row)?.title.clone(), counted(count, "machine"));
            let next = if open {
                "Move down to a machine to see what to do. Press esc to close the group."
            } else {
                "Press enter to list the machines."
            };
            page.bullet((theme.good, "→"), next);
        }
        Row::Finding { at, listed: Listed::Ignored, .. } => {
            page.field("ignored", &app.analysis(source)?.review.ignored.get(at)?.1);
        }
        _ => write_advice(&mut page, app, source, finding),
    }
    let about = format!("  {subject} on {}, rule {}", finding.source, finding.rule);
    Some(Panel { area, title: vec![theme.title.of(name), theme.dim.of(about)], lines: page.lines })
}
