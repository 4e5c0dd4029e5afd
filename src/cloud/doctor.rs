//! The steps of `placewatch doctor`, and the checks that both clouds share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde::Serialize;
use url::Url;

use super::http::{Http, host_and_port};
use super::{Error, ErrorKind, GapCause, List};
use crate::config::Trust;
use crate::estate::Text;

const CLOCK_TOLERANCE_SECONDS: u64 = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub check: Check,
    pub result: Result<Observation, Error>,
}

/// These names are in the JSON output.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Check {
    Reach,
    #[strum(serialize = "TLS")]
    Tls,
    Clock,
    Version,
    Login,
    Role,
    #[strum(serialize = "VM hosts")]
    VmHosts,
    Events,
    Websocket,
    Pools,
    #[strum(serialize = "Nova")]
    Nova,
    #[strum(serialize = "Placement")]
    Placement,
    #[strum(serialize = "Glance")]
    Glance,
    /// Which findings and predictions are possible.
    Checks,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Good,
    Limited,
    Failed,
}

/// What a check found, when it did not fail.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Answered {
        server: Text,
        after: Duration,
    },
    Connected {
        server: Text,
    },
    /// `None` is the system's CAs.
    TlsVerified {
        ca_file: Option<PathBuf>,
    },
    TlsNotVerified,
    NoTlsOnLoopback,
    NoTls,
    ClockAgrees {
        within_seconds: u64,
    },
    /// Positive when the server's clock is ahead of ours.
    ClockDiffers {
        seconds: i64,
    },
    Gap(GapCause),

    MaasVersion(Text),
    OldMaasVersion(Text),
    MaasUser(Text),
    MaasAdmin,
    /// Through Candid or RBAC.
    ExternalMaasAdmin,
    VmHosts(usize),
    NoVmHostSupport,
    EventsReadable,
    NoMaasPassword,
    WebsocketWorks {
        machines: usize,
    },
    WebsocketUnusable(Error),
    NoHiddenPools,
    /// The account may not read these, so a query that names one cannot be checked.
    ListsWithheld(Vec<List>),
    OnlyBareMetal,
    AllMaasChecks {
        on_every_machine: bool,
    },

    ImagesReadable,
    ImagesUnread(Error),
    OpenStackUser {
        user: Text,
        project: Option<Text>,
    },
    /// `version` is the N of microversion 2.N.
    NovaApi {
        version: u16,
        server: Text,
        shows_pinned_zones: bool,
    },
    PlacementApi {
        version: u16,
        server: Text,
    },
    Roles {
        names: Vec<Text>,
        sees_all_projects: bool,
        sees_hosts: bool,
    },
    SchedulerUnknown,
    AllNovaChecks {
        filters: usize,
    },
}

impl Step {
    pub(super) fn found(check: Check, observation: Observation) -> Step {
        Step { check, result: Ok(observation) }
    }

    pub(super) fn failed(check: Check, error: Error) -> Step {
        Step { check, result: Err(error) }
    }

    pub fn health(&self) -> Health {
        use Observation::*;
        let Ok(observation) = &self.result else { return Health::Failed };
        let is_good = match observation {
            TlsNotVerified
            | NoTls
            | ClockDiffers { .. }
            | Gap(_)
            | OldMaasVersion(_)
            | ExternalMaasAdmin
            | ListsWithheld(_)
            | ImagesUnread(_)
            | WebsocketUnusable(_)
            | SchedulerUnknown => false,
            NovaApi { shows_pinned_zones, .. } => *shows_pinned_zones,
            Roles { sees_all_projects, sees_hosts, .. } => *sees_all_projects && *sees_hosts,
            Answered { .. }
            | Connected { .. }
            | TlsVerified { .. }
            | NoTlsOnLoopback
            | ImagesReadable
            | ClockAgrees { .. }
            | MaasVersion(_)
            | MaasUser(_)
            | MaasAdmin
            | VmHosts(_)
            | NoVmHostSupport
            | EventsReadable
            | NoMaasPassword
            | WebsocketWorks { .. }
            | NoHiddenPools
            | OnlyBareMetal
            | AllMaasChecks { .. }
            | OpenStackUser { .. }
            | PlacementApi { .. }
            | AllNovaChecks { .. } => true,
        };
        if is_good { Health::Good } else { Health::Limited }
    }
}

/// Checks reach, TLS and the clock, with one request that has no credentials. It stops at the first failure.
pub(super) async fn check_connection(http: &Http, url: &Url, steps: &mut Vec<Step>) -> Result<(), Step> {
    let (server, started) = (host_and_port(url), Instant::now());
    match http.exchange(http.request(Method::GET, url.clone())).await {
        Ok(_) => steps.push(Step::found(Check::Reach, Observation::Answered { server, after: started.elapsed() })),
        Err(error) if error.kind == ErrorKind::Tls => {
            steps.push(Step::found(Check::Reach, Observation::Connected { server }));
            return Err(Step::failed(Check::Tls, error));
        }
        Err(error) => return Err(Step::failed(Check::Reach, error)),
    }
    let clock = match http.skew_seconds() {
        seconds if seconds.unsigned_abs() > CLOCK_TOLERANCE_SECONDS => Observation::ClockDiffers { seconds },
        _ => Observation::ClockAgrees { within_seconds: CLOCK_TOLERANCE_SECONDS },
    };
    steps.extend([Step::found(Check::Tls, tls(url, &http.network().trust)), Step::found(Check::Clock, clock)]);
    Ok(())
}

fn tls(url: &Url, trust: &Trust) -> Observation {
    let is_loopback = match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    };
    match (url.scheme(), trust) {
        ("https", Trust::System) => Observation::TlsVerified { ca_file: None },
        ("https", Trust::Authority(path)) => Observation::TlsVerified { ca_file: Some(path.clone()) },
        ("https", Trust::Anyone) => Observation::TlsNotVerified,
        _ if is_loopback => Observation::NoTlsOnLoopback,
        _ => Observation::NoTls,
    }
}
