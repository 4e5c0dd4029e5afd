//! Why a file or a command's output is not usable as intent. An error quotes no value from it, since it may hold secrets.

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub file: Text,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The line and column, from 1.
    pub position: Option<(u64, u64)>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Empty,
    TooLarge {
        limit_mib: usize,
    },
    TooManyRules {
        limit: usize,
    },
    UnknownKind,
    JujuTable,
    JujuBundle,
    MixedTools,
    EncryptedState,
    OldState,
    ListWithoutKind,
    /// A tool printed a line, such as a warning, before its JSON or YAML.
    TextBeforeDocument,
    /// These three hold the parser's own words.
    Json(Text),
    Yaml(Text),
    Toml(Text),
    RuleAsksNothing,
    EmptyMatch,
    UnknownMatchKey {
        key: Text,
        known: &'static [&'static str],
    },
    NotAGlob {
        key: Text,
    },
    BadGlob {
        key: Text,
        error: globset::ErrorKind,
    },
}

impl Cause {
    pub(super) fn at(self, line: u64, column: u64) -> Problem {
        Problem { position: Some((line, column)), cause: self }
    }
}

impl From<Cause> for Problem {
    fn from(cause: Cause) -> Problem {
        Problem { position: None, cause }
    }
}
