//! The dialogs of a write: its plan, and then its progress.

use super::dialog::{Dialog, InputPlace};
use super::parts::{hint, width};
use crate::actions::{Challenge, Ending, Stage, Verb};
use crate::estate::words::counted;
use crate::text::PLAIN;
use crate::text::erasing;
use crate::text::page::{Page, capitalised, widest};
use crate::text::words::tallied;
use crate::ui::app::App;
use crate::ui::confirm::Confirm;
use crate::ui::run::Run;

pub fn confirm<'a>(app: &App, mut page: Page, confirm: &'a Confirm) -> Dialog<'a> {
    let (theme, plan) = (&app.theme, &confirm.plan);
    let verb = plan.verb_word();
    if confirm.unlisted > 0 {
        let text = format!(
            "This includes {} that you selected earlier, not in the current list.",
            counted(confirm.unlisted, "machine")
        );
        page.bullet((theme.misplaced, "▲"), &text);
    }
    page.plan(plan);
    let mut foot = Page::on_screen(theme, page.width as u16);
    let mut hints = Vec::new();
    let mut focus = None;
    if let Some(erases) = confirm.erase.map(erasing) {
        foot.hang([theme.misplaced.of("! ")], theme.title, erases);
    }
    if confirm.in_comment || !confirm.comment.text().is_empty() {
        let mut prompt = vec![PLAIN.of(capitalised(confirm.comment_word().unwrap_or_default()) + ": ")];
        if confirm.in_comment {
            focus = Some(InputPlace { line: foot.lines.len(), column: width(&prompt), input: &confirm.comment });
        } else {
            prompt.push(PLAIN.of(confirm.comment.text()));
        }
        foot.line(prompt);
    }
    if let Some(objection) = confirm.objection {
        foot.say(theme.warning, &objection.to_string());
    }
    match plan.challenge() {
        None if plan.needs_choice() => {
            foot.say(theme.title, "The VM host record and the host's own machine disagree. Which is right?");
            hints.extend([hint("1", "the record"), hint("2", "the machine")]);
        }
        None if let Some(reason) = &plan.preview => {
            foot.say(theme.dim, &format!("This is only a preview, because {reason}."))
        }
        None => {}
        Some(Challenge::Yes) => {
            foot.line([theme.title.of(format!("{} it? ", capitalised(verb))), PLAIN.of("y/N")]);
            hints.push(hint("y", verb));
        }
        Some(Challenge::Type(words)) => {
            let mut prompt = vec![PLAIN.of("Type "), theme.title.of(&words), PLAIN.of(" to confirm: ")];
            if width(&prompt) + words.len() >= foot.width {
                foot.line(std::mem::replace(&mut prompt, vec![theme.accent.of("> ")]));
            }
            if confirm.in_comment {
                prompt.push(PLAIN.of(confirm.answer.text()));
            } else {
                focus = Some(InputPlace { line: foot.lines.len(), column: width(&prompt), input: &confirm.answer });
            }
            foot.line(prompt);
            hints.push(hint("enter", verb));
        }
    }
    hints.insert(0, hint("esc", if plan.names().is_empty() || plan.preview.is_some() { "close" } else { "cancel" }));
    hints.extend(
        confirm
            .with_other_restarts()
            .map(|it| hint("^r", if it.may_restart { "allow restarts" } else { "no restarts" })),
    );
    if !confirm.commands().is_empty() {
        hints.push(hint("^y", "copy command"));
    }
    hints.extend(confirm.comment_word().map(|word| hint("tab", word)));
    hints.extend(confirm.has_options().then(|| hint("^e", "erase")));
    let destroys = plan.items().iter().any(|item| plan.request.verb.destroys() || item.operation.restarts());
    let border = if destroys { theme.misplaced } else { theme.accent };
    Dialog {
        title: plan.question(),
        border,
        body: page.lines,
        scroll: confirm.scroll,
        prompt: foot.lines,
        input: focus,
        hints,
    }
}

pub fn run(mut page: Page, run: &Run) -> Dialog<'static> {
    let items = run.plan.names();
    let name_width = widest(&items).min(page.width / 3);
    // Failures come first, then what is under way, so that both are on screen even in a long batch.
    let rank = |stage: &Stage| match stage {
        Stage::Ended(outcome) if outcome.ending == Ending::Cancelled => 4,
        Stage::Ended(outcome) if outcome.ending.is_success() => 3,
        Stage::Ended(_) => 0,
        Stage::Checking | Stage::Following(_) => 1,
        Stage::Waiting => 2,
    };
    let mut rows: Vec<_> = items.iter().zip(&run.stages).collect();
    rows.sort_by_key(|(_, stage)| rank(stage));
    let staying = if run.plan.request.verb == Verb::Drain { &run.plan.refused[..] } else { &[] };
    let list_staying = |page: &mut Page| {
        page.say(page.theme.title, "These stay");
        page.refusals(staying);
    };
    // At the end they are what is left to do, so they come first.
    if run.has_ended() && !staying.is_empty() {
        list_staying(&mut page);
        page.gap();
    }
    for (name, stage) in rows {
        page.stage(name, name_width, stage);
    }
    if !run.has_ended() && !staying.is_empty() {
        page.gap();
        list_staying(&mut page);
    }
    let mut hints = vec![match (run.has_unsent(), run.has_ended()) {
        (true, _) => hint("esc", "cancel the rest"),
        (_, false) if !run.can_hide() => hint("esc", "close (the work goes on)"),
        _ => hint("esc", "close"),
    }];
    hints.extend(run.can_hide().then(|| hint("enter", "hide (the work goes on)")));
    hints.extend(run.rest().map(|_| hint("f", "plan the rest again")));
    let word = |stage: &Stage| match stage {
        Stage::Ended(outcome) => outcome.ending.word(),
        Stage::Checking | Stage::Following(_) => "in progress",
        Stage::Waiting => "waiting",
    };
    let words = run.counted_stages().iter().map(word).chain(staying.iter().map(|_| "cannot move"));
    let title = format!("{}: {}", capitalised(run.plan.verb_word()), tallied(words));
    Dialog::of_text(title, page, run.scroll, hints)
}
