//! Adds to the activity, and passes each new entry to those who listen.

use jiff::Timestamp;

use super::listener::Listener;
use super::overview::Overview;
use super::sources::Live;
use crate::estate::Text;
use crate::history::{Change, Entry};

impl Live {
    /// Every entry from now on for which `wants` holds.
    pub fn listen(&self, wants: impl Fn(&Change) -> bool + Send + 'static) -> Listener {
        self.0.listeners.add(wants)
    }

    /// Each listener ends after the entries that it still holds.
    pub fn end_listeners(&self) {
        self.0.listeners.end();
    }

    pub fn note(&self, source: &Text, change: Change) {
        self.0.overview.send_modify(|overview| self.log(overview, source, None, [change]));
    }

    pub(super) fn log(
        &self,
        overview: &mut Overview,
        source: &Text,
        after: Option<Timestamp>,
        changes: impl IntoIterator<Item = Change>,
    ) {
        let time = Timestamp::now();
        for change in changes {
            let entry = overview.log(Entry::new(time, after, source, change));
            self.0.listeners.tell(&entry);
        }
    }
}
