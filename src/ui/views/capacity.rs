//! The Capacity view: how many more of each size fit in each zone, or what the failure of a host or zone would mean.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::capacity_details::{self, failure_mark, failure_result};
use super::parts::{Panel, Spans, centred, cut_top, draw_lines, fade, panel, working};
use super::table::{Columns, ListLayout, REST, column, draw_rows, list_title};
use crate::estate::CloudKind;
use crate::estate::words::counted;
use crate::placement::planner::{Capacity, Limit, SizeRoom, ZoneRoom};
use crate::text::page::{Page, sentence, widest};
use crate::text::{PLAIN, Theme};
use crate::ui::app::App;
use crate::ui::capacity_report::CapacityReport;
use crate::ui::list::Row;
use crate::ui::ticket::ResultState;

const LEGEND: &str = "  13 ram: 13 more fit, then RAM runs out   -: no host suits it   ?: in doubt";
const WIDEST_NAME: usize = 32;
const WIDEST_ZONE: usize = 16;
/// Of a zone's name, and of the word for what runs out, as much is shown at the least.
const LEAST_ZONE: usize = 7;
const LEAST_LIMIT: usize = 4;
/// The details of the row under the cursor are left out if they would have fewer lines than this.
const LEAST_DETAILS: u16 = 5;

pub struct Layout {
    pub list: ListLayout,
    summary: (Rect, Vec<Line<'static>>),
    stranded: (Rect, Vec<Line<'static>>),
}

pub fn layout(app: &App, mut area: Rect, is_wide: bool) -> Layout {
    let title = cut_top(&mut area, 1);
    let lines = summary(app, area.width);
    let has_gap = area.height > 12 && !lines.is_empty();
    let height = (lines.len() as u16 + u16::from(has_gap)).min(area.height / 2);
    let summary = (cut_top(&mut area, height), lines);
    let column_titles = cut_top(&mut area, 1);

    let mut page = Page::on_screen(&app.theme, area.width);
    if let Some(capacity) = app.capacity_figures().filter(|_| !app.list().is_alternate) {
        page.stranded(capacity);
        page.lines.insert(0, app.theme.dim.of(LEGEND).into());
    }
    let stranded_height = page.lines.len();
    // A long list leaves a third of the room to what is under it.
    let under = match (app.list().is_alternate, is_wide) {
        (true, false) if area.height / 3 > LEAST_DETAILS => usize::MAX,
        _ => stranded_height,
    };
    let most_rows = usize::from(area.height) - under.min(usize::from(area.height / 3));
    let rows = cut_top(&mut area, app.list().rows.len().max(1).min(most_rows) as u16);
    let stranded = cut_top(&mut area, stranded_height.try_into().unwrap_or(u16::MAX));
    let shown = usize::from(stranded.height);
    if page.lines.len() > shown && shown > 0 {
        page.lines.truncate(shown - 1);
        page.line([app.theme.dim.of("    … more: press enter on a row")]);
    }
    let gap = u16::from(area.height > LEAST_DETAILS);
    cut_top(&mut area, gap);
    let details = (area.height >= LEAST_DETAILS && !is_wide).then(|| details(app, area)).flatten();
    Layout { list: ListLayout { title, column_titles, rows, details }, summary, stranded: (stranded, page.lines) }
}

/// About the row under the cursor.
pub fn details(app: &App, area: Rect) -> Option<Panel> {
    let (mut page, room) = (Page::on_screen(&app.theme, area.width), usize::from(area.height.saturating_sub(1)));
    let title = capacity_details::write(&mut page, app, room)?;
    if page.lines.len() > room {
        page.lines.retain(|line| !line.spans.is_empty());
    }
    if page.lines.len() > room {
        page.lines.truncate(room.saturating_sub(1));
        page.line([app.theme.dim.of("… more: press enter")]);
    }
    let title = [app.theme.title.of(title)].into_iter().chain(working(app.capacity_state(), &app.theme)).collect();
    Some(Panel { area, title, lines: page.lines })
}

fn summary(app: &App, width: u16) -> Vec<Line<'static>> {
    let (theme, mut page) = (&app.theme, Page::on_screen(&app.theme, width));
    if let Err(error) = app.capacity_query() {
        page.hang([theme.warning.of("! ")], theme.warning, &error.to_string());
    }
    let Some(report) = app.capacity_report() else { return page.lines };
    let capacity = match &report.capacity {
        Ok(capacity) => capacity,
        Err(reason) => {
            page.bullet(theme.verdict(reason.verdict()), &sentence(&reason.to_string()));
            return page.lines;
        }
    };
    if report.is_partial {
        let text = format!("Only a part of {} has been read, so these figures may be wrong.", capacity.source);
        page.bullet((theme.warning, "▲"), &text);
    }
    if let Some(project) = &report.unread_quota {
        let text = format!("The quota of {project} has not been read yet.");
        page.bullet((theme.warning, "▲"), &text);
    }
    page.outages(&capacity.outages);
    page.losses_summary(capacity);
    page.lines
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, is_wide: bool) {
    let (theme, state) = (&app.theme, app.capacity_state());
    let Layout { list, summary, stranded } = layout(app, area, is_wide);
    let mut title = vec![theme.title.of("capacity")];
    let table = Rect { y: list.column_titles.y, ..area }.intersection(area);
    draw_lines(frame, summary.0, summary.1);
    draw_lines(frame, stranded.0, stranded.1);
    match app.capacity_report().zip(app.capacity_figures()) {
        Some((report, capacity)) => {
            title = match app.list().is_alternate {
                true => draw_failures(frame, &list, app, report, capacity.kind),
                false => draw_sizes(frame, &list, app, capacity),
            };
            if app.list().rows.is_empty() {
                let text = if app.list().filter.is_empty() { "There is nothing to list." } else { "Nothing matches." };
                draw_lines(frame, list.rows, [Line::from(theme.dim.of(format!("  {text}")))]);
            }
        }
        None if app.capacity_report().is_none() && app.capacity_query().is_ok() => {
            centred(frame, table, theme.busy, "◐ Counting the room on every host…");
        }
        None => title.extend(list_title(app, 0, "size").into_iter().skip(1)),
    }
    if app.capacity_query().is_ok() {
        // It comes before the notes of the title, which a narrow screen cuts.
        title.splice(1..1, working(state, theme));
    }
    panel(frame, list.title, app, title);
    if let Some(details) = list.details {
        details.draw(frame, app);
    }
    if state == ResultState::Outdated && app.capacity_report().is_some() {
        let mut old = area;
        cut_top(&mut old, 1);
        fade(frame, if app.capacity_query().is_ok() { old } else { table }, theme);
    }
}

/// Returns the title.
fn draw_sizes(frame: &mut Frame, layout: &ListLayout, app: &App, capacity: &Capacity) -> Spans {
    let (theme, sizes) = (&app.theme, &capacity.sizes);
    let (noun, has_figures) = match capacity.kind {
        CloudKind::Maas => ("size", false),
        CloudKind::OpenStack => ("flavor", true),
    };
    let digits = widest(sizes.iter().map(|room| room.more.to_string())).max("ALL".len());
    let names = widest(sizes.iter().map(|room| room.size.to_string())).min(WIDEST_NAME) + 2;
    let figures = widest(sizes.iter().map(|room| room.size.figures())).max("SIZE".len());
    let mut columns = vec![
        column(noun.to_uppercase(), names, 18, 0).of_names(),
        column("SIZE", figures, figures, 3).when(has_figures),
        column(format!("{:>digits$}", "ALL"), digits, digits, 0),
        column("QUOTA", 5, 5, 0).when(sizes.iter().any(|room| room.quota.is_some())),
    ];
    let first_zone = columns.len();
    let zone_digits = widest(sizes.iter().flat_map(|room| &room.zones).map(|zone| zone.more.to_string()));
    let limits = widest(sizes.iter().flat_map(|room| &room.zones).map(|zone| zone.limit.to_string()));
    let zone_width = (zone_digits + 1 + limits).max(widest(&capacity.zones).min(WIDEST_ZONE));
    let least = (zone_digits + 1 + LEAST_LIMIT).max(LEAST_ZONE).min(zone_width);
    columns.extend(capacity.zones.iter().map(|zone| column(zone.as_str(), zone_width + 3, least, 2)));
    let columns = Columns::fit(columns, layout.rows.width);
    columns.draw_titles(frame, layout.column_titles, app);
    let cells = |room: &SizeRoom| {
        let doubt = room.doubt.as_ref().map(|_| theme.warning.of("? "));
        let all = if room.zones.is_empty() { theme.warning.of("?") } else { count(room.more, digits, theme) };
        let quota = room.quota.as_ref().map(|quota| count(quota.allowed.min(room.more), 5, theme));
        let name = doubt.into_iter().chain([theme.title.of(&room.size)]).collect();
        let zones = room.zones.iter().map(|zone| zone_cell(zone, zone_digits, theme));
        columns.row(
            [name, vec![theme.dim.of(room.size.figures())], vec![all], Vec::from_iter(quota)].into_iter().chain(zones),
        )
    };
    draw_rows(frame, layout.rows, app, |row| if let Row::Size(at) = row { cells(&sizes[at]) } else { Vec::new() });

    let mut title = list_title(app, sizes.len(), noun);
    let hidden = columns.left_out_from(first_zone);
    title.extend((hidden > 0).then(|| theme.accent.of(format!("  enter: {}", counted(hidden, "more zone")))));
    let project = capacity.project.as_ref().map(|name| format!(" for project {name}")).unwrap_or_default();
    title.push(theme.dim.of(format!("  how many more fit{project}, and what runs out")));
    title
}

fn count(count: usize, width: usize, theme: &Theme) -> Span<'static> {
    if count == 0 { theme.misplaced } else { PLAIN }.of(format!("{count:width$}"))
}

