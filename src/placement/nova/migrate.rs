//! Which servers should move, and where to. The members of a group are planned together, so that one's move does not
//! undo another's.

use std::cmp::Reverse;

use itertools::Itertools;

use super::boot::{Boot, GroupMembers};
use super::needs::{Need, rooms};
use super::platform::{self, Platform};
use super::scheduler::Schedule;
use super::settings;
use crate::estate::{Estate, Group, Host, Machine, Nova, PINNED_ZONE_VERSION, Phase, Policy, Scheduler};
use crate::intent::host_name;
use crate::placement::builder::AnswerBuilder;
use crate::placement::query::Context;
use crate::request::{Choice, Requirements};

/// How many of the hosts of a split affinity group are tried as the host for all its members.
const MOST_HOSTS_TRIED: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Migration<'a> {
    /// It should move, to this host.
    To(&'a Host),
    /// It should move, and no host that can be seen would take it.
    Nowhere,
    /// It should stay: moving these fixes its group.
    Instead(Vec<&'a Machine>),
}

struct Planner<'a, 'k> {
    estate: &'a Estate,
    nova: &'a Nova,
    context: &'k Context<'k>,
    settings: Scheduler,
}

/// What to do with a server that is misplaced, or is in a group whose policy is broken. `context.has_finding` says
/// which servers must move in any case.
pub fn migration<'a>(machine: &'a Machine, estate: &'a Estate, context: &Context) -> Migration<'a> {
    let Some(nova) = estate.nova() else { return Migration::Nowhere };
    let planner = Planner::new(estate, nova, context);
    let Some(group) = nova.groups.iter().find(|group| group.members.contains(&machine.id)) else {
        return planner.destination_of_last(&[machine], None);
    };
    let planned = match group.policy {
        Policy::AntiAffinity { per_host } => planner.separate(machine, group, per_host.max(1)),
        Policy::SoftAntiAffinity => planner.separate(machine, group, 1),
        Policy::Affinity | Policy::SoftAffinity => planner.bring_together(machine, group),
    };
    let is_soft = matches!(group.policy, Policy::SoftAffinity | Policy::SoftAntiAffinity);
    match planned {
        Migration::Nowhere if is_soft && planner.must_move(machine) => {
            planner.destination_of_last(&[machine], Some(GroupMembers::of(group, estate, Some(&machine.id))))
        }
        planned => planned,
    }
}

/// The position of each host that the scheduler would let a server move to, best first, with its room for such servers.
/// `architecture` is that of its present host, which `estate` may lack.
pub(in crate::placement) fn destinations(
    machine: &Machine,
    architecture: Option<&str>,
    estate: &Estate,
    context: &Context,
) -> Vec<(usize, usize)> {
    let Some(nova) = estate.nova() else { return Vec::new() };
    let planner = Planner::new(estate, nova, context);
    let Some(mut boot) = planner.boot(machine) else { return Vec::new() };
    boot.platform = Platform::of(&boot.image, architecture);
    let group = nova.groups.iter().find(|group| group.members.contains(&machine.id));
    boot.group_members = group.map(|group| GroupMembers::of(group, estate, Some(&machine.id)));
    Schedule::new(estate, nova, &planner.settings, &boot, false).ranking()
}

impl<'a, 'k> Planner<'a, 'k> {
    fn new(estate: &'a Estate, nova: &'a Nova, context: &'k Context<'k>) -> Self {
        let (settings, _) = settings::of(nova, &Requirements::default(), &mut AnswerBuilder::trial());
        Planner { estate, nova, context, settings }
    }

    fn must_move(&self, machine: &Machine) -> bool {
        (self.context.has_finding)(&machine.id)
    }

    fn has_moved(&self, machine: &Machine) -> bool {
        let last = self.nova.moves.get(&machine.id);
        last.is_some_and(|last| last.from != last.to && machine.host.as_ref() == Some(&last.to))
    }

    /// The members, grouped by host. On each host, those that should stay come first.
    fn members_by_host(&self, group: &Group) -> Vec<Vec<&'a Machine>> {
        let members = group.members.iter().filter_map(|id| self.estate.machine(id)).map(|member| &**member);
        let hosted = members.filter(|member| member.phase != Phase::Releasing).filter_map(|member| {
            let stay_order =
                (self.must_move(member), self.has_moved(member), member.held_since, &member.name, &member.id);
            Some((host_name(self.estate, member)?, stay_order, member))
        });
        let hosted = hosted.sorted_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1))).collect_vec();
        hosted.chunk_by(|a, b| a.0 == b.0).map(|members| members.iter().map(|(.., member)| *member).collect()).collect()
    }

    /// Anti-affinity: each host keeps as many members as the policy allows, and the others move.
    fn separate(&self, machine: &'a Machine, group: &Group, per_host: usize) -> Migration<'a> {
        let mut group_members =
            GroupMembers { policy: Policy::AntiAffinity { per_host }, ..GroupMembers::of(group, self.estate, None) };
        let mut movers = Vec::new();
        for members in self.members_by_host(group) {
            let staying = members.iter().take(per_host).take_while(|member| !self.must_move(member)).count();
            let (stayers, leavers) = members.split_at(staying);
            if includes(stayers, machine) && !leavers.is_empty() {
                return Migration::Instead(leavers.to_vec());
            }
            // The moves may be made in any order, so no member moves to a host that another is leaving.
            let left = leavers.first().and_then(|leaver| self.estate.host_position(leaver));
            left.into_iter().for_each(|at| group_members.hosts[at] = per_host);
            movers.extend(leavers);
        }
        movers.sort_by_key(|mover: &&Machine| {
            (&mover.owner, mover.server().map(|server| (&server.shape.name, &server.pinned_zone)))
        });
        movers.truncate(movers.iter().position(|mover| mover.id == machine.id).unwrap_or(movers.len()));
        movers.push(machine);
        self.destination_of_last(&movers, Some(group_members))
    }

    /// Affinity: all move to the host where most of them started. If that has no room, another of their hosts is tried.
    fn bring_together(&self, machine: &'a Machine, group: &Group) -> Migration<'a> {
        let by_host = self.members_by_host(group);
        let preference = |members: &&Vec<&Machine>| {
            let unmoved = members.iter().filter(|member| !self.has_moved(member)).count();
            (Reverse((unmoved, members.len())), members.iter().map(|member| member.held_since).min())
        };
        let destinations = by_host.iter().filter(|members| !members.iter().any(|member| self.must_move(member)));
        let mut plans = Vec::new();
        for destination in destinations.sorted_by_key(preference).take(MOST_HOSTS_TRIED) {
            let movers =
                by_host.iter().filter(|members| !std::ptr::eq(*members, destination)).flatten().copied().collect_vec();
            let mut hosts = vec![0; self.estate.hosts.len()];
            let at = destination.first().and_then(|member| self.estate.host_position(member));
            at.into_iter().for_each(|at| hosts[at] = destination.len());
            let targets =
                self.targets(&movers, Some(GroupMembers { name: group.name.clone(), policy: Policy::Affinity, hosts }));
            if targets.iter().all(Option::is_some) {
                plans = vec![(movers, targets.first().copied().flatten())];
                break;
            }
            plans.push((movers, None));
        }
        match plans.into_iter().next() {
            Some((movers, Some(host))) if includes(&movers, machine) => Migration::To(host),
            Some((movers, _)) if !movers.is_empty() && !includes(&movers, machine) => Migration::Instead(movers),
            _ => Migration::Nowhere,
        }
    }

    fn destination_of_last(&self, movers: &[&Machine], group_members: Option<GroupMembers>) -> Migration<'a> {
        self.targets(movers, group_members).pop().flatten().map_or(Migration::Nowhere, Migration::To)
    }

    /// A host for each server, in order. Servers that are alike share one schedule, so that a large group is quick.
    fn targets(&self, movers: &[&Machine], mut group_members: Option<GroupMembers>) -> Vec<Option<&'a Host>> {
        let boots = movers.iter().map(|mover| self.boot(mover)).collect_vec();
        let alike = |a: &Boot, b: &Boot| {
            (&a.shape, &a.project, &a.zones, &a.pools) == (&b.shape, &b.project, &b.zones, &b.pools)
                && (&a.image, &a.platform) == (&b.image, &b.platform)
                && a.needs.iter().map(|need| need.amount).eq(b.needs.iter().map(|need| need.amount))
        };
        let Some(boots) = boots.into_iter().collect::<Option<Vec<_>>>() else { return vec![None] };
        let mut claimed: Vec<Vec<Need>> = vec![Vec::new(); self.estate.hosts.len()];
        let mut targets = Vec::new();
        for run in boots.chunk_by(alike) {
            let boot = Boot { group_members: group_members.clone(), ..run[0].clone() };
            let ranking = Schedule::new(self.estate, self.nova, &self.settings, &boot, false).ranking();
            let mut free_slots =
                ranking.into_iter().flat_map(|(at, room)| std::iter::repeat_n(at, room.min(run.len())));
            for _ in run {
                let has_room = |at: &usize| {
                    let host = &self.estate.hosts[*at];
                    let all = claimed[*at].iter().chain(&boot.needs).filter(|need| need.is_local(host, self.nova));
                    rooms(&all.cloned().collect_vec(), std::slice::from_ref(host)).iter().all(Result::is_ok)
                };
                let target = free_slots.find(has_room);
                if let Some(at) = target {
                    claimed[at].extend(boot.needs.iter().cloned());
                    group_members
                        .iter_mut()
                        .filter_map(|group_members| group_members.hosts.get_mut(at))
                        .for_each(|members| *members += 1);
                }
                targets.push(target.map(|at| &self.estate.hosts[at]));
            }
        }
        targets
    }

    /// The request for a migration. It stays in the server's pinned zone, and in the zones and pools of its intent
    /// and of its policy rules. `None` if these have no zone in common.
    fn boot(&self, machine: &Machine) -> Option<Boot> {
        let server = machine.server()?;
        let requirements = self.context.claims.get(&machine.id).and_then(|claim| claim.requirements());
        // An old API does not show whether the server is pinned, so assume that it must stay in its zone.
        let pin = if self.nova.microversion >= PINNED_ZONE_VERSION { &server.pinned_zone } else { &machine.zone };
        let mut zones = match pin.as_ref().filter(|zone| self.nova.zone_binds(zone)) {
            Some(zone) => vec![zone.clone()],
            None => requirements.map_or(Vec::new(), |requirements| requirements.asked_zones().to_vec()),
        };
        let mut pools = Vec::from_iter(requirements.map(|requirements| requirements.pools.clone()));
        let rules = self.context.claims.governed().iter().map(|(rule, _)| rule);
        for rule in rules.filter(|rule| rule.covers(self.estate, machine)) {
            pools.push(Choice { wanted: rule.pools.clone(), shunned: Vec::new() });
            if zones.is_empty() {
                zones.clone_from(&rule.zones);
            } else if !rule.zones.is_empty() {
                zones.retain(|zone| rule.zones.contains(zone));
                zones.first()?;
            }
        }
        let (boot, leaving) = (Boot::of_server(server, self.nova), self.estate.host_position(machine));
        let architecture = leaving.and_then(|at| platform::architecture_of(self.estate.hosts[at].compute()?));
        let platform = Platform::of(&boot.image, architecture);
        Some(Boot { project: machine.owner.clone(), zones, pools, leaving, platform, ..boot })
    }
}

fn includes(machines: &[&Machine], machine: &Machine) -> bool {
    machines.iter().any(|other| other.id == machine.id)
}
