//! A command line can show that its export is filtered when the export itself does not.

/// The options of `juju status` that take a value.
const JUJU_VALUE_OPTIONS: [&str; 8] =
    ["-m", "--model", "--format", "-o", "--output", "--retry-count", "--retry-delay", "--logging-config"];
const KUBECTL_SELECTORS: [&str; 3] = ["-l", "--selector", "--field-selector"];

/// Whether it has a `juju status` with a pattern, or a `kubectl get` with a selector.
pub fn is_filtered_command(line: &str) -> bool {
    line.split(['|', ';', '&', '\n']).any(|command| {
        let words = shlex::split(command).unwrap_or_default();
        // As in `ssh jump 'juju status db'`.
        if words.iter().any(|word| word.contains(' ') && word.len() < command.len() && is_filtered_command(word)) {
            return true;
        }
        let mut words = words.iter().map(String::as_str).take_while(|word| !word.contains(['<', '>']));
        match words.find_map(|word| word.rsplit('/').next().filter(|program| ["juju", "kubectl"].contains(program))) {
            Some("juju") => words.any(|word| ["status", "show-status"].contains(&word)) && has_pattern(words),
            Some(_) => words.any(|word| KUBECTL_SELECTORS.iter().any(|option| word.starts_with(option))),
            None => false,
        }
    })
}

fn has_pattern<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
    while let Some(word) = words.next() {
        if JUJU_VALUE_OPTIONS.contains(&word) {
            words.next();
        } else if !word.starts_with(['-', ')', '}']) {
            return true;
        }
    }
    false
}
