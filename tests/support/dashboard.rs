//! What the suites that drive the dashboard's update loop share.

use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use placewatch::text::{Colours, Palette, Theme};
use placewatch::ui::Preferences;

/// The default theme, with snapshots written to `folder` and nothing remembered.
pub fn preferences(folder: &Path, colours: Colours) -> Preferences {
    Preferences {
        theme: Theme::load("default", folder).unwrap(),
        palette: Palette { colours, ascii: false },
        bell: false,
        history: None,
        folder: folder.into(),
        interrupted: Vec::new(),
    }
}

/// The key that sends this character.
pub fn key(letter: char) -> KeyEvent {
    match letter {
        '\r' | '\n' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '\x01'..='\x1a' => KeyEvent::new(KeyCode::Char((letter as u8 + b'a' - 1).into()), KeyModifiers::CONTROL),
        letter => KeyCode::Char(letter).into(),
    }
}
