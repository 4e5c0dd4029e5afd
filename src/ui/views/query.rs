//! The placement query under the grid.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::parts::{cut_top, draw_line, draw_scrolled, panel};
use crate::estate::CloudKind;
use crate::text::PLAIN;
use crate::text::page::Page;
use crate::ui::app::App;
use crate::ui::query::QueryPanel;

const MOST_ROWS: usize = 100;
const MOST_COMPLETIONS: usize = 40;

pub fn draw(frame: &mut Frame, area: Rect, app: &App, query: &QueryPanel) {
    let Some(source) = app.data.overview.sources.get(app.source) else { return };
    let theme = &app.theme;
    let mut area = panel(
        frame,
        area,
        app,
        [theme.title.of(format!("place on {}", source.name)), theme.dim.of("  nothing is sent")],
    );
    let line = cut_top(&mut area, 1);
    draw_line(frame, line, [theme.accent.of("> ")]);
    let typed = Rect { x: line.x + 2, width: line.width - 2, ..line };
    let scrolled = query.input.draw(frame, typed);
    draw_scrolled(frame, area, lines(app, query, area, scrolled), &query.scroll, theme, "pgdn");
}

/// What stands in `area`, under the typed line. That line has `scrolled` columns out to the left.
pub fn lines(app: &App, query: &QueryPanel, area: Rect, scrolled: usize) -> Vec<Line<'static>> {
    let Some(source) = app.data.overview.sources.get(app.source) else { return Vec::new() };
    let theme = &app.theme;
    let mut page = Page::on_screen(theme, area.width);
    let text = query.input.text();
    let invalid_word = query.result.as_ref().and_then(|result| result.answer.invalid_word());
    let wrong = match &query.error {
        Some(error) => Some(error.span.clone()),
        None => invalid_word.and_then(|word| text.rfind(word).map(|start| start..start + word.len())),
    };
    match wrong.and_then(|span| text.get(..span.start).zip(text.get(span))) {
        _ if !query.completions.is_empty() => {
            page.hang([PLAIN.of("  ")], theme.accent, &query.completions.iter().take(MOST_COMPLETIONS).join("  "))
        }
        Some((before, word)) => {
            let (start, end) =
                (before.width().saturating_sub(scrolled), (before.width() + word.width()).saturating_sub(scrolled));
            page.line([PLAIN.of(" ".repeat(start + 2)), theme.warning.of("^".repeat(end - start))]);
        }
        None => page.line([]),
    }
    if let Some(error) = &query.error {
        page.hang([theme.warning.of("! ")], theme.warning, &error.to_string());
    }
    if let Some(fault) = &query.fault {
        page.hang([theme.failed.of("! ")], PLAIN, &fault.to_string());
    }
    let answer_starts = page.lines.len();
    match &query.result {
        Some(result) => page.answer(&result.answer, result.answer.rows(&result.analysis.estate), MOST_ROWS),
        None if source.analysis.is_none() => page.say(theme.dim, &format!("{} has not been read yet.", source.name)),
        None if query.error.is_none() => examples(&mut page, source.kind),
        None => {}
    }
    if query.error.is_some() {
        // This answer is for an earlier version of the line.
        for span in page.lines[answer_starts..].iter_mut().flat_map(|line| &mut line.spans) {
            span.style = theme.dim.0;
        }
    }
    page.trim();
    if page.lines.len() > area.height.into() && area.height < 20 {
        page.lines.retain(|line| !line.spans.is_empty());
    }
    page.lines
}

fn examples(page: &mut Page, kind: CloudKind) {
    let examples: &[(&str, &str)] = match kind {
        CloudKind::Maas => &[
            ("zone=east pool=dev cores=8 mem=16G", "would it be placed there?"),
            ("cores=4 mem=8G count=5", "do five more fit?"),
            ("lxd:HOST spaces=oam", "a container on a machine"),
            ("maas admin machines allocate zone=east", "paste a command to test it"),
        ],
        CloudKind::OpenStack => &[
            ("flavor=m1.large zone=az1", "would it boot there?"),
            ("flavor=m1.large count=5 group=NAME", "do five more fit?"),
            ("flavor=m1.large count=3 spread=capi", "a control plane spread over zones"),
            ("openstack server create --flavor …", "paste a command to test it"),
        ],
    };
    for (example, meaning) in examples {
        page.line([PLAIN.of(format!("  {example:40}")), page.theme.dim.of(meaning)]);
    }
}
