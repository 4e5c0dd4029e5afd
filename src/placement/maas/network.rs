//! The `subnets` and `interfaces` constraints.
//! A function here returns `None` if the API does not show enough to check one.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;

use crate::estate::{Interface, Maas, Subnet, Text};
use crate::placement::reasons::{Invalid, Noun};

const KEYS: [&str; 11] =
    ["space", "subnet", "subnet_cidr", "fabric", "vid", "tag", "name", "id", "ip", "vlan", "hostname"];
const OTHER_KEYS: [&str; 5] = ["fabric_class", "not_fabric_class", "mode", "type", "link_speed"];

pub(super) fn vid(specifier: &str) -> Option<u16> {
    match specifier.strip_prefix("vid:").unwrap_or(specifier) {
        "untagged" => Some(0),
        number => number.parse().ok(),
    }
}

/// A space's name, given its name or id.
fn space(specifier: &str, maas: &Maas) -> Result<Text, Invalid> {
    let word = specifier.strip_prefix("name:").unwrap_or(specifier);
    let Some(spaces) = maas.spaces.as_ref().filter(|_| word != "undefined") else { return Ok(word.into()) };
    let found = spaces.iter().find(|space| space.id == word || space.name == word);
    let unknown = || Invalid::no_such(Noun::Space, word, spaces.iter().map(|space| &space.name));
    found.map(|space| space.name.clone()).ok_or_else(unknown)
}

/// The ids of the subnets that the specifiers stand for. Each adds to those before it, unless it starts with `&`,
/// `!` or `not_`.
pub(super) fn subnets(specifiers: &[Text], maas: &Maas) -> Result<Option<Vec<u64>>, Invalid> {
    let Some(all) = &maas.subnets else { return Ok(None) };
    let mut chosen: Option<Vec<bool>> = None;
    for specifier in specifiers.iter().map(|specifier| specifier.trim()) {
        let excluded = specifier.strip_prefix('!').or(specifier.strip_prefix("not_"));
        let narrows = excluded.is_some() || specifier.starts_with('&');
        let term = excluded.or(specifier.strip_prefix(['&', '|'])).unwrap_or(specifier);
        let Some(test) = subnet_test(term, maas)? else { return Ok(None) };
        let before = chosen.unwrap_or_else(|| vec![narrows; all.len()]);
        let combine = |(subnet, was): (&Subnet, bool)| match narrows {
            true => was && test(subnet) != excluded.is_some(),
            false => was || test(subnet),
        };
        chosen = Some(all.iter().zip(before).map(combine).collect());
    }
    Ok(chosen.map(|chosen| all.iter().zip(chosen).filter(|(_, is)| *is).map(|(subnet, _)| subnet.id).collect()))
}

type SubnetTest<'a> = Box<dyn Fn(&Subnet) -> bool + 'a>;

fn subnet_test<'a>(specifier: &'a str, maas: &Maas) -> Result<Option<SubnetTest<'a>>, Invalid> {
    let network = |text: &str| text.parse::<IpNet>().ok().map(|network| network.trunc());
    let with_cidr =
        |cidr: Option<IpNet>| -> SubnetTest { Box::new(move |s| cidr.is_some() && network(&s.cidr) == cidr) };
    let with_id = |id: Option<u64>| -> SubnetTest { Box::new(move |subnet| Some(subnet.id) == id) };
    Ok(Some(match specifier.split_once(':').map(|(kind, value)| (kind, value.trim())) {
        Some(("cidr", cidr)) => with_cidr(network(cidr)),
        Some(("id", id)) => with_id(id.parse().ok()),
        Some(("name", name)) => Box::new(move |subnet| subnet.name == name),
        Some(("vid", number)) => Box::new(move |subnet| subnet.vid.is_some() && subnet.vid == vid(number)),
        Some(("space", name)) => {
            let name = space(name, maas)?;
            Box::new(move |subnet| subnet.space == name)
        }
        Some(("ip", address)) => {
            let address = address.parse::<IpAddr>().ok();
            Box::new(move |subnet| network(&subnet.cidr).zip(address).is_some_and(|(cidr, ip)| cidr.contains(&ip)))
        }
        Some(("fabric" | "interface" | "vlan", _)) => return Ok(None),
        _ if specifier.parse::<u64>().is_ok() => with_id(specifier.parse().ok()),
        _ if network(specifier).is_some() => with_cidr(network(specifier)),
        _ => Box::new(move |subnet| subnet.name == specifier),
    }))
}

enum Property {
    Space(Text),
    Subnets(Vec<u64>),
    Fabric(Text),
    Vid(u16),
    Tags(Vec<Text>),
    Name(Text),
    Kind(Text),
    LinkSpeed(u64),
}

