//! `juju status`, as JSON or YAML.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::Date;

use super::document::{self, text_at};
use super::error::Problem;
use super::export::{Entry, Export, Health, Key, Membership, Scope, State, Tracker};
use super::juju_status::{Application, Document, Machine, Model, Named, Status, Unit};
use crate::estate::Text;
use crate::request::juju::constraints;
use crate::request::{Requirements, Spread};

pub fn parse(text: &str, blank: &Export) -> Result<Vec<Export>, Problem> {
    let documents = document::decode::<Document>(text)?;
    Ok(documents.into_iter().map(|status| status.export(blank.clone(), document::is_json(text))).collect())
}

fn values<T>(named: &Named<T>) -> impl Iterator<Item = &T> {
    named.iter().flat_map(BTreeMap::values).flatten()
}

impl Document {
    fn export(self, mut export: Export, is_json: bool) -> Export {
        // YAML that stops early is still YAML. Juju writes the applications after the machines.
        let stops_early = !is_json && self.applications.is_none();
        let is_filtered =
            self.lacks_a_related_application() || self.lacks_a_leader() || self.lacks_a_machine_with_storage();
        let model = Text::from(plain_model(&self.model.name));
        export.states.insert(model.clone(), self.state());

        let units = values(&self.applications).flat_map(|application| application.units.iter().flatten());
        let hosted = units.filter_map(|(name, unit)| {
            Some((Text::from(host_number(&unit.as_ref()?.machine)).filled()?, name.clone()))
        });
        let mut units: HashMap<Text, Vec<Text>> = hosted.into_group_map();
        for (number, machine) in self.machines.into_iter().flatten() {
            let units = units.remove(&number).unwrap_or_default();
            export.entries.push(Arc::new(machine.unwrap_or_default().entry(&self.model, number, units)));
        }
        let lacks_machines_of_units = !units.is_empty();
        if stops_early || is_filtered || lacks_machines_of_units {
            export.note_cut();
        }
        Export { scope: Scope::Model(model), ..export }
    }

    fn units(&self) -> impl Iterator<Item = &Unit> {
        values(&self.applications).flat_map(|application| values(&application.units))
    }

    fn state(&self) -> State {
        let containers = || values(&self.machines).flat_map(|machine| values(&machine.containers));
        let machines = values(&self.machines).chain(containers());
        // `controller.timestamp` has no date, so it proves nothing.
        let statuses = values(&self.applications)
            .map(|application| &application.application_status)
            .chain(self.units().flat_map(|unit| [&unit.juju_status, &unit.workload_status]))
            .chain([&self.model.model_status]);
        let uuid_ending = |container: &Machine| {
            let (ending, _) = container.instance_id.strip_prefix("juju-")?.split_once('-')?;
            (ending.len() == 6).then(|| ending.into())
        };
        State {
            newest_time: statuses
                .flatten()
                .chain(machines.flat_map(Machine::statuses))
                .filter_map(|status| time(&status.since))
                .max(),
            is_paused: self.model.model_status.iter().any(|status| !["", "available"].contains(&&*status.current)),
            counts_more: false,
            applications: self.applications.iter().flat_map(BTreeMap::keys).cloned().collect(),
            uuid_endings: containers().filter_map(uuid_ending).collect(),
        }
    }

    /// A filter drops applications, but not the relations and offers that name them.
    fn lacks_a_related_application(&self) -> bool {
        let is_listed = |name: &Text| {
            self.applications.iter().any(|own| own.contains_key(name))
                || self.application_endpoints.iter().any(|remote| remote.contains_key(name))
                // Juju does not list the consumers of this model's offers.
                || name.starts_with("remote-")
        };
        let relations = values(&self.applications).flat_map(|application| values(&application.relations)).flatten();
        let related = relations.filter_map(|it| text_at(it, "").or_else(|| text_at(it, "/related-application")));
        let principals = values(&self.applications).flat_map(|application| application.subordinate_to.iter().flatten());
        let offered = values(&self.offers).map(|offer| &offer.application).filter(|name| !name.is_empty());
        related.chain(principals.chain(offered).cloned()).any(|name| !is_listed(&name))
    }

