"""What a libvirt or VMware driver would report for a host of `lab up --extras`."""

import json

from nova import exception, objects

import extras
from common import Json

NUMA_NODES = 2
IMAGE_TYPES = {"kvm": ["raw", "qcow2", "iso"], "vmware": ["vmdk", "iso"]}


def resources(host: Json) -> dict[str, object]:
    """Overrides for the fake driver's `get_available_resource`."""
    own = host["hardware"]
    if own["hypervisor"] == "vmware":
        return {
            "hypervisor_type": "VMware vCenter Server",
            "supported_instances": [(architecture, "vmware", "hvm") for architecture in ("i686", "x86_64")],
            "cpu_info": None,
        }
    architectures = {"x86_64": ["i686", "x86_64"], "aarch64": ["armv7l", "aarch64"]}[own["architecture"]]
    return {
        "hypervisor_type": "QEMU",
        "supported_instances": [(guest, kind, "hvm") for guest in architectures for kind in ("qemu", "kvm")],
        "cpu_info": json.dumps({"arch": own["architecture"], "features": [], "topology": {"cells": NUMA_NODES}}),
        "numa_topology": objects.NUMATopology(cells=[numa_node(host, n) for n in range(NUMA_NODES)])._to_json(),
        "pci_passthrough_devices": json.dumps([device(n, tuple(ids)) for n, ids in enumerate(own["devices"])]),
    }


def capabilities(host: Json) -> dict[str, bool]:
    own = host["hardware"]
    types = {f"supports_image_type_{name}": True for name in IMAGE_TYPES[own["hypervisor"]]}
    return {"supports_image_type_raw": False, **types, "supports_pcpus": own["hypervisor"] == "kvm"}


def traits(host: Json) -> list[str]:
    own = host["hardware"]
    if own["hypervisor"] == "vmware":
        return ["HW_ARCH_X86_64"]
    return [
        f"HW_ARCH_{own['architecture'].upper()}",
        f"COMPUTE_ARCH_{own['architecture'].upper()}",
        "COMPUTE_STORAGE_BUS_VIRTIO",
        "COMPUTE_GRAPHICS_MODEL_VIRTIO",
        "COMPUTE_NET_VIF_MODEL_VIRTIO",
        "COMPUTE_NET_VIF_MODEL_E1000E",
        *["COMPUTE_STORAGE_BUS_SCSI"] * own["scsi"],
    ]


def numa_node(host: Json, node: int) -> "objects.NUMACell":
    own = host["hardware"]
    shared, pinned = host["VCPU"]["total"] // NUMA_NODES, own["pinned_cpus"] // NUMA_NODES
    memory_mib, huge_pages = host["MEMORY_MB"]["total"] // NUMA_NODES, own["huge_pages"] // NUMA_NODES
    cpus = range(node * (shared + pinned), (node + 1) * (shared + pinned))
    pages = {4: (memory_mib - huge_pages * 1024) * 256, 1 << 20: huge_pages}  # by size in KiB
    return objects.NUMACell(
        id=node,
        socket=node,
        cpuset=set(cpus[:shared]),
        pcpuset=set(cpus[shared:]),
        siblings=[{cpu} for cpu in cpus],
        pinned_cpus=set(),
        cpu_usage=0,
        memory=memory_mib,
        memory_usage=0,
        mempages=[objects.NUMAPagesTopology(size_kb=size, total=n, used=0, reserved=0) for size, n in pages.items()],
    )


def device(index: int, ids: tuple[str, str]) -> dict[str, object]:
    """All the virtual functions of a host belong to one network card."""
    is_virtual = ids == extras.NIC_VF
    return {
        "address": f"0000:5e:{index + 1:02x}.1" if is_virtual else f"0000:{0x30 + index:02x}:00.0",
        "parent_addr": "0000:5e:00.0" if is_virtual else None,
        "dev_type": "type-VF" if is_virtual else "type-PCI",
        "vendor_id": ids[0],
        "product_id": ids[1],
        "label": f"label_{ids[0]}_{ids[1]}",
        "numa_node": 0 if is_virtual else index % NUMA_NODES,
    }


def check_root_disk(instance: "objects.Instance") -> None:
    """The API compares only the image's file size. libvirt's driver compares the virtual size, during the build."""
    sizes = {extras.image_id(key): size for key, size in extras.VIRTUAL_SIZES.items()}
    image_size, flavor_size = sizes.get(instance.image_ref, 0), instance.flavor.root_gb * extras.GIB
    if 0 < flavor_size < image_size:
        raise exception.FlavorDiskSmallerThanImage(flavor_size=flavor_size, image_size=image_size)
