//! Applications, clusters, groups and owners: how each is spread, and what one failure would take.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::machines::list_title;
use super::parts::{centred, cut_bottom, draw_lines, panel};
use super::table::{Columns, REST, ROOMY, column, draw_rows};
use crate::estate::Text;
use crate::estate::words::few;
use crate::text::PLAIN;
use crate::text::page::{Page, sentence, widest};
use crate::ui::app::App;
use crate::ui::groups::MachineGroup;
use crate::ui::index::SourceIndex;
use crate::ui::list::Row;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let Some(index) = app.index() else { return super::sources::nothing_yet(frame, area, app) };
    let theme = &app.theme;
    let mut area = panel(frame, area, app, list_title(app, index.groups.len(), "group"));
    let Some(Row::Group(current)) = app.row() else { return centred(frame, area, theme.dim, "None.") };
    if area.height > 12 {
        let height = (area.height / 3).max(8);
        detail(frame, cut_bottom(&mut area, height), app, index, &index.groups[current]);
    }
    let columns = vec![
        column("NAME", widest(index.groups.iter().map(|group| &group.name)).min(40), 16, 0).of_names(),
        column("KIND", widest(index.groups.iter().map(|group| group.kind)), 11, 4),
        column("SIZE", 4, 4, 1).when(area.width > ROOMY),
        column("WORST ZONE", 10, 10, 2),
        column("WORST HOST", 10, 10, 3),
        column("ZONES", REST, 20, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    draw_rows(frame, area, app, |row| {
        let Row::Group(at) = row else { return Vec::new() };
        let MachineGroup { name, kind, distribution, .. } = &index.groups[at];
        let loss = |places: &[(Text, Vec<Text>)]| {
            let lost = places.first().map_or(0, |(_, members)| members.len());
            let style = if lost == distribution.total && lost > 1 { theme.warning } else { PLAIN };
            style.of(format!("{lost} of {}", distribution.total))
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

fn detail(frame: &mut Frame, area: Rect, app: &App, index: &SourceIndex, group: &MachineGroup) {
    let area = panel(frame, area, app, [app.theme.title.of(&group.name)]);
    let (mut page, distribution) = (Page::on_screen(&app.theme, area.width), &group.distribution);
    for loss in distribution.zone_loss().into_iter().chain(distribution.host_loss()) {
        page.say(PLAIN, &sentence(&loss));
    }
    let names =
        |ids: &[Text]| few(ids.iter().map(|id| index.analysis.estate.machine(id).map_or(id, |machine| &machine.name)));
    let most = (usize::from(area.height).saturating_sub(2) / 2).max(3);
    for (label, places) in [("zones", &distribution.zones), ("hosts", &distribution.hosts)] {
        page.fields(label, places.iter().take(most).map(|(place, members)| format!("{place}: {}", names(members))));
    }
    draw_lines(frame, area, page.lines);
}
