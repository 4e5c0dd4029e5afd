//! The parts of a plan, indexed by module and resource. It holds secrets, and lives only while the steps are made.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use crate::intent::document::items_at;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Terraform plan")]
pub struct Document {
    pub errored: bool,
    pub deferred_changes: Option<Vec<serde::de::IgnoredAny>>,
    pub resource_changes: Option<Vec<Instance>>,
    pub prior_state: Value,
    pub configuration: Value,
    pub variables: Value,
}

/// One instance of a resource, and what the plan does with it.
#[derive(Deserialize)]
#[serde(expecting = "a resource change")]
pub struct Instance {
    pub address: String,
    #[serde(default)]
    module_address: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    name: String,
    #[serde(default)]
    pub index: Value,
    pub deposed: Option<String>,
    pub change: Change,
}

#[derive(Deserialize)]
#[serde(expecting = "a change")]
pub struct Change {
    actions: Vec<String>,
    #[serde(default)]
    pub before: Value,
    #[serde(default)]
    pub after: Value,
    #[serde(default)]
    pub after_unknown: Value,
    #[serde(default)]
    pub after_sensitive: Value,
}

/// The address of a module instance, such as `module.db["east"]`. It is empty for the root module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Module<'a>(pub &'a str);

pub struct Plan<'a> {
    pub instances: &'a [Instance],
    pub document: &'a Document,
    /// By module instance, then by the resource's address inside it.
    resources: HashMap<(Module<'a>, String), Resource>,
    /// The instances of each module call that hold a resource, by the calling module and the call's name.
    calls: HashMap<(Module<'a>, &'a str), Vec<Module<'a>>>,
    /// By the address without keys.
    blocks: HashMap<String, &'a Value>,
    by_kind: HashMap<&'a str, Vec<usize>>,
    by_id: HashMap<&'a str, &'a Instance>,
}

/// The instances of one resource, as positions in the plan.
#[derive(Default)]
pub struct Resource {
    pub all: Vec<usize>,
    /// By the key as an address has it: `0`, or `"blue"`.
    pub by_key: HashMap<String, usize>,
}

/// The parts of an address between its dots, each as a name and the key in its brackets.
pub fn parts(address: &str) -> Vec<(&str, Option<&str>)> {
    let (mut in_quotes, mut is_escaped) = (false, false);
    let is_separator = move |c: char| {
        in_quotes ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == '.' && !in_quotes
    };
    let parts = address.split(is_separator).filter(|part| !part.is_empty());
    parts.map(|part| part.split_once('[').map_or((part, None), |(name, key)| (name, key.strip_suffix(']')))).collect()
}

/// The address as the configuration and the state's dependencies have it.
pub fn without_keys(address: &str) -> String {
    parts(address).iter().map(|(name, _)| *name).collect::<Vec<_>>().join(".")
}

impl<'a> Module<'a> {
    /// The calling module, the call's name and this instance's key.
    pub fn call(self) -> Option<(Module<'a>, &'a str, Option<&'a str>)> {
        let (name, key) = parts(self.0).pop()?;
        let last = "module.".len() + name.len() + key.map_or(0, |key| key.len() + 2);
        let caller = self.0.get(..self.0.len().checked_sub(last)?)?;
        Some((Module(caller.trim_end_matches('.')), name, key))
    }
}

impl Instance {
    pub fn module(&self) -> Module<'_> {
        Module(&self.module_address)
    }

    pub fn is_data(&self) -> bool {
        self.mode == "data"
    }

    /// Its resource's address inside the module.
    pub fn resource(&self) -> String {
        format!("{}{}.{}", if self.is_data() { "data." } else { "" }, self.kind, self.name)
    }

    pub fn key(&self) -> Option<String> {
        (!self.index.is_null()).then(|| self.index.to_string())
    }

    /// Its address without its own key.
    pub fn set(&self) -> String {
        format!("{}.{}", self.module_address, self.resource()).trim_start_matches('.').to_owned()
    }

    pub fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|own| own == action)
    }

    /// Whether it gets new values during the apply.
    pub fn is_pending(&self) -> bool {
        self.does("create") || self.does("update") || self.does("read")
    }

    pub fn creates_before_deleting(&self) -> bool {
        self.change.actions == ["create", "delete"]
    }

    pub fn deletes_before_creating(&self) -> bool {
        self.change.actions == ["delete", "create"]
    }
}

impl<'a> Plan<'a> {
    pub fn new(document: &'a Document) -> Plan<'a> {
        let instances = document.resource_changes.as_deref().unwrap_or_default();
        let (resources, calls, blocks, by_kind, by_id) = Default::default();
        let mut plan = Plan { instances, document, resources, calls, blocks, by_kind, by_id };
        let mut seen = HashSet::new();
        for (position, instance) in instances.iter().enumerate().filter(|(_, it)| !it.change.after.is_null()) {
            let resource = plan.resources.entry((instance.module(), instance.resource())).or_default();
            resource.all.push(position);
            resource.by_key.extend(instance.key().map(|key| (key, position)));
            plan.by_kind.entry(&instance.kind).or_default().push(position);
            plan.by_id.extend(instance.change.after["id"].as_str().map(|id| (id, instance)));
            let mut module = instance.module();
            while let Some((caller, name, _)) = module.call().filter(|_| seen.insert(module)) {
                plan.calls.entry((caller, name)).or_default().push(module);
                module = caller;
            }
        }
        plan.index_blocks("", &document.configuration["root_module"]);
        plan
    }

    fn index_blocks(&mut self, prefix: &str, module: &'a Value) {
        for block in items_at(module, "/resources") {
            self.blocks.insert(format!("{prefix}{}", block["address"].as_str().unwrap_or_default()), block);
        }
        for (name, call) in module["module_calls"].as_object().into_iter().flatten() {
            self.blocks.insert(format!("{prefix}module.{name}"), call);
            self.index_blocks(&format!("{prefix}module.{name}."), &call["module"]);
        }
    }

    /// The configuration of the resource or the module call at this address.
    pub fn block(&self, address: &str) -> &'a Value {
        self.blocks.get(&without_keys(address)).copied().unwrap_or(&Value::Null)
    }

    /// Only the instances that exist after the apply.
    pub fn resource(&self, module: Module<'a>, address: String) -> Option<&Resource> {
        self.resources.get(&(module, address))
    }

    pub fn modules(&self, caller: Module<'a>, name: &'a str) -> &[Module<'a>] {
        self.calls.get(&(caller, name)).map_or(&[], Vec::as_slice)
    }

    pub fn with_id(&self, id: &str) -> Option<&'a Instance> {
        self.by_id.get(id).copied()
    }

    /// The instances of this type that exist after the apply.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &'a Instance> {
        self.by_kind.get(kind).into_iter().flatten().map(|&position| &self.instances[position])
    }
}
