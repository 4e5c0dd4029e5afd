//! What a machine must have, and where it must be.

use serde::{Deserialize, Serialize};

use crate::estate::Text;

pub const MAX_COUNT: u32 = 1000;

/// A request in a form that suits both clouds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirements {
    /// In a juju command, each directive places one machine. On our own line, one directive places all.
    pub directives: Vec<Directive>,
    /// The hostname was written without its key.
    #[serde(skip)]
    pub keyless_hostname: bool,
    pub zones: Vec<Text>,
    pub pools: Choice,
    pub tags: Choice,
    pub spaces: Choice,
    pub traits: Choice,
    pub arch: Option<Text>,
    /// What `juju deploy` asks for if there is no `arch`.
    pub default_arch: Option<Text>,
    /// The operating system, as a base such as `ubuntu@24.04` or a series such as `noble`.
    pub base: Option<Text>,
    pub cores: Option<u64>,
    pub mem_mib: Option<u64>,
    pub root_disk_mib: Option<u64>,
    pub root_on_volume: bool,
    /// Juju's `virt-type=virtual-machine`.
    pub must_be_vm: bool,
    pub flavor: Option<Text>,
    /// A name or an id. With `root_on_volume`, the new root volume is made from it.
    pub image: Option<Text>,
    /// The size of that new root volume.
    pub root_volume_gib: Option<u64>,
    pub project: Option<Text>,
    /// The name or id of the user who boots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Text>,
    /// It is a pasted command that runs with the same login as placewatch, in whichever project.
    #[serde(skip)]
    pub has_own_login: bool,
    pub group: Option<Text>,
    /// The group was given with `--hint group=`, which takes only an id.
    #[serde(skip)]
    pub group_is_hint: bool,
    pub reservation: Option<Text>,
    /// Nova's scheduler hints. Each names servers: by id in a pasted command, by id or name on our own line.
    pub same_host: Vec<Text>,
    pub different_host: Vec<Text>,
    pub count: Option<u32>,
    /// `server create --min`: the fewest servers that Nova may build if the quota does not allow all.
    pub min_count: Option<u32>,
    pub spread: Option<Spread>,
    /// The Juju application whose units a spread starts from.
    pub app: Option<Text>,
    pub model: Option<Text>,
}

/// A list such as `a,b,^c`. The names after a `^` are not wanted, and are kept in `shunned`.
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
    /// Nova's `--host`, where the filters still run, or `ZONE:HOST`, which is `forced` and skips them.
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
    /// No orchestrator: the cloud chooses.
    None,
    Juju,
    ClusterApi,
}

impl Requirements {
    pub fn count(&self) -> usize {
        self.count.unwrap_or(1) as usize
    }

    /// The size of the root disk, unless that is a volume.
    pub fn local_root_mib(&self) -> Option<u64> {
        self.root_disk_mib.filter(|_| !self.root_on_volume)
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
            ("image", self.image.is_some()),
            ("same_host", !self.same_host.is_empty()),
            ("different_host", !self.different_host.is_empty()),
            ("project", self.project.is_some()),
            ("user", self.user.is_some()),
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
            ("base", self.base.is_some()),
            ("system-id", matches!(self.directives.first(), Some(Directive::SystemId(_)))),
            ("hostname", !self.keyless_hostname && matches!(self.directives.first(), Some(Directive::Hostname(_)))),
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

    /// Whether `names` has one that is wanted, and none that is negated. An empty `wanted` accepts any name.
    pub fn admits(&self, names: &[Text]) -> bool {
        let any_of = |listed: &[Text]| names.iter().any(|name| listed.contains(name));
        (self.wanted.is_empty() || any_of(&self.wanted)) && !any_of(&self.shunned)
    }
}
