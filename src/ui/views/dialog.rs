//! A box that is drawn over the screen.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType};

use super::parts::{Hint, Spans, clear, clipped, cut_bottom, draw_lines, draw_scrolled, key_hints, width};
use crate::text::page::Page;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::input::Input;
use crate::ui::scroll::Scroll;

const WIDEST: u16 = 100;
/// The border, and a space inside it at the left and the right.
const BORDER: Margin = Margin::new(2, 1);
/// A dialog is readable if it shows at least this many columns and lines of its body.
const SMALLEST_READABLE: (u16, u16) = (40, 4);

pub struct Dialog<'a> {
    pub title: String,
    pub border: TextStyle,
    pub body: Vec<Line<'static>>,
    pub scroll: Scroll,
    /// These lines are under the body, and do not scroll.
    pub prompt: Vec<Line<'static>>,
    pub input: Option<InputPlace<'a>>,
    pub hints: Vec<Hint>,
}

/// The input that takes the keys, and where in the prompt it starts.
pub struct InputPlace<'a> {
    pub input: &'a Input,
    pub line: usize,
    pub column: usize,
}

struct Layout {
    outer: Rect,
    body: Rect,
    prompt: Rect,
}

pub fn text_width(screen: Rect) -> u16 {
    screen.width.min(WIDEST) - 2 * BORDER.horizontal
}

impl Dialog<'_> {
    /// A dialog that asks nothing.
    pub fn of_text(title: String, page: Page, scroll: Scroll, hints: Vec<Hint>) -> Dialog<'static> {
        Dialog { title, border: page.theme.accent, body: page.lines, scroll, prompt: Vec::new(), input: None, hints }
    }

    fn layout(&self, screen: Rect) -> Layout {
        let (width, gap) = (screen.width.min(WIDEST), u16::from(!self.prompt.is_empty()));
        // It leaves the top line free for the sources' state, and the bottom line for messages.
        let room = screen.height - 2;
        let height =
            (self.body.len() + self.prompt.len() + usize::from(gap + 2 * BORDER.vertical)).min(room.into()) as u16;
        let outer = Rect::new((screen.width - width) / 2, 1 + (room - height) / 3, width, height);
        let mut body = outer.inner(BORDER);
        let prompt = cut_bottom(&mut body, self.prompt.len() as u16);
        cut_bottom(&mut body, gap);
        Layout { outer, body, prompt }
    }

    /// How many lines of the body do not fit.
    pub fn overflow(&self, screen: Rect) -> usize {
        self.body.len().saturating_sub(self.layout(screen).body.height.into())
    }

    pub fn is_readable(&self, screen: Rect) -> bool {
        let (body, (columns, lines)) = (self.layout(screen).body, SMALLEST_READABLE);
        body.width >= columns && usize::from(body.height) >= self.body.len().min(lines.into())
    }

    pub fn draw(self, frame: &mut Frame, theme: &Theme) {
        let screen = frame.area();
        let Layout { outer, body, prompt } = self.layout(screen);
        let faded = theme.base.0.fg(theme.base.0.fg.unwrap_or_default()).patch(theme.border.0);
        frame.buffer_mut().set_style(screen.inner(Margin::new(0, 1)), faded.not_bold().not_reversed());
        clear(frame, outer, theme);
        frame.render_widget(Block::bordered().border_type(BorderType::Rounded).border_style(self.border.0), outer);
        let mut draw_on_border = |y: u16, spans: Spans| {
            let spans = clipped([PLAIN.of(" ")].into_iter().chain(spans), body.width.into());
            let place = Rect::new(body.x, y, width(&spans) as u16, 1);
            clear(frame, place, theme);
            frame.render_widget(Line::from(spans), place);
        };
        draw_on_border(outer.y, vec![theme.title.of(format!("{} ", self.title))]);
        draw_on_border(outer.bottom() - 1, key_hints(&self.hints, theme));
        draw_scrolled(frame, body, self.body, &self.scroll, theme, "↓ or pgdn");
        draw_lines(frame, prompt, self.prompt);
        if let Some(InputPlace { input, line, column }) = self.input {
            let field = Rect::new(prompt.x + column as u16, prompt.y + line as u16, prompt.width, 1);
            input.draw(frame, field.intersection(prompt));
        }
    }
}
