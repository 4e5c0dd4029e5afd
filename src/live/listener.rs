//! A queue of new entries for one reader. It is bounded, and says how many it has dropped.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::history::{Change, ChangeDetail, Entry};

/// Enough for one change to every machine of the largest estate at once.
pub const MOST_QUEUED: usize = 1 << 16;

type Subscription = (Box<dyn Fn(&Change) -> bool + Send>, broadcast::Sender<Arc<Entry>>);

#[derive(Default)]
pub(super) struct Listeners(Mutex<Vec<Subscription>>);

pub struct Listener {
    entries: broadcast::Receiver<Arc<Entry>>,
    /// The entry that follows those that were dropped.
    held: Option<Arc<Entry>>,
}

impl Listeners {
    pub fn add(&self, wants: impl Fn(&Change) -> bool + Send + 'static) -> Listener {
        let (sender, entries) = broadcast::channel(MOST_QUEUED);
        if let Ok(mut listeners) = self.0.lock() {
            listeners.push((Box::new(wants), sender));
        }
        Listener { entries, held: None }
    }

    pub fn end(&self) {
        if let Ok(mut listeners) = self.0.lock() {
            listeners.clear();
        }
    }

    pub fn tell(&self, entry: &Arc<Entry>) {
        if let Ok(mut listeners) = self.0.lock() {
            listeners.retain(|(wants, sender)| !wants(&entry.change) || sender.send(entry.clone()).is_ok());
        }
    }
}

impl Listener {
    /// The oldest entry in the queue, or one that counts the older ones that were dropped.
    pub async fn next(&mut self) -> Option<Arc<Entry>> {
        let mut count = 0;
        while self.held.is_none() {
            match self.entries.recv().await {
                Ok(entry) => self.held = Some(entry),
                Err(RecvError::Lagged(dropped)) => count += dropped,
                Err(RecvError::Closed) => return None,
            }
        }
        match self.held.as_ref().filter(|_| count > 0) {
            Some(next) => {
                let lost = Change::of_source(ChangeDetail::Lost { count });
                Some(Arc::new(Entry::new(Timestamp::now(), None, &next.source, lost)))
            }
            None => self.held.take(),
        }
    }

    /// How many entries have not been taken, with those that were dropped.
    pub fn waiting(&self) -> usize {
        self.entries.len() + usize::from(self.held.is_some())
    }
}
