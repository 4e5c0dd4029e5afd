//! A word without a key on our own line, which is more often a slip than a hostname.

use super::{Draft, Halt, Query, container};
use crate::estate::words::{counted, no_such};
use crate::estate::{Estate, Text};
use crate::request::{Directive, KEYS, RequestKind, as_size};

pub(super) fn check(query: &Query, draft: &mut Draft) -> Result<(), Halt> {
    let (RequestKind::Line(requirements), estate) = (query.ask, query.estate) else { return Ok(()) };
    let word = match requirements.directives.as_slice() {
        [Directive::Machine(number)] if !number.contains('/') => {
            let several = counted(number, "machine");
            draft.warn(format!("{number} is taken as Juju machine {number}; for {several}, write count={number}"));
            return Ok(());
        }
        [Directive::Hostname(word)] if requirements.bare_hostname => word,
        _ => return Ok(()),
    };
    let found = estate.find(word);
    if estate.maas().is_some() && found.iter().any(|machine| machine.id != *word || machine.name == *word) {
        return Ok(());
    }
    let message = match (meant(word, estate), estate.nova()) {
        (Some(meant), _) => format!("'{word}' needs a key; did you mean {meant}?"),
        (None, Some(_)) => format!("'{word}' needs a key: a bare word is a MAAS hostname"),
        (None, None) => {
            if !estate.hosts.is_empty() {
                draft.note(format!("MAAS itself would try to compose a new VM for it: see hostname={word}"));
            }
            no_such::<&str>("machine", word, []) + &container::similar_name(word, estate)
        }
    };
    Err(Halt::invalid(message, word))
}

/// The word with the key under which it means something.
fn meant(word: &Text, estate: &Estate) -> Option<String> {
    let (maas, nova) = (estate.maas().into_iter(), estate.nova().into_iter());
    let names: [(&str, Vec<&Text>); 6] = [
        ("zone", estate.zones.iter().collect()),
        ("pool", estate.pools.iter().collect()),
        ("flavor", nova.clone().flat_map(|nova| &nova.flavors).map(|flavor| &flavor.shape.name).collect()),
        ("tags", maas.clone().flat_map(|maas| maas.tags.iter().flatten()).collect()),
        ("host", nova.flat_map(|_| &estate.hosts).map(|host| &host.name).collect()),
        ("system-id", maas.flat_map(|_| estate.machine(word)).map(|machine| &machine.id).collect()),
    ];
    let named = names.into_iter().find_map(|(key, names)| {
        names.into_iter().find(|name| name.eq_ignore_ascii_case(word)).map(|name| format!("{key}={name}"))
    });
    let key = || KEYS.iter().find(|key| key.starts_with(&word.to_lowercase())).map(|key| format!("{key}=…"));
    named.or_else(|| as_size(word)).or_else(key)
}
