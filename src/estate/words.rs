//! The words that the core needs too: sizes, quoted commands, and names that are alike.

use std::fmt::Display;

use itertools::Itertools;
use jiff::Timestamp;

use super::text::Text;

/// `512M`, `16G`, `1.5T`. Rounds down, so that free room is never overstated.
pub fn size(mib: u64) -> String {
    let (unit, letter) = match mib {
        0..1024 => return format!("{mib}M"),
        1024..10_485_760 => (1024, 'G'),
        _ => (1_048_576, 'T'),
    };
    let (whole, tenths) = (mib / unit, mib % unit * 10 / unit);
    if tenths == 0 || whole >= 100 { format!("{whole}{letter}") } else { format!("{whole}.{tenths}{letter}") }
}

/// A size that reads back as exactly the same number.
pub fn exact_size(mib: u64) -> String {
    if mib > 0 && mib.is_multiple_of(1024) { format!("{}G", mib / 1024) } else { format!("{mib}M") }
}

pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ 0..100 => format!("{seconds}s"),
        seconds @ 100..6000 => format!("{}m", seconds / 60),
        seconds @ 6000..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A command line in which every word stays one word, whatever it holds.
pub fn shell<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let plain = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let word = |word: T| match word.as_ref().split_once('=') {
        Some((key, value)) if plain(key) => format!("{key}={}", quote(value)),
        _ => quote(word.as_ref()),
    };
    words.into_iter().map(word).join(" ")
}

/// The one of `names` that is most like `word`, if it is close enough.
pub fn closest<T: AsRef<str>>(word: &str, names: impl IntoIterator<Item = T>) -> Option<Text> {
    let word = word.to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&word, &name.as_ref().to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name.as_ref().into())
}
