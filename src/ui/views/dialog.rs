//! Boxes over the screen: detail, help, advice, and a write from its plan to its results.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType};

use super::parts::{Spans, clear, clipped, cut_bottom, draw_lines, draw_scrolled, key_hints, width};
use crate::actions::{Challenge, Ending, Stage, Verb, erasing};
use crate::estate::words::{counted, tallied};
use crate::text::page::{Page, widest};
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::app::{App, Mode};
use crate::ui::confirm::{Confirm, Run};
use crate::ui::keys::Action;
use crate::ui::scroll::Scroll;

const WIDEST: u16 = 100;
/// A plan is not confirmed in a box that shows less of it than this.
const SMALLEST_READABLE: (u16, u16) = (40, 4);

struct Dialog<'a> {
    title: String,
    style: TextStyle,
    body: Vec<Line<'static>>,
    scroll: &'a Scroll,
    /// Always in view, under the body.
    foot: Vec<Line<'static>>,
    hints: Vec<(&'a str, &'a str)>,
}

pub fn draw(frame: &mut Frame, app: &App) {
    let (theme, still) = (&app.theme, Scroll::default());
    let mut page = Page::on_screen(theme, outer_width(frame) - 4);
    let (title, scroll, mut hints) = match &app.mode {
        Mode::Browse | Mode::Filter(_) | Mode::Query(_) => return,
        Mode::Confirm(confirm) => return draw_confirm(frame, app, page, confirm),
        Mode::Running(run) => return draw_run(frame, app, page, run),
        Mode::Help(scroll) => {
            super::help::write(&mut page, app);
            ("Keys".into(), scroll, Vec::new())
        }
        Mode::Detail { target, scroll } => {
            let (source, machine) = (&app.data.overview.sources[target.source], app.machine(target));
            page.machine(app, target);
            let hints = super::footer::machine_actions(app).into_iter().filter_map(Action::hint).collect();
            (format!("{} on {}", machine.map_or(&target.id, |machine| &machine.name), source.name), scroll, hints)
        }
        Mode::Advice { finding, advice } => {
            page.evidence(finding);
            page.gap();
            page.advice(advice);
            let hints = if advice.command.is_some() { vec![("c", "copy command")] } else { Vec::new() };
            (format!("Mend {}", finding.name), &still, hints)
        }
        Mode::Planning { verb, count, .. } => {
            page.say(theme.busy, &format!("◐ Reading {} again…", counted(count, "machine")));
            (verb.title().into(), &still, Vec::new())
        }
    };
    hints.push(("esc", "close"));
    Dialog { title, style: theme.accent, body: page.lines, scroll, foot: Vec::new(), hints }.draw(frame, theme);
}

fn outer_width(frame: &Frame) -> u16 {
    frame.area().width.min(WIDEST)
}

fn draw_confirm(frame: &mut Frame, app: &App, mut page: Page, confirm: &Confirm) {
    let (theme, plan) = (&app.theme, &confirm.plan);
    page.plan(plan);
    let mut foot = Page::on_screen(theme, page.width as u16);
    let mut hints = Vec::new();
    // The line and column of the input that has the cursor.
    let mut focus = None;
    if let Some(erases) = confirm.erase.map(erasing) {
        foot.hang([theme.misplaced.of("! ")], theme.title, erases);
    }
    if confirm.in_comment || !confirm.comment.text().is_empty() {
        let mut prompt = vec![PLAIN.of("Comment: ")];
        if confirm.in_comment {
            focus = Some((foot.lines.len(), width(&prompt), &confirm.comment));
        } else {
            prompt.push(PLAIN.of(confirm.comment.text()));
        }
        foot.line(prompt);
    }
    if let Some(remark) = confirm.remark {
        foot.say(theme.warning, remark);
    }
    match plan.challenge() {
        None if plan.needs_choice() => {
            foot.say(theme.title, "Which is right for such a host?");
            hints.extend([("1", "its record"), ("2", "its machine")]);
        }
        None => {}
        Some(Challenge::Yes) => {
            foot.line([theme.title.of(format!("{} it? ", plan.verb.title())), PLAIN.of("y/N")]);
            hints.push(("y", plan.verb.word()));
        }
        Some(Challenge::Type(words)) => {
            let mut prompt = vec![PLAIN.of("Type "), theme.title.of(&words), PLAIN.of(" to go ahead: ")];
            if width(&prompt) + words.len() >= foot.width {
                foot.line(std::mem::replace(&mut prompt, vec![theme.accent.of("> ")]));
            }
            if confirm.in_comment {
                prompt.push(PLAIN.of(confirm.answer.text()));
            } else {
                focus = Some((foot.lines.len(), width(&prompt), &confirm.answer));
            }
            foot.line(prompt);
            hints.push(("enter", plan.verb.word()));
        }
    }
    hints.insert(0, ("esc", if plan.items().is_empty() { "close" } else { "cancel" }));
    if !confirm.commands().is_empty() {
        hints.push(("^y", "copy command"));
    }
    if confirm.has_options() {
        hints.extend([("tab", "comment"), ("^e", "erase")]);
    }
    let style = if plan.verb == Verb::Release && !plan.items().is_empty() { theme.misplaced } else { theme.accent };
    let dialog =
        Dialog { title: plan.question(), style, body: page.lines, scroll: &confirm.scroll, foot: foot.lines, hints };
    let body_lines = dialog.body.len();
    let (body, foot) = dialog.draw(frame, theme);
    confirm.fits_on_screen.set(
        body.width >= SMALLEST_READABLE.0 && usize::from(body.height) >= body_lines.min(SMALLEST_READABLE.1.into()),
    );
    if let Some((line, indent, input)) = focus {
        let field = Rect::new(foot.x + indent as u16, foot.y + line as u16, foot.width, 1);
        input.draw(frame, field.intersection(foot));
    }
}

