//! People keep passwords in server metadata and workload annotations.

use std::collections::BTreeMap;

use super::Text;

const TELLTALES: [&str; 10] =
    ["pass", "pwd", "secret", "token", "credential", "private", "apikey", "api_key", "api-key", "access_key"];

pub fn names_a_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    TELLTALES.iter().any(|telltale| text.contains(telltale))
}

/// The marks, with the value hidden wherever the key suggests a secret.
pub fn without_secrets(mut marks: BTreeMap<Text, Text>) -> BTreeMap<Text, Text> {
    marks.iter_mut().filter(|(key, _)| names_a_secret(key)).for_each(|(_, value)| *value = "(hidden)".into());
    marks
}
