"""`record.py DIR [N]` records the running lab: DIR/recorded/, cases.json, scheduler.json and requests.jsonl."""

import json
import random
import shutil
import sys
import time
from pathlib import Path
from typing import Unpack
from urllib.parse import parse_qsl, urlencode

from common import RUN, Client, Json, RequestOptions, audit_hosts, endpoint, origin, password_auth, plan
from seed import FLAVORS, GROUPS, MEMBERS

NOBODY = "00000000-0000-4000-8000-000000000000"
KEPT_HEADERS = (
    "Content-Type",
    "OpenStack-API-Version",
    "X-OpenStack-Nova-API-Version",
    "WWW-Authenticate",
    "Last-Modified",
    "Cache-Control",
    "ETag",
    "X-Subject-Token",
)
ALL_SERVERS = "/servers/detail?all_tenants=1"


def snapshot(folder: Path) -> None:
    admin, member, reader = Client(), Client("alice", "web"), Client("rita", "web")

    def keep(
        name: str,
        service: str,
        path: str,
        method: str = "GET",
        body: Json = None,
        client: Client = admin,
        **options: Unpack[RequestOptions],
    ) -> Json:
        reply = client.raw(service, method, path, body, **options)
        headers = {key: reply.headers[key] for key in KEPT_HEADERS if key in reply.headers}
        if "X-Subject-Token" in headers:
            headers["X-Subject-Token"] = "recorded-token"
        content = reply.json() if "json" in headers.get("Content-Type", "") and reply.content else reply.text
        request = {
            "method": method,
            "url": reply.request.url,
            "as": client.name,
            "body": body,
            "microversion": reply.request.headers.get("OpenStack-API-Version"),
        }
        file = folder / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(
            {"request": request, "status": reply.status_code, "headers": headers, "body": content},
            separators=(",", ":"),
        )
        file.write_text(text.replace(sys.prefix, "/opt/openstack") + "\n")  # faults quote a traceback
        return content

    def pages(name: str, path: str, collection: str) -> None:
        for number in range(1, 1000):
            links = keep(f"{name}-page{number}", "nova", path).get(f"{collection}_links")
            if not links:
                return
            path = links[0]["href"]

    for service in ("keystone", "nova", "placement", "glance"):
        keep(f"{service}/versions", service, origin(service) + "/")
    keep("keystone/version-v3", "keystone", endpoint("keystone"))
    keep("nova/version-v2.1", "nova", "/")
    anonymous = {"X-Auth-Token": None}
    keep("keystone/token-admin", "keystone", "/auth/tokens", "POST", password_auth("admin", "admin"), headers=anonymous)
    keep(
        "keystone/token-member",
        "keystone",
        "/auth/tokens",
        "POST",
        password_auth("alice", "web"),
        member,
        headers=anonymous,
    )
    credential = admin.keystone("GET", f"/users/{admin.user_id}/application_credentials")["application_credentials"][0]
    keep(
        "keystone/token-appcred",
        "keystone",
        "/auth/tokens",
        "POST",
        {
            "auth": {
                "identity": {
                    "methods": ["application_credential"],
                    "application_credential": {"id": credential["id"], "secret": "lab-secret"},
                }
            }
        },
        headers=anonymous,
    )
    keep("keystone/projects", "keystone", "/projects")
    keep("keystone/users", "keystone", "/users")
    keep("glance/images", "glance", "/v2/images")

    for name, path in {
        "availability-zones": "/os-availability-zone/detail",
        "aggregates": "/os-aggregates",
        "services": "/os-services",
        "hypervisors": "/os-hypervisors/detail",
        "hypervisors-with-servers": "/os-hypervisors/detail?with_servers=true",
        "flavors": "/flavors/detail?is_public=None",
        "migrations": "/os-migrations",
        "server-groups": "/os-server-groups?all_projects=true",
        "servers-changes-since": ALL_SERVERS + "&changes-since=2000-01-01T00:00:00Z",
    }.items():
        keep(f"nova/{name}", "nova", path)
    servers = keep("nova/servers", "nova", ALL_SERVERS)["servers"]
    for version in ("2.1", "2.60", "2.87", "2.96"):
        keep(f"nova/servers-{version}", "nova", ALL_SERVERS, version=version)
    for version in ("2.1", "2.60", "2.87"):
        keep(f"nova/hypervisors-{version}", "nova", "/os-hypervisors/detail", version=version)
    keep("nova/flavors-2.60", "nova", "/flavors/detail?is_public=None", version="2.60")
    keep("nova/server-groups-2.60", "nova", "/os-server-groups?all_projects=true", version="2.60")
    pages("nova/servers-limit25", ALL_SERVERS + "&limit=25", "servers")
    pages("nova/hypervisors-limit8", "/os-hypervisors/detail?limit=8", "hypervisors")
    named = {server["name"]: server["id"] for server in servers}
    keep("nova/server-no-valid-host", "nova", f"/servers/{named['train-2']}")
    keep("nova/server-no-valid-host-actions", "nova", f"/servers/{named['train-2']}/os-instance-actions")

    keep("placement/traits", "placement", "/traits?associated=true")
    keep("placement/resource-classes", "placement", "/resource_classes")
    keep("placement/candidates-vcpu1", "placement", "/allocation_candidates?resources=VCPU:1")
    keep("placement/candidates-disk1", "placement", "/allocation_candidates?resources=DISK_GB:1")
    keep("placement/candidates-vgpu1", "placement", "/allocation_candidates?resources=VCPU:2,VGPU:1")
    keep("placement/candidates-none", "placement", "/allocation_candidates?resources=VCPU:9999")
    for provider in keep("placement/resource-providers", "placement", "/resource_providers")["resource_providers"]:
        for part in ("inventories", "usages", "traits", "aggregates", "allocations"):
            keep(
                f"placement/providers/{provider['name']}/{part}",
                "placement",
                f"/resource_providers/{provider['uuid']}/{part}",
            )
    leak = next(c for c in json.loads((RUN / "cases.json").read_text()) if c["kind"] == "leaked-allocation")
    keep("placement/allocations-leaked", "placement", f"/allocations/{leak['consumer']}")
    keep("placement/allocations-server", "placement", f"/allocations/{named['render-1']}")

    for name, path in {
        "servers": "/servers/detail",
        "availability-zones": "/os-availability-zone",
        "flavors": "/flavors/detail",
        "server-groups": "/os-server-groups",
    }.items():
        keep(f"member/{name}", "nova", path, client=member)
    keep("member/projects", "keystone", "/auth/projects", client=member)

    # Every request below is refused, so the estate does not change.
    expired = {"X-Auth-Token": "not-a-token"}
    keep(
        "errors/401-keystone",
        "keystone",
        "/auth/tokens",
        "POST",
        password_auth("admin", "admin", "wrong"),
        headers=anonymous,
    )
    keep("errors/401-nova", "nova", ALL_SERVERS, headers=expired)
    keep("errors/401-placement", "placement", "/resource_providers", headers=expired)
    keep("errors/403-keystone-projects", "keystone", "/projects", client=member)
    keep("errors/403-nova-hypervisors", "nova", "/os-hypervisors/detail", client=member)
    keep("errors/403-nova-all-tenants", "nova", ALL_SERVERS, client=member)
    keep("errors/403-nova-reader-delete", "nova", f"/servers/{named['billing-1']}", "DELETE", client=reader)
    keep("errors/403-placement", "placement", "/resource_providers", client=member)
    keep("errors/404-nova-server", "nova", f"/servers/{NOBODY}")
    keep("errors/404-nova-delete", "nova", f"/servers/{NOBODY}", "DELETE")
    keep("errors/404-placement", "placement", f"/resource_providers/{NOBODY}/usages")
    keep("errors/400-nova-marker", "nova", f"{ALL_SERVERS}&marker={NOBODY}")
    keep(
        "errors/400-placement-unknown-trait", "placement", "/allocation_candidates?resources=VCPU:1&required=CUSTOM_NO"
    )
    keep("errors/406-nova", "nova", ALL_SERVERS, version="2.999")
    keep("errors/406-placement", "placement", "/resource_providers", version="1.999")
    keep("errors/409-nova-delete-locked", "nova", f"/servers/{named['vault-1']}", "DELETE", client=member)
    home = next(host for host in plan()["hosts"] if host["role"] == "home")
    keep(
        "errors/409-placement-generation",
        "placement",
        f"/resource_providers/{home['uuid']}/traits",
        "PUT",
        {"resource_provider_generation": 0, "traits": []},
    )


