//! Reads what a release plan says about other machines: the groups that lose a member, and where a replacement lands.

use std::sync::Arc;

use foldhash::HashSet;
use futures_util::future::{join_all, try_join_all};
use futures_util::try_join;
use itertools::Itertools;

use super::api::refuses_filter;
use super::filter::Filter;
use super::needs;
use super::reader::Reader;
use crate::cloud::Error;
use crate::estate::{Cloud, Machine, Text};
use crate::intent::{Claims, Import, JujuModel, Peers};
use crate::placement::{self, Answer, Note, Pick, Verdict};
use crate::request::{Directive, Requirements, Spread};

/// With more machines than this, the whole estate is about as quick to read as the peers of each.
const MOST_MACHINES: usize = 5;
/// How many machines of a zone are asked for, to find one that is Ready and suits a replacement.
const SAMPLED_IN_ZONE: usize = 5;

impl Reader {
    /// The machines must have been read. Returns false if only the whole estate will do.
    pub async fn read_peers(&self, ids: &[Text], imports: &[Arc<Import>]) -> Result<bool, Error> {
        let Some(all) = self.peers_of(ids, imports).filter(|all| all.len() <= MOST_MACHINES) else { return Ok(false) };
        self.read_catalog().await?;
        for (machine, peers) in all {
            match self.read_listed(&machine, peers).await {
                Ok(true) if self.read_replacements(&machine, imports).await? => {}
                Err(error) if !refuses_filter(&error) => return Err(error),
                _ => return Ok(false),
            }
        }
        // The peers can show that an export is about another model, and so that a machine may be a stray after all.
        let is_enough = self.peers_of(ids, imports).is_some();
        self.mirror().catalog.part.has_peers = is_enough;
        Ok(is_enough)
    }

    fn peers_of(&self, ids: &[Text], imports: &[Arc<Import>]) -> Option<Vec<(Arc<Machine>, Peers)>> {
        let estate = self.mirror().as_part();
        let claims = Claims::of(imports, &estate);
        let machines = ids.iter().unique().filter_map(|id| estate.machine(id));
        machines.map(|machine| Some((machine.clone(), Peers::of(machine, claims.get(&machine.id), imports)?))).collect()
    }

    async fn read_listed(&self, machine: &Machine, Peers { ids, names, model }: Peers) -> Result<bool, Error> {
        if let Some(JujuModel { uuid, others }) = model {
            // Juju gives its model's UUID as the agent name of each machine that it allocates.
            let members = Filter::default().with("agent_name", [&uuid]).with_those_that_fit("not_id", &others);
            let no_longer_members = Filter::default().with("not_agent_name", [&uuid]).split("id", &others, usize::MAX);
            let (members, ()) = try_join!(self.read_machines(&members), self.read_each(no_longer_members))?;
            if !members.contains(&machine.id) {
                return Ok(false);
            }
        }
        let unread = ids.into_iter().unique().filter(|id| !self.mirror().machines.contains(id)).collect_vec();
        try_join!(self.read_by_id(&unread), self.read_named(&names))?;
        Ok(true)
    }

    /// Reads the Ready machines that a replacement could get, one set of zones after another, until it gets one.
    async fn read_replacements(&self, machine: &Machine, imports: &[Arc<Import>]) -> Result<bool, Error> {
        let forecast = || {
            let mut estate = self.mirror().as_part();
            if let Cloud::Maas(maas) = &mut estate.cloud {
                maas.part.has_peers = true;
            }
            let claims = Claims::of(imports, &estate);
            (placement::like(machine, &estate, &claims), placement::replacement(machine, &estate, &claims))
        };
        let (asked, first_forecast) = forecast();
        if !matches!(asked.directives[..], [] | [Directive::Zone(_)]) {
            return Ok(false);
        }
        if !asked.spaces.is_empty() {
            self.read_all_host_machines().await?;
        }
        let allowed = match needs::only_zones(&asked) {
            [] => self.mirror().zones.clone(),
            zones => zones.to_vec(),
        };
        let mut read = Vec::new();
        for zones in in_order_of_spread(allowed, &first_forecast) {
            read.extend(zones.iter().cloned());
            let mut unread = zones;
            if unread.len() > 1 && any_match_will_do(&asked) {
                // Of zones that tie, a plan names no machine, so one in each is enough.
                self.read_sample(&unread, &asked).await?;
                let with_match = self.zones_with_match(&forecast().1);
                let without_match = unread.extract_if(.., |zone| !with_match.contains(zone)).collect_vec();
                self.read_matching_in(&without_match, &asked).await?;
                let answer = forecast().1;
                if answer.tied_zones().is_some() && gets_a_machine_in(&read, &answer) {
                    return Ok(true);
                }
            }
            self.read_matching_in(&unread, &asked).await?;
            if gets_a_machine_in(&read, &forecast().1) {
                return Ok(true);
            }
        }
        let request = asked.into();
        try_join!(self.read_all_ready(&request), self.read_all_host_machines()).map(|_| true)
    }

    async fn read_matching_in(&self, zones: &[Text], asked: &Requirements) -> Result<(), Error> {
        if zones.is_empty() { Ok(()) } else { self.read_matching(&needs::matching_in(zones, asked)).await.map(drop) }
    }

    /// `machines/` has no limit, so this asks for a few machines whose last event says that they became Ready.
    async fn read_sample(&self, zones: &[Text], asked: &Requirements) -> Result<(), Error> {
        // Without events, the zones are read whole.
        let pages = join_all(zones.iter().map(|zone| self.api.events_in(zone))).await.into_iter().flatten();
        let ids = pages.flat_map(|page| {
            let last_events = page.items.into_iter().unique_by(|event| event.node.clone());
            let ready = last_events.filter(|event| matches!(event.kind.as_str(), "Ready" | "Released"));
            ready.map(|event| event.node).take(SAMPLED_IN_ZONE)
        });
        let filters = needs::matching_in(zones, asked).split("id", &ids.collect_vec(), usize::MAX);
        try_join_all(filters.iter().map(|filter| self.read_matching(filter))).await.map(drop)
    }

    fn zones_with_match(&self, forecast: &Answer) -> HashSet<Text> {
        let mirror = self.mirror();
        forecast.machines.iter().filter_map(|id| mirror.machines.get(id)?.machine.zone.clone()).collect()
    }
}

/// Whether the zone comes from a spread, and the verdict is the same for every Ready machine that matches.
/// An image may be missing for the architecture of only some.
fn any_match_will_do(asked: &Requirements) -> bool {
    let spreads = asked.spread.map_or(asked.app.is_some() || !asked.zones.is_empty(), |spread| spread != Spread::None);
    spreads && (asked.arch.is_some() || (asked.base.is_none() && asked.image.is_none()))
}

/// A spread tries the zones with the fewest units first, and the others only if those have no machine.
fn in_order_of_spread(zones: Vec<Text>, forecast: &Answer) -> Vec<Vec<Text>> {
    let units = forecast.notes.iter().find_map(|note| match note {
        Note::ExistingUnits { zones, .. } => Some(zones),
        _ => None,
    });
    let by_units = zones.into_iter().into_group_map_by(|zone| units.and_then(|units| units.get(zone)));
    by_units.into_iter().sorted().map(|(_, zones)| zones).collect()
}

fn gets_a_machine_in(zones: &[Text], forecast: &Answer) -> bool {
    let is_there = |pick: &Pick| pick.machine.is_some() && pick.zone.as_ref().is_some_and(|it| zones.contains(it));
    forecast.verdict == Verdict::Fits && forecast.picks.iter().all(is_there)
}
