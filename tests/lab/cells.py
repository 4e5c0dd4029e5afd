"""Map cell0 and cell1, and create cell0's schema (what `nova-manage cell_v2` does)."""

import uuid

from nova import monkey_patch

monkey_patch.patch(backend="threading")

from nova import config, context, objects
from nova.db import migration

from common import RUN, database_url

config.parse_args(["cells"], default_config_files=[f"{RUN}/etc/nova.conf"])
objects.register_all()
admin = context.get_admin_context()


def add_cell(name: str, cell_uuid: str, transport: str) -> objects.CellMapping:
    cell = objects.CellMapping(
        admin, uuid=cell_uuid, name=name, transport_url=transport, database_connection=database_url(f"nova_{name}")
    )
    cell.create()
    return cell


add_cell("cell1", str(uuid.uuid4()), "fake://lab/")
with context.target_cell(admin, add_cell("cell0", objects.CellMapping.CELL0_UUID, "none:///")) as cell0:
    migration.db_sync(context=cell0)
