//! The demo's rollout, a second at a time.
//!
//! CI takes the last Ready machines of pool `dev`, and MAAS composes the next runner on a `prod` host. Someone releases
//! it, and its replacement lands there too. Meanwhile, and for ever after, short jobs come and go in both clouds.

use super::{cloud_a, exports};
use crate::sim::maas::{Machine, Status};
use crate::sim::openstack::Server;
use crate::sim::{MaasState, OpenStackState, Sim, SimulatedCloud, ids};

const RUNNERS_ASKED_AT: [u64; 5] = [2, 8, 14, 20, 26];
const RUNNER_RELEASED_AT: u64 = 48;
const REPLACEMENT_DELAY: u64 = 5;
const FIRST_JOB_AT: u64 = 60;
const JOB_EVERY: u64 = 25;
const JOB_LIFE: u64 = 70;
const BUILD_EVERY: u64 = 14;
const BUILD_LIFE: u64 = 60;
/// Past those of the estate at the start.
const FIRST_PET_NAME: usize = 100;

pub struct Script {
    maas: Sim<MaasState>,
    openstack: Sim<OpenStackState>,
    second: u64,
    agenda: Vec<(u64, Step)>,
    /// System ids, the newest last.
    runners: Vec<String>,
    last_number: usize,
}

/// Each step looks before it acts, since the user may have released the machine.
enum Step {
    AddRunner,
    ReleaseNewestRunner,
    StartJob,
    EndJob(String),
    Advance(String),
    StartBuild,
    Activate(String),
    EndBuild(String),
}

impl Script {
    pub(super) fn new(maas: Sim<MaasState>, openstack: Sim<OpenStackState>) -> Script {
        let mut agenda = Vec::from(RUNNERS_ASKED_AT.map(|second| (second, Step::AddRunner)));
        agenda.extend([
            (RUNNER_RELEASED_AT, Step::ReleaseNewestRunner),
            (FIRST_JOB_AT, Step::StartJob),
            (3, Step::StartBuild),
        ]);
        maas.edit(|state| {
            let moving = state.machines.iter().filter(|machine| next_status(machine.status).is_some());
            agenda.extend((1..).step_by(2).zip(moving.map(|machine| Step::Advance(machine.id.clone()))));
        });
        Script { maas, openstack, second: 0, agenda, runners: Vec::new(), last_number: 1 }
    }

    /// Plays the next second.
    pub fn tick(&mut self) {
        self.second += 1;
        let (maas, openstack) = (self.maas.clone(), self.openstack.clone());
        let due: Vec<_> = self.agenda.extract_if(.., |(second, _)| *second <= self.second).collect();
        maas.edit(|dc1| {
            self.replace_lost_runners(dc1);
            for (_, step) in due {
                openstack.edit(|cloud_a| self.take(step, dc1, cloud_a));
            }
        });
    }

    fn take(&mut self, step: Step, dc1: &mut MaasState, cloud_a: &mut OpenStackState) -> Option<()> {
        match step {
            Step::AddRunner => {
                let id = ready_in(dc1, "dev").unwrap_or_else(|| self.compose_runner(dc1));
                self.runners.push(id.clone());
                self.acquire(dc1, &id, exports::RUNNER_MODEL)
            }
            Step::ReleaseNewestRunner => self.release(dc1, self.runners.last()?.clone()),
            Step::StartJob => {
                self.plan(JOB_EVERY, Step::StartJob);
                let id = ready_in(dc1, if self.second.is_multiple_of(2) { "prod" } else { "default" })?;
                self.plan(JOB_LIFE, Step::EndJob(id.clone()));
                self.acquire(dc1, &id, "batch")
            }
            Step::EndJob(id) => self.release(dc1, id),
            Step::Advance(id) => dc1.finish_release(&id).or_else(|| {
                let (status, seconds) = next_status(dc1.machine(&id)?.status)?;
                self.plan(seconds, Step::Advance(id.clone()));
                dc1.set_status(&id, status)
            }),
            Step::StartBuild => {
                self.plan(BUILD_EVERY, Step::StartBuild);
                let server =
                    Server::new(&format!("build-{}", 4200 + self.second / BUILD_EVERY)).of("ci").status("BUILD");
                let id = cloud_a::schedule(cloud_a, server, "m1.large")?;
                self.plan(6, Step::Activate(id.clone()));
                self.plan(BUILD_LIFE, Step::EndBuild(id));
                Some(())
            }
            Step::Activate(id) => cloud_a.update(&id, |server| server.status = "ACTIVE".into()),
            Step::EndBuild(id) => cloud_a.delete(&id),
        }
    }

    fn plan(&mut self, seconds: u64, step: Step) {
        self.agenda.push((self.second + seconds, step));
    }

    fn replace_lost_runners(&mut self, dc1: &MaasState) {
        let is_lost = |id: &mut String| dc1.machine(id).is_none_or(|machine| machine.owner.is_none());
        for _ in 0..self.runners.extract_if(.., is_lost).count() {
            self.plan(REPLACEMENT_DELAY, Step::AddRunner);
        }
    }

    /// The `dev` host of zone `east` is full, and MAAS does not mind the pool.
    fn compose_runner(&self, dc1: &mut MaasState) -> String {
        dc1.add(Machine::vm(&ids::pet_name(FIRST_PET_NAME + self.last_number), "lxd-east-1").size(4, 8).composed())
    }

    fn acquire(&mut self, dc1: &mut MaasState, id: &str, model: &str) -> Option<()> {
        self.last_number += 1;
        self.plan(3, Step::Advance(id.into()));
        let machine = dc1.machine_mut(id)?;
        *machine = exports::juju_marks(machine.clone(), model, self.last_number);
        dc1.allocate(id, "juju")
    }

    fn release(&mut self, dc1: &mut MaasState, id: String) -> Option<()> {
        dc1.machine(&id).filter(|machine| machine.status == Status::DEPLOYED)?;
        self.plan(2, Step::Advance(id.clone()));
        dc1.start_release(&id, "juju", "", false)
    }
}

/// The smallest, as MAAS picks.
fn ready_in(dc1: &MaasState, pool: &str) -> Option<String> {
    let ready = dc1.machines.iter().filter(|machine| machine.status == Status::READY && machine.pool == pool);
    ready.min_by_key(|machine| machine.cores + machine.memory_mib / 1024).map(|machine| machine.id.clone())
}

/// Where a machine goes by itself, and for how many seconds it stays there.
fn next_status(status: Status) -> Option<(Status, u64)> {
    match status {
        Status::COMMISSIONING => Some((Status::TESTING, 12)),
        Status::TESTING => Some((Status::READY, 0)),
        Status::ALLOCATED => Some((Status::DEPLOYING, 9)),
        Status::DEPLOYING => Some((Status::DEPLOYED, 0)),
        _ => None,
    }
}
