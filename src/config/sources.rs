//! Which clouds to connect to.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::environment::Environment;
use super::error::{Error, NameKind, Problem};
use super::file::{self, File, MaasEntry, OpenStackEntry};
use super::openstack::{self, Ask, SecretPrompt};
use super::overrides::Overrides;
use super::source::{Login, Network, Source};
use super::{maas, maas_password, nova_conf};
use crate::estate::{CloudKind, Text};

/// A source whose settings or credentials are wrong or missing. The other sources still work.
#[derive(Clone, Debug, PartialEq)]
pub struct Unusable {
    pub name: Text,
    pub kind: CloudKind,
    pub reason: Error,
}

enum Entry {
    Maas(Box<MaasEntry>),
    OpenStack(Box<OpenStackEntry>),
}

/// The config file's sources; or else those in the variables; or else the `maas` client's profiles.
pub fn sources(
    overrides: &Overrides,
    environment: &Environment,
    ask: Ask,
) -> Result<Vec<Result<Source, Unusable>>, Error> {
    find(overrides, environment, ask, false)
}

/// The same, with the MAAS passwords. Only the websocket needs them, so other commands do not ask for them.
pub fn sources_to_watch(
    overrides: &Overrides,
    environment: &Environment,
    ask: Ask,
) -> Result<Vec<Result<Source, Unusable>>, Error> {
    find(overrides, environment, ask, true)
}

fn find(
    overrides: &Overrides,
    environment: &Environment,
    ask: Ask,
    with_maas_passwords: bool,
) -> Result<Vec<Result<Source, Unusable>>, Error> {
    let (file, folder) = file::load(overrides, environment)?;
    let read_only = overrides.read_only || file.read_only;
    let nova_conf = overrides.nova_conf.iter().map(|path| environment.resolve(&environment.folder, path));
    let scheduler = nova_conf::scheduler(&nova_conf.collect_vec())?;
    let chosen = overrides.os_cloud.as_deref().or(environment.var("OS_CLOUD"));

    let entries = entries(file, overrides, environment)?;
    let names = entries.iter().map(|entry| entry.name(chosen)).collect_vec();
    if let Some(name) = names.iter().duplicates().next() {
        return Err(Problem::DuplicateSource(name.clone()).into());
    }
    if let Some(name) = overrides.sources.iter().find(|wanted| !names.iter().any(|name| name == wanted.as_str())) {
        return Err(Problem::unknown(NameKind::Source, name, &names).into());
    }

    // Two regions of one cloud share a password, which is asked for once.
    let mut answers = HashMap::new();
    let mut ask = |prompt: &SecretPrompt| answers.entry(prompt.clone()).or_insert_with(|| ask(prompt)).clone();
    let is_wanted = |name: &Text| overrides.sources.is_empty() || overrides.sources.iter().any(|own| name == &**own);
    let open = |(name, mut entry): (Text, Entry)| {
        if let (Entry::OpenStack(entry), Some(_)) = (&mut entry, &scheduler) {
            (entry.nova_conf, entry.scheduler) = (None, None);
        }
        let (kind, own_read_only) = match &entry {
            Entry::Maas(entry) => (CloudKind::Maas, entry.read_only),
            Entry::OpenStack(entry) => (CloudKind::OpenStack, entry.read_only),
        };
        match entry.login(chosen, &folder, environment, &mut ask, with_maas_passwords) {
            Ok((mut login, network)) => {
                if let (Login::OpenStack(login), Some(_)) = (&mut login, &scheduler) {
                    login.scheduler = scheduler.clone();
                }
                Ok(Source { name, read_only: read_only || own_read_only, network, login })
            }
            Err(reason) => Err(Unusable { name, kind, reason }),
        }
    };
    Ok(names.into_iter().zip(entries).filter(|(name, _)| is_wanted(name)).map(open).collect())
}

fn entries(file: File, overrides: &Overrides, environment: &Environment) -> Result<Vec<Entry>, Error> {
    let File { mut maas, mut openstack, .. } = file;
    let is_set = |names: &[&str]| names.iter().any(|name| environment.var(name).is_some());
    if maas.is_empty() && openstack.is_empty() {
        if is_set(&[maas::URL_VARIABLE, maas::KEY_VARIABLE]) {
            maas.push(MaasEntry::default());
        }
        if is_set(&["OS_CLOUD", "OS_AUTH_URL", "OS_USERNAME"]) {
            openstack.push(OpenStackEntry::default());
        }
    }
    if let Some(cloud) = &overrides.os_cloud {
        openstack.retain(|entry| entry.cloud.as_ref().is_none_or(|own| own == cloud));
        if openstack.iter().any(|entry| entry.cloud.is_some()) {
            openstack.retain(|entry| entry.cloud.is_some());
        }
        if openstack.is_empty() {
            openstack.push(OpenStackEntry::default());
        }
    }
    if maas.is_empty() && openstack.is_empty() {
        let profiles = maas::profiles(environment)?.into_iter().filter(|profile| profile.credentials.is_some());
        // Two profiles for one MAAS would show it twice. Only the first is used, unless `--source` names profiles.
        let has_named_sources = !overrides.sources.is_empty();
        let profiles = profiles.unique_by(|profile| profile.name.clone());
        for profile in
            profiles.unique_by(|profile| (profile.url.clone(), has_named_sources.then(|| profile.name.clone())))
        {
            let mut entry = MaasEntry::default();
            entry.profile = Some(profile.name);
            maas.push(entry);
        }
    }
    let maas = maas.into_iter().map(|entry| Entry::Maas(Box::new(entry)));
    Ok(maas.chain(openstack.into_iter().map(|entry| Entry::OpenStack(Box::new(entry)))).collect())
}

impl Entry {
    fn name(&self, chosen: Option<&str>) -> Text {
        let (stated, implied) = match self {
            Entry::Maas(entry) => (&entry.name, entry.profile.as_deref().unwrap_or("maas").to_owned()),
            Entry::OpenStack(entry) => {
                let cloud = entry.cloud.as_deref().or(chosen).unwrap_or("openstack");
                (&entry.name, [cloud].into_iter().chain(entry.region.as_deref()).join("-"))
            }
        };
        stated.clone().and_then(Text::filled).unwrap_or(implied.into())
    }

    fn login(
        &self,
        chosen: Option<&str>,
        folder: &Path,
        environment: &Environment,
        ask: Ask,
        with_maas_password: bool,
    ) -> Result<(Login, Network), Error> {
        let locate = |path: &Path| environment.resolve(folder, path);
        match self {
            Entry::Maas(entry) => {
                let (mut login, network) = maas::login(entry, folder, environment)?;
                if with_maas_password {
                    login.web = maas_password::web_login(entry, &login.api, locate, environment, ask)?;
                }
                Ok((Login::Maas(login), entry.network(network, locate)?))
            }
            Entry::OpenStack(entry) => {
                let options = openstack::options(entry, chosen, environment)?;
                let network = entry.network(openstack::network(&options, environment)?, locate)?;
                Ok((Login::OpenStack(Box::new(openstack::login(entry, &options, locate, ask)?)), network))
            }
        }
    }
}
