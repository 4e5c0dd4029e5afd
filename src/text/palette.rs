//! What the terminal can show. A frame is drawn in full colour and Unicode, then reduced to that.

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
        let narrow_locale = locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"));
        Palette { colours, ascii: ascii.unwrap_or(narrow_locale || term == "linux" || term.starts_with("vt")) }
    }

    pub fn reduce(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (self.colour(cell.fg), self.colour(cell.bg));
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_char(cell.symbol().chars().next().map_or('?', plain));
            }
        }
    }

    pub fn text(self, text: &str) -> String {
        if self.ascii { text.chars().map(plain).collect() } else { text.into() }
    }

    pub fn colour(self, colour: Color) -> Color {
        match (self.colours, colour) {
            (Colours::None, _) => Color::Reset,
            (Colours::Indexed, Color::Rgb(r, g, b)) => Color::Indexed(nearest_indexed([r, g, b])),
            (Colours::Sixteen, Color::Rgb(r, g, b)) => nearest_named([r, g, b]),
            (Colours::Sixteen, Color::Indexed(index)) => {
                SIXTEEN.get(usize::from(index)).copied().unwrap_or_else(|| nearest_named(indexed(index)))
            }
            _ => colour,
        }
    }
}

const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// The colour of an xterm index from 16 up.
fn indexed(index: u8) -> [u8; 3] {
    match index.checked_sub(232) {
        Some(grey) => [8 + grey * 10; 3],
        None => [36, 6, 1].map(|place| CUBE_LEVELS[usize::from(index.saturating_sub(16) / place % 6)]),
    }
}

fn nearest_indexed(rgb: [u8; 3]) -> u8 {
    let level = |part: u8| (0..6u8).min_by_key(|level| CUBE_LEVELS[usize::from(*level)].abs_diff(part)).unwrap_or(0);
    let cube = 16 + 36 * level(rgb[0]) + 6 * level(rgb[1]) + level(rgb[2]);
    let grey = 232 + (rgb[1].saturating_sub(3) / 10).min(23);
    let distance =
        |index: u8| indexed(index).iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    if distance(grey) < distance(cube) { grey } else { cube }
}

/// By hue, not by distance, which would turn every soft colour grey.
fn nearest_named(rgb: [u8; 3]) -> Color {
    let (low, high) = (rgb.into_iter().min().unwrap_or(0), rgb.into_iter().max().unwrap_or(0));
    if high - low < 60 {
        return [Color::Black, Color::DarkGray, Color::Gray, Color::White][usize::from(high / 64)];
    }
    let strong = |part: u8| usize::from(part - low > (high - low) / 2);
    SIXTEEN[strong(rgb[0]) + 2 * strong(rgb[1]) + 4 * strong(rgb[2]) + 8 * usize::from(high > 210)]
}

fn plain(symbol: char) -> char {
    match symbol {
        '─' | '–' => '-',
        '━' => '=',
        '│' | '▏' => '|',
        '┃' | '■' | '█' => '#',
        '╭' | '╮' | '╰' | '╯' | '┏' | '┓' | '┗' | '┛' | '✔' => '+',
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
        '▪' => '_',
        '◐' | '…' => '~',
        '·' => '.',
        other if other.is_ascii() => other,
        _ => '?',
    }
}
