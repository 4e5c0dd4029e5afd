//! The variables and folders that a run starts with.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Not `Debug`: variables hold passwords.
#[derive(Clone)]
pub struct Environment {
    variables: HashMap<String, String>,
    pub folder: PathBuf,
    pub home: PathBuf,
}

impl Environment {
    pub fn new<K: Into<String>, V: Into<String>>(
        variables: impl IntoIterator<Item = (K, V)>,
        folder: impl Into<PathBuf>,
        home: impl Into<PathBuf>,
    ) -> Environment {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Environment { variables, folder: folder.into(), home: home.into() }
    }

    pub fn current() -> Environment {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        // The working folder is left empty, which means "here". Asking for its path fails if it has been deleted.
        Environment::new(variables, PathBuf::new(), std::env::home_dir().unwrap_or_else(|| "/".into()))
    }

    /// An empty variable counts as unset. An openrc saved on Windows leaves a carriage return on each value.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim_end_matches('\r')).filter(|value| !value.is_empty())
    }

    pub fn config_dir(&self) -> PathBuf {
        self.config_home().join("placewatch")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.xdg("XDG_STATE_HOME", ".local/state").join("placewatch")
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.xdg("XDG_CACHE_HOME", ".cache").join("placewatch")
    }

    pub(super) fn config_home(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    /// Expands `~`. A relative path starts at `base`.
    pub(super) fn resolve(&self, base: &Path, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => base.join(path),
        }
    }

    fn xdg(&self, variable: &str, default: &str) -> PathBuf {
        let named = self.var(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.unwrap_or_else(|| self.home.join(default))
    }
}
