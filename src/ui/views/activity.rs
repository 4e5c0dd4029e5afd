//! The rollout as it happens, and the audit log.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::parts::{Spans, centred, cut_top, draw_lines, panel, panel_under};
use super::table::{Columns, REST, ROOMY, column, draw_rows};
use crate::estate::whereabouts;
use crate::estate::words::age;
use crate::live::Entry;
use crate::text::look_of;
use crate::text::page::{Page, fit, widest};
use crate::text::{PLAIN, Theme};
use crate::ui::app::App;
use crate::ui::list::Row;

pub fn draw(frame: &mut Frame, mut area: Rect, app: &App) {
    let (theme, list, overview) = (&app.theme, app.list(), &app.data.overview);
    let source_width = widest(overview.sources.iter().map(|source| &source.name));
    let mut page = Page::on_screen(theme, area.width);
    for (_, index) in app.data.indexes().filter(|_| !list.is_alternate) {
        let source = theme.title.of(format!("{}  ", fit(&index.analysis.estate.source, source_width)));
        let count =
            |(status, phase, count): &(_, _, usize)| vec![theme.phase(*phase).0.of(format!("{count} {status} "))];
        page.flow(source, index.statuses.iter().map(count));
    }
    let height = (page.lines.len() as u16).min(area.height / 4);
    draw_lines(frame, cut_top(&mut area, height), page.lines);
    let mut title = vec![theme.title.of(if list.is_alternate { "audit log" } else { "under way, then changes" })];
    if !list.filter.is_empty() {
        title.push(theme.accent.of(format!("  /{}", list.filter.text)));
    }
    area = panel(frame, area, app, title);
    if list.rows.is_empty() {
        return centred(frame, area, theme.dim, "Nothing yet.");
    }
    let name_width = app.data.indexes().map(|(_, index)| index.widths.name).max().unwrap_or(0).min(32);
    let columns = vec![
        column("", if list.is_alternate { 14 } else { 8 }, 14, 1),
        column("", source_width, source_width, 4).when(overview.sources.len() > 1 && area.width > ROOMY),
        column("", 13, 13, 2),
        column("", name_width, 14, 0).of_names(),
        column("", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    // The current row in full, where its line cuts it short.
    if let Some([_, source, _, name, detail]) = list.current().and_then(|row| cells(app, row))
        && detail.width() > columns.last_width()
        && (list.cursor > 0 || list.is_alternate || !list.filter.is_empty())
    {
        let mut page = Page::on_screen(theme, area.width);
        page.say(PLAIN, &detail.content);
        panel_under(frame, &mut area, app, &format!("{name} on {source}"), page.lines);
    }
    draw_rows(frame, area, app, |row| {
        cells(app, row).map(|cells| columns.row(cells.map(|cell| vec![cell]))).unwrap_or_default()
    });
}

fn cells(app: &App, row: Row) -> Option<[Span<'static>; 5]> {
    let theme = &app.theme;
    Some(match row {
        Row::Entry(at) => {
            let entry = app.data.overview.activity.get(at)?;
            let ((style, symbol), change) = (look_of(entry, theme), &entry.change);
            let name = change.name.as_ref().unwrap_or(&entry.source);
            [
                theme.dim.of(clock(entry.time, "%H:%M:%S")),
                theme.dim.of(&entry.source),
                style.of(format!("{symbol} {}", change.change.word())),
                theme.title.of(name),
                PLAIN.of(&change.detail),
            ]
        }
        Row::Machine { source, at } => {
            let estate = &app.analysis(source)?.estate;
            let (machine, now) = (estate.machines.get(at)?, app.data.overview.sources.get(source)?.cloud_time(app.now));
            let (style, word) =
                if machine.is_stuck(now) { (theme.warning, "▲ stuck") } else { (theme.busy, "◐ under way") };
            let lasting = machine.since.or(machine.held_since).map(|since| format!("for {}", age(since, now)));
            let detail = format!("{}, {}", machine.status, whereabouts(estate, machine));
            [
                style.of(lasting.unwrap_or_default()),
                theme.dim.of(&estate.source),
                style.of(word),
                theme.title.of(&machine.name),
                PLAIN.of(detail),
            ]
        }
        Row::Record(at) => {
            let record = app.audit.get(at)?;
            let style = if record.outcome == "sent" { theme.good } else { theme.warning };
            let detail =
                format!("{} by {} as {}: {}", record.outcome, record.local_user, record.cloud_user, record.detail);
            [
                theme.dim.of(clock(record.time, "%m-%d %H:%M:%S")),
                theme.dim.of(&record.source),
                style.of(format!("◆ {}", record.action)),
                theme.title.of(&record.machine.name),
                PLAIN.of(detail),
            ]
        }
        _ => return None,
    })
}

fn clock(time: Timestamp, format: &str) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

/// Beside the grid on a wide screen.
pub fn beside(frame: &mut Frame, area: Rect, app: &App) {
    let area = panel(frame, area, app, [app.theme.title.of("latest")]);
    let entries = app.data.overview.activity.iter().rev().take(area.height.into());
    draw_lines(frame, area, entries.map(|entry| Line::from(brief(entry, &app.theme))));
}

fn brief(entry: &Entry, theme: &Theme) -> Spans {
    let (style, symbol) = look_of(entry, theme);
    let name = entry.change.name.as_ref().unwrap_or(&entry.source);
    vec![
        theme.dim.of(clock(entry.time, "%H:%M:%S ")),
        style.of(format!("{symbol} {name} ")),
        theme.dim.of(&entry.change.detail),
    ]
}
