//! The config file.

use std::io::ErrorKind;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use url::Url;

use super::input::{MAX_FILE_BYTES, read_text, web_address};
use super::{ClientCertificate, Environment, Error, IntentSource, Network, Origin, Overrides, Proxy, Trust};
use super::{INTENT_EVERY, INTENT_LIMIT};
use crate::estate::{Scheduler, Text, words};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub interval: Option<Span>,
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
            timeout: Option<Span>,
        }

        impl $entry {
            /// These settings, over those that came with the credentials.
            pub fn network(&self, base: Network, locate: impl Fn(&Path) -> PathBuf) -> Result<Network, Error> {
                let trust = match (self.verify, &self.ca_file, base.trust) {
                    (Some(false), ..) => Trust::Anyone,
                    (_, Some(path), _) => Trust::Authority(locate(path)),
                    (Some(true), None, Trust::Anyone) => Trust::System,
                    (.., trust) => trust,
                };
                let client_certificate = match (&self.client_cert, self.client_key.as_deref().map(&locate)) {
                    (Some(path), key) => Some(ClientCertificate { certificate: locate(path), key }),
                    (None, Some(_)) => return Err(Error::new("client_key needs client_cert")),
                    (None, None) => base.client_certificate,
                };
                Ok(Network {
                    trust,
                    client_certificate,
                    proxy: self.proxy.clone().unwrap_or(base.proxy),
                    max_requests: self.max_requests.map_or(base.max_requests, |most| most.get().into()),
                    timeout: self.timeout.map_or(base.timeout, |span| span.0),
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
});

source_entry!(OpenStackEntry {
    cloud: Option<String>,
    region: Option<String>,
    nova_conf: Option<PathBuf>,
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
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub Url);

impl TryFrom<String> for Endpoint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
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
            _ => Err(serde::de::Error::custom("proxy must be \"none\", or an http, https, socks5 or socks5h address")),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        duration(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).map(Span)
    }
}

/// `5s`, `2m`, `1m 30s`, `500ms`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_lowercase();
    let span = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse());
    let span = span.map_err(|_| "expected a time such as 5s or 2m")?;
    if (SignedDuration::from_millis(10)..=SignedDuration::from_hours(24)).contains(&span) {
        Ok(span.unsigned_abs())
    } else {
        Err("the time must be between 10ms and 24h".into())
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
    every: Option<Span>,
    timeout: Option<Span>,
}

impl TryFrom<IntentEntry> for Intent {
    type Error = &'static str;

    fn try_from(entry: IntentEntry) -> Result<Self, Self::Error> {
        let origin = match (entry.file, entry.command) {
            (Some(_), None) if entry.every.or(entry.timeout).is_some() => {
                return Err("every and timeout are for a command; a file is read again when it changes");
            }
            (Some(path), None) => Origin::File(path),
            (None, Some(line)) => Origin::Command {
                line,
                every: entry.every.map_or(INTENT_EVERY, |span| span.0),
                limit: entry.timeout.map_or(INTENT_LIMIT, |span| span.0),
            },
            _ => return Err("an [[intent]] needs either file or command"),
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
    // A dangling link or a closed folder is an error: the file may have said `read_only`.
    let is_absent = |error: std::io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    if overrides.config.is_none() && path.symlink_metadata().is_err_and(is_absent) {
        return Ok((File::default(), environment.folder.clone()));
    }
    let text = read_text(&path, MAX_FILE_BYTES)?;
    let file = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        Error::in_syntax(&path, &text, before.map(|text| text.matches('\n').count() + 1), reworded(error.message()))
    })?;
    Ok((file, path.parent().unwrap_or(&environment.folder).to_owned()))
}

/// Serde's message, in the words of a settings file.
fn reworded(message: &str) -> String {
    if message.starts_with("invalid type: map, expected a sequence") {
        return "this is a list: write its name in double brackets, as in [[maas]]".into();
    }
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(name) = quoted.next().filter(|_| message.starts_with("unknown field")) else {
        return message.replace("a nonzero u8", "a number from 1 to 255");
    };
    let hint = match name {
        "key" | "api_key" | "apikey" => "; use key_file, key_command or key_env".into(),
        "password" | "username" | "auth_url" | "auth" => "; put credentials in clouds.yaml and name the cloud".into(),
        _ => words::suggestion(name, quoted.clone()),
    };
    let hint = if hint.is_empty() { format!("; here there are {}", itertools::join(quoted, ", ")) } else { hint };
    format!("unknown setting '{name}'{hint}")
}
