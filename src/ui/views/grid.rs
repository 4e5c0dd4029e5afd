//! Zones by pools. Cells shrink from boxes to a table, to lines and to a heat map, and then the grid scrolls.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::card::{Card, CardRoom};
use super::card_sizes::{CardSize, ROOM_FOR_PADDING};
use super::grid_layout::{ALL_ZONES, GridLayout, cells_of};
use super::parts::{Spans, Wording, clear, cut_top, draw_line, draw_lines, fade, hosts_out, joined, tally};
use super::trends;
use crate::estate::words::counted;
use crate::estate::{Area, HostsOut};
use crate::live::{Analysis, Tally};
use crate::text::page::{abridge, widest};
use crate::text::{PLAIN, TextStyle};
use crate::ui::app::App;

struct GridView<'a> {
    app: &'a App,
    analysis: &'a Analysis,
    layout: &'a GridLayout,
    /// The row and the column of the cursor, unless it is hidden or on what is not placed.
    cursor: Option<(usize, usize)>,
}

pub fn draw(frame: &mut Frame, layout: &GridLayout, app: &App) {
    let Some(analysis) = app.analysis(app.source) else { return };
    let across = analysis.grid.pools.len();
    let cursor = app.cell().filter(|cell| app.query().is_none() && analysis.grid.not_placed() != Some(*cell));
    let view = GridView { app, analysis, layout, cursor: cursor.map(|cell| (cell / across, cell % across)) };
    if let CardSize::Table(_) = layout.size {
        view.draw_table_borders(frame);
    }
    view.draw_titles(frame);
    for (row, &line) in layout.rows.clone().zip(&layout.row_areas) {
        view.draw_zone(frame, row, line);
    }
    view.draw_pool_totals(frame);
    draw_line(frame, layout.off_screen, view.off_screen());
    draw_lines(frame, layout.notes.0, layout.notes.1.clone());
}

