//! One line on the terminal that shows how far a command's long reads have come.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::Mutex;

use crossterm::cursor::MoveToColumn;
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType};
use itertools::Itertools;
use unicode_truncate::UnicodeTruncateStr;

use crate::config::Environment;
use crate::live::Live;

/// The line is erased when the last read ends, so that it is no part of the command's output.
pub fn show_on_terminal(live: &Live, environment: &Environment) {
    if !io::stderr().is_terminal() || environment.var("TERM") == Some("dumb") {
        return;
    }
    let reads = Mutex::new(BTreeMap::new());
    live.on_long_reads(move |source, read| {
        let Ok(mut reads) = reads.lock() else { return };
        match read {
            Some(read) => drop(reads.insert(source, read)),
            None if reads.remove(&source).is_none() => return,
            None => {}
        }
        // A line that wraps could not be erased.
        let width = terminal::size().map_or(80, |(columns, _)| usize::from(columns)).saturating_sub(1);
        let line = reads.values().join("; ");
        let shown = line.unicode_truncate(width).0;
        execute!(io::stderr(), MoveToColumn(0), Clear(ClearType::CurrentLine), Print(shown)).ok();
    });
}
