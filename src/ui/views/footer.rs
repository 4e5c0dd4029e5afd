//! The bottom line: the keys that matter here, a message, or the filter being typed.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::header;
use super::parts::{Hint, Spans, draw_line, hint, key_hints, left_and_right, width};
use crate::actions::Verb;
use crate::estate::CloudKind;
use crate::text::PLAIN;
use crate::ui::app::{App, Mode};
use crate::ui::hosts::HostOrZone;
use crate::ui::keys::{Action, Motion};
use crate::ui::list::Row;
use crate::ui::view::View;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (theme, room) = (&app.theme, usize::from(area.width));
    let hints = match (&app.mode, &app.notification) {
        (_, Some((message, _))) => return draw_line(frame, area, [theme.busy.of(message)]),
        (Mode::Filter(input), _) => {
            let count = match &app.list().filter.problem {
                Some(problem) => theme.warning.of(problem),
                None => theme.dim.of(format!("{} found", app.list().matches())),
            };
            let typed = Rect { x: area.x + 2, width: area.width.saturating_sub(count.width() as u16 + 3), ..area };
            draw_line(frame, area, left_and_right(vec![theme.accent.of("/ ")], vec![count], room));
            input.draw(frame, typed);
            return;
        }
        (Mode::Query(_), _) => {
            let mut hints =
                vec![hint("esc", "close"), hint("tab", "complete"), hint("^j", "new line"), hint("up", "history")];
            if app.query_commands().is_some() {
                hints.push(hint("^y", "copy command"));
            }
            if app.data.overview.sources.len() > 1 {
                hints.push(hint("shift-tab", "source"));
            }
            return draw_line(frame, area, fitting(&hints, room, app));
        }
        (Mode::Browse, _) => browsing_hints(app),
        _ => return,
    };
    let mut right = key_hints(hint_for(app, Action::Help).as_slice(), theme);
    if let Some(label) = right.last_mut() {
        label.content = label.content.trim_end().to_owned().into();
    }
    let mut left = if header::has_room_for_state(app, area.width) { Vec::new() } else { header::state(app) };
    left.extend((!left.is_empty()).then(|| PLAIN.of("  ")));
    if !app.selected.is_empty() {
        left.push(theme.accent.of(format!("◆ {} selected  ", app.selected.len())));
    }
    left.extend(fitting(&hints, room.saturating_sub(width(&left) + width(&right) + 1), app));
    draw_line(frame, area, left_and_right(left, right, room));
}

/// As many of the hints as fit in `room`.
fn fitting(hints: &[Hint], room: usize, app: &App) -> Spans {
    let first = |count: usize| key_hints(&hints[..count], &app.theme);
    (0..=hints.len()).rev().map(first).find(|spans| width(spans) <= room).unwrap_or_default()
}

/// The keys for what is under the cursor.
fn cursor_actions(app: &App) -> Vec<Action> {
    let mut actions = Vec::from_iter(app.finding().map(|_| Action::Fix));
    if app.target().is_some() {
        actions.extend([
            Action::Write(Verb::Migrate),
            Action::Write(Verb::Release),
            Action::Select,
            Action::PlaceLike,
            Action::Copy,
        ]);
    } else if let Some(Row::FindingGroup { .. }) = app.row() {
        actions.extend([Action::Open, Action::Select]);
    } else if let Some((source, at)) = app.host_at_cursor() {
        let is_disabled = app.analysis(source).is_some_and(|analysis| analysis.estate.hosts[at].is_disabled());
        actions.extend(is_disabled.then_some(Action::Write(Verb::Enable)));
        actions.push(Action::Write(Verb::Drain));
    }
    actions.retain(|action| hint_for(app, *action).is_some());
    actions
}

/// The keys for a machine's details.
pub fn machine_hints(app: &App) -> Vec<Hint> {
    cursor_actions(app).into_iter().filter_map(|action| hint_for(app, action)).collect()
}

/// The keys for a host's details.
pub fn host_hints(app: &App) -> Vec<Hint> {
    machine_hints(app).into_iter().chain([hint("v", "its machines")]).collect()
}

