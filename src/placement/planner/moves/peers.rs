//! The rules that tie a server's place to that of others: server groups, even spreads and applications.

use foldhash::HashMap;
use itertools::Itertools;

use super::move_plan::{Barrier, Limit};
use crate::estate::{Estate, HostState, Phase, Policy, Text};
use crate::intent::{Across, Claims};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RuleKind {
    ServerGroup,
    SoftServerGroup,
    PolicyRule,
    /// An orchestrator's application, which should not end up on one host or in one zone.
    Application,
}

pub(super) struct PeerRule<'a> {
    pub name: &'a Text,
    pub kind: RuleKind,
    pub members: &'a [Text],
    across: Across,
    /// The most members in one place. `None` when they have to be together.
    pub most: Option<usize>,
    /// By host or by zone. A server that is on its way counts in both places.
    counts: HashMap<usize, usize>,
}

pub(super) struct PeerRules<'a> {
    pub all: Vec<PeerRule<'a>>,
    /// By server id, indexes into `all`.
    of_server: HashMap<&'a Text, Vec<usize>>,
    /// By host position, the position of the first host in its zone.
    zones: Vec<usize>,
}

/// How much a move goes against a rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breach {
    None,
    /// The move is made if there is no other.
    Tolerable,
    Forbidden,
}

impl<'a> PeerRules<'a> {
    /// `in_service` has the hosts as they will be during the moves.
    pub fn of(estate: &'a Estate, in_service: &Estate, claims: &'a Claims) -> PeerRules<'a> {
        let mut firsts = HashMap::default();
        let zones = estate.hosts.iter().enumerate().map(|(at, host)| *firsts.entry(&host.zone).or_insert(at)).collect();
        let mut rules = PeerRules { all: Vec::new(), of_server: HashMap::default(), zones };
        for group in estate.nova().iter().flat_map(|nova| &nova.groups) {
            let (kind, most) = match group.policy {
                Policy::Affinity => (RuleKind::ServerGroup, None),
                Policy::AntiAffinity { per_host } => (RuleKind::ServerGroup, Some(per_host.max(1))),
                Policy::SoftAffinity => (RuleKind::SoftServerGroup, None),
                Policy::SoftAntiAffinity => (RuleKind::SoftServerGroup, Some(1)),
            };
            rules.add(estate, (&group.name, kind, &group.members), Across::Hosts, |_| most);
        }
        for (rule, ids) in claims.governed() {
            let (Some(across), limit) = (rule.spread, Limit::of_rule(rule)) else { continue };
            let hosts =
                in_service.hosts.iter().positions(|it| it.state == HostState::Up && limit.allows(&it.zone, &it.pools));
            let places = hosts.map(|at| rules.place(across, at)).unique().count().max(1);
            rules
                .add(estate, (&rule.name, RuleKind::PolicyRule, ids), across, |members| Some(members.div_ceil(places)));
        }
        for group in claims.groups().iter().filter(|group| group.members.len() > 1) {
            for across in [Across::Hosts, Across::Zones] {
                let all_but_one = |members: usize| Some(members.saturating_sub(1).max(1));
                rules.add(estate, (&group.name, RuleKind::Application, &group.members), across, all_but_one);
            }
        }
        rules
    }

    /// `most` is given the number of members that are on a host.
    fn add(
        &mut self,
        estate: &'a Estate,
        (name, kind, members): (&'a Text, RuleKind, &'a [Text]),
        across: Across,
        most: impl Fn(usize) -> Option<usize>,
    ) {
        let mut counts = HashMap::default();
        for machine in members.iter().filter_map(|id| estate.machine(id)) {
            let counts_for_nova = kind == RuleKind::ServerGroup || machine.phase != Phase::Releasing;
            let Some(host) = estate.host_position(machine).filter(|_| counts_for_nova) else { continue };
            *counts.entry(self.place(across, host)).or_default() += 1;
            self.of_server.entry(&machine.id).or_default().push(self.all.len());
        }
        self.all.push(PeerRule { name, kind, members, across, most: most(counts.values().sum()), counts });
    }

    fn place(&self, across: Across, host: usize) -> usize {
        match across {
            Across::Hosts => host,
            Across::Zones => self.zones[host],
        }
    }

    pub fn on(&self, id: &Text) -> &[usize] {
        self.of_server.get(id).map_or(&[], Vec::as_slice)
    }

    /// The members on the host, or in its zone.
    pub fn count(&self, rule: usize, host: usize) -> usize {
        let rule = &self.all[rule];
        rule.counts.get(&self.place(rule.across, host)).copied().unwrap_or(0)
    }

    /// How many hosts, or zones, have members.
    pub fn places(&self, rule: usize) -> usize {
        self.all[rule].counts.len()
    }

    pub fn breach(&self, rule: usize, from: usize, to: usize) -> Breach {
        let (PeerRule { kind, across, most, .. }, there) = (&self.all[rule], self.count(rule, to));
        let stays = self.place(*across, from) == self.place(*across, to);
        let holds = match most {
            Some(most) => there + usize::from(!stays) <= *most,
            // Nova counts the server's own host among its group's, so even the only member of a hard group is stuck.
            None => there > 0 || (*kind == RuleKind::SoftServerGroup && self.all[rule].members.len() == 1),
        };
        match kind {
            _ if holds => Breach::None,
            RuleKind::Application if stays => Breach::None,
            RuleKind::ServerGroup | RuleKind::PolicyRule if !stays => Breach::Forbidden,
            _ => Breach::Tolerable,
        }
    }

    /// Whether the server could go to a new host in the zone of `host`.
    pub fn allow_new_host_beside(&self, id: &Text, from: usize, host: usize, is_strict: bool) -> bool {
        let limit = if is_strict { Breach::None } else { Breach::Tolerable };
        let counts_zones =
            |rule: &&usize| (self.all[**rule].kind, self.all[**rule].across) == (RuleKind::PolicyRule, Across::Zones);
        self.on(id).iter().filter(counts_zones).all(|&rule| self.breach(rule, from, host) <= limit)
    }

    pub fn barrier(&self, rule: usize) -> Barrier {
        let PeerRule { name, kind, most, .. } = self.all[rule];
        match (kind, most) {
            (RuleKind::PolicyRule, Some(most)) => Barrier::HasEvenShare { rule: name.clone(), most },
            (_, Some(_)) => Barrier::HasGroupMember { group: name.clone() },
            (_, None) => Barrier::LacksGroupMember { group: name.clone() },
        }
    }

    /// Counts a server in the place of `host` too, unless its other host is in the same place.
    pub fn enter(&mut self, id: &Text, host: usize, other_host: usize) {
        self.recount(id, host, other_host, 1);
    }

    pub fn leave(&mut self, id: &Text, host: usize, other_host: usize) {
        self.recount(id, host, other_host, -1);
    }

    fn recount(&mut self, id: &Text, host: usize, other_host: usize, change: isize) {
        for &rule in self.of_server.get(id).into_iter().flatten() {
            let [place, other] = [host, other_host].map(|host| self.place(self.all[rule].across, host));
            let counts = &mut self.all[rule].counts;
            match counts.get(&place).unwrap_or(&0).saturating_add_signed(change) {
                _ if place == other => None,
                0 => counts.remove(&place),
                count => counts.insert(place, count),
            };
        }
    }
}
