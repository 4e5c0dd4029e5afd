//! A word without a key on our own line, which is more often a typing mistake than a hostname.

use super::builder::AnswerBuilder;
use super::container;
use super::note::Note;
use super::query::PlacementQuery;
use super::reasons::Invalid;
use crate::estate::{CloudKind, Estate, Text};
use crate::request::{Directive, KEYS, RequestKind, as_size, escaped};

pub(super) fn check(query: &PlacementQuery, builder: &mut AnswerBuilder) -> Result<(), Invalid> {
    let (RequestKind::Line(requirements), estate) = (&query.request.kind, query.estate) else { return Ok(()) };
    let word = match requirements.directives.as_slice() {
        [Directive::Machine(number)] if !number.contains('/') => {
            builder.note(Note::NumberIsJujuMachine { number: number.clone() });
            return Ok(());
        }
        [Directive::Hostname(word)] if requirements.keyless_hostname => word,
        _ => return Ok(()),
    };
    let suggestion = || with_likely_key(word, estate).map(Text::from);
    let is_hostname = || estate.find(word).iter().any(|machine| machine.id != *word || machine.name == *word);
    match estate.kind() {
        CloudKind::Maas if is_hostname() => Ok(()),
        CloudKind::Maas if suggestion().is_none() => {
            if !estate.hosts.is_empty() {
                builder.note(Note::UnknownHostnameComposes { name: word.clone() });
            }
            Err(container::no_such_machine(word, estate))
        }
        CloudKind::Maas | CloudKind::OpenStack => {
            Err(Invalid::MissingKey { word: word.clone(), suggestion: suggestion() })
        }
    }
}

/// `zone=east` for `east`, if there is such a zone.
fn with_likely_key(word: &Text, estate: &Estate) -> Option<String> {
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
        names.into_iter().find(|name| name.eq_ignore_ascii_case(word)).map(|name| format!("{key}={}", escaped(name)))
    });
    let key = || KEYS.iter().find(|key| key.starts_with(&word.to_lowercase())).map(|key| format!("{key}=…"));
    named.or_else(|| as_size(word)).or_else(key)
}
