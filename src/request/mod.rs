//! What is asked for, and the ways of writing it.

mod command;
mod complete;
pub mod juju;
mod line;
mod options;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::estate::{CloudKind, Text, printable};
pub use command::ALLOCATE_KEYS;
pub use complete::completions;
pub use line::{KEYS, as_size};

pub const MAX_QUERY_BYTES: usize = 16 * 1024;
pub const MAX_COUNT: u32 = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub ask: RequestKind,
    /// Options that affect placement in ways that are not predicted.
    pub unmodelled: Vec<Text>,
    /// What looks like a slip, and may not be one.
    pub warnings: Vec<Text>,
    pub juju: Option<JujuCommand>,
}

/// A pasted juju command without its count and placement, quoted for a shell.
#[derive(Clone, Debug, PartialEq)]
pub enum JujuCommand {
    AddMachine(Text),
    /// One that takes `--to`.
    WithTo(Text),
}

/// Each tool keeps its own meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum RequestKind {
    Line(Requirements),
    Juju(Requirements),
    ServerCreate(Requirements),
    /// The parameters of `maas PROFILE machines allocate`, in order.
    Allocate {
        profile: Text,
        params: Vec<(Text, Text)>,
    },
}

/// A request in terms common to both clouds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirements {
    /// Juju gives one to each machine in turn. On our own line there is one, for all.
    pub directives: Vec<Directive>,
    /// The hostname was written without its key.
    #[serde(skip)]
    pub bare_hostname: bool,
    pub zones: Vec<Text>,
    pub pools: Choice,
    pub tags: Choice,
    pub spaces: Choice,
    pub traits: Choice,
    pub arch: Option<Text>,
    pub cores: Option<u64>,
    pub mem_mib: Option<u64>,
    pub root_disk_mib: Option<u64>,
    pub root_on_volume: bool,
    /// Juju's `virt-type=virtual-machine`.
    pub must_be_vm: bool,
    pub flavor: Option<Text>,
    pub project: Option<Text>,
    pub group: Option<Text>,
    pub reservation: Option<Text>,
    pub count: Option<u32>,
    /// `server create --min`: how few Nova may build when the quota is short.
    pub min_count: Option<u32>,
    pub spread: Option<Spread>,
    /// The Juju application whose units a spread starts from.
    pub app: Option<Text>,
    pub model: Option<Text>,
}

/// A comma list in which `^` negates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub wanted: Vec<Text>,
    pub shunned: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Directive {
    Zone(Text),
    SystemId(Text),
    Hostname(Text),
    /// An existing Juju machine or container, by number.
    Machine(Text),
    /// A new container: on `host`, or else on a new machine.
    Container {
        kind: Text,
        host: Option<Text>,
    },
    /// Nova's `--host`, which the filters still judge, or `ZONE:HOST`, which skips them.
    ComputeHost {
        zone: Option<Text>,
        host: Text,
        forced: bool,
    },
}

/// Who chooses the zone of each machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spread {
    /// Nobody: the cloud is free.
    None,
    Juju,
    ClusterApi,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    pub message: Text,
    /// The bytes of the query that it is about.
    pub span: Range<usize>,
}

impl ParseError {
    fn new(message: impl Into<Text>, span: Range<usize>) -> Self {
        ParseError { message: message.into(), span }
    }
}

