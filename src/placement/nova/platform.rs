//! `ImagePropertiesFilter`: the architecture and hypervisor that an image needs.
//! No API shows the list that the filter reads, so this goes by a host's traits, CPU and hypervisor type.

use std::cmp::Ordering;

use super::image_meta::{ARCHITECTURE, HYPERVISOR_TYPE, HYPERVISOR_VERSION, ImageMeta, VM_MODE, canonical, lists};
use crate::estate::{ComputeHost, Text};
use crate::placement::refusal::Refusal;

/// A host's architecture, and an older one that it also runs.
const COMPATIBLE: [(&str, &str); 4] =
    [("x86_64", "i686"), ("aarch64", "armv7l"), ("ppc64le", "ppc64"), ("s390x", "s390")];
const JUJU_ARCHITECTURES: [(&str, &str); 3] = [("arm64", "aarch64"), ("armhf", "armv7l"), ("ppc64el", "ppc64le")];
const VMWARE: &str = "VMware vCenter Server";
/// A `hypervisor_type`, the values of `img_hv_type` that it runs, and its `hw_vm_mode`.
const HYPERVISORS: [(&str, &str, &str); 5] = [
    ("QEMU", "qemu kvm", "hvm"),
    (VMWARE, "vmware", "hvm"),
    ("ironic", "baremetal", "hvm"),
    ("hyperv", "hyperv", "hvm"),
    ("zvm", "zvm", "hvm"),
];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Platform {
    architecture: Option<Text>,
    /// The trait of a host that can emulate the architecture.
    emulation_trait: String,
    hypervisor: Option<Text>,
    mode: Option<Text>,
    version: Option<Text>,
}

pub(in crate::placement) fn architecture_of(host: &ComputeHost) -> Option<&str> {
    const PREFIX: &str = "HW_ARCH_";
    let by_trait = || host.traits.get(host.traits.partition_point(|name| name.as_str() < PREFIX))?.strip_prefix(PREFIX);
    host.architecture.as_deref().or_else(by_trait).or((host.hypervisor_type == VMWARE).then_some("x86_64"))
}

/// Only libvirt's hosts report NUMA nodes.
pub(super) fn lacks_numa(host: &ComputeHost) -> bool {
    HYPERVISORS[1..].iter().any(|(name, ..)| host.hypervisor_type == *name)
}

impl Platform {
    /// `architecture` counts if the image has none. It may be Juju's word for it.
    pub fn of(image: &ImageMeta, architecture: Option<&str>) -> Platform {
        let in_novas_words = |word: &str| {
            let juju = JUJU_ARCHITECTURES.iter().find(|(juju, _)| *juju == word);
            canonical(ARCHITECTURE, juju.map_or(word, |(_, own)| own))
        };
        let architecture = image.get(ARCHITECTURE).cloned().or(architecture.map(in_novas_words));
        Platform {
            emulation_trait: format!("COMPUTE_ARCH_{}", architecture.as_deref().unwrap_or_default().to_uppercase()),
            architecture,
            hypervisor: image.get(HYPERVISOR_TYPE).cloned(),
            mode: image.get(VM_MODE).cloned(),
            version: image.get(HYPERVISOR_VERSION).cloned(),
        }
    }

    /// The filter then passes every host, even if the image asks for a version.
    pub fn is_any(&self) -> bool {
        self.architecture.is_none() && self.hypervisor.is_none() && self.mode.is_none()
    }

    /// Whether the host's own CPU runs the architecture. `None` if the host does not show its CPU.
    fn is_native(&self, host: &ComputeHost) -> Option<bool> {
        let Some(wanted) = &self.architecture else { return Some(true) };
        let own = architecture_of(host)?;
        let is_compatible = |(new, old): &(&str, &str)| wanted == old && own.eq_ignore_ascii_case(new);
        Some(own.eq_ignore_ascii_case(wanted) || COMPATIBLE.iter().any(is_compatible))
    }

    /// Whether `check` has the facts that it needs about this host.
    pub fn is_certain(&self, host: &ComputeHost) -> bool {
        let needs_type = self.hypervisor.is_some() || self.mode.is_some();
        self.is_native(host) == Some(true)
            && (!needs_type || HYPERVISORS.iter().any(|(name, ..)| host.hypervisor_type == *name))
    }

    pub fn check(&self, host: &ComputeHost) -> Option<Refusal> {
        if self.is_native(host) == Some(false) && !host.has_trait(&self.emulation_trait) {
            let has = architecture_of(host)?.to_lowercase().into();
            return Some(Refusal::OtherArchitecture { has, needed: self.architecture.clone()? });
        }
        if let Some((_, types, mode)) = HYPERVISORS.iter().find(|(name, ..)| host.hypervisor_type == *name) {
            let other_type = self.hypervisor.as_ref().filter(|wanted| !lists(types, wanted));
            if let Some(needed) = other_type.or(self.mode.as_ref().filter(|wanted| *wanted != mode)) {
                return Some(Refusal::OtherHypervisor { has: host.hypervisor_type.clone(), needed: needed.clone() });
            }
        }
        let version = host.hypervisor_version;
        let parts = [version / 1_000_000, version / 1000 % 1000, version % 1000];
        let needed = self.version.as_ref().filter(|wanted| version > 0 && !satisfies(parts, wanted))?;
        let has = parts.map(|part| part.to_string()).join(".").into();
        Some(Refusal::HypervisorVersion { has, needed: needed.clone() })
    }
}

/// `predicate` is like `>=8.0, !=9.1`.
fn satisfies(version: [u64; 3], predicate: &str) -> bool {
    predicate.split(',').map(str::trim).all(|condition| {
        let number = condition.trim_start_matches(['<', '>', '=', '!']);
        let mut parts = number.trim().split('.').map(|part| part.parse().unwrap_or(0));
        let order = version.cmp(&std::array::from_fn(|_| parts.next().unwrap_or(0)));
        let operator = condition.strip_suffix(number).unwrap_or_default();
        match order {
            Ordering::Less => lists("< <= !=", operator),
            Ordering::Equal => lists("== <= >=", operator),
            Ordering::Greater => lists("> >= !=", operator),
        }
    })
}
