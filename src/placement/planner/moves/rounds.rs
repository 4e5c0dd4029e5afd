//! Plans in rounds. The moves of one round work in any order, and a later round uses the room that they free.

use foldhash::HashMap;
use itertools::Itertools;

use super::explain::Explainer;
use super::move_plan::{Caution, Move, MovePlan};
use super::packing::{Assignment, Mover, Packing};
use super::peers::RuleKind;
use super::search;
use crate::estate::{Estate, Machine};
use crate::placement::query::Context;

const MOST_ROUNDS: usize = 8;

/// Hosts are given by their positions in the estate.
#[derive(Default)]
pub struct MoveRequest<'a> {
    pub servers: Vec<ServerToMove<'a>>,
    /// The hosts that are being emptied. They take no server.
    pub out: Vec<usize>,
    /// Whether a running server may move cold.
    pub may_restart: bool,
    /// Moves that failed a short time ago, from one host to another. Such a move is planned only if there is no other.
    pub failed: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub struct ServerToMove<'a> {
    pub machine: &'a Machine,
    /// The only host that it may go to.
    pub to: Option<usize>,
    /// The host to try first.
    pub preferred: Option<usize>,
    /// The move is there to fix a soft group or a spread, so it may break neither.
    pub is_strict: bool,
}

impl<'a> From<&'a Machine> for ServerToMove<'a> {
    fn from(machine: &'a Machine) -> Self {
        ServerToMove { machine, to: None, preferred: None, is_strict: false }
    }
}

pub fn plan_moves<'a>(request: &MoveRequest<'a>, estate: &'a Estate, context: Context<'a>) -> MovePlan {
    plan_with(&mut Packing::new(estate, context, &request.out, request.failed.clone()), request)
}

pub(super) fn plan_with<'a>(packing: &mut Packing<'a>, request: &MoveRequest<'a>) -> MovePlan {
    let (mut waiting, mut unmovable) = (Vec::new(), Vec::new());
    for server in &request.servers {
        match packing.mover(server.machine, server.to, request.may_restart) {
            Ok(mover) => waiting.push(Mover { is_strict: server.is_strict, preferred: server.preferred, ..mover }),
            Err(obstacle) => unmovable.push((server, obstacle)),
        }
    }
    let mut done: Vec<(Assignment, bool)> = Vec::new();
    for round in 0..MOST_ROUNDS {
        packing.sort_hardest_first(&mut waiting);
        let left = packing.assign_in_turn(waiting);
        waiting = search::make_room(packing, left);
        let moved_before = done.len();
        for assignment @ Assignment { mover, to, .. } in packing.take_back(0) {
            // An earlier move can take the last member of its affinity group away from that host.
            if packing.takes(&mover, to.host) {
                packing.finish(&mover, to.host);
                done.push((assignment, round > 0));
            } else {
                waiting.push(mover);
            }
        }
        if waiting.is_empty() || done.len() == moved_before {
            break;
        }
    }
    let moves = describe(packing, &done);
    let mut explainer =
        Explainer::new(packing, &request.out, request.servers.iter().map(|it| &it.machine.id).collect());
    let mut blocked: HashMap<_, _> = waiting.iter().map(|it| (&it.machine.id, explainer.of_mover(it))).collect();
    blocked.extend(
        unmovable
            .into_iter()
            .map(|(it, obstacle)| (&it.machine.id, explainer.of_obstacle(it.machine, it.to, obstacle))),
    );
    MovePlan { moves, blocked: request.servers.iter().filter_map(|it| blocked.remove(&it.machine.id)).collect() }
}

fn describe(packing: &Packing, done: &[(Assignment, bool)]) -> Vec<Move> {
    let hosts = &packing.scenario.original.hosts;
    let version = |host: usize| hosts[host].compute().map(|compute| compute.hypervisor_version);
    let checks_version = packing.classes.profiles.checks_version;
    // By host, the moves that change its room for the next arrival. By rule about peers, the last move.
    let (mut by_host, mut by_rule) = (HashMap::<usize, Vec<usize>>::default(), HashMap::default());
    let describe = |(at, (Assignment { mover, to, .. }, needs_earlier_moves)): (usize, &(Assignment, bool))| {
        let mut waits_for = by_host.insert(to.host, vec![at]).unwrap_or_default();
        by_host.entry(mover.from).or_default().push(at);
        let rules = packing.peers.on(&mover.machine.id);
        waits_for.extend(rules.iter().filter_map(|&rule| by_rule.insert(rule, at)));

        let broken = rules.iter().filter(|&&rule| {
            let (group, there) = (&packing.peers.all[rule], packing.peers.count(rule, to.host));
            group.kind == RuleKind::SoftServerGroup
                && group.most.map_or(packing.peers.places(rule) > 1, |most| there > most)
        });
        let broken = broken.map(|&rule| Caution::BreaksSoftPolicy { group: packing.peers.all[rule].name.clone() });
        let unchecked = packing.tests(mover).unchecked.iter().map(|what| Caution::Unchecked { what: what.clone() });
        let server = mover.machine.server().filter(|_| mover.machine.locked);
        let locked = server.map(|server| Caution::Locked { reason: server.lock_reason.clone() });
        Move {
            id: mover.machine.id.clone(),
            from: hosts[mover.from].name.clone(),
            to: hosts[to.host].name.clone(),
            service: hosts[to.host].service().clone(),
            zone: hosts[to.host].zone.clone(),
            pools: hosts[to.host].pools.clone(),
            to_newer_hypervisor: checks_version && version(to.host) > version(mover.from),
            how: to.how,
            restarts: to.cost.restarts,
            is_paused: mover.machine.status == "PAUSED",
            cautions: broken
                .chain(locked)
                .chain(unchecked)
                .chain(to.cost.failed_before.then_some(Caution::FailedBefore))
                .collect(),
            waits_for: waits_for.into_iter().sorted().dedup().map(|at| done[at].0.mover.machine.id.clone()).collect(),
            needs_earlier_moves: *needs_earlier_moves,
        }
    };
    done.iter().enumerate().map(describe).collect()
}
