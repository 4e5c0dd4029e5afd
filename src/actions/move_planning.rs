//! Makes the part of a plan that migrates servers of one source, or that takes its hosts out of service or back in.

use std::collections::HashSet;

use itertools::Itertools;

use super::advice::Way;
use super::audit::PastMoves;
use super::effect::{Effect, Warning};
use super::host_loss;
use super::operation::{Operation, Target, Unfinished, Verb};
use super::plan::{HostItem, Item, Plan, Refusal};
use super::refusal::Reason;
use crate::estate::{CloudKind, Estate, Extent, Gap, Host, HostState, Machine, Missing, Text};
use crate::live::Analysis;
use crate::placement::planner::moves::{Blocked, Method, MoveRequest, Need, Obstacle, ServerToMove};

pub(super) struct MovePlanner<'a> {
    pub plan: &'a mut Plan,
    pub source: usize,
    pub analysis: &'a Analysis,
    pub past: &'a PastMoves,
}

/// The servers that are on these hosts, and those that are on their way from there.
pub(super) fn servers_of<'a>(estate: &'a Estate, hosts: &[usize]) -> Vec<&'a Machine> {
    let services: HashSet<_> = hosts.iter().filter_map(|&at| Some(&estate.hosts[at].compute()?.service)).collect();
    let open = estate.nova().into_iter().flat_map(|nova| &nova.open_migrations);
    let leaving = open.filter(|(_, it)| services.contains(&it.from)).filter_map(|(id, _)| estate.position(id));
    let on_hosts = hosts.iter().flat_map(|&at| estate.guests(at)).copied();
    on_hosts.chain(leaving).unique().map(|at| &*estate.machines[at]).collect()
}

impl<'a> MovePlanner<'a> {
    pub fn add(&mut self, targets: &[Target]) {
        let estate = &*self.analysis.estate;
        let needs_all = match (self.plan.request.verb, estate.kind()) {
            (Verb::Drain, _) | (Verb::Migrate, CloudKind::OpenStack) => true,
            (Verb::Migrate, CloudKind::Maas) | (Verb::Enable | Verb::Release | Verb::Relabel, _) => false,
        };
        if needs_all && estate.extent != Extent::Whole {
            let reason = Reason::StillLoading { source: estate.source.clone() };
            return targets.iter().for_each(|target| self.refuse_target(target, reason.clone()));
        }
        match self.plan.request.verb {
            Verb::Migrate => self.migrate(targets),
            Verb::Drain => self.drain(targets),
            Verb::Enable => drop(self.add_hosts(targets)),
            Verb::Release | Verb::Relabel => {}
        }
    }

    fn migrate(&mut self, targets: &[Target]) {
        let (estate, fixes) = (&*self.analysis.estate, self.analysis.fixes());
        let named: HashSet<_> = targets.iter().map(|target| &target.id).collect();
        let to = self.plan.request.to.clone().map(|name| estate.position_of_host(&name).ok_or(name)).transpose();
        let mut servers = Vec::new();
        for target in targets {
            let movers = fixes.instead.get(&target.id).filter(|ids| ids.iter().all(|id| named.contains(id)));
            let peer = movers.and_then(|ids| estate.machine(ids.first()?)).filter(|_| to == Ok(None));
            match (estate.machine(&target.id), &to, peer) {
                (None, ..) => self.refuse_target(target, Reason::Gone),
                (Some(it), ..) if it.cloud() == CloudKind::Maas => {
                    self.refuse(it, Reason::MaasCannotMigrate, Vec::new())
                }
                (Some(it), Err(host), _) => self.refuse(it, Reason::NoSuchHost { host: host.clone() }, Vec::new()),
                (Some(it), _, Some(peer)) => {
                    self.refuse(it, Reason::PeerIsPlanned { peer: peer.name.clone() }, Vec::new())
                }
                (Some(machine), Ok(to), None) => {
                    // The advice has chosen a host that leaves room for the other fixes.
                    let advised = fixes.moves.get(&target.id).and_then(|it| estate.position_of_host(&it.to));
                    let is_strict = self.analysis.need_to_move(&target.id).is_some_and(|need| need != Need::Leave);
                    servers.push(ServerToMove { machine, to: *to, preferred: advised, is_strict });
                }
            }
        }
        self.add_moves(servers, Vec::new());
    }

