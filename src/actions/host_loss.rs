//! What the loss of MAAS hosts would mean. MAAS cannot migrate, so this is all that a drain can give there.

use std::collections::HashSet;

use itertools::Itertools;

use super::consequences::{groups_taken, tracking, workloads};
use super::effect::Effect;
use super::operation::Target;
use super::plan::{Plan, Refusal};
use super::refusal::Reason;
use crate::live::Analysis;
use crate::placement;
use crate::request::Outage;

pub(super) fn add_to(plan: &mut Plan, source: usize, analysis: &Analysis, hosts: &[Target]) {
    let estate = &*analysis.estate;
    let guests = hosts.iter().filter_map(|host| estate.position_of_host(&host.id)).flat_map(|at| estate.guests(at));
    let lost = guests.map(|&at| &*estate.machines[at]).filter(|machine| machine.phase.in_use()).collect_vec();
    let outages = hosts.iter().map(|host| Outage::Host(host.id.clone())).collect_vec();
    for (machine, answer) in lost.iter().zip(placement::replacements(&lost, &outages, estate, &analysis.claims)) {
        let replacement = Effect::Replacement { verdict: answer.verdict, answer: Box::new(answer) };
        let effects = workloads(machine, analysis).into_iter().chain(tracking(machine, analysis)).chain([replacement]);
        let refusal = Refusal::of(source, estate, machine, Reason::MaasCannotMigrate);
        plan.refused.push(Refusal { effects: effects.collect(), ..refusal });
    }
    plan.warnings.extend(groups_taken(&lost.iter().map(|machine| &machine.id).collect::<HashSet<_>>(), analysis));
}
