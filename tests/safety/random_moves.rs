//! Random keys, pastes and changes never move a server or switch a host, except as a confirmed plan said.

use std::collections::HashMap;

use fastrand::Rng;
use placewatch::actions::Plan;
use placewatch::ui::Message;

use crate::clouds::{Nova, nova, server};
use crate::operator::Operator;
use crate::random_keys::{Judge, press_random_keys};
use crate::rig::Rig;

const SEEDS: u64 = 4;
const STEPS: usize = 250;

struct Moves {
    seed: u64,
    nova: Nova,
    /// By the id in a write's path: the host that a server may go to, or `None` for a service.
    confirmed: HashMap<String, Option<String>>,
    moves: usize,
    switches: usize,
}

impl Judge for Moves {
    const KEYS: &str = "mmmmDDEEffjjjjkkn  au1238yY\r\r\x1b\x1b\x1b\t\x12";
    const SEQUENCES: &[&str] =
        &["\x1b\x1b3jm", "\x1b\x1b2jf", "\x1b\x1b3 j m", "\x1b\x1b8jD", "\x1b\x1b8gD", "\x1b\x1b8gE"];

    async fn send(&mut self, operator: &mut Operator, after_ms: i64, message: Message) {
        let known = self.nova.edit(|cloud| cloud.migrations.len());
        operator.send(after_ms, message).await;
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

    fn confirm(&mut self, plan: &Plan) {
        let servers =
            plan.items().iter().map(|it| (it.target.id.to_string(), it.operation.route().map(|it| it.1.to_string())));
        let service = |name: &str| self.nova.edit(|cloud| cloud.hosts[name].service_id.clone());
        self.confirmed = servers.chain(plan.hosts().iter().map(|it| (service(&it.host.name), None))).collect();
    }

    fn change_cloud(&mut self, rng: &mut Rng, _: Option<&Plan>) {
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

    fn forget_requests(&self) {
        self.nova.forget();
    }
}

#[tokio::test]
async fn no_server_moves_and_no_host_is_switched_except_as_confirmed() {
    let (mut moves, mut switches) = (0, 0);
    for seed in 0..SEEDS {
        let nova = nova().await;
        let operator = Operator::at(Rig::on([nova.source("cloud")]).await).await;
        let mut judge = Moves { seed, nova, confirmed: HashMap::new(), moves: 0, switches: 0 };
        press_random_keys(&mut judge, operator, seed, STEPS).await;
        (moves, switches) = (moves + judge.moves, switches + judge.switches);
    }
    assert!(moves >= 10 && switches >= 3, "only {moves} moves and {switches} switches happened, which shows little");
}
