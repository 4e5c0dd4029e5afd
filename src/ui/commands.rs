//! What each key does while browsing.

use itertools::Itertools;

use super::app::{App, Mode};
use super::index::natural_key;
use super::input::Input;
use super::keys::{Action, Motion};
use super::message::SideEffect;
use super::scroll::Scroll;
use super::view::View;
use crate::actions::{Advice, MAX_BATCH, Target, Verb};
use crate::estate::words::counted;
use crate::findings::Remedy;
use crate::placement;
use crate::text::page::clip;

/// How much of what was copied the message repeats.
const COPY_ECHO_WIDTH: usize = 200;

impl App {
    pub fn act(&mut self, action: Action) -> Vec<SideEffect> {
        if action.needs_write_access() && !self.offers_writes() {
            self.notify("this source is read-only");
            return Vec::new();
        }
        match (&self.mode, action) {
            (Mode::Detail { scroll, .. } | Mode::Help(scroll), Action::Move(motion)) if motion != Motion::Left => {
                scroll.shift(motion, self.size);
            }
            (Mode::Advice { advice: Advice { command: Some(command), .. }, .. }, Action::Copy) => {
                return self.copy(command.clone());
            }
            (
                Mode::Detail { .. },
                Action::Fix | Action::Release | Action::Relabel | Action::Copy | Action::PlaceLike | Action::Select,
            ) => {
                return self.act_on_machines(action);
            }
            (Mode::Browse, _) => return self.browse(action),
            (_, Action::Show(_) | Action::Place) | (Mode::Detail { .. } | Mode::Advice { .. }, Action::Help) => {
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
                let hint = "words, or zone= pool= host= status= owner= finding= …; ^ for not";
                self.mode =
                    Mode::Filter(Box::new(Input::new(&self.list().filter.text).with_placeholder(hint, &self.theme)));
            }
            Action::Sort | Action::Reverse if self.view == View::Machines => {
                if action == Action::Sort {
                    (self.sort, self.reversed) = (self.sort.next(), false);
                } else {
                    self.reversed = !self.reversed;
                }
                self.cursor_to_top();
                self.rebuild_rows();
            }
            Action::SwitchList if matches!(self.view, View::Findings | View::Activity) => {
                self.list_mut().is_alternate = !self.list().is_alternate;
                self.cursor_to_top();
                self.rebuild_rows();
            }
            Action::Sort | Action::Reverse | Action::SwitchList => {}
            Action::SelectAll => self.select_all(),
            Action::ClearSelection => self.selected.clear(),
            Action::Pause => match self.paused.take() {
                Some(newest) => self.show(newest),
                None => self.paused = Some(self.data.clone()),
            },
            Action::Refresh => {
                self.notify("polling now");
                return vec![SideEffect::Refresh];
            }
            Action::Save => return vec![SideEffect::SaveSnapshot],
            Action::Help => self.mode = Mode::Help(Scroll::default()),
            Action::Quit => return vec![SideEffect::Quit],
            Action::Fix | Action::Release | Action::Relabel | Action::Copy | Action::PlaceLike | Action::Select => {
                return self.act_on_machines(action);
            }
        }
        Vec::new()
    }

