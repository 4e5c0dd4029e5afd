//! Why a call to a cloud failed, and what to do about it.

use std::fmt;

use super::words::{few, no_such};
use crate::cloud::{
    BadRecord, Cause, ConnectFailure, CredentialKind, Error, ErrorBody, PemProblem, ReplyProblem, ServerProblem,
    SettingsProblem, TlsProblem, WebsocketFailure, WebsocketProblem,
};
use crate::estate::{Text, printable};

/// What happened, and what to do about it if anything helps.
pub(super) struct Explanation {
    pub what: String,
    pub fix: Option<String>,
}

pub(super) fn says(what: impl Into<String>) -> Explanation {
    Explanation { what: what.into(), fix: None }
}

impl Explanation {
    pub fn fix(self, fix: impl Into<String>) -> Explanation {
        Explanation { fix: Some(fix.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Explanation { what, fix } = explain(&self.cause);
        f.write_str(&printable(&what))?;
        fix.map_or(Ok(()), |fix| write!(f, "; {}", printable(&fix)))
    }
}

impl fmt::Display for WebsocketFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the websocket is not in use, so changes show later: {}", self.0)
    }
}

pub(super) fn explain(cause: &Cause) -> Explanation {
    match cause {
        Cause::Settings(problem) => settings(problem),
        Cause::Unreachable { server, proxy: None, reason } => {
            says(format!("cannot reach {server}: {reason}")).fix("check the address, and any tunnel or proxy")
        }
        Cause::Unreachable { server, proxy: Some(proxy), reason } => {
            says(format!("cannot reach {server} through the proxy {proxy}: {reason}"))
                .fix("check the proxy and NO_PROXY")
        }
        Cause::CatalogAddressUnreachable { service, cause } => {
            explain(cause).fix(format!("try another interface, or set {service} in [openstack.endpoints]"))
        }
        Cause::Tls { server, problem } => tls(server, problem),
        Cause::TimedOut { server, after } => {
            says(format!("{server} timed out after {after:?}")).fix("if it is only slow, raise the timeout setting")
        }
        Cause::CutOff { server, detail: None } => says(format!("the reply from {server} was cut off")),
        Cause::CutOff { server, detail: Some(detail) } => {
            says(format!("the reply from {server} was cut off: {detail}"))
        }
        Cause::Unauthorized { server } => says(format!("{server} refused the credentials")),
        Cause::Status { server, code, body, .. } => status(server, *code, body),
        Cause::BadReply { server, path, problem } => {
            let fix = (*problem == ReplyProblem::WebPage).then(|| "check the address, and any proxy".into());
            Explanation { what: format!("cannot use the reply from {server}{path}: {problem}"), fix }
        }
        Cause::BadRecord(BadRecord { id: Some(id), reason }) => {
            says(format!("record {id} cannot be decoded: {reason}"))
        }
        Cause::BadRecord(BadRecord { id: None, reason }) => says(format!("a record cannot be decoded: {reason}")),
        Cause::EndlessList { list, pages } => says(format!("the list of {list} had not ended after {pages} pages")),

        Cause::NoMaasApi { address } => {
            says(format!("no MAAS API at {address}")).fix("check the URL, which usually ends in :5240/MAAS")
        }
        Cause::MaasKeyRefused => says("MAAS refused the API key").fix("copy it again from API keys in the web UI"),
        Cause::Websocket(problem) => websocket(problem),
        Cause::LockedOrForbidden => says("MAAS refused: the machine is locked, or this account may not change it"),
        Cause::MachineHidden { id } => says(format!("machine {id} exists, but is hidden from this account")),
        Cause::BadMachine { id, reason } => says(format!("cannot read machine {id}: {reason}")),

        Cause::NoKeystone { address, .. } => says(format!("no Keystone v3 at {address}")).fix("check auth_url"),
        Cause::NoToken { server } => says(format!("{server} sent no token")).fix("check auth_url, and any proxy"),
        Cause::LoginRefused { server, credential } => {
            let (what, fix) = match credential {
                CredentialKind::Password => ("login", "check the user, password, project and their domains"),
                CredentialKind::Token => ("token", "issue a new token, and check auth_url"),
                CredentialKind::Application => ("application credential", "check its id, its secret and its expiry"),
            };
            says(format!("{server} refused the {what}")).fix(fix)
        }
        Cause::LoginForbidden(cause) => explain(cause),
        Cause::TokenNotAccepted { server } => says(format!("{server} refused a token that Keystone had just issued"))
            .fix("check that this service can reach Keystone"),
        Cause::NoApiVersion { address } => says(format!("{address} reports no API version")).fix("check the endpoint"),
        Cause::ListTruncated { records } => {
            says(format!("Keystone sent only the first {records}")).fix("raise Keystone's list_limit")
        }
        Cause::UnusableServer { id, problem } => says(format!("cannot read server {id}: {problem}")),
        Cause::UnexpectedSuccess { code } => {
            says(format!("the reply was {code}, but Nova accepts a delete with 204")).fix("check any proxy")
        }
    }
}

fn status(server: &Text, code: u16, body: &ErrorBody) -> Explanation {
    let name = reqwest::StatusCode::from_u16(code).ok().and_then(|status| status.canonical_reason());
    let answered = format!("{server} answered {code}{}", name.map(|name| format!(" {name}")).unwrap_or_default());
    match body {
        ErrorBody::Nothing if code == 407 => says(answered).fix("put the user and password in the proxy's URL"),
        ErrorBody::Nothing => says(answered),
        ErrorBody::Message(message) | ErrorBody::OpenStackNotFound(message) => says(format!("{answered}: {message}")),
        ErrorBody::WebPage => says(format!("{answered} with a web page, perhaps from a proxy")),
        ErrorBody::Redirect { to } => {
            says(format!("{answered}, a redirect to {to}")).fix("redirects are not followed, so set the final address")
        }
    }
}

