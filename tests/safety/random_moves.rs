//! Random keys, pastes and changes never move a server or switch a host, except as a confirmed plan said.

use std::collections::HashMap;

use fastrand::Rng;
use placewatch::actions::Challenge;
use placewatch::ui::Message;

use crate::clouds::{Nova, nova, server};
use crate::operator::Operator;
use crate::rig::{Rig, answer};
use crate::support::key;

const SEEDS: u64 = 4;
const STEPS: usize = 150;
const KEYS: &str = "mmmmDDEEffjjjjkkn  au1238yY\r\r\x1b\x1b\x1b\t\x12";
const SEQUENCES: [&str; 6] =
    ["\x1b\x1b3jm", "\x1b\x1b2jf", "\x1b\x1b3 j m", "\x1b\x1b8jD", "\x1b\x1b8gD", "\x1b\x1b8gE"];
const GAPS_MS: [i64; 6] = [1, 30, 200, 800, 800, 800];

struct Trial {
    seed: u64,
    rng: Rng,
    nova: Nova,
    operator: Operator,
    /// The keys, never the pastes, since the last plan came up.
    typed: String,
    /// By the id in a write's path: the host that a server may go to, or `None` for a service.
    confirmed: HashMap<String, Option<String>>,
    moves: usize,
    switches: usize,
}

impl Trial {
    async fn send(&mut self, after_ms: i64, message: Message) {
        let known = self.nova.edit(|cloud| cloud.migrations.len());
        self.operator.send(after_ms, message).await;
        let (seed, begun) = (self.seed, self.nova.edit(|cloud| cloud.migrations[known..].to_vec()));
        for write in self.nova.writes() {
            let id = write.path.trim_end_matches("/action").rsplit('/').next().unwrap();
            assert!(self.confirmed.contains_key(id), "seed {seed}: {write} was not confirmed");
            self.switches += usize::from(write.method == "PUT");
        }
        for migration in begun {
            assert_eq!(self.confirmed.remove(&migration.server), Some(Some(migration.to)), "seed {seed}");
            self.moves += 1;
        }
        if !self.nova.requests().is_empty() {
            self.confirmed.clear();
        }
        self.nova.forget();
    }

    async fn press(&mut self, after_ms: i64, letter: char) {
        if let Some(plan) = self.operator.plan.clone() {
            let mut typed = self.typed.chars();
            let meets = match plan.challenge() {
                Some(Challenge::Yes) => "yY".contains(letter),
                Some(Challenge::Type(words)) => letter == '\r' && words.chars().all(|it| typed.any(|key| key == it)),
                None => false,
            };
            if meets && self.operator.screen().contains(&plan.question()) {
                let servers = plan
                    .items()
                    .iter()
                    .map(|it| (it.target.id.to_string(), it.operation.route().map(|it| it.1.to_string())));
                let service = |name: &str| self.nova.edit(|cloud| cloud.hosts[name].service_id.clone());
                self.confirmed = servers.chain(plan.hosts().iter().map(|it| (service(&it.host.name), None))).collect();
            }
        }
        self.typed.push(letter);
        self.send(after_ms, Message::Key(key(letter))).await;
    }

    fn change_cloud(&mut self) {
        let rng = &mut self.rng;
        self.nova.edit(|cloud| {
            let (id, host) =
                (rng.choice(&cloud.servers).unwrap().id.clone(), rng.choice(cloud.hosts.keys()).unwrap().clone());
            match rng.u8(..6) {
                0 => cloud.set_status(&id, rng.choice(["SHUTOFF", "ACTIVE", "SUSPENDED"]).unwrap()),
                1 => cloud.migrate(&id, &host),
                2 => cloud.disable(&host, Some("by hand")),
                3 | 4 => cloud.disable(&host, None),
                _ => {
                    cloud.boot(server(&format!("new-{}", rng.u32(..))).on(&host));
                    Some(())
                }
            }
        });
    }

    async fn step(&mut self) {
        let gap = self.rng.choice(GAPS_MS).unwrap();
        let plan = self.operator.plan.as_ref().filter(|plan| plan.challenge().is_some());
        let right = plan.map_or("y\r".into(), |plan| answer(plan) + if answer(plan) == "y" { "" } else { "\r" });
        match self.rng.u8(..30) {
            0..8 => {
                self.send(1000, Message::Tick).await;
                if self.rng.u8(..3) == 0 {
                    self.change_cloud();
                }
                for letter in right.chars() {
                    self.press(gap, letter).await;
                }
                self.send(200, Message::Tick).await;
            }
            8..10 => self.send(gap, Message::Paste(right)).await,
            10..12 => self.change_cloud(),
            12..20 => {
                for letter in self.rng.choice(SEQUENCES).unwrap().chars() {
                    self.press(800, letter).await;
                }
            }
            _ => {
                let letter = self.rng.choice(KEYS.as_bytes()).unwrap();
                self.press(gap, char::from(*letter)).await;
            }
        }
        if self.operator.deliver() {
            self.typed.clear();
        }
    }
}

#[tokio::test]
async fn no_server_moves_and_no_host_is_switched_except_as_confirmed() {
    let (mut moves, mut switches) = (0, 0);
    for seed in 0..SEEDS {
        let nova = nova().await;
        let operator = Operator::at(Rig::on([nova.source("cloud")]).await).await;
        let (typed, confirmed, rng) = (String::new(), HashMap::new(), Rng::with_seed(seed));
        let mut trial = Trial { seed, rng, nova, operator, typed, confirmed, moves: 0, switches: 0 };
        for _ in 0..STEPS {
            trial.step().await;
        }
        (moves, switches) = (moves + trial.moves, switches + trial.switches);
    }
    assert!(moves >= 10 && switches >= 3, "only {moves} moves and {switches} switches happened, which shows little");
}
