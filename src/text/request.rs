//! Errors and warnings about the text of a query.

use std::fmt::{Display, Formatter, Result};

use super::words::few;
use crate::estate::Text;
use crate::estate::words::{closest, shell};
use crate::request::juju::{self, ErrorKind, Verb};
use crate::request::{MAX_COUNT, MAX_QUERY_BYTES, ParseError, Problem, Unmodelled, Warning, escaped};

/// A name that can be typed back, on our own line or in a shell. A suggestion with a key is quoted already.
pub(super) fn typable(name: &Text) -> String {
    let needs_quotes = !name.contains('=') && escaped(name) != **name;
    if needs_quotes { shell([name]) } else { name.to_string() }
}

/// The end of an error message.
pub(super) fn did_you_mean(suggestion: &Option<Text>) -> String {
    suggestion.as_ref().map(|meant| format!("; did you mean {}?", typable(meant))).unwrap_or_default()
}

/// The same as a sentence of its own, to follow another.
pub(super) fn did_you_mean_sentence(suggestion: &Option<Text>) -> String {
    suggestion.as_ref().map(|meant| format!(" Did you mean {}?", typable(meant))).unwrap_or_default()
}

impl Display for ParseError {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use Problem::*;
        match &self.problem {
            TooLong => write!(f, "the query is longer than {} KiB", MAX_QUERY_BYTES / 1024),
            UnclosedQuote => write!(f, "a quote is not closed"),
            WrongSeparator => write!(f, "separate keys with spaces, as in cores=4 mem=16G"),
            BadCount => write!(f, "the count must be a whole number from 1 to {MAX_COUNT}"),
            SeveralRequests => write!(
                f,
                "a query is one request; to check several together, put them in a file and use place --plan FILE"
            ),
            NothingBeforeEquals => write!(f, "there is no key before the =; write key=value with no spaces"),
            UnknownKey { key, suggestion } => write!(f, "unknown key '{key}'{}", did_you_mean(suggestion)),
            RepeatedKey { key } => write!(f, "{key} is given twice"),
            MissingValue { key } => write!(f, "{key} needs a value, as in {key}=…"),
            MissingKey { word, suggestion } => write!(f, "'{word}' needs a key; did you mean {suggestion}?"),
            BadValue { key, kind: ErrorKind::BadSize } => write!(f, "{key} must be a size, such as 512M or 16G"),
            BadValue { key, kind } => write!(f, "wrong value for {key}: {}", expectation(*kind)),
            BadSpread => write!(f, "spread must be juju, capi or none"),
            BadOutage => write!(f, "without takes a host or a zone, as in without=node-1 or without=zone:east"),
            BadWord => write!(f, "expected key=value, a hostname or lxd:HOST"),
            SeveralZones => write!(f, "zone takes one name; for several, use zones="),
            SecondDirective { has_keyless_hostname: true, .. } => {
                write!(f, "a query can name only one place, and a word without a key counts as a hostname")
            }
            SecondDirective { first, .. } => write!(f, "a query can name only one place, and it already has {first}"),
            CommandNotFirst => write!(f, "a pasted command must be at the start of the query"),
            UnsupportedCommand => write!(
                f,
                "this command is not supported; use maas PROFILE machines allocate, openstack server create, \
                 or juju add-machine, deploy, add-unit or bootstrap"
            ),
            UnknownOption { tool, option, suggestion } => {
                write!(f, "{tool} has no option {option}; did you mean {suggestion}?")
            }
            AmbiguousOption { tool, option, matches } => {
                write!(f, "{tool} would refuse this: {option} is short for several options ({})", few(matches))
            }
            NotAParameter => write!(f, "the maas client takes only name=value here"),
            Juju(error) => write!(f, "Juju would refuse this: {error}"),
            OptionNotForVerb { verb, option } => write!(f, "Juju would refuse this: {verb} has no option {option}"),
            OptionNeedsValue { option } => write!(f, "{option} needs a value"),
            ExtraWord { tool } => write!(f, "{tool} would refuse this: the command has one word too many"),
            OptionBeforeVerb { verb, option } => write!(f, "Juju would refuse this: {option} must come after {verb}"),
            OptionNotForBundle { option } => write!(f, "Juju would refuse this: {option} cannot be used with a bundle"),
            OptionsClash { one, other } => write!(f, "Juju would refuse this: {one} cannot be used with {other}"),
            OnlyPrints { option } => {
                write!(f, "with {option}, Juju makes no machine, so there is no placement to predict")
            }
            BadApplicationName => write!(
                f,
                "Juju would refuse this application name; use lower-case letters, digits and hyphens, with a letter at the start and in every part"
            ),
            ConstraintOutsideQuotes { word } => write!(
                f,
                "Juju would not read {word} as a constraint; put all constraints in one pair of quotes after --constraints"
            ),
            BadBase => write!(f, "Juju would refuse this: a base is written like ubuntu@24.04"),
            EmptyDirective => write!(f, "--to has an empty entry; remove the extra comma"),
            SeveralDirectives { verb } => write!(f, "juju {verb} takes only one placement directive"),
            DirectiveNotForVerb { verb: Verb::Bootstrap } => {
                write!(f, "Juju would refuse this: bootstrap cannot use a container or a machine number")
            }
            DirectiveNotForVerb { verb } => write!(
                f,
                "Juju would refuse this: {verb} cannot use a machine number; for a container on it, write lxd:NUMBER"
            ),
            MissingApplication { verb } => write!(f, "juju {verb} needs an application"),
            ManualMachine => write!(f, "ssh: adds a machine that already exists, so there is no placement to predict"),
            CountWithDirective => write!(f, "Juju would refuse this: -n cannot be used with a placement directive"),
            BadVolumeSize => write!(f, "a volume's size must be a whole number of GiB"),
            SeveralBootSources => {
                write!(f, "openstack would refuse this: use only one of --image, --volume and --snapshot")
            }
            MissingFlavor => write!(f, "server create needs --flavor"),
            MinAboveMax => write!(f, "openstack would refuse this: --min is more than --max, which is 1 by default"),
        }
    }
}

