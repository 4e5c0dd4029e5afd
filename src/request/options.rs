//! The options that each tool really has, so that a misspelt one is noticed.

use itertools::Itertools;

use super::error::{Problem, Warning};
use super::kinds::Unmodelled;
use super::line;
use crate::estate::names_a_secret;
use crate::estate::words::shell;

/// A word to point at, and what is wrong with it.
pub(super) type WordError = (String, Problem);

/// Each list holds option names, separated by spaces.
pub(super) struct Tool {
    name: &'static str,
    /// Options that take a value and affect placement.
    placement_options: &'static str,
    other_options: &'static str,
    switches: &'static str,
    /// Whether a long option may be cut short, as in Python's argparse.
    abbreviates: bool,
}

pub(super) const JUJU: Tool = Tool {
    name: "juju",
    placement_options: "--constraints --bootstrap-constraints --to -n --num-units --bind -m --model --storage --disks --device \
        --overlay --map-machines",
    other_options: "--base --series --channel --revision --config --resource --attach-storage --private-key --public-key \
        --logging-config --agent-version --bootstrap-base --bootstrap-series --bootstrap-image --credential --regions \
        --controller-charm-channel --controller-charm-path --db-snap --db-snap-asserts --metadata-source \
        --model-default --storage-pool --add-model --default-model -d",
    switches: "-B --no-browser-login --trust --force --dry-run --debug --verbose --quiet --show-log --build-agent \
        --auto-upgrade --keep-broken --no-switch --no-gui --no-default-model --clouds -h --help",
    abbreviates: false,
};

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
    abbreviates: true,
};

pub(super) const MAAS: Tool = Tool {
    name: "maas",
    placement_options: "",
    other_options: "",
    switches: "-d --debug -k --insecure -h --help",
    abbreviates: true,
};

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().contains(&name)
}

impl Tool {
    fn options(&self) -> impl Iterator<Item = &'static str> {
        [self.placement_options, self.other_options, self.switches].into_iter().flat_map(str::split_whitespace)
    }

    /// The option that the tool would take `typed` for.
    fn resolve(&self, typed: &str) -> Result<Option<&'static str>, WordError> {
        // Juju takes `--n` for `-n`.
        let is_typed = |name: &&str| *name == typed || (!self.abbreviates && typed.strip_prefix('-') == Some(name));
        if let Some(name) = self.options().find(is_typed) {
            return Ok(Some(name));
        }
        let may_be_short = self.abbreviates && typed.starts_with("--");
        match self.options().filter(|name| may_be_short && name.starts_with(typed)).collect_vec()[..] {
            [] => Ok(None),
            [name] => Ok(Some(name)),
            ref names => Err((
                typed.into(),
                Problem::AmbiguousOption { tool: self.name, option: typed.into(), matches: names.to_vec() },
            )),
        }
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

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub plain: Vec<&'a str>,
    /// Each option's full name and its value. A switch has no value.
    options: Vec<(&'a str, Option<&'a str>)>,
    pub warnings: Vec<Warning>,
}

impl<'a> Arguments<'a> {
    pub fn of(words: &[&'a str], tool: &Tool) -> Result<Self, WordError> {
        let mut arguments = Arguments::default();
        let mut words = words.iter().copied().filter(|word| *word != "--").peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                arguments.plain.push(word);
                continue;
            }
            let (typed, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let (name, value) = match tool.resolve(typed)? {
                Some(name) => (name, value),
                None => arguments.unlisted(word, tool)?.unwrap_or((typed, value)),
            };
            let takes_value = !lists(tool.switches, name);
            let value = value.or_else(|| words.next_if(|next| takes_value && !next.starts_with('-')));
            arguments.options.push((name, value));
        }
        Ok(arguments)
    }

    /// Splits a short option from its value, as in `-n3`. Any other unknown option gives an error or a warning.
    fn unlisted(&mut self, word: &'a str, tool: &Tool) -> Result<Option<(&'a str, Option<&'a str>)>, WordError> {
        let typed = word.split('=').next().unwrap_or(word);
        let joined = word.split_at_checked(2).filter(|(short, _)| tool.options().any(|name| name == *short));
        match (tool.nearest(typed), joined) {
            (Some(meant), _) if lists(tool.placement_options, meant) => {
                let problem =
                    Problem::UnknownOption { tool: tool.name, option: typed.into(), suggestion: meant.into() };
                return Err((typed.into(), problem));
            }
            (_, Some((short, value))) => return Ok(Some((short, Some(value)))),
            // Plugins add their own `--os-` options, so no list of them is complete.
            _ if tool.name == OPENSTACK.name && typed.starts_with("--os-") => {}
            (meant, None) => {
                let suggestion = meant.map(Into::into);
                self.warnings.push(Warning::UnknownOption { tool: tool.name, option: typed.into(), suggestion });
            }
        }
        Ok(None)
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

    /// An option that affects placement and is not among `allowed`.
    pub fn not_allowed(&self, tool: &Tool, allowed: &str) -> Option<&'a str> {
        self.options
            .iter()
            .map(|(name, _)| *name)
            .find(|name| lists(tool.placement_options, name) && !lists(allowed, name))
    }

    /// All options except these, quoted for a shell. A secret is replaced by a variable that the user must set.
    pub fn quoted(&self, except: &[&str]) -> impl Iterator<Item = String> {
        let kept = self.options.iter().filter(move |(name, _)| !except.contains(name));
        kept.map(|&(name, value)| match value {
            Some(value) if names_a_secret(name) || names_a_secret(value) => {
                let key = value.split_once('=').filter(|_| !names_a_secret(name)).map(|(key, _)| shell([key]) + "=");
                format!("{} {}\"${{SECRET:?}}\"", shell([name]), key.unwrap_or_default())
            }
            Some(value) if lists(JUJU.switches, name) => shell([format!("{name}={value}")]),
            _ => shell([name].into_iter().chain(value)),
        })
    }
}
