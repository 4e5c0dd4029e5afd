//! Reads a query of any kind.

use super::error::{ParseError, Problem};
use super::kinds::Request;
use super::{command, line, program};
use crate::estate::printable;

pub const MAX_QUERY_BYTES: usize = 16 * 1024;

impl Request {
    /// Reads our own line, or a pasted `maas`, `juju` or `openstack` command.
    pub fn parse(query: &str) -> Result<Request, ParseError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(ParseError { problem: Problem::TooLong, span: 0..0 });
        }
        // A byte order mark has three bytes. Three spaces replace it, so that error positions stay right.
        let query = &query.strip_prefix('\u{feff}').map_or(query.to_owned(), |rest| format!("   {rest}"));
        match program::is_command(query) {
            true => command::parse(query),
            false => line::parse(query),
        }
    }
}

/// A pasted, possibly multi-line, command as one printable line.
pub fn one_line(pasted: &str) -> String {
    // A terminal sends the line ends of a paste as carriage returns.
    printable(&pasted.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ")).into_owned()
}
