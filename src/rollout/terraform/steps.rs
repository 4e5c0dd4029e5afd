//! Turns a plan's resource changes into steps.

use std::collections::HashMap;

use super::attributes::Attributes;
use super::dependencies::{self, InstanceSteps};
use super::juju::Machine;
use super::plan::{Document, Instance, Plan};
use super::{juju, maas, openstack};
use crate::estate::{CloudKind, Text};
use crate::intent::{Resource, terraform};
use crate::rollout::error::{Cause, Error, MAX_MACHINES};
use crate::rollout::file::PlanFile;
use crate::rollout::order;
use crate::rollout::steps::{Action, Format, MachineRef, Note, Rollout, Step, Target};

const APPLICATION: &str = "juju_application";

struct Reader<'a, 'p> {
    plan: &'p Plan<'a>,
    steps: Vec<Step>,
    notes: Vec<Note>,
    /// The step of each container, and the address of its host.
    containers: Vec<(usize, &'a str)>,
    /// For each cloud, a changed resource that affects placement, such as a tag or a quota.
    maas_setting: Option<&'a Instance>,
    openstack_setting: Option<&'a Instance>,
}

pub fn parse(file: PlanFile) -> Result<Rollout, Error> {
    let document: Document = file.documents()?.pop().ok_or_else(|| file.error(Cause::Empty))?;
    if document.errored || document.deferred_changes.as_ref().is_some_and(|changes| !changes.is_empty()) {
        return Err(file.error(Cause::UnfinishedPlan));
    }
    read(&Plan::new(&document)).map_err(|cause| file.error(cause))
}

fn read(plan: &Plan) -> Result<Rollout, Cause> {
    let changed = |kinds: &[&str]| {
        let changes = |it: &&Instance| !it.is_data() && (it.is_pending() || it.does("delete"));
        plan.instances.iter().filter(changes).find(|instance| kinds.contains(&instance.kind.as_str()))
    };
    let (maas_setting, openstack_setting) = (changed(&maas::SETTINGS), changed(&openstack::SETTINGS));
    let (steps, notes, containers) = Default::default();
    let mut reader = Reader { plan, steps, notes, containers, maas_setting, openstack_setting };
    let of_instance: Vec<_> = plan.instances.iter().map(|instance| reader.add(instance)).collect::<Result<_, _>>()?;

    let Reader { mut steps, notes, containers, .. } = reader;
    let firsts = plan.instances.iter().zip(&of_instance);
    let firsts: HashMap<_, _> =
        firsts.filter_map(|(it, own)| Some((it.address.as_str(), *own.changes.first()?))).collect();
    for (container, address) in containers {
        let host = firsts.get(address).copied().filter(|&host| steps[host].create().is_some());
        match (&mut steps[container], host) {
            (Step { action: Action::AddContainer { host: own, .. }, after, .. }, Some(host)) => {
                *own = host;
                after.push(host);
            }
            // Its host is not from the cloud.
            (step, _) => step.action = Action::Wait,
        }
    }
    dependencies::connect(plan, &of_instance, &mut steps);
    let steps = order::in_order(steps).map_err(|step| Cause::Cycle { name: step.name })?;
    Ok(Rollout { groups: openstack::new_groups(plan), notes, ..Rollout::new(Format::Terraform, steps) })
}

impl<'a> Reader<'a, '_> {
    fn add(&mut self, instance: &'a Instance) -> Result<InstanceSteps, Cause> {
        let mut own = InstanceSteps::default();
        let resource = terraform::resource(&instance.kind);
        if instance.is_data() || (resource.is_none() && instance.kind != APPLICATION) {
            return Ok(own);
        }
        let mut attributes = Attributes::of(self.plan, instance);
        let maas = Target { kind: Some(CloudKind::Maas), ..Target::default() };
        let (target, setting) = match resource {
            Some(Resource::Server) => (openstack::target(&mut attributes), self.openstack_setting),
            Some(Resource::MaasInstance | Resource::MaasVm) => (maas, self.maas_setting),
            Some(Resource::JujuMachine) | None => (Target::default(), self.maas_setting.or(self.openstack_setting)),
        };
        let existing =
            resource.and_then(|resource| terraform::key(resource, &instance.change.before)).map(MachineRef::from);
        if let Some(machine) = existing.clone().filter(|_| instance.does("delete")) {
            own.removal = Some(self.steps.len());
            let unknowns = attributes.unknowns.clone();
            self.steps.push(Step {
                target: target.clone(),
                unknowns,
                ..Step::new(&*instance.address, Action::Remove(machine))
            });
        }

        let actions = match resource {
            None => self.units(&mut attributes)?,
            Some(resource) => {
                let action = self.change(resource, &mut attributes, existing)?;
                action.map(|action| (instance.address.as_str().into(), action)).into_iter().collect()
            }
        };
        attributes.note_change_of(setting);
        for (name, mut action) in actions {
            if let Action::Create(create) = &mut action {
                create.set = Some(if resource.is_some() { instance.set() } else { instance.address.clone() }.into());
            }
            own.changes.push(self.steps.len());
            self.steps.push(Step {
                target: target.clone(),
                unknowns: attributes.unknowns.clone(),
                ..Step::new(name, action)
            });
        }
        // A replacement has two steps.
        if self.steps.len() > 2 * MAX_MACHINES { Err(Cause::TooManyMachines) } else { Ok(own) }
    }

    fn change(
        &mut self,
        resource: Resource,
        attributes: &mut Attributes<'a, '_>,
        existing: Option<MachineRef>,
    ) -> Result<Option<Action>, Cause> {
        if !attributes.instance.does("create") {
            let server = existing.filter(|_| resource == Resource::Server && attributes.instance.does("update"));
            return Ok(server.and_then(|server| openstack::resize(attributes, server)));
        }
        Ok(match resource {
            Resource::Server => Some(openstack::create(attributes)),
            Resource::MaasInstance => maas::allocate(attributes),
            Resource::MaasVm => Some(maas::compose(attributes)),
            Resource::JujuMachine => match juju::machine(attributes)? {
                Machine::New(action) => Some(action),
                Machine::Manual => None,
                Machine::ContainerOn(host, requirements) => {
                    // The host may have no step yet, so its position is filled in at the end.
                    self.containers.push((self.steps.len(), &host.address));
                    Some(Action::AddContainer { host: 0, requirements })
                }
            },
        })
    }

    fn units(&mut self, application: &mut Attributes) -> Result<Vec<(Text, Action)>, Cause> {
        let instance = application.instance;
        let (before, after) = juju::units(instance);
        if instance.does("delete") || after < before {
            self.notes.push(Note::UnitsRemoved { resource: instance.address.as_str().into() });
        }
        let units = if instance.is_pending() { juju::new_units(application)? } else { Vec::new() };
        Ok(units
            .into_iter()
            .map(|(number, action)| (format!("{}/{number}", instance.address).into(), action))
            .collect())
    }
}
