//! The hosts that a server group's policy allows. They are searched for once, and not again for each member.

use foldhash::HashMap;
use itertools::Itertools;

use super::destinations::Destinations;
use crate::estate::{Group, Policy, Text};

#[derive(Default)]
pub(super) struct GroupHosts<'a> {
    /// By id, the hosts of an affinity group's members. Empty if only one member has a host.
    of_members: HashMap<&'a Text, Vec<usize>>,
    /// By kind of server, group id and rank: the first rank from there on that the policy allows in the original estate.
    next_allowed: HashMap<(usize, &'a Text, usize), usize>,
    /// By kind and group id, how many hosts have refused a server. Moves only fill them, so they would refuse the next too.
    refused: HashMap<(usize, &'a Text), usize>,
}

impl<'a> GroupHosts<'a> {
    /// Call it when the scenario has gone back.
    pub fn restart(&mut self) {
        self.refused = HashMap::default();
    }

    /// The first host that has room for a member of this kind, and that the policy allows now.
    /// The first `full` hosts of the kind's ranking are known to have no room, and the next one to have some.
    pub fn find(&mut self, kind: usize, group: &'a Group, full: usize, destinations: &Destinations) -> Option<usize> {
        match group.policy {
            Policy::AntiAffinity { per_host } => self.apart(kind, group, per_host, full, destinations),
            Policy::Affinity if !self.hosts_of(group, destinations).is_empty() => {
                let (hosts, refused) =
                    (&self.of_members[&group.id], self.refused.entry((kind, &group.id)).or_default());
                *refused += hosts[*refused..].iter().take_while(|&&host| destinations.room(kind, host) == 0).count();
                hosts.get(*refused).copied()
            }
            _ => destinations.ranking(kind).get(full).copied(),
        }
    }

    /// A member of an affinity group must join another member, if any other has a host.
    fn hosts_of(&mut self, group: &'a Group, destinations: &Destinations) -> &[usize] {
        let estate = destinations.scenario.original;
        self.of_members.entry(&group.id).or_insert_with(|| {
            let hosts = group.members.iter().filter_map(|id| estate.host_position(estate.machine(id)?)).collect_vec();
            if hosts.len() > 1 { hosts.into_iter().unique().collect() } else { Vec::new() }
        })
    }

    fn apart(
        &mut self,
        kind: usize,
        group: &'a Group,
        per_host: usize,
        full: usize,
        destinations: &Destinations,
    ) -> Option<usize> {
        let (ranking, rank) = (destinations.ranking(kind), self.refused.entry((kind, &group.id)).or_default());
        let was_at_limit = |host: &&usize| destinations.members_before(group, **host) >= per_host;
        *rank = full.max(*rank);
        loop {
            let from = *rank;
            if was_at_limit(&ranking.get(from)?) {
                let search = || from + ranking[from..].iter().take_while(was_at_limit).count();
                *rank = *self.next_allowed.entry((kind, &group.id, from)).or_insert_with(search);
            }
            let host = *ranking.get(*rank)?;
            if destinations.members_now(group, host) < per_host && destinations.room(kind, host) > 0 {
                return Some(host);
            }
            *rank += 1;
        }
    }
}
