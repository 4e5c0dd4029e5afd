//! Styled lines, wrapped to a width. The dashboard draws them and the commands print them.

use ratatui::text::{Line, Span};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::theme::{PLAIN, TextStyle, Theme};

pub struct Page<'a> {
    pub theme: &'a Theme,
    pub width: usize,
    pub lines: Vec<Line<'static>>,
    /// A printed command stays on one line, so that it can be copied whole. The terminal wraps it.
    wraps_commands: bool,
}

const LABEL_WIDTH: usize = 12;
const INDENT: &str = "    ";
/// If the lead of a text leaves less room than this, the text starts on the next line.
const ROOM_BESIDE_LEAD: usize = 24;
const NARROWEST_WRAP: usize = 8;

impl<'a> Page<'a> {
    pub fn on_screen(theme: &'a Theme, width: u16) -> Page<'a> {
        Page { theme, width: width.into(), lines: Vec::new(), wraps_commands: true }
    }

    pub fn printed(theme: &'a Theme, width: usize) -> Page<'a> {
        Page { theme, width, lines: Vec::new(), wraps_commands: false }
    }

    pub fn is_printed(&self) -> bool {
        !self.wraps_commands
    }

    pub fn line(&mut self, spans: impl IntoIterator<Item = Span<'static>>) {
        self.lines.push(spans.into_iter().collect());
    }

    /// Adds a blank line, unless the page is empty or already ends with one.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    /// Removes a blank line at the end.
    pub fn trim(&mut self) {
        self.lines.pop_if(|line| line.spans.is_empty());
    }

    /// Adds a paragraph.
    pub fn say(&mut self, style: TextStyle, text: &str) {
        self.hang([], style, text);
    }

    /// Adds a paragraph with a hanging indent: `lead` comes first, and every line of `text` starts to its right.
    pub fn hang(&mut self, lead: impl IntoIterator<Item = Span<'static>>, style: TextStyle, text: &str) {
        let mut lead: Vec<_> = lead.into_iter().collect();
        let mut indent: usize = lead.iter().map(Span::width).sum();
        if indent + text.width().min(ROOM_BESIDE_LEAD) > self.width && indent > INDENT.len() {
            self.line(std::mem::replace(&mut lead, vec![PLAIN.of(INDENT)]));
            indent = INDENT.len();
        }
        let options = textwrap::Options::new(self.width.saturating_sub(indent).max(NARROWEST_WRAP))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for piece in textwrap::wrap(text, options) {
            let lead = std::mem::replace(&mut lead, vec![PLAIN.of(" ".repeat(indent))]);
            self.line(lead.into_iter().chain([style.of(piece)]));
        }
    }

    /// Adds pieces to the right of `lead`, with a space between them. A line breaks only between pieces.
    pub fn flow(&mut self, lead: Span<'static>, pieces: impl IntoIterator<Item = Vec<Span<'static>>>) {
        let indent = PLAIN.of(" ".repeat(lead.width()));
        let mut line = Line::from(lead);
        for piece in pieces {
            if line.spans.len() > 1 && line.width() + piece.iter().map(Span::width).sum::<usize>() > self.width {
                self.lines.push(std::mem::replace(&mut line, indent.clone().into()));
            }
            line.extend(piece.into_iter().chain([PLAIN.of(" ")]));
        }
        self.lines.push(line);
    }

    pub fn bullet(&mut self, (style, symbol): (TextStyle, &str), text: &str) {
        self.hang([style.of(format!("{symbol} "))], PLAIN, text);
    }

    /// Nothing is shown for an empty value.
    pub fn field(&mut self, label: &str, value: impl ToString) {
        let value = value.to_string();
        if !value.is_empty() {
            self.hang([self.theme.dim.of(format!("{label:LABEL_WIDTH$} "))], PLAIN, &value);
        }
    }

    /// A line for each value, with the label on the first.
    pub fn fields(&mut self, mut label: &str, values: impl IntoIterator<Item = String>) {
        for value in values {
            self.field(std::mem::take(&mut label), value);
        }
    }

    /// Writes two columns further to the right.
    pub fn indented(&mut self, write: impl FnOnce(&mut Page)) {
        let mut inner = Page { width: self.width.saturating_sub(2), lines: Vec::new(), ..*self };
        write(&mut inner);
        for line in inner.lines {
            self.line([PLAIN.of("  ")].into_iter().chain(line.spans));
        }
    }

    pub fn command(&mut self, command: &str) {
        if self.wraps_commands {
            self.hang([PLAIN.of(INDENT)], self.theme.accent, command)
        } else {
            self.line([PLAIN.of(INDENT), self.theme.accent.of(command)])
        }
    }
}

/// Exactly `width` columns: padded, or cut with an ellipsis.
pub fn fit(text: &str, width: usize) -> String {
    let cut = clip(text, width);
    let padding = width.saturating_sub(cut.width());
    cut + &" ".repeat(padding)
}

pub fn clip(text: &str, width: usize) -> String {
    match text.unicode_truncate(width) {
        (whole, _) if whole.len() == text.len() => whole.into(),
        _ if width == 0 => String::new(),
        _ => format!("{}…", text.unicode_truncate(width - 1).0),
    }
}

/// Names mostly differ at their ends, so this cuts the middle.
pub fn abridge(name: &str, width: usize) -> String {
    if name.width() <= width || width < 3 {
        return clip(name, width);
    }
    let end = name.unicode_truncate_start(width / 2).0;
    format!("{}…{end}", name.unicode_truncate(width - 1 - width / 2).0)
}

pub fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> usize {
    texts.into_iter().map(|text| text.as_ref().width()).max().unwrap_or(0)
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// Adds a capital letter and a full stop. A first word that looks like a name, such as `node-1`, keeps its case.
pub fn sentence(message: &str) -> String {
    let is_word = message.split(' ').next().is_some_and(|word| word.chars().all(|c| c.is_ascii_alphabetic()));
    let text = if is_word { capitalised(message) } else { message.into() };
    if text.ends_with(['.', '?']) { text } else { text + "." }
}
