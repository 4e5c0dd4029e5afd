//! The options and words that each juju command takes, in any version from 2.9 to 4.0.

use super::error::Problem;
use super::juju::{self, Verb};
use super::options::{Arguments, Syntax, Tool, WordError, lists};

pub(super) const JUJU: Tool = Tool {
    name: "juju",
    placement_options: "--constraints --bootstrap-constraints --to -n --num-units --bind -m --model --storage --disks \
        --device --overlay --map-machines --base --series --bootstrap-base --bootstrap-series --attach-storage",
    other_options: "--channel --revision --config --resource --private-key --public-key --plan --increase-budget \
        --logging-config --log-file --agent-version --bootstrap-image --credential --regions \
        --controller-charm-channel --controller-charm-path --db-snap --db-snap-asserts --metadata-source \
        --model-default --storage-pool --add-model --default-model -d",
    switches: "-B --no-browser-login --trust --force --dry-run --debug -v --verbose -q --quiet --show-log --no-alias \
        --build-agent --auto-upgrade --keep-broken --no-switch --no-gui --no-default-model --clouds -h --help \
        --description --version",
    syntax: Syntax::Gnuflag,
};

/// These may also stand before the verb.
const GLOBAL: &str = "--debug -v --verbose -q --quiet --show-log --logging-config --log-file --no-alias";
/// With one of these, Juju prints a text and makes no machine.
const INFORMATION: &str = "-h --help --description --version --clouds --regions";
const CLASHES: [(&str, &str); 7] = [
    ("--base", "--series"),
    ("--bootstrap-base", "--bootstrap-series"),
    ("--agent-version", "--build-agent"),
    ("-v", "-q"),
    ("-v", "--quiet"),
    ("--verbose", "-q"),
    ("--verbose", "--quiet"),
];

fn options_of(verb: Verb) -> &'static str {
    match verb {
        Verb::AddMachine => {
            "-B --no-browser-login -m --model --base --series -n --constraints --disks --private-key --public-key"
        }
        Verb::AddUnit => "-B --no-browser-login -m --model -n --num-units --to --attach-storage",
        Verb::Deploy => {
            "-B --no-browser-login -m --model -n --num-units --to --attach-storage --channel --config --trust \
             --overlay --constraints --base --series --revision --dry-run --force --storage --device --resource \
             --bind --map-machines --plan --increase-budget"
        }
        Verb::Bootstrap => {
            "-B --no-browser-login --constraints --bootstrap-constraints --bootstrap-base --bootstrap-series \
             --bootstrap-image --build-agent --db-snap --db-snap-asserts --metadata-source --to --keep-broken \
             --auto-upgrade --agent-version --credential --config --model-default --storage-pool --add-model \
             --default-model -d --no-default-model --no-gui --no-switch --force --controller-charm-path \
             --controller-charm-channel"
        }
    }
}

/// `rest` is the words after the verb that are not options.
pub(super) fn check(verb: Verb, arguments: &Arguments, rest: &[&str]) -> Result<(), WordError> {
    let not_for_verb = |option: &str| (option.into(), Problem::OptionNotForVerb { verb, option: option.into() });
    if let Some(option) = arguments.names().find(|name| lists(INFORMATION, name)) {
        return Err((option.into(), Problem::OnlyPrints { option: option.into() }));
    }
    if let Some(option) = arguments.names().find(|name| !lists(GLOBAL, name) && !lists(options_of(verb), name)) {
        return Err(not_for_verb(option));
    }
    if let Some(option) = arguments.names().take(arguments.leading).find(|name| !lists(GLOBAL, name)) {
        return Err((option.into(), Problem::OptionBeforeVerb { verb, option: option.into() }));
    }
    if let Some((one, other)) = CLASHES.into_iter().find(|(one, other)| arguments.has(one) && arguments.has(other)) {
        return Err((other.into(), Problem::OptionsClash { one, other }));
    }
    // A wrong word is probably the value of an unknown option, if there is one.
    check_words(verb, rest).map_err(|error| arguments.unknown.first().map_or(error, |(option, _)| not_for_verb(option)))
}

fn check_words(verb: Verb, rest: &[&str]) -> Result<(), WordError> {
    let (extra, app) = match verb {
        Verb::Deploy | Verb::AddUnit if rest.is_empty() => {
            return Err((verb.to_string(), Problem::MissingApplication { verb }));
        }
        Verb::AddMachine => (rest.get(1), None),
        Verb::AddUnit => (rest.get(1), rest.first()),
        Verb::Deploy => (rest.get(2), rest.get(1)),
        Verb::Bootstrap => (rest.get(2), None),
    };
    let is_constraint = |word: &&&str| {
        let key = word.split_once('=').map(|(key, _)| key);
        key.is_some_and(|key| juju::key(key).is_some())
    };
    if let Some(word) = rest.iter().find(is_constraint) {
        return Err((word.to_string(), Problem::ConstraintOutsideQuotes { word: (*word).into() }));
    }
    match (extra, app.filter(|name| !is_application_name(name))) {
        (Some(word), _) => Err((word.to_string(), Problem::ExtraWord { tool: JUJU.name })),
        (None, Some(name)) => Err((name.to_string(), Problem::BadApplicationName)),
        (None, None) => Ok(()),
    }
}

/// A name with a shell variable in it passes, because its value is not known.
fn is_application_name(name: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_lowercase();
    let is_part = |part: &str| part.contains(is_letter) && part.chars().all(|c| is_letter(c) || c.is_ascii_digit());
    name.contains('$') || (name.starts_with(is_letter) && name.split('-').all(is_part))
}
