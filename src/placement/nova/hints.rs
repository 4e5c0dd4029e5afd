//! The scheduler hints `same_host` and `different_host`.

use itertools::Itertools;

use crate::estate::{Missing, Scheduler, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, Noun, Unknown};
use crate::request::RequestKind;

pub(super) const SAME_HOST_FILTER: &str = "SameHostFilter";
pub(super) const DIFFERENT_HOST_FILTER: &str = "DifferentHostFilter";

/// The servers that a hint names.
#[derive(Clone)]
pub(super) struct HostHint {
    /// As in the request.
    pub words: Vec<Text>,
    /// The position of each one's host, with the server's name.
    pub hosts: Vec<(usize, Text)>,
}

impl HostHint {
    /// `None` if the request has no such hint, or `filter` does not run.
    pub fn of(
        (hint, words): (&'static str, &[Text]),
        filter: &'static str,
        query: &PlacementQuery,
        settings: &Scheduler,
        builder: &mut AnswerBuilder,
    ) -> Result<Option<HostHint>, Invalid> {
        let estate = query.estate;
        // Other projects' servers are hidden from an account that sees no hosts.
        if words.is_empty() || !estate.nova().is_some_and(|nova| nova.sees_hosts) {
            return Ok(None);
        }
        if let Some(gap) = estate.gap(Missing::Machines) {
            builder.missing_data(Unknown::PartUnread { error: gap.clone() });
        }
        let mut hosts = Vec::new();
        for word in words {
            let server = match query.request.kind {
                // Nova accepts any word here, and compares it with ids only.
                RequestKind::ServerCreate(_) => estate.machine(word),
                _ => Some(estate.find(word).into_iter().exactly_one().map_err(|found| match found.count() {
                    0 => Invalid::no_such(Noun::Server, word, estate.machines.iter().map(|machine| &machine.name)),
                    _ => Invalid::AmbiguousName { noun: Noun::Server, name: word.clone() },
                })?),
            };
            if server.is_none() {
                builder.note(Note::HintNamesNoServer { hint, word: word.clone() });
            }
            hosts.extend(server.and_then(|server| Some((estate.host_position(server)?, server.name.clone()))));
        }
        if !settings.runs(filter) {
            builder.note(Note::HintNotEnforced { hint, filter });
            return Ok(None);
        }
        Ok(Some(HostHint { words: words.to_vec(), hosts }))
    }

    /// The name of one of the servers that is on this host.
    pub fn server_on(&self, host: usize) -> Option<&Text> {
        self.hosts.iter().find(|(at, _)| *at == host).map(|(_, name)| name)
    }
}