impl Request {
    /// Reads our own line, or a pasted `maas`, `juju` or `openstack` command.
    pub fn parse(query: &str) -> Result<Request, ParseError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(ParseError::new(format!("the query is over {} KiB", MAX_QUERY_BYTES / 1024), 0..0));
        }
        // As many spaces as a byte order mark has bytes, so that spans stay right.
        let query = &query.strip_prefix('\u{feff}').map_or(query.to_owned(), |rest| format!("   {rest}"));
        match command::is_command(query) {
            true => command::parse(query),
            false => line::parse(query),
        }
    }

    pub fn requirements(&self) -> Option<&Requirements> {
        match &self.ask {
            RequestKind::Line(requirements)
            | RequestKind::Juju(requirements)
            | RequestKind::ServerCreate(requirements) => Some(requirements),
            RequestKind::Allocate { .. } => None,
        }
    }

    /// Whether it makes sense to put this request to a cloud of that kind.
    pub fn suits(&self, kind: CloudKind) -> bool {
        match (&self.ask, kind) {
            (RequestKind::Allocate { .. }, kind) => kind == CloudKind::Maas,
            (RequestKind::ServerCreate(_), kind) => kind == CloudKind::OpenStack,
            (RequestKind::Juju(_), _) => true,
            (RequestKind::Line(requirements), CloudKind::Maas) => requirements.openstack_key().is_none(),
            (RequestKind::Line(requirements), CloudKind::OpenStack) => {
                requirements.maas_key().is_none() || requirements.openstack_key().is_some()
            }
        }
    }

    /// Whether the answer depends on machines that are already in use.
    pub fn builds_on_machines(&self) -> bool {
        let has_peers = |requirements: &Requirements| requirements.app.is_some() || requirements.model.is_some();
        self.requirements().is_some_and(|requirements| {
            has_peers(requirements) || requirements.directives.iter().any(Directive::is_existing)
        })
    }
}

impl From<Requirements> for Request {
    fn from(requirements: Requirements) -> Self {
        RequestKind::Line(requirements).into()
    }
}

impl From<RequestKind> for Request {
    fn from(ask: RequestKind) -> Self {
        Request { ask, unmodelled: Vec::new(), warnings: Vec::new(), juju: None }
    }
}

impl Requirements {
    pub fn count(&self) -> usize {
        self.count.unwrap_or(1) as usize
    }

    /// The zones that would satisfy it. Empty when any would.
    pub fn asked_zones(&self) -> &[Text] {
        match self.directives.as_slice() {
            [Directive::Zone(zone)] => std::slice::from_ref(zone),
            _ => &self.zones,
        }
    }

    /// A key that is set and that only OpenStack has.
    pub fn openstack_key(&self) -> Option<&'static str> {
        first_set([
            ("flavor", self.flavor.is_some()),
            ("project", self.project.is_some()),
            ("group", self.group.is_some()),
            ("reservation", self.reservation.is_some()),
            ("trait", !self.traits.is_empty()),
            ("host", matches!(self.directives.first(), Some(Directive::ComputeHost { .. }))),
        ])
    }

    /// A key that is set and that only MAAS has.
    pub fn maas_key(&self) -> Option<&'static str> {
        first_set([
            ("tags", !self.tags.is_empty()),
            ("system-id", matches!(self.directives.first(), Some(Directive::SystemId(_)))),
            ("hostname", !self.bare_hostname && matches!(self.directives.first(), Some(Directive::Hostname(_)))),
        ])
    }
}

impl Directive {
    /// Whether it names a machine that is already there, so that the cloud is not asked.
    pub fn is_existing(&self) -> bool {
        matches!(self, Directive::Machine(_) | Directive::Container { host: Some(_), .. })
    }
}

fn first_set<const N: usize>(keys: [(&'static str, bool); N]) -> Option<&'static str> {
    keys.into_iter().find_map(|(key, set)| set.then_some(key))
}

impl Choice {
    pub fn of<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Choice {
        let mut choice = Choice::default();
        for item in items {
            match item.as_ref().strip_prefix('^') {
                Some(name) => choice.shunned.extend(Text::from(name).filled()),
                None => choice.wanted.extend(Text::from(item.as_ref()).filled()),
            }
        }
        choice
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.shunned.is_empty()
    }

    /// Whether something that is in all of `names` is in one that is wanted and in none that is shunned.
    pub fn admits(&self, names: &[Text]) -> bool {
        let any_of = |listed: &[Text]| names.iter().any(|name| listed.contains(name));
        (self.wanted.is_empty() || any_of(&self.wanted)) && !any_of(&self.shunned)
    }
}

/// A pasted, possibly multi-line, command as one printable line.
pub fn one_line(pasted: &str) -> String {
    // A terminal sends the line ends of a paste as carriage returns.
    printable(&pasted.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ")).into_owned()
}
