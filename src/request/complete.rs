//! Tab completion of keys, and of the names that an estate has.

use std::ops::Range;

use itertools::Itertools;

use super::format::escaped;
use super::keys::{ALLOCATE_KEYS, KEYS, known_key};
use super::{juju, program};
use crate::estate::{CloudKind, Estate, Phase, Text};

const OPENSTACK_KEYS: [&str; 10] = [
    "flavor",
    "image",
    "same_host",
    "different_host",
    "project",
    "group",
    "trait",
    "reservation",
    "host",
    "root-disk-source",
];
const MAAS_KEYS: [&str; 6] = ["hostname", "base", "tags", "spaces", "system-id", "virt-type"];

/// The bytes before the cursor that would be replaced, and what could replace them.
pub fn completions(line: &str, cursor_byte: usize, estate: &Estate) -> Option<(Range<usize>, Vec<Text>)> {
    let before = line.get(..cursor_byte)?;
    let word = before.rsplit(|c: char| c.is_whitespace() || c == '"' || c == '\'').next()?;
    let earlier = before[..before.len() - word.len()].split_whitespace().collect_vec();
    let pasted = program::is_command(before);
    let is_maas = pasted && earlier.contains(&"allocate");
    let named = |key: &str| names(key, estate).into_iter().map(|name| escaped(&name)).collect_vec();
    let (typed, choices) = match (word.rsplit_once('='), word.split_once(':')) {
        (Some((key, values)), _) => {
            let key = key.rsplit('=').next()?;
            let key = if pasted { key.trim_start_matches('-') } else { known_key(key).ok()? };
            (values.rsplit([',', '^']).next()?, named(key))
        }
        (None, Some(("lxd" | "kvm", host))) => (host, named("lxd")),
        _ if is_maas => (word, ALLOCATE_KEYS.iter().map(|key| format!("{key}=")).collect()),
        _ if pasted => (word, named(earlier.last()?.strip_prefix("--")?)),
        _ => {
            let (other_clouds_keys, takes_hostname): (&[&str], _) = match estate.kind() {
                CloudKind::Maas => (&OPENSTACK_KEYS, true),
                CloudKind::OpenStack => (&MAAS_KEYS, false),
            };
            let keys = KEYS.iter().filter(|key| !other_clouds_keys.contains(key)).map(|key| format!("{key}="));
            let unused =
                keys.filter(|key| key == "without=" || !line.split_whitespace().any(|word| word.starts_with(key)));
            let hostnames = if word.is_empty() || !takes_hostname { Vec::new() } else { named("name") };
            (word, unused.chain(hostnames).collect())
        }
    };
    let starts_alike =
        |choice: &String| choice.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    let choices = choices.into_iter().filter(starts_alike).map(Text::from).collect_vec();
    (!choices.is_empty()).then_some((cursor_byte - typed.len()..cursor_byte, choices))
}

/// The values of a key of ours, a MAAS parameter or an `openstack` option.
fn names(key: &str, estate: &Estate) -> Vec<Text> {
    let (maas, nova) = (estate.maas().into_iter(), estate.nova().into_iter());
    let fixed = |words: &[&str]| words.iter().copied().map(Text::from).collect();
    let ready = estate.machines.iter().filter(|machine| machine.phase == Phase::Ready);
    let names: Vec<&Text> = match key {
        "spread" => return fixed(&["juju", "capi", "none"]),
        "arch" => return fixed(&juju::ARCHITECTURES),
        "virt-type" => return fixed(&["virtual-machine"]),
        "root-disk-source" => return fixed(&["local", "volume"]),
        "without" => {
            let zones = estate.zones.iter().map(|zone| format!("zone:{zone}").into());
            return names("host", estate).into_iter().chain(zones).collect();
        }
        "same_host" | "different_host" => estate.machines.iter().map(|server| &server.name).collect(),
        "zone" | "zones" | "not_in_zone" | "availability-zone" => estate.zones.iter().collect(),
        "pool" | "not_in_pool" => estate.pools.iter().collect(),
        "host" | "pod" | "not_pod" => estate.hosts.iter().map(|host| &host.name).collect(),
        "tags" | "not_tags" => maas.flat_map(|maas| maas.tags.iter().flatten()).collect(),
        "spaces" => maas.flat_map(|maas| maas.spaces.iter().flatten()).map(|space| &space.name).collect(),
        "name" | "hostname" => ready.map(|machine| &machine.name).collect(),
        "system-id" | "system_id" => ready.map(|machine| &machine.id).collect(),
        "lxd" => estate.machines.iter().filter(|machine| machine.phase.in_use()).map(|machine| &machine.name).collect(),
        "flavor" | "instance-type" => nova.flat_map(|nova| &nova.flavors).map(|flavor| &flavor.shape.name).collect(),
        "image" => nova
            .flat_map(|nova| nova.images.as_deref().unwrap_or_default())
            .filter(|image| !image.unlisted && !image.name.is_empty())
            .map(|image| &image.name)
            .collect(),
        "project" | "os-project-name" => nova.flat_map(|nova| nova.projects.values()).collect(),
        "group" | "server-group" => nova.flat_map(|nova| &nova.groups).map(|group| &group.name).collect(),
        "reservation" => {
            nova.flat_map(|nova| &nova.aggregates).filter(|own| own.is_reservation()).map(|own| &own.name).collect()
        }
        "trait" => {
            let lists = estate.hosts.iter().filter_map(|host| host.compute()).map(|host| &host.traits);
            lists.unique_by(|list| list.as_ptr()).flat_map(|list| list.iter()).collect()
        }
        _ => Vec::new(),
    };
    names.into_iter().sorted().dedup().cloned().collect()
}
