//! The one step that changes the app: a message goes in, and side effects come out.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};

use super::app::{App, Mode};
use super::capacity::capacity_filter;
use super::confirm::{Confirm, Reply};
use super::filter::Filter;
use super::index::IndexedOverview;
use super::input::Input;
use super::keys::{Action, control};
use super::message::{Message, SideEffect};
use super::run::{Run, counted_of};
use super::view::View;
use super::views;
use crate::actions::{Ending, Outcome};
use crate::estate::Host;
use crate::live::{Entry, Overview};
use crate::text::rings_bell;

const NOTIFICATION_LASTS: SignedDuration = SignedDuration::from_secs(6);
const JUST_CHANGED_LASTS: SignedDuration = SignedDuration::from_secs(4);

impl App {
    pub fn update(&mut self, message: Message, now: Timestamp) -> Vec<SideEffect> {
        self.now = now;
        self.notification.take_if(|(_, since)| now.duration_since(*since) > NOTIFICATION_LASTS);
        self.changed.retain(|_, until| *until > now);
        let mut effects = self.handle(message);
        effects.extend(self.start_slow_query());
        effects.extend(self.start_capacity());
        effects.extend(self.replaced_data.drain(..).map(SideEffect::Free));
        self.refresh_advice();
        self.fit_to_screen();
        effects
    }

    /// Updates the state that depends on how much room there is, so that drawing never has to.
    fn fit_to_screen(&mut self) {
        let measured = views::measure(self);
        self.list_mut().scroll_to_cursor(measured.list_height);
        if let Some(overflow) = measured.source_overflow {
            self.source_scroll = self.source_scroll.within(overflow);
        }
        if let Some(scroll) = self.mode.scroll_mut() {
            *scroll = scroll.within(measured.mode_overflow);
        }
        if let Mode::Confirm(confirm) = &mut self.mode {
            confirm.set_fits_on_screen(measured.dialog_is_readable, self.now);
        }
    }

    fn handle(&mut self, message: Message) -> Vec<SideEffect> {
        match message {
            Message::Key(key) => return self.press(key),
            Message::Paste(text) => self.paste(&text),
            Message::Resize(size) => {
                self.size = size;
                self.rebuild_rows();
            }
            Message::Tick => return self.start_confirmed().into_iter().chain(self.check_plan_files()).collect(),
            Message::Data(data) => return self.receive(data),
            Message::Planned(plan_number, plan) => {
                if let Mode::Planning { unlisted, .. } = self.mode
                    && plan_number == self.plan_number
                {
                    self.mode = Mode::Confirm(Box::new(Confirm::new(plan, unlisted, self.now)));
                }
            }
            Message::Progress(plan_number, position, stage) => match (&mut self.mode, &mut self.hidden_run) {
                (Mode::Running(run), _) | (_, Some(run)) if plan_number == self.plan_number => {
                    run.advance(position, stage)
                }
                _ => {}
            },
            Message::Finished(plan_number, plan, outcomes) => {
                if plan_number != self.plan_number || !matches!(self.mode, Mode::Running(_)) {
                    let is_done = |outcome: &&Outcome| outcome.ending == Ending::Done;
                    let all_are_done = outcomes.iter().all(|outcome| is_done(&outcome)) && plan.refused.is_empty();
                    self.hidden_run.take_if(|_| plan_number == self.plan_number && all_are_done);
                    let outcomes = counted_of(&plan, &outcomes);
                    let done = outcomes.iter().filter(is_done).count();
                    let key = if self.hidden_run.is_some() { 'f' } else { '4' };
                    self.notify(format!(
                        "The {} has ended: {done} of {} done. Press {key} for the results.",
                        plan.verb_word(),
                        outcomes.len() + plan.refused.len()
                    ));
                }
            }
            Message::Audit(records) => {
                self.audit = records;
                self.rebuild_rows();
            }
            Message::Notify(text) => self.notify(text),
            Message::Answered(answer) => self.receive_answer(*answer),
            Message::Counted(report) => self.receive_capacity(*report),
            Message::FilesChanged(files) => self.plan_files_changed(&files),
            Message::FileNames(typed, names) => self.complete_file(&typed, names),
        }
        Vec::new()
    }

    fn receive(&mut self, data: IndexedOverview) -> Vec<SideEffect> {
        let before = self.paused.as_ref().map_or(&self.data, |pause| &pause.newest);
        let rings = self.bell && new_entries(&data.overview, &before.overview).any(rings_bell);
        match &mut self.paused {
            Some(pause) => self.replaced_data.push(std::mem::replace(&mut pause.newest, data)),
            None => self.show(data),
        }
        if rings { vec![SideEffect::Bell] } else { Vec::new() }
    }

    pub fn show(&mut self, data: IndexedOverview) {
        let old = std::mem::replace(&mut self.data, data);
        if self.data.has_same_rows(&old) {
            return;
        }
        self.advice = None;
        self.note_changed_cells(&old);
        let overview = &self.data.overview;
        self.selected.retain(|target| {
            overview.analysis(target.source).is_some_and(|analysis| analysis.estate.position(&target.id).is_some())
        });
        if self.data.overview.sources.get(self.source).is_some_and(|source| source.is_synced()) {
            self.pin_grid_cursor();
            self.pin_size();
        }
        self.rebuild_rows();
        self.answer_again();
        self.replaced_data.push(old);
    }

