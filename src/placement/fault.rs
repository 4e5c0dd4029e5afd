//! Compares the answer to a machine's repeated request with the fault that the machine had.

use itertools::Itertools;

use super::answer::Answer;
use super::like::Failure;
use super::note::Note;
use super::outcome::{Outcome, Verdict};
use super::reasons::{Unchecked, Unknown};
use crate::estate::Text;

/// How Nova's fault starts when the scheduler found no host.
const NO_VALID_HOST: &str = "No valid host";

impl Answer {
    /// Adds a warning if the answer does not explain the failure.
    pub fn compare_with(&mut self, failure: &Failure) {
        let Failure::Fault { machine, fault } = failure else { return };
        let (machine, was_scheduler) = (machine.clone(), fault.starts_with(NO_VALID_HOST));
        let note = match (self.verdict, &self.headline.outcome) {
            (Verdict::Fits | Verdict::Misplaced, _) if was_scheduler => Note::FitsDespiteNoValidHost { machine },
            (Verdict::Fits | Verdict::Misplaced, _) => Note::FaultNotExplained { machine },
            (_, Outcome::Unknown(Unknown::NotPredicted { conditions })) if was_scheduler => {
                let filters = conditions.iter().filter_map(filter_for).unique().collect_vec();
                if filters.is_empty() {
                    Note::FaultNotExplained { machine }
                } else {
                    Note::SuspectedFilters { machine, filters }
                }
            }
            _ => return,
        };
        self.notes.insert(0, note);
    }
}

/// The filter that tests a condition which placewatch cannot check.
fn filter_for(condition: &Unchecked) -> Option<Text> {
    let name = match condition {
        Unchecked::Filter { name } => name,
        Unchecked::Numa { .. } | Unchecked::PinningWithoutPcpu => "NUMATopologyFilter",
        Unchecked::PciDevices { .. } => "PciPassthroughFilter",
        Unchecked::Image { .. } | Unchecked::HostPlatform => "ImagePropertiesFilter",
        Unchecked::ExtraSpec { key, .. } if key.starts_with("capabilities:") => "ComputeCapabilitiesFilter",
        _ => return None,
    };
    Some(name.into())
}
