//! The flavor that a request names, or that would be chosen for its size.

use itertools::Itertools;

use super::filters::shows_capability;
use super::needs::needs;
use crate::estate::words::{few, size};
use crate::estate::{Access, DISK, Flavor, MEMORY, Nova, Shape, Text, VCPU, quantity};
use crate::placement::nearest::Change;
use crate::placement::{Draft, Halt, Query, specs};

/// Juju's least memory for a machine that asks for none.
const JUJU_MEMORY_FLOOR: u64 = 2048;

/// How many other flavors are tried when the first choice fails.
const MOST_SPARES: usize = 8;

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
    let requirements = query.requirements;
    let reserved = requirements.reservation.as_ref().and_then(|id| nova.flavors.iter().find(|flavor| flavor.id == *id));
    let Some(word) = &requirements.flavor else {
        return reserved.map_or_else(|| by_size(query, nova, member_of, draft), Ok);
    };
    let sizes = [
        ("cores", requirements.cores),
        ("mem", requirements.mem_mib),
        ("root-disk", requirements.root_disk_mib.filter(|_| !requirements.root_on_volume)),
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
    let requirements = query.requirements;
    let disk = requirements.root_disk_mib.filter(|_| !requirements.root_on_volume).unwrap_or(0);
    let (cores, memory) = (requirements.cores.unwrap_or(0), requirements.mem_mib.unwrap_or(0));
    // A flavor with no disk takes the size of the image.
    let suffices = |shape: &Shape| {
        shape.vcpus >= cores
            && shape.ram_mib >= memory
            && (shape.root_gb == 0 || shape.root_gb.saturating_mul(1024) >= disk)
    };
    let usable =
        nova.flavors.iter().filter(|flavor| is_usable(flavor, member_of) && suffices(&flavor.shape)).collect_vec();
    let ranked = usable.into_iter().sorted_by_cached_key(|flavor| rank(flavor, query, nova)).collect_vec();
    let Some(&first) = ranked.first() else {
        let disk = if disk > 0 { format!(" and a disk of {}", size(disk)) } else { String::new() };
        return Err(Halt::no_fit(format!(
            "no flavor has {}, {}{disk}",
            quantity(VCPU, cores.max(1)),
            quantity(MEMORY, memory)
        )));
    };
    let spares = spares(&ranked);
    let flavor = if query.is_juju() {
        let flavor = by_jujus_rule(&ranked, requirements.mem_mib.is_some(), draft).unwrap_or(first);
        let others = spares.iter().filter(|spare| spare.id != flavor.id).take(2);
        draft.ideas.extend(others.map(|spare| vec![Change::Flavor(spare.shape.name.clone())]));
        flavor
    } else {
        let flavor = ranked.iter().find(|flavor| draft.flavor.as_ref() == Some(&flavor.id)).map_or(first, |own| own);
        let others = spares.iter().filter(|spare| spare.id != flavor.id);
        draft.spare_flavors = others.map(|spare| spare.id.clone()).collect();
        let larger = few(ranked.iter().filter(|other| other.id != flavor.id).map(|other| &other.shape.name));
        if !larger.is_empty() {
            draft.note(format!("other flavors that are large enough, for flavor=: {larger}"));
        }
        flavor
    };
    draft.chosen = Some(flavor.shape.clone());
    Ok(flavor)
}

/// Someone who gives only a size means the smallest ordinary flavor that some host can run.
fn rank(flavor: &Flavor, query: &Query, nova: &Nova) -> ([bool; 4], [u64; 3]) {
    let shape = &*flavor.shape;
    let needs = needs(shape, query.requirements.root_on_volume);
    let can_run = query
        .estate
        .hosts
        .iter()
        .any(|host| needs.iter().all(|need| need.misfit(host).is_none() || !need.falls_on(host, nova)));
    let wants_hardware = needs.iter().any(|need| ![VCPU, MEMORY, DISK].contains(&need.class.as_str()))
        || specs::traits(shape).any(|spec| spec.required);
    let is_plain = shape.specs.is_empty() && flavor.access == Access::Public;
    (
        [!can_run, opaque_specs(shape).next().is_some(), wants_hardware, !is_plain],
        [shape.ram_mib, shape.vcpus, shape.root_gb],
    )
}

/// Those that are worth a try. One that is only a larger form of an earlier one fails wherever that does.
fn spares<'a>(ranked: &[&'a Flavor]) -> Vec<&'a Flavor> {
    let sizes = |shape: &Shape| [shape.vcpus, shape.ram_mib, shape.root_gb, shape.ephemeral_gb, shape.swap_mib];
    let outgrows = |a: &Shape, b: &Shape| a.specs == b.specs && sizes(a).iter().zip(sizes(b)).all(|(a, b)| *a >= b);
    let mut spares: Vec<&Flavor> = Vec::new();
    for &flavor in ranked.iter().filter(|flavor| opaque_specs(&flavor.shape).next().is_none()) {
        if spares.len() < MOST_SPARES && !spares.iter().any(|earlier| outgrows(&flavor.shape, &earlier.shape)) {
            spares.push(flavor);
        }
    }
    spares
}

/// Juju takes the least memory, and reads no extra specs.
fn by_jujus_rule<'a>(usable: &[&'a Flavor], has_memory: bool, draft: &mut Draft) -> Option<&'a Flavor> {
    let floor = if has_memory { 0 } else { JUJU_MEMORY_FLOOR };
    let enough = usable.iter().filter(|flavor| flavor.shape.ram_mib >= floor);
    let least = enough.min_set_by_key(|flavor| (flavor.shape.ram_mib, flavor.shape.vcpus, flavor.shape.root_gb));
    let flavor = *least.first().copied().or_else(|| usable.iter().max_by_key(|flavor| flavor.shape.ram_mib))?;
    draft.note(format!("Juju would choose flavor {}", flavor.shape.name));
    let rivals =
        few(least.iter().filter(|other| other.shape.specs != flavor.shape.specs).map(|other| &other.shape.name));
    if !rivals.is_empty() {
        draft.warn(format!("flavors of the same size have other specs, and could be chosen instead: {rivals}"));
    }
    Some(flavor)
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
