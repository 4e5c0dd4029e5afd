//! The bottom line: the keys that matter here, a message, or the filter being typed.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::parts::{Spans, draw_line, key_hints, left_and_right, width};
use crate::findings::Remedy;
use crate::ui::app::{App, Mode};
use crate::ui::keys::{Action, Motion};
use crate::ui::view::View;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, room) = (&app.theme, usize::from(area.width));
    let hints = match (&app.mode, &app.notification) {
        (_, Some((message, _))) => return draw_line(frame, area, [theme.busy.of(message)]),
        (Mode::Filter(input), _) => {
            let count = match &app.list().filter.problem {
                Some(problem) => theme.warning.of(problem),
                None => theme.dim.of(format!("{} listed", app.list().rows.len())),
            };
            let typed = Rect { x: area.x + 2, width: area.width.saturating_sub(count.width() as u16 + 3), ..area };
            draw_line(frame, area, left_and_right(vec![theme.accent.of("/ ")], vec![count], room));
            input.draw(frame, typed);
            return;
        }
        (Mode::Query(query), _) => {
            let copies = query.result.as_ref().is_some_and(|result| !result.answer.commands.is_empty());
            let mut hints = vec![("esc", "close"), ("tab", "complete"), ("up", "history")];
            if copies {
                hints.push(("^y", "copy command"));
            }
            if app.data.overview.sources.len() > 1 {
                hints.push(("shift-tab", "source"));
            }
            return draw_line(frame, area, fitting(&hints, room, app));
        }
        (Mode::Browse, _) => hints(app),
        _ => return,
    };
    let mut right = key_hints(Action::Help.hint(), theme);
    if let Some(label) = right.last_mut() {
        label.content = label.content.trim_end().to_owned().into();
    }
    let mut left = Vec::new();
    if !app.selected.is_empty() {
        left.push(theme.accent.of(format!("◆ {} marked  ", app.selected.len())));
    }
    left.extend(fitting(&hints, room.saturating_sub(width(&left) + width(&right) + 1), app));
    draw_line(frame, area, left_and_right(left, right, room));
}

fn fitting(hints: &[(&str, &str)], room: usize, app: &App) -> Spans {
    let first = |count: usize| key_hints(hints[..count].iter().copied(), &app.theme);
    (0..=hints.len()).rev().map(first).find(|spans| width(spans) <= room).unwrap_or_default()
}

/// The keys for the machine under the cursor.
pub fn machine_actions(app: &App) -> Vec<Action> {
    let mut actions = Vec::new();
    if app.finding().is_some_and(|(_, finding)| finding.remedy != Remedy::None) {
        actions.push(Action::Fix);
    }
    if app.target().is_some() {
        actions.extend([Action::Release, Action::Select, Action::PlaceLike, Action::Copy]);
    }
    actions.retain(|action| !action.needs_write_access() || app.offers_writes());
    actions
}

/// The most useful first, since the rest are dropped where the line is short.
fn hints(app: &App) -> Vec<(&'static str, &'static str)> {
    let mut actions = if app.selected.is_empty() {
        machine_actions(app)
    } else {
        vec![Action::Fix, Action::Release, Action::Relabel, Action::ClearSelection, Action::Select]
    };
    let leading = match app.view {
        _ if !app.selected.is_empty() => 4,
        View::Activity => 0,
        _ => 3,
    };
    let rest = actions.split_off(actions.len().min(leading));
    actions.extend(match app.view {
        View::Grid if app.in_cell => vec![Action::Open, Action::NextFinding, Action::Back],
        View::Grid => vec![
            Action::Open,
            Action::NextFinding,
            Action::Place,
            Action::NextSource,
            Action::Filter,
            Action::Move(Motion::Down),
        ],
        View::Findings => vec![Action::Open, Action::Filter, Action::SelectAll, Action::SwitchList],
        View::Machines => vec![Action::Filter, Action::Sort, Action::Open, Action::SelectAll, Action::NextSource],
        View::Activity => vec![Action::Pause, Action::SwitchList, Action::Filter, Action::Open],
        View::Owners => vec![Action::Open, Action::Filter, Action::NextSource],
        View::Sources => vec![Action::Open, Action::Refresh, Action::Save],
    });
    actions.extend(rest);
    actions.push(Action::Quit);
    actions.retain(|action| !action.needs_write_access() || app.offers_writes());
    actions.retain(|action| *action != Action::NextSource || app.data.overview.sources.len() > 1);
    let label = |action: Action| match (action, app.view, app.list().is_alternate) {
        (Action::SwitchList, View::Findings, false) => Some(("v", "ignored")),
        (Action::SwitchList, View::Activity, false) => Some(("v", "audit log")),
        (Action::SwitchList, ..) => Some(("v", "back")),
        _ => action.hint(),
    };
    actions.into_iter().filter_map(label).collect()
}
