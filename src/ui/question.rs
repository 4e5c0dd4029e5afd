//! What the text of the query box asks: one request, or a plan.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::live::PlanInput;
use crate::request::{MAX_QUERY_BYTES, Outage, ParseError, Problem, Request, RequestKind};

const WITHOUT: &str = "without=";
/// Terraform's own files are here too, so that they get an error that says how to make a plan from them.
const FILE_ENDINGS: [&str; 8] = ["json", "yaml", "yml", "txt", "sh", "tf", "tfplan", "tfstate"];

#[derive(Clone, PartialEq)]
pub enum Question {
    Blank,
    Request(Box<Request>),
    Plan(PlanInput, Vec<Outage>),
}

impl Question {
    pub fn parse(text: &str) -> Result<Question, ParseError> {
        if text.len() > MAX_QUERY_BYTES {
            return Err(ParseError { problem: Problem::TooLong, span: 0..0 });
        }
        if text.trim().is_empty() {
            return Ok(Question::Blank);
        }
        let all_outage_words = words(text, 0..text.len()).filter(|word| is_outage(text, word)).collect_vec();
        if let Some(paths) = file_names(&blanked(text, &all_outage_words)) {
            return Ok(Question::Plan(PlanInput::Files(paths), outages(text, &all_outage_words)?));
        }
        let apart = outage_lines(text);
        let (outages, text) = (outages(text, &apart)?, blanked(text, &apart));
        match Request::parse(&text) {
            _ if text.trim_start().starts_with('{') => Ok(Question::Plan(PlanInput::Commands(text), outages)),
            Ok(Request { kind: RequestKind::Bundle { .. }, without, .. }) => {
                Ok(Question::Plan(PlanInput::Commands(text), [outages, without].concat()))
            }
            Err(ParseError { problem: Problem::SeveralRequests, .. }) => {
                Ok(Question::Plan(PlanInput::Commands(text), outages))
            }
            Ok(request) => {
                Ok(Question::Request(Request { without: [outages, request.without].concat(), ..request }.into()))
            }
            Err(error) => Err(error),
        }
    }
}

/// Whether a word names a file. Any other word may be the name of a machine.
pub fn is_path(word: &str) -> bool {
    let has_ending =
        Path::new(word).extension().is_some_and(|ending| FILE_ENDINGS.iter().any(|known| ending == *known));
    let has_folder = ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start));
    has_folder || (!word.contains(['=', ':']) && (has_ending || word.contains('/')))
}

/// `None` unless every word names a file.
fn file_names(text: &str) -> Option<Vec<PathBuf>> {
    let words = shlex::split(text).filter(|words| !words.is_empty())?;
    words.into_iter().map(|word| is_path(&word).then(|| word.into())).collect()
}

/// The bytes of each word in that part of the text.
fn words(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    pieces(text, part, &[' ', '\n']).filter(|word| !word.is_empty())
}

fn pieces(text: &str, part: Range<usize>, separators: &'static [char]) -> impl Iterator<Item = Range<usize>> {
    text[part.clone()].split(separators).scan(part.start, |start, piece| {
        let bytes = *start..*start + piece.len();
        *start = bytes.end + 1;
        Some(bytes)
    })
}

fn is_outage(text: &str, word: &Range<usize>) -> bool {
    text[word.clone()].starts_with(WITHOUT)
}

/// The words of the lines that hold only `without=`. Such a line is for the other lines, and asks for no machine.
fn outage_lines(text: &str) -> Vec<Range<usize>> {
    let lines = pieces(text, 0..text.len(), &['\n']).map(|line| words(text, line).collect_vec());
    let (apart, others): (Vec<_>, Vec<_>) = lines.partition(|words| words.iter().all(|word| is_outage(text, word)));
    if others.is_empty() { Vec::new() } else { apart.concat() }
}

fn outages(text: &str, words: &[Range<usize>]) -> Result<Vec<Outage>, ParseError> {
    let list = |word: &Range<usize>| {
        Outage::list(&text[word.start + WITHOUT.len()..word.end])
            .map_err(|problem| ParseError { problem, span: word.clone() })
    };
    words.iter().map(list).flatten_ok().collect()
}

/// Spaces replace the words, so that the positions of errors stay right.
fn blanked(text: &str, words: &[Range<usize>]) -> String {
    let mut text = text.to_owned();
    for word in words {
        text.replace_range(word.clone(), &" ".repeat(word.len()));
    }
    text
}