fn expectation(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Malformed => "expected key=value",
        ErrorKind::UnknownKey => "Juju has no such key",
        ErrorKind::Duplicate => "already set",
        ErrorKind::BadSize => "expected a number with an optional upper-case M, G, T or P",
        ErrorKind::BadInteger => "expected a whole number",
        ErrorKind::BadBool => "expected true or false",
        ErrorKind::BadArch => "expected amd64, arm64, ppc64el, s390x or riscv64",
        ErrorKind::BadContainer => "expected lxd, kvm or none",
        ErrorKind::BadSpace => "a space name has only lower-case letters, digits and hyphens",
        ErrorKind::ExpectedMachineId => "expected a machine number after the colon",
        ErrorKind::UnknownDirective => "expected zone=, or on MAAS system-id= or a hostname",
    }
}

/// Starts as Juju's own message does, so that operators recognise it.
impl Display for juju::Error {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (key, expectation) = (&self.key, expectation(self.kind));
        match self.kind {
            ErrorKind::Malformed => write!(f, "malformed constraint \"{key}\": {expectation}"),
            ErrorKind::UnknownKey if key == "pool" => {
                write!(f, "unknown constraint \"pool\": Juju cannot ask for a pool")
            }
            ErrorKind::UnknownKey => {
                write!(f, "unknown constraint \"{key}\"{}", did_you_mean(&closest(key, juju::keys())))
            }
            ErrorKind::ExpectedMachineId | ErrorKind::UnknownDirective => {
                write!(f, "bad placement \"{key}\": {expectation}")
            }
            _ => write!(f, "bad \"{key}\" constraint: {expectation}"),
        }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Warning::SmallSize { key, value, suggestion } => {
                write!(f, "{key}={value} means {value} MiB. Did you mean {key}={suggestion}?")
            }
            Warning::UnusedDirectives { directives } => write!(
                f,
                "Juju ignores {}, because --to has more entries than there are units. Set the number with -n.",
                few(directives)
            ),
            Warning::UnknownOption { tool, option, suggestion } => {
                write!(
                    f,
                    "{option} is not a known option, so {tool} may refuse it.{}",
                    did_you_mean_sentence(suggestion)
                )
            }
        }
    }
}

impl Display for Unmodelled {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Unmodelled::Option { name, value } => write!(f, "{name} {value}"),
            Unmodelled::UnknownOption { name } => write!(f, "the option {name}"),
            Unmodelled::MayBeBundle { name } => write!(
                f,
                "whether {name} is a charm or a bundle (for a charm add -n 1, for a bundle give its YAML file)"
            ),
            Unmodelled::Bundle { file } => write!(f, "the bundle {file}"),
        }
    }
}
