//! The last whole estate of each source, to fill the dashboard while the first read runs.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use secrecy::ExposeSecret;

use super::{Analysis, DataOrigin, Live, Snapshot, on_worker_thread};
use crate::config::{Credential, Login, Source};
use crate::estate::Estate;

const SAVE_EVERY: Duration = Duration::from_secs(120);
const KEPT_FOR: Duration = Duration::from_hours(14 * 24);

/// One file for each source and user, so that nobody is shown what another account saw.
pub(super) fn path(folder: &Path, source: &Source) -> PathBuf {
    let mut key = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), &source.name).hash(&mut key);
    match &source.login {
        Login::Maas(login) => (&login.api, login.key.token.expose_secret()).hash(&mut key),
        Login::OpenStack(login) => {
            // `Debug` names the user and scope, and hides the secret.
            (&login.auth_url, &login.region, format!("{:?}", login.credential)).hash(&mut key);
            if let Credential::Token { token, .. } = &login.credential {
                token.expose_secret().hash(&mut key);
            }
        }
    }
    folder.join(format!("{:016x}.json", key.finish()))
}

fn save(snapshot: &Snapshot, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    snapshot.save(path)?;
    // Each new token, key or version has a new file, and leaves its old one behind.
    for file in fs::read_dir(folder)?.flatten() {
        if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}

impl Live {
    pub(super) async fn show_cache(&self, source: usize) {
        let Some(path) = self.0.feeds[source].cache.clone() else { return };
        let _alone = self.0.feeds[source].composing.lock().await;
        let imports = self.overview().imports();
        let read = move || {
            let mut snapshot = Snapshot::read(&path).ok()?;
            Some((snapshot.taken, Analysis::of(snapshot.estates.pop()?, &imports, None, Timestamp::now())))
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
        let Some(path) = &self.0.feeds[source].cache else { return };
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
