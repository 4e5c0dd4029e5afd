//! All sources at a glance, and what is missing from each.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::gauge::{bar, used_of};
use super::header::freshness;
use super::parts::{centred, cut_top, draw_scrolled, panel, tally};
use super::table::{Columns, column, draw_rows};
use crate::estate::words::counted;
use crate::estate::{MEMORY, VCPU};
use crate::text::PLAIN;
use crate::text::page::{Page, widest};
use crate::ui::app::App;
use crate::ui::list::Row;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, overview) = (&app.theme, &app.data.overview);
    let mut area = panel(frame, area, app, [theme.title.of(counted(overview.sources.len(), "source"))]);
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
    columns.draw_titles(frame, &mut area, app);
    let height = (overview.sources.len() as u16).min(area.height / 2).max(1);
    draw_rows(frame, cut_top(&mut area, height), app, |row| {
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
            analysis.map(|analysis| tally(analysis.tally, theme, false)).unwrap_or_default(),
        ])
    });
    let Some(Row::Source(current)) = app.row() else { return };
    cut_top(&mut area, 1);
    let area = panel(frame, area, app, [theme.title.of(&overview.sources[current].name)]);
    let mut page = Page::on_screen(theme, area.width);
    for write in &app.interrupted {
        page.bullet((theme.failed, "!"), write);
    }
    page.source(overview, &overview.sources[current], app.now);
    page.intents(overview);
    draw_scrolled(frame, area, page.lines, &app.source_scroll, theme, "pgdn");
}

/// In place of a view whose source has nothing to show.
pub fn nothing_yet(frame: &mut Frame, area: Rect, app: &App) {
    let Some(source) = app.data.overview.sources.get(app.source) else { return };
    let (style, text) = match source.failure() {
        Some(failure) => {
            let next = if failure.retry_at.is_some() {
                "It is tried again by itself; R tries now."
            } else {
                "It is not tried again by itself. R tries a login once more; new settings need a new start."
            };
            (
                app.theme.failed,
                format!(
                    "{} cannot be read: {}\n\n{next}\n`placewatch doctor` checks each step.",
                    source.name, failure.reason
                ),
            )
        }
        None if source.is_synced() => (app.theme.dim, format!("{} has no zones, hosts or machines.", source.name)),
        None => (app.theme.dim, format!("Reading {}…", source.name)),
    };
    centred(frame, area, style, &text);
}
