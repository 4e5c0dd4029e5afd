//! The username and password that open MAAS's websocket.

use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::command::run_for_secret;
use super::environment::Environment;
use super::error::{Error, Problem};
use super::file::MaasEntry;
use super::input::read_text;
use super::maas::{URL_VARIABLE, is_address_of};
use super::openstack::{Ask, SecretPrompt};
use super::source::WebLogin;
use crate::estate::Text;

const USERNAME_VARIABLE: &str = "MAAS_USERNAME";
const PASSWORD_VARIABLE: &str = "MAAS_PASSWORD";
const MAX_BYTES: usize = 4096;
const COMMAND_LIMIT: Duration = Duration::from_secs(60);

/// `None` when no username is set, or when the user types no password at the prompt.
pub fn web_login(
    entry: &MaasEntry,
    api: &Url,
    locate: impl Fn(&Path) -> PathBuf,
    environment: &Environment,
    ask: Ask,
) -> Result<Option<WebLogin>, Error> {
    // The two variables are for the server in MAAS_API_URL, so they are never sent to another server.
    let is_for_this_server = environment.var(URL_VARIABLE).is_some_and(|url| is_address_of(url, api));
    let variable = |name| environment.var(name).filter(|_| is_for_this_server);
    // No error names the file or the variable, in case the password itself was put there by mistake.
    let stated = match (&entry.password_file, &entry.password_command, &entry.password_env) {
        (Some(path), None, None) => {
            Some(read_text(&locate(path), MAX_BYTES).map_err(|error| error.problem.in_setting("password_file"))?)
        }
        (None, Some(line), None) => {
            Some(run_for_secret(line, COMMAND_LIMIT, MAX_BYTES).map_err(|it| it.in_setting("password_command"))?)
        }
        (None, None, Some(name)) => Some(environment.var(name).ok_or(Problem::PasswordVariableNotSet)?.to_owned()),
        (None, None, None) => variable(PASSWORD_VARIABLE).map(str::to_owned),
        _ => return Err(Problem::SeveralPasswordSettings.into()),
    };
    let username =
        entry.username.clone().and_then(Text::filled).or_else(|| variable(USERNAME_VARIABLE).map(Into::into));
    let (username, password) = match (username, stated) {
        (None, None) => return Ok(None),
        (None, Some(_)) => return Err(Problem::MaasUsernameMissing.into()),
        // Password stores print notes after the secret. A space may be part of a password, so none is removed.
        (Some(username), Some(text)) => match text.lines().next().filter(|line| !line.is_empty()) {
            Some(line) => (username, SecretString::from(line)),
            None => return Err(Problem::MaasPasswordEmpty.into()),
        },
        (Some(username), None) => {
            let prompt = SecretPrompt::MaasPassword { user: username.clone(), maas: api.authority().into() };
            (username, ask(&prompt).ok_or(Problem::MaasPasswordMissing)?)
        }
    };
    Ok((!password.expose_secret().is_empty()).then_some(WebLogin { username, password }))
}
