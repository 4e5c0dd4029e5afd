//! Questions on the terminal.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyCode, KeyModifiers};
use crossterm::execute;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use futures_util::StreamExt;
use rustix::termios::{QueueSelector, tcflush};
use tokio::time::timeout;
use unicode_width::UnicodeWidthChar;

use super::signals::interrupted;
use crate::actions::{Authority, Challenge};

/// A terminal without bracketed paste sends a paste as keys that follow each other faster than this.
const PASTE_GAP: Duration = Duration::from_millis(25);
/// Enter counts only if nothing follows it within this time.
const QUIET: Duration = Duration::from_millis(120);
/// Two typed keys can arrive together. A whole answer of this many cannot.
const SHORTEST_PASTE: usize = 3;

enum Answer {
    Typed(String),
    Pasted,
    None,
}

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
        writeln!(screen)?;
        // Only in raw mode does each key arrive on its own, so that it can be timed.
        enable_raw_mode()?;
        execute!(screen, EnableBracketedPaste)?;
        tcflush(io::stdin(), QueueSelector::IFlush)?;
        write!(screen, "{question}")?;
        read_answer(&mut screen).await
    };
    let answer = tokio::select! {
        biased;
        () = interrupted() => Ok(Answer::None),
        answer = asked => answer,
    };
    disable_raw_mode()?;
    execute!(screen, DisableBracketedPaste)?;
    tcflush(io::stdin(), QueueSelector::IFlush)?;
    writeln!(screen)?;
    match answer? {
        Answer::Typed(line) => return Ok(line),
        Answer::Pasted => writeln!(screen, "A paste confirms nothing: type it.")?,
        Answer::None => {}
    }
    Ok(String::new())
}

async fn read_answer(screen: &mut impl Write) -> io::Result<Answer> {
    let (mut events, mut typed) = (EventStream::new(), Vec::<(char, Instant)>::new());
    let mut is_pasted = loop {
        let key = match events.next().await.transpose()? {
            Some(Event::Key(key)) => key,
            Some(Event::Paste(_)) => break true,
            Some(_) => continue,
            None => return Ok(Answer::None),
        };
        let kept = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => break is_too_fast(&typed),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(Answer::None),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => typed.len().saturating_sub(1),
            (KeyCode::Char('u'), true) => 0,
            (KeyCode::Char(character), false) if !character.is_control() => {
                typed.push((character, Instant::now()));
                write!(screen, "{character}")?;
                continue;
            }
            _ => continue,
        };
        let columns = typed.drain(kept..).filter_map(|(character, _)| character.width()).sum();
        write!(screen, "{}", "\x08 \x08".repeat(columns))?;
    };
    // This also takes the rest of a paste, which must not reach the shell.
    while let Ok(Some(event)) = timeout(QUIET, events.next()).await {
        is_pasted |= matches!(event?, Event::Key(_) | Event::Paste(_));
    }
    Ok(if is_pasted { Answer::Pasted } else { Answer::Typed(typed.iter().map(|(character, _)| character).collect()) })
}

/// Whether Enter came together with the last key, or all of the answer came at once.
fn is_too_fast(typed: &[(char, Instant)]) -> bool {
    let Some(((_, first), (_, last))) = typed.first().zip(typed.last()) else { return false };
    last.elapsed() < PASTE_GAP || (typed.len() >= SHORTEST_PASTE && *last - *first < PASTE_GAP)
}
