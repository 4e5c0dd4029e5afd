//! Questions on the terminal.

use std::io::{self, Write};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use rustix::termios::{QueueSelector, tcflush};

use crate::actions::{Authority, Challenge};

pub fn answer(challenge: &Challenge) -> io::Result<String> {
    ask(&match challenge {
        Challenge::Yes => "Go ahead? [y/N] ".into(),
        Challenge::Type(words) => format!("Type {words} to go ahead: "),
    })
}

pub fn authority() -> io::Result<Option<Authority>> {
    Ok(match ask("Which is right for such a host: 1 its record, or 2 its machine? ")?.trim() {
        "1" => Some(Authority::Record),
        "2" => Some(Authority::Machine),
        _ => None,
    })
}

/// What was typed before the question is dropped, and a paste arrives inside markers, so it matches no answer.
fn ask(question: &str) -> io::Result<String> {
    let mut screen = io::stderr();
    tcflush(io::stdin(), QueueSelector::IFlush)?;
    write!(screen, "\n{question}")?;
    execute!(screen, EnableBracketedPaste)?;
    let mut line = String::new();
    let read = io::stdin().read_line(&mut line);
    execute!(screen, DisableBracketedPaste)?;
    // The rest of a paste must not reach the shell.
    tcflush(io::stdin(), QueueSelector::IFlush)?;
    read.map(|_| line)
}
