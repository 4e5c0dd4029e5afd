//! One line of text being typed.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::{CursorMove, TextArea};

use super::keys::control;
use crate::request::{MAX_QUERY_BYTES, one_line};
use crate::text::Theme;

#[derive(Clone, Debug)]
pub struct Input(TextArea<'static>);

impl Input {
    pub fn new(text: &str) -> Input {
        let mut area = TextArea::new(vec![one_line(text)]);
        area.set_cursor_line_style(Style::new());
        area.move_cursor(CursorMove::End);
        Input(area)
    }

    pub fn with_placeholder(mut self, placeholder: &str, theme: &Theme) -> Input {
        self.0.set_placeholder_text(placeholder);
        self.0.set_placeholder_style(theme.dim.0);
        self
    }

    pub fn text(&self) -> &str {
        self.0.lines().first().map_or("", String::as_str)
    }

    /// The cursor's position, in bytes.
    pub fn cursor(&self) -> usize {
        self.text().char_indices().nth(self.0.cursor().1).map_or(self.text().len(), |(at, _)| at)
    }

    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, control(key)) {
            (KeyCode::Enter | KeyCode::Tab, _) | (_, Some('m' | 'j')) => {}
            (_, Some('u')) => drop(self.0.delete_line_by_head()),
            (KeyCode::Char(c), None) if key.modifiers.difference(KeyModifiers::SHIFT).is_empty() => {
                self.paste(c.encode_utf8(&mut [0; 4]));
            }
            _ => drop(self.0.input(key)),
        }
    }

    /// Keeps one character more than a query may have, so that the parser reports that it is too long.
    pub fn paste(&mut self, text: &str) {
        let room = (MAX_QUERY_BYTES + char::MAX.len_utf8()).saturating_sub(self.text().len());
        self.0.insert_str(one_line(&text[..text.floor_char_boundary(room)]));
    }

    pub fn replace(&mut self, bytes: Range<usize>, with: &str) {
        let count = |text: Option<&str>| text.map_or(0, |text| text.chars().count());
        let (start, length) = (count(self.text().get(..bytes.start)), count(self.text().get(bytes)));
        self.0.move_cursor(CursorMove::Jump(0, start.try_into().unwrap_or(u16::MAX)));
        self.0.delete_str(length);
        self.paste(with);
    }

    /// Draws it, and returns how many columns have scrolled out to the left.
    pub fn draw(&self, frame: &mut Frame, area: Rect) -> usize {
        if !area.is_empty() {
            frame.render_widget(&self.0, area);
        }
        self.0.scroll_offset().1.into()
    }
}
