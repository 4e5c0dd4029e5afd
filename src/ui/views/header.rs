//! The top of every screen: sources, totals, views, and warnings about old or missing data.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use strum::IntoEnumIterator;

use super::parts::{
    Spans, Wording, cut_top, draw_line, first_that_fits, hosts_out, joined, left_and_right, tally, width,
};
use crate::estate::{HostsOut, Text};
use crate::history::ChangeDetail;
use crate::live::{Freshness, SourceState, Tally};
use crate::text::page::Page;
use crate::text::{Notice, notices};
use crate::text::{PLAIN, TextStyle};
use crate::ui::app::App;
use crate::ui::view::View;

/// The line of sources and the line of views.
pub const HEIGHT: u16 = 2;

pub fn draw(frame: &mut Frame, mut area: Rect, app: &App) {
    let room = usize::from(area.width);
    let layouts = [
        (Detail::Full, Wording::Full, Wording::Full),
        (Detail::State, Wording::Full, Wording::Full),
        (Detail::Dot, Wording::Full, Wording::Full),
        (Detail::Dot, Wording::Full, Wording::Symbol),
        (Detail::Dot, Wording::Short, Wording::Symbol),
        (Detail::Current, Wording::Short, Wording::Symbol),
        (Detail::Current, Wording::Tight, Wording::Tight),
    ];
    let tops = layouts.map(|(detail, hosts, findings)| (sources(app, detail), totals(app, hosts, findings)));
    if let Some((left, right)) = tops.into_iter().find_or_last(|(left, right)| width(left) + width(right) < room) {
        draw_line(frame, cut_top(&mut area, 1), left_and_right(left, right, room));
    }

    let state = if has_room_for_state(app, area.width) { state(app) } else { Vec::new() };
    let tabs = first_that_fits(
        [TabForm::Spaced, TabForm::Tight, TabForm::Number].map(|form| tabs(app, form)),
        room - width(&state),
    );
    draw_line(
        frame,
        cut_top(&mut area, 1),
        [tabs.clone(), vec![PLAIN.of(" ".repeat(room.saturating_sub(width(&tabs) + width(&state))))], state].concat(),
    );
}

/// Says that moves go on, and that the screen is paused or the source is read-only.
pub fn state(app: &App) -> Spans {
    let theme = &app.theme;
    let run = app.hidden_run.as_ref().map(|run| {
        let (style, symbol) = if run.has_ended() { (theme.warning, "▲") } else { (theme.busy, "◐") };
        style.of(format!("{symbol} {} {}/{} (f)", run.plan.verb_word(), run.ended(), run.counted_stages().len()))
    });
    let screen = match (&app.paused, app.is_writable(app.source)) {
        (Some(_), _) => Some(TextStyle(theme.warning.0.reversed()).of(" paused ")),
        (_, false) => Some(theme.dim.of("read-only")),
        _ => None,
    };
    joined([run, screen].map(Vec::from_iter), "  ")
}

/// If the state would push out the names of the views, it goes on the bottom line.
pub fn has_room_for_state(app: &App, room: u16) -> bool {
    width(&tabs(app, TabForm::Tight)) + width(&state(app)) <= room.into()
}

/// How much the top line says of the sources.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Full,
    State,
    /// A live source has only a dot for its state.
    Dot,
    /// Only the current source is named.
    Current,
}

fn sources(app: &App, detail: Detail) -> Spans {
    let (theme, overview) = (&app.theme, &app.data.overview);
    let mut spans = vec![theme.accent.of("placewatch ")];
    let is_live = |source: &SourceState| overview.freshness(source, app.now) == Freshness::Live;
    for (position, source) in overview.sources.iter().enumerate() {
        let is_current = position == app.source;
        if is_current || detail != Detail::Current {
            let (open, close) = if is_current && overview.sources.len() > 1 { (" [", "]") } else { ("  ", " ") };
            let kind = if detail == Detail::Full { format!(" {} ", source.kind.name()) } else { " ".into() };
            let terse = matches!(detail, Detail::Dot | Detail::Current) && is_live(source);
            let state = if terse { theme.good.of("●") } else { freshness(app, source) };
            let name = if is_current { theme.title } else { PLAIN };
            spans.extend([theme.dim.of(open), name.of(&source.name), theme.dim.of(kind), state, theme.dim.of(close)]);
        }
    }
    if detail == Detail::Current && overview.sources.len() > 1 {
        let style = if overview.sources.iter().all(is_live) { theme.dim } else { theme.warning };
        spans.push(style.of(format!(" +{}", overview.sources.len() - 1)));
    }
    spans
}

