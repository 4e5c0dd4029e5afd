//! The last whole estate of each source. It fills the dashboard at once, and a MAAS catches up from it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;

use super::analysis::Analysis;
use super::cache_file::CacheFile;
use super::overview::{DataOrigin, Overview};
use super::sources::Live;
use super::worker::on_worker_thread;
use crate::cloud::{Cached, Client};
use crate::estate::Estate;

const SAVE_EVERY: Duration = Duration::from_secs(120);

impl Live {
    /// Gives the cache to the client, and returns its estate and when that was last known to be true.
    pub(super) async fn read_cache(&self, source: usize, client: &dyn Client) -> Option<(Arc<Estate>, Timestamp)> {
        let path = self.0.connections[source].cache.clone()?;
        let CacheFile { taken, estates: [estate], checkpoint } =
            on_worker_thread(move || CacheFile::read(&path)).await??;
        if let Some(checkpoint) = checkpoint {
            client.start_from(Cached { estate: estate.clone(), checkpoint, taken });
        }
        Some((estate, taken))
    }

    pub(super) async fn show_cache(&self, source: usize, cache: Option<(Arc<Estate>, Timestamp)>) {
        let Some((estate, taken)) = cache else { return };
        let _alone = self.0.connections[source].publishing.lock().await;
        let overview = self.overview();
        let (imports, others) = (overview.imports(), overview.other_clouds(source));
        let analyse = move || Analysis::of(estate, &imports, &others, None, Timestamp::now());
        let Some(analysis) = on_worker_thread(analyse).await else { return };
        self.0.overview.send_modify(|overview| {
            let state = &mut overview.sources[source];
            if !state.is_synced() {
                (state.analysis, state.origin, state.read_at) =
                    (Some(Arc::new(analysis)), DataOrigin::Cache, Some(taken));
            }
        });
    }

    pub(super) async fn keep_cache(&self, source: usize, client: &dyn Client) {
        let Some(path) = &self.0.connections[source].cache else { return };
        // Saving machines that have not been read again would make them look newer than they are.
        self.subscribe().wait_for(|overview| !has_cached_machines(overview, source)).await.ok();
        let mut saved = Weak::<Estate>::new();
        loop {
            // The checkpoint comes first, so that the estate has every change up to it.
            let (taken, checkpoint) = (self.0.overview.borrow().sources[source].read_at, client.checkpoint());
            let changed = client.estate().filter(|now| Arc::as_ptr(now) != saved.as_ptr());
            if let (Some(estate), Some(taken)) = (changed, taken) {
                saved = Arc::downgrade(&estate);
                let (file, path) = (CacheFile { taken, estates: [estate], checkpoint }, path.clone());
                if let Ok(Err(error)) = tokio::task::spawn_blocking(move || file.save(&path)).await {
                    tracing::warn!("the cache was not saved: {error}");
                }
            }
            tokio::time::sleep(SAVE_EVERY).await;
        }
    }
}

pub(super) fn has_cached_machines(overview: &Overview, source: usize) -> bool {
    overview.analysis(source).is_some_and(|analysis| analysis.estate.cached_machines().is_some())
}
