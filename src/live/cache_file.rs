//! The file in which a source's last whole estate is kept.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::ExposeSecret;

use super::snapshot::Snapshot;
use crate::config::{Credential, Login, Source};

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

pub(super) fn save(snapshot: &Snapshot, path: &Path) -> io::Result<()> {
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
