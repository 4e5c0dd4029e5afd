//! The rules of docs/architecture.md, read off the source.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

const PURE: usize = 6;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// In the order of lib.rs.
fn modules() -> Vec<String> {
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    root.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).map(String::from).collect()
}

/// The files under `path` that hold any of `words`.
fn mentioning(path: &Path, words: &[String]) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| mentioning(&entry.unwrap().path(), words)).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    Vec::from_iter(words.iter().any(|word| text.contains(word)).then(|| path.to_owned()))
}

#[test]
fn imports_run_one_way() {
    let modules = modules();
    assert_eq!(modules.len(), 14);
    for (position, module) in modules.iter().enumerate() {
        let later: Vec<_> = modules[position + 1..].iter().map(|later| format!("crate::{later}")).collect();
        assert_eq!(mentioning(&source().join(module), &later), Vec::<PathBuf>::new());
    }
}

#[test]
fn the_first_modules_are_pure() {
    let impure = ["reqwest", "tokio", "ratatui", "crossterm", "std::fs", "std::env", "std::process", "::now()"];
    for module in &modules()[..PURE] {
        assert_eq!(mentioning(&source().join(module), &impure.map(String::from)), Vec::<PathBuf>::new());
    }
}

#[test]
fn only_actions_writes_to_a_cloud() {
    let writers = mentioning(&source(), &["Write::Release".into(), "Write::Relabel".into()]);
    let allowed = |file: &PathBuf| ["actions", "cloud"].iter().any(|module| file.starts_with(source().join(module)));
    assert!(!writers.is_empty() && writers.iter().all(allowed), "{writers:?}");
}
