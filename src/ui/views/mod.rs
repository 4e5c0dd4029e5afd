//! Drawing, one file a view. Nothing here changes the app.

mod activity;
mod card;
mod cell;
mod dialog;
mod findings;
mod footer;
mod gauge;
mod grid;
mod header;
mod help;
mod machine;
mod machines;
mod owners;
mod parts;
mod query;
mod sources;
mod table;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::{Paragraph, Wrap};

use super::app::{App, Mode};
use super::view::View;
use crate::text::page::Page;
use parts::{cut_bottom, cut_right, cut_top, panel};

const SMALLEST: (u16, u16) = (30, 8);
/// From this width, a second column stands beside the grid and the lists.
const WIDE: u16 = 160;
const BESIDE_GRID: u16 = 62;
const BESIDE_LIST: u16 = 58;
/// From this height, a blank line stands under the header.
const TALL: u16 = 32;

pub fn draw(frame: &mut Frame, app: &App) {
    let whole = frame.area();
    frame.buffer_mut().set_style(whole, app.theme.base.0);
    if let Mode::Confirm(confirm) = &app.mode {
        confirm.fits_on_screen.set(false);
    }
    if whole.width < SMALLEST.0 || whole.height < SMALLEST.1 {
        let text = format!("placewatch needs {}x{}", SMALLEST.0, SMALLEST.1);
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), whole);
    }
    let mut area = whole.inner(Margin::new(1, 0));
    header::draw(frame, &mut area, app);
    footer::draw(frame, cut_bottom(&mut area, 1), app);
    if whole.height >= TALL {
        cut_top(&mut area, 1);
    }
    match app.view {
        View::Grid => grid_view(frame, area, app),
        View::Findings => findings::draw(frame, area, app),
        View::Machines => {
            if whole.width >= WIDE {
                machine_beside(frame, cut_right(&mut area, BESIDE_LIST), app);
            }
            machines::draw(frame, area, app);
        }
        View::Activity => activity::draw(frame, area, app),
        View::Owners => owners::draw(frame, area, app),
        View::Sources => sources::draw(frame, area, app),
    }
    dialog::draw(frame, app);
}

fn grid_view(frame: &mut Frame, mut area: Rect, app: &App) {
    let asking = matches!(app.mode, Mode::Query(_));
    if frame.area().width >= WIDE && app.index().is_some_and(|index| grid::leaves_room(index, area.width, BESIDE_GRID))
    {
        let mut side = cut_right(&mut area, BESIDE_GRID);
        match app.target() {
            Some(_) => machine_beside(frame, side, app),
            None => {
                findings::beside(frame, &mut side, app);
                activity::beside(frame, side, app);
            }
        }
    }
    // What stands under the grid gets at least this many lines.
    let wanted = match (asking, app.in_cell) {
        (true, _) => 16,
        (_, true) => (app.list().rows.len() as u16 + 1).min(14),
        _ => 4,
    };
    match app.index() {
        _ if asking && area.height < 14 => {}
        Some(index) if !index.analysis.grid.cells.is_empty() => grid::draw(frame, &mut area, wanted, app, index),
        _ if asking => {}
        _ => return sources::nothing_yet(frame, area, app),
    }
    match &app.mode {
        Mode::Query(query) => query::draw(frame, area, app, query),
        _ => cell::draw(frame, area, app),
    }
}

fn machine_beside(frame: &mut Frame, area: Rect, app: &App) {
    let Some(target) = app.target() else { return };
    let Some(machine) = app.machine(&target) else { return };
    let inner = panel(frame, area, app, [app.theme.title.of(&machine.name)]);
    let mut page = Page::on_screen(&app.theme, inner.width);
    page.machine(app, &target);
    parts::draw_lines(frame, inner, page.lines);
}
