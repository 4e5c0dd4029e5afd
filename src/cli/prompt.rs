//! Questions on the terminal.

use std::io::{self, Write};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use rustix::termios::{QueueSelector, tcflush};

use super::signals::interrupted;
use crate::actions::{Authority, Challenge};

const PASTE_START: &str = "\x1b[200~";

pub async fn answer(challenge: &Challenge) -> io::Result<String> {
    ask(&match challenge {
        Challenge::Yes => "Go ahead? [y/N] ".into(),
        Challenge::Type(words) => format!("Type {words} to go ahead: "),
    })
    .await
}

pub async fn authority() -> io::Result<Option<Authority>> {
    Ok(match ask("Which is right for such a host: 1 its record, or 2 its machine? ").await?.trim() {
        "1" => Some(Authority::Record),
        "2" => Some(Authority::Machine),
        _ => None,
    })
}

/// What was typed before the question is dropped. A paste, a signal and the end of input are no answer.
async fn ask(question: &str) -> io::Result<String> {
    let mut screen = io::stderr();
    let asked = async {
        execute!(screen, EnableBracketedPaste)?;
        tcflush(io::stdin(), QueueSelector::IFlush)?;
        write!(screen, "\n{question}")?;
        tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await?
    };
    let line = tokio::select! {
        biased;
        () = interrupted() => Ok(None),
        line = asked => line,
    };
    execute!(screen, DisableBracketedPaste)?;
    // The rest of a paste must not reach the shell.
    tcflush(io::stdin(), QueueSelector::IFlush)?;
    match line? {
        Some(line) if !line.contains(PASTE_START) => return Ok(line),
        Some(_) => writeln!(screen, "A paste confirms nothing: type it.")?,
        None => writeln!(screen)?,
    }
    Ok(String::new())
}