class Corpus:
    """Really boots each request, notes what the scheduler did, and deletes the servers again."""

    def __init__(self) -> None:
        self.admin = Client()
        self.members = {project: Client(user, project) for project, user in MEMBERS.items()}
        self.flavors = {f["name"]: f["id"] for f in self.admin.nova("GET", "/flavors?is_public=None")["flavors"]}
        groups = self.admin.nova("GET", "/os-server-groups?all_projects=true")["server_groups"]
        self.groups = {group["name"]: group["id"] for group in groups}
        self.image = self.admin.glance("GET", "/v2/images?name=blank")["images"][0]["id"]
        self.host_of = {host["uuid"]: host["name"] for host in plan()["hosts"]}
        self.trace = open(RUN / "log/scheduler-trace.jsonl")  # noqa: SIM115 (followed across requests)
        self.baseline = self.usage()

    def usage(self) -> tuple[dict[str, Json], dict[str, list[Json]]]:
        summaries = self.admin.placement("GET", "/allocation_candidates?resources=DISK_GB:1")["provider_summaries"]
        nodes = self.admin.nova("GET", "/os-hypervisors/detail", version="2.87")["hypervisors"]
        fields = ("state", "status", "vcpus_used", "free_ram_mb", "free_disk_gb", "current_workload", "running_vms")
        return (
            {provider: summary["resources"] for provider, summary in summaries.items()},
            {node["id"]: [node[field] for field in fields] for node in nodes},
        )

    def restore(self) -> None:
        for attempt in range(10):
            if self.usage() == self.baseline:
                return
            audit_hosts() if attempt else time.sleep(0.3)
        raise RuntimeError("the estate no longer matches its snapshot")

    def placement_steps(self, query: str) -> dict[str, list[str]]:
        """Placement's real answers as the scheduler's query is built up one kind of constraint at a time."""
        parameters, used, steps = parse_qsl(query), ["limit"], {}
        for kind in ("resources", "required", "root_required", "member_of"):
            used.append(kind)
            if any(key == kind for key, _ in parameters):
                partial = urlencode([(key, value) for key, value in parameters if key in used])
                found = self.admin.placement("GET", f"/allocation_candidates?{partial}")["provider_summaries"]
                steps[kind] = sorted(self.host_of[provider] for provider in found if provider in self.host_of)
        return steps

    def run(self, flavor: str, zone: str | None, project: str, group: str | None, count: int) -> dict[str, Json]:
        client = self.members[project]
        request = {
            "flavor": flavor,
            "flavor_id": self.flavors[flavor],
            "availability_zone": zone,
            "project": project,
            "project_id": client.project_id,
            "server_group": group,
            "server_group_id": self.groups.get(group),
            "count": count,
        }
        body = {
            "server": {
                "name": "probe",
                "flavorRef": self.flavors[flavor],
                "imageRef": self.image,
                "networks": "none",
                "min_count": count,
                "max_count": count,
                "return_reservation_id": True,
                **({"availability_zone": zone} if zone else {}),
            },
            **({"os:scheduler_hints": {"group": self.groups[group]}} if group else {}),
        }
        self.trace.read()
        reply = client.raw("nova", "POST", "/servers", body)
        if not reply.ok:
            return {"request": request, "outcome": "rejected", "status": reply.status_code, "error": reply.json()}
        listed = client.nova("GET", f"/servers?reservation_id={reply.json()['reservation_id']}")["servers"]
        servers = [self.admin.settled_server(server["id"]) for server in listed]
        servers.sort(key=lambda server: server["OS-EXT-SRV-ATTR:launch_index"])
        events = [json.loads(line) for line in self.trace.read().splitlines()]
        events = [event for event in events if event["request_id"] == reply.headers["X-OpenStack-Request-Id"]]
        for server in servers:
            self.admin.delete_server(server["id"])
        self.restore()

        rounds = split_rounds(events)[:count]  # one more round may follow, to pick alternates
        first, query = rounds[0], events[0]["query"]
        result = {
            "request": request,
            "placement_query": query,
            "placement_steps": self.placement_steps(query),
            "placement_hosts": first["start"],
            "passed": first["passed"],
        }
        if all(server["status"] == "ACTIVE" for server in servers):
            chosen = [server["OS-EXT-SRV-ATTR:host"] for server in servers]
            assert chosen == [r["selected"] for r in rounds], (chosen, rounds)
            result.update(outcome="scheduled", chosen=chosen)
        else:
            fault, last = servers[0]["fault"]["message"], rounds[-1]
            assert fault.startswith("No valid host") and len(servers) == count, fault
            stage = "placement" if not last["start"] else "claim" if last["passed"] else list(last["filters"])[-1]
            result.update(outcome="no_valid_host", emptied_by=stage, placed_before_failure=len(rounds) - 1, fault=fault)
        return {**result, "rounds": rounds}


