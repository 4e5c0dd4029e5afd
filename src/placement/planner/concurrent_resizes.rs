//! Resizes that run at the same time. Until Terraform confirms one, the server holds room on its old host too.

use std::collections::VecDeque;

use super::concurrent_boots::MOST_AT_ONCE;
use super::scenario::Scenario;
use crate::placement::nova::Usage;

/// The resizes of a run that are not confirmed yet, oldest first.
#[derive(Default)]
pub(super) struct UnconfirmedResizes(VecDeque<OldAllocation>);

pub(super) struct OldAllocation {
    pub step: usize,
    pub host: usize,
    pub usage: Usage,
}

impl UnconfirmedResizes {
    /// The scenario has freed the allocation already, so this takes it again.
    pub fn add(&mut self, old: OldAllocation, scenario: &mut Scenario) {
        scenario.edit_host(old.host, |host, shared_disk| old.usage.add(1, host, shared_disk));
        self.0.push_back(old);
        if self.0.len() == MOST_AT_ONCE {
            let oldest = self.0[0].step;
            self.confirm(|step| step == oldest, scenario);
        }
    }

    pub fn confirm(&mut self, is_chosen: impl Fn(usize) -> bool, scenario: &mut Scenario) {
        for old in self.0.iter().filter(|old| is_chosen(old.step)) {
            scenario.edit_host(old.host, |host, shared_disk| old.usage.remove(host, shared_disk));
        }
        self.0.retain(|old| !is_chosen(old.step));
    }
}
