//! Applications, clusters, groups and owners: how each is spread, and how much of it one failure would take down.

use std::fmt;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::parts::{Panel, centred, cut_bottom, panel};
use super::table::{Columns, ListLayout, REST, ROOMY, column, draw_rows, list_title};
use crate::estate::Text;
use crate::estate::words::few;
use crate::text::PLAIN;
use crate::text::page::Page;
use crate::ui::app::App;
use crate::ui::groups::MachineGroup;
use crate::ui::index::SourceIndex;
use crate::ui::list::Row;

pub fn layout(app: &App, area: Rect) -> ListLayout {
    ListLayout::of(area, true, |area| {
        let (Some(Row::Group(current)), Some(index)) = (app.row(), app.index()) else { return None };
        let height = (area.height / 3).max(8);
        (area.height > 12).then(|| details(app, cut_bottom(area, height), index, &index.groups[current]))
    })
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let Some(index) = app.index() else { return };
    let (theme, layout) = (&app.theme, layout(app, area));
    panel(frame, layout.title, app, list_title(app, index.groups.len(), "group"));
    if app.list().rows.is_empty() {
        let text = if app.list().filter.is_empty() {
            "No machine has an owner or a group."
        } else {
            "No group matches the filter."
        };
        return centred(frame, layout.rows, theme.dim, text);
    }
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
    let columns = vec![
        column("NAME", index.widths.group_name.min(40), 16, 0).of_names(),
        column("KIND", index.widths.group_kind, 11, 4),
        column("SIZE", 4, 4, 1).when(area.width > ROOMY),
        column("IN ONE ZONE", 11, 11, 2),
        column("ON ONE HOST", 11, 11, 3),
        column("ZONES", REST, 15, 9),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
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

fn details(app: &App, area: Rect, index: &SourceIndex, group: &MachineGroup) -> Panel {
    let (mut page, distribution) = (Page::on_screen(&app.theme, area.width), &group.distribution);
    for loss in distribution.zone_loss().into_iter().chain(distribution.host_loss()) {
        page.say(PLAIN, &loss.to_string());
    }
    // A name is looked up only if it is shown, because an owner can have thousands of machines.
    let name = |id: &Text| index.analysis.estate.machine(id).map_or(id, |machine| &machine.name).clone();
    let names = |ids: &[Text]| few(ids.iter().map(|id| fmt::from_fn(move |f| f.write_str(&name(id)))));
    let most = (usize::from(area.height).saturating_sub(3) / 2).max(3);
    for (label, places) in [("zones", &distribution.zones), ("hosts", &distribution.hosts)] {
        page.fields(label, places.iter().take(most).map(|(place, members)| format!("{place}: {}", names(members))));
    }
    Panel { area, title: vec![app.theme.title.of(&group.name)], lines: page.lines }
}
