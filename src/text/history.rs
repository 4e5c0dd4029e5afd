//! Why the history file cannot be used, and why a list of changes may lack some.

use std::fmt::{self, Display, Formatter};

use jiff::Timestamp;

use crate::estate::Text;
use crate::live::{HISTORY_FORMAT, HistoryError, HistoryFailure};

impl Display for HistoryFailure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let path = self.path.display();
        match &self.error {
            HistoryError::Newer { format } => {
                write!(
                    f,
                    "{path} is in history format {format}, and this placewatch has format {HISTORY_FORMAT}; upgrade it"
                )
            }
            HistoryError::Damaged => write!(f, "{path} is damaged; delete it to start a new history"),
            HistoryError::Unusable(cause) => write!(f, "{path} cannot be used: {cause}"),
        }
    }
}

/// What limits the list of one source's changes.
#[derive(Clone, Debug, PartialEq)]
pub enum Incomparable {
    NoHistory,
    HistoryStartsNow,
    HistoryStarts(Timestamp),
    NotInOld,
    NotInNew,
    OtherAccount,
    OtherIntent,
    GapInOld(Text),
}

impl Display for Incomparable {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Incomparable::NoHistory => write!(f, "no history was found for this login"),
            Incomparable::HistoryStartsNow => {
                write!(f, "its history starts now. The dashboard, `watch` and this command add to it")
            }
            Incomparable::HistoryStarts(time) => {
                write!(f, "its history starts at {time:.0}, so nothing older is known")
            }
            Incomparable::NotInOld => write!(f, "not compared, because the older snapshot does not have it"),
            Incomparable::NotInNew => write!(f, "not compared, because only the older snapshot has it"),
            Incomparable::OtherAccount => {
                write!(f, "not compared, because it was read with two accounts that see different machines")
            }
            Incomparable::OtherIntent => {
                write!(
                    f,
                    "findings are not compared, because the two were given different --intent or --nova-conf files"
                )
            }
            Incomparable::GapInOld(gap) => write!(f, "in the older snapshot: {gap}"),
        }
    }
}
