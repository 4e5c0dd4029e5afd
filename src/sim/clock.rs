//! A simulated cloud's time, and the releases that wait for it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// How far the cloud's clock is ahead of ours.
    pub skew: SignedDuration,
    pub pace: Pace,
    releases: Vec<(Timestamp, String)>,
}

/// How long a release takes to finish.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// It is done by the next request.
    Instant,
    After(Duration),
    /// It waits for `finish_release`.
    Manual,
}

impl Default for Pace {
    fn default() -> Self {
        Pace::After(Duration::from_millis(300))
    }
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        Timestamp::now() + self.skew
    }

    pub(super) fn start_release(&mut self, id: &str) {
        let due = match self.pace {
            Pace::Instant => Timestamp::MIN,
            Pace::After(wait) => self.now() + wait,
            Pace::Manual => Timestamp::MAX,
        };
        self.releases.push((due, id.to_owned()));
    }

    pub(super) fn end_release(&mut self, id: &str) {
        self.releases.retain(|(_, waiting)| waiting != id);
    }

    pub(super) fn take_due(&mut self, by: Timestamp) -> Vec<String> {
        self.releases.extract_if(.., |(due, _)| *due <= by).map(|(_, id)| id).collect()
    }
}
