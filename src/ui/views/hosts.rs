//! Every host of a source, sorted and filtered.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::finding_panel;
use super::gauge::{bar, percent, used_of};
use super::parts::{Panel, Spans, Wording, centred, hosts_out, joined, panel, tally};
use super::table::{Columns, ListLayout, ROOMY, column, draw_rows, list_title};
use crate::estate::{DISK, Gauge, HostRow, HostStatus, MEMORY};
use crate::text::page::Page;
use crate::text::{PLAIN, Theme};
use crate::ui::app::App;
use crate::ui::host_index::{HostSort, HostWidths, cpu_of};
use crate::ui::list::Row;

/// A dialog or a side column names this many of a host's machines.
pub const MOST_MACHINES: usize = 300;
/// The widths that each form of gauge needs beside the columns of names.
const ROOM_FOR_BARS: usize = 47;
const ROOM_FOR_AMOUNTS: usize = 100;
const BAR: usize = 5;

#[derive(Clone, Copy)]
enum GaugeForm {
    Percent,
    Bar,
    BarAndAmounts,
}

/// A wide screen shows the host beside the list, so it needs no panel under it.
pub fn layout(app: &App, area: Rect, is_wide: bool) -> ListLayout {
    ListLayout::of(area, true, |area| if is_wide { None } else { finding_panel::cut(area, app) })
}

/// Everything about the host under the cursor.
pub fn details(app: &App, area: Rect) -> Option<Panel> {
    let (source, at) = app.host_at_cursor()?;
    let (analysis, mut page) = (app.analysis(source)?, Page::on_screen(&app.theme, area.width));
    page.host(analysis, at, area.height.into());
    Some(Panel { area, title: vec![app.theme.title.of(&analysis.estate.hosts[at].name)], lines: page.lines })
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, is_wide: bool) {
    let Some(index) = app.index() else { return };
    let (theme, analysis, layout) = (&app.theme, &index.analysis, layout(app, area, is_wide));
    let title =
        [list_title(app, index.hosts.rows.len(), "host"), hosts_out(analysis.grid.total.out, theme, Wording::Short)];
    panel(frame, layout.title, app, joined(title, "  "));
    if app.list().rows.is_empty() {
        let source = &analysis.estate.source;
        let text = match analysis.estate.nova() {
            Some(nova) if !nova.sees_hosts => format!("The hosts of {source} could not be read. Press 6 to see why."),
            _ if app.list().filter.is_empty() => format!("{source} has no hosts."),
            _ => format!("{source} has no host that matches."),
        };
        return centred(frame, layout.rows, theme.dim, &text);
    }
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
    let HostWidths { name, zone, pools, hypervisor, reason } = index.hosts.widths;
    let name = name.min(40) + 2;
    let (zone, pools, hypervisor) = (zone.clamp(4, 20), pools.clamp(5, 28), hypervisor.clamp(10, 20));
    let form = match usize::from(area.width).saturating_sub(name + zone + pools + hypervisor) {
        ..ROOM_FOR_BARS => GaugeForm::Percent,
        ROOM_FOR_BARS..ROOM_FOR_AMOUNTS => GaugeForm::Bar,
        _ => GaugeForm::BarAndAmounts,
    };
    let gauge_width = match form {
        GaugeForm::Percent => 4,
        GaugeForm::Bar => BAR + 5,
        GaugeForm::BarAndAmounts => BAR + 11,
    };
    let (sort, reversed) = app.host_sort;
    let sorted = |own: HostSort| (own == sort).then_some(reversed);
    let has_disk = index.hosts.rows.first().is_some_and(|row| row.load.get(DISK).is_some());
    let columns = vec![
        column("  NAME", name, 14, 0).of_names().sorted(sorted(HostSort::Name)),
        column("STATE", 8, 8, 1).sorted(sorted(HostSort::State)),
        column("ZONE", zone, 8, 2).of_names().sorted(sorted(HostSort::Zone)),
        column("POOLS", pools, 7, 5).sorted(sorted(HostSort::Pools)),
        column("VMS", 3, 3, 3).sorted(sorted(HostSort::Vms)),
        column("CPU", gauge_width, gauge_width, 4).sorted(sorted(HostSort::Cpu)),
        column("RAM", gauge_width, gauge_width, 4).sorted(sorted(HostSort::Memory)),
        column("DISK", 4, 4, 9).when(has_disk && area.width > ROOMY),
        column("HYPERVISOR", hypervisor, 10, 6).sorted(sorted(HostSort::Hypervisor)),
        column("FINDINGS", 8, 8, 8),
        column("REASON", reason, 16, 7).when(reason > 0),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    draw_rows(frame, layout.rows, app, |row| {
        let Row::ListedHost(at) = row else { return Vec::new() };
        let host = &index.hosts.rows[at];
        let (style, symbol) = theme.host_status(host.status());
        let is_up = host.status() == HostStatus::Up;
        let gauge = |gauge: Option<&Gauge>| gauge.map(|it| usage(it, host, form, theme)).unwrap_or_default();
        columns.row([
            vec![style.of(format!("{symbol} ")), if is_up { PLAIN } else { style }.of(&host.name)],
            vec![match host.health.is_reserved {
                true => theme.dim.of("reserved"),
                false => if is_up { theme.dim } else { style }.of(host.status()),
            }],
            vec![PLAIN.of(&host.zone)],
            vec![PLAIN.of(host.pools.join(","))],
            vec![PLAIN.of(format!("{:>3}", host.vms))],
            gauge(cpu_of(host)),
            gauge(host.load.get(MEMORY)),
            Vec::from_iter(host.load.get(DISK).map(|disk| PLAIN.of(format!("{:>4}", percent(disk.share()))))),
            vec![theme.dim.of(&host.hypervisor)],
            tally(analysis.host_tallies[at], theme, Wording::Tight),
            Vec::from_iter(host.health.reason().map(|reason| if is_up { theme.dim } else { style }.of(reason))),
        ])
    });
}

/// The gauge of a host that is out of service is dimmed, because its free room cannot be used.
fn usage(gauge: &Gauge, host: &HostRow, form: GaugeForm, theme: &Theme) -> Spans {
    let with_bar = |figure| joined([bar(gauge.share(), BAR, theme), vec![PLAIN.of(figure)]], " ");
    let spans = match form {
        GaugeForm::Percent => vec![theme.load_level(gauge.share()).of(format!("{:>4}", percent(gauge.share())))],
        GaugeForm::Bar => with_bar(percent(gauge.share())),
        GaugeForm::BarAndAmounts => with_bar(used_of(gauge)),
    };
    if host.status() == HostStatus::Up {
        spans
    } else {
        spans.into_iter().map(|span| theme.dim.of(span.content)).collect()
    }
}
