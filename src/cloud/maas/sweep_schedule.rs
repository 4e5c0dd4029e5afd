//! Which of the sweep's requests are due. Each kind is spread evenly over its round.

use std::collections::VecDeque;
use std::time::Duration;

use super::filter::{self, Filter};
use super::mirror::Mirror;
use super::plan;

/// With the poll's interval and the request itself added, a new zone or pool shows within a minute.
const LABEL_ROUND: Duration = Duration::from_secs(50);
const CATALOG_ROUND: Duration = Duration::from_secs(5 * 60);
/// A smaller estate gets a shorter round, at the same load as one of 1,000 machines.
const FULL_ROUND_PER_MACHINE: Duration = Duration::from_millis(840);
const SHORTEST_FULL_ROUND: Duration = Duration::from_secs(2 * 60);
pub const TARGET_FULL_ROUND: Duration = Duration::from_secs(14 * 60);

#[derive(Clone, PartialEq)]
pub enum Task {
    HostsZonesAndPools,
    Catalog,
    FindHidden,
    FindRelabelled(Filter),
    FindUnknown(Filter),
    ReadAgain(Filter),
}

#[derive(Default)]
pub struct Schedule {
    labels: Round,
    catalog: Round,
    known_machines: Round,
    unknown_machines: Round,
    /// MAAS refused the filters that find unknown machines, so the plain list is read instead.
    pub uses_plain_list: bool,
    has_read_cached: bool,
}

#[derive(Default)]
struct Round {
    waiting: VecDeque<Task>,
    size: usize,
    age: Duration,
}

impl Round {
    /// `plan` gives all the tasks of a new round.
    fn due(&mut self, elapsed: Duration, period: Duration, plan: impl Fn() -> Vec<Task>) -> Vec<Task> {
        if elapsed >= period {
            *self = Round::default();
            return plan();
        }
        let mut due = Vec::new();
        self.age += elapsed;
        if self.age >= period {
            due.extend(self.waiting.drain(..));
            (self.size, self.age) = (0, (self.age - period).min(elapsed));
        }
        if self.size == 0 {
            self.waiting = plan().into();
            self.size = self.waiting.len();
        }
        let done = (self.size as f64 * self.age.div_duration_f64(period)) as usize;
        due.extend(self.waiting.drain(..self.waiting.len().saturating_sub(self.size - done)));
        due
    }
}

impl Schedule {
    pub fn due(&mut self, elapsed: Duration, mirror: &Mirror) -> Vec<Task> {
        let machines = u32::try_from(mirror.machines.rows().count()).unwrap_or(u32::MAX);
        let full_round = FULL_ROUND_PER_MACHINE.saturating_mul(machines).clamp(SHORTEST_FULL_ROUND, TARGET_FULL_ROUND);
        let labels = || {
            // The websocket pushes every change of zone or pool.
            let searches = if mirror.gets_pushes { Vec::new() } else { plan::relabelled(mirror) };
            searches.into_iter().map(Task::FindRelabelled).chain([Task::HostsZonesAndPools]).collect()
        };
        let known = || filter::by_id(&mirror.machines.ids()).into_iter().map(Task::ReadAgain).collect();
        let unknown = || match self.uses_plain_list {
            true => vec![Task::FindUnknown(Filter::default())],
            false => {
                plan::unknown_machines(mirror).into_iter().map(|search| Task::FindUnknown(search.filter)).collect()
            }
        };
        // These are all read at once, because the cache may be days old.
        let cached = if std::mem::replace(&mut self.has_read_cached, true) { Vec::new() } else { plan::cached(mirror) };
        [
            cached.into_iter().map(Task::ReadAgain).collect(),
            self.labels.due(elapsed, LABEL_ROUND, labels),
            self.catalog.due(elapsed, CATALOG_ROUND, || vec![Task::Catalog, Task::FindHidden]),
            self.known_machines.due(elapsed, full_round, known),
            self.unknown_machines.due(elapsed, full_round, unknown),
        ]
        .concat()
    }
}
