//! The text that a plan is read from.

use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_saphyr::Spanned;

use super::error::{Cause, Error, Position};
use crate::intent::{self, Import, MAX_BYTES, document};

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

impl<'a> PlanFile<'a> {
    /// The text without a byte order mark, if it is within the size limit.
    pub(super) fn content(self) -> Result<&'a str, Error> {
        match self.text.len() > MAX_BYTES {
            true => Err(self.error(Cause::Document(intent::Cause::TooLarge { limit_mib: MAX_BYTES >> 20 }))),
            false => Ok(self.text.trim_start_matches('\u{feff}')),
        }
    }

    pub(super) fn documents<T: DeserializeOwned>(self) -> Result<Vec<T>, Error> {
        document::decode(self.content()?)
            .map_err(|problem| Cause::Document(problem.cause).at(self.name, problem.position))
    }

    pub(super) fn error(self, cause: Cause) -> Error {
        cause.at(self.name, None)
    }
}

/// Only YAML gives a value's position.
pub fn position<T>(value: &Spanned<T>) -> Option<Position> {
    Some((value.referenced.line(), value.referenced.column())).filter(|(line, _)| *line > 0)
}
