//! The `hw:` specs of a flavor and the `hw_` properties of an image. Nova reads the two together.

use super::capabilities::shows_capability;
use super::image_meta::{ImageMeta, is_true, lists};
use crate::estate::{PCPU, Shape, Text};
use crate::placement::reasons::{Invalid, Unchecked};
use crate::placement::specs;

const CPU_POLICY: &str = "hw:cpu_policy";
const THREAD_POLICY: &str = "hw:cpu_thread_policy";
const NUMA_NODES: &str = "hw:numa_nodes";
pub(super) const PAGE_SIZE: &str = "hw:mem_page_size";

/// What an image may ask for in place of the flavor, without the `hw:` or `hw_`.
const SHARED_NAMES: &str = "cpu_policy cpu_thread_policy cpu_realtime_mask numa_nodes numa_cpus.0 mem_page_size \
    pci_numa_affinity_policy tpm_version tpm_model maxphysaddr_mode maxphysaddr_bits sound_model firmware_stateless \
    ephemeral_encryption_format";
/// The same for a yes or no. If both give one, they must agree.
const SHARED_SWITCHES: &str =
    "pmu vif_multiqueue_enabled virtio_packed_ring ephemeral_encryption locked_memory mem_encryption";

/// A spec, its value (empty for a yes), and the trait that Nova then requires.
const FEATURE_TRAITS: [(&str, &str, &str); 6] = [
    ("os:secure_boot", "required", "COMPUTE_SECURITY_UEFI_SECURE_BOOT"),
    ("hw:firmware_stateless", "", "COMPUTE_SECURITY_STATELESS_FIRMWARE"),
    ("hw:virtio_packed_ring", "", "COMPUTE_NET_VIRTIO_PACKED"),
    ("hw:ephemeral_encryption", "", "COMPUTE_EPHEMERAL_ENCRYPTION"),
    ("hw:sound_model", "virtio", "COMPUTE_SOUND_MODEL_VIRTIO"),
    ("hw:pci_numa_affinity_policy", "socket", "COMPUTE_SOCKET_PCI_NUMA_AFFINITY"),
];

/// Specs that bring in details of devices or drivers that no API shows.
const UNPREDICTABLE_SPECS: [&str; 7] = [
    "accel:",
    "hw:pmem",
    "hw:tpm_",
    "hw:maxphysaddr_",
    "hw:cpu_dedicated_mask",
    "hw:cpu_realtime_mask",
    "hw:ephemeral_encryption_format",
];

fn spec<'a>(shape: &'a Shape, key: &str) -> Option<&'a str> {
    shape.specs.get(key).map(Text::as_str).filter(|value| !value.is_empty())
}

/// The flavor with the image's traits and `hw_` properties among its specs.
pub(super) fn with_image(flavor: &Shape, image: &ImageMeta) -> Result<Shape, Invalid> {
    let mut shape = flavor.clone();
    for (property, value) in image.properties() {
        let (key, is_switch) = match property.strip_prefix("hw_") {
            Some(name) if lists(SHARED_NAMES, name) => (format!("hw:{name}"), false),
            Some(name) if lists(SHARED_SWITCHES, name) => (format!("hw:{name}"), true),
            _ if *property == "os_secure_boot" => ("os:secure_boot".to_owned(), false),
            _ => continue,
        };
        let own = spec(flavor, &key);
        let agrees = match (key.as_str(), own) {
            (PAGE_SIZE, own) => matches!(own, Some("any" | "large")),
            (_, None) | (CPU_POLICY, Some("dedicated")) | (THREAD_POLICY, Some("prefer")) => true,
            (CPU_POLICY, Some("mixed")) => *value != "dedicated",
            (NUMA_NODES, Some(_)) => false,
            (_, Some(own)) if is_switch => is_true(own) == is_true(value),
            (_, Some(own)) => *value == own,
        };
        if !agrees {
            let (property, value) = (property.clone(), value.clone());
            return Err(Invalid::ImageConflict { property, value, key: key.into(), in_flavor: own.map(Text::from) });
        }
        shape.specs.entry(key.into()).or_insert_with(|| value.clone());
    }
    for name in &image.traits {
        shape.specs.entry(format!("trait:{name}").into()).or_insert("required".into());
    }
    check(&shape)?;
    let threads = match spec(&shape, THREAD_POLICY) {
        Some("require") => Some("required"),
        Some("isolate") => Some("forbidden"),
        _ => None,
    };
    shape.specs.extend(threads.map(|kind| ("trait:HW_CPU_HYPERTHREADING".into(), kind.into())));
    Ok(shape)
}

