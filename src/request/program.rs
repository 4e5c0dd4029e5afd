//! Recognises a pasted command by its program.

/// Whether the word may stand before the program, as a prompt, `sudo` or a variable does.
pub(super) fn is_preamble(word: &str) -> bool {
    let variable = word.split_once('=').is_some_and(|(name, _)| name.starts_with("OS_") || name.starts_with("JUJU_"));
    variable || matches!(word, "$" | "sudo" | "env")
}

pub(super) fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub(super) fn is_command(query: &str) -> bool {
    let first = query.split_whitespace().find(|word| !is_preamble(word));
    first.is_some_and(|word| matches!(program(word), "maas" | "juju" | "openstack"))
}
