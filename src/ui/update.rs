//! The one step that changes the app: a message in, effects out.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};
use ratatui::layout::Size;

use super::app::{App, Mode, View};
use super::dialog::{Confirm, Reply, Run};
use super::filter::Filter;
use super::keys::{Action, control};
use super::scene::Scene;
use crate::actions::audit::Record;
use crate::actions::{Confirmed, Ending, Outcome, Plan, Stage, Target, Verb};
use crate::estate::{ChangeKind, Text};
use crate::findings::Kind;

const FLASH_LASTS: SignedDuration = SignedDuration::from_secs(6);
const CHANGE_MARK_LASTS: SignedDuration = SignedDuration::from_secs(4);

pub enum Message {
    Key(KeyEvent),
    Paste(String),
    Resize(Size),
    Tick,
    Scene(Scene),
    Planned(u64, Plan),
    Progress(u64, usize, Stage),
    Finished(u64, Verb, Vec<Outcome>),
    Audit(Vec<Record>),
    Interrupted(Vec<Text>),
    Say(String),
}

pub enum Effect {
    Plan(u64, Verb, Vec<Target>),
    Run(u64, Confirmed),
    Cancel,
    TickIn(std::time::Duration),
    Refresh,
    SaveSnapshot,
    SaveHistory,
    Copy(String),
    Bell,
    Suspend,
    Quit,
}

impl App {
    pub fn update(&mut self, message: Message, now: Timestamp) -> Vec<Effect> {
        self.now = now;
        self.flash.take_if(|(_, since)| now.duration_since(*since) > FLASH_LASTS);
        self.changed.retain(|_, until| *until > now);
        match message {
            Message::Key(key) => return self.press(key),
            Message::Paste(text) => self.paste(&text),
            Message::Resize(size) => {
                self.size = size;
                self.relist();
            }
            Message::Tick => return Vec::from_iter(self.start_confirmed()),
            Message::Scene(scene) => return self.receive(scene),
            Message::Planned(ticket, mut plan) => {
                if let Mode::Planning { warning, .. } = &mut self.mode
                    && ticket == self.ticket
                {
                    plan.warnings.extend(warning.take());
                    self.mode = Mode::Confirm(Box::new(Confirm::new(plan, now)));
                }
            }
            Message::Progress(ticket, position, stage) => match &mut self.mode {
                Mode::Running(run) if ticket == self.ticket => run.advance(position, stage),
                _ => {}
            },
            Message::Finished(ticket, verb, outcomes) => {
                if ticket != self.ticket || !matches!(self.mode, Mode::Running(_)) {
                    let done = outcomes.iter().filter(|outcome| outcome.ending == Ending::Done).count();
                    self.say(format!("{}: {done} of {} done; 4 Activity has each result", verb.word(), outcomes.len()));
                }
            }
            Message::Audit(records) => {
                self.audit = records;
                self.relist();
            }
            Message::Interrupted(writes) => self.interrupted = writes,
            Message::Say(text) => self.say(text),
        }
        Vec::new()
    }

    fn receive(&mut self, scene: Scene) -> Vec<Effect> {
        let seen = self.paused.as_ref().unwrap_or(&self.scene).world.activity.back().map(|entry| entry.number);
        let mut news = scene.world.activity.iter().rev().take_while(|entry| Some(entry.number) > seen);
        let alarming =
            news.any(|entry| entry.change.change == ChangeKind::FindingOpened && entry.kind == Some(Kind::Misplaced));
        match &mut self.paused {
            Some(waiting) => *waiting = scene,
            None => self.show(scene),
        }
        Vec::from_iter((alarming && self.bell).then_some(Effect::Bell))
    }

    pub fn show(&mut self, scene: Scene) {
        let old = std::mem::replace(&mut self.scene, scene);
        if self.scene.lists_like(&old) {
            return;
        }
        self.mark_changed_cells(&old);
        let world = &self.scene.world;
        self.marks.retain(|mark| {
            world.picture(mark.source).is_some_and(|picture| picture.estate.position(&mark.id).is_some())
        });
        if self.scene.world.sources.get(self.source).is_some_and(|source| source.is_synced()) {
            self.hold_cell();
        }
        self.relist();
        self.answer_again();
        // Freeing a large estate takes longer than a frame may.
        std::thread::spawn(move || drop(old));
    }

