//! The slow look for changes that leave no event, spread evenly over time.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{FutureExt, try_join};
use itertools::Itertools;

use super::MaasClient;
use super::mirror::Mirror;
use super::plan::{self, Count};
use super::query::{self, POOL, Query, ZONE};
use super::read::{locked, refuses_filter};
use crate::cloud::Error;
use crate::estate::{Machine, Missing, Text};

/// With a poll's interval and the request itself, an edit shows within a minute.
const LABELS_EVERY: Duration = Duration::from_secs(50);
const CATALOG_EVERY: Duration = Duration::from_secs(5 * 60);
/// A small estate is read again sooner, for no more load than one of 1,000 machines.
const REREAD_EACH: Duration = Duration::from_millis(840);
const REREAD_SOONEST: Duration = Duration::from_secs(2 * 60);
const REREAD_LATEST: Duration = Duration::from_secs(14 * 60);
/// At this size the sweep takes about a quarter of one MAAS worker. Beyond it, rounds lengthen instead.
const MOST_AT_FULL_PACE: f64 = 2500.0;

/// A request that always fails must not hold up the rest for good. Its turn comes again.
const TRIES: u8 = 3;

/// How many failed requests are remembered, and the pause before one that failed again is sent once more.
const MOST_FAILED: usize = 64;
const RETRY_PAUSE: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq)]
enum Chore {
    Hosts,
    Catalog,
    Hidden,
    Leavers(Query),
    Reread(Query),
    Census(Query),
}

#[derive(Clone)]
struct Duty {
    chore: Chore,
    tries_left: u8,
}

#[derive(Default)]
pub struct Rota {
    labels: Round,
    catalog: Round,
    reread: Round,
    census: Round,
    /// Due and not yet done. While there are any, no more fall due, so a failing server is not owed ever more.
    due: Vec<Duty>,
    unspent: Duration,
    census_refused: bool,
    /// Those that used up their tries, the oldest first. Each is a gap until it succeeds.
    failed: VecDeque<(Chore, Error)>,
    retry_in: Duration,
}

#[derive(Default)]
struct Round {
    waiting: VecDeque<Chore>,
    size: usize,
    age: Duration,
}

