//! Why a call failed, in words that hold no secret.

use std::time::Duration;

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause, and what to do about it.
    pub message: Text,
    pub(super) is_web_page: bool,
    pub(super) is_openstack_not_found: bool,
}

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

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<Text>) -> Error {
        Error { kind, message: message.into(), is_web_page: false, is_openstack_not_found: false }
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
