//! All sources at a glance, and what is missing from each.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::gauge::{bar, used_of};
use super::header::standing;
use super::parts::{centred, cut_top, panel, put_scrolled, tally};
use super::table::{Columns, column, draw_rows};
use crate::estate::words::counted;
use crate::estate::{MEMORY, VCPU};
use crate::ui::app::App;
use crate::ui::list::Row;
use crate::ui::page::{Page, widest};
use crate::ui::theme::PLAIN;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, world) = (&app.theme, &app.scene.world);
    let mut area = panel(frame, area, app, [theme.title.of(counted(world.sources.len(), "source"))]);
    let columns = vec![
        column("NAME", widest(world.sources.iter().map(|source| &source.name)), 12, 0),
        column("KIND", 9, 9, 4),
        column("STATE", 9, 9, 1),
        column("MACHINES", 8, 8, 3),
        column("CPU", 20, 16, 5),
        column("RAM", 20, 16, 6),
        column("FINDINGS", 20, 14, 2),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    let height = (world.sources.len() as u16).min(area.height / 2).max(1);
    draw_rows(frame, cut_top(&mut area, height), app, |row| {
        let Row::Source(source) = row else { return Vec::new() };
        let source = &world.sources[source];
        let picture = source.picture.as_ref();
        let gauge = |class| {
            let gauge = picture.and_then(|picture| picture.grid.total.load.get(class));
            gauge
                .map(|gauge| [bar(gauge.share(), 5, theme), vec![PLAIN.of(format!(" {}", used_of(gauge)))]].concat())
                .unwrap_or_default()
        };
        columns.row([
            vec![theme.title.of(&source.name)],
            vec![theme.dim.of(source.kind.name())],
            vec![standing(app, source)],
            picture.map(|picture| vec![PLAIN.of(format!("{:>8}", picture.estate.machines.len()))]).unwrap_or_default(),
            gauge(VCPU),
            gauge(MEMORY),
            picture.map(|picture| tally(picture.tally, theme, false)).unwrap_or_default(),
        ])
    });
    let Some(Row::Source(current)) = app.row() else { return };
    cut_top(&mut area, 1);
    let area = panel(frame, area, app, [theme.title.of(&world.sources[current].name)]);
    let mut page = Page::on_screen(theme, area.width);
    for write in &app.interrupted {
        page.bullet((theme.failed, "!"), write);
    }
    page.source(world, &world.sources[current], app.now);
    page.intents(world);
    put_scrolled(frame, area, page.lines, &app.source_scroll, theme, "pgdn");
}

/// In place of a view whose source has nothing to show.
pub fn nothing_yet(frame: &mut Frame, area: Rect, app: &App) {
    let Some(source) = app.scene.world.sources.get(app.source) else { return };
    let (ink, text) = match source.trouble() {
        Some(trouble) => {
            let next = if trouble.retry_at.is_some() {
                "It is tried again by itself; R tries now."
            } else {
                "It is not tried again by itself. R tries a login once more; new settings need a new start."
            };
            (
                app.theme.failed,
                format!(
                    "{} cannot be read: {}\n\n{next}\n`placewatch doctor` checks each step.",
                    source.name, trouble.reason
                ),
            )
        }
        None if source.is_synced() => (app.theme.dim, format!("{} has no zones, hosts or machines.", source.name)),
        None => (app.theme.dim, format!("Reading {}…", source.name)),
    };
    centred(frame, area, ink, &text);
}
