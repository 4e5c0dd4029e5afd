//! The file in which a source's last whole estate is kept.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use crate::cloud::Checkpoint;
use crate::config::{self, Credential, Login, Source};
use crate::estate::Estate;

const MAX_BYTES: usize = 1 << 30;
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

#[derive(Serialize, Deserialize)]
pub(super) struct CacheFile {
    pub taken: Timestamp,
    pub estate: Arc<Estate>,
    pub checkpoint: Option<Checkpoint>,
}

impl CacheFile {
    /// `None` if it is missing or damaged.
    pub fn read(path: &Path) -> Option<CacheFile> {
        serde_json::from_str(&config::read_text(path, MAX_BYTES).ok()?).ok()
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        config::save_private(path, |file| {
            let mut out = BufWriter::new(file);
            serde_json::to_writer(&mut out, self)?;
            out.flush()
        })?;
        // Each new token, key or version has a new file, and leaves its old one behind.
        for file in fs::read_dir(path.parent().unwrap_or(path))?.flatten() {
            if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }
}
