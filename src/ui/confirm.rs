//! The confirmation of a plan, and the run that follows.

use std::cell::Cell;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::input::Input;
use super::keys::control;
use super::scroll::Scroll;
use crate::actions::{Authority, Challenge, Confirmed, Options, Plan, Stage, Verb};
use crate::cloud::Erase;
use crate::estate::Text;

/// Keys that come sooner were typed before the plan could be read.
const READING_TIME: SignedDuration = SignedDuration::from_millis(400);
/// A terminal without bracketed paste sends a paste as keys that follow each other faster than this.
const PASTE_GAP: SignedDuration = SignedDuration::from_millis(25);
/// A confirming key waits this long for a sign that it was pasted or held: more than a slow key's repeat.
const QUIET: SignedDuration = SignedDuration::from_millis(120);
/// A held key repeats within this.
const REPEAT_GAP: SignedDuration = SignedDuration::from_millis(700);
/// A confirmation left on screen for longer is no longer about the machine as it is.
const PLAN_LASTS: SignedDuration = SignedDuration::from_mins(15);
const PAGE_LINES: isize = 10;

pub struct Confirm {
    pub plan: Plan,
    pub made: Timestamp,
    pub answer: Input,
    pub comment: Input,
    pub in_comment: bool,
    pub erase: Option<Erase>,
    pub remark: Option<&'static str>,
    pub scroll: Scroll,
    /// Whether the last frame had room for the plan. What cannot be read cannot be confirmed.
    pub fits_on_screen: Cell<bool>,
    last_key: Option<(KeyCode, Timestamp)>,
    /// Held for a moment: if another key follows at once, the confirming key was part of a paste.
    pending: Option<Confirmed>,
}

pub enum Reply {
    Undecided,
    Declined,
    Copy(String),
    /// Ask `settle` again after this long.
    Pending(Duration),
}

impl Confirm {
    pub fn new(plan: Plan, now: Timestamp) -> Confirm {
        Confirm {
            plan,
            made: now,
            answer: Input::new(""),
            comment: Input::new(""),
            in_comment: false,
            erase: None,
            remark: None,
            scroll: Scroll::default(),
            fits_on_screen: Cell::new(false),
            last_key: None,
            pending: None,
        }
    }

    /// A comment and erasing are MAAS's alone.
    pub fn has_options(&self) -> bool {
        self.plan.verb == Verb::Release && self.plan.items().iter().any(|item| item.machine.maas().is_some())
    }

    pub fn commands(&self) -> String {
        self.plan.items().iter().filter_map(|item| item.command.as_ref()).join("\n")
    }

    pub fn paste(&mut self, text: &str) {
        self.pending = None;
        if self.in_comment {
            self.comment.paste(text)
        } else {
            self.remark = Some("A paste confirms nothing: type it.")
        }
    }

    pub fn press(&mut self, key: KeyEvent, now: Timestamp) -> Reply {
        let last = self.last_key.replace((key.code, now));
        let deliberate = last.is_none_or(|(code, time)| {
            now.duration_since(time) >= if code == key.code { REPEAT_GAP } else { PASTE_GAP }
        });
        if self.pending.take().is_some() {
            return self.refuse_haste();
        }
        if now.duration_since(self.made) < READING_TIME {
            return Reply::Undecided;
        }
        self.remark = None;

        match (key.code, control(key), self.plan.challenge()) {
            (KeyCode::Up, ..) => self.scroll.by(-1),
            (KeyCode::Down, ..) => self.scroll.by(1),
            (KeyCode::PageUp, ..) => self.scroll.by(-PAGE_LINES),
            (KeyCode::PageDown, ..) => self.scroll.by(PAGE_LINES),
            (_, Some('y'), _) if !self.commands().is_empty() => return Reply::Copy(self.commands()),
            (KeyCode::Char(choice @ ('1' | '2')), None, None) if self.plan.needs_choice() && deliberate => {
                self.plan.choose(if choice == '1' { Authority::Record } else { Authority::Machine });
                self.made = now;
            }
            (KeyCode::Enter | KeyCode::Char('q'), _, None) => return Reply::Declined,
            (_, _, None) => {}
            (_, Some('e'), _) if self.has_options() => {
                self.erase = match self.erase {
                    None => Some(Erase::Quick),
                    Some(Erase::Quick) => Some(Erase::Secure),
                    Some(Erase::Secure) => Some(Erase::Full),
                    Some(Erase::Full) => None,
                };
            }
            (KeyCode::Tab | KeyCode::BackTab, ..) => self.in_comment = !self.in_comment && self.has_options(),
            (KeyCode::Enter, ..) if self.in_comment => self.in_comment = false,
            _ if self.in_comment => self.comment.press(key),
            (KeyCode::Char('y' | 'Y'), None, Some(Challenge::Yes)) => return self.submit("y".into(), deliberate, now),
            (KeyCode::Enter | KeyCode::Char('n' | 'N' | 'q'), _, Some(Challenge::Yes)) => return Reply::Declined,
            (_, _, Some(Challenge::Yes)) => {}
            (KeyCode::Enter, ..) if self.answer.text().is_empty() => return Reply::Declined,
            (KeyCode::Enter, ..) => return self.submit(self.answer.text().into(), deliberate, now),
            _ => self.answer.press(key),
        }
        Reply::Undecided
    }

    fn submit(&mut self, answer: String, deliberate: bool, now: Timestamp) -> Reply {
        let options = Options { comment: Text::from(self.comment.text().trim()).filled(), erase: self.erase };
        self.remark = Some(match self.plan.confirm(&answer, options) {
            _ if !self.fits_on_screen.get() => "The window is too small to show the plan.",
            _ if now.duration_since(self.made) > PLAN_LASTS => "This plan is too old: press esc and plan again.",
            None => "That is not what it asks for.",
            Some(_) if !deliberate => return self.refuse_haste(),
            Some(confirmed) => {
                self.pending = Some(confirmed);
                return Reply::Pending((QUIET + PASTE_GAP).unsigned_abs());
            }
        });
        Reply::Undecided
    }

    fn refuse_haste(&mut self) -> Reply {
        self.remark = Some("Pasted or repeated keys confirm nothing: press the key on its own.");
        Reply::Undecided
    }

    /// The confirmation, once no key has followed it.
    pub fn settle(&mut self, now: Timestamp) -> Option<Confirmed> {
        let quiet = self.last_key.is_some_and(|(_, time)| now.duration_since(time) >= QUIET);
        self.pending.take_if(|_| quiet)
    }
}

pub struct Run {
    pub plan: Plan,
    /// In the order of the plan's items.
    pub stages: Vec<Stage>,
    pub scroll: Scroll,
    started: Timestamp,
}

impl Run {
    pub fn new(plan: Plan, now: Timestamp) -> Run {
        Run { stages: vec![Stage::Waiting; plan.items().len()], plan, scroll: Scroll::default(), started: now }
    }

    pub fn advance(&mut self, position: usize, stage: Stage) {
        if let Some(slot) = self.stages.get_mut(position) {
            *slot = stage;
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage, Stage::Waiting | Stage::Checking))
    }

    pub fn ended(&self) -> usize {
        self.stages.iter().filter(|stage| matches!(stage, Stage::Ended(_))).count()
    }

    /// So that the Enter that confirmed, if held, does not close the results too.
    pub fn is_new(&self, now: Timestamp) -> bool {
        now.duration_since(self.started) < REPEAT_GAP
    }
}
