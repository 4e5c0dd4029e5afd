//! The rollout as it happens, and the audit log.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::parts::{Panel, centred, cut_top, draw_lines, panel};
use super::table::{Columns, ListLayout, REST, ROOMY, column, draw_rows};
use super::times::{between, clock, when};
use super::trends;
use crate::actions::Verb;
use crate::actions::audit::Record;
use crate::estate::whereabouts;
use crate::estate::words::age;
use crate::text::page::{Page, fit, widest};
use crate::text::{PLAIN, look_of};
use crate::ui::app::App;
use crate::ui::list::Row;

/// Of a time without a date.
const TIME_WIDTH: usize = 8;

pub struct Layout {
    /// How many machines of each source have each status.
    totals: (Rect, Vec<Line<'static>>),
    trends: Option<Panel>,
    columns: Columns,
    pub list: ListLayout,
}

pub fn layout(app: &App, mut area: Rect) -> Layout {
    let (theme, list, overview) = (&app.theme, app.list(), &app.data.overview);
    let source_width = widest(overview.sources.iter().map(|source| &source.name));
    let mut totals = Page::on_screen(theme, area.width);
    for (_, index) in app.data.indexes().filter(|_| !list.is_alternate) {
        let source = theme.title.of(format!("{}  ", fit(&index.analysis.estate.source, source_width)));
        let count =
            |(status, phase, count): &(_, _, usize)| vec![theme.phase(*phase).0.of(format!("{count} {status} "))];
        totals.flow(source, index.statuses.iter().map(count));
    }
    let height = (totals.lines.len() as u16).min(area.height / 4);
    let totals = (cut_top(&mut area, height), totals.lines);
    let mut page = Page::on_screen(theme, area.width);
    let title = trends::write(&mut page, app, usize::from(area.height / 6)).filter(|_| !list.is_alternate);
    let trends = title.map(|title| {
        let height = (page.lines.len() as u16 + 1).min(area.height / 3);
        Panel { area: cut_top(&mut area, height), title, lines: page.lines }
    });
    let name_width =
        app.data.indexes().map(|(_, index)| index.widths.name.max(index.hosts.widths.name)).max().unwrap_or(0).min(32);
    let mut oldest =
        overview.activity.front().into_iter().chain(overview.activity.iter().find(|it| it.after.is_some()));
    let has_dates = oldest.any(|entry| widest([when(entry, app.now)]) != TIME_WIDTH);
    let columns = vec![
        column("", if list.is_alternate || has_dates { 14 } else { TIME_WIDTH }, 14, 1),
        column("", source_width, source_width, 4).when(overview.sources.len() > 1 && area.width > ROOMY),
        column("", 13, 13, 2),
        column("", name_width, 14, 0).of_names(),
        column("", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    let list = ListLayout::of(area, false, |area| cut_full_text(area, app, columns.last_width()));
    Layout { totals, trends, columns, list }
}

/// The whole text of the current row, if it is wider than its column.
fn cut_full_text(area: &mut Rect, app: &App, column_width: usize) -> Option<Panel> {
    let list = app.list();
    let [_, source, _, name, detail] = cells(app, list.current()?)?;
    // On the newest change, the panel would come and go with each poll.
    let is_on_newest = list.cursor == 0 && !list.is_alternate && list.filter.is_empty();
    if is_on_newest || detail.width() <= column_width {
        return None;
    }
    let mut page = Page::on_screen(&app.theme, area.width);
    page.say(PLAIN, &detail.content);
    Some(Panel::cut(area, app.theme.title.of(format!("{name} on {source}")), page.lines))
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, list) = (&app.theme, app.list());
    let Layout { totals, trends, columns, list: layout } = layout(app, area);
    draw_lines(frame, totals.0, totals.1);
    if let Some(trends) = trends {
        trends.draw(frame, app);
    }
    let mut title = vec![theme.title.of(if list.is_alternate {
        "audit log"
    } else {
        "machines under way, and the latest changes"
    })];
    if !list.filter.is_empty() {
        title.push(theme.accent.of(format!("  /{}", list.filter.text)));
    }
    panel(frame, layout.title, app, title);
    if list.rows.is_empty() {
        let text = match (list.filter.is_empty(), list.is_alternate) {
            (false, _) => "Nothing matches the filter.",
            (true, true) => "No write has been logged yet.",
            (true, false) => "No change has been seen yet.",
        };
        return centred(frame, layout.rows, theme.dim, text);
    }
    draw_rows(frame, layout.rows, app, |row| {
        cells(app, row).map(|cells| columns.row(cells.map(|cell| vec![cell]))).unwrap_or_default()
    });
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
}

/// The log stores `release` for both clouds. The screen uses the cloud's own word.
fn action_word(app: &App, record: &Record) -> String {
    match app.data.source_named(&record.source) {
        Some(source) if record.action == Verb::Release.word() => app.verb_word(Verb::Release, [source]),
        _ => record.action.to_string(),
    }
}

fn cells(app: &App, row: Row) -> Option<[Span<'static>; 5]> {
    let theme = &app.theme;
    Some(match row {
        Row::Entry(at) => {
            let entry = app.data.overview.activity.get(at)?;
            let ((style, symbol), change) = (look_of(entry, theme), &entry.change);
            let name = change.name.as_ref().unwrap_or(&entry.source);
            [
                theme.dim.of(when(entry, app.now)),
                theme.dim.of(&entry.source),
                style.of(format!("{symbol} {}", change.word())),
                theme.title.of(name),
                PLAIN.of(format!(
                    "{}{}",
                    change.detail,
                    between(entry).map(|it| format!(" ({it})")).unwrap_or_default()
                )),
            ]
        }
        Row::Machine { source, at } => {
            let estate = &app.analysis(source)?.estate;
            let (machine, now) = (estate.machines.get(at)?, app.data.overview.sources.get(source)?.cloud_time(app.now));
            let (style, word) =
                if machine.is_stuck(now) { (theme.warning, "▲ stuck") } else { (theme.busy, "◐ under way") };
            let duration = machine.since.or(machine.held_since).map(|since| format!("for {}", age(since, now)));
            let detail = format!("{}, {}", machine.status, whereabouts(estate, machine));
            [
                style.of(duration.unwrap_or_default()),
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
                style.of(format!("◆ {}", action_word(app, record))),
                theme.title.of(&record.machine.name),
                PLAIN.of(detail),
            ]
        }
        _ => return None,
    })
}
