//! The machines and containers that a bundle adds to an empty model, by the rules of Juju's `bundle/changes`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::merge::{Application, Bundle, Located};
use super::placement::{Placement, Target};
use crate::estate::Text;
use crate::intent::{Import, Summary};
use crate::request::{Directive, Request, RequestKind, Requirements, Unmodelled, juju};
use crate::rollout::error::{BundleProblem, Cause, Error, MAX_MACHINES};
use crate::rollout::file::PlanFile;
use crate::rollout::order;
use crate::rollout::steps::{Action, Create, Format, LISTED_MACHINES, Note, Rollout, Step};

#[derive(Default)]
struct Model {
    steps: Vec<Step>,
    /// The step of each machine under `machines`.
    machines: HashMap<u32, usize>,
    /// For each application, the step of each unit's machine. A container's unit has the machine that hosts it.
    units: HashMap<Text, Vec<usize>>,
}

pub fn parse(files: &[PlanFile], imports: &[Arc<Import>]) -> Result<Rollout, Error> {
    let bundle = Bundle::merge(files)?;
    if bundle.applications.is_empty() {
        return Err(files[0].error(BundleProblem::NoApplications.into()));
    }
    let mut units = 0;
    for application in bundle.applications.values() {
        units += application.units.value as usize;
        if units > MAX_MACHINES {
            return Err(application.units.error(Cause::TooManyMachines));
        }
    }
    let placements: BTreeMap<&Text, Vec<Placement>> =
        bundle.applications.keys().map(|name| Ok((name, placements(&bundle, name)?))).try_collect()?;

    let mut model = Model::default();
    let on_machine =
        |placement: &Placement| if let Target::Machine(number) = placement.target { Some(number) } else { None };
    let used: HashSet<u32> = placements.values().flatten().filter_map(on_machine).collect();
    for (&number, constraints) in &bundle.machines {
        if !used.contains(&number) {
            return Err(constraints.error(BundleProblem::UnusedMachine { machine: number.to_string().into() }));
        }
        let name = Text::from(format!("machine {number}"));
        let request = RequestKind::Juju(requirements(&name, constraints)?).into();
        let step = model.add_machine(name, LISTED_MACHINES.into(), request);
        model.machines.insert(number, step);
    }
    for name in hosts_first(&bundle, &placements)? {
        model.add_units(name, &bundle.applications[name], &placements[name])?;
    }

    let has_model = imports.iter().flat_map(|import| import.summaries()).any(|it| matches!(it, Summary::Juju { .. }));
    let notes = has_model.then_some(Note::EmptyModel).into_iter().collect();
    Ok(Rollout { notes, ..Rollout::new(Format::JujuBundle, model.steps) })
}

/// The application's `to` list, checked as Juju checks it.
fn placements(bundle: &Bundle, name: &Text) -> Result<Vec<Placement>, Error> {
    let (application, units) = (|| name.clone(), bundle.applications[name].units.value);
    let check = |(position, entry): (usize, &Located<Text>)| {
        if position >= units as usize {
            return Err(entry.error(BundleProblem::MorePlacementsThanUnits { application: application(), units }));
        }
        let placement = Placement::parse(&entry.value)
            .ok_or_else(|| entry.error(BundleProblem::BadPlacement { application: application() }))?;
        let exists = match &placement.target {
            Target::New => true,
            Target::Machine(number) => bundle.machines.contains_key(number),
            Target::Unit(other, unit) => bundle.applications.get(other).is_some_and(|other| *unit < other.units.value),
            Target::Application(other) => bundle.applications.contains_key(other),
        };
        let missing = || BundleProblem::MissingTarget { application: application(), target: entry.value.clone() };
        if exists { Ok(placement) } else { Err(entry.error(missing())) }
    };
    bundle.applications[name].to.iter().enumerate().map(check).collect()
}

/// The applications, each after those that it is placed with.
fn hosts_first<'a>(bundle: &Bundle, placements: &BTreeMap<&'a Text, Vec<Placement>>) -> Result<Vec<&'a Text>, Error> {
    let names = placements.keys().copied().collect_vec();
    let hosts = |list: &Vec<Placement>| {
        list.iter().filter_map(|placement| names.binary_search(&placement.application()?).ok()).collect()
    };
    match order::sorted(&placements.values().map(hosts).collect_vec()) {
        Ok(order) => Ok(order.into_iter().map(|position| names[position]).collect()),
        Err(left) => {
            Err(bundle.applications[names[left[0]]].to[0].error(Cause::Cycle { name: names[left[0]].clone() }))
        }
    }
}

fn requirements(owner: &Text, constraints: &Located<Text>) -> Result<Requirements, Error> {
    let parsed = juju::constraints(&constraints.value);
    Ok(Requirements::from_juju(parsed.map_err(|error| constraints.error(Cause::Juju { owner: owner.clone(), error }))?))
}

impl Model {
    fn add_machine(&mut self, name: Text, set: Text, request: Request) -> usize {
        self.steps.push(Step::new(name, Create { set: Some(set), ..request.into() }.into()));
        self.steps.len() - 1
    }

    fn add_units(&mut self, name: &Text, application: &Application, placements: &[Placement]) -> Result<(), Error> {
        let mut asked = requirements(name, &application.constraints)?;
        asked.default_arch = Some(juju::DEFAULT_ARCHITECTURE.into());
        asked.bind(application.bindings.values());
        let storage =
            |(name, value)| Unmodelled::Option { name: "storage".into(), value: format!("{name}={value}").into() };
        let unmodelled = application.storage.iter().map(storage).collect_vec();

        let further = placements.last().filter(|last| last.repeats()).cloned().unwrap_or(Placement::NEW_MACHINE);
        let all = placements.iter().chain(std::iter::repeat(&further));
        let (mut machines, mut units_taken) = (Vec::new(), HashMap::<&Text, usize>::new());
        for (number, placement) in (0..application.units.value).zip(all) {
            let unit = Text::from(format!("{name}/{number}"));
            let host = match &placement.target {
                Target::New => None,
                Target::Machine(number) => Some(self.machines[number]),
                Target::Unit(other, unit) => Some(self.units[other][*unit as usize]),
                Target::Application(other) => {
                    let taken = units_taken.entry(other).or_default();
                    *taken += 1;
                    self.units[other].get(*taken - 1).copied()
                }
            };
            machines.push(match host {
                Some(host) if placement.container.is_some() => {
                    let action = Action::AddContainer { host, requirements: Box::new(asked.clone()) };
                    self.steps.push(Step { after: vec![host], ..Step::new(unit, action) });
                    host
                }
                Some(host) => host,
                None => {
                    // When the other application has no unit left, Juju uses a new machine with no container.
                    let container = placement.container.clone().filter(|_| matches!(placement.target, Target::New));
                    let directives =
                        container.map(|kind| Directive::Container { kind, host: None }).into_iter().collect();
                    let kind = RequestKind::Juju(Requirements { directives, ..asked.clone() });
                    self.add_machine(unit, name.clone(), Request { unmodelled: unmodelled.clone(), ..kind.into() })
                }
            });
        }
        self.units.insert(name.clone(), machines);
        Ok(())
    }
}