fn zone_cell(zone: &ZoneRoom, digits: usize, theme: &Theme) -> Spans {
    match (&zone.limit, zone.more) {
        (Limit::NothingSuits, 0) => vec![theme.dim.of(format!("{:>digits$}", zone.limit.to_string()))],
        (limit, more) => vec![count(more, digits, theme), theme.dim.of(format!(" {limit}"))],
    }
}

/// Returns the title.
fn draw_failures(
    frame: &mut Frame,
    layout: &ListLayout,
    app: &App,
    report: &CapacityReport,
    cloud: CloudKind,
) -> Spans {
    let theme = &app.theme;
    let names = widest((0..report.failures.len()).filter_map(|at| report.failure(at)).map(|(_, loss)| &loss.name));
    let columns = vec![
        column("IF THIS FAILS", names.min(WIDEST_NAME) + 2, 16, 0).of_names(),
        column("KIND", 4, 4, 1),
        column("RESULT", REST, 10, 2),
    ];
    let columns = Columns::fit(columns, layout.rows.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
        let Row::Failure(line) = row else { return Vec::new() };
        let Some((kind, loss)) = report.failure(line) else { return Vec::new() };
        let (style, symbol) = failure_mark(loss, cloud, theme);
        let name = vec![style.of(format!("{symbol} ")), theme.title.of(&loss.name)];
        columns.row([name, vec![theme.dim.of(kind)], vec![PLAIN.of(failure_result(loss, cloud))]])
    });
    let mut title = list_title(app, report.failures.len(), "possible failure");
    title.push(theme.dim.of("  one host or zone at a time"));
    title
}
