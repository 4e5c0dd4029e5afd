//! What is wrong with a plan file, and what it leaves open.

use std::fmt::{self, Display, Formatter};

use crate::rollout::{Cause, Error, Note, Unknown};

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Cause::Empty => f.write_str("it is empty"),
            Cause::Query(error) => error.fmt(f),
        }
    }
}

impl Display for Unknown {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Unknown::UntilApply { attribute } => write!(f, "Its {attribute} is not known until the apply."),
        }
    }
}

impl Display for Note {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Note::NewCluster { cluster } => write!(
                f,
                "Every machine of cluster {cluster} counts as new. If it exists already, give its export with --intent."
            ),
        }
    }
}
