//! The config file.

use std::io::ErrorKind;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use url::Url;

use super::environment::Environment;
use super::error::{Error, NameKind, Problem};
use super::input::{MAX_FILE_BYTES, read_text};
use super::intent_source::{INTENT_EVERY, INTENT_LIMIT, IntentSource, Origin};
use super::overrides::Overrides;
use super::source::{ClientCertificate, Network, Proxy, Trust};
use super::values::{OneOrMany, duration, web_address};
use crate::estate::{Scheduler, Text};

/// A config file with the settings commented out.
pub const SAMPLE: &str = include_str!("sample.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub interval: Option<Time>,
    pub theme: Option<String>,
    pub bell: bool,
    pub ascii: Option<bool>,
    pub read_only: bool,
    pub maas: Vec<MaasEntry>,
    pub openstack: Vec<OpenStackEntry>,
    pub intent: Vec<Intent>,
}

/// Adds the settings that every source has. `serde(flatten)` would let unknown settings through.
macro_rules! source_entry {
    ($entry:ident { $($field:ident: $kind:ty,)* }) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $entry {
            pub name: Option<Text>,
            $(pub $field: $kind,)*
            pub read_only: bool,
            ca_file: Option<PathBuf>,
            verify: Option<bool>,
            client_cert: Option<PathBuf>,
            client_key: Option<PathBuf>,
            proxy: Option<Proxy>,
            max_requests: Option<NonZeroU8>,
            timeout: Option<Time>,
        }

        impl $entry {
            /// `base` comes from clouds.yaml or a `maas` profile. This block's settings win over it.
            pub fn network(&self, base: Network, locate: impl Fn(&Path) -> PathBuf) -> Result<Network, Error> {
                let trust = match (self.verify, &self.ca_file, base.trust) {
                    (Some(false), ..) => Trust::Anyone,
                    (_, Some(path), _) => Trust::Authority(locate(path)),
                    (Some(true), None, Trust::Anyone) => Trust::System,
                    (.., trust) => trust,
                };
                let client_certificate = match (&self.client_cert, self.client_key.as_deref().map(&locate)) {
                    (Some(path), key) => Some(ClientCertificate { certificate: locate(path), key }),
                    (None, Some(_)) => return Err(Problem::ClientKeyWithoutCertificate.into()),
                    (None, None) => base.client_certificate,
                };
                Ok(Network {
                    trust,
                    client_certificate,
                    proxy: self.proxy.clone().unwrap_or(base.proxy),
                    max_requests: self.max_requests.map_or(base.max_requests, |most| most.get().into()),
                    timeout: self.timeout.map_or(base.timeout, |time| time.0),
                })
            }
        }
    };
}

source_entry!(MaasEntry {
    url: Option<String>,
    key_file: Option<PathBuf>,
    key_command: Option<String>,
    key_env: Option<String>,
    profile: Option<String>,
    username: Option<Text>,
    password_file: Option<PathBuf>,
    password_command: Option<String>,
    password_env: Option<String>,
});

source_entry!(OpenStackEntry {
    cloud: Option<String>,
    region: Option<String>,
    nova_conf: Option<OneOrMany<PathBuf>>,
    scheduler: Option<Scheduler>,
    pool_key: Option<Text>,
    endpoints: Endpoints,
});

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoints {
    pub identity: Option<Endpoint>,
    pub compute: Option<Endpoint>,
    pub placement: Option<Endpoint>,
    pub image: Option<Endpoint>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub Url);

impl TryFrom<String> for Endpoint {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        web_address("the endpoint", &text).map(Endpoint)
    }
}

impl<'de> Deserialize<'de> for Proxy {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let is_proxy = |url: Url| url.has_host() && matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h");
        match text.as_str() {
            "none" => Ok(Proxy::Direct),
            address if Url::parse(address).is_ok_and(is_proxy) => Ok(Proxy::Through(text.into())),
            _ => Err(serde::de::Error::custom(Problem::NotAProxy)),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Time(pub Duration);

impl TryFrom<toml::Value> for Time {
    type Error = Problem;

    fn try_from(value: toml::Value) -> Result<Self, Problem> {
        duration(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).map(Time)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "IntentEntry")]
pub struct Intent(pub IntentSource);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct IntentEntry {
    file: Option<PathBuf>,
    command: Option<String>,
    complete: bool,
    every: Option<Time>,
    timeout: Option<Time>,
}

impl TryFrom<IntentEntry> for Intent {
    type Error = Problem;

    fn try_from(entry: IntentEntry) -> Result<Self, Self::Error> {
        let origin = match (entry.file, entry.command) {
            (Some(_), None) if entry.every.or(entry.timeout).is_some() => {
                return Err(Problem::TimesForIntentFile);
            }
            (Some(path), None) => Origin::File(path),
            (None, Some(line)) => Origin::Command {
                line,
                every: entry.every.map_or(INTENT_EVERY, |time| time.0),
                limit: entry.timeout.map_or(INTENT_LIMIT, |time| time.0),
            },
            _ => return Err(Problem::IntentNeedsFileOrCommand),
        };
        Ok(Intent(IntentSource { origin, complete: entry.complete }))
    }
}

/// The file, and the folder that its relative paths start from.
pub fn load(overrides: &Overrides, environment: &Environment) -> Result<(File, PathBuf), Error> {
    let path = match &overrides.config {
        Some(path) => environment.resolve(&environment.folder, path),
        None => environment.config_dir().join("config.toml"),
    };
    // A broken link or an unreadable folder is an error, because the file that we cannot see may set `read_only`.
    let is_absent = |error: std::io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    if overrides.config.is_none() && path.symlink_metadata().is_err_and(is_absent) {
        return Ok((File::default(), environment.folder.clone()));
    }
    let text = read_text(&path, MAX_FILE_BYTES)?;
    let file = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        problem_of(error.message()).in_syntax(&path, &text, before.map(|text| text.matches('\n').count() + 1))
    })?;
    Ok((file, path.parent().unwrap_or(&environment.folder).to_owned()))
}

/// Serde gives its errors only as text, so the common mistakes are recognised by their wording.
fn problem_of(message: &str) -> Problem {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown field")) {
        Some(name @ ("key" | "api_key" | "apikey")) => Problem::KeyInConfigFile(name.into()),
        Some("password") if quoted.clone().contains(&"password_file") => Problem::PasswordInConfigFile,
        Some(name @ ("password" | "username" | "auth_url" | "auth")) => Problem::LoginInConfigFile(name.into()),
        Some(name) => Problem::unknown(NameKind::Setting, name, quoted),
        None if message.starts_with("invalid type: map, expected a sequence") => Problem::NeedsDoubleBrackets,
        None if message.ends_with("expected a nonzero u8") => Problem::NotARequestLimit,
        None => Problem::Toml(message.into()),
    }
}