    fn lacks_a_machine_with_storage(&self) -> bool {
        let volumes =
            self.storage.iter().flat_map(|storage| values(&storage.volumes).chain(values(&storage.filesystems)));
        let mut attached = volumes.filter_map(|it| it.attachments.as_ref()?.machines.as_ref()).flat_map(BTreeMap::keys);
        attached.any(|number| !self.machines.iter().any(|listed| listed.contains_key(host_number(number))))
    }

    /// An application with a running unit has a leader, unless a filter has dropped that unit.
    fn lacks_a_leader(&self) -> bool {
        let is_running = |unit: &Unit| unit.juju_status.as_ref().is_some_and(|agent| agent.current == "idle");
        let is_leaderless = |application: &Application| {
            values(&application.units).any(is_running) && !values(&application.units).any(|unit| unit.leader)
        };
        self.units().any(|unit| unit.leader) && values(&self.applications).any(is_leaderless)
    }
}

impl Machine {
    fn statuses(&self) -> impl Iterator<Item = &Status> {
        [&self.juju_status, &self.machine_status, &self.modification_status].into_iter().flatten()
    }

    fn entry(self, model: &Model, number: Text, units: Vec<Text>) -> Entry {
        let name = Text::from(plain_model(&model.name));
        let key = match instance_id(&self.instance_id) {
            Some(id) => Key::Id(id),
            None => Key::Number { model: name.clone(), number: number.clone() },
        };
        let is_controller = !self.controller_member_status.is_empty();
        let agent = self.juju_status.unwrap_or_default();
        let tracker =
            Tracker::Juju { controller: model.controller.clone().filled(), model: name.clone(), number: Some(number) };
        let mut entry = Entry {
            is_controller,

            is_leaving: agent.life == "dying" || agent.life == "dead",
            health: match agent.current.as_str() {
                "started" => Health::Up,
                "" | "pending" => Health::Unknown,
                _ => Health::Down,
            },
            ..Entry::new(tracker, key, None)
        };
        if let Some(host) = manual_host(&self.instance_id) {
            let addresses = values(&self.network_interfaces).map(|it| &it.ip_addresses).chain([&self.ip_addresses]);
            let hosts = [host, self.hostname, self.dns_name].into_iter().chain(addresses.flatten().flatten().cloned());
            entry.manual_hosts = hosts.filter_map(Text::filled).unique().collect();
        } else {
            let app = units.iter().map(|unit| application(unit)).dedup().exactly_one().ok().map(Text::from);
            let zone = self.hardware.split(' ').find_map(|word| word.strip_prefix("availability-zone="));
            entry.first_zone = zone.and_then(|zone| Text::from(zone).filled());
            entry.groups = groups(&name, &units, is_controller);
            entry.requirements =
                Some(Arc::new(Requirements { app, model: Some(name), ..requirements(&self.constraints) }));
        }
        entry.workloads = units.into_iter().chain(self.containers.into_iter().flat_map(BTreeMap::into_keys)).collect();
        entry
    }
}

/// The cloud's id, if there is one yet. Old MAAS providers wrote the machine's URL.
pub fn instance_id(raw: &str) -> Option<Text> {
    let id = raw.trim_end_matches('/').rsplit('/').next()?;
    Text::from(id).filled().filter(|id| *id != "pending" && manual_host(raw).is_none())
}

/// The host in `manual:HOST` or `manual:USER@HOST`.
pub fn manual_host(instance_id: &str) -> Option<Text> {
    instance_id.strip_prefix("manual:").map(without_user)
}

pub fn without_user(ssh_address: &str) -> Text {
    ssh_address.rsplit('@').next().unwrap_or_default().into()
}

/// A constraint that only a newer Juju knows is skipped, and the others are kept.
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

/// Juju writes `02 May 2023 10:50:02+02:00`, or with `--utc` `2023-05-02 08:50:02Z`.
fn time(since: &str) -> Option<Timestamp> {
    let (day, time_of_day) = since.rsplit_once(' ').or(since.split_once('T'))?;
    let day = Date::strptime("%d %b %Y", day).or_else(|_| day.parse()).ok()?;
    format!("{day}T{time_of_day}").parse().ok()
}
