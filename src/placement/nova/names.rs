//! Looks up the project, group and host that a request names.

use itertools::Itertools;

use crate::estate::{Estate, Group, Host, Missing, Nova, Text};
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, Noun, Unknown};
use crate::request::Directive;

/// The project's name, unless another has the same.
pub(in crate::placement) fn project_name_or_id(nova: &Nova, id: &Text) -> Text {
    let name = nova.project_name(id);
    if nova.projects.values().filter(|other| *other == name).count() > 1 { id } else { name }.clone()
}

pub(super) fn find_project(word: &Text, nova: &Nova, estate: &Estate) -> Result<Text, Outcome> {
    let named = nova.projects.iter().filter(|(id, name)| *id == word || *name == word).map(|(id, _)| id);
    match named.collect_vec()[..] {
        [id] => Ok(id.clone()),
        [] if estate.account.project.as_ref() == Some(word) => Ok(word.clone()),
        [] if !estate.account.admin || nova.projects.is_empty() => {
            Err(Unknown::NameNotVisible { noun: Noun::Project, name: word.clone() }.into())
        }
        [] => Err(match estate.gap(Missing::Projects) {
            Some(gap) => Unknown::PartUnread { error: gap.clone() }.into(),
            None => Invalid::no_such(Noun::Project, word, nova.projects.values()).into(),
        }),
        _ => Err(Invalid::AmbiguousName { noun: Noun::Project, name: word.clone() }.into()),
    }
}

pub(super) fn find_group<'a>(word: &Text, nova: &'a Nova, member_of: Option<&Text>) -> Result<&'a Group, Invalid> {
    let named = nova.groups.iter().filter(|group| group.id == *word || group.name == *word);
    let (own, foreign): (Vec<_>, Vec<_>) =
        named.partition(|group| member_of.is_none_or(|project| group.project == *project));
    match (&own[..], foreign.first()) {
        ([group], _) => Ok(group),
        ([], Some(group)) => {
            Err(Invalid::OtherProjectsGroup { group: word.clone(), project: nova.project_name(&group.project).clone() })
        }
        ([], None) => Err(Invalid::no_such(Noun::ServerGroup, word, nova.groups.iter().map(|group| &group.name))),
        _ => Err(Invalid::AmbiguousName { noun: Noun::ServerGroup, name: word.clone() }),
    }
}

/// By its own name, or that of its compute service or node.
pub(in crate::placement) fn is_called(host: &Host, name: &Text) -> bool {
    host.name == *name || host.compute().is_some_and(|compute| compute.service == *name || compute.node == *name)
}

pub(super) fn find_host(query: &PlacementQuery, nova: &Nova) -> Result<Option<(Text, bool)>, Invalid> {
    let hosts = &query.estate.hosts;
    for directive in query.new_machines.iter().flatten() {
        match directive {
            Directive::Hostname(word) | Directive::SystemId(word) => {
                return Err(Invalid::UnknownDirective { directive: word.clone() });
            }
            Directive::ComputeHost { host, forced, .. } => {
                if nova.sees_hosts && !hosts.iter().any(|other| is_called(other, host)) {
                    return Err(Invalid::no_such(Noun::Host, host, hosts.iter().map(|host| &host.name)));
                }
                return Ok(Some((host.clone(), *forced)));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// A word that is no known name is taken for an id. If it is neither, the user's quota is found to be unread.
pub(super) fn user_id(word: &Text, nova: &Nova) -> Text {
    nova.users.iter().find(|(_, name)| *name == word).map_or(word, |(id, _)| id).clone()
}
