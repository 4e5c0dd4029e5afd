//! A cloud's options, made into a Keystone login.

use std::collections::BTreeMap;
use std::path::Path;

use secrecy::SecretString;

use super::clouds::{Options, SERVICES};
use super::environment::Environment;
use super::error::{Error, Problem};
use super::file::OpenStackEntry;
use super::source::{ApplicationCredential, ClientCertificate, Credential, Domain, Interfaces, Named, Network};
use super::source::{OpenStackLogin, Scope, Trust};
use super::values::{boolean, web_address};
use super::{clouds_file, nova_conf};
use crate::estate::Text;

/// A secret that no file or variable gave, so the user must type it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SecretPrompt {
    Password { user: Text, keystone: Text },
    MaasPassword { user: Text, maas: Text },
    ApplicationCredential { credential: Text, keystone: Text },
}

pub type Ask<'a> = &'a mut dyn FnMut(&SecretPrompt) -> Option<SecretString>;

/// As in the official client, the variables override the cloud that `OS_CLOUD` or `--os-cloud` names.
/// They do not override a cloud that the config file names, because one cloud's password could go to another cloud.
pub fn options(entry: &OpenStackEntry, chosen: Option<&str>, environment: &Environment) -> Result<Options, Error> {
    let region = entry.region.as_deref();
    let variables = Options::of_variables(environment);
    match (&entry.cloud, chosen) {
        (Some(cloud), _) => clouds_file::cloud(cloud, region, environment),
        (None, Some(cloud)) => {
            Ok(clouds_file::cloud(cloud, region.or(variables.get("region_name")), environment)?
                .overridden_by(variables))
        }
        (None, None) => Ok(variables),
    }
}

pub fn login(
    entry: &OpenStackEntry,
    options: &Options,
    locate: impl Fn(&Path) -> std::path::PathBuf,
    ask: Ask,
) -> Result<OpenStackLogin, Error> {
    let region = entry.region.as_deref().or(options.get("region_name"));
    let address = |name: &str| {
        let text = options.get(name)?.replace("{region_name}", region.unwrap_or_default());
        Some(web_address(name, &text))
    };
    let mut endpoints = BTreeMap::new();
    let stated = &entry.endpoints;
    for (service, own) in
        SERVICES.into_iter().zip([&stated.identity, &stated.compute, &stated.placement, &stated.image])
    {
        let url =
            own.as_ref().map(|own| Ok(own.0.clone())).or_else(|| address(&format!("{service}_endpoint_override")));
        endpoints.extend(url.transpose()?.map(|url| (service.to_owned(), url)));
    }
    let auth_url = stated.identity.as_ref().map(|own| Ok(own.0.clone())).or_else(|| address("auth_url"));
    let auth_url = auth_url.unwrap_or(Err(Problem::OptionMissing("auth_url")))?;
    if auth_url.path().trim_end_matches('/').ends_with("/v2.0") {
        return Err(Problem::KeystoneV2.into());
    }
    let scheduler = match (&entry.nova_conf, &entry.scheduler) {
        (Some(_), Some(_)) => return Err(Problem::TwoSchedulerSettings.into()),
        (Some(paths), None) => nova_conf::scheduler(&Vec::from_iter(paths.as_slice().iter().map(|path| locate(path))))?,
        (None, stated) => stated.as_ref().map(nova_conf::checked).transpose()?,
    };
    Ok(OpenStackLogin {
        credential: credential(options, auth_url.as_str(), ask)?,
        auth_url,
        region: region.map(str::to_owned),
        interface: interfaces(options),
        endpoints,
        pool_key: entry.pool_key.clone(),
        scheduler,
    })
}

fn interfaces(options: &Options) -> Interfaces {
    let of_service = |service: &str| Some((service.to_owned(), options.get(&format!("{service}_interface"))?));
    let by_service = SERVICES.into_iter().filter_map(of_service);
    Interfaces::new(options.get("interface").unwrap_or("public"), by_service)
}

