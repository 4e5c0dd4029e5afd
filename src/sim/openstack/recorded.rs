//! A state rebuilt from a real OpenStack's replies.

use std::sync::Arc;

use serde_json::Value;

use super::{Aggregate, Flavor, Group, Host, Migration, OpenStackState, Project, Provider, Server};
use crate::sim::exchange::{fields, items, maybe_text, number, text, text_fields, texts};

struct Recording<'a>(&'a [Value]);

impl OpenStackState {
    /// From recorded exchanges, each with a `name` and its `body` as JSON.
    pub fn recorded(rows: &[Value]) -> OpenStackState {
        let recording = Recording(rows);
        let project = |row: &Value| Project { id: text(&row["id"]), name: text(&row["name"]), ..Project::default() };
        let flavors: Vec<_> = recording.list("nova/flavors", "flavors").map(flavor).map(Arc::new).collect();
        let hosts =
            (1..).zip(recording.list("nova/hypervisors", "hypervisors")).map(|(at, row)| recording.host(at, row));
        let servers = recording.list("nova/servers-changes-since", "servers").rev();
        OpenStackState {
            projects: recording.list("keystone/projects", "projects").map(project).collect(),
            hosts: hosts.map(|host| (host.name.clone(), host)).collect(),
            aggregates: recording.list("nova/aggregates", "aggregates").map(aggregate).collect(),
            servers: servers.map(|row| server(row, &flavors)).collect(),
            groups: recording.list("nova/server-groups", "server_groups").map(group).collect(),
            migrations: recording.list("nova/migrations", "migrations").rev().map(migration).collect(),
            flavors,
            last_number: rows.len(),
            ..OpenStackState::default()
        }
    }
}

impl<'a> Recording<'a> {
    fn body(&self, name: &str) -> &'a Value {
        self.0.iter().find(|row| row["name"] == name).map_or(&Value::Null, |row| &row["body"])
    }

    fn list(&self, name: &str, key: &str) -> impl DoubleEndedIterator<Item = &'a Value> + use<'a> {
        items(&self.body(name)[key])
    }

    fn host(&self, position: usize, row: &Value) -> Host {
        let providers = self.list("placement/resource-providers", "resource_providers");
        let (mut root, mut children) = (Provider::default(), Vec::new());
        for listed in providers.filter(|provider| provider["root_provider_uuid"] == row["id"]) {
            if listed["uuid"] == row["id"] {
                root = self.provider(listed);
            } else {
                children.push(self.provider(listed));
            }
        }
        Host {
            name: text(&row["service"]["host"]),
            service_id: text(&row["service"]["id"]),
            number: position,
            disabled_reason: (row["status"] == "disabled").then(|| text(&row["service"]["disabled_reason"])),
            down: row["state"] == "down",
            is_fenced: self
                .list("nova/services", "services")
                .any(|it| it["host"] == row["service"]["host"] && it["forced_down"] == true),
            hypervisor_type: text(&row["hypervisor_type"]),
            hypervisor_version: number(&row["hypervisor_version"]),
            root,
            children,
            ..Host::default()
        }
    }

    fn provider(&self, row: &Value) -> Provider {
        let name = text(&row["name"]);
        let part = |part: &str| &self.body(&format!("placement/providers/{name}/{part}"))[part];
        let amounts =
            |held: &Value| fields(&held["resources"]).map(|(class, it)| (class.clone(), number(it))).collect();
        Provider {
            uuid: text(&row["uuid"]),
            generation: number(&row["generation"]),
            traits: texts(part("traits")),
            inventories: serde_json::from_value(part("inventories").clone()).unwrap_or_default(),
            allocations: fields(part("allocations"))
                .map(|(consumer, held)| (consumer.clone(), amounts(held)))
                .collect(),
            name,
        }
    }
}

fn aggregate(row: &Value) -> Aggregate {
    let (uuid, name) = (text(&row["uuid"]), text(&row["name"]));
    Aggregate { uuid, name, hosts: texts(&row["hosts"]), metadata: text_fields(&row["metadata"]) }
}

/// From the flavor list, or as embedded in a server.
fn flavor(row: &Value) -> Flavor {
    let either = |listed: &str, embedded: &str| row.get(listed).unwrap_or(&row[embedded]);
    Flavor {
        id: text(&row["id"]),
        name: text(either("name", "original_name")),
        vcpus: number(&row["vcpus"]),
        ram_mib: number(&row["ram"]),
        root_gb: number(&row["disk"]),
        ephemeral_gb: number(either("OS-FLV-EXT-DATA:ephemeral", "ephemeral")),
        swap_mib: number(&row["swap"]),
        specs: text_fields(&row["extra_specs"]),
        projects: (row["os-flavor-access:is_public"] == false).then(Vec::new),
    }
}

fn server(row: &Value, flavors: &[Arc<Flavor>]) -> Server {
    let mut flavor = flavor(&row["flavor"]);
    flavor.id.extend(flavors.iter().find(|listed| listed.name == flavor.name).map(|listed| listed.id.as_str()));
    Server {
        id: text(&row["id"]),
        name: text(&row["name"]),
        project: text(&row["tenant_id"]),
        flavor: Arc::new(flavor),
        host: maybe_text(&row["OS-EXT-SRV-ATTR:host"]),
        pinned_zone: maybe_text(&row["pinned_availability_zone"]),
        status: text(&row["status"]),
        task: maybe_text(&row["OS-EXT-STS:task_state"]),
        fault: maybe_text(&row["fault"]["message"]),
        locked: row["locked"] == true,
        lock_reason: maybe_text(&row["locked_reason"]),
        metadata: text_fields(&row["metadata"]),
        tags: texts(&row["tags"]),
        created: text(&row["created"]).parse().unwrap_or_default(),
        updated: text(&row["updated"]).parse().unwrap_or_default(),
        ..Server::default()
    }
}

fn group(row: &Value) -> Group {
    Group {
        id: text(&row["id"]),
        name: text(&row["name"]),
        project: text(&row["project_id"]),
        policy: text(&row["policy"]),
        max_per_host: row["rules"]["max_server_per_host"].as_u64(),
        members: texts(&row["members"]),
    }
}

fn migration(row: &Value) -> Migration {
    Migration {
        uuid: text(&row["uuid"]),
        server: text(&row["instance_uuid"]),
        from: text(&row["source_compute"]),
        to: text(&row["dest_compute"]),
        status: text(&row["status"]),
        kind: text(&row["migration_type"]),
        time: format!("{}Z", text(&row["created_at"])).parse().unwrap_or_default(),
    }
}
