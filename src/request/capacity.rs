//! The words that narrow the question of capacity.

use super::error::ParseError;
use super::kinds::{Outage, Request, RequestKind};
use super::requirements::{Directive, Requirements};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CapacityQuery {
    pub asked: Requirements,
    pub outages: Vec<Outage>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CapacityQueryError {
    Syntax(ParseError),
    Command,
    /// It has a count, or names a machine or a host.
    AboutMachines,
}

impl CapacityQuery {
    pub fn parse(line: &str) -> Result<CapacityQuery, CapacityQueryError> {
        if line.trim().is_empty() {
            return Ok(CapacityQuery::default());
        }
        let request = Request::parse(line).map_err(CapacityQueryError::Syntax)?;
        let RequestKind::Line(asked) = request.kind else { return Err(CapacityQueryError::Command) };
        if asked.count.is_some() || asked.directives.iter().any(|directive| !matches!(directive, Directive::Zone(_))) {
            return Err(CapacityQueryError::AboutMachines);
        }
        Ok(CapacityQuery { asked, outages: request.without })
    }
}