/// The most useful keys come first, because a narrow screen drops the last ones.
fn browsing_hints(app: &App) -> Vec<Hint> {
    let (mut actions, leading) = if app.selected.is_empty() {
        (cursor_actions(app), if app.view == View::Activity { 0 } else { 3 })
    } else {
        (
            vec![
                Action::Fix,
                Action::Write(Verb::Migrate),
                Action::Write(Verb::Release),
                Action::Write(Verb::Relabel),
                Action::ClearSelection,
                Action::Select,
            ],
            5,
        )
    };
    let rest = actions.split_off(actions.len().min(leading));
    let of_view: &[Action] = match app.view {
        View::Grid if app.in_cell => &[Action::Open, Action::SwitchList, Action::NextFinding, Action::Back],
        View::Grid => &[
            Action::Open,
            Action::NextFinding,
            Action::Place,
            Action::Sort,
            Action::NextSource,
            Action::SwitchList,
            Action::Write(Verb::Drain),
            Action::Filter,
            Action::Move(Motion::Down),
        ],
        View::Findings => &[Action::Open, Action::Filter, Action::SelectAll, Action::SwitchList],
        View::Machines => &[Action::Filter, Action::Sort, Action::Open, Action::SelectAll, Action::NextSource],
        View::Activity => &[Action::Pause, Action::SwitchList, Action::Filter, Action::Open],
        View::Hosts => &[Action::Open, Action::Filter, Action::Sort, Action::SwitchList, Action::NextSource],
        View::Owners => &[Action::Open, Action::SwitchList, Action::Filter, Action::NextSource],
        View::Capacity => &[Action::SwitchList, Action::Open, Action::Filter, Action::PlaceLike, Action::NextSource],
        View::Sources => &[Action::Open, Action::Refresh, Action::Save],
    };
    let actions = actions.iter().chain(of_view).chain(&rest).chain([&Action::Quit]);
    actions.filter_map(|action| hint_for(app, *action)).unique().collect()
}

/// Whether all the machines that a key would act on are servers.
fn only_on_openstack(app: &App) -> bool {
    let is_openstack = |source| app.cloud(source) == Some(CloudKind::OpenStack);
    match app.acts_on_selection() {
        true => app.selected.iter().all(|target| is_openstack(target.source)),
        false => is_openstack(app.source_at_cursor()),
    }
}

/// `None` if the key does nothing now.
fn hint_for(app: &App, action: Action) -> Option<Hint> {
    let (key, label) = action.hint()?;
    let label = match action {
        _ if action.needs_write_access() && !app.offers_writes() => return None,
        Action::NextSource if app.data.overview.sources.len() < 2 => return None,
        Action::Write(Verb::Migrate) if !only_on_openstack(app) => return None,
        // On MAAS it only shows what would be lost.
        Action::Write(Verb::Drain) => match (app.cloud(app.source_at_cursor())?, app.host_or_zone_at_cursor()?.1) {
            (CloudKind::Maas, HostOrZone::Zone(_)) => return None,
            (CloudKind::Maas, HostOrZone::Host(_)) => "if it fails".into(),
            (CloudKind::OpenStack, HostOrZone::Zone(_)) => "drain zone".into(),
            (CloudKind::OpenStack, HostOrZone::Host(_)) => "drain".into(),
        },
        Action::Write(verb) if app.acts_on_selection() => {
            app.verb_word(verb, app.selected.iter().map(|target| target.source))
        }
        Action::Write(verb) => app.verb_word(verb, [app.source_at_cursor()]),
        Action::Open if matches!(app.row(), Some(Row::FindingGroup { open: true, .. })) => "close".into(),
        Action::Open if app.view == View::Capacity => app.row().map(|_| "details")?.into(),
        Action::PlaceLike if app.view == View::Capacity => app.query_for_size().map(|_| "place one")?.into(),
        Action::Sort if app.view == View::Grid => match app.room_for_size()?.size.flavor {
            Some(_) => "flavor".into(),
            None => "size".into(),
        },
        Action::Open if matches!(app.row(), Some(Row::Host { open: true, .. } | Row::NoHost { open: true })) => {
            "fold".into()
        }
        Action::SwitchList if app.view == View::Grid => match app.host_or_zone_at_cursor()?.1 {
            HostOrZone::Host(_) => "details".into(),
            HostOrZone::Zone(_) => "hosts".into(),
        },
        Action::SwitchList if app.view == View::Hosts => app.row().map(|_| "its machines")?.into(),
        Action::SwitchList if app.list().is_alternate => "back".into(),
        Action::SwitchList if app.view == View::Findings => "ignored".into(),
        Action::SwitchList if app.view == View::Capacity => "failures".into(),
        Action::SwitchList if app.view == View::Owners => "only groups".into(),
        Action::SwitchList => "audit log".into(),
        _ => label.into(),
    };
    Some((key, label))
}
