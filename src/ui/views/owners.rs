//! Projects, users, applications and groups: what each uses, and how much of it one failure would take down.

use std::fmt;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::gauge::{bar, used_of};
use super::parts::{Panel, Spans, centred, cut_bottom, joined, panel};
use super::table::{Columns, ListLayout, REST, ROOMY, column, draw_rows, list_title};
use crate::estate::Policy;
use crate::estate::words::counted;
use crate::estate::{Gauge, MEMORY, Text, VCPU, figure};
use crate::text::PLAIN;
use crate::text::page::{Page, widest};
use crate::text::words::few;
use crate::ui::app::App;
use crate::ui::groups::{Amount, MachineGroup, OwnerQuota};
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
    panel(frame, layout.title, app, title(app, index));
    if app.list().rows.is_empty() {
        let text = match (app.list().filter.is_empty(), app.list().is_alternate) {
            (false, _) => "Nothing matches the filter.",
            (true, true) => "No machine is in a group.",
            (true, false) => "No machine has an owner or a group.",
        };
        return centred(frame, layout.rows, theme.dim, text);
    }
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
    let visible = app.list().window(layout.rows.height.into()).filter_map(|at| group_at(index, app.list().rows[at]));
    let figures = visible.map(|group| amounts(group).map(|(_, figure)| figure)).collect_vec();
    let [machines, cores, memory] = [0, 1, 2].map(|at| widest(figures.iter().map(|row| &row[at])));
    let loss_width = if area.width > ROOMY { 14 } else { 8.max(2 * machines + " of ".len()).min(12) };
    let columns = vec![
        column("NAME", index.widths.group_name.min(40), 14, 0).of_names(),
        column("KIND", index.widths.group_kind, 7, 2),
        column("MACHINES", machines, machines.max(8), 1),
        column("CORES", cores, cores.max(5), 1),
        column("RAM", memory, memory.max(3), 1),
        column(if area.width > ROOMY { "IN ONE ZONE" } else { "ONE ZONE" }, loss_width, loss_width, 4),
        column(if area.width > ROOMY { "ON ONE HOST" } else { "ONE HOST" }, loss_width, loss_width, 3),
        column("ZONES", REST, 15, 9).when(area.width > ROOMY),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
        let Some(group @ MachineGroup { name, kind, distribution, .. }) = group_at(index, row) else {
            return Vec::new();
        };
        let [machines, cores, memory] = amounts(group).map(|(amount, figure)| match amount.share() {
            Some(share @ 0.8..) => theme.load_level(share).of(figure),
            _ => PLAIN.of(figure),
        });
        let loss = |places: &[(Text, Vec<Text>)], are_hosts: bool| {
            let lost = places.first().map_or(0, |(_, members)| members.len());
            let style = match group.policy {
                Some(Policy::Affinity) if are_hosts && lost < distribution.total => theme.misplaced,
                Some(Policy::AntiAffinity { per_host }) if are_hosts && lost > per_host => theme.misplaced,
                Some(Policy::Affinity | Policy::SoftAffinity) => PLAIN,
                _ if lost == distribution.total && lost > 1 && group.owner.is_none() => theme.warning,
                _ => PLAIN,
            };
            style.of(format!("{lost} of {}", distribution.total))
        };
        let zones =
            distribution.zones.iter().take(12).map(|(zone, members)| format!("{zone} {}", members.len())).join(" · ");
        let cells = [
            theme.title.of(name),
            theme.dim.of(kind),
            machines,
            cores,
            memory,
            loss(&distribution.zones, false),
            loss(&distribution.hosts, true),
            PLAIN.of(zones),
        ];
        columns.row(cells.map(|cell| vec![cell]))
    });
}

fn group_at(index: &SourceIndex, row: Row) -> Option<&MachineGroup> {
    if let Row::Group(at) = row { index.groups.get(at) } else { None }
}

fn title(app: &App, index: &SourceIndex) -> Spans {
    let owners = index.groups.partition_point(|group| group.owner.is_some());
    let (groups, theme) = (index.groups.len() - owners, &app.theme);
    match index.groups.first() {
        Some(first) if owners > 0 && !app.list().is_alternate && app.list().filter.text.is_empty() => {
            vec![theme.title.of(format!("{} and {}", counted(owners, first.kind), counted(groups, "group")))]
        }
        _ if app.list().is_alternate => list_title(app, groups, "group"),
        _ => list_title(app, index.groups.len(), "row"),
    }
}

/// Machines, cores and memory. Each is written `12`, or with a quota `12/20`.
fn amounts(group: &MachineGroup) -> [(Amount, String); 3] {
    [("", group.machines), (VCPU, group.cores), (MEMORY, group.memory_mib)].map(|(class, amount)| {
        let gauge = |capacity| Gauge { class: class.into(), used: amount.used, capacity, physical: None };
        (amount, amount.limit.map_or_else(|| figure(class, amount.used), |limit| used_of(&gauge(limit))))
    })
}

fn write_quota(page: &mut Page, group: &MachineGroup) {
    let theme = page.theme;
    let gauge = |(label, (amount, figure)): (&str, (Amount, String))| {
        let bar = bar(amount.share()?, 8, theme);
        Some(joined([vec![PLAIN.of(label)], bar, vec![PLAIN.of(format!("{figure} "))]], " "))
    };
    let gauges = ["servers", "cores", "ram"].into_iter().zip(amounts(group)).filter_map(gauge).collect_vec();
    match group.owner {
        Some(OwnerQuota::Read) if gauges.is_empty() => page.field("quota", "no limit"),
        Some(OwnerQuota::Read) => page.flow(theme.dim.of("quota        "), gauges),
        Some(OwnerQuota::Unread) => page.field("quota", "not read; to read it, press 7 and filter by project=NAME"),
        Some(OwnerQuota::NotInCloud) | None => {}
    }
}

fn details(app: &App, area: Rect, index: &SourceIndex, group: &MachineGroup) -> Panel {
    let (mut page, distribution) = (Page::on_screen(&app.theme, area.width), &group.distribution);
    write_quota(&mut page, group);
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
