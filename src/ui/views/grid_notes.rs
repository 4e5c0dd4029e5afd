//! The lines under the grid: what belongs to no cell, and what the cells' short words mean.

use ratatui::text::Line;

use super::card::IN_SEVERAL_POOLS;
use super::card_sizes::CardSize;
use super::gauge::{bar, percent, used_of};
use super::parts::{Spans, Wording, joined, tally};
use super::table::ROOMY;
use super::trends;
use crate::estate::words::counted;
use crate::estate::{Gauge, NOT_PLACED, SharedDisk};
use crate::live::Analysis;
use crate::text::page::{Page, abridge};
use crate::text::{PLAIN, TextStyle};
use crate::ui::app::App;

const WIDEST_NAME: usize = 24;

/// The most important come first, because a small screen shows only the first lines.
pub fn lines(app: &App, analysis: &Analysis, size: CardSize, width: u16) -> Vec<Line<'static>> {
    let (theme, is_query) = (&app.theme, app.query().is_some());
    let mut notes = Vec::from_iter(not_placed(app, analysis).filter(|_| !is_query));
    notes.extend(legend(app, size).map(|legend| vec![theme.dim.of(legend)]));
    if !is_query {
        notes.extend(trends::first_to_run_out(app));
        notes.extend(shared_disks(app, analysis, width));
        if analysis.grid.total.hosts_in_several_pools > 0 && size != CardSize::HeatMap {
            notes.push(vec![theme.dim.of(format!("{IN_SEVERAL_POOLS} shares a host with another pool"))]);
        }
    }
    if notes.is_empty() {
        return Vec::new();
    }
    let mut page = Page::on_screen(theme, width + 2);
    page.flow(PLAIN.of(""), notes.into_iter().map(|note| [note, vec![PLAIN.of("  ")]].concat()));
    for line in &mut page.lines {
        line.spans.truncate(line.spans.len().saturating_sub(2));
    }
    page.lines
}

fn not_placed(app: &App, analysis: &Analysis) -> Option<Spans> {
    let (theme, cell) = (&app.theme, analysis.grid.not_placed()?);
    let name = match app.cell() == Some(cell) {
        true => TextStyle(theme.accent.0.reversed()).of(format!("▸{NOT_PLACED}")),
        false => theme.title.of(NOT_PLACED),
    };
    let count = PLAIN.of(counted(analysis.grid.cells[cell].loose.len(), "server"));
    Some(joined([vec![name], vec![count], tally(analysis.cell_tallies[cell], theme, Wording::Symbol)], " "))
}

fn legend(app: &App, size: CardSize) -> Option<String> {
    let is_small = size == CardSize::Line || size.is_narrow();
    if app.planned_cells().is_some() {
        return is_small.then(|| "each cell shows its fullest resource, and the machines that the plan adds".into());
    }
    if app.query().is_some() {
        return (size == CardSize::HeatMap && app.query_room().is_some())
            .then(|| "each cell shows how many would fit".into());
    }
    let name = abridge(&app.room_for_size()?.size.to_string(), WIDEST_NAME);
    Some(match size {
        CardSize::Boxed | CardSize::Table(_) | CardSize::Line => format!("fits: room for {name}"),
        CardSize::TwoLines => format!("second line: room for {name}"),
        CardSize::HeatMap => format!("%: the fullest resource   full: no room for {name}"),
    })
}

/// A narrow screen has only their sum.
fn shared_disks(app: &App, analysis: &Analysis, width: u16) -> Vec<Spans> {
    let (theme, label) = (&app.theme, app.theme.dim.of("shared disk"));
    if width <= ROOMY {
        let share = analysis.grid.total.shared_disk.as_ref().map(Gauge::share);
        return Vec::from_iter(
            share.map(|share| vec![label, theme.load_level(share).of(format!(" {}", percent(share)))]),
        );
    }
    let note = |disk: &SharedDisk| {
        let (name, gauge) = (PLAIN.of(abridge(&disk.name, WIDEST_NAME)), Gauge::of(&disk.inventory));
        joined([vec![label.clone()], vec![name], bar(gauge.share(), 6, theme), vec![PLAIN.of(used_of(&gauge))]], " ")
    };
    analysis.estate.nova().into_iter().flat_map(|nova| &nova.shared_disks).map(note).collect()
}
