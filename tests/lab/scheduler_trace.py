"""Write each scheduling decision to a JSON Lines file, without changing the scheduler.

A log handler waits for the scheduler's own debug messages. They mostly give counts,
so it reads the host names from the local variables of the function that logged.
"""

import json
import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oslo_context import context

from common import Json

if TYPE_CHECKING:
    from nova.scheduler.host_manager import HostState


def caller_locals(function: str) -> dict[str, Any]:
    frame = sys._getframe()
    while frame.f_code.co_name != function:
        frame = frame.f_back
    return frame.f_locals


def names(host_states: Iterable["HostState"]) -> list[str]:
    return sorted(state.host for state in host_states)


def describe(record: logging.LogRecord) -> dict[str, Json] | None:
    message = str(record.msg)
    if message.startswith(("Starting with %d host", "Got no allocation candidates")):
        hosts = caller_locals("get_filtered_objects")["list_objs"] if message.startswith("Starting") else []
        query = caller_locals("select_destinations").get("resources")
        return {"event": "start", "query": query and query.to_querystring(), "hosts": names(hosts)}
    if message.startswith("Filter %(cls_name)s returned") or message.startswith("Filter %s returned 0"):
        scope = caller_locals("get_filtered_objects")
        return {"event": "filter", "filter": scope["cls_name"], "hosts": names(scope["list_objs"])}
    if message.startswith("Weighed "):
        return {"event": "weighed", "weights": [[w.obj.host, w.weight] for w in record.args["hosts"]]}
    if message.startswith("%s: raw weights"):
        return {"event": "raw", "weigher": record.args[0], "values": {k[0]: v for k, v in record.args[1].items()}}
    if message.startswith("Selected host"):
        return {"event": "selected", "host": record.args["host"].host}
    return None


class Trace(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.file = open(path, "a", buffering=1)  # noqa: SIM115 (open for as long as Nova runs)

    def emit(self, record: logging.LogRecord) -> None:
        if event := describe(record):
            self.file.write(json.dumps({"request_id": context.get_current().request_id, **event}) + "\n")


def install(path: Path) -> None:
    handler = Trace(path)
    for name in ("nova.scheduler.manager", "nova.filters", "nova.weights"):
        logger = logging.getLogger(name)
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
    for ordinary in logging.getLogger().handlers:
        ordinary.setLevel(logging.INFO)
