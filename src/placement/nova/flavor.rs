//! The flavor that a request names, or that would be chosen for its size.

use itertools::Itertools;

use super::devices::ALIAS_SPEC;
use super::hardware;
use super::image::RootDisk;
use super::needs::needs;
use crate::estate::{Access, Flavor, Nova, Shape, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::note::Note;
use crate::placement::outcome::{ChosenFlavor, Outcome};
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Noun, Unchecked};
use crate::placement::{inventory, specs};

/// The minimum memory that Juju assumes when the constraints give none.
const JUJU_MEMORY_FLOOR: u64 = 2048;

/// How many other flavors are tried when the first choice fails.
const MOST_FALLBACKS: usize = 8;

/// `member_of` is the project of a caller who is not an admin. An admin may use any flavor.
pub(super) fn choose<'a>(
    query: &PlacementQuery,
    nova: &'a Nova,
    root: &RootDisk,
    member_of: Option<&Text>,
    builder: &mut AnswerBuilder,
) -> Result<&'a Flavor, Outcome> {
    let requirements = query.requirements;
    let reserved = requirements.reservation.as_ref().and_then(|id| nova.flavors.iter().find(|flavor| flavor.id == *id));
    let Some(word) = &requirements.flavor else {
        return reserved.map_or_else(|| by_size(query, nova, root, member_of, builder), Ok);
    };
    let sizes =
        [("cores", requirements.cores), ("mem", requirements.mem_mib), ("root-disk", requirements.local_root_mib())];
    if let Some((key, _)) = sizes.iter().find(|(_, value)| value.is_some()) {
        return Err(Invalid::SizeWithFlavor { key }.into());
    }
    let by_id = nova.flavors.iter().find(|flavor| flavor.id == *word);
    let found = by_id.or_else(|| nova.flavors.iter().find(|flavor| flavor.shape.name == *word));
    let flavor = found
        .ok_or_else(|| Invalid::no_such(Noun::Flavor, word, nova.flavors.iter().map(|flavor| &flavor.shape.name)))?;
    match member_of.map(|project| nova.project_name(project)) {
        Some(project) if !flavor.access.admits(member_of) => {
            return Err(Invalid::PrivateFlavor { flavor: word.clone(), project: project.clone() }.into());
        }
        Some(project) if flavor.access == Access::Unknown && query.estate.account.admin => {
            builder.unchecked(Unchecked::FlavorAccess { flavor: word.clone(), project: project.clone() });
        }
        _ => {}
    }
    Ok(flavor)
}

fn by_size<'a>(
    query: &PlacementQuery,
    nova: &'a Nova,
    root: &RootDisk,
    member_of: Option<&Text>,
    builder: &mut AnswerBuilder,
) -> Result<&'a Flavor, Outcome> {
    let requirements = query.requirements;
    let disk = requirements.local_root_mib().unwrap_or(0);
    let (cores, memory) = (requirements.cores.unwrap_or(0), requirements.mem_mib.unwrap_or(0));
    // A flavor with no disk takes the size of the image.
    let suffices = |shape: &Shape| {
        shape.vcpus >= cores
            && shape.ram_mib >= memory
            && (shape.root_gb == 0 || shape.root_gb.saturating_mul(1024) >= disk)
    };
    let usable =
        nova.flavors.iter().filter(|flavor| flavor.access.admits(member_of) && suffices(&flavor.shape)).collect_vec();
    let is_refused = |flavor: &Flavor| {
        let shape = &flavor.shape;
        root.too_small(shape).is_some()
            || root.fails_to_build(shape).is_some()
            || (member_of.is_some() && root.needs_admin(shape))
    };
    let ranked =
        usable.into_iter().sorted_by_cached_key(|flavor| (is_refused(flavor), rank(flavor, query, nova))).collect_vec();
    let Some(&first) = ranked.first() else {
        return Err(NoFit::NoFlavor { cores: cores.max(1), memory_mib: memory, disk_mib: disk }.into());
    };
    let fallbacks = fallbacks(&ranked);
    let flavor = if query.is_juju() {
        let flavor = by_jujus_rule(&ranked, requirements.mem_mib.is_some(), builder).unwrap_or(first);
        let others = fallbacks.iter().filter(|fallback| fallback.id != flavor.id).take(2);
        builder.changes_to_try.extend(others.map(|fallback| vec![Change::Flavor(fallback.shape.name.clone())]));
        flavor
    } else {
        let flavor = ranked.iter().find(|flavor| builder.flavor.as_ref() == Some(&flavor.id)).map_or(first, |own| own);
        let others = fallbacks.iter().filter(|fallback| fallback.id != flavor.id);
        builder.fallback_flavors = others.map(|fallback| fallback.id.clone()).collect();
        let larger =
            ranked.iter().filter(|other| other.id != flavor.id).map(|other| other.shape.name.clone()).collect_vec();
        if !larger.is_empty() {
            builder.note(Note::OtherFlavors { flavors: larger });
        }
        flavor
    };
    let Shape { name, vcpus, ram_mib, .. } = &*flavor.shape;
    builder.answer.headline.chosen_flavor =
        Some(ChosenFlavor { name: name.clone(), cores: *vcpus, memory_mib: *ram_mib });
    Ok(flavor)
}

