//! What is wrong with the text of a query, and what may be wrong.

use std::ops::Range;

use serde::Serialize;

use super::juju::{self, Verb};
use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct ParseError {
    pub problem: Problem,
    /// The bytes of the query that it is about.
    pub span: Range<usize>,
}

impl std::error::Error for ParseError {}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    TooLong,
    UnclosedQuote,
    /// A comma or semicolon stands between two keys, in place of a space.
    WrongSeparator,
    BadCount,
    SeveralRequests,

    // Our own line.
    NothingBeforeEquals,
    UnknownKey {
        key: Text,
        suggestion: Option<Text>,
    },
    RepeatedKey {
        key: &'static str,
    },
    MissingValue {
        key: Text,
    },
    MissingKey {
        word: Text,
        suggestion: Text,
    },
    BadValue {
        key: &'static str,
        kind: juju::ErrorKind,
    },
    BadSpread,
    BadOutage,
    BadWord,
    SeveralZones,
    /// `first` is the directive that was given before this one.
    SecondDirective {
        first: Text,
        has_keyless_hostname: bool,
    },
    CommandNotFirst,

    // Pasted commands.
    UnsupportedCommand,
    UnknownOption {
        tool: &'static str,
        option: Text,
        suggestion: Text,
    },
    AmbiguousOption {
        tool: &'static str,
        option: Text,
        matches: Vec<&'static str>,
    },
    NotAParameter,
    Juju(juju::Error),
    OptionNeedsValue {
        option: Text,
    },
    ExtraWord {
        tool: &'static str,
    },
    OptionNotForVerb {
        verb: Verb,
        option: Text,
    },
    OptionBeforeVerb {
        verb: Verb,
        option: Text,
    },
    OptionNotForBundle {
        option: Text,
    },
    OptionsClash {
        one: &'static str,
        other: &'static str,
    },
    /// With this option the command prints a text and makes no machine.
    OnlyPrints {
        option: Text,
    },
    MissingApplication {
        verb: Verb,
    },
    BadApplicationName,
    ConstraintOutsideQuotes {
        word: Text,
    },
    BadBase,
    EmptyDirective,
    SeveralDirectives {
        verb: Verb,
    },
    DirectiveNotForVerb {
        verb: Verb,
    },
    ManualMachine,
    CountWithDirective,
    MissingFlavor,
    MinAboveMax,
    BadVolumeSize,
    SeveralBootSources,
}

/// Something that is accepted, but looks like a typing mistake.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Warning {
    /// A size with no unit, and so in MiB, that is very small. `suggestion` is the value for as many GiB.
    SmallSize {
        key: Text,
        value: Text,
        suggestion: Text,
    },
    UnknownOption {
        tool: &'static str,
        option: Text,
        suggestion: Option<Text>,
    },
    /// There are more directives than units.
    UnusedDirectives {
        directives: Vec<Text>,
    },
}
