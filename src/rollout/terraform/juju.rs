//! The Juju provider's machines and applications.

use super::attributes::Attributes;
use super::plan::Instance;
use crate::estate::Text;
use crate::intent::document::{amount_at, items_at, text_at};
use crate::request::juju::{self, Constraints};
use crate::request::{Directive, Request, RequestKind, Requirements, Unmodelled};
use crate::rollout::error::{Cause, MAX_MACHINES};
use crate::rollout::steps::{Action, Create};

const MODEL: [&str; 2] = ["/model_uuid", "/model"];

pub enum Machine<'a> {
    New(Action),
    /// A container on a machine of the same plan.
    ContainerOn(&'a Instance, Box<Requirements>),
    /// It is added over SSH, and takes nothing from the cloud.
    Manual,
}

pub fn machine<'a>(machine: &mut Attributes<'a, '_>) -> Result<Machine<'a>, Cause> {
    if machine.text("/ssh_address").is_some() || machine.is_set_later("/ssh_address") {
        return Ok(Machine::Manual);
    }
    if let Some(host) = machine.awaited("/placement", "juju_machine").filter(|host| host.does("create")) {
        return Ok(Machine::ContainerOn(host, Box::new(requirements(machine, false)?)));
    }
    machine.need_if_set(&["/placement"]);
    let directive = machine.text("/placement").map(|placement| juju::directive(&placement));
    let directive = directive.transpose().map_err(|error| refused(machine.instance, error))?;
    // Juju drops the model's constraints for a machine with a placement.
    let mut asked = requirements(machine, directive.is_none())?;
    if directive.as_ref().is_some_and(Directive::is_existing) {
        asked.model = model_name(machine);
    }
    asked.directives.extend(directive);
    let unmodelled = machine.text("/disks").map(|value| Unmodelled::Option { name: "disks".into(), value });
    Ok(Machine::New(create(asked, unmodelled.into_iter().collect())))
}

/// How many units it has before the apply, and after. An application that is replaced starts again from none.
pub fn units(application: &Instance) -> (u64, u64) {
    let change = &application.change;
    let before = amount_at(&change.before, "/units").filter(|_| !application.does("create"));
    let after = if change.after.is_null() { 0 } else { change.after["units"].as_u64().unwrap_or(1) };
    (before.unwrap_or(0), after)
}

/// A machine for each unit that is added, by the unit's number. Units on named machines take none.
pub fn new_units(application: &mut Attributes) -> Result<Vec<(u64, Action)>, Cause> {
    let is_placed = |pointer: &&str| {
        application.text(pointer).is_some()
            || !items_at(&application.values, pointer).is_empty()
            || application.is_set_later(pointer)
    };
    // After the first apply the provider fills these in, so only the configuration tells whether they were set.
    let expressions = &application.plan.block(&application.instance.address)["expressions"];
    if ["/machines", "/placement"].iter().filter(|pointer| expressions.pointer(pointer).is_some()).any(is_placed) {
        return Ok(Vec::new());
    }
    application.need_if_set(&["/units"]);
    let (before, mut after) = units(application.instance);
    if application.is_set_later("/units") {
        after = before.saturating_add(1);
    }
    if after.saturating_sub(before) > MAX_MACHINES as u64 {
        return Err(Cause::TooManyMachines);
    }
    let mut asked = requirements(application, true)?;
    application.need(&["/endpoint_bindings", "/storage_directives"]);
    let spaces: Vec<Text> =
        items_at(&application.values, "/endpoint_bindings").iter().filter_map(|it| text_at(it, "/space")).collect();
    asked.default_arch = Some(juju::DEFAULT_ARCHITECTURE.into());
    asked.bind(&spaces);
    let storage = application.values["storage_directives"].as_object().into_iter().flatten();
    let unmodelled =
        storage.map(|(name, _)| Unmodelled::Option { name: "storage_directives".into(), value: name.as_str().into() });
    let action = create(asked, unmodelled.collect());
    Ok((before..after).map(|number| (number, action.clone())).collect())
}

fn create(asked: Requirements, unmodelled: Vec<Unmodelled>) -> Action {
    Create::from(Request { unmodelled, ..RequestKind::Juju(asked).into() }).into()
}

fn refused(owner: &Instance, error: juju::Error) -> Cause {
    Cause::Juju { owner: owner.address.as_str().into(), error }
}

fn model<'a>(resource: &Attributes<'a, '_>) -> Option<&'a Instance> {
    MODEL.iter().find_map(|pointer| resource.plan.source(resource.instance, pointer, "juju_model"))
}

fn model_name(resource: &Attributes) -> Option<Text> {
    let by_reference = model(resource).and_then(|model| text_at(&model.change.after, "/name"));
    by_reference.or_else(|| MODEL.iter().find_map(|pointer| resource.text(pointer)))
}

fn constraints(resource: &mut Attributes) -> Result<Constraints, Cause> {
    resource.need_if_set(&["/constraints"]);
    juju::constraints(&resource.text("/constraints").unwrap_or_default())
        .map_err(|error| refused(resource.instance, error))
}

/// Each of its own constraints replaces the model's constraint with the same key.
fn requirements(resource: &mut Attributes, inherits: bool) -> Result<Requirements, Cause> {
    let mut merged = Constraints::new();
    if let Some(model) = model(resource).filter(|_| inherits) {
        let mut model = Attributes::of(resource.plan, model);
        merged = constraints(&mut model)?;
        resource.note_change_of((!model.unknowns.is_empty()).then_some(model.instance));
    }
    merged.extend(constraints(resource)?);
    Ok(Requirements::from_juju(merged))
}
