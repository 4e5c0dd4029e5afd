"""Nova's API, conductor, scheduler and every compute service, in one process.

The API, conductor and scheduler run as released. What is adapted sits below them:
the hypervisor, each host's own nova.conf values, and the in-memory message bus.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from queue import Queue

from nova import monkey_patch

monkey_patch.patch(backend="threading")

from oslo_messaging._drivers import impl_fake

import serve
from common import RUN, Json, plan
from configure import seeding_options

del sys.argv[1:]
os.environ["OS_NOVA_CONFIG_FILES"] = f"{sys.prefix}/etc/nova/api-paste.ini;{RUN}/etc/nova.conf"

# Importing the application loads the configuration, which the modules below need.
from nova.wsgi.osapi_compute import application

# isort: split
from nova import context, objects, service
from nova.compute import power_state, resource_tracker
from nova.compute import rpcapi as compute_rpcapi
from nova.compute.provider_tree import ProviderTree
from nova.objects import host_mapping
from nova.scheduler import host_manager
from nova.scheduler.client import report
from nova.virt import fake

import hardware
import scheduler_trace

HOSTS = {host["name"]: host for host in plan()["hosts"]}


def inventory(total: int, reserved: int = 0, allocation_ratio: float = 1.0) -> dict[str, float]:
    return {
        "total": total,
        "reserved": reserved,
        "allocation_ratio": allocation_ratio,
        "min_unit": 1,
        "max_unit": total,
        "step_size": 1,
    }


class LabDriver(fake.FakeDriver):
    """Nova's fake hypervisor, sized from the plan."""

    def init_host(self, host: str) -> None:
        self._host, self.spec = host, HOSTS[host]
        self._set_nodes([self.spec["node"]])
        self.resources = fake.Resources(*(self.spec[c]["total"] for c in ("VCPU", "MEMORY_MB", "DISK_GB")))
        self.host_status_base.update(hypervisor_version=self.spec["hypervisor_version"], disk_available_least=None)
        if plan()["extras"]:
            self.capabilities = {**self.capabilities, **hardware.capabilities(self.spec)}

    def get_host_ip_addr(self) -> str:
        return "127.0.0.1"

    def get_nodenames_by_uuid(self, refresh: bool = False) -> dict[str, str]:
        return {self.spec["uuid"]: self.spec["node"]}

    def get_available_resource(self, nodename: str) -> dict[str, object]:
        special = hardware.resources(self.spec) if plan()["extras"] else {}
        return {**super().get_available_resource(nodename), **special, "uuid": self.spec["uuid"]}

    def spawn(
        self, context: context.RequestContext, instance: objects.Instance, *args: object, **kwargs: object
    ) -> None:
        hardware.check_root_disk(instance)
        super().spawn(context, instance, *args, **kwargs)

    def update_provider_tree(self, provider_tree: ProviderTree, nodename: str, allocations: Json = None) -> None:
        root = {c: inventory(**self.spec[c]) for c in ("VCPU", "MEMORY_MB", "DISK_GB")}
        if self.spec["fpga"]:
            root["CUSTOM_FPGA"] = inventory(self.spec["fpga"])
        if plan()["extras"]:
            provider_tree.add_traits(nodename, *hardware.traits(self.spec))
            if pinned_cpus := self.spec["hardware"]["pinned_cpus"]:
                root["PCPU"] = inventory(pinned_cpus)
        provider_tree.update_inventory(nodename, root)
        provider_tree.add_traits(nodename, *self.spec["traits"])
        for index, total in enumerate(self.spec["vgpu"]):
            child = f"{nodename}_pci_0000_8{index}_00_0"
            if not provider_tree.exists(child):
                provider_tree.new_child(child, nodename)
            provider_tree.update_inventory(child, {"VGPU": inventory(total)})

    def post_live_migration_at_destination(
        self, context: context.RequestContext, instance: objects.Instance, *args: object, **kwargs: object
    ) -> None:
        self.instances[instance.uuid] = fake.FakeInstance(instance.name, power_state.RUNNING, instance.uuid)


