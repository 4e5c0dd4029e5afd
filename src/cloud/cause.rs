//! Why a call failed. No value here holds a secret. `server` is always `host:port`.

use std::path::PathBuf;
use std::time::Duration;

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Settings(SettingsProblem),
    Unreachable {
        server: Text,
        proxy: Option<Text>,
        reason: ConnectFailure,
    },
    /// Keystone answered, but the address that its catalog gives for this service did not.
    CatalogAddressUnreachable {
        service: &'static str,
        cause: Box<Cause>,
    },
    Tls {
        server: Text,
        problem: TlsProblem,
    },
    TimedOut {
        server: Text,
        after: Duration,
    },
    CutOff {
        server: Text,
        detail: Option<Text>,
    },
    /// A 401. Its body is never read, because MAAS's holds the real secret.
    Unauthorized {
        server: Text,
    },
    /// Any other status that is not a success.
    Status {
        server: Text,
        code: u16,
        retry_after: Option<Duration>,
        body: ErrorBody,
    },
    BadReply {
        server: Text,
        path: Text,
        problem: ReplyProblem,
    },
    BadRecord(BadRecord),
    EndlessList {
        list: &'static str,
        pages: usize,
    },

    NoMaasApi {
        address: Text,
    },
    MaasKeyRefused,
    Websocket(WebsocketProblem),
    /// MAAS gives the same empty 403 for a locked machine and for an account without the right.
    LockedOrForbidden,
    MachineHidden {
        id: Text,
    },
    BadMachine {
        id: Text,
        reason: Text,
    },

    NoKeystone {
        address: Text,
        code: u16,
    },
    NoToken {
        server: Text,
    },
    LoginRefused {
        server: Text,
        credential: CredentialKind,
    },
    /// Keystone answered the login with 403.
    LoginForbidden(Box<Cause>),
    /// A service refused a token that Keystone had just issued.
    TokenNotAccepted {
        server: Text,
    },
    NoApiVersion {
        address: Text,
    },
    /// Keystone's `list_limit` cut a list short.
    ListTruncated {
        records: usize,
    },
    UnusableServer {
        id: Text,
        problem: ServerProblem,
    },
    /// A delete was answered with a success that Nova does not send.
    UnexpectedSuccess {
        code: u16,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingsProblem {
    ReadOnly,
    NotReadYet,
    RelabelOnOpenStack,
    MigrationOnMaas,
    BadProxyUrl,
    /// A credential or an address has a character that HTTP cannot carry.
    BadCharacter,
    BadMaasUrl(url::ParseError),
    BadMaasId(Text),
    /// What the HTTP or TLS library said.
    CannotSetUp(Text),
    /// What `config` said of a file that it could not read.
    UnreadableFile(Text),
    BadPemFile {
        path: PathBuf,
        problem: PemProblem,
    },
    NoProject,
    /// The numbers are the N of microversion 2.N.
    NovaTooOld {
        version: u16,
        oldest: u16,
    },
    NoEndpoint {
        service: &'static str,
    },
    NoSuchRegion {
        service: &'static str,
        wanted: Text,
        known: Vec<Text>,
    },
    NoSuchInterface {
        service: &'static str,
        wanted: Text,
        known: Vec<Text>,
    },
    BadEndpointUrl {
        service: &'static str,
    },
}

/// Why MAAS's websocket cannot be used. No value quotes a frame, because frames hold private keys.
#[derive(Clone, Debug, PartialEq)]
pub enum WebsocketProblem {
    /// Users log in through Candid or RBAC.
    ExternalLogin,
    /// The username is not that of the API key's user.
    OtherUser {
        key_user: Text,
    },
    PasswordRefused,
    /// The login was answered with a success, but without the cookies.
    NoSession,
    /// The handshake was answered as a plain request.
    NotUpgraded,
    Closed,
    Refused {
        method: &'static str,
    },
    BadFrame,
    TooLarge {
        limit_mib: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PemProblem {
    NoCertificate,
    DamagedCertificate,
    NoKey,
    DamagedKey,
    /// The key is not the client certificate's, or is of a kind that cannot be used.
    WrongKey,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConnectFailure {
    UnknownName,
    NoAnswer,
    /// What the operating system or the proxy said.
    Other(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TlsProblem {
    Untrusted,
    Expired,
    NotValidYet,
    /// The certificate is for these names. There may be none.
    WrongName(Vec<Text>),
    ClientCertificateNeeded,
    NotTls,
    Other(Text),
}

/// What came with a status that is not a success.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorBody {
    /// It was empty, or was not read.
    Nothing,
    Message(Text),
    /// The message of a 404 in Nova's or Placement's own form, which a proxy does not send.
    OpenStackNotFound(Text),
    WebPage,
    Redirect {
        to: Text,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReplyProblem {
    WebPage,
    TooLarge {
        limit_mib: usize,
    },
    RecordTooLarge {
        limit_mib: usize,
    },
    TooManyRecords {
        limit: usize,
    },
    /// What the JSON decoder said.
    Malformed(Text),
}

impl std::error::Error for ReplyProblem {}

/// A record in a list that could not be decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct BadRecord {
    pub id: Option<Text>,
    /// What the JSON decoder said.
    pub reason: Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CredentialKind {
    Password,
    Token,
    Application,
}

/// Why Nova's record of a server cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub enum ServerProblem {
    CellDown,
    MissingField(&'static str),
    /// What the JSON decoder said.
    Malformed(Text),
}
