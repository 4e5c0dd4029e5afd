//! The flavor that a request names, or that would be chosen for its size.

use itertools::Itertools;

use super::filters::shows_capability;
use crate::estate::words::{few, size};
use crate::estate::{Access, Flavor, MEMORY, Nova, Shape, Text, VCPU, quantity};
use crate::placement::{Draft, Halt, Query};

/// Juju's least memory for a machine that asks for none.
const JUJU_MEMORY_FLOOR: u64 = 2048;

/// Specs that bring in NUMA, PCI or driver details that no API shows.
const OPAQUE_SPECS: [&str; 9] = [
    "pci_passthrough:alias",
    "accel:",
    "hw:numa_",
    "hw:pmem",
    "hw:mem_encryption",
    "hw:tpm_",
    "hw:maxphysaddr_",
    "hw:cpu_dedicated_mask",
    "hw:cpu_realtime_mask",
];

/// `member_of` is the project of a caller who is no admin. An admin may use any flavor.
pub(super) fn is_usable(flavor: &Flavor, member_of: Option<&Text>) -> bool {
    match (&flavor.access, member_of) {
        (Access::Projects(projects), Some(project)) => projects.contains(project),
        _ => true,
    }
}

pub(super) fn choose<'a>(
    query: &Query,
    nova: &'a Nova,
    member_of: Option<&Text>,
    draft: &mut Draft,
) -> Result<&'a Flavor, Halt> {
    let wish = query.wish;
    let reserved = wish.reservation.as_ref().and_then(|id| nova.flavors.iter().find(|flavor| flavor.id == *id));
    let Some(word) = &wish.flavor else {
        return reserved.map_or_else(|| by_size(query, nova, member_of, draft), Ok);
    };
    let sizes = [
        ("cores", wish.cores),
        ("mem", wish.mem_mib),
        ("root-disk", wish.root_disk_mib.filter(|_| !wish.root_on_volume)),
    ];
    if let Some((key, _)) = sizes.iter().find(|(_, value)| value.is_some()) {
        return Err(Halt::invalid(format!("{key} cannot go with a flavor, which sets the size"), key));
    }
    let by_id = nova.flavors.iter().find(|flavor| flavor.id == *word);
    let found = by_id.or_else(|| nova.flavors.iter().find(|flavor| flavor.shape.name == *word));
    let flavor =
        found.ok_or_else(|| Halt::no_such("flavor", word, nova.flavors.iter().map(|flavor| &flavor.shape.name)))?;
    match member_of.map(|project| nova.project_name(project)) {
        Some(project) if !is_usable(flavor, member_of) => {
            return Err(Halt::invalid(format!("flavor {word} is private, and not granted to project {project}"), word));
        }
        Some(project) if flavor.access == Access::Unknown && query.estate.account.admin => {
            draft.unchecked(format!("whether project {project} may use the private flavor {word}"));
        }
        _ => {}
    }
    Ok(flavor)
}

fn by_size<'a>(query: &Query, nova: &'a Nova, member_of: Option<&Text>, draft: &mut Draft) -> Result<&'a Flavor, Halt> {
    let wish = query.wish;
    let disk = wish.root_disk_mib.filter(|_| !wish.root_on_volume).unwrap_or(0);
    let (cores, memory) = (wish.cores.unwrap_or(0), wish.mem_mib.unwrap_or(0));
    // A flavor with no disk takes the size of the image.
    let suffices = |shape: &Shape| {
        shape.vcpus >= cores
            && shape.ram_mib >= memory
            && (shape.root_gb == 0 || shape.root_gb.saturating_mul(1024) >= disk)
    };
    let usable =
        nova.flavors.iter().filter(|flavor| is_usable(flavor, member_of) && suffices(&flavor.shape)).collect_vec();
    let floor = if query.is_juju() && wish.mem_mib.is_none() { JUJU_MEMORY_FLOOR } else { 0 };
    // Juju reads no extra specs. Someone who gives us only a size means an ordinary flavor.
    let rank = |flavor: &Flavor| {
        let Shape { ram_mib, vcpus, root_gb, specs, .. } = &*flavor.shape;
        (!query.is_juju() && (!specs.is_empty() || flavor.access != Access::Public), *ram_mib, *vcpus, *root_gb)
    };
    let least = usable.iter().filter(|flavor| flavor.shape.ram_mib >= floor).min_set_by_key(|flavor| rank(flavor));
    let largest = || usable.iter().max_by_key(|flavor| flavor.shape.ram_mib);
    let Some(&flavor) = least.first().copied().or_else(largest) else {
        let disk = if disk > 0 { format!(" and a disk of {}", size(disk)) } else { String::new() };
        return Err(Halt::no_fit(format!(
            "no flavor has {}, {}{disk}",
            quantity(VCPU, cores.max(1)),
            quantity(MEMORY, memory)
        )));
    };
    let who = if query.is_juju() { "Juju would choose" } else { "the smallest that suffices is" };
    draft.note(format!("{who} flavor {}", flavor.shape.name));
    let rivals = least.iter().filter(|other| other.shape.specs != flavor.shape.specs).map(|other| &other.shape.name);
    match few(rivals) {
        rivals if rivals.is_empty() => {}
        rivals => {
            draft.warn(format!("flavors of the same size have other specs, and could be chosen instead: {rivals}"))
        }
    }
    Ok(flavor)
}

/// The specs whose effect on scheduling cannot be worked out.
pub(super) fn opaque_specs(shape: &Shape) -> impl Iterator<Item = String> {
    let is_opaque = |key: &str, value: &str| match key {
        "hw:mem_page_size" => !matches!(value, "small" | "any"),
        "group_policy" => value == "isolate",
        _ if key.starts_with("capabilities:") => !shows_capability(key),
        _ => OPAQUE_SPECS.iter().any(|prefix| key.starts_with(prefix)),
    };
    shape.specs.iter().filter(move |(key, value)| is_opaque(key, value)).map(|(key, value)| format!("{key}={value}"))
}
