//! Keeps the intent up to date: on a timer for the dashboard, and on demand before a write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::intent_reader::IntentReader;
use super::sources::Live;
use crate::config::{IntentSource, Origin};
use crate::estate::Text;

const FILE_CHECK: Duration = Duration::from_secs(1);

impl Live {
    fn add_intent(&self, source: IntentSource) -> Arc<IntentReader> {
        let reader = Arc::new(IntentReader::add(source, &self.0.overview));
        self.0.intents.send_modify(|readers| readers.push(reader.clone()));
        reader
    }

    /// Reads each now, for a command. Gives the first failure.
    pub async fn read_intents(&self, sources: Vec<IntentSource>) -> Result<(), Text> {
        sources.into_iter().for_each(|source| drop(self.add_intent(source)));
        self.refresh_intents(Duration::ZERO).await?;
        self.publish_all().await;
        Ok(())
    }

    /// Reads the files that have changed, and runs the commands whose last run started more than `max_age` ago.
    pub async fn refresh_intents(&self, max_age: Duration) -> Result<(), Text> {
        let (readers, asked) = (self.0.intents.borrow().clone(), Instant::now());
        let is_old = |started: Instant| asked.saturating_duration_since(started) > max_age;
        join_all(readers.iter().map(|reader| reader.refresh(&self.0.overview, is_old))).await;
        self.overview().intents.into_iter().find_map(|intent| intent.failure).map_or(Ok(()), Err)
    }

    pub(super) fn follow_intent(&self, source: IntentSource) -> impl Future<Output = ()> + use<> {
        let pause = match source.origin {
            Origin::File(_) => FILE_CHECK,
            Origin::Command { every, .. } => every,
        };
        let (live, reader) = (self.clone(), self.add_intent(source));
        async move {
            loop {
                if reader.refresh(&live.0.overview, |_| true).await {
                    live.publish_all().await;
                }
                tokio::time::sleep(pause).await;
            }
        }
    }
}
