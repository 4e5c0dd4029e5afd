//! INI files, read as oslo.config reads them for OpenStack's services.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::error::{Error, Problem};
use super::input::{MAX_FILE_BYTES, read_text};

pub const DEFAULT: &str = "DEFAULT";

/// A section, and an option in it.
pub type Key<'a> = (&'a str, &'a str);

/// One `NAME = VALUE`. Not `Debug`: many values are passwords.
pub struct Entry {
    section: String,
    name: String,
    value: String,
    path: PathBuf,
    line: usize,
}

/// The entries of each file, in the order of reading.
pub struct Files(Vec<Vec<Entry>>);

impl Entry {
    pub fn key(&self) -> Key<'_> {
        (&self.section, &self.name)
    }

    pub fn value(&self) -> &str {
        let value = self.value.trim();
        let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        within('"').or(within('\'')).unwrap_or(value)
    }

    pub fn error(&self, problem: Problem) -> Error {
        problem.in_file(&self.path, Some(self.line))
    }
}

impl Files {
    /// A folder stands for its `*.conf` files, in the order of their names.
    pub fn read(paths: &[PathBuf]) -> Result<Files, Error> {
        let paths: Vec<_> = paths.iter().map(|path| conf_files(path)).flatten_ok().try_collect()?;
        let files: Vec<_> = paths.iter().map(|path| parse(path)).try_collect()?;
        match paths.first() {
            Some(path) if files.iter().all(Option::is_none) => Err(Problem::NoSection.in_file(path, None)),
            _ => Ok(Files(files.into_iter().flatten().collect())),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flatten()
    }

    /// `keys` are the names of one option. The last file that has any wins; then the first name; then the last line.
    pub fn last(&self, keys: &[Key]) -> Option<&Entry> {
        let mut files = self.0.iter().rev();
        files.find_map(|file| keys.iter().find_map(|key| file.iter().rfind(|entry| entry.key() == *key)))
    }

    /// The entry's value. If that is `$other`, the value of the option `other`.
    pub fn value_of<'a>(&'a self, entry: &'a Entry) -> Result<&'a str, Error> {
        let other = entry.value().strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let other = other.and_then(|name| self.last(&[(&entry.section, name)]).or(self.last(&[(DEFAULT, name)])));
        let value = Some(other.unwrap_or(entry).value()).filter(|value| !value.contains('$'));
        value.ok_or_else(|| entry.error(Problem::UnknownSubstitution(entry.name.as_str().into())))
    }
}

fn conf_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let names = fs::read_dir(path).and_then(|folder| folder.map_ok(|file| file.file_name()).try_collect());
    let mut names: Vec<_> = names.map_err(|error| Problem::Unreadable(error.kind()).in_file(path, None))?;
    names.retain(|name| name.to_str().is_some_and(|name| name.ends_with(".conf") && !name.starts_with('.')));
    if names.is_empty() {
        return Err(Problem::NoConfFiles.in_file(path, None));
    }
    Ok(names.iter().sorted().map(|name| path.join(name)).collect())
}

/// `None` if the file has no section. A general INI parser would misread some lines, because this dialect has no
/// escapes and no comments after a value.
fn parse(path: &Path) -> Result<Option<Vec<Entry>>, Error> {
    // Python also ends a line at a lone carriage return.
    let text = read_text(path, MAX_FILE_BYTES)?.replace("\r\n", "\n").replace('\r', "\n");
    let (mut entries, mut section, mut may_continue) = (Vec::<Entry>::new(), None, false);
    for (written, line) in text.lines().map(str::trim_end).zip(1..) {
        let error = |problem: Problem| problem.in_syntax(path, &text, Some(line));
        if written.is_empty() {
            may_continue = false;
        } else if written.trim_start().starts_with(['#', ';']) {
            continue;
        } else if written.starts_with([' ', '\t']) {
            let entry = entries.last_mut().filter(|_| may_continue);
            entry.ok_or_else(|| error(Problem::UnexpectedIndent))?.value.push_str(written);
        } else if let Some(name) = written.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = Some(if name == DEFAULT { name.to_owned() } else { name.to_lowercase() });
            may_continue = false;
        } else {
            let option = written.split_once(['=', ':']).filter(|_| !written.starts_with('['));
            let (name, value) = option.ok_or_else(|| error(Problem::NotAnOption))?;
            let section = section.clone().ok_or_else(|| error(Problem::OptionBeforeSection))?;
            entries.push(Entry { section, name: name.trim().into(), value: value.into(), path: path.into(), line });
            may_continue = true;
        }
    }
    Ok(section.map(|_| entries))
}