class LabTracker(resource_tracker.ResourceTracker):
    """Applies what *_allocation_ratio and reserved_host_* would, if each host had its own nova.conf."""

    def _copy_resources(self, node: objects.ComputeNode, *args: object, **kwargs: object) -> None:
        super()._copy_resources(node, *args, **kwargs)
        spec = HOSTS[self.host]
        node.cpu_allocation_ratio = spec["VCPU"]["allocation_ratio"]
        node.ram_allocation_ratio = spec["MEMORY_MB"]["allocation_ratio"]
        node.disk_allocation_ratio = spec["DISK_GB"]["allocation_ratio"]

    def _update_usage_from_instances(
        self, context: context.RequestContext, instances: objects.InstanceList, nodename: str
    ) -> dict[str, objects.Instance]:
        result = super()._update_usage_from_instances(context, instances, nodename)
        node, spec = self.compute_nodes[nodename], HOSTS[self.host]
        node.vcpus_used += spec["VCPU"]["reserved"]
        node.memory_mb_used += spec["MEMORY_MB"]["reserved"]
        node.local_gb_used += spec["DISK_GB"]["reserved"]
        node.free_ram_mb = node.memory_mb - node.memory_mb_used
        node.free_disk_gb = node.local_gb - node.local_gb_used
        return result


def wake_listeners_on_delivery() -> None:
    """fake:// listeners poll 20 times a second; hundreds of them would use a whole core."""
    bells = {}
    deliver, poll = impl_fake.FakeExchange.deliver_message, impl_fake.FakeListener.poll

    def deliver_and_ring(
        self: impl_fake.FakeExchange,
        topic: str,
        ctxt: Json,
        message: Json,
        server: str | None = None,
        fanout: bool = False,
        reply_q: Queue[Json] | None = None,
    ) -> None:
        deliver(self, topic, ctxt, message, server=server, fanout=fanout, reply_q=reply_q)
        for (bell_topic, bell_server), bell in list(bells.items()):
            if bell_topic == topic and server in (None, bell_server):
                bell.set()

    def wait_then_poll(self: impl_fake.FakeListener, **_: object) -> list[impl_fake.FakeIncomingMessage]:
        target = self._targets[0]
        bell = bells.setdefault((target.topic, target.server), threading.Event())
        while True:
            bell.clear()
            if messages := poll(self, timeout=0):
                return messages
            bell.wait()

    impl_fake.FakeExchange.deliver_message = deliver_and_ring
    impl_fake.FakeListener.poll = wait_then_poll


def start(binary: str, host: str = "controller", **options: str) -> service.Service:
    report.PLACEMENTCLIENT = None  # each service gets its own provider cache, as separate processes would
    result = service.Service.create(host=host, binary=binary, periodic_enable=False, **options)
    result.start()
    return result


def use_seeding_profile() -> None:
    for section, options in seeding_options().items():
        for option, value in options.items():
            service.CONF.set_override(option, value, section)


def use_configured_profile(scheduler: service.Service) -> None:
    """Undo `use_seeding_profile`: from here on the scheduler runs with what nova.conf says."""
    for section, options in seeding_options().items():
        for option in options:
            service.CONF.clear_override(option, section)
    service.CONF.reload_config_files()
    scheduler.manager.host_manager = host_manager.HostManager()  # it reads enabled_filters only when created


def main() -> None:
    sys.modules["nova.virt.lab"] = sys.modules[__name__]
    resource_tracker.ResourceTracker = LabTracker
    wake_listeners_on_delivery()
    scheduler_trace.install(RUN / "log/scheduler-trace.jsonl")
    use_seeding_profile()
    start("nova-conductor")
    computes = [
        start("nova-compute", name, topic=compute_rpcapi.RPC_TOPIC, topic_alt=compute_rpcapi.RPC_TOPIC_ALT)
        for name in HOSTS
    ]
    host_mapping.discover_hosts(context.get_admin_context())
    scheduler = start("nova-scheduler")
    threading.Thread(target=serve.server("nova", application).serve, daemon=True).start()
    (RUN / "ready").touch()
    while True:  # periodic tasks are off; common.audit_hosts() asks for the one that matters
        time.sleep(0.3)
        if (RUN / "audit").exists():
            if (RUN / "cases.json").exists():
                use_configured_profile(scheduler)
            for compute in computes:
                compute.manager.update_available_resource(context.get_admin_context())
            (RUN / "audit").unlink()


if __name__ == "__main__":
    main()
