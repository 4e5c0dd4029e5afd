//! Settings and credentials, read from files and variables as users have them.

#![allow(clippy::unwrap_used)]

mod file;
mod input;
mod maas;
mod nova_conf;
mod openstack;
mod wording;

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use placewatch::config::{self, Environment, Login, MaasLogin, OpenStackLogin, Overrides, Settings, Source, Unusable};
use placewatch::config::{Location, NameKind, Problem};
use tempfile::TempDir;

const CONFIG: &str = ".config/placewatch/config.toml";
const CLOUDS: &str = ".config/openstack/clouds.yaml";
/// Planted wherever an error might quote it.
const SECRET: &str = "hunter2xyz";

/// A user's home, variables and command line.
struct User {
    home: TempDir,
    variables: Vec<(String, String)>,
    overrides: Overrides,
}

impl User {
    /// The empty files keep those in /etc/openstack out of the tests.
    fn new() -> User {
        let user = User { home: TempDir::new().unwrap(), variables: Vec::new(), overrides: Overrides::default() };
        user.with(CLOUDS, "").with(".config/openstack/secure.yaml", "").with(".config/openstack/clouds-public.yaml", "")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> User {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// `NAME=VALUE` pairs with spaces between.
    fn exporting(mut self, pairs: &str) -> User {
        let pairs = pairs.split(' ').map(|pair| pair.split_once('=').unwrap());
        self.variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
        self
    }

    fn environment(&self) -> Environment {
        Environment::new(self.variables.clone(), self.path("work"), self.home.path())
    }

    fn settings(&self) -> Result<Settings, config::Error> {
        config::settings(&self.overrides, &self.environment())
    }

    fn sources(&self) -> Result<Vec<Result<Source, Unusable>>, config::Error> {
        config::sources(&self.overrides, &self.environment(), &mut |_| None)
    }

    fn usable(&self) -> Vec<Source> {
        self.sources().unwrap().into_iter().map(Result::unwrap).collect()
    }

    fn names(&self) -> Vec<String> {
        self.usable().iter().map(|source| source.name.to_string()).collect()
    }

    fn source(&self) -> Source {
        let [source] = self.usable().try_into().unwrap();
        source
    }

    fn maas(&self) -> MaasLogin {
        let Login::Maas(login) = self.source().login else { panic!("not a MAAS source") };
        login
    }

    fn openstack(&self) -> OpenStackLogin {
        let Login::OpenStack(login) = self.source().login else { panic!("not an OpenStack source") };
        *login
    }

    /// Why the first source, or the whole file, is refused.
    #[track_caller]
    fn error(&self) -> config::Error {
        without_secret(self.sources().map_or_else(|error| error, |mut sources| sources.remove(0).unwrap_err().reason))
    }

    #[track_caller]
    fn problem(&self) -> Problem {
        self.error().problem
    }

    fn at(&self, name: &str, line: Option<usize>) -> Option<Location> {
        Some(Location::File { path: self.path(name), line })
    }
}

#[track_caller]
fn without_secret(error: config::Error) -> config::Error {
    assert!(!format!("{error} {error:?}").contains(SECRET), "{error}");
    error
}

fn unknown(kind: NameKind, name: &str, known: &[&str]) -> Problem {
    Problem::UnknownName { kind, name: name.into(), known: known.iter().map(|&name| name.into()).collect() }
}

/// As a Windows editor saves it.
fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