    fn mark_changed_cells(&mut self, old: &Scene) {
        let seen = old.world.activity.back().map(|entry| entry.number);
        let until = self.now.checked_add(CHANGE_MARK_LASTS).unwrap_or(self.now);
        let world = &self.scene.world;
        for entry in world.activity.iter().rev().take_while(|entry| Some(entry.number) > seen) {
            let Some((source, id)) =
                world.sources.iter().position(|source| source.name == entry.source).zip(entry.change.id.as_ref())
            else {
                continue;
            };
            for picture in [world, &old.world].into_iter().filter_map(|world| world.picture(source)) {
                let place = picture.estate.machine(id).map(|machine| picture.estate.place_of(machine));
                for (zone, pool) in place
                    .into_iter()
                    .flat_map(|place| picture.grid.cells_at(place))
                    .map(|cell| picture.grid.names(cell))
                {
                    self.changed.insert((source, zone.clone(), pool.clone()), until);
                }
            }
        }
    }

    /// A paste goes only into a line of text. It never acts as keys.
    fn paste(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Filter(input) => {
                input.paste(text);
                self.refilter();
            }
            Mode::Query(query) => {
                query.input.paste(text.trim_end_matches(['\r', '\n']));
                self.ask();
            }
            Mode::Confirm(confirm) => confirm.paste(text),
            _ => self.say("to paste a query, press p first"),
        }
    }

    fn press(&mut self, key: KeyEvent) -> Vec<Effect> {
        self.flash = None;
        let interrupts = control(key) == Some('c');
        let closes = interrupts || key.code == KeyCode::Esc;
        match &mut self.mode {
            _ if control(key) == Some('z') => return vec![Effect::Suspend],
            Mode::Query(_) => return self.press_in_query(key, closes),
            Mode::Filter(input) => {
                match key.code {
                    _ if closes => **input = super::input::Input::new(""),
                    KeyCode::Enter | KeyCode::Up | KeyCode::Down => {}
                    _ => input.press(key),
                }
                self.refilter();
                if closes || matches!(key.code, KeyCode::Enter | KeyCode::Up | KeyCode::Down) {
                    self.mode = Mode::Browse;
                }
            }
            Mode::Planning { .. } | Mode::Confirm(_) if closes => self.close_dialog(),
            Mode::Planning { .. } => {}
            Mode::Confirm(confirm) => match confirm.press(key, self.now) {
                Reply::Undecided => {}
                Reply::Declined => self.close_dialog(),
                Reply::Copy(command) => return self.copy(command),
                Reply::Armed(pause) => return vec![Effect::TickIn(pause)],
            },
            Mode::Running(run) => match Action::of(key) {
                Some(Action::Move(motion)) => run.scroll.shift(motion, self.size),
                _ if run.has_unsent() && closes => return vec![Effect::Cancel],
                Some(Action::Open) if run.is_new(self.now) => {}
                Some(Action::Open | Action::Back | Action::Quit) if !run.has_unsent() => self.mode = Mode::Browse,
                _ if interrupts => self.mode = Mode::Browse,
                _ => {}
            },
            _ if interrupts => return vec![Effect::Quit],
            _ => return Action::of(key).map(|action| self.act(action)).unwrap_or_default(),
        }
        Vec::new()
    }

    fn start_confirmed(&mut self) -> Option<Effect> {
        let Mode::Confirm(confirm) = &mut self.mode else { return None };
        let confirmed = confirm.settle(self.now)?;
        for item in confirmed.plan().items() {
            self.marks.remove(&item.target);
        }
        self.mode = Mode::Running(Box::new(Run::new(confirmed.plan().clone(), self.now)));
        Some(Effect::Run(self.ticket, confirmed))
    }

    fn close_dialog(&mut self) {
        self.mode = Mode::Browse;
        self.say("nothing was sent");
    }

    fn refilter(&mut self) {
        let Mode::Filter(input) = &self.mode else { return };
        if input.text().trim() != self.list().filter.text {
            self.list_mut().filter = Filter::new(input.text());
            self.relist();
        }
    }

    pub fn filter_machines(&mut self, text: &str) {
        self.view = View::Machines;
        self.list_mut().filter = Filter::new(text);
        self.select_first();
        self.relist();
    }
}
