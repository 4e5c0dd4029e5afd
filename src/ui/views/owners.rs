//! Applications, clusters, groups and owners: how each is spread, and what one failure would take.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::machines::list_title;
use super::parts::{centred, cut_bottom, panel, put};
use super::table::{Columns, REST, ROOMY, column, draw_rows};
use crate::estate::Text;
use crate::estate::words::few;
use crate::text::PLAIN;
use crate::text::page::{Page, sentence, widest};
use crate::ui::app::App;
use crate::ui::family::Family;
use crate::ui::list::Row;
use crate::ui::scene::Table;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let Some(table) = app.table() else { return super::sources::nothing_yet(frame, area, app) };
    let theme = &app.theme;
    let mut area = panel(frame, area, app, list_title(app, table.families.len(), "group"));
    let Some(Row::Family(current)) = app.row() else { return centred(frame, area, theme.dim, "None.") };
    if area.height > 12 {
        let height = (area.height / 3).max(8);
        detail(frame, cut_bottom(&mut area, height), app, table, &table.families[current]);
    }
    let columns = vec![
        column("NAME", widest(table.families.iter().map(|family| &family.name)).min(40), 16, 0).of_names(),
        column("KIND", widest(table.families.iter().map(|family| family.kind)), 11, 4),
        column("SIZE", 4, 4, 1).when(area.width > ROOMY),
        column("WORST ZONE", 10, 10, 2),
        column("WORST HOST", 10, 10, 3),
        column("ZONES", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    draw_rows(frame, area, app, |row| {
        let Row::Family(at) = row else { return Vec::new() };
        let Family { name, kind, distribution, .. } = &table.families[at];
        let loss = |places: &[(Text, Vec<Text>)]| {
            let lost = places.first().map_or(0, |(_, members)| members.len());
            let ink = if lost == distribution.total && lost > 1 { theme.warning } else { PLAIN };
            ink.of(format!("{lost} of {}", distribution.total))
        };
        let zones =
            distribution.zones.iter().take(12).map(|(zone, members)| format!("{zone} {}", members.len())).join(" · ");
        let cells = [
            theme.title.of(name),
            theme.dim.of(kind),
            PLAIN.of(format!("{:>4}", distribution.total)),
            loss(&distribution.zones),
            loss(&distribution.hosts),
            PLAIN.of(zones),
        ];
        columns.row(cells.map(|cell| vec![cell]))
    });
}

fn detail(frame: &mut Frame, area: Rect, app: &App, table: &Table, family: &Family) {
    let area = panel(frame, area, app, [app.theme.title.of(&family.name)]);
    let (mut page, distribution) = (Page::on_screen(&app.theme, area.width), &family.distribution);
    for loss in distribution.zone_loss().into_iter().chain(distribution.host_loss()) {
        page.say(PLAIN, &sentence(&loss));
    }
    let names =
        |ids: &[Text]| few(ids.iter().map(|id| table.analysis.estate.machine(id).map_or(id, |machine| &machine.name)));
    let most = (usize::from(area.height).saturating_sub(2) / 2).max(3);
    for (label, places) in [("zones", &distribution.zones), ("hosts", &distribution.hosts)] {
        page.fields(label, places.iter().take(most).map(|(place, members)| format!("{place}: {}", names(members))));
    }
    put(frame, area, page.lines);
}
