//! The steps of `placewatch doctor` that both clouds share.

use std::time::Instant;

use reqwest::Method;
use url::Url;

use super::http::Http;
use super::{Error, ErrorKind, Health, Step, failure};
use crate::config::Trust;
use crate::estate::Text;

const NOTABLE_SKEW_SECONDS: u64 = 30;

impl Step {
    pub fn good(name: &'static str, found: impl Into<Text>) -> Step {
        Step { name, health: Health::Good, found: found.into(), mend: None }
    }

    pub fn limited(name: &'static str, found: impl Into<Text>, mend: impl Into<Text>) -> Step {
        Step { name, health: Health::Limited, found: found.into(), mend: Some(mend.into()) }
    }

    /// An error's advice follows its last semicolon.
    pub fn failed(name: &'static str, error: &Error) -> Step {
        let (found, mend) = match error.message.rsplit_once("; ") {
            Some((found, mend)) => (found.into(), Some(mend.into())),
            None => (error.message.clone(), None),
        };
        Step { name, health: Health::Failed, found, mend }
    }
}

impl Http {
    /// Reach, TLS and clock, from one request without credentials. Only the last step can have failed.
    pub async fn examine(&self, url: &Url) -> Vec<Step> {
        let (server, started) = (failure::server(url), Instant::now());
        match self.exchange(self.request(Method::GET, url.clone())).await {
            Ok(_) => {
                let reached = format!("{server} answered in {} ms", started.elapsed().as_millis());
                vec![Step::good("reach", reached), self.tls_step(url), self.clock_step()]
            }
            Err(error) if error.kind == ErrorKind::Tls => {
                vec![Step::good("reach", format!("{server} took the connection")), Step::failed("TLS", &error)]
            }
            Err(error) => vec![Step::failed("reach", &error)],
        }
    }

    fn tls_step(&self, url: &Url) -> Step {
        let local = match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        };
        match (url.scheme(), &self.network().trust) {
            ("https", Trust::System) => Step::good("TLS", "verified against the system's CAs"),
            ("https", Trust::Authority(path)) => Step::good("TLS", format!("verified against {}", path.display())),
            ("https", Trust::Anyone) => {
                Step::limited("TLS", "the certificate is not verified", "set cacert to its CA's file, and verify again")
            }
            _ if local => Step::good("TLS", "not used, on a loopback address"),
            _ => Step::limited("TLS", "not used, so credentials travel in the clear", "use https:// or an SSH tunnel"),
        }
    }

    fn clock_step(&self) -> Step {
        let skew = self.skew_seconds();
        if skew.unsigned_abs() <= NOTABLE_SKEW_SECONDS {
            return Step::good("clock", format!("within {NOTABLE_SKEW_SECONDS} s of the server's"));
        }
        let side = if skew > 0 { "behind" } else { "ahead of" };
        Step::limited("clock", format!("{} s {side} the server's", skew.unsigned_abs()), "run NTP on both machines")
    }
}
