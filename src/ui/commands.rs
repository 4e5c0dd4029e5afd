//! What each key does while browsing.

use super::app::{App, Mode, Pause};
use super::hosts::HostOrZone;
use super::input::Input;
use super::keys::{Action, Motion};
use super::message::SideEffect;
use super::scroll::Scroll;
use super::view::View;
use crate::actions::Verb;
use crate::placement;
use crate::text::page::clip;

/// The message after a copy shows this much of the copied text.
const COPY_ECHO_WIDTH: usize = 200;

impl App {
    pub fn act(&mut self, action: Action) -> Vec<SideEffect> {
        if action.needs_write_access() && !self.offers_writes() {
            self.notify("This source is read-only.");
            return Vec::new();
        }
        match (&mut self.mode, action) {
            (
                Mode::Detail { scroll, .. }
                | Mode::HostDetail { scroll, .. }
                | Mode::CapacityDetail(scroll)
                | Mode::Help(scroll)
                | Mode::Advice { scroll, .. },
                Action::Move(motion),
            ) if motion != Motion::Left => {
                scroll.shift(motion, self.size);
            }
            (Mode::Advice { advice, .. }, Action::Copy) => {
                return advice.command().map(|command| self.copy(command)).unwrap_or_default();
            }
            (Mode::HostDetail { .. }, Action::SwitchList) => self.list_machines_of_host(),
            (Mode::Browse, _)
            | (Mode::HostDetail { .. }, Action::Fix | Action::Copy | Action::Write(Verb::Drain | Verb::Enable))
            | (
                Mode::Detail { .. },
                Action::Fix | Action::Write(_) | Action::Copy | Action::PlaceLike | Action::Select,
            ) => {
                return self.browse(action);
            }
            (_, Action::Show(_) | Action::Place)
            | (
                Mode::Detail { .. } | Mode::HostDetail { .. } | Mode::CapacityDetail(_) | Mode::Advice { .. },
                Action::Help,
            ) => {
                self.mode = Mode::Browse;
                return self.browse(action);
            }
            (_, Action::Back | Action::Open | Action::Quit | Action::Help | Action::Move(Motion::Left)) => {
                self.mode = Mode::Browse
            }
            _ => {}
        }
        Vec::new()
    }

    fn browse(&mut self, action: Action) -> Vec<SideEffect> {
        let sources = self.data.overview.sources.len().max(1);
        match action {
            // One run at a time, and no quitting without seeing it.
            Action::Fix | Action::Write(_) | Action::Quit if self.hidden_run.is_some() => self.show_run(),
            Action::Move(motion) => self.move_cursor(motion),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::Show(view) => {
                self.view = view;
                self.rebuild_rows();
            }
            Action::NextSource => self.switch_source((self.source + 1) % sources),
            Action::PreviousSource => self.switch_source((self.source + sources - 1) % sources),
            Action::NextFinding | Action::PreviousFinding => self.go_to_next_finding(action == Action::NextFinding),
            Action::Place => self.open_query(""),
            Action::Filter => {
                if matches!(self.view, View::Grid | View::Sources) {
                    self.filter_machines("");
                }
                let hint = match self.view {
                    View::Capacity => "a name, or project=…, zone=…, cores=… mem=…, without=HOST",
                    View::Hosts => "a word, or state=down, zone=…, pool=…, trait=…; ^word excludes",
                    _ => "a word, or zone=east, owner=…, finding=…; ^word excludes",
                };
                self.mode =
                    Mode::Filter(Box::new(Input::new(&self.list().filter.text).with_placeholder(hint, &self.theme)));
            }
            Action::Sort | Action::Reverse if self.view == View::Grid => self.choose_next_size(action == Action::Sort),
            Action::Sort | Action::Reverse if self.view == View::Machines => {
                if action == Action::Sort {
                    (self.sort, self.reversed) = (self.sort.next(), false);
                } else {
                    self.reversed = !self.reversed;
                }
                self.cursor_to_top();
                self.rebuild_rows();
            }
            Action::Sort | Action::Reverse if self.view == View::Hosts => {
                let (sort, reversed) = self.host_sort;
                self.host_sort = if action == Action::Sort { (sort.next(), false) } else { (sort, !reversed) };
                self.cursor_to_top();
                self.rebuild_rows();
            }
            Action::SwitchList if self.view == View::Grid => self.open_host_or_zone(),
            Action::SwitchList if self.view == View::Hosts => self.list_machines_of_host(),
            Action::SwitchList
                if matches!(self.view, View::Findings | View::Activity | View::Owners | View::Capacity) =>
            {
                self.list_mut().is_alternate = !self.list().is_alternate;
                self.cursor_to_top();
                self.rebuild_rows();
            }
            Action::Sort | Action::Reverse | Action::SwitchList => {}
            Action::SelectAll => self.select_all(),
            Action::ClearSelection => self.selected.clear(),
            Action::Pause => match self.paused.take() {
                Some(pause) => self.show(pause.newest),
                None => self.paused = Some(Pause { since: self.now, newest: self.data.clone() }),
            },
            Action::Refresh => {
                self.notify("Polling now.");
                return vec![SideEffect::Refresh];
            }
            Action::Save => return vec![SideEffect::SaveSnapshot],
            Action::Help => self.mode = Mode::Help(Scroll::default()),
            Action::Quit => return vec![SideEffect::Quit],
            Action::Fix => return self.fix(),
            Action::Write(verb) if verb.is_about_hosts() => return self.plan_for_hosts(verb),
            Action::Write(verb) => return self.plan_write(verb),
            Action::Copy => return self.copy_at_cursor(),
            Action::PlaceLike => self.place_like(),
            Action::Select => self.toggle_selection(),
        }
        Vec::new()
    }

    /// Copies the command that fixes the finding, or else the orchestrator's command, or else the machine's id.
    /// For a host, it copies its name.
    fn copy_at_cursor(&mut self) -> Vec<SideEffect> {
        if let Some(command) = self.advice_at_cursor().and_then(|advice| advice.command()) {
            return self.copy(command);
        }
        if let Some((_, HostOrZone::Host(name))) = self.host_or_zone_at_cursor() {
            return self.copy(name.to_string());
        }
        let Some(target) = self.target_or_notify() else { return Vec::new() };
        let command = self.analysis(target.source).and_then(|analysis| analysis.claims.get(&target.id)?.command());
        self.copy(command.unwrap_or(target.id.to_string()))
    }

    /// Opens a query for another machine like the one under the cursor.
    fn place_like(&mut self) {
        if let Some(line) = self.query_for_size() {
            return self.open_query(&line);
        }
        let Some(target) = self.target_or_notify() else { return };
        let Some((machine, analysis)) = self.machine(&target).zip(self.analysis(target.source)) else { return };
        let line = placement::like(machine, &analysis.estate, &analysis.claims).to_string();
        let failure = placement::failure(machine);
        self.source = target.source;
        self.open_query(&line);
        if let Mode::Query(query) = &mut self.mode {
            query.fault = failure;
        }
        self.answer_again();
    }

    pub fn copy(&mut self, text: String) -> Vec<SideEffect> {
        self.notify(format!("Copied: {}", clip(&text.replace('\n', "; "), COPY_ECHO_WIDTH)));
        vec![SideEffect::Copy(text)]
    }
}
