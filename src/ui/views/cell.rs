//! What one cell of the grid holds: its hosts, and their machines.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::card::IN_SEVERAL_POOLS;
use super::finding_panel;
use super::gauge::{bar, metal_bar, physical, used_of};
use super::machines::{name_style, size_of, symbol};
use super::parts::{Spans, Wording, cut_bottom, draw_line, first_that_fits, hosts_out, joined, panel, tally, width};
use super::table::{ListLayout, draw_rows};
use crate::estate::words::counted;
use crate::estate::{Cell, HostHealth, HostState, Load, class_label};
use crate::text::PLAIN;
use crate::text::page::{abridge, fit};
use crate::text::words::few;
use crate::ui::app::App;
use crate::ui::index::SourceIndex;
use crate::ui::list::Row;

/// From these widths, a machine with a finding also shows its status, and its size and owner.
const ROOM_FOR_STATUS: usize = 90;
const ROOM_FOR_OWNER: usize = 125;
/// From this width, a host has a third gauge, and each gauge its overcommit.
const ROOM_FOR_ALL_GAUGES: usize = 110;

/// Also returns the line that counts the rows that do not fit. It has no height if it is not needed.
pub fn layout(app: &App, area: Rect, is_wide: bool) -> (ListLayout, Rect) {
    let mut more = Rect::default();
    let list = ListLayout::of(area, false, |area| {
        if app.list().rows.len() > area.height.into() && !app.in_cell && area.height > 3 {
            more = cut_bottom(area, 1);
        }
        if is_wide { None } else { finding_panel::cut(area, app) }
    });
    (list, more)
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, is_wide: bool) {
    let Some((index, position)) = app.index().zip(app.cell()) else { return };
    let (theme, analysis) = (&app.theme, &index.analysis);
    let (cell, (zone, pool)) = (&analysis.grid.cells[position], analysis.grid.names(position));
    let name = if analysis.grid.not_placed() == Some(position)
        || analysis.estate.hosts.is_empty() && analysis.estate.nova().is_some()
    {
        zone.to_string()
    } else {
        format!("{zone} / {pool}")
    };
    let (layout, more) = layout(app, area, is_wide);
    let title = |wording| {
        let marks = [hosts_out(cell.out, theme, wording), tally(analysis.cell_tallies[position], theme, wording)];
        joined([vec![theme.title.of(&name)]].into_iter().chain(marks), "  ")
    };
    let forms = [Wording::Full, Wording::Symbol].map(title);
    panel(frame, layout.title, app, first_that_fits(forms, usize::from(area.width).saturating_sub(3)));
    if cell.is_empty() {
        return draw_line(frame, layout.rows, [theme.dim.of("  no hosts and no machines")]);
    }
    let hidden = app.list().rows.len().saturating_sub(layout.rows.height.into());
    draw_line(frame, more, [theme.dim.of(format!("  … {hidden} more: press enter to open the cell"))]);
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
    let room = usize::from(area.width) - 2;
    let name_width = (index.widths.name + 2).max(index.widths.host).clamp(10, (room / 4).max(10));
    draw_rows(frame, layout.rows, app, |row| match row {
        Row::Host { at, open } => host(app, index, at, open, name_width, room),
        Row::NoHost { open } => without_host(app, cell, open, name_width),
        Row::Machine { at, .. } => machine(app, index, at, name_width, room),
        _ => Vec::new(),
    });
}

/// On a narrow screen, a finding's evidence takes the place of the other columns.
fn machine(app: &App, index: &SourceIndex, at: usize, name_width: usize, room: usize) -> Spans {
    let (theme, analysis) = (&app.theme, &index.analysis);
    let (machine, widths) = (&analysis.estate.machines[at], &index.widths);
    let finding = analysis.finding(&machine.id);
    let name = name_style(machine, analysis, theme)
        .of(format!(" {} ", fit(&abridge(&machine.name, name_width - 2), name_width - 2)));
    let mut spans = vec![PLAIN.of("  "), symbol(machine, analysis, theme), name];
    if finding.is_none() || room >= ROOM_FOR_STATUS {
        spans.push(theme.phase(machine.phase).0.of(format!("{} ", fit(&machine.status, widths.status.min(11)))));
    }
    if finding.is_none() || room >= ROOM_FOR_OWNER {
        let owner = analysis.claims.get(&machine.id).map(|claim| claim.label()).or(analysis.estate.owner_of(machine));
        let owner = fit(owner.map_or("", |owner| owner), widths.owner.max(widths.tracker).min(16));
        spans.push(theme.dim.of(format!("{} {owner} ", fit(&size_of(machine), 9))));
    }
    if let Some(finding) = finding {
        spans.push(PLAIN.of(finding.evidence()));
    } else if machine.locked {
        spans.push(theme.dim.of("locked"));
    }
    spans
}

