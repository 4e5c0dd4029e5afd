//! The options that each tool really has, so that a misspelt one is noticed.

use itertools::Itertools;

use super::error::{Problem, Warning};
use super::kinds::{Request, Unmodelled};
use super::line;
use crate::estate::names_a_secret;
use crate::estate::words::shell;

/// A word to point at, and what is wrong with it.
pub(super) type WordError = (String, Problem);

/// Each list holds option names, separated by spaces.
pub(super) struct Tool {
    pub name: &'static str,
    /// Options that take a value and affect placement.
    pub placement_options: &'static str,
    pub other_options: &'static str,
    pub switches: &'static str,
    pub syntax: Syntax,
}

/// The library that reads a tool's options.
#[derive(PartialEq)]
pub(super) enum Syntax {
    /// A long option may be cut short. A value may not start with a hyphen.
    Argparse,
    /// `--n` means `-n`. Any word can be a value.
    Gnuflag,
}

pub(super) const OPENSTACK: Tool = Tool {
    name: "openstack",
    placement_options: "--flavor --availability-zone --host --hypervisor-hostname --server-group --hint --min --max --port \
        --image --image-property --boot-from-volume --volume --snapshot --block-device --os-project-name --os-project-id",
    other_options: "--block-device-mapping --swap --ephemeral --network --nic --password \
        --security-group --key-name --property --file --user-data --description --config-drive --tag --hostname \
        --trusted-image-cert -f --format -c --column --variable --prefix --max-width --log-file",
    switches: "--wait --delete-on-termination --no-network --auto-network --no-security-group --use-config-drive \
        --no-config-drive --noindent --fit-width --print-empty --debug --insecure --verify -v --verbose -q --quiet \
        --timing --os-beta-command -h --help",
    syntax: Syntax::Argparse,
};

pub(super) const MAAS: Tool = Tool {
    name: "maas",
    placement_options: "",
    other_options: "",
    switches: "-d --debug -k --insecure -h --help",
    syntax: Syntax::Argparse,
};

pub(super) fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().contains(&name)
}

impl Tool {
    fn options(&self) -> impl Iterator<Item = &'static str> {
        [self.placement_options, self.other_options, self.switches].into_iter().flat_map(str::split_whitespace)
    }

    /// The option that the tool would take `typed` for.
    fn resolve(&self, typed: &str) -> Result<Option<&'static str>, WordError> {
        // Juju takes `--n` for `-n`.
        let is_typed =
            |name: &&str| *name == typed || (self.syntax == Syntax::Gnuflag && typed.strip_prefix('-') == Some(name));
        if let Some(name) = self.options().find(is_typed) {
            return Ok(Some(name));
        }
        let may_be_short = self.syntax == Syntax::Argparse && typed.starts_with("--");
        match self.options().filter(|name| may_be_short && name.starts_with(typed)).collect_vec()[..] {
            [] => Ok(None),
            [name] => Ok(Some(name)),
            ref names => Err((
                typed.into(),
                Problem::AmbiguousOption { tool: self.name, option: typed.into(), matches: names.to_vec() },
            )),
        }
    }

    /// Short options in one word, as in `-vn3`. Only the last can have a value.
    fn short_options<'a>(&self, word: &'a str) -> Option<Vec<Given<'a>>> {
        let mut found = Vec::new();
        for (at, letter) in word.char_indices().skip(1) {
            let name = self.options().find(|name| name.chars().eq(['-', letter]))?;
            if !lists(self.switches, name) {
                found.push((name, word.get(at + 1..).filter(|value| !value.is_empty())));
                break;
            }
            found.push((name, None));
        }
        Some(found)
    }

    /// The long option that `typed` is a misspelling of, or is the start or the end of.
    fn nearest(&self, typed: &str) -> Option<&'static str> {
        let typed = typed.trim_start_matches('-').to_lowercase();
        let distance = |name: &'static str| {
            let long_name = name.strip_prefix("--")?;
            let edits = strsim::damerau_levenshtein(&typed, long_name);
            let is_part =
                typed.len() > 3 && (long_name.starts_with(&typed) || long_name.ends_with(&format!("-{typed}")));
            (edits <= 1 + long_name.len() / 6 && typed.len() > 1 || is_part).then_some((edits, name))
        };
        self.options().filter_map(distance).min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
    }
}

