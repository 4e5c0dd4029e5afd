"""Serve one WSGI application on 127.0.0.1, logging each request to log/access.log."""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import wsgi

from common import PORT_OFFSET, RUN, origin, plan

MODULES = {"keystone": "keystone.wsgi.api", "placement": "placement.wsgi.api", "glance": "glance.wsgi.api"}


def neutron_stand_in(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    """A network service with no networks: Nova asks it about ports even for `networks: none`."""
    collection = environ["PATH_INFO"].removeprefix("/v2.0").strip("/").replace("-", "_")
    status, body = "200 OK", {collection: []}
    if not collection:
        link = {"rel": "self", "href": origin("neutron") + "/v2.0/"}
        body = {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]}
    elif collection.startswith("quotas/"):
        # Nova asks when a request names no network, as Terraform's do.
        body = {"quota": {"port": -1}}
    elif "/" in collection or environ["REQUEST_METHOD"] != "GET":
        status, body = "404 Not Found", {"NeutronError": {"type": "NotFound", "message": "stand-in", "detail": ""}}
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


def server(name: str, application: WSGIApplication) -> wsgi.Server:
    log = open(RUN / "log/access.log", "a", buffering=1)  # noqa: SIM115 (open for as long as the server runs)

    def logged(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began, method, uri = time.time(), environ["REQUEST_METHOD"], environ["REQUEST_URI"]
        agent = (environ.get("HTTP_USER_AGENT") or "-").split()[0]

        def respond(status: str, *rest: object) -> Callable[[bytes], object]:
            log.write(f"{began:.3f} {name} {agent} {method} {uri[:300]} {status[:3]} {time.time() - began:.3f}\n")
            return start_response(status, *rest)

        return application(environ, respond)

    result = wsgi.Server(
        ("127.0.0.1", plan()["port"] + PORT_OFFSET[name]),
        logged,
        numthreads=16,
        request_queue_size=256,
        server_name="lab",
        timeout=60,
    )
    result.keep_alive_conn_limit = None
    result.prepare()
    return result


if __name__ == "__main__":
    service = sys.argv[1]
    del sys.argv[1:]  # the services parse the command line themselves
    os.environ[f"OS_{service.upper()}_CONFIG_DIR"] = str(RUN / "etc")
    app = neutron_stand_in if service == "neutron" else importlib.import_module(MODULES[service]).application
    server(service, app).serve()
