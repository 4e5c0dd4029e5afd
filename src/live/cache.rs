//! The last whole estate of each source. It fills the dashboard at once, and a MAAS catches up from it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::analysis::Analysis;
use super::cache_file::CacheFile;
use super::overview::{DataOrigin, Overview};
use super::sources::Live;
use super::worker::on_worker_thread;
use crate::cloud::{Cached, Client};
use crate::estate::{Estate, Extent};

const SAVE_EVERY: Duration = Duration::from_secs(120);

impl Live {
    /// Gives the cache to the client, and returns its estate and when that was last known to be true.
    pub(super) async fn read_cache(&self, source: usize, client: &dyn Client) -> Option<(Arc<Estate>, Timestamp)> {
        let path = self.0.connections[source].cache.clone()?;
        let CacheFile { taken, estate, checkpoint } = on_worker_thread(move || CacheFile::read(&path)).await??;
        client.start_from(Cached { estate: estate.clone(), checkpoint, taken });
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
        if self.0.connections[source].cache.is_none() {
            return;
        }
        self.subscribe().wait_for(|overview| !has_cached_machines(overview, source)).await.ok();
        let mut saved = Weak::<Estate>::new();
        loop {
            if let Some(estate) = client.estate().filter(|now| Arc::as_ptr(now) != saved.as_ptr()) {
                saved = Arc::downgrade(&estate);
                drop(estate);
                self.save_cache(source).await;
            }
            tokio::time::sleep(SAVE_EVERY).await;
        }
    }

    /// For the end of the program, so that the next start has the last data.
    pub async fn save_caches(&self) {
        join_all((0..self.0.connections.len()).map(|source| self.save_cache(source))).await;
    }

    async fn save_cache(&self, source: usize) {
        let (Some(path), Some(client)) = (self.0.connections[source].cache.clone(), self.client(source)) else {
            return;
        };
        let state = self.overview().sources.swap_remove(source);
        // The checkpoint comes first, so that the estate has every change up to it.
        let (taken, checkpoint) = (state.read_at.filter(|_| state.is_synced()), client.checkpoint());
        // Saving machines that have not been read again would make them look newer than they are.
        let estate = client.estate().filter(|it| it.extent == Extent::Whole && it.cached_machines().is_none());
        let (Some(estate), Some(taken)) = (estate, taken) else { return };
        let file = CacheFile { taken, estate, checkpoint };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || file.save(&path)).await {
            tracing::warn!("the cache was not saved: {error}");
        }
    }
}

pub(super) fn has_cached_machines(overview: &Overview, source: usize) -> bool {
    overview.analysis(source).is_some_and(|analysis| analysis.estate.cached_machines().is_some())
}
