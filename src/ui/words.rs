//! The words that differ between MAAS and OpenStack, or between one write and another.

use itertools::Itertools;

use crate::actions::Verb;
use crate::estate::CloudKind;
use crate::findings::Remedy;

/// What these clouds call the write: `release`, `delete`, or `release or delete` for both.
pub fn verb_word(verb: Verb, clouds: impl IntoIterator<Item = CloudKind>) -> String {
    clouds.into_iter().map(|cloud| verb.word_on(cloud)).unique().sorted().rev().join(" or ")
}

/// The write that carries out a remedy, if placewatch has one.
pub fn verb_for(remedy: Remedy) -> Option<Verb> {
    match remedy {
        Remedy::Relabel => Some(Verb::Relabel),
        Remedy::Release => Some(Verb::Release),
        Remedy::Migrate => Some(Verb::Migrate),
        Remedy::Orchestrator | Remedy::None => None,
    }
}

pub fn remedy_word(remedy: Remedy, cloud: CloudKind) -> String {
    verb_for(remedy).map_or_else(|| remedy.word().into(), |verb| verb_word(verb, [cloud]))
}

pub fn owner_word(cloud: CloudKind) -> &'static str {
    match cloud {
        CloudKind::Maas => "owner",
        CloudKind::OpenStack => "project",
    }
}
