//! Every machine of a source, sorted and filtered.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::parts::{Spans, centred, panel};
use super::table::{Columns, column, draw_rows};
use crate::estate::words::{age, counted, size};
use crate::estate::{Machine, Text};
use crate::findings::Kind;
use crate::live::Analysis;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::app::App;
use crate::ui::index::{Sort, SourceIndex, Widths};
use crate::ui::list::Row;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let Some(index) = app.index() else { return super::sources::nothing_yet(frame, area, app) };
    let (theme, analysis, list) = (&app.theme, &index.analysis, app.list());
    let estate = &analysis.estate;
    let mut area = panel(frame, area, app, list_title(app, estate.machines.len(), "machine"));
    if list.rows.is_empty() {
        let matches_in = |(_, other): (usize, &SourceIndex)| {
            let count = other.machines(Sort::Name, &list.filter).count();
            (count > 0).then(|| format!("; {} has {count} (tab)", other.analysis.estate.source))
        };
        let elsewhere = app.data.indexes().filter(|(source, _)| *source != app.source).find_map(matches_in);
        let text = format!("No such machine in {}{}.", estate.source, elsewhere.unwrap_or_default());
        return centred(frame, area, theme.dim, &text);
    }
    if frame.area().width < super::WIDE {
        super::findings::under(frame, &mut area, app);
    }
    let Widths { name, status, place, host, owner, tracker } = index.widths;
    let sorted = |sort: Sort, title: &str, wanted: usize, least: usize, rank: u8| {
        if sort != app.sort {
            return column(title, wanted, least, rank);
        }
        let title = format!("{title} {}", if app.reversed { "↑" } else { "↓" });
        let least = least.max(title.chars().count());
        column(title, wanted, least, rank.min(1))
    };
    let columns = vec![
        sorted(Sort::Name, "  NAME", name.min(40) + 2, 16, 0).of_names(),
        sorted(Sort::Status, "STATUS", status, 10, 1),
        sorted(Sort::Age, "FOR", 3, 3, 6),
        sorted(Sort::Place, "ZONE / POOL", place.min(32), 15, 2),
        sorted(Sort::Host, "HOST", host.min(32), 11, 4).of_names(),
        sorted(Sort::Size, "SIZE", 8, 8, 7),
        sorted(Sort::Owner, if estate.nova().is_some() { "PROJECT" } else { "OWNER" }, owner.min(16), 8, 5),
        sorted(Sort::Tracker, "TRACKED BY", tracker.min(24), 12, 8),
        sorted(Sort::Finding, "FINDING", 11, 11, 3),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, &mut area, app);
    let now = app.data.overview.sources[app.source].cloud_time(app.now);
    draw_rows(frame, area, app, |row| {
        let Row::Machine { at, .. } = row else { return Vec::new() };
        let machine = &estate.machines[at];
        let plain = |text: Option<&Text>| text.map(|text| vec![PLAIN.of(text)]).unwrap_or_default();
        let finding = analysis.finding(&machine.id).map(|finding| vec![theme.kind(finding.kind).0.of(finding.word())]);
        let lasting = if machine.is_stuck(now) { theme.warning } else { theme.dim };
        columns.row([
            vec![
                symbol(machine, analysis, theme),
                name_style(machine, analysis, theme).of(format!(" {}", machine.name)),
            ],
            vec![theme.phase(machine.phase).0.of(&machine.status)],
            machine.since.map(|since| vec![lasting.of(age(since, now))]).unwrap_or_default(),
            vec![PLAIN.of(estate.place_of(machine))],
            if machine.is_metal() { vec![theme.dim.of("metal")] } else { plain(machine.host.as_ref()) },
            vec![theme.dim.of(size_of(machine))],
            plain(estate.owner_of(machine)),
            plain(analysis.claims.get(&machine.id).map(|claim| claim.label())),
            finding.unwrap_or_default(),
        ])
    });
}

/// `12 machines`, or with a filter `3 of 12 machines  /stray`.
pub fn list_title(app: &App, all: usize, noun: &str) -> Spans {
    let (theme, list) = (&app.theme, app.list());
    match list.filter.text.as_str() {
        "" => vec![theme.title.of(counted(all, noun))],
        text => vec![
            theme.title.of(format!("{} of {}", list.rows.len(), counted(all, noun))),
            theme.accent.of(format!("  /{text}")),
            theme.warning.of(list.filter.problem.iter().flat_map(|problem| ["  ", problem]).collect::<String>()),
        ],
    }
}

/// Its finding's symbol, or else its state's.
pub fn symbol(machine: &Machine, analysis: &Analysis, theme: &Theme) -> Span<'static> {
    let (style, symbol) =
        analysis.finding(&machine.id).map_or(theme.phase_symbol(machine.phase), |finding| theme.kind(finding.kind));
    style.of(symbol)
}

pub fn name_style(machine: &Machine, analysis: &Analysis, theme: &Theme) -> TextStyle {
    let serious = analysis.finding(&machine.id).filter(|finding| finding.kind != Kind::Advisory);
    serious.map_or(PLAIN, |finding| theme.kind(finding.kind).0)
}

pub fn size_of(machine: &Machine) -> String {
    format!("{:>2}c {}", machine.cores, size(machine.memory_mib))
}
