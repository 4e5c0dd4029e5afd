//! The dialog that each mode shows.

use ratatui::layout::Rect;

use super::dialog::{Dialog, text_width};
use super::parts::{hint, working};
use super::{capacity_details, footer, help, hosts, write_dialogs};
use crate::actions::PlanRequest;
use crate::estate::words::counted;
use crate::text::page::{Page, capitalised};
use crate::ui::app::{App, Mode};
use crate::ui::scroll::Scroll;

pub fn current(app: &App, screen: Rect) -> Option<Dialog<'_>> {
    let mut page = Page::on_screen(&app.theme, text_width(screen));
    let (title, scroll, mut hints) = match &app.mode {
        Mode::Browse | Mode::Filter(_) | Mode::Query(_) => return None,
        Mode::Confirm(confirm) => return Some(write_dialogs::confirm(app, page, confirm)),
        Mode::Running(run) => return Some(write_dialogs::run(page, run)),
        Mode::Help(scroll) => {
            help::write(&mut page, app);
            ("Keys".into(), *scroll, Vec::new())
        }
        Mode::Detail { target, scroll } => {
            let name = app.machine(target).map_or(&target.id, |machine| &machine.name);
            page.machine(app, target);
            (
                format!("{name} on {}", app.data.overview.sources[target.source].name),
                *scroll,
                footer::machine_hints(app),
            )
        }
        Mode::HostDetail { source, name, scroll } => {
            match app.analysis(*source).zip(app.host_named(*source, name)) {
                Some((analysis, at)) => page.host(analysis, at, hosts::MOST_MACHINES),
                None => page.say(app.theme.dim, "The cloud no longer lists this host."),
            }
            (format!("Host {name} on {}", app.data.overview.sources[*source].name), *scroll, footer::host_hints(app))
        }
        Mode::CapacityDetail(scroll) => {
            let title = capacity_details::write(&mut page, app, capacity_details::MOST_NAMES).unwrap_or_else(|| {
                page.say(app.theme.dim, "This row is no longer in the list.");
                "Capacity".into()
            });
            let state = working(app.capacity_state(), &app.theme).unwrap_or_default();
            (title + &state.content, *scroll, Vec::new())
        }
        Mode::Advice { finding, advice, scroll } => {
            page.evidence(finding);
            page.gap();
            page.advice(advice);
            let hints = Vec::from_iter(advice.command().map(|_| hint("c", "copy command")));
            (format!("How to fix {}", finding.name), *scroll, hints)
        }
        Mode::Planning { request: PlanRequest { verb, targets, .. }, .. } => {
            let noun = if verb.is_about_hosts() { "host" } else { "machine" };
            page.say(app.theme.busy, &format!("◐ Reading the current state of {}…", counted(targets.len(), noun)));
            let verb = app.verb_word(*verb, targets.iter().map(|target| target.source));
            (capitalised(&verb), Scroll::default(), Vec::new())
        }
    };
    hints.push(hint("esc", "close"));
    Some(Dialog::of_text(title, page, scroll, hints))
}
