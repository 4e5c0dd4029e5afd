//! A cloud's options, made into a Keystone login.

use std::collections::BTreeMap;
use std::path::Path;

use secrecy::SecretString;

use super::clouds::Options;
use super::file::OpenStackEntry;
use super::input::{switch, web_address};
use super::{ApplicationCredential, ClientCertificate, Credential, Domain, Named, Network, OpenStackLogin, Scope};
use super::{Environment, Error, Trust, nova_conf};

/// Asks the user for a secret, without showing it.
pub type Ask<'a> = &'a mut dyn FnMut(&str) -> Option<SecretString>;

/// As in the official client, the variables override the cloud that `OS_CLOUD` or `--os-cloud` names.
/// They never touch one that the config file names, where they would send one cloud's password to another.
pub fn options(entry: &OpenStackEntry, chosen: Option<&str>, environment: &Environment) -> Result<Options, Error> {
    let region = entry.region.as_deref();
    let variables = Options::of_variables(environment);
    match (&entry.cloud, chosen) {
        (Some(cloud), _) => Options::of_cloud(cloud, region, environment),
        (None, Some(cloud)) => {
            Ok(Options::of_cloud(cloud, region.or(variables.get("region_name")), environment)?.under(variables))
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
        [("identity", &stated.identity), ("compute", &stated.compute), ("placement", &stated.placement)]
    {
        let url =
            own.as_ref().map(|own| Ok(own.0.clone())).or_else(|| address(&format!("{service}_endpoint_override")));
        endpoints.extend(url.transpose()?.map(|url| (service.to_owned(), url)));
    }
    let auth_url = stated.identity.as_ref().map(|own| Ok(own.0.clone())).or_else(|| address("auth_url"));
    let auth_url = auth_url.unwrap_or_else(|| Err(missing("auth_url")))?;
    if auth_url.path().trim_end_matches('/').ends_with("/v2.0") {
        return Err(Error::new("Keystone v2.0 is not supported; end auth_url in /v3"));
    }
    let scheduler = match (&entry.nova_conf, &entry.scheduler) {
        (Some(_), Some(_)) => return Err(Error::new("give either nova_conf or [openstack.scheduler], not both")),
        (Some(path), None) => Some(nova_conf::scheduler(&locate(path))?),
        (None, stated) => stated.as_ref().map(nova_conf::checked).transpose()?,
    };
    let interface = options.get("interface").or(options.get("endpoint_type")).unwrap_or("public");
    Ok(OpenStackLogin {
        credential: credential(options, auth_url.as_str(), ask)?,
        auth_url,
        region: region.map(str::to_owned),
        interface: interface.trim_end_matches("URL").to_owned(),
        endpoints,
        pool_key: entry.pool_key.clone(),
        scheduler,
    })
}

pub fn network(options: &Options, environment: &Environment) -> Result<Network, Error> {
    let path = |name| options.get(name).map(|path| environment.resolve(&environment.folder, path));
    let is_on = |name, default| options.get(name).map_or(Ok(default), |value| switch(name, value));
    let trust = if is_on("verify", true)? && !is_on("insecure", false)? {
        path("cacert").map_or(Trust::System, Trust::Authority)
    } else {
        Trust::Anyone
    };
    let client_certificate = path("cert").map(|certificate| ClientCertificate { certificate, key: path("key") });
    Ok(Network { trust, client_certificate, ..Network::default() })
}

fn credential(options: &Options, keystone: &str, ask: Ask) -> Result<Credential, Error> {
    let has = |name| options.get(name).is_some();
    let implied = if has("application_credential_id") || has("application_credential_name") {
        "applicationcredential"
    } else if has("token") && !has("username") && !has("user_id") {
        "token"
    } else {
        "password"
    };
    let stored = |name| options.get(name).map(SecretString::from);
    let user = || named(options, "user", options.get("user_id"), options.get("username")).ok_or(missing("username"));
    let kind = options.get("auth_type").unwrap_or(implied);
    match kind.trim_start_matches("v3") {
        _ if has("trust_id") => Err(unsupported("a login through a trust")),
        "password" => {
            let user = user()?;
            let (Named::Id(who) | Named::Name { name: who, .. }) = &user;
            let password = stored("password").or_else(|| ask(&format!("Password for {who} at {keystone}: ")));
            Ok(Credential::Password { user, password: password.ok_or(missing("password"))?, scope: scope(options) })
        }
        "token" => Ok(Credential::Token { token: stored("token").ok_or(missing("token"))?, scope: scope(options) }),
        "applicationcredential" => {
            let (id, name) = (options.get("application_credential_id"), options.get("application_credential_name"));
            let (which, credential) = match (id, name) {
                (Some(id), _) => (id, ApplicationCredential::Id(id.into())),
                (None, Some(name)) => (name, ApplicationCredential::Name { name: name.into(), user: user()? }),
                (None, None) => return Err(missing("application_credential_id")),
            };
            let secret = stored("application_credential_secret")
                .or_else(|| ask(&format!("Secret of application credential {which} at {keystone}: ")));
            Ok(Credential::Application { credential, secret: secret.ok_or(missing("application_credential_secret"))? })
        }
        _ => Err(unsupported(&format!("the login type {kind}"))),
    }
}

fn scope(options: &Options) -> Scope {
    let id = options.get("project_id").or(options.get("tenant_id"));
    let name = options.get("project_name").or(options.get("tenant_name"));
    let project = named(options, "project", id, name).map(Scope::Project);
    let system = options.get("system_scope").map(|_| Scope::System);
    project.or(system).or(domain(options, "domain").map(Scope::Domain)).unwrap_or(Scope::Default)
}

/// An id wins over a name. A name with no domain of its own is in the general one, or else in Keystone's default.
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

fn missing(option: &str) -> Error {
    Error::new(format!("{option} is missing: set it in clouds.yaml, or set OS_{}", option.to_uppercase()))
}

fn unsupported(login: &str) -> Error {
    Error::new(format!(
        "{login} is not supported; use an application credential (openstack application credential create placewatch), \
         or a token (openstack token issue) with auth_type token"
    ))
}
