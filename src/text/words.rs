//! Lists and hints as an operator reads them.

use std::fmt::Display;

use itertools::Itertools;

use crate::estate::Text;
use crate::estate::words::closest;

/// `2 done, 1 failed`.
pub fn tallied<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.sorted().dedup_with_count().map(|(count, word)| format!("{count} {word}")).join(", ")
}

/// `a, b, c, d and 3 more`.
pub fn few<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(4).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A change to a request: `with zone=east and without tags=gpu`.
pub(super) fn with_and_without(set: &[Text], remove: &[Text]) -> String {
    let with = (!set.is_empty()).then(|| format!("with {}", set.join(" ")));
    let without = (!remove.is_empty()).then(|| format!("without {}", remove.join(" and ")));
    with.into_iter().chain(without).join(" and ")
}

/// `; did you mean X?` when one of `known` is close to `word`, else nothing.
pub fn suggestion<T: AsRef<str>>(word: &str, known: impl IntoIterator<Item = T>) -> String {
    closest(word, known).map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

/// `no zone named X`, with the nearest name or else the names that there are.
pub fn no_such<T: AsRef<str>>(noun: &str, word: &str, known: impl IntoIterator<Item = T> + Clone) -> String {
    let mut hint = suggestion(word, known.clone());
    let names = few(known.into_iter().map(|name| name.as_ref().to_owned()));
    if hint.is_empty() && !names.is_empty() {
        hint = format!("; it has {names}");
    }
    format!("no {noun} named '{word}'{hint}")
}