/// A live source shows no age. An age would change every second, and an idle screen should send nothing over SSH.
pub fn freshness(app: &App, source: &SourceState) -> Span<'static> {
    let (theme, age) = (&app.theme, source.age(app.now));
    match app.data.overview.freshness(source, app.now) {
        Freshness::Live => theme.good.of("● live"),
        Freshness::Loading => theme.busy.of("◐ loading"),
        Freshness::Behind => theme.warning.of("◐ behind"),
        Freshness::Old => theme.warning.of(format!("○ {} old", age.unwrap_or_default())),
        Freshness::Failing => theme.failed.of(age.map_or("! failed".into(), |age| format!("! {age} old"))),
    }
}

fn totals(app: &App, of_hosts: Wording, of_findings: Wording) -> Spans {
    let (theme, overview) = (&app.theme, &app.data.overview);
    let total: Tally = overview.analyses().map(|(_, analysis)| analysis.tally).sum();
    let hosts = |count: fn(HostsOut) -> usize| overview.analyses().map(|(_, it)| count(it.grid.total.out)).sum();
    let out = HostsOut { down: hosts(|out| out.down), disabled: hosts(|out| out.disabled), reserved: 0 };
    let trusted = |source: &SourceState| source.is_complete() && overview.freshness(source, app.now) == Freshness::Live;
    let findings = match total.worst() {
        Some(_) => tally(total, theme, of_findings),
        None if out.total() > 0 => Vec::new(),
        None if app.paused.is_none() && overview.sources.iter().all(trusted) && overview.intents_are_read() => {
            vec![theme.good.of("✔ no findings")]
        }
        None => vec![theme.dim.of("none found so far")],
    };
    joined([hosts_out(out, theme, of_hosts), findings], if of_hosts == Wording::Full { "  " } else { " " })
}

/// How a view that is not open is named.
#[derive(Clone, Copy)]
enum TabForm {
    Spaced,
    Tight,
    Number,
}

fn tabs(app: &App, form: TabForm) -> Spans {
    let theme = &app.theme;
    let tab = |(view, number): (View, usize)| match form {
        _ if view == app.view => {
            vec![TextStyle(theme.accent.0.reversed()).of(format!(" {number} {view} ")), PLAIN.of(" ")]
        }
        TabForm::Spaced => vec![theme.dim.of(format!(" {number} ")), PLAIN.of(format!("{view} "))],
        TabForm::Tight => vec![theme.dim.of(number), PLAIN.of(format!("{view} "))],
        TabForm::Number => vec![theme.dim.of(format!(" {number} "))],
    };
    View::iter().zip(1..).flat_map(tab).collect()
}

pub fn history_failed(reason: &Text) -> String {
    ChangeDetail::HistoryFailed { reason: reason.clone() }.to_string()
}

/// The warnings under the header, the serious ones first. The Sources view has them in full.
pub fn banners(app: &App, width: u16, screen_height: u16) -> Vec<Line<'static>> {
    if app.view == View::Sources {
        return Vec::new();
    }
    let overview = &app.data.overview;
    let grave = |text: &Text| Notice { grave: true, text: text.to_string() };
    let mild = |text: &dyn ToString| Notice { grave: false, text: text.to_string() };
    let mut all: Vec<_> = app.interrupted.iter().map(grave).collect();
    for position in (app.source..overview.sources.len()).chain(0..app.source) {
        let source = &overview.sources[position];
        let concerns_view = position == app.source || matches!(app.view, View::Findings | View::Activity);
        // If the current source has no data, the Grid view itself says why.
        if source.analysis.is_some() || position != app.source || app.view != View::Grid {
            all.extend(
                notices(overview, source, app.warning_time())
                    .into_iter()
                    .filter(|notice| notice.grave || concerns_view),
            );
        }
        if concerns_view && let Some(analysis) = &source.analysis {
            all.extend(analysis.review.warnings.iter().map(|warning| mild(warning)));
        }
    }
    all.extend(overview.intents.iter().filter_map(|intent| intent.failure.as_ref()).map(grave));
    all.extend(overview.unmatched.iter().map(|warning| mild(warning)));
    all.extend(overview.history_failure.iter().map(|reason| mild(&history_failed(reason))));
    all.sort_by_key(|notice| !notice.grave);

    let most = usize::from(screen_height / 12).clamp(1, 4);
    let mut page = Page::on_screen(&app.theme, width);
    for notice in &all {
        let (style, symbol) = app.theme.notice(notice);
        page.hang([style.of(format!("{symbol} "))], style, &notice.text);
    }
    if page.lines.len() > most {
        page.lines.truncate(most);
        let last = page.lines.pop().unwrap_or_default();
        page.line(left_and_right(last.spans, vec![app.theme.dim.of("… more in 6 Sources")], width.into()));
    }
    page.lines
}
