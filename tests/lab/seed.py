"""Fill the lab through its public APIs: `seed.py identity`, then `seed.py estate`."""

import json
import random
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Literal

import yaml

import extras
import seed_extras
from common import PASSWORD, RUN, Client, Json, audit_hosts, endpoint, plan, wait_for

MEMBERS = {"web": "alice", "research": "bob", "ci": "carol"}  # project: its plain member
API_BOOT_LIMIT = 80  # servers beyond this many are written by bulk.py
NO_GPU = {"trait:CUSTOM_GPU": "forbidden"}
AGG = "aggregate_instance_extra_specs:"
FLAVORS = {  # name: (vCPUs, RAM in MiB, root disk in GiB, extra specs, other fields)
    "m1.tiny": (1, 512, 1, {}, {}),
    "m1.small": (1, 2048, 20, {}, {}),
    "m1.medium": (2, 4096, 40, {}, {}),
    "m1.large": (4, 8192, 80, {}, {}),
    "m1.xlarge": (16, 49152, 160, {}, {}),
    "m1.wide": (40, 16384, 40, {}, {}),  # more vCPUs than most hosts have, whatever their ratio
    "m1.ram": (8, 163840, 40, {}, {}),
    "m1.scratch": (2, 4096, 300, {}, {"OS-FLV-EXT-DATA:ephemeral": 500, "swap": 1500}),
    "m1.impossible": (256, 2097152, 100, {}, {}),
    "gp.medium": (2, 4096, 40, {**NO_GPU, AGG + "pool": "general"}, {}),
    "gp.nogpu": (2, 2048, 20, NO_GPU, {}),
    "gp.either": (2, 2048, 20, {AGG + "pool": "<or> gpu <or> research"}, {}),
    "gp.unscoped": (1, 2048, 20, {"ssd": "true"}, {}),  # the old spelling, without the prefix
    "gp.typo": (1, 2048, 20, {AGG + "pool": "General"}, {}),
    "gp.newhv": (1, 2048, 20, {"capabilities:hypervisor_version": ">= 9000000"}, {}),
    "gp.override": (2, 2048, 20, {"resources:VCPU": "30", "resources:DISK_GB": "0"}, {}),
    "ssd.medium": (2, 4096, 40, {AGG + "ssd": "true"}, {}),
    "ssd.iops": (2, 4096, 40, {AGG + "iops": ">= 50000", AGG + "pool": "general"}, {}),
    "avx.medium": (2, 4096, 20, {"trait:HW_CPU_X86_AVX512F": "required"}, {}),
    "win.medium": (2, 4096, 40, {"trait:CUSTOM_WINDOWS_LICENSED": "required"}, {}),
    "gpu.large": (4, 8192, 80, {"trait:CUSTOM_GPU": "required", AGG + "pool": "gpu"}, {}),
    "gpu.vgpu1": (2, 4096, 40, {"trait:CUSTOM_GPU": "required", "resources:VGPU": "1"}, {}),
    "gpu.vgpu3": (2, 4096, 40, {"resources:VGPU": "3"}, {}),
    "gpu.vgpu6": (2, 4096, 40, {"resources:VGPU": "6"}, {}),  # one host has 8, but on two cards
    "fpga.small": (2, 2048, 20, {"resources:CUSTOM_FPGA": "1"}, {}),
    "private.small": (1, 2048, 20, {}, {"os-flavor-access:is_public": False}),
}
GROUPS = {  # name: (project, policy, rules)
    "db-spread": ("web", "anti-affinity", {}),
    "etcd-broken": ("web", "anti-affinity", {}),
    "cache-together": ("web", "affinity", {}),
    "pair-broken": ("ci", "affinity", {}),
    "runners-max2": ("ci", "anti-affinity", {"max_server_per_host": 2}),
    "k8s-control": ("research", "soft-anti-affinity", {}),
    "mpi-close": ("research", "soft-affinity", {}),
    "empty-affinity": ("research", "affinity", {}),
}


