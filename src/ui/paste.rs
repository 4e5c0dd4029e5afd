//! A terminal without bracketed paste sends a paste as thousands of keys. Answering each of them would take seconds.

use std::collections::VecDeque;

use crossterm::event::{KeyCode, KeyModifiers};

use super::message::Message;

/// Nobody types this many keys between two frames.
const LEAST_PASTE: usize = 200;

/// Takes the keys at the front of `waiting` as one paste, if there are too many for typing.
pub fn take_paste(waiting: &mut VecDeque<Message>) -> Option<Message> {
    let text: String = waiting.iter().map_while(character).collect();
    let keys = text.chars().count();
    (keys >= LEAST_PASTE).then(|| {
        waiting.drain(..keys);
        Message::Paste(text)
    })
}

fn character(message: &Message) -> Option<char> {
    let Message::Key(key) = message else { return None };
    match (key.code, key.modifiers.difference(KeyModifiers::SHIFT)) {
        (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
        (KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some(' '),
        _ => None,
    }
}
