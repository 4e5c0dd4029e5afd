//! A MAAS address and key, from wherever the user keeps them.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;
use rusqlite::{Connection, OpenFlags};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::command::run_for_secret;
use super::environment::Environment;
use super::error::{Error, NameKind, Problem};
use super::file::MaasEntry;
use super::input::read_text;
use super::source::{MaasKey, MaasLogin, Network, Trust};
use super::values::web_address;

pub const URL_VARIABLE: &str = "MAAS_API_URL";
pub const KEY_VARIABLE: &str = "MAAS_API_KEY";
const MAX_KEY_BYTES: usize = 4096;
const KEY_COMMAND_LIMIT: Duration = Duration::from_secs(60);

impl FromStr for MaasKey {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let is_part = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_graphic() && c != '"');
        match text.trim().split(':').collect_array() {
            Some(parts @ [consumer, token, secret]) if parts.iter().all(is_part) => {
                Ok(MaasKey { consumer: consumer.into(), token: token.into(), secret: secret.into() })
            }
            _ => Err(Problem::NotAMaasKey),
        }
    }
}

/// What `maas login` saved.
#[derive(Deserialize)]
pub struct Profile {
    pub name: String,
    pub url: String,
    /// `None` for an anonymous login.
    pub credentials: Option<(SecretString, SecretString, SecretString)>,
    cacerts: Option<PathBuf>,
}

/// The `maas` client's profiles, whether it came as a package or as a snap.
pub fn profiles(environment: &Environment) -> Result<Vec<Profile>, Error> {
    let paths = ["", "snap/maas/current"].map(|folder| environment.home.join(folder).join(".maascli.db"));
    let read = |path: &PathBuf| -> rusqlite::Result<Vec<String>> {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut query = database.prepare("SELECT CAST(data AS TEXT) FROM profiles ORDER BY name")?;
        query.query_map([], |row| row.get(0))?.collect()
    };
    let mut profiles = Vec::new();
    for path in paths.iter().filter(|path| path.exists()) {
        let rows =
            read(path).map_err(|error| Problem::ProfilesUnreadable(error.to_string().into()).in_file(path, None))?;
        profiles.extend(rows.iter().filter_map(|row| serde_json::from_str(row).ok()));
    }
    Ok(profiles)
}

pub fn login(entry: &MaasEntry, folder: &Path, environment: &Environment) -> Result<(MaasLogin, Network), Error> {
    let stated = entry.url.as_ref().map(|url| api_address("url", url)).transpose()?;
    let address = || match (&stated, environment.var(URL_VARIABLE)) {
        (Some(api), _) => Ok(api.clone()),
        (None, Some(url)) => api_address(URL_VARIABLE, url),
        (None, None) => Err(Problem::MaasAddressMissing),
    };
    let from_variable = |name: &str| {
        // If `key_env` holds the key itself by mistake, the error must not print it.
        let name = Some(name).filter(|name| !name.contains(':'));
        let name = name.ok_or(Problem::KeyInsteadOfVariable)?;
        key_in(name, environment.var(name).ok_or_else(|| Problem::VariableNotSet(name.into()))?)
    };
    let key = match (&entry.key_file, &entry.key_command, &entry.key_env, &entry.profile) {
        (Some(path), None, None, None) if path.to_str().is_some_and(is_bare_key) => {
            return Err(Problem::KeyInsteadOfPath.into());
        }
        (Some(path), None, None, None) => {
            key_in("key_file", &read_text(&environment.resolve(folder, path), MAX_KEY_BYTES)?)?
        }
        (None, Some(line), None, None) => {
            let output = run_for_secret(line, KEY_COMMAND_LIMIT, MAX_KEY_BYTES);
            let output = output.map_err(|problem| problem.in_setting("key_command"))?;
            // Password stores print notes after the secret, and `maas apikey` prints one key on each line.
            key_in("key_command", output.trim_start().lines().next().unwrap_or_default())?
        }
        (None, None, Some(name), None) => from_variable(name)?,
        (None, None, None, Some(name)) => return named_profile(name, environment)?.login(stated),
        (None, None, None, None) => {
            let api = address()?;
            // MAAS_API_KEY is for the server in MAAS_API_URL, so it is never sent to another server.
            let is_elsewhere = environment.var(URL_VARIABLE).is_some_and(|url| !is_address_of(url, &api));
            if environment.var(KEY_VARIABLE).is_none() || is_elsewhere {
                return profile_for(&api, environment)?.login(Some(api));
            }
            from_variable(KEY_VARIABLE)?
        }
        _ => return Err(Problem::SeveralKeySettings.into()),
    };
    Ok((MaasLogin { api: address()?, key, profile: None, web: None }, Network::default()))
}

fn is_bare_key(text: &str) -> bool {
    !text.contains('/') && text.parse::<MaasKey>().is_ok()
}

fn key_in(setting: &str, text: &str) -> Result<MaasKey, Error> {
    text.parse().map_err(|problem: Problem| problem.in_setting(setting))
}

fn named_profile(name: &str, environment: &Environment) -> Result<Profile, Error> {
    let profiles = profiles(environment)?;
    let missing = Problem::unknown(NameKind::MaasProfile, name, profiles.iter().map(|profile| &profile.name));
    profiles.into_iter().find(|profile| profile.name == name).ok_or(missing.into())
}

fn profile_for(api: &Url, environment: &Environment) -> Result<Profile, Error> {
    let fits = |profile: &Profile| profile.credentials.is_some() && is_address_of(&profile.url, api);
    profiles(environment)?.into_iter().find(fits).ok_or(Problem::MaasKeyMissing.into())
}

impl Profile {
    fn login(self, stated: Option<Url>) -> Result<(MaasLogin, Network), Error> {
        let anonymous = || Problem::ProfileWithoutKey(self.name.as_str().into());
        let (consumer, token, secret) = self.credentials.ok_or_else(anonymous)?;
        let api = stated.map_or_else(|| api_address("the profile's address", &self.url), Ok)?;
        let login =
            MaasLogin { api, key: MaasKey { consumer, token, secret }, profile: Some(self.name.into()), web: None };
        Ok((login, Network { trust: self.cacerts.map_or(Trust::System, Trust::Authority), ..Network::default() }))
    }
}

pub fn is_address_of(text: &str, api: &Url) -> bool {
    api_address("", text).is_ok_and(|url| url == *api)
}

/// The API's address, from any address on the same MAAS.
fn api_address(setting: &str, text: &str) -> Result<Url, Problem> {
    let text = text.trim();
    let mut url = match text.contains("://") {
        true => web_address(setting, text)?,
        // 5240 is MAAS's port without TLS. Any other port gets TLS, so that a wrong guess cannot expose the key.
        false if text.split('/').next().is_some_and(|host| host.ends_with(":5240")) => {
            web_address(setting, &format!("http://{text}"))?
        }
        false => web_address(setting, &format!("https://{text}"))?,
    };
    let segments = url.path().split('/').filter(|segment| !segment.is_empty()).collect_vec();
    let start = ["MAAS", "maas", "api"].iter().find_map(|mark| segments.iter().position(|segment| segment == mark));
    let prefix = segments.iter().take(start.unwrap_or(usize::MAX));
    let path = prefix.chain(&["MAAS", "api", "2.0", ""]).join("/");
    url.set_path(&path);
    Ok(url)
}
