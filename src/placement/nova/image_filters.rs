//! The prefilters that turn an image into traits, and the filters that keep hosts for certain images.

use super::image_meta::{ImageMeta, lists};
use crate::estate::{ComputeHost, Scheduler, Text};
use crate::placement::refusal::Refusal;

const IMAGE_TYPES: &str = "aki ami ari iso qcow2 raw vdi vhd vhdx vmdk ploop";
const EMULATED: &str = "aarch64 ppc64le mipsel s390x x86_64";
const TRAIT_PREFIXES: [(&str, &str); 7] = [
    ("hw_cdrom_bus", "COMPUTE_STORAGE_BUS"),
    ("hw_disk_bus", "COMPUTE_STORAGE_BUS"),
    ("hw_video_model", "COMPUTE_GRAPHICS_MODEL"),
    ("hw_vif_model", "COMPUTE_NET_VIF_MODEL"),
    ("hw_architecture", "HW_ARCH"),
    ("hw_emulation_architecture", "COMPUTE_ARCH"),
    ("hw_viommu_model", "COMPUTE_VIOMMU"),
];

/// The traits that the image prefilters require of a host.
pub(super) fn prefilter_traits(image: &ImageMeta, on_volume: bool, settings: &Scheduler) -> Vec<Text> {
    let name = |prefix: &str, value: &str| Text::from(format!("{prefix}_{}", value.replace('-', "_").to_uppercase()));
    let is_standard = |key: &str, value: &str| match key {
        "hw_architecture" => value != "armv7l",
        "hw_emulation_architecture" => lists(EMULATED, value),
        // The standard traits start with COMPUTE_VIOMMU_MODEL.
        "hw_viommu_model" => false,
        _ => true,
    };
    let given = TRAIT_PREFIXES.iter().filter_map(|(key, prefix)| Some((*key, *prefix, image.get(key)?)));
    // If one of the names is no standard trait, Nova asks for none of them.
    let traits: Option<Vec<_>> =
        given.map(|(key, prefix, value)| is_standard(key, value).then(|| name(prefix, value))).collect();
    let mut traits = traits.filter(|_| settings.image_metadata_prefilter).unwrap_or_default();
    if settings.query_placement_for_image_type_support && !on_volume {
        let format = image.disk_format.as_ref().filter(|format| lists(IMAGE_TYPES, format));
        traits.extend(format.map(|format| name("COMPUTE_IMAGE_TYPE", format)));
    }
    traits
}

/// The image's properties that `AggregateImagePropertiesIsolation` compares.
pub(super) fn isolating_properties<'a>(image: &'a ImageMeta, settings: &Scheduler) -> Vec<(&'a Text, &'a Text)> {
    let namespace = settings.aggregate_image_properties_isolation_namespace.as_ref();
    let prefix = namespace.map(|name| format!("{name}{}", settings.aggregate_image_properties_isolation_separator));
    let is_compared = |key: &Text| prefix.as_ref().is_none_or(|prefix| key.starts_with(prefix));
    image.properties().filter(|(key, value)| is_compared(key) && **value != "False" && **value != "0").collect()
}

pub(super) fn aggregate_isolation(host: &ComputeHost, properties: &[(&Text, &Text)]) -> Option<Refusal> {
    properties.iter().find_map(|&(key, value)| {
        let allowed = host.aggregates.iter().find_map(|aggregate| aggregate.metadata.get(key))?;
        let refusal =
            || Refusal::OtherImageProperty { key: key.clone(), allowed: allowed.clone(), found: value.clone() };
        host.metadata(key).all(|own| *value != own).then(refusal)
    })
}

/// `IsolatedHostsFilter`.
pub(super) fn isolated_hosts(host: &ComputeHost, is_isolated_image: bool, settings: &Scheduler) -> Option<Refusal> {
    match (settings.isolated_hosts.contains(&host.service), is_isolated_image) {
        (true, false) if settings.restrict_isolated_hosts_to_isolated_images => Some(Refusal::IsolatedHost),
        (false, true) => Some(Refusal::NotAnIsolatedHost),
        _ => None,
    }
}
