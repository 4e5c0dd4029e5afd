//! How far one machine's write has come, and how it ended.

use serde::Serialize;

use super::operation::{Fate, Label};
use super::refusal::Reason;
use crate::cloud;
use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Waiting,
    Checking,
    /// The write was sent, and this was last seen of the machine.
    Following(Seen),
    Ended(Outcome),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    NotYet,
    /// A machine's status, or whether a host is enabled.
    State(Text),
    /// Nova's name for what it is doing.
    Task(Text),
    Unreadable(cloud::Error),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    pub detail: Detail,
    /// The write was sent, but its result could not be added to the audit log.
    pub unlogged: Option<AuditError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Done,
    /// The cloud took the write, and had not finished when we stopped looking.
    Sent,
    /// A guard or the cloud said no.
    Refused,
    Cancelled,
    Failed,
    /// The write may or may not have reached the cloud.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    Deleted,
    /// Ready, New, or soft-deleted.
    Reached {
        status: Text,
    },
    TakenAgain {
        status: Text,
        owner: Option<Text>,
    },
    /// Erasing can take hours, so it is not waited for.
    Erasing {
        then: Fate,
    },
    Labelled(Label),
    Moved {
        host: Text,
    },
    Disabled,
    Enabled,
    /// Nothing had to be sent.
    Already(Box<Detail>),

    Accepted,
    UnderWay(Seen),
    /// The reply was lost, but the machine shows the write.
    ActedDespite(cloud::Error),
    NoClearAnswer {
        error: cloud::Error,
        seen: Seen,
    },

    Cancelled,
    NotSent(Reason),
    AuditLogFailed(AuditError),
    Rejected(cloud::Error),
    FailedInCloud {
        status: Text,
        fault: Option<Text>,
    },
    LabelledOtherwise {
        zone: Option<Text>,
        pool: Option<Text>,
    },
    DeletedMeanwhile,
    /// Nova gave up, and the server is where it was.
    NotMoved {
        host: Text,
    },
    MovedElsewhere {
        host: Text,
    },
    AwaitsConfirmation {
        host: Text,
    },
    /// The cold migration has arrived, and this became of its confirmation.
    NotConfirmed(Box<Detail>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AuditError {
    pub path: Text,
    /// The operating system's words.
    pub cause: Text,
}

impl From<Detail> for Outcome {
    fn from(detail: Detail) -> Outcome {
        use Detail::*;
        let ending = match &detail {
            Deleted | Reached { .. } | TakenAgain { .. } | Erasing { .. } | Labelled(_) => Ending::Done,
            Moved { .. } | Disabled | Enabled | Already(_) => Ending::Done,
            AwaitsConfirmation { .. } | NotConfirmed(_) => Ending::Sent,
            NotMoved { .. } | MovedElsewhere { .. } => Ending::Failed,
            Accepted | UnderWay(_) | ActedDespite(_) => Ending::Sent,
            NoClearAnswer { .. } => Ending::Unknown,
            Cancelled => Ending::Cancelled,
            NotSent(reason) => Ending::of(reason),
            Rejected(error) if error.status().is_some() => Ending::Refused,
            Rejected(_) | AuditLogFailed(_) | FailedInCloud { .. } | LabelledOtherwise { .. } | DeletedMeanwhile => {
                Ending::Failed
            }
        };
        Outcome { ending, detail, unlogged: None }
    }
}

impl Ending {
    pub fn of(reason: &Reason) -> Ending {
        if matches!(reason, Reason::Unread { .. }) { Ending::Failed } else { Ending::Refused }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Ending::Done | Ending::Sent)
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}