def seed_identity() -> None:
    admin = Client()
    roles = {role["name"]: role["id"] for role in admin.keystone("GET", "/roles")["roles"]}
    projects, users = {"admin": admin.project_id}, {"admin": admin.user_id}

    def grant(user: str, project: str, role: str) -> None:
        if project not in projects:
            projects[project] = admin.keystone("POST", "/projects", {"project": {"name": project}})["project"]["id"]
        if user not in users:
            users[user] = admin.keystone("POST", "/users", {"user": {"name": user, "password": PASSWORD}})["user"]["id"]
        admin.keystone("PUT", f"/projects/{projects[project]}/users/{users[user]}/roles/{roles[role]}")

    grant("service", "service", "admin")
    grant("service", "service", "service")
    for project, user in MEMBERS.items():
        grant(user, project, "member")
        grant("admin", project, "admin")
    grant("rita", "web", "reader")
    admin.keystone("PUT", f"/system/users/{users['rita']}/roles/{roles['reader']}")
    for name, kind in {"nova": "compute", "placement": "placement", "glance": "image", "neutron": "network"}.items():
        service = admin.keystone("POST", "/services", {"service": {"name": name, "type": kind}})["service"]
        for interface in ("public", "internal"):
            admin.keystone(
                "POST",
                "/endpoints",
                {
                    "endpoint": {
                        "service_id": service["id"],
                        "interface": interface,
                        "url": endpoint(name),
                        "region_id": "RegionOne",
                    }
                },
            )
    credential = admin.keystone(
        "POST",
        f"/users/{admin.user_id}/application_credentials",
        {"application_credential": {"name": "lab", "secret": "lab-secret"}},
    )

    def cloud(auth: dict[str, str], **extra: str) -> Json:
        return {
            "auth": {"auth_url": endpoint("keystone"), **auth},
            "region_name": "RegionOne",
            "interface": "public",
            "identity_api_version": 3,
            **extra,
        }

    def login(user: str, **scope: str) -> Json:
        return cloud({"username": user, "password": PASSWORD, "user_domain_name": "Default", **scope})

    domain = {"project_domain_name": "Default"}
    (RUN / "clouds.yaml").write_text(
        yaml.safe_dump(
            {
                "clouds": {
                    "lab-admin": login("admin", project_name="admin", **domain),
                    "lab-member": login("alice", project_name="web", **domain),
                    "lab-reader": login("rita", project_name="web", **domain),
                    "lab-system-reader": login("rita", system_scope="all"),
                    "lab-appcred": cloud(
                        {
                            "application_credential_id": credential["application_credential"]["id"],
                            "application_credential_secret": "lab-secret",
                        },
                        auth_type="v3applicationcredential",
                    ),
                }
            },
            sort_keys=False,
        )
    )


