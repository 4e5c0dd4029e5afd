//! Prints pages: wrapped and coloured on a terminal, plain and unwrapped in a pipe.

use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Write};

use jiff::Timestamp;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use serde::{Serialize, Serializer};

use crate::live::Overview;
use crate::text::notices;
use crate::text::page::Page;
use crate::text::{Colours, Palette, Theme};

const UNWRAPPED: usize = 1 << 20;

pub struct Output {
    pub theme: Theme,
    pub palette: Palette,
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    fn is_terminal(self) -> bool {
        if self == Stream::Out { io::stdout().is_terminal() } else { io::stderr().is_terminal() }
    }
}

/// A JSON list whose items are made one at a time as it is written, so that a long one takes little memory.
pub struct List<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

pub fn print(bytes: &[u8]) -> io::Result<()> {
    unless_unread(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()))
}

/// A reader that has gone, such as `head`, does not change the exit status.
pub fn unless_unread(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

impl Output {
    pub fn render(&self, stream: Stream, write: impl FnOnce(&mut Page)) -> String {
        let on_terminal = stream.is_terminal();
        // With no terminal to ask, crossterm would run `tput` for each line.
        let width = on_terminal.then(crossterm::terminal::size).and_then(Result::ok).filter(|(width, _)| *width > 0);
        let mut page = Page::printed(&self.theme, width.map_or(UNWRAPPED, |(width, _)| width.into()));
        write(&mut page);
        page.trim();
        let styled = on_terminal && self.palette.colours != Colours::None;
        let mut text = String::new();
        for line in page.lines {
            for span in line.spans {
                // In a pipe, names are not reduced to ASCII, because a script may match on them.
                let content = if on_terminal { self.palette.text(&span.content) } else { span.content.into_owned() };
                let style =
                    Style { fg: span.style.fg.map(|colour| self.palette.colour(colour)), bg: None, ..span.style };
                if styled {
                    write!(text, "{}", style.into_crossterm().apply(content)).unwrap_or_default()
                } else {
                    text.push_str(&content)
                }
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }

    pub fn page(&self, stream: Stream, write: impl FnOnce(&mut Page)) -> io::Result<()> {
        let text = self.render(stream, write);
        if stream == Stream::Out { print(text.as_bytes()) } else { io::stderr().write_all(text.as_bytes()) }
    }

    pub fn document(&self, value: &impl Serialize) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
        unless_unread(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
    }

    pub fn warn(&self, text: &str) {
        self.page(Stream::Err, |page| page.bullet((page.theme.warning, "▲"), text)).ok();
    }

    /// Says on standard error what is unread, hidden or old.
    pub fn warn_about(&self, overview: &Overview) {
        let now = Timestamp::now();
        let tell = |page: &mut Page| {
            for notice in overview.sources.iter().flat_map(|source| notices(overview, source, now)) {
                page.bullet(page.theme.notice(&notice), &notice.text);
            }
            for unused in &overview.unmatched {
                page.bullet((page.theme.warning, "▲"), &unused.to_string());
            }
        };
        self.page(Stream::Err, tell).ok();
    }
}
