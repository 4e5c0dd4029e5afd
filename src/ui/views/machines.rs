//! Every machine of a source, sorted and filtered.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::finding_panel;
use super::parts::{centred, panel};
use super::table::{Columns, ListLayout, column, draw_rows, list_title};
use crate::estate::words::{age, size};
use crate::estate::{Machine, Text};
use crate::findings::Kind;
use crate::live::Analysis;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::app::App;
use crate::ui::index::Widths;
use crate::ui::list::Row;
use crate::ui::sort::Sort;
use crate::ui::words::owner_word;

/// A wide screen shows the finding beside the list, so it needs no panel under it.
pub fn layout(app: &App, area: Rect, is_wide: bool) -> ListLayout {
    ListLayout::of(area, true, |area| if is_wide { None } else { finding_panel::cut(area, app) })
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, is_wide: bool) {
    let Some(index) = app.index() else { return };
    let (theme, analysis, list) = (&app.theme, &index.analysis, app.list());
    let (estate, layout) = (&analysis.estate, layout(app, area, is_wide));
    panel(frame, layout.title, app, list_title(app, estate.machines.len(), "machine"));
    if list.rows.is_empty() {
        let problem = if list.filter.is_empty() { "has no machines" } else { "has no machine that matches" };
        let elsewhere =
            app.matches_elsewhere.as_ref().map(|(source, count)| format!(" {source} has {count}: press tab."));
        let text = format!("{} {problem}.{}", estate.source, elsewhere.unwrap_or_default());
        return centred(frame, layout.rows, theme.dim, &text);
    }
    if let Some(details) = layout.details {
        details.draw(frame, app);
    }
    let Widths { name, status, place, host, owner, tracker, .. } = index.widths;
    let sorted = |sort: Sort, title: &str, wanted: usize, least: usize, priority: u8| {
        column(title, wanted, least, priority).sorted((sort == app.sort).then_some(app.reversed))
    };
    let columns = vec![
        sorted(Sort::Name, "  NAME", name.min(40) + 2, 16, 0).of_names(),
        sorted(Sort::Status, "STATUS", status, 10, 1),
        sorted(Sort::Age, "FOR", 3, 3, 6),
        sorted(Sort::Place, "ZONE / POOL", place.min(32), 15, 2),
        sorted(Sort::Host, "HOST", host.min(32), 11, 4).of_names(),
        sorted(Sort::Size, "SIZE", 8, 8, 7),
        sorted(Sort::Owner, &owner_word(estate.kind()).to_uppercase(), owner.min(16), 8, 5),
        sorted(Sort::Tracker, "TRACKED BY", tracker.min(24), 12, 8),
        sorted(Sort::Finding, "FINDING", 11, 11, 3),
    ];
    let columns = Columns::fit(columns, area.width);
    columns.draw_titles(frame, layout.column_titles, app);
    let now = app.data.overview.sources[app.source].cloud_time(app.now);
    draw_rows(frame, layout.rows, app, |row| {
        let Row::Machine { at, .. } = row else { return Vec::new() };
        let machine = &estate.machines[at];
        let plain = |text: Option<&Text>| text.map(|text| vec![PLAIN.of(text)]).unwrap_or_default();
        let finding = analysis.finding(&machine.id).map(|finding| vec![theme.kind(finding.kind).0.of(finding.word())]);
        let age_style = if machine.is_stuck(now) { theme.warning } else { theme.dim };
        columns.row([
            vec![
                symbol(machine, analysis, theme),
                name_style(machine, analysis, theme).of(format!(" {}", machine.name)),
            ],
            vec![theme.phase(machine.phase).0.of(&machine.status)],
            machine.since.map(|since| vec![age_style.of(age(since, now))]).unwrap_or_default(),
            vec![PLAIN.of(estate.place_of(machine))],
            if machine.is_metal() { vec![theme.dim.of("metal")] } else { plain(machine.host.as_ref()) },
            vec![theme.dim.of(size_of(machine))],
            plain(estate.owner_of(machine)),
            plain(analysis.claims.get(&machine.id).map(|claim| claim.label())),
            finding.unwrap_or_default(),
        ])
    });
}

/// The symbol of the machine's worst finding. Without one, the symbol of its state.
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
