//! From words on the command line to machines.

use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::estate::{Machine, Text, whereabouts};
use crate::live::{Analysis, Overview};

/// A machine, with its source's position and analysis.
pub type Found<'a> = (usize, &'a Analysis, &'a Arc<Machine>);

/// For each word, the one machine with that id or name.
pub fn find<'a>(overview: &'a Overview, words: &[Text]) -> Result<Vec<Found<'a>>> {
    let mut matches = vec![Vec::new(); words.len()];
    for (source, analysis) in overview.analyses().filter(|(source, _)| overview.sources[*source].failure().is_none()) {
        for (matches, machines) in matches.iter_mut().zip(analysis.estate.find_each(words)) {
            matches.extend(machines.into_iter().map(|machine| (source, analysis.as_ref(), machine)));
        }
    }
    words.iter().zip(matches).map(|(word, matches)| only_one(overview, word, &matches)).collect()
}

fn only_one<'a>(overview: &Overview, word: &str, matches: &[Found<'a>]) -> Result<Found<'a>> {
    let unread = overview.sources.iter().find_map(|source| Some((&source.name, &source.failure()?.reason)));
    match (matches, unread) {
        ([found], None) => Ok(*found),
        ([found], Some(_)) if found.2.id == word => Ok(*found),
        ([_], Some((source, reason))) => {
            bail!("{source} may also have a '{word}', and cannot be read: {reason}\nGive the id, or --source.")
        }
        ([], Some((source, reason))) => bail!("{source} cannot be read: {reason}"),
        ([], None) => {
            let sources = overview.sources.iter().map(|source| &source.name).join(" or ");
            let sees_all = overview.analyses().all(|(_, analysis)| analysis.estate.account.admin);
            let limit = if sees_all { "" } else { ", of those that this account may see" };
            bail!("no machine in {sources} has the id or name '{word}'{limit}")
        }
        (several, _) => {
            let line = |(_, analysis, machine): &Found| {
                format!(
                    "  {}  {}  {}, {}",
                    machine.id,
                    analysis.estate.source,
                    machine.status,
                    whereabouts(&analysis.estate, machine)
                )
            };
            bail!(
                "'{word}' is the name of {} machines; give an id, or --source:\n{}",
                several.len(),
                several.iter().map(line).join("\n")
            )
        }
    }
}
