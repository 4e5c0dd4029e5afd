//! The sweep. It looks for the changes that leave no event, and remembers which of its requests keep failing.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::{FutureExt, try_join};

use super::api::refuses_filter;
use super::filter::{Filter, POOL, ZONE};
use super::reader::Reader;
use super::sweep_schedule::{Schedule, TARGET_FULL_ROUND, Task};
use crate::cloud::lock::locked;
use crate::cloud::{Error, List};

/// At this size the sweep uses about a quarter of one MAAS worker. With more machines, its rounds get longer instead.
const MOST_MACHINES_AT_FULL_PACE: f64 = 2500.0;
/// After this many failures a task is set aside, so that it does not hold up the others.
const TRIES: u8 = 3;
const MOST_SET_ASIDE: usize = 64;
const RETRY_PAUSE: Duration = Duration::from_secs(20);

pub struct Sweeper {
    reader: Reader,
    state: Mutex<SweepState>,
}

#[derive(Default)]
struct SweepState {
    schedule: Schedule,
    /// With the tries that each has left. No more become due until these are done, so work cannot pile up.
    due: Vec<(Task, u8)>,
    /// The time that has passed since tasks last became due.
    elapsed: Duration,
    /// Tasks that used up their tries, the oldest first. The estate has a gap until they succeed.
    set_aside: VecDeque<(Task, Error)>,
    next_retry_in: Duration,
}

impl Sweeper {
    pub fn new(reader: Reader) -> Sweeper {
        Sweeper { reader, state: Mutex::default() }
    }

    pub async fn sweep(&self, elapsed: Duration) -> Result<(), Error> {
        if !self.reader.mirror().is_whole() {
            return Ok(());
        }
        {
            let mut state = locked(&self.state);
            state.next_retry_in = state.next_retry_in.saturating_sub(elapsed);
            state.elapsed = state.elapsed.saturating_add(elapsed);
        }
        self.run_due().await?;
        self.add_due();
        self.run_due().await?;
        self.retry_set_aside().await;
        Ok(())
    }

    fn add_due(&self) {
        let (mut state, mut mirror) = (locked(&self.state), self.reader.mirror());
        let elapsed = std::mem::take(&mut state.elapsed);
        let slowdown = mirror.machines.rows().count() as f64 / MOST_MACHINES_AT_FULL_PACE;
        let elapsed = if slowdown > 1.0 { elapsed.div_f64(slowdown) } else { elapsed };
        mirror.age_machine_without_id(elapsed, 2 * TARGET_FULL_ROUND);
        state.due = state.schedule.due(elapsed, &mirror).into_iter().map(|task| (task, TRIES)).collect();
    }

    async fn run_due(&self) -> Result<(), Error> {
        let due = locked(&self.state).due.clone();
        let attempt = async |(position, (task, tries)): (usize, (Task, u8))| {
            let outcome = self.run(&task).await;
            let tries_left = if outcome.is_ok() { 0 } else { tries - 1 };
            if let Some((_, tries)) = locked(&self.state).due.get_mut(position) {
                *tries = tries_left;
            }
            if tries_left == 0 {
                self.finish(task, outcome.clone().err());
            }
            outcome
        };
        let waiting = due.into_iter().enumerate().filter(|(_, (_, tries))| *tries > 0);
        self.reader.run_all(waiting.map(|task| attempt(task).boxed()).collect()).await
    }

    /// Stops at the first task that fails again. The gap reports that failure, so it is not returned.
    async fn retry_set_aside(&self) {
        while let Some(task) = self.next_retry() {
            let failure = self.run(&task).await.err();
            if failure.is_some() {
                locked(&self.state).next_retry_in = RETRY_PAUSE;
            }
            self.finish(task, failure);
        }
    }

    fn next_retry(&self) -> Option<Task> {
        let state = locked(&self.state);
        state.set_aside.front().filter(|_| state.next_retry_in.is_zero()).map(|(task, _)| task.clone())
    }

    /// Sets the task aside if it failed, and updates the gaps.
    fn finish(&self, task: Task, failure: Option<Error>) {
        let set_aside = &mut locked(&self.state).set_aside;
        set_aside.retain(|(other, _)| *other != task);
        set_aside.extend(failure.map(|error| (task, error)));
        set_aside.drain(..set_aside.len().saturating_sub(MOST_SET_ASIDE));
        let list = |task: &Task| match task {
            Task::HostsZonesAndPools | Task::Catalog => List::MaasCatalog,
            Task::FindHidden | Task::FindRelabelled(_) | Task::FindUnknown(_) | Task::ReadAgain(_) => List::Machines,
        };
        self.reader.mirror().sweep_failures =
            set_aside.iter().map(|(task, error)| (list(task), error.clone())).collect();
    }

    async fn run(&self, task: &Task) -> Result<(), Error> {
        let reader = &self.reader;
        match task {
            Task::HostsZonesAndPools => {
                try_join!(reader.read_hosts(), reader.read_zones_and_pools(), reader.check_hidden_machine())?;
                if reader.catalog_has_gaps() { reader.read_catalog().await } else { Ok(()) }
            }
            Task::Catalog => {
                let host_machines = reader.mirror().host_machine_ids();
                try_join!(
                    reader.read_version_and_account(),
                    reader.read_catalog(),
                    reader.read_controllers(&host_machines)
                )
                .map(drop)
            }
            Task::FindHidden => reader.find_hidden_machines().await,
            Task::FindRelabelled(filter) => match reader.read_machines(filter).await {
                Err(error) if refuses_filter(&error) => reader.read_zones_and_pools().await,
                outcome => outcome.map(drop),
            },
            Task::FindUnknown(filter) => self.find_unknown(filter).await,
            Task::ReadAgain(filter) => reader.read_machines(filter).await.map(drop),
        }
    }

    async fn find_unknown(&self, filter: &Filter) -> Result<(), Error> {
        let reader = &self.reader;
        match reader.read_machines(filter).await {
            Err(error) if refuses_filter(&error) && !filter.is_everything() => reader.read_zones_and_pools().await?,
            outcome => return outcome.map(drop),
        }
        // If every zone and pool in the filter still exists, MAAS refused the filter itself.
        let names_exist = {
            let mirror = reader.mirror();
            [(ZONE, &mirror.zones), (POOL, &mirror.pools)].iter().all(|(field, known)| {
                filter.values(field.is).chain(filter.values(field.is_not)).all(|name| known.contains(name))
            })
        };
        if names_exist && !std::mem::replace(&mut locked(&self.state).schedule.uses_plain_list, true) {
            reader.read_machines(&Filter::default()).await?;
        }
        Ok(())
    }
}
