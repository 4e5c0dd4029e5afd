//! The file of earlier queries.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::estate::names_a_secret;
use crate::request::one_line;

pub fn load(path: &Path) -> Vec<String> {
    fs::read_to_string(path).unwrap_or_default().lines().map(one_line).collect()
}

/// A pasted command can carry a password, and is then remembered only until the program ends.
pub fn save(path: &Path, lines: &[String]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let harmless = lines.iter().filter(|line| !names_a_secret(line));
    let text: String = harmless.flat_map(|line| [line, "\n"]).collect();
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
