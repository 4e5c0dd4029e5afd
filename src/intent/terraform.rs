//! Terraform's state file, and `terraform show -json` of a state or a plan.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::document::{self, amount_at, items_at, text_at, texts_at};
use super::error::Problem;
use super::export::{Entry, Export, Key, Membership, Resource, Site, Tracker};
use super::juju;
use crate::estate::{CloudKind, Text};
use crate::request::juju::directive;
use crate::request::{Choice, Directive, Requirements};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Terraform state or plan")]
struct Document {
    resources: Option<Vec<Block>>,
    values: Option<Values>,
    prior_state: Option<Box<Document>>,
    resource_changes: Option<Vec<Block>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "the values of a state")]
struct Values {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a module")]
struct Module {
    address: Text,
    resources: Vec<Block>,
    child_modules: Vec<Module>,
}

/// The machines of one resource. Each is cut down as it is read, since the rest holds secrets.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
struct Block {
    instances: Vec<Instance>,
    creates_machine: bool,
}

struct Instance {
    resource: Resource,
    address: String,
    key: Key,
    requirements: Requirements,
    manual_hosts: Vec<Text>,
    site: Site,
    is_deposed: bool,
}

pub fn parse(text: &str, mut export: Export) -> Result<Export, Problem> {
    let mut instances = Vec::new();
    for document in document::decode::<Document>(text)? {
        export.creates_machines |= document.resource_changes.iter().flatten().any(|block| block.creates_machine);
        document.collect(&mut instances);
    }
    let mut seen = HashSet::new();
    instances.retain(|instance| seen.insert((instance.address.clone(), instance.key.clone(), instance.is_deposed)));

    let sizes = instances.iter().filter_map(Instance::group).counts();
    let entry = |instance: Instance| {
        let group = instance.group().filter(|group| sizes[group] > 1);
        let groups = group.map(|name| Membership { name, control_plane: false }).into_iter().collect();
        let Instance { resource, address, key, requirements, manual_hosts, site, is_deposed } = instance;
        let cloud = match resource {
            Resource::MaasInstance | Resource::MaasVm => Some(CloudKind::Maas),
            Resource::Server => Some(CloudKind::OpenStack),
            Resource::JujuMachine => None,
        };
        let entry = Entry::new(Tracker::Terraform { address: address.into(), resource }, key, cloud);
        let requirements = (!is_deposed && manual_hosts.is_empty()).then(|| Arc::new(requirements));
        let site = Some(Box::new(site));
        Arc::new(Entry { requirements, groups, manual_hosts, site, is_deposed, is_leaving: is_deposed, ..entry })
    };
    export.entries = instances.into_iter().map(entry).collect();
    Ok(export)
}

impl Document {
    /// A plan's changes come first: they know more than its prior state.
    fn collect(self, instances: &mut Vec<Instance>) {
        instances.extend(
            self.resource_changes.into_iter().chain(self.resources).flatten().flat_map(|block| block.instances),
        );
        if let Some(values) = self.values {
            values.root_module.collect(instances);
        }
        if let Some(prior) = self.prior_state {
            prior.collect(instances);
        }
    }
}

impl Module {
    fn collect(self, instances: &mut Vec<Instance>) {
        for mut instance in self.resources.into_iter().flat_map(|block| block.instances) {
            // Terraform 0.12 left the module out of a resource's address.
            if !instance.address.starts_with(self.address.as_str()) {
                instance.address = format!("{}.{}", self.address, instance.address);
            }
            instances.push(instance);
        }
        for module in self.child_modules {
            module.collect(instances);
        }
    }
}

impl From<Value> for Block {
    fn from(block: Value) -> Block {
        let Some(resource) = block["type"].as_str().and_then(resource).filter(|_| block["mode"] != "data") else {
            return Block::default();
        };
        let parts = || ["module", "type", "name"].iter().filter_map(|part| block[part].as_str()).collect::<Vec<_>>();
        let base = block["address"].as_str().map_or_else(|| parts().join("."), str::to_owned);
        // `object` has the index and says whether it is deposed. Each format has its own names for those.
        let instance = |object: &Value, values: &Value| {
            let index = object.get("index_key").unwrap_or(&object["index"]);
            let is_deposed = ["/deposed", "/deposed_key"].iter().any(|key| text_at(object, key).is_some());
            let zone = text_at(values, "/availability_zone").or(text_at(values, "/zone"));
            let site = Site { provider: text_at(&block, "/provider"), region: text_at(values, "/region"), zone };
            let address =
                if index.is_null() || base.ends_with(']') { base.clone() } else { format!("{base}[{index}]") };
            let (key, requirements) = (key(resource, values)?, requirements(resource, values));
            Some(Instance {
                resource,
                address,
                key,
                requirements,
                manual_hosts: manual_hosts(values),
                site,
                is_deposed,
            })
        };

        let (before, after) = (&block["change"]["before"], &block["change"]["after"]);
        let mut changed = instance(&block, before);
        // A refresh overwrites `availability_zone`, so it shows the request only where a plan would change it back.
        let configured = text_at(after, "/availability_zone").filter(|zone| before["availability_zone"] != **zone);
        if let (Some(changed), Some(zone)) = (&mut changed, configured) {
            changed.requirements.zones = vec![zone];
        }
        let stored = items_at(&block, "/instances").iter().map(|one| instance(one, &one["attributes"]));
        let instances = stored.chain([instance(&block, &block["values"]), changed]).flatten().collect();
        Block { instances, creates_machine: block["change"]["actions"][0] == "create" }
    }
}

impl Instance {
    /// The resource that `count` or `for_each` made it from.
    fn group(&self) -> Option<Text> {
        Some(self.address.strip_suffix(']').filter(|_| !self.is_deposed)?.rsplit_once('[')?.0.into())
    }
}

pub fn resource(kind: &str) -> Option<Resource> {
    match kind {
        "maas_instance" => Some(Resource::MaasInstance),
        "maas_vm_host_machine" => Some(Resource::MaasVm),
        "juju_machine" => Some(Resource::JujuMachine),
        "openstack_compute_instance_v2" => Some(Resource::Server),
        _ => None,
    }
}

pub fn key(resource: Resource, values: &Value) -> Option<Key> {
    let text = |pointer| text_at(values, pointer);
    if resource != Resource::JujuMachine {
        return text("/id").map(Key::Id);
    }
    let number = text("/machine_id");
    // The cloud does not list containers.
    if number.as_ref().is_some_and(|number| number.contains('/')) {
        return None;
    }
    match text("/instance_id").and_then(|id| juju::instance_id(&id)) {
        Some(id) => Some(Key::Id(id)),
        None => Some(Key::Number {
            model: juju::plain_model(&text("/model_uuid").or(text("/model"))?).into(),
            number: number?,
        }),
    }
}

/// The names and addresses of a `juju_machine` that was added over SSH.
fn manual_hosts(values: &Value) -> Vec<Text> {
    let by_id = text_at(values, "/instance_id").and_then(|id| juju::manual_host(&id));
    let by_address = text_at(values, "/ssh_address").map(|address| juju::without_user(&address));
    let hostname = text_at(values, "/hostname").filter(|_| by_id.is_some() || by_address.is_some());
    [by_id, by_address, hostname].into_iter().flatten().filter_map(Text::filled).collect()
}

/// The top-level `zone`, `pool` and `availability_zone` are what Terraform found, and are never read as a request.
pub fn requirements(resource: Resource, values: &Value) -> Requirements {
    let text = |pointer| text_at(values, pointer);
    match resource {
        Resource::MaasInstance => allocation(&values["allocate_params"][0]),
        Resource::MaasVm => Requirements {
            cores: amount_at(values, "/cores"),
            mem_mib: amount_at(values, "/memory"),
            ..Requirements::default()
        },
        Resource::JujuMachine => {
            let mut requirements = juju::requirements(&text("/constraints").unwrap_or_default());
            requirements.directives.extend(text("/placement").and_then(|placement| directive(&placement).ok()));
            // Juju sends no zone along with a named machine.
            if matches!(requirements.directives[..], [Directive::Hostname(_) | Directive::SystemId(_)]) {
                requirements.zones.clear();
            }
            requirements
        }
        Resource::Server => {
            let hints = text("/availability_zone_hints").unwrap_or_default();
            let mut parts = hints.split(':').map(|part| Text::from(part).filled());
            let (zone, forced) = (parts.next().flatten(), parts.flatten().next());
            let on = |host, forced| Directive::ComputeHost { zone: zone.clone(), host, forced };
            let host = forced.map(|host| on(host, true)).or(text("/hypervisor_hostname").map(|host| on(host, false)));
            Requirements {
                directives: host.into_iter().collect(),
                zones: zone.into_iter().collect(),
                flavor: text("/flavor_name"),
                group: text("/scheduler_hints/0/group"),
                ..Requirements::default()
            }
        }
    }
}

fn allocation(params: &Value) -> Requirements {
    let text = |pointer| text_at(params, pointer);
    let named = text("/system_id").map(Directive::SystemId).or(text("/hostname").map(Directive::Hostname));
    Requirements {
        directives: named.into_iter().collect(),
        zones: text("/zone").into_iter().collect(),
        pools: Choice::of(text("/pool")),
        tags: Choice::of(texts_at(params, "/tags")),
        cores: amount_at(params, "/min_cpu_count"),
        mem_mib: amount_at(params, "/min_memory"),
        ..Requirements::default()
    }
}
