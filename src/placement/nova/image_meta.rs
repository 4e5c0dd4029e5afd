//! An image's properties as Nova reads them: under their present names, and with their values checked.

use std::collections::BTreeMap;

use crate::estate::{Image, Text};
use crate::placement::reasons::Invalid;

pub(super) const ARCHITECTURE: &str = "hw_architecture";
pub(super) const HYPERVISOR_TYPE: &str = "img_hv_type";
pub(super) const HYPERVISOR_VERSION: &str = "img_hv_requested_version";
pub(super) const VM_MODE: &str = "hw_vm_mode";

const OLD_NAMES: [(&str, &str); 6] = [
    ("architecture", ARCHITECTURE),
    ("hypervisor_type", HYPERVISOR_TYPE),
    ("hypervisor_version_requires", HYPERVISOR_VERSION),
    ("vm_mode", VM_MODE),
    ("vmware_ostype", "os_distro"),
    ("vmware_disktype", "hw_disk_type"),
];

const ARCHITECTURES: &str = "alpha armv6 armv7l armv7b aarch64 cris i686 ia64 lm32 m68k microblaze microblazeel mips \
    mipsel mips64 mips64el openrisc parisc parisc64 ppc ppcle ppc64 ppc64le ppcemb s390 s390x sh4 sh4eb sparc sparc64 \
    unicore32 x86_64 xtensa xtensaeb";
const HYPERVISOR_TYPES: &str = "baremetal bhyve docker fake hyperv ironic kqemu kvm lxc lxd openvz parallels phyp qemu \
    test uml vbox vz vmware xen zvm prsm";

/// Properties, and the only values that they take. Spaces separate the words of both lists.
const CHOICES: [(&str, &str); 26] = [
    ("hw_architecture hw_emulation_architecture", ARCHITECTURES),
    ("hw_cdrom_bus hw_disk_bus hw_floppy_bus hw_rescue_bus", "fdc ide sata scsi usb virtio xen lxc uml"),
    ("hw_cpu_policy", "dedicated shared mixed"),
    ("hw_cpu_thread_policy", "prefer isolate require"),
    ("hw_ephemeral_encryption_format", "plain luks luksv2"),
    ("hw_firmware_type", "uefi bios"),
    ("hw_input_bus", "usb virtio"),
    ("hw_maxphysaddr_mode", "passthrough emulate"),
    ("hw_mem_encryption_model", "amd-sev amd-sev-es amd-sev-snp intel-tdx"),
    ("hw_pci_numa_affinity_policy", "required legacy preferred socket"),
    ("hw_pointer_model", "usbtablet"),
    ("hw_rescue_device", "cdrom disk floppy fs lun"),
    ("hw_rng_model", "virtio"),
    ("hw_scsi_model", "buslogic ibmvscsi lsilogic lsisas1068 lsisas1078 virtio-scsi vmpvscsi"),
    ("hw_sound_model", "sb16 es1370 pcspk ac97 ich6 ich9 usb virtio"),
    ("hw_tpm_model", "tpm-tis tpm-crb"),
    ("hw_tpm_version", "1.2 2.0"),
    ("hw_video_model", "cirrus qxl vga vmvga xen virtio gop none bochs"),
    ("hw_vif_model", "virtio ne2k_pci pcnet rtl8139 e1000 e1000e netfront spapr-vlan lan9118 sriov vmxnet vmxnet3 igb"),
    ("hw_viommu_model", "intel smmuv3 virtio auto"),
    (VM_MODE, "hvm xen uml exe"),
    ("hw_watchdog_action", "none pause poweroff reset disabled"),
    ("img_config_drive", "optional mandatory"),
    (HYPERVISOR_TYPE, HYPERVISOR_TYPES),
    ("os_secure_boot", "required disabled optional"),
    ("os_type", "linux windows"),
];

/// The properties whose value may be in any case, each with the other words that Nova takes for some values.
const SYNONYMS: [(&str, &str); 6] = [
    (
        "hw_architecture hw_emulation_architecture",
        "amd64=x86_64 i386=i686 i486=i686 i586=i686 x86_32=i686 x86_32p=i686",
    ),
    ("hw_scsi_model", "lsilogicsas=lsisas1068 paravirtual=vmpvscsi"),
    (
        "hw_vif_model",
        "virtuale1000=e1000 virtuale1000e=e1000e virtualpcnet32=pcnet virtualsriovethernetcard=sriov \
        virtualvmxnet=vmxnet virtualvmxnet3=vmxnet3",
    ),
    (VM_MODE, "pv=xen hv=hvm baremetal=hvm"),
    (HYPERVISOR_TYPE, "xapi=xen"),
    ("os_type", ""),
];

