//! Files and folders that only their owner may read.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Creates the file's folder if it is missing, and returns its path.
pub fn private_folder_for(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    Ok(folder)
}

/// Replaces the file in one step, so that it is never seen half written.
pub fn save_private(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let file = NamedTempFile::new_in(private_folder_for(path)?)?;
    write(file.as_file())?;
    file.persist(path)?;
    Ok(())
}
