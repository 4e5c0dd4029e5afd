//! Splits a text into its queries and commands, as a shell would.

use std::ops::Range;

use super::program::is_command;

/// Each query or command, with the number of the line where it starts. The first line is 1.
/// A line end, `&&`, `&` or `;` ends one. Comments are left out, and continued lines are joined.
pub fn split(text: &str) -> Vec<(usize, String)> {
    let (mut line, mut counted) = (1, 0);
    let numbered = |span: Range<usize>| {
        line += text[counted..span.start].matches('\n').count();
        counted = span.start;
        (line, text[span].replace("\r\n", "\n").replace("\\\n", ""))
    };
    spans(text).into_iter().map(numbered).collect()
}

/// The bytes of each part, without the white space around it.
pub(super) fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut part: Option<Range<usize>> = None;
    let mut quote = None;
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let mut end = at + c.len_utf8();
        match c {
            '\\' if quote != Some('\'') => {
                chars.next_if(|_| after.starts_with("\r\n"));
                match chars.next() {
                    Some((_, '\n')) => continue,
                    Some((_, escaped)) => end += escaped.len_utf8(),
                    None => {}
                }
            }
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            '"' | '\'' => quote = Some(c),
            '#' if part.as_ref().is_none_or(|part| part.end < at) => {
                while chars.next_if(|(_, c)| *c != '\n').is_some() {}
                continue;
            }
            _ if is_separator(before, c, after) => {
                spans.extend(part.take());
                continue;
            }
            _ if c.is_whitespace() || (at == 0 && c == '\u{feff}') => continue,
            _ => {}
        }
        part = Some(part.map_or(at, |part| part.start)..end);
    }
    spans.extend(part);
    spans
}

fn is_separator(before: &str, c: char, after: &str) -> bool {
    match c {
        // A pipe goes on in the next line.
        '\n' => !before.trim_end_matches([' ', '\t', '\r']).ends_with('|'),
        // Not in a redirection, such as `2>&1`.
        '&' => !before.ends_with(['>', '|']) && !after.starts_with('>'),
        // Not inside a value, such as that of `interfaces=`.
        ';' => {
            let next = after.split_inclusive(';').next().unwrap_or_default();
            next.chars().next().is_none_or(char::is_whitespace) || is_command(next)
        }
        _ => false,
    }
}