    fn drain(&mut self, targets: &[Target]) {
        let (estate, hosts) = (&*self.analysis.estate, self.add_hosts(targets));
        match estate.kind() {
            CloudKind::Maas => host_loss::add_to(self.plan, self.source, self.analysis, targets),
            CloudKind::OpenStack => {
                let servers = servers_of(estate, &hosts).into_iter();
                self.add_moves(servers.map(ServerToMove::from).collect(), hosts);
            }
        }
    }

    /// Returns the positions of the hosts that were added.
    fn add_hosts(&mut self, targets: &[Target]) -> Vec<usize> {
        let estate = &*self.analysis.estate;
        let mut added = Vec::new();
        for target in targets {
            let found = estate.position_of_host(&target.id).map(|at| (at, &estate.hosts[at]));
            match found.map(|(at, host)| (at, host, host.compute())) {
                _ if estate.kind() == CloudKind::Maas => self.refuse_target(target, Reason::MaasCannotMigrate),
                None | Some((_, _, None)) => self.refuse_target(target, Reason::NoSuchHost { host: target.id.clone() }),
                Some((_, _, Some(compute))) if compute.is_ironic() => self.refuse_target(target, Reason::IronicNode),
                Some((at, host, Some(_))) => {
                    self.plan.hosts.push(HostItem::of(self.source, estate, host));
                    added.push(at);
                }
            }
        }
        added
    }

    fn add_moves(&mut self, servers: Vec<ServerToMove<'a>>, out: Vec<usize>) {
        let (analysis, estate) = (self.analysis, &*self.analysis.estate);
        if !servers.is_empty() || !out.is_empty() {
            let matters = |gap: &Gap| !matches!(gap.missing, Missing::Flavors | Missing::Projects | Missing::Details);
            let incomplete =
                estate.gaps.iter().any(matters).then(|| Warning::Incomplete { source: estate.source.clone() });
            self.plan.warnings.extend(incomplete);
        }
        let mut request = MoveRequest { out, may_restart: self.plan.request.may_restart, ..MoveRequest::default() };
        let pair = |(from, to): &(Text, Text)| estate.position_of_host(from).zip(estate.position_of_host(to));
        request.failed = self.past.failed(&estate.source).iter().filter_map(pair).collect();
        for server in servers {
            match self.unfinished(server.machine) {
                Some(unfinished) => self.push(server.machine, Operation::FinishMigration(unfinished)),
                None => request.servers.push(server),
            }
        }
        let move_plan = analysis.moves(&request);
        for planned in move_plan.moves {
            if let Some(machine) = estate.machine(&planned.id) {
                self.push(machine, Operation::Migrate(planned));
            }
        }
        for blocked in move_plan.blocked {
            if let Some(machine) = estate.machine(&blocked.id) {
                self.refuse_blocked(machine, blocked);
            }
        }
    }

    /// A migration that is under way, or that waits to be confirmed. A resize is left to its owner.
    fn unfinished(&self, machine: &Machine) -> Option<Unfinished> {
        let estate = &*self.analysis.estate;
        let open = estate.nova()?.open_migrations.get(&machine.id).filter(|open| !open.is_resize)?;
        let is_up = |name: &Text| estate.host(name).is_some_and(|host: &Host| host.state != HostState::Down);
        let (from, to) = (open.from.clone(), open.to.clone()?);
        let how = if open.is_live { Method::Live } else { Method::Cold };
        let is_ours = self.past.is_unfinished(&estate.source, &machine.id);
        (is_up(&from) && is_up(&to)).then_some(Unfinished { from, to, how, is_ours })
    }

    fn push(&mut self, machine: &Machine, operation: Operation) {
        let target = Target { source: self.source, id: machine.id.clone() };
        self.plan.items.extend(Item::of(self.plan.request.verb, &target, self.analysis, operation));
    }

    fn refuse_blocked(&mut self, machine: &Machine, blocked: Blocked) {
        let evacuation =
            matches!(blocked.obstacle, Obstacle::HostDown { .. }).then(|| Way::evacuation(machine)).flatten();
        let effects = Vec::from_iter(evacuation.map(|way| Effect::OtherWay { way }));
        self.refuse(machine, Reason::CannotMove(Box::new(blocked)), effects);
    }

    fn refuse(&mut self, machine: &Machine, reason: Reason, effects: Vec<Effect>) {
        self.plan.refused.push(Refusal { effects, ..Refusal::of(self.source, &self.analysis.estate, machine, reason) });
    }

    fn refuse_target(&mut self, target: &Target, reason: Reason) {
        let estate = &self.analysis.estate;
        self.plan.refuse_target(target, (&estate.source, estate.kind()), Some(estate), reason);
    }
}
