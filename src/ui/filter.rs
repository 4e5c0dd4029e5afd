//! The `/` filter: words, `key=value` and `^` for not. A row must match all of them.

use strum::IntoEnumIterator;

use crate::text::words::suggestion;

/// In the searched text, a field starts with its number as a control byte. So a plain word never matches a field's name.
#[derive(Clone, Copy, strum::AsRefStr, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Name = 1,
    Id,
    Source,
    #[strum(to_string = "status", serialize = "state")]
    Status,
    Zone,
    Pool,
    Host,
    Owner,
    Tracker,
    Group,
    #[strum(to_string = "tag", serialize = "trait")]
    Tag,
    Flavor,
    #[strum(serialize = "ip")]
    Address,
    Finding,
    Remedy,
    Hypervisor,
    /// Only plain words search it.
    #[strum(disabled)]
    Detail,
}

const END: char = '\0';

/// Adds a field to the text that a filter searches.
pub fn record(search_text: &mut String, field: Field, value: &str) {
    search_text.push(char::from(field as u8));
    let start = search_text.len();
    if value.is_ascii() {
        search_text.push_str(value);
        search_text[start..].make_ascii_lowercase();
    } else {
        search_text.push_str(&value.to_lowercase());
    }
    search_text.push(END);
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: String,
    pub problem: Option<String>,
    /// What to look for, and whether it must be present or absent.
    terms: Vec<(String, bool)>,
}

impl Filter {
    pub fn new(text: &str) -> Filter {
        let mut filter = Filter { text: text.trim().into(), ..Filter::default() };
        let lower = text.to_lowercase();
        for word in shlex::split(&lower).unwrap_or_else(|| lower.split_whitespace().map(String::from).collect()) {
            let (word, wanted) = word.strip_prefix(['^', '!']).map_or((word.as_str(), true), |word| (word, false));
            let needle = match word.split_once('=') {
                None => word.to_owned(),
                Some((key, value)) => {
                    let Ok(field) = key.parse() else {
                        filter.problem = Some(format!("no field named '{key}'{}", suggestion(key, Field::iter())));
                        filter.terms.push((word.into(), true));
                        continue;
                    };
                    let mut needle = String::new();
                    record(&mut needle, field, value.trim_end_matches('*'));
                    if value.is_empty() || value.ends_with('*') {
                        needle.pop();
                    }
                    needle
                }
            };
            if !needle.is_empty() {
                filter.terms.push((needle, wanted));
            }
        }
        filter
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn matches(&self, search_text: &str) -> bool {
        self.terms.iter().all(|(needle, wanted)| search_text.contains(needle.as_str()) == *wanted)
    }

    pub fn matches_fields<'a>(&self, fields: impl IntoIterator<Item = (Field, &'a str)>) -> bool {
        if self.is_empty() {
            return true;
        }
        let mut search_text = String::new();
        for (field, value) in fields {
            record(&mut search_text, field, value);
        }
        self.matches(&search_text)
    }
}
