//! From a word on the command line to one machine.

use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::estate::{Machine, whereabouts};
use crate::live::{Picture, World};

/// A machine, with its source's position and picture.
pub type Found<'a> = (usize, &'a Picture, &'a Arc<Machine>);

/// The one machine with that id or name.
pub fn find<'a>(world: &'a World, word: &str) -> Result<Found<'a>> {
    let read = world.pictures().filter(|(source, _)| world.sources[*source].trouble().is_none());
    let matches = read.flat_map(|(source, picture)| {
        picture.estate.find(word).into_iter().map(move |machine| (source, picture.as_ref(), machine))
    });
    let unread = world.sources.iter().find_map(|source| Some((&source.name, &source.trouble()?.reason)));
    match (matches.collect_vec().as_slice(), unread) {
        ([found], None) => Ok(*found),
        ([found], Some(_)) if found.2.id == word => Ok(*found),
        ([_], Some((source, reason))) => {
            bail!("{source} may also have a '{word}', and cannot be read: {reason}\nGive the id, or --source.")
        }
        ([], Some((source, reason))) => bail!("{source} cannot be read: {reason}"),
        ([], None) => {
            let sources = world.sources.iter().map(|source| &source.name).join(" or ");
            let sees_all = world.pictures().all(|(_, picture)| picture.estate.account.admin);
            let limit = if sees_all { "" } else { ", of those that this account may see" };
            bail!("no machine in {sources} has the id or name '{word}'{limit}")
        }
        (several, _) => {
            let line = |(_, picture, machine): &Found| {
                format!(
                    "  {}  {}  {}, {}",
                    machine.id,
                    picture.estate.source,
                    machine.status,
                    whereabouts(&picture.estate, machine)
                )
            };
            bail!(
                "'{word}' is the name of {} machines; give an id:\n{}",
                several.len(),
                several.iter().map(line).join("\n")
            )
        }
    }
}