class Estate:
    def __init__(self) -> None:
        self.rng = random.Random(plan()["seed"])
        self.admin = Client()
        self.admins = {project: Client("admin", project) for project in MEMBERS}
        self.members = {project: Client(user, project) for project, user in MEMBERS.items()}
        self.hosts = plan()["hosts"]
        self.role = {host["role"]: host for host in self.hosts}
        self.aggregates, self.flavors, self.groups, self.cases, self.count = {}, {}, {}, [], 0

    def create_catalogue(self) -> None:
        image = {"name": "blank", "disk_format": "raw", "container_format": "bare", "visibility": "public"}
        self.image = self.admin.glance("POST", "/v2/images", image)["id"]
        self.admin.upload_image(self.image, bytes(4096))
        self.admin.placement("PUT", "/traits/CUSTOM_WINDOWS_LICENSED")
        flavors = FLAVORS | extras.FLAVORS if plan()["extras"] else FLAVORS
        for name, (vcpus, ram, disk, specs, fields) in flavors.items():
            body = {"flavor": {"name": name, "vcpus": vcpus, "ram": ram, "disk": disk, **fields}}
            flavor = self.flavors[name] = self.admin.nova("POST", "/flavors", body)["flavor"]["id"]
            if specs:  # 2.85: the last version that accepts an unscoped key
                self.admin.nova("POST", f"/flavors/{flavor}/os-extra_specs", {"extra_specs": specs}, version="2.85")
        self.admin.nova(
            "POST",
            f"/flavors/{self.flavors['private.small']}/action",
            {"addTenantAccess": {"tenant": self.members["ci"].project_id}},
        )
        for name, (project, policy, rules) in GROUPS.items():
            body = {"server_group": {"name": name, "policy": policy, **({"rules": rules} if rules else {})}}
            self.groups[name] = self.members[project].nova("POST", "/os-server-groups", body)["server_group"]["id"]

    def create_aggregates(self) -> None:
        metadata = {zone: {"availability_zone": zone} for zone in sorted({h["zone"] for h in self.hosts} - {None})}
        metadata.update(
            {
                "general": {"pool": "general"},
                "gpu": {"pool": "gpu", "trait:CUSTOM_GPU": "required"},
                "fast-ssd": {"ssd": "true", "iops": "80000"},
                "tenant-research": {"pool": "research", "filter_tenant_id": self.members["research"].project_id},
                "empty": {"pool": "spare"},
            }
        )
        for name, values in metadata.items():
            self.create_aggregate(name, values)
        for host in self.hosts:
            for name in filter(None, [host["zone"], *host["aggregates"]]):
                self.aggregate(name, add_host={"host": host["name"]})

    def create_aggregate(self, name: str, metadata: dict[str, str]) -> None:
        created = self.admin.nova("POST", "/os-aggregates", {"aggregate": {"name": name}})
        self.aggregates[name] = created["aggregate"]["id"]
        self.aggregate(name, set_metadata={"metadata": metadata})

    def aggregate(self, name: str, **action: Json) -> None:
        self.admin.nova("POST", f"/os-aggregates/{self.aggregates[name]}/action", action)

    def set_trait(self, host: Json, trait: str, present: bool) -> None:
        path = f"/resource_providers/{host['uuid']}/traits"
        body = self.admin.placement("GET", path)
        body["traits"] = [t for t in body["traits"] if t != trait] + [trait] * present
        self.admin.placement("PUT", path, body)

    def boot(
        self,
        name: str,
        flavor: str,
        project: str = "web",
        zone: str | None = None,
        group: str | None = None,
        on: Json = None,
        expect: str | None = "ACTIVE",
    ) -> Json:
        """Boot and wait. `on` names a host; unlike zone="zone:host" it still goes through the filters."""
        server = {"name": name, "flavorRef": self.flavors[flavor], "imageRef": self.image, "networks": "none"}
        body = {"server": server}
        if zone:
            server["availability_zone"] = zone
        if on:
            server["host"] = on["name"]
        if group:
            body["os:scheduler_hints"] = {"group": self.groups[group]}
        client = (self.admins if on or ":" in (zone or "") else self.members)[project]
        result = self.admin.settled_server(client.nova("POST", "/servers", body)["server"]["id"])
        if expect and result["status"] != expect:
            raise RuntimeError(f"{name} is {result['status']}: {result.get('fault')}")
        self.count += 1
        return result

    def act(self, server: Json, version: str | None = None, **action: Json) -> Json:
        self.admin.nova("POST", f"/servers/{server['id']}/action", action, version=version)
        return self.admin.settled_server(server["id"])

    def force_move(self, server: Json, host: Json) -> Json:
        """Live-migrate past the scheduler; 2.67 is the last version with `force`."""
        self.act(server, "2.67", **{"os-migrateLive": {"host": host["name"], "block_migration": "auto", "force": True}})
        path = f"/os-migrations?instance_uuid={server['id']}"
        wait_for(lambda: self.admin.nova("GET", path)["migrations"][0]["status"] == "completed", "migration")
        return server

    def case(self, kind: str, misplaced: bool | Literal["soft"], how: str, *servers: Json, **extra: str) -> None:
        servers = [self.admin.server(server["id"]) for server in servers]
        self.cases.append(
            {
                "kind": kind,
                "misplaced": misplaced,
                "how": how,
                **extra,
                "servers": [{"id": s["id"], "name": s["name"], "host": s["OS-EXT-SRV-ATTR:host"]} for s in servers],
            }
        )

    def plant_misplaced(self) -> None:
        """Runs before the ordinary servers boot, so that these are the only misplaced ones."""
        home, away, drifted, tenant = (self.role[role] for role in ("home", "away", "drifted", "tenant"))
        self.case(
            "wrong-zone",
            True,
            "pinned to one zone, then force-migrated to another",
            self.force_move(self.boot("billing-1", "m1.small", zone=home["zone"], on=home), away),
        )
        self.case(
            "moved-unpinned",
            False,
            "force-migrated across zones, but never asked for a zone",
            self.force_move(self.boot("billing-2", "m1.small", on=home), away),
        )
        self.case(
            "wrong-tenant",
            True,
            "booted with zone:host onto another project's isolated host",
            self.boot("intruder-1", "m1.small", zone=f"{tenant['zone']}:{tenant['name']}"),
        )
        self.case(
            "forbidden-trait",
            True,
            "flavor forbids CUSTOM_GPU; force-migrated to a GPU host",
            self.force_move(self.boot("batch-1", "gp.nogpu", "ci", on=home), self.role["gpu"]),
        )

        self.aggregate("fast-ssd", add_host={"host": drifted["name"]})
        self.set_trait(drifted, "CUSTOM_WINDOWS_LICENSED", True)
        self.set_trait(away, "CUSTOM_WINDOWS_LICENSED", True)
        self.case(
            "wrong-aggregate",
            True,
            "its host left fast-ssd after boot",
            self.boot("postgres-1", "ssd.medium", on=drifted),
        )
        self.case(
            "missing-trait",
            True,
            "its host lost CUSTOM_WINDOWS_LICENSED after boot",
            self.boot("desktop-1", "win.medium", on=drifted),
        )
        self.aggregate("fast-ssd", remove_host={"host": drifted["name"]})
        self.set_trait(drifted, "CUSTOM_WINDOWS_LICENSED", False)

        etcd = [self.boot(f"etcd-{i}", "m1.small", group="etcd-broken", on=h) for i, h in enumerate([home, away], 1)]
        self.force_move(etcd[0], away)
        self.case("anti-affinity-broken", True, "one member force-migrated onto the other's host", *etcd)
        pair = [self.boot(f"pair-{i}", "m1.tiny", "ci", group="pair-broken", on=home) for i in (1, 2)]
        self.force_move(pair[0], away)
        self.case("affinity-broken", True, "one member force-migrated away", *pair)
        self.case(
            "soft-anti-affinity-shared",
            "soft",
            "two members were requested onto one host",
            *(
                self.boot(f"k8s-control-{i}", "m1.medium", "research", group="k8s-control", on=host)
                for i, host in enumerate([drifted, drifted, tenant], 1)
            ),
        )

    def plant_oddities(self) -> None:
        home, away = self.role["home"], self.role["away"]
        for i in (1, 2):
            self.boot(f"filler-{i}", "m1.large", on=self.role["full"])
            self.boot(f"cache-{i}", "m1.small", group="cache-together", on=self.role["unpooled"])
        for i in (1, 2, 3):
            self.boot(f"db-{i}", "m1.small", group="db-spread", zone=[None, home["zone"], None][i - 1])
        self.case(
            "max-per-host-kept",
            False,
            "two on one host, which the group's rule allows",
            *(self.boot(f"runner-{i}", "m1.tiny", "ci", group="runners-max2", on=home) for i in (1, 2)),
        )
        self.boot("mpi-1", "m1.medium", "research", group="mpi-close")
        self.boot("train-1", "gpu.large", "research")
        self.boot("render-1", "gpu.vgpu1", "research")
        self.boot("fpga-1", "fpga.small", "ci")
        self.case(
            "no-valid-host",
            False,
            "GPU flavor in the rack that has no GPUs",
            self.boot("train-2", "gpu.large", "research", zone=self.role["down"]["zone"], expect="ERROR"),
        )
        self.case(
            "locked",
            False,
            "locked by an admin",
            self.act(self.boot("vault-1", "m1.small"), lock={"locked_reason": "holds the signing keys"}),
        )
        self.case(
            "stopped",
            False,
            "stopped; keeps its allocation",
            self.act(self.boot("archive-1", "m1.small"), **{"os-stop": None}),
        )
        shelved = self.act(self.boot("shelved-1", "m1.small", zone=away["zone"], on=away), shelve=None)
        wait_for(lambda: self.admin.server(shelved["id"])["status"] == "SHELVED_OFFLOADED", "shelve")
        self.case("shelved", False, "shelved and offloaded: no host, no allocation", shelved)
        self.admin.delete_server(self.boot("deleted-1", "m1.tiny")["id"])
        self.count -= 1
        self.boot("legacy-1", "m1.small", on=self.role["disabled"])
        self.boot("legacy-2", "m1.small", on=self.role["down"])
        consumer = str(uuid.UUID(int=self.rng.getrandbits(128) ^ 1 << 100, version=4))
        self.admin.placement(
            "PUT",
            f"/allocations/{consumer}",
            {
                "allocations": {away["uuid"]: {"resources": {"VCPU": 4, "MEMORY_MB": 8192, "DISK_GB": 80}}},
                "project_id": self.members["ci"].project_id,
                "user_id": self.members["ci"].user_id,
                "consumer_generation": None,
                "consumer_type": "INSTANCE",
            },
        )
        self.case(
            "leaked-allocation",
            False,
            "an allocation whose consumer is no server",
            consumer=consumer,
            host=away["name"],
        )

    def fill(self) -> None:
        flavors = [
            "m1.small",
            "m1.medium",
            "m1.large",
            "m1.large",
            "m1.xlarge",
            "gp.medium",
            "ssd.medium",
            "avx.medium",
        ]
        zones = [None, None, None, "rack-a", "rack-b", "rack-c"]
        target = plan()["servers"] if plan()["servers"] <= API_BOOT_LIMIT else self.count
        for attempt in range(1, 3 * target):
            if self.count >= target:
                break
            project = self.rng.choice(list(MEMBERS))
            server = self.boot(
                f"{project}-{attempt:03}", self.rng.choice(flavors), project, self.rng.choice(zones), expect=None
            )
            if server["status"] != "ACTIVE":
                self.admin.delete_server(server["id"])
                self.count -= 1
        if self.count < plan()["servers"]:
            subprocess.run(
                [sys.executable, Path(__file__).with_name("bulk.py"), str(plan()["servers"] - self.count)], check=True
            )

    def take_hosts_out(self) -> None:
        changes = {
            "disabled": {"status": "disabled", "disabled_reason": "DIMM replacement"},
            "down": {"forced_down": True},
        }
        for role, change in changes.items():
            name = self.role[role]["name"]
            service = self.admin.nova("GET", f"/os-services?host={name}&binary=nova-compute")["services"][0]
            self.admin.nova("PUT", f"/os-services/{service['id']}", change)
            self.case(
                f"on-{role}-host",
                False,
                f"its host is {role}",
                *self.admin.nova("GET", f"/servers?all_tenants=1&host={name}")["servers"],
                host=name,
            )


def seed_estate() -> None:
    estate = Estate()
    estate.create_catalogue()
    estate.create_aggregates()
    if plan()["extras"]:
        seed_extras.create_images(estate)
        seed_extras.create_aggregates(estate)
        seed_extras.boot_servers(estate)
    estate.plant_misplaced()
    estate.plant_oddities()
    estate.fill()
    estate.take_hosts_out()
    if plan()["extras"]:
        seed_extras.set_quotas(estate)
    (RUN / "cases.json").write_text(json.dumps(estate.cases, indent=1) + "\n")
    audit_hosts()


if __name__ == "__main__":
    {"identity": seed_identity, "estate": seed_estate}[sys.argv[1]]()
