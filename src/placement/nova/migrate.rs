//! Which servers should move, and where to. The members of a group are planned together, so that one's move does not
//! undo another's.

use std::cmp::Reverse;

use itertools::Itertools;

use super::boot::{Boot, Peers};
use super::needs::{Need, needs, rooms};
use super::scheduler::Schedule;
use super::settings;
use crate::estate::{Estate, Group, Host, Machine, Nova, PINNED_ZONE_VERSION, Phase, Policy, Scheduler, Text};
use crate::intent::host_name;
use crate::placement::{Context, Draft};
use crate::request::Choice;

/// Of the hosts that a split group is on, this many are tried as its one host.
const MOST_HOMES: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Migration<'a> {
    /// It should move, to this host.
    To(&'a Host),
    /// It should move, and no host that can be seen would take it.
    Nowhere,
    /// It should stay: moving these mends its group.
    Instead(Vec<&'a Machine>),
}

struct Planner<'a, 'k> {
    estate: &'a Estate,
    nova: &'a Nova,
    known: &'k Context<'k>,
    settings: Scheduler,
}

/// What to do with a server that is misplaced, or is in a group whose policy is broken. `known.has_finding` tells of the
/// servers that must move whatever their group does.
pub fn migration<'a>(machine: &'a Machine, estate: &'a Estate, known: &Context) -> Migration<'a> {
    let Some(nova) = estate.nova() else { return Migration::Nowhere };
    let mut settings = Scheduler::clone(&settings::of(nova, &mut Draft::default()));
    // A move is to keep the policy, whether or not Nova would enforce it.
    settings.enabled_filters.extend(["ServerGroupAffinityFilter", "ServerGroupAntiAffinityFilter"].map(Text::from));
    let planner = Planner { estate, nova, known, settings };
    let Some(group) = nova.groups.iter().find(|group| group.members.contains(&machine.id)) else {
        return planner.move_last(&[machine], None);
    };
    let planned = match group.policy {
        Policy::AntiAffinity { per_host } => planner.part(machine, group, per_host.max(1)),
        Policy::SoftAntiAffinity => planner.part(machine, group, 1),
        Policy::Affinity | Policy::SoftAffinity => planner.gather(machine, group),
    };
    let is_soft = matches!(group.policy, Policy::SoftAffinity | Policy::SoftAntiAffinity);
    match planned {
        Migration::Nowhere if is_soft && planner.must_move(machine) => {
            planner.move_last(&[machine], Some(Peers::of(group, estate, Some(&machine.id))))
        }
        planned => planned,
    }
}

impl<'a> Planner<'a, '_> {
    fn must_move(&self, machine: &Machine) -> bool {
        (self.known.has_finding)(&machine.id)
    }

    fn has_moved(&self, machine: &Machine) -> bool {
        let last = self.nova.moves.get(&machine.id);
        last.is_some_and(|last| last.from != last.to && machine.host.as_ref() == Some(&last.to))
    }

    /// The members by host, each host's with the best right to stay first.
    fn crowds(&self, group: &Group) -> Vec<Vec<&'a Machine>> {
        let members = group.members.iter().filter_map(|id| self.estate.machine(id)).map(|member| &**member);
        let hosted = members.filter(|member| member.phase != Phase::Releasing).filter_map(|member| {
            let right = (self.must_move(member), self.has_moved(member), member.held_since, &member.name, &member.id);
            Some((host_name(self.estate, member)?, right, member))
        });
        let hosted = hosted.sorted_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1))).collect_vec();
        hosted.chunk_by(|a, b| a.0 == b.0).map(|crowd| crowd.iter().map(|(.., member)| *member).collect()).collect()
    }

    /// Anti-affinity: each host keeps as many as it may.
    fn part(&self, machine: &'a Machine, group: &Group, per_host: usize) -> Migration<'a> {
        let mut peers = Peers { policy: Policy::AntiAffinity { per_host }, ..Peers::of(group, self.estate, None) };
        let mut movers = Vec::new();
        for crowd in self.crowds(group) {
            let staying = crowd.iter().take(per_host).take_while(|member| !self.must_move(member)).count();
            let (stayers, leavers) = crowd.split_at(staying);
            if holds(stayers, machine) && !leavers.is_empty() {
                return Migration::Instead(leavers.to_vec());
            }
            // The moves may be made in any order, so a host that is being left takes none.
            let left = leavers.first().and_then(|leaver| self.estate.host_position(leaver));
            left.into_iter().for_each(|at| peers.hosts[at] = per_host);
            movers.extend(leavers);
        }
        movers.sort_by_key(|mover: &&Machine| {
            (&mover.owner, mover.server().map(|server| (&server.shape.name, &server.pinned_zone)))
        });
        movers.truncate(movers.iter().position(|mover| mover.id == machine.id).unwrap_or(movers.len()));
        movers.push(machine);
        self.move_last(&movers, Some(peers))
    }

    /// Affinity: all go to the host that most were on to begin with, or else to one that can take them.
    fn gather(&self, machine: &'a Machine, group: &Group) -> Migration<'a> {
        let crowds = self.crowds(group);
        let claim = |crowd: &&Vec<&Machine>| {
            let unmoved = crowd.iter().filter(|member| !self.has_moved(member)).count();
            (Reverse((unmoved, crowd.len())), crowd.iter().map(|member| member.held_since).min())
        };
        let homes = crowds.iter().filter(|crowd| !crowd.iter().any(|member| self.must_move(member)));
        let mut plans = Vec::new();
        for home in homes.sorted_by_key(claim).take(MOST_HOMES) {
            let movers = crowds.iter().filter(|crowd| !std::ptr::eq(*crowd, home)).flatten().copied().collect_vec();
            let mut hosts = vec![0; self.estate.hosts.len()];
            let at = home.first().and_then(|member| self.estate.host_position(member));
            at.into_iter().for_each(|at| hosts[at] = home.len());
            let targets =
                self.targets(&movers, Some(Peers { name: group.name.clone(), policy: Policy::Affinity, hosts }));
            if targets.iter().all(Option::is_some) {
                plans = vec![(movers, targets.first().copied().flatten())];
                break;
            }
            plans.push((movers, None));
        }
        match plans.into_iter().next() {
            Some((movers, Some(host))) if holds(&movers, machine) => Migration::To(host),
            Some((movers, _)) if !movers.is_empty() && !holds(&movers, machine) => Migration::Instead(movers),
            _ => Migration::Nowhere,
        }
    }

    fn move_last(&self, movers: &[&Machine], peers: Option<Peers>) -> Migration<'a> {
        self.targets(movers, peers).pop().flatten().map_or(Migration::Nowhere, Migration::To)
    }

    /// A host for each in turn. Like servers share one schedule, which keeps a large group quick.
    fn targets(&self, movers: &[&Machine], mut peers: Option<Peers>) -> Vec<Option<&'a Host>> {
        let boots = movers.iter().map(|mover| self.boot(mover)).collect_vec();
        let alike = |a: &Boot, b: &Boot| {
            (&a.shape, &a.project, &a.zones, &a.pools) == (&b.shape, &b.project, &b.zones, &b.pools)
                && a.needs.iter().map(|need| need.amount).eq(b.needs.iter().map(|need| need.amount))
        };
        let Some(boots) = boots.into_iter().collect::<Option<Vec<_>>>() else { return vec![None] };
        let mut claimed: Vec<Vec<Need>> = vec![Vec::new(); self.estate.hosts.len()];
        let mut targets = Vec::new();
        for run in boots.chunk_by(alike) {
            let boot = Boot { peers: peers.clone(), ..run[0].clone() };
            let ranking = Schedule::new(self.estate, self.nova, &self.settings, &boot, false).ranking();
            let mut offers = ranking.into_iter().flat_map(|(at, room)| std::iter::repeat_n(at, room.min(run.len())));
            for _ in run {
                let has_room = |at: &usize| {
                    let host = &self.estate.hosts[*at];
                    let all = claimed[*at].iter().chain(&boot.needs).filter(|need| need.falls_on(host, self.nova));
                    rooms(&all.cloned().collect_vec(), std::slice::from_ref(host)).iter().all(Result::is_ok)
                };
                let target = offers.find(has_room);
                if let Some(at) = target {
                    claimed[at].extend(boot.needs.iter().cloned());
                    peers.iter_mut().filter_map(|peers| peers.hosts.get_mut(at)).for_each(|members| *members += 1);
                }
                targets.push(target.map(|at| &self.estate.hosts[at]));
            }
        }
        targets
    }

    /// It keeps to its pinned zone, and to the zones and pools that its intent asks for.
    fn boot(&self, machine: &Machine) -> Option<Boot> {
        let server = machine.server()?;
        let requirements = self.known.claims.get(&machine.id).and_then(|claim| claim.requirements());
        // Where the pin cannot be read, staying in the zone is the only move that is sure to be allowed.
        let pin = if self.nova.microversion >= PINNED_ZONE_VERSION { &server.pinned_zone } else { &machine.zone };
        let zones = match pin.as_ref().filter(|zone| self.nova.zone_binds(zone)) {
            Some(zone) => vec![zone.clone()],
            None => requirements.map_or(Vec::new(), |requirements| requirements.asked_zones().to_vec()),
        };
        Some(Boot {
            shape: (*server.shape).clone(),
            needs: needs(&server.shape, server.boots_from_volume),
            project: machine.owner.clone(),
            zones,
            pools: requirements.map_or(Choice::default(), |requirements| requirements.pools.clone()),
            peers: None,
            host: None,
            leaving: self.estate.host_position(machine),
            reservation: None,
        })
    }
}

fn holds(machines: &[&Machine], machine: &Machine) -> bool {
    machines.iter().any(|other| other.id == machine.id)
}
