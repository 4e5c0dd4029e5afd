//! Follows the references of an expression through variables and outputs, to the resources that its value comes from.
//!
//! A plan lists what an expression refers to, but not the expression itself. It leaves out locals and dynamic blocks.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::plan::{Instance, Module, Plan, Resource, parts};
use crate::intent::document::items_at;

pub enum Reference<'a> {
    Variable(&'a str),
    /// With no `output`, the whole module.
    Module {
        name: &'a str,
        key: Option<&'a str>,
        output: Option<&'a str>,
    },
    Resource {
        address: String,
        key: Option<&'a str>,
    },
    /// `count.index` or `each.key`.
    OwnKey,
    EachValue,
    Local,
    /// Such as `path.module`.
    Constant,
}

/// Where a value may come from.
#[derive(Default)]
pub struct Sources {
    /// Positions in the plan. Of a resource with many instances, the first few stand for all.
    pub instances: BTreeSet<usize>,
    /// It may also come from somewhere that the plan does not show.
    pub is_incomplete: bool,
}

/// An expression, and the resource or module call that it is written in.
struct Written<'a> {
    expression: &'a Value,
    module: Module<'a>,
    block: &'a Value,
    /// The key of the block's instance, and how many instances it has.
    own: Option<(String, usize)>,
    /// It is the block's `for_each`, so only the entry with the instance's own key counts.
    is_for_each: bool,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Reference<'a> {
        match parts(text)[..] {
            [("var", _), (name, _), ..] => Reference::Variable(name),
            [("module", _), (name, key), ref rest @ ..] => {
                Reference::Module { name, key, output: rest.first().map(|(output, _)| *output) }
            }
            [("count", _), ..] | [("each", _), ("key", _)] => Reference::OwnKey,
            [("each", _), ..] => Reference::EachValue,
            [("local", _), ..] => Reference::Local,
            [("path" | "terraform" | "tofu" | "self", _), ..] | [] | [_] => Reference::Constant,
            [("data", _), (kind, _), (name, key), ..] => {
                Reference::Resource { address: format!("data.{kind}.{name}"), key }
            }
            [(kind, _), (name, key), ..] => Reference::Resource { address: format!("{kind}.{name}"), key },
        }
    }
}

/// The references of an expression, or of all expressions in a block.
pub fn references(expression: &Value) -> Vec<Reference<'_>> {
    match expression {
        Value::Array(blocks) => blocks.iter().flat_map(references).collect(),
        // An expression from a .tf.json file has its text as `constant_value` too, so references come first.
        Value::Object(_) if expression["references"][0].is_string() => {
            let listed: Vec<&str> = items_at(expression, "/references").iter().filter_map(Value::as_str).collect();
            // `a.b[0].id` is followed by `a.b[0]` and `a.b`, which add nothing.
            let is_start_of =
                |short: &str, long: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['.', '[']));
            let is_new = |position: &usize| *position == 0 || !is_start_of(listed[*position], listed[position - 1]);
            (0..listed.len()).filter(is_new).map(|position| Reference::parse(listed[position])).collect()
        }
        Value::Object(fields) if fields.contains_key("constant_value") => Vec::new(),
        Value::Object(fields) => fields.values().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Plan<'a> {
    /// `pointer` names the attribute among the block's expressions. `None` if the plan shows no such expression.
    pub fn sources(&self, instance: &'a Instance, pointer: &str) -> Option<Sources> {
        let (block, module) = (self.block(&instance.address), instance.module());
        let expression = block["expressions"].pointer(pointer)?;
        let own = instance.key().zip(self.resource(module, instance.resource()).map(|resource| resource.all.len()));
        let mut pending = vec![Written { expression, module, block, own, is_for_each: false }];
        let (mut sources, mut seen) = (Sources::default(), HashSet::new());
        while let Some(written) = pending.pop() {
            if seen.insert((std::ptr::from_ref(written.expression), written.module, written.own.clone())) {
                self.follow(&written, &mut sources, &mut pending);
            }
        }
        Some(sources)
    }

    fn follow(&self, written: &Written<'a>, sources: &mut Sources, pending: &mut Vec<Written<'a>>) {
        let (all, module) = (references(written.expression), written.module);
        // With any other reference beside the key, as in `group[var.names[count.index]].id`, the index is not known.
        let is_indexed = written.is_for_each || matches!(all[..], [_, Reference::OwnKey] | [Reference::OwnKey, _]);
        // `count.index % 2` looks the same as `count.index`, so a number counts only between resources of equal size.
        let own_key = |instances: usize| {
            let (key, own_instances) = written.own.as_ref().filter(|_| is_indexed)?;
            (key.starts_with('"') || *own_instances == instances).then_some(key.as_str())
        };
        for reference in all {
            match reference {
                Reference::Variable(name) => pending.extend(module.call().map(|(caller, call, key)| {
                    let block = self.block(module.0);
                    let own = key.map(|key| (key.to_owned(), self.modules(caller, call).len()));
                    Written { expression: &block["expressions"][name], module: caller, block, own, is_for_each: false }
                })),
                Reference::Module { name, key, output } => {
                    let modules = self.modules(module, name);
                    let key = key.or(own_key(modules.len()));
                    // A module with no resources only passes values on, and has no instance in the plan.
                    sources.is_incomplete |= modules.is_empty();
                    let has_key = |module: &&Module| key.is_none() || module.call().is_some_and(|call| call.2 == key);
                    for &module in modules.iter().filter(has_key) {
                        let outputs = &self.block(module.0)["module"]["outputs"];
                        let expression = output.map_or(outputs, |output| &outputs[output]);
                        pending.push(Written {
                            expression,
                            module,
                            block: &Value::Null,
                            own: None,
                            is_for_each: false,
                        });
                    }
                }
                Reference::Resource { address, key } => {
                    let Some(Resource { all, by_key }) = self.resource(module, address) else { continue };
                    match key.or(own_key(all.len())).and_then(|key| by_key.get(key)) {
                        Some(&position) => drop(sources.instances.insert(position)),
                        None => {
                            let changing = all.iter().find(|&&position| self.instances[position].is_pending());
                            sources.instances.extend(all.iter().take(2).chain(changing));
                        }
                    }
                }
                Reference::EachValue => pending.push(Written {
                    expression: &written.block["for_each_expression"],
                    own: written.own.clone(),
                    is_for_each: true,
                    ..*written
                }),
                Reference::Local => sources.is_incomplete = true,
                Reference::OwnKey | Reference::Constant => {}
            }
        }
    }

    /// The one instance of this type that the attribute's value comes from.
    pub fn source(&self, instance: &'a Instance, pointer: &str, kind: &str) -> Option<&'a Instance> {
        let sources = self.sources(instance, pointer).filter(|sources| !sources.is_incomplete)?;
        let all = sources.instances.iter().map(|&position| &self.instances[position]);
        // A resource that does not change cannot be why a value is unknown.
        let mut possible = all.filter(|source| source.kind == kind || source.is_pending());
        possible.next().filter(|only| only.kind == kind && possible.next().is_none())
    }
}
