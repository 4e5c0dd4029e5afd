//! The placement query under the grid.

use std::ops::Range;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::parts::{cut_top, draw_scrolled, fade, panel, working};
use super::query_box::QueryBox;
use crate::estate::CloudKind;
use crate::estate::words::counted;
use crate::live::{PlanError, SourceState};
use crate::text::PLAIN;
use crate::text::page::Page;
use crate::ui::app::App;
use crate::ui::query_panel::QueryPanel;
use crate::ui::query_result::{PlanResult, QueryResult, TYPED_PLAN};
use crate::ui::question::Question;
use crate::ui::ticket::ResultState;

const MOST_ROWS: usize = 100;
const MOST_COMPLETIONS: usize = 40;
/// An answer that does not fit in fewer lines than this loses its blank lines.
const ROOM_FOR_GAPS: u16 = 20;

struct Layout<'a> {
    title: Rect,
    text: QueryBox<'a>,
    wrong: Option<Range<usize>>,
    answer: Rect,
    lines: Vec<Line<'static>>,
    /// The answer is on the lines from this one on.
    answer_starts: usize,
}

impl<'a> Layout<'a> {
    fn of(app: &App, query: &'a QueryPanel, source: &SourceState, mut area: Rect) -> Layout<'a> {
        let (title, text) = (cut_top(&mut area, 1), QueryBox::cut(&query.input, &mut area));
        let is_outdated = app.query_state() == ResultState::Outdated;
        let wrong = query.wrong_bytes().filter(|_| !is_outdated);
        let (mut above, mut page) = (Page::on_screen(&app.theme, area.width), Page::on_screen(&app.theme, area.width));
        write_marks(&mut above, query, wrong.as_ref().and_then(|bytes| text.columns_in_last_row(bytes)));
        write_errors(if is_outdated { &mut page } else { &mut above }, query);
        write_answer(&mut page, query, source);
        page.trim();
        if above.lines.len() + page.lines.len() > area.height.into() && area.height < ROOM_FOR_GAPS {
            for lines in [&mut above.lines, &mut page.lines] {
                lines.retain(|line| !line.spans.is_empty());
            }
        }
        let answer_starts = above.lines.len();
        above.lines.append(&mut page.lines);
        Layout { title, text, wrong, answer: area, lines: above.lines, answer_starts }
    }
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, query: &QueryPanel) {
    let Some(source) = app.data.overview.sources.get(app.source) else { return };
    let (theme, layout) = (&app.theme, Layout::of(app, query, source, area));
    let verb = if matches!(query.question, Ok(Question::Plan(..))) { "plan" } else { "place" };
    let mut title = vec![theme.title.of(format!("{verb} on {}", source.name)), theme.dim.of("  nothing is sent")];
    if layout.text.hidden != (0, 0) {
        let arrows = [("↑", layout.text.hidden.0), ("↓", layout.text.hidden.1)];
        let arrows = arrows.iter().filter(|(_, rows)| *rows > 0).map(|(arrow, _)| arrow).join("");
        title.push(theme.accent.of(format!("  {} {arrows}", counted(layout.text.line_count, "line"))));
    }
    title.extend(working(app.query_state(), theme));
    panel(frame, layout.title, app, title);
    layout.text.draw(frame, layout.wrong.as_ref(), theme);
    let (mut old, overflow) = (layout.answer, layout.lines.len().saturating_sub(layout.answer.height.into()));
    cut_top(&mut old, layout.answer_starts.saturating_sub(query.scroll.within(overflow).lines()) as u16);
    draw_scrolled(frame, layout.answer, layout.lines, &query.scroll, theme, "pgdn");
    if app.shows_old_answer() {
        fade(frame, old, theme);
    }
}

/// How many lines of the answer do not fit.
pub fn overflow(app: &App, query: &QueryPanel, area: Rect) -> usize {
    let layout = app.data.overview.sources.get(app.source).map(|source| Layout::of(app, query, source, area));
    layout.map_or(0, |layout| layout.lines.len().saturating_sub(layout.answer.height.into()))
}

/// The line under the text: completions, or a mark under the wrong word.
fn write_marks(page: &mut Page, query: &QueryPanel, wrong: Option<Range<usize>>) {
    let theme = page.theme;
    match wrong {
        _ if !query.completions.is_empty() => {
            page.hang([PLAIN.of("  ")], theme.accent, &query.completions.iter().take(MOST_COMPLETIONS).join("  "))
        }
        Some(columns) => page.line([PLAIN.of(" ".repeat(columns.start)), theme.warning.of("^".repeat(columns.len()))]),
        None => page.line([]),
    }
}

fn write_errors(page: &mut Page, query: &QueryPanel) {
    let theme = page.theme;
    let error = match (&query.question, query.plan_error()) {
        (Err(error), _) => Some(error.to_string()),
        (_, Some(PlanError::Content(error))) if error.file == TYPED_PLAN => Some(match error.position {
            Some((line, column)) => format!("line {line}, column {column}: {}", error.cause),
            None => error.to_string(),
        }),
        (_, error) => error.map(ToString::to_string),
    };
    if let Some(error) = error {
        page.hang([theme.warning.of("! ")], theme.warning, &error);
    }
    if let Some(fault) = &query.fault {
        page.hang([theme.failed.of("! ")], PLAIN, &fault.to_string());
    }
}

fn write_answer(page: &mut Page, query: &QueryPanel, source: &SourceState) {
    match &query.result {
        Some(QueryResult::Request(result)) => {
            page.answer(&result.answer, result.answer.rows(&result.analysis.estate), MOST_ROWS)
        }
        Some(QueryResult::Plan(result)) => write_plan(page, result, source),
        None if source.analysis.is_none() => {
            page.say(page.theme.dim, &format!("{} has not been read yet.", source.name))
        }
        None if matches!(query.question, Ok(Question::Blank)) => examples(page, source.kind),
        None => {}
    }
}

fn write_plan(page: &mut Page, result: &PlanResult, source: &SourceState) {
    page.plan_summary(&result.answer);
    match result.on(&source.name) {
        Some((plan, _)) => {
            page.gap();
            page.source_plan(plan);
        }
        None if result.answer.answers.is_empty() => {}
        None => {
            let text = format!("The plan has no step for {}. Press shift-tab for the next source.", source.name);
            page.say(page.theme.dim, &text);
        }
    }
}

fn examples(page: &mut Page, kind: CloudKind) {
    let examples: &[(&str, &str)] = match kind {
        CloudKind::Maas => &[
            ("zone=east pool=dev cores=8 mem=16G", "would it be placed there?"),
            ("cores=4 mem=8G count=5", "do five more fit?"),
            ("lxd:HOST spaces=oam", "a container on a machine"),
            ("cores=4 without=zone:east", "with a host or a zone out of service"),
            ("maas admin machines allocate zone=east", "paste commands to test them"),
            ("juju deploy ./bundle.yaml", "a bundle, or a plan file's name"),
        ],
        CloudKind::OpenStack => &[
            ("flavor=m1.large zone=az1", "would it boot there?"),
            ("flavor=m1.large count=5 group=NAME", "do five more fit?"),
            ("flavor=m1.large count=3 spread=capi", "a control plane spread over zones"),
            ("flavor=m1.large without=HOST", "with a host or a zone out of service"),
            ("openstack server create --flavor …", "paste commands to test them"),
            ("./plan.json", "a Terraform plan, or other plan file"),
        ],
    };
    for (example, meaning) in examples {
        page.line([PLAIN.of(format!("  {example:40}")), page.theme.dim.of(meaning)]);
    }
}