/// The lowest rank is the smallest ordinary flavor that some host can run.
fn rank(flavor: &Flavor, query: &PlacementQuery, nova: &Nova) -> ([bool; 4], [u64; 3]) {
    let shape = &*flavor.shape;
    let needs = needs(shape, query.requirements.root_on_volume);
    let can_run = query
        .estate
        .hosts
        .iter()
        .any(|host| needs.iter().all(|need| need.never_fits(host).is_none() || !need.is_local(host, nova)));
    let wants_hardware = needs.iter().any(|need| inventory::is_device(&need.class))
        || shape.specs.contains_key(ALIAS_SPEC)
        || specs::traits(shape).any(|spec| spec.required);
    let is_plain = shape.specs.is_empty() && flavor.access == Access::Public;
    ([!can_run, is_unpredictable(shape), wants_hardware, !is_plain], [shape.ram_mib, shape.vcpus, shape.root_gb])
}

/// The flavors to try in turn. A larger version of an earlier flavor is left out, because it would fail too.
fn fallbacks<'a>(ranked: &[&'a Flavor]) -> Vec<&'a Flavor> {
    let sizes = |shape: &Shape| [shape.vcpus, shape.ram_mib, shape.root_gb, shape.ephemeral_gb, shape.swap_mib];
    let is_larger_version =
        |a: &Shape, b: &Shape| a.specs == b.specs && sizes(a).iter().zip(sizes(b)).all(|(a, b)| *a >= b);
    let mut fallbacks: Vec<&Flavor> = Vec::new();
    for &flavor in ranked.iter().filter(|flavor| !is_unpredictable(&flavor.shape)) {
        if fallbacks.len() < MOST_FALLBACKS
            && !fallbacks.iter().any(|earlier| is_larger_version(&flavor.shape, &earlier.shape))
        {
            fallbacks.push(flavor);
        }
    }
    fallbacks
}

/// Juju takes the least memory, and reads no extra specs.
fn by_jujus_rule<'a>(usable: &[&'a Flavor], has_memory: bool, builder: &mut AnswerBuilder) -> Option<&'a Flavor> {
    let floor = if has_memory { 0 } else { JUJU_MEMORY_FLOOR };
    let enough = usable.iter().filter(|flavor| flavor.shape.ram_mib >= floor);
    let least = enough.min_set_by_key(|flavor| (flavor.shape.ram_mib, flavor.shape.vcpus, flavor.shape.root_gb));
    let flavor = *least.first().copied().or_else(|| usable.iter().max_by_key(|flavor| flavor.shape.ram_mib))?;
    builder.note(Note::JujuChoosesFlavor { flavor: flavor.shape.name.clone() });
    let tied = least.iter().filter(|other| other.shape.specs != flavor.shape.specs);
    let flavors = tied.map(|other| other.shape.name.clone()).collect_vec();
    if !flavors.is_empty() {
        builder.note(Note::TiedFlavors { flavors });
    }
    Some(flavor)
}

/// Whether the answer for this flavor would be `unknown`.
fn is_unpredictable(shape: &Shape) -> bool {
    hardware::unpredictable_specs(shape).next().is_some()
}