pub fn network(options: &Options, environment: &Environment) -> Result<Network, Problem> {
    let path = |name| options.get(name).map(|path| environment.resolve(&environment.folder, path));
    let is_insecure = options.get("insecure").map_or(Ok(false), |value| boolean("insecure", value))?;
    let verify = options.get("verify").unwrap_or("true");
    let (verifies, ca_file) = match boolean("verify", verify) {
        Ok(verifies) => (verifies, path("cacert")),
        Err(_) if verify.contains(['/', '.']) => (true, path("cacert").or(path("verify"))),
        Err(_) => return Err(Problem::NotAVerifyValue),
    };
    let trust = if verifies && !is_insecure { ca_file.map_or(Trust::System, Trust::Authority) } else { Trust::Anyone };
    let client_certificate = path("cert").map(|certificate| ClientCertificate { certificate, key: path("key") });
    Ok(Network { trust, client_certificate, ..Network::default() })
}

fn credential(options: &Options, keystone: &str, ask: Ask) -> Result<Credential, Problem> {
    let has = |name| options.get(name).is_some();
    let implied = if has("application_credential_id") || has("application_credential_name") {
        "applicationcredential"
    } else if has("token") && !has("username") && !has("user_id") {
        "token"
    } else {
        "password"
    };
    let stored = |name| options.get(name).map(SecretString::from);
    let user = || {
        named(options, "user", options.get("user_id"), options.get("username"))
            .ok_or(Problem::OptionMissing("username"))
    };
    let kind = options.get("auth_type").unwrap_or(implied);
    match kind.trim_start_matches("v3") {
        _ if has("trust_id") => Err(Problem::TrustLogin),
        "password" => {
            let user = user()?;
            let (Named::Id(who) | Named::Name { name: who, .. }) = &user;
            let password = stored("password")
                .or_else(|| ask(&SecretPrompt::Password { user: who.as_str().into(), keystone: keystone.into() }));
            Ok(Credential::Password {
                user,
                password: password.ok_or(Problem::OptionMissing("password"))?,
                scope: scope(options),
            })
        }
        "token" => Ok(Credential::Token {
            token: stored("token").ok_or(Problem::OptionMissing("token"))?,
            scope: scope(options),
        }),
        "applicationcredential" => {
            let (id, name) = (options.get("application_credential_id"), options.get("application_credential_name"));
            let (which, credential) = match (id, name) {
                (Some(id), _) => (id, ApplicationCredential::Id(id.into())),
                (None, Some(name)) => (name, ApplicationCredential::Name { name: name.into(), user: user()? }),
                (None, None) => return Err(Problem::OptionMissing("application_credential_id")),
            };
            let secret = stored("application_credential_secret").or_else(|| {
                ask(&SecretPrompt::ApplicationCredential { credential: which.into(), keystone: keystone.into() })
            });
            Ok(Credential::Application {
                credential,
                secret: secret.ok_or(Problem::OptionMissing("application_credential_secret"))?,
            })
        }
        _ => Err(Problem::UnsupportedLogin(kind.into())),
    }
}

fn scope(options: &Options) -> Scope {
    let project = named(options, "project", options.get("project_id"), options.get("project_name")).map(Scope::Project);
    let system = options.get("system_scope").map(|_| Scope::System);
    project.or(system).or(domain(options, "domain").map(Scope::Domain)).unwrap_or(Scope::Default)
}

/// An id wins over a name. A name's domain is the first one set: `KIND_domain`, `domain`, `default_domain`, Keystone's own.
fn named(options: &Options, kind: &str, id: Option<&str>, name: Option<&str>) -> Option<Named> {
    let stated =
        [&format!("{kind}_domain"), "domain", "default_domain"].into_iter().find_map(|key| domain(options, key));
    let domain = stated.unwrap_or_else(|| Domain::Id(options.get("default_domain").unwrap_or("default").into()));
    id.map(|id| Named::Id(id.into())).or(name.map(|name| Named::Name { name: name.into(), domain }))
}

fn domain(options: &Options, stem: &str) -> Option<Domain> {
    let part = |end| options.get(&format!("{stem}_{end}")).map(str::to_owned);
    part("id").map(Domain::Id).or(part("name").map(Domain::Name))
}
