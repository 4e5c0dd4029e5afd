//! Someone who presses keys and pastes at random, while the cloud changes.

use fastrand::Rng;
use placewatch::actions::{Challenge, Plan};
use placewatch::ui::Message;
use ratatui::layout::Size;

use crate::operator::{Operator, ROOMY};
use crate::rig::answer;
use crate::support::key;

const GAPS_MS: [i64; 8] = [1, 1, 30, 200, 800, 800, 800, 800];

/// A cloud, and the test's own idea of which writes to it have been confirmed.
pub trait Judge {
    const KEYS: &str;
    /// Keys that lead to a plan.
    const SEQUENCES: &[&str];

    /// Sends the message, and checks each write that follows.
    async fn send(&mut self, operator: &mut Operator, after_ms: i64, message: Message);
    fn confirm(&mut self, plan: &Plan);
    fn change_cloud(&mut self, rng: &mut Rng, plan: Option<&Plan>);
    fn forget_requests(&self);
}

struct Trial<'a, J> {
    judge: &'a mut J,
    operator: Operator,
    rng: Rng,
    /// The keys, never the pastes, since the last plan came up.
    typed: String,
    since_key_ms: i64,
}

pub async fn press_random_keys(judge: &mut impl Judge, operator: Operator, seed: u64, steps: usize) {
    let mut trial = Trial { judge, operator, rng: Rng::with_seed(seed), typed: String::new(), since_key_ms: 0 };
    for _ in 0..steps {
        trial.step().await;
    }
}

impl<J: Judge> Trial<'_, J> {
    async fn send(&mut self, after_ms: i64, message: Message) {
        self.since_key_ms = if matches!(message, Message::Key(_)) { 0 } else { self.since_key_ms + after_ms };
        self.judge.send(&mut self.operator, after_ms, message).await;
    }

    async fn press(&mut self, after_ms: i64, letter: char) {
        if let Some(plan) = self.operator.plan.clone().filter(|_| self.since_key_ms + after_ms > 10) {
            let mut typed = self.typed.chars();
            let meets = match plan.challenge() {
                Some(Challenge::Yes) => "yY".contains(letter),
                Some(Challenge::Type(words)) => letter == '\r' && words.chars().all(|it| typed.any(|key| key == it)),
                None => false,
            };
            if meets && self.operator.screen().contains(&plan.question()) {
                self.judge.confirm(&plan);
            }
        }
        self.typed.push(letter);
        self.send(after_ms, Message::Key(key(letter))).await;
    }

    fn change_cloud(&mut self) {
        self.judge.change_cloud(&mut self.rng, self.operator.plan.as_ref());
    }

    async fn step(&mut self) {
        let gap = self.rng.choice(GAPS_MS).unwrap();
        let plan = self.operator.plan.as_ref().filter(|plan| plan.challenge().is_some());
        let right = plan.map_or("y\r".into(), |plan| answer(plan) + if answer(plan) == "y" { "" } else { "\r" });
        match self.rng.u8(..40) {
            0..10 => {
                // Time to read the plan, in which the cloud may move on.
                self.send(1000, Message::Tick).await;
                if self.rng.u8(..3) == 0 {
                    self.change_cloud();
                }
                for letter in right.chars() {
                    self.press(gap, letter).await;
                }
                self.send(200, Message::Tick).await;
            }
            10..12 => self.send(gap, Message::Paste(right)).await,
            12..14 => self.send(gap, Message::Tick).await,
            14..16 => self.change_cloud(),
            16 => {
                self.operator.poll().await;
                self.judge.forget_requests();
            }
            17 => {
                let size = self.rng.choice([ROOMY, ROOMY, Size::new(80, 24), Size::new(20, 6)]).unwrap();
                self.operator.resize(size).await
            }
            18..28 => {
                for letter in self.rng.choice(J::SEQUENCES).unwrap().chars() {
                    self.press(800, letter).await;
                }
            }
            _ => {
                let letter = self.rng.choice(J::KEYS.as_bytes()).unwrap();
                self.press(gap, char::from(*letter)).await;
            }
        }
        if self.rng.u8(..4) > 0 && self.operator.deliver() {
            self.typed.clear();
        }
    }
}
