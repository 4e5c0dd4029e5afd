//! Asks a cloud for each machine in turn, choosing zones as Juju or Cluster API does.

use std::collections::HashSet;

use itertools::Itertools;

use super::nearest::Change;
use super::{Draft, Halt, Pick, Query, Verdict, container};
use crate::estate::words::{counted, few};
use crate::estate::{Extent, Machine, Text};
use crate::request::{Directive, RequestKind, Spread};

/// What one call to the cloud adds to the conditions that all the calls share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aim<'a> {
    Anywhere,
    /// The zone that the user named.
    Zone(&'a Text),
    /// The zone whose turn it is in a spread.
    Turn(&'a Text),
    Hostname(&'a Text),
    SystemId(&'a Text),
}

impl<'a> Aim<'a> {
    pub fn zone(self) -> Option<&'a Text> {
        match self {
            Aim::Zone(zone) | Aim::Turn(zone) => Some(zone),
            _ => None,
        }
    }
}

pub(super) trait Allocator<'a> {
    /// What the cloud would give, which is then no longer free.
    fn take(&mut self, aim: Aim<'a>) -> Option<Pick>;

    /// Whether `take` would give something as asked; `None` if it would give nothing.
    fn peek(&mut self, aim: Aim<'a>) -> Option<bool>;

    /// What the cloud would do, as a sentence.
    fn tell(&self, pick: &Pick) -> String;

    /// Why even the first machine does not fit.
    fn why_not(&self) -> String;
}

struct Turns<'a> {
    spread: Spread,
    /// Each zone that is still in the running, with the number of peers in it.
    peers: Vec<(&'a Text, usize)>,
    /// Those that took a machine, and those of them that then had no more room.
    used: HashSet<&'a Text>,
    filled: Vec<&'a Text>,
    /// The zones that the last machine could equally have gone to.
    tied: Vec<&'a Text>,
}

impl<'a> Turns<'a> {
    fn count(&mut self, zone: Option<&Text>) {
        self.peers.iter_mut().filter(|(name, _)| Some(*name) == zone).for_each(|(_, peers)| *peers += 1);
    }

    /// `left` machines, this one included, are still to be placed. An error names the zone that stalls Cluster API.
    fn take(&mut self, cloud: &mut dyn Allocator<'a>, left: usize) -> Result<Option<Pick>, &'a Text> {
        while let Some(fewest) = self.peers.iter().map(|(_, peers)| *peers).min() {
            let tied = self.peers.iter().filter(|(_, peers)| *peers == fewest).map(|(zone, _)| *zone).collect_vec();
            let mut zone = tied[0];
            // Ties are broken at random. When not every zone gets a turn, the worst draw is the one to know of.
            if left < tied.len() {
                let outlooks = tied.iter().map(|&zone| (cloud.peek(Aim::Turn(zone)), zone)).collect_vec();
                zone = outlooks.iter().min_by_key(|(outlook, _)| *outlook).map_or(zone, |(_, zone)| zone);
                self.tied = outlooks.iter().filter(|(outlook, _)| outlook.is_some()).map(|(_, zone)| *zone).collect();
                if self.tied.len() <= left {
                    self.tied.clear();
                }
            }
            match cloud.take(Aim::Turn(zone)) {
                Some(pick) => {
                    self.count(Some(zone));
                    self.used.insert(zone);
                    return Ok(Some(pick));
                }
                None if self.spread == Spread::ClusterApi => return Err(zone),
                None => {
                    self.filled.extend(self.used.take(zone));
                    self.peers.retain(|(name, _)| *name != zone);
                }
            }
        }
        Ok(None)
    }
}

/// The machines that a spread starts from: the application's, or else the model's.
fn peers<'a>(query: &Query<'a>, draft: &mut Draft) -> Vec<&'a Machine> {
    let (requirements, estate, claims) = (query.requirements, query.estate, query.known.claims);
    let Some(app) = &requirements.app else {
        let Some(model) = &requirements.model else { return Vec::new() };
        if estate.extent != Extent::Whole {
            draft.note(format!("the machines that {model} already has were not counted in the spread"));
            return Vec::new();
        }
        let in_model = |id: &Text| id.rsplit_once("-machine-").is_some_and(|(name, _)| model == name);
        let marked =
            estate.machines.iter().filter(|machine| machine.marks.get("juju-machine-id").is_some_and(in_model));
        return marked.map(|machine| &**machine).collect();
    };
    let mut ids = claims.units_of(requirements.model.as_deref(), app);
    if ids.is_empty() {
        ids.extend(claims.groups().iter().filter(|group| group.name == *app).flat_map(|group| &group.members));
    }
    let machines = ids.into_iter().unique().filter_map(|id| estate.machine(id)).map(|machine| &**machine).collect_vec();
    let zones = machines.iter().filter_map(|machine| machine.zone.as_ref()).sorted().dedup_with_count();
    match zones.map(|(units, zone)| format!("{units} in {zone}")).join(", ") {
        found if found.is_empty() => draft.warn(format!("no machine of {app} is known, so the spread starts empty")),
        found => draft.note(format!("{app} already has {found}")),
    }
    machines
}

/// Takes the first `count` new machines and gives the verdict. `zones` are those that a spread may use.
pub(super) fn place<'a>(
    query: &Query<'a>,
    zones: &'a [Text],
    count: usize,
    cloud: &mut dyn Allocator<'a>,
    draft: &mut Draft,
) -> Result<(), Halt> {
    let spread = if zones.is_empty() { Spread::None } else { query.spread() };
    let zones = if query.requirements.zones.is_empty() { zones } else { &query.requirements.zones };
    let peers_by_zone = zones.iter().unique().sorted().map(|zone| (zone, 0)).collect();
    let mut turns = Turns { spread, peers: peers_by_zone, used: HashSet::new(), filled: Vec::new(), tied: Vec::new() };
    if spread != Spread::None {
        peers(query, draft).iter().for_each(|machine| turns.count(machine.zone.as_ref()));
        draft.answer.picks.iter().for_each(|pick| turns.count(pick.zone.as_ref()));
    }
    let mut failure = None;
    for (turn, directive) in query.new_machines.iter().take(count).enumerate() {
        let aim = match directive {
            Some(Directive::Zone(zone)) => Some(Aim::Zone(zone)),
            Some(Directive::Hostname(name)) => Some(Aim::Hostname(name)),
            Some(Directive::SystemId(id)) => Some(Aim::SystemId(id)),
            Some(Directive::ComputeHost { .. }) => Some(Aim::Anywhere),
            _ => (spread == Spread::None).then_some(Aim::Anywhere),
        };
        let taken = match aim {
            Some(aim) => Ok(cloud.take(aim).inspect(|pick| turns.count(aim.zone().or(pick.zone.as_ref())))),
            None => turns.take(cloud, count - turn),
        };
        let Ok(Some(pick)) = taken else {
            failure = Some(match (taken, directive) {
                (Err(zone), _) => {
                    format!("Cluster API would stall in {zone}: nothing fits there, and it never falls back")
                }
                (_, Some(directive)) if query.directive().is_none() => format!("nothing fits {directive}"),
                _ if turn == 0 => cloud.why_not(),
                _ => "there is no room for the rest".into(),
            });
            break;
        };
        let machine = pick.machine.as_ref().and_then(|id| query.estate.machine(id));
        if let (Some(Directive::Container { .. }), Some(machine)) = (directive, machine) {
            container::check_spaces(query, machine, draft)?;
        }
        draft.answer.picks.push(pick);
    }
    if !turns.filled.is_empty() && failure.is_none() {
        draft.note(format!("the spread is uneven: Juju moves on when room runs out in {}", few(&turns.filled)));
    }
    if !turns.tied.is_empty() && failure.is_none() {
        draft.note(format!("a tie between {} is broken at random; the worst draw is shown", few(&turns.tied)));
    }
    conclude(query, cloud, failure, draft);
    Ok(())
}

fn conclude(query: &Query, cloud: &dyn Allocator, failure: Option<String>, draft: &mut Draft) {
    let (picks, wanted) = (&draft.answer.picks, query.requirements.count());
    let as_asked = picks.iter().filter(|pick| pick.as_asked).count();
    let (verdict, headline) = match (failure, picks.iter().find(|pick| !pick.as_asked), picks.as_slice()) {
        (Some(failure), _, []) => (Verdict::NoFit, failure),
        (Some(failure), _, _) => (Verdict::NoFit, format!("only {} of {wanted} fit: {failure}", picks.len())),
        (None, Some(astray), [_]) => (Verdict::Misplaced, cloud.tell(astray)),
        (None, Some(astray), _) => {
            (Verdict::Misplaced, format!("{as_asked} of {wanted} come as asked; then {}", cloud.tell(astray)))
        }
        (None, None, [pick]) => (Verdict::Fits, cloud.tell(pick)),
        (None, None, _) => {
            let zones = picks.iter().map(|pick| pick.zone.as_deref().unwrap_or("any zone")).sorted().dedup_with_count();
            let zones = few(zones.map(|(picks, zone)| format!("{picks} in {zone}")));
            (Verdict::Fits, format!("{} fit as asked: {zones}", counted(picks.len(), "machine")))
        }
    };
    if matches!(query.ask, RequestKind::Line(_))
        && query.spread() == Spread::Juju
        && query.requirements.asked_zones().is_empty()
    {
        draft.ideas.push(vec![Change::NoSpread]);
    }
    let is_unasked = matches!(query.ask, RequestKind::Line(requirements) if requirements.spread.is_none() && requirements.directives.is_empty());
    draft.assumes_spread = is_unasked && wanted > 1 && query.spread() == Spread::Juju;
    if (1..wanted).contains(&as_asked) {
        draft.ideas.push(vec![Change::Count(as_asked)]);
    }
    draft.conclude(verdict, headline);
}
