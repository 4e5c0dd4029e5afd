//! Queries and commands, one a line.

use super::error::{Cause, Error};
use super::steps::{Create, Format, Rollout, Step};
use crate::request::Request;

pub fn parse(name: &str, text: &str) -> Result<Rollout, Error> {
    let mut steps: Vec<Step> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim().is_empty() || line.trim().starts_with('#') {
            continue;
        }
        let request = Request::parse(line).map_err(|error| Error {
            file: name.into(),
            position: Some((number, error.span.start as u64 + 1)),
            cause: Cause::Query(error),
        })?;
        let after = steps.len().checked_sub(1).into_iter().collect();
        steps.push(Step { after, ..Step::new(format!("line {number}"), Create::from(request).into()) });
    }
    if steps.is_empty() {
        return Err(Error { file: name.into(), position: None, cause: Cause::Empty });
    }
    Ok(Rollout { format: Format::Lines, steps, groups: Vec::new(), notes: Vec::new() })
}