impl Property {
    fn parse(key: &str, value: &str, maas: &Maas) -> Result<Option<Property>, Invalid> {
        let subnets = |specifier: String| Ok(subnets(&[specifier.into()], maas)?.map(Property::Subnets));
        Ok(match key {
            "space" => Some(Property::Space(space(value, maas)?)),
            "subnet" => return subnets(value.into()),
            "subnet_cidr" => return subnets(format!("cidr:{value}")),
            "fabric" if value.parse::<u64>().is_err() && !value.contains(':') => Some(Property::Fabric(value.into())),
            "vid" | "vlan" => vid(value).map(Property::Vid),
            "tag" => Some(Property::Tags(value.split("&&").map(Text::from).collect())),
            "name" => Some(Property::Name(value.into())),
            "type" => Some(Property::Kind(value.into())),
            "link_speed" => value.parse().ok().map(Property::LinkSpeed),
            _ => None,
        })
    }

    fn matches(&self, interface: &Interface) -> bool {
        let vlan = interface.vlan.as_ref();
        match self {
            Property::Space(name) => vlan.map_or(name == "undefined", |vlan| vlan.space == *name),
            Property::Subnets(ids) => ids.iter().any(|id| interface.subnets.contains(id)),
            Property::Fabric(name) => vlan.is_some_and(|vlan| vlan.fabric == *name),
            Property::Vid(vid) => vlan.is_some_and(|vlan| vlan.vid == *vid),
            Property::Tags(tags) => tags.iter().all(|tag| interface.tags.contains(tag)),
            Property::Name(name) => interface.name == *name,
            Property::Kind(kind) => interface.kind == *kind,
            Property::LinkSpeed(least) => interface.link_speed >= *least,
        }
    }
}

/// One interface that is asked for. For each key one value must match. For a `not_` key, none may match.
struct WantedInterface {
    text: Text,
    keys: Vec<(bool, Vec<Property>)>,
}

impl WantedInterface {
    fn matches(&self, interface: &Interface) -> bool {
        self.keys.iter().all(|(negated, values)| values.iter().any(|value| value.matches(interface)) != *negated)
    }
}

/// `label:key=value,…;label:…`
pub(super) struct Interfaces(Vec<WantedInterface>);

impl Interfaces {
    pub fn parse(text: &str, maas: &Maas) -> Result<Option<Interfaces>, Invalid> {
        let (mut labels, mut all, mut readable) = (Vec::new(), Vec::new(), true);
        for entry in text.split(';').filter(|_| text.trim().len() > 1) {
            let malformed = || Invalid::MalformedInterfaces { entry: entry.into() };
            let is_label = |label: &str| {
                label.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && label.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
            };
            let (label, text) = entry.split_once(':').filter(|(label, _)| is_label(label)).ok_or_else(malformed)?;
            if labels.contains(&label) {
                return Err(Invalid::RepeatedInterfaceLabel { label: label.into(), entry: entry.into() });
            }
            labels.push(label);
            let pairs: Vec<_> = text.split(',').map(|pair| pair.split_once('=').ok_or_else(malformed)).try_collect()?;
            let mut wanted = WantedInterface { text: text.into(), keys: Vec::new() };
            for key in pairs.iter().map(|(key, _)| *key).unique() {
                let positive_key = key.strip_prefix("not_").unwrap_or(key);
                if !KEYS.contains(&positive_key) && !OTHER_KEYS.contains(&key) {
                    return Err(Invalid::no_such(Noun::InterfaceConstraint, key, KEYS));
                }
                let values = pairs.iter().filter(|(name, _)| *name == key);
                let values: Vec<_> =
                    values.map(|(_, value)| Property::parse(positive_key, value, maas)).try_collect()?;
                readable &= values.iter().all(Option::is_some);
                wanted.keys.push((positive_key != key, values.into_iter().flatten().collect()));
            }
            all.push(wanted);
        }
        Ok(readable.then_some(Interfaces(all)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first interface that the machine lacks.
    pub fn unmet(&self, interfaces: &[Interface]) -> Option<&Text> {
        let lacking = |wanted: &&WantedInterface| !interfaces.iter().any(|interface| wanted.matches(interface));
        self.0.iter().find(lacking).map(|wanted| &wanted.text)
    }

    /// For each label MAAS attaches a new VM to the host's newest bridge, else bond, else any interface.
    pub fn attached<'a>(&'a self, interfaces: &'a [Interface]) -> impl Iterator<Item = &'a Interface> {
        self.0.iter().filter_map(|wanted| {
            let matching = interfaces.iter().filter(|interface| wanted.matches(interface));
            matching.max_by_key(|interface| (interface.kind == "bridge", interface.kind == "bond"))
        })
    }

    /// Whether a VM on this machine could boot.
    pub fn has_dhcp(&self, interfaces: &[Interface]) -> bool {
        self.attached(interfaces).any(|interface| interface.vlan.as_ref().is_some_and(|vlan| vlan.dhcp))
    }
}