fn fold_symbol(open: bool) -> &'static str {
    if open { "▾ " } else { "  " }
}

fn host(app: &App, index: &SourceIndex, at: usize, open: bool, name_width: usize, room: usize) -> Spans {
    let (theme, analysis) = (&app.theme, &index.analysis);
    let host = &analysis.estate.hosts[at];
    let health = HostHealth::of(host);
    let star = if host.pools.len() > 1 { IN_SEVERAL_POOLS } else { "" };
    let name = fit(&(abridge(&host.name, name_width - star.len()) + star), name_width);
    let mut spans = vec![theme.dim.of(fold_symbol(open)), theme.title.of(name)];
    let (load, bar_width) = (Load::of(host), (room / 14).clamp(4, 10));
    let mut gauges = load.headline();
    gauges.truncate(if room >= ROOM_FOR_ALL_GAUGES { 3 } else { 2 });
    // Nothing can be placed on this host, so its gauges would mislead.
    if host.state != HostState::Up {
        let (style, symbol) = theme.host_status(health.status());
        spans.push(style.of(format!(" {symbol} {health}  ")));
        gauges.clear();
    }
    for gauge in gauges {
        let label = class_label(&gauge.class);
        let with_note = room >= ROOM_FOR_ALL_GAUGES || label == "cpu";
        let note = physical(gauge).filter(|_| with_note).map(|note| note + " ");
        let figures = vec![PLAIN.of(format!(" {} ", used_of(gauge))), theme.dim.of(note.unwrap_or_default())];
        let wanted: usize = if label == "cpu" {
            16
        } else if with_note {
            19
        } else {
            11
        };
        let padding = PLAIN.of(" ".repeat(wanted.saturating_sub(width(&figures))));
        spans.push(theme.dim.of(format!(" {label} ")));
        spans.extend(bar(gauge.share(), bar_width, theme).into_iter().chain(figures).chain([padding]));
    }
    if host.pools.len() > 1 {
        let current = app.cell().map(|cell| analysis.grid.names(cell).1);
        spans.push(theme.dim.of(format!("also in {}  ", few(host.pools.iter().filter(|pool| Some(*pool) != current)))));
    }
    let guests = analysis.estate.guests(at);
    let slots = room.saturating_sub(width(&spans)) / 2;
    let shown = if guests.len() <= slots { guests.len() } else { slots.saturating_sub(2) };
    for &guest in guests.iter().k_smallest_by_key(shown, |&&guest| index.ranks[guest]) {
        spans.extend([symbol(&analysis.estate.machines[guest], analysis, theme), PLAIN.of(" ")]);
    }
    if shown < guests.len() && slots > 1 {
        spans.push(theme.dim.of(format!("+{}", guests.len() - shown)));
    }
    spans
}

/// The heading of the machines that are on no known host.
fn without_host(app: &App, cell: &Cell, open: bool, name_width: usize) -> Spans {
    let (theme, metal) = (&app.theme, cell.metal);
    let name = if metal.total > 0 { "bare metal" } else { "no known host" };
    let mut spans = vec![theme.dim.of(fold_symbol(open)), theme.title.of(format!("{name:name_width$} "))];
    if metal.total == 0 {
        spans.push(PLAIN.of(counted(cell.loose.len(), "VM")));
        return spans;
    }
    spans.extend(metal_bar(metal, metal.total.min(14), theme));
    let other = metal.total - metal.in_use - metal.ready - metal.failed;
    let counts = [(metal.in_use, "in use"), (metal.ready, "ready"), (metal.failed, "failed"), (other, "other")];
    let words = counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).join(", ");
    spans.push(PLAIN.of(format!(" {words}")));
    spans
}
