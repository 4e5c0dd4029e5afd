"""Draw the hosts from the seed and write plan.json and every service's configuration."""

import argparse
import json
import random
import socket
import sys
import uuid
from collections.abc import Mapping

import extras
from common import PASSWORD, PORT_OFFSET, RUN, Json, database_url, endpoint, merged, plan

RACKS = ["rack-a", "rack-b", "rack-c"]
STOCK_FILTERS = [
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
]
SCHEDULERS = {
    "stock": {"enabled_filters": STOCK_FILTERS, "prefilters": False},
    "filters": {
        "enabled_filters": STOCK_FILTERS + ["AggregateInstanceExtraSpecsFilter", "AggregateMultiTenancyIsolation"],
        "prefilters": False,
    },
    "prefilters": {"enabled_filters": STOCK_FILTERS + ["AggregateInstanceExtraSpecsFilter"], "prefilters": True},
}
SEEDING_PROFILE = "filters"  # the planted cases assume it


def scheduler_options(profile: str) -> dict[str, dict[str, object]]:
    """The nova.conf options that make up a profile, by section."""
    settings = SCHEDULERS[profile]
    options = {
        "filter_scheduler": {"enabled_filters": ",".join(settings["enabled_filters"])},
        "scheduler": {
            "limit_tenants_to_placement_aggregate": settings["prefilters"],
            "enable_isolated_aggregate_filtering": settings["prefilters"],
        },
    }
    return merged(options, extras.scheduler_options(profile, settings["enabled_filters"]) if plan()["extras"] else {})


def seeding_options() -> dict[str, dict[str, object]]:
    """These replace nova.conf's options during the seeding, so that a seed gives one estate under every profile."""
    no_obstacles = {
        "filter_scheduler": {"max_io_ops_per_host": 1000},
        # The planted migrations must work whichever hypervisor versions the seed gave their hosts.
        "workarounds": {"skip_hypervisor_version_check_on_lm": True},
    }
    return merged(scheduler_options(SEEDING_PROFILE), no_obstacles)


