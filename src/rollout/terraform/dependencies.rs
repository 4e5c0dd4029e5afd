//! Which steps of a plan wait for which.
//!
//! Only the waits that are certain are kept. One that is left out makes the planner try more orders than Terraform
//! would use, which can turn an answer into `unknown` but cannot make it wrong.

use std::collections::HashMap;

use serde_json::Value;

use super::plan::{Module, Plan, without_keys};
use super::references::{Reference, references};
use crate::intent::document::items_at;
use crate::rollout::steps::{Action, Step};

/// The steps of one instance, by their positions.
#[derive(Clone, Default)]
pub struct InstanceSteps {
    /// Its creates and resizes.
    pub changes: Vec<usize>,
    pub removal: Option<usize>,
}

/// A moment of the apply that steps can wait for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Moment<'a> {
    /// Everything that this resource refers to is ready.
    Start(Module<'a>, String),
    /// This instance has its new values.
    Instance(usize),
    Resource(Module<'a>, String),
    /// What the call's `depends_on`, `count` and `for_each` refer to is ready.
    ModuleStart(Module<'a>),
    ModuleEnd(Module<'a>),
    Variable(Module<'a>, &'a str),
    Output(Module<'a>, &'a str),
    /// Every instance that depended on this resource in the state is deleted. The address has no keys.
    DependentsDeleted(String),
    /// The same, for only those that are deleted before their replacement is created.
    DependentsDeletedFirst(String),
    /// Every instance that depended on this resource is created or updated.
    DependentsChanged(String),
}

struct Graph<'a, 'p> {
    plan: &'p Plan<'a>,
    of_instance: &'p [InstanceSteps],
    steps: &'p mut Vec<Step>,
    /// The position of each moment's wait step.
    waits: HashMap<Moment<'a>, usize>,
    /// The moments whose own waits are still to be found.
    pending: Vec<Moment<'a>>,
}

/// Fills in every step's `after`, and adds wait steps. The steps are then in no useful order.
pub fn connect(plan: &Plan, of_instance: &[InstanceSteps], steps: &mut Vec<Step>) {
    let mut graph = Graph { plan, of_instance, steps, waits: HashMap::new(), pending: Vec::new() };
    for (position, instance) in plan.instances.iter().enumerate().filter(|(_, instance)| instance.is_pending()) {
        let (start, done) = (Moment::Start(instance.module(), instance.resource()), Moment::Instance(position));
        let (start, done) = (graph.wait(start), graph.wait(done));
        graph.order([start], of_instance[position].changes.iter().copied().chain([done]));
        graph.order(of_instance[position].changes.iter().copied(), [done]);
        let mut module = Some(instance.module());
        while let Some(inner) = module.filter(|module| !module.0.is_empty()) {
            let end = graph.wait(Moment::ModuleEnd(inner));
            graph.order([done], [end]);
            module = inner.call().map(|(caller, ..)| caller);
        }
    }
    graph.connect_removals();
    while let Some(moment) = graph.pending.pop() {
        let earlier: Vec<usize> = graph.before(&moment).into_iter().map(|moment| graph.wait(moment)).collect();
        graph.order(earlier, [graph.waits[&moment]]);
    }
}

impl<'a> Graph<'a, '_> {
    fn wait(&mut self, moment: Moment<'a>) -> usize {
        *self.waits.entry(moment).or_insert_with_key(|moment| {
            self.pending.push(moment.clone());
            self.steps.push(Step::new("", Action::Wait));
            self.steps.len() - 1
        })
    }

    fn order(&mut self, first: impl IntoIterator<Item = usize> + Clone, then: impl IntoIterator<Item = usize>) {
        for later in then {
            self.steps[later].after.extend(first.clone());
        }
    }

    /// The moments that the configuration puts before this one.
    fn before(&self, moment: &Moment<'a>) -> Vec<Moment<'a>> {
        let plan = self.plan;
        let of_block = |module, block: &'a Value| {
            let listed = items_at(block, "/depends_on").iter().filter_map(Value::as_str).map(Reference::parse);
            let repeats =
                ["count_expression", "for_each_expression"].into_iter().flat_map(|key| references(&block[key]));
            self.referred(module, listed.chain(repeats))
        };
        match *moment {
            Moment::Start(module, ref address) => {
                let block = plan.block(&format!("{}.{address}", module.0));
                let used = self.referred(module, references(&block["expressions"]));
                [used, of_block(module, block), vec![Moment::ModuleStart(module)]].concat()
            }
            Moment::Resource(module, ref address) => {
                let all = plan.resource(module, address.clone()).into_iter().flat_map(|resource| &resource.all);
                all.map(|&position| Moment::Instance(position)).collect()
            }
            Moment::ModuleStart(module) => module.call().map_or_else(Vec::new, |(caller, ..)| {
                [of_block(caller, plan.block(module.0)), vec![Moment::ModuleStart(caller)]].concat()
            }),
            Moment::Variable(module, name) => module.call().map_or_else(Vec::new, |(caller, ..)| {
                self.referred(caller, references(&plan.block(module.0)["expressions"][name]))
            }),
            Moment::Output(module, name) => {
                let output = &plan.block(module.0)["module"]["outputs"][name];
                [self.referred(module, references(&output["expression"])), of_block(module, output)].concat()
            }
            Moment::Instance(_)
            | Moment::ModuleEnd(_)
            | Moment::DependentsDeleted(_)
            | Moment::DependentsDeletedFirst(_)
            | Moment::DependentsChanged(_) => Vec::new(),
        }
    }

    fn referred(&self, module: Module<'a>, references: impl IntoIterator<Item = Reference<'a>>) -> Vec<Moment<'a>> {
        let moments = |reference| match reference {
            Reference::Variable(name) => vec![Moment::Variable(module, name)],
            Reference::Module { name, key, output } => {
                let has_key = |called: &&Module| key.is_none() || called.call().is_some_and(|call| call.2 == key);
                let moment = |&called| output.map_or(Moment::ModuleEnd(called), |name| Moment::Output(called, name));
                self.plan.modules(module, name).iter().filter(has_key).map(moment).collect()
            }
            Reference::Resource { address, key: None } => vec![Moment::Resource(module, address)],
            Reference::Resource { address, key: Some(key) } => {
                let position = self.plan.resource(module, address).and_then(|resource| resource.by_key.get(key));
                position.map(|&position| Moment::Instance(position)).into_iter().collect()
            }
            Reference::OwnKey | Reference::EachValue | Reference::Local | Reference::Constant => Vec::new(),
        };
        references.into_iter().flat_map(moments).collect()
    }

    /// Deletes run in the reverse order of the state's dependencies. A plan does not show whether a plain delete has
    /// `create_before_destroy`, so no create waits for one.
    fn connect_removals(&mut self) {
        let mut depended_on = HashMap::new();
        state_dependencies(&self.plan.document.prior_state["values"]["root_module"], &mut depended_on);
        for (instance, own) in self.plan.instances.iter().zip(self.of_instance) {
            if instance.deposed.is_some() || (own.removal.is_none() && own.changes.is_empty()) {
                continue;
            }
            let changes = own.changes.iter().copied();
            let removal_last = own.removal.filter(|_| instance.creates_before_deleting());
            let removal_first = own.removal.filter(|_| instance.deletes_before_creating());
            self.order(changes.clone(), removal_last);
            self.order(removal_first, changes.clone());

            let [deleted, deleted_first, changed] = self.dependents(without_keys(&instance.address));
            self.order([deleted], own.removal);
            self.order([deleted_first], changes.clone());
            self.order([changed], removal_last);
            // The state's addresses have no keys, so they cannot tell the instances of one module apart.
            let resources = depended_on.get(instance.address.as_str()).filter(|_| !instance.module().0.contains('['));
            for resource in resources.copied().unwrap_or_default().iter().filter_map(Value::as_str) {
                let [deleted, deleted_first, changed] = self.dependents(resource.to_owned());
                self.order(own.removal, [deleted]);
                self.order(removal_first, [deleted_first]);
                self.order(changes.clone(), [changed]);
            }
        }
    }

    fn dependents(&mut self, resource: String) -> [usize; 3] {
        let moments = [Moment::DependentsDeleted, Moment::DependentsDeletedFirst, Moment::DependentsChanged];
        moments.map(|moment| self.wait(moment(resource.clone())))
    }
}

/// For each instance, all resources that it depends on, directly or not.
fn state_dependencies<'a>(module: &'a Value, found: &mut HashMap<&'a str, &'a [Value]>) {
    for resource in items_at(module, "/resources") {
        found.extend(resource["address"].as_str().map(|address| (address, items_at(resource, "/depends_on"))));
    }
    items_at(module, "/child_modules").iter().for_each(|child| state_dependencies(child, found));
}
