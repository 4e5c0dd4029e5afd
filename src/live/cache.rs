//! The last whole estate of each source, to fill the dashboard while the first read runs.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;

use super::analysis::Analysis;
use super::cache_file::save;
use super::overview::DataOrigin;
use super::snapshot::Snapshot;
use super::sources::Live;
use super::worker::on_worker_thread;
use crate::estate::Estate;

const SAVE_EVERY: Duration = Duration::from_secs(120);

impl Live {
    pub(super) async fn show_cache(&self, source: usize) {
        let Some(path) = self.0.connections[source].cache.clone() else { return };
        let _alone = self.0.connections[source].publishing.lock().await;
        let overview = self.overview();
        let (imports, others) = (overview.imports(), overview.other_clouds(source));
        let read = move || {
            let mut snapshot = Snapshot::read(&path).ok()?;
            Some((snapshot.taken, Analysis::of(snapshot.estates.pop()?, &imports, &others, None, Timestamp::now())))
        };
        let Some(Some((taken, analysis))) = on_worker_thread(read).await else { return };
        self.0.overview.send_modify(|overview| {
            let state = &mut overview.sources[source];
            if !state.is_synced() {
                (state.analysis, state.origin, state.read_at) =
                    (Some(Arc::new(analysis)), DataOrigin::Cache, Some(taken));
            }
        });
    }

    pub(super) async fn keep_cache(&self, source: usize) {
        let Some(path) = &self.0.connections[source].cache else { return };
        let mut saved = Weak::<Estate>::new();
        loop {
            let state = self.0.overview.borrow().sources[source].clone();
            let changed =
                state.analysis.map(|analysis| analysis.estate.clone()).filter(|now| Arc::as_ptr(now) != saved.as_ptr());
            if let (Some(estate), Some(taken)) = (changed, state.read_at) {
                saved = Arc::downgrade(&estate);
                let path = path.clone();
                let save = move || save(&Snapshot::of(taken, vec![estate]), &path);
                if let Ok(Err(error)) = tokio::task::spawn_blocking(save).await {
                    tracing::warn!("the cache was not saved: {error}");
                }
            }
            tokio::time::sleep(SAVE_EVERY).await;
        }
    }
}