    fn note_changed_cells(&mut self, old: &IndexedOverview) {
        let until = self.now.checked_add(JUST_CHANGED_LASTS).unwrap_or(self.now);
        let overview = &self.data.overview;
        for entry in new_entries(overview, &old.overview).filter(|entry| !entry.is_from_file) {
            let (Some(source), Some(id)) = (self.data.source_named(&entry.source), &entry.change.id) else { continue };
            for analysis in [overview, &old.overview].into_iter().filter_map(|overview| overview.analysis(source)) {
                let estate = &analysis.estate;
                let host = entry.change.name.as_ref().and_then(|name| estate.host(name)).filter(|host| host.id == *id);
                let of_host = host.map(Host::place);
                let place = estate.machine(id).map(|machine| estate.place_of(machine)).or(of_host);
                for cell in place.into_iter().flat_map(|place| analysis.grid.cells_at(place)) {
                    let (zone, pool) = analysis.grid.names(cell);
                    self.changed.insert((source, zone.clone(), pool.clone()), until);
                }
            }
        }
    }

    /// A paste goes only into a text that is being typed. It never acts as keys.
    fn paste(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Filter(input) => {
                input.paste(text);
                self.apply_typed_filter();
            }
            Mode::Query(query) => {
                query.input.paste(text.trim_end_matches(['\r', '\n']));
                self.ask();
            }
            Mode::Confirm(confirm) => confirm.paste(text),
            _ => self.notify("To paste a query, press p first."),
        }
    }

    fn press(&mut self, key: KeyEvent) -> Vec<SideEffect> {
        self.notification = None;
        let interrupts = control(key) == Some('c');
        let closes = interrupts || key.code == KeyCode::Esc;
        match &mut self.mode {
            _ if control(key) == Some('z') => return vec![SideEffect::Suspend],
            Mode::Query(_) => return self.press_in_query(key, closes),
            Mode::Filter(input) => {
                let accepts = matches!(key.code, KeyCode::Enter | KeyCode::Up | KeyCode::Down);
                if closes {
                    **input = Input::new("");
                } else if !accepts {
                    input.press(key);
                }
                self.apply_typed_filter();
                if closes || accepts {
                    self.mode = Mode::Browse;
                }
            }
            Mode::Planning { .. } | Mode::Confirm(_) if closes => self.close_dialog(),
            Mode::Planning { .. } => {}
            Mode::Confirm(confirm) => match confirm.press(key, self.now) {
                Reply::Undecided => {}
                Reply::Declined => self.close_dialog(),
                Reply::Copy(command) => return self.copy(command),
                Reply::PlanAgain(request) => {
                    let unlisted = confirm.unlisted;
                    return self.ask_for_plan(request, unlisted);
                }
                Reply::Pending(pause) => return vec![SideEffect::TickIn(pause)],
            },
            Mode::Running(run) => match Action::of(key) {
                Some(Action::Move(motion)) => run.scroll.shift(motion, self.size),
                _ if run.has_unsent() && closes => return vec![SideEffect::Cancel],
                Some(Action::Fix) if let Some(request) = run.rest() => return self.ask_for_plan(request, 0),
                Some(Action::Open) if run.has_just_started(self.now) => {}
                Some(Action::Open) if run.can_hide() => self.hide_run(),
                Some(Action::Open | Action::Back | Action::Quit) if !run.has_unsent() => self.mode = Mode::Browse,
                _ if interrupts => self.mode = Mode::Browse,
                _ => {}
            },
            _ if interrupts && self.hidden_run.is_some() => self.show_run(),
            _ if interrupts => return vec![SideEffect::Quit],
            _ => return Action::of(key).map(|action| self.act(action)).unwrap_or_default(),
        }
        Vec::new()
    }

    fn start_confirmed(&mut self) -> Vec<SideEffect> {
        let Mode::Confirm(confirm) = &mut self.mode else { return Vec::new() };
        let Some(confirmed) = confirm.take_confirmed(self.now) else { return Vec::new() };
        for item in confirmed.plan().items() {
            self.selected.remove(&item.target);
        }
        self.mode = Mode::Running(Box::new(Run::new(confirmed.plan().clone(), self.now)));
        vec![SideEffect::Run(self.plan_number, confirmed)]
    }

    fn close_dialog(&mut self) {
        self.mode = Mode::Browse;
        self.notify("Nothing was sent to the cloud.");
    }

    fn apply_typed_filter(&mut self) {
        let Mode::Filter(input) = &self.mode else { return };
        if input.text().trim() != self.list().filter.text {
            let parse = if self.view == View::Capacity { capacity_filter } else { Filter::new };
            self.list_mut().filter = parse(input.text());
            self.rebuild_rows();
        }
    }
}

/// The entries that `before` lacks, the newest first.
fn new_entries<'a>(overview: &'a Overview, before: &Overview) -> impl Iterator<Item = &'a Entry> + use<'a> {
    let seen = before.activity.back().map(|entry| entry.number);
    overview.activity.iter().rev().map(AsRef::as_ref).take_while(move |entry: &&Entry| Some(entry.number) > seen)
}