fn draw_run(frame: &mut Frame, app: &App, mut page: Page, run: &Run) {
    let items = run.plan.items();
    let name_width = widest(items.iter().map(|item| &item.machine.name)).min(page.width / 3);
    // What went wrong stands first, then what is under way, so that a long batch cannot hide either.
    let rank = |stage: &Stage| match stage {
        Stage::Ended(outcome) if outcome.ending == Ending::Cancelled => 4,
        Stage::Ended(outcome) if outcome.ending.is_success() => 3,
        Stage::Ended(_) => 0,
        Stage::Checking | Stage::Following(_) => 1,
        Stage::Waiting => 2,
    };
    let mut rows: Vec<_> = items.iter().zip(&run.stages).collect();
    rows.sort_by_key(|(_, stage)| rank(stage));
    for (item, stage) in rows {
        page.stage(&item.machine.name, name_width, stage);
    }
    let hints = vec![match (run.has_unsent(), run.ended() == items.len()) {
        (true, _) => ("esc", "cancel the rest"),
        (_, false) => ("esc", "close; it is still followed"),
        (_, true) => ("esc", "close"),
    }];
    let word = |stage: &Stage| if let Stage::Ended(outcome) = stage { outcome.ending.word() } else { "to go" };
    let title = format!("{}: {}", run.plan.verb.title(), tallied(run.stages.iter().map(word)));
    Dialog { title, style: app.theme.accent, body: page.lines, scroll: &run.scroll, foot: Vec::new(), hints }
        .draw(frame, &app.theme);
}

impl Dialog<'_> {
    /// Gives the areas of the body and the foot.
    fn draw(self, frame: &mut Frame, theme: &Theme) -> (Rect, Rect) {
        let (screen, outer_width) = (frame.area(), outer_width(frame));
        let foot_height = self.foot.len() + usize::from(!self.foot.is_empty());
        // The top line, with the sources' health, and the bottom one, with messages, stay in view.
        let height = (self.body.len() + foot_height + 2).min(usize::from(screen.height) - 2) as u16;
        let area =
            Rect::new((screen.width - outer_width) / 2, 1 + (screen.height - 2 - height) / 3, outer_width, height);
        let behind = Rect { y: 1, height: screen.height - 2, ..screen };
        frame.buffer_mut().set_style(
            behind,
            theme.base.0.fg(theme.base.0.fg.unwrap_or_default()).patch(theme.border.0).not_bold().not_reversed(),
        );
        clear(frame, area, theme);
        frame.render_widget(Block::bordered().border_type(BorderType::Rounded).border_style(self.style.0), area);
        let mut edge = |y: u16, spans: Spans| {
            let spans = clipped([PLAIN.of(" ")].into_iter().chain(spans), usize::from(outer_width) - 4);
            let place = Rect::new(area.x + 2, y, width(&spans) as u16, 1);
            clear(frame, place, theme);
            frame.render_widget(Line::from(spans), place);
        };
        edge(area.y, vec![theme.title.of(format!("{} ", self.title))]);
        edge(area.bottom() - 1, key_hints(self.hints, theme));
        let mut body = area.inner(Margin::new(2, 1));
        let foot = cut_bottom(&mut body, self.foot.len() as u16);
        cut_bottom(&mut body, u16::from(!foot.is_empty()));
        draw_lines(frame, foot, self.foot);
        draw_scrolled(frame, body, self.body, self.scroll, theme, "↓ or pgdn");
        (body, foot)
    }
}
