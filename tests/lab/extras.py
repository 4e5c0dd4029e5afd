"""What `lab up --extras` adds: special hosts, images, flavors, and the nova.conf options that they need."""

import json
import random
import uuid

from common import Json

GIB = 1 << 30
RESERVATION = "5f0c7a52-8d1e-4b6a-9c3f-2e7d41b09a68"  # Blazar names an aggregate after its reservation
ISOLATED_HOST = "iso-01"

# vendor id, product id
A10, NIC_VF = ("10de", "2236"), ("8086", "154c")
PLAIN_NVME, ENCRYPTED_NVME = ("144d", "a808"), ("144d", "a80a")

# Keys other than Glance's own fields are the image's properties. An image is public and raw unless it says otherwise.
IMAGES = {
    "ubuntu": {"disk_format": "qcow2", "hw_architecture": "x86_64", "min_disk": 10, "min_ram": 1024},
    "ubuntu-arm": {"disk_format": "qcow2", "hw_architecture": "aarch64"},
    "debian-arm": {"architecture": "aarch64"},  # the property's older name
    "power": {"hw_architecture": "ppc64le"},  # no host has it
    "windows": {"min_disk": 40, "min_ram": 4096, "os_type": "windows", "trait:CUSTOM_WINDOWS_LICENSED": "required"},
    "appliance": {"disk_format": "vmdk", "hypervisor_type": "vmware"},  # the older name of img_hv_type
    "new-kvm": {"img_hv_type": "kvm", "img_hv_requested_version": ">=9.0"},
    "avx": {"trait:HW_CPU_X86_AVX512F": "required", "os_distro": "rocky"},
    "scsi": {"hw_disk_bus": "scsi", "hw_video_model": "virtio", "hw_vif_model": "e1000e", "os_distro": "ubuntu"},
    "pinned": {"hw_cpu_policy": "dedicated"},
    "misspelt": {"hw_disk_bus": "virtoi"},
    "sparse": {"disk_format": "qcow2"},
    "hardened": {},  # the only isolated image
    "retired": {},  # deactivated
    "uploading": {},  # queued: it never gets its data
    "research-only": {"visibility": "private"},
    "shared-with-ci": {"visibility": "shared"},
    "community": {"visibility": "community"},
    "hidden": {"os_hidden": True},
    "twin-1": {"name": "twin"},
    "twin-2": {"name": "twin", "min_ram": 4096},
}
VIRTUAL_SIZES = {"ubuntu": 4 * GIB, "ubuntu-arm": 4 * GIB, "sparse": 60 * GIB}

FLAVORS = {  # as in seed.py
    "diskless.small": (1, 2048, 0, {}, {}),
    "pci.a10": (2, 4096, 20, {"pci_passthrough:alias": "a10:1"}, {}),
    "pci.a10x3": (2, 4096, 20, {"pci_passthrough:alias": "a10:3"}, {}),
    "pci.vf2": (1, 2048, 20, {"pci_passthrough:alias": "vf:2"}, {}),
    "pci.nvme": (1, 2048, 20, {"pci_passthrough:alias": "nvme:1"}, {}),
    "pci.mixed": (2, 4096, 20, {"pci_passthrough:alias": "a10:1, safe-nvme:1"}, {}),
    "pci.absent": (1, 2048, 20, {"pci_passthrough:alias": "h100:1"}, {}),  # no host has the device
    "pci.undefined": (1, 2048, 20, {"pci_passthrough:alias": "t4:1"}, {}),  # nova.conf lacks the alias
    "numa.two": (4, 4096, 20, {"hw:numa_nodes": "2"}, {}),
    "numa.four": (4, 4096, 20, {"hw:numa_nodes": "4"}, {}),  # hosts have two
    "numa.uneven": (3, 4096, 20, {"hw:numa_nodes": "2"}, {}),
    "pinned.small": (2, 4096, 20, {"hw:cpu_policy": "dedicated"}, {}),
    "pinned.wide": (12, 4096, 20, {"hw:cpu_policy": "dedicated"}, {}),  # a host has 16, but 8 in each NUMA node
    "huge.small": (2, 4096, 20, {"hw:mem_page_size": "1GB"}, {}),
    "huge.large": (2, 12288, 20, {"hw:mem_page_size": "1GB"}, {}),  # a NUMA node has 8 such pages
    "spot.small": (1, 2048, 20, {"blazar:preemptible": "true"}, {}),
}


def image_id(key: str) -> str:
    """Fixed, because nova.conf names an image before Glance has it."""
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{key}.images.lab.example"))


