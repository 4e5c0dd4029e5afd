//! `juju status`, as JSON or YAML.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::document::{self, Problem};
use super::export::{Coverage, Entry, Export, Key, Membership, Scope, Tracker};
use crate::estate::Text;
use crate::request::juju::constraints;
use crate::request::{Requirements, Spread};

/// How far a controller's clock may run ahead of ours.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(5);
const DAY_SECONDS: i64 = 86_400;

#[derive(Deserialize)]
#[serde(expecting = "the output of juju status")]
struct Status {
    model: Model,
    machines: Option<BTreeMap<Text, Option<Machine>>>,
    applications: Option<BTreeMap<Text, Option<Application>>>,
    controller: Option<Controller>,
}

#[derive(Deserialize)]
#[serde(expecting = "a model as juju status writes it")]
struct Model {
    name: Text,
    #[serde(default)]
    controller: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "a machine")]
struct Machine {
    instance_id: Text,
    constraints: Text,
    hardware: Text,
    controller_member_status: Text,
    juju_status: Option<Agent>,
    containers: Option<BTreeMap<Text, IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a status")]
struct Agent {
    life: Text,
}

#[derive(Deserialize)]
#[serde(expecting = "an application")]
struct Application {
    units: Option<BTreeMap<Text, Option<Unit>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a unit")]
struct Unit {
    machine: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a controller")]
struct Controller {
    timestamp: Text,
}

pub fn parse(text: &str, blank: &Export) -> Result<Vec<Export>, Problem> {
    let statuses = document::decode::<Status>(text)?;
    Ok(statuses.into_iter().map(|status| status.export(blank.clone(), document::is_json(text))).collect())
}

impl Status {
    fn export(self, mut export: Export, is_json: bool) -> Export {
        // YAML that stops early is still YAML. Juju writes the applications after the machines.
        let stops_early = !is_json && self.applications.is_none();
        let applications = self.applications.into_iter().flat_map(BTreeMap::into_values).flatten();
        let units = applications.filter_map(|application| application.units).flatten();
        let placed = units.filter_map(|(name, unit)| Some((Text::from(host_number(&unit?.machine)).filled()?, name)));
        let mut units: HashMap<Text, Vec<Text>> = placed.into_group_map();

        for (number, machine) in self.machines.into_iter().flatten() {
            let units = units.remove(&number).unwrap_or_default();
            export.entries.extend(machine.unwrap_or_default().entry(&self.model, number, units).map(Arc::new));
        }
        let lacks_machines_of_units = !units.is_empty();
        if export.coverage == Coverage::Complete && (stops_early || lacks_machines_of_units) {
            export.coverage = Coverage::Cut;
        }
        let stamped = self.controller.and_then(|controller| last_time_of_day(&controller.timestamp, export.taken));
        export.taken = stamped.map_or(export.taken, |stamped| stamped.min(export.taken));
        export.scope = Scope::Model(plain_model(&self.model.name).into());
        export
    }
}

impl Machine {
    fn entry(self, model: &Model, number: Text, units: Vec<Text>) -> Option<Entry> {
        let name = Text::from(plain_model(&model.name));
        let key = match instance_id(self.instance_id) {
            Some(id) if id.starts_with("manual:") => return None,
            Some(id) => Key::Id(id),
            None => Key::Number { model: name.clone(), number: number.clone() },
        };
        let app = units.iter().map(|unit| application(unit)).dedup().exactly_one().ok().map(Text::from);
        let requirements = Requirements { app, model: Some(name.clone()), ..requirements(&self.constraints) };
        let zone = self.hardware.split(' ').find_map(|word| word.strip_prefix("availability-zone="));
        let is_controller = !self.controller_member_status.is_empty();
        let tracker =
            Tracker::Juju { controller: model.controller.clone().filled(), model: name, number: Some(number) };
        let mut entry = Entry {
            requirements: Some(Arc::new(requirements)),
            first_zone: zone.and_then(|zone| Text::from(zone).filled()),
            groups: groups(plain_model(&model.name), &units, is_controller),
            workloads: units,
            is_controller,
            is_leaving: self.juju_status.is_some_and(|agent| agent.life == "dying" || agent.life == "dead"),
            ..Entry::new(tracker, key, None)
        };
        entry.workloads.extend(self.containers.into_iter().flat_map(BTreeMap::into_keys));
        Some(entry)
    }
}

/// The cloud's id, once there is one. Old MAAS providers wrote the machine's URL.
pub fn instance_id(raw: Text) -> Option<Text> {
    let id = raw.trim_end_matches('/').rsplit('/').next()?;
    Text::from(id).filled().filter(|id| *id != "pending")
}

/// A key that only a newer Juju knows costs that key alone.
pub fn requirements(text: &str) -> Requirements {
    let word_by_word = |_| text.split(' ').filter_map(|word| constraints(word).ok()).flatten().collect();
    Requirements {
        spread: Some(Spread::Juju),
        ..Requirements::from_juju(constraints(text).unwrap_or_else(word_by_word))
    }
}

pub fn groups(model: &str, units: &[Text], is_controller: bool) -> Vec<Membership> {
    let names = units.iter().map(|unit| application(unit)).chain(is_controller.then_some("controller")).unique();
    let group = |name| Membership {
        name: format!("{model}/{name}").into(),
        control_plane: is_controller && name == "controller",
    };
    names.map(group).collect()
}

/// `mysql` for `mysql/0`.
pub fn application(unit: &str) -> &str {
    unit.split_once('/').map_or(unit, |(application, _)| application)
}

/// `3` for `3/lxd/0`.
pub fn host_number(number: &str) -> &str {
    number.split_once('/').map_or(number, |(host, _)| host)
}

/// `prod` for `controller:admin/prod`.
pub fn plain_model(model: &str) -> &str {
    model.rsplit([':', '/']).next().unwrap_or(model)
}

/// Juju stamps a status with a time and no date: `14:51:34Z`, `16:51:34+02:00`, or with `--utc` no offset.
fn last_time_of_day(stamp: &str, latest: Timestamp) -> Option<Timestamp> {
    let on_any_day = |offset: &str| format!("2000-01-01T{stamp}{offset}").parse::<Timestamp>().ok();
    let stamp = on_any_day("").or_else(|| on_any_day("Z"))?;
    let latest = latest.checked_add(CLOCK_SLACK).ok()?.as_second();
    Timestamp::from_second(latest - (latest - stamp.as_second()).rem_euclid(DAY_SECONDS)).ok()
}
