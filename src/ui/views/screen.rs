//! Divides the screen among its parts. Drawing and the update step both use this layout.

use ratatui::Frame;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::grid_layout::{GridLayout, leaves_room};
use super::parts::{cut_bottom, cut_right, cut_top, draw_lines};
use super::{
    activity, capacity, cell, dialogs, findings, footer, grid, header, hosts, machines, owners, query, side, sources,
};
use crate::ui::app::{App, Mode};
use crate::ui::view::View;

const SMALLEST: (u16, u16) = (30, 8);
/// From this width, the grid, the lists of machines and hosts, and the capacity have a second column beside them.
const WIDE: u16 = 160;
const BESIDE_GRID: u16 = 62;
const BESIDE_LIST: u16 = 58;
const BESIDE_CAPACITY: u16 = 74;
/// From this height, there is a blank line under the header.
const TALL: u16 = 32;

/// What the update step needs to know about the next frame.
#[derive(Default)]
pub struct Measurements {
    pub list_height: usize,
    /// How many lines of the source's details do not fit. `None` when they are not on screen.
    pub source_overflow: Option<usize>,
    /// How many lines of the open dialog or query do not fit.
    pub mode_overflow: usize,
    pub dialog_is_readable: bool,
}

struct Layout {
    header: Rect,
    banners: (Rect, Vec<Line<'static>>),
    grid: Option<GridLayout>,
    /// The current view. In the Grid view, it is the part under the grid.
    body: Rect,
    side: Option<Rect>,
    footer: Rect,
    is_wide: bool,
}

impl Layout {
    /// `None` if the screen is too small.
    fn of(app: &App, screen: Rect) -> Option<Layout> {
        if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
            return None;
        }
        let mut body = screen.inner(Margin::new(1, 0));
        let header = cut_top(&mut body, header::HEIGHT);
        let banners = header::banners(app, body.width, screen.height);
        let banners = (cut_top(&mut body, banners.len() as u16), banners);
        let footer = cut_bottom(&mut body, 1);
        cut_top(&mut body, u16::from(screen.height >= TALL));

        let side_width = match (app.view, app.index()) {
            (View::Grid, Some(index)) if leaves_room(&index.analysis.grid, body.width, BESIDE_GRID) => {
                Some(BESIDE_GRID)
            }
            (View::Machines | View::Hosts, _) => Some(BESIDE_LIST),
            (View::Capacity, _) => Some(BESIDE_CAPACITY),
            _ => None,
        };
        let side = side_width.filter(|_| screen.width >= WIDE).map(|width| cut_right(&mut body, width));
        let is_wide = side.is_some();
        let grid = if app.view == View::Grid { GridLayout::cut(app, &mut body) } else { None };
        Some(Layout { header, banners, grid, body, side, footer, is_wide })
    }
}

pub fn draw(frame: &mut Frame, app: &App) {
    let screen = frame.area();
    frame.buffer_mut().set_style(screen, app.theme.base.0);
    let Some(layout) = Layout::of(app, screen) else {
        let text = format!("placewatch needs {}x{}", SMALLEST.0, SMALLEST.1);
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), screen);
    };
    let Layout { body, is_wide, .. } = layout;
    header::draw(frame, layout.header, app);
    draw_lines(frame, layout.banners.0, layout.banners.1);
    footer::draw(frame, layout.footer, app);
    if let Some(area) = layout.side {
        side::draw(frame, area, app);
    }
    if let Some(grid) = &layout.grid {
        grid::draw(frame, grid, app);
    }
    match (app.view, &app.mode) {
        (View::Grid, Mode::Query(query)) => query::draw(frame, body, app, query),
        (View::Grid, _) if layout.grid.is_some() => cell::draw(frame, body, app, is_wide),
        (View::Grid, _) => sources::draw_unavailable(frame, body, app),
        (View::Machines | View::Owners | View::Capacity | View::Hosts, _) if app.index().is_none() => {
            sources::draw_unavailable(frame, body, app)
        }
        (View::Findings, _) => findings::draw(frame, body, app),
        (View::Machines, _) => machines::draw(frame, body, app, is_wide),
        (View::Activity, _) => activity::draw(frame, body, app),
        (View::Owners, _) => owners::draw(frame, body, app),
        (View::Hosts, _) => hosts::draw(frame, body, app, is_wide),
        (View::Sources, _) => sources::draw(frame, body, app),
        (View::Capacity, _) => capacity::draw(frame, body, app, is_wide),
    }
    if let Some(dialog) = dialogs::current(app, screen) {
        dialog.draw(frame, &app.theme);
    }
}

pub fn measure(app: &App) -> Measurements {
    let screen = Rect::from((Position::ORIGIN, app.size));
    let Some(Layout { body, is_wide, .. }) = Layout::of(app, screen) else { return Measurements::default() };
    let list = match app.view {
        View::Grid => cell::layout(app, body, is_wide).0,
        View::Findings => findings::layout(app, body),
        View::Machines => machines::layout(app, body, is_wide),
        View::Activity => activity::layout(app, body).list,
        View::Owners => owners::layout(app, body),
        View::Hosts => hosts::layout(app, body, is_wide),
        View::Sources => sources::layout(app, body),
        View::Capacity => capacity::layout(app, body, is_wide).list,
    };
    let dialog = dialogs::current(app, screen);
    let mode_overflow = match &app.mode {
        Mode::Query(query) => query::overflow(app, query, body),
        _ => dialog.as_ref().map_or(0, |dialog| dialog.overflow(screen)),
    };
    Measurements {
        list_height: list.rows.height.into(),
        source_overflow: list.details.filter(|_| app.view == View::Sources).map(|details| details.overflow()),
        mode_overflow,
        dialog_is_readable: dialog.is_some_and(|dialog| dialog.is_readable(screen)),
    }
}
