"""The MAAS baselines: python-libmaas doing the nearest thing to each placewatch command."""

import os
import sys

from maas.client import connect

client = connect(os.environ["MAAS_API_URL"], apikey=os.environ["MAAS_API_KEY"])

match sys.argv[1:]:
    case ["list"]:
        print(len(client.machines.list()))
    case ["room"]:
        # `machines.list` has no filter but the hostname, so this goes through the raw handler.
        print(len(client._origin.Machines._handler.read(status=["ready"])), len(client.pods.list()))
    case ["show", system_id]:
        print(client.machines.get(system_id).hostname, len(client.pods.list()))
