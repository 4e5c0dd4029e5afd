//! The proof that an orchestrator has forgotten a machine. Anything that casts doubt on an export defeats it.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::claim::{Doubt, Tracking};
use super::export::{Coverage, Role, Scope, State, Tracker};
use super::juju;
use super::marks::{JujuMark, Mark};
use super::roster::Roster;
use crate::estate::{Estate, Extent, Machine, Missing, Phase, Text};

/// An export that lacks more than one machine in this many is more likely filtered than right.
const MOST_LACKING_ONE_IN: usize = 4;
/// How much older than the export a machine must be, if the export lists a machine that was made after it.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// The same if it does not. The proof then rests on the orchestrator's clock, which may be set in the wrong time zone.
const WIDE_MARGIN: SignedDuration = SignedDuration::from_hours(15);
/// `kubectl get` lists one kind of object after another, so its list is not of one moment.
const LISTING_TAKES: SignedDuration = SignedDuration::from_mins(1);
/// The characters from which Kubernetes makes the random ends of names.
const NAME_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";

/// The time at which the export was made, or why it proves nothing.
type Proof = Result<Timestamp, Doubt>;

/// A roster, with what is worked out from it once for all the machines that it lacks.
struct Evidence<'a> {
    roster: &'a Roster<'a>,
    numbers: BTreeSet<u64>,
    /// When the newest listed machine was taken, by the cloud's clock.
    newest_held: Option<Timestamp>,
    /// The names of the cluster's machines without their random ends.
    name_stems: HashSet<(Role, &'a str)>,

    projects: HashSet<&'a Text>,
}

/// Judges the marked machines that no export lists. One whose model or cluster has no export is left out.
pub fn judge<'a>(unlisted: &[&'a Machine], rosters: &[Roster], estate: &Estate) -> Vec<(&'a Machine, Tracking)> {
    let evidence = rosters.iter().map(Evidence::of).collect_vec();
    let by_name = (0..evidence.len()).into_group_map_by(|&at| evidence[at].roster.model_or_cluster.as_str());
    let by_uuid = (0..evidence.len()).into_group_map_by(|&at| evidence[at].roster.uuid);

    let mut lacking = vec![0; evidence.len()];
    // One application that an export never mentions suggests a filter, which could hide any other machine too.
    let mut unmentioned: Vec<Option<&str>> = vec![None; evidence.len()];
    let mut verdicts: HashMap<usize, Vec<(usize, Proof)>> = HashMap::new();
    for (position, machine) in unlisted.iter().enumerate().filter(|(_, machine)| machine.phase != Phase::Releasing) {
        let Some(mark) = Mark::on(machine) else { continue };
        let candidates = match mark {
            Mark::Juju(JujuMark { model: Some(name), .. }) | Mark::OpenStackCluster { name, .. } => by_name.get(name),
            Mark::Juju(JujuMark { uuid: uuid @ Some(_), .. }) => by_uuid.get(&uuid),
            Mark::Juju(_) | Mark::MaasControlPlane { .. } => None,
        };
        for &at in candidates.into_iter().flatten().filter(|&&at| evidence[at].would_list(machine, mark)) {
            let verdict = evidence[at].prove(machine, mark, estate);
            lacking[at] += usize::from(verdict != Err(Doubt::NotNamedLikeCluster));
            if !matches!(verdict, Err(Doubt::MaybeNewerThanExport { .. })) {
                unmentioned[at] = unmentioned[at].or(evidence[at].unmentioned(machine, mark));
            }
            verdicts.entry(position).or_default().push((at, verdict));
        }
    }

    let tracking = |(at, verdict): (usize, Proof)| {
        let roster = evidence[at].roster;
        let (file, lacking) = (roster.export.file.clone(), lacking[at]);
        let total = lacking + roster.found.len();
        let tracking = match (verdict, unmentioned[at]) {
            (Err(doubt), _) => Tracking::Unlisted { file, doubt },
            (Ok(_), Some(name)) => {
                Tracking::Unlisted { file, doubt: Doubt::UnknownApplication { application: name.into() } }
            }
            (Ok(_), None) if lacking * MOST_LACKING_ONE_IN > total => {
                Tracking::Unlisted { file, doubt: Doubt::LacksMany { lacking, total } }
            }
            (Ok(made), None) => Tracking::Stray { file, made },
        };
        ((matches!(tracking, Tracking::Stray { .. }), roster.export.received), tracking)
    };
    let best = |(position, verdicts): (usize, Vec<_>)| {
        let (_, tracking) = verdicts.into_iter().map(tracking).max_by_key(|(rank, _)| *rank)?;
        Some((unlisted[position], tracking))
    };
    verdicts.into_iter().filter_map(best).collect()
}

