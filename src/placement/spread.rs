//! Asks a cloud for each machine in turn, choosing zones as Juju or Cluster API does.

use std::collections::HashSet;

use itertools::Itertools;

use super::answer::Pick;
use super::builder::AnswerBuilder;
use super::change::Change;
use super::container;
use super::note::Note;
use super::outcome::{Allocation, Outcome, ZoneCount};
use super::query::PlacementQuery;
use super::reasons::NoFit;
use super::ties::Ties;
use crate::estate::{Estate, Machine, Text};
use crate::intent::{Claims, plain_model};
use crate::request::{Directive, RequestKind, Spread};

/// Where one call to the cloud asks for its machine. All other conditions are the same in every call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target<'a> {
    Anywhere,
    /// The zone that the user named.
    Zone(&'a Text),
    /// The zone that a spread chose.
    SpreadZone(&'a Text),
    Hostname(&'a Text),
    SystemId(&'a Text),
}

impl<'a> Target<'a> {
    pub fn zone(self) -> Option<&'a Text> {
        match self {
            Target::Zone(zone) | Target::SpreadZone(zone) => Some(zone),
            _ => None,
        }
    }
}

pub(super) trait Allocator<'a> {
    /// What the cloud would give. It is then no longer free for later calls.
    fn take(&mut self, target: Target<'a>, ties: &Ties) -> Option<Pick>;

    /// Whether `take` would give something as asked; `None` if it would give nothing.
    fn peek(&mut self, target: Target<'a>) -> Option<bool>;

    fn allocation(&self, pick: &Pick) -> Allocation;

    /// Why even the first machine does not fit.
    fn why_not(&self) -> NoFit;
}

struct ZoneSpread<'a> {
    spread: Spread,
    /// Each zone that may still have room, with the number of peers in it.
    peers: Vec<(&'a Text, usize)>,
    /// The zones that took a machine.
    used: HashSet<&'a Text>,
    /// The zones that took a machine and then had no more room.
    filled: Vec<&'a Text>,
    /// The zones that were tied for the last machine.
    tied: Vec<&'a Text>,
}

impl<'a> ZoneSpread<'a> {
    fn count(&mut self, zone: Option<&Text>) {
        self.peers.iter_mut().filter(|(name, _)| Some(*name) == zone).for_each(|(_, peers)| *peers += 1);
    }

    /// `left` counts this machine and those after it. An error names the zone in which Cluster API is stuck.
    fn take(&mut self, cloud: &mut dyn Allocator<'a>, left: usize, ties: &Ties) -> Result<Option<Pick>, &'a Text> {
        while let Some(fewest) = self.peers.iter().map(|(_, peers)| *peers).min() {
            let tied = self.peers.iter().filter(|(_, peers)| *peers == fewest).map(|(zone, _)| *zone).collect_vec();
            let mut zone = tied[0];
            // Ties are broken at random. If there are fewer machines than tied zones, assume the worst zone.
            if left < tied.len() {
                let results = tied.iter().map(|&zone| (cloud.peek(Target::SpreadZone(zone)), zone)).collect_vec();
                zone = results.iter().min_by_key(|(result, _)| *result).map_or(zone, |(_, zone)| zone);
                self.tied = results.iter().filter(|(result, _)| result.is_some()).map(|(_, zone)| *zone).collect();
                if self.tied.len() <= left {
                    self.tied.clear();
                }
            }
            zone = ties.choose(|| tied.len()).map_or(zone, |chosen| tied[chosen]);
            match cloud.take(Target::SpreadZone(zone), ties) {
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

/// The machines that run the application, in no order.
pub(super) fn machines_of_app<'a>(
    app: &Text,
    model: Option<&str>,
    estate: &'a Estate,
    claims: &Claims,
) -> Vec<&'a Machine> {
    let mut ids = claims.units_of(model, app);
    if ids.is_empty() {
        ids.extend(claims.groups().iter().filter(|group| group.name == *app).flat_map(|group| &group.members).unique());
    }
    ids.into_iter().filter_map(|id| estate.machine(id)).map(|machine| &**machine).collect()
}

/// The machines that a spread starts from: the application's, or else the model's.
fn peers<'a>(query: &PlacementQuery<'a>, builder: &mut AnswerBuilder) -> Vec<&'a Machine> {
    let (requirements, estate, claims) = (query.requirements, query.estate, query.context.claims);
    let Some(app) = &requirements.app else {
        let Some(model) = &requirements.model else { return Vec::new() };
        if !estate.has_peers() {
            builder.note(Note::ModelNotCounted { model: model.clone() });
            return Vec::new();
        }
        let in_model = |id: &Text| id.rsplit_once("-machine-").is_some_and(|(name, _)| plain_model(model) == name);
        let marked =
            estate.machines.iter().filter(|machine| machine.marks.get("juju-machine-id").is_some_and(in_model));
        return marked.map(|machine| &**machine).collect();
    };
    let machines = machines_of_app(app, requirements.model.as_deref(), estate, claims);
    match machines.iter().filter_map(|machine| machine.zone.as_ref()).counts() {
        zones if zones.is_empty() => builder.note(Note::NoKnownUnits { app: app.clone() }),
        zones => builder.note(Note::ExistingUnits {
            app: app.clone(),
            zones: zones.into_iter().map(|(zone, units)| (zone.clone(), units)).collect(),
        }),
    }
    machines
}

/// Takes the first `count` new machines and gives the verdict. `zones` are those that a spread may use.
pub(super) fn place<'a>(
    query: &PlacementQuery<'a>,
    zones: &'a [Text],
    count: usize,
    cloud: &mut dyn Allocator<'a>,
    builder: &mut AnswerBuilder,
) -> Result<(), Outcome> {
    let spread = if zones.is_empty() { Spread::None } else { query.spread() };
    let zones = if query.requirements.zones.is_empty() { zones } else { &query.requirements.zones };
    let peers_by_zone = zones.iter().unique().sorted().map(|zone| (zone, 0)).collect();
    let mut zone_spread =
        ZoneSpread { spread, peers: peers_by_zone, used: HashSet::new(), filled: Vec::new(), tied: Vec::new() };
    if spread != Spread::None {
        peers(query, builder).iter().for_each(|machine| zone_spread.count(machine.zone.as_ref()));
        builder.answer.picks.iter().for_each(|pick| zone_spread.count(pick.zone.as_ref()));
        builder.in_plan.peer_zones.iter().for_each(|zone| zone_spread.count(Some(zone)));
    }
    let ties = &builder.in_plan.ties.clone();
    let mut failure = None;
    for (index, directive) in query.new_machines.iter().take(count).enumerate() {
        let target = match directive {
            Some(Directive::Zone(zone)) => Some(Target::Zone(zone)),
            Some(Directive::Hostname(name)) => Some(Target::Hostname(name)),
            Some(Directive::SystemId(id)) => Some(Target::SystemId(id)),
            Some(Directive::ComputeHost { .. }) => Some(Target::Anywhere),
            _ => (spread == Spread::None).then_some(Target::Anywhere),
        };
        let taken = match target {
            Some(target) => {
                Ok(cloud.take(target, ties).inspect(|pick| zone_spread.count(target.zone().or(pick.zone.as_ref()))))
            }
            None => zone_spread.take(cloud, count - index, ties),
        };
        let Ok(Some(pick)) = taken else {
            failure = Some(match (taken, directive) {
                (Err(zone), _) => NoFit::ClusterApiStalls { zone: zone.clone() },
                (_, Some(directive)) if query.directive().is_none() => {
                    NoFit::NothingForDirective { directive: directive.to_string().into() }
                }
                _ if index == 0 => cloud.why_not(),
                _ => NoFit::NoRoomLeft,
            });
            break;
        };
        let machine = pick.machine.as_ref().and_then(|id| query.estate.machine(id));
        if let (Some(Directive::Container { .. }), Some(machine)) = (directive, machine) {
            container::check_spaces(query, machine, builder)?;
        }
        builder.answer.picks.push(pick);
    }
    if !zone_spread.filled.is_empty() && failure.is_none() {
        builder.note(Note::UnevenSpread { full_zones: zone_spread.filled.into_iter().cloned().collect() });
    }
    if !zone_spread.tied.is_empty() && failure.is_none() {
        builder.note(Note::TiedZones { zones: zone_spread.tied.into_iter().cloned().collect() });
    }
    conclude(query, cloud, failure, builder);
    Ok(())
}

fn conclude(query: &PlacementQuery, cloud: &dyn Allocator, failure: Option<NoFit>, builder: &mut AnswerBuilder) {
    let (picks, wanted) = (&builder.answer.picks, query.requirements.count());
    let as_asked = picks.iter().filter(|pick| pick.as_asked).count();
    let outcome = match (failure, picks.iter().find(|pick| !pick.as_asked), picks.as_slice()) {
        (Some(reason), _, []) => reason.into(),
        (Some(reason), _, _) => NoFit::OnlySome { placed: picks.len(), wanted, reason: reason.into() }.into(),
        (None, Some(misplaced), _) => Outcome::Misplaced { as_asked, wanted, allocation: cloud.allocation(misplaced) },
        (None, None, [pick]) => Outcome::Fits { allocation: cloud.allocation(pick) },
        (None, None, _) => {
            let zones = picks.iter().map(|pick| &pick.zone).sorted().dedup_with_count();
            Outcome::AllFit { zones: zones.map(|(count, zone)| ZoneCount { zone: zone.clone(), count }).collect() }
        }
    };
    let is_line = matches!(query.request.kind, RequestKind::Line(_));
    if is_line && query.spread() == Spread::Juju && query.requirements.asked_zones().is_empty() {
        builder.changes_to_try.push(vec![Change::NoSpread]);
    }
    let is_default_spread = is_line && query.requirements.spread.is_none() && query.requirements.directives.is_empty();
    builder.assumes_spread = is_default_spread && wanted > 1 && query.spread() == Spread::Juju;
    if (1..wanted).contains(&as_asked) {
        builder.changes_to_try.push(vec![Change::Count(as_asked)]);
    }
    builder.conclude(outcome);
}
