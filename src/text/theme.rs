//! Styles by role, read from theme files.

use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::config;
use crate::estate::words::no_such;
use crate::estate::{Phase, printable};
use crate::findings::Kind;

pub const THEMES: [(&str, &str); 4] = [
    ("default", include_str!("../../themes/default.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
];
const MAX_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextStyle(pub Style);

#[derive(Clone, Debug, Default)]
pub struct Theme {
    /// The whole screen's. The other roles are drawn over it.
    pub base: TextStyle,
    pub dim: TextStyle,
    pub title: TextStyle,
    pub accent: TextStyle,
    pub border: TextStyle,
    pub selected: TextStyle,
    pub good: TextStyle,
    pub busy: TextStyle,
    pub warning: TextStyle,
    pub failed: TextStyle,
    pub misplaced: TextStyle,
    pub stray: TextStyle,
    pub advisory: TextStyle,
    pub gauge: TextStyle,
    pub changed: TextStyle,
}

pub const PLAIN: TextStyle = TextStyle(Style::new());

impl TextStyle {
    pub fn of(self, text: impl ToString) -> Span<'static> {
        Span::styled(text.to_string(), self.0)
    }

    fn parse(words: &str) -> Result<TextStyle, String> {
        let colour = |word: &str| word.parse::<Color>().map_err(|_| format!("'{word}' is no colour or style"));
        let mut style = Style::new();
        let mut words = words.split_whitespace();
        while let Some(word) = words.next() {
            style = match (word, Modifier::from_name(&word.to_uppercase())) {
                ("on", _) => style.bg(colour(words.next().unwrap_or_default())?),
                (_, Some(modifier)) => style.add_modifier(modifier),
                _ => style.fg(colour(word)?),
            };
        }
        Ok(TextStyle(style))
    }
}

impl Theme {
    /// A built-in theme, a file, or `NAME.toml` in `folder`. A file changes only the roles that it names.
    pub fn load(name: &str, folder: &Path) -> Result<Theme, String> {
        let built_in = |name: &str| THEMES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
        let unknown = |name: &str| no_such("theme", name, THEMES.map(|(known, _)| known));
        let path = if name.ends_with(".toml") { name.into() } else { folder.join(format!("{name}.toml")) };
        let own = match built_in(name) {
            _ if path.exists() || name.ends_with(".toml") => {
                config::read_text(&path, MAX_BYTES).map_err(|error| error.to_string())?
            }
            Some(_) => String::new(),
            None => return Err(unknown(name)),
        };
        let read = || {
            let table = |text: &str| {
                toml::from_str::<BTreeMap<String, String>>(text).map_err(|error| {
                    let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
                    format!("line {line}: {}", error.message())
                })
            };
            let mut changes = table(&own)?;
            let base = changes.remove("base").unwrap_or_else(|| built_in(name).map_or("default", |_| name).into());
            let mut roles = table(built_in(&base).ok_or_else(|| unknown(&base))?)?;
            for (role, style) in changes {
                let names: Vec<_> = roles.keys().cloned().collect();
                *roles.get_mut(&role).ok_or_else(|| no_such("role", &role, &names))? = style;
            }
            Theme::of(&roles)
        };
        read().map_err(|problem| printable(&format!("{}: {problem}", path.display())).into_owned())
    }

    fn of(roles: &BTreeMap<String, String>) -> Result<Theme, String> {
        let role = |role: &str| {
            TextStyle::parse(roles.get(role).map_or("", String::as_str)).map_err(|problem| format!("{role}: {problem}"))
        };
        Ok(Theme {
            base: role("text")?,
            dim: role("dim")?,
            title: role("title")?,
            accent: role("accent")?,
            border: role("border")?,
            selected: role("selected")?,
            good: role("good")?,
            busy: role("busy")?,
            warning: role("warning")?,
            failed: role("failed")?,
            misplaced: role("misplaced")?,
            stray: role("stray")?,
            advisory: role("advisory")?,
            gauge: role("gauge")?,
            changed: role("changed")?,
        })
    }

    /// Every state has a symbol as well as a colour.
    pub fn kind(&self, kind: Kind) -> (TextStyle, &'static str) {
        match kind {
            Kind::Misplaced => (self.misplaced, "✖"),
            Kind::Stray => (self.stray, "◌"),
            Kind::Advisory => (self.advisory, "▲"),
        }
    }

    pub fn phase(&self, phase: Phase) -> (TextStyle, &'static str) {
        match phase {
            Phase::Failed => (self.failed, "!"),
            Phase::Deploying | Phase::Allocated | Phase::Releasing => (self.busy, "◐"),
            Phase::Running => (PLAIN, "■"),
            Phase::Stopped => (self.dim, "▪"),
            Phase::Ready => (self.good, "□"),
            Phase::Preparing => (self.dim, "·"),
        }
    }

    /// The same for a symbol that stands without its word: one in use takes the gauges' colour.
    pub fn phase_symbol(&self, phase: Phase) -> (TextStyle, &'static str) {
        let (style, symbol) = self.phase(phase);
        (if phase == Phase::Running { self.gauge } else { style }, symbol)
    }

    pub fn load_level(&self, share: f64) -> TextStyle {
        match share {
            0.95.. => self.failed,
            0.8.. => self.warning,
            _ => self.gauge,
        }
    }
}
