//! What can be wrong with a setting, a file or a command. No value here holds a secret.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub location: Option<Location>,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    File {
        path: PathBuf,
        line: Option<usize>,
    },
    /// The name of a setting or of an environment variable.
    Setting(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    // Any file or command
    Unreadable(io::ErrorKind),
    TooLarge {
        limit_bytes: usize,
    },
    /// It is a folder, a pipe or a device.
    NotAFile,
    NotUtf8,
    NoBreakSpace,
    ShellDidNotStart(io::ErrorKind),
    CommandFailed {
        status: ExitStatus,
        output: ErrorOutput,
    },
    CommandTimedOut(Duration),
    BadCommandOutput(Box<Problem>),

    // Any value
    NotTrueOrFalse(Text),
    NotANumber(Text),
    NotAnAddress(Text),
    LoginInAddress(Text),
    NotATime,
    TimeOutOfRange,
    UnknownName {
        kind: NameKind,
        name: Text,
        known: Vec<Text>,
    },

    // The config file
    /// The TOML parser's message. It includes our own, for a value that is checked during the parsing.
    Toml(Text),
    NeedsDoubleBrackets,
    KeyInConfigFile(Text),
    LoginInConfigFile(Text),
    NotARequestLimit,
    NotAProxy,
    ClientKeyWithoutCertificate,
    IntentNeedsFileOrCommand,
    TimesForIntentFile,
    DuplicateSource(Text),
    TwoSchedulerSettings,

    // MAAS
    NotAMaasKey,
    MaasAddressMissing,
    MaasKeyMissing,
    SeveralKeySettings,
    KeyInsteadOfVariable,
    KeyInsteadOfPath,
    PasswordInConfigFile,
    SeveralPasswordSettings,
    PasswordVariableNotSet,
    MaasUsernameMissing,
    MaasPasswordMissing,
    MaasPasswordEmpty,
    VariableNotSet(Text),
    ProfileWithoutKey(Text),
    /// SQLite's message.
    ProfilesUnreadable(Text),

    // OpenStack
    Yaml(YamlFault),
    NoCloudsFile {
        cloud: Text,
    },
    UnknownVendorProfile(Text),
    OptionMissing(&'static str),
    NotAVerifyValue,
    KeystoneV2,
    UnsupportedLogin(Text),
    TrustLogin,

    // nova.conf
    NoConfFiles,
    NoSection,
    OptionBeforeSection,
    UnexpectedIndent,
    NotAnOption,
    NotAListOfNames(Text),
    NotAPciAlias,
    UnknownSubstitution(Text),
}

/// What a failed command wrote to its standard error.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorOutput {
    Empty,
    LastLine(Text),
    /// It may hold a secret that we would not recognise.
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameKind {
    Setting,
    Source,
    Cloud,
    Region,
    MaasProfile,
    Multiplier,
}

/// The YAML parser's own message is never kept, because it can quote a password.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum YamlFault {
    TooComplex,
    SeveralDocuments,
    UnknownAnchor,
    WrongStructure,
    Syntax,
}

impl std::error::Error for Error {}

impl std::error::Error for Problem {}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Error {
        Error { location: None, problem }
    }
}

impl Problem {
    pub(super) fn unknown<T: AsRef<str>>(kind: NameKind, name: &str, known: impl IntoIterator<Item = T>) -> Problem {
        let known = known.into_iter().map(|name| name.as_ref().into()).collect();
        Problem::UnknownName { kind, name: name.into(), known }
    }

    pub(super) fn in_setting(self, name: &str) -> Error {
        Error { location: Some(Location::Setting(name.into())), problem: self }
    }

    pub(super) fn in_file(self, path: &Path, line: Option<usize>) -> Error {
        Error { location: Some(Location::File { path: path.to_owned(), line }), problem: self }
    }

    /// Blames a no-break space if the line has one. Lines pasted from web pages often do, and it cannot be seen.
    pub(super) fn in_syntax(self, path: &Path, text: &str, line: Option<usize>) -> Error {
        let written = line.and_then(|line| text.lines().nth(line.checked_sub(1)?));
        let has_no_break_space = written.is_some_and(|written| written.contains('\u{a0}'));
        if has_no_break_space { Problem::NoBreakSpace } else { self }.in_file(path, line)
    }
}
