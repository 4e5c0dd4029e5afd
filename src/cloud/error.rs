//! A failed call, and what its failure means for a retry or a write.

use std::time::Duration;

use super::cause::{Cause, ErrorBody, SettingsProblem, WebsocketProblem};

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// It follows from the cause.
    pub kind: ErrorKind,
    pub cause: Box<Cause>,
}

impl std::error::Error for Error {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// No connection was made, so nothing was sent.
    Unreachable,
    Tls,
    /// A time-out, a reset or a cut-off reply: the server may have acted.
    Interrupted,
    /// The credentials were refused. Trying them again could lock the account.
    Login,
    Status {
        code: u16,
        retry_after: Option<Duration>,
    },
    /// A reply that is not what this API sends, or is past a limit.
    Reply,
    Settings,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WriteError {
    /// The cloud certainly did not act.
    #[error("{0}")]
    Refused(Error),
    /// The cloud may have acted.
    #[error("{0}")]
    Unknown(Error),
}

/// MAAS's websocket failed, and the client goes on with API 2.0 alone.
#[derive(Clone, Debug, PartialEq)]
pub struct WebsocketFailure(pub Error);

impl From<Cause> for Error {
    fn from(cause: Cause) -> Error {
        let status = |code| ErrorKind::Status { code, retry_after: None };
        let kind = match cause {
            Cause::Settings(_) => ErrorKind::Settings,
            Cause::Unreachable { .. } | Cause::CatalogAddressUnreachable { .. } => ErrorKind::Unreachable,
            Cause::Tls { .. } => ErrorKind::Tls,
            Cause::TimedOut { .. } | Cause::CutOff { .. } => ErrorKind::Interrupted,
            Cause::Unauthorized { .. }
            | Cause::MaasKeyRefused
            | Cause::LoginRefused { .. }
            | Cause::LoginForbidden(_) => ErrorKind::Login,
            Cause::Status { code, retry_after, .. } => ErrorKind::Status { code, retry_after },
            Cause::NoKeystone { code, .. } => status(code),
            // Not `Login`: the credentials are good, and the service may recover.
            Cause::TokenNotAccepted { .. } => status(401),
            Cause::LockedOrForbidden | Cause::MachineHidden { .. } => status(403),
            Cause::NoMaasApi { .. } => status(404),
            Cause::Websocket(ref problem) => match problem {
                WebsocketProblem::ExternalLogin | WebsocketProblem::OtherUser { .. } => ErrorKind::Settings,
                WebsocketProblem::PasswordRefused => ErrorKind::Login,
                WebsocketProblem::Closed => ErrorKind::Interrupted,
                WebsocketProblem::NoSession
                | WebsocketProblem::NotUpgraded
                | WebsocketProblem::Refused { .. }
                | WebsocketProblem::BadFrame
                | WebsocketProblem::TooLarge { .. } => ErrorKind::Reply,
            },
            Cause::BadReply { .. }
            | Cause::BadRecord(_)
            | Cause::EndlessList { .. }
            | Cause::BadMachine { .. }
            | Cause::NoToken { .. }
            | Cause::NoApiVersion { .. }
            | Cause::ListTruncated { .. }
            | Cause::UnusableServer { .. }
            | Cause::UnexpectedSuccess { .. } => ErrorKind::Reply,
        };
        Error { kind, cause: Box::new(cause) }
    }
}

impl From<SettingsProblem> for Error {
    fn from(problem: SettingsProblem) -> Error {
        Cause::Settings(problem).into()
    }
}

impl From<WebsocketProblem> for Error {
    fn from(problem: WebsocketProblem) -> Error {
        Cause::Websocket(problem).into()
    }
}

impl Error {
    /// What came with the status, if the failure is a status.
    pub fn body(&self) -> Option<&ErrorBody> {
        match &*self.cause {
            Cause::Status { body, .. } => Some(body),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<u16> {
        match self.kind {
            ErrorKind::Status { code, .. } => Some(code),
            _ => None,
        }
    }
}

impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Unreachable | ErrorKind::Tls | ErrorKind::Login | ErrorKind::Settings => Self::Refused(error),
            ErrorKind::Status { code: 400..500, .. } => Self::Refused(error),
            ErrorKind::Status { .. } | ErrorKind::Interrupted | ErrorKind::Reply => Self::Unknown(error),
        }
    }
}