    fn act_on_machines(&mut self, action: Action) -> Vec<SideEffect> {
        let verb = if action == Action::Relabel { Verb::Relabel } else { Verb::Release };
        let is_batch = !self.selected.is_empty() && matches!(self.mode, Mode::Browse);
        // Advice may run a forecast, which the other keys have no use for.
        let finding = self
            .finding()
            .filter(|_| matches!(action, Action::Fix | Action::Copy))
            .and_then(|(source, finding)| Some((finding.clone(), Advice::on(finding, self.analysis(source)?))));
        match (action, self.target(), finding) {
            (Action::Release | Action::Relabel, ..) if is_batch => return self.plan_selected(verb),
            (Action::Fix, ..) if is_batch => {
                let remedy = |mark: &Target| Some(self.analysis(mark.source)?.finding(&mark.id)?.remedy);
                match self.selected.iter().map(remedy).all_equal_value().ok().flatten() {
                    Some(Remedy::Relabel) => return self.plan_selected(Verb::Relabel),
                    Some(Remedy::Release) => return self.plan_selected(Verb::Release),
                    _ => self.notify("the marked machines share no remedy that runs from here; u unmarks them"),
                }
            }
            (Action::Release | Action::Relabel, Some(target), _) => return self.plan(verb, vec![target]),
            (Action::Fix, target, Some((finding, advice))) => {
                match (finding.remedy, target.filter(|target| self.is_writable(target.source))) {
                    (Remedy::Release, Some(target)) => return self.plan(Verb::Release, vec![target]),
                    (Remedy::Relabel, Some(target)) => return self.plan(Verb::Relabel, vec![target]),
                    _ => self.mode = Mode::Advice { finding: Box::new(finding), advice },
                }
            }
            (Action::Fix, Some(_), None) => self.notify("it has no finding"),
            (Action::Copy, _, Some((_, Advice { command: Some(command), .. }))) => return self.copy(command),
            (Action::Copy, Some(target), _) => {
                let command =
                    self.analysis(target.source).and_then(|analysis| analysis.claims.get(&target.id)?.command());
                return self.copy(command.unwrap_or(target.id.to_string()));
            }
            (Action::PlaceLike, Some(target), _) => {
                let Some((machine, analysis)) = self.machine(&target).zip(self.analysis(target.source)) else {
                    return Vec::new();
                };
                let line = placement::like(machine, &analysis.estate, &analysis.claims).to_string();
                let failure = placement::failure(machine);
                self.source = target.source;
                self.open_query(&line);
                if let Mode::Query(query) = &mut self.mode {
                    query.fault = failure;
                }
            }
            (Action::Select, Some(target), _) if self.is_writable(target.source) => {
                if !self.selected.remove(&target) {
                    self.selected.insert(target);
                }
                if matches!(self.mode, Mode::Browse) {
                    self.move_cursor(Motion::Down);
                }
            }
            _ => self.notify("move to a machine first: n goes to the next finding"),
        }
        Vec::new()
    }

    fn select_all(&mut self) {
        let rows = if self.row().is_some() { self.list().rows.as_slice() } else { &[] };
        let listed = rows.iter().filter_map(|row| self.target_of(*row));
        let listed = listed.filter(|target| self.is_writable(target.source)).unique().take(MAX_BATCH + 1).collect_vec();
        if listed.len() > MAX_BATCH {
            return self.notify(format!("a batch has at most {MAX_BATCH} machines; narrow the list with /"));
        }
        self.notify(format!("marked {}", counted(listed.len(), "machine")));
        self.selected.extend(listed);
    }

    fn plan_selected(&mut self, verb: Verb) -> Vec<SideEffect> {
        let listed = self.list().rows.iter().filter_map(|row| self.target_of(*row));
        let unseen = self.selected.len() - listed.filter(|target| self.selected.contains(target)).unique().count();
        let order = |mark: &Target| {
            (mark.source, self.machine(mark).map(|machine| natural_key(&machine.name)), mark.id.clone())
        };
        let effects = self.plan(verb, self.selected.iter().cloned().sorted_by_cached_key(order).collect());
        if unseen > 0
            && let Mode::Planning { warning, .. } = &mut self.mode
        {
            *warning = Some(format!("{} marked earlier, outside the list on screen.", counted(unseen, "machine")));
        }
        effects
    }

    fn plan(&mut self, verb: Verb, targets: Vec<Target>) -> Vec<SideEffect> {
        self.plan_number += 1;
        self.mode = Mode::Planning { verb, count: targets.len(), warning: None };
        vec![SideEffect::Plan(self.plan_number, verb, targets)]
    }

    pub fn copy(&mut self, text: String) -> Vec<SideEffect> {
        self.notify(format!("copied: {}", clip(&text.replace('\n', "; "), COPY_ECHO_WIDTH)));
        vec![SideEffect::Copy(text)]
    }
}