impl<'a> Evidence<'a> {
    fn of(roster: &'a Roster<'a>) -> Evidence<'a> {
        let stems = roster.found.iter().filter_map(|(entry, it)| Some((entry.tracker.role()?, stem(&it.name)?)));
        let sets = match (&roster.export.scope, &roster.entries[0].tracker) {
            (Scope::Clusters(all), Tracker::ClusterApi { namespace, .. }) => {
                all.sets().filter(|(own, _)| *own == namespace).map(|(_, name)| (Role::Worker, name.as_str())).collect()
            }
            _ => Vec::new(),
        };
        Evidence {
            roster,
            newest_held: roster.found.iter().filter_map(|(_, machine)| machine.held_since).max(),
            numbers: roster.entries.iter().filter_map(|entry| entry.tracker.juju_number()).collect(),
            name_stems: stems.chain(sets).collect(),
            projects: roster.found.iter().filter_map(|(_, machine)| machine.owner.as_ref()).collect(),
        }
    }

    /// Whether this export would list the machine, if its marks are true and it is still in use.
    fn would_list(&self, machine: &Machine, mark: Mark) -> bool {
        let is_cluster = self.roster.entries[0].tracker.role().is_some();
        match mark {
            Mark::Juju(mark) => !is_cluster && mark.uuid.zip(self.roster.uuid).is_none_or(|(own, other)| own == other),
            // A bastion has no Machine, so a list of Machines rightly lacks it.
            Mark::OpenStackCluster { role, .. } => {
                is_cluster && role != Role::Bastion && machine.owner.iter().any(|it| self.projects.contains(it))
            }
            Mark::MaasControlPlane { .. } => false,
        }
    }

    /// The conditions that do not depend on the other machines that the export lacks. Gives the time at which the export was made.
    fn prove(&self, machine: &Machine, mark: Mark, estate: &Estate) -> Proof {
        let roster = self.roster;
        match mark {
            Mark::Juju(mark) => {
                require(mark.uuid.is_some() && mark.uuid == roster.certain_uuid(), || self.why_uuid_is_uncertain())?
            }
            // Anyone can put a server in a cluster's security group.
            Mark::OpenStackCluster { role, .. } => {
                require(self.is_cluster_name(&machine.name, role), || Doubt::NotNamedLikeCluster)?
            }
            Mark::MaasControlPlane { .. } => return Err(Doubt::NotNamedLikeCluster),
        }
        require(roster.export.coverage != Coverage::Undeclared, || Doubt::NotDeclaredComplete)?;
        let state = roster.state.ok_or(Doubt::Undated)?;
        require(roster.export.coverage == Coverage::Complete && !state.counts_more, || Doubt::CutShort)?;
        require(!state.is_paused, || Doubt::Paused)?;
        let made = self.prove_older(machine, mark, state, estate)?;
        require(estate.extent == Extent::Whole && estate.gap(Missing::Machines).is_none(), || Doubt::CloudPartlyRead)?;
        roster.contradiction.map_or(Ok(made), |other| Err(Doubt::Contradicted { machine: other.clone() }))
    }

    /// The application or machine set that the machine was made for, if the export has no trace of it.
    fn unmentioned<'m>(&self, machine: &'m Machine, mark: Mark) -> Option<&'m str> {
        match mark {
            Mark::Juju(_) => {
                let known = &self.roster.state?.applications;
                JujuMark::units(machine).map(juju::application).find(|name| !known.contains(*name))
            }
            Mark::OpenStackCluster { role, .. } => {
                stem(&machine.name).filter(|_| !self.is_cluster_name(&machine.name, role))
            }
            Mark::MaasControlPlane { .. } => None,
        }
    }

    fn why_uuid_is_uncertain(&self) -> Doubt {
        match self.roster.contradiction {
            Some(machine) => Doubt::Contradicted { machine: machine.clone() },
            None => Doubt::MaybeAnotherModel,
        }
    }

    /// A copy, a pipe or a wrong clock of ours can make an export look new. Only the times inside it are proof.
    fn prove_older(&self, machine: &Machine, mark: Mark, state: &State, estate: &Estate) -> Proof {
        let written = state.newest_time.ok_or(Doubt::Undated)?;
        let received = estate.cloud_time(self.roster.export.received);
        require(written.duration_since(received) < WIDE_MARGIN, || Doubt::ClockAhead)?;
        let (made, held_since) = (written.min(received), machine.held_since.ok_or(Doubt::AgeUnknown)?);
        let margin = if self.lists_later_machine(mark, held_since) { MARGIN } else { WIDE_MARGIN };
        require(made.duration_since(held_since) > margin, || Doubt::MaybeNewerThanExport { held_since, made })?;
        Ok(made)
    }

    /// This shows that the export is newer than the machine, whatever the orchestrator's clock says.
    fn lists_later_machine(&self, mark: Mark, held_since: Timestamp) -> bool {
        match mark {
            // Juju numbers machines in order. A number that is listed with another id may have got this machine since.
            Mark::Juju(JujuMark { number, .. }) => {
                let own = number.and_then(|number| number.parse::<u64>().ok());
                own.is_some_and(|own| self.numbers.range(own..).next().is_some_and(|next| *next > own))
            }
            // Nova never uses an id twice, so a listed server existed when the export was made.
            Mark::OpenStackCluster { .. } => {
                self.newest_held.is_some_and(|it| it.duration_since(held_since) > LISTING_TAKES)
            }
            Mark::MaasControlPlane { .. } => false,
        }
    }

    /// Like a listed machine of that role, or a machine of a listed MachineSet.
    fn is_cluster_name(&self, name: &str, role: Role) -> bool {
        stem(name).is_some_and(|stem| self.name_stems.contains(&(role, stem)))
    }
}

/// `shop-cp` for `shop-cp-x7k2b`. `None` if the name does not end as Kubernetes would end it.
fn stem(name: &str) -> Option<&str> {
    let (stem, end) = name.rsplit_once('-')?;
    (end.len() >= 5 && end.chars().all(|c| NAME_ALPHABET.contains(c))).then_some(stem)
}

fn require(holds: bool, doubt: impl FnOnce() -> Doubt) -> Result<(), Doubt> {
    if holds { Ok(()) } else { Err(doubt()) }
}
