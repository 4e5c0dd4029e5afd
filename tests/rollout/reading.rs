//! Reads a plan, and asks about its steps by name.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use placewatch::intent::Import;
use placewatch::request::Requirements;
use placewatch::rollout::{Action, Cause, Context, Error, PlanFile, Rollout, Step};

#[derive(Default)]
pub struct Beside<'a> {
    pub more_files: &'a [&'a str],
    pub export: Option<&'a str>,
    /// The name and the text of each file that a command may name.
    pub folder: &'a [(&'a str, &'a str)],
}

pub fn read_with(text: &str, beside: Beside) -> Result<Rollout, Error> {
    let more_files: Vec<_> = beside.more_files.iter().map(|text| PlanFile { name: "more", text }).collect();
    let import = |text| Arc::new(Import::parse("today", text, true, Timestamp::UNIX_EPOCH).unwrap());
    let imports = Vec::from_iter(beside.export.map(import));
    let read = |name: &str| {
        let found = beside.folder.iter().find(|(own, _)| *own == name);
        found.map(|(_, text)| text.to_string()).ok_or(io::ErrorKind::NotFound.into())
    };
    let context = Context { more_files: &more_files, imports: &imports, read: &read };
    let rollout = Rollout::parse(PlanFile { name: "plan", text }, context)?;
    for (position, step) in rollout.steps.iter().enumerate() {
        assert!(step.after.iter().all(|&earlier| earlier < position), "{step:?} waits for a later step");
    }
    Ok(rollout)
}

#[track_caller]
pub fn read(text: &str) -> Rollout {
    read_with(text, Beside::default()).unwrap()
}

/// The error's line, and its cause.
#[track_caller]
pub fn refusal(text: &str) -> (Option<u64>, Cause) {
    let error = read_with(text, Beside::default()).unwrap_err();
    (error.position.map(|(line, _)| line), error.cause)
}

/// `+` creates, `-` removes, `~` resizes, and `name@host` is a container.
fn label(rollout: &Rollout, step: &Step) -> Option<String> {
    let name = step.name.replace("openstack_compute_instance_v2.", "");
    match &step.action {
        Action::Create(_) => Some(format!("+{name}")),
        Action::Remove(_) => Some(format!("-{name}")),
        Action::Resize { .. } => Some(format!("~{name}")),
        Action::AddContainer { host, .. } => Some(format!("{name}@{}", rollout.steps[*host].name)),
        Action::Wait => None,
    }
}

pub trait Steps {
    fn labels(&self) -> Vec<String>;
    fn step(&self, label: &str) -> &Step;
    fn asks(&self, label: &str) -> &Requirements;
    /// The labels of all steps that must end before this one, sorted.
    fn before(&self, label: &str) -> Vec<String>;
}

impl Steps for Rollout {
    fn labels(&self) -> Vec<String> {
        self.steps.iter().filter_map(|step| label(self, step)).collect()
    }

    fn step(&self, wanted: &str) -> &Step {
        let found = self.steps.iter().find(|step| label(self, step).is_some_and(|label| label == wanted));
        found.unwrap_or_else(|| panic!("no {wanted} in {:?}", self.labels()))
    }

    fn asks(&self, label: &str) -> &Requirements {
        self.step(label).create().unwrap().request.requirements().unwrap()
    }

    fn before(&self, wanted: &str) -> Vec<String> {
        let (mut pending, mut seen) = (self.step(wanted).after.clone(), HashSet::new());
        while let Some(position) = pending.pop() {
            if seen.insert(position) {
                pending.extend(&self.steps[position].after);
            }
        }
        let mut labels: Vec<_> = seen.into_iter().filter_map(|position| label(self, &self.steps[position])).collect();
        labels.sort();
        labels
    }
}
