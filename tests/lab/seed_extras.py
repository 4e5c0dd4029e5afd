"""Create the images, aggregates, servers and quotas of `lab up --extras`."""

import random
import struct
from typing import TYPE_CHECKING

import extras
from common import plan

if TYPE_CHECKING:
    from seed import Estate


def image_data(key: str) -> bytes:
    """A qcow2 header is enough for Glance to work out the virtual size."""
    if key not in extras.VIRTUAL_SIZES:
        return bytes(4096)
    header = struct.pack(">4sIQIIQ", b"QFI\xfb", 3, 0, 0, 16, extras.VIRTUAL_SIZES[key]).ljust(96, b"\0")
    return (header + struct.pack(">II", 4, 104)).ljust(4096, b"\0")


def create_images(estate: "Estate") -> None:
    admin = estate.admin
    for key, fields in extras.IMAGES.items():
        usual = {"name": key, "disk_format": "raw", "container_format": "bare", "visibility": "public"}
        image = {"id": extras.image_id(key), **usual, **fields}
        if image["visibility"] != "public":
            image["owner"] = estate.members["research"].project_id
        admin.glance("POST", "/v2/images", image)
        if key != "uploading":
            admin.upload_image(image["id"], image_data(key))
    admin.glance("POST", f"/v2/images/{extras.image_id('retired')}/actions/deactivate")
    member = {"member": estate.members["ci"].project_id}
    admin.glance("POST", f"/v2/images/{extras.image_id('shared-with-ci')}/members", member)


def create_aggregates(estate: "Estate") -> None:
    lease = {"availability_zone": f"blazar_{extras.RESERVATION}", "blazar:owner": estate.members["research"].project_id}
    for name, metadata, hosts in [
        ("freepool", {}, ["free-01"]),
        (extras.RESERVATION, lease, ["leased-01"]),
        ("ubuntu-only", {"os_distro": "ubuntu"}, [estate.role["home"]["name"], "pci-02"]),
    ]:
        estate.create_aggregate(name, metadata)
        for host in hosts:
            estate.aggregate(name, add_host={"host": host})


def boot_servers(estate: "Estate") -> None:
    """So that some devices, pinned CPUs and huge pages are in use."""
    estate.boot("infer-1", "pci.a10", "research", on=estate.role["pci-01"])
    estate.boot("router-1", "pci.vf2")
    estate.boot("realtime-1", "pinned.small")
    estate.boot("dpdk-1", "huge.small")
    estate.boot("spot-1", "spot.small", "ci")


def set_quotas(estate: "Estate") -> None:
    """`ci` is short of servers, and `research` of cores and RAM. Only very large requests exceed those of `web`."""
    rng = random.Random(plan()["seed"])
    spare = {
        "web": {"instances": 40, "cores": 400, "ram": 400 * 1024},
        "research": {"instances": 20, "cores": rng.randint(12, 20), "ram": rng.randint(20, 40) * 1024},
        "ci": {"instances": rng.randint(2, 3), "cores": 200, "ram": 400 * 1024},
    }
    group_members = {"web": 10, "research": 4, "ci": 3}
    for project, room in spare.items():
        path = f"/os-quota-sets/{estate.members[project].project_id}"
        now = estate.admin.nova("GET", f"{path}/detail")["quota_set"]
        limits = {name: now[name]["in_use"] + more for name, more in room.items()}
        estate.admin.nova("PUT", path, {"quota_set": {**limits, "server_group_members": group_members[project]}})