/// An option's full name and its value. A switch has no value.
type Given<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub plain: Vec<&'a str>,
    options: Vec<Given<'a>>,
    /// How many options stand before the first plain word.
    pub leading: usize,
    /// Each option that the tool does not have, and the one that may be meant.
    pub unknown: Vec<(&'a str, Option<&'static str>)>,
    tool: &'static str,
}

impl<'a> Arguments<'a> {
    pub fn of(words: &[&'a str], tool: &Tool) -> Result<Self, WordError> {
        let mut arguments = Arguments { tool: tool.name, ..Arguments::default() };
        let mut words = words.iter().copied().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.plain.extend(words.by_ref());
            } else if word == "-" || !word.starts_with('-') {
                arguments.plain.push(word);
            } else if let Some((name, mut value)) = arguments.read_option(word, tool)? {
                if value.is_none() && !lists(tool.switches, name) {
                    let next = words.next_if(|next| tool.syntax == Syntax::Gnuflag || !next.starts_with('-'));
                    value = Some(next.ok_or_else(|| (word.into(), Problem::OptionNeedsValue { option: name.into() }))?);
                }
                arguments.options.push((name, value));
            }
            if arguments.plain.is_empty() {
                arguments.leading = arguments.options.len();
            }
        }
        Ok(arguments)
    }

    /// The option, and its value if that is in the same word. `None` for an unknown option, which takes no value.
    fn read_option(&mut self, word: &'a str, tool: &Tool) -> Result<Option<Given<'a>>, WordError> {
        let (typed, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if let Some(name) = tool.resolve(typed)? {
            return Ok(Some((name, value)));
        }
        let meant = tool.nearest(typed);
        if let Some(meant) =
            meant.filter(|meant| tool.syntax == Syntax::Gnuflag || lists(tool.placement_options, meant))
        {
            let problem = Problem::UnknownOption { tool: tool.name, option: typed.into(), suggestion: meant.into() };
            return Err((typed.into(), problem));
        }
        // Plugins add their own `--os-` options, so no list of them is complete.
        if tool.name == OPENSTACK.name && typed.starts_with("--os-") {
            return Ok(Some((typed, value)));
        }
        let mut joined = tool.short_options(word).unwrap_or_default();
        let last = joined.pop();
        self.options.extend(joined);
        self.unknown.extend(last.is_none().then_some((typed, meant)));
        Ok(last)
    }

    /// The tool may refuse an unknown option, or it may be a new one that affects placement.
    pub fn with_unknown_options(&self, mut request: Request) -> Request {
        for &(option, meant) in &self.unknown {
            let suggestion = meant.map(Into::into);
            request.warnings.push(Warning::UnknownOption { tool: self.tool, option: option.into(), suggestion });
            request.unmodelled.push(Unmodelled::UnknownOption { name: option.into() });
        }
        request
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.options.iter().map(|(name, _)| *name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().contains(&name)
    }

    pub fn all(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| names.contains(name)).map(|(_, value)| value.unwrap_or(""))
    }

    pub fn last(&self, names: &[&str]) -> Option<&'a str> {
        self.all(names).last()
    }

    pub fn count(&self, names: &[&str]) -> Result<Option<u32>, WordError> {
        self.last(names).map(|value| line::count(value).map_err(|problem| (value.into(), problem))).transpose()
    }

    pub fn unmodelled(&self, names: &[&str]) -> Vec<Unmodelled> {
        let given = self.options.iter().filter(|(name, _)| names.contains(name));
        given
            .map(|&(name, value)| Unmodelled::Option { name: name.into(), value: value.unwrap_or("").into() })
            .collect()
    }

    /// All options except these, quoted for a shell. A secret is replaced by a variable that the user must set.
    pub fn quoted(&self, tool: &Tool, except: &[&str]) -> impl Iterator<Item = String> {
        let kept = self.options.iter().filter(move |(name, _)| !except.contains(name));
        kept.map(|&(name, value)| match value {
            Some(value) if names_a_secret(name) || names_a_secret(value) => {
                let key = value.split_once('=').filter(|_| !names_a_secret(name)).map(|(key, _)| shell([key]) + "=");
                format!("{} {}\"${{SECRET:?}}\"", shell([name]), key.unwrap_or_default())
            }
            Some(value) if lists(tool.switches, name) => shell([format!("{name}={value}")]),
            _ => shell([name].into_iter().chain(value)),
        })
    }
}
