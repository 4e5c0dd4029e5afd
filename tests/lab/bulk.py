"""Add N running servers quickly, for large estates, by writing Nova's objects directly.

They bypass the scheduler, but get a mapping, a request spec and a real placement
allocation, and only go to general hosts that have room, so none is misplaced.
"""

import random
import sys
import uuid

from nova import monkey_patch

monkey_patch.patch(backend="threading")

from nova import config, context, objects
from nova.network.model import NetworkInfo
from oslo_utils import timeutils

from common import RUN, Client, plan
from seed import MEMBERS

count = int(sys.argv[1])
config.parse_args(["bulk"], default_config_files=[f"{RUN}/etc/nova.conf"])
objects.register_all()
admin, api, rng = context.get_admin_context(), Client(), random.Random(plan()["seed"])
owners = [(project, Client(user, project)) for project, user in MEMBERS.items()]
sizes = [objects.Flavor.get_by_name(admin, name) for name in ("m1.small", "m1.medium", "m1.large", "gp.medium")]
cell = next(cell for cell in objects.CellMappingList.get_all(admin) if cell.name == "cell1")
nodes = {node.uuid: node for node in objects.ComputeNodeList.get_all(admin)}
image = api.glance("GET", "/v2/images?name=blank")["images"][0]
summaries = api.placement("GET", "/allocation_candidates?resources=VCPU:1")["provider_summaries"]
free = {
    provider: {name: r["capacity"] - r["used"] for name, r in summary["resources"].items()}
    for provider, summary in summaries.items()
}
hosts = [host for host in plan()["hosts"] if "general" in host["aggregates"] and host["uuid"] in free]

allocations = {}
for number in range(1, count + 1):
    (project, owner), flavor, server_id = rng.choice(owners), rng.choice(sizes), str(uuid.uuid4())
    needs = {"VCPU": flavor.vcpus, "MEMORY_MB": flavor.memory_mb, "DISK_GB": flavor.root_gb}
    fitting = [host for host in hosts if all(free[host["uuid"]][name] >= needs[name] for name in needs)]
    if not fitting:
        sys.exit("the estate is full: ask for more hosts or fewer servers")
    host = rng.choice(fitting)
    for name in needs:
        free[host["uuid"]][name] -= needs[name]
    ids = {"project_id": owner.project_id, "user_id": owner.user_id}
    name = f"{project}-bulk-{number:05}"
    objects.Instance(
        admin,
        uuid=server_id,
        display_name=name,
        hostname=name,
        image_ref=image["id"],
        flavor=flavor,
        instance_type_id=flavor.id,
        vcpus=flavor.vcpus,
        memory_mb=flavor.memory_mb,
        root_gb=flavor.root_gb,
        ephemeral_gb=0,
        host=host["name"],
        node=host["node"],
        compute_id=nodes[host["uuid"]].id,
        availability_zone=host["zone"] or "nova",
        vm_state="active",
        power_state=1,
        launched_at=timeutils.utcnow(),
        launch_index=0,
        reservation_id=f"r-{server_id[:8]}",
        info_cache=objects.InstanceInfoCache(network_info=NetworkInfo()),
        system_metadata={"image_disk_format": "raw", "image_container_format": "bare"},
        **ids,
    ).create()
    objects.InstanceMapping(admin, instance_uuid=server_id, cell_mapping=cell, **ids).create()
    objects.RequestSpec.from_components(
        admin, server_id, {}, flavor, None, None, {}, None, rng.choice([None, host["zone"]]), **ids
    ).create()
    allocations[server_id] = {
        "allocations": {host["uuid"]: {"resources": needs}},
        "consumer_generation": None,
        "consumer_type": "INSTANCE",
        **ids,
    }
    if len(allocations) == 100 or number == count:
        api.placement("POST", "/allocations", allocations)
        allocations = {}
