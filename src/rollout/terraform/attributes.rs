//! The values that a plan gives one instance, and those that it does not give.

use serde_json::Value;

use super::plan::{Instance, Plan};
use super::references::{Reference, references};
use crate::estate::Text;
use crate::intent::document::text_at;
use crate::rollout::steps::Unknown;

pub struct Attributes<'a, 'p> {
    pub plan: &'p Plan<'a>,
    pub instance: &'a Instance,
    /// The values after the apply, without the sensitive ones.
    pub values: Value,
    pub unknowns: Vec<Unknown>,
}

/// Whether the marks have a `true` at the pointer, above it or below it.
fn is_marked(marks: &Value, pointer: &str) -> bool {
    fn holds_true(marks: &Value) -> bool {
        match marks {
            Value::Array(items) => items.iter().any(holds_true),
            Value::Object(fields) => fields.values().any(holds_true),
            other => *other == true,
        }
    }
    let mut above = pointer.match_indices('/').map(|(end, _)| &pointer[..end]);
    marks.pointer(pointer).is_some_and(holds_true)
        || above.any(|start| marks.pointer(start) == Some(&Value::Bool(true)))
}

fn without_sensitive(value: &Value, marks: &Value) -> Value {
    match (value, marks) {
        (_, Value::Bool(true)) => Value::Null,
        (Value::Array(items), Value::Array(_)) => {
            (0..).zip(items).map(|(at, item)| without_sensitive(item, &marks[at])).collect()
        }
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().map(|(name, field)| (name.clone(), without_sensitive(field, &marks[name]))).collect()
        }
        _ => value.clone(),
    }
}

/// `/scheduler_hints/0/group` as `scheduler_hints.group`.
fn attribute_name(pointer: &str) -> Text {
    let names: Vec<_> = pointer.split('/').filter(|part| !part.bytes().all(|c| c.is_ascii_digit())).collect();
    names.join(".").into()
}

impl<'a, 'p> Attributes<'a, 'p> {
    pub fn of(plan: &'p Plan<'a>, instance: &'a Instance) -> Self {
        let values = without_sensitive(&instance.change.after, &instance.change.after_sensitive);
        Attributes { plan, instance, values, unknowns: Vec::new() }
    }

    pub fn text(&self, pointer: &str) -> Option<Text> {
        text_at(&self.values, pointer)
    }

    pub fn is_unknown(&self, pointer: &str) -> bool {
        is_marked(&self.instance.change.after_unknown, pointer)
    }

    /// Notes each of these attributes whose value is unknown or sensitive.
    pub fn need(&mut self, pointers: &[&str]) {
        for pointer in pointers {
            if self.is_unknown(pointer) {
                self.note(Unknown::UntilApply { attribute: attribute_name(pointer) });
            } else if is_marked(&self.instance.change.after_sensitive, pointer) {
                self.note(Unknown::Sensitive { attribute: attribute_name(pointer) });
            }
        }
    }

    /// Like `need`, for attributes that the provider fills in when they are not set. The plan shows those as unknown too.
    pub fn need_if_set(&mut self, pointers: &[&str]) {
        for pointer in pointers {
            if !self.is_unknown(pointer) || self.is_set_later(pointer) {
                self.need(&[pointer]);
            }
        }
    }

    /// Whether the attribute is unknown because of its expression. An expression may also give null, which sets nothing.
    pub fn is_set_later(&self, pointer: &str) -> bool {
        let is_pending = |position: &usize| self.plan.instances[*position].is_pending();
        self.is_unknown(pointer)
            && match self.plan.sources(self.instance, pointer) {
                Some(sources) => sources.is_incomplete || sources.instances.iter().any(is_pending),
                None => self.plan.block(&self.instance.address).is_null(),
            }
    }

    /// The resource of this type that will give the attribute its value.
    pub fn awaited(&self, pointer: &str, kind: &str) -> Option<&'a Instance> {
        self.is_unknown(pointer).then(|| self.plan.source(self.instance, pointer, kind))?
    }

    pub fn note(&mut self, unknown: Unknown) {
        if !self.unknowns.contains(&unknown) {
            self.unknowns.push(unknown);
        }
    }

    pub fn note_change_of(&mut self, resource: Option<&Instance>) {
        if let Some(resource) = resource {
            self.note(Unknown::ChangedByPlan { resource: resource.address.as_str().into() });
        }
    }

    /// The first of these settings that the instance's provider has.
    pub fn provider_setting(&mut self, names: &[&str]) -> Option<Text> {
        let document = self.plan.document;
        let providers = &document.configuration["provider_config"];
        let key = self.plan.block(&self.instance.address)["provider_config_key"].as_str()?;
        // Before version 1.2, Terraform put the module's name before a provider that the module only inherits.
        let provider = providers.get(key).or_else(|| providers.get(key.rsplit(':').next()?))?;
        names.iter().find_map(|&name| {
            let expression = provider["expressions"].get(name)?;
            let value = match references(expression)[..] {
                [] => expression.get("constant_value"),
                [Reference::Variable(variable)] if provider["module_address"].is_null() => {
                    let is_secret = document.configuration["root_module"]["variables"][variable]["sensitive"] == true;
                    let path = expression["references"][0].as_str()?.strip_prefix("var.")?.strip_prefix(variable)?;
                    document.variables[variable]["value"].pointer(&path.replace('.', "/")).filter(|_| !is_secret)
                }
                _ => None,
            };
            if value.is_none() {
                self.note(Unknown::ProviderSetting { setting: name.into() });
            }
            text_at(value?, "")
        })
    }
}
