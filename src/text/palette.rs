//! What the terminal can show. A frame is drawn in full colour and Unicode, then reduced to that.

use anstyle::{Ansi256Color, RgbColor};
use anstyle_lossy::palette::VGA;
use anstyle_lossy::{rgb_to_ansi, rgb_to_xterm, xterm_to_rgb};
use foldhash::HashMap;
use ratatui::buffer::Buffer;
use ratatui::style::Color;

use crate::config::Environment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colours {
    None,
    Sixteen,
    Indexed,
    True,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Palette {
    pub colours: Colours,
    pub ascii: bool,
}

/// A colour whose red, green and blue differ by less than this counts as a grey.
const GREY_SPREAD: u8 = 60;

const SIXTEEN: [Color; 16] = [
    Color::Black,
    Color::Red,
    Color::Green,
    Color::Yellow,
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Gray,
    Color::DarkGray,
    Color::LightRed,
    Color::LightGreen,
    Color::LightYellow,
    Color::LightBlue,
    Color::LightMagenta,
    Color::LightCyan,
    Color::White,
];

impl Palette {
    pub fn detect(environment: &Environment, ascii: Option<bool>) -> Palette {
        let term = environment.var("TERM").unwrap_or_default();
        let colours = match environment.var("COLORTERM") {
            _ if environment.var("NO_COLOR").is_some() || term == "dumb" || term.starts_with("vt") => Colours::None,
            Some("truecolor" | "24bit") => Colours::True,
            _ if term.contains("256") || term.contains("direct") => Colours::Indexed,
            _ => Colours::Sixteen,
        };
        // With no locale at all, as in a container or under sudo, the terminal is still nearly always UTF-8.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| environment.var(name));
        let is_not_utf8 = locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"));
        Palette { colours, ascii: ascii.unwrap_or(is_not_utf8 || term == "linux" || term.starts_with("vt")) }
    }

    pub fn reduce(self, buffer: &mut Buffer) {
        // Finding the nearest colour is slow, and a frame has thousands of cells but few colours.
        let mut known = HashMap::default();
        let mut reduced = |colour| *known.entry(colour).or_insert_with(|| self.colour(colour));
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (reduced(cell.fg), reduced(cell.bg));
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_char(cell.symbol().chars().next().map_or('?', ascii_for));
            }
        }
    }

    pub fn text(self, text: &str) -> String {
        if self.ascii { text.chars().map(ascii_for).collect() } else { text.into() }
    }

    pub fn colour(self, colour: Color) -> Color {
        match (self.colours, colour) {
            (Colours::None, _) => Color::Reset,
            (Colours::Indexed, Color::Rgb(r, g, b)) => Color::Indexed(rgb_to_xterm(RgbColor(r, g, b)).index()),
            (Colours::Sixteen, Color::Rgb(r, g, b)) => nearest_of_sixteen(RgbColor(r, g, b)),
            (Colours::Sixteen, Color::Indexed(index)) => match SIXTEEN.get(usize::from(index)) {
                Some(named) => *named,
                None => nearest_of_sixteen(xterm_to_rgb(Ansi256Color(index), VGA)),
            },
            _ => colour,
        }
    }
}

/// A pale colour is nearer to grey than to its own hue, so it is made stronger first.
fn nearest_of_sixteen(RgbColor(r, g, b): RgbColor) -> Color {
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    let stronger = |part: u8| match high - low {
        ..GREY_SPREAD => part,
        spread => part - (u16::from(low / 2) * u16::from(high - part) / u16::from(spread)) as u8,
    };
    let nearest = rgb_to_ansi(RgbColor(stronger(r), stronger(g), stronger(b)), VGA);
    SIXTEEN[usize::from(Ansi256Color::from_ansi(nearest).index())]
}

fn ascii_for(symbol: char) -> char {
    match symbol {
        '─' | '–' => '-',
        '━' => '=',
        '│' | '▏' => '|',
        '┃' | '■' | '█' => '#',
        '╭' | '╮' | '╰' | '╯' | '┏' | '┓' | '┗' | '┛' | '┼' | '┬' | '┴' | '✔' => '+',
        '╲' => '\\',
        '✖' => 'X',
        '×' => 'x',
        '◌' => 'S',
        '▲' | '↑' => '^',
        '↓' | '▾' => 'v',
        '←' => '<',
        '→' | '▸' | '▌' => '>',
        '●' => '*',
        '◆' => '@',
        '□' | '○' => 'o',
        '▪' | '▁' | '▂' => '_',
        '▃' | '▄' => '-',
        '▅' | '▆' => '=',
        '▇' => '#',
        '◐' | '…' => '~',
        '·' => '.',
        other if other.is_ascii() => other,
        _ => '?',
    }
}