impl Round {
    fn due(&mut self, elapsed: Duration, period: Duration, plan: impl Fn() -> Vec<Chore>) -> Vec<Chore> {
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

pub fn census(mirror: &Mirror) -> Vec<Count> {
    let known = mirror.machines.rows().map(|row| row.machine.as_ref()).collect();
    plan::census(known, &mirror.machines.odd().map(|(id, _)| id).collect_vec())
}

fn leavers(mirror: &Mirror) -> Vec<Query> {
    let probes = |field, known: &[Text], label: fn(&Machine) -> Option<&Text>| {
        let labelled = mirror.machines.rows().filter_map(|row| Some((label(&row.machine)?, &row.machine.id)));
        // MAAS refuses a name that no longer exists.
        plan::leavers(field, labelled.filter(|(label, _)| known.binary_search(label).is_ok()).sorted())
    };
    [probes(ZONE, &mirror.zones, |it| it.zone.as_ref()), probes(POOL, &mirror.pools, |it| it.pool.as_ref())].concat()
}

impl Rota {
    fn note(&mut self, chore: &Chore, failure: Option<Error>, mirror: &mut Mirror) {
        self.failed.retain(|(other, _)| other != chore);
        self.failed.extend(failure.map(|error| (chore.clone(), error)));
        self.failed.drain(..self.failed.len().saturating_sub(MOST_FAILED));
        let gap = |(chore, error): &(Chore, Error)| match chore {
            Chore::Hosts | Chore::Catalog => Missing::Details.gap(format!("cannot read MAAS's lists again: {error}")),
            Chore::Leavers(_) | Chore::Reread(_) | Chore::Census(_) | Chore::Hidden => {
                Missing::Machines.gap(format!("cannot read some machines again: {error}"))
            }
        };
        mirror.sweep_gaps = self.failed.iter().map(gap).unique_by(|gap| gap.missing == Missing::Machines).collect();
    }

    fn plan(&mut self, elapsed: Duration, mirror: &Mirror) -> Vec<Chore> {
        let machines = u32::try_from(mirror.machines.rows().count()).unwrap_or(u32::MAX);
        let reread_every = REREAD_EACH.saturating_mul(machines).clamp(REREAD_SOONEST, REREAD_LATEST);
        let labels = || leavers(mirror).into_iter().map(Chore::Leavers).chain([Chore::Hosts]).collect();
        let reread = || query::by_id(&mirror.machines.ids()).into_iter().map(Chore::Reread).collect();
        let census = || match self.census_refused {
            true => vec![Chore::Census(Query::default())],
            false => census(mirror).into_iter().map(|count| Chore::Census(count.query)).collect(),
        };
        [
            self.labels.due(elapsed, LABELS_EVERY, labels),
            self.catalog.due(elapsed, CATALOG_EVERY, || vec![Chore::Catalog, Chore::Hidden]),
            self.reread.due(elapsed, reread_every, reread),
            self.census.due(elapsed, reread_every, census),
        ]
        .concat()
    }
}

impl MaasClient {
    pub(super) async fn do_chores(&self, elapsed: Duration) -> Result<(), Error> {
        if !self.slow.mirror().is_whole() {
            return Ok(());
        }
        {
            let mut rota = locked(&self.rota);
            rota.retry_in = rota.retry_in.saturating_sub(elapsed);
            rota.unspent = rota.unspent.saturating_add(elapsed);
        }
        self.do_due().await?;
        {
            let mut rota = locked(&self.rota);
            let elapsed = std::mem::take(&mut rota.unspent);
            let mut mirror = self.slow.mirror();
            let stretch = mirror.machines.rows().count() as f64 / MOST_AT_FULL_PACE;
            let elapsed = if stretch > 1.0 { elapsed.div_f64(stretch) } else { elapsed };
            mirror.age_nameless(elapsed, 2 * REREAD_LATEST);
            rota.due = rota.plan(elapsed, &mirror).into_iter().map(|chore| Duty { chore, tries_left: TRIES }).collect();
        }
        self.do_due().await?;
        self.retry_failed().await;
        Ok(())
    }

    /// Stops at the first that fails again. Its gap reports that, so the other requests need not slow down.
    async fn retry_failed(&self) {
        while let Some(chore) = self.next_retry() {
            let failure = self.chore(&chore).await.err();
            let mut rota = locked(&self.rota);
            if failure.is_some() {
                rota.retry_in = RETRY_PAUSE;
            }
            rota.note(&chore, failure, &mut self.slow.mirror());
        }
    }

    fn next_retry(&self) -> Option<Chore> {
        let rota = locked(&self.rota);
        rota.failed.front().filter(|_| rota.retry_in.is_zero()).map(|(chore, _)| chore.clone())
    }

    async fn do_due(&self) -> Result<(), Error> {
        let due = locked(&self.rota).due.clone();
        let attempt = async |(position, duty): (usize, Duty)| {
            let outcome = self.chore(&duty.chore).await;
            let (mut rota, tries_left) = (locked(&self.rota), if outcome.is_ok() { 0 } else { duty.tries_left - 1 });
            if let Some(duty) = rota.due.get_mut(position) {
                duty.tries_left = tries_left;
            }
            if tries_left == 0 {
                rota.note(&duty.chore, outcome.clone().err(), &mut self.slow.mirror());
            }
            outcome
        };
        let undone = due.into_iter().enumerate().filter(|(_, duty)| duty.tries_left > 0);
        self.slow.all(undone.map(|duty| attempt(duty).boxed()).collect()).await
    }

    async fn chore(&self, chore: &Chore) -> Result<(), Error> {
        let reader = &self.slow;
        match chore {
            Chore::Hosts => {
                try_join!(reader.hosts(), reader.labels(), reader.check_hidden_machine())?;
                if reader.catalog_has_gaps() { reader.catalog().await } else { Ok(()) }
            }
            Chore::Catalog => {
                let under = reader.under_hosts();
                try_join!(reader.identity(), reader.catalog(), reader.controllers(&under)).map(drop)
            }
            Chore::Hidden => reader.find_hidden_machines().await,
            Chore::Reread(query) => reader.machines(query).await.map(drop),
            Chore::Leavers(query) => match reader.machines(query).await {
                Err(error) if refuses_filter(&error) => reader.labels().await,
                outcome => outcome.map(drop),
            },
            Chore::Census(query) => self.count(query).await,
        }
    }

    async fn count(&self, query: &Query) -> Result<(), Error> {
        let reader = &self.slow;
        match reader.machines(query).await {
            Err(error) if refuses_filter(&error) && !query.is_everything() => reader.labels().await?,
            outcome => return outcome.map(drop),
        }
        let names_exist = {
            let mirror = reader.mirror();
            [(ZONE, &mirror.zones), (POOL, &mirror.pools)].iter().all(|(field, known)| {
                query.values(field.is).chain(query.values(field.is_not)).all(|name| known.contains(name))
            })
        };
        if names_exist && !std::mem::replace(&mut locked(&self.rota).census_refused, true) {
            reader.machines(&Query::default()).await?;
        }
        Ok(())
    }
}
