//! The parts of a bundle that decide its machines, with the overlays merged as Juju's `ReadAndMergeBundleData` does.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::placement::number;
use crate::estate::Text;
use crate::rollout::error::{BundleProblem, Cause, Error, Position};
use crate::rollout::file::{PlanFile, position};

/// A value, and where it was written.
#[derive(Clone, Default)]
pub struct Located<'a, T> {
    pub value: T,
    file: &'a str,
    position: Option<Position>,
}

#[derive(Default)]
pub struct Bundle<'a> {
    pub applications: BTreeMap<Text, Application<'a>>,
    /// The constraints of each machine, by its number.
    pub machines: BTreeMap<u32, Located<'a, Text>>,
}

#[derive(Default)]
pub struct Application<'a> {
    pub units: Located<'a, u32>,
    pub to: Vec<Located<'a, Text>>,
    pub constraints: Located<'a, Text>,
    /// The space of each endpoint.
    pub bindings: BTreeMap<Text, Text>,
    pub storage: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
#[serde(expecting = "a Juju bundle")]
struct Document {
    bundle: Option<Text>,
    #[serde(alias = "services")]
    applications: Option<BTreeMap<Text, Option<ApplicationFields>>>,
    machines: Option<BTreeMap<Text, Spanned<Option<MachineFields>>>>,
}

/// A field is `None` if it is left out. If it is written with no value, it clears what the bundle had.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an application")]
struct ApplicationFields {
    #[serde(alias = "scale", deserialize_with = "written")]
    num_units: Option<Spanned<Text>>,
    #[serde(deserialize_with = "written")]
    to: Option<Option<Vec<Spanned<Text>>>>,
    #[serde(deserialize_with = "written")]
    constraints: Option<Spanned<Text>>,
    #[serde(deserialize_with = "written")]
    bindings: Option<Option<BTreeMap<Text, Text>>>,
    #[serde(deserialize_with = "written")]
    storage: Option<Option<BTreeMap<Text, Text>>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a machine")]
struct MachineFields {
    constraints: Option<Spanned<Text>>,
}

fn written<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl<'a, T> Located<'a, T> {
    fn new(file: PlanFile<'a>, value: Spanned<T>) -> Self {
        Located { file: file.name, position: position(&value), value: value.value }
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Located<'a, U> {
        Located { value: change(self.value), file: self.file, position: self.position }
    }

    pub fn error(&self, cause: impl Into<Cause>) -> Error {
        cause.into().at(self.file, self.position)
    }
}

impl From<BundleProblem> for Cause {
    fn from(problem: BundleProblem) -> Cause {
        Cause::Bundle(problem)
    }
}

impl<'a> Bundle<'a> {
    /// The first document is the bundle. All others are overlays.
    pub fn merge(files: &[PlanFile<'a>]) -> Result<Bundle<'a>, Error> {
        let (mut bundle, mut is_overlay) = (Bundle::default(), false);
        for &file in files {
            for document in file.documents::<Document>()? {
                bundle.add(file, document, is_overlay)?;
                is_overlay = true;
            }
        }
        Ok(bundle)
    }

    fn add(&mut self, file: PlanFile<'a>, document: Document, is_overlay: bool) -> Result<(), Error> {
        if document.bundle.is_some_and(|kind| kind == "kubernetes") {
            return Err(file.error(BundleProblem::Kubernetes.into()));
        }
        for (name, fields) in document.applications.into_iter().flatten() {
            match fields {
                Some(fields) => self.applications.entry(name).or_default().overlay(file, fields)?,
                None if is_overlay => drop(self.applications.remove(&name)),
                None => return Err(file.error(BundleProblem::EmptyApplication { application: name }.into())),
            }
        }
        // An overlay's machines replace all earlier ones.
        if let Some(machines) = document.machines {
            self.machines = machines.into_iter().map(|entry| machine(file, entry)).collect::<Result<_, _>>()?;
        }
        Ok(())
    }
}

fn machine<'a>(
    file: PlanFile<'a>,
    (name, fields): (Text, Spanned<Option<MachineFields>>),
) -> Result<(u32, Located<'a, Text>), Error> {
    let mut fields = Located::new(file, fields);
    let number = number(&name).ok_or_else(|| fields.error(BundleProblem::BadMachineNumber))?;
    Ok(match fields.value.take().and_then(|fields| fields.constraints) {
        Some(constraints) => (number, Located::new(file, constraints)),
        None => (number, fields.map(|_| Text::default())),
    })
}

impl<'a> Application<'a> {
    fn overlay(&mut self, file: PlanFile<'a>, fields: ApplicationFields) -> Result<(), Error> {
        if let Some(units) = fields.num_units {
            let units = Located::new(file, units);
            let count = if units.value.is_empty() { Some(0) } else { number(&units.value) };
            let count = count.ok_or_else(|| units.error(BundleProblem::BadUnitCount))?;
            self.units = units.map(|_| count);
        }
        if let Some(to) = fields.to {
            self.to = to.into_iter().flatten().map(|placement| Located::new(file, placement)).collect();
        }
        if let Some(constraints) = fields.constraints {
            self.constraints = Located::new(file, constraints);
        }
        for (map, entries) in [(&mut self.bindings, fields.bindings), (&mut self.storage, fields.storage)] {
            match entries {
                Some(Some(entries)) => map.extend(entries),
                Some(None) => map.clear(),
                None => {}
            }
        }
        Ok(())
    }
}