const BOOLEANS: &str = "hw_boot_menu hw_ephemeral_encryption hw_firmware_stateless hw_locked_memory hw_mem_encryption \
    hw_pmu hw_qemu_guest_agent hw_time_hpet hw_vif_multiqueue_enabled hw_virtio_packed_ring img_hide_hypervisor_id \
    os_require_quiesce";
const NUMBERS: &str = "hw_cpu_cores hw_cpu_sockets hw_cpu_threads hw_cpu_max_cores hw_cpu_max_sockets hw_cpu_max_threads \
    hw_maxphysaddr_bits hw_numa_nodes hw_serial_port_count hw_video_ram";
const STRINGS: &str = "hw_cpu_realtime_mask hw_disk_type hw_machine_type hw_mem_page_size hw_numa_cpus.0 hw_numa_mem.0 \
    img_hv_requested_version os_admin_user os_distro";

/// The default is for a request that names no image. It is placed like one whose image has no properties.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct ImageMeta {
    pub id: Option<Text>,
    /// The request names an image, and nothing is known of it.
    pub is_unread: bool,
    pub disk_format: Option<Text>,
    pub traits: Vec<Text>,
    /// A snapshot of a server that boots from a volume. A server that is made from it boots from a volume too.
    pub has_root_volume: bool,
    /// Only those that Nova knows. It ignores the others.
    properties: BTreeMap<Text, Text>,
}

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|own| own == word)
}

/// How Nova reads a yes or no.
pub(in crate::placement) fn is_true(value: &str) -> bool {
    lists("1 t true on y yes", &value.trim().to_lowercase())
}

/// The value as Nova stores it.
pub(super) fn canonical(key: &str, value: &str) -> Text {
    let Some((_, synonyms)) = SYNONYMS.iter().find(|(keys, _)| lists(keys, key)) else { return value.into() };
    let lower = value.to_lowercase();
    let mut pairs = synonyms.split(' ').filter_map(|pair| pair.split_once('='));
    pairs.find(|(other, _)| *other == lower).map_or(lower.as_str(), |(_, own)| own).into()
}

impl ImageMeta {
    pub fn unread() -> ImageMeta {
        ImageMeta { is_unread: true, ..ImageMeta::default() }
    }

    pub fn of(image: &Image) -> Result<ImageMeta, Invalid> {
        let given = &image.properties;
        let required = given.iter().filter(|(_, value)| **value == "required");
        let mappings = ["block_device_mapping", "img_block_device_mapping"].iter().filter_map(|key| given.get(*key));
        let mut meta = ImageMeta {
            id: Some(image.id.clone()),
            disk_format: image.disk_format.clone(),
            traits: required.filter_map(|(key, _)| key.strip_prefix("trait:")).map(Text::from).collect(),
            has_root_volume: mappings.into_iter().any(|mapping| has_root_volume(mapping)),
            ..ImageMeta::default()
        };
        let renamed = OLD_NAMES.iter().filter_map(|(old, new)| Some((*new, given.get(*old)?.as_str())));
        let adapter =
            given.get("vmware_adaptertype").map(|kind| ("hw_disk_bus", if *kind == "ide" { "ide" } else { "scsi" }));
        for (key, value) in
            renamed.chain(adapter).chain(given.iter().map(|(key, value)| (key.as_str(), value.as_str())))
        {
            let invalid = || Invalid::ImageProperty { image: image.name.clone(), key: key.into(), value: value.into() };
            let stored = match CHOICES.iter().find(|(keys, _)| lists(keys, key)) {
                Some((_, values)) => {
                    Some(canonical(key, value)).filter(|own| lists(values, own)).ok_or_else(invalid)?
                }
                None if lists(BOOLEANS, key) => if is_true(value) { "True" } else { "False" }.into(),
                None if lists(NUMBERS, key) => value.trim().parse::<i64>().map_err(|_| invalid())?.to_string().into(),
                None if lists(STRINGS, key) => value.into(),
                None => continue,
            };
            meta.properties.insert(key.into(), stored);
        }
        Ok(meta)
    }

    pub fn get(&self, key: &str) -> Option<&Text> {
        self.properties.get(key).filter(|value| !value.is_empty())
    }

    pub fn properties(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.properties.iter().filter(|(_, value)| !value.is_empty())
    }
}

fn has_root_volume(mapping: &str) -> bool {
    let devices: Vec<serde_json::Value> = serde_json::from_str(mapping).unwrap_or_default();
    devices.iter().any(|device| device["boot_index"] == 0 && device["destination_type"] == "volume")
}
