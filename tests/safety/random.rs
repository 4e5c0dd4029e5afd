//! Random keys, pastes and changes never write to a machine that was not in a confirmed plan.

use std::collections::HashMap;

use fastrand::Rng;
use placewatch::actions::{Plan, Verb};
use placewatch::sim::SimulatedCloud;
use placewatch::sim::maas::{Machine, Status};
use placewatch::ui::Message;

use crate::clouds::{Maas, id, maas, metal, of_juju, vm};
use crate::operator::Operator;
use crate::random_keys::{Judge, press_random_keys};
use crate::rig::Rig;

const SEEDS: u64 = 6;
const STEPS: usize = 200;

/// Each machine as the server has it, and how often it has been allocated anew.
type Truth = HashMap<String, (Machine, usize)>;

struct Releases {
    seed: u64,
    maas: Maas,
    allocations: HashMap<String, usize>,
    /// The machines as they were when the last plan was asked for.
    planned: Truth,
    /// Each entry allows one write.
    confirmed: HashMap<String, Verb>,
    writes: usize,
}

impl Releases {
    fn truth(&self) -> Truth {
        let entry = |it: &Machine| (it.id.clone(), (it.clone(), self.allocations.get(&it.id).copied().unwrap_or(0)));
        self.maas.edit(|state| state.machines.iter().map(entry).collect())
    }
}

impl Judge for Releases {
    const KEYS: &str = "xxxxxrrrffjjjjkkn   au2233yyY\r\r\x1b\x1b\x1b\t\x7f\x03\x05/psSzgG1";
    const SEQUENCES: &[&str] = &["\x1b\x1b2jx", "\x1b\x1b2jjf", "\x1b\x1b3 j x", "\x1b\x1b2ar"];

    async fn send(&mut self, operator: &mut Operator, after_ms: i64, message: Message) {
        let before = self.truth();
        operator.send(after_ms, message).await;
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

    fn confirm(&mut self, plan: &Plan) {
        self.confirmed = plan.items().iter().map(|item| (item.target.id.to_string(), plan.request.verb)).collect();
    }

    fn change_cloud(&mut self, rng: &mut Rng, plan: Option<&Plan>) {
        let in_plan = plan.and_then(|plan| rng.choice(plan.items()));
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

    fn forget_requests(&self) {
        self.maas.forget();
    }
}

#[tokio::test]
async fn no_write_goes_to_a_machine_that_was_not_in_a_confirmed_plan() {
    let mut writes = 0;
    for seed in 0..SEEDS {
        let maas = maas(3).await;
        let operator = Operator::at(Rig::with_juju(&maas).await).await;
        let (allocations, planned, confirmed) = Default::default();
        let mut judge = Releases { seed, maas, allocations, planned, confirmed, writes: 0 };
        press_random_keys(&mut judge, operator, seed, STEPS).await;
        writes += judge.writes;
    }
    assert!(writes >= 10, "only {writes} writes happened, which shows little");
}
