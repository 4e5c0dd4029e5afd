//! The hosts that a server group's policy allows. They are searched for once, and not again for each member.

use std::ptr;

use foldhash::HashMap;
use itertools::Itertools;

use super::destinations::Destinations;
use super::scenario::Scenario;
use crate::estate::{Estate, Group, Policy, Text};

/// Both maps are by kind of server and group id.
#[derive(Default)]
pub(super) struct GroupHosts<'a> {
    allowed: HashMap<(usize, &'a Text), Allowed>,
    /// How many of the allowed hosts have refused a server. Moves only fill them, so they would refuse the next too.
    refused: HashMap<(usize, &'a Text), usize>,
}

/// The hosts that the policy allows in the original estate.
struct Allowed {
    /// Those found so far.
    hosts: Vec<usize>,
    /// How much of the kind's ranking has been searched for them. `None` if there are no others.
    searched: Option<usize>,
}

impl<'a> GroupHosts<'a> {
    /// Call it when the scenario has gone back.
    pub fn restart(&mut self) {
        self.refused = HashMap::default();
    }

    /// The first host that has room for a member of this kind, and that the policy allows now.
    pub fn find(
        &mut self,
        kind: usize,
        group: &'a Group,
        scenario: &Scenario,
        destinations: &mut Destinations,
    ) -> Option<usize> {
        let (original, ranking) = (scenario.original, destinations.ranking(kind));
        let allowed = self.allowed.entry((kind, &group.id)).or_insert_with(|| Allowed::of(group, original));
        let refused = self.refused.entry((kind, &group.id)).or_default();
        loop {
            while allowed.hosts.len() == *refused {
                let searched = allowed.searched.as_mut()?;
                let host = *ranking.get(*searched)?;
                *searched += 1;
                allowed.hosts.extend((!is_at_limit(group, host, original, destinations)).then_some(host));
            }
            let host = allowed.hosts[*refused];
            if !is_at_limit(group, host, &scenario.estate, destinations) && destinations.room(scenario, kind, host) > 0
            {
                return Some(host);
            }
            *refused += 1;
        }
    }
}

impl Allowed {
    /// A member of an affinity group must join another member, if any other has a host.
    fn of(group: &Group, estate: &Estate) -> Allowed {
        let members = group.members.iter().filter(|_| group.policy == Policy::Affinity);
        match members.filter_map(|id| estate.host_position(estate.machine(id)?)).collect_vec() {
            hosts if hosts.len() > 1 => Allowed { hosts: hosts.into_iter().unique().collect(), searched: None },
            _ => Allowed { hosts: Vec::new(), searched: Some(0) },
        }
    }
}

fn is_at_limit(group: &Group, host: usize, estate: &Estate, destinations: &Destinations) -> bool {
    let Policy::AntiAffinity { per_host } = group.policy else { return false };
    let groups = estate.guests(host).iter().filter_map(|&guest| destinations.group_of(&estate.machines[guest]));
    groups.filter(|own| ptr::eq(*own, group)).count() >= per_host
}
