//! Text being typed.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::{CursorMove, TextArea};

use super::keys::control;
use crate::estate::printable;
use crate::request::{MAX_QUERY_BYTES, one_line};
use crate::text::Theme;

#[derive(Clone, Debug)]
pub struct Input {
    area: TextArea<'static>,
    /// The area's lines, joined.
    text: String,
    takes_lines: bool,
}

impl Input {
    /// It stays one line, whatever is pasted.
    pub fn new(text: &str) -> Input {
        Input::with(text, false)
    }

    pub fn of_lines(text: &str) -> Input {
        Input::with(text, true)
    }

    fn with(text: &str, takes_lines: bool) -> Input {
        let mut input = Input { area: TextArea::default(), text: String::new(), takes_lines };
        input.area.set_cursor_line_style(Style::new());
        input.paste(text);
        input
    }

    pub fn with_placeholder(mut self, placeholder: &str, theme: &Theme) -> Input {
        self.area.set_placeholder_text(placeholder);
        self.area.set_placeholder_style(theme.dim.0);
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The cursor's position, in bytes.
    pub fn cursor(&self) -> usize {
        let (lines, cursor) = (self.area.lines(), self.area.cursor());
        let above: usize = lines[..cursor.0].iter().map(|line| line.len() + 1).sum();
        above + lines[cursor.0].chars().take(cursor.1).map(char::len_utf8).sum::<usize>()
    }

    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, control(key)) {
            (KeyCode::Enter | KeyCode::Tab, _) | (_, Some('m' | 'j')) => {}
            (_, Some('u')) => drop(self.area.delete_line_by_head()),
            (KeyCode::Char(c), None) if key.modifiers.difference(KeyModifiers::SHIFT).is_empty() => {
                self.paste(c.encode_utf8(&mut [0; 4]));
            }
            _ => drop(self.area.input(key)),
        }
        self.text = self.area.lines().join("\n");
    }

    /// Keeps one character more than a query may have, so that the parser reports that it is too long.
    pub fn paste(&mut self, text: &str) {
        let room = (MAX_QUERY_BYTES + char::MAX.len_utf8()).saturating_sub(self.text.len());
        // Cut last, because the text gets shorter here, and a plan that was cut must not pass as whole.
        let text = if self.takes_lines { printable_lines(text) } else { one_line(text) };
        self.area.insert_str(&text[..text.floor_char_boundary(room)]);
        self.text = self.area.lines().join("\n");
    }

    pub fn replace(&mut self, bytes: Range<usize>, with: &str) {
        let before = self.text.get(..bytes.start).unwrap_or_default();
        let (line, column) = (before.matches('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count());
        let [line, column] = [line, column].map(|number| number.try_into().unwrap_or(u16::MAX));
        self.area.move_cursor(CursorMove::Jump(line, column));
        self.area.delete_str(self.text.get(bytes).unwrap_or_default().chars().count());
        self.text = self.area.lines().join("\n");
        self.paste(with);
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        if !area.is_empty() {
            // The widget stores how far it has scrolled, and drawing must not change the app.
            frame.render_widget(&self.area.clone(), area);
        }
    }
}

/// A terminal sends the line ends of a paste as carriage returns. A line that ends with a backslash joins the next.
fn printable_lines(pasted: &str) -> String {
    pasted.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ").split('\n').map(printable).join("\n")
}