fn tls(server: &Text, problem: &TlsProblem) -> Explanation {
    let certificate = |what: &str| says(format!("the certificate of {server} {what}"));
    match problem {
        TlsProblem::Untrusted => certificate("is not trusted").fix("set cacert to the file of the CA that signed it"),
        TlsProblem::Expired => certificate("has expired").fix("renew it, or check this machine's clock"),
        TlsProblem::NotValidYet => certificate("is not valid yet").fix("check this machine's clock"),
        TlsProblem::WrongName(names) if names.is_empty() => {
            certificate("lists no names").fix("issue it again with a subjectAltName")
        }
        TlsProblem::WrongName(names) => {
            certificate(&format!("is for {}", few(names))).fix("connect with a name that it lists")
        }
        TlsProblem::ClientCertificateNeeded => {
            says(format!("{server} needs a client certificate that it trusts")).fix("set cert and key")
        }
        TlsProblem::NotTls => says(format!("{server} does not use TLS")).fix("try http:// or another port"),
        TlsProblem::Other(detail) => says(format!("TLS with {server} failed: {detail}")),
    }
}

fn settings(problem: &SettingsProblem) -> Explanation {
    use SettingsProblem::*;
    let catalog = |service: &str, lack: &str| says(format!("the catalog's {service} service has {lack}"));
    match problem {
        ReadOnly => says("this source is read-only"),
        NotReadYet => says("this cloud has not been read yet"),
        MigrationOnMaas => says("MAAS can neither migrate a VM nor disable a host"),
        RelabelOnOpenStack => says("only MAAS machines can be relabelled"),
        BadProxyUrl => says("the proxy setting is not a URL").fix("write it like socks5h://localhost:1080"),
        BadCharacter => says("a credential or an address has a character that HTTP does not allow"),
        BadMaasUrl(error) => says(format!("the MAAS address cannot be used: {error}")),
        BadMaasId(id) => says(format!("'{id}' is not a MAAS id")),
        CannotSetUp(detail) => says(format!("cannot set up the connection: {detail}")),
        UnreadableFile(detail) => says(detail.as_str()),
        BadPemFile { path, problem } => says(format!("{} {problem}", path.display())),
        NoProject => says("the login has no project, so Nova shows no servers")
            .fix("set project_name, and remove any system_scope"),
        NovaTooOld { version, oldest } => says(format!("Nova's API version 2.{version} is too old"))
            .fix(format!("upgrade to 2.{oldest} (Pike) or later")),
        NoEndpoint { service } => catalog(service, "no endpoint").fix("set one in [openstack.endpoints]"),
        NoSuchRegion { service, wanted, known } => catalog(service, &no_such("region", wanted, known)),
        NoSuchInterface { service, wanted, known } => catalog(service, &no_such("interface", wanted, known)),
        BadEndpointUrl { service } => {
            catalog(service, "an address that is not a URL").fix("set one in [openstack.endpoints]")
        }
    }
}

impl fmt::Display for PemProblem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            PemProblem::NoCertificate => "contains no PEM certificate",
            PemProblem::DamagedCertificate => "contains a damaged PEM certificate",
            PemProblem::NoKey => "contains no unencrypted PEM private key",
            PemProblem::DamagedKey => "contains a damaged or encrypted PEM private key",
            PemProblem::WrongKey => "does not contain a usable key for the client certificate",
        })
    }
}

impl fmt::Display for ConnectFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            ConnectFailure::UnknownName => "the name does not resolve",
            ConnectFailure::NoAnswer => "no answer",
            ConnectFailure::Other(detail) => detail,
        })
    }
}

impl fmt::Display for ReplyProblem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ReplyProblem::WebPage => f.write_str("it is a web page"),
            ReplyProblem::TooLarge { limit_mib } => write!(f, "it is over the limit of {limit_mib} MiB"),
            ReplyProblem::RecordTooLarge { limit_mib } => write!(f, "a record is over the limit of {limit_mib} MiB"),
            ReplyProblem::TooManyRecords { limit } => write!(f, "it is over the limit of {limit} records"),
            ReplyProblem::Malformed(detail) => f.write_str(detail),
        }
    }
}

impl fmt::Display for ServerProblem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ServerProblem::CellDown => f.write_str("its Nova cell is down"),
            ServerProblem::MissingField(field) => write!(f, "its record has no '{field}' field"),
            ServerProblem::Malformed(detail) => f.write_str(detail),
        }
    }
}

fn websocket(problem: &WebsocketProblem) -> Explanation {
    use WebsocketProblem::*;
    match problem {
        ExternalLogin => says("this MAAS logs users in through Candid or RBAC").fix("remove the username and password"),
        OtherUser { key_user } => {
            says(format!("the API key belongs to another user, {key_user}")).fix("set that user's name and password")
        }
        PasswordRefused => says("MAAS refused the username or password").fix("correct them, and start again"),
        NoSession => says("the login gave no session").fix("check any proxy"),
        NotUpgraded => says("the server did not open a websocket").fix("check that any proxy allows websockets"),
        Closed => says("the connection was closed"),
        Refused { method } => says(format!("MAAS refused the request {method}")),
        BadFrame => says("MAAS sent a message that this placewatch does not understand"),
        TooLarge { limit_mib } => says(format!("MAAS sent a message of more than {limit_mib} MiB")),
    }
}
