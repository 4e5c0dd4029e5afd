//! The rules of docs/architecture.md, read off the source.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// The first module that may do input and output.
const FIRST_IMPURE: &str = "config";

/// `["crate", "estate", "Text"]`.
type ItemPath = Vec<String>;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// In the order of lib.rs.
fn modules() -> Vec<String> {
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    root.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).map(String::from).collect()
}

fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| files(&entry.unwrap().path())).collect();
    }
    Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then(|| path.to_owned()))
}

/// Every `a::b` in the code, with each member of a `{…}` group spelt out in full.
fn paths(code: TokenStream, prefix: &[String], found: &mut Vec<ItemPath>) {
    let (mut path, mut colons) = (Vec::new(), 0);
    for token in code {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
            TokenTree::Group(group) if colons == 2 => paths(group.stream(), &std::mem::take(&mut path), found),
            other => {
                found.push(std::mem::take(&mut path));
                match other {
                    TokenTree::Ident(name) => path = [prefix, &[name.to_string()]].concat(),
                    TokenTree::Group(group) => paths(group.stream(), &[], found),
                    TokenTree::Punct(_) | TokenTree::Literal(_) => {}
                }
            }
        }
        colons = 0;
    }
    found.push(path);
}

fn module_of(file: &Path) -> ItemPath {
    let relative = file.strip_prefix(source()).unwrap().with_extension("");
    let names = relative.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod");
    ["crate"].into_iter().chain(names).map(String::from).collect()
}

/// The paths that `code` names, with `super` and `self` resolved as they are in `module`.
fn named_in(code: &str, module: &[String]) -> Vec<ItemPath> {
    let mut found = Vec::new();
    paths(code.parse().unwrap(), &[], &mut found);
    let resolve = |path: ItemPath| match path.iter().take_while(|name| *name == "super").count() {
        0 if path[0] == "self" => [module, &path[1..]].concat(),
        0 => path,
        up => [&module[..module.len() - up], &path[up..]].concat(),
    };
    found.into_iter().filter(|path| path.len() > 1).map(resolve).collect()
}

fn named_by(file: &Path) -> Vec<ItemPath> {
    named_in(&fs::read_to_string(file).unwrap(), &module_of(file))
}

/// Each file of the module that names such a path, with the path.
fn naming(module: &str, is_barred: impl Fn(&[String]) -> bool) -> Vec<String> {
    let of_file = |file: PathBuf| {
        let barred = named_by(&file).into_iter().filter(|path| is_barred(path));
        barred.map(|path| format!("{}: {}", file.display(), path.join("::"))).collect::<Vec<_>>()
    };
    files(&source().join(module)).into_iter().flat_map(of_file).collect()
}

#[test]
fn grouped_and_relative_imports_are_seen() {
    let module = ["crate", "live", "cache"].map(String::from);
    let named = named_in("use crate::{estate::{Text}, ui}; use super::super::cli::main; // crate::sim", &module);
    let named: Vec<_> = named.iter().map(|path| path.join("::")).collect();
    assert_eq!(named, ["crate::estate::Text", "crate::ui", "crate::cli::main"]);
}

#[test]
fn imports_run_one_way() {
    let modules = modules();
    assert_eq!(
        modules.len(),
        fs::read_dir(source()).unwrap().filter(|it| it.as_ref().unwrap().path().is_dir()).count()
    );
    for (position, module) in modules.iter().enumerate() {
        assert_eq!(naming(module, |path| path[0] == "crate" && modules[position + 1..].contains(&path[1])), [""; 0]);
    }
}

#[test]
fn only_the_command_that_opens_the_dashboard_uses_it() {
    let users = naming("cli", |path| path[..2] == ["crate", "ui"]);
    assert!(!users.is_empty() && users.iter().all(|user| user.contains("dashboard.rs")), "{users:?}");
}

#[test]
fn the_first_modules_are_pure() {
    let is_impure = |path: &[String]| {
        ["reqwest", "tokio", "ratatui", "crossterm"].contains(&path[0].as_str())
            || (path[0] == "std" && ["fs", "env", "process"].contains(&path[1].as_str()))
            || path.last().is_some_and(|name| name == "now")
    };
    for module in modules().iter().take_while(|module| *module != FIRST_IMPURE) {
        assert_eq!(naming(module, is_impure), [""; 0]);
    }
}

#[test]
fn only_actions_writes_to_a_cloud() {
    let writes = |path: &[String]| path.ends_with(&["cloud".into(), "Write".into()]);
    let writers: Vec<_> = modules().into_iter().filter(|it| it != "cloud" && !naming(it, writes).is_empty()).collect();
    assert_eq!(writers, ["actions"]);
}
/// The names of the items that a file offers to others.
fn defined_in(code: &str) -> BTreeSet<&str> {
    let public = code.lines().filter(|line| line.starts_with("pub"));
    let words =
        public.map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()));
    let is_keyword = |word: &&str| ["struct", "enum", "fn", "const", "static", "type", "trait"].contains(word);
    words.filter_map(|words| words.skip_while(|word| !is_keyword(word)).find(|word| !is_keyword(word))).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let read = |file: PathBuf| (module_of(&file), fs::read_to_string(file).unwrap());
    let code: BTreeMap<ItemPath, String> = files(&source()).into_iter().map(read).collect();
    let defined: BTreeMap<_, _> = code.iter().map(|(module, code)| (module, defined_in(code))).collect();
    // An item that is named through a `mod.rs` belongs to the file that defines it.
    let file_with = |path: &[String]| {
        let end = (2..path.len()).rev().find(|&end| code.contains_key(&path[..end]))?;
        let owners =
            defined.iter().filter(|(module, names)| module.starts_with(&path[..end]) && names.contains(&*path[end]));
        owners.map(|(module, _)| *module).min_by_key(|module| module.len())
    };
    let imports = |module: &ItemPath| -> BTreeSet<&ItemPath> {
        let is_reexport =
            |statement: &&str| statement.lines().any(|line| line.starts_with("pub") && line.contains(" use "));
        let own_code: String = code[module].split_inclusive(";\n").filter(|it| !is_reexport(it)).collect();
        let in_full = |path: ItemPath| if path[0] == "crate" { path } else { [module.clone(), path].concat() };
        let named = named_in(&own_code, module).into_iter().map(in_full);
        named.filter_map(|path| file_with(&path)).filter(|used| *used != module).collect()
    };
    let imports: BTreeMap<_, _> = code.keys().map(|module| (module, imports(module))).collect();
    let is_in_circle = |start: &&ItemPath| {
        let (mut reached, mut next) = (BTreeSet::new(), vec![*start]);
        while let Some(module) = next.pop() {
            next.extend(imports[module].iter().filter(|used| reached.insert(**used)));
        }
        reached.contains(start)
    };
    assert_eq!(code.keys().filter(is_in_circle).map(|module| module.join("::")).collect::<Vec<_>>(), [""; 0]);
}