/// What Nova's API checks about CPU pinning and NUMA nodes.
fn check(shape: &Shape) -> Result<(), Invalid> {
    let bad = |key: &str| Invalid::BadExtraSpec { key: key.into(), value: spec(shape, key).unwrap_or_default().into() };
    for (key, values) in [(CPU_POLICY, "dedicated shared mixed"), (THREAD_POLICY, "prefer isolate require")] {
        if spec(shape, key).is_some_and(|value| !lists(values, value)) {
            return Err(bad(key));
        }
    }
    let is_pinned = pinning_spec(shape).is_some();
    let needs_pinning = |key: &&str| spec(shape, key).is_some_and(|value| *key == THREAD_POLICY || value == "isolate");
    if let Some(key) =
        [THREAD_POLICY, "hw:emulator_threads_policy"].into_iter().find(needs_pinning).filter(|_| !is_pinned)
    {
        return Err(Invalid::NeedsPinning { key });
    }
    let Some(nodes) = spec(shape, NUMA_NODES) else { return Ok(()) };
    let nodes = nodes.parse().ok().filter(|nodes| *nodes > 0).ok_or_else(|| bad(NUMA_NODES))?;
    let is_even = shape.vcpus.is_multiple_of(nodes) && shape.ram_mib.is_multiple_of(nodes);
    match is_even || shape.specs.contains_key("hw:numa_cpus.0") {
        true => Ok(()),
        false => Err(Invalid::UnevenNumaNodes { nodes, cores: shape.vcpus, memory_mib: shape.ram_mib }),
    }
}

fn pinning_spec(shape: &Shape) -> Option<(&Text, &Text)> {
    shape.specs.iter().find(|(key, value)| match specs::grouped(key, "resources") {
        Some((_, class)) => class == PCPU && **value != "0",
        None => **key == CPU_POLICY && lists("dedicated mixed", value),
    })
}

/// The spec that ties a server to the NUMA nodes of its host.
pub(super) fn numa_spec(shape: &Shape) -> Option<Unchecked> {
    let others = [PAGE_SIZE, NUMA_NODES].into_iter().filter_map(|key| shape.specs.get_key_value(key));
    let (key, value) = others.chain(pinning_spec(shape)).find(|(_, value)| !value.is_empty())?;
    Some(Unchecked::Numa { key: key.clone(), value: value.clone() })
}

/// The features that the specs turn on: each spec's key and value, and the trait that a host needs for it.
pub(super) fn feature_traits(shape: &Shape) -> impl Iterator<Item = (&Text, &Text, &'static str)> {
    FEATURE_TRAITS.iter().filter_map(|&(key, wanted, name)| {
        let (key, value) = shape.specs.get_key_value(key)?;
        (if wanted.is_empty() { is_true(value) } else { *value == wanted }).then_some((key, value, name))
    })
}

/// The specs whose effect on scheduling cannot be worked out.
pub(super) fn unpredictable_specs(shape: &Shape) -> impl Iterator<Item = Unchecked> {
    let is_unpredictable = |key: &str, value: &str| match key {
        "hw:mem_encryption" => is_true(value),
        "group_policy" => value == "isolate",
        _ if key.starts_with("capabilities:") => !shows_capability(key),
        _ => UNPREDICTABLE_SPECS.iter().any(|prefix| key.starts_with(prefix)),
    };
    let others = shape.specs.iter().filter(move |(key, value)| is_unpredictable(key, value));
    let others = others.map(|(key, value)| Unchecked::ExtraSpec { key: key.clone(), value: value.clone() });
    numa_spec(shape).into_iter().chain(others)
}

/// The image's properties that a limit in the flavor may refuse.
pub(super) fn limited_properties<'a>(shape: &'a Shape, image: &'a ImageMeta) -> impl Iterator<Item = Unchecked> + 'a {
    let limits_cpus = shape.specs.keys().any(|key| key.starts_with("hw:cpu_max_"));
    let number = |value: Option<&str>| value.and_then(|value| value.parse::<i64>().ok());
    let is_limited = move |key: &str, value: &str| match key {
        "hw_video_ram" => number(Some(value)) > number(spec(shape, "hw_video:ram_max_mb")).or(Some(0)),
        "hw_serial_port_count" => {
            number(spec(shape, "hw:serial_port_count")).is_some_and(|most| number(Some(value)) > Some(most))
        }
        _ => limits_cpus && key.starts_with("hw_cpu_") && number(Some(value)).is_some(),
    };
    let limited = image.properties().filter(move |(key, value)| is_limited(key, value));
    limited.map(|(key, value)| Unchecked::ImageProperty { key: key.clone(), value: value.clone() })
}
