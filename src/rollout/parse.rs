//! Tells the kinds of plan file apart.

use std::io;
use std::sync::Arc;

use super::error::Error;
use super::lines;
use super::steps::Rollout;
use crate::intent::Import;

#[derive(Clone, Copy)]
pub struct PlanFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// What a plan may need from outside its own text.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// More files of the same plan: a bundle's overlays, or more manifests.
    pub more_files: &'a [PlanFile<'a>],
    /// Exports of what runs today.
    pub imports: &'a [Arc<Import>],
    /// Reads a file that a command names, as `juju deploy ./bundle.yaml` does.
    pub read: &'a dyn Fn(&str) -> io::Result<String>,
}

impl Rollout {
    pub fn parse(file: PlanFile, _context: Context) -> Result<Rollout, Error> {
        lines::parse(file.name, file.text)
    }
}
