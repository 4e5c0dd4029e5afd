//! The one table of keys. It drives dispatch, the hint bar and help.

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::view::View;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Move(Motion),
    Open,
    Back,
    Show(View),
    NextSource,
    PreviousSource,
    NextFinding,
    PreviousFinding,
    Place,
    PlaceLike,
    Filter,
    Sort,
    Reverse,
    SwitchList,
    Select,
    SelectAll,
    ClearSelection,
    Fix,
    Release,
    Relabel,
    Copy,
    Pause,
    Refresh,
    Save,
    Help,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
}

pub struct Binding {
    keys: &'static [KeyCode],
    pub action: Action,
    /// For the hint bar.
    pub hint: &'static str,
    /// For help. Empty where another row covers it.
    pub shown_as: &'static str,
    pub help: &'static str,
}

const fn bind(
    keys: &'static [KeyCode],
    action: Action,
    shown_as: &'static str,
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding { keys, action, hint, shown_as, help }
}

const fn also(keys: &'static [KeyCode], action: Action) -> Binding {
    bind(keys, action, "", "", "")
}

#[rustfmt::skip]
pub const SECTIONS: [(&str, &[Binding]); 4] = [
    ("Move", &[
        bind(&[KeyCode::Down, Char('j')], Action::Move(Motion::Down), "↑↓←→", "move", "move; also h j k l"),
        also(&[KeyCode::Up, Char('k')], Action::Move(Motion::Up)),
        also(&[KeyCode::Left, Char('h')], Action::Move(Motion::Left)),
        also(&[KeyCode::Right, Char('l')], Action::Move(Motion::Right)),
        bind(&[KeyCode::PageDown], Action::Move(Motion::PageDown), "pgdn", "page", "page; pgup; g first, G last"),
        also(&[KeyCode::PageUp], Action::Move(Motion::PageUp)),
        also(&[KeyCode::Home, Char('g')], Action::Move(Motion::First)),
        also(&[KeyCode::End, Char('G')], Action::Move(Motion::Last)),
        bind(&[KeyCode::Enter], Action::Open, "enter", "open", "open a cell, host or machine"),
        bind(&[KeyCode::Esc, KeyCode::Backspace], Action::Back, "esc", "back", "back; clear the filter"),
        bind(&[Char('1')], Action::Show(View::Grid), "1-6", "view", "choose a view"),
        also(&[Char('2')], Action::Show(View::Findings)),
        also(&[Char('3')], Action::Show(View::Machines)),
        also(&[Char('4')], Action::Show(View::Activity)),
        also(&[Char('5')], Action::Show(View::Owners)),
        also(&[Char('6')], Action::Show(View::Sources)),
        bind(&[KeyCode::Tab], Action::NextSource, "tab", "source", "next source"),
        also(&[KeyCode::BackTab], Action::PreviousSource),
        bind(&[Char('n')], Action::NextFinding, "n", "next finding", "next finding; N previous"),
        also(&[Char('N')], Action::PreviousFinding),
    ]),
    ("Ask", &[
        bind(&[Char('p')], Action::Place, "p", "place", "where would a request land?"),
        bind(&[Char('P')], Action::PlaceLike, "P", "place again", "the same for this machine"),
        bind(&[Char('/')], Action::Filter, "/", "filter", "filter the list"),
        bind(&[Char('s')], Action::Sort, "s", "sort", "sort; S reverses"),
        also(&[Char('S')], Action::Reverse),
        bind(&[Char('v')], Action::SwitchList, "v", "", "ignored findings; audit log"),
    ]),
    ("Mend", &[
        bind(&[Char('f')], Action::Fix, "f", "fix", "start the finding's remedy"),
        bind(&[Char('c')], Action::Copy, "c", "copy", "copy its command, or its id"),
        bind(&[Char(' ')], Action::Select, "space", "mark", "mark for a batch"),
        bind(&[Char('a')], Action::SelectAll, "a", "mark all", "mark all that are listed"),
        bind(&[Char('u')], Action::ClearSelection, "u", "unmark", "drop all marks"),
        bind(&[Char('r')], Action::Relabel, "r", "relabel", "relabel, after a plan"),
        bind(&[Char('x')], Action::Release, "x", "release", "release, after a plan"),
    ]),
    ("Program", &[
        bind(&[Char('z')], Action::Pause, "z", "pause", "pause the screen"),
        bind(&[Char('R'), KeyCode::F(5)], Action::Refresh, "R", "poll now", "poll now; try a login again"),
        bind(&[Char('w')], Action::Save, "w", "snapshot", "write a snapshot file"),
        bind(&[Char('?'), KeyCode::F(1)], Action::Help, "?", "help", "this help"),
        bind(&[Char('q')], Action::Quit, "q", "quit", "quit; ^z suspends"),
    ]),
];

fn bindings() -> impl Iterator<Item = &'static Binding> {
    SECTIONS.iter().flat_map(|(_, bindings)| *bindings)
}

impl Action {
    pub fn of(key: KeyEvent) -> Option<Action> {
        let code = match (key.code, control(key)) {
            (_, Some('d' | 'f')) => KeyCode::PageDown,
            (_, Some('u' | 'b')) => KeyCode::PageUp,
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => return None,
            (code, _) => code,
        };
        bindings().find(|binding| binding.keys.contains(&code)).map(|binding| binding.action)
    }

    pub fn hint(self) -> Option<(&'static str, &'static str)> {
        bindings().find(|binding| binding.action == self).map(|binding| (binding.shown_as, binding.hint))
    }

    /// These keys vanish in read-only mode.
    pub fn needs_write_access(self) -> bool {
        matches!(self, Action::Release | Action::Relabel | Action::Select | Action::SelectAll | Action::ClearSelection)
    }
}

/// The letter that was pressed with the control key.
pub fn control(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers.contains(KeyModifiers::CONTROL))
}
