//! Finds the name that a misspelt word was meant to be.

use crate::estate::Text;

/// The one of `names` that is most like `word`, if it is close enough.
pub fn closest<T: AsRef<str>>(word: &str, names: impl IntoIterator<Item = T>) -> Option<Text> {
    let word = word.to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&word, &name.as_ref().to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name.as_ref().into())
}
