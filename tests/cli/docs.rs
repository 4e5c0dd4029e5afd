//! The examples in the README and the docs work.

use std::fs;
use std::path::Path;

use crate::shell::{Ran, Running, Shell};

/// The page and the text of each fenced block in that language.
pub fn blocks(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root.into(), root.join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut found = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let wanted = fenced.filter(|(tag, _)| *tag == language);
        found.extend(wanted.map(|(_, block)| (page.display().to_string(), block.to_owned())));
    }
    assert!(!found.is_empty());
    found
}

#[test]
fn every_demo_command_runs() {
    let (mut count, no_terminal) = (0, Shell::new().run("--demo").exits(2).err);
    for (page, block) in blocks("sh") {
        let shell = Shell::new();
        for line in block.replace("\\\n", " ").lines().filter(|line| line.starts_with("placewatch --demo")) {
            // What reads the output, such as jq, may not be installed.
            let line = line.split(" | ").next().unwrap();
            let command = || shell.script(&format!("exec {line}"));
            if shlex::split(line).unwrap().iter().any(|word| word == "watch") {
                // A later --kind replaces none of the example's own, and makes sure that a line is printed.
                Running::of(shell.script(&format!("exec {line} --kind synced"))).until(&["synced"]);
            } else {
                let ran = Ran::from(command().output().unwrap());
                let is_dashboard = ran.err == no_terminal;
                assert!(matches!(ran.status, Some(0 | 1)) || is_dashboard, "{page}: {line}\n{}{}", ran.out, ran.err);
            }
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn every_toml_block_is_a_config_file_a_policy_or_a_theme() {
    let shell = Shell::new();
    for (page, block) in blocks("toml") {
        shell.write("example.toml", &block);
        let mut complaints = String::new();
        let loads = ["--config", "--intent", "--theme"].iter().any(|option| {
            let ran = shell.run(&format!("--demo --source dc1 doctor {option} example.toml"));
            complaints += &format!("{option}: {}{}", ran.out, ran.err);
            ran.status == Some(0)
        });
        assert!(loads, "{page}:\n{block}\n{complaints}");
    }
}
