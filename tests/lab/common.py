"""Paths, the estate plan and a minimal HTTP client, shared by the lab's scripts."""

import functools
import json
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar, Unpack

if TYPE_CHECKING:
    import requests

Json: TypeAlias = Any
T = TypeVar("T")

RUN = Path(os.environ["LAB_RUN"])
PASSWORD = "lab-password"
PORT_OFFSET = {"keystone": 0, "placement": 1, "glance": 2, "nova": 3, "neutron": 4}
BASE_PATH = {"keystone": "/v3", "nova": "/v2.1"}
MICROVERSION = {"nova": ("compute", "2.104"), "placement": ("placement", "1.39")}


@functools.cache
def plan() -> Json:
    return json.loads((RUN / "plan.json").read_text())


def database_url(name: str) -> str:
    return f"mysql+pymysql://root@localhost/{name}?charset=utf8&unix_socket={RUN}/db/socket"


def origin(service: str) -> str:
    return f"http://127.0.0.1:{plan()['port'] + PORT_OFFSET[service]}"


def endpoint(service: str) -> str:
    return origin(service) + BASE_PATH.get(service, "")


def merged(*configs: Mapping[str, Mapping[str, object]]) -> dict[str, dict[str, object]]:
    """Options by section. Later ones win."""
    result = {}
    for config in configs:
        for section, options in config.items():
            result.setdefault(section, {}).update(options)
    return result


def wait_for(check: Callable[[], T], what: str, timeout: float = 180) -> T:
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.2)
    return result


def password_auth(user: str, project: str, password: str = PASSWORD) -> Json:
    domain = {"name": "Default"}
    return {
        "auth": {
            "identity": {
                "methods": ["password"],
                "password": {"user": {"name": user, "domain": domain, "password": password}},
            },
            "scope": {"project": {"name": project, "domain": domain}},
        }
    }


class RequestOptions(TypedDict, total=False):
    """The keyword arguments that wrappers pass on to `Client.raw`."""

    version: str | None
    headers: Mapping[str, str | None] | None
    data: bytes | None


class Client:
    """One user in one project."""

    def __init__(self, user: str = "admin", project: str = "admin") -> None:
        import requests

        self.name = f"{user}@{project}"
        self.http = requests.Session()
        reply = self.raw("keystone", "POST", "/auth/tokens", password_auth(user, project))
        reply.raise_for_status()
        self.http.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
        token = reply.json()["token"]
        self.user_id, self.project_id = token["user"]["id"], token["project"]["id"]

    def raw(
        self,
        service: str,
        method: str,
        path: str,
        body: Json = None,
        version: str | None = None,
        headers: Mapping[str, str | None] | None = None,
        data: bytes | None = None,
    ) -> "requests.Response":
        headers = {"Accept": "application/json", **(headers or {})}
        if service in MICROVERSION:
            kind, newest = MICROVERSION[service]
            headers["OpenStack-API-Version"] = f"{kind} {version or newest}"
        url = path if path.startswith("http") else endpoint(service) + path
        return self.http.request(method, url, json=body, data=data, headers=headers, timeout=300)

    def call(self, service: str, method: str, path: str, body: Json = None, **options: Unpack[RequestOptions]) -> Json:
        reply = self.raw(service, method, path, body, **options)
        if not reply.ok:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.content else None

    keystone = functools.partialmethod(call, "keystone")
    placement = functools.partialmethod(call, "placement")
    glance = functools.partialmethod(call, "glance")
    nova = functools.partialmethod(call, "nova")

    def upload_image(self, image_id: str, data: bytes) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        self.glance("PUT", f"/v2/images/{image_id}/file", data=data, headers=headers)

    def server(self, server_id: str) -> Json:
        return self.nova("GET", f"/servers/{server_id}")["server"]

    def settled_server(self, server_id: str) -> Json:
        """The server, once it is neither building nor in the middle of a task."""

        def check() -> Json:
            server = self.server(server_id)
            return server["status"] != "BUILD" and not server["OS-EXT-STS:task_state"] and server

        return wait_for(check, f"server {server_id}")

    def delete_server(self, server_id: str) -> None:
        self.nova("DELETE", f"/servers/{server_id}")
        wait_for(lambda: self.raw("nova", "GET", f"/servers/{server_id}").status_code == 404, "delete")


def audit_hosts() -> None:
    """Make the scheduler read nova.conf again, run every compute's periodic resource audit, and wait for both."""
    request = RUN / "audit"
    request.touch()
    wait_for(lambda: not request.exists(), "resource audit", timeout=900)
