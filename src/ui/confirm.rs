//! The confirmation of a plan. Only a key that is pressed on its own, after the plan could be read, confirms it.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent};

use jiff::{SignedDuration, Timestamp};

use super::input::Input;
use super::keys::control;
use super::scroll::Scroll;
use crate::actions::{Authority, Challenge, Confirmed, Options, Plan, PlanRequest, Verb};
use crate::cloud::Erase;
use crate::estate::Text;

/// Keys in the first moments are ignored, because they were typed before the plan could be read.
const READING_TIME: SignedDuration = SignedDuration::from_millis(400);
/// A terminal without bracketed paste sends a paste as keys that follow each other faster than this.
const PASTE_GAP: SignedDuration = SignedDuration::from_millis(25);
/// A confirming key counts only if no other key follows within this time. A held key repeats faster.
const QUIET: SignedDuration = SignedDuration::from_millis(120);
/// A key that is held down starts to repeat within this time.
pub const REPEAT_GAP: SignedDuration = SignedDuration::from_millis(700);
/// An older plan cannot be confirmed, because the machine may have changed.
const PLAN_LASTS: SignedDuration = SignedDuration::from_mins(15);
const PAGE_LINES: isize = 10;

pub struct Confirm {
    pub plan: Plan,
    /// How many of its machines are selected but not in the list on screen.
    pub unlisted: usize,
    planned_at: Timestamp,
    pub answer: Input,
    pub comment: Input,
    pub in_comment: bool,
    pub erase: Option<Erase>,
    pub objection: Option<Objection>,
    pub scroll: Scroll,
    /// Whether the window has room for the plan. A plan that cannot be read cannot be confirmed.
    fits_on_screen: bool,
    /// When the plan appeared as it is now.
    shown_at: Timestamp,
    last_key: Option<(KeyCode, Timestamp)>,
    /// The confirmation waits here for `QUIET`. If another key comes first, it is dropped.
    pending: Option<Confirmed>,
}

/// Why an answer did not confirm the plan.
#[derive(Clone, Copy, strum::Display)]
pub enum Objection {
    #[strum(to_string = "Pasted text cannot confirm. Type it.")]
    Pasted,
    #[strum(to_string = "Pasted or repeated keys cannot confirm. Press the key once, on its own.")]
    TooFast,
    #[strum(to_string = "The window is too small to show the plan. Make it larger.")]
    WindowTooSmall,
    #[strum(to_string = "This plan is too old. Press esc and start again.")]
    PlanTooOld,
    #[strum(to_string = "What you typed does not match.")]
    WrongAnswer,
}

pub enum Reply {
    Undecided,
    Declined,
    Copy(String),
    PlanAgain(PlanRequest),
    /// Call `take_confirmed` after this long.
    Pending(Duration),
}

impl Confirm {
    pub fn new(plan: Plan, unlisted: usize, now: Timestamp) -> Confirm {
        Confirm {
            plan,
            unlisted,
            planned_at: now,
            shown_at: now,
            answer: Input::new(""),
            comment: Input::new(""),
            in_comment: false,
            erase: None,
            objection: None,
            scroll: Scroll::default(),
            fits_on_screen: false,
            last_key: None,
            pending: None,
        }
    }

    pub fn set_fits_on_screen(&mut self, fits: bool, now: Timestamp) {
        if fits && !self.fits_on_screen {
            self.shown_at = now;
        }
        self.fits_on_screen = fits;
    }

    /// Whether a comment and disk erasing can be chosen. Only a MAAS release takes them.
    pub fn has_options(&self) -> bool {
        match self.plan.request.verb {
            Verb::Release => self.plan.items().iter().any(|item| item.machine.maas().is_some()),
            Verb::Relabel | Verb::Migrate | Verb::Drain | Verb::Enable => false,
        }
    }

    /// What the comment is called, if the write takes one.
    pub fn comment_word(&self) -> Option<&'static str> {
        let disables = self.plan.request.verb == Verb::Drain && self.plan.hosts_to_switch().next().is_some();
        self.has_options().then_some("comment").or(disables.then_some("reason"))
    }

    /// The same request with the other choice about restarts, if that would change the plan.
    pub fn with_other_restarts(&self) -> Option<PlanRequest> {
        let request = &self.plan.request;
        let differs = request.may_restart || self.plan.refused.iter().any(|it| it.reason.needs_restart());
        differs.then(|| PlanRequest { may_restart: !request.may_restart, ..request.clone() })
    }

    pub fn commands(&self) -> String {
        self.plan.commands().join("\n")
    }

    pub fn paste(&mut self, text: &str) {
        self.pending = None;
        if self.in_comment { self.comment.paste(text) } else { self.objection = Some(Objection::Pasted) }
    }

    pub fn press(&mut self, key: KeyEvent, now: Timestamp) -> Reply {
        let last = self.last_key.replace((key.code, now));
        let deliberate = last.is_none_or(|(code, time)| {
            now.duration_since(time) >= if code == key.code { REPEAT_GAP } else { PASTE_GAP }
        });
        if self.pending.take().is_some() {
            return self.refuse_fast_key();
        }
        if now.duration_since(self.shown_at) < READING_TIME {
            return Reply::Undecided;
        }
        self.objection = None;

        match (key.code, control(key), self.plan.challenge()) {
            (KeyCode::Up, ..) => self.scroll.by(-1),
            (KeyCode::Down, ..) => self.scroll.by(1),
            (KeyCode::PageUp, ..) => self.scroll.by(-PAGE_LINES),
            (KeyCode::PageDown, ..) => self.scroll.by(PAGE_LINES),
            (_, Some('y'), _) if !self.commands().is_empty() => return Reply::Copy(self.commands()),
            (_, Some('r'), _) if let Some(request) = self.with_other_restarts() => return Reply::PlanAgain(request),
            (KeyCode::Char(choice @ ('1' | '2')), None, None) if self.plan.needs_choice() && deliberate => {
                self.plan.choose(if choice == '1' { Authority::Record } else { Authority::Machine });
                self.shown_at = now;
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
            (KeyCode::Tab | KeyCode::BackTab, ..) => {
                self.in_comment = !self.in_comment && self.comment_word().is_some()
            }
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
        self.objection = Some(match self.plan.confirm(&answer, options) {
            _ if !self.fits_on_screen => Objection::WindowTooSmall,
            _ if now.duration_since(self.planned_at) > PLAN_LASTS => Objection::PlanTooOld,
            None => Objection::WrongAnswer,
            Some(_) if !deliberate => return self.refuse_fast_key(),
            Some(confirmed) => {
                self.pending = Some(confirmed);
                return Reply::Pending((QUIET + PASTE_GAP).unsigned_abs());
            }
        });
        Reply::Undecided
    }

    fn refuse_fast_key(&mut self) -> Reply {
        self.objection = Some(Objection::TooFast);
        Reply::Undecided
    }

    /// The confirmation, once no key has followed it.
    pub fn take_confirmed(&mut self, now: Timestamp) -> Option<Confirmed> {
        let quiet = self.last_key.is_some_and(|(_, time)| now.duration_since(time) >= QUIET);
        self.pending.take_if(|_| quiet)
    }
}
