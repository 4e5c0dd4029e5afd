//! Reads text, up to a limit of size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::{Error, Problem};

/// The most that a config file, a clouds.yaml or a nova.conf may hold. Nova's fully commented sample is 0.2 MiB.
pub(super) const MAX_FILE_BYTES: usize = 4 << 20;

pub fn read_text(path: &Path, limit_bytes: usize) -> Result<String, Error> {
    let file = File::open(path).map_err(|error| Problem::Unreadable(error.kind()));
    file.and_then(|file| text_of(file, limit_bytes)).map_err(|problem| problem.in_file(path, None))
}

pub(super) fn text_of(reader: impl Read, limit_bytes: usize) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let read = reader.take((limit_bytes as u64).saturating_add(1)).read_to_end(&mut bytes);
    if read.map_err(|error| Problem::Unreadable(error.kind()))? > limit_bytes {
        return Err(Problem::TooLarge { limit_bytes });
    }
    let mut text = String::from_utf8(bytes).map_err(|_| Problem::NotUtf8)?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