def add_hosts(hosts: list[Json], racks: list[str], rng: random.Random) -> None:
    """Gives each host its `hardware`, and adds the special hosts."""

    def hardware(**special: Json) -> Json:
        usual = {"architecture": "x86_64", "hypervisor": "kvm", "devices": [], "pinned_cpus": 0, "huge_pages": 0}
        return {**usual, "scsi": rng.random() < 0.6, **special}

    for host in hosts:
        host["hardware"] = hardware()
    special = {
        "arm-01": hardware(architecture="aarch64"),
        "arm-02": hardware(architecture="aarch64"),
        "esx-01": hardware(hypervisor="vmware"),
        "pci-01": hardware(devices=[A10] * rng.randint(3, 4) + [PLAIN_NVME] + [NIC_VF] * rng.randint(3, 5)),
        "pci-02": hardware(devices=[A10] * rng.randint(1, 2) + [ENCRYPTED_NVME]),
        "numa-01": hardware(pinned_cpus=16, huge_pages=16),
        ISOLATED_HOST: hardware(),
        "free-01": hardware(),
        "leased-01": hardware(),
    }
    for name, own in special.items():
        vcpus = rng.choice([16, 24, 32])
        hosts.append(
            {
                "name": name,
                "node": f"{name}.lab.example",
                "uuid": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
                "zone": None if name == "leased-01" else rng.choice(racks),  # Blazar gives it a zone of its own
                "role": name,
                "aggregates": [] if name in ("free-01", "leased-01") else ["general"],
                "traits": [],
                "fpga": 0,
                "vgpu": [],
                "hypervisor_version": 8000003 if own["hypervisor"] == "vmware" else rng.choice([8002002, 9000000]),
                "VCPU": {"total": vcpus, "reserved": 0, "allocation_ratio": rng.choice([2.0, 4.0])},
                "MEMORY_MB": {"total": vcpus * 4096, "reserved": 4096, "allocation_ratio": 1.0},
                "DISK_GB": {"total": rng.choice([600, 900]), "reserved": 0, "allocation_ratio": 1.0},
                "hardware": own,
            }
        )


def scheduler_options(profile: str, filters: list[str]) -> dict[str, dict[str, object]]:
    """The options that differ between profiles. `filters` are those that the profile has without the extras."""
    added = ["PciPassthroughFilter", "NUMATopologyFilter", "BlazarFilter", "SameHostFilter", "DifferentHostFilter"]
    if profile != "stock":
        added += ["IoOpsFilter"]
    if profile == "filters":
        added += ["AggregateImagePropertiesIsolation", "IsolatedHostsFilter"]
    return {
        "filter_scheduler": {
            "enabled_filters": ",".join(filters + added),
            "image_properties_default_architecture": "x86_64" if profile == "filters" else None,
        },
        "scheduler": {
            "image_metadata_prefilter": profile == "prefilters",
            "query_placement_for_image_type_support": profile == "prefilters",
        },
    }


def nova_options() -> dict[str, dict[str, object]]:
    """The options that every profile has."""

    def device(ids: tuple[str, str], **more: str) -> str:
        return json.dumps({"vendor_id": ids[0], "product_id": ids[1], **more})

    return {
        # Projects get their limits once the estate is seeded.
        "quota": {"driver": "nova.quota.DbQuotaDriver", "instances": -1, "cores": -1, "ram": -1},
        # Otherwise a failed build lowers its host's weight, which no API shows.
        "compute": {"consecutive_build_service_disable_threshold": 0},
        "filter_scheduler": {
            "available_filters": [
                "nova.scheduler.filters.all_filters",
                "blazarnova.scheduler.filters.blazar_filter.BlazarFilter",
            ],
            "pci_in_placement": True,
            "max_io_ops_per_host": 3,
            "isolated_hosts": ISOLATED_HOST,
            "isolated_images": image_id("hardened"),
        },
        "pci": {
            "report_in_placement": True,
            "device_spec": [
                device(A10),
                device(NIC_VF, resource_class="nic-vf"),
                device(PLAIN_NVME, resource_class="nvme"),
                device(ENCRYPTED_NVME, resource_class="nvme", traits="encrypted"),
            ],
            "alias": [
                device(A10, name="a10", device_type="type-PCI"),
                device(("10de", "2330"), name="h100", device_type="type-PCI"),
                json.dumps({"name": "vf", "resource_class": "nic-vf", "device_type": "type-VF"}),
                json.dumps({"name": "nvme", "resource_class": "nvme"}),
                json.dumps({"name": "safe-nvme", "resource_class": "nvme", "traits": "encrypted"}),
            ],
        },
        "blazar:physical:host": {"allow_preemptibles": True},
    }
