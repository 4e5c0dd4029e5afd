//! Servers that are created at the same time. They take the same room, but Nova weighs their hosts differently.

use std::collections::VecDeque;

use super::scenario::Scenario;
use crate::estate::Text;
use crate::placement::nova::Usage;
use crate::rollout::Format;

/// How many resources Terraform creates at a time, by default.
pub(super) const MOST_AT_ONCE: usize = 10;

/// How far the newest servers have got when the next one is scheduled.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    /// Their hosts report them as building, and the scheduler avoids busy hosts.
    Building,
    /// Only Placement knows of this many. The weighers do not, so they may choose the same host again.
    Unreported { servers: usize },
}

impl Overlap {
    pub fn from_seed(seed: u64) -> Option<Overlap> {
        let servers = fastrand::Rng::with_seed(seed).usize(1..MOST_AT_ONCE);
        [None, Some(Overlap::Building), Some(Overlap::Unreported { servers })][seed as usize % 3]
    }
}

/// The newest servers of a run, oldest first.
pub(super) struct UnfinishedBoots {
    overlap: Overlap,
    ids: VecDeque<Text>,
}

impl UnfinishedBoots {
    /// Commands that run one after another are too slow for a host not to report a server before the next.
    pub fn new(overlap: Overlap, format: Format) -> Option<UnfinishedBoots> {
        let is_possible = matches!(overlap, Overlap::Building) || format != Format::Lines;
        is_possible.then(|| UnfinishedBoots { overlap, ids: VecDeque::new() })
    }

    pub fn add(&mut self, id: &Text, scenario: &mut Scenario) {
        self.set_finished(id, false, scenario);
        self.ids.push_back(id.clone());
        let most = match self.overlap {
            Overlap::Building => MOST_AT_ONCE - 1,
            Overlap::Unreported { servers } => servers,
        };
        if self.ids.len() > most
            && let Some(oldest) = self.ids.pop_front()
        {
            self.set_finished(&oldest, true, scenario);
        }
    }

    fn set_finished(&self, id: &Text, is_finished: bool, scenario: &mut Scenario) -> Option<()> {
        let position = scenario.estate.position(id)?;
        let machine = &scenario.estate.machines[position];
        let (usage, host) = (Usage::of(machine, &scenario.estate)?, scenario.estate.host_position(machine)?);
        match (self.overlap, is_finished) {
            (Overlap::Building, false) => scenario.edit_machine(position, |server| server.status = "BUILD".into()),
            (Overlap::Building, true) => scenario.edit_machine(position, |server| server.status = "ACTIVE".into()),
            (Overlap::Unreported { .. }, false) => scenario.edit_host(host, |host, _| usage.remove_from_counts(host)),
            (Overlap::Unreported { .. }, true) => scenario.edit_host(host, |host, _| usage.add_to_counts(1, host)),
        }
        Some(())
    }
}