def split_rounds(events: list[Json]) -> list[Json]:
    """One round per server of the request."""
    rounds = []
    for event in events:
        if event["event"] == "start":
            rounds.append(
                {
                    "start": event["hosts"],
                    "filters": {},
                    "passed": event["hosts"],
                    "raw_weights": {},
                    "weights": [],
                    "selected": None,
                }
            )
        current = rounds[-1]
        if event["event"] == "filter":
            current["filters"][event["filter"]] = sorted(set(current["passed"]) - set(event["hosts"]))
            current["passed"] = event["hosts"]
        elif event["event"] == "raw" and len(rounds) == 1 and len(set(event["values"].values())) > 1:
            current["raw_weights"][event["weigher"]] = event["values"]
        elif event["event"] == "weighed":
            current["weights"] = event["weights"]
        elif event["event"] == "selected":
            current["selected"] = event["host"]
    return rounds


def draw_requests(total: int, rng: random.Random) -> list[tuple[str, str | None, str, str | None, int]]:
    """(flavor, zone, project, group, count): every flavor once, known edges, then random distinct requests."""
    racks, projects = ["rack-a", "rack-b", "rack-c"], list(MEMBERS)
    requests = [(flavor, None, rng.choice(projects), None, 1) for flavor in FLAVORS]
    requests += [("gpu.large", rack, "web", None, 1) for rack in racks]
    requests += [("m1.small", None, owner, group, 1) for group, (owner, _, _) in GROUPS.items()]
    requests += [
        ("m1.small", "nova", "web", None, 1),
        ("m1.small", "rack-z", "web", None, 1),
        ("m1.small", None, "ci", "db-spread", 1),
        ("private.small", None, "ci", None, 1),
        ("m1.tiny", rng.choice(racks), "web", "db-spread", 5),
        ("gpu.vgpu3", None, "research", None, 3),
        ("fpga.small", None, "ci", None, 2),
        ("m1.small", None, "research", "empty-affinity", 3),
    ]
    requests = list(dict.fromkeys(requests))
    hopeless = ("m1.impossible", "gp.typo", "gpu.vgpu6", "private.small")
    flavors = [flavor for flavor in FLAVORS if flavor not in hopeless] + ["m1.medium", "m1.large", "m1.xlarge"] * 2
    while len(requests) < total:
        group = rng.choice(list(GROUPS)) if rng.random() < 0.4 else None
        request = (
            rng.choice(flavors),
            rng.choice([None] * 4 + racks * 2 + ["nova"]),
            GROUPS[group][0] if group else rng.choice(projects),
            group,
            rng.choice([1] * 7 + [2, 3, 4]),
        )
        if request not in requests:
            requests.append(request)
    return requests[:total]


def main() -> None:
    folder, total = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 150
    audit_hosts()
    snapshot(folder / "recorded")
    shutil.copyfile(RUN / "cases.json", folder / "cases.json")
    (folder / "scheduler.json").write_text(json.dumps(plan()["scheduler"], indent=1) + "\n")
    corpus = Corpus()
    with open(folder / "requests.jsonl", "w", buffering=1) as output:
        for number, request in enumerate(draw_requests(total, random.Random(plan()["seed"])), 1):
            output.write(json.dumps({"id": number, **corpus.run(*request)}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
