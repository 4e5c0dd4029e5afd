//! People keep passwords in server metadata, workload annotations and URLs.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Deserializer};

use super::Text;

const HIDDEN: &str = "(hidden)";
/// These count anywhere in a name.
const SECRET_PARTS: [&str; 10] =
    ["pass", "pwd", "secret", "token", "credential", "private", "apikey", "api_key", "api-key", "access_key"];
/// These count only at the end of a word, so that `keystone` and `author` do not.
const SECRET_ENDINGS: [&str; 9] = ["key", "keys", "jwt", "auth", "authorization", "sig", "signature", "psk", "pw"];
/// What follows one of these is a secret: a private key, the same in Base64, a JWT, a webhook, or a login in a command.
const SECRET_STARTS: [&str; 11] = [
    "-----BEGIN",
    "PRIVATE KEY",
    "PuTTY-User-Key-File",
    "AGE-SECRET-KEY",
    "LS0tLS1CRUdJTi",
    "eyJhbGci",
    "Bearer ",
    "hooks.slack.com/",
    " -u ",
    " --user ",
    " -p",
];

pub fn names_a_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    SECRET_PARTS.iter().any(|part| text.contains(part))
}

/// Stricter than `names_a_secret`, for a name that is known to stand before a value.
fn is_secret_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_ascii_alphabetic());
    names_a_secret(name) || words.any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

/// Hides a whole value where its key suggests a secret, and otherwise the secrets inside the value.
pub fn without_secrets(marks: BTreeMap<Text, Text>) -> BTreeMap<Text, Text> {
    let cleaned = |text: Text| {
        let may_have_one = text.contains([':', '=', '@', '%', ' ']) || start_of_secret(&text).is_some();
        if may_have_one { without_secrets_in(&text) } else { text }
    };
    let hide = |(key, value): (Text, Text)| {
        let value = if is_secret_name(&key) { HIDDEN.into() } else { cleaned(value) };
        // A key such as `db:password` names a secret and holds none.
        (if key.contains('@') { cleaned(key) } else { key }, value)
    };
    marks.into_iter().map(hide).collect()
}

/// Hides the login in each URL. From a private key, or a name such as `token=`, it hides all the rest, because
/// there is no telling where such a value ends.
pub fn without_secrets_in(text: &str) -> Text {
    let text = text.split(' ').map(without_login).join(" ");
    match [start_of_secret(&text), start_of_secret_value(&text)].into_iter().flatten().min() {
        Some(start) => format!("{}{HIDDEN}", &text[..start]).into(),
        None => text.into(),
    }
}

/// Covers `scheme://user:password@host`, `scheme://token@host` and `user:password@host`.
fn without_login(word: &str) -> String {
    let Some(end) = word.rfind('@').max(word.rfind("%40")) else { return word.to_owned() };
    let scheme_end =
        word.find("://").filter(|at| !word[..*at].contains(['@', ':']) && *at < end).map(|at| at + "://".len());
    let has_password = word[..end].contains([':', '/']) || word[..end].to_lowercase().contains("%3a");
    if has_password { format!("{}{HIDDEN}{}", &word[..scheme_end.unwrap_or(0)], &word[end..]) } else { word.to_owned() }
}

fn start_of_secret(text: &str) -> Option<usize> {
    SECRET_STARTS.iter().filter_map(|start| text.find(start)).min()
}

/// The position after `password=`, `"token":` or `--api-key `.
fn start_of_secret_value(text: &str) -> Option<usize> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let mut end = 0;
    for piece in text.split_inclusive(|c| !is_in_name(c)) {
        end += piece.len();
        let name = piece.trim_end_matches(|c| !is_in_name(c));
        let after = &text[end - piece.len() + name.len()..];
        if !is_secret_name(name) {
            continue;
        }
        match after.trim_start_matches(['"', '\'', '\\', ' ']).strip_prefix(['=', ':']) {
            Some(value) => return Some(text.len() - value.len()),
            None if name.starts_with("--") && after.starts_with(' ') => return Some(end),
            None => {}
        }
    }
    None
}

/// For a stored name. An earlier release may have left a secret in it.
pub fn read_without_secrets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
    Text::deserialize(deserializer).map(|text| without_secrets_in(&text))
}
