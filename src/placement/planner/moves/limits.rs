//! The zones and pools that a server has to stay in: by its pin, its orchestrator's request and the user's policy.

use super::move_plan::{Limit, LimitedBy};
use crate::estate::{Estate, Machine, Nova, PINNED_ZONE_VERSION, Text};
use crate::intent::{Claims, PolicyRule};
use crate::placement::admission;

impl Limit {
    pub(super) fn all_of(machine: &Machine, estate: &Estate, nova: &Nova, claims: &Claims) -> Vec<Limit> {
        let pin = machine.pinned_zone(nova).map(|zone| Limit {
            set_by: if nova.microversion >= PINNED_ZONE_VERSION { LimitedBy::Pin } else { LimitedBy::PossiblePin },
            zones: vec![zone.clone()],
            pools: Vec::new(),
            not_pools: Vec::new(),
        });
        let request = claims.get(&machine.id).and_then(|claim| {
            let asked = claim.requirements()?;
            let is_free = admission::ignores_zones(nova, asked.asked_zones());
            Some(Limit {
                set_by: LimitedBy::Orchestrator(claim.tracker().orchestrator()),
                zones: if is_free { Vec::new() } else { asked.asked_zones().to_vec() },
                pools: asked.pools.wanted.clone(),
                not_pools: asked.pools.shunned.clone(),
            })
        });
        let rules = claims.governed().iter().map(|(rule, _)| rule).filter(|rule| rule.covers(estate, machine));
        let all = pin.into_iter().chain(request).chain(rules.map(|rule| Limit::of_rule(rule)));
        all.filter(|limit| [&limit.zones, &limit.pools, &limit.not_pools].iter().any(|names| !names.is_empty()))
            .collect()
    }

    pub(super) fn of_rule(rule: &PolicyRule) -> Limit {
        let set_by = LimitedBy::PolicyRule(rule.name.clone());
        Limit { set_by, zones: rule.zones.clone(), pools: rule.pools.clone(), not_pools: Vec::new() }
    }

    pub(super) fn allows(&self, zone: &Text, pools: &[Text]) -> bool {
        let has_any = |names: &[Text]| names.iter().any(|name| pools.contains(name));
        (self.zones.is_empty() || self.zones.contains(zone))
            && (self.pools.is_empty() || has_any(&self.pools))
            && !has_any(&self.not_pools)
    }

    pub(super) fn is_pin(&self) -> bool {
        matches!(self.set_by, LimitedBy::Pin | LimitedBy::PossiblePin)
    }
}
