//! One cloud, and how to reach it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use url::Url;

use crate::estate::{CloudKind, Scheduler, Text};

#[derive(Clone, Debug)]
pub struct Source {
    pub name: Text,
    pub read_only: bool,
    pub network: Network,
    pub login: Login,
}

#[derive(Clone, Debug)]
pub enum Login {
    Maas(MaasLogin),
    OpenStack(Box<OpenStackLogin>),
}

#[derive(Clone, Debug)]
pub struct Network {
    pub trust: Trust,
    pub client_certificate: Option<ClientCertificate>,
    pub proxy: Proxy,
    /// The most requests in flight at once.
    pub max_requests: usize,
    /// How long a server may stay silent.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    System,
    Authority(PathBuf),
    /// `verify: false`.
    Anyone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientCertificate {
    pub certificate: PathBuf,
    /// `None` when the certificate's file holds the key too.
    pub key: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Proxy {
    /// `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    Environment,
    Direct,
    /// The URL may hold a password.
    Through(SecretString),
}

#[derive(Clone, Debug)]
pub struct MaasLogin {
    /// Ends in `/api/2.0/`.
    pub api: Url,
    pub key: MaasKey,
    /// The `maas` client's profile, for the commands that we print.
    pub profile: Option<Text>,
    pub web: Option<WebLogin>,
}

/// What opens MAAS's websocket.
#[derive(Clone, Debug)]
pub struct WebLogin {
    pub username: Text,
    pub password: SecretString,
}

#[derive(Clone, Debug)]
pub struct MaasKey {
    pub consumer: SecretString,
    pub token: SecretString,
    pub secret: SecretString,
}

#[derive(Clone, Debug)]
pub struct OpenStackLogin {
    pub auth_url: Url,
    pub credential: Credential,
    pub region: Option<String>,
    pub interface: Interfaces,
    /// Addresses to use instead of the catalog's, by service type.
    pub endpoints: BTreeMap<String, Url>,
    /// When set, pools are the values of this aggregate metadata key.
    pub pool_key: Option<Text>,
    pub scheduler: Option<Scheduler>,
}

/// Which of the catalog's endpoints to use, such as `internal` and then `public`.
#[derive(Clone, Debug, PartialEq)]
pub struct Interfaces {
    usual: Vec<String>,
    by_service: BTreeMap<String, Vec<String>>,
}

impl Interfaces {
    /// Each list has commas between its names. Keystone v2's spelling, `publicURL`, is accepted.
    pub(super) fn new<'a>(usual: &str, by_service: impl IntoIterator<Item = (String, &'a str)>) -> Interfaces {
        let names = |list: &str| list.split(',').map(|name| name.trim().trim_end_matches("URL").to_owned()).collect();
        let by_service = by_service.into_iter().map(|(service, list)| (service, names(list))).collect();
        Interfaces { usual: names(usual), by_service }
    }

    /// The most preferred comes first.
    pub fn of(&self, service: &str) -> &[String] {
        self.by_service.get(service).unwrap_or(&self.usual)
    }
}

impl From<&str> for Interfaces {
    fn from(names: &str) -> Interfaces {
        Interfaces::new(names, [])
    }
}

#[derive(Clone, Debug)]
pub enum Credential {
    Password {
        user: Named,
        password: SecretString,
        scope: Scope,
    },
    Token {
        token: SecretString,
        scope: Scope,
    },
    /// An application credential has its scope built in.
    Application {
        credential: ApplicationCredential,
        secret: SecretString,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ApplicationCredential {
    Id(String),
    Name { name: String, user: Named },
}

/// A user or a project, as Keystone finds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Named {
    Id(String),
    Name { name: String, domain: Domain },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    Id(String),
    Name(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// The user's default project.
    Default,
    Project(Named),
    Domain(Domain),
    System,
}

impl Default for Network {
    fn default() -> Self {
        Network {
            trust: Trust::System,
            client_certificate: None,
            proxy: Proxy::Environment,
            max_requests: 4,
            timeout: Duration::from_secs(120),
        }
    }
}

impl Source {
    pub fn kind(&self) -> CloudKind {
        match self.login {
            Login::Maas(_) => CloudKind::Maas,
            Login::OpenStack(_) => CloudKind::OpenStack,
        }
    }
}
