//! Random keys, pastes and changes never write to a machine that was not in a confirmed plan.

use std::collections::HashMap;

use fastrand::Rng;
use placewatch::actions::{Challenge, Verb};
use placewatch::sim::SimulatedCloud;
use placewatch::sim::maas::{Machine, Status};
use placewatch::ui::Message;
use ratatui::layout::Size;

use crate::clouds::{Maas, id, maas, metal, of_juju, vm};
use crate::operator::{Operator, ROOMY};
use crate::rig::{Rig, answer};
use crate::support::key;

const SEEDS: u64 = 6;
const STEPS: usize = 200;
const KEYS: &str = "xxxxxrrrffjjjjkkn   au2233yyY\r\r\x1b\x1b\x1b\t\x7f\x03\x05/psSzgG1";
const GAPS_MS: [i64; 8] = [1, 1, 30, 200, 800, 800, 800, 800];

/// Each machine as the server has it, and how often it has been allocated anew.
type Truth = HashMap<String, (Machine, usize)>;

/// The test's own idea of what has been confirmed, from the screen and the keys alone.
struct Trial {
    seed: u64,
    rng: Rng,
    maas: Maas,
    operator: Operator,
    allocations: HashMap<String, usize>,
    /// The machines as they were when the last plan was asked for.
    planned: Truth,
    /// The keys, never the pastes, since the last plan came up.
    typed: String,
    since_key_ms: i64,
    /// Each entry allows one write.
    confirmed: HashMap<String, Verb>,
    writes: usize,
}

impl Trial {
    fn truth(&self) -> Truth {
        let entry = |it: &Machine| (it.id.clone(), (it.clone(), self.allocations.get(&it.id).copied().unwrap_or(0)));
        self.maas.edit(|state| state.machines.iter().map(entry).collect())
    }

    async fn send(&mut self, after_ms: i64, message: Message) {
        let before = self.truth();
        self.since_key_ms = if matches!(message, Message::Key(_)) { 0 } else { self.since_key_ms + after_ms };
        self.operator.send(after_ms, message).await;
        let (seed, requests) = (self.seed, self.maas.requests());
        for write in requests.iter().filter(|request| request.is_write()) {
            let id = write.param("nodes").unwrap_or_else(|| write.path.split('/').nth_back(1).unwrap());
            let verb = if write.param("op") == Some("release") { Verb::Release } else { Verb::Relabel };
            assert_eq!(self.confirmed.remove(id), Some(verb), "seed {seed}: {write} was not confirmed");
            assert_eq!(before[id], self.planned[id], "seed {seed}: {write} came after a change");
            let is_protected = ["id-lxd-1", "id-controller"].contains(&id) || before[id].0.status == Status::BROKEN;
            assert!(!before[id].0.locked && (verb == Verb::Relabel || !is_protected), "seed {seed}: {write}");
            self.writes += 1;
        }
        if !requests.is_empty() {
            self.confirmed.clear();
            self.planned = before;
        }
        self.maas.forget();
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
                self.confirmed =
                    plan.items().iter().map(|item| (item.target.id.to_string(), plan.request.verb)).collect();
            }
        }
        self.typed.push(letter);
        self.send(after_ms, Message::Key(key(letter))).await;
    }

    fn change_estate(&mut self) {
        let rng = &mut self.rng;
        let in_plan = self.operator.plan.as_ref().and_then(|plan| rng.choice(plan.items()));
        let number = rng.usize(100..100_000);
        self.maas.edit(|state| {
            let in_plan = in_plan.and_then(|item| state.machine(&item.target.id)).filter(|_| rng.u8(..4) > 0);
            let machine = in_plan.or(rng.choice(&state.machines)).unwrap().clone();
            let name = format!("new-{number}");
            match rng.u8(..9) {
                0 => drop(state.lock(&machine.id, !machine.locked)),
                1 => drop(state.relabel(&machine.id, "west", "dev")),
                2 => drop(state.add(vm(&name, "lxd-1").composed().deployed("capi"))),
                3 => drop(state.ago(10, |state| state.add(of_juju(metal(&name).allocated("juju"), number)))),
                _ if machine.id == id("lxd-1") => {}
                4 => drop(state.remove(&machine.id)),
                _ => {
                    *self.allocations.entry(machine.id.clone()).or_default() += 1;
                    let owner = machine.owner.clone().filter(|_| rng.u8(..4) > 0).unwrap_or("bob".into());
                    state.release(&machine.id);
                    state.allocate(&machine.id, &owner);
                    // Where the owner is the same, only the events tell.
                    if let Some(taken) = state.machine_mut(&machine.id) {
                        *taken = Machine { owner: Some(owner), ..machine };
                    }
                }
            }
        });
    }

    async fn step(&mut self) {
        let gap = self.rng.choice(GAPS_MS).unwrap();
        let plan = self.operator.plan.as_ref().filter(|plan| plan.challenge().is_some());
        let right = plan.map_or("y\r".into(), |plan| answer(plan) + if answer(plan) == "y" { "" } else { "\r" });
        match self.rng.u8(..40) {
            0..8 => {
                // Time to read the plan, in which the cloud may move on.
                self.send(1000, Message::Tick).await;
                if self.rng.u8(..3) == 0 {
                    self.change_estate();
                }
                for letter in right.chars() {
                    self.press(gap, letter).await;
                }
                self.send(200, Message::Tick).await;
            }
            8..10 => self.send(gap, Message::Paste(right)).await,
            10..12 => self.send(gap, Message::Tick).await,
            12..14 => self.change_estate(),
            14 => {
                self.operator.poll().await;
                self.maas.forget();
            }
            15 => {
                self.operator
                    .resize(self.rng.choice([ROOMY, ROOMY, Size::new(80, 24), Size::new(20, 6)]).unwrap())
                    .await
            }
            16..22 => {
                for letter in
                    self.rng.choice(["\x1b\x1b2jx", "\x1b\x1b2jjf", "\x1b\x1b3 j x", "\x1b\x1b2ar"]).unwrap().chars()
                {
                    self.press(800, letter).await;
                }
            }
            _ => {
                let letter = self.rng.choice(KEYS.as_bytes()).unwrap();
                self.press(gap, char::from(*letter)).await;
            }
        }
        if self.rng.u8(..4) > 0 && self.operator.deliver() {
            self.typed.clear();
        }
    }
}

#[tokio::test]
async fn no_write_goes_to_a_machine_that_was_not_in_a_confirmed_plan() {
    let mut writes = 0;
    for seed in 0..SEEDS {
        let maas = maas(3).await;
        let operator = Operator::at(Rig::with_juju(&maas).await).await;
        let (allocations, planned, typed, since_key_ms, confirmed) = Default::default();
        let rng = Rng::with_seed(seed);
        let mut trial =
            Trial { seed, rng, maas, operator, allocations, planned, typed, since_key_ms, confirmed, writes: 0 };
        for _ in 0..STEPS {
            trial.step().await;
        }
        writes += trial.writes;
    }
    assert!(writes >= 10, "only {writes} writes happened, which shows little");
}
