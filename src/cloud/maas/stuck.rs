//! Finds out since when a machine has been in a passing state, if that was before the events that were read at start.

use futures_util::FutureExt;
use itertools::Itertools;

use super::api::EVENTS_PER_PAGE;
use super::reader::Reader;
use crate::cloud::Error;
use crate::estate::{Machine, Phase};

impl Reader {
    pub async fn read_times_of_passing_states(&self) -> Result<(), Error> {
        let machines = {
            let mirror = self.mirror();
            let all = mirror.machines.rows().map(|row| &row.machine);
            let passing = all.filter(|it| matches!(it.phase, Phase::Allocated | Phase::Deploying | Phase::Releasing));
            passing.filter(|machine| mirror.log.may_lack_start_of(machine)).cloned().collect_vec()
        };
        self.run_all(machines.iter().map(|machine| self.read_time_of_state(machine).boxed()).collect()).await
    }

    async fn read_time_of_state(&self, machine: &Machine) -> Result<(), Error> {
        let page = self.read_events_of(&machine.id).await?;
        if page.len() >= EVENTS_PER_PAGE {
            self.mirror().log.record_status_before(machine, &page);
        }
        Ok(())
    }
}
