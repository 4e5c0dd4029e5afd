//! What can be said of an estate that has not been read in full.

use std::borrow::Cow;

use super::{CachedMachines, Estate, Extent, GapCause, Machine};

impl Machine {
    /// Whether it is known only from a row of MAAS's websocket.
    pub fn is_summary(&self) -> bool {
        self.maas().is_some_and(|machine| machine.is_summary)
    }
}

impl Estate {
    /// Whether it has the peers of the machines to be released, and all that could replace them.
    pub fn has_peers(&self) -> bool {
        self.extent == Extent::Whole || self.maas().is_some_and(|maas| maas.part.has_peers)
    }

    pub fn cached_machines(&self) -> Option<CachedMachines> {
        self.gaps.iter().find_map(|gap| match gap.cause {
            Some(GapCause::FromCache(cached)) => Some(cached),
            _ => None,
        })
    }

    /// Whether any machine is known only from a row of MAAS's websocket.
    pub fn has_summaries(&self) -> bool {
        self.extent == Extent::Loading && self.machines.iter().any(|machine| machine.is_summary())
    }

    /// The estate with only the machines that have been read in full.
    pub fn without_summaries(&self) -> Cow<'_, Estate> {
        if !self.has_summaries() {
            return Cow::Borrowed(self);
        }
        let mut estate = self.clone();
        estate.machines.retain(|machine| !machine.is_summary());
        Cow::Owned(estate)
    }
}
