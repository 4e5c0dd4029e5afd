//! The PCI devices that a flavor asks for by alias. They can be counted only where Placement tracks them.

use itertools::Itertools;

use super::needs::Need;
use crate::estate::{Host, Inventory, PciAlias, Scheduler, Shape, Text};
use crate::placement::reasons::{Invalid, Unchecked};

pub(super) const ALIAS_SPEC: &str = "pci_passthrough:alias";
pub(super) const PCI_FILTER: &str = "PciPassthroughFilter";
/// The standard resource classes that a PCI device may have.
const STANDARD_CLASSES: [&str; 6] = ["PCI_DEVICE", "SRIOV_NET_VF", "VGPU", "PGPU", "FPGA", "VGPU_DISPLAY_HEAD"];
const STANDARD_TRAIT_PREFIXES: [&str; 5] = ["CUSTOM_", "HW_", "COMPUTE_", "STORAGE_", "MISC_"];

pub(super) enum Devices {
    /// One need for each device, as Nova asks Placement.
    Tracked(Vec<Need>),
    Untracked(Unchecked),
}

pub(super) fn of(shape: &Shape, settings: &Scheduler) -> Result<Devices, Invalid> {
    let Some(spec) = shape.specs.get(ALIAS_SPEC) else { return Ok(Devices::Tracked(Vec::new())) };
    let untracked = || Devices::Untracked(Unchecked::PciDevices { aliases: spec.clone() });
    let mut needs = Some(Vec::new());
    for entry in spec.split(',') {
        let parts =
            entry.split_once(':').and_then(|(name, count)| Some((name.trim(), count.trim().parse::<u8>().ok()?)));
        let (name, count) =
            parts.ok_or_else(|| Invalid::BadExtraSpec { key: ALIAS_SPEC.into(), value: spec.clone() })?;
        match settings.pci_aliases.iter().filter(|alias| alias.name == name).collect_vec()[..] {
            // nova-api reads the aliases. A file that has none may not be nova-api's.
            [] if !settings.pci_aliases.is_empty() => return Err(Invalid::UndefinedPciAlias { alias: name.into() }),
            [alias] if settings.pci_in_placement => {
                let need = Need::device(class(alias), traits(alias), settings.runs(PCI_FILTER));
                if let Some(needs) = &mut needs {
                    needs.extend(std::iter::repeat_n(need, count.into()));
                }
            }
            _ => needs = None,
        }
    }
    Ok(needs.map_or_else(untracked, Devices::Tracked))
}

fn custom(name: &str) -> Text {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("CUSTOM_{}", words.format("_")).to_uppercase().into()
}

fn class(alias: &PciAlias) -> Text {
    match alias.resource_class.as_ref().filter(|name| !name.is_empty()).map(|name| name.to_uppercase()) {
        Some(name) if name.starts_with("CUSTOM_") || STANDARD_CLASSES.contains(&name.as_str()) => name.into(),
        Some(name) => custom(&name),
        None => custom(&format!("PCI_{}", [&alias.vendor_id, &alias.product_id].into_iter().flatten().format("_"))),
    }
}

fn traits(alias: &PciAlias) -> Vec<Text> {
    let name = |name: &str| match name.to_uppercase() {
        upper if upper.starts_with("CUSTOM_") => upper.into(),
        upper if upper == name && STANDARD_TRAIT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => upper.into(),
        _ => custom(name),
    };
    alias.traits.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()).map(name).collect()
}

/// How many PCI devices the host has free, among those that Placement tracks.
pub(super) fn free_on(host: &Host) -> u64 {
    let is_device = |inventory: &&Inventory| inventory.traits.iter().any(|name| *name == "COMPUTE_MANAGED_PCI_DEVICE");
    host.inventories.iter().filter(is_device).map(Inventory::free).fold(0, u64::saturating_add)
}