impl GridView<'_> {
    fn card(&self, area: Area) -> Card<'_> {
        let (app, grid) = (self.app, &self.analysis.grid);
        let size = app.room_for_size().filter(|_| app.query().is_none());
        let total = Card {
            cell: grid.area(area),
            tally: Tally::default(),
            room: size.map_or(CardRoom::Hidden, |room| CardRoom::OfSize(&room.size, room.room_in(area))),
            planned: None,
            is_total: true,
            has_cursor: false,
            changed: false,
            theme: &app.theme,
        };
        let Area::Cell(cell) = area else { return total };
        let ((zone, pool), plan, query) = (grid.names(cell), app.planned_cells(), app.query_room());
        let planned = plan.and_then(|plan| plan.get(&(zone.clone(), pool.clone())));
        Card {
            cell: planned.map_or(total.cell, |planned| &planned.after),
            planned,
            // A query's figures would be confused with the counts of findings.
            tally: if query.is_some() || plan.is_some() { Tally::default() } else { self.analysis.cell_tallies[cell] },
            room: query.and_then(|query| query.room(zone, pool)).map_or(total.room, CardRoom::OfQuery),
            is_total: false,
            has_cursor: self.cursor == Some((cell / grid.pools.len(), cell % grid.pools.len())),
            // A change in the cloud would be confused with those of the plan.
            changed: plan.is_none() && app.changed.contains_key(&(app.source, zone.clone(), pool.clone())),
            ..total
        }
    }

    fn heading(&self, is_current: bool) -> TextStyle {
        if is_current { self.app.theme.accent } else { self.app.theme.title }
    }

    /// The part of a column in which its text stands.
    fn indented(&self, area: Rect) -> Rect {
        let (left, right) = match self.layout.size {
            CardSize::Boxed => (2, 2),
            CardSize::Table(_) if area.width >= ROOM_FOR_PADDING => (2, 1),
            CardSize::Table(_) | CardSize::Line | CardSize::TwoLines | CardSize::HeatMap => (1, 0),
        };
        let right = if area.width < ROOM_FOR_PADDING { 0 } else { right };
        Rect { x: area.x + left, width: area.width.saturating_sub(left + right), ..area }
    }

    fn draw_titles(&self, frame: &mut Frame) {
        let (layout, theme, estate) = (self.layout, &self.app.theme, &self.analysis.estate);
        let last_line = layout.titles.rows().next_back().unwrap_or_default();
        self.draw_title(frame, Rect { width: layout.label_width, ..last_line }, theme.dim.of("zone╲pool"));
        let is_hidden = estate.nova().is_some_and(|nova| !nova.sees_hosts);
        for column in layout.columns.clone() {
            let name = if is_hidden { "pools hidden" } else { &self.analysis.grid.pools[column] };
            let mut place = self.indented(layout.cell_area(layout.titles, column));
            let style = self.heading(self.cursor.is_some_and(|(_, current)| current == column));
            // The names take the two lines in turn, so that each has the width of two columns.
            if layout.size.is_narrow() && place.height > 1 {
                cut_top(&mut place, ((layout.columns.end - 1 - column) % 2) as u16);
                let place = Rect { width: place.width + layout.cell_width, ..place }.intersection(layout.titles);
                let title = [theme.border.of("│"), style.of(abridge(name, place.width.into()))];
                draw_line(frame, Rect { x: place.x - 1, width: place.width + 1, ..place }, title);
                continue;
            }
            let lines = name_lines(name, place.width.into(), place.height.into());
            let unused = place.height.saturating_sub(lines.len() as u16);
            cut_top(&mut place, unused);
            lines.into_iter().zip(place.rows()).for_each(|(name, row)| self.draw_title(frame, row, style.of(name)));
        }
        let place = self.indented(layout.total_area(last_line));
        self.draw_title(frame, place, theme.dim.of(if place.width < 9 { "all" } else { "all pools" }));
    }

    /// In a table it stands on the border, so its place and the next column are cleared first.
    fn draw_title(&self, frame: &mut Frame, area: Rect, title: Span<'static>) {
        clear(frame, Rect { width: area.width.min(title.width() as u16 + 1), ..area }, &self.app.theme);
        draw_line(frame, area, [title]);
    }

    fn draw_zone(&self, frame: &mut Frame, row: usize, line: Rect) {
        let (app, layout, grid) = (self.app, self.layout, &self.analysis.grid);
        let is_current = self.cursor.is_some_and(|(current, _)| current == row);
        let mut inside = line;
        cut_top(&mut inside, u16::from(line.height > 1 && layout.size != CardSize::TwoLines));
        let is_table = matches!(layout.size, CardSize::Table(_));
        let name = abridge(&grid.zones[row], usize::from(layout.label_width) - usize::from(!is_table));
        draw_line(frame, inside, [self.heading(is_current).of(name)]);
        let mut under = Rect { width: layout.label_width - 1, ..inside };
        cut_top(&mut under, 1);
        draw_lines(
            frame,
            under,
            trends::under_zone(app, &grid.zones[row], under.width.into()).into_iter().map(Line::from),
        );
        if !is_table && cells_of(grid, row).iter().all(|cell| cell.is_empty()) {
            let rest = Rect { x: line.x + layout.label_width, ..line }.intersection(line);
            let (style, lead) = if is_current { (app.theme.accent, "▸") } else { (app.theme.dim, " ") };
            return draw_line(
                frame,
                rest,
                [style.of(format!(
                    "{lead}{}no hosts and no machines",
                    if layout.size == CardSize::Boxed { " " } else { "" }
                ))],
            );
        }
        for column in layout.columns.clone() {
            let card = self.card(Area::Cell(row * grid.pools.len() + column));
            card.draw(frame, layout.cell_area(line, column), layout.size);
        }
        self.card(Area::Zone(row)).draw_total(frame, self.indented(layout.total_area(inside)), layout.size);
        if (app.planned_cells().is_some() || app.query_room().is_some()) && app.shows_old_answer() {
            fade(frame, line, &app.theme);
        }
    }

    fn draw_pool_totals(&self, frame: &mut Frame) {
        let (layout, mut line) = (self.layout, self.layout.totals);
        cut_top(&mut line, matches!(layout.size, CardSize::Table(_)).into());
        draw_line(frame, line, [self.app.theme.dim.of(ALL_ZONES)]);
        for column in layout.columns.clone() {
            self.card(Area::Pool(column)).draw_total(frame, self.indented(layout.cell_area(line, column)), layout.size);
        }
        self.card(Area::All).draw_total(frame, self.indented(layout.total_area(line)), layout.size);
    }

    /// The cell under the cursor gets a thick border.
    fn draw_table_borders(&self, frame: &mut Frame) {
        let layout = self.layout;
        let style = self.app.theme.border;
        let line = |fill: &str, cross: &str| {
            let run = |width: u16| if fill == " " { PLAIN } else { style }.of(fill.repeat(width.into()));
            let widths = layout.columns.clone().map(|_| layout.cell_width).chain([layout.total_width.max(1)]);
            [run(layout.label_width)]
                .into_iter()
                .chain(widths.flat_map(|width| [style.of(cross), run(width - 1)]))
                .collect::<Spans>()
        };
        for (at, area) in layout.row_areas.iter().chain([&layout.totals]).enumerate() {
            let cross = match (at, area.height) {
                (0, _) => "┬",
                (_, 1) => "┴",
                _ => "┼",
            };
            draw_line(frame, *area, line("─", cross));
            area.rows().skip(1).for_each(|row| draw_line(frame, row, line(" ", "│")));
        }
        let Some((row, column)) = self.cursor else { return };
        let Some(line) = row.checked_sub(layout.rows.start).and_then(|shown| layout.row_areas.get(shown)) else {
            return;
        };
        let cell = layout.cell_area(*line, column);
        let border = Block::bordered().border_type(BorderType::Thick).border_style(self.app.theme.accent.0.not_dim());
        frame.render_widget(border, Rect { width: cell.width + 1, height: cell.height + 1, ..cell });
    }

    /// Counts the zones and pools that are off screen in each direction, and their problems.
    fn off_screen(&self) -> Spans {
        let (grid, theme) = (&self.analysis.grid, &self.app.theme);
        let (zones, pools, GridLayout { rows, columns, .. }) = (grid.placed_rows(), grid.pools.len(), self.layout);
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
            let down =
                HostsOut { down: cells.clone().map(|cell| grid.cells[cell].out.down).sum(), ..HostsOut::default() };
            let findings = tally(cells.map(|cell| self.analysis.cell_tallies[cell]).sum(), theme, Wording::Symbol);
            let place = vec![theme.dim.of(format!("{arrow} {hidden}"))];
            spans.extend(joined(
                [place, hosts_out(down, theme, Wording::Symbol), findings.into_iter().take(3).collect()],
                " ",
            ));
            spans.push(PLAIN.of("  "));
        }
        spans
    }
}

/// A name that is too long for one line is split after a hyphen, if it has one.
fn name_lines(name: &str, width: usize, most: usize) -> Vec<String> {
    if most < 2 || widest([name]) <= width || !name.contains(['-', ' ']) {
        return vec![abridge(name, width)];
    }
    let first = textwrap::wrap(name, width).first().map(ToString::to_string).unwrap_or_default();
    let rest = abridge(name.strip_prefix(&first).unwrap_or(name).trim_start(), width);
    vec![first, rest]
}
