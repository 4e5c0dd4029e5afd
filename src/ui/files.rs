//! The files that a query names. All of this waits for the disk, so it runs in the background.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;

use crate::config::{self, Location, Problem, read_text};
use crate::estate::Text;
use crate::intent::MAX_BYTES;

/// A file as it was when it was read.
#[derive(Clone, PartialEq)]
pub struct FileVersion {
    path: PathBuf,
    /// Its size and its time of change. `None` if it was not there.
    state: Option<(u64, SystemTime)>,
}

impl FileVersion {
    fn of(path: &Path) -> FileVersion {
        let state = fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        FileVersion { path: path.into(), state }
    }

    pub fn has_changed(&self) -> bool {
        *self != FileVersion::of(&self.path)
    }
}

/// Reads files, and notes which it has read.
pub struct FileReader<'a> {
    folder: &'a Path,
    versions: RefCell<Vec<FileVersion>>,
}

impl FileReader<'_> {
    pub fn new(folder: &Path) -> FileReader<'_> {
        FileReader { folder, versions: RefCell::default() }
    }

    pub fn read(&self, name: &Path) -> Result<String, config::Error> {
        let path = resolved(name, self.folder);
        self.versions.borrow_mut().push(FileVersion::of(&path));
        // A pipe may never end, and reading the terminal would take the user's keys.
        let text = match fs::metadata(&path).is_ok_and(|file| !file.is_file()) {
            true => Err(Problem::NotAFile),
            false => read_text(&path, MAX_BYTES).map_err(|error| error.problem),
        };
        let location = Some(Location::File { path: name.into(), line: None });
        text.map_err(|problem| config::Error { location, problem })
    }

    pub fn versions(self) -> Vec<FileVersion> {
        self.versions.into_inner()
    }
}

/// No shell has seen the name, so `~` is still in it.
fn resolved(name: &Path, folder: &Path) -> PathBuf {
    match name.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(name),
    }
}

/// The paths that start with `typed`. That of a folder ends with a slash.
pub fn completions(typed: &str, folder: &Path) -> Vec<Text> {
    let (parent, start) = typed.split_at(typed.rfind('/').map_or(0, |at| at + 1));
    let completion = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?.replace(' ', "\\ ");
        let is_offered = name.starts_with(start) && name.starts_with('.') == start.starts_with('.');
        is_offered.then(|| format!("{parent}{name}{}", if entry.path().is_dir() { "/" } else { "" }).into())
    };
    let entries = fs::read_dir(resolved(Path::new(parent), folder)).into_iter().flatten().flatten();
    entries.filter_map(completion).sorted().collect()
}
