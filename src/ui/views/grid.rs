//! Zones by pools. Cells shrink from boxes to lines to a heat map, and then the grid scrolls.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::card::{Card, CardSize};
use super::grid_layout::{GridLayout, cells_of};
use super::parts::{Spans, draw_line, fade, tally};
use crate::estate::NOT_PLACED;
use crate::estate::words::counted;
use crate::text::PLAIN;
use crate::text::page::abridge;
use crate::ui::app::App;
use crate::ui::index::SourceIndex;
use crate::ui::query_result::QueryResult;

pub fn draw(frame: &mut Frame, layout: &GridLayout, app: &App) {
    let Some(index) = app.index() else { return };
    let (theme, analysis) = (&app.theme, &index.analysis);
    let (grid, across) = (&analysis.grid, analysis.grid.pools.len());
    let cursor = app.cell().filter(|_| app.query().is_none());
    let room = match app.query().and_then(|query| query.result.as_ref()) {
        Some(QueryResult::Request(result)) if result.knows_room() => {
            Some(result).filter(|result| result.analysis.estate.source == analysis.estate.source)
        }
        _ => None,
    };
    let plan = app.planned_cells();
    let indent = if matches!((layout.size, layout.cell_width), (CardSize::HeatMap, _) | (CardSize::Slim, ..18)) {
        " "
    } else {
        "  "
    };
    let heading = |is_current: bool| if is_current { theme.accent } else { theme.title };

    let titles = layout.titles;
    for column in layout.columns.clone() {
        let place = layout.cell_area(titles, column);
        let hidden = analysis.estate.nova().is_some_and(|nova| !nova.sees_hosts);
        let name = abridge(
            if hidden { "pools hidden" } else { &grid.pools[column] },
            usize::from(layout.cell_width) - indent.len(),
        );
        let style = heading(cursor.is_some_and(|cell| cell % across == column));
        draw_line(
            frame,
            Rect { width: layout.cell_width, ..place }.intersection(titles),
            [PLAIN.of(indent), style.of(name)],
        );
    }
    for (row, &line) in layout.rows.clone().zip(&layout.row_areas) {
        let is_current = cursor.is_some_and(|cell| cell / across == row);
        let label =
            Rect { y: line.y + u16::from(layout.size == CardSize::Boxed && line.height > 1), height: 1, ..line };
        let name = abridge(&grid.zones[row], usize::from(layout.label_width) - 1);
        draw_line(frame, label.intersection(line), [heading(is_current).of(name)]);
        if cells_of(grid, row).iter().all(|cell| cell.is_empty()) {
            let rest = Rect { x: line.x + layout.label_width, ..line }.intersection(line);
            let (style, lead) = if is_current { (theme.accent, "▸") } else { (theme.dim, " ") };
            draw_line(frame, rest, [style.of(format!("{lead}{}no hosts and no machines", &indent[1..]))]);
            continue;
        }
        for column in layout.columns.clone() {
            let cell = row * across + column;
            let (zone, pool) = grid.names(cell);
            let planned = plan.and_then(|plan| plan.get(&(zone.clone(), pool.clone())));
            let card = Card {
                cell: planned.map_or(&grid.cells[cell], |planned| &planned.after),
                planned,
                // A query's figures would be confused with the counts of findings.
                tally: if room.is_some() || plan.is_some() { Default::default() } else { analysis.cell_tallies[cell] },
                room: room.and_then(|room| room.room(zone, pool)).filter(|_| *zone != NOT_PLACED),
                has_cursor: cursor == Some(cell),
                // A change in the cloud would be confused with those of the plan.
                changed: plan.is_none() && app.changed.contains_key(&(app.source, zone.clone(), pool.clone())),
                theme,
            };
            card.draw(frame, layout.cell_area(line, column), layout.size);
        }
        if (plan.is_some() || room.is_some()) && app.shows_old_answer() {
            fade(frame, line, theme);
        }
    }
    draw_line(frame, layout.off_screen, off_screen(layout, app, index));
    if matches!(layout.size, CardSize::HeatMap | CardSize::Line) {
        let legend = match (room, plan) {
            (Some(_), _) => "each cell shows how many would fit",
            (_, Some(_)) => "each cell shows its fullest resource, and the machines that the plan adds",
            _ => "each cell shows its fullest resource",
        };
        frame.render_widget(Line::from(theme.dim.of(legend)).right_aligned(), layout.legend);
    }
}

/// Counts the zones and pools that are off screen in each direction, and their findings.
fn off_screen(layout: &GridLayout, app: &App, index: &SourceIndex) -> Spans {
    let (grid, theme) = (&index.analysis.grid, &app.theme);
    let (zones, pools, GridLayout { rows, columns, .. }) = (grid.zones.len(), grid.pools.len(), layout);
    let sides = [
        ("↑", counted(rows.start, "zone"), 0..rows.start, 0..pools),
        ("↓", counted(zones - rows.end, "zone"), rows.end..zones, 0..pools),
        ("←", counted(columns.start, "pool"), rows.clone(), 0..columns.start),
        ("→", counted(pools - columns.end, "pool"), rows.clone(), columns.end..pools),
    ];
    let mut spans = Vec::new();
    for (arrow, hidden, rows, columns) in
        sides.into_iter().filter(|(_, _, rows, columns)| rows.len() * columns.len() > 0)
    {
        let cells = rows.flat_map(|row| columns.clone().map(move |column| row * pools + column));
        spans.push(theme.dim.of(format!("{arrow} {hidden} ")));
        spans
            .extend(tally(cells.map(|cell| index.analysis.cell_tallies[cell]).sum(), theme, false).into_iter().take(3));
        spans.push(PLAIN.of("  "));
    }
    spans
}
