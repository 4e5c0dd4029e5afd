//! The one plan that fixes every finding whose remedy is a migration. In a broken group, it chooses who stays.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::methods::has_movable_status;
use super::move_plan::{Blocked, Move};
use super::packing::Packing;
use super::rounds::{MoveRequest, ServerToMove, plan_with};
use crate::estate::{Estate, Group, Machine, Nova, Phase, Policy, Text};
use crate::intent::host_name;
use crate::placement::query::Context;

/// How many of the hosts of a split affinity group are tried as the host for all its members.
const MOST_HOSTS_TRIED: usize = 3;

/// Why a server has a finding that a migration would fix. The more pressing comes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Its group's policy is broken, which the move of another member may fix.
    Group,
    /// It is above an even share.
    Spread,
    /// Its host is wrong for it.
    Leave,
}

/// By server id. A server with a need is in one of these.
#[derive(Debug, Default)]
pub struct FixPlan {
    pub moves: HashMap<Text, Move>,
    pub blocked: HashMap<Text, Blocked>,
    /// For a server that can stay, the ids of the members that should move.
    pub instead: HashMap<Text, Arc<[Text]>>,
}

struct Chooser<'p, 'a> {
    estate: &'a Estate,
    nova: &'a Nova,
    needs: &'p HashMap<&'a Text, Need>,
    packing: Packing<'a>,
    servers: Vec<ServerToMove<'a>>,
    instead: HashMap<Text, Arc<[Text]>>,
}

pub fn plan_fixes<'a>(needs: &HashMap<&'a Text, Need>, estate: &'a Estate, context: Context<'a>) -> FixPlan {
    let Some(nova) = estate.nova().filter(|_| !needs.is_empty()) else { return FixPlan::default() };
    let packing = Packing::new(estate, context, &[], Vec::new());
    let mut chooser = Chooser { estate, nova, needs, packing, servers: Vec::new(), instead: HashMap::new() };
    for group in nova.groups.iter().filter(|group| group.members.iter().any(|id| needs.contains_key(id))) {
        match group.policy {
            Policy::AntiAffinity { per_host } => chooser.separate(group, per_host.max(1)),
            Policy::SoftAntiAffinity => chooser.separate(group, 1),
            Policy::Affinity | Policy::SoftAffinity => chooser.bring_together(group),
        }
    }
    let Chooser { mut packing, mut servers, instead, .. } = chooser;
    let alone = estate.machines.iter().filter_map(|machine| {
        let need = *needs.get(&machine.id).filter(|_| !instead.contains_key(&machine.id))?;
        Some(ServerToMove { is_strict: need != Need::Leave, ..ServerToMove::from(&**machine) })
    });
    servers = servers.into_iter().chain(alone).unique_by(|server| &server.machine.id).collect();

    let plan = plan_with(&mut packing, &MoveRequest { servers, ..MoveRequest::default() });
    FixPlan {
        moves: plan.moves.into_iter().map(|it| (it.id.clone(), it)).collect(),
        blocked: plan.blocked.into_iter().map(|it| (it.id.clone(), it)).collect(),
        instead,
    }
}

impl<'a> Chooser<'_, 'a> {
    fn must_move(&self, machine: &Machine) -> bool {
        self.needs.get(&machine.id).is_some_and(|need| *need > Need::Group)
    }

    fn has_moved(&self, machine: &Machine) -> bool {
        let last = self.nova.moves.get(&machine.id);
        last.is_some_and(|last| last.from != last.to && machine.host.as_ref() == Some(&last.to))
    }

    /// The members, grouped by host. On each host, those that should stay come first.
    fn members_by_host(&self, group: &Group) -> Vec<Vec<&'a Machine>> {
        let members = group.members.iter().filter_map(|id| self.estate.machine(id)).map(|member| &**member);
        let hosted = members.filter(|member| member.phase != Phase::Releasing).filter_map(|member| {
            let can_move = !member.locked && has_movable_status(member);
            let history = (self.has_moved(member), member.held_since, &member.name, &member.id);
            Some((host_name(self.estate, member)?, (self.must_move(member), can_move, history), member))
        });
        let hosted = hosted.sorted_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1))).collect_vec();
        hosted.chunk_by(|a, b| a.0 == b.0).map(|members| members.iter().map(|(.., member)| *member).collect()).collect()
    }

    fn let_stay(&mut self, stayers: &[&Machine], leavers: &[&Machine]) {
        let leavers: Arc<[Text]> = leavers.iter().map(|leaver| leaver.id.clone()).collect();
        self.instead.extend(stayers.iter().map(|stayer| (stayer.id.clone(), leavers.clone())));
    }

    /// Each host keeps as many members as the policy allows.
    fn separate(&mut self, group: &Group, per_host: usize) {
        for members in self.members_by_host(group) {
            let staying = members.iter().take(per_host).take_while(|member| !self.must_move(member)).count();
            let (stayers, leavers) = members.split_at(staying);
            if !leavers.is_empty() {
                self.let_stay(stayers, leavers);
            }
        }
    }

    /// All move to the host where most of them started. If that does not take them, another of their hosts is tried.
    fn bring_together(&mut self, group: &Group) {
        let by_host = self.members_by_host(group);
        let preference = |members: &&Vec<&Machine>| {
            let unmoved = members.iter().filter(|member| !self.has_moved(member)).count();
            (Reverse((unmoved, members.len())), members.iter().map(|member| member.held_since).min())
        };
        let choices =
            by_host.iter().filter(|members| by_host.len() > 1 && !members.iter().any(|it| self.must_move(it)));
        let choices = choices.sorted_by_key(preference).take(MOST_HOSTS_TRIED).collect_vec();
        let others = |stayers: &Vec<&Machine>| {
            by_host.iter().filter(|members| members[0].id != stayers[0].id).flatten().copied().collect_vec()
        };
        let working = choices.iter().find(|stayers| self.all_fit(&others(stayers), stayers[0]));
        let Some(stayers) = working.or(choices.first()) else { return };
        let (leavers, to) = (others(stayers), self.estate.host_position(stayers[0]));
        self.let_stay(stayers, &leavers);
        // A soft group's member that has to leave its host does so even if it cannot join the others.
        let server = |machine: &'a Machine| match group.policy == Policy::SoftAffinity && self.must_move(machine) {
            true => ServerToMove { preferred: to, ..machine.into() },
            false => ServerToMove { to, ..machine.into() },
        };
        let servers = leavers.into_iter().map(server).collect_vec();
        self.servers.extend(servers);
    }

    fn all_fit(&mut self, machines: &[&'a Machine], beside: &Machine) -> bool {
        let Some(host) = self.estate.host_position(beside) else { return false };
        let movers = machines.iter().map(|machine| self.packing.mover(machine, Some(host), false));
        let movers: Result<Vec<_>, _> = movers.collect();
        let fit = movers.is_ok_and(|movers| self.packing.assign_together(&movers, host));
        self.packing.take_back(0);
        fit
    }
}
