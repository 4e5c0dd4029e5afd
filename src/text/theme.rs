//! Styles by role, read from theme files.

use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use super::words::no_such;
use crate::config;
use crate::estate::{Phase, Text};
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
    /// The style of the whole screen. The other roles are drawn over it.
    pub base: TextStyle,
    pub dim: TextStyle,
    pub title: TextStyle,
    pub accent: TextStyle,
    pub border: TextStyle,
    /// The line under the cursor. Theme files call it `selected`.
    pub cursor: TextStyle,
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

#[derive(Debug, thiserror::Error)]
pub enum ThemeError {
    #[error("{}", no_such_theme(.0))]
    Unknown(Text),
    #[error(transparent)]
    Unreadable(#[from] config::Error),
    #[error("{path}: {problem}")]
    Invalid { path: Text, problem: ThemeProblem },
}

/// What is wrong in a theme file.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ThemeProblem {
    #[error("line {line}: {message}")]
    Syntax { line: usize, message: Text },
    #[error("{}", no_such_theme(.0))]
    UnknownBase(Text),
    #[error("{}", no_such("role", .role, .known))]
    UnknownRole { role: Text, known: Vec<String> },
    #[error("{role}: '{word}' is not a colour or a style")]
    BadStyle { role: &'static str, word: Text },
}

pub const PLAIN: TextStyle = TextStyle(Style::new());

impl TextStyle {
    pub fn of(self, text: impl ToString) -> Span<'static> {
        Span::styled(text.to_string(), self.0)
    }

    /// On failure, returns the word that is neither a colour nor a style.
    fn parse(words: &str) -> Result<TextStyle, Text> {
        let colour = |word: &str| word.parse::<Color>().map_err(|_| Text::from(word));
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

fn built_in(name: &str) -> Option<&'static str> {
    THEMES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

fn no_such_theme(name: &str) -> String {
    no_such("theme", name, THEMES.map(|(known, _)| known))
}

fn parse_roles(text: &str) -> Result<BTreeMap<String, String>, ThemeProblem> {
    toml::from_str(text).map_err(|error| ThemeProblem::Syntax {
        line: error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1),
        message: error.message().into(),
    })
}

impl Theme {
    /// Loads a built-in theme, a file, or `NAME.toml` in `folder`. A file changes only the roles that it names.
    pub fn load(name: &str, folder: &Path) -> Result<Theme, ThemeError> {
        let is_path = name.ends_with(".toml");
        let path = if is_path { name.into() } else { folder.join(format!("{name}.toml")) };
        let text = match built_in(name) {
            _ if is_path || path.exists() => config::read_text(&path, MAX_BYTES)?,
            Some(_) => String::new(),
            None => return Err(ThemeError::Unknown(name.into())),
        };
        let base = if built_in(name).is_some() { name } else { "default" };
        Theme::parse(&text, base)
            .map_err(|problem| ThemeError::Invalid { path: path.display().to_string().into(), problem })
    }

    /// `base` is the built-in theme to start from, unless `text` names another.
    fn parse(text: &str, base: &str) -> Result<Theme, ThemeProblem> {
        let mut changes = parse_roles(text)?;
        let base = changes.remove("base").unwrap_or_else(|| base.into());
        let mut roles = parse_roles(built_in(&base).ok_or_else(|| ThemeProblem::UnknownBase(base.into()))?)?;
        if let Some(role) = changes.keys().find(|role| !roles.contains_key(*role)) {
            return Err(ThemeProblem::UnknownRole { role: role.as_str().into(), known: roles.into_keys().collect() });
        }
        roles.extend(changes);
        let style = |role: &'static str| {
            TextStyle::parse(roles.get(role).map_or("", String::as_str))
                .map_err(|word| ThemeProblem::BadStyle { role, word })
        };
        Ok(Theme {
            base: style("text")?,
            dim: style("dim")?,
            title: style("title")?,
            accent: style("accent")?,
            border: style("border")?,
            cursor: style("selected")?,
            good: style("good")?,
            busy: style("busy")?,
            warning: style("warning")?,
            failed: style("failed")?,
            misplaced: style("misplaced")?,
            stray: style("stray")?,
            advisory: style("advisory")?,
            gauge: style("gauge")?,
            changed: style("changed")?,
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

    /// For a symbol that is shown without its word. A machine in use then has the colour of the gauges.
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