def draw_hosts(count: int, rng: random.Random) -> list[Json]:
    """Hosts with a zone, aggregates and traits. `role` marks those that seed.py builds a case on."""
    zoneless = max(2, count // 8)
    hosts = []
    for i in range(count):
        zone = RACKS[i % 3] if i < count - zoneless else None
        name = f"cmp-{zone[-1] if zone else 'x'}{sum(h['zone'] == zone for h in hosts) + 1:02}"
        vcpus = rng.choice([16, 24, 32, 48, 64])
        hosts.append(
            {
                "name": name,
                "node": f"{name}.lab.example",
                "uuid": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
                "zone": zone,
                "role": None,
                "aggregates": ["general"],
                "traits": [],
                "fpga": 0,
                "vgpu": [],
                "hypervisor_version": rng.choice([8002002, 8002002, 9000000]),
                "VCPU": {
                    "total": vcpus,
                    "reserved": rng.choice([0, 2, 4]),
                    "allocation_ratio": rng.choice([1.5, 2.0, 4.0, 4.0]),
                },
                "MEMORY_MB": {
                    "total": vcpus * rng.choice([2, 4, 6]) * 1024,
                    "reserved": rng.choice([512, 4096, 8192]),
                    "allocation_ratio": rng.choice([1.0, 1.0, 1.5]),
                },
                "DISK_GB": {
                    "total": rng.choice([600, 900, 1800, 3600]),
                    "reserved": rng.choice([0, 20, 50]),
                    "allocation_ratio": rng.choice([1.0, 1.0, 1.25]),
                },
            }
        )

    def take(zone: str | None, role: str) -> Json:
        host = rng.choice([h for h in hosts if h["zone"] == zone and not h["role"]])
        host["role"] = role
        return host

    one, two, three = rng.sample(RACKS, 3)  # the third rack has no GPUs
    take(one, "gpu").update(aggregates=["gpu"], traits=["CUSTOM_GPU"], vgpu=[4, 4])
    take(two, "gpu2").update(aggregates=["gpu", "fast-ssd"], traits=["CUSTOM_GPU"], vgpu=[2])
    take(two, "tenant").update(aggregates=["tenant-research"])
    take(three, "tenant2").update(aggregates=["tenant-research", "fast-ssd"])
    take(one, "home").update(aggregates=["general", "fast-ssd"], traits=["HW_CPU_X86_AVX512F"], fpga=2)
    take(two, "away")
    take(three, "drifted")
    take(one, "disabled")
    take(three, "down")
    take(None, "unpooled").update(aggregates=[])
    take(rng.choice([h["zone"] for h in hosts if h["zone"] and not h["role"]]), "full").update(
        VCPU={"total": 8, "reserved": 0, "allocation_ratio": 1.0}
    )
    for host in hosts:
        if host["role"] in ("home", "away", "drifted"):  # room for the planted servers
            host["VCPU"]["allocation_ratio"] = 4.0
            host["MEMORY_MB"]["total"] = max(host["MEMORY_MB"]["total"], 65536)
        if not host["role"]:
            host["aggregates"] += ["fast-ssd"] * (rng.random() < 0.4)
            host["traits"] += ["HW_CPU_X86_AVX512F"] * (rng.random() < 0.5)
    return hosts


def write_ini(name: str, sections: Mapping[str, Mapping[str, object]]) -> None:
    """A list repeats its option, and `None` leaves it out."""
    lines = []
    for section, options in sections.items():
        lines.append(f"[{section}]")
        for key, value in options.items():
            lines += [f"{key} = {one}" for one in (value if isinstance(value, list) else [value]) if one is not None]
        lines.append("")
    (RUN / "etc" / name).write_text("\n".join(lines))


def write_configs() -> None:
    login = {
        "auth_type": "password",
        "auth_url": endpoint("keystone"),
        "username": "service",
        "password": PASSWORD,
        "project_name": "service",
        "user_domain_name": "Default",
        "project_domain_name": "Default",
    }
    authtoken = {**login, "www_authenticate_uri": endpoint("keystone"), "service_token_roles_required": True}
    keys = {"key_repository": RUN / "etc/fernet"}
    write_ini(
        "keystone.conf",
        {
            "DEFAULT": {"transport_url": "fake://lab/"},
            "database": {"connection": database_url("keystone")},
            "cache": {"enabled": True, "backend": "oslo_cache.dict"},
            "identity": {"password_hash_rounds": 4},
            "fernet_tokens": keys,
            "fernet_receipts": keys,
            "credential": keys,
        },
    )
    write_ini(
        "placement.conf",
        {"placement_database": {"connection": database_url("placement")}, "keystone_authtoken": authtoken},
    )
    for name in ("glance.conf", "glance-api.conf"):
        write_ini(
            name,
            {
                "DEFAULT": {
                    "enabled_backends": "file:file",
                    "enabled_import_methods": "[]",
                    "transport_url": "fake://lab/",
                    "worker_self_reference_url": endpoint("glance"),
                    "image_cache_dir": RUN / "images/cache",
                },
                "database": {"connection": database_url("glance")},
                "image_format": {"require_image_format_match": False},  # the images hold only zeros
                "glance_store": {"default_backend": "file"},
                "file": {"filesystem_store_datadir": RUN / "images"},
                "os_glance_staging_store": {"filesystem_store_datadir": RUN / "images/staging"},
                "os_glance_tasks_store": {"filesystem_store_datadir": RUN / "images/tasks"},
                "paste_deploy": {"flavor": "keystone", "config_file": f"{sys.prefix}/etc/glance/glance-api-paste.ini"},
                "keystone_authtoken": authtoken,
            },
        )
    heartbeat = 10 if len(plan()["hosts"]) <= 40 else 120
    nova = {
        "DEFAULT": {
            "host": "controller",
            "my_ip": "127.0.0.1",
            "transport_url": "fake://lab/",
            "state_path": RUN / "nova",
            "compute_driver": "lab.LabDriver",
            "reserved_host_memory_mb": 0,  # per host instead: see nova_all.py
            "report_interval": heartbeat,
            "service_down_time": heartbeat * 6,
            "default_thread_pool_size": 30,
            "cell_worker_thread_pool_size": 10,
            "executor_thread_pool_size": 6,
        },
        "api_database": {"connection": database_url("nova_api")},
        "database": {"connection": database_url("nova_cell1")},
        "oslo_concurrency": {"lock_path": RUN / "nova"},
        "oslo_messaging_notifications": {"driver": "noop"},
        "quota": {"driver": "nova.quota.NoopQuotaDriver"},
        "vnc": {"enabled": False},
        # Lets a forced live migration break a server group's policy.
        "workarounds": {"disable_group_policy_check_upcall": True},
        # With tracking on, the scheduler's view of group members lags until a periodic task repairs it.
        "filter_scheduler": {"track_instance_changes": False},
        "keystone_authtoken": authtoken,
        "placement": login,
        "neutron": login,
    }
    scheduling = scheduler_options(plan()["scheduler"]["profile"])
    write_ini("nova.conf", merged(nova, scheduling, extras.nova_options() if plan()["extras"] else {}))


def write_plan(contents: Json, profile: str) -> None:
    contents = {**contents, "scheduler": {"profile": profile, **SCHEDULERS[profile]}}
    (RUN / "plan.json").write_text(json.dumps(contents, indent=1))
    plan.cache_clear()
    write_configs()


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab up")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--hosts", type=int, default=16)
    parser.add_argument("--servers", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scheduler", choices=SCHEDULERS, default="filters")
    parser.add_argument("--extras", action="store_true")
    args = parser.parse_args()
    if args.hosts < 12:
        parser.error("the estate needs at least 12 hosts")
    for offset in PORT_OFFSET.values():
        try:
            socket.create_server(("127.0.0.1", args.port + offset)).close()
        except OSError:
            parser.error(f"port {args.port + offset} is taken; set LAB_PORT")
    rng = random.Random(args.seed)
    hosts = draw_hosts(args.hosts, rng)
    if args.extras:
        extras.add_hosts(hosts, RACKS, rng)
    contents = {"port": args.port, "seed": args.seed, "servers": args.servers, "extras": args.extras, "hosts": hosts}
    write_plan(contents, args.scheduler)


if __name__ == "__main__":
    main()
