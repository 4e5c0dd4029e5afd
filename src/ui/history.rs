//! The file of earlier queries.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use crate::config::save_private;
use crate::estate::{names_a_secret, printable};

/// It stands for a line end inside a query, so that each query is one line of the file. No query holds a tab.
const LINE_END: &str = "\t";

pub fn load(path: &Path) -> Vec<String> {
    let query = |line: &str| line.split(LINE_END).map(printable).join("\n");
    fs::read_to_string(path).unwrap_or_default().lines().map(query).collect()
}

/// A pasted command can hold a password. Such lines are not saved.
pub fn save(path: &Path, lines: &[String]) -> io::Result<()> {
    let harmless = lines.iter().filter(|line| !names_a_secret(line));
    let text: String = harmless.map(|query| query.replace('\n', LINE_END) + "\n").collect();
    save_private(path, |mut file| file.write_all(text.as_bytes()))
}
