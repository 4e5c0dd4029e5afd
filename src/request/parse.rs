//! Reads a query of any kind.

use itertools::Itertools;

use super::error::{ParseError, Problem};
use super::kinds::Request;
use super::split::{spans, split};
use super::{command, line, program};
use crate::estate::printable;

pub const MAX_QUERY_BYTES: usize = 16 * 1024;

impl Request {
    /// Reads our own line, or a pasted `maas`, `juju` or `openstack` command. Several requests are an error.
    pub fn parse(query: &str) -> Result<Request, ParseError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(ParseError { problem: Problem::TooLong, span: 0..0 });
        }
        let mut spans = spans(query).into_iter();
        let first = spans.next().unwrap_or_default();
        // Spaces replace what stands before it, so that error positions stay right.
        let text = " ".repeat(first.start) + &query[first];
        let is_command = program::is_command(&text);
        if let Some(span) = spans.find(|span| !is_command || is_request(&query[span.clone()])) {
            return Err(ParseError { problem: Problem::SeveralRequests, span });
        }
        if is_command { command::parse(&text) } else { line::parse(&text) }
    }
}

/// Whether one part of a text asks for machines, even with a mistake in it. `juju status` and `sleep 5` do not.
pub fn is_request(part: &str) -> bool {
    match program::is_command(part) {
        true => !command::parse(part).is_err_and(|error| error.problem == Problem::UnsupportedCommand),
        // A command can also stand inside another, as in a loop.
        false => line::starts_with_key(part) || part.split([' ', '(', '`']).any(program::is_command),
    }
}

/// A pasted, possibly multi-line, command as one printable line. `;` joins commands that were on separate lines.
pub fn one_line(pasted: &str) -> String {
    // A terminal sends the line ends of a paste as carriage returns.
    let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ");
    let parts = split(&pasted);
    let has_command = parts.iter().any(|(_, part)| program::is_command(part));
    match has_command && pasted.trim().contains('\n') {
        true => printable(&parts.iter().map(|(_, part)| part).join("; ")).into_owned(),
        false => printable(&pasted).into_owned(),
    }
}
