//! The totals of every source, and what is missing from each.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::gauge::{bar, used_of};
use super::header::{freshness, history_failed};
use super::parts::{Panel, Wording, centred, cut_top, draw_scrolled, panel, tally};
use super::table::{Columns, ListLayout, column, draw_rows};
use crate::estate::words::counted;
use crate::estate::{MEMORY, VCPU};
use crate::text::PLAIN;
use crate::text::page::{Page, widest};
use crate::ui::app::App;
use crate::ui::list::Row;

pub fn layout(app: &App, area: Rect) -> ListLayout {
    let (theme, overview) = (&app.theme, &app.data.overview);
    ListLayout::of(area, true, |area| {
        let Some(Row::Source(current)) = app.row() else { return None };
        let mut below = *area;
        // One line for the column titles, and up to half of the rest for the sources.
        *area = cut_top(&mut below, 1 + (overview.sources.len() as u16).min(area.height.saturating_sub(1) / 2).max(1));
        cut_top(&mut below, 1);
        let mut page = Page::on_screen(theme, below.width);
        for write in &app.interrupted {
            page.bullet((theme.failed, "!"), write);
        }
        if let Some(reason) = &overview.history_failure {
            page.bullet((theme.warning, "▲"), &history_failed(reason));
        }
        page.source(overview, &overview.sources[current], app.warning_time());
        page.gap();
        page.trends(&overview.sources[current].trends);
        page.intents(overview);
        Some(Panel { area: below, title: vec![theme.title.of(&overview.sources[current].name)], lines: page.lines })
    })
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, overview) = (&app.theme, &app.data.overview);
    let layout = layout(app, area);
    panel(frame, layout.title, app, [theme.title.of(counted(overview.sources.len(), "source"))]);
    let columns = vec![
        column("NAME", widest(overview.sources.iter().map(|source| &source.name)), 12, 0),
        column("KIND", 9, 9, 4),
        column("STATE", 9, 9, 1),
        column("MACHINES", 8, 8, 3),
        column("CPU", 20, 16, 5),
        column("RAM", 20, 16, 6),
        column("FINDINGS", 20, 14, 2),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
        let Row::Source(source) = row else { return Vec::new() };
        let source = &overview.sources[source];
        let analysis = source.analysis.as_ref();
        let gauge = |class| {
            let gauge = analysis.and_then(|analysis| analysis.grid.total.load.get(class));
            gauge
                .map(|gauge| [bar(gauge.share(), 5, theme), vec![PLAIN.of(format!(" {}", used_of(gauge)))]].concat())
                .unwrap_or_default()
        };
        columns.row([
            vec![theme.title.of(&source.name)],
            vec![theme.dim.of(source.kind.name())],
            vec![freshness(app, source)],
            analysis
                .map(|analysis| vec![PLAIN.of(format!("{:>8}", analysis.estate.machines.len()))])
                .unwrap_or_default(),
            gauge(VCPU),
            gauge(MEMORY),
            analysis.map(|analysis| tally(analysis.tally, theme, Wording::Symbol)).unwrap_or_default(),
        ])
    });
    if let Some(Panel { area, title, lines }) = layout.details {
        let area = panel(frame, area, app, title);
        draw_scrolled(frame, area, lines, &app.source_scroll, theme, "pgdn");
    }
}

/// Says why the current source has nothing to show.
pub fn draw_unavailable(frame: &mut Frame, area: Rect, app: &App) {
    let Some(source) = app.data.overview.sources.get(app.source) else { return };
    let (style, text) = match source.failure() {
        Some(failure) => {
            let next = if failure.retry_at.is_some() {
                "placewatch keeps trying. Press R to try now."
            } else {
                "placewatch has stopped trying. Press R to try the login once more. If you change the settings, restart placewatch."
            };
            (
                app.theme.failed,
                format!(
                    "{} cannot be read: {}\n\n{next}\nRun `placewatch doctor` to see which step fails.",
                    source.name, failure.reason
                ),
            )
        }
        None if source.is_synced() => (app.theme.dim, format!("{} has no zones, hosts or machines.", source.name)),
        None => (app.theme.dim, format!("Reading {}…", source.name)),
    };
    centred(frame, area, style, &text);
}
