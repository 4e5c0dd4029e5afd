//! Why a file is not usable as a plan.

use crate::estate::Text;
use crate::request;

pub const MAX_MACHINES: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub file: Text,
    /// The line and column, from 1.
    pub position: Option<(u64, u64)>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Empty,
    Query(request::ParseError),
}

impl std::error::Error for Error {}
