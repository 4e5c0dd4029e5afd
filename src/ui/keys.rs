//! The one table of keys. It drives dispatch, the hint bar and help.

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};
use ratatui::layout::Size;

use super::view::View;
use crate::actions::Verb;

/// About how many lines of the screen are not rows of a list.
const NON_LIST_LINES: usize = 8;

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
    Write(Verb),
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

impl Motion {
    /// The new position in a list or a text. It can be past the end, so the caller limits it.
    pub fn applied_to(self, position: usize, screen: Size) -> usize {
        let page = usize::from(screen.height).saturating_sub(NON_LIST_LINES).max(1);
        match self {
            Motion::Up => position.saturating_sub(1),
            Motion::Down => position.saturating_add(1),
            Motion::PageUp => position.saturating_sub(page),
            Motion::PageDown => position.saturating_add(page),
            Motion::First => 0,
            Motion::Last => usize::MAX,
            Motion::Left | Motion::Right => position,
        }
    }
}

pub struct Binding {
    keys: &'static [KeyCode],
    pub action: Action,
    /// The label in the hint bar. A write has none here, because its name depends on the cloud.
    pub hint: &'static str,
    /// The key as the screen names it.
    pub shown_as: &'static str,
    /// Empty if the key has no help line of its own.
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

/// A binding with no hint and no help line of its own.
const fn unlisted(keys: &'static [KeyCode], action: Action) -> Binding {
    bind(keys, action, "", "", "")
}

#[rustfmt::skip]
pub const SECTIONS: [(&str, &[Binding]); 4] = [
    ("Move", &[
        bind(&[KeyCode::Down, Char('j')], Action::Move(Motion::Down), "↑↓←→", "move", "move (or h j k l)"),
        unlisted(&[KeyCode::Up, Char('k')], Action::Move(Motion::Up)),
        unlisted(&[KeyCode::Left, Char('h')], Action::Move(Motion::Left)),
        unlisted(&[KeyCode::Right, Char('l')], Action::Move(Motion::Right)),
        bind(&[KeyCode::PageDown], Action::Move(Motion::PageDown), "pgdn", "page", "next page (g: top, G: end)"),
        unlisted(&[KeyCode::PageUp], Action::Move(Motion::PageUp)),
        unlisted(&[KeyCode::Home, Char('g')], Action::Move(Motion::First)),
        unlisted(&[KeyCode::End, Char('G')], Action::Move(Motion::Last)),
        bind(&[KeyCode::Enter], Action::Open, "enter", "open", "open what the cursor is on"),
        bind(&[KeyCode::Esc, KeyCode::Backspace], Action::Back, "esc", "back", "go back, or clear the filter"),
        bind(&[Char('1')], Action::Show(View::Grid), "1-8", "view", "choose a view"),
        unlisted(&[Char('2')], Action::Show(View::Findings)),
        unlisted(&[Char('3')], Action::Show(View::Machines)),
        unlisted(&[Char('4')], Action::Show(View::Activity)),
        unlisted(&[Char('5')], Action::Show(View::Owners)),
        unlisted(&[Char('6')], Action::Show(View::Sources)),
        unlisted(&[Char('7')], Action::Show(View::Capacity)),
        unlisted(&[Char('8')], Action::Show(View::Hosts)),
        bind(&[KeyCode::Tab], Action::NextSource, "tab", "source", "next source"),
        unlisted(&[KeyCode::BackTab], Action::PreviousSource),
        bind(&[Char('n')], Action::NextFinding, "n", "next finding", "next finding (N: previous)"),
        unlisted(&[Char('N')], Action::PreviousFinding),
    ]),
    ("Look up", &[
        bind(&[Char('p')], Action::Place, "p", "place", "try a request, or a plan"),
        bind(&[Char('P')], Action::PlaceLike, "P", "place again", "the same, for this machine"),
        bind(&[Char('/')], Action::Filter, "/", "filter", "filter the list"),
        bind(&[Char('s')], Action::Sort, "s", "sort", "sort, or grid size (S: back)"),
        unlisted(&[Char('S')], Action::Reverse),
        bind(&[Char('v')], Action::SwitchList, "v", "", "a related list (see hints)"),
    ]),
    ("Fix", &[
        bind(&[Char('f')], Action::Fix, "f", "fix", "fix the finding, or show how"),
        bind(&[Char('c')], Action::Copy, "c", "copy", "copy the command, or the id"),
        bind(&[Char(' ')], Action::Select, "space", "select", "select or unselect"),
        bind(&[Char('a')], Action::SelectAll, "a", "select all", "select all (u: unselect all)"),
        bind(&[Char('u')], Action::ClearSelection, "u", "unselect all", ""),
        bind(&[Char('r')], Action::Write(Verb::Relabel), "r", "", "(asks first)"),
        bind(&[Char('m')], Action::Write(Verb::Migrate), "m", "", "(asks first)"),
        bind(&[Char('x')], Action::Write(Verb::Release), "x", "", "(asks first)"),
        bind(&[Char('D')], Action::Write(Verb::Drain), "D", "", "a host or zone (asks)"),
        bind(&[Char('E')], Action::Write(Verb::Enable), "E", "", "a host or zone (asks)"),
    ]),
    ("Program", &[
        bind(&[Char('z')], Action::Pause, "z", "pause", "pause the screen"),
        bind(&[Char('R'), KeyCode::F(5)], Action::Refresh, "R", "poll now", "poll now, and retry a login"),
        bind(&[Char('w')], Action::Save, "w", "snapshot", "save a snapshot file"),
        bind(&[Char('?'), KeyCode::F(1)], Action::Help, "?", "help", ""),
        bind(&[Char('q')], Action::Quit, "q", "quit", "quit (^z: suspend)"),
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

    /// Read-only mode hides and disables these keys. A drain is still shown there, as a preview.
    pub fn needs_write_access(self) -> bool {
        self != Action::Write(Verb::Drain)
            && matches!(self, Action::Write(_) | Action::Select | Action::SelectAll | Action::ClearSelection)
    }
}

/// The letter that was pressed with the control key.
pub fn control(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers.contains(KeyModifiers::CONTROL))
}

/// Ctrl-J works in every terminal. Only some terminals report Enter with Alt or Shift.
pub fn starts_line(key: KeyEvent) -> bool {
    let has_modifier = key.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::SHIFT);
    control(key) == Some('j') || (key.code == KeyCode::Enter && has_modifier)
}
