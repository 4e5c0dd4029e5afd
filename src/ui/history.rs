//! The file of earlier queries.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::config::save_private;
use crate::estate::names_a_secret;
use crate::request::one_line;

pub fn load(path: &Path) -> Vec<String> {
    fs::read_to_string(path).unwrap_or_default().lines().map(one_line).collect()
}

/// A pasted command can hold a password. Such lines are not saved.
pub fn save(path: &Path, lines: &[String]) -> io::Result<()> {
    let harmless = lines.iter().filter(|line| !names_a_secret(line));
    let text: String = harmless.flat_map(|line| [line, "\n"]).collect();
    save_private(path, |mut file| file.write_all(text.as_bytes()))
}
